"""The table of the largest changes in the result probabilities."""

from ...model.timeline import Series
from ..formatting import abbreviate_team, format_clock, get_result_names
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Span, get_event_marker
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole

_MIN_SWING_PROBABILITY = 0.03
_MAX_CAUSE_DISTANCE_MINUTES = 3.0  # between a swing and the event to which it is attributed
_COLUMNS = (
    TableColumn("Biggest swings"),
    TableColumn("% points"),
    TableColumn("Towards", 8, is_text=True),
    TableColumn("After", is_text=True, drop_priority=1, no_truncate=True),
)


def draw_swings(canvas: Canvas, view: ViewModel) -> int:
    """Draw as many of the swings seen so far as fit. Return their number."""
    name_width = max((canvas.width - 27) // 2, 12)
    names = get_result_names(view.match, name_width)
    rows: list[TableRow] = [
        (
            (format_clock(view.match.sport, view.timeline[index].state.clock), ColorRole.MUTED),
            (f"{100 * size:.0f}", ColorRole.TEXT | BOLD),
            (names[result_index], RESULT_COLORS[result_index]),
            _format_cause(view, index, name_width),
        )
        for index, size, result_index in view.timeline.find_largest_swings(
            canvas.height - 1, view.last_seen_index + 1
        )
        if size >= _MIN_SWING_PROBABILITY
    ]
    if rows:
        draw_table(canvas, _COLUMNS, rows)
    return len(rows)


def _format_cause(view: ViewModel, index: int, name_width: int) -> Span:
    """Name the score or red card that is nearest to the tick at `index`, if any is in range."""
    position = view.timeline.get_series(Series.AXIS_POSITION)[index]
    markers = [marker for marker in view.timeline.markers if marker.tick_index <= view.last_seen_index]
    for marker in sorted(markers, key=lambda marker: abs(marker.tick_index - index)):
        is_in_range = abs(marker.axis_position - position) < _MAX_CAUSE_DISTANCE_MINUTES
        if is_in_range and marker.event.kind != "corner" and marker.event.team:
            symbol, color = get_event_marker(marker)
            return f"{symbol} {abbreviate_team(view.match, marker.event.team, name_width)}", color
    return "", ColorRole.TEXT
