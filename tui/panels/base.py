"""The base classes of panels and pages."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from ...feeds.providers.health import format_duration
from ..rendering.borders import draw_border_label, format_scroll_range
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, Line
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole


class Panel:
    """Draws a `ViewModel` inside a titled border. Its only state is its selection and cached results."""

    title: ClassVar[str]
    description: ClassVar[str] = ""  # for the help page
    footer_key_ids: ClassVar[tuple[str, ...]] = ()  # listed first in the footer while the panel has focus
    shows_forecast: ClassVar[bool] = False  # if True, a stale forecast dims the panel and its age is shown
    shows_position: ClassVar[bool] = False  # if True, the monitor hides its position bar
    is_focused = False
    is_maximized = False

    def update_data(self, view: ViewModel, height: int) -> bool:
        """Compute what the next frame, of `height` rows, needs. Return True to request another frame."""
        return False

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        raise NotImplementedError

    def get_title(self, view: ViewModel) -> str:
        return self.title

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        """Return the labels of the top border, in order of priority. Those that do not fit are omitted."""
        return ()

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        """Return the labels of the bottom border, in order of priority."""
        return ()

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        """Move the selection. Return whether the key was handled."""
        return False

    def draw_panel(self, canvas: Canvas, view: ViewModel, number: str = "") -> None:
        color = ColorRole.ACCENT if self.is_focused else ColorRole.FAINT
        content = canvas.draw_border(color, heavy=self.is_focused and not self.is_maximized)
        if content.width < 8 or content.height < 1:
            return
        self.draw_content(content, view)
        caption = list(self.get_caption(view))
        if self.shows_forecast and view.is_forecast_stale:
            content.dim_colors()
            caption.insert(0, [(f"{format_duration(view.snapshot.fit_age_seconds)} old", ColorRole.WARNING)])
        x = canvas.draw_text(1, 0, f" {number}" if number else "", ColorRole.ACCENT)
        x = canvas.draw_text(x, 0, f" {self.get_title(view)} ", ColorRole.TEXT | BOLD)
        draw_border_label(canvas.get_region(x), 0, caption)
        draw_border_label(canvas, canvas.height - 1, self.get_legend(view))


class ScrollablePanel(Panel):
    footer_key_ids: ClassVar[tuple[str, ...]] = ("down",)
    scroll_offset = 0
    _scroll_label: Line = ()

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        self.scroll_offset += row_delta
        return bool(row_delta)

    def get_visible_slice(self, length: int, height: int) -> slice:
        """Clamp `scroll_offset`, and return the slice of `length` rows that shows in `height` rows."""
        height = max(height, 1)
        start = self.scroll_offset = max(min(self.scroll_offset, length - height), 0)
        self._scroll_label = format_scroll_range(range(start, min(start + height, length)), length)
        return slice(start, start + height)

    def draw_rows(self, canvas: Canvas, columns: Sequence[TableColumn], rows: Sequence[TableRow]) -> None:
        draw_table(canvas, columns, rows[self.get_visible_slice(len(rows), canvas.height - 1)])

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        yield self._scroll_label
