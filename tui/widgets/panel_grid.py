"""The five panels, their layout and their focus. A small terminal shows fewer of them."""

from textual.geometry import Region

from ..choices import get_next_choice
from ..panels.base import Panel
from ..panels.edges import EdgesPanel
from ..panels.margin_histogram import MarginHistogramPanel
from ..panels.probabilities import ProbabilitiesPanel
from ..panels.score_matrix import ScoreMatrixPanel
from ..panels.volatility import VolatilityPanel
from ..rendering.canvas import Canvas
from ..session.view_model import ViewModel

MATRIX, HISTOGRAM, PROBABILITIES, VOLATILITY, EDGES = range(5)

type _GridRow = list[tuple[int, int]]  # each panel's index, and its relative width


class PanelGrid:
    def __init__(self, is_numbered: bool = True) -> None:
        self.matrix, self.edges = ScoreMatrixPanel(), EdgesPanel()
        charts = MarginHistogramPanel(), ProbabilitiesPanel(), VolatilityPanel()
        self.panels: list[Panel] = [self.matrix, *charts, self.edges]
        self.focused_panel: Panel | None = None  # gets the arrow keys
        self.page: Panel | None = None  # shown in place of the grid
        self.regions: dict[Panel, Region] = {}  # as last drawn
        self._is_numbered = is_numbered

    def toggle_page(self, panel: Panel) -> None:
        """Show `panel` in place of the grid, or close the page if it has the same type."""
        self.page = self.focused_panel = None if type(panel) is type(self.page) else panel

    def move_focus(self, direction: int) -> None:
        if self.page and self.page in self.panels:
            self.toggle_page(get_next_choice(self.panels, self.page, direction))
        elif not self.page:
            self.focused_panel = get_next_choice([None, *self.panels], self.focused_panel, direction)

    def replace_panel(self, index: int, panel: Panel) -> None:
        if self.focused_panel is self.panels[index]:
            self.focused_panel, self.page = panel, self.page and panel
        self.panels[index] = panel

    def draw_panels(self, canvas: Canvas, view: ViewModel, area: Region) -> bool:
        """Draw in `area` of `canvas`, and return whether a panel requests another frame."""
        self.regions = {self.page: area} if self.page else self._compute_regions(area, view)
        needs_frame = False
        for panel, region in self.regions.items():
            panel.is_focused, panel.is_maximized = panel is self.focused_panel, panel is self.page
            needs_frame |= panel.update_data(view, region.height)
            number = str(self.panels.index(panel) + 1) if self._is_numbered and panel in self.panels else ""
            panel.draw_panel(canvas.get_region(*region), view, number)
        return needs_frame

    def _compute_regions(self, area: Region, view: ViewModel) -> dict[Panel, Region]:
        layout = _select_rows(*area.size)
        if view.has_moneyline_only:
            layout = [[(PROBABILITIES, 2), (EDGES, 1)]] if area.width >= 110 else [[(PROBABILITIES, 1)]]
        rows = [[(self.panels[i], weight) for i, weight in row] for row in layout]
        if self.focused_panel and all(panel is not self.focused_panel for row in rows for panel, _ in row):
            rows[-1][-1] = self.focused_panel, rows[-1][-1][1]
        regions, y = {}, area.y
        for row_number, row in enumerate(rows, 1):
            # The extra 0.05 makes the first row slightly taller.
            bottom = min(area.y + round(area.height * (row_number / len(rows) + 0.05)), area.bottom)
            x, used_weight, total_weight = area.x, 0, sum(weight for _, weight in row)
            for panel, weight in row:
                used_weight += weight
                right = area.x + round(area.width * used_weight / total_weight)
                regions[panel], x = Region(x, y, right - x, bottom - y), right
            y = bottom
        return regions


def _select_rows(width: int, height: int) -> list[_GridRow]:
    if width >= 110:
        rows = [[(MATRIX, 34), (HISTOGRAM, 31), (PROBABILITIES, 35)], [(VOLATILITY, 9), (EDGES, 11)]]
    elif width >= 78:
        rows = [[(MATRIX, 31), (HISTOGRAM, 25), (PROBABILITIES, 24)], [(VOLATILITY, 9), (EDGES, 10)]]
    elif width >= 56:
        rows = [[(MATRIX, 5), (PROBABILITIES, 4)], [(VOLATILITY, 4), (EDGES, 5)]]
    else:
        rows = [[(PROBABILITIES, 1)], [(VOLATILITY, 1)], [(EDGES, 1)]]
    return rows[: max(height // 8, 1)]
