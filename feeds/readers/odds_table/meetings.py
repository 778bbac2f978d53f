"""Separates the meetings of two teams in an odds table that has no kick-off or match id."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ....model.ticks import Phase
from ..delimited import Row
from ..times import DAY_SECONDS
from .headers import Role
from .layout import ColumnLayout
from .state import PHASE_ROLES, SCORE_ROLES
from .status import parse_boolean, parse_status

MAX_ROW_GAP_SECONDS = 5.0  # between two rows of one poll
_HOUR_SECONDS = 3600
_MAX_GAP_SECONDS = 3 * DAY_SECONDS  # between the polls of one match
_MAX_DENSE_GAP_SECONDS = 18 * _HOUR_SECONDS  # after polls that were less than an hour apart
_MIN_RESTART_SECONDS = 2.5 * _HOUR_SECONDS  # from the start of one meeting to the next, in a doubleheader
_MAX_PLAY_SECONDS = 6 * _HOUR_SECONDS

type Poll = tuple[float, Row]  # its time and first row


class _Stage(NamedTuple):
    """How far a match has got, whatever the convention of its clock."""

    phase: Phase | None = None  # BEFORE, PLAYING or FULL_TIME
    has_scored: bool | None = None


def find_meeting_starts(polls: Sequence[Poll], layout: ColumnLayout) -> list[float]:
    """Return the time of each meeting's first poll. `polls` are in order of time."""
    times = [time for time, _ in polls]
    gap_ends = [0, *_find_long_gaps(times), len(polls)]
    starts = {times[index] for index in gap_ends[:-1]}
    for start, end in pairwise(gap_ends):
        if times[end - 1] - times[start] > _MIN_RESTART_SECONDS:
            starts.update(_find_restarts(polls[start:end], layout))
    return sorted(starts)


def _find_long_gaps(times: Sequence[float]) -> Iterator[int]:
    """Yield the index of the time after each gap."""
    last_gap = math.inf
    for index, (earlier, later) in enumerate(pairwise(times), 1):
        if later - earlier > (_MAX_DENSE_GAP_SECONDS if last_gap < _HOUR_SECONDS else _MAX_GAP_SECONDS):
            yield index
        if later - earlier > MAX_ROW_GAP_SECONDS:
            last_gap = later - earlier


def _find_restarts(polls: Sequence[Poll], layout: ColumnLayout) -> Iterator[float]:
    """Yield each time at which the state starts again, or changes later than any match lasts."""
    play_start, last_index, last_stage = math.inf, 0, _read_stage(polls[0][1], layout)
    for index in _find_state_changes(polls, layout):
        time, stage = polls[index][0], _read_stage(polls[index][1], layout)
        has_restarted = (
            stage.phase is Phase.BEFORE
            or (stage.has_scored is False and last_stage.has_scored)
            or (stage.phase is Phase.PLAYING and last_stage.phase is Phase.FULL_TIME)
        )
        max_seconds = _MIN_RESTART_SECONDS if has_restarted else _MAX_PLAY_SECONDS
        if time - play_start > max_seconds and stage.phase is not Phase.FULL_TIME:
            # The polls since the last change belong to the earlier meeting, unless they have no phase.
            candidates = range(index if last_stage.phase else last_index + 1, index + 1)
            yield polls[max(candidates, key=lambda each: polls[each][0] - polls[each - 1][0])][0]
            play_start, last_stage = math.inf, _Stage()
        if Phase.PLAYING in (stage.phase, last_stage.phase):
            play_start = min(play_start, time)
        last_index, last_stage = index, stage


def _find_state_changes(polls: Sequence[Poll], layout: ColumnLayout) -> Iterator[int]:
    """Yield the index of each poll with a new state. One of the last hour is only another venue's."""
    roles = *SCORE_ROLES, *PHASE_ROLES, Role.IN_PLAY, Role.PRE_MATCH
    get_cells = itemgetter(*(layout.roles[role] for role in roles))
    last_cells, last_seen = get_cells(polls[0][1]), dict[object, float]()
    for index, (time, row) in enumerate(polls):
        if any(cells := get_cells(row)):
            if cells != last_cells and time - last_seen.get(cells, -math.inf) > _HOUR_SECONDS:
                yield index
            last_cells, last_seen[cells] = cells, time


def _read_stage(row: Row, layout: ColumnLayout) -> _Stage:
    roles = layout.roles
    score = "".join(row[roles[role]] for role in SCORE_ROLES)
    has_scored = bool(re.search("[1-9]", score)) if re.search(r"\d", score) else None
    statuses = [status for role in PHASE_ROLES if (status := parse_status(row[roles[role]]))]
    phases = {status.phase for status in statuses}
    if Phase.FULL_TIME in phases or any(status.book == "closed" for status in statuses):
        return _Stage(Phase.FULL_TIME, has_scored)
    if Phase.BEFORE in phases or row[roles[Role.MINUTE]].startswith("-"):
        return _Stage(Phase.BEFORE, has_scored)
    is_playing = (
        has_scored
        or re.search("[1-9]", row[roles[Role.MINUTE]])
        or any(status.period or status.phase is Phase.BREAK for status in statuses)
        or parse_boolean(row[roles[Role.IN_PLAY]])
        or parse_boolean(row[roles[Role.PRE_MATCH]]) is False
    )
    return _Stage(Phase.PLAYING if is_playing else None, has_scored)
