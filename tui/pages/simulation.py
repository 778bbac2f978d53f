"""Simulated paths of the lead to full time, with the final distribution beside them: the paper's Figure 2."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...model.analysis.simulation import SimulatedPaths, simulate_paths
from ...model.bets import Floats
from ...model.forecast import Forecast
from ...model.timeline import Series, compute_full_time_position
from ..formatting import abbreviate_team, format_percent, get_result_names
from ..panels.base import Panel
from ..panels.margin_histogram import compute_margin_quantiles
from ..rendering.canvas import Canvas
from ..rendering.charts import Y_AXIS_WIDTH, AxisRange, AxisTicks, Chart, compute_axis_ticks
from ..rendering.text import Label
from ..session.time_axis import build_match_labels
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole, fade_color, get_result_color

_TAIL_PROBABILITY = 0.004  # of the final margin, omitted at each end of the y axis
_JITTER_GOALS = 0.5  # the range of vertical offsets that separates paths with the same lead
_HORIZONTAL_EIGHTHS = " ▏▎▍▌▋▊▉"


class SimulationPage(Panel):
    title = "Paths"
    footer_key_ids = ("down",)
    shows_forecast = True
    _seed = 0
    _paths: SimulatedPaths | None = None

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        self._seed = (self._seed + row_delta) % 1000
        return bool(row_delta)

    def update_data(self, view: ViewModel, height: int) -> bool:
        sport, clock, self._paths = view.match.sport, view.state.clock, None
        if view.forecast and not view.snapshot.final_score:
            count = min(max(height - 2, 12), 32) // (1 if sport.has_score_grid else 2)
            self._paths = simulate_paths(
                view.forecast, sport, clock, path_count=count, step_count=200, seed=self._seed
            )
        return False

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        for i, p in enumerate(view.forecast.compute_result() if view.forecast else ()):
            name = get_result_names(view.match, 20)[i]
            yield [(f"{name} {format_percent(p)}", RESULT_COLORS[i])] if p or i != 1 else ()

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if not self._paths:
            return
        name = abbreviate_team(view.match, "home", 20)
        yield [("⠒⠒", ColorRole.TEXT | BOLD), (f" {name} lead", ColorRole.MUTED)]
        yield from ("simulated paths, coloured by result", f"↑↓ seed {self._seed}")

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if view.snapshot.final_score:
            canvas.draw_message("The match is over. Go back to see where it might have gone.")
        elif not (view.forecast and self._paths):
            canvas.draw_message(view.no_fit_message)
        elif canvas.height >= 4:
            _draw_simulation(canvas, view, view.forecast, self._paths)


def _draw_simulation(canvas: Canvas, view: ViewModel, forecast: Forecast, paths: SimulatedPaths) -> None:
    sport, start = view.match.sport, float(view.timeline.get_series(Series.AXIS_POSITION)[view.index])
    end = max(compute_full_time_position(sport), start + max(float(np.ptp(paths.minutes)), 0.1))
    # The x axis halves up to three times as full time nears, so that the paths fill much of it.
    zoom = min(max(math.floor(math.log2(end / (end - start) / 1.2)), 0), 3)
    x_range = end * (1 - 2**-zoom), end
    left = canvas.get_region(0, 0, canvas.width - min(canvas.width // 4, 32))
    xs = np.linspace(*x_range, 2 * (left.width - Y_AXIS_WIDTH) + 1)[1:]
    past_leads = _sample_past_leads(view, xs, start)
    y_range = _compute_y_range(forecast, past_leads, canvas.height - 1)
    x_ticks = build_match_labels(sport, x_range, left.width)
    chart = Chart(left, x_range, y_range, x_ticks, _compute_y_ticks(y_range, left.height))
    chart.draw_points(xs[::3], 0 * xs[::3], ColorRole.FAINT)
    _draw_paths(chart, paths, start, _JITTER_GOALS if sport.has_score_grid else 0.0)
    chart.draw_trace(past_leads, ColorRole.TEXT | BOLD)
    chart.draw_symbol(start, int(paths.leads[0, 0]), "◆", ColorRole.ACCENT | BOLD)
    _draw_final_margins(canvas.get_region(left.width + 1), chart, forecast)


def _sample_past_leads(view: ViewModel, xs: Floats, cursor_position: float) -> Floats:
    """Return the home lead at each axis position in `xs`, or NaN after `cursor_position`."""
    positions = view.timeline.get_series(Series.AXIS_POSITION)[: view.index + 1]
    indices = np.searchsorted(positions, xs[xs <= cursor_position], "right") - 1
    scores = [view.timeline[i].state.score if i >= 0 else None for i in indices.tolist()]
    leads = np.full(len(xs), np.nan)
    leads[: len(scores)] = [score[0] - score[1] if score else np.nan for score in scores]
    return leads


def _compute_y_range(forecast: Forecast, past_leads: Floats, row_count: int) -> AxisRange:
    """Return a range with an integer number of rows per margin, or margins per row, for even bars."""
    quantiles = compute_margin_quantiles(forecast.compute_margins(), _TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY)
    leads = [*quantiles, *past_leads, forecast.score[0] - forecast.score[1], -1, 1]
    low, high = int(np.nanmin(leads)), int(np.nanmax(leads))
    rows_per_margin = row_count // (count := high - low + 1)
    length = row_count / rows_per_margin if rows_per_margin else row_count * math.ceil(count / row_count)
    bottom = low - 0.5 - (length - count) // 2
    if rows_per_margin and rows_per_margin % 2 == 0:  # else each margin would fall between two rows
        bottom -= 0.5 / rows_per_margin
    return bottom, bottom + length


def _compute_y_ticks(y_range: AxisRange, height: int) -> AxisTicks:
    max_count = height if y_range[1] - y_range[0] < 20 else height // 3
    ticks = compute_axis_ticks(*y_range, max_count, lambda lead: f"{lead:+4.0f}" if lead else "   0")
    return [(lead, label) for lead, label in ticks if abs(lead - round(lead)) < 1e-6]


def _draw_paths(chart: Chart, paths: SimulatedPaths, start: float, jitter: float) -> None:
    (path_count, step_count), xs = paths.leads.shape, chart.xs
    steps = np.clip((xs - start) / (chart.x_range[1] - start) * step_count, 0, step_count - 1).astype(int)
    by_final_margin = paths.leads[np.argsort(paths.leads[:, -1], kind="stable")]  # groups the colours
    for leads, offset in zip(by_final_margin, np.linspace(-jitter, jitter, path_count) / 2, strict=True):
        color = fade_color(get_result_color(leads[-1]), 0.85)
        chart.draw_trace(np.where(xs >= start, leads[steps] + offset, np.nan), color)


def _draw_final_margins(canvas: Canvas, chart: Chart, forecast: Forecast) -> None:
    """Draw a horizontal bar for each margin at its row of `chart`, summing the margins that share a row."""
    (low, high), height = chart.y_range, chart.plot_area.height
    by_row: dict[int, dict[int, float]] = defaultdict(dict)
    for margin, p in forecast.compute_margins().items():
        if low < margin < high:
            by_row[chart.get_row(margin)][margin] = p
    scale = max(canvas.width - 7, 1) / max(sum(margins.values()) for margins in by_row.values())
    radius = max(int(height / (high - low) - 1.99) // 2, 0)  # a bar's rows above and below its centre
    for row, margins in by_row.items():
        probability, color = sum(margins.values()), get_result_color(max(margins, key=margins.__getitem__))
        if probability >= 0.0005:
            cell_count, eighths = divmod(max(round(8 * probability * scale), 1), 8)
            bar = "█" * cell_count + _HORIZONTAL_EIGHTHS[eighths].strip()
            for y in range(row - radius, min(row + radius + 1, height)):
                canvas.draw_text(0, y, bar, fade_color(color, 0.8))
            canvas.draw_text(len(bar) + 1, row, format_percent(probability), color)
    bin_size = round((high - low) / height)
    label = f"margin, {bin_size} a bar" if bin_size > 1 else "final margin"
    canvas.draw_text(0, canvas.height - 1, label, ColorRole.MUTED)
