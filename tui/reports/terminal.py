"""Draws a report's blocks on a canvas of the terminal's width, and prints it."""

import shutil
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from rich.cells import cell_len

from ..formatting import format_percent, truncate_text
from ..rendering import charts
from ..rendering.canvas import Canvas
from ..rendering.table import draw_table
from ..rendering.text import Span, join_parts
from ..settings import DisplaySettings
from ..theme import BOLD, RESULT_COLORS, ColorRole, fade_color, get_result_color
from .document import (
    Axis,
    Block,
    MarginHistogram,
    MatchHeading,
    Paragraph,
    Plot,
    PlotSeries,
    SeriesStyle,
    Table,
    format_margin,
)

# All sizes are in character cells.
MIN_WIDTH, MAX_WIDTH = 40, 150
MAX_PARAGRAPH_WIDTH = 100
MIN_TWO_COLUMN_WIDTH = 116  # below this, a half-width block takes the full width
MIN_LABEL_WIDTH = 12  # to which the first column of a content-width table may be truncated
FIGURE_HEIGHTS = frozendict(half=20, full=11)  # by the block's width
BLOCK_GAP, COLUMN_GAP = 4, 2
_SERIES_SYMBOLS: frozendict[SeriesStyle, str] = frozendict(  # in drawing order
    {"scatter": "∙", "line": "─", "error-bars": "●", "markers": "◆"}
)


def print_report(blocks: Iterable[Block], display: DisplaySettings, max_width: int = MAX_WIDTH) -> None:
    width = min(max(shutil.get_terminal_size().columns, MIN_WIDTH), max_width)
    page = _arrange_canvases(_render_blocks(blocks, width), width)
    if not display.braille:
        charts.replace_braille(page)
    page.print_to_stdout(display.theme)


def _render_blocks(blocks: Iterable[Block], width: int) -> Iterator[Canvas]:
    half_width = (width - BLOCK_GAP) // 2 if width >= MIN_TWO_COLUMN_WIDTH else width
    needs_blank_line = False
    for block in blocks:
        match block:
            case Paragraph(text="") | Table(rows=[]):
                continue
            case Paragraph():
                yield _render_paragraph(block, width, int(needs_blank_line))
            case MatchHeading():
                yield _render_heading(block, width)
            case Table():
                yield _render_table(block, half_width if block.width == "half" else width)
            case MarginHistogram():
                yield _render_histogram(block, half_width if block.width == "half" else width)
            case Plot():
                yield _render_plot(block, half_width)
        needs_blank_line = not isinstance(block, Paragraph)


def _arrange_canvases(canvases: Iterable[Canvas], width: int) -> Canvas:
    """Fill rows in reading order. A canvas goes under the previous one if that leaves the row no taller."""
    placements: list[tuple[int, int, Canvas]] = []
    top = bottom = right = 0
    for canvas in canvases:
        x, y = right + BLOCK_GAP * bool(right), top
        if placements:
            last_x, last_y, last = placements[-1]
            if last_y + last.height + canvas.height <= bottom and last_x + canvas.width <= width:
                x, y = last_x, last_y + last.height
        if x + canvas.width > width:
            x, y, top, right = 0, bottom, bottom, 0
        placements.append((x, y, canvas))
        right, bottom = max(right, x + canvas.width), max(bottom, y + canvas.height)
    page = Canvas.create_blank(width, bottom)
    for x, y, canvas in placements:
        page.get_region(x, y, canvas.width, canvas.height).cells[:] = canvas.cells
    return page


def _create_titled_canvas(title: str, width: int, body_height: int) -> tuple[Canvas, Canvas]:
    """Return a canvas that starts with a blank line and a ruled `title`, and its region below them."""
    canvas = Canvas.create_blank(width, body_height + 2)
    x = canvas.draw_text(0, 1, truncate_text(title, width), ColorRole.ACCENT | BOLD)
    canvas.draw_text(x + 1, 1, "─" * (width - x - 1), ColorRole.FAINT)
    return canvas, canvas.get_region(0, 2)


def _render_paragraph(paragraph: Paragraph, width: int, top_padding: int) -> Canvas:
    lines = textwrap.wrap(paragraph.text, min(width, MAX_PARAGRAPH_WIDTH))
    canvas = Canvas.create_blank(width, top_padding + len(lines))
    for y, line in enumerate(lines, top_padding):
        canvas.draw_text(0, y, line, paragraph.color)
    return canvas


def _render_heading(heading: MatchHeading, width: int) -> Canvas:
    canvas, result = Canvas.create_blank(width, 5), heading.result
    home, away = (truncate_text(name, width // 2 - 6) for name in heading.teams)
    score = f" {heading.score} ", ColorRole.TEXT | BOLD
    title = [(home, ColorRole.HOME | BOLD), score, (away, ColorRole.AWAY | BOLD)]
    canvas.draw_spans(0, 0, join_parts([title, *heading.details], width))
    canvas.draw_spans(0, 1, join_parts(heading.parameters, width))
    charts.draw_meter(canvas.get_region(0, 3), list(zip(result, RESULT_COLORS, strict=True)))
    home, away = (truncate_text(name, width // 2 - 14) for name in heading.teams)
    canvas.draw_text(0, 4, f"{home} {format_percent(result.home)}", ColorRole.HOME)
    if heading.shows_draw:
        canvas.draw_centered(4, [(f"Draw {format_percent(result.draw)}", ColorRole.DRAW)])
    canvas.draw_right_aligned(4, [(f"{away} {format_percent(result.away)}", ColorRole.AWAY)])
    return canvas


def _render_table(table: Table, width: int) -> Canvas:
    rows = [[(cell, ColorRole.TEXT) if isinstance(cell, str) else cell for cell in row] for row in table.rows]
    columns = list(table.columns)
    if table.width == "content":
        cell_widths = [max(cell_len(text) for text, _ in cells) for cells in zip(*rows, strict=True)]
        content_width = sum(
            max(cell_width, cell_len(column.title)) + COLUMN_GAP
            for cell_width, column in zip(cell_widths, columns, strict=True)
            if cell_width
        )
        width = min(max(content_width - COLUMN_GAP, cell_len(table.title)), width)
        columns[0] = columns[0]._replace(min_width=min(cell_widths[0], MIN_LABEL_WIDTH))
    canvas, body = _create_titled_canvas(table.title, width, len(rows) + 1)
    draw_table(body, columns, rows)
    return canvas


def _render_histogram(histogram: MarginHistogram, width: int) -> Canvas:
    """If there are more margins than `width`, draw those around the median."""
    margins = list(histogram.probabilities.items())
    median_index = bisect_left(list(accumulate(histogram.probabilities.values())), 0.5)
    margins = margins[max(median_index - (width - 1) // 2, 0) :][:width]
    decimals = 0 if len(margins) * len("10.0% ") > width else 1
    bars = [
        charts.Bar(
            format_margin(margin),
            probability,
            get_result_color(margin),
            format_percent(probability, decimals),
            histogram.reference.get(margin),
            margin == histogram.current_margin,
        )
        for margin, probability in margins
    ]
    canvas, body = _create_titled_canvas(histogram.title, width, FIGURE_HEIGHTS[histogram.width])
    legend = [
        (f"█ {histogram.label}", ColorRole.DRAW),
        (f"{charts.REFERENCE_SYMBOL} {histogram.reference_label}", ColorRole.TEXT),
    ]
    charts.draw_bars(charts.draw_figure_labels(body, "", legend) if histogram.reference else body, bars)
    return canvas


def _render_plot(plot: Plot, width: int) -> Canvas:
    canvas, body = _create_titled_canvas(plot.title, width, FIGURE_HEIGHTS["half"])
    area = charts.draw_figure_labels(body, plot.x_axis.label, list(_build_legend(plot.series)))
    x_ticks, y_ticks = _compute_ticks(plot.x_axis, 5), _compute_ticks(plot.y_axis, area.height // 3)
    chart = charts.Chart(area, plot.x_axis.limits, plot.y_axis.limits, x_ticks, y_ticks)
    for series in sorted(plot.series, key=lambda series: list(_SERIES_SYMBOLS).index(series.style)):
        _draw_series(chart, series)
    return canvas


def _build_legend(all_series: Sequence[PlotSeries]) -> Iterator[Span]:
    for series in all_series:
        yield f"{_SERIES_SYMBOLS[series.style]} {series.label}", series.color
        if series.intervals:
            yield "│ 95% interval", fade_color(series.color, 0.6)


def _compute_ticks(axis: Axis, max_count: int) -> charts.AxisTicks | None:
    """Return None to use the chart's default ticks."""
    if axis.is_percent:
        return charts.compute_percent_ticks(*axis.limits, max_count)
    return list(enumerate(axis.categories)) or None


def _draw_series(chart: charts.Chart, series: PlotSeries) -> None:
    match series.style:
        case "scatter":
            chart.draw_points(series.xs, series.ys, series.color)
        case "line":
            chart.draw_polyline(series.xs, series.ys, series.color)
        case "error-bars":
            for x, y, interval in zip(series.xs, series.ys, series.intervals, strict=True):
                charts.draw_error_bar(chart, x, y, interval, series.color)
        case "markers":
            symbol = _SERIES_SYMBOLS["markers"]
            for x, y in zip(series.xs, series.ys, strict=True):
                chart.plot_area.draw_text(chart.get_column(x), chart.get_row(y), symbol, series.color)
