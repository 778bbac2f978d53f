"""The default fit: every moneyline and spread of every venue, and under the drive model every total."""

import math
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Ints, Market
from ..fitting.result import Fit, Status
from ..forecast import MarginForecast, TotalDistribution
from ..options import MarginShape
from ..quotes.table import QuoteLayout, QuoteTable
from .calibration import (
    MAX_MISFIT,
    MIN_REMAINING_SHARE,
    MIN_SIGMA_REMAINING_SHARE,
    Observations,
    compute_misfit,
)
from .process import MarginProcess
from .tilting import fit_margins, fit_totals

SPREAD_MARKETS = frozenset({Market.HANDICAP})
LINE_MARKETS = frozenset({Market.HANDICAP, Market.TOTAL})
# The model error of a pre-game line at even odds, which is due to key numbers. It grows as 1 / √(1 - t).
KEY_NUMBER_STDS = {"nfl": 0.018, "nba": 0.006}
DRIVES_MODEL_STD = 0.03  # the same for a held-out estimate of the drive model, in any market and at any odds
FIXED_DRIFT_MODEL_STD = 0.05  # with only a moneyline to fit, the model has no independent estimate of it


def fit_joint(
    process: MarginProcess, quotes: QuoteTable, decay_rate: float, drift: float | None
) -> Fit | Status:
    """Fit every row of `quotes` that is not withdrawn. `drift` is fixed, unless it is None."""
    process = process._replace(remaining_share=max(process.remaining_share, MIN_REMAINING_SHARE))
    time_scale = math.sqrt(max(process.remaining_share, MIN_SIGMA_REMAINING_SHARE))
    line_mask, p = quotes.layout.get_market_mask(LINE_MARKETS), quotes.low
    model_stds = line_mask * (KEY_NUMBER_STDS[process.sport.name] / time_scale)
    errors = np.hypot(quotes.compute_errors(decay_rate), 2 * model_stds * np.sqrt(p - p**2))
    (margin_rows, margins), (total_rows, totals) = (
        (rows, Observations(bets, p[rows], quotes.high[rows], errors[rows]))
        for rows, bets in _partition_rows(quotes.layout)
    )

    fit = fit_margins(process, margins, drift)
    if isinstance(fit, Status):
        return fit
    forecast, quote_count = fit.forecast, fit.quote_count
    assert isinstance(forecast, MarginForecast)
    held_out = np.ones((2, len(p)))  # probabilities and errors
    held_out[:, margin_rows] = fit.held_out_probabilities, fit.held_out_errors
    total_count = int(np.count_nonzero(totals.low == totals.high))
    if process.shape == MarginShape.DRIVES and total_count:
        problem, solution = fit_totals(process, totals)
        if compute_misfit(problem, solution) <= MAX_MISFIT:
            distribution = TotalDistribution(solution.probabilities, process.remaining_share)
            forecast, quote_count = replace(forecast, totals=distribution), quote_count + total_count
            held_out[:, total_rows] = solution.compute_held_out(problem, solution.covariance)
    if process.shape == MarginShape.DRIVES:
        model_stds = np.full(len(p), DRIVES_MODEL_STD / time_scale)
    return replace(
        fit,
        forecast=forecast,
        quote_count=quote_count,
        held_out_probabilities=held_out[0],
        held_out_errors=np.hypot(held_out[1], model_stds if drift is None else FIXED_DRIFT_MODEL_STD),
    )


@lru_cache(maxsize=64)
def _partition_rows(layout: QuoteLayout) -> list[tuple[Ints, tuple[Bet, ...]]]:
    """Return the row indices and bets of the markets other than totals, and then those of the totals."""
    total_mask = layout.get_market_mask(frozenset({Market.TOTAL}))
    partitions = np.flatnonzero(~total_mask), np.flatnonzero(total_mask)
    return [(rows, tuple(layout.bets[row] for row in rows)) for rows in partitions]
