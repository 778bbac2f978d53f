"""What the screens of one match share: its playback, the view of it, and the timeline slider."""

from dataclasses import replace

from textual import events
from textual.geometry import Region

from ...model.edges.valuation import Valuation
from ...model.forecast import ConditionalForecast
from ...model.pricing.scenarios import Scenario
from ..session.playback import Playback
from ..session.view_model import ViewModel
from ..widgets.timeline_slider import find_tick_at_column
from .base import ActionScreen


class MatchScreen(ActionScreen, inherit_bindings=False):
    """Shows `playback`, which also runs without it."""

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.playback = playback
        self.zoom = 0
        self.scenario: Scenario | None = None
        self.valuation = Valuation.MARKET
        self.user_forecast: ConditionalForecast | None = None
        self._view: ViewModel | None = None
        self._slider_region = Region()  # in screen coordinates
        self._is_dragging = False

    @property
    def view(self) -> ViewModel:
        """The playback must have a tick. An unchanged view is reused, with all that it has computed."""
        view = replace(
            ViewModel.from_playback(self.playback, self.app.settings.display),
            zoom=self.zoom,
            scenario=self.scenario,
            valuation=self.valuation,
            user_forecast=self.user_forecast,
        )
        if self._view is None or view.snapshot is not self._view.snapshot or view != self._view:
            self._view = view
        return self._view

    def move_selection_horizontally(self, direction: int) -> bool:
        """Return whether a selection has moved left or right. If not, the key steps through the ticks."""
        return False

    def redraw_content(self) -> None:
        super().redraw_content()
        self.footer.is_paused = self.playback.paused

    def on_mount(self) -> None:
        self.playback.listeners.append(self.request_redraw)
        if self.playback.live:  # the age of the prices changes without a tick
            self.set_interval(1, self.request_redraw)

    def on_unmount(self) -> None:
        self.playback.listeners.remove(self.request_redraw)

    async def on_mouse_scroll_down(self) -> None:
        await self.run_action("run('down')")

    async def on_mouse_scroll_up(self) -> None:
        await self.run_action("run('up')")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._is_dragging = self._slider_region.contains_point(event.screen_offset)
        self._drag_cursor(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._is_dragging &= bool(event.button)
        self._drag_cursor(event)

    def _drag_cursor(self, event: events.MouseEvent) -> None:
        if self._is_dragging:
            x, _, width, _ = self._slider_region
            self.playback.move_cursor(find_tick_at_column(self.playback, event.screen_x - x, width))
