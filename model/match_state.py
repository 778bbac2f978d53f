"""The state of a match at one moment: its clock, score and cards."""

import math

from msgspec import Struct

from .bets import Score, Team
from .sports import Sport
from .ticks import Phase


class Clock(Struct, frozen=True, gc=False):
    minute: float  # runs past 45 and 90 in added time, is constant at a break, and restarts at 45
    period: int
    phase: Phase
    remaining_share: float  # of the match, expected added time included: the papers' 1 - t
    decay_rate: float  # the share of the remaining time that elapses in one second
    is_inferred: bool = False


class MatchState(Struct, frozen=True, gc=False):
    clock: Clock
    score: Score | None = (0, 0)  # None: unknown
    red_cards: Score = (0, 0)
    corners: Score = (0, 0)
    is_score_inferred: bool = False  # from prices, with no feed to confirm it
    is_score_certain: bool = True  # otherwise `score` is only the likeliest, and no bet may depend on it
    inferred_red_cards: Score = (0, 0)  # those of `red_cards` that no feed has reported
    pending_goal: Team | None = None  # the side for which prices show a penalty or a goal under review


def is_match_over(sport: Sport, phase: Phase | None) -> bool:
    """Return whether the markets have settled. Football's do so before extra time."""
    return phase is Phase.FULL_TIME or (phase is Phase.EXTRA_TIME and sport.can_draw)


def build_clock(
    sport: Sport,
    minute: float,
    period: int | None = None,
    phase: Phase = Phase.PLAYING,
    is_inferred: bool = False,
) -> Clock:
    """Without a period, the minute is taken to be outside added time."""
    if period is None:
        period = min(max(math.ceil(minute / sport.period_minutes), 1), sport.periods)
        if sport.overtime_minutes and minute > sport.minutes:
            period += math.ceil((minute - sport.minutes) / sport.overtime_minutes)
    # Some feeds give football's half time the next period's number.
    if phase is Phase.BREAK and sport.added_minutes and period <= sport.periods:
        period = max(min(period, math.floor(minute / sport.period_minutes + 0.5)), 1)
    total_minutes = sport.minutes + sport.periods * sport.added_minutes
    remaining_share = min(_compute_remaining_minutes(sport, minute, period, phase) / total_minutes, 1.0)
    decay_rate = 1 / (60 * sport.wall_minutes * max(remaining_share, 0.02))
    if phase in (Phase.BEFORE, Phase.BREAK):
        decay_rate /= 20
    return Clock(minute, period, phase, remaining_share, decay_rate, is_inferred)


def _compute_remaining_minutes(sport: Sport, minute: float, period: int, phase: Phase) -> float:
    if is_match_over(sport, phase):
        return 0.0
    if period > sport.periods:
        return max(sport.minutes + (period - sport.periods) * sport.overtime_minutes - minute, 0.0)
    later = (sport.periods - period) * (sport.period_minutes + sport.added_minutes)
    if phase is Phase.BREAK:
        return later
    # Some added time always remains, however much has been played.
    return later + max(period * sport.period_minutes + sport.added_minutes - minute, sport.added_minutes / 4)
