"""Chooses the rows of the prices screen, and samples the history of one of them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...feeds.names.text import fold_text
from ...model.bets import Bet, Floats, Market, Mask
from ...model.pricing.price_list import (
    PriceKey,
    PriceKeys,
    PriceList,
    PriceOrder,
    get_market_probability,
    is_same_contract,
    price_selection,
)
from ...model.snapshot import Snapshot
from ...model.ticks import Match
from ...model.timeline import Series
from ..formatting import MARKET_NAMES, format_bet
from .view_model import ViewModel

RECENT_MINUTES = 5
MAX_OPENING_TICK_COUNT = 4  # markets are often suspended at kick-off
HISTORY_SAMPLE_COUNT = 240


class PriceQuery(NamedTuple):
    market: Market | None = None
    venue: str | None = None
    search: str = ""
    order: PriceOrder = "market"
    is_reversed: bool = False

    def select_rows(self, prices: PriceList) -> list[int]:
        indices = prices.sort_rows(self.order, self.is_reversed)
        mask = _build_filter_mask(prices.keys, prices.snapshot.match, self.market, self.venue, self.search)
        rows: list[int] = indices[mask[indices]].tolist()
        return rows


def build_price_list(view: ViewModel) -> PriceList:
    """Moves start at a fitted tick next to kick-off. Before kick-off, they start at the first tick."""
    timeline, index = view.timeline, view.index
    kickoff_index = timeline.kickoff_index or 0
    start = max(kickoff_index - 1, 0) if index >= kickoff_index else 0
    candidates = [timeline[each] for each in range(start, min(start + MAX_OPENING_TICK_COUNT, index + 1))]
    opening = next((each for each in candidates if each.fit and not each.label), candidates[0])
    times = timeline.get_series(Series.TIME)
    recent_index = int(np.searchsorted(times, times[index] - 60 * RECENT_MINUTES, "right")) - 1
    return PriceList(view.snapshot, opening, timeline[min(max(recent_index, 0), index)])


class PriceHistory:
    """The market's and the model's probability of `key` across the time axis, up to the cursor."""

    def __init__(self, key: PriceKey) -> None:
        self.key = key
        self.market: Floats = np.empty(0)
        self.fair: Floats = np.empty(0)
        self._samples: dict[Snapshot, tuple[float, float]] = {}

    def update_samples(self, view: ViewModel) -> None:
        """Price only the snapshots that the previous call did not sample."""
        previous, self._samples = self._samples, {}
        values = np.full((HISTORY_SAMPLE_COUNT, 2), np.nan)
        for column, index in enumerate(view.time_axis.get_tick_indices(HISTORY_SAMPLE_COUNT).tolist()):
            if 0 <= index <= view.index and is_same_contract(
                self.key[1], view.timeline[index], view.snapshot
            ):
                snapshot = view.timeline[index]
                sample = (
                    previous.get(snapshot)
                    or self._samples.get(snapshot)
                    or self._sample_probabilities(snapshot)
                )
                values[column] = self._samples[snapshot] = sample
        self.market, self.fair = values.T

    def _sample_probabilities(self, snapshot: Snapshot) -> tuple[float, float]:
        fair = price_selection(snapshot, self.key[1])
        return get_market_probability(snapshot.quotes, self.key), math.nan if fair is None else fair


@lru_cache(maxsize=4)
def _build_filter_mask(
    keys: PriceKeys, match: Match, market: Market | None, venue: str | None, search: str
) -> Mask:
    """Each word of `search` must start a word of the selection, its market or its venue."""
    prefixes = [f" {word}" for word in fold_text(search).replace(":", "-").split()]
    texts = _list_search_texts(keys, match) if prefixes else [""] * len(keys.items)
    return np.array(
        [
            market in (None, bet.market)
            and venue in (None, row_venue)
            and all(map(text.__contains__, prefixes))
            for (row_venue, bet), text in zip(keys.items, texts, strict=True)
        ],
        bool,
    )


@lru_cache(maxsize=2)
def _list_search_texts(keys: PriceKeys, match: Match) -> list[str]:
    venues = {venue: fold_text(venue) for venue in keys.venues}
    return [f" {_format_search_text(bet, match)} {venues.get(venue, '')}" for venue, bet in keys.items]


@lru_cache(maxsize=4096)
def _format_search_text(bet: Bet, match: Match) -> str:
    line = "" if bet.line is None else f"{abs(bet.line):g}"
    return fold_text(f"{format_bet(bet, match, 60)} {bet.selection} {line} {MARKET_NAMES[bet.market]}")
