"""Reads an odds table: assigns its columns, finds its events, infers one event's schema, and builds ticks."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ....model.errors import InputError
from ....model.ticks import Tick
from ...io.text import WarningCallback, ignore_warning
from ...validation import NoPricesError
from ..delimited import DelimitedTable
from ..ordering import order_by_time
from ..overrides import TableOverrides
from ..times import TimeParser
from .blocks import Block, read_blocks
from .columns import assign_columns
from .corrections import correct_schema
from .events import TableEvent, find_events, infer_match_id_column
from .headers import Role, get_note
from .layout import ColumnLayout
from .schema import TableSchema, infer_schema, validate_time_zones
from .ticks import TickBuilder


class TableReading(NamedTuple):
    schema: TableSchema
    ticks: Iterator[Tick]
    get_progress: Callable[[], float]


class OddsTable:
    def __init__(self, table: DelimitedTable, overrides: TableOverrides) -> None:
        self.table = table
        self._overrides = overrides
        self.times = TimeParser(self._list_time_cells, overrides.timezone)
        self._warnings: list[str] = []  # of the rows that belong to no event

    @cached_property
    def layout(self) -> ColumnLayout:
        if not self.table.sample_size:
            raise NoPricesError("the table has no rows")
        return infer_match_id_column(self.table, assign_columns(self.table, self._overrides))

    @cached_property
    def events(self) -> list[TableEvent]:
        time_column = self.layout.roles[Role.TIME]
        if time_column >= 0 and re.match("min", get_note(self.table.header[time_column])):
            name = self.table.get_column_name(time_column)
            raise InputError(
                f"column {name}: expected times of day; for the match clock, use --column 'minute={name}'"
            )
        if not self._overrides.timezone:
            validate_time_zones(self.table, self.layout, self.times)
        blocks = self._cached_blocks if self.table.is_in_memory else self._parse_blocks(self._warnings.append)
        if events := find_events(blocks, self.layout):
            return events
        cause = f"; {self._warnings[0]}" if self._warnings else ""
        raise NoPricesError(f"the table has no rows of a supported market{cause}")

    def read_event(self, event: TableEvent, warn: WarningCallback) -> TableReading:
        for message in self._warnings:
            warn(message)
        schema = infer_schema(self.table, self.layout, self.times, event, self._read_blocks(event), warn)
        schema = correct_schema(self.table, schema, event, lambda: self._order_blocks(event), warn)
        block_count = 0

        def count_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
            nonlocal block_count
            for block in blocks:
                block_count += 1
                yield block

        ticks = TickBuilder(self.table, schema, warn).build_ticks(count_blocks(self._order_blocks(event)))
        return TableReading(schema, ticks, lambda: min(block_count / max(len(event.times), 1), 1.0))

    def _order_blocks(self, event: TableEvent) -> Iterator[Block]:
        return order_by_time(self._read_blocks(event), lambda block: block.time or 0.0, event.times)

    def _read_blocks(self, event: TableEvent) -> Iterator[Block]:
        return event.filter_blocks(
            self._cached_blocks if self.table.is_in_memory else self._parse_blocks(ignore_warning)
        )

    @cached_property
    def _cached_blocks(self) -> list[Block]:
        return list(self._parse_blocks(self._warnings.append))

    def _parse_blocks(self, warn: WarningCallback) -> Iterator[Block]:
        return read_blocks(self.table, self.layout, self.times, warn, can_share_rows=True)

    def _list_time_cells(self) -> Iterator[str]:
        for role in (Role.DATE, Role.TIME, Role.KICKOFF):
            yield from self.table.count_values(self.layout.roles[role])
