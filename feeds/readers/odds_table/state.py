"""Reads what a row of an odds table says about the match: its score, clock, phase and events."""

import re
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from ....model.bets import Score
from ....model.errors import InputError
from ....model.odds import is_blank
from ....model.ticks import Event, Match, Phase
from ...names.text import quote_text
from ...validation import validate_score
from ..cells import NumberParser, reject_date
from ..delimited import Row
from .blocks import CellErrorHandler
from .clock import CLOCK_SECONDS, ClockCell, ClockConvention, parse_period
from .headers import Role
from .layout import ColumnLayout
from .status import parse_boolean, parse_event, parse_status

SCORE_ROLES = Role.HOME_SCORE, Role.AWAY_SCORE, Role.SCORE
PHASE_ROLES = Role.MINUTE, Role.PHASE, Role.STATUS, Role.PERIOD  # each may hold a word like `HT`
_WHOLE_MINUTES = re.compile(r"\s*(\d+(?: ?\+ ?\d+)?)(?:[.,]0)?['’′]?\s*")


class RowState(NamedTuple):
    """The fields of a `Tick` after its books."""

    score: Score | None = None
    minute: float | None = None
    period: int | None = None
    phase: Phase | None = None
    in_play: bool | None = None
    events: tuple[Event, ...] = ()


def read_clock_cell(row: Row, time: float | None, layout: ColumnLayout, match: Match) -> ClockCell:
    period = parse_period(row[layout.roles[Role.PERIOD]], match.sport)
    statuses = filter(None, (parse_status(row[layout.roles[role]]) for role in PHASE_ROLES))
    period = period or next(filter(None, (status.period for status in statuses)), None)
    text = row[layout.roles[Role.MINUTE]]
    if layout.roles[Role.SECOND] >= 0 and (minutes := _WHOLE_MINUTES.fullmatch(text)):
        seconds = CLOCK_SECONDS.fullmatch(row[layout.roles[Role.SECOND]])
        text = f"{minutes[1]}:{seconds[1] if seconds else '':0>2}"
    return ClockCell(time or 0.0, text, period)


def merge_states(states: Sequence[RowState]) -> RowState:
    """Keep the last known score and clock of one tick's rows, and every event."""
    if len(states) == 1:
        return states[0]
    score = next((state.score for state in reversed(states) if state.score), None)
    clock = next((state for state in reversed(states) if state.minute is not None), states[-1])
    flags = [state.in_play for state in states if state.in_play is not None]
    events = dict.fromkeys(event for state in states for event in state.events)
    return clock._replace(score=score, in_play=any(flags) if flags else None, events=tuple(events))


class StateReader:
    def __init__(
        self,
        numbers: NumberParser,
        layout: ColumnLayout,
        match: Match,
        clock: ClockConvention,
        errors: CellErrorHandler,
    ) -> None:
        self._numbers, self._layout, self._roles = numbers, layout, layout.roles
        self._match, self._clock, self._errors = match, clock, errors
        self._has_seen_pre_match = False
        state_roles = *SCORE_ROLES, *PHASE_ROLES, Role.SECOND, Role.IN_PLAY, Role.PRE_MATCH, Role.EVENT
        self.get_cells = itemgetter(*{layout.roles[role] for role in state_roles})

    def read_state(self, row: Row, time: float | None) -> RowState:
        roles, sport = self._roles, self._match.sport
        statuses = [
            status for role in PHASE_ROLES if (status := parse_status(row[roles[role]])) and status.phase
        ]
        status = next((each for each in statuses if each.phase is not Phase.PLAYING or each.period), None)
        self._has_seen_pre_match |= status is not None and status.phase is Phase.BEFORE
        # On its own, `live` may describe the market rather than the match.
        phase = status.phase if status else Phase.PLAYING if statuses and self._has_seen_pre_match else None
        cell = read_clock_cell(row, time, self._layout, self._match)
        minute, period = None, cell.period
        if phase is Phase.BEFORE or re.fullmatch(r"-\d+", cell.text):  # minutes until the kick-off
            minute, period, phase = 0.0, 1, Phase.BEFORE
        elif not is_blank(cell.text) and not parse_status(cell.text):
            parsed = self._errors.parse_cell(
                row, roles[Role.MINUTE], lambda _: self._clock.parse_minute(cell, sport)
            )
            minute, period = parsed or (minute, period)
        if phase is Phase.BREAK and sport.periods == 2:
            minute, period = minute if minute and 45 <= minute < 60 else sport.minutes / 2, 1
        elif phase is Phase.BREAK and minute is None:
            minute, period = sport.minutes / 2, period or sport.periods // 2
        elif phase is Phase.FULL_TIME and minute is None:
            minute, period = sport.minutes, period or sport.periods
        is_pre_match = parse_boolean(row[roles[Role.PRE_MATCH]])
        in_play = parse_boolean(row[roles[Role.IN_PLAY]]) if is_pre_match is None else not is_pre_match
        return RowState(self._read_score(row), minute, period, phase, in_play, self._read_events(row))

    def _read_score(self, row: Row) -> Score | None:
        home_column, away_column, score_column = (self._roles[role] for role in SCORE_ROLES)
        if is_blank(row[home_column]) and is_blank(row[away_column]):
            return (
                None
                if is_blank(row[score_column])
                else self._errors.parse_cell(row, score_column, self._parse_score)
            )
        parse = partial(self._errors.parse_cell, row, parse=self._parse_goals)
        home, away = (
            parse(column if column >= 0 else max(home_column, away_column))
            for column in (home_column, away_column)
        )
        if min(home_column, away_column) < 0:
            raise InputError("a score needs both home_score and away_score; choose the other with --column")
        return None if home is None or away is None else (home, away)

    def _parse_goals(self, text: str) -> int:
        if (goals := self._numbers.parse_count(text)) is None:
            raise InputError("expected both home_score and away_score, or neither")
        return validate_score((goals, 0), self._match.sport)[0]

    def _parse_score(self, text: str) -> Score:
        reject_date(text, "a score")
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[-–:]\s*(\d{1,9})(?::00)?\s*", text)):
            raise InputError("expected a score like 2-1")
        return validate_score((int(found[1]), int(found[2])), self._match.sport)

    def _read_events(self, row: Row) -> tuple[Event, ...]:
        events = []
        for text in filter(None, re.split(r"[;|]", row[self._roles[Role.EVENT]])):
            try:
                events.append(parse_event(text, self._match))
            except InputError as error:
                self._errors.warn_once(row, f"{quote_text(text)} was skipped: {error}")
        return tuple(filter(None, events))
