"""Polling as an implementation of `Provider.stream_updates`, with one request for a batch of matches."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import AsyncGenerator, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ...model.ticks import Tick
from ..transport.errors import FeedError, wrap_parse_errors
from ..transport.http import HttpClient
from ..transport.retry import MAX_BACKOFF_SECONDS, retry_until_success
from .base import Provider, Subscription
from .credentials import FeedSettings
from .listing import Listing, get_typical_duration

FULL_RATE_LEAD_SECONDS = 600.0  # before kick-off, from which a match is polled at the full rate
MAX_POLL_INTERVAL_SECONDS = 300.0  # when polling is slowed to conserve a quota
MAX_LATENCY_SECONDS = 2.0  # a slower response gets its request's time: the computer may have been suspended
JOIN_DELAY_SECONDS = 0.1  # matches that subscribe within it share their first request
MAX_QUEUED_UPDATE_COUNT = 4  # a match with this many unread updates is not polled, so no update is dropped


@dataclass(eq=False)
class _Subscriber:
    subscription: Subscription
    updates: asyncio.Queue[Tick] = field(default_factory=asyncio.Queue)
    polled_at: float | None = None  # None: poll it at once

    @property
    def has_backlog(self) -> bool:
        return self.updates.qsize() >= MAX_QUEUED_UPDATE_COUNT

    def get_idle_interval(self, now: float) -> float:
        """Return the poll interval long before kick-off (9 s an hour ahead), or 0 near it and in play."""
        seconds = self.subscription.get_time_to_kickoff(now)
        return min(seconds / 400, 60.0) if seconds > FULL_RATE_LEAD_SECONDS else 0.0

    def estimate_time_to_end(self, now: float) -> float:
        match = self.subscription.listing.match
        duration = get_typical_duration(match.sport)
        return min(max((match.kickoff or now) + duration - now, 900.0), duration + FULL_RATE_LEAD_SECONDS)


@dataclass
class _PollBatch:
    subscribers: list[_Subscriber] = field(default_factory=list)
    wakeup: asyncio.Event = field(default_factory=asyncio.Event)
    next_round_time: float = 0.0  # monotonic
    task: asyncio.Task[None] | None = None

    def record_failure(self, error: FeedError, retry_at: float) -> None:
        for subscriber in self.subscribers:
            subscriber.subscription.health.record_failure(error, retry_at)


class PollingProvider(Provider):
    """Schedules `fetch_updates`, with backoff, and slows down so that a quota lasts to full time."""

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        self._poll_batches: dict[Hashable, _PollBatch] = {}

    @abstractmethod
    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        """Return the updates of one batch by listing id, without times. Omit a match that has no data."""

    def get_batch_key(self, listing: Listing) -> Hashable:
        """Listings with equal keys are polled together."""
        return None

    def get_poll_interval(self, listings: Sequence[Listing]) -> float:
        """Return the seconds between polls of this batch, regardless of the quota."""
        return self.settings.poll_seconds

    def get_poll_cost(self, listings: Sequence[Listing]) -> int:
        """Return what one poll of this batch takes from the quota."""
        return 1

    def is_pushed(self, listing: Listing) -> bool:
        """Whether the match's updates now come from `push_update`, so that a poll only checks them."""
        return False

    def push_update(self, subscription: Subscription, update: Tick) -> None:
        accepted = self.accept_update(subscription, update, time.time())
        self._find_subscriber(subscription)[1].updates.put_nowait(accepted)

    async def stream_updates(self, subscription: Subscription) -> AsyncGenerator[Tick]:
        key, subscriber = self.get_batch_key(subscription.listing), _Subscriber(subscription)
        batch = self._poll_batches.setdefault(key, _PollBatch())
        batch.subscribers.append(subscriber)
        batch.wakeup.set()
        task = batch.task = batch.task or asyncio.create_task(self._run_poll_loop(batch))

        def close_queue(_: object) -> None:
            subscriber.updates.shutdown()

        task.add_done_callback(close_queue)
        try:
            while True:
                yield await subscriber.updates.get()
        except asyncio.QueueShutDown:
            task.result()  # raises what ended the loop
        finally:
            task.remove_done_callback(close_queue)
            batch.subscribers.remove(subscriber)
            if not batch.subscribers:
                del self._poll_batches[key]
                task.cancel()

    def request_update(self, subscription: Subscription) -> bool:
        batch, subscriber = self._find_subscriber(subscription)
        if self.is_metered or subscriber.has_backlog:
            return False
        subscriber.polled_at = None
        batch.wakeup.set()
        return True

    def _find_subscriber(self, subscription: Subscription) -> tuple[_PollBatch, _Subscriber]:
        batch = self._poll_batches[self.get_batch_key(subscription.listing)]
        return batch, next(each for each in batch.subscribers if each.subscription is subscription)

    async def _run_poll_loop(self, batch: _PollBatch) -> None:
        while True:
            await self.http.sleep(JOIN_DELAY_SECONDS if batch.wakeup.is_set() else 0)
            max_backoff = max(MAX_BACKOFF_SECONDS, self._compute_interval(batch))
            await retry_until_success(
                self.http, lambda: self._run_round(batch), batch.record_failure, max_backoff
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(batch.wakeup.wait(), batch.next_round_time - time.monotonic())

    async def _run_round(self, batch: _PollBatch) -> None:
        """Poll the subscribers that are due. Between scheduled rounds, only those without `polled_at` are."""
        batch.wakeup.clear()
        start_time = time.monotonic()
        is_scheduled = start_time >= batch.next_round_time
        if due := [s for s in batch.subscribers if s.polled_at is None or (is_scheduled and self._is_due(s))]:
            await self._poll_subscribers(due)
        interval, now = self._compute_interval(batch), time.time()
        for subscriber in batch.subscribers:
            health, idle_interval = subscriber.subscription.health, subscriber.get_idle_interval(now)
            health.record_success()
            health.interval = max(interval, idle_interval)
            if self.is_metered and idle_interval:
                health.note = "saving the quota until ten minutes before kick-off"
        next_time = start_time + self.http.timing.scale_interval(interval)
        batch.next_round_time = next_time if is_scheduled else min(next_time, batch.next_round_time)

    async def _poll_subscribers(self, subscribers: Sequence[_Subscriber]) -> None:
        requested_at = time.time()
        try:
            with wrap_parse_errors(self.title):
                updates = await self.fetch_updates(_get_listings(subscribers))
            for fetched in updates.values():
                self.validate_update(fetched)
        finally:
            for subscriber in subscribers:
                subscriber.subscription.health.quota = self.quota
        now = time.time()
        received_at = now if now - requested_at < MAX_LATENCY_SECONDS else requested_at
        for subscriber in subscribers:
            subscription, subscriber.polled_at = subscriber.subscription, now
            if not self.is_pushed(subscription.listing):
                update = updates.get(subscription.listing.id)
                subscriber.updates.put_nowait(self.accept_update(subscription, update, received_at))

    def _is_due(self, subscriber: _Subscriber) -> bool:
        if subscriber.has_backlog:
            return False
        now = time.time()
        if not (idle_interval := self.http.timing.scale_interval(subscriber.get_idle_interval(now))):
            return True
        return not self.is_metered and now - (subscriber.polled_at or 0.0) >= idle_interval

    def _compute_interval(self, batch: _PollBatch) -> float:
        """Return the poll interval, lengthened so that the quota lasts to the end of every polled match."""
        now, interval = time.time(), self.get_poll_interval(_get_listings(batch.subscribers))
        if not self.quota:
            return interval
        credit_seconds = 0.0
        for other in self._poll_batches.values():
            if active := [each for each in other.subscribers if not each.get_idle_interval(now)]:
                seconds = max(subscriber.estimate_time_to_end(now) for subscriber in active)
                credit_seconds += self.get_poll_cost(_get_listings(active)) * seconds
        return max(interval, min(credit_seconds / (0.95 * self.quota), MAX_POLL_INTERVAL_SECONDS))


def _get_listings(subscribers: Sequence[_Subscriber]) -> list[Listing]:
    return list({each.subscription.listing.id: each.subscription.listing for each in subscribers}.values())
