"""Goodness-of-fit diagnostics: the paper's Figure 3, and residuals by market."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..bets import Floats, Market
from ..pricing.residuals import QuoteRow

MIN_PROBABILITY = 1e-4  # a bet whose probability is this close to 0 or 1 is already decided


class QuoteComparison(NamedTuple):
    market: Market
    implied: float
    model: float
    error: float  # the standard deviation of `implied`


class ResidualSummary(NamedTuple):
    """One market's residuals, as implied minus model probability."""

    market: Market
    quote_count: int
    bias: float
    mean_absolute: float
    largest: float
    standardized_rms: float  # the root mean square of residual / error


def compare_quotes(rows: Iterable[QuoteRow]) -> list[QuoteComparison]:
    """Return the rows that have a point estimate and whose bet is undecided."""
    return [
        QuoteComparison(row.bet.market, row.implied, row.model, row.error)
        for row in rows
        if row.implied
        and row.model
        and all(MIN_PROBABILITY < p < 1 - MIN_PROBABILITY for p in (row.implied, row.model))
    ]


def extract_probabilities(comparisons: Iterable[QuoteComparison]) -> tuple[Floats, Floats]:
    """Return the implied and the model probabilities."""
    implied, model = np.array([(each.implied, each.model) for each in comparisons]).reshape(-1, 2).T
    return implied, model


def compute_log_odds_quantiles(comparisons: Iterable[QuoteComparison]) -> tuple[Floats, Floats]:
    """Return the implied and the model log fractional odds, each in ascending order."""
    implied, model = (np.sort(np.log(1 / p - 1)) for p in extract_probabilities(comparisons))
    return implied, model


def summarize_residuals(comparisons: Iterable[QuoteComparison]) -> list[ResidualSummary]:
    markets: dict[Market, list[tuple[float, float]]] = defaultdict(list)
    for market, implied, model, error in comparisons:
        markets[market].append((implied - model, error))
    return [_summarize_market(market, *np.array(markets[market]).T) for market in Market if market in markets]


def _summarize_market(market: Market, residuals: Floats, errors: Floats) -> ResidualSummary:
    magnitudes, rms = np.abs(residuals), math.sqrt(np.mean((residuals / errors) ** 2))
    bias, largest = float(residuals.mean()), float(residuals[magnitudes.argmax()])
    return ResidualSummary(market, len(residuals), bias, float(magnitudes.mean()), largest, rms)
