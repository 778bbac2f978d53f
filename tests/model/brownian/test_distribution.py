import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from matchvol.model.bets import Bet, Market
from matchvol.model.brownian.distribution import SCORING_PROFILES
from matchvol.model.brownian.process import MarginProcess, project_margin_forecast
from matchvol.model.match_state import build_clock
from matchvol.model.pricing.fair_prices import compute_supremacy_index
from matchvol.model.sports import NBA, NFL
from matchvol.model.ticks import Phase

SHAPES = ("normal", "logistic", "jumps")
ORACLES = {
    "normal": stats.norm,
    "logistic": lambda mean, std: stats.logistic(mean, std * math.sqrt(3) / math.pi),
}
scores = st.tuples(st.integers(0, 60), st.integers(0, 60))


@pytest.mark.parametrize(
    ("drift", "sigma", "score", "remaining_share", "p"),
    [(-4, 10.6, (21, 6), 0.5, 0.9586), (7, 13.5, (0, 0), 1, 0.698), (0, 10, (0, 0), 1, 0.5)],
)
def test_the_papers_win_probabilities(drift, sigma, score, remaining_share, p):
    assert MarginProcess(NFL, "normal", score, remaining_share).build_forecast(
        drift, sigma
    ).compute_result().home == pytest.approx(p, abs=5e-5 if p > 0.9 else 5e-4)


@given(
    st.sampled_from(list(ORACLES)),
    st.floats(-20, 20),
    st.floats(5, 20),
    scores,
    st.floats(0.01, 1),
    st.integers(1, 20),
)
def test_wins_and_half_point_spreads_are_those_of_the_continuous_curve(
    shape, drift, sigma, score, remaining_share, points
):
    forecast = MarginProcess(NBA, shape, score, remaining_share).build_forecast(drift, sigma)
    margin = ORACLES[shape](score[0] - score[1] + drift * remaining_share, sigma * math.sqrt(remaining_share))
    assert forecast.compute_result() == pytest.approx((margin.sf(0), 0, margin.cdf(0)), abs=1e-4)
    cover = forecast.price_bet(Bet(Market.HANDICAP, "home", -points - 0.5, "full"))
    assert cover == pytest.approx(margin.sf(points + 0.5), abs=1e-4)


@given(
    st.sampled_from((*SHAPES, "drives")),
    st.sampled_from((NFL, NBA)),
    st.floats(-60, 60),
    st.floats(0.1, 30),
    scores,
    st.floats(0, 1),
)
def test_every_shape_is_a_distribution_without_ties(shape, sport, drift, sigma, score, remaining_share):
    forecast = MarginProcess(sport, shape, score, remaining_share).build_forecast(drift, sigma)
    assert forecast.probabilities.min() >= 0
    assert forecast.probabilities.sum() == pytest.approx(1)
    assert forecast.compute_result().draw == 0


@pytest.mark.parametrize("shape", SHAPES)
def test_drift_and_sigma_mean_the_same_in_every_shape(shape):
    margin = compute_supremacy_index(MarginProcess(NFL, shape, (7, 3), 0.75).build_forecast(4, 13))
    assert margin == pytest.approx((7, 13 * math.sqrt(0.75)), abs=0.06)


def test_jumps_match_a_monte_carlo_simulation():
    rng, game_count = np.random.default_rng(1), 200_000
    sizes, shares = np.array(list(SCORING_PROFILES["nfl"].sizes.items())).T
    rates = 1.2, 0.7
    home, away = (rng.poisson(rate * shares, (game_count, len(sizes))) @ sizes for rate in rates)
    drift, sigma = (rates[0] - rates[1]) * sizes @ shares, math.sqrt(sum(rates) * sizes**2 @ shares)
    margins = (
        MarginProcess(NFL, "jumps", (0, 4), 1.0, allows_ties=True)
        .build_forecast(drift, sigma)
        .compute_margins()
    )
    for margin in range(-15, 16):
        assert margins[margin] == pytest.approx(np.mean(home - away - 4 == margin), abs=0.003)


def test_jumps_make_3_and_7_the_likeliest_margins():
    margins = MarginProcess(NFL, "jumps", (0, 0), 1).build_forecast(3, 13.2).compute_margins()
    assert sorted(range(1, 30), key=margins.get)[-2:] == [7, 3]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_lead_with_no_remaining_time_wins(shape):
    assert MarginProcess.from_clock(NBA, shape, (100, 99), build_clock(NBA, 48)).build_forecast(
        -9, 12
    ).compute_result().home == pytest.approx(1)


@pytest.mark.parametrize(
    ("score", "clock", "remaining_minutes"),
    [
        ((99, 99), build_clock(NBA, 48), 5),
        ((99, 99), build_clock(NBA, 48, 4, Phase.BREAK), 5),
        ((104, 99), build_clock(NBA, 50, 5, Phase.EXTRA_TIME), 3),
        ((104, 99), build_clock(NBA, 50), 3),
        ((110, 110), build_clock(NBA, 53, 5, Phase.EXTRA_TIME), 5),
    ],
)
def test_overtime_counts_as_remaining_time(score, clock, remaining_minutes):
    assert MarginProcess.from_clock(NBA, "normal", score, clock).remaining_share == pytest.approx(
        remaining_minutes / 48
    )


def test_a_pre_game_fit_is_projected_to_half_time():
    pregame = MarginProcess(NFL, "normal", (0, 0), 1).build_forecast(-4, 10.6)
    half_time = project_margin_forecast(pregame, NFL, "normal", (21, 6), build_clock(NFL, 30, 2, Phase.BREAK))
    assert half_time.compute_result().home == pytest.approx(0.9586, abs=5e-5)
