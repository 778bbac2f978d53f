import math

import pytest
from scipy.stats import skellam

from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.options import Options
from matchvol.model.pricing.price_list import PriceList, price_held_bet
from matchvol.model.pricing.price_path import predict_price
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.ticks import Book, Quote
from tests.model.exact_prices import build_exchange_books, compute_probabilities, fit_books

EARLY_RATES, LATE_RATES = (1.5, 1.1), (0.6, 0.5)


def list_rows(prices, order="market"):
    return [prices.build_row(index) for index in prices.sort_rows(order)]


def test_moves_follow_each_bet_when_the_books_change_order():
    opening = fit_books(build_exchange_books(EARLY_RATES), (0, 0), 0)
    snapshot = fit_books(build_exchange_books(LATE_RATES, (1, 0))[::-1], (1, 0), 55)
    rows = list_rows(PriceList(snapshot, opening, snapshot), "move")
    before, after = compute_probabilities(EARLY_RATES), compute_probabilities(LATE_RATES, (1, 0))
    moves = [row.probability - row.opening_probability for row in rows if not math.isnan(row.probability)]
    assert list(map(abs, moves)) == sorted(map(abs, moves), reverse=True)
    for row, move in zip(rows[:10], moves, strict=False):
        market, bet = row.bet.market, Bet(row.bet.market, row.bet.pick, row.bet.line, row.bet.basis)
        assert move == pytest.approx(after[market][bet] - before[market][bet], abs=0.005)
        assert row.fair == pytest.approx(after[market][bet], abs=0.01)
    assert Bet.from_score(0, 0) not in [row.bet for row in rows]


def test_an_unquoted_market_has_only_a_fair_price():
    snapshot = fit_books(build_exchange_books(EARLY_RATES, markets=[Market.MATCH_ODDS]), (0, 0), 0)
    rows = list_rows(PriceList(snapshot, snapshot, snapshot))
    assert [row.bet for row in rows if row.quote] == [row.bet for row in rows[:3]] == [HOME, DRAW, AWAY]
    assert {row.bet.market for row in rows[3:] if row.fair} >= {Market.TOTAL, Market.CORRECT_SCORE}


def test_a_rest_of_match_handicap_has_no_move_across_a_goal():
    home = Bet(Market.HANDICAP, "home", -0.5, "rest")
    book = Book("asian", Market.HANDICAP, (Quote(home, 2.0, 2.02), Quote(home.opposite, 1.98, 2.0)))
    opening, snapshot = fit_books([book], (0, 0), 0), fit_books([book], (1, 0), 10)
    row = next(row for row in list_rows(PriceList(snapshot, opening, snapshot)) if row.bet == home)
    assert math.isnan(row.opening_probability) and row.recent_probability == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("pick", "expected"), [("home", skellam.sf(-1, 1, 2)), ("away", skellam.sf(1, 2, 1))]
)
def test_a_held_rest_of_match_handicap_counts_the_goal_that_follows_it(pick, expected):
    forecast = build_skellam_forecast((1, 2), (3, 0))
    assert price_held_bet(forecast, Bet(Market.HANDICAP, pick, -0.5, "rest"), (2, 0)) == pytest.approx(
        expected
    )


def test_the_predicted_path_runs_from_the_fair_price_to_the_current_result():
    snapshot = fit_books(build_exchange_books(LATE_RATES), (0, 0), 55)
    prediction = predict_price(snapshot, DRAW, Options())
    path = [probability for _, probability in prediction.path]
    assert path == sorted(path) and path[-1] == pytest.approx(1)
    assert path[0] == pytest.approx(skellam.pmf(0, *LATE_RATES), abs=0.01)
    assert prediction.scenarios["home-goal"] < path[0] < prediction.scenarios["quiet-10"]
    assert predict_price(fit_books([]), DRAW, Options()) is None
