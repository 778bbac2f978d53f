"""The Brownian model's per-tick fit of one game."""

import math
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from ..bets import Market, Mask, Score, subtract_scores
from ..fitting.result import Fit, ModelEstimate, Status, diagnose_unusable_quotes
from ..forecast import MarginForecast
from ..match_state import Clock, MatchState
from ..options import FitMethod, MarginShape, Options
from ..quotes.table import QuoteColumn, QuoteLayout, QuoteTable
from ..sports import Sport
from ..ticks import Phase
from .calibration import remove_sigma
from .joint import LINE_MARKETS, SPREAD_MARKETS, fit_joint
from .moments import MONEYLINE_MARKETS, compute_moneyline_midpoint, find_quoted_spread, fit_win_probability
from .process import MarginProcess

CONVERSION_SECONDS = 90.0  # the time after a score of 6 in which its conversion may be pending
MIN_EARLY_REMAINING_SHARE = 0.9  # up to here, at 0-0, an unchanged pre-game spread may still be current
SPREAD_TTL_SECONDS = 120.0  # the in-play validity of a spread that is no longer listed
MIN_INFERRED_CLOCK_REMAINING_SHARE = 0.2  # later, an inferred clock is too imprecise for σ_IV
# A larger change of σ_IV within both windows means that the score or the quotes are delayed.
MAX_SIGMA_JUMP_RATIO, SIGMA_JUMP_WINDOW_SECONDS, SIGMA_JUMP_WINDOW_SHARE = 1.3, 60.0, 0.03


class BrownianModel:
    """Scores change too often to be inferred from quotes, so the score must come from a feed."""

    def __init__(self, sport: Sport, options: Options) -> None:
        self._sport, self._options = sport, options
        self._markets = _select_markets(options.fit_on)
        self._score: Score | None = None  # at the last tick that had one
        self._last_score_change = 0, 0
        self._scored_at = self._pregame_at = -math.inf
        self._drift: float | None = None  # the pre-game drift, or else the first one fitted in play
        self._last_sigma = 0.0, -math.inf, 1.0  # σ_IV, its time and its remaining share

    def fit_quotes(self, quotes: QuoteTable, state: MatchState, _strengths: object = None) -> ModelEstimate:
        score, clock = state.score, state.clock
        if score and self._score and score != self._score:
            self._scored_at, self._last_score_change = quotes.time, subtract_scores(score, self._score)
        self._score = score or self._score
        is_pregame = clock.remaining_share == 1 and score == (0, 0)
        if is_pregame:
            self._pregame_at = quotes.time
        current_quotes = quotes.mask_rows(
            _build_overtime_mask(quotes.layout) & self._build_current_mask(quotes, clock, is_pregame)
        )
        if not current_quotes.has_usable_row:
            status = Status.TOO_FEW_PRICES if quotes.has_usable_row else diagnose_unusable_quotes(quotes)
            if (quotes.point_mask & (quotes.columns[QuoteColumn.SEEN_AT] < self._scored_at)).any():
                status = Status.SCORE_IN_DOUBT
            return ModelEstimate(status, current_quotes)

        if not self._markets:
            return ModelEstimate(Status.TOO_FEW_PRICES, current_quotes)
        fit_quotes = current_quotes.mask_rows(
            quotes.layout.get_market_mask(self._markets) & _build_final_margin_mask(quotes.layout, is_pregame)
        )
        process = self._build_process(score, clock, quotes.time)
        if self._options.method == FitMethod.MOMENTS:
            fit = self._fit_moments(process, fit_quotes, is_pregame, score is not None)
        else:
            fit = self._fit_joint(process, fit_quotes, clock.decay_rate, is_pregame, score is not None)
        if isinstance(fit, Fit):
            fit = self._validate_sigma(fit, process, clock, quotes.time, is_pregame)
        return ModelEstimate(fit, current_quotes)

    def _build_process(self, score: Score | None, clock: Clock, now: float) -> MarginProcess:
        shape = self._options.resolve_shape(self._sport)
        if shape != MarginShape.DRIVES:
            return MarginProcess.from_clock(self._sport, shape, score or (0, 0), clock)
        if score is None:  # the drive model needs the lead
            return MarginProcess.from_clock(self._sport, MarginShape.NORMAL, (0, 0), clock)
        process = MarginProcess.from_clock(self._sport, shape, score, clock, self._sport.is_preseason(now))
        if now - self._scored_at > CONVERSION_SECONDS:
            return process
        return process._replace(conversion_sign={(6, 0): 1, (0, 6): -1}.get(self._last_score_change, 0))

    def _build_current_mask(self, quotes: QuoteTable, clock: Clock, is_pregame: bool) -> Mask:
        """Mask the rows quoted for the current score. Many venues still list pre-game lines in play."""
        current_mask = quotes.columns[QuoteColumn.SEEN_AT] >= self._scored_at
        if is_pregame:
            return current_mask
        has_progressed = clock.remaining_share < MIN_EARLY_REMAINING_SHARE or self._scored_at > -math.inf
        stale_mask = (quotes.columns[QuoteColumn.CHANGED_AT] <= self._pregame_at) & has_progressed
        if clock.phase is not Phase.BREAK:
            stale_mask |= quotes.ages > SPREAD_TTL_SECONDS
        return current_mask & ~(stale_mask & quotes.layout.get_market_mask(LINE_MARKETS))

    def _fit_moments(
        self, process: MarginProcess, quotes: QuoteTable, is_pregame: bool, has_score: bool
    ) -> Fit | Status:
        if has_score and (is_pregame or self._drift is None) and process.remaining_share:
            spread = find_quoted_spread(quotes)
            self._drift = self._drift if spread is None else (spread - process.lead) / process.remaining_share
        if self._drift is None or not has_score:
            return self._diagnose_missing_input(quotes)
        p = compute_moneyline_midpoint(quotes)
        return Status.TOO_FEW_PRICES if p is None else fit_win_probability(process, self._drift, p)

    def _fit_joint(
        self, process: MarginProcess, quotes: QuoteTable, decay_rate: float, is_pregame: bool, has_score: bool
    ) -> Fit | Status:
        if not quotes.has_point_estimate(SPREAD_MARKETS):
            if self._drift is None or not has_score:
                return self._diagnose_missing_input(quotes)
            return fit_joint(process, quotes, decay_rate, self._drift)
        fit = fit_joint(process, quotes, decay_rate, None)
        if isinstance(fit, Status):
            return fit
        assert isinstance(fit.forecast, MarginForecast)
        if not has_score:  # spreads give the final margin at any score, but the drift depends on the lead
            return replace(fit, forecast=replace(fit.forecast, drift=None))
        if is_pregame or self._drift is None:
            self._drift = fit.forecast.drift
        return fit

    def _diagnose_missing_input(self, quotes: QuoteTable) -> Status:
        has_spread = self._drift is not None or find_quoted_spread(quotes) is not None
        return Status.NO_SCORE if has_spread else Status.NO_SPREAD

    def _validate_sigma(
        self, fit: Fit, process: MarginProcess, clock: Clock, now: float, is_pregame: bool
    ) -> Fit:
        sigma = fit.forecast.sigma_iv
        if sigma is None or is_pregame:
            return fit
        if clock.is_inferred and process.remaining_share < MIN_INFERRED_CLOCK_REMAINING_SHARE:
            return remove_sigma(fit, "σ_IV needs the game clock this late, and no feed gives it")
        last_sigma, last_time, last_share = self._last_sigma
        if (
            now - last_time < SIGMA_JUMP_WINDOW_SECONDS
            and abs(last_share - process.remaining_share) < SIGMA_JUMP_WINDOW_SHARE
            and not 1 / MAX_SIGMA_JUMP_RATIO < sigma / last_sigma < MAX_SIGMA_JUMP_RATIO
        ):
            return remove_sigma(fit, "σ_IV is unstable: the prices and the score are not synchronized")
        self._last_sigma = sigma, now, process.remaining_share
        return fit


def _select_markets(fit_on: frozenset[Market]) -> frozenset[Market]:
    """Return the markets to fit. A pre-season game's match odds are stored as Market.MONEYLINE."""
    supported = MONEYLINE_MARKETS | LINE_MARKETS
    return supported & (fit_on | {Market.MONEYLINE} if Market.MATCH_ODDS in fit_on else fit_on or supported)


@lru_cache(maxsize=64)
def _build_overtime_mask(layout: QuoteLayout) -> Mask:
    """Exclude markets with a draw. They settle on regulation time, which the model does not price."""
    rows = list(zip(layout.venues, layout.bets, strict=True))
    three_way = {(venue, bet.market) for venue, bet in rows if bet.pick == "draw"}
    return np.array(
        [bet.market is not Market.DOUBLE_CHANCE and (v, bet.market) not in three_way for v, bet in rows], bool
    )


@lru_cache(maxsize=64)
def _build_final_margin_mask(layout: QuoteLayout, is_pregame: bool) -> Mask:
    """In play, exclude spreads whose basis is "rest" or unknown."""
    return np.array(
        [is_pregame or bet.market not in SPREAD_MARKETS or bet.basis == "full" for bet in layout.bets], bool
    )
