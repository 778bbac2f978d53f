"""One live or replayed match: its timeline, a cursor, and the timer that advances the cursor."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterator

from ...model.errors import InputError
from ...model.options import Options
from ...model.snapshot import Snapshot
from ...model.ticks import Match, Phase, Tick
from ...model.timeline import Timeline
from ...model.tracker import Tracker, iter_batches
from .bookmarks import BookmarkStore
from .position import PositionStore
lazy from ...feeds.providers.health import WatchHealth

type SeekTarget = Callable[[Timeline], int | None]  # returns a tick index, or None until it has been read

SPEEDS = (0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600)  # multiples of real time
MAX_GAP_SECONDS = 120.0  # a longer gap between two ticks is played as this
BREAK_SPEED_FACTOR = 10.0  # extra speed before kick-off and in a break, when faster than real time
MIN_FRAME_SECONDS = 1 / 25  # ticks that are due closer together than this share a frame
READ_SLICE_SECONDS = 0.004  # the longest that reading a file blocks the event loop
SEEK_SLICE_SECONDS = 0.02  # the same, while the user waits for a seek
SEEK_BATCH_SIZE = 24  # ticks, which are fitted sooner together
PROGRESS_INTERVAL_SECONDS = 0.25


class Playback:
    """Runs on the asyncio loop and needs no screen. Each of `listeners` is called after every change.

    A replay awaits `read_ticks`. A live source calls `append_tick`, and the cursor follows new ticks unless
    the user has paused or moved back. A live tick joins the timeline only after `delay` seconds, so nothing
    that reads the timeline can run ahead of the user's video stream.
    """

    def __init__(
        self, match: Match, options: Options, *, live: bool = False, speed: float = 1.0, delay: float = 0.0
    ) -> None:
        self.timeline = Timeline(match)
        self.options, self.live, self.speed, self.delay = options, live, speed, delay
        self.position_store = PositionStore(self.timeline, options, live)
        self.cursor = 0
        self.last_seen_index = 0  # the highest value that the cursor has had
        self.paused = False
        self.pinned_index: int | None = None
        self.bookmarks = BookmarkStore(self.timeline)
        self.start_minute = 0.0  # at which a replay was asked to start
        self.health: WatchHealth | None = None
        self.progress: float | None = None  # the fraction of the file read, while it is being read
        self.error = ""  # why the ticks ended early
        self.warnings: list[str] = []
        self.listeners: list[Callable[[], None]] = []
        self._tracker = Tracker(match, options)
        self._delayed_snapshots: deque[tuple[float, Snapshot]] = deque()  # each with its due time
        self._pending_seek: tuple[SeekTarget, int] | None = None
        self._moved_at = time.monotonic()  # when the cursor's tick was due
        self._timer: asyncio.TimerHandle | None = None

    @property
    def snapshot(self) -> Snapshot | None:
        return self.timeline[self.cursor] if self.timeline else None

    @property
    def current_index(self) -> int:
        """The tick that alerts follow: a replay's cursor, or a live match's latest tick."""
        return self.last_seen_index if self.live else self.cursor

    @property
    def is_at_end(self) -> bool:
        return self.cursor >= len(self.timeline) - 1

    @property
    def is_stale(self) -> bool:
        """Whether the cursor is at the latest tick of a live feed that has stopped updating."""
        return bool(self.health and self.is_at_end and not self.health.is_fresh(time.time()))

    @property
    def is_seeking(self) -> bool:
        return self._pending_seek is not None

    @property
    def has_tick_to_show(self) -> bool:
        """False before the first tick, and until the seek to `start_minute` ends."""
        return bool(self.timeline) and not (
            self.start_minute and self.is_seeking and not self.last_seen_index
        )

    def append_tick(self, tick: Tick, *, is_historical: bool = False) -> None:
        """Add a live tick: at once if `is_historical`, and otherwise after `delay`."""
        due_time = time.monotonic() + (0 if is_historical else self.delay)
        self._delayed_snapshots.append((due_time, self._tracker.update(tick)))
        self._advance_cursor()

    async def read_ticks(
        self, ticks: Iterator[Tick], get_progress: Callable[[], float], slice_lock: asyncio.Lock
    ) -> None:
        """Add `ticks` while the replay plays. An `InputError` sets `error` and keeps the earlier ticks.

        Playbacks that share `slice_lock` read one slice at a time between them.
        """
        reported_at = -math.inf
        self.progress = 0.0
        while self._read_slice(ticks):
            self.progress = get_progress()
            if self._complete_seek() or time.monotonic() > reported_at + PROGRESS_INTERVAL_SECONDS:
                reported_at = time.monotonic()
                self._publish_change()
            async with slice_lock:
                await asyncio.sleep(0.001)  # 0 would yield for only one step of handling a key
        self.progress = None
        self._complete_seek()
        self._publish_change()

    def move_cursor(self, index: int) -> None:
        self._pending_seek = None
        self._set_cursor(index)
        self._publish_change()

    def seek_tick(self, target: SeekTarget, fallback_index: int = -1) -> None:
        """Move to `target` once it has been read, or to `fallback_index` if the file ends first."""
        self._pending_seek = target, fallback_index
        self._complete_seek()
        self._publish_change()

    def seek_end(self) -> None:
        self.paused &= not self.live
        self.seek_tick(lambda timeline: None)

    def set_paused(self, paused: bool) -> None:
        self.paused, self._moved_at = paused, time.monotonic()
        self._publish_change()

    def step_speed(self, direction: int) -> None:
        """Change to the next of `SPEEDS`: faster if `direction` is 1, and slower if it is -1."""
        candidates = (speed for speed in SPEEDS[::direction] if (speed - self.speed) * direction > 0)
        self.speed, self._moved_at = next(candidates, self.speed), time.monotonic()
        self._publish_change()

    def cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _read_slice(self, ticks: Iterator[Tick]) -> bool:
        """Return whether `ticks` may have more."""
        deadline = time.monotonic() + (SEEK_SLICE_SECONDS if self.is_seeking else READ_SLICE_SECONDS)
        is_long_seek = self.is_seeking and (self.start_minute or self.last_seen_index)
        batch_size = SEEK_BATCH_SIZE if is_long_seek else 1
        try:
            for batch in iter_batches(ticks, batch_size):
                for snapshot in self._tracker.update_batch(batch):
                    self._append_snapshot(snapshot)
                # A short batch is the last, and any error that cut it short is raised next.
                is_due = time.monotonic() > deadline or self._find_seek_index() is not None
                if is_due and len(batch) == batch_size:
                    return True
        except InputError as error:
            self.error = str(error)
        return False

    def _append_snapshot(self, snapshot: Snapshot) -> None:
        last_index = len(self.timeline) - 1
        is_in_use = last_index == self.pinned_index or (self.paused and self.is_at_end)
        self.timeline.append(snapshot, can_replace=not is_in_use)

    def _find_seek_index(self) -> int | None:
        return self._pending_seek[0](self.timeline) if self._pending_seek else None

    def _complete_seek(self) -> bool:
        if not (self._pending_seek and self.timeline):
            return False
        index = self._find_seek_index()
        if index is None and self.progress is not None:
            return False
        self._set_cursor(self._pending_seek[1] % len(self.timeline) if index is None else index)
        self._pending_seek = None
        return True

    def _set_cursor(self, index: int) -> None:
        self.cursor = max(min(index, len(self.timeline) - 1), 0)
        self.last_seen_index, self._moved_at = max(self.last_seen_index, self.cursor), time.monotonic()

    def _compute_due_time(self) -> float:
        """Return the monotonic time at which the cursor next advances."""
        if self.paused or self.is_at_end or self.is_seeking:
            return math.inf
        current, following = self.timeline[self.cursor], self.timeline[self.cursor + 1]
        gap = math.inf if current.time is None or following.time is None else following.time - current.time
        is_break = not current.label and current.state.clock.phase is not Phase.PLAYING
        speed = self.speed * (BREAK_SPEED_FACTOR if is_break and self.speed > 1 else 1)
        return self._moved_at + max(min(gap, MAX_GAP_SECONDS), 0) / speed

    def _advance_cursor(self) -> None:
        now = time.monotonic()
        while self._delayed_snapshots and self._delayed_snapshots[0][0] <= now:
            is_following = self.is_at_end and not self.paused
            self._append_snapshot(self._delayed_snapshots.popleft()[1])
            self.last_seen_index = len(self.timeline) - 1
            if is_following:
                self._set_cursor(self.last_seen_index)
        while (due_time := self._compute_due_time()) <= now:
            self._set_cursor(self.cursor + 1)
            self._moved_at = max(due_time, now - 1)  # catch up at most one second after a stall
        self._publish_change()

    def _publish_change(self) -> None:
        """Call the listeners, and set the timer only if a tick is due: a paused match uses no CPU."""
        self.cancel_timer()
        release_time = self._delayed_snapshots[0][0] if self._delayed_snapshots else math.inf
        if (due_time := min(self._compute_due_time(), release_time)) < math.inf:
            wait_seconds = max(due_time - time.monotonic(), MIN_FRAME_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(wait_seconds, self._advance_cursor)
        for listener in tuple(self.listeners):
            listener()
