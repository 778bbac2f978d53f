import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from benchmarks.matches import read_match
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.fitting.result import Status
from matchvol.model.pricing.residuals import build_quote_rows, build_tightest_grid, compute_market_margins
from matchvol.model.ticks import Book, Quote, Tick
from tests.model.exact_prices import (
    ALL_MARKETS,
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    build_first_half_ticks,
    compute_probabilities,
    fit_books,
    replace_quote,
    track_ticks,
)

RATES = st.tuples(st.floats(0.15, 3.5), st.floats(0.15, 3.5))
GRID = (Market.CORRECT_SCORE,)

# Feng, Polson and Xu's Table 1, as odds to one: a row for each of Everton's scores.
TABLE_1 = [
    [11, 12, 28, 66, 200, 450],
    [6.5, 6, 14, 40, 100, 350],
    [7, 7, 14, 40, 125, 225],
    [11, 11, 20, 50, 125, 275],
    [22, 22, 40, 100, 250, 500],
    [50, 50, 90, 150, 400],
    [100, 100, 200, 250],
    [250, 275, 375],
    [325, 475],
]


def build_table_1_books(odds_1_5=350):
    quotes = (
        Quote(Bet.from_score(h, a), odds + 1) for h, row in enumerate(TABLE_1) for a, odds in enumerate(row)
    )
    return replace_quote(
        [Book("", Market.CORRECT_SCORE, tuple(quotes))], Bet.from_score(1, 5), back=odds_1_5 + 1
    )


def get_rates(snapshot):
    assert snapshot.status is Status.OK
    return snapshot.fit.forecast.rates


@pytest.mark.parametrize(
    ("odds_1_5", "expected"), [(350, (2.2426, 1.2928, 1.8802)), (50, (2.3339, 1.4416, 1.9431))]
)
def test_moments_give_the_papers_rates(odds_1_5, expected):
    forecast = fit_books(build_table_1_books(odds_1_5), method="moments").fit.forecast
    assert (*forecast.rates, forecast.sigma_iv) == pytest.approx(expected, abs=1e-4)


def test_moments_give_the_papers_table_2():
    margins = fit_books(build_table_1_books(50), method="moments").fit.forecast.compute_margins()
    expected = [0.78, 2.50, 6.47, 13.02, 19.50, 21.08, 16.96, 10.61, 5.37, 2.27]
    assert [100 * margins[lead] for lead in range(-4, 6)] == pytest.approx(expected, abs=0.01)


def test_moments_count_only_the_remaining_goals():
    quotes = [Quote(Bet.from_score(*score), 4.0) for score in [(0, 0), (1, 0), (2, 0), (1, 1), (3, 0)]]
    snapshot = fit_books([Book("", Market.CORRECT_SCORE, tuple(quotes))], score=(1, 0), method="moments")
    assert get_rates(snapshot) == pytest.approx(
        (0.875, 0.375)
    )  # differences 0, 1, -1, 2: mean 0.5, variance 1.25


def test_moments_clip_the_rates_at_zero():
    quotes = [Quote(Bet.from_score(*score), 2.0) for score in [(1, 0), (2, 0)]]
    snapshot = fit_books([Book("", Market.CORRECT_SCORE, tuple(quotes))], score=(0, 0), method="moments")
    assert get_rates(snapshot) == pytest.approx((0.875, 0))


def test_moments_need_correct_scores():
    assert (
        fit_books(build_exchange_books((1.5, 1.1), markets=MATCH_ODDS), method="moments").status
        is Status.NO_CORRECT_SCORE
    )


def test_the_default_fit_removes_the_overround_of_table_1():
    snapshot = fit_books(build_table_1_books())
    assert snapshot.state.score == (0, 0)
    assert 1.55 < snapshot.fit.forecast.sigma_iv < 1.8


@pytest.mark.parametrize("markets", [ALL_MARKETS, MATCH_ODDS, GRID])
@pytest.mark.parametrize("true_rates", [(6, 0.15), (4.5, 0.25), (0.02, 0.01), (1.5, 1.1), (0.2, 5)])
def test_rates_are_recovered_from_exact_odds(true_rates, markets):
    snapshot = fit_books(build_bookmaker_books(true_rates, markets=markets))
    assert snapshot.state.score == (0, 0)
    assert get_rates(snapshot) == pytest.approx(true_rates, rel=1e-3)


@given(RATES, st.sampled_from([(0, 0), (1, 0), (1, 2), (2, 2)]), st.sampled_from([ALL_MARKETS, MATCH_ODDS]))
def test_rates_are_recovered_from_exact_odds_at_any_score(true_rates, score, markets):
    assert get_rates(fit_books(build_bookmaker_books(true_rates, score, markets), score)) == pytest.approx(
        true_rates, rel=1e-3
    )


@pytest.mark.parametrize("markets", [ALL_MARKETS, GRID])
@pytest.mark.parametrize("add_overround", [lambda p: min(1.07 * p, 0.999), lambda p: p**0.9])
def test_the_overround_is_removed_for_any_allocation(add_overround, markets):
    assert get_rates(
        fit_books(build_bookmaker_books((1.6, 1.0), markets=markets, add_overround=add_overround))
    ) == pytest.approx((1.6, 1.0), rel=0.04)


@pytest.mark.parametrize(("overround_factor", "tolerance"), [(1.0, 1e-3), (1.25, 0.05)])
def test_a_partial_grid_is_not_normalized(overround_factor, tolerance):
    fair = compute_probabilities((1.5, 1.1))[Market.CORRECT_SCORE]
    bets = [Bet.from_score(*score) for score in [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0)]]
    book = Book(
        "", Market.CORRECT_SCORE, tuple(Quote(bet, 1 / (overround_factor * fair[bet])) for bet in bets)
    )
    assert get_rates(fit_books([book])) == pytest.approx((1.5, 1.1), rel=tolerance)


def test_scores_at_or_beyond_the_grid_boundary():
    books = build_exchange_books((0.5, 0.3), (3, 1), (Market.MATCH_ODDS, Market.CORRECT_SCORE))
    assert get_rates(fit_books(books, (3, 1))) == pytest.approx((0.5, 0.3), rel=0.01)
    assert fit_books(build_exchange_books((0.5, 0.3), (4, 0), GRID), (4, 0)).status is Status.TOO_FEW_PRICES
    assert get_rates(fit_books(build_bookmaker_books((0.9, 0.8), (4, 0)), (4, 0))) == pytest.approx(
        (0.9, 0.8), rel=0.01
    )


def test_an_outlier_venue_does_not_change_the_fit():
    def build_book(name, home):
        return Book(name, Market.MATCH_ODDS, (Quote(HOME, home), Quote(DRAW, 3.3), Quote(AWAY, 2.5)))

    consistent_books = [build_book("a", 3.0), build_book("b", 3.1)]
    assert get_rates(fit_books([*consistent_books, build_book("c", 1.01)])) == pytest.approx(
        get_rates(fit_books(consistent_books))
    )


def test_an_outlier_quote_has_a_negligible_effect():
    books = replace_quote(build_exchange_books((1.5, 1.1)), Bet.from_score(2, 0), back=1.5, lay=1.51)
    assert get_rates(fit_books(books)) == pytest.approx((1.5, 1.1), rel=2e-3)


@given(RATES, st.integers(0, 1000))
def test_swapping_the_sides_mirrors_the_fit_and_order_does_not_matter(true_rates, seed):
    def add_overround(p):
        return p**0.95

    books = [
        replace(b, quotes=tuple(random.Random(seed).sample(b.quotes, len(b.quotes))))
        for b in build_bookmaker_books(true_rates[::-1], add_overround=add_overround)
    ]
    assert get_rates(fit_books(books[::-1]))[::-1] == pytest.approx(
        get_rates(fit_books(build_bookmaker_books(true_rates, add_overround=add_overround))), rel=1e-4
    )


def test_a_handicap_of_unknown_basis_counts_only_while_level():
    handicap_book = Book("exchange", Market.HANDICAP, (Quote(Bet(Market.HANDICAP, "home", -0.5), 3.4, 3.5),))
    for score, quote_count in [((1, 0), 3), ((1, 1), 4)]:
        assert (
            fit_books(
                [*build_exchange_books((0.5, 0.4), score, MATCH_ODDS), handicap_book], score
            ).fit.quote_count
            == quote_count
        )


def test_fit_on_hides_the_other_markets():
    books = [
        *build_exchange_books((1.5, 1.1), markets=GRID),
        *build_exchange_books((1.55, 1.05), markets=MATCH_ODDS),
    ]
    assert get_rates(fit_books(books, fit_on=frozenset(GRID))) == pytest.approx((1.5, 1.1), rel=1e-3)
    assert get_rates(fit_books(books, fit_on=frozenset(MATCH_ODDS))) == pytest.approx((1.55, 1.05), rel=1e-3)


@pytest.mark.parametrize(
    ("books", "status"),
    [
        ([], Status.NO_PRICES),
        (build_exchange_books((1.5, 1.1), markets=(Market.TOTAL,)), Status.TOO_FEW_PRICES),
        ([Book("", Market.MATCH_ODDS, (Quote(HOME, 2.0, 2.02),))], Status.TOO_FEW_PRICES),
        (
            [Book("", Market.MATCH_ODDS, tuple(Quote(bet, 1.5, 1.51) for bet in (HOME, DRAW, AWAY)))],
            Status.JUNK_PRICES,
        ),
        (
            [Book("", Market.MATCH_ODDS, tuple(Quote(bet, 1.02) for bet in (HOME, DRAW, AWAY)))],
            Status.JUNK_PRICES,
        ),
        ([replace(book, status="suspended") for book in build_exchange_books((1.5, 1.1))], Status.SUSPENDED),
    ],
)
def test_the_status_gives_the_reason_for_a_missing_fit(books, status):
    snapshot = fit_books(books)
    assert (snapshot.status, snapshot.fit, snapshot.edges) == (status, None, ())


def test_the_last_good_fit_is_kept_with_its_age():
    books = build_exchange_books((1.5, 1.1))
    suspended_books = tuple(replace(book, status="suspended") for book in books)
    fitted, suspended = track_ticks([Tick(KICKOFF, books), Tick(KICKOFF + 20, suspended_books)])
    assert (suspended.fit, suspended.last_fit, suspended.fit_age_seconds) == (None, fitted.fit, 20)


def test_wider_prices_give_wider_errors():
    tight, wide = (fit_books(build_exchange_books((1.5, 1.1), spread=spread)).fit for spread in (0.004, 0.03))
    assert 0 < 2 * tight.rate_errors[0] < wide.rate_errors[0] < 0.2


def test_an_old_trade_has_less_weight():
    def build_last_trade_book(true_rates, venue, time):
        fair = compute_probabilities(true_rates)[Market.MATCH_ODDS]
        return Book(
            venue, Market.MATCH_ODDS, tuple(Quote(b, price=1 / p, time=time) for b, p in fair.items())
        )

    now = KICKOFF + 120
    (snapshot,) = track_ticks(
        [
            Tick(
                now,
                (
                    build_last_trade_book((0.5, 0.4), "old", KICKOFF),
                    build_last_trade_book((0.53, 0.4), "new", now),
                ),
                (0, 0),
                70,
            )
        ]
    )
    assert [row.age_seconds for row in build_quote_rows(snapshot)] == [120] * 3 + [0] * 3
    assert get_rates(snapshot)[0] > 0.52


def test_the_market_is_the_tightest_venues_match_odds():
    books = [
        *build_bookmaker_books((1.6, 1.1), add_overround=lambda p: p**0.93),
        *build_exchange_books((1.5, 1.1)),
    ]
    assert fit_books(books).market_result == pytest.approx(
        list(compute_probabilities((1.5, 1.1))[Market.MATCH_ODDS].values())
    )


def test_market_margins_allocate_the_other_scores():
    snapshot = fit_books(build_exchange_books((2.6, 1.1)))
    forecast = snapshot.fit.forecast
    assert compute_market_margins(build_tightest_grid(snapshot), forecast) == pytest.approx(
        forecast.compute_margins(), abs=1e-4
    )


ODDS = st.none() | st.floats(1.001, 1000) | st.sampled_from([1.01, 2.0, 1000.0])


@given(st.lists(st.lists(st.tuples(ODDS, ODDS, ODDS), min_size=30, max_size=30), min_size=1, max_size=3))
def test_arbitrary_prices_give_no_nan(ticks):
    def build_books(prices):
        remaining_prices = iter(prices)
        return tuple(
            replace(b, quotes=tuple(Quote(q.bet, *next(remaining_prices)) for q in b.quotes))
            for b in build_exchange_books((1, 1))
        )

    for snapshot in track_ticks(Tick(KICKOFF + 5 * n, build_books(prices)) for n, prices in enumerate(ticks)):
        assert (snapshot.fit is not None) == (snapshot.status is Status.OK)
        if snapshot.fit:
            assert sum(snapshot.fit.forecast.compute_result()) == pytest.approx(1)
            assert all(map(math.isfinite, [*snapshot.fit.forecast.rates, *snapshot.fit.rate_errors]))
        assert all(math.isfinite(edge.ev + edge.stake) for edge in snapshot.edges)


def test_one_bookmakers_match_odds_are_enough_with_a_lead():
    books = build_bookmaker_books((0.5, 0.4), (1, 0), MATCH_ODDS, add_overround=lambda p: p**0.92)
    assert get_rates(fit_books(books, (1, 0), 60)) == pytest.approx((0.5, 0.4), rel=0.01)


@pytest.mark.filterwarnings("error")
def test_a_clock_reset_does_not_change_the_fit():
    books = build_exchange_books((1.1, 1.1), (1, 0))
    last = track_ticks([Tick(KICKOFF, books, (1, 0), 300), Tick(KICKOFF + 65, books, (1, 0), 11)])[-1]
    assert get_rates(last) == pytest.approx((1.1, 1.1), rel=1e-3)


def test_tilts_do_not_hide_inconsistent_prices():
    handicaps = (
        Quote(Bet(Market.HANDICAP, "home", -0.5, "rest"), 1.45),  # 3.46 would be fair
        Quote(Bet(Market.HANDICAP, "away", 0.5, "rest"), 2.8),
    )
    books = (
        *build_bookmaker_books((0.5, 0.4), (1, 0), MATCH_ODDS),
        Book("bookmaker", Market.HANDICAP, handicaps),
    )
    snapshot = fit_books(books, (1, 0), 60)
    assert snapshot.fit is None or snapshot.fit.quality == "poor"


def test_a_uniform_score_grid_is_rejected():
    quotes = tuple(Quote(Bet.from_score(n % 30, n // 30), 200.5) for n in range(200))
    assert fit_books([Book("", Market.CORRECT_SCORE, quotes)]).fit is None


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("name", ["hull-chelsea.csv.gz", "barcelona-real-madrid.csv.gz"])
def test_totals_alone_give_no_split_between_the_sides(name):
    for tick in read_match(name)[1][:400:5]:
        totals = [book for book in tick.books if book.market is Market.TOTAL]
        assert fit_books(totals, score=(0, 0), minute=30).fit is None


def test_the_filters_prior_does_not_identify_rates_that_a_grid_leaves_open():
    long_shots = tuple(
        Quote(Bet.from_score(home, away), price=1000.0) for home in (3, 4, 5) for away in (3, 4, 5)
    )
    closed = Book("exchange", Market.MATCH_ODDS, (), status="closed")
    ticks = build_first_half_ticks(
        lambda _: (0, 0),
        range(0, 60, 10),
        lambda *state: build_exchange_books(*state, MATCH_ODDS),
        score=(0, 0),
    )
    ticks.append(Tick(KICKOFF + 60, (closed, Book("exchange", Market.CORRECT_SCORE, long_shots)), (0, 0)))
    assert track_ticks(ticks)[-1].fit is None
