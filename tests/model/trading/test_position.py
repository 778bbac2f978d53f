"""The oracles here settle bets with plain Python, and solve hedges without the product's program."""

import itertools
import math
import random

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.optimize import linprog

from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market, include_overtime
from matchvol.model.errors import InputError
from matchvol.model.fitting.result import Status
from matchvol.model.options import Options
from matchvol.model.sports import FOOTBALL, HOCKEY, NBA, NFL
from matchvol.model.ticks import Book, Match, Phase, Quote, Tick
from matchvol.model.tracker import Tracker
from matchvol.model.trading.currency import convert_position
from matchvol.model.trading.hedging import find_best_hedge
from matchvol.model.trading.offers import fill_order, list_levels, list_offers
from matchvol.model.trading.position import (
    Placement,
    build_trade,
    compute_fair_value,
    compute_position_value,
    compute_worst_case,
    find_settlement_score,
    settle_position,
)
from tests.model.exact_prices import (
    KICKOFF,
    build_exchange_books,
    compute_probabilities,
    fit_books,
    track_ticks,
)

OVER, UNDER = (Bet(Market.TOTAL, pick, 2.5) for pick in ("over", "under"))
WIN_CONDITIONS = {
    HOME: lambda h, a: h > a,
    DRAW: lambda h, a: h == a,
    AWAY: lambda h, a: h < a,
    OVER: lambda h, a: h + a > 2,
    UNDER: lambda h, a: h + a <= 2,
    Bet.from_score(0, 0): lambda h, a: h == a == 0,
    Bet.from_score(1, 1): lambda h, a: h == a == 1,
    Bet(Market.HANDICAP, "home", -0.5, "full"): lambda h, a: h > a,
    Bet(Market.BOTH_SCORE, "yes"): lambda h, a: h > 0 and a > 0,
}
SCORES = list(itertools.product(range(7), repeat=2))


def create_trade(bet=DRAW, side="back", odds=3.4, stake=50.0, venue="", score=(0, 0), **costs):
    return build_trade(venue, bet, side, odds, stake, Placement(score, 0.0, 1, KICKOFF), **costs)


def create_book(*quotes, venue="exchange", commission=0.0, **fields):
    return Book(venue, quotes[0].bet.market, quotes, commission=commission, **fields)


def find_hedge(trades, books, score=(0, 0)):
    snapshot = fit_books(books, score, 30)
    return find_best_hedge(trades, list_offers(snapshot, Options()), snapshot, Options())


def settle_one(bet, side, odds, stake, score):
    return (stake * (odds - 1) if WIN_CONDITIONS[bet](*score) else -stake) * (1 if side == "back" else -1)


def compute_oracle_profit(trades, score):
    markets = {}
    for t in trades:
        key = t.venue, t.bet.market, t.commission
        markets[key] = markets.get(key, 0) + settle_one(t.bet, t.side, t.odds, t.stake, score) - t.fee
    return sum(profit - key[2] * max(profit, 0) for key, profit in markets.items())


@pytest.mark.parametrize(("venue", "expected"), [("", 5), ("Kalshi", 5), ("draftkings", 0)])
def test_an_nfl_tie_pays_half_at_a_prediction_market_and_is_void_elsewhere(venue, expected):
    trades = [create_trade(HOME, odds=3.0, stake=10, venue=venue)]
    profits = [settle_position(trades, final, NFL) for final in [(20, 17), (20, 20), (17, 20)]]
    assert profits == [20, expected, -10]


@pytest.mark.parametrize(
    ("venue", "time", "expected"),
    [("polymarket", KICKOFF, 10), ("shop", KICKOFF, 0), ("shop", KICKOFF + 80 * 86400, 10)],
)
def test_an_nfl_cash_out_allows_for_a_tie_except_in_the_play_offs(venue, time, expected):
    """KICKOFF is in November. A void moneyline pays nothing on a tie; the other results are still hedged."""
    book = create_book(Quote(HOME, 1.45), Quote(AWAY, 3.0), venue=venue)
    snapshot = Tracker(Match(sport=NFL)).update(Tick(time, (book,), (7, 0), 20))
    trades = [create_trade(HOME, odds=3.0, stake=10, venue=venue)]
    hedge = find_best_hedge(trades, list_offers(snapshot, Options()), snapshot, Options())
    assert (hedge.min_profit, hedge.max_profit, hedge.trades[0].stake) == pytest.approx((expected, 10, 10))


def test_an_nfl_total_and_spread_are_both_hedged():
    over, spread = Bet(Market.TOTAL, "over", 40.5), Bet(Market.HANDICAP, "home", -3.5, "full")
    books = tuple(create_book(Quote(bet, 1.98, 2.0)) for bet in (over, spread))
    snapshot = Tracker(Match(sport=NFL)).update(Tick(KICKOFF, books, (7, 0), 20))
    trades = [create_trade(over), create_trade(spread, odds=3.0, stake=10)]
    hedge = find_best_hedge(trades, list_offers(snapshot, Options()), snapshot, Options())
    assert (hedge.min_profit, hedge.max_profit) == pytest.approx((40, 40))


def track_hockey(score, *books, **tick):
    return Tracker(Match(sport=HOCKEY)).update(Tick(KICKOFF, books, score, **{"minute": 50} | tick))


def test_a_hockey_worst_case_counts_overtime_only_for_the_markets_that_do():
    """Overtime is no coin toss here: the away side may win it after a draw, and its goal is the fifth."""
    winner = Bet(Market.MONEYLINE, "home")
    trades = [create_trade(winner, odds=2.0, stake=10), create_trade(AWAY, odds=3.0, stake=10)]
    assert compute_worst_case(trades, track_hockey((2, 2))) == -20
    over = include_overtime(Bet(Market.TOTAL, "over", 4.5), HOCKEY)
    assert compute_worst_case([create_trade(over, odds=2.0)], track_hockey((2, 2))) == 50


@pytest.mark.parametrize(
    ("score", "period", "expected"), [((3, 2), 3, [50, -50]), ((3, 2), 4, [50, 50]), ((2, 2), 3, [None, 50])]
)
def test_a_hockey_bet_settles_on_the_periods_that_it_counts(score, period, expected):
    snapshot = track_hockey(score, minute=60, period=period, phase=Phase.FULL_TIME)
    trades = [create_trade(bet, odds=2.0) for bet in (Bet(Market.MONEYLINE, "home"), DRAW)]
    assert [compute_position_value([trade], snapshot) for trade in trades] == expected
    scores = [find_settlement_score(trade.bet, snapshot) for trade in trades]
    assert [s and settle_position([t], s, HOCKEY) for t, s in zip(trades, scores, strict=True)] == expected


def test_a_hedge_is_converted_to_its_venues_currency_or_withheld():
    """£50 at 3.4 needs a lay of £85, which is $170; only $100 is on offer at the best level."""
    quote = Quote(DRAW, 1.98, 2.0, lay_size=100.0, lay_depth=((2.5, 500.0),))
    snapshot, trades = fit_books([create_book(quote, currency="USD")]), [create_trade(currency="GBP")]
    offers, options = (
        list_offers(snapshot, Options()),
        Options(currency="gbp", exchange_rates=frozendict(usd=0.5)),
    )
    assert find_best_hedge(trades, offers, snapshot, Options()) is None
    hedge = find_best_hedge(trades, offers, snapshot, options)
    assert [(t.currency, round(t.stake, 6)) for t in hedge.trades] == [("USD", 100), ("USD", 56)]
    position = convert_position([*trades, *hedge.trades], options)
    assert (hedge.min_profit, compute_worst_case(position, snapshot)) == pytest.approx((28, 28))
    with pytest.raises(InputError, match="from USD to GBP"):
        convert_position([*trades, *hedge.trades], Options())


@pytest.mark.parametrize(
    ("seconds", "score", "expected"), [(7, (0, 0), True), (31, (0, 0), False), (7, (1, 0), False)]
)
def test_a_book_omitted_from_a_tick_hedges_until_it_is_old_or_a_goal_is_scored(seconds, score, expected):
    books = build_exchange_books((1.0, 0.8))
    ticks = Tick(KICKOFF, books, (0, 0), 30), Tick(KICKOFF + seconds, (), score, 30 + seconds / 60)
    assert bool(list_offers(track_ticks(ticks)[-1], Options())) is expected


def test_prices_from_before_a_goal_give_no_hedge_when_they_are_listed_again():
    """A feed with a quota is not polled at a goal, so its last books are repeated."""
    books = tuple(replace(book, time=KICKOFF) for book in build_exchange_books((1.0, 0.8)))
    before, after = track_ticks([Tick(KICKOFF, books, (0, 0), 30), Tick(KICKOFF + 7, books, (1, 0), 30.1)])
    assert list_offers(before, Options())
    assert (after.status, list_offers(after, Options())) == (Status.OLD_PRICES, [])


def test_profit_by_final_score():
    trades = [
        create_trade(HOME, odds=3.0, stake=10),
        create_trade(DRAW, "lay", 5.0, 2),
        create_trade(Bet(Market.HANDICAP, "away", 0.25, "rest"), odds=3.0, stake=10, score=(1, 0)),
    ]
    assert [settle_position(trades, final, FOOTBALL) for final in [(1, 0), (1, 1), (2, 0)]] == pytest.approx(
        [32, 2, 12]
    )


def test_a_fee_is_paid_whatever_the_result():
    trades = [create_trade(odds=2.5, stake=40, fee=1.2)]
    assert [settle_position(trades, final, FOOTBALL) for final in [(1, 1), (1, 0)]] == pytest.approx(
        [58.8, -41.2]
    )


def test_fair_value_is_the_expected_profit():
    forecast = fit_books(build_exchange_books((0.8, 0.6), (1, 0)), (1, 0)).fit.forecast
    p = compute_probabilities((0.8, 0.6), (1, 0))[Market.MATCH_ODDS][DRAW]
    assert compute_fair_value([create_trade()], forecast) == pytest.approx(170 * p - 50, abs=0.05)


def test_one_quote_gives_a_hedge_without_a_fit():
    books = [create_book(Quote(DRAW, 1.98, 2.0))]
    assert compute_position_value([create_trade()], fit_books(books)) is None
    hedge = find_hedge([create_trade()], books)
    ((lay,), profits) = hedge.trades, (hedge.min_profit, hedge.max_profit)
    assert (lay.side, lay.stake, lay.liability, lay.shares) == ("lay", *map(pytest.approx, (85, 85, 170)))
    assert profits == pytest.approx((35, 35))
    assert compute_worst_case([create_trade(), lay], fit_books(books)) == pytest.approx(35)


@pytest.mark.parametrize(("venue", "expected"), [("Exchange", 0.95 * 35), ("other", 114 - 164 / 1.95)])
def test_commission_is_netted_only_within_one_venue(venue, expected):
    books = [create_book(Quote(DRAW, 1.98, 2.0), commission=0.05)]
    assert find_hedge([create_trade(venue=venue, commission=0.05)], books).min_profit == pytest.approx(
        expected
    )


def test_a_hedge_takes_successive_levels_up_to_their_total_size():
    quote = Quote(DRAW, 1.98, 2.0, lay_size=20.0, lay_depth=((2.1, 30.0), (2.2, 100.0), (2.3, 100.0)))
    hedge = find_hedge([create_trade()], [create_book(quote)])
    assert [trade.stake for trade in hedge.trades] == pytest.approx([20, 30, (170 - 40 - 63) / 2.2])
    assert hedge.is_complete
    assert not hedge.has_unknown_size
    partial = find_hedge([create_trade()], [create_book(replace(quote, lay_depth=()))])
    assert (partial.min_profit, partial.max_profit) == pytest.approx((-30, 100))


@pytest.mark.parametrize(
    "book",
    [
        create_book(Quote(DRAW, 1.98, 2.0), status="suspended"),
        create_book(Quote(DRAW, 1.98, 2.0), delayed=True),
        create_book(Quote(DRAW, price=2.0)),
        create_book(Quote(DRAW, 2.5, 2.0)),
        create_book(Quote(DRAW, 1.98, 2.0, lay_size=0.0)),
    ],
)
def test_a_price_that_cannot_be_taken_gives_no_cash_out(book):
    assert find_hedge([create_trade()], [book]) is None


def test_an_arbitrage_is_not_counted_as_cash_out():
    arbitrage = [create_book(Quote(OVER, 2.1), venue="first"), create_book(Quote(UNDER, 2.1), venue="second")]
    hedge = find_hedge([create_trade()], [create_book(Quote(DRAW, 1.98, 2.0)), *arbitrage])
    assert ([trade.bet for trade in hedge.trades], hedge.min_profit) == ([DRAW], pytest.approx(35))


def test_an_uncertain_score_settles_no_bet():
    trades, snapshot = (
        [create_trade(OVER, odds=2.0)],
        fit_books(build_exchange_books((0.5, 0.5), (2, 1)), (2, 1)),
    )
    assert compute_worst_case(trades, snapshot) == pytest.approx(50)
    state = replace(snapshot.state, is_score_certain=False)
    uncertain = replace(snapshot, state=state, status=Status.SCORE_IN_DOUBT, fit=None)
    assert (compute_worst_case(trades, uncertain), compute_position_value(trades, uncertain)) == (-50, None)


def test_a_hedge_that_depends_on_an_inferred_score_is_flagged():
    """At 1-0, the home team can fail to win only if both teams score."""
    both_score = create_book(Quote(Bet(Market.BOTH_SCORE, "yes"), 2.0))
    for book, expected in ((both_score, True), (create_book(Quote(HOME, 1.5, 1.52)), False)):
        reported = fit_books([book], (1, 0), 30)
        snapshot = replace(reported, state=replace(reported.state, is_score_inferred=True))
        hedge = find_best_hedge([create_trade(HOME)], list_offers(snapshot, Options()), snapshot, Options())
        assert hedge.assumes_inferred_score is expected


def test_an_order_is_filled_level_by_level():
    quote = Quote(DRAW, 2.5, 2.6, back_size=40.0, back_depth=((2.0, 10.0),))
    levels = list_levels(fit_books([create_book(quote)]), Options(), "exchange", DRAW, "back")
    assert [(t.odds, t.stake) for t in fill_order(levels, 110, is_shares=True)] == [(2.5, 40), (2.0, 5)]
    with pytest.raises(InputError, match=r"only 50\.00 on offer, got 60\.00"):
        fill_order(levels, 60)


def generate_market(rng):
    """Return arbitrage-free books at two venues with random costs and sizes, and a random position."""
    weights = {score: rng.random() * 0.5 ** sum(score) for score in SCORES}
    books, commissions = [], {"first": rng.choice([0.0, 0.05]), "second": rng.choice([0.0, 0.02])}
    for venue, commission in commissions.items():
        quotes = []
        for bet in rng.sample(list(WIN_CONDITIONS), 5):
            p = sum(w for score, w in weights.items() if WIN_CONDITIONS[bet](*score)) / sum(weights.values())
            back, lay = 1 + (1 / p - 1) * rng.uniform(0.9, 0.99), 1 + (1 / p - 1) * rng.uniform(1.01, 1.1)
            sizes = rng.uniform(2, 60), rng.uniform(2, 60)
            quotes.append(Quote(bet, back, lay, None, *sizes, lay_depth=((lay * 1.05, 30.0),)))
        for market in Market:
            if group := [quote for quote in quotes if quote.bet.market is market]:
                books.append(create_book(*group, venue=venue, commission=commission))
    trades = [
        create_trade(
            bet, rng.choice(["back", "lay"]), rng.uniform(1.5, 5), rng.uniform(5, 50), venue, commission=rate
        )
        for bet in rng.sample(list(WIN_CONDITIONS), 3)
        for venue, rate in [rng.choice(list(commissions.items()))]
    ]
    return books, trades


def bound_cash_out(trades, books):
    """Return the best possible worst case, by Kelley's cutting planes on the oracle's settlement.

    Each cut fixes one final score and the markets that pay commission there.
    """
    levels = [
        (book, quote.bet, side, *level)
        for book in books
        for quote in book.quotes
        for side, level in [
            ("back", (quote.back, quote.back_size)),
            ("lay", (quote.lay, quote.lay_size)),
            ("lay", quote.lay_depth[0]),
        ]
    ]
    stakes, cuts, constants, bound = np.zeros(len(levels)), [], [], math.inf
    while True:
        hedges = [
            create_trade(bet, side, odds, max(stake, 1e-12), book.venue, commission=book.commission)
            for (book, bet, side, odds, _), stake in zip(levels, stakes, strict=True)
        ]
        position = [*trades, *hedges]
        score = min(SCORES, key=lambda score: compute_oracle_profit(position, score))
        if compute_oracle_profit(position, score) > bound - 1e-5:
            return bound
        slopes = []
        for t in position:
            market = [
                other for other in position if (other.venue, other.bet.market) == (t.venue, t.bet.market)
            ]
            kept_share = 1 - t.commission * (compute_oracle_profit(market, score) > 0)
            slopes.append(kept_share * settle_one(t.bet, t.side, t.odds, 1.0, score))
        cuts.append([-slope for slope in slopes[len(trades) :]] + [1])
        constants.append(sum(slope * t.stake for slope, t in zip(slopes, trades, strict=False)))
        bounds = [(0, level[-1]) for level in levels] + [(None, None)]
        *stakes, bound = linprog([0] * len(levels) + [-1], cuts, constants, bounds=bounds).x


@pytest.mark.parametrize("seed", range(12))
def test_the_hedge_is_feasible_and_optimal(seed):
    books, trades = generate_market(random.Random(seed))
    hedge = find_hedge(trades, books)
    profits = [compute_oracle_profit([*trades, *hedge.trades], score) for score in SCORES]
    assert (hedge.min_profit, hedge.max_profit) == pytest.approx((min(profits), max(profits)))
    assert hedge.min_profit == pytest.approx(bound_cash_out(trades, books), abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_a_basketball_worst_case_agrees_with_enumeration(seed):
    rng = random.Random(seed)
    score = rng.randrange(60), rng.randrange(60)
    bets = [Bet(Market.TOTAL, "over", rng.randrange(160, 280) / 2) for _ in range(3)]
    bets += [Bet(Market.HANDICAP, "away", rng.randrange(-40, 40) / 4, basis) for basis in ("full", "rest")]
    trades = [
        create_trade(bet, rng.choice(["back", "lay"]), rng.uniform(1.5, 3), rng.uniform(5, 50), score=(3, 9))
        for bet in (*bets, HOME)
    ]
    snapshot = Tracker(Match(sport=NBA)).update(Tick(KICKOFF, (), score, 20))
    home, away = np.mgrid[score[0] : 220, score[1] : 220].reshape(2, -1)
    profits = sum(trade.compute_gross_profits(home, away) for trade in trades)
    assert compute_worst_case(trades, snapshot) == pytest.approx(profits[home != away].min())
