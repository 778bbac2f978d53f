"""The monitor: one match's header, panels and timeline."""

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region

from ...model.pricing.scenarios import Scenario
from ..actions.analysis import ANALYSIS_ACTIONS
from ..actions.base import Action, ActionGroup, build_bindings
from ..actions.export import EXPORT_ACTIONS
from ..actions.general import GENERAL_ACTIONS, TOGGLE_ALERTS_ACTION
from ..actions.navigation import INSPECT_ACTIONS, PANEL_ACTIONS
from ..actions.playback import PLAY_ACTIONS, SEEK_ACTIONS
from ..actions.scenarios import SCENARIO_ACTIONS
from ..actions.trading import TRADING_ACTIONS
from ..panels.position_bar import PositionBar
from ..rendering.canvas import Canvas
from ..session.playback import Playback
from ..session.view_model import ViewModel
from ..widgets.canvas_view import CanvasView
from ..widgets.header import draw_header
from ..widgets.panel_grid import EDGES, PanelGrid
from ..widgets.seek_progress import draw_seek_progress
from ..widgets.timeline_slider import draw_timeline_slider
from .match import MatchScreen
lazy from ..pages.time_decay import TimeDecayPage
lazy from .alerts import AlertsScreen
lazy from .help import HelpScreen
lazy from .help_topics import HEADER_HELP, PAGE_HELP, TIMELINE_HELP
lazy from .prices import PricesScreen

_MARKET_ACTIONS: ActionGroup[MonitorScreen] = ActionGroup("Prices and alerts", (
    Action("prices", "6,M", "Every market's prices", lambda screen: screen.show_prices(), "prices", 5),
    Action("alert-rules", "A", "Alert rules and their log", lambda s: s.show_alerts(), "alerts", 8),
    TOGGLE_ALERTS_ACTION,
))  # fmt: skip
_ACTION_GROUPS: tuple[ActionGroup[MonitorScreen], ...] = (
    PLAY_ACTIONS, SEEK_ACTIONS, PANEL_ACTIONS, INSPECT_ACTIONS, SCENARIO_ACTIONS, TRADING_ACTIONS,
    _MARKET_ACTIONS, ANALYSIS_ACTIONS, EXPORT_ACTIONS, GENERAL_ACTIONS,
)  # fmt: skip
_SLICE_GAP_SECONDS = 0.004  # between the frames of a page that is loading: Textual paints only when idle
_IDS_ENABLED_WITHOUT_TICK = {
    "pause",
    "alerts",
    "alert-rules",
    *(action.id for action in GENERAL_ACTIONS.actions),
}


class MonitorScreen(MatchScreen, inherit_bindings=False):
    """The key handlers are in `actions`."""

    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)

    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self.grid = PanelGrid()
        self._position_bar = PositionBar()

    def compose(self) -> ComposeResult:
        yield CanvasView(self._draw_match)
        yield self.footer

    def set_scenario(self, scenario: Scenario | None) -> None:
        """A hypothetical match has no edges, so the time decay chart takes their panel."""
        self.scenario = scenario
        self.grid.replace_panel(EDGES, self.grid.edges if scenario is None else TimeDecayPage())
        self.request_redraw()

    def go_back(self) -> None:
        if self.grid.focused_panel:
            self.grid.page = self.grid.focused_panel = None
        elif self.scenario is not None:
            self.set_scenario(None)
        else:
            super().go_back()

    def show_prices(self) -> None:
        self.app.push_screen(PricesScreen(self.playback))

    def show_alerts(self) -> None:
        self.app.push_screen(AlertsScreen([self.playback], self.playback.timeline.match))

    def show_help(self) -> None:
        playback = self.playback
        feed_warnings = playback.health.warnings if playback.health else []
        notes = [playback.timeline.match.provenance, playback.error, *feed_warnings, *playback.warnings]
        topics = [
            ("Header", HEADER_HELP),
            *((panel.title, panel.description) for panel in self.grid.panels),
            ("Timeline", TIMELINE_HELP),
            *((f"{title} ({' '.join(self.format_keys(i))})", text) for i, (title, text) in PAGE_HELP.items()),
        ]
        introduction = [("This match", "\n".join(filter(None, notes)))] if any(notes) else []
        self.app.push_screen(HelpScreen(self, introduction, topics))

    def is_action_enabled(self, action_id: str) -> bool:
        return action_id in _IDS_ENABLED_WITHOUT_TICK or self.playback.has_tick_to_show

    def get_promoted_ids(self) -> list[str]:
        playback, panel = self.playback, self.grid.focused_panel
        conditions = {
            "back": panel or self.has_previous_screen,
            "position": playback.position_store.position.trades and not self.grid.page,
            "as-it-is": self.scenario is not None,
            "summary": playback.snapshot and playback.snapshot.final_score,
            "end": playback.live and (playback.paused or not playback.is_at_end),
        }
        return [*(panel.footer_key_ids if panel else ()), *filter(conditions.get, conditions)]

    def get_hidden_ids(self) -> list[str]:
        grid, snapshot = self.grid, self.playback.snapshot
        conditions = {
            "layer": not (grid.matrix in grid.regions and self.playback.timeline.match.sport.has_score_grid),
            "bet": self.scenario is not None or (snapshot and snapshot.final_score),
        }
        return list(filter(conditions.get, conditions))

    def move_selection_horizontally(self, direction: int) -> bool:
        panel = self.grid.focused_panel
        return bool(panel and panel.move_cursor(direction, 0, self.view))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        for panel, region in self.grid.regions.items():
            if region.contains_point(event.screen_offset) and not self.grid.page:
                self.grid.focused_panel = None if panel is self.grid.focused_panel else panel
                self.request_redraw()

    def _shows_position_bar(self, view: ViewModel) -> bool:
        position, page = view.position, self.grid.page
        has_content = position.trades or position.warning
        return bool(has_content) and not (page and page.shows_position)

    def _draw_match(self, canvas: Canvas) -> None:
        view = self.view if self.playback.has_tick_to_show else None
        header_height = draw_header(canvas, self.playback, view)
        slider_height = 2 if canvas.height >= 29 else 1
        area = Region(0, header_height, canvas.width, max(canvas.height - header_height - slider_height, 0))
        if not view:
            draw_seek_progress(canvas.get_region(*area), self.playback)
            return
        self._slider_region = Region(1, area.bottom, canvas.width - 2, slider_height)
        draw_timeline_slider(canvas.get_region(*self._slider_region), self.playback, view)
        if self._shows_position_bar(view):
            area, bar_region = area.split_horizontal(-1)
            self._position_bar.update_data(view)
            self._position_bar.draw_bar(canvas.get_region(*bar_region), view)
        if self.grid.draw_panels(canvas, view, area):
            self.set_timer(_SLICE_GAP_SECONDS, self.request_redraw)
