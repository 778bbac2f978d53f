"""Splits an odds table into blocks of rows with one time and match, dropping the rows that are not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from ....model.errors import InputError
from ....model.odds import is_blank
from ...io.text import WarningCallback
from ...names.markets import parse_market, split_market_name
from ...names.questions import parse_answer
from ...names.teams import parse_match_title
from ...names.text import clean_text, quote_text
from ..cells import AmbiguousCellError, is_price, is_summary
from ..delimited import DelimitedTable, Row, Run, expand_runs
from ..times import TimeParser, is_time_of_day
from .headers import Role, compact_header
from .layout import ColumnLayout

_MAX_INVALID_FRACTION = 0.25  # of a column's cells
_MATCH_ROLES = Role.HOME, Role.AWAY, Role.MATCH, Role.MATCH_ID, Role.KICKOFF
_STATE_ROLES = Role.HOME_SCORE, Role.SCORE, Role.MINUTE, Role.EVENT


class MatchKey(NamedTuple):
    teams: tuple[str, str] | None = None
    id: str = ""
    kickoff: float | None = None  # None if the cell is only a time of day


class Block(NamedTuple):
    time: float | None
    match: MatchKey
    rows: list[Row]

    def count_rows(self) -> int:
        return len(self.rows)


class CellErrorHandler:
    """Turns an invalid cell into a warning, unless the table has one tick or the column has many."""

    def __init__(self, table: DelimitedTable, layout: ColumnLayout, warn: WarningCallback) -> None:
        self._table, self._warn = table, warn
        self._time_columns = layout.roles[Role.TIME], layout.roles[Role.DATE]
        self._messages: set[str] = set()
        self._invalid_cells: set[tuple[int, str]] = set()
        self._invalid_counts: Counter[int] = Counter()

    def parse_cell[T](self, row: Row, column: int, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(row[column])
        except InputError as error:
            self.report_error(row, column, error)
            return None

    def report_error(self, row: Row, column: int, error: InputError) -> None:
        table, text = self._table, row[column]
        if (column, text) in self._invalid_cells:
            return
        self._invalid_cells.add((column, text))
        self._invalid_counts[column] += table.count_values(column)[text]
        max_count = (
            1 if isinstance(error, AmbiguousCellError) else max(1, _MAX_INVALID_FRACTION * table.sample_size)
        )
        has_one_tick = all(len(table.count_values(each).keys() - {""}) < 2 for each in self._time_columns)
        message = table.format_error(row, column, error)
        if has_one_tick or self._invalid_counts[column] > max_count:
            raise InputError(message) from None
        self._warn(f"{message}; it was skipped")

    def warn_once(self, row: Row, message: str) -> None:
        if message not in self._messages:
            self._messages.add(message)
            self._warn(f"line {row.line}: {message}")


def read_blocks(
    table: DelimitedTable,
    layout: ColumnLayout,
    times: TimeParser,
    warn: WarningCallback,
    *,
    can_share_rows: bool = False,
) -> Iterator[Block]:
    """A blank time, date or match is the same as in the row above.

    With `can_share_rows`, a row may be an earlier one that differs only in its time and line number.
    """
    roles, errors = layout.roles, CellErrorHandler(table, layout, warn)
    time_column = layout.time_column
    context_columns = [roles[role] for role in (Role.DATE, *_MATCH_ROLES)]
    get_context = itemgetter(*context_columns)
    has_times = not all(map(is_blank, table.iter_sample_cells(time_column)))
    parse_time = lru_cache(maxsize=4096)(times.parse_timestamp)
    match, match_cells, date = MatchKey(), [""] * len(_MATCH_ROLES), ""
    time = first_time = None
    is_shared = can_share_rows and roles[Role.TIME] == 0
    for time_row, rows in _RowFilter(table, layout, errors, warn).group_rows(context_columns, is_shared):
        time_cell, (date_cell, *cells) = time_row[time_column], get_context(rows[0])
        if cells != match_cells and any(cells):
            match_cells, (home, away, title, match_id, kickoff) = cells, map(clean_text, cells)
            teams = (home, away) if home and away else parse_match_title(title)
            has_kickoff = not is_blank(kickoff) and not is_time_of_day(kickoff)
            kickoff_time = (
                errors.parse_cell(rows[0], roles[Role.KICKOFF], parse_time) if has_kickoff else None
            )
            match = MatchKey(teams or match.teams, "" if is_blank(match_id) else match_id, kickoff_time)
        date = date_cell or date
        if has_times and (time_cell.strip() or date_cell or time is None):
            try:
                time = parse_time(time_cell, date, match.kickoff or first_time)
            except InputError as error:
                if any(is_price(row[each]) for row in rows for each in layout.price_columns):
                    errors.report_error(time_row, time_column, error)
                else:
                    warn(_describe_skipped_row(time_row))
                continue
            first_time = time if first_time is None else first_time
        yield Block(time, match, rows)


class _RowFilter:
    """Keeps the rows with a supported quote or the match's state. A blank market is that of the row above."""

    def __init__(
        self, table: DelimitedTable, layout: ColumnLayout, errors: CellErrorHandler, warn: WarningCallback
    ) -> None:
        self._table, self._layout, self._errors, self._warn = table, layout, errors, warn
        self._venue_column, self._market_column = layout.roles[Role.VENUE], layout.roles[Role.MARKET]
        self._get_quote = itemgetter(self._market_column, layout.roles[Role.SELECTION])
        self._get_teams = itemgetter(*(layout.roles[role] for role in (Role.HOME, Role.AWAY, Role.MATCH)))
        self._row_length, self._extra_cell_count = len(table.header) + 1, 0
        self._supported_quotes: set[tuple[str, str]] = set()
        self._last_market_row: Row | None = None  # data or not
        self._last_data_row: Row | None = None

    def group_rows(self, context_columns: Sequence[int], is_shared: bool) -> Iterator[tuple[Row, list[Row]]]:
        """Yield each group of rows with one time and context, after a row that has its time cell.

        `is_shared` means that the first column is the time, so a run of known quotes needs no expansion.
        """
        get_context = itemgetter(*set(context_columns))
        get_time_and_context = itemgetter(*{self._layout.time_column, *context_columns})
        all_runs = self._table.read_runs(self._warn)
        for is_known, runs in groupby(all_runs, self._is_known) if is_shared else [(False, all_runs)]:
            if is_known:
                for run in runs:
                    self._last_market_row = self._last_data_row = run[-1]
                    for _, group in groupby(run, get_context):
                        yield run[0], list(group)
            else:
                data_rows = self._filter_rows(expand_runs(runs))
                for _, group in groupby(data_rows, get_time_and_context):
                    rows = list(group)
                    yield rows[0], rows

    def _is_known(self, run: Run) -> bool:
        return (
            self._supported_quotes.issuperset(map(self._get_quote, run))
            and max(map(len, run)) == self._row_length
        )

    def _filter_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        get_quote, supported_quotes = self._get_quote, self._supported_quotes
        for row in rows:
            market, selection = quote = get_quote(row)
            if market:
                self._last_market_row = row
            elif selection and (above := self._last_market_row):
                cells = {
                    column: row[column] or above[column]
                    for column in (self._venue_column, self._market_column)
                }
                self._last_market_row = row = row.copy_with(row.line, cells)
            is_data = quote in supported_quotes or self._is_data(row)
            if is_data and len(row) > self._row_length:
                self._report_extra_cells(row)
            elif is_data:
                self._last_data_row = row
                yield row

    def _is_data(self, row: Row) -> bool:
        """If not, warn that the row is skipped."""
        roles, last_row = self._layout.roles, self._last_data_row
        market, selection = quote = self._get_quote(row)
        selection = selection if roles[Role.SELECTION] >= 0 else self._layout.groups[0].selection
        if _is_supported_quote(market, selection):
            self._supported_quotes.add(quote)
            return True
        prices = [row[column] for column in self._layout.price_columns if not is_blank(row[column])]
        price_count, teams = sum(map(is_price, prices)), self._get_teams(row)
        is_same_match = not last_row or not any(teams) or teams == self._get_teams(last_row)
        is_data = False
        if any(map(is_summary, row)) and not (market and selection):
            pass
        elif self._market_column < 0 and selection:
            is_data = price_count > len(prices) / 2 or (
                is_same_match and (price_count > 0 or all(cell.startswith("#") for cell in prices))
            )
        elif market and selection and price_count == len(prices):
            self._errors.warn_once(row, f"{quote_text(market)} is not a supported market, and was skipped")
            return is_same_match and bool(row[roles[Role.EVENT]])
        elif not selection:
            has_state = any(row[roles[role]] for role in _STATE_ROLES) and re.search(r"\d", "".join(row))
            is_data = is_same_match and bool((price_count and market) or (has_state and not prices))
        if not is_data and any(map(str.strip, row)):
            _reject_changed_header(self._table, row)
            self._warn(_describe_skipped_row(row))
        return is_data

    def _report_extra_cells(self, row: Row) -> None:
        message = (
            f"line {row.line} has more cells than the header; quote any cell that contains "
            f"{self._table.delimiter!r}"
        )
        self._extra_cell_count += 1
        if self._extra_cell_count > 1 or self._table.sample_size < 10:
            raise InputError(message)
        self._warn(f"{message}; it was skipped")


def _describe_skipped_row(row: Row) -> str:
    return f"line {row.line} is not a row of prices, and was skipped: {quote_text(' '.join(row))}"


@lru_cache(maxsize=8192)
def _is_supported_quote(market: str, selection: str) -> bool:
    if not market or not selection.strip() or is_summary(selection) or re.fullmatch(r"[-=_*]+", selection):
        return False
    return parse_market(split_market_name(market)[0]) is not None or parse_answer(selection) is not None


def _reject_changed_header(table: DelimitedTable, row: Row) -> None:
    """Concatenated files repeat the header, which is harmless unless the columns change."""
    names, header = (list(filter(None, map(compact_header, cells))) for cells in (row, table.header))
    if names != header and len(set(names) & set(header)) > max(2, len(header) / 2):
        raise InputError(f"line {row.line} is a header with other columns; expected one layout per file")
