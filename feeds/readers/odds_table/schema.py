"""Infers, once and from a sample, every convention that is needed to read one event of an odds table."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

from ....model.bets import Market
from ....model.errors import InputError
from ....model.odds import is_blank
from ....model.sports import FOOTBALL
from ....model.ticks import Match
from ...io.text import WarningCallback, ignore_warning, prefix_errors
from ...names.markets import find_sport, parse_market, parse_sport, split_market_name
from ...names.questions import extract_question_team
from ...names.teams import is_draw, parse_team
from ...names.text import clean_text, normalize_name
from ..cells import is_price
from ..delimited import SAMPLE_ROWS, DelimitedTable, Row, take_rows
from ..times import TimeParser, is_time_of_day, is_timestamp
from .blocks import Block, CellErrorHandler
from .clock import ClockConvention, infer_clock_convention, is_clock
from .events import TableEvent
from .headers import Role, normalize_header
from .labels import LabelParser
from .layout import ColumnLayout
from .meetings import MAX_ROW_GAP_SECONDS
from .quotes import VenueFormat, infer_venue_formats
from .state import read_clock_cell
from .unused_columns import assign_abbreviated_score, warn_of_unused_columns

_HEAD_ROWS = 2000  # enough for the properties that every poll shows
_SPORT_NAME = "(?i)sport|league|comp|tour|series|slug"
_MATCH_PART = re.compile(r"half|quarter|^(?:[1-4][hq]|[hq][1-4])$")


class PollConvention(NamedTuple):
    """Consecutive rows with different times are one poll if they are this close and repeat no quote."""

    max_gap_seconds: float
    is_stamped_per_row: bool  # otherwise only the parts of one book are joined


class TableSchema(NamedTuple):
    layout: ColumnLayout
    match: Match
    sample: Sequence[Row]
    formats: Mapping[str, VenueFormat]
    clock: ClockConvention
    polls: PollConvention
    is_pre_match: bool = False

    @property
    def has_levels(self) -> bool:
        return self.layout.roles[Role.LEVEL] >= 0 or any(group.level for group in self.layout.groups)

    def list_conventions(self) -> Iterator[tuple[str, str]]:
        yield "layout", "wide" if self.layout.is_wide else "long"
        venues: defaultdict[str, list[str]] = defaultdict(list)
        for venue in self.formats.keys() - {"*"}:
            venues[self.formats[venue].description].append(venue)
        for description, names in sorted(venues.items()):
            yield "prices", description + (f" ({', '.join(sorted(names)[:10])})" if len(venues) > 1 else "")
        if self.layout.has_home_lines:
            yield "handicaps", "both teams' rows have the home team's line"
        if self.has_levels:
            yield "ladder", "the highest back and the lowest lay count"
        if self.layout.roles[Role.MINUTE] >= 0:
            yield "clock", self.clock.description
        gap = f"at most {self.polls.max_gap_seconds:.2g} s apart"
        yield (
            "polls",
            f"rows {gap} that repeat no quote" if self.polls.is_stamped_per_row else "rows with one time",
        )


def infer_schema(
    table: DelimitedTable,
    layout: ColumnLayout,
    times: TimeParser,
    event: TableEvent,
    blocks: Iterable[Block],
    warn: WarningCallback,
) -> TableSchema:
    sampled_blocks = take_rows(blocks, Block.count_rows, SAMPLE_ROWS)
    rows = list(chain.from_iterable(block.rows for block in sampled_blocks))
    sampled_blocks.sort(key=lambda block: block.time or 0.0)
    head_blocks = take_rows(sampled_blocks, Block.count_rows, _HEAD_ROWS)
    _reject_part_markets(table, layout, head_blocks)
    layout = _resolve_duplicate_quotes(table, layout, head_blocks)
    layout = assign_abbreviated_score(table, layout, rows, warn)
    warn_of_unused_columns(table, layout, rows, warn)
    match = _infer_match(table, layout, times, event, rows[:_HEAD_ROWS], warn)
    labels = LabelParser(layout, match, rows, CellErrorHandler(table, layout, ignore_warning))
    formats = infer_venue_formats(table, layout, rows, labels, match.sport)
    clock = ClockConvention()
    if (column := layout.roles[Role.MINUTE]) >= 0:
        # The first block with each distinct clock and period.
        get_clock_cells = itemgetter(
            column, *(layout.roles[role] for role in (Role.SECOND, Role.PERIOD, Role.PHASE, Role.STATUS))
        )
        distinct = {get_clock_cells(block.rows[0]): block for block in reversed(sampled_blocks)}
        ordered = sorted(distinct.values(), key=lambda block: block.time or 0.0)
        cells = [read_clock_cell(block.rows[0], block.time, layout, match) for block in ordered]
        with prefix_errors(f"column {table.get_column_name(column)}"):
            header = normalize_header(table.header[column].replace("(", " "))
            clock = infer_clock_convention(
                header, [cell for cell in cells if is_clock(cell.text)], match.sport
            )
    return TableSchema(layout, match, rows, formats, clock, _infer_polls(layout, head_blocks))


def _infer_match(
    table: DelimitedTable,
    layout: ColumnLayout,
    times: TimeParser,
    event: TableEvent,
    rows: Sequence[Row],
    warn: WarningCallback,
) -> Match:
    def find_row(role: Role) -> Row:
        column = layout.roles[role]
        return next((row for row in rows if row[column] and not is_blank(row[column])), rows[0])

    roles = layout.roles
    league = find_row(Role.LEAGUE)[roles[Role.LEAGUE]]
    # `football` is the default, and the NFL's sport in America, so any other column can overrule it.
    other_columns = [each for each in layout.unused_columns if re.search(_SPORT_NAME, table.header[each])]
    names = (
        find_row(Role.SPORT)[roles[Role.SPORT]],
        league,
        *(rows[0][each] for each in other_columns),
    )
    sport = next(
        (each for each in map(find_sport, names) if each and each is not FOOTBALL), None
    ) or table.parse_cell(
        find_row(Role.SPORT),
        roles[Role.SPORT],
        lambda text: FOOTBALL if is_blank(text) else parse_sport(text),
    )
    kickoff, row = event.kickoff, find_row(Role.KICKOFF)
    if kickoff is None and is_time_of_day(row[roles[Role.KICKOFF]]):
        near = min(event.times, default=None)
        kickoff = table.parse_cell(
            row, roles[Role.KICKOFF], lambda text: times.parse_timestamp(text, row[roles[Role.DATE]], near)
        )
    teams = event.teams or _infer_teams(layout, rows, warn)
    return Match(*teams, sport, kickoff, "" if is_blank(league) else clean_text(league))


def _infer_teams(layout: ColumnLayout, rows: Sequence[Row], warn: WarningCallback) -> tuple[str, str]:
    """Take the names from the selections or questions of the match odds, with the first at home."""
    unnamed, names = Match(), dict[str, str]()
    get_cells = itemgetter(layout.roles[Role.MARKET], layout.roles[Role.SELECTION])
    for market, cell in dict.fromkeys(map(get_cells, rows)):
        for selection in (group.selection or cell for group in layout.groups):
            is_team_market = parse_market(split_market_name(market)[0]) in (
                Market.MATCH_ODDS,
                Market.DRAW_NO_BET,
            )
            is_name = not market and not re.search(r"(?i)^(?:over|under|yes|no)\b|[+:-] ?\d", selection)
            name = selection if is_team_market or is_name else extract_question_team(market)
            if name and not is_draw(name) and not parse_team(name, unnamed):
                names.setdefault(normalize_name(name), clean_text(name))
    if len(names) != 2:
        return unnamed.home, unnamed.away
    home, away = names.values()
    warn(f"{home} is listed first, so it is assumed to be at home; add home and away columns to be sure")
    return home, away


def _infer_polls(layout: ColumnLayout, blocks: Sequence[Block]) -> PollConvention:
    get_key = layout.create_quote_key_getter()
    keys_by_time: defaultdict[float, set[object]] = defaultdict(set)
    for block in blocks:
        keys_by_time[block.time or 0.0].update(map(get_key, block.rows))
    last_seen: dict[object, float] = {}
    intervals: list[float] = []
    for time, keys in keys_by_time.items():
        intervals += [time - last_seen[key] for key in keys if key in last_seen]
        last_seen |= dict.fromkeys(keys, time)
    median_interval = sorted(intervals)[len(intervals) // 2] if intervals else math.inf
    max_gap = min(MAX_ROW_GAP_SECONDS, median_interval / 3)
    joins = [
        later - earlier <= max_gap and keys_by_time[earlier].isdisjoint(keys_by_time[later])
        for earlier, later in pairwise(keys_by_time)
    ]
    return PollConvention(max_gap, sum(joins) > len(joins) / 3)


def _resolve_duplicate_quotes(
    table: DelimitedTable, layout: ColumnLayout, blocks: Sequence[Block]
) -> ColumnLayout:
    """If most quotes are repeated at one time, look for the unused column that tells the copies apart."""
    get_key = layout.create_quote_key_getter()
    copies: defaultdict[object, list[Row]] = defaultdict(list)
    for block in blocks if layout.unused_columns else ():
        for row in block.rows:
            copies[block.time, get_key(row)].append(row)
    duplicates = [rows for rows in copies.values() if len(rows) > 1]
    if len(duplicates) <= len(copies) / 3:
        return layout
    price_column = layout.groups[0].price_columns[0]
    for column in layout.unused_columns:
        if not all(len({row[column] for row in rows}) == len(rows) for rows in duplicates):
            continue
        values = {row[column] for rows in duplicates for row in rows}
        if all(re.fullmatch(r"\d", value) for value in values):
            ladders = (sorted(rows, key=itemgetter(column)) for rows in duplicates)
            prices = (
                [table.numbers.parse_unambiguous(row[price_column]) or 0.0 for row in rows]
                for rows in ladders
            )
            if all(each in (sorted(set(each)), sorted(set(each), reverse=True)) for each in prices):
                return layout.assign_role(Role.LEVEL, column)
        elif len(values) <= 2 * max(map(len, duplicates)) and not any(
            is_price(v) or is_timestamp(v) for v in values
        ):
            name = table.get_column_name(column)
            raise InputError(
                f"column {name} separates several prices for one selection at one time, but its role is "
                f"unknown; assign it, as in --column venue={name}, or use --column ignore={name}"
            )
    return layout


def _reject_part_markets(table: DelimitedTable, layout: ColumnLayout, blocks: Sequence[Block]) -> None:
    """Bookmakers' tables use `period` for the part of the match that a bet is on."""
    if (column := layout.roles[Role.PERIOD]) < 0:
        return
    periods: defaultdict[float | None, set[str]] = defaultdict(set)
    for block in blocks:
        periods[block.time].update(normalize_name(row[column]) for row in block.rows if row[column])
    first_periods = next(filter(None, periods.values()), set[str]())
    has_clock = None not in periods or layout.roles[Role.MINUTE] >= 0
    if len(first_periods) > 1 or (not has_clock and any(map(_MATCH_PART.search, first_periods))):
        raise InputError(
            f"column {table.get_column_name(column)} seems to say which part of the match a bet is on; "
            "keep only the bets on the whole match, and remove that column"
        )


def validate_time_zones(table: DelimitedTable, layout: ColumnLayout, times: TimeParser) -> None:
    """Raise if the zone of a time without one cannot be assumed to be UTC. Not called after `--timezone`."""
    roles, zoned, naive = layout.roles, list[str](), list[str]()
    for column in {layout.time_column, roles[Role.KICKOFF]} - {-1}:
        text = next((cell for cell in table.iter_sample_cells(column) if cell and re.search(r"\d", cell)), "")
        name = table.get_column_name(column)
        words = normalize_name(name)
        with suppress(InputError):  # an invalid time is reported with its line when it is read
            is_utc = re.search(r"(?:utc|gmt)(?! ?[+-] ?0?[1-9])", name.lower())
            (zoned if is_utc or times.parse_datetime(text).tzinfo else naive).append(name)
        if name in naive and re.search(
            r"\b(?:utc|gmt|bst|[ce]es?t|[ecmp][sd]?t)\b|^\w+ \d\d?(?: \d\d)?$", words
        ):
            raise InputError(
                f"column {name} names a time zone that its cells lack; give it as in --timezone Europe/Paris"
            )
    if zoned and naive and roles[Role.MINUTE] < 0:
        raise InputError(
            f"column {naive[0]} has no time zone, but column {zoned[0]} has one; give the zone as in "
            "--timezone Europe/London or --timezone UTC, or write it in each cell, like 16:00+01:00"
        )
