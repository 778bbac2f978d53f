"""The part of the app that widgets, actions and screens depend on: settings, themes and the keymap."""

from typing import Any

from msgspec.structs import replace
from textual.app import App
from textual.binding import Binding, Keymap
from textual.theme import Theme

from ..session.alert_registry import AlertRegistry
from ..settings import Settings
from ..theme import PALETTES

UNBOUND_KEY = "<unbound>"  # no terminal sends it; Textual would ignore an empty keymap entry


class BaseApp(App[None]):
    def __init__(self, settings: Settings, keymap: Keymap) -> None:
        super().__init__()
        self.settings = settings  # actions replace it for this run; it is never saved
        self.keymap = keymap
        self.alerts = AlertRegistry(settings.alerts.rules)
        self.animation_level = "none"
        for name in PALETTES:
            self.register_theme(_build_theme(name))
        self.set_reactive(App.theme, settings.display.theme)
        self.stylesheet.set_variables(self.get_css_variables())

    def update_display_settings(self, **changes: Any) -> None:
        self.settings = replace(self.settings, display=replace(self.settings.display, **changes))
        self.theme = self.settings.display.theme

    def get_key_display(self, binding: Binding) -> str:
        return super().get_key_display(binding).replace("shift+", "⇧")


def _build_theme(name: str) -> Theme:
    """Give Textual's widgets the colours of the canvas."""
    palette = PALETTES[name]
    return Theme(
        name,
        primary=palette.accent,
        secondary=palette.home,
        accent=palette.accent,
        warning=palette.warning,
        error=palette.bad,
        success=palette.good,
        foreground=palette.text,
        background=palette.background,
        surface=palette.surface,
        panel=palette.surface,
        dark=name == "dark",
        variables={"away": palette.away, "text-muted": palette.muted, "scrollbar": palette.faint},
    )
