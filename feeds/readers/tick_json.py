"""Reading a file of tick JSON: a recording, one tick per line, an array of such lines, or a saved reply."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from ...model.errors import InputError
from ...model.ticks import Match, Tick
from ..io.text import InputFile, WarningCallback, ignore_warning
from ..storage.recording import RecordingDecoder
from ..storage.schema import decode_reply
from ..validation import MAX_REPLY_BYTES, MB, LimitExceededError, NoPricesError
from .ordering import order_by_time


def read_tick_json(file: InputFile, warn: WarningCallback) -> tuple[Match, Iterator[Tick]]:
    first_lines = list(islice(filter(None, map(str.strip, file.read_lines())), 2))
    first_line = first_lines[0] if first_lines else ""
    if '"sigma_iv":' in first_line:
        raise InputError("expected ticks, got exported snapshots, which have no prices to replay")
    if b'"mcm"' in file.head:
        raise InputError("expected one Betfair message per line, got a JSON array or indented JSON")
    if first_line.startswith("["):
        lines = _split_array(_read_document(file, warn))
        return _read_lines(lambda _: lines, warn)
    if '"ticks":' in first_line or (first_line.startswith("{") and first_line.endswith((",", "[", "{"))):
        match, ticks = decode_reply(_read_document(file, warn))
        return match or Match(), _order_ticks(ticks, ticks, warn)
    # A recording numbers its lines, and replays them in the order in which they were seen live.
    return _read_lines(
        file.read_lines, warn, is_recording=any(re.search('"n":1[,}]', line) for line in first_lines)
    )


def _read_lines(
    read_lines: Callable[[WarningCallback | None], Iterable[str]],
    warn: WarningCallback,
    is_recording: bool = False,
) -> tuple[Match, Iterator[Tick]]:
    last_warning = ""

    def forward_warning(message: str) -> None:
        nonlocal last_warning
        last_warning = message
        warn(message)

    decoder = RecordingDecoder(forward_warning)
    ticks: Iterator[Tick] = filter(None, map(decoder.decode_line, read_lines(warn)))
    if not is_recording:
        lookahead = map(RecordingDecoder(ignore_warning).decode_line, read_lines(None))
        ticks = _order_ticks(ticks, filter(None, lookahead), warn)
    first_ticks = list(islice(ticks, 1))  # the header line precedes it
    if not first_ticks and last_warning:
        raise NoPricesError(f"no line is a valid tick; {last_warning}")
    return decoder.match or Match(), chain(first_ticks, ticks)


def _order_ticks(ticks: Iterable[Tick], lookahead: Iterable[Tick], warn: WarningCallback) -> Iterator[Tick]:
    lookahead = iter(lookahead)
    first_ticks = list(islice(lookahead, 2))
    if first_ticks[1:] and all(each.time is each.minute is None and not each.label for each in first_ticks):
        warn("the first ticks have neither the key time nor the key minute, so the match clock is unknown")
    lookahead = chain(first_ticks, lookahead)
    timed_ticks = order_by_time(
        _attach_times(ticks), lambda pair: pair[0], (time for time, _ in _attach_times(lookahead))
    )
    return (tick for _, tick in timed_ticks)


def _attach_times(ticks: Iterable[Tick]) -> Iterator[tuple[float, Tick]]:
    """A tick without a time stays after its predecessor."""
    time = 0.0
    for tick in ticks:
        time = tick.time or time
        yield time, tick


def _read_document(file: InputFile, warn: WarningCallback) -> str:
    if sum(map(len, file.read_chunks())) > MAX_REPLY_BYTES:
        raise LimitExceededError(
            f"the JSON document exceeds the limit of {MAX_REPLY_BYTES // MB} MB; write one tick per line"
        )
    return "\n".join(file.read_lines(warn))


def _split_array(text: str) -> list[str]:
    try:
        return list(map(json.dumps, json.loads(text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid tick JSON: {error}") from None
