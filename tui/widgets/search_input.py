"""A one-line input above a list."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input


class SearchInput(Input):
    """Its screen has `action_end_search`, and disables its own actions meanwhile, so that keys are text."""

    DEFAULT_CSS = """
    SearchInput, SearchInput:focus {
        width: 1fr; background: $background; background-tint: 0%; text-style: bold;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "screen.end_search('up')", "move"),
        Binding("down", "screen.end_search('down')", "move"),
        Binding("enter", "screen.end_search('open')", "open"),
        Binding("escape", "screen.end_search('back')", "back"),
        Binding("pageup", "screen.end_search('page-up')"),
        Binding("pagedown", "screen.end_search('page-down')"),
        Binding("tab", "screen.end_search('next-panel')"),
        Binding("shift+tab", "screen.end_search('previous-panel')"),
    ]

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, max_length=80, select_on_focus=False, compact=True)
