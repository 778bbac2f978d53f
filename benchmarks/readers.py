"""The CPU time of the readers, and the size of a recording."""

import bz2
import io
import json
import random
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY, print_table
from matchvol.feeds.readers.event_choice import AmbiguousEventError
from matchvol.feeds.source import open_source
from matchvol.feeds.storage.recorder import Recorder
from matchvol.model.bets import Bet, Market
from matchvol.model.ticks import Book, Match, Quote, Tick


def measure_read_ms() -> float:
    start, paths = time.process_time(), sorted((DATA_DIRECTORY / "inplay").glob("*.csv.gz"))
    tick_count = sum(1 for path in paths for _ in open_source(path, warn=print).ticks)
    return 1000 * (time.process_time() - start) / tick_count


def generate_ticks(change_rate: float) -> Iterator[Tick]:
    """Two hours of 70 simulated quotes. Sizes change at `change_rate` per second, prices 4 times less."""
    rng = random.Random(1)
    values = [[2.0, 2.02, 10.0, 10.0] for _ in range(70)]
    for second in range(7200):
        for row in values:
            if rng.random() < change_rate / 4:
                row[0] = round(rng.uniform(1.1, 9), 2)
                row[1] = round(row[0] + 0.02, 2)
            row[2:] = (
                round(rng.lognormvariate(5, 1.5), 2) if rng.random() < change_rate else x for x in row[2:]
            )
        quotes = [
            Quote(Bet.from_score(*divmod(i, 9)), *row[:2], None, *row[2:]) for i, row in enumerate(values)
        ]
        now = 1.7e9 + second + rng.random() / 10
        parts = (tuple(quotes[start : start + 7]) for start in range(0, 70, 7))
        books = (
            Book("a", Market.CORRECT_SCORE, part, str(i), time=now - 0.1) for i, part in enumerate(parts)
        )
        yield Tick(now, tuple(books))


def measure_recording_mb(path: Path, change_rate: float) -> float:
    with Recorder(path, Match()) as recorder:
        for tick in generate_ticks(change_rate):
            recorder.append_tick(tick)
    return path.stat().st_size / 1e6


def measure_tar_seconds(path: Path) -> tuple[float, float]:
    """Return the time to list 1,000 events of 10 small markets each, and to open one of them."""
    with tarfile.open(path, "w") as tar:
        for market in range(10_000):
            event, runners = str(market // 10), [{"id": 1}, {"id": 2}, {"id": 58805}]
            definition = {"eventId": event, "marketType": "MATCH_ODDS", "runners": runners}
            message = {"op": "mcm", "pt": 1, "mc": [{"id": f"1.{market}", "marketDefinition": definition}]}
            data = bz2.compress(json.dumps(message).encode())
            entry = tarfile.TarInfo(f"BASIC/{event}/1.{market}.bz2")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    start = time.process_time()
    with suppress(AmbiguousEventError):
        open_source(path, warn=print)
    listed = time.process_time()
    open_source(path, event="999", warn=print)
    return listed - start, time.process_time() - listed


def measure_venue_seconds(path: Path, venue_count: int) -> float:
    """Return the time to read three polls of match odds, in American odds without their plus signs."""
    rows = (
        f"16:0{minute},venue {venue},1X2,{selection},{odds + venue % 50}\n"
        for minute in range(3)
        for venue in range(venue_count)
        for selection, odds in (("1", -170), ("X", 260), ("2", 330))
    )
    path.write_text("".join(["time,venue,market,selection,odds\n", *rows]))
    start = time.process_time()
    list(open_source(path, warn=print).ticks)
    return time.process_time() - start


def main() -> None:
    rows = [("Reading a real odds table, CPU per tick", f"{measure_read_ms():.3f} ms", "0.1 ms")]
    with tempfile.TemporaryDirectory() as directory:
        for change_rate in (0.5, 1.0):
            size = measure_recording_mb(Path(directory, str(change_rate)), change_rate)
            rows.append(
                (f"A recording where {change_rate:.0%} of sizes change each second", f"{size:.1f} MB", "5 MB")
            )
        for venue_count in (100, 400, 1600):
            seconds = measure_venue_seconds(Path(directory, "venues.csv"), venue_count)
            rows.append((f"An odds table of {venue_count:,} venues", f"{seconds:.2f} s", "linear"))
        listing, opening = measure_tar_seconds(Path(directory, "events.tar"))
    rows.append(("A tar of 1,000 events: list, open", f"{listing:.1f} s, {opening:.1f} s", ""))
    print_table("Readers and recordings", ("What", "Figure", "Target"), rows)


if __name__ == "__main__":
    main()
