import numpy as np
import pytest
from scipy import stats
from scipy.stats import binomtest, ttest_1samp

from matchvol.model.analysis.statistics import (
    Estimate,
    compute_wilson_interval,
    estimate_clustered_mean,
    estimate_clustered_proportion,
    estimate_clustered_ratio,
    estimate_mean,
)


@pytest.mark.parametrize("sample_size", [2, 3, 5, 60, 100_000])
def test_a_mean_has_students_t_interval(sample_size):
    values = np.random.default_rng(0).normal(size=sample_size)
    estimate = estimate_mean(values)
    assert estimate.error == pytest.approx(stats.sem(values))
    assert estimate.interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_a_single_observation_has_no_error_or_interval():
    assert estimate_mean(np.array([2.0])) == Estimate(2.0, None, None)


@pytest.mark.parametrize(("successes", "trials"), [(0, 3), (3, 3), (41, 100)])
def test_the_wilson_interval_matches_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-6)


def test_equal_clusters_give_the_t_interval_of_their_means():
    values = np.random.default_rng(0).normal(size=(9, 1)) + np.random.default_rng(1).normal(size=(9, 20))
    estimate = estimate_clustered_mean(values.ravel(), np.repeat(np.arange(9) * 7, 20))
    assert estimate.interval == pytest.approx(
        tuple(ttest_1samp(values.mean(axis=1), 0).confidence_interval())
    )


def test_unequal_clusters_give_the_sandwich_error():
    rng = np.random.default_rng(2)
    clusters, values = rng.integers(6, size=80), rng.normal(size=80)
    residuals = values - values.mean()
    meat = (np.outer(residuals, residuals) * (clusters[:, None] == clusters)).sum()
    assert estimate_clustered_mean(values, clusters).error == pytest.approx((meat * 6 / 5) ** 0.5 / 80)


def test_identical_hits_count_once_for_each_cluster():
    estimate = estimate_clustered_proportion(np.ones(500, bool), np.repeat(np.arange(10), 50))
    assert estimate.interval == pytest.approx(tuple(binomtest(10, 10).proportion_ci(method="wilson")))


def test_one_cluster_gives_no_interval():
    values, clusters = np.arange(1.0, 6), np.zeros(5, int)
    assert estimate_clustered_mean(values, clusters).interval is None
    assert estimate_clustered_ratio(values, values, clusters).interval is None
    assert estimate_clustered_proportion(values > 2, clusters).interval is None


def test_clustered_intervals_cover_the_truth_when_a_cluster_shares_one_outcome():
    rng, coverage = np.random.default_rng(3), []
    for _ in range(600):
        clusters = np.repeat(np.arange(40), rng.integers(20, 90, 40))
        squares, hits = (rng.normal(size=40) ** 2)[clusters], (rng.random(40) < 0.3)[clusters]
        ratio = estimate_clustered_ratio(squares, np.ones(len(clusters)), clusters).interval
        proportion = estimate_clustered_proportion(hits, clusters).interval
        coverage.append((ratio[0] < 1 < ratio[1], proportion[0] < 0.3 < proportion[1]))
    assert np.mean(coverage, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
