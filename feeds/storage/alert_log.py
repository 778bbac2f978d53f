"""The log of alerts, stored as one JSON object a line."""

from collections import deque
from contextlib import suppress

import msgspec

from ..directories import get_data_directory

MAX_LOADED_ENTRIES = 1000


class LogEntry(msgspec.Struct, frozen=True):
    time: float  # when the alert was shown, in Unix seconds
    match: str
    clock: str
    message: str
    live: bool


class AlertLog:
    def __init__(self) -> None:
        self.path = get_data_directory() / "alerts.jsonl"
        self.entries = deque[LogEntry](maxlen=MAX_LOADED_ENTRIES)  # newest first
        self.error = ""  # why the last entry, or a typed rule, is only in memory
        with suppress(OSError), self.path.open("rb") as file:
            for line in deque(file, MAX_LOADED_ENTRIES):
                with suppress(msgspec.DecodeError, UnicodeError):  # a killed process may leave a partial line
                    self.entries.appendleft(msgspec.json.decode(line, type=LogEntry))

    def append_entry(self, entry: LogEntry) -> None:
        self.entries.appendleft(entry)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                separator = b"" if file.read(1) in b"\n" else b"\n"  # ends a partial line
                file.write(separator + msgspec.json.encode(entry) + b"\n")
            self.error = ""
        except OSError as error:
            self.error = f"cannot write {self.path}: {error.strerror}"
