"""Pushed prices against a stand-in on loopback: latency, CPU, memory and disk. Linux only.

matchvol runs in a process of its own on a 160x48 terminal, so the stand-in's CPU time is excluded.
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from benchmarks.common import print_table
from benchmarks.screen import TerminalProcess, run_in_terminal
from matchvol.feeds.directories import get_recordings_directory
from matchvol.feeds.storage.recording import RecordingDecoder
from matchvol.model.options import Options
from matchvol.model.ticks import Match
from matchvol.tui.session.playback import Playback
from tests.feeds.fakes import FakeServices, Game
from tests.feeds.fakes.sockets import FakeSockets

WARM_UP_SECONDS, SAMPLE_SECONDS = 8.0, 25.0
MATCH_SECONDS = 115 * 60
PROBE_INTERVAL_FRAMES = 23
PROBE_SHARES = (
    100  # the nth probe sets the size of the first match's best ask on the home team to n times this
)

# It logs when each probe has been recorded and painted, and when each key on the board has been painted.
INSTRUMENTED_MATCHVOL = f"""
import sys, time
from textual.app import App
from matchvol.feeds.storage.recorder import Recorder
from matchvol.tui.cli import main
from matchvol.tui.screens import dashboard, monitor

log, drawn, pressed, handled = open(sys.argv.pop(1), "w", buffering=1), [], [], []

def log_probe(stage, book):
    if (quote := book.quotes[0]).back:
        print(stage, round(quote.back_size * quote.back / {PROBE_SHARES}), time.time(), file=log)

def log_frame(*arguments):
    if drawn:
        log_probe("painted", drawn[-1].quotes.entries[0].book)
        drawn.clear()
    while handled:
        print("key", handled.pop(), time.time(), file=log)

def add_hook(owner, name, hook):
    function = getattr(owner, name)
    setattr(owner, name, lambda *arguments: (function(*arguments), hook(*arguments))[0])

add_hook(Recorder, "append_tick", lambda recorder, tick: log_probe("recorded", tick.books[0]))
add_hook(monitor, "draw_header", lambda canvas, playback, view: view and drawn.append(view.snapshot))
add_hook(dashboard.DashboardScreen, "move_selection", lambda screen, row_count: pressed.append(0))
add_hook(dashboard.DashboardScreen, "redraw_content", lambda _: pressed and handled.append(pressed.pop()))
add_hook(App, "_display", log_frame)
main()
"""

type Row = tuple[str, str, str]


class FrameGenerator:
    """40% of its changes resize a best level, 50% a deeper one, and 10% add or remove a best level."""

    def __init__(self, sockets: FakeSockets, probe_id: str) -> None:
        self.probe_times: list[float] = []
        self._sockets, self._probe_id, self._rng = sockets, probe_id, random.Random(1)
        self._token_ids = sorted(set().union(*sockets.subscriptions.values()) - {probe_id})
        self._removed_prices: dict[tuple[str, str], float] = {}
        self._frame_count = 0

    def send_frame(self) -> None:
        self._frame_count += 1
        if self._frame_count % PROBE_INTERVAL_FRAMES == 0:
            self.probe_times.append(time.time())
            price = min(self._sockets.get_book(self._probe_id)["SELL"])
            self._sockets.change_level(self._probe_id, "SELL", price, PROBE_SHARES * len(self.probe_times))
            return
        rng, levels = self._rng, {}
        while len(levels) < 2:
            key = rng.choice(self._token_ids), rng.choice(("BUY", "SELL"))
            levels = self._sockets.get_book(key[0])[key[1]]
        best, *others = sorted(levels, reverse=key[1] == "BUY")
        size, choice = round(rng.uniform(5, 9000), 2), rng.random()
        if choice < 0.9:
            self._sockets.change_level(*key, best if choice < 0.4 else rng.choice(others), size)
        elif key in self._removed_prices:
            self._sockets.change_level(*key, self._removed_prices.pop(key), size)
        else:
            self._removed_prices[key] = best
            self._sockets.change_level(*key, best, 0)


def drain_output(process: TerminalProcess, seconds: float) -> None:
    """Unlike `TerminalProcess.drain_output`, it ends even if the screen never stops changing."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        process.drain_output(0.01)


def measure_key_latencies(process: TerminalProcess, log_path: Path, keys: str) -> list[float]:
    """The log tells a key's frame from those of the prices."""
    sent_times = []
    for key in keys:
        sent_times.append(time.time())
        os.write(process._fd, key.encode())
        drain_output(process, 0.23)
    entries = [line.split() for line in log_path.read_text().splitlines() if line.startswith("key")]
    return [float(entry[2]) - sent_time for entry, sent_time in zip(entries, sent_times, strict=True)]


@contextmanager
def run_watch(
    match_count: int, frames_per_second: int
) -> Iterator[tuple[TerminalProcess, FrameGenerator, Path]]:
    """Each match has 50 books, with 7 levels on most sides."""
    with tempfile.TemporaryDirectory() as home, FakeServices() as services, FakeSockets(services) as sockets:
        os.environ["MATCHVOL_HOME"], log_path = home, Path(home, "probes.log")
        services.polymarket.max_listed_goals, services.polymarket.min_quoted_probability = 5, 0
        services.polymarket.level_offsets = (0.012, 0.01, 0.008, 0.006, 0.004, 0.002, 0)
        services.games += [
            Game(f"Home{n}x", f"Away{n}x", minute=10, history=False) for n in range(match_count)
        ]
        ready_text = "Odds matrix" if match_count == 1 else f"{match_count} of {match_count}"
        with run_in_terminal(
            ready_text, "-c", INSTRUMENTED_MATCHVOL, str(log_path), "watch", "epl"
        ) as process:
            drain_output(process, 2)
            generator = FrameGenerator(sockets, f"{services.games[0].id}:('home',)")
            stop = threading.Event()

            def send_frames() -> None:
                due_time = time.monotonic()
                while not stop.wait(
                    max((due_time := due_time + 1 / frames_per_second) - time.monotonic(), 0)
                ):
                    generator.send_frame()

            (thread := threading.Thread(target=send_frames)).start()
            try:
                drain_output(process, WARM_UP_SECONDS)
                yield process, generator, log_path
            finally:
                stop.set()
                thread.join()


def measure_load(process: TerminalProcess, generator: FrameGenerator) -> str:
    cpu_seconds, probe_count = process.get_cpu_seconds(), len(generator.probe_times)
    drain_output(process, SAMPLE_SECONDS)
    rate = (len(generator.probe_times) - probe_count) * PROBE_INTERVAL_FRAMES / SAMPLE_SECONDS
    share = (process.get_cpu_seconds() - cpu_seconds) / SAMPLE_SECONDS
    return f"{share:.1%} of a core, at {rate:,.0f} frames a second"


def list_latencies(log_path: Path, stage: str, probe_times: list[float]) -> list[float]:
    """A probe is complete when it or a later one has reached `stage`."""
    fields = [line.split() for line in log_path.read_text().splitlines()]
    entries = [
        (float(at), int(number))
        for name, number, at in fields
        if name == stage and float(at) > probe_times[20]
    ]
    numbers = [number for _, number in entries]
    return [
        entries[bisect_left(numbers, n)][0] - probe_times[n - 1]
        for n in range(numbers[0] + 1, numbers[-1] + 1)
    ]


def get_recorded_bytes() -> int:
    return sum(path.stat().st_size for path in get_recordings_directory().iterdir())


def measure_memory_growth(recording: bytes) -> float:
    """Fit the ticks of `recording` repeatedly, for the length of a match. Return the megabytes retained."""

    async def fit_ticks() -> float:
        playback, elapsed = Playback(Match(), Options(), live=True), 0.0
        start_kilobytes = 0
        while elapsed < MATCH_SECONDS:
            ticks = RecordingDecoder(print).decode_ticks(recording)  # new objects, as in a watch
            for tick in ticks:
                books = tuple(replace(book, time=None) for book in tick.books)
                playback.append_tick(replace(tick, time=(tick.time or 0.0) + elapsed, books=books))
                start_kilobytes = start_kilobytes or get_resident_kilobytes()
            elapsed += (ticks[-1].time or 0.0) - (ticks[0].time or 0.0) + 0.2
        return (get_resident_kilobytes() - start_kilobytes) / 1024

    return asyncio.run(fit_ticks())


def get_resident_kilobytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])


def measure_match() -> Iterator[Row]:
    with run_watch(1, 200) as (process, generator, log_path):
        start_bytes = get_recorded_bytes()
        yield "One match, CPU", measure_load(process, generator), "under 15%"
        megabytes = (get_recorded_bytes() - start_bytes) * MATCH_SECONDS / SAMPLE_SECONDS / 1e6
        yield "Its recording, extrapolated to 115 minutes", f"{megabytes:.1f} MB", "under 25 MB"
        start_megabytes = process.get_peak_megabytes()
        recording = next(get_recordings_directory().glob("*.gz")).read_bytes()
        recorded, painted = (
            list_latencies(log_path, stage, generator.probe_times) for stage in ("recorded", "painted")
        )
        yield "Frame to recording, median", f"{statistics.median(recorded):.3f} s", "under 0.15 s"
        yield (
            "Frame to screen, 95th percentile",
            f"{statistics.quantiles(painted, n=20)[-1]:.3f} s",
            "under 0.25 s",
        )
    total_megabytes = start_megabytes + measure_memory_growth(recording)
    yield "Memory, with 115 minutes of those ticks added", f"{total_megabytes:.0f} MB", "under 300 MB"


def measure_matchday() -> Iterator[Row]:
    with run_watch(50, 1000) as (process, generator, log_path):
        yield "Fifty matches, CPU", measure_load(process, generator), "under 35%"
        seconds = measure_key_latencies(process, log_path, "jk" * 40)
        median, percentile = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        summary = f"{1e3 * median:.0f} and {1e3 * percentile:.0f} ms"
        yield "Key to screen there, median and 95th percentile", summary, "under 30 ms"


def main() -> None:
    measures = {"match": measure_match, "matchday": measure_matchday}
    rows = [row for name in sys.argv[1:] or measures for row in measures[name]()]
    print_table("Pushed prices", ("What", "Measured", "Target"), rows)


if __name__ == "__main__":
    main()
