"""Corrects an odds table's schema where the ticks that it gives are implausible."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

from ....model.bets import Market
from ....model.errors import InputError
from ....model.odds import is_blank
from ....model.ticks import Tick
from ...io.text import WarningCallback, ignore_warning
from ...names.markets import parse_market, split_market_name
from ..delimited import DelimitedTable
from .blocks import Block
from .events import TableEvent
from .headers import Role
from .layout import ColumnLayout
from .meetings import MAX_ROW_GAP_SECONDS
from .plausibility import (
    has_home_lines,
    has_match_duration,
    is_draw_missing,
    is_final_score,
    is_pre_match,
    may_span_meetings,
)
from .schema import TableSchema
from .state import PHASE_ROLES, SCORE_ROLES
from .status import parse_status
from .ticks import TickBuilder

_PROBE_INTERVAL_SECONDS = 60.0


def correct_schema(
    table: DelimitedTable,
    schema: TableSchema,
    event: TableEvent,
    read_blocks: Callable[[], Iterable[Block]],
    warn: WarningCallback,
) -> TableSchema:
    """`read_blocks` returns the blocks of `event` in order of time."""
    builder, match, times = TickBuilder(table, schema, ignore_warning), schema.match, sorted(event.times)

    def probe_ticks() -> Iterator[Tick]:
        return builder.build_ticks(read_blocks(), _PROBE_INTERVAL_SECONDS)

    first_tick = next(probe_ticks(), Tick(None))
    if schema.layout.roles[Role.SPORT] < 0 and is_draw_missing(first_tick, match):
        raise InputError(
            "the match odds are complete with no draw, so the sport is unknown; add a column sport with one "
            "of football, hockey, baseball, nfl or nba"
        )
    has_clock = event.kickoff is None and _has_clock(table, schema)
    is_kickoff_unknown = match.kickoff is None and bool(times) and not has_clock
    schema = _ignore_final_score(table, schema, first_tick, times if is_kickoff_unknown else [], warn)
    if is_kickoff_unknown and is_pre_match(probe_ticks(), times, match):
        warn("the polls seem to be from before one match; add a column kickoff if they are not")
        schema = schema._replace(is_pre_match=True)
    elif not event.is_identified and may_span_meetings(times, match, has_clock):
        warn(
            f"the polls span {(times[-1] - times[0]) / 3600:.1f} hours, and are read as one match; if the "
            "teams meet again in that time, add a column match_id, or kickoff with its date"
        )
    if has_home_lines(builder.build_ticks(_filter_handicap_blocks(schema.layout, read_blocks))):
        warn("both teams' rows have the same handicap, so it is read as the home team's")
        schema = schema._replace(layout=schema.layout._replace(has_home_lines=True))
    return schema


def _ignore_final_score(
    table: DelimitedTable,
    schema: TableSchema,
    first_tick: Tick,
    unclocked_times: list[float],
    warn: WarningCallback,
) -> TableSchema:
    """`unclocked_times` are the sorted times of the polls if there is no kick-off or clock, or else empty."""
    layout = schema.layout
    columns = [layout.roles[role] for role in SCORE_ROLES if layout.roles[role] >= 0]
    if not columns or len(set(map(itemgetter(*columns), schema.sample))) != 1:
        return schema
    names = " and ".join(map(table.get_column_name, columns))
    # Without a clock, the first tick counts as the kick-off, when the score is 0-0.
    is_unverifiable = bool(unclocked_times) and any(first_tick.score or ())
    if is_final_score(first_tick, schema.match) or (
        is_unverifiable and has_match_duration(unclocked_times, schema.match)
    ):
        warn(f"the score in {names} never changes and looks like the final score, so it was ignored")
        descriptions = {**layout.descriptions, **dict.fromkeys(columns, "ignored: the final score")}
        roles = {**layout.roles, **dict.fromkeys(SCORE_ROLES, -1)}
        return schema._replace(layout=layout._replace(roles=roles, descriptions=descriptions))
    if is_unverifiable and unclocked_times[-1] - unclocked_times[0] > MAX_ROW_GAP_SECONDS:
        warn(
            f"the score in {names} never changes, and is read as the current score; add a column minute "
            "or kickoff, or if it is the final score, use --column ignore=HEADER"
        )
    return schema


def _has_clock(table: DelimitedTable, schema: TableSchema) -> bool:
    def iter_cells(*roles: Role) -> Iterator[str]:
        return (text for role in roles for text in table.count_values(schema.layout.roles[role]))

    if not all(map(is_blank, iter_cells(Role.MINUTE, Role.IN_PLAY, Role.PRE_MATCH))):
        return True
    return any(status and status.phase for status in map(parse_status, iter_cells(*PHASE_ROLES)))


def _filter_handicap_blocks(
    layout: ColumnLayout, read_blocks: Callable[[], Iterable[Block]]
) -> Iterator[Block]:
    """Yield the blocks of a long table that may have a handicap in its column of lines."""
    line_column, market_column = layout.roles[Role.LINE], layout.roles[Role.MARKET]
    if line_column >= 0 and layout.roles[Role.SELECTION] >= 0:
        for block in read_blocks():
            names = {row[market_column] for row in block.rows if row[line_column]}
            if any(not name or parse_market(split_market_name(name)[0]) is Market.HANDICAP for name in names):
                yield block
