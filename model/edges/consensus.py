"""Each quote's fair probability according to all the other quotes, with its standard error.

Most differences between a model and a liquid market are model error. So the model's estimate has an error
term learned from each selection's past residuals, and other venues' quotes for the same bet outweigh it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..bets import Floats, Ints, Mask
from ..fitting.payoffs import factorize_keys
from ..fitting.result import Fit
from ..match_state import Clock
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteLayout, QuoteTable

# Errors are in units of √(p(1-p)) + ERROR_SCALE_FLOOR, which makes them comparable across all odds.
ERROR_SCALE_FLOOR = 0.04
INITIAL_MODEL_ERROR = 0.02  # for a selection with no residual history
MIN_MODEL_ERROR = 0.012
TAIL_MODEL_ERROR = 0.008  # in probability: the part of the model error that does not shrink for long shots
MAX_RESIDUAL = 2.5 * INITIAL_MODEL_ERROR  # a larger residual is an outlier
QUOTE_NOISE_STD = 0.004  # of a price between consecutive polls
TYPICAL_MISFIT = 0.7
ERROR_DOUBLING_SHARE = 0.06  # the remaining share of the match at which the model error has doubled
SMOOTHING_SECONDS = 120.0  # the time constant of the mean square residuals
MIN_SAMPLE_SECONDS = 14.0  # between their samples; residuals persist for longer

# As arrays, which are quicker operands than floats.
_MIN_PROBABILITY, _MAX_PROBABILITY, _ERROR_SCALE_FLOOR = map(np.array, (1e-9, 1 - 1e-9, ERROR_SCALE_FLOOR))
_MIN_MODEL_VARIANCE, _TAIL_VARIANCE, _QUOTE_NOISE_VARIANCE = (
    np.array(std**2) for std in (MIN_MODEL_ERROR, TAIL_MODEL_ERROR, QUOTE_NOISE_STD)
)


class ConsensusEstimator:
    def __init__(self) -> None:
        self._layout = QuoteLayout((), ())
        self._mean_square_residuals = np.zeros(0)  # by row of `_layout`
        self._time: float | None = None

    def update(
        self, quotes: QuoteTable, clock: Clock, fit: Fit | None, is_repricing: bool
    ) -> tuple[Floats, Floats] | tuple[None, None]:
        """Return each row's fair probability and its standard deviation, excluding the row's own quote."""
        if not fit or fit.held_out_probabilities is None or fit.held_out_errors is None:
            return None, None
        if quotes.layout is not self._layout:
            self._reindex_rows(quotes.layout)
        fair = model = np.minimum(np.maximum(fit.held_out_probabilities, _MIN_PROBABILITY), _MAX_PROBABILITY)
        squared_scales = np.square(np.sqrt(model - model * model) + _ERROR_SCALE_FLOOR)
        fit_variances = fit.held_out_errors * fit.held_out_errors

        # Model error grows with the misfit, and near the end, where the unknown added time matters.
        time_factor = 1 + ERROR_DOUBLING_SHARE / max(clock.remaining_share, 0.01)
        error_factor = max(fit.misfit / TYPICAL_MISFIT, 1.0) * time_factor
        model_variances = (self._mean_square_residuals + _MIN_MODEL_VARIANCE) * squared_scales
        variances = (model_variances + fit_variances) * error_factor**2 + _TAIL_VARIANCE
        if (equivalents := _group_equivalent_rows(quotes.layout)) is not None:
            # A quote far from the model has less weight, so that one outlying venue cannot move the rest.
            typical_variances = INITIAL_MODEL_ERROR**2 * squared_scales
            outlier_factors = 1 + np.square(np.square(quotes.low - model) / (9 * typical_variances))
            weights = _get_unbiased_mask(quotes) / (
                quotes.compute_errors(clock.decay_rate) ** 2 * outlier_factors
            )
            venue_weight, venue_sum = equivalents.sum_other_venues(weights, quotes.low)
            model_weight = 1 / (typical_variances + fit_variances)
            total_weight, direct_mask = venue_weight + model_weight, venue_weight > model_weight / 4
            fair = np.where(direct_mask, (venue_sum + model * model_weight) / total_weight, fair).clip(
                0.0, 1.0
            )
            # Either venue may be at fault for a small, lasting difference between them.
            mean_squares = np.minimum(self._mean_square_residuals, INITIAL_MODEL_ERROR**2)
            direct_variances = 1 / total_weight + mean_squares * squared_scales / 2
            variances = np.where(direct_mask, direct_variances * time_factor**2, variances)

        if self._time is None:
            self._time = quotes.time
        elif (seconds := quotes.time - self._time) >= MIN_SAMPLE_SECONDS:
            self._time = quotes.time
            self._update_residuals(
                quotes, np.square(quotes.low - model) / squared_scales, seconds, is_repricing
            )
        return fair, np.sqrt(variances + _QUOTE_NOISE_VARIANCE * squared_scales)

    def _update_residuals(
        self, quotes: QuoteTable, squares: Floats, seconds: float, is_repricing: bool
    ) -> None:
        """Skip outliers unless `is_repricing`. Otherwise a lasting mispricing would count as model error."""
        mask = _get_unbiased_mask(quotes)
        if not is_repricing:
            mask &= squares < MAX_RESIDUAL**2
        changes = np.minimum(squares, MAX_RESIDUAL**2) - self._mean_square_residuals
        self._mean_square_residuals += changes * mask * min(seconds / SMOOTHING_SECONDS, 0.3)

    def _reindex_rows(self, layout: QuoteLayout) -> None:
        old_keys, keys = (zip(each.venues, each.bets, strict=True) for each in (self._layout, layout))
        old_values = dict(zip(old_keys, self._mean_square_residuals.tolist(), strict=True))
        initial = INITIAL_MODEL_ERROR**2 - MIN_MODEL_ERROR**2
        self._layout = layout
        self._mean_square_residuals = np.array([old_values.get(key, initial) for key in keys])


def _get_unbiased_mask(quotes: QuoteTable) -> Mask:
    return quotes.point_mask & (quotes.kinds != QuoteKind.OVERROUND_INCLUDED.value)


class _EquivalentRows(NamedTuple):
    """Rows with equal `bet_ids` quote the same bet, or its opposite if their `opposite_mask` differs."""

    bet_ids: Ints
    venue_bet_ids: Ints
    opposite_mask: Mask

    def sum_other_venues(self, weights: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        """For each row, sum `weights` and the weighted `probabilities` of its equivalents at other venues."""
        total = self._sum_excluding_venue(weights)
        weighted = self._sum_excluding_venue(weights * abs(self.opposite_mask - probabilities))
        return total, abs(self.opposite_mask * total - weighted)

    def _sum_excluding_venue(self, values: Floats) -> Floats:
        all_venues, own_venue = (np.bincount(ids, values)[ids] for ids in (self.bet_ids, self.venue_bet_ids))
        return np.subtract(all_venues, own_venue, dtype=float)


@lru_cache(maxsize=64)
def _group_equivalent_rows(layout: QuoteLayout) -> _EquivalentRows | None:
    if len(set(layout.venues)) < 2:
        return None
    opposites = [bet.opposite if bet.pick in ("under", "no", "away") else None for bet in layout.bets]
    canonical_bets = [opposite or bet for opposite, bet in zip(opposites, layout.bets, strict=True)]
    venue_bets = list(zip(canonical_bets, layout.venues, strict=True))
    opposite_mask = np.array([opposite is not None for opposite in opposites])
    return _EquivalentRows(factorize_keys(canonical_bets), factorize_keys(venue_bets), opposite_mask)
