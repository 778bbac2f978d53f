"""The σ that NFL spreads and moneylines imply, compared with the σ that the results realised."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from ..bets import Floats
from ..options import OverroundMethod
from ..quotes.overround import remove_overround
from .seasons import MONEYLINE_BOOK, GameRecord
from .statistics import Z_95

MIN_SPREAD_POINTS = 3.0  # below this, σ_IV is the ratio of two small numbers
SPREAD_BIN_BOUNDS = (3, 4, 6, 7, 8, 10, 14, math.inf)
KEY_MARGINS = (3, 7)
QUINTILES = (0.2, 0.4, 0.6, 0.8)


class VolatilityGroup(Struct, frozen=True):
    name: str
    games: int
    implied_sigma: float | None  # the median σ_IV, of the games that have a stable one
    realised_sigma: float | None  # the standard deviation of the margin minus the spread
    interval: tuple[float, float] | None  # 95%, of the realised σ


class NflStudy(Struct, frozen=True, tag_field="sport", tag="nfl"):
    games: int  # with a result
    mean_goals: tuple[float, float]  # points, under the name that football's study uses
    margin_method: OverroundMethod
    priced: VolatilityGroup  # the games with a spread and a moneyline; the later fields use only these
    key_margins: dict[int, float]  # the share of games that end on each absolute margin
    by_spread: list[VolatilityGroup]
    by_implied_sigma: list[VolatilityGroup]  # by quintile: whether σ_IV predicts the realised σ


def run_nfl_study(games: Sequence[GameRecord], method: OverroundMethod) -> NflStudy:
    home, away = np.mean([game.score for game in games], axis=0).tolist()
    rows = [
        (game.margin, game.spread, _compute_implied_sigma(game.spread, game.odds[MONEYLINE_BOOK], method))
        for game in games
        if game.spread is not None and MONEYLINE_BOOK in game.odds
    ]
    margins, spreads, sigmas = np.array(rows).reshape(-1, 3).T
    residuals, stable_sigmas = margins - spreads, sigmas[np.isfinite(sigmas)]
    quintiles = np.quantile(stable_sigmas, QUINTILES).tolist() if len(stable_sigmas) else []

    def group_games(values: Floats, bounds: Sequence[float], format_spec: str) -> list[VolatilityGroup]:
        return [
            _summarize_volatility(_format_bin(low, high, format_spec), sigmas[mask], residuals[mask])
            for low, high in pairwise(bounds)
            if (mask := (values >= low) & (values < high)).any()
        ]

    return NflStudy(
        games=len(games),
        mean_goals=(home, away),
        margin_method=method,
        priced=_summarize_volatility("all", sigmas, residuals),
        key_margins={key: float(np.mean(np.abs(margins) == key)) for key in KEY_MARGINS if rows},
        by_spread=group_games(np.abs(spreads), (0, *SPREAD_BIN_BOUNDS), "g"),
        by_implied_sigma=group_games(sigmas, (0, *quintiles, math.inf), ".1f"),
    )


def _compute_implied_sigma(spread: float, odds: tuple[float, ...], method: OverroundMethod) -> float:
    """Return μ / Φ⁻¹(p), or NaN if `spread` is small or favours the opposite side to `odds`."""
    quantile = NormalDist().inv_cdf(remove_overround([1 / price for price in odds], method)[0])
    return spread / quantile if abs(spread) >= MIN_SPREAD_POINTS and spread * quantile > 0 else math.nan


def _format_bin(low: float, high: float, format_spec: str) -> str:
    if high == math.inf:
        return f"{low:{format_spec}} up"
    return f"{low:{format_spec}} to <{high:{format_spec}}" if low else f"under {high:{format_spec}}"


def _summarize_volatility(name: str, sigmas: Floats, residuals: Floats) -> VolatilityGroup:
    game_count, stable_sigmas = len(sigmas), sigmas[np.isfinite(sigmas)]
    implied = float(np.median(stable_sigmas)) if len(stable_sigmas) else None
    if game_count < 2:
        return VolatilityGroup(name, game_count, implied, None, None)
    realised = float(residuals.std(ddof=1))
    factor = math.exp(Z_95 / math.sqrt(2 * (game_count - 1)))  # log σ of a normal sample is near normal
    return VolatilityGroup(name, game_count, implied, realised, (realised / factor, realised * factor))
