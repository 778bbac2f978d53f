import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.optimize import minimize

from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.edges.detection import evaluate_offers
from matchvol.model.edges.replication import compute_min_ev
from matchvol.model.options import Options
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.ticks import Book, Quote, Tick
from matchvol.model.trading.kelly import compute_kelly_stakes
from matchvol.model.trading.payouts import compute_net_payout
from tests.model.exact_prices import (
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    compute_probabilities,
    fit_books,
    replace_quote,
    track_ticks,
)

RATES = (1.5, 1.1)
FAIR_PROBABILITIES = {bet: p for market in compute_probabilities(RATES).values() for bet, p in market.items()}


def build_mispriced_books(bet=HOME, odds_factor=1.1, markets=MATCH_ODDS, **quote):
    return replace_quote(
        build_bookmaker_books(RATES, markets=markets, add_overround=lambda p: 1.06 * p),
        bet,
        back=odds_factor / FAIR_PROBABILITIES[bet],
        **quote,
    )


@pytest.mark.parametrize(
    ("odds", "side", "commission", "p", "stake"),
    [(2.1, "back", 0, 0.55, 0.14091), (2.1, "back", 0.05, 0.55, 0.11938), (2.0, "lay", 0, 0.6, 0.2)],
)
def test_kelly_for_one_bet(odds, side, commission, p, stake):
    profits = np.array([[compute_net_payout(odds, side, commission), -1]])
    assert compute_kelly_stakes(profits, np.array([p, 1 - p]))[0] == pytest.approx(stake, abs=1e-5)


def test_kelly_for_mutually_exclusive_bets():
    stakes = compute_kelly_stakes(np.diag([2.4, 3.5, 3.0]) - 1, np.array([0.5, 0.28, 0.22]))
    assert stakes == pytest.approx([0.1920, 0.0688, 0], abs=1e-4)


@given(st.integers(0, 10_000))
def test_kelly_growth_matches_a_general_optimizer(seed):
    rng = np.random.default_rng(seed)
    p, wins = rng.dirichlet(np.ones(12) * 3), rng.random((5, 12)) < 0.4
    wins[:, 0], wins[:, 1] = False, True
    profits = wins * (rng.uniform(0.9, 1.2, 5) / (wins @ p))[:, None] - 1
    limits = rng.uniform(0.02, 0.19, 5)

    def compute_negative_growth(stakes):
        return -np.log1p(stakes @ profits) @ p

    best = minimize(compute_negative_growth, np.zeros(5), bounds=[(0, limit) for limit in limits], tol=1e-14)
    stakes = compute_kelly_stakes(profits, p, limits)
    assert np.all((stakes >= 0) & (stakes <= limits))
    assert compute_negative_growth(stakes) <= best.fun + 1e-7


def test_a_contract_fee_is_charged_on_each_share():
    assert compute_net_payout(2.5, "back", fee=0.05) == pytest.approx(1 / (0.4 + 0.05 * 0.24) - 1)


def test_every_offer_in_a_fair_market_is_rejected():
    snapshot = fit_books(
        [*build_exchange_books(RATES), *build_bookmaker_books(RATES, add_overround=lambda p: p**0.93)]
    )
    edges = evaluate_offers(snapshot, Options())
    assert snapshot.edges == ()
    assert len(edges) > 60
    assert {edge.rejection for edge in edges} == {"no value"}


def test_an_overpriced_back_is_an_edge_with_its_ev_and_stake():
    (edge,) = fit_books([*build_exchange_books(RATES), *build_mispriced_books(back_size=500.0)]).edges
    assert (edge.venue, edge.bet, edge.side, edge.arbitrage) == ("bookmaker", HOME, "back", True)
    assert (edge.probability, edge.ev) == pytest.approx((FAIR_PROBABILITIES[HOME], 0.1), abs=0.002)
    assert edge.stake == pytest.approx(edge.ev / (edge.odds - 1) / 3, rel=1e-3)
    assert 0 < edge.ev_error < 0.05


def test_an_edge_is_no_arbitrage_if_commission_exceeds_the_profit():
    (edge,) = fit_books(
        [*build_exchange_books(RATES), *build_mispriced_books(odds_factor=1.04)], commission={"Exchange": 0.1}
    ).edges
    assert not edge.arbitrage


@pytest.mark.parametrize(("side", "odds_factor"), [("back", 1.35), ("lay", 0.7)])
def test_one_venues_mispriced_score_is_priced_without_its_own_quote(side, odds_factor):
    bet = Bet.from_score(1, 1)
    odds = odds_factor / FAIR_PROBABILITIES[bet]
    (edge,) = fit_books(
        replace_quote(build_exchange_books(RATES), bet, back=odds * 0.999, lay=odds * 1.001)
    ).edges
    p = FAIR_PROBABILITIES[bet] if side == "back" else 1 - FAIR_PROBABILITIES[bet]
    winnings = edge.odds - 1 if side == "back" else 1 / (edge.odds - 1)
    assert (edge.bet, edge.side) == (bet, side)
    assert edge.ev == pytest.approx(p * winnings * 0.95 - (1 - p), abs=0.005)


@pytest.mark.parametrize("has_other_scores", [True, False])
def test_a_tight_book_gives_an_edge_only_if_other_prices_refute_it(has_other_scores):
    """The rest of a complete book bounds one score's probability. Without it, only the model disagrees."""
    bet = Bet.from_score(1, 1)
    odds = 1.35 / FAIR_PROBABILITIES[bet]
    match_odds, scores, totals = replace_quote(build_exchange_books(RATES), bet, back=odds, lay=odds * 1.01)
    kept = tuple(
        q
        for q in scores.quotes
        if has_other_scores or q.bet in (bet, Bet.from_score(1, 2), Bet.from_score(3, 0))
    )
    offers = evaluate_offers(
        fit_books([match_odds, replace(scores, quotes=kept), replace(totals, quotes=totals.quotes[:2])]),
        Options(),
    )
    edge = next(edge for edge in offers if (edge.bet, edge.side) == (bet, "back"))
    assert edge.rejection == (None if has_other_scores else "model only")


@pytest.mark.parametrize("seed", range(5))
def test_the_model_free_bound_holds_for_any_distribution_within_the_spreads(seed):
    rates = tuple(np.random.default_rng(seed).uniform(0.5, 2, 2))
    snapshot = fit_books(build_exchange_books(rates, spread=0.02))
    truth = {
        bet.selection: p for market in compute_probabilities(rates).values() for bet, p in market.items()
    }
    unrelated = build_skellam_forecast((2.5, 2.5))
    for edge in evaluate_offers(snapshot, Options()):
        p, row = truth[edge.bet.selection], snapshot.quotes.layout.bets.index(edge.bet)
        expected = (p if edge.side == "back" else 1 - p) * (1 + edge.payout) - 1
        assert compute_min_ev(edge, row, snapshot.quotes, unrelated, Options()) <= expected + 1e-9


def test_a_push_lowers_value_and_not_fair_odds():
    bet = Bet(Market.DRAW_NO_BET, "home")
    fair = FAIR_PROBABILITIES[HOME] / (1 - FAIR_PROBABILITIES[DRAW])
    (edge,) = fit_books(
        [*build_exchange_books(RATES), Book("b", bet.market, (Quote(bet, 1.15 / fair),))]
    ).edges
    assert (edge.probability, edge.ev) == pytest.approx(
        (fair, 0.15 * (1 - FAIR_PROBABILITIES[DRAW])), abs=0.003
    )


def test_stakes_are_limited_by_the_offer_size_and_the_cap():
    (edge,) = fit_books(
        [*build_exchange_books(RATES), *build_mispriced_books(back_size=10.0)], bankroll=2000
    ).edges
    assert edge.stake == pytest.approx(0.005)
    (edge,) = fit_books([*build_exchange_books(RATES), *build_mispriced_books()], match_cap=0.01).edges
    assert edge.stake == pytest.approx(0.01)


def test_the_same_bet_at_two_venues_is_staked_once():
    books = build_mispriced_books(back_size=500.0)
    duplicate_books = [replace(book, venue="twin") for book in books]
    (single_edge,) = fit_books([*build_exchange_books(RATES), *books]).edges
    both = fit_books([*build_exchange_books(RATES), *books, *duplicate_books]).edges
    assert len(both) == 2
    assert 0.8 * single_edge.stake < sum(edge.stake for edge in both) <= single_edge.stake


def get_rejection(snapshot):
    assert snapshot.edges == ()
    return next(
        e.rejection for e in evaluate_offers(snapshot, Options()) if (e.venue, e.bet) == ("bookmaker", HOME)
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"status": "suspended"}, "suspended"),
        ({"delayed": True}, "delayed price"),
        ({"time": KICKOFF - 90}, "stale price"),
    ],
)
def test_an_unsafe_book_gives_no_edge(change, expected):
    (snapshot,) = track_ticks(
        [Tick(KICKOFF, (*build_exchange_books(RATES), replace(build_mispriced_books()[0], **change)))]
    )
    assert get_rejection(snapshot) == expected


def test_a_book_omitted_from_a_tick_gives_no_edge():
    first, second = track_ticks(
        [
            Tick(KICKOFF, (*build_exchange_books(RATES), *build_mispriced_books())),
            Tick(KICKOFF + 5, build_exchange_books(RATES)),
        ]
    )
    assert first.edges
    assert get_rejection(second) == "stale price"


def test_an_indicative_price_gives_no_edge():
    assert (
        fit_books(
            [*build_exchange_books(RATES), *replace_quote(build_mispriced_books(), HOME, price=3.0)]
        ).edges
        == ()
    )


def test_an_unchanged_offer_remains_an_edge():
    ticks = [
        Tick(KICKOFF + s, (*build_exchange_books(RATES), *build_mispriced_books())) for s in range(0, 900, 10)
    ]
    assert all(snapshot.edges for snapshot in track_ticks(ticks))


def test_no_edges_during_repricing_after_a_goal():
    def build_books(score):
        fair = compute_probabilities(RATES, score)[Market.MATCH_ODDS][HOME]
        slow_books = build_bookmaker_books(RATES, score, MATCH_ODDS, add_overround=lambda p: 1.06 * p)
        return (*build_exchange_books(RATES, score), *replace_quote(slow_books, HOME, back=1.1 / fair))

    snapshots = track_ticks(Tick(KICKOFF + s, build_books((0, int(s >= 100)))) for s in range(0, 200, 10))
    goal_time = next(snapshot.time - KICKOFF for snapshot in snapshots if snapshot.events)
    assert goal_time <= 110
    assert [s.time - KICKOFF for s in snapshots if not s.edges] == list(range(100, int(goal_time) + 60, 10))


def test_an_opinion_finds_its_own_edges():
    opinion = build_skellam_forecast((1.0, 1.6))
    edges = evaluate_offers(fit_books(build_exchange_books(RATES, markets=MATCH_ODDS)), Options(), opinion)
    assert {(edge.bet, edge.side) for edge in edges if not edge.rejection} == {(AWAY, "back"), (HOME, "lay")}


@pytest.mark.parametrize("venue", ["exchange", "other"])
def test_a_lasting_mispricing_is_not_learned_as_model_error(venue):
    bet = Bet(Market.DRAW_NO_BET, "away")
    fair = FAIR_PROBABILITIES[AWAY] / (1 - FAIR_PROBABILITIES[DRAW])
    mispriced_book = Book(venue, bet.market, (Quote(bet, 1.3 / fair, 1.32 / fair),))
    (edge,) = track_ticks(
        Tick(KICKOFF + s, (*build_exchange_books(RATES), mispriced_book)) for s in range(0, 900, 10)
    )[-1].edges
    assert (edge.bet, edge.probability) == (bet, pytest.approx(fair, abs=0.002))


def test_match_odds_that_do_not_sum_to_1_give_no_edge_alone():
    quotes = Quote(HOME, 1.45, 1.46), Quote(DRAW, 3.9, 4.0), Quote(AWAY, 13.5, 14.0)
    snapshot = fit_books([Book("", Market.MATCH_ODDS, quotes)], (1, 0), 63)
    assert snapshot.edges == ()
    assert snapshot.fair_probabilities == pytest.approx(
        [0.675, 0.24, 0.06], abs=0.004
    )  # each is 1 minus the other two


def test_of_two_bookmakers_the_one_with_an_underround_has_the_edge():
    fair_books = build_bookmaker_books(
        RATES, markets=MATCH_ODDS, venue="sound", add_overround=lambda p: 1.06 * p
    )
    (edge,) = fit_books([*fair_books, *build_mispriced_books(odds_factor=1.15)]).edges
    assert (edge.venue, edge.bet, edge.probability) == (
        "bookmaker",
        HOME,
        pytest.approx(FAIR_PROBABILITIES[HOME], abs=0.012),
    )


def test_an_implausible_long_shot_is_rejected_as_an_outlier():
    bet = Bet.from_score(0, 0)
    snapshot = fit_books(replace_quote(build_exchange_books(RATES), bet, back=1000.0), (0, 0), 0)
    [edge] = (edge for edge in evaluate_offers(snapshot, Options()) if edge.bet == bet)
    assert (edge.rejection, snapshot.edges) == ("too good to be true", ())


@pytest.mark.parametrize(
    ("venue", "commission"),
    [
        ("Betfair", 0.05),
        ("betfair_ex_uk", 0.05),
        ("Smarkets", 0.02),
        ("Matchbook", 0.04),
        ("betfair_sb_uk", 0),
        ("Betfair Sportsbook", 0),
    ],
)
def test_a_known_exchange_charges_commission_without_quoting_lays(venue, commission):
    books = [replace(book, venue=venue) for book in build_mispriced_books()]
    (edge,) = fit_books([*build_exchange_books(RATES), *books]).edges
    assert edge.payout == pytest.approx((edge.odds - 1) * (1 - commission))


@pytest.mark.parametrize(
    ("venue", "terms", "commission", "expected_fee"),
    [
        ("polymarket", {}, {}, 0.05),
        ("Kalshi", {}, {}, 0.07),
        ("polymarket", {"fee": 0.03}, {}, 0.03),
        ("polymarket", {"commission": 0.0}, {}, 0.0),
        ("polymarket", {}, {"Polymarket": 0.0}, 0.0),
    ],
)
def test_a_prediction_market_charges_its_fee_and_no_commission(venue, terms, commission, expected_fee):
    price = FAIR_PROBABILITIES[HOME] / 1.1
    book = Book(venue, HOME.market, (Quote(HOME, 1 / price, 1 / (price - 0.01)),), currency="USD", **terms)
    (edge,) = fit_books([*build_exchange_books(RATES), book], commission=commission).edges
    assert edge.payout == pytest.approx(1 / (price + expected_fee * price * (1 - price)) - 1)
    assert edge.currency == "USD"


@pytest.mark.parametrize(("rates", "expected"), [({"USD": 0.5}, (0.5, 0.005)), ({}, (None, 0.02))])
def test_a_size_in_another_currency_is_converted_or_counts_as_unknown(rates, expected):
    books = [replace(book, currency="USD") for book in build_mispriced_books(back_size=10.0)]
    options = {"currency": "GBP", "exchange_rates": frozendict(rates)}
    (edge,) = fit_books([*build_exchange_books(RATES), *books], **options).edges
    assert (edge.exchange_rate, edge.stake) == pytest.approx(expected)


def test_an_unknown_size_is_staked_at_2_percent_and_a_match_at_10():
    exchange = build_exchange_books(RATES)
    (unknown,) = fit_books([*exchange, *build_mispriced_books(odds_factor=1.2)], gamma=1).edges
    (known,) = fit_books([*exchange, *build_mispriced_books(odds_factor=1.2, back_size=1e6)], gamma=1).edges
    assert (unknown.stake, known.stake) == pytest.approx((0.02, 0.1))


@pytest.mark.parametrize("best_size", [1.0, 10.0, 30.0, 100.0])
def test_a_stake_takes_the_levels_that_maximize_growth(best_size):
    p = FAIR_PROBABILITIES[HOME]
    depth = (1.12 / p, 8.0), (1.08 / p, 500.0), (0.99 / p, 1e6)
    books = build_mispriced_books(odds_factor=1.15, back_size=best_size, back_depth=depth)
    (edge,) = fit_books([*build_exchange_books(RATES), *books]).edges
    odds, sizes = np.array([(edge.odds, best_size), *depth]).T

    def compute_negative_growth(stakes):
        return -np.log1p([stakes @ (odds - 1), -stakes.sum()]) @ [edge.probability, 1 - edge.probability]

    bounds = [(0, min(3 * size / 1000, 0.2)) for size in sizes]
    expected = minimize(compute_negative_growth, np.zeros(4), bounds=bounds, tol=1e-14).x / 3
    assert edge.stake == pytest.approx(expected.sum(), rel=0.01)
    assert [fill.odds for fill in edge.fills] == odds[expected > 1e-6].tolist()


def test_the_two_sides_of_one_contract_are_one_edge():
    over = Bet(Market.TOTAL, "over", 2.5)
    ask = FAIR_PROBABILITIES[over] / 1.15
    bid = ask - 0.01
    quotes = Quote(over, 1 / ask, 1 / bid), Quote(over.opposite, 1 / (1 - bid), 1 / (1 - ask))
    snapshot = fit_books([*build_exchange_books(RATES), Book("polymarket", over.market, quotes)])
    assert [(edge.bet, edge.side) for edge in snapshot.edges] == [(over, "back")]
    duplicates = [e for e in evaluate_offers(snapshot, Options()) if e.rejection == "same contract"]
    assert [(edge.bet, edge.side) for edge in duplicates] == [(over.opposite, "lay")]


def test_a_lay_of_a_long_shot_needs_a_known_size_and_is_staked_with_caution():
    bet = Bet.from_score(3, 3)

    def find_lay(**size):
        snapshot = fit_books(replace_quote(build_exchange_books(RATES), bet, back=2.5, lay=25.0, **size))
        offers = evaluate_offers(snapshot, Options(match_cap=1))
        return next(edge for edge in offers if (edge.bet, edge.side) == (bet, "lay"))

    assert find_lay().rejection == "thin book"
    edge = find_lay(lay_size=1e6)
    assert 0 < edge.stake < 0.5 * edge.ev / edge.payout / 3
