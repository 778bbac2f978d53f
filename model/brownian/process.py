"""The lead process from one score and time, and the final margin for a given drift and σ."""

import math
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from ..bets import Floats, Score
from ..forecast import MarginForecast, TotalDistribution
from ..match_state import Clock
from ..options import MarginShape
from ..sports import Sport
from ..ticks import Phase
from .distribution import build_margin_grid, compute_margin_pmf
from .drives import compute_drive_total_pmf


class MarginProcess(NamedTuple):
    sport: Sport
    shape: MarginShape
    score: Score
    remaining_share: float  # the paper's 1 - t
    allows_ties: bool = False  # as at half time, or in a game with no overtime
    conversion_sign: int = 0  # 1 if the home side has a conversion pending, -1 if the away side has

    @classmethod
    def from_clock(
        cls, sport: Sport, shape: MarginShape, score: Score, clock: Clock, allows_ties: bool = False
    ) -> Self:
        """If `score` is tied when the time runs out, one overtime period remains unless `allows_ties`."""
        needs_overtime = score[0] == score[1] and not allows_ties and clock.phase is not Phase.FULL_TIME
        if clock.remaining_share == 0 and needs_overtime:
            return cls(sport, shape, score, sport.overtime_minutes / sport.minutes)
        return cls(sport, shape, score, clock.remaining_share, allows_ties)

    @property
    def lead(self) -> int:
        return self.score[0] - self.score[1]

    def compute_mean(self, drift: float) -> float:
        return self.lead + drift * self.remaining_share

    def compute_std(self, sigma: float) -> float:
        return sigma * math.sqrt(self.remaining_share)

    def compute_pmf(self, grid_center: int, means: Floats, stds: Floats) -> Floats:
        margins = build_margin_grid(grid_center)
        return compute_margin_pmf(
            self.shape, self.sport, self.lead, margins, means, stds, self.allows_ties, self.conversion_sign
        )

    def build_forecast(self, drift: float, sigma: float) -> MarginForecast:
        """Apply the paper's forward model, whose home win probability is Φ((l + μ(1-t)) / (σ√(1-t)))."""
        mean, std = self.compute_mean(drift), max(self.compute_std(sigma), 1e-9)
        grid_center = choose_grid_center(mean)
        pmf = self.compute_pmf(grid_center, np.array([mean]), np.array([std]))[0]
        return MarginForecast(self.score, pmf, sigma, build_margin_grid(grid_center), drift, self.allows_ties)


def choose_grid_center(mean: float) -> int:
    """Round `mean` coarsely, so that payoff matrices can be cached."""
    return 30 * round(mean / 30)


def project_margin_forecast(
    start: MarginForecast, sport: Sport, shape: MarginShape, score: Score, clock: Clock
) -> MarginForecast:
    """Return the forecast at `score` and `clock` with the drift, σ and scoring rate of `start`."""
    process = MarginProcess.from_clock(sport, shape, score, clock, start.allows_ties)
    forecast = process.build_forecast(start.drift or 0.0, start.sigma_iv or sport.usual_sigma)
    if not start.totals:
        return forecast
    pmf = compute_drive_total_pmf(start.totals.points_per_game * process.remaining_share)
    return replace(forecast, totals=TotalDistribution(pmf, process.remaining_share))
