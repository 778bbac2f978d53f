"""Actions that several screens share."""

from typing import get_args

from msgspec.structs import replace

from ...model.odds import OddsStyle
from ..choices import get_next_choice
from .base import Action, ActionGroup, ActionTarget, ListTarget

PAGE_ROW_COUNT = 10
_ALL_ROWS = 10**6


def _cycle_odds_style(screen: ActionTarget) -> None:
    style = get_next_choice(get_args(OddsStyle), screen.app.settings.display.odds)
    screen.app.update_display_settings(odds=style)
    screen.show_status(f"Odds: {style}.")


def _toggle_theme(screen: ActionTarget) -> None:
    screen.app.update_display_settings(theme="light" if screen.app.theme == "dark" else "dark")


def _toggle_alerts(screen: ActionTarget) -> None:
    settings = screen.app.settings
    screen.app.settings = replace(settings, alerts=replace(settings.alerts, on=not settings.alerts.on))
    on_message = "Alerts on: goals, red cards, jumps in σ_IV, new edges."
    screen.show_status("Alerts off, except for your rules." if settings.alerts.on else on_message)


TOGGLE_ALERTS_ACTION = Action[ActionTarget](
    "alerts", "a", "Alerts for goals, cards, σ_IV and edges: on or off", _toggle_alerts, "on/off"
)

LIST_ACTIONS = ActionGroup[ListTarget]("Move", (
    Action("up", "up,k", "Up a row", lambda screen: screen.move_selection(-1), "move", 6),
    Action("down", "down,j", "Down a row", lambda screen: screen.move_selection(1), "move", 6),
    Action("page-up", "pageup", "Up ten rows", lambda screen: screen.move_selection(-PAGE_ROW_COUNT)),
    Action("page-down", "pagedown", "Down ten rows", lambda screen: screen.move_selection(PAGE_ROW_COUNT)),
    Action("start", "home,g", "To the first row", lambda screen: screen.move_selection(-_ALL_ROWS)),
    Action("end", "end,G", "To the last row", lambda screen: screen.move_selection(_ALL_ROWS)),
))  # fmt: skip

GENERAL_ACTIONS = ActionGroup[ActionTarget]("General", (
    Action("odds", "%", "Odds: decimal, fractional, American, %, cents", _cycle_odds_style),
    Action("theme", "T", "Dark or light theme", _toggle_theme),
    Action("palette", "ctrl+p", "Search commands", lambda s: s.app.action_command_palette(), "commands", 6),
    Action("back", "escape", "Close the page, or leave the screen", lambda screen: screen.go_back(), "back"),
    Action("help", "?,f1", "Help", lambda screen: screen.show_help(), "help", 1),
    Action("quit", "q", "Quit", lambda screen: screen.app.exit(), "quit", 1),
))  # fmt: skip
