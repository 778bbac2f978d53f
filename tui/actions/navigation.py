"""Actions that choose which panels are shown, and move within them."""

from functools import partial

from ..formatting import format_clock
from ..session.time_axis import MAX_ZOOM_LEVEL
from .base import Action, ActionGroup, MatchTarget, MonitorTarget
from .general import PAGE_ROW_COUNT
lazy from ..pages.comparison import ComparisonPage
lazy from ..pages.inspector import InspectorPage

_PANEL_NAMES = {  # by action id
    "matrix": "matrix", "histogram": "histogram", "chances": "probabilities", "volatility": "volatility",
    "edges": "edges",
}  # fmt: skip


def _maximize_panel(index: int, monitor: MonitorTarget) -> None:
    monitor.grid.toggle_page(monitor.grid.panels[index])


def _move_vertically(row_count: int, monitor: MonitorTarget) -> None:
    if not (monitor.grid.focused_panel or monitor.grid.edges).move_cursor(0, row_count, monitor.view):
        _step_zoom(-1 if row_count > 0 else 1, monitor)


def _step_zoom(direction: int, screen: MatchTarget) -> None:
    screen.zoom = min(max(screen.zoom + direction, 0), MAX_ZOOM_LEVEL)


def _cycle_matrix_layer(monitor: MonitorTarget) -> None:
    grid = monitor.grid
    if not monitor.view.match.sport.has_score_grid:
        monitor.show_status("The ladder has one layer, with probabilities and odds.")
    elif grid.matrix in grid.regions:
        grid.matrix.cycle_layer()
    else:
        grid.toggle_page(grid.matrix)


def _toggle_inspector(monitor: MonitorTarget) -> None:
    monitor.grid.toggle_page(InspectorPage())
    if monitor.grid.page:
        monitor.playback.set_paused(True)


def _toggle_comparison(monitor: MonitorTarget) -> None:
    monitor.grid.toggle_page(ComparisonPage())


def _toggle_pin(monitor: MonitorTarget) -> None:
    playback, view = monitor.playback, monitor.view
    playback.pinned_index = None if playback.pinned_index == playback.cursor else playback.cursor
    clock, keys = format_clock(view.match.sport, view.snapshot.state.clock), monitor.format_keys("compare")
    message = f"Pinned {clock}. Move to another tick, and press {' or '.join(keys)} to compare."
    monitor.show_status("Unpinned." if playback.pinned_index is None else message)


ZOOM_ACTIONS = (
    Action[MatchTarget]("zoom-in", "z", "Zoom the charts in", partial(_step_zoom, 1), "zoom"),
    Action[MatchTarget]("zoom-out", "Z", "Zoom the charts out", partial(_step_zoom, -1), "zoom"),
)

PANEL_ACTIONS = ActionGroup[MonitorTarget]("Panels", (
    *(
        Action(action_id, str(i + 1), f"Maximize the {name}", partial(_maximize_panel, i), "panel", 5)
        for i, (action_id, name) in enumerate(_PANEL_NAMES.items())
    ),
    Action("next-panel", "tab", "Focus the next panel", lambda monitor: monitor.grid.move_focus(1)),
    Action("previous-panel", "shift+tab", "Focus the previous panel", lambda m: m.grid.move_focus(-1)),
    Action("up", "up,k", "Up a row; in a chart, zoom in", partial(_move_vertically, -1), "move"),
    Action("down", "down,j", "Down a row; in a chart, zoom out", partial(_move_vertically, 1), "move"),
    Action("page-up", "pageup", "Up ten rows", partial(_move_vertically, -PAGE_ROW_COUNT)),
    Action("page-down", "pagedown", "Down ten rows", partial(_move_vertically, PAGE_ROW_COUNT)),
    Action("layer", "o", "Matrix: odds, market, model or edge", _cycle_matrix_layer, "matrix", 5),
    *ZOOM_ACTIONS,
))  # fmt: skip

INSPECT_ACTIONS = ActionGroup[MonitorTarget]("Inspect", (
    Action("inspect", "enter", "Inspect the fit and every quote", _toggle_inspector, "inspect", 2),
    Action("pin", "x", "Pin this snapshot, or unpin it", _toggle_pin, "pin", 9),
    Action("compare", "c", "Compare with the pinned snapshot", _toggle_comparison, "compare", 9),
))  # fmt: skip
