import numpy as np
import pytest
from scipy.stats import norm, skellam

from matchvol.model.analysis.simulation import simulate_paths
from matchvol.model.brownian.process import MarginProcess
from matchvol.model.match_state import build_clock
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.sports import FOOTBALL, NFL

FOOTBALL_START = build_skellam_forecast((1.2, 0.8), (0, 1)), FOOTBALL, build_clock(FOOTBALL, 30)
NFL_START = MarginProcess(NFL, "normal", (21, 6), 0.5).build_forecast(-4, 10.6), NFL, build_clock(NFL, 30)


@pytest.mark.parametrize(("arguments", "lead", "end"), [(FOOTBALL_START, -1, 93), (NFL_START, 15, 60)])
def test_paths_start_at_the_current_lead_and_end_in_the_fitted_distribution(arguments, lead, end):
    paths = simulate_paths(*arguments, path_count=500, step_count=30)
    assert (paths.minutes[0], paths.minutes[-1], paths.leads.shape) == (30, end, (500, 31))
    assert (paths.leads[:, 0] == lead).all()
    for margin, p in arguments[0].compute_margins().items():
        assert np.mean(paths.leads[:, -1] == margin) == pytest.approx(p, abs=2 / 500)


def test_halfway_the_lead_has_a_little_under_half_the_rates():
    midpoint_leads = simulate_paths(*FOOTBALL_START, path_count=20_000, step_count=2).leads[:, 1] + 1
    for change in range(-2, 3):
        assert np.mean(midpoint_leads == change) == pytest.approx(skellam.pmf(change, 0.57, 0.38), abs=0.015)


def test_halfway_the_lead_has_half_the_drift_and_variance():
    midpoint_leads = simulate_paths(*NFL_START, path_count=20_000, step_count=2).leads[:, 1]
    assert norm.fit(midpoint_leads) == pytest.approx((14, 10.6 / 2), abs=0.1)


@pytest.mark.parametrize("arguments", [FOOTBALL_START, NFL_START])
def test_the_seed_determines_the_paths(arguments):
    first, repeated, other = (simulate_paths(*arguments, seed=seed).leads for seed in (1, 1, 2))
    assert (first == repeated).all()
    assert (first != other).any()


def test_zero_rates_keep_the_lead_constant():
    assert (
        simulate_paths(build_skellam_forecast((0, 0), (2, 0)), FOOTBALL, build_clock(FOOTBALL, 97)).leads == 2
    ).all()
