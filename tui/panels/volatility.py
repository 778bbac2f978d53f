"""The path of implied volatility, over the constant-rate curves of the paper's Figure 7."""

import math
from collections.abc import Iterable

import numpy as np

from ...model.bets import Floats
from ...model.timeline import Series, compute_full_time_position
from ..rendering.canvas import SPACE, Canvas
from ..rendering.charts import Y_AXIS_WIDTH, AxisRange, Chart, compute_even_axis
from ..rendering.text import Label
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color
from .base import Panel
from .event_markers import draw_event_markers, format_event_legend

_MIN_RANGE_SHARE = 0.2  # of the sport's usual σ: a shorter y axis would magnify noise


class VolatilityPanel(Panel):
    title = "Implied volatility"
    description = (
        "σ_IV is how far the market thinks that the score difference can still move: the square root of "
        "the goals expected in the time left. Each faint curve is the path of a match that keeps the "
        "labelled goals a game, so a rise across them means that more goals are expected. In the NFL and NBA "
        "it is the standard deviation of a full game's margin, in points."
    )
    footer_key_ids = ("zoom-in", "zoom-out")

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        if view.snapshot.final_score:
            yield "full time"
        elif view.forecast and (sigma := view.forecast.sigma_iv) is not None:
            text = f"σ {sigma:.2f}"
            yield f"old {text}" if view.is_forecast_stale else [(text, ColorRole.ACCENT | BOLD)]
            yield f"in {view.match.sport.unit}s"
        elif view.snapshot.last_fit:
            yield [("σ undefined", ColorRole.WARNING)]
            yield view.snapshot.last_fit.sigma_note
        yield [(f"zoom {2**view.zoom}×", ColorRole.ACCENT)] if view.zoom else ()

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        sport = view.match.sport
        yield "⠄⠄ the sport's usual σ" if sport.usual_sigma else f"⠄⠄ constant {sport.unit}s a game"
        yield from format_event_legend(view)

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if canvas.height < 3:
            return
        axis, width = view.time_axis, canvas.width - Y_AXIS_WIDTH
        sigmas = axis.sample_series(Series.SIGMA, 2 * width)
        sigma = view.forecast.sigma_iv if view.forecast else None
        low, high = _compute_y_range(view, sigmas if sigma is None else np.append(sigmas, sigma))
        y_range, y_ticks = compute_even_axis(low, high, canvas.height - 1, _format_tick)
        chart = Chart(canvas, axis.span, y_range, axis.build_labels(width), y_ticks)
        curves = _compute_reference_curves(chart, view, sigmas)
        xs = np.tile(chart.xs[::2], len(curves))
        chart.draw_points(xs, np.concatenate([curve[::2] for curve in curves.values()]), ColorRole.FAINT)
        after_cursor = np.arange(2 * width) > axis.get_column(axis.cursor_position, 2 * width)
        if view.index < view.last_seen_index:
            chart.draw_trace(np.where(after_cursor, sigmas, np.nan), fade_color(ColorRole.ACCENT, 0.45))
        chart.draw_trace(np.where(after_cursor, np.nan, sigmas), ColorRole.ACCENT | BOLD)
        chart.draw_vertical_line(axis.cursor_position)
        draw_event_markers(chart, view)
        if sigma is not None:
            chart.draw_symbol(axis.cursor_position, sigma, "◆", ColorRole.ACCENT | BOLD)
        for label, curve in curves.items():
            _draw_curve_label(chart, curve, label)


def _format_tick(sigma: float) -> str:
    return f"{sigma:.2f}"[:4].rstrip(".").rjust(4)


def _compute_y_range(view: ViewModel, sigmas: Floats) -> AxisRange:
    """Return a range that covers `sigmas`, rounded to steps so that the reference curves seldom move."""
    sport = view.match.sport
    usual = sport.usual_sigma or math.sqrt(sum(sport.usual_rates))
    values = sigmas[np.isfinite(sigmas)].tolist() or [usual]
    low, high, step = min(values), max(values), 0.25 if sport.usual_sigma else 0.05
    padding = max(_MIN_RANGE_SHARE * usual / (1 + view.zoom) - (high - low), 0) / 2
    return max(math.floor((low - padding) / step - 1), 0) * step, math.ceil(
        (high + padding) / step + 1
    ) * step


def _compute_reference_curves(chart: Chart, view: ViewModel, sigmas: Floats) -> dict[str, Floats]:
    """Return, by label, the curves of the whole numbers of goals a game that are nearest to `sigmas`."""
    sport, xs = view.match.sport, chart.xs
    if sport.usual_sigma:
        return {f"usual {sport.usual_sigma:g}": np.full(len(xs), sport.usual_sigma)}
    elapsed_share = xs / compute_full_time_position(sport) if view.time_axis.in_play else np.zeros(len(xs))
    remaining_share = np.maximum(1 - elapsed_share, 0)
    is_known = np.isfinite(sigmas) & (remaining_share > 0)
    total = sum(sport.usual_rates)
    if is_known.any():
        total = float((sigmas[is_known] ** 2).sum() / remaining_share[is_known].sum())
    count = 3 if chart.plot_area.height > 8 else 2
    first = max(round(total - (count - 1) / 2), 1)
    return {
        f"{n} {sport.unit}{'s' * (n > 1)}": np.sqrt(n * remaining_share) for n in range(first, first + count)
    }


def _draw_curve_label(chart: Chart, curve: Floats, label: str) -> None:
    """Draw `label` at the first point of `curve` where it hides nothing but reference curves."""
    plot, (low, high), width = chart.plot_area, chart.y_range, len(label)
    is_free = (plot.chars == SPACE) | (plot.foreground == ColorRole.FAINT)
    for x in range(2, plot.width - width, 2):
        value = curve[2 * x + width]
        if low < value < high and is_free[y := chart.get_row(value), x - 1 : x + width + 1].all():
            plot.draw_text(x, y, label, ColorRole.MUTED)
            return
