import math

import numpy as np
import pytest

from benchmarks.regression import TRUE_COEFFICIENT_VECTOR, TRUE_COEFFICIENTS, simulate_match
from matchvol.model.analysis.regression import (
    CONFOUNDED,
    NO_VARIATION,
    TERMS,
    MatchWindows,
    aggregate_windows,
    fit_regression,
)
from matchvol.model.errors import InputError


@pytest.fixture(scope="module")
def tracked_matches():
    return [simulate_match(seed) for seed in range(6)]


def test_one_tracked_match_has_intervals_that_cover_the_truth(tracked_matches):
    sides = [
        side
        for match in tracked_matches
        for regression in [fit_regression([match])]
        for side in (regression.home, regression.away)
    ]
    cases = [
        (side[term].interval, TRUE_COEFFICIENTS[term])
        for side in sides
        for term in TERMS
        if side[term].interval
    ]
    assert len(cases) > 50
    assert np.mean([low < truth < high for (low, high), truth in cases]) > 0.85


def test_true_coefficients_are_recovered_through_the_tracker(tracked_matches):
    regression = fit_regression(tracked_matches)
    assert (regression.matches, regression.errors) == (6, "clustered by match")
    for side in (regression.home, regression.away):
        for term, truth in TRUE_COEFFICIENTS.items():
            assert side[term].estimate == pytest.approx(truth, abs=0.12 if term == "time" else 0.03), term
            assert side[term].estimate == pytest.approx(truth, abs=3 * side[term].error + 0.01), term


def simulate_windows(rng, effect_std=0.0):
    """Strength correlates with the lead, and the noise is a random walk: both bias a regression on levels."""
    strength = rng.normal(0, 0.3)
    steps = rng.random((45, 6)) < [0.04 * math.exp(2 * strength), 0.01, 0.01, 0.1, 0.1, 0.04]
    counts = steps.cumsum(axis=0)
    covariates = np.column_stack([counts[:, 0] - counts[:, 5], counts[:, 1:5], np.linspace(0, 0.9, 45)])
    noise = rng.normal(0, 0.02, 45).cumsum() + rng.normal(0, 0.005, 45)
    home = strength + covariates @ (TRUE_COEFFICIENT_VECTOR + rng.normal(0, effect_std, 6)) + noise
    return MatchWindows(covariates, np.column_stack([home, noise]), 45)


@pytest.mark.parametrize(("matches", "effect_std"), [(1, 0.0), (3, 0.0), (20, 0.05)])
def test_intervals_have_their_nominal_coverage(matches, effect_std):
    rng = np.random.default_rng(0)
    fits = [
        fit_regression([simulate_windows(rng, effect_std) for _ in range(matches)]).home for _ in range(250)
    ]
    for term, truth in TRUE_COEFFICIENTS.items():
        intervals = [fit[term].interval for fit in fits if fit[term].interval]
        assert np.mean([low < truth < high for low, high in intervals]) >= 0.9, term
        errors = [(fit[term].estimate - truth) / fit[term].error for fit in fits if fit[term].interval]
        assert np.std(errors) > 0.6, term  # the intervals are not too wide either


def test_unidentified_terms_have_a_note():
    time = np.linspace(0, 0.9, 30)
    penalty = 1.0 * (time > 0.5)  # the only goal comes with the only red card
    covariates = np.column_stack([-penalty, penalty, 0 * time, 0 * time, 0 * time, time])
    regression = fit_regression(
        [MatchWindows(covariates, np.column_stack([0.4 + 0.3 * time - penalty, time]), 30)]
    )
    assert [regression.home[term].note for term in TERMS] == [CONFOUNDED] * 2 + [NO_VARIATION] * 3 + [""]
    assert regression.away["opponent's red cards"].note == CONFOUNDED
    assert regression.home["lead"].estimate is None
    assert (regression.home["intercept"].estimate, regression.home["time"].estimate) == pytest.approx(
        (0.4, 0.3)
    )


def test_an_empty_match_raises_input_error():
    with pytest.raises(InputError, match="too few"):
        fit_regression([aggregate_windows([])])
