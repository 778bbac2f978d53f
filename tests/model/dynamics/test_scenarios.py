import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchvol.model.bets import Bet, Market
from matchvol.model.options import Options
from matchvol.model.pricing.scenarios import Scenario, apply_scenario, compute_scenario_results
from matchvol.model.sports import FOOTBALL
from tests.model.exact_prices import (
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    compute_probabilities,
    fit_books,
)

OVER = Bet(Market.TOTAL, "over", 2.5)


def fit_state(rates, score=(0, 0), minute=30):
    return fit_books(build_bookmaker_books(rates, score), score, minute).current


@given(st.tuples(st.floats(0.3, 2), st.floats(0.3, 2)), st.sampled_from([(0, 0), (1, 0), (1, 3)]))
def test_a_negligible_interval_leaves_the_forecast_unchanged(rates, score):
    start = fit_state(rates, score)
    _, forecast = apply_scenario(start, Scenario(scoreless_minutes=0.001), FOOTBALL, Options())
    assert forecast.compute_result() == pytest.approx(start.forecast.compute_result(), abs=1e-4)
    assert forecast.rates == pytest.approx(start.forecast.rates, rel=1e-3)


def test_each_scenario_moves_the_odds_in_the_expected_direction():
    start = fit_state((1.0, 0.9))
    now, results = start.forecast.compute_result(), compute_scenario_results(start, FOOTBALL, Options())
    assert max(results["away-goal"].home, results["home-red-card"].home) < now.home - 0.1
    assert min(results["home-goal"].home, results["away-red-card"].home) > now.home + 0.1
    assert now.draw < results["quiet-5"].draw < results["quiet-10"].draw
    assert [sum(result) for result in results.values()] == pytest.approx([1] * 6)


def test_the_trailing_side_has_the_higher_rate():
    start = fit_state((1.0, 1.0))
    _, forecast = apply_scenario(start, Scenario(added_score=(1, 0)), FOOTBALL, Options())
    assert forecast.rates[1] > 1.1 * forecast.rates[0]


def test_five_scoreless_minutes_from_the_89th_do_not_end_the_match():
    state, forecast = apply_scenario(
        fit_state((0.12, 0.1), minute=89), Scenario(scoreless_minutes=5), FOOTBALL, Options()
    )
    assert state.clock.minute == 94
    assert 0.85 < forecast.compute_result().draw < 0.97


def test_totals_from_match_odds_alone_allow_for_shared_goals():
    poisson = compute_probabilities((1.4, 1.0))
    forecast = fit_books(build_bookmaker_books((1.4, 1.0), markets=MATCH_ODDS)).fit.forecast
    assert forecast.rates == pytest.approx((1.4, 1.0), rel=1e-3)
    assert forecast.compute_result() == pytest.approx(list(poisson[Market.MATCH_ODDS].values()), abs=1e-4)
    assert 0.04 < forecast.price_bet(OVER) - poisson[Market.TOTAL][OVER] < 0.12


def test_quoted_totals_get_no_shared_goals():
    forecast = fit_books(build_bookmaker_books((1.4, 1.0))).fit.forecast
    assert forecast.price_bet(OVER) == pytest.approx(
        compute_probabilities((1.4, 1.0))[Market.TOTAL][OVER], abs=1e-3
    )


@pytest.mark.parametrize("rates", [(4.0, 2.0), (6.2, 2.9), (7.5, 3.0), (3.0, 7.0)])
def test_a_goal_helps_its_side_at_any_scoring_rate(rates):
    start = fit_books(build_exchange_books(rates), score=(0, 0), minute=0).current
    results, now = compute_scenario_results(start, FOOTBALL, Options()), start.forecast.compute_result()
    assert results["away-goal"].home < now.home < results["home-goal"].home
