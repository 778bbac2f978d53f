"""A bounded queue of ticks."""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from ...model.ticks import Tick

MAX_BATCH_COUNT = 2_000  # nearly three hours at one tick in 5 s


class TickQueue:
    """Bounded in batches, so that a long history or recording, which arrives as one, is not truncated.

    On overflow the oldest batch is dropped and counted, and its events move to the next tick.
    """

    def __init__(self) -> None:
        self.dropped_count = 0
        self.last_dropped_time = 0.0
        self._batches: deque[deque[Tick]] = deque()
        self._tick_count = 0

    def __len__(self) -> int:
        return self._tick_count

    def put_batch(self, ticks: Sequence[Tick]) -> None:
        if ticks:
            self._batches.append(deque(ticks))
            self._tick_count += len(ticks)
        if len(self._batches) > MAX_BATCH_COUNT:
            dropped, oldest = self._batches.popleft(), self._batches[0]
            events = tuple(event for tick in (*dropped, oldest[0]) for event in tick.events)
            oldest[0] = replace(oldest[0], events=events)
            self._tick_count -= len(dropped)
            self.dropped_count += len(dropped)
            self.last_dropped_time = dropped[-1].time or 0.0

    def pop_tick(self) -> Tick:
        tick = self._batches[0].popleft()
        if not self._batches[0]:
            self._batches.popleft()
        self._tick_count -= 1
        return tick
