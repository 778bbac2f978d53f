"""Line and scatter charts in braille dots (2 by 4 per cell), and bar charts in eighths of a cell."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...model.bets import Floats, Ints
from ..theme import BOLD, ColorRole, fade_color
from .canvas import Canvas, encode_text
from .text import SPACE_SEPARATOR, Span, join_parts

type AxisRange = tuple[float, float]
type AxisTicks = Sequence[tuple[float, str]]

Y_AXIS_WIDTH = 5  # of an axis with four-character labels
REFERENCE_SYMBOL = "◂"
_BRAILLE_BASE = 0x2800
_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], np.uint32)
_VERTICAL_EIGHTHS = encode_text(" ▁▂▃▄▅▆▇█")


def compute_axis_ticks(
    low: float, high: float, max_count: int, format_label: Callable[[float], str] = "{:g}".format
) -> AxisTicks:
    """Return round values from `low` to `high`, with at most `max_count` intervals between them."""
    min_step = (high - low) / max(max_count, 1) or 1.0
    power = 10 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step * 0.999)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(n * step, format_label(round(n * step, 10))) for n in multiples]


def compute_percent_ticks(low: float, high: float, max_count: int) -> AxisTicks:
    return compute_axis_ticks(low, high, max_count, lambda share: f"{100 * share:g}%")


def format_percent_tick(share: float) -> str:
    return f"{100 * share:3g}%"


@lru_cache(maxsize=64)
def compute_even_axis(
    low: float, high: float, row_count: int, format_label: Callable[[float], str], max_value: float = math.inf
) -> tuple[AxisRange, AxisTicks]:
    """Return a short range that covers `low` to `high`, and round ticks up to `max_value`.

    Each tick is at the centre of a row, and all are the same number of rows apart.
    """
    intervals, length = max(row_count - 1, 1), high - low or 1.0
    min_stride, power = 1 + (intervals > 5) + (intervals > 20), 10 ** math.floor(math.log10(length))
    layouts = []  # the value of a row, the value between ticks, and the bottom row's multiple
    for step in (factor * power for factor in (0.1, 0.2, 0.5, 1, 2, 5, 10)):
        for stride in range(min_stride, max(intervals // 2, min_stride) + 1):
            unit = step / stride
            if math.ceil(high / unit - 1e-6) - (first := math.floor(low / unit + 1e-6)) <= intervals:
                layouts.append((unit, step, first))
    # The shortest range is best, but more ticks are worth a slightly longer one.
    unit, step, first = min(
        layouts, key=lambda each: each[0] * each[1] ** 0.15, default=(length, length, low / length)
    )
    bottom, top = (first - 0.5) * unit, (first + intervals + 0.5) * unit
    multiples = range(math.ceil(bottom / step), math.floor(min(top, max_value) / step + 1e-9) + 1)
    return (bottom, top), tuple((n * step, format_label(round(n * step, 10))) for n in multiples)


class Chart:
    """The constructor draws the axes. Each series is drawn over the earlier ones."""

    def __init__(
        self,
        canvas: Canvas,
        x_range: AxisRange,
        y_range: AxisRange,
        x_ticks: AxisTicks | None = None,
        y_ticks: AxisTicks | None = None,
    ) -> None:
        self.x_range, self.y_range = x_range, y_range
        y_ticks = compute_axis_ticks(*y_range, canvas.height // 2) if y_ticks is None else y_ticks
        label_width = max((len(label) for _, label in y_ticks), default=0)
        self.plot_area = canvas.get_region(label_width + 1, 0, None, canvas.height - 1)
        for row in range(self.plot_area.height):
            canvas.draw_text(label_width, row, "│", ColorRole.FAINT)
        for value, label in y_ticks:
            draw_y_tick(canvas, self.get_row(value), label.rjust(label_width))
        x_ticks = compute_axis_ticks(*x_range, self.plot_area.width // 9) if x_ticks is None else x_ticks
        draw_axis(canvas.get_region(label_width + 1, canvas.height - 1), x_range, x_ticks)

    @property
    def xs(self) -> Floats:
        """The x value at the right edge of each column of dots."""
        return split_range(self.x_range, 2 * self.plot_area.width)[1:]

    def get_column(self, x: float) -> int:
        return scale_to_column(x, self.x_range, self.plot_area.width)

    def get_row(self, y: float) -> int:
        return self.plot_area.height - 1 - scale_to_column(y, self.y_range, self.plot_area.height)

    def draw_trace(self, ys: Floats, color: int) -> None:
        """Draw a line through `ys`, which has one value for each of `xs`. NaN leaves a gap."""
        rows = self._get_dot_rows(ys)
        previous = np.concatenate([rows[:1], rows[:-1]])
        previous += np.sign(rows - previous)
        tops = np.maximum(np.fmin(rows, previous), 0)
        lengths = np.minimum(np.fmax(rows, previous), 4 * self.plot_area.height - 1) - tops + 1
        columns = np.arange(len(rows)).repeat(np.fmax(lengths, 0).astype(int))
        offsets = np.arange(len(columns)) - columns.searchsorted(columns)
        self._draw_dots(columns, tops[columns].astype(int) + offsets, color)

    def draw_polyline(self, xs: ArrayLike, ys: ArrayLike, color: int) -> None:
        """`xs` must be in ascending order."""
        interpolated = np.interp(self.xs, np.asarray(xs, float), np.asarray(ys, float), np.nan, np.nan)
        self.draw_trace(interpolated, color)

    def draw_points(self, xs: ArrayLike, ys: ArrayLike, color: int) -> None:
        row_count, column_count = 4 * self.plot_area.height, 2 * self.plot_area.width
        rows = self._get_dot_rows(np.asarray(ys, float))
        columns = _compute_bins(np.asarray(xs, float), self.x_range, column_count)
        in_range = (rows >= 0) & (rows < row_count) & (columns >= 0) & (columns < column_count)
        self._draw_dots(columns[in_range].astype(int), rows[in_range].astype(int), color)

    def draw_symbol(self, x: float, y: float, symbol: str, color: int) -> None:
        self.plot_area.draw_text(self.get_column(x), self.get_row(y), symbol, color)

    def draw_vertical_line(self, x: float, char: str = "│", color: int = ColorRole.MUTED) -> None:
        """Only empty cells are drawn."""
        self.plot_area.get_region(self.get_column(x), 0, 1).fill_empty_cells(char, color)

    def _get_dot_rows(self, ys: Floats) -> Floats:
        row_count = 4 * self.plot_area.height
        return row_count - 1 - _compute_bins(ys, self.y_range, row_count)

    def _draw_dots(self, columns: Ints, rows: Ints, color: int) -> None:
        """`columns` and `rows` are in dots, and within the plot."""
        plot, cells, color = self.plot_area, (rows >> 2, columns >> 1), int(color)
        chars, colors = plot.chars[cells], plot.foreground[cells]
        # Bold lines share a cell, in the later one's colour, so that neither has a gap where they are close.
        is_peer = (colors == color) | (colors & (color & BOLD) > 0)
        plot.chars[cells] = np.where((chars >> 8 == _BRAILLE_BASE >> 8) & is_peer, chars, _BRAILLE_BASE)
        np.bitwise_or.at(plot.chars, cells, _DOT_BITS[rows & 3, columns & 1])
        plot.foreground[cells] = color


@lru_cache(maxsize=32)
def split_range(span: AxisRange, interval_count: int) -> Floats:
    """Return the bounds of equal intervals, in an array that is shared and read-only."""
    bounds = np.linspace(*span, interval_count + 1)
    bounds.flags.writeable = False
    return bounds


def _compute_bins(values: Floats, span: AxisRange, bin_count: int) -> Floats:
    """Return each value's index among `bin_count` equal bins. The last bin includes the end of `span`."""
    return np.floor((values - span[0]) * (bin_count * (1 - 1e-9) / (span[1] - span[0] or 1.0)))


def scale_to_column(value: float, span: AxisRange, width: int) -> int:
    return max(min(int((value - span[0]) * width / (span[1] - span[0] or 1.0)), width - 1), 0)


def draw_axis(canvas: Canvas, span: AxisRange, ticks: AxisTicks) -> None:
    """Centre each label of `ticks` on its value, omitting any that would touch the previous label."""
    width, min_x = canvas.width, 0
    for value, label in ticks:
        x = min(max(scale_to_column(value, span, width) - len(label) // 2, 0), width - len(label))
        if x >= min_x:
            min_x = canvas.draw_text(x, 0, label, ColorRole.MUTED) + 1


def draw_y_tick(canvas: Canvas, y: int, label: str) -> None:
    canvas.draw_spans(0, y, [(label, ColorRole.MUTED), ("┤", ColorRole.FAINT)])


def replace_braille(canvas: Canvas) -> None:
    """Replace braille with half blocks, for fonts that lack it. A single or faint dot becomes `·`."""
    is_braille = canvas.chars >> 8 == _BRAILLE_BASE >> 8
    bits = canvas.chars[is_braille] & 0xFF
    halves = (bits & 0x1B > 0) + 2 * (bits & 0xE4 > 0)
    is_solid = (bits & (bits - 1) > 0) & (canvas.foreground[is_braille] > ColorRole.MUTED)
    canvas.chars[is_braille] = encode_text("·▀▄█")[halves * is_solid]


def draw_figure_labels(canvas: Canvas, x_label: str, legend: Sequence[Span]) -> Canvas:
    """Return the region that remains for the chart."""
    canvas.draw_spans(0, 0, join_parts(([entry] for entry in legend), canvas.width, SPACE_SEPARATOR))
    canvas.draw_right_aligned(canvas.height - 1, [(x_label, ColorRole.MUTED)])
    return canvas.get_region(0, 1, None, canvas.height - 1 - bool(x_label))


def draw_error_bar(chart: Chart, x: float, y: float, interval: AxisRange, color: int) -> None:
    for row in range(chart.get_row(interval[1]), chart.get_row(interval[0]) + 1):
        chart.plot_area.draw_text(chart.get_column(x), row, "│", fade_color(color, 0.6))
    chart.draw_symbol(x, y, "●", color)


def draw_sparkline(canvas: Canvas, shares: Floats, color: int) -> None:
    """Draw one column for each of `shares`, as a fraction of the canvas height. NaN leaves a gap."""
    canvas = canvas.get_region(0, 0, len(shares))
    shares = shares[: canvas.width]
    heights: Floats = np.rint(shares * (8 * canvas.height)).clip(min=1)
    eighths: Ints = np.where(shares >= 0, heights, 0).astype(int)
    row_offsets = 8 * np.arange(canvas.height - 1, -1, -1)[:, None]
    canvas.chars[:] = _VERTICAL_EIGHTHS[(eighths - row_offsets).clip(0, 8)]
    canvas.foreground[:] = color


def draw_stacked_area(canvas: Canvas, shares: Floats, colors: Sequence[int]) -> None:
    """Stack the three rows of `shares` from the bottom up. Each column sums to 1, or is NaN for a gap."""
    is_drawn = np.isfinite(shares[0])
    row_offsets = 8 * np.arange(canvas.height - 1, -1, -1)[:, None]
    bounds = np.rint(shares[:2, is_drawn].cumsum(axis=0) * (8 * canvas.height)).astype(int)
    levels: Ints = (bounds[:, None] - row_offsets).clip(0, 8)
    first, second = levels[0], levels[1]
    # A cell has two colours. If it holds both bounds, the outer bands share the middle one.
    lower, upper = (levels == 0).sum(axis=0), (levels < 8).sum(axis=0)
    eighths = np.where(upper == 1, first, (first + second) // 2)
    eighths = np.where(lower == 1, second, eighths)
    palette = np.array(colors)
    canvas.chars[:, is_drawn] = _VERTICAL_EIGHTHS[eighths * (lower != upper)]
    canvas.foreground[:, is_drawn], canvas.background[:, is_drawn] = palette[lower], palette[upper]


def draw_meter(canvas: Canvas, shares: Sequence[tuple[float, int]]) -> None:
    """Draw a stacked horizontal bar. Each of `shares` is a fraction of the width and a colour."""
    start = 0
    for total, (_, color) in zip(accumulate(share for share, _ in shares), shares, strict=True):
        end = min(round(total * canvas.width), canvas.width)
        start = canvas.draw_text(start, 0, "■" * (end - start), color)


class Bar(NamedTuple):
    label: str
    value: float
    color: int
    caption: str = ""  # drawn above the bar, if the captions of all bars fit
    reference: float | None = None  # a value for comparison, marked beside the bar
    highlighted: bool = False


def draw_bars(canvas: Canvas, bars: Sequence[Bar], max_value: float | None = None) -> None:
    """Draw vertical bars over their labels. `max_value` is full height; it defaults to the largest value."""
    pitch = min(canvas.width // max(len(bars), 1), 14)
    if not bars or pitch < 1 or canvas.height < 3:
        return
    bar_width, height = max(pitch - 1 - (pitch > 6), 1), canvas.height - 2
    left = (canvas.width - pitch * len(bars)) // 2
    scale = max_value or max(max(bar.value, bar.reference or 0) for bar in bars) or 1.0
    shares = np.full((len(bars), pitch), np.nan)
    shares[:, :bar_width] = [[bar.value / scale if bar.value > scale / 2000 else np.nan] for bar in bars]
    draw_sparkline(canvas.get_region(left, 1, None, height), shares.ravel(), ColorRole.TEXT)

    def get_row(value: float) -> int:
        return max(height - max(round(8 * value * (height / scale)) - 1, 0) // 8, 1)

    has_captions = pitch > 2 and all(len(bar.caption) < pitch for bar in bars)
    for i, bar in enumerate(bars):
        column = canvas.get_region(left + i * pitch, 0, pitch, height + 1)
        column.foreground[:] = fade_color(bar.color, 0.85)
        if bar.reference is not None:
            column.draw_text(min(bar_width, pitch - 1), get_row(bar.reference), REFERENCE_SYMBOL)
        if has_captions:
            x = max(bar_width - len(bar.caption) + 1, 0) // 2
            column.draw_text(x, get_row(bar.value) - 1, bar.caption, bar.color)
    _draw_bar_labels(canvas, bars, left + bar_width // 2, pitch)


def _draw_bar_labels(canvas: Canvas, bars: Sequence[Bar], first_x: int, pitch: int) -> None:
    """Label the highlighted bar, and the others at an even stride from it."""
    stride = 1 if all(len(bar.label) < pitch for bar in bars) else math.ceil(6 / pitch)
    highlighted_index = next((i for i, bar in enumerate(bars) if bar.highlighted), 0)
    for i in range(highlighted_index % stride, len(bars), stride):
        label, y = bars[i].label, canvas.height - 1
        x = min(max(first_x + i * pitch - len(label) // 2, 0), canvas.width - len(label))
        if bars[i].highlighted:
            canvas.draw_text(x, y, label, ColorRole.BACKGROUND | BOLD, background=ColorRole.TEXT)
        else:
            canvas.draw_text(x, y, label, ColorRole.MUTED)
