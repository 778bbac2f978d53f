"""Finds the events in an odds table. Two meetings of the same teams are separate events."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ....model.errors import InputError
from ...names.text import normalize_name
from ...validation import MAX_KICKOFF_SHIFT_SECONDS
from ..delimited import DelimitedTable, Row
from ..times import DAY_SECONDS, TimeParser, is_timestamp
from .blocks import Block, MatchKey
from .headers import Role, compact_header
from .layout import ColumnLayout
from .meetings import Poll, find_meeting_starts

_MAX_DATE_OFFSET_SECONDS = 26 * 3600  # from noon UTC on a date to any time of that date in any zone


class TableEvent(NamedTuple):
    keys: Counter[MatchKey]  # the number of rows with each spelling of the match
    times: list[float]  # of its blocks, in the order of the file
    # The bounds of the event, if only its polls separate it from another. `end_time` is exclusive.
    start_time: float = -math.inf
    end_time: float = math.inf

    @property
    def kickoff(self) -> float | None:
        return next((key.kickoff for key in self.keys if key.kickoff is not None), None)

    @property
    def teams(self) -> tuple[str, str] | None:
        return next((key.teams for key, _ in self.keys.most_common() if key.teams), None)

    @property
    def match_id(self) -> str:
        return next(iter(self.keys)).id

    @property
    def is_identified(self) -> bool:
        """Whether the table tells this meeting from the teams' others."""
        return self.kickoff is not None or bool(self.match_id)

    @property
    def title(self) -> str:
        time = self.kickoff or min(self.times, default=0)
        date = f", {datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC" if time > 2 * DAY_SECONDS else ""
        match_id = f" (match id {self.match_id})" if self.match_id else ""
        return " v ".join(self.teams or ("Home", "Away")) + date + match_id

    def filter_blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        return (
            each
            for each in blocks
            if each.match in self.keys and self.start_time <= (each.time or 0) < self.end_time
        )


def infer_match_id_column(table: DelimitedTable, layout: ColumnLayout) -> ColumnLayout:
    """Make a bare `id` or `date` column the match id, if it separates two meetings of the same teams."""
    if layout.roles[Role.MATCH_ID] >= 0 or layout.roles[Role.KICKOFF] >= 0:
        return layout
    columns = [each for each in layout.unused_columns if compact_header(table.header[each]) == "id"]
    columns = [each for each in columns if _is_meeting_id(table, layout, each)]
    date_column = layout.roles[Role.DATE]
    if len(table.count_values(date_column)) > 1 and _has_match_dates(table, layout):
        columns.append(date_column)
    return layout.assign_role(Role.MATCH_ID, columns[0]) if columns else layout


def _is_meeting_id(table: DelimitedTable, layout: ColumnLayout, column: int) -> bool:
    """A row's or a poll's id does not recur in later polls, and a market's never changes for one quote."""
    get_teams = itemgetter(*(layout.roles[role] for role in (Role.HOME, Role.AWAY, Role.MATCH)))
    get_quote_key, time_column = layout.create_quote_key_getter(), layout.time_column
    polls = {
        (get_teams(row), get_quote_key(row), row[column], row[time_column])
        for row in table.iter_sample_rows()
    }
    identified_quotes = {poll[:3] for poll in polls}
    quote_count = len({poll[:2] for poll in polls})
    return 1.5 * quote_count <= len(identified_quotes) <= len(polls) / 2


def _has_match_dates(table: DelimitedTable, layout: ColumnLayout) -> bool:
    """Whether the date column is beside complete timestamps, and is not always the date of the poll."""
    date_column, time_column = layout.roles[Role.DATE], layout.roles[Role.TIME]
    if min(date_column, time_column) < 0:
        return False
    times = TimeParser(lambda: [*table.count_values(date_column), *table.count_values(time_column)])
    pairs = set(map(itemgetter(date_column, time_column), table.iter_sample_rows()))
    if not all(is_timestamp(time) for _, time in pairs if re.search(r"\d:\d", time)):
        return False
    for date, time in pairs:
        with suppress(InputError):  # an invalid row is reported when it is read
            noon = times.parse_timestamp("12:00", date) if date.strip() and is_timestamp(time) else None
            if noon is not None and abs(times.parse_timestamp(time) - noon) > _MAX_DATE_OFFSET_SECONDS:
                return True
    return False


def find_events(blocks: Iterable[Block], layout: ColumnLayout) -> list[TableEvent]:
    """Split by teams, then by match id, then by kick-off or, failing those, by what the polls show."""
    get_quote_key = itemgetter(*(layout.roles[role] for role in (Role.VENUE, Role.MARKET, Role.SELECTION)))
    timeline: list[tuple[MatchKey, float | None, Row]] = []
    row_counts: Counter[MatchKey] = Counter()
    ids_by_quote: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)
    for block in blocks:
        timeline.append((block.match, block.time, block.rows[0]))
        row_counts[block.match] += len(block.rows)
        if block.match.id:
            for quote_key in set(map(get_quote_key, block.rows)):
                ids_by_quote[block.match.teams, quote_key].add(block.match.id)
    # An id may be the venue's or the market's own. It separates matches only if one quote has several.
    uses_ids = any(len(ids) > 1 for ids in ids_by_quote.values())
    default_teams = next((key.teams for key in row_counts if key.teams), ())
    meetings: defaultdict[tuple[object, ...], list[TableEvent]] = defaultdict(list)
    events: dict[MatchKey, TableEvent] = {}
    for key in row_counts:
        candidates = meetings[*map(normalize_name, key.teams or default_teams), key.id if uses_ids else ""]
        event = next((each for each in reversed(candidates) if _has_same_kickoff(each, key)), None)
        if event is None:
            candidates.append(event := TableEvent(Counter(), []))
        event.keys[key] = row_counts[key]
        events[key] = event
    polls: dict[int, list[Poll]] = {id(event): [] for event in events.values()}
    for key, time, row in timeline:
        if time is not None:
            events[key].times.append(time)
            polls[id(events[key])].append((time, row))
    distinct_events = {id(event): event for event in events.values()}
    return [
        part for key, event in distinct_events.items() for part in _split_event(event, polls[key], layout)
    ]


def _has_same_kickoff(event: TableEvent, key: MatchKey) -> bool:
    kickoff = event.kickoff
    return kickoff is None or key.kickoff is None or abs(kickoff - key.kickoff) <= MAX_KICKOFF_SHIFT_SECONDS


def _split_event(event: TableEvent, polls: list[Poll], layout: ColumnLayout) -> list[TableEvent]:
    if event.is_identified or not polls:
        return [event]
    starts = find_meeting_starts(sorted(polls, key=itemgetter(0)), layout)
    return [
        TableEvent(event.keys, [time for time in event.times if start <= time < end], start, end)
        for start, end in pairwise([*starts, math.inf])
    ]
