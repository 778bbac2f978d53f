"""Fits from given parameters: scoring rates or a spread. They use no quotes, so `quote_count` is 0."""

from msgspec.structs import replace

from ..errors import InputError
from ..fitting.result import Fit, Status
from ..forecast import ConditionalForecast, Forecast
from ..match_state import MatchState, build_clock
from ..options import DrawInflation, Options
from ..skellam.distribution import MAX_RATE, build_skellam_forecast
from ..skellam.inflation import compute_prior_mean, inflate_draw
from ..sports import Sport
from .scenarios import project_forecast
lazy from ..brownian.moments import fit_win_probability
lazy from ..brownian.process import MarginProcess

MAX_DRIFT_POINTS, MIN_SIGMA_POINTS, MAX_SIGMA_POINTS = 60.0, 1.0, 40.0


def build_kickoff_forecast(means: tuple[float, float], sport: Sport) -> ConditionalForecast:
    """Return the forecast at kick-off in which each side's expected goals are `means`."""
    return ConditionalForecast(MatchState(build_clock(sport, 0.0)), build_skellam_forecast(means))


def fit_from_rates(rates: tuple[float, float], state: MatchState, options: Options) -> Fit:
    """`rates` are each side's expected goals in the time that remains at `state`."""
    return _apply_inflation(build_skellam_forecast(rates, state.score or (0, 0)), state, options)


def fit_from_means(means: tuple[float, float], state: MatchState, sport: Sport, options: Options) -> Fit:
    """`means` are each side's expected goals in a whole game, and are projected to `state`."""
    forecast = project_forecast(build_kickoff_forecast(means, sport), state, sport, options)
    return _apply_inflation(forecast, state, options)


def fit_from_sigma(spread: float, sigma: float, state: MatchState, sport: Sport, options: Options) -> Fit:
    """`spread` and `sigma` are the mean and standard deviation of a whole game's margin."""
    return Fit(_build_process(state, sport, options).build_forecast(spread, sigma), 0, 0.0)


def fit_from_win_probability(
    spread: float, win_probability: float, state: MatchState, sport: Sport, options: Options
) -> Fit:
    """`spread` is a whole game's expected margin, and `win_probability` is the home side's at `state`."""
    fit = fit_win_probability(_build_process(state, sport, options), spread, win_probability)
    if isinstance(fit, Status):
        home, away = state.score or (0, 0)
        raise InputError(
            f"no drift and σ give a win probability of {win_probability:g} "
            f"at score {home}-{away} and minute {state.clock.minute:g}"
        )
    return replace(fit, quote_count=0)


def build_user_forecast(
    parameters: tuple[float, float], state: MatchState, sport: Sport, options: Options
) -> Forecast | None:
    """`parameters` are two rates, or a drift and σ. Return None if out of range, or without a score."""
    if not state.score:
        return None
    if sport.has_score_grid:
        is_in_range = all(0 <= rate <= MAX_RATE for rate in parameters)
        return build_skellam_forecast(parameters, state.score) if is_in_range else None
    drift, sigma = parameters
    if abs(drift) > MAX_DRIFT_POINTS or not MIN_SIGMA_POINTS <= sigma <= MAX_SIGMA_POINTS:
        return None
    return _build_process(state, sport, options).build_forecast(drift, sigma)


def _apply_inflation(forecast: Forecast, state: MatchState, options: Options) -> Fit:
    """With no quotes to estimate it from, the inflation parameter is its prior mean."""
    if options.inflation == DrawInflation.NONE:
        return Fit(forecast, 0, 0.0)
    inflation = options.inflation, compute_prior_mean(options.inflation, state.clock.remaining_share)
    return Fit(inflate_draw(forecast, *inflation), 0, 0.0, inflation=inflation)


def _build_process(state: MatchState, sport: Sport, options: Options) -> MarginProcess:
    return MarginProcess.from_clock(sport, options.resolve_shape(sport), state.score or (0, 0), state.clock)
