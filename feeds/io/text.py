"""An input file as bytes or as lines of text, whatever its compression and encoding."""

import codecs
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Self

lazy import charset_normalizer

from ...model.errors import InputError
from ..names.text import clean_text
from ..validation import (
    MAX_COMPRESSION_RATIO,
    MAX_FILE_BYTES,
    MAX_LINE_CHARS,
    MAX_LINES,
    MB,
    SMALL_FILE_BYTES,
    LimitExceededError,
)
from .compression import CHUNK_BYTES, decompress_chunks
from .formats import FileFormat, detect_format

type WarningCallback = Callable[[str], None]

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]+:/", re.IGNORECASE)  # `Path` collapses the second slash
_MAX_WARNINGS = 20
_MAX_PIPE_BYTES = 128 * MB
# Latin code pages cannot be told apart by a few team names, so only the most common one is a candidate.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1251", "cp1252"]


class InputFile:
    """Can be read repeatedly. A read that is given `warn` reports damage and updates `progress`."""

    def __init__(self, name: str, size: int, open_raw: Callable[[], IO[bytes]]) -> None:
        self.name = clean_text(name[-200:])
        self.size = size
        self.open_raw = open_raw
        self.progress = 0.0
        self.is_at_unterminated_line = False  # whether the latest read has reached such a last line
        self.damage = ""  # describes truncated or corrupt compressed data, once a read reaches it

    @classmethod
    def from_path(cls, path: Path) -> Self:
        if path.is_file():
            return cls(str(path), path.stat().st_size, lambda: path.open("rb"))
        with path.open("rb") as pipe:  # which can be read only once
            chunks = _limit_size(iter(lambda: pipe.read(CHUNK_BYTES), b""), _MAX_PIPE_BYTES)
            return cls.from_bytes(str(path), b"".join(chunks))

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> Self:
        return cls(name, len(data), lambda: io.BytesIO(data))

    @cached_property
    def head(self) -> bytes:
        """The first CHUNK_BYTES of the content."""
        head = b""
        for chunk in self.read_chunks():
            if len(head := head + chunk) >= CHUNK_BYTES:
                break
        return head[:CHUNK_BYTES]

    @cached_property
    def format(self) -> FileFormat:
        return detect_format(self.head)

    @cached_property
    def encoding(self) -> str:
        """Detected from a whole table, but from the head of JSON, which starts with its names."""
        content = b"".join(self.read_chunks()) if self.format is FileFormat.DELIMITED else self.head
        # The head, or a truncated file, may end inside a character.
        end = next((end for end in range(len(content) & ~1, 0, -2) if content[end - 1] < 0x80), len(content))
        best = charset_normalizer.from_bytes(
            content[:end], cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
        ).best()
        if best is None:
            raise InputError("the encoding is unknown; expected text in UTF-8, UTF-16 or a Windows code page")
        return best.encoding

    def read_chunks(self, warn: WarningCallback | None = None) -> Iterator[bytes]:
        if self.size > MAX_FILE_BYTES:
            raise LimitExceededError(f"the file is larger than the limit of {MAX_FILE_BYTES // MB:,} MB")
        max_bytes = min(max(SMALL_FILE_BYTES, MAX_COMPRESSION_RATIO * self.size), MAX_FILE_BYTES)

        def report_damage(message: str) -> None:
            self.damage = message
            if warn:
                warn(message)

        with self.open_raw() as file:
            for chunk in _limit_size(decompress_chunks(file, report_damage), max_bytes):
                if warn:
                    self.progress = min(file.tell() / max(self.size, 1), 1.0)
                yield chunk

    def read_lines(self, warn: WarningCallback | None = None) -> Iterator[str]:
        """Yield each line without its terminator."""
        return chain.from_iterable(self._read_line_batches(warn))

    def _read_line_batches(self, warn: WarningCallback | None) -> Iterator[list[str]]:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        partial_line, line_count = "", 0
        for text in chain(codecs.iterdecode(self.read_chunks(warn), self.encoding, "replace"), [""]):
            partial_line += newlines.decode(text, final=not text).replace("\ufeff", "")
            if len(partial_line) > MAX_LINE_CHARS + CHUNK_BYTES:
                raise LimitExceededError(f"a line is longer than the limit of {MAX_LINE_CHARS // MB} MB")
            *lines, partial_line = partial_line.split("\n")
            if (line_count := line_count + len(lines)) > MAX_LINES:
                raise LimitExceededError(f"the file has more than the limit of {MAX_LINES:,} lines")
            self.is_at_unterminated_line = False
            yield lines
        if partial_line and not self.damage:  # a row truncated in its last cell would look complete
            self.is_at_unterminated_line = True
            yield [partial_line]


def _limit_size(chunks: Iterable[bytes], max_bytes: int) -> Iterator[bytes]:
    total_bytes = 0
    for chunk in chunks:
        if (total_bytes := total_bytes + len(chunk)) > max_bytes:
            raise LimitExceededError(
                f"the content is larger than the limit of {max_bytes // MB:,} MB for this file"
            )
        yield chunk


def format_path_label(path: str | Path) -> str:
    """Return `path` as the prefix of a message. Raise for a URL, which may contain a password or a token."""
    if _URL.match(str(path)):
        raise InputError("expected a file, got a URL; follow it with `matchvol watch` or `matchvol record`")
    return clean_text(str(path)[-200:])


@contextmanager
def prefix_errors(prefix: str) -> Generator[None]:
    """Prepend `prefix` to the message of an `InputError`, and convert an `OSError` to one."""
    try:
        yield
    except InputError as error:
        error.args = (f"{prefix}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{prefix}: {error.strerror or error}") from None


def prefix_warnings(warn: WarningCallback, prefix: str) -> WarningCallback:
    """Return a callback that forwards at most _MAX_WARNINGS messages to `warn`, each with `prefix`."""
    count = 0

    def forward_warning(message: str) -> None:
        nonlocal count
        count += 1
        if count <= _MAX_WARNINGS + 1:
            warn(f"{prefix}: {message if count <= _MAX_WARNINGS else 'further warnings are not shown'}")

    return forward_warning


def ignore_warning(message: str) -> None:
    """The `WarningCallback` of a look-ahead, whose warnings the main read repeats."""
