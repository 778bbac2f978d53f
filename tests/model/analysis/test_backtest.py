import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from matchvol.model.analysis.backtest import (
    Backtest,
    EdgeSignal,
    SignalLog,
    find_market_probability,
    summarize_signals,
)
from matchvol.model.bets import HOME, Bet, Market
from matchvol.model.edges.valuation import Valuation
from matchvol.model.options import Options
from matchvol.model.snapshot import Edge
from matchvol.model.ticks import Phase, Tick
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


def test_a_signal_is_marked_to_market_and_settled():
    def build_books(s):
        rates, score = ((1.5, 1.1), (0, 0)) if s < 200 else ((1.4, 1.2), (0, 1))
        offer = replace_quote(
            build_bookmaker_books(rates, score, MATCH_ODDS, add_overround=lambda p: 1.06 * p),
            HOME,
            back=2.4 if s < 30 else 1.9,
        )
        return (*build_exchange_books(rates, score), *offer[: s < 200])

    backtest = Backtest(Options())
    ticks = [Tick(KICKOFF + s, build_books(s)) for s in range(0, 400, 10)]
    for snapshot in track_ticks([*ticks, Tick(KICKOFF + 7000, (), (2, 1), 94, 2, Phase.FULL_TIME)]):
        backtest.add_snapshot(snapshot)
    (signal,) = backtest.collect_signals()[Valuation.MARKET]
    fair = [
        compute_probabilities(*state)[Market.MATCH_ODDS][HOME]
        for state in [((1.5, 1.1), (0, 0)), ((1.4, 1.2), (0, 1))]
    ]
    assert signal.horizon_returns == pytest.approx([2.4 * p - 1 for p in fair])
    assert signal.settled_return == pytest.approx(1.4)


def test_an_edge_that_persists_between_slow_polls_counts_once():
    books = build_bookmaker_books((1.5, 1.1), markets=MATCH_ODDS, add_overround=lambda p: 1.06 * p)
    books = (*build_exchange_books((1.5, 1.1)), *replace_quote(books, HOME, back=2.4))
    snapshots, log = track_ticks(Tick(KICKOFF + s, books, (0, 0), 0) for s in range(0, 600, 120)), SignalLog()
    for snapshot in snapshots:
        log.add_snapshot(snapshot, snapshot.edges)
    assert ([len(snapshot.edges) for snapshot in snapshots], len(log.signals)) == ([1] * 5, 1)


def build_signal(settled):
    return EdgeSignal(
        Edge("", HOME, "back", 2.0, 0.55, 0.1, 0.01, 1.0, None), 0.0, (0, 0), [None, None], settled
    )


def test_the_signals_of_one_match_form_one_cluster():
    results = [0.5, -0.2, 0.3, 0.1, -0.1, 0.4]
    expected = stats.t.interval(0.95, 5, np.mean(results), stats.sem(results))
    for copies in (1, 50):
        settled = summarize_signals([[build_signal(result)] * copies for result in results]).settled
        assert settled.interval == pytest.approx(expected, rel=0.01)


def test_one_match_gives_no_interval():
    result = summarize_signals([[build_signal(1.0), replace(build_signal(-1.0), time=9000.0)], []])
    assert (result.edges, result.matches, result.settled.value, result.settled.interval) == (2, 1, 0, None)


@pytest.mark.parametrize(("back", "lay", "expected"), [(2.0, 2.04, 0.495), (1.8, 2.6, None)])
def test_the_midpoint_of_a_wide_book_is_no_market_price(back, lay, expected):
    snapshot = fit_books(replace_quote(build_exchange_books((1.5, 1.1)), HOME, back=back, lay=lay))
    assert find_market_probability(snapshot, HOME) == pytest.approx(expected, abs=1e-3)


def test_the_summary_is_split_by_market():
    total = build_signal(-1.0)
    total.edge = replace(total.edge, bet=Bet(Market.TOTAL, "over", 2.5))
    markets = summarize_signals([[build_signal(1.0), total], [build_signal(0.0)]]).markets
    assert {market: (each.edges, each.matches, each.settled.value) for market, each in markets.items()} == {
        Market.MATCH_ODDS: (2, 2, 0.5),
        Market.TOTAL: (1, 1, -1.0),
    }
