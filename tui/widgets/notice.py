"""A full-width message above a list."""

from typing import Literal

from textual.widgets import Static


class Notice(Static):
    """Takes no space while its message is empty."""

    DEFAULT_CSS = """
    Notice {
        display: none; padding: 0 1; height: 1; text-wrap: nowrap; text-overflow: ellipsis;
        color: $text-muted; background: $text-muted 12%;
        &.warning { color: $warning; background: $warning 12%; }
        &.error { color: $error; background: $error 12%; height: auto; max-height: 4; text-wrap: wrap; }
    }
    """

    def __init__(self) -> None:
        super().__init__(markup=False)

    def show_message(self, message: str, severity: Literal["information", "warning", "error"]) -> None:
        self.display = bool(message)
        if not self.has_class(severity):
            self.set_classes(severity)
        if message != self.content:
            self.update(message, layout=severity == "error")
