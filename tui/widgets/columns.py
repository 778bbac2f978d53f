"""Column layout for a list that scrolls. It does not depend on which rows are visible."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

ODDS_WIDTHS = frozendict(decimal=5, fractional=7, american=7, percent=6, cents=6)  # by odds style


class ColumnLimits(NamedTuple):
    min_width: int
    max_width: int
    drop_priority: int = 0  # the highest is dropped first


def compute_columns(
    limits: Mapping[str, ColumnLimits], total_width: int, steps: Sequence[tuple[str, int]] = ()
) -> dict[str, tuple[int, int]]:
    """Return the x and the width of each column that fits in `total_width`.

    Spare width raises columns to the widths in `steps`, in order, and then each column to its maximum.
    """
    gap = 1 if total_width < 100 else 2 if total_width < 200 else 4
    widths = {name: limit.min_width for name, limit in limits.items()}
    while len(widths) > 1 and sum(widths.values()) + gap * (len(widths) - 1) > total_width:
        del widths[max(reversed(widths), key=lambda name: limits[name].drop_priority)]
    spare_width = total_width - sum(widths.values()) - gap * (len(widths) - 1)
    for name, target_width in (*steps, *((name, limit.max_width) for name, limit in limits.items())):
        if name in widths:
            increase = max(min(min(target_width, limits[name].max_width) - widths[name], spare_width), 0)
            widths[name], spare_width = widths[name] + increase, spare_width - increase
    starts = accumulate((width + gap for width in widths.values()), initial=0)
    return {name: (x, width) for x, (name, width) in zip(starts, widths.items(), strict=False)}
