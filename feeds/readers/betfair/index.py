"""Indexes the events in Betfair stream files, and reads the chosen one."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC
from functools import cache, partial
from operator import attrgetter
from pathlib import PurePosixPath
from typing import NamedTuple

from ....model.errors import InputError
from ....model.ticks import Match, Tick
from ...io.archive import ArchiveMember
from ...io.formats import FileFormat
from ...io.text import InputFile, WarningCallback, ignore_warning, prefix_warnings
from ...names.betfair import SPORTS_BY_EVENT_TYPE
from ...names.teams import parse_match_title
from ...names.text import clean_text, quote_text
from ...validation import MAX_TIMESTAMP, MB, LimitExceededError, NoPricesError, sanitize_number
from ..event_choice import EventChoice, choose_event, format_skipped_event
from ..ordering import order_by_time
from .market_cache import build_ticks
from .messages import MarketDefinition, TimedChanges, decode_messages

_STATUSES = "INACTIVE OPEN SUSPENDED CLOSED ACTIVE WINNER LOSER PLACED REMOVED REMOVED_VACANT HIDDEN".split()  # noqa: SIM905
_MAX_JITTER_SECONDS = 5.0  # by which a message may be out of order
_LOOKAHEAD_CHARS = 4 * MB  # searched for events, in all files together
_MIN_LOOKAHEAD_CHARS = MB // 10  # per file, unless a definition comes sooner
_PUBLISH_TIME = re.compile(r'"pt": ?(\d{1,15})')


class _IndexedEvent(NamedTuple):
    definition: MarketDefinition  # of its first market
    members: list[ArchiveMember]
    market_ids: set[str]


class StreamIndex:
    def __init__(self, members: list[ArchiveMember]) -> None:
        self._members = members
        self._index_events = cache(partial(_index_events, members))

    def read_event(
        self, event: str | None, warn: WarningCallback
    ) -> tuple[Match, Iterator[Tick], Callable[[], float]]:
        """Return the match that `event` selects, its ticks, and a function that gives the fraction read."""
        events = self._index_events(_LOOKAHEAD_CHARS // max(len(self._members), 1))
        if len(self._members) == 1 and (len(events) != 1 or event is not None):
            events = self._index_events(math.inf)
        if not events:
            advice = "; pass a file of any other format on its own" if self._members[1:] else ""
            raise NoPricesError(f"there is no Betfair market of a supported sport{advice}")
        definition, members, market_ids = events[choose_event(list(events), event)]
        event_id, match = str(definition.event_id), _build_match(definition)
        files = list(_load_members(members, warn))
        streams = [
            _read_messages(file, prefix_warnings(warn, file.name) if files[1:] else warn) for file in files
        ]
        messages: Iterable[TimedChanges] = heapq.merge(*streams, key=attrgetter("time"))
        if not event:
            messages = _warn_of_other_events(messages, event_id, market_ids, warn)
        total_size = sum(file.size for file in files) or 1
        ticks = build_ticks(messages, event_id, match)
        return match, ticks, lambda: sum(file.progress * file.size for file in files) / total_size


def _load_members(members: list[ArchiveMember], warn: WarningCallback) -> Iterator[InputFile]:
    """Skip an unreadable member with a warning."""
    for member in members:
        try:
            file = member.load()
            _ = file.encoding
        except LimitExceededError:
            raise
        except InputError as error:
            warn(f"{clean_text(member.name)} was skipped: {error}")
        else:
            yield file


def _read_messages(file: InputFile, warn: WarningCallback) -> Iterator[TimedChanges]:
    times = (int(found[1]) / 1000 for found in map(_PUBLISH_TIME.search, file.read_lines()) if found)
    messages = _warn_of_unknown_statuses(decode_messages(file.read_lines(warn), warn), warn)
    return order_by_time(messages, attrgetter("time"), times, _MAX_JITTER_SECONDS)


def _warn_of_unknown_statuses(
    messages: Iterable[TimedChanges], warn: WarningCallback
) -> Iterator[TimedChanges]:
    """Pass `messages` through. Only an OPEN market's ACTIVE runners have prices that can be taken."""
    known_statuses = set[str](_STATUSES)
    for message in messages:
        for change in message.changes:
            if definition := change.market_definition:
                statuses = {definition.status, *(each.status for each in definition.runners)}
                for status in statuses - known_statuses:
                    known_statuses.add(status)
                    warn(
                        f"market {clean_text(change.id)} or one of its runners has the unknown status "
                        f"{quote_text(status)}, so its prices are not used; expected OPEN or ACTIVE"
                    )
        yield message


def _warn_of_other_events(
    messages: Iterable[TimedChanges], event_id: str, indexed_ids: set[str], warn: WarningCallback
) -> Iterator[TimedChanges]:
    """Pass `messages` through, with a warning for each event that starts beyond the look-ahead."""
    event_ids, market_ids = {event_id}, set(indexed_ids)
    for message in messages:
        for change in message.changes:
            if (definition := change.market_definition) and change.id not in market_ids:
                market_ids.add(change.id)
                if str(definition.event_id) not in event_ids and _is_supported(definition):
                    event_ids.add(str(definition.event_id))
                    warn(format_skipped_event("{1} (id {0})".format(*_build_choice(definition))))
        yield message


def _index_events(members: list[ArchiveMember], max_chars: float) -> dict[EventChoice, _IndexedEvent]:
    """Betfair stores each event in a directory named by its id, so one file identifies its siblings."""
    directories: defaultdict[PurePosixPath, list[ArchiveMember]] = defaultdict(list)
    for member in members:
        directories[PurePosixPath(member.name).parent].append(member)
    events: dict[str, _IndexedEvent] = {}
    for directory, siblings in directories.items():
        smallest = min(siblings, key=attrgetter("size"))
        # The others stay in order, since a compressed tar can only be read forwards.
        for member in [smallest, *(other for other in siblings if other is not smallest)]:
            definitions = _scan_definitions(member, max_chars)
            is_event_directory = {str(each.event_id) for each in definitions.values()} == {directory.name}
            for market_id, definition in definitions.items():
                if _is_supported(definition):
                    event = events.setdefault(str(definition.event_id), _IndexedEvent(definition, [], set()))
                    event.market_ids.add(market_id)
                    if is_event_directory:
                        event.members[:] = siblings
                    elif event.members[-1:] != [member]:
                        event.members.append(member)
            if is_event_directory:
                break
    return {_build_choice(event.definition): event for event in events.values()}


def _scan_definitions(member: ArchiveMember, max_chars: float) -> dict[str, MarketDefinition]:
    """Return a definition for each market id. For a market that has moved, it is that of its latest event."""
    markets: dict[str, MarketDefinition] = {}
    char_count = 0
    for line in _read_stream_lines(member):
        if '"marketDefinition"' in line:
            for change in (
                each for message in decode_messages([line], ignore_warning) for each in message.changes
            ):
                if definition := change.market_definition:
                    known = markets.setdefault(change.id, definition)
                    if definition.version > known.version and definition.event_id != known.event_id:
                        markets[change.id] = definition
        char_count += len(line) + 1
        if char_count > max_chars and (markets or char_count > _MIN_LOOKAHEAD_CHARS):
            break
    return markets


def _read_stream_lines(member: ArchiveMember) -> Iterator[str]:
    """Yield nothing for any other format, since a directory may contain anything."""
    try:
        if (file := member.load()).format is FileFormat.BETFAIR_STREAM:
            yield from file.read_lines()
    except LimitExceededError:
        raise
    except InputError:
        return


def _is_supported(definition: MarketDefinition) -> bool:
    return str(definition.event_type_id) in SPORTS_BY_EVENT_TYPE


def _build_choice(definition: MarketDefinition) -> EventChoice:
    name = clean_text(definition.event_name or "") or "Unnamed event"
    start = f", {definition.market_time:%Y-%m-%d %H:%M} UTC" if definition.market_time else ""
    return EventChoice(clean_text(str(definition.event_id)), name + start)


def _build_match(definition: MarketDefinition) -> Match:
    home, away = parse_match_title(definition.event_name or "") or ("Home", "Away")
    start = definition.market_time
    kickoff = start.replace(tzinfo=start.tzinfo or UTC).timestamp() if start else None
    sport = SPORTS_BY_EVENT_TYPE[str(definition.event_type_id)]
    return Match(home, away, sport, sanitize_number(kickoff, MAX_TIMESTAMP) or None)
