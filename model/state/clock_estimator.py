"""The match clock: as a feed reports it, or else estimated from the wall clock and the prices."""

import math
from functools import lru_cache

import numpy as np
from msgspec import Struct

from ..bets import RESULT_MARKETS, Floats, Score
from ..dynamics.exposure import compute_exposure_decay, compute_remaining_exposure
from ..dynamics.parameters import ChainParameters
from ..match_state import Clock, build_clock
from ..quotes.table import QuoteTable
from ..ticks import Match, Phase, Tick
from .schedule import ScheduleFilter

MAX_ADDED_MINUTES = 9.0  # a reported minute further past the end of a period belongs to the next
MIN_BREAK_SECONDS = 200.0  # for which a reported clock must stall to be at a break
MAX_HOLD_MINUTES = 4.0  # an estimate that is revised back by less than this is held, so it never decreases
MIN_FINAL_SHARE = 0.95  # of the regulation time, before which closed markets do not end the match
MIN_SETTLED_PROBABILITY = 0.995  # of a traded moneyline; a bid with no offer settles it at MIN_SETTLED_BID
MIN_SETTLED_BID = 0.989
MAX_LIVE_QUOTE_AGE_SECONDS = 120.0


class ClockStep(Struct, frozen=True, gc=False):
    """The clock at one tick, and how the remaining exposure changed since the tick before."""

    clock: Clock
    exposure: float
    log_decay: float  # the fall of the log of `exposure`, not counting revisions of the estimate
    decay_per_minute: float  # that fall in one minute of play
    may_be_playing: bool


def has_closed_markets(tick: Tick, quotes: QuoteTable) -> bool:
    """A goal also closes the totals that it decides, so a listed result market must be among those closed."""
    statuses = {entry.book.status for entry in quotes.entries if entry.book.market in RESULT_MARKETS}
    return {book.status for book in tick.books} == {"closed"} and (not statuses or "closed" in statuses)


_build_scheduled_clock = lru_cache(maxsize=8)(build_clock)  # two ticks read each position


class ClockEstimator:
    def __init__(self, match: Match, parameters: ChainParameters) -> None:
        self._sport, self._parameters = match.sport, parameters
        self._kickoff = match.kickoff
        self._is_kickoff_listed = match.kickoff is not None
        self._is_awaiting_kickoff = False  # a feed has reported that play has not begun
        self._clock: Clock | None = None
        self._time = self._minute_changed_at = self._quoted_at = -math.inf
        self._reference: tuple[float, Clock] | None = None  # the last reported clock, with its time
        self._schedule: ScheduleFilter | None = None  # while football's clock is estimated

    def update(self, tick: Tick, quotes: QuoteTable) -> ClockStep:
        time, last = quotes.time, self._clock
        if tick.minute is not None:
            period, phase = self._resolve_period(tick.minute, tick.period, time)
            clock = build_clock(self._sport, tick.minute, tick.period or period, tick.phase or phase)
            if clock.phase is not Phase.BEFORE and not (last and last.phase is clock.phase is Phase.BREAK):
                self._reference, self._schedule = (time, clock), None
        else:
            clock = self._estimate_clock(tick, time)
        if self._has_ended(tick, quotes, clock):
            minute = (
                last.minute if clock.is_inferred and last and last.period == clock.period else clock.minute
            )
            clock = build_clock(
                self._sport, minute, clock.period, tick.phase or Phase.FULL_TIME, clock.is_inferred
            )
        if not last or clock.minute != last.minute:
            self._minute_changed_at = time

        exposure = self._compute_exposure(clock)
        decay_per_minute = compute_exposure_decay(self._sport, self._parameters, exposure)
        if not last:
            log_decay = 0.0
        elif self._schedule and tick.phase in (None, Phase.PLAYING):
            before, after = self._read_schedule(self._time), self._read_schedule(time)
            log_decay = math.log(self._compute_exposure(before) / self._compute_exposure(after))
        elif last.is_inferred and not clock.is_inferred and last.phase is not Phase.BEFORE:
            log_decay = min(decay_per_minute * (time - self._time) / 60, 1.0)
        else:
            log_decay = math.log(self._compute_exposure(last) / exposure)
        self._clock, self._time = clock, time
        is_uncertain = self._schedule is not None and tick.phase is None and time >= (self._kickoff or 0.0)
        return ClockStep(
            clock, exposure, log_decay, decay_per_minute, is_uncertain or clock.phase is Phase.PLAYING
        )

    def sample_exposures(self, step: ClockStep) -> Floats:
        """Return equally likely values of the remaining exposure at the latest tick, which gave `step`."""
        return (
            self._schedule.sample_exposures(self._time, 64) if self._schedule else np.array([step.exposure])
        )

    def observe_total(self, log_rate: float, precision: float, score: Score, red_cards: Score) -> None:
        """Give the schedule the latest tick's mean log base rate, under `score` and `red_cards`."""
        if self._schedule and precision > 0:
            self._schedule.observe_total(self._time, log_rate, precision, score, red_cards)

    def _compute_exposure(self, clock: Clock) -> float:
        return compute_remaining_exposure(self._sport, self._parameters, clock)

    def _resolve_period(self, minute: float, period: int | None, time: float) -> tuple[int, Phase]:
        """Return the period and phase of a reported `minute`. In football, 47 is added time until a break."""
        last, sport = self._clock, self._sport
        if not last or not sport.added_minutes:
            return period or build_clock(sport, minute).period, Phase.PLAYING
        period = period or last.period
        added_minutes = minute - period * sport.period_minutes
        if period != last.period or period >= sport.periods or added_minutes < 0:
            return period, Phase.PLAYING
        has_stalled = time - self._minute_changed_at - 60 * (minute - last.minute) > MIN_BREAK_SECONDS
        if minute == last.minute:
            return period, Phase.BREAK if has_stalled else Phase.PLAYING
        has_restarted = minute < last.minute - 0.5 and not last.is_inferred
        return period + (has_stalled or has_restarted or added_minutes > MAX_ADDED_MINUTES), Phase.PLAYING

    def _estimate_clock(self, tick: Tick, time: float) -> Clock:
        sport, last = self._sport, self._clock
        has_started = last is not None and last.phase is not Phase.BEFORE
        if not has_started and (tick.in_play is False or tick.phase in (Phase.BEFORE, Phase.POSTPONED)):
            self._is_awaiting_kickoff, self._schedule = True, None
            return build_clock(sport, 0.0, 1, tick.phase or Phase.BEFORE, is_inferred=True)
        if last and tick.phase not in (None, Phase.PLAYING):  # the feed reports that play has stopped
            clock = build_clock(sport, last.minute, tick.period or last.period, tick.phase, is_inferred=True)
            if clock.phase is Phase.BREAK and last.phase is not Phase.BREAK:
                self._reference, self._schedule = (time, clock), None
            return clock

        is_early = self._kickoff is not None and time < self._kickoff
        if not has_started and (tick.in_play or tick.phase) and (self._is_awaiting_kickoff or is_early):
            self._reference, self._schedule = (time, build_clock(sport, 0.0)), None
        elif tick.time is None or (self._kickoff is None and not sport.added_minutes):  # a single set of odds
            self._reference = self._reference or (time, build_clock(sport, 0.0))
        if self._kickoff is None:
            self._kickoff = time
        if not self._reference and time < self._kickoff:
            return build_clock(sport, 0.0, 1, Phase.BEFORE, is_inferred=True)

        if not (sport.added_minutes and self._parameters.second_added_minutes) or tick.time is None:
            # The clock stops and starts, so only its average rate is known.
            start_time, start_minute = (
                (self._reference[0], self._reference[1].minute) if self._reference else (self._kickoff, 0.0)
            )
            minute = start_minute + (time - start_time) / 60 * sport.minutes / sport.wall_minutes
            return build_clock(
                sport, min(minute, 0.99 * sport.minutes), tick.period, tick.phase or Phase.PLAYING, True
            )
        if not self._schedule:
            self._schedule = ScheduleFilter(sport, self._parameters, self._kickoff, self._is_kickoff_listed)
            if self._reference:
                self._schedule.align_with_clock(*self._reference)
        clock = self._read_schedule(time)
        if last and last.is_inferred and last.phase is not Phase.FULL_TIME:
            clock = self._hold_clock(last, clock)
        if tick.phase or tick.period:
            return build_clock(
                sport, clock.minute, tick.period or clock.period, tick.phase or clock.phase, True
            )
        return clock

    def _read_schedule(self, time: float) -> Clock:
        assert self._schedule
        return _build_scheduled_clock(self._sport, *self._schedule.get_position(time), True)

    def _hold_clock(self, last: Clock, clock: Clock) -> Clock:
        """Return `clock`, unless that would put `last` back by less than `MAX_HOLD_MINUTES` of play."""
        half = self._sport.period_minutes
        if last.period > clock.period:
            rewind = last.minute - min(clock.minute, half)
        else:
            rewind = last.minute - clock.minute if last.period == clock.period else -math.inf
        if clock.phase is Phase.BREAK and last.period == 1 and rewind < MAX_HOLD_MINUTES:
            minute = last.minute if last.phase is Phase.BREAK else max(last.minute, clock.minute)
            return build_clock(self._sport, minute, 1, Phase.BREAK, is_inferred=True)
        is_resumed = last.phase is Phase.BREAK and clock.period == 1
        return last if (rewind > 0 or is_resumed) and rewind < MAX_HOLD_MINUTES else clock

    def _has_ended(self, tick: Tick, quotes: QuoteTable, clock: Clock) -> bool:
        """Whether the markets have settled late in the match. The score filter also detects the end."""
        sport = self._sport
        if clock.period < sport.periods or clock.minute < MIN_FINAL_SHARE * sport.minutes:
            self._quoted_at = quotes.time
            return False
        if np.count_nonzero(quotes.point_mask & (quotes.ages < MAX_LIVE_QUOTE_AGE_SECONDS)):
            self._quoted_at = quotes.time
        if self._quoted_at < quotes.time and has_closed_markets(tick, quotes):
            return True
        if sport.has_score_grid or not clock.is_inferred:
            return False
        is_moneyline = quotes.layout.get_market_mask(RESULT_MARKETS)
        thresholds = np.where(quotes.high == 1, MIN_SETTLED_BID, MIN_SETTLED_PROBABILITY)
        is_settled = bool(np.count_nonzero(is_moneyline & (quotes.low >= thresholds)))
        return is_settled or quotes.time - self._quoted_at > MAX_LIVE_QUOTE_AGE_SECONDS
