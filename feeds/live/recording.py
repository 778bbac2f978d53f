"""The recording of a watch: choosing its file, resuming it, and taking it over from another process."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import batched, count
from pathlib import Path

from msgspec.structs import replace

from ...model.errors import InputError
from ...model.ticks import Event, Match, Phase, Tick
from ..io.text import ignore_warning
from ..providers.base import MAX_STATE_AGE_SECONDS
from ..providers.health import WatchHealth
from ..source import open_source
from ..storage.recorder import Recorder, RecordingLockedError, get_recording_path
from ..transport.timing import Timing
from .tick_queue import TickQueue

LOCK_RETRY_SECONDS = 2.0
TICKS_PER_SLICE = 10  # between slices, the event loop can handle key presses

type ContinuationCheck = Callable[[Match, Sequence[Tick]], bool]


class WatchRecorder:
    """Reports its path and errors in `health`. Once it is open, it raises nothing."""

    def __init__(self, match: Match, health: WatchHealth, timing: Timing) -> None:
        self.match = match
        self._health, self._timing = health, timing
        self._resources = ExitStack()
        self._recorder: Recorder | None = None
        self._is_new_and_empty = False
        self._locked_path: Path | None = None  # the recording, while another process holds its lock
        self._pending_ticks = TickQueue()  # every tick, while there is a `_locked_path`
        self._deduplicator: TickDeduplicator | None = None

    async def open_recording(self, path: Path | None, is_continuation: ContinuationCheck) -> list[Tick]:
        """Open `path`, or else the match's default path, and return the ticks that it already has."""
        recorded = await self._run_in_thread(partial(self._select_file, path, is_continuation))
        if self._locked_path:
            self._pending_ticks.put_batch(recorded)
        return recorded

    async def append_ticks(self, ticks: Sequence[Tick]) -> None:
        if self._locked_path:
            self._pending_ticks.put_batch(ticks)
            return
        for index, tick_slice in enumerate(batched(ticks, TICKS_PER_SLICE, strict=False)):
            if index:
                await asyncio.sleep(0)
            for tick in tick_slice:
                self._write_tick(tick)

    async def acquire_lock(self, has_ended: asyncio.Event) -> None:
        """Continue the recording once the other process releases it. The last attempt follows `has_ended`."""
        is_last_attempt = False
        while (path := self._locked_path) and not is_last_attempt:
            with suppress(TimeoutError):
                await asyncio.wait_for(has_ended.wait(), self._timing.scale_interval(LOCK_RETRY_SECONDS))
            is_last_attempt = has_ended.is_set()
            with suppress(InputError):
                self._take_over(await self._run_in_thread(partial(self._create_recorder, path)))

    def close(self) -> None:
        self._resources.close()
        if self._recorder:
            self._report_status(self._recorder)
            if self._is_new_and_empty:
                with suppress(OSError):
                    self._recorder.path.unlink()
                self._health.recording_path = None

    async def _run_in_thread[T](self, open_file: Callable[[], T]) -> T:
        future = asyncio.ensure_future(asyncio.to_thread(open_file))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:  # the thread continues, and must not leave the file locked
            future.add_done_callback(lambda _: self._resources.close())
            raise

    def _select_file(self, requested_path: Path | None, is_continuation: ContinuationCheck) -> list[Tick]:
        """If the default path has another match or run, try the same name with `-2`, `-3` and so on."""
        default_path = get_recording_path(self.match)
        for number in count(1):
            path = requested_path or (
                add_name_suffix(default_path, str(number)) if number > 1 else default_path
            )
            try:
                match, recorded = self._open_file(path)
                if recorded and not is_continuation(match, recorded):
                    raise InputError(f"{path} holds another match, or another run of it; choose another name")
            except InputError:
                self._resources.close()
                if requested_path:
                    raise
            else:
                self.match = match
                return recorded
        raise AssertionError("count() is infinite")

    def _open_file(self, path: Path) -> tuple[Match, list[Tick]]:
        self._is_new_and_empty = not path.exists()
        try:
            recorded = self._set_recorder(self._create_recorder(path))
        except RecordingLockedError:
            self._recorder, self._locked_path, self._health.recording_path = None, path, None
            self._health.recording_error = "another matchvol is already recording it"
            with suppress(InputError):  # it may have no tick yet
                source = open_source(path, warn=ignore_warning)
                return source.match, list(source.ticks)
            return self.match, []
        # A replay uses the header's match, whose kick-off time may since have been corrected.
        return (open_source(path, warn=ignore_warning).match if recorded else self.match), recorded

    def _create_recorder(self, path: Path) -> Recorder:
        return self._resources.enter_context(Recorder(path, self.match))

    def _set_recorder(self, recorder: Recorder) -> list[Tick]:
        """Return the ticks that `recorder` found in its file, and release its reference to them."""
        self._recorder, self._locked_path, self._health.recording_path = recorder, None, recorder.path
        self._health.recording_error = recorder.error or ""
        recorded, recorder.existing_ticks = recorder.existing_ticks, []
        return recorded

    def _take_over(self, recorder: Recorder) -> None:
        recorded = self._set_recorder(recorder)
        self._deduplicator = TickDeduplicator(recorded)
        self._is_new_and_empty &= not recorded
        if self._pending_ticks.last_dropped_time > ((recorded[-1].time or 0.0) if recorded else 0.0):
            self._health.losses["takeover"] = "the recording has a gap: the other process had stopped writing"
        while self._pending_ticks:
            self._write_tick(self._pending_ticks.pop_tick())

    def _write_tick(self, tick: Tick) -> None:
        new_tick = self._deduplicator.deduplicate_tick(tick) if self._deduplicator else tick
        if self._recorder and new_tick:
            self._recorder.append_tick(new_tick)
            self._is_new_and_empty = False
            self._report_status(self._recorder)

    def _report_status(self, recorder: Recorder) -> None:
        self._health.recording_error = recorder.error or ""
        self._health.unrecorded_count = recorder.unwritten_count


class TickDeduplicator:
    """Aligns this process's ticks with another's recording, where each event is on a different tick."""

    def __init__(self, recorded: Sequence[Tick]) -> None:
        self._last_recorded = recorded[-1] if recorded else Tick(None)
        self._event_counts = Counter((event.kind, event.team) for tick in recorded for event in tick.events)
        self._pending_events: list[Event] = []

    def deduplicate_tick(self, tick: Tick) -> Tick | None:
        """Return `tick` with only its unrecorded events, or None if the recording covers `tick.time`.

        Call it once for every tick of the watch, in order.
        """
        for event in tick.events:
            self._event_counts[event.kind, event.team] -= 1
            if self._event_counts[event.kind, event.team] < 0:
                self._pending_events.append(event)
        if self._is_covered(tick):
            return None
        events, self._pending_events, self._last_recorded = tuple(self._pending_events), [], Tick(None)
        return replace(tick, events=events)

    def _is_covered(self, tick: Tick) -> bool:
        last = self._last_recorded
        if last.time is None:
            return False
        elapsed = (tick.time or 0.0) - last.time
        has_lower_score = sum(tick.score or ()) < sum(last.score or ())  # would replay as a cancelled goal
        is_lagging = has_lower_score and elapsed <= MAX_STATE_AGE_SECONDS
        return elapsed <= 0 or last.phase is Phase.FULL_TIME or is_lagging


def add_name_suffix(path: Path, suffix: str) -> Path:
    """Insert `-suffix` before all the extensions of `path`."""
    stem, dot, extensions = path.name.partition(".")
    return path.with_name(f"{stem}-{suffix}{dot}{extensions}")
