"""A lower bound on an offer's expected value that depends on other prices and not on the model.

Each other quote is a contract whose expected profit at its midpoint is 0, to within its fee and half its
spread. A combination of them that nearly replicates the offer therefore bounds the offer's value.
"""

import numpy as np

from ..bets import Market
from ..fitting.observations import get_unambiguous_mask
from ..forecast import Forecast, ScoreForecast
from ..options import Options
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteColumn, QuoteTable
from ..snapshot import Edge
from ..trading.offers import compute_fee
from ..trading.payouts import compute_returns, get_book_costs


def compute_min_ev(edge: Edge, row: int, quotes: QuoteTable, forecast: Forecast, options: Options) -> float:
    """`edge` is at `row` of `quotes`. `forecast` supplies the possible outcomes, and no probability."""
    bets, is_total = quotes.layout.bets, edge.bet.market is Market.TOTAL
    mask = (quotes.kinds != QuoteKind.NONE) & get_unambiguous_mask(quotes.layout, forecast.score)
    mask[row] = False
    rows = [
        other
        for other in np.flatnonzero(mask).tolist()
        if isinstance(forecast, ScoreForecast)
        or (forecast.can_price(bets[other]) and (bets[other].market is Market.TOTAL) == is_total)
    ]
    home, away, _ = forecast.build_outcomes([edge.bet])
    returns = compute_returns(edge.bet, edge.side, edge.payout, home, away, forecast.score)
    payoffs = [bets[other].compute_payoff(home, away, forecast.score) for other in rows]
    wins, losses = np.reshape(payoffs, (-1, 2, len(home))).transpose(1, 2, 0)
    asks, bids = quotes.columns[QuoteColumn.BACK, rows], quotes.columns[QuoteColumn.LAY, rows]
    entries, midpoints = [entry for entry, _ in quotes.iter_rows()], (asks + bids) / 2
    fees = [
        compute_fee(get_book_costs(entries[other], options), 1 / p, p)
        for other, p in zip(rows, midpoints.tolist(), strict=True)
    ]
    contracts, half_spreads = wins - midpoints * (wins + losses), abs(asks - bids) / 2 + fees
    # Ridge regression with an intercept, which prefers the contracts with the smallest spreads.
    centered = contracts - contracts.mean(axis=0)
    weights = np.linalg.solve(centered.T @ centered + np.diag(half_spreads**2 + 1e-9), centered.T @ returns)
    return float((returns - contracts @ weights).min() - abs(weights) @ half_spreads)
