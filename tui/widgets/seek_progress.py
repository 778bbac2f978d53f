"""What the monitor shows in place of the panels until it has a tick to show."""

from ...model.timeline import Series, compute_axis_position
from ..formatting import format_clock
from ..rendering.canvas import Canvas
from ..rendering.charts import draw_meter
from ..session.playback import Playback
from ..theme import ColorRole, fade_color

_METER_WIDTH = 40


def draw_seek_progress(canvas: Canvas, playback: Playback) -> None:
    timeline, y = playback.timeline, canvas.height // 2
    if not (timeline and playback.start_minute):
        canvas.draw_message("Waiting for the first prices…" if playback.live else "Reading…")
        return
    sport = timeline.match.sport
    target = compute_axis_position(sport, playback.start_minute)
    share = min(max(timeline.get_series(Series.AXIS_POSITION)[-1] / target, 0), 1)
    width = min(_METER_WIDTH, canvas.width)
    canvas.draw_centered(y - 1, [(f"Reading up to minute {playback.start_minute:g}…", ColorRole.TEXT)])
    shares = (share, ColorRole.ACCENT), (1 - share, fade_color(ColorRole.ACCENT, 0.25))
    draw_meter(canvas.get_region((canvas.width - width) // 2, y, width), shares)
    canvas.draw_centered(y + 1, [(format_clock(sport, timeline[-1].state.clock), ColorRole.MUTED)])
