"""Goals, red cards and corners on a chart's time axis."""

from collections.abc import Iterator

from ..formatting import get_event_name
from ..rendering.canvas import Canvas
from ..rendering.charts import Chart
from ..rendering.text import EVENT_SYMBOLS, Label, get_event_marker
from ..session.view_model import ViewModel
from ..theme import fade_color


def draw_event_row(canvas: Canvas, view: ViewModel, *, corners: bool = False) -> None:
    """Draw the corners, or else the other events, in the first row. Those after the cursor are faint."""
    axis = view.time_axis
    for marker in view.event_markers:
        if axis.contains_position(marker.axis_position) and (marker.event.kind == "corner") == corners:
            symbol, color = get_event_marker(marker)
            color = fade_color(color, 0.5) if marker.tick_index > view.index else color
            canvas.draw_text(axis.get_column(marker.axis_position, canvas.width), 0, symbol, color)


def draw_event_markers(chart: Chart, view: ViewModel) -> None:
    """Draw corners in the bottom row, and other events in the top row over a vertical line."""
    markers = view.event_markers if view.match.sport.has_score_grid else ()  # others score too often
    for marker in markers:
        is_major = marker.event.kind in ("goal", "red-card")
        if is_major and view.time_axis.contains_position(marker.axis_position):
            chart.draw_vertical_line(marker.axis_position, "┊", fade_color(get_event_marker(marker)[1], 0.5))
    draw_event_row(chart.plot_area.get_region(0, chart.plot_area.height - 1), view, corners=True)
    draw_event_row(chart.plot_area, view)


def format_event_legend(view: ViewModel) -> Iterator[Label]:
    kinds = {marker.event.kind for marker in view.event_markers}
    for kind, symbol in EVENT_SYMBOLS.items():
        if kind in kinds:
            yield f"{symbol} {get_event_name(view.match.sport, kind)}"
