"""The expected value of each back and lay offer, and the checks that it must pass to be highlighted."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from msgspec.structs import replace

from ..bets import AWAY, DRAW, HOME, Bet, Floats, Market
from ..fitting.observations import get_unambiguous_mask
from ..forecast import Forecast
from ..options import Options
from ..quotes.implied import is_tight_book
from ..quotes.table import QuoteColumn
from ..snapshot import Edge, Fill, Rejection, Side, Snapshot, compute_max_risk
from ..ticks import Level, Quote
from ..trading.cover import compute_outlay, find_cheapest_cover, select_best_offers
from ..trading.currency import find_bankroll_currency, find_exchange_rate
from ..trading.kelly import assign_stakes
from ..trading.offers import check_price
from ..trading.payouts import compute_net_payout, get_book_costs
from .replication import compute_min_ev

CONFIDENCE_Z_SCORE = 2.0  # the error bar, in standard deviations
MIN_EV = 0.01
MIN_OFFER_SIZE = 2.0  # about the minimum bet of an exchange
MIN_UNKNOWN_SIZE_PAYOUT = 1 / 9  # a bid for a longer shot than 10.0 costs so little that it may be for cents
MAX_PROBABILITY_GAP = 0.15  # a price further from the consensus is an error, or reflects newer information
MAX_EV = 0.4  # the same limit for long shots, such as a score that has just become impossible


def find_highlighted_edges(
    snapshot: Snapshot, options: Options, opinion: Forecast | None = None, opinion_error: float = 0.0
) -> tuple[Edge, ...]:
    """Return only the highlighted edges. This runs on every tick, so it skips rows within their error bar."""
    if not snapshot.fit or snapshot.is_repricing or (opinion is None and snapshot.fair_probabilities is None):
        return ()
    forecast, columns = opinion or snapshot.fit.forecast, snapshot.quotes.columns
    fair, errors = _get_fair_probabilities(snapshot, forecast, opinion is not None, opinion_error)
    gaps = np.maximum(fair - columns[QuoteColumn.BACK], columns[QuoteColumn.LAY] - fair)
    if not (rows := np.flatnonzero(gaps > CONFIDENCE_Z_SCORE * errors).tolist()):
        return ()
    evaluator = _OfferEvaluator(snapshot, options, forecast, fair, errors, opinion is not None)
    return evaluator.stake_highlighted(evaluator.evaluate_rows(rows))


def evaluate_offers(
    snapshot: Snapshot, options: Options, opinion: Forecast | None = None, opinion_error: float = 0.0
) -> list[Edge]:
    """Return every offer: the highlighted edges, then the rejected offers in ascending order of shortfall.

    Offers are valued against the market, or against `opinion` with `opinion_error` as its standard
    deviation at even odds.
    """
    forecast = opinion or (snapshot.fit.forecast if snapshot.fit else None)
    if forecast is None:
        return []
    fair, errors = _get_fair_probabilities(snapshot, forecast, opinion is not None, opinion_error)
    evaluator = _OfferEvaluator(snapshot, options, forecast, fair, errors, opinion is not None)
    offers = evaluator.evaluate_rows(range(len(fair)))
    rejected = sorted((edge for edge in offers if edge.rejection), key=_compute_shortfall)
    return [*evaluator.stake_highlighted(offers), *rejected]


def _compute_shortfall(edge: Edge) -> tuple[bool, float]:
    """Return a sort key: the EV that `edge` lacks, scaled up for a small payout, where EV stays near 0."""
    return not edge.is_takeable, (max(edge.ev_error, MIN_EV) - edge.ev) / min(edge.payout, 1.0) ** 0.5


def _get_fair_probabilities(
    snapshot: Snapshot, forecast: Forecast, is_opinion: bool, opinion_error: float
) -> tuple[Floats, Floats]:
    """Return each row's fair probability and its standard deviation."""
    if not is_opinion and snapshot.fair_probabilities is not None and snapshot.fair_errors is not None:
        return snapshot.fair_probabilities, snapshot.fair_errors
    fair = np.array([forecast.price_bet(bet) or 0.0 for bet in snapshot.quotes.layout.bets])
    return fair, 2 * opinion_error * np.sqrt(np.abs(fair - fair * fair))


class _OfferEvaluator:
    def __init__(
        self,
        snapshot: Snapshot,
        options: Options,
        forecast: Forecast,
        fair_probabilities: Floats,
        fair_errors: Floats,
        is_opinion: bool,
    ) -> None:
        self._snapshot, self._options, self._forecast = snapshot, options, forecast
        self._quotes, self._is_opinion = snapshot.quotes, is_opinion
        self._rows = list(snapshot.quotes.iter_rows())
        self._fair_probabilities: list[float] = fair_probabilities.tolist()
        self._fair_errors: list[float] = fair_errors.tolist()
        self._unambiguous_mask = get_unambiguous_mask(snapshot.quotes.layout, forecast.score)
        self._fit_rejection = self._check_fit()
        currency = find_bankroll_currency(snapshot, options)
        self._get_exchange_rate = cache(lambda source: find_exchange_rate(source, currency, options))
        self._get_action_share = cache(self._compute_action_share)
        self._get_best_offers = cache(self._find_best_offers)

    def evaluate_row(self, row: int) -> Iterator[Edge]:
        (entry, quote), bet = self._rows[row], self._quotes.layout.bets[row]
        if not ((quote.back or quote.lay) and self._unambiguous_mask[row]):
            return
        if not (action := self._get_action_share(bet)):
            return
        price_rejection = check_price(self._snapshot, row, entry, quote)
        if entry.time < self._quotes.time:  # it can still be taken, but the others have had time to move
            price_rejection = price_rejection or Rejection.STALE_PRICE
        fair, p_error = self._fair_probabilities[row], self._fair_errors[row] * action
        book, costs = entry.book, get_book_costs(entry, self._options)
        for side, odds, size, depth in _iter_offers(quote):
            p, payout = (
                action * (fair if side == "back" else 1 - fair),
                compute_net_payout(odds, side, *costs),
            )
            ev, error = p * (1 + payout) - action, CONFIDENCE_Z_SCORE * p_error * (1 + payout)
            rejection = (
                price_rejection or self._fit_rejection or self._check_value(ev, error, fair - 1 / odds)
            )
            is_takeable = not price_rejection and (size is None or size >= MIN_OFFER_SIZE)
            edge = Edge(
                book.venue, bet, side, odds, fair, ev, error, payout, size, action, is_takeable,
                rejection=rejection, costs=costs, currency=book.currency,
                exchange_rate=self._get_exchange_rate(book.currency),
            )  # fmt: skip
            if rejection:
                yield edge
            elif self._is_confirmed(edge, row):
                yield self._check_liquidity(edge, row, depth)
            else:
                yield replace(edge, rejection=Rejection.UNCONFIRMED)

    def stake_highlighted(self, offers: list[Edge]) -> tuple[Edge, ...]:
        edges = sorted((edge for edge in offers if not edge.rejection), key=lambda edge: -edge.ev)
        edges = [replace(edge, arbitrage=True) if self._is_arbitrage(edge) else edge for edge in edges]
        return assign_stakes(edges, self._forecast, self._options) if edges else ()

    def evaluate_rows(self, rows: Iterable[int]) -> list[Edge]:
        """Of a contract's two sides, such as back over and lay under, only the better one is highlighted."""
        offers = [edge for row in rows for edge in self.evaluate_row(row)]
        indices = [index for index, edge in enumerate(offers) if not edge.rejection]
        indices.sort(key=lambda index: (-round(offers[index].ev, 4), offers[index].side))
        contracts = set()
        for index in indices:
            edge = offers[index]
            opposite = _get_complement(edge.bet, self._forecast) if edge.side == "lay" else None
            contract = (edge.venue, opposite, "back") if opposite else (edge.venue, edge.bet, edge.side)
            if contract in contracts:
                offers[index] = replace(edge, rejection=Rejection.DUPLICATE)
            contracts.add(contract)
        return offers

    def _compute_action_share(self, bet: Bet) -> float:
        """Return the expected share of a stake that is not pushed, or 0 if `bet` is unpriced or decided."""
        win, lose = self._forecast.compute_payoff_shares(bet) if self._forecast.can_price(bet) else (0, 0)
        return win + lose if min(win, lose) > 0 else 0.0

    def _find_rows(self, bet: Bet | None) -> list[int]:
        return [row for row, other in enumerate(self._quotes.layout.bets) if other == bet]

    def _find_best_offers(self, bet: Bet) -> list[Edge]:
        rows = self._find_rows(bet)
        return list(select_best_offers(edge for row in rows for edge in self.evaluate_row(row)).values())

    def _check_fit(self) -> Rejection | None:
        snapshot = self._snapshot
        if not snapshot.fit or snapshot.is_repricing:
            return Rejection.REPRICING
        if not self._is_opinion and snapshot.fair_probabilities is None:
            return Rejection.NO_ERROR_BAR
        return Rejection.POOR_FIT if snapshot.fit.quality == "poor" else None

    def _check_value(self, ev: float, error: float, probability_gap: float) -> Rejection | None:
        if ev < MIN_EV:
            return Rejection.NO_VALUE
        if ev <= error:
            return Rejection.WITHIN_ERROR
        is_outlier = abs(probability_gap) > MAX_PROBABILITY_GAP or ev > MAX_EV
        return Rejection.OUTLIER if is_outlier and not self._is_opinion else None

    def _is_confirmed(self, edge: Edge, row: int) -> bool:
        """A tight book predicts its next price better than the model does, so only other prices refute it."""
        quote, quotes = self._rows[row][1], self._quotes
        if self._is_opinion or not (quote.back and quote.lay and is_tight_book(quote.back, quote.lay)):
            return True
        rows = [*self._find_rows(edge.bet), *self._find_rows(edge.bet.opposite)]
        has_peer = any(
            quotes.layout.venues[other] != edge.venue and quotes.point_mask[other] for other in rows
        )
        return has_peer or compute_min_ev(edge, row, quotes, self._forecast, self._options) > 0

    def _check_liquidity(self, edge: Edge, row: int, depth: tuple[Level, ...]) -> Edge:
        """Return `edge` with the price levels that clear the error bar, or rejected for lack of money."""
        (entry, quote), side, action = self._rows[row], edge.side, edge.action_share
        is_wide = quote.back and quote.lay and not is_tight_book(quote.back, quote.lay)
        if edge.size is None and entry.is_exchange and (is_wide or edge.payout < MIN_UNKNOWN_SIZE_PAYOUT):
            return replace(edge, rejection=Rejection.THIN_BOOK)
        fills, total_size = [Fill(edge.odds, edge.payout, edge.max_risk)], edge.size
        for odds, size in depth if edge.exchange_rate else ():
            payout = compute_net_payout(odds, side, *edge.costs)
            ratio = (1 + payout) / (1 + edge.payout)
            if total_size is None or (edge.ev + action) * ratio - action <= max(
                edge.ev_error * ratio, MIN_EV
            ):
                break
            fills.append(Fill(odds, payout, compute_max_risk(side, odds, size)))
            total_size += size
        if total_size is not None and total_size < MIN_OFFER_SIZE:
            return replace(edge, rejection=Rejection.INSUFFICIENT_SIZE)
        return replace(edge, is_takeable=True, fills=tuple(fills))

    def _is_arbitrage(self, edge: Edge) -> bool:
        """Return whether takeable offers at any venues cover the other outcomes for a guaranteed profit."""
        bets = (HOME, DRAW, AWAY) if edge.bet.market is Market.MATCH_ODDS else (edge.bet, edge.bet.opposite)
        offers = (offer for bet in bets if bet for offer in self._get_best_offers(bet))
        cover = find_cheapest_cover(edge.bet, edge.side, offers, self._snapshot.match.sport.has_score_grid)
        return bool(cover) and compute_outlay([edge, *cover]) < 1


def _iter_offers(quote: Quote) -> Iterator[tuple[Side, float, float | None, tuple[Level, ...]]]:
    if quote.back:
        yield "back", quote.back, quote.back_size, quote.back_depth
    if quote.lay:
        yield "lay", quote.lay, quote.lay_size, quote.lay_depth


def _get_complement(bet: Bet, forecast: Forecast) -> Bet | None:
    """Return the bet that wins exactly when `bet` loses, if its market has one."""
    if bet.market is Market.MATCH_ODDS and not forecast.has_draw:
        return {HOME: AWAY, AWAY: HOME}.get(bet)
    return bet.opposite
