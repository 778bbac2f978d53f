"""A delimited table with any common delimiter, possibly below title rows and among empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from sys import intern
lazy from _csv import Reader

from ...model.errors import InputError
from ..io.text import InputFile, WarningCallback
from ..names.text import clean_text, quote_text
from .cells import NumberParser

SAMPLE_ROWS = 100_000  # held in memory for inference: two or three matches
_MAX_SHARED_ROWS = 50_000
_MAX_TITLE_ROWS = 100
_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r"#(?!\d+(?: |$)|N/A$|[A-Z/0]+[!?]$)")  # but not `#1 Georgia`, `#N/A` or `#REF!`


class Row(list[str]):
    """At least one cell per header, then an empty one, so that index -1 reads an absent column."""

    __slots__ = ("line",)
    line: int

    def copy_with(self, line: int, cells: Mapping[int, str]) -> Row:
        """Return a copy at `line`, with the given `cells` replaced."""
        row = Row(self)
        row.line = line
        for column, text in cells.items():
            row[column] = text
        return row


# The rows of consecutive lines that have the same first cell, such as the time of a poll. Most lines repeat
# an earlier one but for that cell, and are not parsed again. So a row other than the first of its run may be
# shared with an earlier run, whose first cell and line number it has. `expand_runs` corrects those.
type Run = list[Row]


def expand_runs(runs: Iterable[Run]) -> Iterator[Row]:
    for run in runs:
        line = run[0].line
        for row in run:
            yield row if row.line == line else row.copy_with(line, {0: run[0][0]})
            line += 1


class DelimitedTable:
    def __init__(self, file: InputFile, delimiter: str, header: list[str], header_line: int) -> None:
        self.file = file
        self.delimiter = delimiter
        self.header = header
        self.header_line = header_line
        self.numbers = NumberParser(lambda: chain.from_iterable(self.iter_sample_rows()))
        self._sample_warnings: list[str] = []
        self._value_counts: dict[int, Counter[str]] = {}

    @cached_property
    def sample_size(self) -> int:
        return sum(map(len, self._sample_runs))

    @property
    def is_in_memory(self) -> bool:
        return self.sample_size < SAMPLE_ROWS

    def read_rows(self, warn: WarningCallback) -> Iterator[Row]:
        """Yield each row that is neither empty nor a comment."""
        return expand_runs(self.read_runs(warn))

    def read_runs(self, warn: WarningCallback) -> Iterator[Run]:
        if not self.is_in_memory:
            return self._parse_runs(warn)
        for message in self._sample_warnings:
            warn(message)
        return iter(self._sample_runs)

    def iter_sample_rows(self) -> Iterator[Row]:
        return expand_runs(self._sample_runs)

    def iter_sample_cells(self, column: int) -> Iterator[str]:
        runs = self._sample_runs if column >= 0 else []
        rows = chain.from_iterable(runs if column else (repeat(run[0], len(run)) for run in runs))
        return map(itemgetter(column), rows)

    def count_values(self, column: int) -> Counter[str]:
        """Count each distinct cell of `column` in the sample."""
        if column not in self._value_counts:
            self._value_counts[column] = Counter(self.iter_sample_cells(column))
        return self._value_counts[column]

    def has_extra_cells(self, row: Row) -> bool:
        return len(row) > len(self.header) + 1

    def read_row_above_header(self) -> list[str]:
        lines = list(islice(self.file.read_lines(), self.header_line - 1))
        return lines[-1].split(self.delimiter) if lines else []

    def get_column_name(self, column: int) -> str:
        return clean_text(self.header[column]) or str(column + 1)

    def format_error(self, row: Row, column: int, error: InputError) -> str:
        value = quote_text(row[column])
        cause = str(error).removesuffix(f", got {value}")
        return f"line {row.line}, column {self.get_column_name(column)}, {value}: {cause}"

    def parse_cell[T](self, row: Row, column: int, parse: Callable[[str], T]) -> T:
        """Call `parse` on one cell, and name that cell in any `InputError`."""
        try:
            return parse(row[column])
        except InputError as error:
            raise InputError(self.format_error(row, column, error)) from None

    @cached_property
    def _sample_runs(self) -> list[Run]:
        return take_rows(self._parse_runs(self._sample_warnings.append), len, SAMPLE_ROWS)

    def _parse_runs(self, warn: WarningCallback) -> Iterator[Run]:
        delimiter, parser = self.delimiter, _RowParser(self, warn)
        rows_by_tail: dict[str, Row] = {}  # a tail is the text after the first cell
        run: Run = []
        run_head = ""  # the text of the first cell, if `run` can continue
        for line_number, line in parser.lines:
            head, _, tail = line.partition(delimiter)
            if head == run_head and head and (row := rows_by_tail.get(tail)):
                run.append(row)
                continue
            row = parser.parse_row(line_number, line)
            is_one_line = row is not None and row.line == line_number
            if not (is_one_line and head and head == run_head and len(run) < _MAX_SHARED_ROWS):
                if run:
                    yield run
                if len(rows_by_tail) >= _MAX_SHARED_ROWS:
                    rows_by_tail.clear()
                run, run_head = [], head if row and is_one_line and head.strip('"') == row[0] != "" else ""
            if row:
                run.append(row)
                if run_head:
                    rows_by_tail[tail] = row
        if run:
            yield run


class _RowParser:
    """Parses the line that it is given, and takes more of the numbered `lines` if a quoted cell continues."""

    def __init__(self, table: DelimitedTable, warn: WarningCallback) -> None:
        self.lines = islice(enumerate(table.file.read_lines(warn), 1), table.header_line, None)
        self._table, self._warn, self._width = table, warn, len(table.header)
        self._delimiter, self._max_cell_length = table.delimiter, csv.field_size_limit()
        self._is_uniform = True

    def parse_row(self, line_number: int, line: str) -> Row | None:
        """Return None for an empty row, a comment or a truncated last line."""
        # Most cells repeat, so interning halves the memory.
        if (
            '"' in line
            or self._delimiter + " " in line
            or line[:1] == " "
            or len(line) > self._max_cell_length
        ):
            row = self._parse_quoted_row(line_number, line)
        else:  # twice as quick as `csv`
            row = Row(map(intern, line.split(self._delimiter)))
            row.line = line_number
        width = self._width
        if len(row) != width or row[0] < "$":  # which includes an empty cell and a comment
            if not any(row) or _COMMENT.match(row[0]):
                return None
            if len(row) < width:
                # A program writes every cell, whereas a person omits the trailing empty ones.
                is_long = row.line > self._table.header_line + 10
                if self._is_uniform and is_long and self._table.file.is_at_unterminated_line:
                    self._warn(f"line {row.line} is truncated, and was skipped")
                    return None
                row.extend([""] * (width - len(row)))
                self._is_uniform = False
            elif not any(map(str.strip, row[width:])):
                del row[width:]
        row.append("")
        return row

    def _parse_quoted_row(self, line_number: int, line: str) -> Row:
        reader = _create_reader(chain([line], map(itemgetter(1), self.lines)), self._delimiter)
        try:
            row = Row(map(intern, next(reader)))
        except csv.Error as error:
            raise InputError(f"line {line_number}: {error}; is a quotation mark not closed?") from None
        row.line = line_number + reader.line_num - 1
        if row.line > line_number and any(cell.count(self._delimiter) >= self._width - 1 for cell in row):
            raise InputError(f"line {line_number}: a quotation mark is not closed, and hides the next rows")
        return row


def take_rows[T](groups: Iterable[T], count_rows: Callable[[T], int], row_count: int) -> list[T]:
    """Return the first of `groups`, up to the one that brings their rows to `row_count`."""
    taken = []
    for group in groups:
        taken.append(group)
        if (row_count := row_count - count_rows(group)) <= 0:
            break
    return taken


def find_table(file: InputFile, is_header: Callable[[list[str]], bool]) -> DelimitedTable | None:
    """Return the table under the first line that satisfies `is_header` when split by some delimiter."""
    for line_number, line in enumerate(islice(file.read_lines(), _MAX_TITLE_ROWS), 1):
        if len(line) < csv.field_size_limit():
            for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
                header = [cell.strip() for cell in next(_create_reader([line], delimiter))]
                if len(header) > 1 and is_header(header):
                    return DelimitedTable(file, delimiter, header, line_number)
    return None


def _create_reader(lines: Iterable[str], delimiter: str) -> Reader:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
