"""The probability and fair odds of each result until full time, if the score does not change."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...model.forecast import ConditionalForecast
from ...model.pricing.scenarios import build_time_decay_curve
from ...model.timeline import compute_axis_position, compute_full_time_position
from ..formatting import RESULT_TITLES
from ..panels.base import Panel
from ..panels.fair_prices import draw_time_decay_table
from ..panels.probabilities import get_result_indices, split_ties
from ..rendering.canvas import Canvas
from ..rendering.charts import Chart, compute_even_axis, format_percent_tick
from ..rendering.text import Label
from ..session.time_axis import build_match_labels
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole

_STEP_COUNT = 12
_TABLE_WIDTH = 30


class TimeDecayPage(Panel):
    title = "If nobody scores"
    description = "Each result's probability and fair odds until full time, if the score does not change."
    footer_key_ids = ("what-if", "as-it-is")
    _curve: Sequence[ConditionalForecast] = ()

    def update_data(self, view: ViewModel, height: int) -> bool:
        start, sport = view.current, view.match.sport
        self._curve = build_time_decay_curve(start, sport, view.options, _STEP_COUNT) if start else ()
        return False

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        yield [("hypothetical", ColorRole.ACCENT | BOLD)]

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        return ([(f"⠤ {RESULT_TITLES[i]}", RESULT_COLORS[i])] for i in get_result_indices(view.match.sport))

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        sport, clocks = view.match.sport, [state.clock for state, _ in self._curve]
        if not clocks or not clocks[0].remaining_share:
            canvas.draw_message("There is no time left." if clocks else view.no_fit_message)
            return
        results = split_ties(sport, np.array([forecast.compute_result() for _, forecast in self._curve]).T)
        indices = get_result_indices(sport)
        if canvas.width > 2 * _TABLE_WIDTH:
            table = canvas.get_region(canvas.width - _TABLE_WIDTH)
            draw_time_decay_table(table, view, self._curve[0], "Fair odds")
            canvas = canvas.get_region(0, 0, canvas.width - _TABLE_WIDTH - 3)
        if canvas.height >= 3:
            start = compute_axis_position(sport, clocks[0].minute, clocks[0].period)
            span = start, max(compute_full_time_position(sport), start + 1)
            y_range, y_ticks = compute_even_axis(0, 1, canvas.height - 1, format_percent_tick, max_value=1)
            chart = Chart(canvas, span, y_range, build_match_labels(sport, span, canvas.width), y_ticks)
            for i in indices:
                chart.draw_polyline(np.linspace(*span, len(clocks)), results[i], RESULT_COLORS[i])
