import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skellam

from matchvol.model.bets import Bet, Market, include_overtime
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.sports import BASEBALL, HOCKEY

RATES = st.floats(0.001, 20)


@pytest.mark.parametrize(
    ("rates", "score", "bet", "odds"),
    [
        ((1.5, 1.1), (0, 0), Bet(Market.TOTAL, "over", 2.25), 1.81589),
        ((1.5, 1.1), (0, 0), Bet(Market.HANDICAP, "home", -0.25), 1.87653),
        ((1.5, 1.1), (0, 0), Bet(Market.HANDICAP, "home", -0.5), 2.15404),
        ((0.5, 0.4), (1, 0), Bet(Market.HANDICAP, "home", -0.5, "full"), 1.28080),
        ((0.5, 0.4), (1, 0), Bet(Market.HANDICAP, "home", -0.5, "rest"), 3.46355),
    ],
)
def test_fair_odds(rates, score, bet, odds):
    assert 1 / build_skellam_forecast(rates, score).price_bet(bet) == pytest.approx(odds, abs=1e-5)


@pytest.mark.parametrize(
    ("bet", "final", "win", "lose"),
    [
        (Bet(Market.HANDICAP, "away", 0.75), (1, 0), 0, 0.5),
        (Bet(Market.HANDICAP, "home", -0.75), (1, 0), 0.5, 0),
        (Bet(Market.HANDICAP, "home", -1), (2, 1), 0, 0),
        (Bet(Market.TOTAL, "under", 2.25), (1, 1), 0.5, 0),
        (Bet(Market.TOTAL, "over", 3), (2, 1), 0, 0),
        (Bet(Market.DRAW_NO_BET, "away"), (1, 1), 0, 0),
        (Bet(Market.DRAW_NO_BET, "away"), (1, 2), 1, 0),
        (Bet(Market.BOTH_SCORE, "yes"), (3, 0), 0, 1),
        (Bet(Market.BOTH_SCORE, "no"), (3, 0), 1, 0),
        (Bet(Market.DOUBLE_CHANCE, "draw or away"), (0, 0), 1, 0),
        (Bet(Market.DOUBLE_CHANCE, "home or away"), (0, 0), 0, 1),
        (Bet(Market.MONEYLINE, "home"), (2, 2), 0.5, 0.5),
        (Bet(Market.CORRECT_SCORE, "other home", listed=frozenset({(3, 0)})), (3, 0), 0, 1),
        (Bet(Market.CORRECT_SCORE, "other home", listed=frozenset({(3, 0)})), (4, 0), 1, 0),
        (Bet(Market.CORRECT_SCORE, "other home", listed=frozenset({(3, 0)})), (4, 4), 0, 1),
        (Bet(Market.CORRECT_SCORE, "other", listed=frozenset({(3, 0)})), (4, 4), 1, 0),
    ],
)
def test_settlement(bet, final, win, lose):
    wins, losses = bet.compute_payoff(np.array([final[0]]), np.array([final[1]]))
    assert (wins[0], losses[0]) == (win, lose)


@pytest.mark.parametrize(
    ("bet", "name"),
    [
        (Bet(Market.HANDICAP, "home", -0.25), "home -0.25"),
        (Bet(Market.HANDICAP, "away", 1.0), "away +1"),
        (Bet(Market.HANDICAP, "away", -0.0), "away 0"),
        (Bet(Market.TOTAL, "over", 2.5), "over 2.5"),
    ],
)
def test_selection_names(bet, name):
    assert bet.selection == name


@given(RATES, RATES, st.integers(0, 3), st.integers(0, 3))
def test_margins_are_skellam(home, away, home_goals, away_goals):
    forecast = build_skellam_forecast((home, away), (home_goals, away_goals))
    margins, lead = forecast.compute_margins(), home_goals - away_goals
    assert list(margins.values()) == pytest.approx(
        skellam.pmf(np.array(list(margins)) - lead, home, away), abs=1e-9
    )
    assert forecast.compute_result().home == pytest.approx(skellam.sf(-lead, home, away), abs=1e-9)
    assert sum(forecast.compute_result()) == pytest.approx(1)


def test_the_blog_posts_margins():
    margins = build_skellam_forecast((1.5, 1.2)).compute_margins()
    expected = [0.08480, 0.17858, 0.25482, 0.22323, 0.13250]
    assert [margins[lead] for lead in range(-2, 3)] == pytest.approx(expected, abs=1e-5)


def test_zero_rates_make_the_current_result_certain():
    forecast = build_skellam_forecast((0, 0), (1, 0))
    assert (forecast.compute_result(), forecast.sigma_iv) == ((1, 0, 0), 0)


@pytest.mark.parametrize(("sport", "rates"), [(HOCKEY, (3.1, 2.9)), (BASEBALL, (4.5, 4.4))])
def test_totals_and_handicaps_count_overtime(sport, rates):
    """The oracle plays overtime: one goal in hockey, and innings until one side leads in baseball."""
    rng = np.random.default_rng(0)
    home, away = rng.poisson(rates, (200_000, 2)).T
    while (level := np.flatnonzero(home == away)).size:
        if sport is HOCKEY:
            added_home = rng.integers(2, size=level.size)
            added_away = 1 - added_home
        else:
            added_away = rng.poisson(1.0, level.size)
            added_home = np.minimum(rng.poisson(1.0, level.size), added_away + 1)
        home[level] += added_home
        away[level] += added_away
    expected = {
        Bet(Market.TOTAL, "over", 6.5): np.mean(home + away > 6.5),
        Bet(Market.TOTAL, "under", 8.5): np.mean(home + away < 8.5),
        Bet(Market.HANDICAP, "away", -1.5, "full"): np.mean(away - home > 1.5),
        Bet(Market.HANDICAP, "home", -0.5, "full"): np.mean(home > away),
    }
    forecast = build_skellam_forecast(rates)
    prices = {bet: forecast.price_bet(include_overtime(bet, sport)) for bet in expected}
    assert prices == pytest.approx(expected, abs=0.004)
