"""The realised returns of highlighted edges, marked to market at fixed horizons and at settlement."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ..bets import Bet, Market, Score
from ..edges.valuation import Valuation, find_edges
from ..fitting.result import Status
from ..forecast import ConditionalForecast
from ..options import Options
from ..quotes.implied import QuoteKind, is_tight_book
from ..quotes.table import QuoteColumn
from ..skellam.distribution import build_final_scores
from ..snapshot import Edge, Snapshot
from ..sports import Sport
from ..trading.payouts import compute_returns, settle_edge
from .statistics import Estimate, build_estimate

HORIZON_SECONDS = (60.0, 300.0)
MAX_QUOTE_WAIT_SECONDS = 120.0  # the timeout for a midpoint after a horizon, as during a suspension
MIN_ABSENCE_SECONDS = 60.0  # after which an edge counts as a new signal
OPINION_INTERVAL_SECONDS = 30.0  # an opinion's edges last for minutes, so it is evaluated only this often
CLUSTER_SECONDS = 600.0  # price changes in different windows of this length are treated as independent


class EdgeSignal(Struct):
    """An edge as first highlighted. Returns are per unit at risk, after costs, and None while unknown."""

    edge: Edge
    time: float
    score: Score
    horizon_returns: list[float | None]  # at the market's midpoint, for each of HORIZON_SECONDS
    settled_return: float | None = None


class SignalLog:
    def __init__(self) -> None:
        self.signals: list[EdgeSignal] = []
        self._ended_at: dict[object, float] = {}  # when each edge was first absent; infinite while it lasts
        self._pending: list[tuple[EdgeSignal, int]] = []  # with the index of a horizon

    def add_snapshot(self, snapshot: Snapshot, edges: Iterable[Edge]) -> None:
        now = snapshot.quotes.time
        self._pending = [pair for pair in self._pending if not _mark_to_market(*pair, snapshot)]
        self._ended_at = {key: min(time, now) for key, time in self._ended_at.items()}
        for edge in edges:
            key = edge.venue, edge.bet, edge.side
            if snapshot.fit and now - self._ended_at.get(key, -math.inf) > MIN_ABSENCE_SECONDS:
                signal = EdgeSignal(edge, now, snapshot.fit.forecast.score, [None] * len(HORIZON_SECONDS))
                self.signals.append(signal)
                self._pending += [(signal, index) for index in range(len(HORIZON_SECONDS))]
            self._ended_at[key] = math.inf

    def settle_signals(self, final_score: Score, sport: Sport) -> None:
        for signal in self.signals:
            signal.settled_return = settle_edge(signal.edge, signal.score, final_score, sport)
        for signal, index in self._pending:  # the match ended before this horizon
            signal.horizon_returns[index] = signal.settled_return


def find_market_probability(snapshot: Snapshot, bet: Bet) -> float | None:
    """Return the most precise recent, overround-free price of `bet`. A wide book's midpoint is no price."""
    quotes = snapshot.quotes
    rows = [
        row
        for row, (other, (_, quote)) in enumerate(zip(quotes.layout.bets, quotes.iter_rows(), strict=True))
        if other == bet
        and QuoteKind.BOUND < quotes.kinds[row] < QuoteKind.OVERROUND_INCLUDED
        and quotes.ages[row] <= MAX_QUOTE_WAIT_SECONDS
        and (not (quote.back and quote.lay) or is_tight_book(quote.back, quote.lay))
    ]
    return float(quotes.low[min(rows, key=quotes.columns[QuoteColumn.ERROR].__getitem__)]) if rows else None


def _mark_to_market(signal: EdgeSignal, horizon_index: int, snapshot: Snapshot) -> bool:
    """Set the signal's return at a horizon that is due. Return False while it is still pending."""
    delay = snapshot.quotes.time - signal.time - HORIZON_SECONDS[horizon_index]
    if delay < 0 or delay > MAX_QUOTE_WAIT_SECONDS:
        return delay > 0
    edge, score = signal.edge, snapshot.state.score or signal.score
    if score != signal.score and snapshot.match.sport.has_score_grid:
        final_scores = build_final_scores(score, (10, 10))
        returns = compute_returns(edge.bet, edge.side, edge.payout, *final_scores, signal.score)
        if returns.min() == returns.max():  # a goal has decided the bet
            signal.horizon_returns[horizon_index] = float(returns[0])
            return True
    if edge.bet.market is Market.HANDICAP and edge.bet.basis != "full" and score != signal.score:
        return True  # the current quote is for a different bet
    if (p := find_market_probability(snapshot, edge.bet)) is None or snapshot.status is Status.SCORE_IN_DOUBT:
        return False
    win_probability = p if edge.side == "back" else 1 - p
    signal.horizon_returns[horizon_index] = edge.action_share * (win_probability * (1 + edge.payout) - 1)
    return True


class Backtest:
    """Logs the signals of every valuation through one match."""

    def __init__(self, options: Options, user_forecast: ConditionalForecast | None = None) -> None:
        self._options, self._user_forecast = options, user_forecast
        self._logs = {each: SignalLog() for each in Valuation if user_forecast or each is not Valuation.MINE}
        self._opinion_evaluated_at = -math.inf
        self._last_snapshot: Snapshot | None = None

    def add_snapshot(self, snapshot: Snapshot) -> None:
        if snapshot.label:
            return
        self._last_snapshot, now = snapshot, snapshot.quotes.time
        is_due = now - self._opinion_evaluated_at >= OPINION_INTERVAL_SECONDS
        if should_evaluate := is_due and snapshot.fit and not snapshot.is_repricing:
            self._opinion_evaluated_at = now
        for valuation, log in self._logs.items():
            edges: Sequence[Edge] = ()
            if valuation is Valuation.MARKET:
                edges = snapshot.edges
            elif should_evaluate:
                edges = find_edges(
                    snapshot, self._options, valuation, self._user_forecast, include_rejected=False
                )
            log.add_snapshot(snapshot, edges)

    def collect_signals(self) -> dict[Valuation, list[EdgeSignal]]:
        if self._last_snapshot and (final_score := self._last_snapshot.final_score):
            for log in self._logs.values():
                log.settle_signals(final_score, self._last_snapshot.match.sport)
        return {valuation: log.signals for valuation, log in self._logs.items()}


class MeanReturn(Estimate, frozen=True):
    """The mean profit per unit at risk of `edges` signals in `groups` independent clusters."""

    edges: int
    groups: int


class BacktestSummary(NamedTuple):
    edges: int
    matches: int  # with at least one signal
    claimed: float | None  # the mean EV
    later: list[MeanReturn | None]  # for each of HORIZON_SECONDS
    settled: MeanReturn | None
    markets: dict[Market, BacktestSummary]  # the same for each market that has a signal


def summarize_signals(matches: Sequence[Sequence[EdgeSignal]]) -> BacktestSummary:
    """Summarize one valuation's signals. A match's bets settle on one score, so they form one cluster."""
    signals = [(index, signal) for index, match in enumerate(matches) for signal in match]
    groups = {market: [each for each in signals if each[1].edge.bet.market is market] for market in Market}
    return _summarize_group(
        signals, {key: _summarize_group(each, {}) for key, each in groups.items() if each}
    )


def _summarize_group(
    signals: list[tuple[int, EdgeSignal]], markets: dict[Market, BacktestSummary]
) -> BacktestSummary:
    """Each of `signals` comes with the index of its match."""
    windows = [((index, signal.time // CLUSTER_SECONDS), signal.horizon_returns) for index, signal in signals]
    return BacktestSummary(
        edges=len(signals),
        matches=len({index for index, _ in signals}),
        claimed=sum(signal.edge.ev for _, signal in signals) / len(signals) if signals else None,
        later=[
            _estimate_clustered_mean((window, returns[horizon_index]) for window, returns in windows)
            for horizon_index in range(len(HORIZON_SECONDS))
        ],
        settled=_estimate_clustered_mean((index, signal.settled_return) for index, signal in signals),
        markets=markets,
    )


def _estimate_clustered_mean(returns: Iterable[tuple[Hashable, float | None]]) -> MeanReturn | None:
    """Use a leave-one-cluster-out jackknife, whose interval stays wide when few clusters hold most bets."""
    clusters: dict[Hashable, list[float]] = defaultdict(list)
    for key, value in returns:
        if value is not None:
            clusters[key].append(value)
    if not clusters:
        return None
    sums, counts = np.array([(sum(cluster), len(cluster)) for cluster in clusters.values()]).T
    mean, degrees_of_freedom = float(sums.sum() / counts.sum()), len(clusters) - 1
    held_out_means = (sums.sum() - sums) / np.maximum(counts.sum() - counts, 1)
    error = math.sqrt(degrees_of_freedom * ((held_out_means - mean) ** 2).mean())
    estimate = build_estimate(mean, error, degrees_of_freedom)
    interval = estimate.interval and (max(estimate.interval[0], -1.0), estimate.interval[1])
    return MeanReturn(mean, estimate.error, interval, int(counts.sum()), len(clusters))
