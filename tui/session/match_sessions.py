"""The matches that are open together, live or replayed, and the tasks that feed their playbacks."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from typing import NamedTuple

from textual.worker import Worker

from ...feeds.source import Source
from ...model.errors import InputError
from ...model.ticks import Tick
from ...model.timeline import compute_axis_position
from .notifications import AlertNotifier, SessionHost
from .playback import Playback
lazy from ...feeds.live.holdings import WalletUpdate
lazy from ...feeds.live.watch import Watch

MAX_MATCH_COUNT = 100
BACKLOG_SLICE_SECONDS = 0.02  # the longest that fitting a backlog blocks the event loop
MIN_REPORTED_BACKLOG_TICKS = 200
MAX_ALERT_AGE_SECONDS = 120.0  # an older live tick sends no alert


class ReplaySource(NamedTuple):
    source: Source
    warnings: list[str]  # the list to which the `warn` callback of `source` appends


class ReplayOptions(NamedTuple):
    speed: float | None = None  # None: from the settings
    start_minute: float = 0.0
    paused: bool = False


class MatchSessions:
    def __init__(self, host: SessionHost, requested_count: int) -> None:
        check_match_count(requested_count)
        self.requested_count = requested_count
        self.playbacks: list[Playback] = []
        self.errors: list[str] = []  # one for each match that could not be opened
        self._host = host
        self._watches: list[Watch] = []
        self._workers: list[Worker[None]] = []
        self._slice_lock = asyncio.Lock()  # without it, every match would run a slice before each key

    @property
    def failures(self) -> list[str]:
        """Why matches ended early or never started."""
        messages = [*self.errors, *(playback.error for playback in self.playbacks)]
        for playback in self.playbacks:
            if (health := playback.health) and health.has_failed:
                messages.append(health.end_message)
            elif health and health.get_age(time.time()) is None:
                messages += [feed.error for feed in health.feeds if feed.has_prices]
        return list(dict.fromkeys(filter(None, messages)))

    def add_replay(self, replay: ReplaySource, options: ReplayOptions) -> None:
        source, settings = replay.source, self._host.settings
        playback = Playback(source.match, settings.model, speed=options.speed or settings.display.speed)
        playback.warnings, playback.paused = replay.warnings, options.paused
        playback.start_minute = options.start_minute
        position = compute_axis_position(source.match.sport, options.start_minute)
        # A file with no in-play tick plays from its first tick.
        playback.seek_tick(
            lambda timeline: timeline.find_first_tick(position), -1 if options.start_minute else 0
        )
        AlertNotifier(self._host, playback)
        self.playbacks.append(playback)
        self.start_task(playback.read_ticks(source.ticks, source.progress, self._slice_lock))

    def add_watch(self, watch: Watch, wallet_updates: AsyncIterator[WalletUpdate]) -> None:
        settings = self._host.settings
        playback = Playback(watch.match, settings.model, live=True, delay=settings.display.delay)
        playback.health = watch.health
        self._watches.append(watch)
        self.playbacks.append(playback)
        self.start_task(self._read_watch(watch, playback, AlertNotifier(self._host, playback)))
        self.start_task(_read_wallet(wallet_updates, watch, playback))

    def report_inactive_rules(self) -> None:
        """Name each rule for every match whose selection is in none of these, since it may be misspelt."""
        alerts = self._host.alerts
        for scoped in alerts.rules:
            reason = alerts.explain_unused_rule(scoped, self.playbacks)
            if reason and not (scoped.match or scoped.rule.team):
                self._host.notify(f"{scoped.rule.text}: {reason}", title="Inactive alert rule", markup=False)

    def start_task(self, task: Awaitable[None]) -> None:
        """Run `task` until it returns or `close` cancels it."""
        self._workers.append(self._host.run_worker(task))

    async def close(self) -> None:
        for worker in self._workers:
            worker.cancel()
        for playback in self.playbacks:
            playback.cancel_timer()
        await asyncio.gather(*(watch.close() for watch in self._watches))

    async def _read_watch(self, watch: Watch, playback: Playback, notifier: AlertNotifier) -> None:
        backlog: deque[Tick] = deque()
        try:
            async for tick in watch:
                backlog.append(tick)
                if not watch.backlog:
                    await self._fit_backlog(backlog, watch, playback, notifier)
        except InputError as error:  # the recording continues
            playback.error = str(error)

    async def _fit_backlog(
        self, backlog: deque[Tick], watch: Watch, playback: Playback, notifier: AlertNotifier
    ) -> None:
        is_reported = len(backlog) > MIN_REPORTED_BACKLOG_TICKS
        while backlog:
            async with self._slice_lock:
                deadline = time.monotonic() + BACKLOG_SLICE_SECONDS
                while backlog and time.monotonic() < deadline:
                    tick = backlog.popleft()
                    overdue_seconds = watch.get_age(tick.time) - playback.delay
                    notifier.is_muted = overdue_seconds > MAX_ALERT_AGE_SECONDS
                    playback.append_tick(tick, is_historical=overdue_seconds >= 0)
                notifier.is_muted = False
                if is_reported:
                    watch.health.activity = f"catching up, {len(backlog):,} ticks to go" if backlog else ""
                await asyncio.sleep(0.002 if backlog else 0)


async def _read_wallet(updates: AsyncIterator[WalletUpdate], watch: Watch, playback: Playback) -> None:
    """Stop with the watch, so that redeeming the shares does not erase the match's result."""
    async for trades, warning in updates:
        playback.position_store.set_holdings(trades, warning)
        if watch.health.end_reason:
            return


def check_match_count(count: int) -> None:
    if count > MAX_MATCH_COUNT:
        raise InputError(f"cannot open {count:,} matches: the board takes at most {MAX_MATCH_COUNT}")
