"""Stores the depth of a book's quotes as edits, since a tick changes few of its levels.

The edits are a flat list of triples: a side's index (2 × the quote's index, plus 1 for lays), a price, and
the level's new size, or 0 to remove it. A price below 1 is a contract price: the reciprocal of the odds.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import batched

from msgspec.structs import replace

from ...model.errors import InputError
from ...model.ticks import MAX_DEPTH_LEVELS, Level, Quote
from ..validation import MAX_SIZE, sanitize_odds

type _Side = tuple[float | None, float | None, tuple[Level, ...]]  # best odds, their size, and the depth

_NO_SIDES: tuple[_Side, _Side] = (None, None, ()), (None, None, ())


def select_depth(levels: Iterable[Level], best_odds: float | None, *, is_lay: bool) -> tuple[Level, ...]:
    """Return the first MAX_DEPTH_LEVELS valid `levels` behind `best_odds`, best first."""
    if best_odds is None:
        return ()
    valid_levels = [
        (odds, size)
        for odds, size in dict(levels).items()
        if sanitize_odds(odds) and 0 < size <= MAX_SIZE and (odds > best_odds if is_lay else odds < best_odds)
    ]
    return tuple(sorted(valid_levels, reverse=not is_lay)[:MAX_DEPTH_LEVELS])


def encode_depth(old_quotes: Sequence[Quote], quotes: Sequence[Quote]) -> list[float]:
    """`old_quotes` is empty for a book that is stored in full."""
    edits: list[float] = []
    for index, quote in enumerate(quotes):
        if old_quotes and old_quotes[index] is quote:
            continue
        old_sides = _get_sides(old_quotes[index]) if old_quotes else _NO_SIDES
        for is_lay, old, new in zip((False, True), old_sides, _get_sides(quote), strict=True):
            if (best_odds := new[0]) is None or (old[0], old[2]) == (best_odds, new[2]):
                continue
            known, depth = _index_levels(old), dict(new[2])
            changes = {odds: size for odds, size in depth.items() if known.get(odds) != size}
            # A level beyond a full depth is truncated without an edit.
            last_odds = new[2][-1][0] if len(depth) == MAX_DEPTH_LEVELS else math.inf if is_lay else 0.0
            low, high = sorted((best_odds, last_odds))
            changes |= {odds: 0 for odds in known if low < odds < high and odds not in depth}
            for odds, size in changes.items():
                edits += (
                    2 * index + is_lay,
                    price if 1 / (price := round(1 / odds, 4) or 1.0) == odds else odds,
                    size,
                )
    return edits


def decode_depth(
    old_quotes: Sequence[Quote], quotes: tuple[Quote, ...], edits: Sequence[float]
) -> tuple[Quote, ...]:
    """Return `quotes`, which have the new best prices and the depth of `old_quotes`, with their new depth."""
    if not edits and not any(quote.back_depth or quote.lay_depth for quote in old_quotes):
        return quotes
    if len(edits) % 3 or min(edits[1::3], default=1) <= 0:
        raise InputError("expected depth as triples of an index, a positive price and a size")
    changes: dict[float, dict[float, float]] = {}
    for side_index, price, size in batched(edits, 3, strict=True):
        changes.setdefault(side_index, {})[1 / price if price < 1 else price] = size
    result = list(quotes)
    for index, quote in enumerate(quotes):
        old_sides = _get_sides(old_quotes[index]) if old_quotes else _NO_SIDES
        for is_lay, old, best_odds in zip((False, True), old_sides, (quote.back, quote.lay), strict=True):
            if (side_changes := changes.get(2 * index + is_lay, {})) or old[0] != best_odds:
                depth = select_depth((_index_levels(old) | side_changes).items(), best_odds, is_lay=is_lay)
                result[index] = replace(result[index], **{"lay_depth" if is_lay else "back_depth": depth})
    return tuple(result)


def _get_sides(quote: Quote) -> tuple[_Side, _Side]:
    return (quote.back, quote.back_size, quote.back_depth), (quote.lay, quote.lay_size, quote.lay_depth)


def _index_levels(side: _Side) -> dict[float, float]:
    """Include the best level, which a better price moves into the depth, unless the side has no depth."""
    odds, size, depth = side
    return dict(((odds, size), *depth) if odds and size and depth else depth)
