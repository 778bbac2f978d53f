"""The charts' time axis: the match clock, or the time of day before kick-off."""

import math
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

import numpy as np
from msgspec import Struct

from ...model.bets import Floats, Ints
from ...model.sports import Sport
from ...model.timeline import Series, Timeline, compute_axis_position, compute_full_time_position
from ..formatting import format_match_time, format_period
from ..rendering.charts import AxisRange, AxisTicks, scale_to_column, split_range

MAX_ZOOM_LEVEL = 4
_LABEL_WIDTH_CELLS = 5


class TimeAxis(Struct, frozen=True):
    timeline: Timeline
    in_play: bool  # if so, positions are on the match axis; otherwise they are Unix times
    span: AxisRange
    first_index: int  # of the tick at `positions[0]`
    positions: Floats  # of each tick that may be drawn
    index: int  # of the tick at the cursor

    @property
    def cursor_position(self) -> float:
        return float(self.positions[self.index - self.first_index])

    def get_column(self, position: float, width: int) -> int:
        return scale_to_column(position, self.span, width)

    def contains_position(self, position: float) -> bool:
        return self.in_play and self.span[0] <= position <= self.span[1]

    def get_tick_indices(self, width: int) -> Ints:
        """Return the tick index for each of `width` columns, or -1, at a cost independent of tick count."""
        bounds = split_range(self.span, width)
        indices = np.searchsorted(self.positions, bounds[1:], "right") - 1
        indices = np.where((indices < 0) | (bounds[:-1] > self.positions[-1]), -1, indices + self.first_index)
        if width:
            indices[self.get_column(self.cursor_position, width)] = self.index
        return indices

    def sample_series(self, name: Series | slice, width: int) -> Floats:
        indices = self.get_tick_indices(width)
        return np.where(indices < 0, np.nan, self.timeline.get_series(name)[..., indices])

    def build_labels(self, width: int) -> AxisTicks:
        low, high = self.span
        if not self.in_play:
            time_format = "%H:%M" if high - low < 86_400 else "%d %b %H:%M"
            times = np.linspace(low, high, max(width // 18, 2)).tolist()
            return [(time, datetime.fromtimestamp(time).strftime(time_format)) for time in times]
        return build_match_labels(self.timeline.match.sport, self.span, width)


def build_time_axis(timeline: Timeline, index: int, last_seen_index: int, zoom: int = 0) -> TimeAxis:
    kickoff_index = len(timeline) if timeline.kickoff_index is None else timeline.kickoff_index
    if index >= kickoff_index:
        first_index = kickoff_index
        positions = timeline.get_series(Series.AXIS_POSITION)[kickoff_index : last_seen_index + 1]
        high = compute_match_span(timeline, last_seen_index)[1]
        low = min(math.floor(positions[0] / high * 8), 6) * high / 8  # a match may be joined midway
    elif timeline[index].label or kickoff_index == 1:  # one tick is no trace: show the match axis
        return TimeAxis(
            timeline, True, compute_match_span(timeline, last_seen_index), index, np.zeros(1), index
        )
    else:
        first_index = 0
        positions = timeline.get_series(Series.TIME)[: min(last_seen_index + 1, kickoff_index)]
        low, high = float(positions[0]), max(float(positions[-1]), float(positions[0]) + 600)
    length = (high - low) / 2**zoom
    # The axis scrolls in steps of a quarter of its length, so that it is usually still.
    start = low + math.floor(4 * (positions[index - first_index] - low) / length - 2) * length / 4
    start = max(min(start, high - length), low)
    return TimeAxis(timeline, index >= kickoff_index, (start, start + length), first_index, positions, index)


def compute_match_span(timeline: Timeline, last_seen_index: int) -> AxisRange:
    last_position = float(timeline.get_series(Series.AXIS_POSITION)[last_seen_index])
    return 0.0, max(compute_full_time_position(timeline.match.sport), last_position)


@lru_cache(maxsize=64)
def build_match_labels(sport: Sport, span: AxisRange, width: int) -> AxisTicks:
    label_width = _LABEL_WIDTH_CELLS if sport.added_minutes else 2 * _LABEL_WIDTH_CELLS
    min_step = label_width * (span[1] - span[0]) / max(width, 1) * (1 if width < 100 else 1.7)
    steps = [step for step in (1, 3, 5, 15) if sport.period_minutes % step == 0 and step >= min_step]
    labels = _generate_labels(sport, steps[0] if steps else sport.period_minutes)
    return tuple((position, label) for position, label in labels if span[0] <= position <= span[1])


def _generate_labels(sport: Sport, step: float) -> Iterator[tuple[float, str]]:
    for minute in np.arange(0, sport.minutes + step / 2, step).tolist():
        completed_periods, period_minute = divmod(minute, sport.period_minutes)
        period = int(completed_periods) + 1
        if sport.added_minutes:
            is_half_time = not period_minute and 0 < minute < sport.minutes
            position = compute_axis_position(sport, minute, 2 if is_half_time else None)
            yield position, "HT" if is_half_time else f"{minute:.0f}'"
        elif period <= sport.periods:
            yield (
                minute,
                format_match_time(sport, minute, period) if period_minute else format_period(sport, period),
            )
