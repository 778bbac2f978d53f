"""Subscribes to one match on several providers, and merges their updates into ticks."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial

from ...model.bets import Market
from ...model.ticks import Match, Phase, Tick
from ..providers.base import FINAL_PHASES, Provider, Subscription
from ..providers.health import EndReason, FeedHealth, WatchHealth
from ..providers.listing import MAX_MATCH_SECONDS, Listing, MatchedListing, get_typical_duration
from ..providers.tick_source import END_REASONS_BY_PHASE
from ..transport.errors import FeedError, RefusedError, wrap_parse_errors
from ..transport.retry import retry_until_success
from ..transport.timing import Timing
from ..validation import MAX_KICKOFF_SHIFT_SECONDS
from .history import HISTORY_LEAD_SECONDS, fetch_histories
from .merge import UpdateMerger, swap_sides

MIN_BACKFILL_SECONDS = 180.0  # a shorter gap between ticks is not filled from history
HEARTBEAT_SECONDS = 15.0  # without a tick, after which a clock update alone makes one
MARKET_REFRESH_SECONDS = 60.0
SEARCH_INTERVAL_SECONDS = 300.0  # between searches for a match that a provider does not list
METERED_SEARCH_INTERVAL_SECONDS = 3600.0
MAX_UNPRICED_SECONDS = 600.0  # without prices, after which an overdue match is considered over


@dataclass(eq=False)
class _FeedState:
    provider: Provider
    health: FeedHealth
    matched: MatchedListing | None = None  # set once its markets are loaded
    is_unlisted: bool = False
    subscription: Subscription | None = None  # set by its first update
    change_key: object = None  # of its latest update
    has_unreported_change: bool = False  # `change_key` has changed since the last tick

    @property
    def is_pending(self) -> bool:
        return not (self.subscription or self.is_unlisted or self.health.error or self.provider.is_fallback)

    @property
    def is_available(self) -> bool:
        return not (self.is_unlisted or self.health.is_stopped)

    async def retry_request[T](self, operation: Callable[[], Awaitable[T]]) -> T:
        async def run_attempt() -> T:
            with wrap_parse_errors(self.provider.title):
                return await operation()

        result = await retry_until_success(self.provider.http, run_attempt, self.health.record_failure)
        self.health.record_success()
        return result


class FeedAggregator:
    """The `TickProducer` of a listed match. `providers` are in order of priority for the score."""

    def __init__(self, listing: Listing, providers: Sequence[Provider], timing: Timing) -> None:
        self.end_reason: EndReason | None = None
        self._listing, self._timing = listing, timing
        self._feeds = [
            _FeedState(
                each,
                FeedHealth(
                    each.title,
                    each.has_prices,
                    is_score_inferred=not each.has_prices,
                    is_fallback=each.is_fallback,
                    is_standby=each.is_fallback,
                ),
            )
            for each in providers
        ]
        self._price_feeds = [feed for feed in self._feeds if feed.provider.has_prices]
        self._merger = UpdateMerger([provider.name for provider in providers])
        self._has_changed = asyncio.Event()
        self._new_price_time: float | None = None  # of prices that are in no tick yet
        self._last_priced_time = time.time()
        self._has_waited_for_feeds = False
        self._is_live = False  # a current tick has been built, and no history is being fetched
        self._interim_ticks: list[Tick] = []  # built before an update that would have overwritten a change

    def is_continuation(self, match: Match, recorded: Sequence[Tick]) -> bool:
        """Compare kick-off times: a club's men's and women's teams can play the same opponent on one day."""
        difference = (match.kickoff or 0.0) - (self._listing.match.kickoff or 0.0)
        return abs(difference) <= MAX_KICKOFF_SHIFT_SECONDS

    async def stream_ticks(self, health: WatchHealth, recorded: Sequence[Tick]) -> AsyncGenerator[list[Tick]]:
        health.feeds = sorted((feed.health for feed in self._feeds), key=lambda feed: not feed.has_prices)
        for tick in recorded:
            self._merger.restore_tick(tick)
        if self._merger.last_tick.phase is Phase.FULL_TIME:
            self.end_reason = EndReason.FULL_TIME
            return
        tasks = [asyncio.create_task(self._consume_updates(feed)) for feed in self._feeds]
        try:
            while self.end_reason is None:
                await self._has_changed.wait()
                self._has_changed.clear()
                for task in filter(asyncio.Task.done, tasks):
                    task.result()  # propagates an unexpected exception
                yield await self._build_ticks(health)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _build_ticks(self, health: WatchHealth) -> list[Tick]:
        """Return any history that fills a gap, then the current tick. Set `end_reason` after the last."""
        if any(feed.health.is_stopped for feed in self._price_feeds) and not any(
            feed.is_available for feed in self._price_feeds
        ):
            self.end_reason = EndReason.FAILED
            return []
        self._merger.failing_feeds = {feed.provider.name for feed in self._feeds if feed.health.error}
        state = self._merger.get_state(time.time())
        self._update_score_health(state)
        # History can't be inserted before a tick, so a score-only tick waits until the prices have begun.
        is_up_to_date = self._merger.last_tick.time and not self._find_gap()
        if not is_up_to_date and self._new_price_time is None and state.phase not in FINAL_PHASES:
            return self._pop_interim_ticks()
        await self._wait_for_first_updates()
        await self._refresh_prices(state)
        history = await self._fetch_backfill(health)
        ticks, self._is_live = self._pop_interim_ticks() + history, True
        if ticks and ticks[-1].phase is Phase.FULL_TIME:
            self.end_reason = EndReason.FULL_TIME
        elif tick := self._build_current_tick(time.time()):
            ticks.append(tick)
            self.end_reason = self._detect_end(tick)
        return ticks

    def _pop_interim_ticks(self) -> list[Tick]:
        ticks, self._interim_ticks = self._interim_ticks, []
        return ticks

    def _update_score_health(self, state: Tick) -> None:
        is_inferred = state.phase is None and state.score is None
        is_needed = is_inferred and any(
            feed.health.warning
            for feed in self._feeds
            if not (feed.provider.has_prices or feed.provider.is_fallback)
        )
        for feed in self._feeds:
            feed.health.is_score_inferred = is_inferred and not (
                feed.provider.has_prices or feed.provider.is_fallback
            )
            if feed.provider.is_fallback:
                is_used = self._merger.get_update(feed.provider.name) is state
                feed.health.is_standby = not (is_used or (is_needed and feed.health.error))

    def _build_current_tick(self, now: float) -> Tick | None:
        state, last = self._merger.get_state(now), self._merger.last_tick
        has_new_state = (state.score, state.phase) != (last.score, last.phase)
        is_heartbeat_due = state.minute is not None and now - (last.time or 0.0) > HEARTBEAT_SECONDS
        if self._new_price_time is None and not has_new_state and not is_heartbeat_due:
            return None
        price_time, self._new_price_time = self._new_price_time, None
        for feed in self._feeds:
            feed.has_unreported_change = False
        return self._merger.build_tick(price_time if price_time and 0 <= now - price_time < 0.25 else now)

    def _detect_end(self, tick: Tick) -> EndReason | None:
        if tick.phase is not None:
            return END_REASONS_BY_PHASE.get(tick.phase)
        if tick.books and all(book.status == "closed" for book in tick.books):
            return EndReason.MARKETS_CLOSED
        match, now = self._listing.match, tick.time or 0.0
        is_failing = any(feed.health.error for feed in self._price_feeds)
        if is_failing or any(quote.back or quote.lay for book in tick.books for quote in book.quotes):
            self._last_priced_time = now
        is_overdue = match.kickoff is not None and now > match.kickoff + get_typical_duration(match.sport)
        has_stopped = is_overdue and now - self._last_priced_time > MAX_UNPRICED_SECONDS
        return EndReason.PRICES_STOPPED if has_stopped else None

    async def _wait_for_first_updates(self) -> None:
        """Before the first tick, wait for the other feeds, so that a score is not inferred needlessly."""
        if not self._has_waited_for_feeds:
            self._has_waited_for_feeds = True
            timeout = self._timing.first_update_timeout
            await _wait_until(lambda: not any(feed.is_pending for feed in self._feeds), timeout)

    async def _refresh_prices(self, state: Tick) -> None:
        """After a score change, wait for new prices: those from before it can't be fitted."""
        if self._new_price_time is not None or state.score in (None, self._merger.last_tick.score):
            return
        feeds = [f for f in self._price_feeds if f.subscription and f.provider.request_update(f.subscription)]
        await _wait_until(
            lambda: self._new_price_time is not None or all(feed.health.error for feed in feeds),
            self._timing.price_refresh_timeout,
        )

    def _find_gap(self) -> tuple[float, float] | None:
        """Return the interval missed before the start, a restart or a suspend, if history can fill it."""
        kickoff, now = self._listing.match.kickoff, time.time()
        has_history = any(feed.is_available and feed.provider.has_history for feed in self._price_feeds)
        if kickoff is None or now < kickoff or not has_history:
            return None
        if self._merger.get_state(now).phase in (Phase.BEFORE, Phase.POSTPONED):
            return None  # prices after the scheduled kick-off would be interpreted as in play
        start = max((self._merger.last_tick.time or 0.0) + 1, kickoff - HISTORY_LEAD_SECONDS)
        end = min(now, kickoff + MAX_MATCH_SECONDS)
        return (start, end) if end - start >= MIN_BACKFILL_SECONDS else None

    async def _fetch_backfill(self, health: WatchHealth) -> list[Tick]:
        if not (gap := self._find_gap()):
            return []
        listings = {feed.provider: feed.matched for feed in self._feeds if feed.matched}
        self._is_live, health.activity = False, "fetching the price history"
        histories, failures = await fetch_histories(listings, *gap, self._timing.history_timeout)
        health.activity = ""
        for provider, error in failures.items():
            health.losses[provider.name] = (
                f"no {'price' if provider.has_prices else 'score'} history: {error}"
            )
        return self._merger.merge_history(histories)

    async def _consume_updates(self, feed: _FeedState) -> None:
        try:
            matched = await self._find_listing(feed)
            await feed.retry_request(partial(feed.provider.load_markets, matched.listing))
            feed.matched = matched
            refresh_task = asyncio.create_task(_refresh_markets(feed.provider, matched.listing))
            subscription = Subscription(matched.listing, feed.health, self._has_match_started)
            try:
                async with aclosing(feed.provider.stream_updates(subscription)) as updates:
                    async for update in updates:
                        feed.subscription = subscription
                        self._add_update(feed, swap_sides(update) if matched.is_swapped else update)
            finally:
                refresh_task.cancel()
                feed.subscription = None
        except RefusedError as error:
            feed.health.record_failure(error)
        finally:
            self._has_changed.set()

    async def _find_listing(self, feed: _FeedState) -> MatchedListing:
        provider, listing = feed.provider, self._listing
        if provider.is_own_listing(listing):
            return MatchedListing(listing, False)
        find_listing = partial(provider.find_listing, listing.match, listing.league)
        while not (matched := await feed.retry_request(find_listing)):
            feed.is_unlisted, feed.health.note = True, "does not list this match"
            self._has_changed.set()
            interval = METERED_SEARCH_INTERVAL_SECONDS if provider.is_metered else SEARCH_INTERVAL_SECONDS
            await provider.http.sleep(interval)
        feed.is_unlisted, feed.health.note = False, ""
        return matched

    def _has_match_started(self) -> bool:
        return self._merger.last_tick.minute is not None or bool(self._merger.last_tick.in_play)

    def _add_update(self, feed: _FeedState, update: Tick) -> None:
        if (change_key := _get_change_key(update)) != feed.change_key:
            would_overwrite_change = feed.has_unreported_change and self._is_live and not self._find_gap()
            if would_overwrite_change and (tick := self._build_current_tick(time.time())):
                self._interim_ticks.append(tick)
            feed.change_key, feed.has_unreported_change = change_key, True
        self._merger.add_update(feed.provider.name, update)
        if feed.provider.has_prices:
            self._new_price_time = update.time
        self._has_changed.set()


def _get_change_key(update: Tick) -> object:
    """Return what coalescing must not skip: the score, the phase, and which match odds can be traded."""
    books = (book for book in update.books if book.market is Market.MATCH_ODDS)
    quotes = [(book.status, bool(quote.back or quote.lay)) for book in books for quote in book.quotes]
    return update.score, update.phase, quotes


async def _wait_until(condition: Callable[[], bool], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)


async def _refresh_markets(provider: Provider, listing: Listing) -> None:
    while True:
        await provider.http.sleep(MARKET_REFRESH_SECONDS)
        with suppress(FeedError), wrap_parse_errors(provider.title):  # the loaded markets remain valid
            await provider.load_markets(listing)
