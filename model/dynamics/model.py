"""The per-tick fit for a sport with a score grid: the tilted grid, with the chain as its prior."""

import math

import numpy as np
from msgspec.structs import replace

from ..bets import GOAL_COUNT_MARKETS, Floats, Score
from ..fitting.result import Fit, ModelEstimate, Status, StrengthEstimate, diagnose_unusable_quotes
from ..forecast import ScoreForecast
from ..match_state import MatchState
from ..options import DrawInflation, FitMethod, Options
from ..quotes.table import QuoteTable
from ..skellam.inflation import inflate_joint_fit, inflate_moments_fit
from ..skellam.joint import MIN_POINT_COUNT, GridFit, RatePrior, fit_grid, validate_fit
from ..skellam.moments import fit_moments
from ..sports import Sport
from .exposure import compute_remaining_exposure
from .parameters import ChainParameters
from .shared_goals import add_shared_goals, estimate_shared_rate

# Within this distance of the chain's log rates, plus the filter's own error, the prior has no effect.
PRIOR_TOLERANCE = 0.1
PRIOR_RELATIVE_ERROR = 0.08
# The filter's strengths are not projected if its rates are this far from the fit's, as a share of their sum.
MAX_RATE_GAP = 0.15


def _is_consistent(rates: tuple[float, float], fitted_rates: tuple[float, float]) -> bool:
    return math.dist(rates, fitted_rates) < MAX_RATE_GAP * sum(fitted_rates)


class GoalModel:
    def __init__(self, sport: Sport, options: Options, parameters: ChainParameters) -> None:
        self._sport, self._options, self._parameters = sport, options, parameters
        self._has_history = False
        self._last_fit: GridFit | None = None  # the warm start under its score

    def fit_quotes(
        self, quotes: QuoteTable, state: MatchState, strengths: StrengthEstimate | None
    ) -> ModelEstimate:
        options = self._options
        if not quotes.has_usable_row:
            return ModelEstimate(diagnose_unusable_quotes(quotes), quotes)
        if state.score is None:
            return ModelEstimate(Status.NO_SCORE, quotes)
        selected = (
            quotes.mask_rows(quotes.layout.get_market_mask(options.fit_on)) if options.fit_on else quotes
        )
        if options.method == FitMethod.MOMENTS:
            fit, inflate_fit = fit_moments(selected, state.score), inflate_moments_fit
        else:
            fit, inflate_fit = self._fit_joint(selected, state, state.score, strengths), inflate_joint_fit
        if isinstance(fit, Fit) and options.inflation != DrawInflation.NONE:
            fit = inflate_fit(fit, options.inflation, selected, state.clock)
        return ModelEstimate(fit, quotes)

    def _fit_joint(
        self, quotes: QuoteTable, state: MatchState, score: Score, strengths: StrengthEstimate | None
    ) -> Fit | Status:
        if not quotes.has_usable_row:
            return Status.NO_PRICES
        if quotes.point_count < MIN_POINT_COUNT:
            return Status.TOO_FEW_PRICES
        prior: RatePrior | None = None
        start: Floats | GridFit | None = None
        if strengths and self._has_history:  # the first quotes are fitted without a prior
            prior = RatePrior(
                strengths.rates, math.exp(PRIOR_TOLERANCE + strengths.std), PRIOR_RELATIVE_ERROR
            )
            is_warm = self._last_fit and self._last_fit.grid.score == score
            start = self._last_fit if is_warm else np.log(np.maximum(prior.rates, 1e-3))
        fitted = fit_grid(quotes, state.clock.decay_rate, score, prior, start)
        fit = validate_fit(fitted, has_prior=prior is not None)
        if fit is Status.JUNK_PRICES and start is not None:  # the start may lead to a local minimum
            fitted = fit_grid(quotes, state.clock.decay_rate, score, prior)
            fit = validate_fit(fitted, has_prior=True)
        self._has_history = True
        if isinstance(fit, Status):
            return fit
        self._last_fit = fitted
        assert isinstance(fit.forecast, ScoreForecast)
        if strengths and _is_consistent(strengths.rates, fit.forecast.rates):
            fit = replace(fit, forecast=replace(fit.forecast, strengths=strengths.means))
        if quotes.has_point_estimate(GOAL_COUNT_MARKETS):
            return fit
        exposure = compute_remaining_exposure(self._sport, self._parameters, state.clock)
        shared_rate = estimate_shared_rate(
            sum(fitted.remaining_goals), exposure, self._sport, self._parameters
        )
        return add_shared_goals(fit, shared_rate, quotes) if shared_rate else fit
