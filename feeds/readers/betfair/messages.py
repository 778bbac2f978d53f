"""Decoding Betfair's market change messages into changes that need no further protocol state."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ...io.text import WarningCallback
from ...names.text import clean_text
from ...validation import MAX_QUOTES, MAX_TIMESTAMP

_MAX_REQUESTED_CONFLATION_MS = 120_000  # Betfair imposes 180,000 on a delayed key
_STATUS_LAGGING = 503


class RunnerDefinition(Struct, rename="camel"):
    id: int
    hc: float | None = None
    name: str | None = None
    status: str = "ACTIVE"
    sort_priority: int = 0


class MarketDefinition(Struct, rename="camel"):
    event_id: str | int = ""
    event_type_id: str | int = "1"
    event_name: str | None = None
    market_type: str | None = None
    name: str | None = None
    status: str = "OPEN"
    version: int = 0
    in_play: bool = False
    market_time: datetime | None = None
    market_base_rate: Annotated[float, Meta(ge=0, lt=100)] | None = None  # percent
    regulators: list[str] | None = None
    runners: Annotated[list[RunnerDefinition], Meta(max_length=MAX_QUOTES)] = []


class RunnerChange(Struct, gc=False):
    id: int
    hc: float | None = None
    ltp: float | None = None
    atb: list[tuple[float, float]] | None = None  # price, size
    atl: list[tuple[float, float]] | None = None
    bdatb: list[tuple[float, float, float]] | None = None  # level, price, size
    bdatl: list[tuple[float, float, float]] | None = None
    batb: list[tuple[float, float, float]] | None = None
    batl: list[tuple[float, float, float]] | None = None


class MarketChange(Struct, rename="camel"):
    id: str
    img: bool | None = None  # replaces the market's prices
    market_definition: MarketDefinition | None = None
    rc: list[RunnerChange] | None = None


class StreamMessage(Struct, rename="camel"):
    pt: Annotated[float, Meta(ge=0, le=MAX_TIMESTAMP * 1000)] | None = None  # milliseconds
    mc: list[MarketChange] | None = None
    ct: str | None = None
    segment_type: str | None = None
    conflate_ms: float | None = None
    status: int | None = None


class TimedChanges(NamedTuple):
    time: float
    changes: list[MarketChange]
    is_delayed: bool


_decode_message = msgspec.json.Decoder(StreamMessage, strict=False).decode


def decode_messages(lines: Iterable[str], warn: WarningCallback) -> Iterator[TimedChanges]:
    return StreamDecoder(warn).decode_lines(lines, is_final=True)


class StreamDecoder:
    """Decodes one stream in any number of parts. A change to the subscription becomes one to each market."""

    def __init__(self, warn: WarningCallback) -> None:
        self._warn = warn
        self._market_ids: dict[str, None] = {}
        self._last_time, self._is_conflated, self._was_delayed = 0.0, False, False
        self._first_segment: StreamMessage | None = None
        self._line_number = 0

    def decode_lines(self, lines: Iterable[str], *, is_final: bool = False) -> Iterator[TimedChanges]:
        for time, message in self._join_segments(lines, is_final):
            changes = _drop_old_copies(message.mc or [])
            if message.conflate_ms is not None:
                self._is_conflated = message.conflate_ms > _MAX_REQUESTED_CONFLATION_MS
            is_delayed = self._is_conflated or message.status == _STATUS_LAGGING
            if time < self._last_time:  # another file was appended to this one
                self._market_ids.clear()
            is_image = message.ct == "SUB_IMAGE"
            if is_image or is_delayed != self._was_delayed:
                changes[:0] = [MarketChange(market_id, img=is_image) for market_id in self._market_ids]
            self._market_ids |= {change.id: None for change in changes}
            self._last_time, self._was_delayed = time, is_delayed
            if changes:
                yield TimedChanges(time, changes, is_delayed)

    def _join_segments(self, lines: Iterable[str], is_final: bool) -> Iterator[tuple[float, StreamMessage]]:
        """Yield each complete message with its time in seconds."""
        for line in lines:
            self._line_number += 1
            if not line or line.isspace():
                continue
            try:
                message = _decode_message(line)
            except (msgspec.DecodeError, RecursionError) as error:
                self._warn(f"line {self._line_number} was skipped: {clean_text(str(error))}")
                continue
            if message.segment_type == "SEG_START":
                self._first_segment = message
                continue
            if self._first_segment:
                self._first_segment.mc = (self._first_segment.mc or []) + (message.mc or [])
                if message.segment_type != "SEG_END" and message.ct == self._first_segment.ct:
                    continue
                self._first_segment.pt = message.pt or self._first_segment.pt
                message, self._first_segment = self._first_segment, None
            if message.pt is not None:
                yield message.pt / 1000, message
            elif message.mc:
                self._warn(f"line {self._line_number} was skipped: expected its time under the key pt")
        if is_final and self._first_segment and self._first_segment.pt is not None:
            yield self._first_segment.pt / 1000, self._first_segment


def _drop_old_copies(changes: list[MarketChange]) -> list[MarketChange]:
    """An image has two copies of a market that moved to a new event. The higher `version` is current."""
    versions: dict[str, int] = {}
    for change in changes:
        if definition := change.market_definition:
            versions[change.id] = max(definition.version, versions.get(change.id, 0))
    return [
        change
        for change in changes
        if not change.market_definition or change.market_definition.version >= versions[change.id]
    ]
