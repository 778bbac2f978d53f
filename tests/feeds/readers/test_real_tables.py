"""The reader against the `csv` module on real odds tables."""

import csv
import gzip

import pytest

from matchvol.feeds.source import open_source


@pytest.mark.parametrize(
    "directory", ["inplay/thin", "inplay-2026/two-venues", "inplay-2026/nfl", "inplay-2026/nba"]
)
def test_every_time_is_a_tick_and_every_price_is_read(shared, directory):
    path = min((shared / "data" / directory).glob("*.csv.gz"))
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    ticks = list(open_source(path, warn=pytest.fail).ticks)
    quotes = [quote for tick in ticks for book in tick.books for quote in book.quotes]
    assert len(ticks) == len({row["time"] for row in rows})
    for field in ("back", "lay", "price"):
        expected = [odds for row in rows if (odds := float(row[field] or 0)) > 1]
        assert sorted(filter(None, (getattr(quote, field) for quote in quotes))) == sorted(expected)
