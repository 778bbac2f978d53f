"""A summary of the match: its excitement, its largest swings, the scorecard and the charts."""

from collections.abc import Iterable

from ...model.analysis.excitement import Excitement, measure_excitement
from ..panels.base import Panel
from ..panels.probabilities import ProbabilitiesPanel
from ..panels.swings import draw_swings
from ..panels.volatility import VolatilityPanel
from ..rendering.canvas import Canvas
from ..rendering.charts import draw_meter
from ..rendering.table import draw_table
from ..rendering.text import Label, Line, join_parts
from ..reports.backtest import SCORECARD_COLUMNS
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color
from .backtest import IncrementalBacktest

_MAX_SWING_COUNT = 5
_RATINGS = {0.9: "A thriller", 0.7: "Lively", 0.3: "Middling", 0.1: "Quiet", 0.0: "One-way or dull"}


class SummaryPage(Panel):
    title = "Summary"
    _excitement: Excitement | None = None
    _excitement_key: object = None  # the final score or tick index for which `_excitement` was measured

    def __init__(self) -> None:
        self._backtest = IncrementalBacktest()

    def update_data(self, view: ViewModel, height: int) -> bool:
        key = view.timeline[view.last_seen_index].final_score or view.last_seen_index
        if key != self._excitement_key:
            self._excitement_key = key
            self._excitement = measure_excitement(view.timeline, view.last_seen_index, view.options)
        return self._backtest.score_ticks(view)

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        is_final = view.timeline[view.last_seen_index].final_score
        yield [("full time" if is_final else "so far", ColorRole.ACCENT)]

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        is_wide = canvas.width >= 110
        width = canvas.width // 2 if is_wide else canvas.width
        _draw_excitement(canvas.get_region(0, 0, width), self._excitement)
        top = 2 + bool(self._excitement and self._excitement.percentile_rank is not None)
        swings = canvas.get_region(0, top, min(width - 2, 70), _MAX_SWING_COUNT + 1)
        swings_end = top + draw_swings(swings, view) + 2
        rows = [row for row in self._backtest.rows if any(text for text, _ in row)]
        x, y = (width + 2, 0) if is_wide else (0, swings_end)
        draw_table(canvas.get_region(x, y, min(width - 2, 80)), SCORECARD_COLUMNS[:5], rows)
        if (charts := canvas.get_region(0, max(y + len(rows) + 2, swings_end))).height > 7:
            width = 0 if view.has_moneyline_only else canvas.width // (1 + (canvas.width >= 70))
            VolatilityPanel().draw_panel(charts.get_region(0, 0, width), view)
            ProbabilitiesPanel().draw_panel(charts.get_region(width), view)


def _draw_excitement(canvas: Canvas, excitement: Excitement | None) -> None:
    if not excitement:
        canvas.draw_text(0, 0, "Nothing has happened yet.", ColorRole.MUTED)
        return
    text = f"{100 * excitement.total_variation:.0f} points of probability moved"
    parts: list[Line] = [[(text, ColorRole.TEXT)]]
    if (rank := excitement.percentile_rank) is not None:
        rating = next(text for min_rank, text in _RATINGS.items() if rank >= min_rank)
        parts.insert(0, [(rating, ColorRole.ACCENT | BOLD)])
        shares = (rank, ColorRole.ACCENT), (1 - rank, fade_color(ColorRole.ACCENT, 0.25))
        draw_meter(canvas.get_region(0, 1, 20), shares)
        text = f"above {min(rank, 0.99):.0%} of simulated matches"
        canvas.draw_text(22, 1, text, ColorRole.MUTED)
    canvas.draw_spans(0, 0, join_parts(parts, canvas.width))
