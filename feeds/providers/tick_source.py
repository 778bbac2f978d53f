"""A source of complete ticks with their own timestamps: a URL or a growing file."""

import time
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from ...model.errors import InputError
from ...model.ticks import Book, Event, Match, Phase, Tick
from ..transport.errors import FeedError, RefusedError, wrap_parse_errors
from ..transport.http import HttpClient
from ..transport.retry import retry_until_success, retry_with_timeout
from .base import MAX_BOOK_AGE_SECONDS, MAX_STATE_AGE_SECONDS, Provider, Subscription
from .credentials import FeedSettings
from .health import EndReason, FeedHealth, WatchHealth
from .listing import MAX_MATCH_SECONDS, Listing, ListingQuery, MatchedListing, find_matching_listing
from .sequencer import TickSequencer

READ_INTERVAL_SECONDS = 1.0
# `since` hides a tick with an earlier or equal timestamp, so some reads omit it.
MAX_IDLE_READ_COUNT = 3
MAX_PARTIAL_READ_COUNT = 10
MAX_FULL_READ_TIME_SHARE = 0.05
END_REASONS_BY_PHASE: frozendict[Phase | None, EndReason] = frozendict(
    {Phase.FULL_TIME: EndReason.FULL_TIME, Phase.POSTPONED: EndReason.POSTPONED}
)


class TickBatch(NamedTuple):
    ticks: list[Tick]
    has_more: bool = False  # more ticks can be read at once
    is_finished: bool | None = None  # None: not reported, so the last tick's phase decides
    is_appended: bool = False  # it repeats nothing of the earlier batches


class TickSource(Provider):
    """Watched alone, its ticks pass through `stream_ticks` unchanged. With other feeds, it is a provider."""

    kind: ClassVar[str]  # its listing's `feed`

    def __init__(self, http: HttpClient, location: str, settings: FeedSettings | None = None) -> None:
        super().__init__(http, settings or FeedSettings())
        self.name = self.location = location  # may contain a key, so it is never displayed
        self.health = FeedHealth(self.title, interval=READ_INTERVAL_SECONDS)
        self.match: Match | None = None
        self.end_reason: EndReason | None = None
        self.is_replay = False  # the source declares that its old timestamps stand for the present
        self._sequencer = TickSequencer(self.health.drops)
        self._skipped_keys: set[object] = set()
        self._read_count = self._idle_read_count = 0  # since the last read without `since`
        self._next_full_read_time = 0.0  # monotonic
        self._page_cursor: float | None = None  # `since`, while the source has more
        self._read_shared = self.cache_results(self._read_next, ttl_seconds=READ_INTERVAL_SECONDS)

    @abstractmethod
    async def read_batch(self, since: float | None) -> TickBatch:
        """Return at least the ticks after the timestamp `since`, and set `match` once it is known."""

    async def read_match(self, warn: Callable[[str], None]) -> Match:
        """Read the available ticks. If the source is empty, wait for its first."""
        is_waiting = False
        while True:
            if await retry_with_timeout(self.http, self._read_next, warn):
                continue
            if self.match or self._sequencer.ticks or self.end_reason:
                return self.match or Match()
            if self.health.note:  # it has content, but no valid tick
                raise InputError(f"{self.title}: {self.health.note}")
            if not is_waiting:
                warn(f"waiting for the first tick in {self.title}")
            is_waiting = True
            await self.http.sleep(READ_INTERVAL_SECONDS)

    def is_continuation(self, match: Match, recorded: Sequence[Tick]) -> bool:
        """Whether `recorded` is from this run of the source, and not from another run of the same match."""
        last_time = recorded[-1].time or 0.0
        if not (ticks := self._sequencer.ticks):
            return time.time() - last_time < MAX_MATCH_SECONDS
        return recorded[-1] in ticks or 0 < (ticks[0].time or 0.0) - last_time < MAX_MATCH_SECONDS

    def report_skip(self, noun: str, message: str, key: object = None) -> None:
        """Count a part of the input that can't be used, once for each `key`, which defaults to `message`."""
        if (key := key or message) not in self._skipped_keys:
            self._skipped_keys.add(key)
            self.health.drops[noun] += 1
            self.health.note = message

    async def stream_ticks(self, health: WatchHealth, recorded: Sequence[Tick]) -> AsyncGenerator[list[Tick]]:
        """Yield batches of the ticks after `recorded`, until `end_reason` is set."""
        health.feeds = [self.health]
        self._sequencer.ticks = self._remove_recorded_ticks(self._sequencer.ticks, recorded)
        has_more = False
        while True:
            yield self._sequencer.pop_ticks()
            if self.end_reason:
                return
            await self.http.sleep(0 if has_more else READ_INTERVAL_SECONDS)
            try:
                has_more = await retry_until_success(self.http, self._read_next, self.health.record_failure)
            except RefusedError as error:
                self.health.record_failure(error)
                self.end_reason = EndReason.FAILED

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        if self.match is None:
            await self._read_shared()
        if self.match is None:
            raise FeedError(f"{self.title} has not named its match")
        return [Listing(self.kind, self.location, self.match)]

    async def find_listing(self, match: Match, league: str) -> MatchedListing | None:
        [listing] = await self.list_matches(ListingQuery(0, 0))
        dated_match = replace(listing.match, kickoff=listing.match.kickoff or match.kickoff)
        return find_matching_listing(match, [replace(listing, match=dated_match)])

    async def stream_updates(self, subscription: Subscription) -> AsyncGenerator[Tick]:
        """Accumulate ticks into updates. Their timestamps must be real: old ticks give no prices or score."""
        reader = type(self)(self.http, self.location)  # each subscription reads from the start
        state, health = _AccumulatedState(), subscription.health
        health.interval, health.drops = self.settings.poll_seconds, reader.health.drops

        async def read_update() -> Tick | None:
            has_more = True
            while has_more:
                has_more = await reader._read_next()
                state.add_ticks(reader._sequencer.pop_ticks())
            if update := state.build_update(time.time()):
                self.validate_update(update)
            return update

        while True:
            update = await retry_until_success(self.http, read_update, health.record_failure)
            health.record_success()
            accepted = self.accept_update(subscription, update, time.time())
            health.note = health.note or reader.health.note
            yield accepted
            await self.http.sleep(self.settings.poll_seconds)

    def _remove_recorded_ticks(self, ticks: list[Tick], recorded: Sequence[Tick]) -> list[Tick]:
        if not recorded:
            return ticks
        if not self._sequencer.has_untimed_ticks:
            return [tick for tick in ticks if (tick.time or 0.0) > (recorded[-1].time or 0.0)]
        # They were timestamped again on being read, so compare their content.
        contents = [replace(tick, time=None, events=()) for tick in (*ticks, recorded[-1])]
        counts = [count for count, content in enumerate(contents[:-1], 1) if content == contents[-1]]
        return ticks[min(counts, key=lambda count: abs(count - len(recorded)), default=0) :]

    def _choose_since(self) -> float | None:
        if self._page_cursor is not None:
            return self._page_cursor
        is_due = self._idle_read_count >= MAX_IDLE_READ_COUNT or self._read_count >= MAX_PARTIAL_READ_COUNT
        if is_due and not self.is_replay and time.monotonic() >= self._next_full_read_time:
            self._read_count = self._idle_read_count = 0
            self._next_full_read_time = time.monotonic()
            return None
        return self._sequencer.cursor

    async def _read_next(self) -> bool:
        """Read a batch into the sequencer. Return whether more ticks are available."""
        since, start_time, sequencer = self._choose_since(), time.monotonic(), self._sequencer
        with wrap_parse_errors(self.title):
            batch = await self.read_batch(since)
        self.health.record_success()
        now, last_tick = round(time.time(), 3), sequencer.last_tick
        new_count = sequencer.add_ticks(
            batch.ticks, now, is_appended=batch.is_appended, is_trusted=self.is_replay
        )
        if since is None or self._page_cursor is not None:
            self._next_full_read_time += (time.monotonic() - start_time) / MAX_FULL_READ_TIME_SHARE
        self._read_count += 1
        self._idle_read_count = 0 if new_count else self._idle_read_count + 1
        page_end = batch.ticks[-1].time if batch.ticks else None
        has_more = batch.has_more and (
            batch.is_appended or page_end not in (None, since) or bool(new_count and page_end is None)
        )
        self._page_cursor = page_end if has_more else None
        if batch.is_finished or any(tick.phase in END_REASONS_BY_PHASE for tick in batch.ticks[-1:]):
            sequencer.release_held_tick(now)
        if (tick := sequencer.last_tick) and tick is not last_tick:
            self.health.updated_at, self.health.is_delayed = now, any(book.delayed for book in tick.books)
            self.health.lag = 0.0 if self.is_replay else max(now - (tick.time or now), 0.0)
        phase_reason = END_REASONS_BY_PHASE.get(tick.phase if tick else None)
        if not has_more and (batch.is_finished or (batch.is_finished is None and phase_reason)):
            self.end_reason = phase_reason or EndReason.SOURCE_FINISHED
        return has_more


class _AccumulatedState:
    """The latest book of each market, every event, and the last tick's score and clock."""

    def __init__(self) -> None:
        self._books: dict[tuple[str, str, str], Book] = {}
        self._events: list[Event] = []
        self._last_tick = Tick(None)

    def add_ticks(self, ticks: Sequence[Tick]) -> None:
        for tick in ticks:
            if not tick.label:
                for book in tick.books:
                    self._books[book.venue, book.market, book.part] = replace(
                        book, time=book.time or tick.time
                    )
                self._events += tick.events
                self._last_tick = tick

    def build_update(self, now: float) -> Tick | None:
        self._books = {k: b for k, b in self._books.items() if now - (b.time or 0.0) <= MAX_BOOK_AGE_SECONDS}
        books = tuple(self._books.values())
        if now - (self._last_tick.time or 0.0) <= MAX_STATE_AGE_SECONDS:
            return replace(self._last_tick, books=books, events=tuple(self._events))
        return Tick(None, books) if books else None
