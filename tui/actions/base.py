"""An action is declared once. Its binding, footer entry, help line and palette command derive from that."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from msgspec import Struct
from textual.binding import Binding, BindingType

from ...model.edges.valuation import Valuation
from ...model.forecast import ConditionalForecast
from ...model.pricing.scenarios import Scenario
from ..session.playback import Playback
from ..session.view_model import ViewModel
from ..widgets.base_app import BaseApp
from ..widgets.panel_grid import PanelGrid


class Action[Target](Struct, frozen=True):
    id: str  # the binding id, and the name in the `[keys]` settings
    keys: str  # as `Binding` takes them
    description: str
    handler: Callable[[Target], object]  # an `InputError` that it raises is shown in the footer
    label: str = ""  # in the footer
    rank: int = 0  # 1 is the last to leave a narrow footer; 0 is shown only when the screen promotes it


class ActionGroup[Target](Struct, frozen=True):
    title: str
    actions: Sequence[Action[Target]]


class ActionTarget(Protocol):
    """What every screen offers to a handler. The screen is redrawn after the handler returns."""

    @property
    def app(self) -> BaseApp: ...
    def request_redraw(self) -> None: ...
    def show_status(self, message: str) -> None: ...
    def show_help(self) -> None: ...
    def go_back(self) -> None: ...
    def format_keys(self, action_id: str) -> list[str]: ...


class ListTarget(Protocol):
    def move_selection(self, row_count: int) -> None: ...


class MatchTarget(ActionTarget, Protocol):
    playback: Playback
    zoom: int
    scenario: Scenario | None
    valuation: Valuation

    @property
    def view(self) -> ViewModel: ...
    def move_selection_horizontally(self, direction: int) -> bool: ...


class MonitorTarget(MatchTarget, Protocol):
    grid: PanelGrid
    user_forecast: ConditionalForecast | None

    def set_scenario(self, scenario: Scenario | None) -> None: ...


def build_bindings(groups: Iterable[ActionGroup[Any]]) -> list[BindingType]:
    """The bindings have priority, so each action runs before Textual routes the next key."""
    return [
        Binding(action.keys, f"run({action.id!r})", action.label, priority=True, id=action.id)
        for group in groups
        for action in group.actions
    ]
