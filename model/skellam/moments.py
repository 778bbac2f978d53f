"""The paper's calibration by moments, equations 11 to 16, exactly as published."""

import math
from collections import defaultdict

from ..bets import Score
from ..fitting.result import Fit, Status
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteTable
from .distribution import MAX_RATE, build_skellam_forecast

TYPICAL_RESIDUAL = 0.01  # in probability: the unit of the misfit


def fit_moments(quotes: QuoteTable, score: Score) -> Fit | Status:
    grid = select_largest_grid(quotes, score)
    if len(grid) < 2:
        return Status.TOO_FEW_PRICES if grid else Status.NO_CORRECT_SCORE
    implied = compute_margin_probabilities(grid)
    mean = sum(margin * p for margin, p in implied.items())
    variance = sum((margin - mean) ** 2 * p for margin, p in implied.items())
    # Equation 16 separates into one square per rate, so its constrained minimum is equation 14, clipped.
    rates = max(variance + mean, 0.0) / 2, max(variance - mean, 0.0) / 2
    if max(rates) > MAX_RATE:
        return Status.JUNK_PRICES

    forecast = build_skellam_forecast(rates, score)
    fitted, lead = forecast.compute_margins(), score[0] - score[1]
    residuals = [p - fitted.get(margin + lead, 0.0) for margin, p in implied.items()]
    misfit = math.sqrt(sum(each * each for each in residuals) / len(residuals)) / TYPICAL_RESIDUAL
    return Fit(forecast, len(grid), misfit)


def compute_margin_probabilities(grid: dict[Score, float]) -> dict[int, float]:
    """Equation 12: normalize `grid` proportionally, and sum it by the margin of the remaining goals."""
    total = sum(grid.values())
    probabilities: dict[int, float] = defaultdict(float)
    for (home, away), q in grid.items():
        probabilities[home - away] += q / total
    return probabilities


def select_largest_grid(quotes: QuoteTable, score: Score) -> dict[Score, float]:
    """Equation 11: map the goals after `score` to 1 / odds, at the venue that quotes the most scores."""
    grids: dict[str, dict[Score, float]] = defaultdict(dict)
    for (entry, quote), kind, low in zip(quotes.iter_rows(), quotes.kinds, quotes.low.tolist(), strict=True):
        final = quote.bet.exact_score
        if final and kind > QuoteKind.BOUND and final[0] >= score[0] and final[1] >= score[1]:
            as_quoted = 1 / quote.back if kind == QuoteKind.OVERROUND_REMOVED and quote.back else low
            grids[entry.book.venue][final[0] - score[0], final[1] - score[1]] = as_quoted
    return max(grids.values(), key=len, default={})
