"""The picker, the board, a live monitor and `download`, against services simulated on loopback.

Each runs in a process of its own on a 160x48 terminal, so the services' CPU time is excluded. Linux only.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice

from benchmarks.common import print_table
from benchmarks.screen import TerminalProcess, run_in_terminal
from matchvol.feeds.directories import get_recordings_directory, get_settings_path
from matchvol.feeds.source import open_source
from matchvol.feeds.storage.recording import write_recording
from matchvol.model.ticks import Match
from tests.feeds.fakes import FakeServices, Game

MATCHVOL_ARGUMENTS = ("-c", "from matchvol.tui.cli import main; main()")
SAMPLE_SECONDS = 30.0
RECORDING_COUNT = 1000

type Row = tuple[str, str, str]


def count_recorded_ticks() -> int:
    return sum(
        1 for path in get_recordings_directory().glob("[!.]*") for _ in open_source(path, warn=print).ticks
    )


def measure_in_play_load(process: TerminalProcess, games: list[Game]) -> str:
    """Advance the clocks of `games`, so that the prices move and every frame differs."""
    process.measure_cpu_load(12)  # until every match has been joined
    baseline, shares, start = count_recorded_ticks(), [], time.perf_counter()
    while time.perf_counter() < start + SAMPLE_SECONDS:
        for game in games:
            game.minute += 1 / 60
        shares.append(process.measure_cpu_load(1))
    rate = (count_recorded_ticks() - baseline) / (time.perf_counter() - start)
    return f"{sum(shares) / len(shares):.1%} of a core, at {rate:.1f} ticks a second"


def measure_dashboard(services: FakeServices) -> Iterator[Row]:
    services.games += [Game(f"Home{n}x", f"Away{n}x", minute=50 + n / 2, history=False) for n in range(50)]
    with run_in_terminal("50 of 50", *MATCHVOL_ARGUMENTS, "watch", "epl") as process:
        yield "Board of fifty live matches", measure_in_play_load(process, services.games), "under 10%"
        yield (
            "A key on that board, CPU",
            f"{1e3 * min(process.press_keys('j')[1] for _ in range(5)):.0f} ms",
            "",
        )


def measure_monitor(services: FakeServices) -> Iterator[Row]:
    services.add_game(Game(minute=60))
    get_settings_path().write_text("[feeds]\npoll_seconds = 1\n")
    start = time.perf_counter()
    with run_in_terminal("Odds matrix", *MATCHVOL_ARGUMENTS, "watch", "arsenal") as process:
        yield (
            "`watch arsenal` to the first fit, with an hour of history",
            f"{time.perf_counter() - start:.1f} s",
            "",
        )
        yield "One live match in the monitor", measure_in_play_load(process, services.games), "under 3%"


def measure_picker(services: FakeServices) -> Iterator[Row]:
    def measure_start() -> float:
        with run_in_terminal("Southside", *MATCHVOL_ARGUMENTS) as process:
            return process.get_cpu_seconds()

    empty_seconds = min(measure_start() for _ in range(3))
    ticks = list(islice(open_source("simulated", warn=print).ticks, 100))
    for n in range(RECORDING_COUNT):
        match = Match(f"Home{n}x", f"Away{n}x", kickoff=1.7e9 + 86_400 * n)
        write_recording(get_recordings_directory() / f"{n:04}.jsonl.gz", match, ticks)
    full_seconds = min(measure_start() for _ in range(3))
    yield (
        "Start to a full picker, CPU: no recordings, and 1,000",
        f"{1e3 * empty_seconds:.0f} and {1e3 * full_seconds:.0f} ms",
        "",
    )
    with run_in_terminal("Southside", *MATCHVOL_ARGUMENTS) as process:
        process.drain_output(1)
        move_seconds = [process.press_keys(key)[1] for key in "jjjjjjjjjj"]
        key_seconds = [process.press_keys(key)[1] for key in "/home12"]
    yield (
        "A cursor move there with its preview, and a search key, CPU",
        f"{_format_median(move_seconds)} and {_format_median(key_seconds)}",
        "",
    )
    yield "Requests that the picker sent", str(len(services.requests)), "0"


def _format_median(seconds: list[float]) -> str:
    return f"{1e3 * statistics.median(seconds):.0f} ms"


def measure_download(services: FakeServices) -> Iterator[Row]:
    services.add_game(Game(status="finished", minute=90)).add_goal("home", 20)
    for density in (1, 10):
        services.polymarket.history_bucket_seconds = 60 // density
        yield _time_download(f"`download`, {density}x the usual price history", "arsenal")
    services.polymarket.history_bucket_seconds = 60
    services.games += [Game(f"Home{n}x", f"Away{n}x", status="finished", minute=90) for n in range(9)]
    yield _time_download("`download`, ten matches", "epl")


def _time_download(title: str, name: str) -> Row:
    baseline, start = _get_children_cpu_seconds(), time.perf_counter()
    subprocess.run([sys.executable, *MATCHVOL_ARGUMENTS, "download", name], check=True, capture_output=True)
    duration = (
        f"{time.perf_counter() - start:.1f} s, of which {_get_children_cpu_seconds() - baseline:.1f} s CPU"
    )
    return title, f"{count_recorded_ticks():,} ticks in {duration}", ""


def _get_children_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    rows: list[Row] = []
    for measure in (measure_dashboard, measure_monitor, measure_picker, measure_download):
        with tempfile.TemporaryDirectory() as home, FakeServices() as services:
            os.environ["MATCHVOL_HOME"] = home
            rows += measure(services)
    print_table("The picker, watching and the board", ("What", "Measured", "Target"), rows)


if __name__ == "__main__":
    main()
