"""Integrates the hazards of goals, cards and the end of the match between two branchings of the filter."""

import math

from ..bets import Score
from ..match_state import Clock
from ..sports import Sport
from ..ticks import Phase
from .clock_estimator import ClockStep
from .parameters import FilterParameters
from .transition import Interval

MIN_PAUSE_SECONDS, PAUSE_INTERVAL_RATIO = 25.0, 3.0  # a gap in trading that exceeds both is a pause
FULL_PAUSE_SECONDS = 60.0  # a shorter pause is less likely to be a goal
MAX_PAUSE_DECAY = 0.5  # late in the match, a pause cannot account for more goals than remain
MAX_CLOCK_ERROR_MINUTES = 12.0  # of an estimated clock, near the end
UNCERTAIN_PLAY_FACTOR = 0.1  # on the hazards, where only the estimated clock indicates that play has stopped
MAX_DEFERRED_END_HAZARD = 0.1


class HazardIntegrator:
    def __init__(self, sport: Sport, parameters: FilterParameters, time: float, red_cards: Score) -> None:
        self._sport, self._parameters = sport, parameters
        self._start_time = self._time = self._traded_at = self._event_time = time
        self._tick_seconds = 0.0  # the usual interval between ticks that have prices
        self._hazard_seconds = self._hazard_decay = self._red_card_hazard = self._end_hazard = 0.0
        self._total_decay = 0.0
        self._reported_score: Score | None = None  # the latest
        self._reported_red_cards = red_cards
        self._is_report_new = False
        self.is_branching_due = False

    def add_tick(
        self, time: float, step: ClockStep, is_trading: bool, reported_score: Score | None, red_cards: Score
    ) -> None:
        """Add the time since the last tick. `is_trading` is whether this one has current prices."""
        p, seconds, gap = self._parameters, time - self._time, time - self._traded_at
        is_resuming = is_trading and gap > max(
            MIN_PAUSE_SECONDS, PAUSE_INTERVAL_RATIO * (self._tick_seconds or gap)
        )
        self._time, self._event_time = time, self._traded_at + min(gap / 2, self._tick_seconds)
        if is_trading and gap:
            usual = self._tick_seconds or gap
            self._traded_at, self._tick_seconds = time, usual + (min(gap, 2 * usual) - usual) / 10

        end_hazard = self._compute_end_hazard(step.clock, 0.0 if is_trading else gap)
        self._end_hazard += seconds * end_hazard
        self._total_decay += step.log_decay
        play_factor = (
            1.0 if step.clock.phase is Phase.PLAYING else UNCERTAIN_PLAY_FACTOR * step.may_be_playing
        )
        decay_per_second = play_factor * step.decay_per_minute / 60
        # A goal just before full time is followed by no pause, but by the end of trading.
        factor = p.continuous_trading_factor if gap <= MIN_PAUSE_SECONDS and not end_hazard else 1.0
        pause_seconds = is_resuming * p.pause_hazard_seconds * min(gap / FULL_PAUSE_SECONDS, 1.0)
        hazard_seconds = play_factor * (factor * seconds + pause_seconds)
        self._hazard_seconds += hazard_seconds
        card_factor = min(step.exposure / p.min_red_card_exposure, 1.0) ** 4 * (
            p.unreported_card_share if reported_score else 1
        )
        self._red_card_hazard += p.red_card_hazard * hazard_seconds * card_factor
        self._hazard_decay += factor * (step.log_decay if step.log_decay > 0 else decay_per_second * seconds)
        self._hazard_decay += min(decay_per_second * pause_seconds, MAX_PAUSE_DECAY)

        self._is_report_new = reported_score not in (None, self._reported_score)
        self.is_branching_due = (
            is_resuming
            or self._is_report_new
            or red_cards != self._reported_red_cards
            or time - self._start_time >= p.branch_seconds
            or self._end_hazard > MAX_DEFERRED_END_HAZARD
        )
        self._reported_score, self._reported_red_cards = reported_score or self._reported_score, red_cards

    def take_interval(self, reported_score: Score | None) -> Interval:
        """Return the accumulated hazards, and reset them."""
        interval = Interval(
            start_time=self._start_time,
            end_time=self._time,
            event_time=self._event_time,
            hazard_seconds=self._hazard_seconds,
            hazard_decay=self._hazard_decay,
            total_decay=self._total_decay,
            red_card_probability=self._red_card_hazard,
            end_probability=-math.expm1(-min(self._end_hazard, 5.0)),
            reported_score=reported_score,
            report_probability=self._parameters.feed_lead_probability if self._is_report_new else 0.0,
            reported_red_cards=self._reported_red_cards,
        )
        self._start_time = self._time
        self._hazard_seconds = self._hazard_decay = self._red_card_hazard = self._end_hazard = 0.0
        return interval

    def _compute_end_hazard(self, clock: Clock, idle_seconds: float) -> float:
        """Trading that stops near the end of regulation time mostly means that the match is over."""
        p, overrun_minutes = self._parameters, clock.minute - self._sport.minutes
        if (
            not clock.is_inferred
            or clock.period < self._sport.periods
            or overrun_minutes < -MAX_CLOCK_ERROR_MINUTES
        ):
            return 0.0
        hazard = _compute_due_probability(overrun_minutes - self._sport.added_minutes) / p.end_wait_seconds
        if idle_seconds > MIN_PAUSE_SECONDS:
            hazard += _compute_due_probability(overrun_minutes - idle_seconds / 60) / p.idle_end_wait_seconds
        return hazard


def _compute_due_probability(overrun_minutes: float) -> float:
    """Return the probability that the true clock is past a minute, given the estimate's `overrun_minutes`."""
    return (1 + math.tanh(3 * overrun_minutes / MAX_CLOCK_ERROR_MINUTES)) / 2
