"""The hedge that maximizes a position's worst case, as a linear program over the takeable prices.

The variables are the shares x taken of each offer, the profit y after commission of each market at each
distinct way in which it can settle, and the worst case t:

    maximize    t - penalty × Σ x
    subject to  t ≤ Σ y              over the markets, at each final score
                y ≤ g and y ≤ (1 - commission) × g, where g is the market's gross profit, linear in x
                0 ≤ x ≤ the shares on offer

The penalty exceeds the best return per share of any arbitrage among the offers. A trade is therefore made
only to close the position, and the program is bounded where sizes are unknown.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
lazy from scipy.optimize import milp

from ..bets import Bet, Floats, Ints, Market
from ..fitting.payoffs import factorize_keys
from ..options import Options
from ..snapshot import Snapshot
from .currency import convert_trade, find_exchange_rate, find_venue_currency, get_position_currency
from .offers import MIN_STAKE, Offer
from .position import (
    Trade,
    build_gross_profit_matrix,
    compute_possible_profits,
    compute_worst_case,
    group_by_market,
)

MIN_PENALTY_PER_SHARE = 1e-5  # among equally good hedges, selects the one with the fewest shares
MAX_CLOSED_RANGE = 0.02  # money, between the worst and the best case of a closed position


class Hedge(NamedTuple):
    trades: list[Trade]  # each in its venue's currency; the profits are in the position's
    min_profit: float  # of the position with `trades`: the cash-out value
    max_profit: float
    has_unknown_size: bool = False  # one of `trades` takes a price whose size the feed does not give
    assumes_inferred_score: bool = False  # `min_profit` is lower if that score is wrong

    @property
    def is_complete(self) -> bool:
        return self.max_profit - self.min_profit < MAX_CLOSED_RANGE


def find_hedge_currency(trades: Sequence[Trade], snapshot: Snapshot, options: Options) -> str:
    """Return the currency into which the offers are converted."""
    venue = trades[0].venue if trades else ""
    return get_position_currency(trades) or find_venue_currency(venue, snapshot, options)


def find_best_hedge(
    trades: Sequence[Trade], offers: Sequence[Offer], snapshot: Snapshot, options: Options
) -> Hedge | None:
    """Return None if the position is open and none of `offers` improves its worst case.

    `trades` are in one currency. An offer with no exchange rate to it is left out.
    """
    unhedged = _evaluate_hedge(trades, snapshot)
    if unhedged.is_complete:
        return unhedged
    currency = find_hedge_currency(trades, snapshot, options)
    rates = {
        code: rate
        for code in {offer.currency for offer in offers}
        if (rate := find_exchange_rate(code, currency, options))
    }
    converted_offers = [o._replace(size=o.size * rates[o.currency]) for o in offers if o.currency in rates]
    fills = list(_solve_stakes(trades, converted_offers, snapshot))
    hedges = [offer.build_trade(stake) for offer, stake in fills]
    hedge = _evaluate_hedge([*trades, *hedges], snapshot)
    if hedge.min_profit < unhedged.min_profit + MIN_STAKE:
        return None
    return hedge._replace(
        trades=[convert_trade(t, t.currency or currency, 1 / rates[t.currency]) for t in hedges],
        has_unknown_size=any(offer.size == np.inf for offer, _ in fills),
    )


def _evaluate_hedge(trades: Sequence[Trade], snapshot: Snapshot) -> Hedge:
    """Return the profits of `trades` as a hedge that adds no trade."""
    profits, state = compute_possible_profits(trades, snapshot), snapshot.state
    hedge = Hedge([], float(profits.min()), float(profits.max()))
    if not state.is_score_inferred:
        return hedge
    worst_case = compute_worst_case(trades, replace(snapshot, state=replace(state, is_score_certain=False)))
    return hedge._replace(assumes_inferred_score=worst_case < hedge.min_profit - MAX_CLOSED_RANGE)


def _solve_stakes(
    trades: Sequence[Trade], offers: Sequence[Offer], snapshot: Snapshot
) -> Iterator[tuple[Offer, float]]:
    """Without a score grid, totals and margins are hedged apart: together they have 50 times the outcomes."""

    def is_separate(bet: Bet) -> bool:
        return bet.market is Market.TOTAL and not snapshot.match.sport.has_score_grid

    for key in sorted({is_separate(trade.bet) for trade in trades}):
        group = [offer for offer in offers if is_separate(offer.bet) == key]
        shares = _solve_shares([trade for trade in trades if is_separate(trade.bet) == key], group, snapshot)
        for offer, count in zip(group, shares.tolist(), strict=True):
            if count >= MIN_STAKE:
                yield offer, min(count / offer.odds, offer.size)


def _solve_shares(trades: Sequence[Trade], offers: Sequence[Offer], snapshot: Snapshot) -> Floats:
    """Return the shares to take of each of `offers`."""
    units = [offer.build_trade(1 / offer.odds) for offer in offers]  # of one share each
    gross, count = build_gross_profit_matrix([*units, *trades], snapshot).T, len(units)
    is_open = np.ptp(gross[:, :count], axis=0) > 0  # an offer on a bet that is already decided hedges nothing
    gross[:, :count] *= is_open
    # An outcome in which every offer is pushed, such as a tie, would only stop the others from improving.
    gross = _find_distinct_rows(gross[gross[:, :count].any(axis=1)])[0]
    if not (len(gross) and (scale := np.abs(gross[:, count:].sum(axis=1)).max())):
        return np.zeros(count)
    gross[:, count:] /= scale
    matrix, constants = _build_constraints([*units, *trades], gross, count)
    costs, lower, upper = np.array([[0.0], [-np.inf], [np.inf]]).repeat(matrix.shape[1], axis=1)
    costs[:count] = _compute_arbitrage_return(gross[:, :count]) + MIN_PENALTY_PER_SHARE
    costs[-1], lower[:count] = -1, 0
    upper[:count] = np.where(is_open, [offer.size * offer.odds / scale for offer in offers], 0)
    return np.asarray(_minimize_cost(costs, matrix, constants, lower, upper)[:count] * scale)


def _minimize_cost(costs: Floats, matrix: Floats, constants: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return the cheapest x with `matrix` × x ≤ `constants`. `milp` has half the overhead of `linprog`."""
    constraints = matrix, -np.inf, constants
    solution = milp(costs, bounds=(lower, upper), constraints=constraints, options={"presolve": False})
    return np.zeros(len(costs)) if solution.x is None else np.asarray(solution.x)


def _find_distinct_rows(matrix: Floats) -> tuple[Floats, Ints]:
    """Return them, and the index among them of each row. `np.unique` sorts, which takes ten times as long."""
    codes = factorize_keys([row.tobytes() for row in matrix + 0.0])  # adding 0.0 turns -0.0 into 0.0
    return matrix[np.unique(codes, return_index=True)[1]], codes


def _compute_arbitrage_return(unit_profits: Floats) -> float:
    """Return the largest certain profit of at most one share in total: 0 without an arbitrage."""
    outcome_count, offer_count = unit_profits.shape
    matrix = np.block([[-unit_profits, np.ones((outcome_count, 1))], [np.ones((1, offer_count)), 0]])
    costs, constants = np.append(np.zeros(offer_count), -1), np.append(np.zeros(outcome_count), 1)
    return float(_minimize_cost(costs, matrix, constants, np.zeros(1), np.full(1, np.inf))[-1])


def _build_constraints(trades: Sequence[Trade], gross: Floats, unit_count: int) -> tuple[Floats, Floats]:
    """Return A and b of A × (x, y, t) ≤ b. The first `unit_count` of `trades` are the units of x.

    `gross` has a row for each outcome and a column for each of `trades`.
    """
    untaxed = np.where([trade.commission == 0 for trade in trades], gross, 0)  # these need no y
    market_rows, y_indices, y_count = [], [], 0
    for indices in group_by_market(trades):
        if commission := trades[indices[0]].commission:
            settlements, inverse = _find_distinct_rows(gross[:, indices])
            rows = np.zeros((len(settlements), len(trades)))
            rows[:, indices] = settlements
            market_rows.append((rows, (1 - commission) * rows))
            y_indices.append(y_count + inverse)
            y_count += len(rows)
    y_sums = np.zeros((len(gross), y_count))
    for columns in y_indices:
        y_sums[np.arange(len(gross)), columns] = 1
    profit_rows = np.vstack([untaxed, *(pair[side] for side in (0, 1) for pair in market_rows)])
    y_columns = np.vstack([-y_sums, np.eye(y_count), np.eye(y_count)])
    t_column = np.arange(len(profit_rows))[:, None] < len(gross)
    return np.hstack([-profit_rows[:, :unit_count], y_columns, t_column]), profit_rows[:, unit_count:].sum(1)
