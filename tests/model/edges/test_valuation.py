import pytest

from matchvol.model.bets import AWAY, HOME
from matchvol.model.dynamics.parameters import FOOTBALL_PARAMETERS
from matchvol.model.edges.valuation import Valuation, build_valuation_forecast, find_edges
from matchvol.model.forecast import ConditionalForecast
from matchvol.model.options import Options
from matchvol.model.pricing.scenarios import Scenario, apply_scenario, build_time_decay_curve
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.sports import FOOTBALL
from matchvol.model.ticks import Event, Phase, Tick
from tests.model.exact_prices import (
    KICKOFF,
    build_exchange_books,
    build_first_half_ticks,
    fit_books,
    track_ticks,
)

OPTIONS = Options()


def build_half_time_snapshot(score, rates=(0.8, 0.6), events=()):
    ticks = [
        Tick(KICKOFF, build_exchange_books((1.5, 1.1)), (0, 0), 0),
        Tick(KICKOFF + 3000, build_exchange_books(rates, score), score, 45, 1, Phase.BREAK, events=events),
        Tick(KICKOFF + 3100, build_exchange_books(rates, score), score, 45, 1, Phase.BREAK),
    ]
    return track_ticks(ticks)[-1]


def compute_pre_match_rates(snapshot):
    return build_valuation_forecast(snapshot, OPTIONS, Valuation.PRE_MATCH).rates


def test_the_pre_match_valuation_expects_more_goals_in_the_second_half():
    assert compute_pre_match_rates(build_half_time_snapshot((0, 0))) == pytest.approx(
        (1.5 * 0.56, 1.1 * 0.56), rel=0.02
    )


def test_trailing_raises_a_rate_and_a_red_card_lowers_it():
    level, trailing = (
        compute_pre_match_rates(build_half_time_snapshot((0, 0))),
        compute_pre_match_rates(build_half_time_snapshot((1, 0))),
    )
    with_red_card = compute_pre_match_rates(
        build_half_time_snapshot((0, 0), events=(Event("red-card", "home"),))
    )
    assert trailing[1] > 1.1 * level[1]
    assert with_red_card[0] < 0.7 * level[0]
    assert with_red_card[1] > 1.2 * level[1]


def test_the_pre_match_valuation_backs_a_side_whose_market_rate_fell():
    edges = find_edges(
        build_half_time_snapshot((0, 0), (0.5, 0.9)), OPTIONS, Valuation.PRE_MATCH, include_rejected=False
    )
    assert {(HOME, "back"), (AWAY, "lay")} <= {(edge.bet, edge.side) for edge in edges}


def test_a_match_joined_midway_has_no_pre_match_valuation():
    assert (
        find_edges(fit_books(build_exchange_books((0.8, 0.6)), (0, 0), 50), OPTIONS, Valuation.PRE_MATCH)
        == ()
    )


def test_user_rates_decay_from_the_state_at_which_they_were_given():
    early, *_, late = track_ticks(
        build_first_half_ticks(lambda s: (0, 0), seconds=range(600, 1800, 60), minute=None)
    )
    user_forecast = ConditionalForecast(early.state, build_skellam_forecast((2.0, 0.5)))
    assert build_valuation_forecast(early, OPTIONS, Valuation.MINE, user_forecast).rates == pytest.approx(
        (2.0, 0.5)
    )
    home, away = build_valuation_forecast(late, OPTIONS, Valuation.MINE, user_forecast).rates
    assert 1.5 < home < 1.8
    assert home == pytest.approx(4 * away, rel=0.02)


def test_a_scenario_changes_the_score_and_the_clock():
    snapshot = fit_books(build_exchange_books((0.9, 0.7)), (0, 0), 40)
    _, scored = apply_scenario(snapshot.current, Scenario().add_score("away"), FOOTBALL, OPTIONS)
    assert scored.score == (0, 1)
    assert scored.compute_result().away > 0.55
    clock = apply_scenario(snapshot.current, Scenario(scoreless_minutes=20), FOOTBALL, OPTIONS).state.clock
    assert (clock.period, clock.minute) == (2, pytest.approx(60 - FOOTBALL_PARAMETERS.first_added_minutes))


def test_without_goals_the_draw_probability_rises_to_1():
    draws = [
        f.compute_result().draw
        for _, f in build_time_decay_curve(
            fit_books(build_exchange_books((0.9, 0.7)), (0, 0), 40).current, FOOTBALL, OPTIONS
        )
    ]
    assert draws == sorted(draws)
    assert (draws[0], draws[-1]) == pytest.approx((0.348, 1), abs=0.005)
