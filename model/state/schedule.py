"""A particle filter for when a football match's halves start and end.

The goals that prices expect fall while the ball is in play and are constant before kick-off and at half time.
Each particle is one schedule, with a scalar Kalman filter for the match's total strength under it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bets import Floats, Ints, Score
from ..dynamics.exposure import compute_half_exposure
from ..dynamics.parameters import ChainParameters
from ..match_state import Clock
from ..sports import Sport
from ..ticks import Phase

PARTICLE_COUNT = 1536
# Priors in minutes, as (cumulative probability, value). Many matches start 5 to 15 minutes after the listed
# time, and some are delayed by weather. A file with no kick-off time may start midway, or omit the break.
DELAY_QUANTILES = (0.0, 0.0), (0.55, 0.0), (0.75, 2.0), (0.8, 7.0), (0.95, 13.0), (0.98, 45.0), (1.0, 150.0)
UNLISTED_DELAY_QUANTILES = (0.0, -105.0), (0.1, -5.0), (0.15, 0.0), (1.0, 0.0)
FIRST_ADDED_QUANTILES = (0.0, 0.0), (0.05, 0.0), (0.5, 3.2), (0.9, 6.5), (0.98, 10.0), (1.0, 20.0)
BREAK_QUANTILES = (
    (0.0, 0.0),
    (0.01, 0.0),
    (0.02, 12.0),
    (0.1, 14.0),
    (0.5, 15.3),
    (0.9, 17.5),
    (0.98, 22.0),
    (1.0, 60.0),
)
SECOND_ADDED_QUANTILES = (0.0, 2.5), (1.0, 13.0)

# Standard deviations of the log of the total strength: its prior, and its random walk over one minute.
TOTAL_PRIOR_STD, PLAYING_STD, STOPPED_STD = 0.2, 0.006, 0.004
ADDED_TIME_STD = 0.005  # of the remaining exposure itself
EVENT_STD = 0.08  # across a goal or a red card
STUDENT_DEGREES = 4
TRANSIENT_VARIANCE_SHARE = 0.3  # the rest of a quote's error persists, and cancels in a difference
MIN_UPDATE_MINUTES = 0.95
# Rows of a Kronecker sequence, which covers the priors evenly with no random number generator.
_SEQUENCE_STEPS = np.sqrt([[2.0], [3.0], [5.0], [7.0]])


class Schedule(NamedTuple):
    """In minutes after the schedule's origin."""

    kickoff: float
    first_half_end: float
    restart: float


class ScheduleFilter:
    def __init__(self, sport: Sport, parameters: ChainParameters, origin: float, is_listed: bool) -> None:
        """`origin` is the time of the listed kick-off if `is_listed`, and otherwise of the first tick."""
        self._sport, self._growth, self._origin = sport, parameters.intensity_growth, origin
        delays = DELAY_QUANTILES if is_listed else UNLISTED_DELAY_QUANTILES
        self._priors = delays, FIRST_ADDED_QUANTILES, BREAK_QUANTILES, SECOND_ADDED_QUANTILES
        self._draw_count = 0
        self._set_durations(self._draw_durations())
        self._weights = np.full(PARTICLE_COUNT, 1 / PARTICLE_COUNT)
        self._totals = np.full(PARTICLE_COUNT, math.log(sum(sport.usual_rates) / 2))
        self._variances = np.full(PARTICLE_COUNT, TOTAL_PRIOR_STD**2)
        self._last_observation: tuple[float, tuple[Score, Score]] | None = None  # minutes, score and cards
        self._update_median()

    def get_position(self, time: float) -> tuple[float, int, Phase]:
        """Return the minute, the period and the phase at `time`, under the median schedule."""
        minutes, (kickoff, first_half_end, restart) = (time - self._origin) / 60, self._median
        if minutes < kickoff:
            return 0.0, 1, Phase.BEFORE
        if minutes >= restart:
            return self._sport.period_minutes + minutes - restart, 2, Phase.PLAYING
        return (
            min(minutes, first_half_end) - kickoff,
            1,
            Phase.BREAK if minutes >= first_half_end else Phase.PLAYING,
        )

    def align_with_clock(self, time: float, clock: Clock) -> None:
        """Move every schedule so that it shows `clock` at `time`."""
        minutes, half = (time - self._origin) / 60, self._sport.period_minutes
        delay, added, interval, _ = self._durations
        if clock.period > 1:
            delay[:] = minutes - clock.minute - added - interval
        elif clock.phase is Phase.BREAK:
            added[:] = max(clock.minute - half, 0.0)
            delay[:] = minutes - half - added
        else:
            delay[:] = minutes - clock.minute
            added[:] = np.maximum(added, clock.minute - half + 0.5)
        self._set_durations(self._durations)
        self._update_median()

    def sample_exposures(self, time: float, count: int) -> Floats:
        """Return `count` equally likely values of the remaining exposure at `time`."""
        exposures = self._compute_exposures((time - self._origin) / 60)[0]
        return _select_quantiles(
            exposures, exposures.argsort(), self._weights, (np.arange(count) + 0.5) / count
        )

    def observe_total(
        self, time: float, log_rate: float, precision: float, score: Score, red_cards: Score
    ) -> None:
        """Update with the mean of the sides' log base rates, at most once in `MIN_UPDATE_MINUTES`."""
        minutes = (time - self._origin) / 60
        last_minutes, last_counts = self._last_observation or (minutes, (score, red_cards))
        elapsed, has_event = minutes - last_minutes, last_counts != (score, red_cards)
        if self._last_observation and elapsed < MIN_UPDATE_MINUTES:
            return
        exposures, is_playing = self._compute_exposures(minutes)
        if not self._last_observation:  # the goals before the first prices are evidence of the time played
            goal_means = sum(self._sport.usual_rates) * (1.001 - exposures)
            self._weights *= goal_means ** sum(score) * np.exp(-goal_means)
        self._last_observation = minutes, (score, red_cards)
        # Late in the match, the announced added time moves prices more than the strengths do.
        walk_stds = np.where(is_playing, PLAYING_STD + ADDED_TIME_STD / exposures, STOPPED_STD)
        self._variances += elapsed * walk_stds**2 + has_event * EVENT_STD**2
        innovations = log_rate - np.log(exposures) - self._totals
        innovation_variances = self._variances + TRANSIENT_VARIANCE_SHARE / precision
        scaled = 1 + innovations**2 / (innovation_variances * STUDENT_DEGREES)
        gains = self._variances / innovation_variances
        self._totals += gains * innovations
        self._variances *= 1 - gains
        likelihoods = 1 / np.sqrt(math.prod([scaled] * (STUDENT_DEGREES + 1), start=innovation_variances))
        if has_event:
            likelihoods *= np.where(is_playing, 1.0, 0.05)
        self._reweight(likelihoods, minutes)

    def _reweight(self, likelihoods: Floats, minutes: float) -> None:
        self._weights = self._weights * likelihoods + 1e-300
        self._weights /= self._weights.sum()
        if self._weights @ self._weights > 2 / PARTICLE_COUNT:
            self._resample(minutes)
        self._update_median()

    def _resample(self, minutes: float) -> None:
        """Resample systematically, and draw again each duration that is wholly in the future."""
        indices = self._weights.cumsum().searchsorted((np.arange(PARTICLE_COUNT) + 0.5) / PARTICLE_COUNT)
        durations = self._durations.take(indices, 1)
        self._totals, self._variances = self._totals[indices], self._variances[indices]
        self._weights = np.full(PARTICLE_COUNT, 1 / PARTICLE_COUNT)
        start = np.zeros(PARTICLE_COUNT)
        for row, (current, proposed) in enumerate(zip(durations[:3], self._draw_durations(), strict=False)):
            start += self._sport.period_minutes * (row == 1)  # added time follows the first half
            is_future = start + np.minimum(current, proposed) > minutes
            current[is_future] = proposed[is_future]
            start += current
        self._set_durations(durations)

    def _set_durations(self, durations: Floats) -> None:
        """`durations` has a row for each prior. Store what depends on them alone."""
        half, self._durations = self._sport.period_minutes, durations
        self._end_minutes = durations[1::2] + np.array([[half], [2 * half]])
        starts = np.array([[0.0], [half]])
        self._whole_exposures = compute_half_exposure(
            self._sport, self._growth, starts, self._end_minutes
        ).sum(axis=0)
        self._times = durations[:3].cumsum(axis=0) + half * np.array([[0], [1], [1]])  # as in `Schedule`
        self._time_orders = self._times.argsort()

    def _draw_durations(self) -> Floats:
        self._draw_count += 1
        shares = (np.arange(PARTICLE_COUNT) + self._draw_count * PARTICLE_COUNT) * _SEQUENCE_STEPS
        shares -= np.floor(shares)
        return np.array(
            [np.interp(row, *np.transpose(prior)) for row, prior in zip(shares, self._priors, strict=True)]
        )

    def _compute_exposures(self, minutes: float) -> tuple[Floats, Floats]:
        """Return each particle's remaining exposure, and whether the ball is in play."""
        (kickoff, first_half_end, restart), half = self._times, self._sport.period_minutes
        played = np.array([np.maximum(minutes - kickoff, 0.0), np.maximum(minutes + half - restart, half)])
        first, second = compute_half_exposure(self._sport, self._growth, played, self._end_minutes)
        is_playing = (kickoff <= minutes) & ((minutes < first_half_end) | (restart <= minutes))
        return np.maximum((first + second) / self._whole_exposures, 1e-3), is_playing

    def _update_median(self) -> None:
        rows = zip(self._times, self._time_orders, strict=True)
        self._median = Schedule(*(float(_select_quantiles(*row, self._weights, 0.5)) for row in rows))


def _select_quantiles(values: Floats, order: Ints, weights: Floats, shares: float | Floats) -> Floats:
    """`order` sorts `values`."""
    return values[order[weights.take(order).cumsum().searchsorted(shares)]]
