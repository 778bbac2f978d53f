from typing import NamedTuple

import pytest

from matchvol.feeds.readers.overrides import TableOverrides
from matchvol.feeds.source import open_source
from matchvol.model.ticks import Match, Tick


class ReadResult(NamedTuple):
    match: Match
    ticks: list[Tick]
    warnings: list[str]

    @property
    def prices(self):
        """For each tick, (back, lay, price) by (venue, selection), whatever the order and the books."""
        return [
            {
                (book.venue.lower(), quote.bet.selection): tuple(
                    odds and round(odds, 3) for odds in (quote.back, quote.lay, quote.price)
                )
                for book in tick.books
                for quote in book.quotes
            }
            for tick in self.ticks
        ]


@pytest.fixture
def read_file(tmp_path):
    def read_file(content, event=None, timezone=None, **columns):
        path, warnings = tmp_path / "odds", []
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        overrides = TableOverrides(tuple(columns.items()), timezone)
        source = open_source(path, event=event, warn=warnings.append, overrides=overrides)
        return ReadResult(source.match, list(source.ticks), warnings)

    return read_file
