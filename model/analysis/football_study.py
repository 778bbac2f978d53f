"""Calibration of football odds and the Skellam model on seasons of results: the paper's section 2.3."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from ..bets import Floats, Ints, Mask
from ..forecast import Forecast, Result
from ..options import DrawInflation, OverroundMethod
from ..quotes.overround import remove_overround
from ..skellam.distribution import MAX_RATE, build_skellam_forecast
from ..skellam.inflation import PARAMETER_SYMBOLS, compute_draw_slope, inflate_draw
from ..skellam.inversion import rates_from_result
from .seasons import GameRecord
from .statistics import (
    Estimate,
    build_estimate,
    classify_outcomes,
    compute_log_losses,
    compute_ranked_probability_scores,
    compute_wilson_interval,
    estimate_mean,
)

BIN_WIDTH = 0.05  # of the home win probability, as in Figure 4
# The early market average, under its two names; then the single bookmakers with the longest histories.
PREFERRED_BOOKS = ("AVG", "BBAV", "B365", "AVGC", "PS", "PSC")
BEST_PRICE_BOOKS = ("MAX", "MAXC", "BBMX")  # maxima across bookmakers, so never used as a fallback
MARGINS = range(-5, 6)
SUPREMACIES = np.linspace(-6, 6, 241)  # home rate minus away rate, along the curves


class CalibrationBin(Struct, frozen=True):
    low: float
    high: float
    games: int
    implied: float
    frequency: float
    interval: tuple[float, float]  # 95%, of the frequency


class InflationEstimate(Struct, frozen=True):
    symbol: str
    parameter: Estimate
    spread: float  # the parameter's standard deviation between games


class ForecastSkill(Struct, frozen=True):
    log_loss: float
    rps: float
    log_loss_over_market: Estimate
    mean_draw: float
    draw_error: float  # root mean square, against the market's draw


class Calibration(Struct, frozen=True):
    games: int  # with odds
    bookmakers: dict[str, int]
    margin_method: OverroundMethod
    mean_margin: float
    implied_goals: tuple[float, float] | None  # mean of the rates that give each game's odds exactly
    rate_product: float
    inflations: dict[DrawInflation, InflationEstimate]
    scores: dict[str, ForecastSkill]
    home_win_bins: list[CalibrationBin]
    final_margins: dict[int, tuple[float, float]]  # Skellam probability, observed frequency
    curves: dict[str, list[tuple[float, float]]]  # home win probability, draw probability
    market: list[tuple[float, float]]  # the same for each game


class FootballStudy(Struct, frozen=True, tag_field="sport", tag="football"):
    games: int
    mean_goals: tuple[float, float]
    covariance: float | None
    results: dict[str, float]
    calibration: Calibration | None  # None without odds


def run_football_study(
    games: Sequence[GameRecord], method: OverroundMethod, bookmaker: str | None = None
) -> FootballStudy:
    goals = np.array([game.score for game in games])
    home, away = goals.mean(axis=0).tolist()
    shares = np.bincount(classify_outcomes(goals[:, 0] - goals[:, 1]), minlength=3) / len(games)
    priced_games = [(game, book) for game in games if (book := _select_book(game, bookmaker))]
    mean_rates = min(home, MAX_RATE), min(away, MAX_RATE)
    return FootballStudy(
        games=len(games),
        mean_goals=(home, away),
        covariance=float(np.cov(goals.T)[0, 1]) if len(games) > 1 else None,
        results=dict(zip(Result._fields, shares.tolist(), strict=True)),
        calibration=_compute_calibration(priced_games, mean_rates, method) if priced_games else None,
    )


def _select_book(game: GameRecord, bookmaker: str | None) -> str | None:
    fallbacks = (book for book in game.odds if book not in BEST_PRICE_BOOKS)
    books = [bookmaker] if bookmaker else [*PREFERRED_BOOKS, *fallbacks]
    return next((book for book in books if book in game.odds), None)


def _compute_calibration(
    priced_games: list[tuple[GameRecord, str]], mean_rates: tuple[float, float], method: OverroundMethod
) -> Calibration:
    """Two free rates would reproduce the market's odds exactly. So, as in Figure 4, their product is fixed
    at that of `mean_rates`, and a game's odds determine only the supremacy."""
    implied = [[1 / price for price in game.odds[book]] for game, book in priced_games]
    market = np.array([remove_overround(book, method) for book in implied])
    margins = np.array([game.margin for game, _ in priced_games])
    outcomes = classify_outcomes(margins)
    product = max(mean_rates[0] * mean_rates[1], 0.01)  # in a small file, a side's mean may be 0
    uninflated = _build_curve_forecasts(product)
    curves = {"skellam": np.array([forecast.compute_result() for forecast in uninflated])}
    interpolate = partial(_interpolate_along_curve, curves["skellam"], market)
    draws = interpolate(curves["skellam"])[:, 1]
    inflations = {kind: _fit_inflation(kind, draws, market[:, 1]) for kind in PARAMETER_SYMBOLS}
    for kind, fitted in inflations.items():
        inflated = (inflate_draw(forecast, kind, fitted.parameter.value) for forecast in uninflated)
        curves[kind.value] = np.array([forecast.compute_result() for forecast in inflated])
    forecasts = {"market": market, **{name: interpolate(curve) for name, curve in curves.items()}}
    forecasts["mean-goals"] = np.tile(build_skellam_forecast(mean_rates).compute_result(), (len(market), 1))

    margin_pmfs = map(Forecast.compute_margins, uninflated)
    by_margin = interpolate(np.array([[pmf.get(margin, 0.0) for margin in MARGINS] for pmf in margin_pmfs]))
    rates = [pair for result in market.tolist() if (pair := rates_from_result(Result(*result)))]
    mean_goals = np.mean(rates, axis=0).tolist() if rates else []
    return Calibration(
        games=len(priced_games),
        bookmakers=dict(Counter(book for _, book in priced_games).most_common()),
        margin_method=method,
        mean_margin=float(np.sum(implied, axis=1).mean() - 1),
        implied_goals=(mean_goals[0], mean_goals[1]) if rates else None,
        rate_product=product,
        inflations=inflations,
        scores={name: _compute_skill(forecast, market, outcomes) for name, forecast in forecasts.items()},
        home_win_bins=_build_bins(market[:, 0], outcomes == 0),
        final_margins={
            margin: (float(p.mean()), float(np.mean(margins == margin)))
            for margin, p in zip(MARGINS, by_margin.T, strict=True)
        },
        curves={name: _list_win_draw_pairs(curve) for name, curve in curves.items()},
        market=_list_win_draw_pairs(market),
    )


def _build_curve_forecasts(product: float) -> list[Forecast]:
    home_rates = (SUPREMACIES + np.sqrt(SUPREMACIES**2 + 4 * product)) / 2
    return [build_skellam_forecast((home, product / home)) for home in home_rates.tolist()]


def _interpolate_along_curve(curve: Floats, market: Floats, values: Floats) -> Floats:
    """For each game, return `values` at the point of `curve` with the game's home-to-away odds ratio.

    Neither inflation changes that ratio, so a game has the same rates on all three curves.
    """
    curve_x, market_x = (np.log((p[:, 0] + 1e-300) / (p[:, 2] + 1e-300)) for p in (curve, market))
    return np.array([np.interp(market_x, curve_x, column) for column in values.T]).T


def _fit_inflation(kind: DrawInflation, model_draws: Floats, market_draws: Floats) -> InflationEstimate:
    """Fit the parameter to `market_draws` by linear least squares, constrained to the range 0 to 1."""
    slopes, gaps = compute_draw_slope(kind, model_draws), market_draws - model_draws
    sum_of_squares = float(slopes @ slopes)
    parameter = min(max(float(slopes @ gaps) / sum_of_squares, 0.0), 1.0)
    influences = slopes * (gaps - parameter * slopes)
    error = math.sqrt(influences @ influences) / sum_of_squares
    estimate = build_estimate(parameter, error, len(gaps) - 1)
    return InflationEstimate(PARAMETER_SYMBOLS[kind], estimate, error * math.sqrt(len(gaps)))


def _compute_skill(forecasts: Floats, market: Floats, outcomes: Ints) -> ForecastSkill:
    losses = compute_log_losses(forecasts, outcomes)
    return ForecastSkill(
        log_loss=float(losses.mean()),
        rps=float(compute_ranked_probability_scores(forecasts, outcomes).mean()),
        log_loss_over_market=estimate_mean(losses - compute_log_losses(market, outcomes)),
        mean_draw=float(forecasts[:, 1].mean()),
        draw_error=math.sqrt(np.mean((forecasts[:, 1] - market[:, 1]) ** 2)),
    )


def _build_bins(probabilities: Floats, win_mask: Mask) -> list[CalibrationBin]:
    """Each bin excludes its lower bound and includes its upper bound."""
    bin_numbers = np.maximum(np.ceil(probabilities / BIN_WIDTH - 1e-9), 1)
    bins = []
    for number in np.unique(bin_numbers).tolist():
        mask = bin_numbers == number
        game_count, win_count = int(mask.sum()), int(win_mask[mask].sum())
        bounds = round((number - 1) * BIN_WIDTH, 2), round(number * BIN_WIDTH, 2)
        implied, interval = float(probabilities[mask].mean()), compute_wilson_interval(win_count, game_count)
        bins.append(CalibrationBin(*bounds, game_count, implied, win_count / game_count, interval))
    return bins


def _list_win_draw_pairs(results: Floats) -> list[tuple[float, float]]:
    return [(win, draw) for win, draw, _ in results.round(5).tolist()]
