"""One watched match: its ticks, recorded as they arrive."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Protocol

from ...model.ticks import Match, Tick
from ..providers.health import EndReason, WatchHealth
from ..storage.sanitization import sanitize_tick
from ..transport.timing import Timing
from .recording import WatchRecorder
from .tick_queue import TickQueue


class TickProducer(Protocol):
    end_reason: EndReason | None

    def is_continuation(self, match: Match, recorded: Sequence[Tick]) -> bool:
        """Whether the producer's ticks may be appended to this recording of `match`."""
        ...

    def stream_ticks(self, health: WatchHealth, recorded: Sequence[Tick]) -> AsyncGenerator[list[Tick]]:
        """Set `health.feeds`, and yield batches of the ticks after `recorded` until `end_reason` is set."""
        ...


class Watch:
    """An async iterable of ticks, for one reader. Every tick is recorded, however slowly they are read.

    Iteration ends with the match, or when no feed can continue; `health.end_reason` then says why.
    """

    def __init__(
        self, match: Match, timing: Timing, *, delay: float = 0.0, has_own_clock: bool = False
    ) -> None:
        """The viewer is `delay` seconds behind. With `has_own_clock`, the newest tick defines "now"."""
        self.health = WatchHealth()
        self._delay, self._has_own_clock = delay, has_own_clock
        self._recorder = WatchRecorder(match, self.health, timing)
        self._queue = TickQueue()
        self._has_changed = asyncio.Event()  # a tick was queued, or the watch ended
        self._latest_time = 0.0
        self._is_closed = False
        self._task: asyncio.Task[None] | None = None

    @property
    def match(self) -> Match:
        return self._recorder.match

    @property
    def backlog(self) -> int:
        """The number of unread ticks. Until it is 0, the last tick read is not the current one."""
        return len(self._queue)

    def get_age(self, timestamp: float | None) -> float:
        """Return the seconds since `timestamp`, by the feed's clock."""
        return (self._latest_time if self._has_own_clock else time.time()) - (timestamp or 0.0)

    async def __aiter__(self) -> AsyncIterator[Tick]:
        while self._queue or not self._is_closed:
            if self._queue:
                yield self._queue.pop_tick()
                await asyncio.sleep(0)  # a long backlog must not block the event loop
            else:
                self._has_changed.clear()
                await self._has_changed.wait()
        if self._task and not self._task.cancelled():
            self._task.result()

    async def start_producer(self, producer: TickProducer, record: bool | Path) -> None:
        """`record` is a path, True for the default path, or False for no recording."""
        path = record if isinstance(record, Path) else None
        recorded = await self._recorder.open_recording(path, producer.is_continuation) if record else []
        self._enqueue_ticks(recorded)
        self._task = asyncio.create_task(self._run_producer(producer, recorded))
        self._task.add_done_callback(self._handle_task_end)
        await asyncio.sleep(0)  # lets the producer set `health.feeds`

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run_producer(self, producer: TickProducer, recorded: Sequence[Tick]) -> None:
        has_ended = asyncio.Event()
        async with (
            asyncio.TaskGroup() as group,
            aclosing(producer.stream_ticks(self.health, recorded)) as batches,
        ):
            group.create_task(self._recorder.acquire_lock(has_ended))
            async for batch in batches:
                ticks = [sanitize_tick(tick, self.match) for tick in batch]  # identical to their replay
                await self._recorder.append_ticks(ticks)
                self._enqueue_ticks(ticks)
            has_ended.set()
        if self._delay and producer.end_reason is not EndReason.FAILED:  # the end must not be shown early
            await asyncio.sleep(self._delay - self.get_age(self._latest_time))
        self.health.end_reason = producer.end_reason

    def _enqueue_ticks(self, ticks: Sequence[Tick]) -> None:
        if ticks:
            self._queue.put_batch(ticks)
            self._latest_time = ticks[-1].time or 0.0
            self._has_changed.set()
        if dropped_count := self._queue.dropped_count:
            self.health.drops["unread tick"] = dropped_count

    def _handle_task_end(self, task: asyncio.Task[None]) -> None:
        self.health.end_reason = self.health.end_reason or EndReason.STOPPED
        self._recorder.close()
        self._is_closed = True
        self._has_changed.set()
