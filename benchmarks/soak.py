"""A long watch with injected faults, and the cost of fifty watches, against simulated services."""

import asyncio
import gc
import os
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import print_table
from matchvol.feeds.live.client import Live
from matchvol.feeds.live.watch import Watch
from matchvol.feeds.source import open_source
from matchvol.feeds.transport.timing import Timing
from matchvol.model.tracker import Tracker
from tests.feeds.fakes import FAULTS, FakeServices, Game

TICKS_PER_MATCH = 1400  # at one tick in 5 s
SOAK_MATCH_COUNT = 10
FAULT_RATE = 0.03
CONCURRENT_MATCH_COUNT = 50
WARM_UP_SECONDS, SAMPLE_SECONDS = 15.0, 30.0

type Row = tuple[str, str, str]


def count_allocated_blocks() -> int:
    gc.collect()
    return sys.getallocatedblocks()


async def measure_long_watch(services: FakeServices) -> list[Row]:
    rng, fault_counts = random.Random(1), Counter[object]()
    weights = [0.02 if fault in ("silence", "huge", "bomb") else 1 for fault in FAULTS]  # these are slow

    def choose_fault(request: object) -> object:
        if rng.random() < FAULT_RATE:
            fault_counts[fault := rng.choices(FAULTS, weights)[0]] += 1
            return fault
        return None

    game, total_ticks = services.add_game(Game(minute=1, history=False)), SOAK_MATCH_COUNT * TICKS_PER_MATCH
    async with Live(timing=Timing(time_scale=1000)) as live:
        watch = await live.watch((await live.resolve(["arsenal"]))[0])
        services.choose_fault = choose_fault
        tracker, tick_count, block_counts = Tracker(watch.match), 0, []
        async for tick in watch:
            tracker.update(tick)
            tick_count += 1
            game.minute = min(1 + 88 * tick_count / total_ticks, 89)
            if tick_count % TICKS_PER_MATCH == 0:
                block_counts.append(count_allocated_blocks())
            if tick_count == total_ticks:
                await watch.close()
    path = watch.health.recording_path or Path()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    recorded_count = sum(1 for _ in open_source(path, warn=print).ticks)
    growth = block_counts[-1] / block_counts[1] - 1  # every cache is full by the second match
    match_mb = path.stat().st_size / SOAK_MATCH_COUNT / 1e6
    return [
        ("Ticks recorded, of those read", f"{recorded_count:,} of {tick_count:,}", "all"),
        ("Faults injected", f"{fault_counts.total():,}, of {len(fault_counts)} kinds", ""),
        ("Allocated blocks, tenth match against second", f"{growth:+.1%}", "no growth"),
        ("Peak memory, with the simulated services", f"{peak_mb:.0f} MB", "under 300 MB"),
        ("Recording of one match, 30 quotes a tick", f"{match_mb:.2f} MB", "under 5 MB"),
    ]


async def measure_concurrent_watches(services: FakeServices) -> list[Row]:
    """In real time. The services run on other threads, whose CPU time is excluded."""
    services.games += [Game(f"Home{n}x", f"Away{n}x", history=False) for n in range(CONCURRENT_MATCH_COUNT)]
    tick_count, fit_seconds = 0, 0.0

    async def track_match(watch: Watch) -> None:
        nonlocal tick_count, fit_seconds
        tracker = Tracker(watch.match)
        async for tick in watch:
            start_time = time.thread_time()
            tracker.update(tick)
            tick_count, fit_seconds = tick_count + 1, fit_seconds + time.thread_time() - start_time

    async with asyncio.TaskGroup() as tasks, Live() as live:
        for listing in await live.resolve(["epl"]):
            tasks.create_task(track_match(await live.watch(listing)))
        await asyncio.sleep(WARM_UP_SECONDS)
        services.requests.clear()
        tick_count, fit_seconds, start_time = 0, 0.0, time.thread_time()
        await asyncio.sleep(SAMPLE_SECONDS)
        cpu_share, fit_share = (
            (time.thread_time() - start_time) / SAMPLE_SECONDS,
            fit_seconds / SAMPLE_SECONDS,
        )
        tick_rate, request_rate = tick_count / SAMPLE_SECONDS, len(services.requests) / SAMPLE_SECONDS
    return [
        ("Fifty matches: polling, recording and fitting", f"{cpu_share:.1%} of a core", "under 10%"),
        ("Of that, fitting", f"{fit_share:.1%} of a core", ""),
        ("Their ticks and requests a second", f"{tick_rate:.1f} and {request_rate:.1f}", "10 ticks"),
    ]


def main() -> None:
    rows: list[Row] = []
    for measure in (measure_long_watch, measure_concurrent_watches):
        with tempfile.TemporaryDirectory() as home, FakeServices() as services:
            os.environ["MATCHVOL_HOME"] = home
            rows += asyncio.run(measure(services))
    print_table("Live watching, against simulated services", ("What", "Measured", "Target"), rows)


if __name__ == "__main__":
    main()
