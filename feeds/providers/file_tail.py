"""A file that another process is still writing."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from ...model.errors import InputError
from ..io.formats import FileFormat
from ..io.text import InputFile
from ..names.text import clean_text
from ..source import open_source
from ..storage.recording import RecordingDecoder
from ..transport.errors import FeedError, RefusedError
from ..transport.http import HttpClient
from ..validation import MAX_FILE_BYTES, MB, NoPricesError
from .credentials import FeedSettings
from .tick_source import TickBatch, TickSource
lazy from .stream_tail import StreamTail
lazy from .table_tail import TableTail

MIN_IDLE_SECONDS = 1.5  # without a write, after which a table's last tick is considered complete
MAX_RELOAD_CPU_SHARE = 0.1
COMPARED_BYTES = 4096
SMALL_TABLE_BYTES = MB // 20  # up to which a table's schema is inferred again on every change
MAX_SCHEMA_BYTES = MB  # up to which it is inferred again whenever the table has doubled


class FileTailSource(TickSource):
    """Reads only what was appended. A compressed or UTF-16 table or stream is reloaded instead."""

    kind = "file"

    def __init__(self, http: HttpClient, location: str, settings: FeedSettings | None = None) -> None:
        self.path = Path(location)
        self.title = clean_text(self.path.name)
        super().__init__(http, location, settings)
        self._inode: int | None = None
        self._offset = self._reloaded_size = 0
        self._last_bytes = b""  # before `_offset`; if they change, the file was rewritten
        self._decoder: RecordingDecoder | None = None
        self._line_reader: TableTail | StreamTail | None = None
        self._schema_bytes = 0  # the size of the table when its schema was inferred
        self._last_tick_batch = TickBatch([])  # withheld while rows may still be appended to it
        self._next_reload_time = 0.0  # monotonic

    async def read_batch(self, since: float | None) -> TickBatch:
        try:
            return await asyncio.to_thread(self._read_file)
        except FeedError:
            raise
        except InputError as error:  # a limit is exceeded, or the content can't be decompressed
            raise RefusedError(f"{self.title}: {error}") from None
        except OSError as error:
            raise FeedError(f"{self.title}: {error.strerror}") from None

    def _read_file(self) -> TickBatch:
        stat = self.path.stat()
        is_idle = time.time() - stat.st_mtime > self.http.timing.scale_interval(MIN_IDLE_SECONDS)
        if stat.st_ino != self._inode or stat.st_size < self._reloaded_size or self._is_rewritten():
            self._inode, self._decoder, self._line_reader = stat.st_ino, None, None
            self._offset, self._reloaded_size, self._last_bytes = 0, 0, b""
        if self._offset == 0 and self._reloaded_size < min(stat.st_size, SMALL_TABLE_BYTES):
            self._choose_reader(InputFile.from_path(self.path))
        if self._decoder:
            is_appended, data = self._offset > 0, self._read_appended()
            ticks = self._decoder.decode_ticks(data)
            self.match = self.match or self._decoder.match
            return TickBatch(ticks, is_appended=is_appended)
        if self._line_reader:
            return self._read_lines(self._line_reader, is_idle)
        if stat.st_size > self._reloaded_size:
            return self._reload_file(stat.st_size)
        return self._last_tick_batch if is_idle else TickBatch([])

    def _choose_reader(self, file: InputFile) -> None:
        is_utf_16 = b"\0" in file.head
        if file.format is FileFormat.TICK_JSON:
            self._decoder = RecordingDecoder(self._report_warning)
        elif file.format in (FileFormat.DELIMITED, FileFormat.BETFAIR_STREAM) and not is_utf_16:
            data = self._read_appended(has_whole_lines=True)
            with suppress(InputError):  # reloading reports it
                if data and data.startswith(file.head[: len(data)]):  # not compressed
                    reader_class = TableTail if file.format is FileFormat.DELIMITED else StreamTail
                    self._line_reader = reader_class(
                        InputFile.from_bytes(self.title, data), self._report_warning
                    )
                    self.match, self._schema_bytes = self.match or self._line_reader.match, len(data)
            if not self._line_reader:
                self._offset, self._last_bytes = 0, b""

    def _is_rewritten(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(self._offset - len(self._last_bytes))
            return file.read(len(self._last_bytes)) != self._last_bytes

    def _read_appended(self, *, has_whole_lines: bool = False) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            data = file.read(MAX_FILE_BYTES)
        data = data[: data.rfind(b"\n") + 1] if has_whole_lines else data
        self._offset, self._last_bytes = self._offset + len(data), (self._last_bytes + data)[-COMPARED_BYTES:]
        return data

    def _read_lines(self, reader: TableTail | StreamTail, is_idle: bool) -> TickBatch:
        data = self._read_appended(has_whole_lines=True)
        size = self._offset
        is_schema_due = size <= SMALL_TABLE_BYTES or 2 * self._schema_bytes <= size <= MAX_SCHEMA_BYTES
        if data and is_schema_due and isinstance(reader, TableTail):
            with self.path.open("rb") as file:
                reader.update_schema(InputFile.from_bytes(self.title, file.read(size)))
            self._schema_bytes = size
        is_complete = is_idle and size == self.path.stat().st_size
        return TickBatch(reader.read_ticks(data, is_idle=is_complete), is_appended=True)

    def _reload_file(self, size: int) -> TickBatch:
        start_time = time.monotonic()
        if start_time < self._next_reload_time:
            return TickBatch([])
        with self.path.open("rb") as file:
            file.seek(size - 1)
            has_complete_line = file.read(1) in b"\r\n\0"
        try:
            source = open_source(self.path, warn=self._report_warning)
            ticks = list(source.ticks)
        except InputError as error:
            if size < MB and (not has_complete_line or isinstance(error, NoPricesError)):  # it has just begun
                return TickBatch([])
            raise (FeedError if self.match else RefusedError)(str(error)) from None
        self.match, self._reloaded_size = self.match or source.match, size
        self._last_tick_batch = TickBatch(ticks[-1:] if has_complete_line else [])
        self._next_reload_time = start_time + (time.monotonic() - start_time) / MAX_RELOAD_CPU_SHARE
        return TickBatch(ticks[:-1])

    def _report_warning(self, message: str) -> None:
        message = message.removeprefix(f"{self.path}: ")
        if "skipped" in message:
            self.report_skip("invalid record", message)
        else:
            self.health.note = message
