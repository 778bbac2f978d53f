"""Solver inputs derived from quotes: the rows to use, and the design matrix of the residual overround."""

from functools import lru_cache

import numpy as np

from ..bets import Floats, Market, Mask, Score
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteLayout, QuoteTable

# Prior standard deviations of the log of the overround factor in a grid, and of its slope on log p.
PARTIAL_GRID_PRIOR_STDS = (0.3, 0.12)
COMPLETE_GRID_PRIOR_STDS = (0.5, 0.25)  # per unit of removed overround
MAX_GRID_COUNT = 10  # further grids share parameters, so that the cost stays linear in the quote count
_INDICATIVE = np.array(QuoteKind.INDICATIVE, float)


@lru_cache(maxsize=256)
def get_unambiguous_mask(layout: QuoteLayout, score: Score) -> Mask:
    """Exclude handicaps of unknown basis unless `score` is level, when both bases settle identically."""
    is_level = score[0] == score[1]
    return np.array(
        [is_level or bet.market is not Market.HANDICAP or bool(bet.basis) for bet in layout.bets], bool
    )


def build_overround_design(quotes: QuoteTable, extra_row_count: int = 0) -> tuple[Floats | None, list[float]]:
    """Return `Problem.overround_design`, and the prior precision of each of its parameters.

    The overround of a partial correct-score grid is unknown. That of a complete grid is so large that its
    allocation matters even after removal. So the fit estimates a scale and a slope for each grid.
    """
    bookmaker_mask = quotes.kinds > _INDICATIVE
    if not np.count_nonzero(bookmaker_mask):
        return None, []
    grids = [
        (entry, start + np.flatnonzero(bookmaker_mask[start:end]))
        for entry, start, end in quotes.list_book_spans(frozenset({Market.CORRECT_SCORE}))
        if bookmaker_mask[start:end].any()
    ]
    if not grids:
        return None, []
    design = np.zeros((len(bookmaker_mask) + extra_row_count, 2 * min(len(grids), MAX_GRID_COUNT)))
    prior_stds = np.zeros(design.shape[1])
    for index, (entry, rows) in enumerate(grids):
        scale_std, slope_std = PARTIAL_GRID_PRIOR_STDS
        if entry.overround is not None:
            slope_std = COMPLETE_GRID_PRIOR_STDS[1] * entry.overround + 1e-3
            if any(quotes.layout.bets[row].listed for row in rows):  # "other" picks make it exhaustive
                scale_std = COMPLETE_GRID_PRIOR_STDS[0] * entry.overround + 1e-3
        column, p = 2 * (index % MAX_GRID_COUNT), quotes.low[rows] + 1e-12
        log_p = np.log(p)
        design[rows, column], design[rows, column + 1] = 1.0, log_p - log_p @ p / p.sum()
        prior_stds[column : column + 2] = np.maximum(prior_stds[column : column + 2], (scale_std, slope_std))
    return design.T, (prior_stds**-2).tolist()
