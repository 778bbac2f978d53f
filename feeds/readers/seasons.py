"""Seasons of results and odds: football-data.co.uk's files and nflverse's games table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...model.analysis.seasons import MONEYLINE_BOOK, GameRecord, Season
from ...model.errors import InputError
from ...model.sports import FOOTBALL, NFL, Sport
from ..io.archive import list_archive_members
from ..io.formats import FileFormat
from ..io.text import InputFile, WarningCallback, format_path_label, prefix_errors, prefix_warnings
from ..names.text import clean_text
from ..validation import MAX_LINE, validate_score
from .cells import PriceFormat, is_summary, reject_date
from .delimited import DelimitedTable, Row, find_table
from .workbook import read_sheets

_MIN_BOOK_SUM, _MAX_BOOK_SUM = 0.8, 1.4  # of 1 / odds; excludes typos and an exchange's empty markets


class _Publisher(NamedTuple):
    """The synonyms of each column, in lower case and without underscores."""

    sport: Sport
    required_columns: tuple[str, ...]  # home team, away team, home score, away score, and any others
    date_column: str
    price_format: PriceFormat


_PUBLISHERS = (
    _Publisher(
        FOOTBALL, ("hometeam home ht", "awayteam away at", "fthg hg", "ftag ag"), "date", PriceFormat.DECIMAL
    ),
    _Publisher(
        NFL, ("hometeam", "awayteam", "homescore", "awayscore", "spreadline"), "gameday", PriceFormat.AMERICAN
    ),
)


def read_seasons(paths: Sequence[Path], warn: WarningCallback) -> Season:
    """Read the finished games in `paths`, which must be of one sport. A game in two files counts once."""
    season = _merge_seasons([read_season(path, warn) for path in paths])
    games = {(game.date or id(game), game.home, game.away, game.score): game for game in season.games}
    if duplicate_count := len(season.games) - len(games):
        warn(f"{duplicate_count:,} games are listed more than once, and count once")
    return Season(season.sport, tuple(games.values()))


def is_season_file(path: Path) -> bool:
    with suppress(InputError, OSError):  # reading it reports the error
        file = InputFile.from_path(path)
        parts = _list_parts(file, lambda _: None) or [file]
        return any(
            part.format is FileFormat.DELIMITED and find_table(part, _is_season_header) for part in parts
        )
    return False


def read_season(path: Path, warn: WarningCallback) -> Season:
    """Read the finished games of a table, or of football-data's zip or workbook of a season's leagues."""
    label = format_path_label(path)
    with prefix_errors(label):
        file, warn = InputFile.from_path(path), prefix_warnings(warn, label)
        parts = _list_parts(file, warn)
        season = _merge_seasons([_read_part(part, warn) for part in parts] or [_read_table(file, warn)])
        if not season.games:
            raise InputError("there are no finished games in it")
    return season


def _list_parts(file: InputFile, warn: WarningCallback) -> list[InputFile]:
    """Return the tables in an archive or a workbook. Any other file has none."""
    if file.format is FileFormat.ARCHIVE:
        members = list_archive_members(file, warn)
        return [member.load() for member in members if member.name.lower().endswith(".csv")]
    sheets = read_sheets(file) if file.format is FileFormat.WORKBOOK else []
    return [sheet for sheet in sheets if find_table(sheet, _is_season_header)]


def _merge_seasons(seasons: Sequence[Season]) -> Season:
    if len({season.sport for season in seasons}) > 1:
        raise InputError("these files mix football and the NFL; expected one sport at a time")
    return Season(seasons[0].sport, tuple(game for season in seasons for game in season.games))


def _read_part(file: InputFile, warn: WarningCallback) -> Season:
    with prefix_errors(file.name):
        return _read_table(file, prefix_warnings(warn, file.name))


def _read_table(file: InputFile, warn: WarningCallback) -> Season:
    table = find_table(file, _is_season_header) if file.format is FileFormat.DELIMITED else None
    if table is None or (publisher := _find_publisher(table.header)) is None:
        raise InputError(
            "this is not a football-data.co.uk file (with columns HomeTeam, AwayTeam, FTHG and FTAG) or "
            "nflverse's games table (home_team, away_team, home_score, away_score and spread_line)"
        )
    return Season(publisher.sport, tuple(_SeasonReader(table, publisher, warn).read_games()))


def _normalize_header(header: Sequence[str]) -> list[str]:
    return [name.lower().replace("_", "").replace(" ", "") for name in header]


def _is_season_header(header: Sequence[str]) -> bool:
    return _find_publisher(header) is not None


def _find_publisher(header: Sequence[str]) -> _Publisher | None:
    names = set(_normalize_header(header))
    for publisher in _PUBLISHERS:
        if all(names.intersection(synonyms.split()) for synonyms in publisher.required_columns):
            return publisher
    return None


def _find_column(names: Sequence[str], synonyms: str) -> int:
    name = next((synonym for synonym in synonyms.split() if synonym in names), None)
    if names.count(name) > 1:
        raise InputError(f"the header has {names.count(name)} columns named '{name}', expected one")
    return names.index(name) if name else -1


def _find_book_columns(names: Sequence[str], sport: Sport) -> dict[str, tuple[int, ...]]:
    """football-data's bookmakers vary by season, but their columns always end in H, D and A."""
    books: dict[str, tuple[str, ...]] = {MONEYLINE_BOOK: ("homemoneyline", "awaymoneyline")}
    if sport is not NFL:
        stems = [name[:-1] for name in names if len(name) > 1 and name.endswith("h")]
        books = {clean_text(stem).upper(): tuple(stem + suffix for suffix in "hda") for stem in stems}
    return {book: tuple(map(names.index, each)) for book, each in books.items() if set(each) <= set(names)}


class _SeasonReader:
    def __init__(self, table: DelimitedTable, publisher: _Publisher, warn: WarningCallback) -> None:
        self._table, self._publisher, self._warn = table, publisher, warn
        self._names = names = _normalize_header(table.header)
        columns = [_find_column(names, synonyms) for synonyms in publisher.required_columns]
        self._home_column, self._away_column, *self._score_columns = columns[:4]
        self._date_column = _find_column(names, publisher.date_column)
        self._spread_column = _find_column(names, "spreadline")
        self._book_columns = _find_book_columns(names, publisher.sport)
        self._parse_price_cached = cache(self._parse_price)  # a season has a few hundred distinct prices

    def read_games(self) -> Iterator[GameRecord]:
        """Cells beyond the header are ignored: football-data adds columns without naming them."""
        table = self._table
        for row in table.read_rows(self._warn):
            if not row[self._score_columns[0]].strip()[:1].isdigit() and self._is_repeated_header(row):
                continue
            if not row[self._away_column].strip() and any(map(is_summary, row)):
                continue
            home_score, away_score = (
                table.parse_cell(row, each, self._parse_score) for each in self._score_columns
            )
            if home_score is None and away_score is None:  # not played yet
                continue
            if home_score is None or away_score is None:
                raise InputError(f"line {row.line} has a score for one side only; expected both or neither")
            yield GameRecord(
                clean_text(row[self._date_column]),
                clean_text(row[self._home_column]),
                clean_text(row[self._away_column]),
                (home_score, away_score),
                {
                    book: odds
                    for book, columns in self._book_columns.items()
                    if (odds := self._read_book(row, columns))
                },
                table.parse_cell(row, self._spread_column, self._parse_spread),
            )

    def _is_repeated_header(self, row: Row) -> bool:
        """Concatenated files repeat the header, which is harmless unless the columns change."""
        if not _is_season_header(row):
            return False
        if _normalize_header(row[:-1]) != self._names:
            raise InputError(f"line {row.line} starts other columns; expected one header per file")
        return True

    def _parse_score(self, text: str) -> int | None:
        score = self._table.numbers.parse_count(text)
        return score and validate_score((score, 0), self._publisher.sport)[0]

    def _parse_spread(self, text: str) -> float | None:
        reject_date(text, "a spread")
        spread = self._table.numbers.parse_number(text)
        if spread is not None and abs(spread) > MAX_LINE:
            raise InputError(f"the spread exceeds the limit of {MAX_LINE}")
        return spread

    def _parse_price(self, text: str) -> float | InputError | None:
        """Return the error of a typo. A date raises: only some prices become one, which biases the rest."""
        reject_date(text, "odds")
        try:
            return self._table.numbers.parse_price(text, self._publisher.price_format)
        except InputError as error:
            return error

    def _read_book(self, row: Row, columns: tuple[int, ...]) -> tuple[float, ...] | None:
        odds = []
        for column in columns:
            price = self._table.parse_cell(row, column, self._parse_price_cached)
            if isinstance(price, InputError):
                self._warn(f"{self._table.format_error(row, column, price)}; that book was skipped")
            if not isinstance(price, float):
                return None
            odds.append(price)
        return tuple(odds) if _MIN_BOOK_SUM < sum(1 / price for price in odds) < _MAX_BOOK_SUM else None
