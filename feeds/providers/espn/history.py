"""Reconstructs a match's score, clock and events over time from the plays in ESPN's summary."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from ....model.sports import FOOTBALL, Sport
from ....model.ticks import Event, EventKind, Match, Phase, Tick
from ...names.teams import find_closest_team
from ...transport.decoding import CamelCaseStruct, decode_valid_items
from ..listing import Listing
from ..parsing import parse_number, parse_score, parse_timestamp
from .schema import Competition, EspnClock, EspnStatus, EspnTeam, compute_minutes_played, count_goals

TICK_INTERVAL_SECONDS = 5
DEFAULT_HALF_TIME_SECONDS = 17 * 60.0
DEFAULT_ADDED_MINUTES = (2.0, 5.0)  # by half
MAX_MINUTE = 130
_START_TYPES, _END_TYPES = ("kickoff", "start-2nd-half"), ("halftime", "end-regular-time")  # by half
_CORNER_TYPE = "corner-awarded"
_CORNER_SENTENCE = re.compile(r"Corner,\s+(.{1,80}?)\.(?:\s+Conceded by .*)?")


class PlayType(CamelCaseStruct, frozen=True):
    type: str | None = None
    text: str | None = None


class PlayPeriod(CamelCaseStruct, frozen=True):
    number: int | None = None


class Play(CamelCaseStruct, frozen=True):
    id: str | int | None = None
    type: PlayType = PlayType()
    period: PlayPeriod = PlayPeriod()
    clock: EspnClock = EspnClock()
    wallclock: str | None = None
    team: EspnTeam = EspnTeam()
    scoring_play: bool | None = None
    red_card: bool | None = None
    shootout: bool | None = None
    home_score: float | None = None
    away_score: float | None = None

    @property
    def type_name(self) -> str:
        return self.type.type or (self.type.text or "").lower().replace(" ", "-")

    @property
    def event_kind(self) -> EventKind | None:
        if self.scoring_play or (self.scoring_play is None and self.type_name in ("goal", "own-goal")):
            return "goal"
        if self.red_card or self.type_name in ("red-card", "yellow-red-card"):
            return "red-card"
        return "corner" if self.type_name == _CORNER_TYPE else None


class Comment(CamelCaseStruct, frozen=True):
    play: Play | None = None
    text: str | None = None
    time: EspnClock = EspnClock()

    @property
    def corner(self) -> Play | None:
        """The corner that `play` or, without one, `text` reports."""
        if self.play and self.play.type_name == _CORNER_TYPE:
            return self.play
        if (sentence := _CORNER_SENTENCE.fullmatch(self.text or "")) and self.time.football_minutes:
            return Play(type=PlayType(_CORNER_TYPE), clock=self.time, team=EspnTeam(display_name=sentence[1]))
        return None


class Drive(CamelCaseStruct, frozen=True):
    plays: tuple[Raw, ...] = ()


class Drives(CamelCaseStruct, frozen=True):
    previous: tuple[Drive, ...] = ()
    current: Drive = Drive()


class SummaryHeader(CamelCaseStruct, frozen=True):
    competitions: tuple[Competition, ...] = ()


class EspnSummary(CamelCaseStruct, frozen=True):
    header: SummaryHeader = SummaryHeader()
    key_events: list[Raw] | None = None  # football
    commentary: list[Raw] | None = None  # football's corners
    plays: list[Raw] | None = None  # NBA
    drives: Drives | None = None  # NFL

    @property
    def competition(self) -> Competition | None:
        return next(iter(self.header.competitions), None)

    @property
    def status(self) -> EspnStatus:
        return (self.competition.status if self.competition else None) or EspnStatus()


class _TimedPlay(NamedTuple):
    play: Play
    half: int  # 0 or 1
    minute: float
    time: float | None

    @property
    def seconds_into_half(self) -> float:
        return (self.minute - 45 * self.half) * 60


class _Half(NamedTuple):
    start: float
    end: float


def build_history(summary: EspnSummary, listing: Listing, start: float, end: float) -> list[Tick]:
    """Return a tick every TICK_INTERVAL_SECONDS from `start` to `end`, with all the events so far."""
    match = listing.match
    times = [start + offset for offset in range(0, int(end - start) + 1, TICK_INTERVAL_SECONDS)]
    is_finished = (summary.status.get_phase(match.sport) or listing.phase) is Phase.FULL_TIME
    if match.sport == FOOTBALL:
        return list(_build_football_ticks(summary, match, is_finished, times))
    return list(_build_countdown_ticks(summary, match.sport, is_finished, times))


def _build_football_ticks(
    summary: EspnSummary, match: Match, is_finished: bool, times: list[float]
) -> Iterator[Tick]:
    plays, competition = _parse_football_plays(summary), summary.competition
    if not plays or match.kickoff is None:
        return
    first_half = _locate_half(plays, 0, match.kickoff)
    halves = first_half, _locate_half(plays, 1, first_half.end + DEFAULT_HALF_TIME_SECONDS)
    timed_events = sorted(
        (
            (play.time or halves[play.half].start + play.seconds_into_half, event)
            for play in plays
            if (event := _build_event(play, competition, match))
        ),
        key=lambda pair: pair[0],
    )
    # If the plays omit a goal, every later score would be wrong, so the score is left to inference.
    reported_score = competition.get_score(FOOTBALL) if competition else None
    goals = count_goals([event for _, event in timed_events])
    has_all_goals = summary.status.has_extra_time or reported_score in (None, goals)
    for time in times:
        tick = _build_clock_tick(time, *halves, is_finished)
        if not 0 <= (tick.minute or 0.0) <= MAX_MINUTE:
            return  # the wall clocks are wrong, or the match was never finished
        events = [event for event_time, event in timed_events if event_time <= time]
        score = count_goals(events) if has_all_goals and tick.phase is not Phase.BEFORE else None
        yield replace(tick, score=score, events=tuple(events))


def _parse_football_plays(summary: EspnSummary) -> list[_TimedPlay]:
    """Return the key events and the corners of the 90 minutes."""
    comments = decode_valid_items(summary.commentary, Comment)
    corners = {play.id or (index,): play for index, c in enumerate(comments) if (play := c.corner)}
    timed_plays = []
    for play in (*decode_valid_items(summary.key_events, Play), *corners.values()):
        default_minute = 45.0 if play.type_name == _START_TYPES[1] else 0.0
        minute, added_minutes = play.clock.football_minutes or (default_minute, 0.0)
        is_second_half = minute > 45 or play.type_name in (_START_TYPES[1], _END_TYPES[1])
        period = play.period.number or (3 if minute > 90 else 1 + is_second_half)
        if period in (1, 2) and not play.shootout:
            time = parse_timestamp(play.wallclock)
            timed_plays.append(_TimedPlay(play, period - 1, minute + added_minutes, time))
    return timed_plays


def _locate_half(all_plays: list[_TimedPlay], half: int, default_start: float) -> _Half:
    """Use the wall clocks of the whistles, or else those of the other plays."""
    plays = [play for play in all_plays if play.half == half]
    times_by_type = {play.play.type_name: play.time for play in plays}
    implied_starts = [p.time - p.seconds_into_half for p in plays if p.time and p.seconds_into_half > 0]
    start = times_by_type.get(_START_TYPES[half]) or median(implied_starts or [default_start])
    duration = max([(45 + DEFAULT_ADDED_MINUTES[half]) * 60, *(play.seconds_into_half for play in plays)])
    end = times_by_type.get(_END_TYPES[half]) or start + duration
    return _Half(start, max([end, *(play.time for play in plays if play.time and play.play.scoring_play)]))


def _build_event(timed_play: _TimedPlay, competition: Competition | None, match: Match) -> Event | None:
    kind, team = timed_play.play.event_kind, timed_play.play.team
    # The commentary spells teams differently: `Brighton and Hove Albion` for `Brighton & Hove Albion`.
    side = (competition.find_side(team) if competition else None) or find_closest_team(
        team.display_name or "", match
    )
    return Event(kind, side, round(timed_play.minute, 2)) if kind and side else None


def _build_clock_tick(time: float, first: _Half, second: _Half, is_finished: bool) -> Tick:
    if time < first.start:
        return Tick(time, phase=Phase.BEFORE)
    if time < second.start:
        minute = round((min(time, first.end) - first.start) / 60, 2)
        return Tick(time, minute=minute, period=1, phase=Phase.PLAYING if time < first.end else Phase.BREAK)
    has_ended = is_finished and time >= second.end
    minute = round(45 + ((second.end if has_ended else time) - second.start) / 60, 2)
    return Tick(time, minute=minute, period=2, phase=Phase.FULL_TIME if has_ended else Phase.PLAYING)


def _build_countdown_ticks(
    summary: EspnSummary, sport: Sport, is_finished: bool, times: list[float]
) -> Iterator[Tick]:
    """For the NFL and the NBA, whose plays each carry the score and the clock."""
    drives = summary.drives or Drives()
    items = [*(summary.plays or ()), *(play for d in (*drives.previous, drives.current) for play in d.plays)]
    ticks = [tick for play in decode_valid_items(items, Play) if (tick := _build_play_tick(play, sport))]
    if not ticks:
        return
    if is_finished:
        ticks[-1] = replace(ticks[-1], phase=Phase.FULL_TIME)
    # The plays are in order, but some have a wrong wall clock, which a running median of three removes.
    padded_times = [tick.time or 0.0 for tick in (ticks[0], *ticks, ticks[-1])]
    play_times = list(accumulate((median(padded_times[i : i + 3]) for i in range(len(ticks))), max))
    for time in times:
        play_count = bisect_right(play_times, time)
        yield replace(ticks[play_count - 1], time=time) if play_count else Tick(time, phase=Phase.BEFORE)


def _build_play_tick(play: Play, sport: Sport) -> Tick | None:
    """Return the state after `play`. Its clock reads `7:45`, or `12.3` in the last minute."""
    minutes_text, _, seconds_text = (play.clock.display_value or "").rpartition(":")
    minutes, seconds = parse_number(minutes_text or 0, 0, 20), parse_number(seconds_text, 0, 60)
    period, time = play.period.number or 0, parse_timestamp(play.wallclock)
    if minutes is None or seconds is None or time is None or not 1 <= period <= 20:
        return None
    seconds_left = minutes * 60 + seconds
    phase = Phase.PLAYING if period <= sport.periods else Phase.EXTRA_TIME
    if not seconds_left and play.type_name.startswith("end"):
        phase = Phase.BREAK
    score = parse_score(play.home_score, play.away_score, sport)
    return Tick(time, (), score, compute_minutes_played(sport, period, seconds_left), period, phase)
