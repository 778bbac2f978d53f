"""Converts a canvas to Textual's strips, and shows it as a widget."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from textual import getters
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ..rendering.canvas import Canvas
from ..rendering.charts import replace_braille
from ..theme import ColorDepth
from .base_app import BaseApp


class _AcyclicStrip(Strip):
    """A divided `Strip` caches itself. Collecting those cycles would pause the screen for 30 ms or more."""

    __slots__ = ()

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        cuts = [cut for cut in cuts if cut <= self.cell_length]
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


class CanvasRenderer:
    """Calls `draw` on a blank canvas for each frame, and rebuilds only the strips of rows that changed."""

    def __init__(self, draw: Callable[[Canvas], object]) -> None:
        self._draw = draw
        self._canvas = Canvas.create_blank(0, 0)
        self._theme = ""
        self._strips: list[Strip] = []

    @property
    def size(self) -> Size:
        return Size(self._canvas.width, self._canvas.height)

    def render_frame(self, size: Size, app: BaseApp) -> list[int]:
        """Return the rows that differ from the previous frame."""
        if not size:
            return []
        display, previous, canvas = app.settings.display, self._canvas, Canvas.create_blank(*size)
        self._draw(canvas)
        if not display.braille:
            replace_braille(canvas)
        if size == self.size and display.theme == self._theme:
            rows: list[int] = (previous.cells != canvas.cells).any(axis=2).any(axis=0).nonzero()[0].tolist()
        else:
            rows, self._strips = list(range(size.height)), [Strip.blank(size.width)] * size.height
        self._canvas, self._theme = canvas, display.theme
        is_256_color = app.console.color_system == "256" and not app.is_headless
        depth: ColorDepth = "grey" if app.no_color else "256" if is_256_color else "full"
        for y, segments in zip(rows, canvas.render_segments(rows, display.theme, depth=depth), strict=True):
            self._strips[y] = _AcyclicStrip(segments, size.width)
        return rows

    def crop_strips(self, crop: Region) -> list[Strip]:
        strips = self._strips[crop.y : crop.bottom]
        return strips if crop.width == self._canvas.width else [s.crop(crop.x, crop.right) for s in strips]


class CanvasView(Widget):
    """One of these for all the panels needs no layout or compositing. Children are shown over the canvas."""

    DEFAULT_CSS = "CanvasView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False
    app = getters.app(BaseApp)

    def __init__(self, draw: Callable[[Canvas], object], id: str | None = None) -> None:
        super().__init__(id=id)
        self._renderer = CanvasRenderer(draw)

    def redraw_content(self) -> None:
        size = self.size
        if changed_rows := self._renderer.render_frame(size, self.app):
            runs = (list(run) for _, run in groupby(enumerate(changed_rows), lambda pair: pair[1] - pair[0]))
            self.refresh(*(Region(0, run[0][1], size.width, len(run)) for run in runs))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._renderer.size != self.size:
            self._renderer.render_frame(self.size, self.app)
        return self._renderer.crop_strips(crop)
