"""The end of a match, as it affects the score on which bets settle."""

import math

from msgspec.structs import replace

from ..match_state import Clock, is_match_over
from ..sports import Sport
from ..ticks import Phase, Tick

# A gap in the ticks before the end may hide a goal if it exceeds both limits.
MAX_GAP_SECONDS, MAX_GAP_SHARE = 180.0, 0.1
CORRECTION_SECONDS = 180.0  # a later change to the first score reported in extra time is an extra-time goal


class MatchEnd:
    def __init__(self, sport: Sport) -> None:
        self._sport = sport
        self._final_tick: Tick | None = None  # the latest, while feeds report that the match is over
        self._frozen_at = math.inf  # from this time on, the score of `_final_tick` cannot change
        self._last_in_play: tuple[float, float] | None = None  # its time and remaining share
        self.follows_gap = False  # the match has ended, after a long gap in the ticks

    def retain_result(self, tick: Tick, time: float) -> Tick:
        """Return `tick` with an end and a final score that were reported earlier, if it omits them."""
        if final := self._final_tick:
            if tick.phase is None and tick.minute is None:
                tick = replace(tick, minute=final.minute, period=final.period, phase=final.phase)
            if is_match_over(self._sport, tick.phase) and (tick.score is None or time >= self._frozen_at):
                tick = replace(tick, score=final.score)
        self._final_tick = tick if is_match_over(self._sport, tick.phase) else None
        if not self._final_tick:
            self._frozen_at = math.inf
        elif tick.phase is Phase.EXTRA_TIME and tick.score is not None:
            self._frozen_at = min(self._frozen_at, time + CORRECTION_SECONDS)
        return tick

    def observe_clock(self, clock: Clock, time: float) -> None:
        if not is_match_over(self._sport, clock.phase):
            self._last_in_play, self.follows_gap = (time, clock.remaining_share), False
        elif self._last_in_play:
            (last_time, last_share), self._last_in_play = self._last_in_play, None
            self.follows_gap = time - last_time > MAX_GAP_SECONDS and last_share > MAX_GAP_SHARE
