"""A grid of coloured character cells. It does not depend on Textual, so reports can print it."""

import textwrap
import unicodedata
from array import array
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise, repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, SegmentLines
from rich.style import Style

from ..theme import FADE_MASK, ColorDepth, ColorRole, build_style
from .text import Line, measure_width

type Cells = NDArray[np.uint32]
SPACE = ord(" ")
_WIDE_PADDING = "\0"  # placeholder in the second cell of a double-width character
_FIRST_CLUSTER_CODE_POINT, _MAX_CLUSTERS = 0xF0000, 0xFFFE  # a private-use plane
_CLUSTERS: dict[int, str] = {}
_create_segment = partial(tuple.__new__, Segment)  # skips the constructor that a NamedTuple has in Python


def encode_text(text: str) -> Cells:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class Canvas:
    """The origin is the top left. Text that does not fit is omitted, so a number is never clipped."""

    def __init__(self, frame: Cells, words: memoryview, left: int, top: int, width: int, height: int) -> None:
        """`words` is `frame` flattened. Text is written through it, at a third of the cost of NumPy."""
        self._frame, self._words, self._left, self._top = frame, words, left, top
        self.width, self.height = width, height

    @classmethod
    def create_blank(cls, width: int, height: int) -> Self:
        width, height = max(width, 0), max(height, 0)
        frame = np.zeros((3, height, width), np.uint32)
        frame[0], frame[1] = SPACE, int(ColorRole.TEXT)
        return cls(frame, frame.reshape(-1).data, 0, 0, width, height)

    @cached_property
    def cells(self) -> Cells:
        """The planes of `chars`, `foreground` and `background`."""
        return self._frame[:, self._top : self._top + self.height, self._left : self._left + self.width]

    @cached_property
    def chars(self) -> Cells:
        return self.cells[0]

    @cached_property
    def foreground(self) -> Cells:
        return self.cells[1]

    @cached_property
    def background(self) -> Cells:
        return self.cells[2]

    def get_region(
        self, x: int = 0, y: int = 0, width: int | None = None, height: int | None = None
    ) -> Canvas:
        """Return a canvas that shares these cells. By default it extends to the right and bottom edges."""
        right = self.width if width is None else min(x + width, self.width)
        bottom = self.height if height is None else min(y + height, self.height)
        x, y = max(x, 0), max(y, 0)
        size = max(right - x, 0), max(bottom - y, 0)
        return Canvas(self._frame, self._words, self._left + x, self._top + y, *size)

    def draw_text(
        self, x: int, y: int, text: str, color: int = ColorRole.TEXT, background: int | None = None
    ) -> int:
        """Return the column after the end of `text`."""
        chars, colors = _encode_span(text, color)
        length = len(chars)
        if 0 <= x <= self.width - length and 0 <= y < self.height:
            _, row_count, stride = self._frame.shape
            start = (self._top + y) * stride + self._left + x
            self._words[start : start + length] = chars
            start += row_count * stride
            self._words[start : start + length] = colors
            if background is not None:
                self.background[y, x : x + length] = int(background)
        return x + length

    def draw_spans(self, x: int, y: int, line: Line) -> int:
        for text, color in line:
            x = self.draw_text(x, y, text, color)
        return x

    def draw_right_aligned(self, y: int, line: Line, padding: int = 0) -> int:
        """Return the column at which `line` starts."""
        x = self.width - padding - measure_width(line)
        self.draw_spans(x, y, line)
        return x

    def draw_centered(self, y: int, line: Line) -> None:
        self.draw_spans((self.width - measure_width(line)) // 2, y, line)

    def draw_message(self, text: str, color: int = ColorRole.MUTED) -> None:
        """Wrap `text` and centre it on both axes."""
        lines = textwrap.wrap(text, max(min(self.width, 60), 1))
        for y, line in enumerate(lines, max((self.height - len(lines)) // 2, 0)):
            self.draw_centered(y, [(line, color)])

    def fill_empty_cells(self, char: str, color: int) -> None:
        """Draw `char` in every empty cell."""
        is_empty = self.chars == SPACE
        self.chars[is_empty], self.foreground[is_empty] = ord(char), int(color)

    def fill_background(self, color: int) -> None:
        self.background[:] = int(color)

    def dim_colors(self) -> None:
        for colors in (self.foreground, self.background):
            fade = (colors & FADE_MASK) >> 4
            colors += (15 - fade) * 2 // 5 << 4

    def draw_border(self, color: int, heavy: bool = False) -> Canvas:
        """Return the region inside the border, with one column of padding on each side."""
        horizontal, vertical, *corners = map(ord, "━┃┏┓┗┛" if heavy else "─│╭╮╰╯")
        if self.width > 1 and self.height > 1:
            ends, sides = slice(None, None, self.height - 1), slice(None, None, self.width - 1)
            self.chars[ends], self.chars[:, sides] = horizontal, vertical
            self.chars[ends, sides] = corners[:2], corners[2:]
            self.foreground[ends] = self.foreground[:, sides] = int(color)
        return self.get_region(2, 1, self.width - 4, self.height - 2)

    def render_segments(
        self, rows: list[int], theme: str, opaque: bool = True, depth: ColorDepth = "full"
    ) -> Iterator[list[Segment]]:
        """Yield the segments of each row index in `rows`, merging adjacent cells of the same style."""
        chars, foreground, background = self.cells.take(rows, axis=1).reshape(3, -1)
        # A space shows no foreground, so it starts a segment only at a row's start or on a new background.
        can_start = chars != SPACE
        can_start[1:] |= background[1:] != background[:-1]
        can_start[:: self.width or 1] = True
        indices = can_start.nonzero()[0]
        keys = (foreground << 16 | background)[indices]
        is_start = indices % (self.width or 1) == 0
        is_start[1:] |= keys[1:] != keys[:-1]
        text, offsets = chars.tobytes().decode("utf-32-le"), indices[is_start]
        texts = [text[start:end] for start, end in pairwise([*offsets.tolist(), len(text)])]
        if _CLUSTERS or _WIDE_PADDING in text:
            texts = list(map(_decode_cells, texts))
        styles = map(_get_style_lookup(theme, opaque, depth), keys[is_start].tolist())
        segments = list(map(_create_segment, zip(texts, styles, repeat(None))))
        for start, end in pairwise(offsets.searchsorted(np.arange(len(rows) + 1) * self.width).tolist()):
            yield segments[start:end]

    def print_to_stdout(self, theme: str = "dark") -> None:
        lines = self.render_segments(list(range(self.height)), theme, opaque=False)
        Console(width=self.width).print(SegmentLines(lines, new_lines=True))

    def __str__(self) -> str:
        rows = (row.tobytes().decode("utf-32-le") for row in self.chars)
        return "\n".join(_decode_cells(row).rstrip() for row in rows)


@cache
def _get_style_lookup(theme: str, opaque: bool, depth: ColorDepth) -> Callable[[int], Style]:
    """The key has the foreground in its upper 16 bits, and the background in its lower."""
    return cache(lambda key: build_style(theme, key >> 16, key & 0xFFFF, opaque, depth))


@lru_cache(maxsize=4096)  # most text is the same in the next frame
def _encode_span(text: str, color: int) -> tuple[array[int], array[int]]:
    is_plain = text.isprintable() and (text.isascii() or cell_len(text) == len(text))
    chars = array("I", (text if is_plain else _normalize_cells(text)).encode("utf-32-le"))
    return chars, array("I", [color]) * len(chars)


def _normalize_cells(text: str) -> str:
    """Return `text` with one code point per cell: intern each cluster, and pad double-width characters."""
    clusters: list[str] = []
    for char in filter(str.isprintable, unicodedata.normalize("NFC", text)):
        if cell_len(char):
            clusters.append(char)
        elif clusters:
            clusters[-1] += char
    return "".join(_intern_cluster(each) + _WIDE_PADDING * (cell_len(each) - 1) for each in clusters)


@cache
def _intern_cluster(cluster: str) -> str:
    """Return a private-use character that stands for a letter with combining marks."""
    if len(cluster) == 1 or len(_CLUSTERS) >= _MAX_CLUSTERS:
        return cluster[0]
    code_point = _FIRST_CLUSTER_CODE_POINT + len(_CLUSTERS)
    _CLUSTERS[code_point] = cluster
    return chr(code_point)


def _decode_cells(text: str) -> str:
    return (text.translate(_CLUSTERS) if _CLUSTERS else text).replace(_WIDE_PADDING, "")
