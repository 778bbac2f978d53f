"""The rows that quote one bet at two venues, grouped for the comparisons in `trust` and `lag`."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, permutations

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Floats, Ints, Market
from .table import QuoteLayout

MAX_REFERENCE_COUNT = 3  # venues per bet that all others are compared with, so that the cost stays linear
_SWAPPED_WORDS = {"home": "away", "away": "home"}

type VenuePair = tuple[str, str]  # a venue, and the peer that it is compared with
type BookPair = tuple[str, str, Market]


class PairedRows:
    """Row `rows[i]` and row `peer_rows[i]` quote the same bet. Every pair is listed in both orders.

    Pairs are sorted by venue, peer and market. `venue_starts` and `book_starts` index each group's first.
    `reversed_rows` and `reversed_venues` give the index of each pair in the opposite order.
    """

    def __init__(self, layout: QuoteLayout) -> None:
        venues, bets = layout.venues, layout.bets
        rows_by_bet: dict[Bet, list[int]] = defaultdict(list)
        for row, bet in enumerate(bets):
            rows_by_bet[bet].append(row)
        pairs = sorted(
            ((venues[row], venues[peer], bets[row].market), row, peer)
            for rows in rows_by_bet.values()
            for (rank, row), (peer_rank, peer) in permutations(enumerate(rows), 2)
            if min(rank, peer_rank) < MAX_REFERENCE_COUNT and venues[row] != venues[peer]
        )
        self.rows = np.array([row for _, row, _ in pairs], int)
        self.peer_rows = np.array([peer for _, _, peer in pairs], int)
        positions = {(row, peer): index for index, (_, row, peer) in enumerate(pairs)}
        self.reversed_rows = np.array([positions[peer, row] for _, row, peer in pairs], int)
        rows_by_key = {key: row for row, key in enumerate(zip(venues, bets, strict=True))}
        mirrors = (rows_by_key.get((venues[peer], swap_sides(bets[peer])), -1) for _, _, peer in pairs)
        self.mirror_rows = np.fromiter(mirrors, int)  # the peer's row with the sides swapped, or -1
        self.book_pairs, self.book_starts, self.book_ids = _group_keys(key for key, _, _ in pairs)
        self.book_sizes = np.bincount(self.book_ids)
        self.venue_pairs, self.venue_starts, _ = _group_keys(key[:2] for key, _, _ in pairs)
        indices = {pair: index for index, pair in enumerate(self.venue_pairs)}
        self.reversed_venues = np.array([indices[peer, venue] for venue, peer in self.venue_pairs], int)


class KeyedColumns[Key]:
    """An array with a column for each key, which outlasts the layouts in which that key is absent."""

    def __init__(self, initial_column: Floats) -> None:
        self._initial_column = initial_column
        self._columns: dict[Key, Floats] = {}

    def select_columns(self, keys: list[Key]) -> Floats:
        """Return the columns of `keys` along the last axis. Changes made in place are kept."""
        values = np.empty((*self._initial_column.shape, len(keys)))
        for index, key in enumerate(keys):
            values[..., index] = self._columns.get(key, self._initial_column)
            self._columns[key] = values[..., index]
        return values


def _group_keys[Key](sorted_keys: Iterable[Key]) -> tuple[list[Key], Ints, Ints]:
    """Return the distinct keys, the index of the first occurrence of each, and each item's group."""
    groups = [(key, len(list(items))) for key, items in groupby(sorted_keys)]
    sizes = np.array([size for _, size in groups], int)
    return [key for key, _ in groups], np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)


@lru_cache(maxsize=1024)
def swap_sides(bet: Bet) -> Bet:
    """Return the bet that `bet` becomes if home and away are exchanged."""
    if score := bet.exact_score:
        return Bet.from_score(score[1], score[0])
    return replace(bet, pick=" ".join(_SWAPPED_WORDS.get(word, word) for word in bet.pick.split()))
