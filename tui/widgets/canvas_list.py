"""A scrolling list whose visible rows are drawn on one canvas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual import events, getters
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.reactive import reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..rendering.canvas import Canvas
from ..theme import ColorRole, fade_color
from .base_app import BaseApp
from .canvas_view import CanvasRenderer


class CanvasList[T](ScrollView, can_focus=False):
    """`draw_row` gets a canvas of one line, the row, and whether it is selected.

    Unlike `OptionList`, it measures no row, so thousands of rows can be replaced on each key.
    The list takes no focus: the screen's bindings move the selection, so that `[keys]` applies to them.
    Its margin fits it inside a border drawn by a parent `CanvasView`.
    """

    DEFAULT_CSS = """
    CanvasList {
        height: 1fr; margin: 1 1 1 2; overflow-x: hidden; overflow-y: auto;
        scrollbar-size-vertical: 1; scrollbar-gutter: stable; scrollbar-background: $background;
    }
    """
    ALLOW_SELECT = False
    app = getters.app(BaseApp)
    highlighted: reactive[int | None] = reactive(None)

    @dataclass
    class RowClicked(Message):
        is_double_click: bool

    def __init__(self, draw_row: Callable[[Canvas, T, bool], None]) -> None:
        super().__init__()
        self.rows: Sequence[T] = ()
        self._draw_row = draw_row
        self._selectable_indices: list[int] = []
        self._renderer = CanvasRenderer(self._draw_rows)
        self._drawn_state: object = None

    @property
    def selected_row(self) -> T | None:
        return None if self.highlighted is None else self.rows[self.highlighted]

    def set_rows(
        self, rows: Sequence[T], selected: T | None, is_selectable: Callable[[T], bool] = lambda row: True
    ) -> None:
        """Redraw with `rows`, and select `selected`, or if that is None the first selectable row."""
        indices = [index for index, row in enumerate(rows) if is_selectable(row)]
        self.rows, self._selectable_indices, self._drawn_state = rows, indices, None
        self.virtual_size = Size(0, len(rows))
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)
        self.highlighted = next(iter(indices), None) if selected is None else rows.index(selected)
        self.refresh()

    def move_selection(self, row_count: int) -> None:
        if self.highlighted is None:
            self.scroll_relative(y=row_count, animate=False, immediate=True)
        else:
            position = self._selectable_indices.index(self.highlighted) + row_count
            self.highlighted = self._selectable_indices[clamp(position, 0, len(self._selectable_indices) - 1)]

    def on_click(self, event: events.Click) -> None:
        if (index := self.scroll_offset.y + event.screen_y - self.region.y) in self._selectable_indices:
            self.highlighted = index
            self.post_message(self.RowClicked(event.chain == 2))

    def on_resize(self) -> None:
        self.watch_highlighted()

    def watch_highlighted(self) -> None:
        """Scroll to the selection and the lines beside it, such as its heading."""
        if self.highlighted is not None and self.is_mounted:
            region = Region(0, self.highlighted, 1, 1).expand((0, 1 if self.size.height > 2 else 0))
            self.scroll_to_region(region, animate=False, force=True, immediate=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        state = self.outer_size, self.scroll_offset.y, self.highlighted, self.app.theme
        if state != self._drawn_state:
            self._drawn_state = state
            self._renderer.render_frame(self.outer_size, self.app)
        return self._renderer.crop_strips(crop)

    def _draw_rows(self, canvas: Canvas) -> None:
        first_index = self.scroll_offset.y
        for y, row in enumerate(self.rows[first_index : first_index + canvas.height]):
            line = canvas.get_region(0, y, canvas.width - 1, 1)  # the last column is the scrollbar's
            if is_selected := first_index + y == self.highlighted:
                line.fill_background(fade_color(ColorRole.ACCENT, 0.2))
            self._draw_row(line, row, is_selected)
