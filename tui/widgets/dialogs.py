"""Modal dialogs: a searchable menu, and a one-line prompt. Both return None on Escape."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from ...feeds.names.text import normalize_name


class MenuDialog(ModalScreen[int | None]):
    """Returns the index of the selected choice."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("up", "forward_to_list('cursor_up')"),
        Binding("down", "forward_to_list('cursor_down')"),
        Binding("pageup", "forward_to_list('page_up')"),
        Binding("pagedown", "forward_to_list('page_down')"),
    ]
    DEFAULT_CSS = """
    MenuDialog { align: center middle; background: $background 40%; }
    MenuDialog Vertical {
        width: 76; max-width: 100%; height: auto; padding: 0 1; border: round $primary;
        background: $background; border-title-color: $foreground; border-title-style: bold;
    }
    MenuDialog Input { margin-bottom: 1; }
    MenuDialog OptionList { max-height: 60vh; background: $background; scrollbar-size-vertical: 1; }
    MenuDialog OptionList > .option-list--option-highlighted { background: $primary 30%; text-style: bold; }
    """

    def __init__(self, title: str, choices: Sequence[str]) -> None:
        super().__init__()
        self._title, self._choices = title, choices
        self._visible_indices: list[int] = []
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title, box.border_subtitle = Content(self._title), "↑↓ move  ⏎ choose  esc cancel"
            yield Input(placeholder="Type to search", compact=True)
            yield self._list

    def on_mount(self) -> None:
        self._filter_choices("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter_choices(event.value)

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._visible_indices[event.option_index])

    async def action_forward_to_list(self, action: str) -> None:
        await self._list.run_action(action)

    def _filter_choices(self, query: str) -> None:
        query = normalize_name(query)
        self._visible_indices = [i for i, text in enumerate(self._choices) if query in normalize_name(text)]
        self._list.set_options(Content(self._choices[index]) for index in self._visible_indices)
        self._list.highlighted = 0 if self._visible_indices else None


class PromptDialog[T](ModalScreen[T | None]):
    """Returns `parse(text)`. It stays open while that is None and the text is not blank."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]
    DEFAULT_CSS = """
    PromptDialog { align: center middle; background: $background 40%; }
    PromptDialog Input, PromptDialog Input:focus {
        width: 48; max-width: 100%; border: round $primary; background: $background; background-tint: 0%;
        border-title-color: $foreground; border-title-style: bold; border-subtitle-color: $warning;
    }
    """

    def __init__(self, title: str, examples: str, parse: Callable[[str], T | None]) -> None:
        super().__init__()
        self._input = Input(placeholder=examples, max_length=200)
        self._input.border_title = Content(title)
        self._parse = parse

    def compose(self) -> ComposeResult:
        yield self._input

    def on_input_submitted(self, event: Input.Submitted) -> None:
        value = self._parse(event.value)
        if value is None and event.value.strip():
            self._input.border_subtitle = Content(f"Try {self._input.placeholder}")
            self._input.select_all()
        else:
            self.dismiss(value)
