"""The schema of ESPN's scoreboard, and its conversion to ticks."""

import re

from msgspec import Raw

from ....model.bets import Score, Team
from ....model.sports import FOOTBALL, Sport
from ....model.ticks import Event, Phase, Tick
from ...transport.decoding import CamelCaseStruct, decode_valid_items
from ..parsing import parse_number, parse_score

MAX_CORNERS = 60
# Substrings of `status.type.name`.
_POSTPONED_STATUSES = ("POSTPONED", "CANCELED", "CANCELLED", "ABANDONED", "FORFEIT")
_BREAK_STATUSES = ("HALFTIME", "END_PERIOD", "END_OF_PERIOD", "END_QUARTER")
_EXTRA_TIME_STATUSES = ("OVERTIME", "EXTRA", "SHOOTOUT", "END_OF_REGULATION", "_ET", "_AET", "_PEN")
_FOOTBALL_CLOCK = re.compile(r"(1?\d?\d)'?(?:\s*\+\s*(\d{1,2})'?)?")


class EspnTeam(CamelCaseStruct, frozen=True):
    id: str | int | None = None
    display_name: str | None = None


class Statistic(CamelCaseStruct, frozen=True):
    name: str | None = None
    display_value: str | float | None = None


class Competitor(CamelCaseStruct, frozen=True):
    home_away: Team
    team: EspnTeam
    score: str | float | None = None
    statistics: list[Statistic] | None = None


class EspnClock(CamelCaseStruct, frozen=True):
    value: float | None = None  # seconds
    display_value: str | None = None

    @property
    def football_minutes(self) -> tuple[float, float] | None:
        """The minute and the added minutes. Only `display_value` has the latter, as in `90'+4'`."""
        parts = _FOOTBALL_CLOCK.fullmatch((self.display_value or "").strip())
        if parts and parts[2]:
            return float(parts[1]), float(parts[2])
        if seconds := parse_number(self.value, 0, 9000):
            return seconds / 60, 0.0
        return (float(parts[1]), 0.0) if parts else None


class Detail(CamelCaseStruct, frozen=True):
    clock: EspnClock = EspnClock()
    team: EspnTeam = EspnTeam()
    scoring_play: bool | None = None
    red_card: bool | None = None
    shootout: bool | None = None


class StatusType(CamelCaseStruct, frozen=True):
    state: str | None = None
    name: str | None = None


class EspnStatus(CamelCaseStruct, frozen=True):
    type: StatusType = StatusType()
    clock: float | None = None
    display_clock: str | None = None
    period: int | None = None

    def has_keyword(self, *keywords: str) -> bool:
        return any(keyword in (self.type.name or "") for keyword in keywords)

    @property
    def has_extra_time(self) -> bool:
        """Whether a football match went beyond the 90 minutes."""
        return (self.period or 0) > 2 or self.has_keyword(*_EXTRA_TIME_STATUSES)

    def get_phase(self, sport: Sport) -> Phase | None:
        state = self.type.state
        if self.has_keyword(*_POSTPONED_STATUSES) or (state == "post" and self.has_keyword("SUSPENDED")):
            return Phase.POSTPONED
        if state != "in":
            return {"pre": Phase.BEFORE, "post": Phase.FULL_TIME}.get(state or "")
        if sport == FOOTBALL and self.has_extra_time:
            return Phase.EXTRA_TIME
        if self.has_keyword(*_BREAK_STATUSES):
            return Phase.BREAK
        if self.has_keyword("DELAY") and not self.period:
            return Phase.BEFORE
        return Phase.EXTRA_TIME if (self.period or 0) > sport.periods else Phase.PLAYING


class Competition(CamelCaseStruct, frozen=True):
    competitors: tuple[Competitor, Competitor]
    date: str | None = None
    status: EspnStatus | None = None
    details: list[Raw] | None = None

    @property
    def home_and_away(self) -> tuple[Competitor, Competitor]:
        first, second = self.competitors
        return (first, second) if first.home_away == "home" else (second, first)

    def get_score(self, sport: Sport) -> Score | None:
        home, away = self.home_and_away
        return parse_score(home.score, away.score, sport)

    def find_side(self, team: EspnTeam) -> Team | None:
        for competitor in self.competitors:
            is_same_id = team.id is not None and str(team.id) == str(competitor.team.id)
            if is_same_id or (team.display_name and team.display_name == competitor.team.display_name):
                return competitor.home_away
        return None


class EspnSeason(CamelCaseStruct, frozen=True):
    slug: str | None = None


class EspnEvent(CamelCaseStruct, frozen=True):
    id: str | int
    competitions: list[Competition]
    date: str | None = None
    status: EspnStatus | None = None
    season: EspnSeason | None = None


class Scoreboard(CamelCaseStruct, frozen=True):
    events: list[Raw]


def compute_minutes_played(sport: Sport, period: int, seconds_left: float) -> float:
    """Convert a clock that counts down within `period`."""
    overtime_count = max(period - sport.periods, 0)
    period_end = min(period, sport.periods) * sport.period_minutes + overtime_count * sport.overtime_minutes
    period_length = sport.overtime_minutes if overtime_count else sport.period_minutes
    return round(period_end - min(seconds_left / 60, period_length), 3)  # NFL play-off overtime is longer


def build_update(competition: Competition, status: EspnStatus, sport: Sport) -> Tick:
    phase = status.get_phase(sport)
    if phase in (None, Phase.BEFORE, Phase.POSTPONED):
        return Tick(None, phase=phase)
    period, score = (
        status.period if parse_number(status.period, 1, 20) else None,
        competition.get_score(sport),
    )
    if sport != FOOTBALL:
        seconds = parse_number(status.clock, 0, 1200)
        minute = None if period is None or seconds is None else compute_minutes_played(sport, period, seconds)
        return Tick(None, (), score, minute, period, phase)
    events, extra_time_goals = _parse_events(competition)
    if score and status.has_extra_time:
        # Markets settle on the 90 minutes. A goal reaches the score before it reaches `details`.
        goals = count_goals(events)
        score = goals if sum(goals) + extra_time_goals == sum(score) else None
    minutes = EspnClock(status.clock, status.display_clock).football_minutes
    return Tick(None, (), score, sum(minutes) if minutes else None, period, phase, events=tuple(events))


def count_goals(events: list[Event]) -> Score:
    teams = [event.team for event in events if event.kind == "goal"]
    return teams.count("home"), teams.count("away")


def _parse_events(competition: Competition) -> tuple[list[Event], int]:
    """Return the goals, red cards and corners so far, and the number of goals in extra time."""
    events, extra_time_goals = [], 0
    for detail in decode_valid_items(competition.details, Detail):
        team, minutes = competition.find_side(detail.team), detail.clock.football_minutes
        if detail.shootout or team is None or not (detail.scoring_play or detail.red_card):
            continue
        if minutes and minutes[0] > FOOTBALL.minutes:
            extra_time_goals += bool(detail.scoring_play)
        else:
            minute = sum(minutes) if minutes else None
            events.append(Event("goal" if detail.scoring_play else "red-card", team, minute))
    for competitor in competition.home_and_away:
        corners = next((s.display_value for s in competitor.statistics or () if s.name == "wonCorners"), None)
        events += [Event("corner", competitor.home_away)] * int(parse_number(corners, 0, MAX_CORNERS) or 0)
    return events, extra_time_goals
