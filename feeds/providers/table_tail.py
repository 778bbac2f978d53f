"""Reads the rows appended to an odds table, by the schema that its earlier rows gave."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from ...model.errors import InputError
from ...model.ticks import Tick
from ..io.text import InputFile, WarningCallback
from ..readers.delimited import DelimitedTable, find_table
from ..readers.odds_table.blocks import Block, read_blocks
from ..readers.odds_table.detection import is_odds_header
from ..readers.odds_table.reader import OddsTable
from ..readers.odds_table.ticks import TickBuilder
from ..readers.overrides import TableOverrides

MAX_OPEN_TIME_COUNT = 50  # the latest timestamps, whose rows are kept so that later rows can join them
MAX_CONTEXT_LINE_COUNT = 500


class TableTail:
    """`file` has complete lines only, in an encoding that is compatible with ASCII."""

    def __init__(self, file: InputFile, warn: WarningCallback) -> None:
        self._warn = warn
        self._infer_schema(file)
        self.match = self._schema.match
        lines = list(file.read_lines())
        blocks = self._select_blocks(read_blocks(self._table, self._schema.layout, self._times, warn))
        self._line_count = len(lines)
        # A blank cell repeats the one above, so each chunk is parsed below the first row and the latest rows.
        self._first_line = lines[blocks[0].rows[0].line - 1]
        self._context_lines = lines[blocks[-1].rows[0].line - 1 :][-MAX_CONTEXT_LINE_COUNT:]
        self._blocks_by_time: dict[float, list[Block]] = {}
        self._pending_times: dict[float, None] = {}  # whose rows are in no finished tick, in order
        self._add_blocks(sorted(blocks, key=lambda block: block.time or 0.0))

    def update_schema(self, file: InputFile) -> None:
        """Infer the schema again from more rows. If that fails, the old one remains."""
        with suppress(InputError):
            self._infer_schema(file)

    def read_ticks(self, data: bytes, *, is_idle: bool) -> list[Tick]:
        """`data` is the appended lines. The last tick may grow, so it is returned only if `is_idle`."""
        self._add_lines(
            data.decode(self._table.file.encoding, "replace").replace("\r\n", "\n").split("\n")[:-1]
        )
        times, ticks, last_start = list(self._pending_times), list[Tick](), 0
        bounds = [index for index, (a, b) in enumerate(pairwise(times), 1) if b < a]
        for last_start, end in pairwise([0, *bounds, len(times)]):
            ticks += self._build_ticks(times[last_start:end])
        last_time = (ticks[-1].time or 0.0) if ticks else math.inf
        self._pending_times = dict.fromkeys(time for time in times[last_start:] if time >= last_time)
        for time in list(self._blocks_by_time)[:-MAX_OPEN_TIME_COUNT]:
            if time not in self._pending_times:
                del self._blocks_by_time[time]
        return ticks if is_idle or not self._pending_times else ticks[:-1]

    def _infer_schema(self, file: InputFile) -> None:
        table = find_table(file, partial(is_odds_header, overrides=TableOverrides()))
        odds_table = OddsTable(table, TableOverrides()) if table else None
        # One wrong date separates its rows as another event of the same match.
        if (
            not odds_table
            or len({(each.teams, each.match_id, each.kickoff) for each in odds_table.events}) > 1
        ):
            raise InputError("expected an odds table of one match")
        event = max(odds_table.events, key=lambda each: len(each.times))
        if not event.times:
            raise InputError("expected an odds table with times")
        self._schema = odds_table.read_event(event, self._warn).schema
        self._times, self._table, self._event = odds_table.times, odds_table.table, event
        self._builder = TickBuilder(self._table, self._schema, self._warn)

    def _add_lines(self, lines: list[str]) -> None:
        if not lines:
            return
        try:
            blocks = self._parse_lines(lines)
        except InputError as error:
            if lines[1:]:  # find the line
                self._add_lines(lines[: len(lines) // 2])
                self._add_lines(lines[len(lines) // 2 :])
                return
            self._line_count += 1
            self._warn(f"{error}; the line was skipped")
            return
        self._line_count += len(lines)
        context_count = self._line_count - blocks[-1].rows[0].line + 1 if blocks else 0
        self._context_lines = (
            (self._context_lines + lines)[-min(context_count, MAX_CONTEXT_LINE_COUNT) :]
            if context_count
            else []
        )
        first_line = self._line_count - len(lines) + 1
        new_blocks = (
            each._replace(rows=[row for row in each.rows if row.line >= first_line]) for each in blocks
        )
        self._add_blocks([block for block in new_blocks if block.rows])

    def _parse_lines(self, lines: list[str]) -> list[Block]:
        context = [self._first_line, *self._context_lines]
        skipped_count = self._line_count - len(context)  # blank lines replace them, to keep the line numbers
        text = "\n" * skipped_count + "\n".join([*context, *lines, ""])
        file = InputFile.from_bytes(self._table.file.name, text.encode())
        file.encoding = "utf_8"
        table = DelimitedTable(file, self._table.delimiter, self._table.header, skipped_count)
        return self._select_blocks(read_blocks(table, self._schema.layout, self._times, self._warn))

    def _select_blocks(self, blocks: Iterator[Block]) -> list[Block]:
        selected = []
        for block in blocks:
            if block.match in self._event.keys or block.match.teams in (None, self._event.teams):
                selected.append(block)
            else:
                self._warn(f"line {block.rows[0].line} is of another match, and was skipped")
        return selected

    def _add_blocks(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self._blocks_by_time.setdefault(block.time or 0.0, []).append(block)
            self._pending_times[block.time or 0.0] = None

    def _build_ticks(self, times: Sequence[float]) -> list[Tick]:
        try:
            return list(
                self._builder.build_ticks(block for time in times for block in self._blocks_by_time[time])
            )
        except InputError as error:
            if times[1:]:
                return self._build_ticks(times[: len(times) // 2]) + self._build_ticks(
                    times[len(times) // 2 :]
                )
            self._warn(f"{error}; its tick was skipped")
            return []
