"""The recording format: a line for the match, then a line of tick JSON for each tick.

A book that differs from its last only in its numbers is stored as a delta. Lines are numbered, so
that a delta is never applied to the wrong book, and a keyframe periodically stores every book in full.
"""

from collections.abc import Callable, Iterable
from compression import gzip
from pathlib import Path
from typing import Annotated, Final, Literal, NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from ...model.errors import InputError
from ...model.ticks import Book, Match, Quote, Tick
from ..io.compression import GZIP_MAGIC, GzipMemberDecoder
from ..io.text import WarningCallback
from ..validation import MAX_BOOKS, MAX_LINE_CHARS, MAX_SIZE, MB, LimitExceededError
from . import schema
from .depth import decode_depth, encode_depth
from .sanitization import sanitize_tick
from .schema import Odds, Seconds, TickFields, WireBook, WireMatch

KEYFRAME_INTERVAL_TICKS = 60  # bounds the ticks lost to one corrupt line
MIN_KEYFRAME_INTERVAL_SECONDS = 30.0  # at several ticks a second, keyframes would be most of the file
_MIN_SIZES_FOR_CENTS = 100  # changed sizes per line
_UNCHANGED: Final = ""
Unchanged = Literal[""]
Size = Annotated[float, msgspec.Meta(ge=0, le=100 * MAX_SIZE)]  # possibly in hundredths


class BookDelta(NamedTuple):
    """A column is empty if nothing in it has changed, and otherwise has an entry for each quote."""

    id: int
    time: Seconds | Unchanged | None = None  # unchanged: the same as the tick's
    back_size: tuple[Size | Unchanged | None, ...] = ()
    lay_size: tuple[Size | Unchanged | None, ...] = ()
    back: tuple[Odds | Unchanged | None, ...] = ()
    lay: tuple[Odds | Unchanged | None, ...] = ()
    price: tuple[Odds | Unchanged | None, ...] = ()
    quote_time: tuple[Seconds | Unchanged | None, ...] = ()


class RecordingLine(TickFields):
    n: int | None = None
    cents: bool = False  # the sizes in its deltas are hundredths, which compress better
    books: list[WireBook | BookDelta] = msgspec.field(default_factory=list)
    depth: dict[int, list[float]] = msgspec.field(default_factory=dict)  # edits, by index in `books`
    matchvol: int | None = None
    match: WireMatch | None = None


class RecordingEncoder:
    def __init__(self, tick_count: int = 0) -> None:
        self._tick_count = tick_count
        self._keyframe_time = 0.0
        self._books: dict[tuple[str, str, str], tuple[int, Book]] = {}

    def encode_line(self, tick: Tick) -> bytes:
        """Return the line for `tick`, including its newline."""
        is_recent = tick.time and 0 <= tick.time - self._keyframe_time < MIN_KEYFRAME_INTERVAL_SECONDS
        if self._tick_count % KEYFRAME_INTERVAL_TICKS == 0 and not is_recent:
            self._books.clear()
            self._keyframe_time = tick.time or 0.0
        self._tick_count += 1
        line = schema.copy_tick_fields(tick, RecordingLine)
        line.n = self._tick_count
        for index, book in enumerate(tick.books):
            key = book.venue, book.market, book.part
            book_id, last = self._books.get(key, (len(self._books), None))
            self._books[key] = book_id, book
            line.books.append(stored := self._encode_book(book, book_id, last, tick.time))
            if edits := encode_depth(
                last.quotes if last and isinstance(stored, BookDelta) else (), book.quotes
            ):
                line.depth[index] = edits
        return schema.encode(_convert_to_cents(line)) + b"\n"

    def _encode_book(
        self, book: Book, book_id: int, last: Book | None, tick_time: float | None
    ) -> WireBook | BookDelta:
        if last is None or replace(last, quotes=book.quotes, time=book.time) != book:
            return schema.to_wire_book(book, book_id)
        time: float | Unchanged | None = (
            _UNCHANGED if book.time == tick_time and tick_time is not None else book.time
        )
        if last.quotes == book.quotes:
            return BookDelta(book_id, time)
        if [quote.bet for quote in last.quotes] != [quote.bet for quote in book.quotes]:
            return schema.to_wire_book(book, book_id)
        _, back, lay, price, back_size, lay_size, times, _, _ = (
            _diff_column(old, new) for old, new in zip(_get_columns(last), _get_columns(book), strict=True)
        )
        return BookDelta(book_id, time, back_size, lay_size, back, lay, price, times)


def _convert_to_cents(line: RecordingLine) -> RecordingLine:
    """Convert `line` only if it has many sizes and all of them round-trip exactly."""
    deltas = [book for book in line.books if isinstance(book, BookDelta)]
    sizes = [size for book in deltas for size in book.back_size + book.lay_size if size]
    if len(sizes) < _MIN_SIZES_FOR_CENTS or any(round(100 * size) / 100 != size for size in sizes):
        return line
    books = [_convert_sizes(book, lambda size: round(100 * size)) for book in line.books]
    return replace(line, cents=True, books=books)


def _convert_sizes(book: WireBook | BookDelta, convert: Callable[[float], float]) -> WireBook | BookDelta:
    if isinstance(book, WireBook):
        return book
    back, lay = (
        tuple([size and convert(size) for size in sizes]) for sizes in (book.back_size, book.lay_size)
    )
    return book._replace(back_size=back, lay_size=lay)


def _diff_column(old: tuple, new: tuple) -> tuple:
    return () if old == new else tuple([_UNCHANGED if a == b else b for a, b in zip(old, new, strict=True)])


def _get_columns(book: Book) -> list[tuple]:
    return list(zip(*map(astuple, book.quotes), strict=True))


class RecordingDecoder:
    """Decodes a recording, or unnumbered lines of tick JSON, incrementally. Invalid lines are skipped."""

    def __init__(self, warn: WarningCallback) -> None:
        self.match: Match | None = None  # set by the header line
        self._warn = warn
        self._books: dict[int, Book] = {}
        self._line_number = 0
        self._tick_count = 0
        self._is_awaiting_keyframe = False
        self._magic = b""
        self._gzip: GzipMemberDecoder | None = None
        self._partial_line = b""

    @property
    def intact_bytes(self) -> int | None:
        """The length of the complete gzip members fed so far; None if the data is not gzip."""
        return self._gzip.intact_bytes if self._gzip else None

    def decode_ticks(self, data: bytes) -> list[Tick]:
        """Return the ticks that `data` completes. It is the next part of a UTF-8 file, gzipped or not."""
        if len(self._magic) < len(GZIP_MAGIC):
            data = self._magic + data
            self._magic = data[: len(GZIP_MAGIC)]
            if len(data) < len(GZIP_MAGIC):
                return []
            self._gzip = GzipMemberDecoder(self._warn) if self._magic == GZIP_MAGIC else None
        ticks: list[Tick] = []
        for chunk in self._gzip.feed(data) if self._gzip else [data]:
            *lines, self._partial_line = (self._partial_line + chunk).split(b"\n")
            if len(self._partial_line) > MAX_LINE_CHARS:
                raise LimitExceededError(f"a line is longer than the limit of {MAX_LINE_CHARS // MB} MB")
            ticks += filter(None, (self.decode_line(line.decode("utf-8-sig", "replace")) for line in lines))
        return ticks

    def decode_line(self, text: str) -> Tick | None:
        """Return None for a header line, a blank line or an invalid one."""
        self._line_number += 1
        if not text or text.isspace():
            return None
        try:
            return self._read_line(schema.decode_json(text, RecordingLine))
        except LimitExceededError:
            raise
        except InputError as error:
            if self.match is None and '"sport"' in text:  # the ticks would be priced as football
                raise InputError(f"line {self._line_number} names the match, but is {error}") from None
            self._warn(f"line {self._line_number} was skipped: {error}")
            return None

    def _read_line(self, line: RecordingLine) -> Tick | None:
        schema.validate_version(line.matchvol or schema.VERSION)
        if line.match:
            match = schema.read_match(line.match)
            if self.match and (match.home, match.away) != (self.match.home, self.match.away):
                raise LimitExceededError(
                    f"line {self._line_number} starts another match, {match.home} v {match.away}; "
                    "expected one match per file"
                )
            self.match = self.match or match
        if line.time is None and not line.books and line.n is None:
            if not line.match and line.matchvol is None:
                raise InputError("expected the key time, books or match")
            return None
        if line.n is not None and line.n != self._tick_count + 1:
            self._books.clear()
        match = self.match or Match()
        if line.cents:
            line.books = [_convert_sizes(book, lambda cents: cents / 100) for book in line.books]
        try:
            books = tuple([self._read_book(line, index, match) for index in range(len(line.books))])
        except KeyError:
            if not self._is_awaiting_keyframe:
                self._warn(f"from line {self._line_number}, ticks were skipped: they depend on a lost line")
            self._is_awaiting_keyframe, self._tick_count = True, -1
            return None
        tick = schema.read_tick(line, books, match)
        self._is_awaiting_keyframe = False
        self._tick_count = self._tick_count if line.n is None else line.n
        return tick

    def _read_book(self, line: RecordingLine, index: int, match: Match) -> Book:
        old_quotes: tuple[Quote, ...] = ()
        if isinstance(stored := line.books[index], WireBook):
            book = schema.read_book(stored, match)
        else:
            old_quotes = (last := self._books[stored.id]).quotes
            time = schema.to_timestamp(line.time) if isinstance(stored.time, str) else stored.time
            book = replace(last, quotes=_apply_delta(stored, old_quotes), time=time)
        if (quotes := decode_depth(old_quotes, book.quotes, line.depth.get(index, ()))) is not book.quotes:
            book = replace(book, quotes=quotes)
        if stored.id is not None and 0 <= stored.id < MAX_BOOKS and line.n is not None:
            self._books[stored.id] = book
        return book


def _apply_delta(delta: BookDelta, quotes: tuple[Quote, ...]) -> tuple[Quote, ...]:
    columns = delta.back, delta.lay, delta.price, delta.back_size, delta.lay_size, delta.quote_time
    rows: dict[int, list] = {}
    for field_index, column in enumerate(columns, 1):
        if column and len(column) != len(quotes):
            raise InputError(f"the delta of book {delta.id} has {len(column)} values, expected {len(quotes)}")
        for index, value in enumerate(column):
            if value != _UNCHANGED:
                if index not in rows:
                    rows[index] = list(astuple(quotes[index]))
                rows[index][field_index] = value
    if not rows:
        return quotes
    return tuple([Quote(*rows[index]) if index in rows else quote for index, quote in enumerate(quotes)])


def write_recording(path: Path, match: Match, ticks: Iterable[Tick]) -> None:
    """Write a complete recording atomically. The same `ticks` always give the same bytes."""
    encoder = RecordingEncoder()
    lines = [encoder.encode_line(sanitize_tick(tick, match)) for tick in ticks]
    temporary_path = path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path.write_bytes(
        gzip.compress(b"".join([schema.encode_match(match), b"\n", *lines]), 9, mtime=0)
    )
    temporary_path.replace(path)
