"""A one-line prompt that shows how its text will be read, as it is typed."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ...model.errors import InputError


class PreviewDialog[T](ModalScreen[None]):
    """Enter calls `submit(parse(text))`. An `InputError` from either is shown, and the text is kept."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]
    DEFAULT_CSS = """
    PreviewDialog { align: center middle; background: $background 40%; }
    PreviewDialog Vertical {
        width: 78; max-width: 100%; height: auto; padding: 0 1; border: round $primary;
        background: $background; border-title-color: $foreground; border-title-style: bold;
    }
    PreviewDialog Static { min-height: 3; margin-top: 1; }
    """

    def __init__(
        self,
        title: str,
        *,
        parse: Callable[[str], T],
        describe: Callable[[T], str],
        submit: Callable[[T], None],
        hint: str,
        text: str = "",
    ) -> None:
        super().__init__()
        self._title, self._hint = title, hint
        self._parse, self._describe, self._submit = parse, describe, submit
        self._input, self._preview = Input(text, max_length=200, compact=True), Static()

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title, box.border_subtitle = Content(self._title), "⏎ record  esc cancel"
            yield self._input
            yield self._preview

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        text = self._input.value.strip()
        try:
            self._show_preview(self._describe(self._parse(text)) if text else "", "$success")
        except InputError as error:  # the text is usually incomplete
            self._show_preview(f"{error}\n{self._hint}", "$text-muted")

    def on_input_submitted(self) -> None:
        try:
            if text := self._input.value.strip():
                self._submit(self._parse(text))
        except InputError as error:
            self._show_preview(f"Not recorded: {error}", "$error")
        else:
            self.dismiss()

    def _show_preview(self, text: str, style: str) -> None:
        self._preview.update(Content.styled(text or self._hint, style if text else "$text-muted"))
