"""Opens any replayable source: a fixture, recording, odds table, workbook, score matrix or Betfair stream."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ..model.errors import InputError
from ..model.ticks import Match, Tick
from .io.archive import ArchiveMember, list_archive_members, list_directory_members
from .io.formats import FileFormat
from .io.text import InputFile, WarningCallback, format_path_label, prefix_errors, prefix_warnings
from .readers.event_choice import EventChoice, choose_event
from .readers.overrides import TableOverrides
from .storage.catalog import get_fixture_paths
from .validation import MAX_BOOKS, LimitExceededError, NoPricesError
lazy from .readers.betfair.index import StreamIndex
lazy from .readers.delimited import DelimitedTable, find_table
lazy from .readers.odds_table.detection import is_odds_header
lazy from .readers.odds_table.layout import ColumnLayout
lazy from .readers.odds_table.reader import OddsTable
lazy from .readers.score_matrix import is_matrix_header, read_score_matrix
lazy from .readers.tick_json import read_tick_json
lazy from .readers.workbook import read_sheets

_NO_OVERRIDES = TableOverrides()


class Source(Struct, frozen=True):
    match: Match
    ticks: Iterator[Tick]  # read on demand; raises `InputError` on reaching a fault
    progress: Callable[[], float]  # returns the fraction read so far


def open_source(
    name: str | Path,
    *,
    event: str | None = None,
    warn: WarningCallback,
    overrides: TableOverrides = _NO_OVERRIDES,
) -> Source:
    """`event` is an id or part of a name. Without it, a source with several raises `AmbiguousEventError`."""
    return SourceOpener(name, overrides).open_event(event, warn)


class SourceOpener:
    """Opens the events of one source in turn, indexing it only once.

    `format_name`, `columns` and `conventions` tell how the source was understood, even after an error.
    """

    def __init__(self, name: str | Path, overrides: TableOverrides = _NO_OVERRIDES) -> None:
        self.format_name = ""
        self.columns: list[tuple[str, str]] = []  # header, role
        self.conventions: list[tuple[str, str]] = []  # subject, description
        self._name, self._overrides = name, overrides
        self._read_event: Callable[[str | None, WarningCallback], Source] | None = None

    def open_event(self, event: str | None, warn: WarningCallback) -> Source:
        label = format_path_label(self._name)
        warn = prefix_warnings(warn, label)
        with prefix_errors(label):
            self._read_event = self._read_event or self._create_reader(_resolve_path(self._name), warn)
            source = self._read_event(event, warn)
            if (first_tick := next(source.ticks, None)) is None:
                raise NoPricesError("there are no prices in it that matchvol can use")
        return replace(source, ticks=_validate_ticks(chain([first_tick], source.ticks), label))

    def _create_reader(
        self, path: Path, warn: WarningCallback
    ) -> Callable[[str | None, WarningCallback], Source]:
        if path.is_dir():
            members = list_directory_members(path)
        elif (file := InputFile.from_path(path)).format is FileFormat.ARCHIVE:
            members = list_archive_members(file, warn)
        else:
            members = [ArchiveMember(file.name, file.size, lambda: file)]
        if len(members) == 1:
            file = members[0].load()
        self.format_name = file_format = file.format if len(members) == 1 else FileFormat.BETFAIR_STREAM
        match file_format:
            case FileFormat.BETFAIR_STREAM:
                index = StreamIndex(members)
                return lambda event, warn: Source(*index.read_event(event, warn))
            case FileFormat.TICK_JSON:
                return lambda _, warn: Source(*read_tick_json(file, warn), lambda: file.progress)
            case FileFormat.EMPTY:
                raise NoPricesError(file.damage or "the file is empty")
            case FileFormat.ARCHIVE:
                raise InputError("it contains another archive; extract that first")
        return self._create_table_reader(read_sheets(file) if file_format is FileFormat.WORKBOOK else [file])

    def _create_table_reader(
        self, sheets: list[InputFile]
    ) -> Callable[[str | None, WarningCallback], Source]:
        def find_tables(is_header: Callable[[list[str]], bool]) -> list[DelimitedTable]:
            return [table for sheet in sheets if (table := find_table(sheet, is_header))]

        is_header = partial(is_odds_header, overrides=self._overrides)
        tables = find_tables(is_header)
        if not tables and (matrices := find_tables(is_matrix_header)):
            self.format_name = "score matrix"
            return lambda _, warn: _read_matrix(matrices[0], warn)
        if not (tables := tables or find_tables(partial(is_header, min_role_count=0))):
            raise InputError(
                "this is not a recording, a Betfair stream, an odds table (with columns like market, "
                "selection and odds, which --column ROLE=HEADER can name) or a score matrix (with away goals "
                "0, 1, 2… across its first row)"
            )
        self.format_name = "odds table"
        return partial(self._read_odds_table, [OddsTable(table, self._overrides) for table in tables])

    def _read_odds_table(self, tables: list[OddsTable], event: str | None, warn: WarningCallback) -> Source:
        self._describe_table(tables[0].table, tables[0].layout)
        events = [(table, table_event) for table in tables for table_event in table.events]
        choices = [
            EventChoice(str(number), each.title + (f", sheet {table.table.file.name}" if tables[1:] else ""))
            for number, (table, each) in enumerate(events, 1)
        ]
        table, table_event = events[choices.index(choose_event(choices, event))]
        schema, ticks, get_progress = table.read_event(table_event, warn)
        self._describe_table(table.table, schema.layout)
        self.conventions += schema.list_conventions()
        return Source(schema.match, ticks, get_progress)

    def _describe_table(self, table: DelimitedTable, layout: ColumnLayout) -> None:
        self.columns = [
            (table.get_column_name(index), role) for index, role in sorted(layout.descriptions.items())
        ]
        self.conventions = [("header", f"line {table.header_line}")]


def find_sources(directory: Path) -> list[Path]:
    """Return each file under `directory`. A Betfair match has a file per market, so return its directory."""
    paths = [
        path for path in sorted(directory.rglob("*")) if path.is_file() and not path.name.startswith(".")
    ]
    stream_paths = set(filter(_is_betfair_stream, paths))
    directories = {path.parent for path in stream_paths}
    # A directory is read with its subdirectories, so those must not be listed too.
    outermost = {each for each in directories if directories.isdisjoint(each.parents)}
    return sorted(outermost.union(path for path in paths if path not in stream_paths))


def _is_betfair_stream(path: Path) -> bool:
    with suppress(InputError, OSError):  # opening it as a source reports the error
        return InputFile.from_path(path).format is FileFormat.BETFAIR_STREAM
    return False


def _resolve_path(name: str | Path) -> Path:
    path = Path(name).expanduser() if str(name).startswith("~/") else Path(name)
    fixtures = get_fixture_paths()
    if not path.is_file() and str(name) in fixtures:
        return fixtures[str(name)]
    if not str(name) or not path.exists():
        raise InputError(f"no such file, directory or fixture (the fixtures are {', '.join(fixtures)})")
    return path


def _read_matrix(table: DelimitedTable, warn: WarningCallback) -> Source:
    match, tick = read_score_matrix(table, warn)
    return Source(match, iter([tick]), lambda: 1.0)


def _validate_ticks(ticks: Iterator[Tick], label: str) -> Iterator[Tick]:
    book_keys = set()
    with prefix_errors(label):
        for tick in ticks:
            book_keys.update([(book.venue, book.market, book.part) for book in tick.books])
            if len(book_keys) > MAX_BOOKS:
                raise LimitExceededError(f"the match has more than the limit of {MAX_BOOKS:,} books")
            yield tick
