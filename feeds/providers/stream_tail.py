"""Reads the lines appended to a Betfair stream file."""

from ...model.ticks import Tick
from ..io.archive import ArchiveMember
from ..io.text import InputFile, WarningCallback, ignore_warning
from ..names.betfair import SPORTS_BY_EVENT_TYPE
from ..readers.betfair.index import StreamIndex
from ..readers.betfair.market_cache import StreamTickBuilder
from ..readers.betfair.messages import StreamDecoder, decode_messages


class StreamTail:
    """`file` has complete lines only, in an encoding that is compatible with ASCII."""

    def __init__(self, file: InputFile, warn: WarningCallback) -> None:
        index = StreamIndex([ArchiveMember(file.name, file.size, lambda: file)])
        self.match, _, _ = index.read_event(None, ignore_warning)  # it raises unless there is one event
        event_id = next(
            str(definition.event_id)
            for message in decode_messages(file.read_lines(), ignore_warning)
            for change in message.changes
            if (definition := change.market_definition)
            and str(definition.event_type_id) in SPORTS_BY_EVENT_TYPE
        )
        self._encoding = file.encoding
        self._decoder, self._builder = StreamDecoder(warn), StreamTickBuilder(event_id, self.match)
        self._first_ticks = list(self._builder.build_ticks(self._decoder.decode_lines(file.read_lines())))

    def read_ticks(self, data: bytes, *, is_idle: bool) -> list[Tick]:
        lines = data.decode(self._encoding, "replace").split("\n")[:-1]
        ticks, self._first_ticks = self._first_ticks, []
        return [*ticks, *self._builder.build_ticks(self._decoder.decode_lines(lines))]
