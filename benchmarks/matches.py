"""The real in-play matches, and their true goals and red cards."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from benchmarks.common import DATA_DIRECTORY
from matchvol.feeds.source import open_source
from matchvol.model.bets import Market
from matchvol.model.options import Options
from matchvol.model.snapshot import Snapshot
from matchvol.model.ticks import Match, Tick
from matchvol.model.tracker import Tracker

ILLIQUID_MATCHES = ("thin/bochum-nurnberg.csv.gz", "thin/tromso-viking.csv.gz")


@cache
def load_true_events() -> dict[str, Any]:
    """Return the goals and red cards of each liquid match, by file name."""
    return json.loads((DATA_DIRECTORY / "inplay" / "truth.json").read_text(encoding="utf-8"))


@cache
def read_match(name: str) -> tuple[Match, list[Tick]]:
    source = open_source(DATA_DIRECTORY / "inplay" / name, warn=print)
    return source.match, list(source.ticks)


def track_match(
    name: str, options: Options | None = None, ticks: Iterable[Tick] | None = None
) -> list[Snapshot]:
    """Return the snapshots of the match `name`. `ticks` replaces its recorded ticks."""
    match, recorded_ticks = read_match(name)
    return list(map(Tracker(match, options).update, ticks or recorded_ticks))


class RealMatch(NamedTuple):
    name: str
    match: Match
    ticks: list[Tick]
    truth: dict[str, Any]


@cache
def read_data_set(directory: str) -> list[RealMatch]:
    """Return the matches in `directory` of the real data, by file name."""
    truths = json.loads((DATA_DIRECTORY / directory / "truth.json").read_text(encoding="utf-8"))
    sources = {name: open_source(DATA_DIRECTORY / directory / name, warn=print) for name in sorted(truths)}
    return [RealMatch(name, each.match, list(each.ticks), truths[name]) for name, each in sources.items()]


def keep_match_odds(ticks: Iterable[Tick]) -> list[Tick]:
    """Return the ticks that have match odds, with no other market, score, clock or event."""
    kept = ((tick.time, [book for book in tick.books if book.market is Market.MATCH_ODDS]) for tick in ticks)
    return [Tick(time, tuple(books)) for time, books in kept if books]


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
