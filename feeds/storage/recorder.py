"""Appends ticks to a recording, so that a kill at any moment loses at most the tick being written.

Each line is a gzip member of its own, written in one call: the file is valid after every tick.
"""

import os
import time
from collections import deque
from compression import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ...model.errors import InputError
from ...model.ticks import Match, Tick
from ..directories import get_recordings_directory
from ..io.compression import CHUNK_BYTES, GZIP_MAGIC
from ..io.text import ignore_warning
from ..names.text import normalize_name
from ..validation import MB
from .recording import RecordingDecoder, RecordingEncoder
from .schema import encode_match

_MAX_PENDING_BYTES = 20 * MB  # buffered while the disk is full: enough for several matches
_SYNC_INTERVAL_SECONDS = 10.0  # bounds the data lost in a power failure
_SYNC_EXECUTOR = ThreadPoolExecutor(thread_name_prefix="fsync")  # a slow disk must not block the UI


class RecordingLockedError(InputError):
    """Another process is writing this recording."""


def get_recording_path(match: Match) -> Path:
    """Return a path from the kick-off's UTC date and the teams, so that a restart finds the same file."""
    day = datetime.fromtimestamp(time.time() if match.kickoff is None else match.kickoff, UTC)
    home, away = (_slugify_name(team) for team in (match.home, match.away))
    return get_recordings_directory() / f"{day:%Y-%m-%d}-{home}-v-{away}.jsonl.gz"


def _slugify_name(team: str) -> str:
    truncated = normalize_name(team).encode()[:80].decode(errors="ignore")  # file systems count bytes
    return "-".join(truncated.split()) or "team"


class Recorder:
    """A context manager. A disk error is not raised: it sets `error`, and the next call retries the write."""

    def __init__(self, path: Path, match: Match) -> None:
        self.path = path
        self.match = match
        self.existing_ticks: list[Tick] = []
        self.error: str | None = None
        self._resources = ExitStack()
        self._file: FileIO | None = None
        self._intact_bytes = 0
        self._pending_header = b""
        self._pending_lines: deque[bytes] = deque()  # compressed, one for each tick
        self._pending_bytes = 0
        self._discarded_count = 0
        self._has_appended = False  # until then, the file is not repaired: the caller may yet reject it
        self._encoder = RecordingEncoder()
        self._last_sync_time = time.monotonic()
        self._sync_future: Future[None] | None = None

    @property
    def unwritten_count(self) -> int:
        """The number of appended ticks that are not in the file."""
        return self._has_appended * (self._discarded_count + len(self._pending_lines))

    def __enter__(self) -> Self:
        try:
            self.existing_ticks = self._open_file()
        except OSError as error:
            self._set_error(error)
        self._encoder = RecordingEncoder(len(self.existing_ticks))
        if self._file and not self.existing_ticks:
            self._flush_pending()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._has_appended or not self._intact_bytes:
            self._flush_pending()
        try:
            self._finish_sync()
            if self._file:
                os.fsync(self._file.fileno())
        except OSError as error:
            self._set_error(error)
        with suppress(OSError):
            self._resources.close()

    def append_tick(self, tick: Tick) -> None:
        """`tick` must have been through `sanitize_tick`, or a replay may skip it."""
        self._has_appended = True
        if self._pending_bytes < _MAX_PENDING_BYTES:
            self._pending_lines.append(line := _compress_line(self._encoder.encode_line(tick)))
            self._pending_bytes += len(line)
        else:
            self._discarded_count += 1
        self._flush_pending()

    def _open_file(self) -> list[Tick]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as resources:
            # The operating system releases this lock when the process exits, even if it is killed.
            lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=0, thread_local=False)
            try:
                resources.enter_context(lock)
            except Timeout:
                raise RecordingLockedError(f"another matchvol is already recording to {self.path}") from None
            file = resources.enter_context(self.path.open("a+b", buffering=0))
            ticks = self._recover_ticks(file)
            self._file, self._resources = file, resources.pop_all()
        return ticks

    def _recover_ticks(self, file: FileIO) -> list[Tick]:
        file.seek(0)
        magic = file.read(len(GZIP_MAGIC))
        file.seek(0)
        decoder = RecordingDecoder(ignore_warning)
        ticks = []
        if GZIP_MAGIC.startswith(magic):
            while data := file.read(CHUNK_BYTES):
                ticks += decoder.decode_ticks(data)
        self._intact_bytes = decoder.intact_bytes or 0
        damaged_bytes = file.seek(0, os.SEEK_END) - self._intact_bytes
        stored_match = decoder.match
        header = _compress_line(encode_match(self.match) + b"\n")
        file.seek(0)
        # Without one complete member, the file is this recorder's only if it is the start of `header`.
        if not (stored_match if self._intact_bytes else header.startswith(file.read(len(header) + 1))):
            raise InputError(f"{self.path} is not a recording that can be appended to; choose another name")
        if stored_match and _slugify_teams(stored_match) != _slugify_teams(self.match):
            raise InputError(
                f"{self.path} records {stored_match.home} v {stored_match.away}; choose another name"
            )
        # A truncated member may contain complete lines. They are rewritten, since its bytes are dropped.
        intact_count = self._count_intact_ticks(file) if damaged_bytes else len(ticks)
        lines = [
            _compress_line(line)
            for line in map(RecordingEncoder(intact_count).encode_line, ticks[intact_count:])
        ]
        self._pending_header = b"" if self._intact_bytes else header
        self._pending_lines.extendleft(reversed(lines))
        self._pending_bytes += sum(map(len, lines))
        return ticks

    def _count_intact_ticks(self, file: FileIO) -> int:
        file.seek(0)
        return len(RecordingDecoder(ignore_warning).decode_ticks(file.read(self._intact_bytes)))

    def _flush_pending(self) -> None:
        try:
            if self._file is None:
                self._open_file()
            assert self._file
            if os.fstat(self._file.fileno()).st_size > self._intact_bytes:
                self._file.truncate(self._intact_bytes)
            self._write_line(self._file, self._pending_header)
            self._pending_header = b""
            while self._pending_lines:
                self._write_line(self._file, self._pending_lines[0])
                self._pending_bytes -= len(self._pending_lines.popleft())
            if self._sync_future and self._sync_future.done():
                self._finish_sync()
            if not self._sync_future and time.monotonic() - self._last_sync_time >= _SYNC_INTERVAL_SECONDS:
                self._last_sync_time = time.monotonic()
                self._sync_future = _SYNC_EXECUTOR.submit(os.fsync, self._file.fileno())
            self.error = None
        except (OSError, InputError) as error:
            self._set_error(error)

    def _write_line(self, file: FileIO, line: bytes) -> None:
        """Write all of `line`, or else none of it."""
        written = 0
        try:
            while written < len(line):
                written += file.write(line[written:])
        except OSError:
            file.truncate(self._intact_bytes)
            raise
        self._intact_bytes += written

    def _finish_sync(self) -> None:
        """Wait for the running `fsync`, and raise its error."""
        future, self._sync_future = self._sync_future, None
        if future:
            future.result()

    def _set_error(self, error: Exception) -> None:
        self.error = f"can't record: {getattr(error, 'strerror', None) or error}"


def _compress_line(line: bytes) -> bytes:
    compressor = zlib.compressobj(9, wbits=31, strategy=zlib.Z_FILTERED)  # digits have few long matches
    return compressor.compress(line) + compressor.flush()


def _slugify_teams(match: Match) -> tuple[str, str]:
    return _slugify_name(match.home), _slugify_name(match.away)
