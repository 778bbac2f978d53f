"""The Textual app. Its screens handle every key except Ctrl-C."""

from collections.abc import Callable, Iterable
from functools import partial
from inspect import isawaitable
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType, Keymap
from textual.screen import Screen

from .actions.keymap import build_keymap
from .screens.base import ActionScreen
from .settings import Settings
from .widgets.base_app import BaseApp
lazy from .screens.alerts import AlertsScreen
lazy from .screens.dashboard import DashboardScreen
lazy from .screens.match_picker import MatchPickerScreen
lazy from .screens.monitor import MonitorScreen
lazy from .screens.prices import PricesScreen


class MatchvolApp(BaseApp):
    """`start` pushes the first screen once the event loop is running. It may be a coroutine function."""

    TITLE = "matchvol"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", show=False, priority=True),
        # Replaces Textual's priority binding, which `[keys]` could not change.
        Binding("ctrl+p", "command_palette", show=False, id="palette"),
    ]

    def __init__(self, settings: Settings, start: Callable[[MatchvolApp], object]) -> None:
        super().__init__(settings, _load_keymap(settings))
        self._start = start

    async def on_mount(self) -> None:
        self.set_keymap(self.keymap)
        if isawaitable(result := self._start(self)):
            await result

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if not isinstance(screen, ActionScreen):
            return
        for group in screen.ACTION_GROUPS:
            for action in group.actions:
                if action.id != "palette" and screen.is_action_enabled(action.id):
                    keys = f"{group.title}: {'  '.join(screen.format_keys(action.id))}"
                    yield SystemCommand(action.description, keys, partial(screen.action_run, action.id))


def _load_keymap(settings: Settings) -> Keymap:
    """Validate `[keys]` against every screen at start-up. Without the table, no screen is imported."""
    if not settings.keys:
        return {}
    screens = MonitorScreen, MatchPickerScreen, DashboardScreen, PricesScreen, AlertsScreen
    return build_keymap(settings.keys, [screen.get_actions() for screen in screens])
