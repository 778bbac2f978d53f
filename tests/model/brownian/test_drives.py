import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import nfl as nfl_benchmark
from matchvol.model.bets import AWAY, HOME, Bet, Market
from matchvol.model.brownian.drives import (
    POISSON_ROUND_COUNT,
    SCORE_SHARES,
    SCORES_PER_ROUND,
    compute_drive_total_pmf,
)
from matchvol.model.brownian.process import MarginProcess
from matchvol.model.edges.detection import evaluate_offers
from matchvol.model.options import MarginShape, Options
from matchvol.model.pricing.fair_prices import (
    compute_supremacy_index,
    compute_total_index,
    list_standard_bets,
)
from matchvol.model.pricing.scenarios import Scenario, apply_scenario
from matchvol.model.sports import NBA, NFL
from matchvol.model.ticks import Book, Match, Quote, Tick
from matchvol.model.tracker import Tracker
from matchvol.model.trading.hedging import find_best_hedge
from matchvol.model.trading.offers import list_offers
from matchvol.model.trading.position import Placement, build_trade, compute_fair_value, settle_position

REGULAR_SEASON, PRESEASON = (datetime(2026, month, 14, tzinfo=UTC).timestamp() for month in (11, 8))
OVER = Bet(Market.TOTAL, "over", 44.5)


def simulate_points(drive_count, scoring_probability=SCORES_PER_ROUND / 2, seed=0):
    shares = [1 - scoring_probability, *(scoring_probability * share for share in SCORE_SHARES.values())]
    return (
        np.random.default_rng(seed).choice([0, *SCORE_SHARES], (100_000, drive_count), p=shares).sum(axis=1)
    )


def build_ladder_books(home, away):
    """Return an exchange's moneyline, spreads and totals, priced on the sampled final scores."""

    def build_book(market, bets):
        quotes = []
        for bet in bets:
            wins, losses = bet.compute_payoff(home, away)
            if 0.02 < (p := wins.mean() / (wins + losses).mean()) < 0.98:
                quotes.append(Quote(bet, 1 / (p + 0.005), 1 / (p - 0.005)))
        return Book("exchange", market, tuple(quotes))

    home_win = np.mean(home > away) + np.mean(home == away) / 2
    moneyline = Quote(HOME, price=1 / home_win), Quote(AWAY, price=1 / (1 - home_win))
    return (
        Book("exchange", Market.MATCH_ODDS, moneyline),
        build_book(Market.HANDICAP, [Bet(Market.HANDICAP, "home", n + 0.5, "full") for n in range(-21, 21)]),
        build_book(Market.TOTAL, [Bet(Market.TOTAL, "over", n + 0.5) for n in range(20, 70, 2)]),
    )


def simulate_final_scores(score, home_drives, away_drives):
    return score[0] + simulate_points(home_drives), score[1] + simulate_points(away_drives, seed=1)


def track_ticks(*ticks, sport=NFL, **options):
    return list(map(Tracker(Match(sport=sport), Options(**options)).update, ticks))[-1]


def build_line_books(win_probability, spread=None):
    quotes = Quote(HOME, price=1 / win_probability), Quote(AWAY, price=1 / (1 - win_probability))
    books = [Book("book", Market.MATCH_ODDS, quotes)]
    if spread is not None:
        books.append(
            Book("book", Market.HANDICAP, (Quote(Bet(Market.HANDICAP, "home", -spread, "full"), price=2.0),))
        )
    return tuple(books)


@pytest.fixture(scope="module")
def half_time():
    books = build_ladder_books(*simulate_final_scores((14, 10), 6, 5))
    return track_ticks(Tick(PRESEASON, books, (14, 10), 30))


def test_the_total_matches_a_monte_carlo_simulation():
    round_counts = 4 + np.random.default_rng(1).poisson(POISSON_ROUND_COUNT, 100_000)
    points = sum((round_counts > n) * simulate_points(2, seed=n) for n in range(10))
    assert compute_drive_total_pmf(points.mean())[:50] == pytest.approx(
        np.bincount(points)[:50] / len(points), abs=0.003
    )


@given(st.floats(-14, 14), st.floats(10, 17), st.integers(-20, 20), st.floats(0.1, 1))
def test_drift_and_sigma_are_approximately_the_mean_and_standard_deviation(
    drift, sigma, lead, remaining_share
):
    process = MarginProcess(NFL, MarginShape.DRIVES, (20 + lead, 20), remaining_share, allows_ties=True)
    index = compute_supremacy_index(process.build_forecast(drift, sigma))
    assert index.mean == pytest.approx(lead + drift * remaining_share, abs=0.2)
    assert index.std == pytest.approx(sigma * math.sqrt(remaining_share), rel=0.15)


@pytest.mark.parametrize(
    ("sport", "options", "expected"),
    [
        (NFL, Options(), "drives"),
        (NFL, Options(method="moments"), "normal"),
        (NFL, Options(shape="logistic"), "logistic"),
        (NBA, Options(), "normal"),
        (NBA, Options(shape="drives"), "normal"),
    ],
)
def test_the_default_shape_depends_on_the_sport_and_method(sport, options, expected):
    assert options.resolve_shape(sport) == expected


def test_a_moneyline_and_spread_give_key_numbers_and_the_papers_sigma():
    forecast = track_ticks(Tick(None, build_line_books(0.353, -4))).fit.forecast
    margins = forecast.compute_margins()
    assert sorted(margins, key=margins.get)[-1] == -3
    assert margins[-7] > 1.4 * max(margins[-8], margins[-5])
    assert forecast.compute_result() == pytest.approx((0.353, 0, 0.647), abs=0.003)
    assert (forecast.sigma_iv, forecast.drift) == pytest.approx((10.60, -4), abs=0.005)
    assert not forecast.can_price(OVER)


@given(st.integers(-30, 30), st.floats(0.1, 60), st.floats(0.002, 0.998))
def test_any_moneyline_is_reproduced_or_rejected(lead, minute, p):
    pregame = Tick(REGULAR_SEASON, build_line_books(0.6, 3))
    snapshot = track_ticks(pregame, Tick(REGULAR_SEASON + 9000, build_line_books(p), (40 + lead, 40), minute))
    if abs(lead) <= 6 and minute <= 59.5 and 0.05 < p < 0.95:  # one play can justify such a price
        assert snapshot.fit
    if snapshot.fit:
        assert snapshot.fit.forecast.compute_result().home == pytest.approx(p, abs=0.02)


def test_a_likely_last_score_is_one_score():
    pregame = Tick(REGULAR_SEASON, build_line_books(0.6, 3))
    snapshot = track_ticks(pregame, Tick(REGULAR_SEASON + 9000, build_line_books(0.9), (20, 22), 59.7))
    assert sum(snapshot.fit.forecast.compute_margins()[margin] for margin in (-2, 1, 4, 5, 6)) > 0.9


def test_late_in_the_game_the_margin_most_likely_stays():
    pregame = Tick(REGULAR_SEASON, build_line_books(0.6, 3))
    late = track_ticks(pregame, Tick(REGULAR_SEASON + 10_000, build_line_books(0.97), (24, 14), 57))
    assert late.fit.forecast.compute_margins()[10] > 0.5


@pytest.mark.parametrize(
    ("score", "minute", "drives"), [((0, 0), 0, (11, 11)), ((20, 17), 52, (2, 1)), ((20, 18), 58, (0, 1))]
)
def test_a_ladder_is_reproduced(score, minute, drives):
    books = build_ladder_books(*simulate_final_scores(score, *drives))
    snapshot = track_ticks(Tick(PRESEASON, books, score, minute))
    quotes = [quote for book in books[1:] for quote in book.quotes]
    residuals = [snapshot.fit.forecast.price_bet(quote.bet) - (1 / quote.back - 0.005) for quote in quotes]
    assert np.mean(np.abs(residuals)) < 0.03
    assert snapshot.edges == ()


def test_a_ladder_gives_the_standard_deviation_for_a_full_game(half_time):
    home, away = simulate_final_scores((14, 10), 6, 5)
    assert half_time.fit.forecast.sigma_iv == pytest.approx(np.std(home - away) / math.sqrt(0.5), rel=0.05)
    assert compute_total_index(half_time.fit.forecast) == pytest.approx(
        (np.mean(home + away), np.std(home + away)), rel=0.03
    )
    assert Market.TOTAL in {bet.market for bet in list_standard_bets(half_time.fit.forecast, NFL)}


@pytest.mark.parametrize(("time", "expected_draw"), [(PRESEASON, 0.75), (REGULAR_SEASON, 0)])
def test_only_a_preseason_game_can_end_in_a_tie(time, expected_draw):
    snapshot = track_ticks(
        Tick(time, build_line_books(0.6, 3)), Tick(time + 10_000, build_line_books(0.5), (13, 13), 58)
    )
    assert snapshot.fit.forecast.compute_result().draw == pytest.approx(expected_draw, rel=0.15)
    assert snapshot.quotes.layout.bets[0] in list_standard_bets(snapshot.fit.forecast, NFL)
    assert snapshot.fit.forecast.price_bet(snapshot.quotes.layout.bets[0]) == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(("delay_seconds", "expected_margin"), [(0, 14), (200, 13)])
def test_a_recent_touchdown_is_expected_to_be_converted(delay_seconds, expected_margin):
    start = REGULAR_SEASON + 10_000
    ticks = [
        Tick(REGULAR_SEASON, build_line_books(0.6, 3)),
        Tick(start, build_line_books(0.95), (17, 10), 58),
    ]
    ticks += [
        Tick(start + 30 + n, build_line_books(0.99 + n / 1e5), (23, 10), 58.5) for n in (0, delay_seconds)
    ]
    margins = track_ticks(*ticks).fit.forecast.compute_margins()
    assert max(margins, key=margins.get) == expected_margin


def test_a_scenario_projects_the_total(half_time):
    remaining_points = compute_total_index(half_time.fit.forecast).mean - 24
    _, forecast = apply_scenario(half_time.current, Scenario((7, 0), scoreless_minutes=15), NFL, Options())
    assert compute_total_index(forecast).mean == pytest.approx(31 + remaining_points / 2, abs=0.05)
    assert forecast.compute_result().draw > 0


def test_a_position_on_a_total_and_a_spread_is_valued_and_hedged(half_time):
    offers = evaluate_offers(half_time, Options(commission={"exchange": 0.0}))
    chosen = [
        next(e for e in offers if (e.bet, e.side) == (bet, "back"))
        for bet in (OVER, Bet(Market.HANDICAP, "home", -6.5, "full"))
    ]
    bets, forecast = (
        [
            build_trade("", edge.bet, "back", edge.odds, 100, Placement.from_snapshot(half_time))
            for edge in chosen
        ],
        half_time.fit.forecast,
    )
    expected = sum(100 * (forecast.price_bet(edge.bet) * edge.odds - 1) for edge in chosen)
    assert compute_fair_value(bets, forecast) == pytest.approx(expected, abs=1e-4)
    hedge = find_best_hedge(bets, list_offers(half_time, Options()), half_time, Options())
    assert hedge.min_profit == pytest.approx(hedge.max_profit)
    assert settle_position(bets, (28, 24), NFL) == pytest.approx(100 * (chosen[0].odds - 2))

    margin_only = MarginProcess(NFL, MarginShape.NORMAL, (14, 10), 0.5).build_forecast(0, 13)
    assert compute_fair_value(bets, margin_only) is None


def test_a_mispriced_total_is_an_edge(half_time):
    fair = half_time.fit.forecast.price_bet(OVER)
    books = build_ladder_books(*simulate_final_scores((14, 10), 6, 5))
    slow_book = Book(
        "slow", Market.TOTAL, (Quote(OVER, 1.15 / fair), Quote(OVER.opposite, 0.85 / (1 - fair)))
    )
    (edge,) = track_ticks(Tick(PRESEASON, (*books, slow_book), (14, 10), 30)).edges
    assert (edge.venue, edge.bet, edge.ev) == ("slow", OVER, pytest.approx(0.15, abs=0.04))
    assert 0 < edge.stake < 0.08


@pytest.mark.parametrize("shape", ["normal", "drives"])
def test_an_in_play_spread_on_the_remaining_points_is_priced_from_the_current_score(shape):
    rest_quotes = tuple(
        Quote(Bet(Market.HANDICAP, pick, line, "rest"), 1.91)
        for pick, line in (("home", -1.5), ("away", 1.5))
    )
    books = *build_line_books(0.9, 12.5), Book("other", Market.HANDICAP, rest_quotes)
    snapshot = track_ticks(Tick(REGULAR_SEASON, books, (21, 10), 30), shape=shape)
    assert snapshot.fair_probabilities[-2:] == pytest.approx(0.5, abs=0.02)


def test_the_late_log_loss_on_real_games_meets_its_target(shared):
    accuracy = nfl_benchmark.measure_late_accuracy(nfl_benchmark.load_in_play_games(), Options())
    assert accuracy.log_loss <= 1.7
    assert accuracy.fitted_share >= 0.8
