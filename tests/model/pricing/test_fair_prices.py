import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, skellam

from matchvol.model.brownian.process import MarginProcess
from matchvol.model.match_state import build_clock
from matchvol.model.options import Options
from matchvol.model.pricing import fair_prices
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.sports import BASEBALL, FOOTBALL, HOCKEY, NFL

MOMENTS_OPTIONS = Options(method="moments")
rates = st.tuples(st.floats(0.3, 12), st.floats(0.3, 12))
scores = st.tuples(st.integers(0, 5), st.integers(0, 5))


def test_indices_are_the_means():
    forecast = build_skellam_forecast((1.5, 1.1), (2, 0))
    assert fair_prices.compute_supremacy_index(forecast) == pytest.approx((2.4, math.sqrt(2.6)))
    assert fair_prices.compute_total_index(forecast) == pytest.approx((4.6, math.sqrt(2.6)))


def test_the_papers_half_time_has_half_the_rates():
    half = fair_prices.build_half_time_forecast(
        build_skellam_forecast((1.5, 1.1)), FOOTBALL, build_clock(FOOTBALL, 0), MOMENTS_OPTIONS
    )
    assert half.compute_result().draw == pytest.approx(skellam.pmf(0, 0.75, 0.55))


def test_by_default_the_first_half_has_fewer_goals_than_the_second():
    half = fair_prices.build_half_time_forecast(
        build_skellam_forecast((1.5, 1.1)), FOOTBALL, build_clock(FOOTBALL, 0), Options()
    )
    assert 0.41 < sum(half.rates) / 2.6 < 0.47


def test_an_nfl_half_can_end_level():
    forecast = MarginProcess(NFL, "normal", (7, 3), 0.75).build_forecast(-4, 12)
    half = fair_prices.build_half_time_forecast(forecast, NFL, build_clock(NFL, 15), Options(shape="normal"))
    lead = norm(3, 6)
    assert half.compute_result() == pytest.approx(
        (lead.sf(0.5), lead.cdf(0.5) - lead.cdf(-0.5), lead.cdf(-0.5)), abs=1e-4
    )


@pytest.mark.parametrize(("sport", "minute"), [(FOOTBALL, 46), (HOCKEY, 0), (BASEBALL, 0)])
def test_no_half_time_prices_after_it_or_without_one(sport, minute):
    assert (
        fair_prices.build_half_time_forecast(
            build_skellam_forecast((1, 1)), sport, build_clock(sport, minute), MOMENTS_OPTIONS
        )
        is None
    )


@given(rates, scores, st.sampled_from((FOOTBALL, HOCKEY)))
def test_the_listed_lines_bracket_even_odds(rates, score, sport):
    forecast = build_skellam_forecast(rates, score)
    for basis in ("full", "rest"):
        covers = [
            forecast.price_bet(home) for home, _ in fair_prices.list_handicap_bets(forecast, sport, basis)
        ]
        assert covers[0] < 0.5 < covers[-1]
    overs = [forecast.price_bet(over) for over, _ in fair_prices.list_total_bets(forecast, sport)]
    assert overs[0] > 0.45 > overs[-1]


@given(rates, scores)
def test_the_correct_scores_listed_cover_every_score_once(rates, score):
    forecast = build_skellam_forecast(rates, score)
    bets = [
        bet for bet in fair_prices.list_standard_bets(forecast, FOOTBALL) if bet.market == "correct-score"
    ]
    assert sum(map(forecast.price_bet, bets)) == pytest.approx(1)
