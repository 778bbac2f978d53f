"""The timeline below the panels: the whole match, its events and the cursor."""

from ...model.timeline import Series, compute_axis_position
from ..rendering.canvas import Canvas
from ..rendering.charts import draw_axis, scale_to_column
from ..rendering.text import get_event_marker
from ..session.playback import Playback
from ..session.time_axis import build_match_labels, compute_match_span
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color

_MAX_PREMATCH_WIDTH = 6  # for all the ticks before kick-off, however much time they span


class _SliderScale:
    """Converts between tick indices and columns. Pre-match ticks are to the left of `kickoff_x`."""

    def __init__(self, playback: Playback, width: int) -> None:
        self._timeline, kickoff = playback.timeline, playback.timeline.kickoff_index
        self._prematch_count = len(playback.timeline) if kickoff is None else kickoff
        self.span = compute_match_span(playback.timeline, playback.last_seen_index)
        prematch_width = min(kickoff + 1, _MAX_PREMATCH_WIDTH, width // 4) if kickoff else 0
        self.kickoff_x = width if kickoff is None else prematch_width
        self._match_width = width - self.kickoff_x

    def get_column(self, index: int) -> int:
        if index < self._prematch_count:
            return scale_to_column(index, (0, self._prematch_count - 1), self.kickoff_x - 1)
        position = self._timeline.get_series(Series.AXIS_POSITION)[index]
        return self.kickoff_x + scale_to_column(position, self.span, self._match_width)

    def get_index(self, x: int) -> int:
        count = self._prematch_count
        if x < self.kickoff_x:
            return min(max(x, 0) * count // max(self.kickoff_x - 1, 1), count - 1)
        share = (x - self.kickoff_x + 1) / max(self._match_width, 1)
        return self._timeline.find_last_tick(share * self.span[1] - 1e-3) if x > self.kickoff_x else count


def find_tick_at_column(playback: Playback, x: int, width: int) -> int:
    """Return the index of the tick at column `x`, or of the last tick if the match has not reached it."""
    return _SliderScale(playback, width).get_index(x)


def draw_timeline_slider(canvas: Canvas, playback: Playback, view: ViewModel) -> None:
    """Draw the slider in the first row, and minute labels in the second if `canvas` has one."""
    scale, sport = _SliderScale(playback, canvas.width), view.match.sport
    left, span, cursor = scale.kickoff_x, scale.span, scale.get_column(view.index)
    canvas.draw_text(0, 0, "┄" * (left - 1), ColorRole.MUTED)
    bar = canvas.get_region(left)
    bar.draw_text(0, 0, "─" * bar.width, ColorRole.FAINT)
    bar.draw_text(0, 0, "━" * (scale.get_column(view.last_seen_index) - left + 1), ColorRole.FAINT)
    bar.draw_text(0, 0, "━" * (cursor - left), fade_color(ColorRole.ACCENT, 0.7))
    for period in range(2, sport.periods + 1):
        start = compute_axis_position(sport, (period - 1) * sport.period_minutes, period)
        x = scale_to_column(start, span, bar.width)
        bar.draw_text(x, 0, "╸" if x + left < cursor else "╴", ColorRole.MUTED)
    for marker in (marker for marker in view.event_markers if marker.event.kind != "corner"):
        bar.draw_text(scale_to_column(marker.axis_position, span, bar.width), 0, *get_event_marker(marker))
    if canvas.height > 1:
        draw_axis(bar.get_region(0, 1), span, build_match_labels(sport, span, bar.width))
        canvas.draw_text(0, 1, "" if bar.width else "before kick-off", ColorRole.MUTED)
    for index in playback.bookmarks.list_indices():
        canvas.draw_text(scale.get_column(index), 0, "▾", ColorRole.WARNING)
    if playback.pinned_index is not None:
        canvas.draw_text(scale.get_column(playback.pinned_index), 0, "⊙", ColorRole.WARNING)
    canvas.draw_text(cursor, 0, "◆", ColorRole.TEXT | BOLD)
