"""Titled borders, border labels and notice bars."""

import textwrap
from collections.abc import Iterable

from ..formatting import truncate_text
from ..theme import BOLD, ColorRole, fade_color
from .canvas import Canvas
from .text import Label, Line, join_parts


def draw_titled_border(canvas: Canvas, title: str | Line, caption: Iterable[Label] = ()) -> Canvas:
    """Return the region inside the border."""
    content = canvas.draw_border(ColorRole.FAINT)
    spans = [(title, ColorRole.TEXT | BOLD)] if isinstance(title, str) else title
    end = canvas.draw_spans(1, 0, [(" ", ColorRole.TEXT), *spans, (" ", ColorRole.TEXT)])
    draw_border_label(canvas.get_region(end), 0, caption)
    return content


def draw_border_label(canvas: Canvas, y: int, parts: Iterable[Label]) -> None:
    if line := join_parts(parts, canvas.width - 4):
        canvas.draw_right_aligned(y, [(" ", ColorRole.TEXT), *line, (" ", ColorRole.TEXT)], padding=1)


def draw_notice(canvas: Canvas, text: str, color: int, max_rows: int) -> int:
    """Draw `text` on a tinted bar at the top of `canvas`. Return the number of rows used."""
    lines = textwrap.wrap(text, max(canvas.width - 2, 1))
    lines = [*lines[: max_rows - 1], " ".join(lines[max_rows - 1 :])][: len(lines)]
    canvas.get_region(0, 0, None, len(lines)).fill_background(fade_color(color, 0.12))
    for y, line in enumerate(lines):
        canvas.draw_text(1, y, truncate_text(line, canvas.width - 2), color)
    return len(lines)


def format_scroll_range(shown: range, length: int) -> Line:
    """Return an empty line if all `length` rows are shown."""
    text = f"↑↓ {shown.start + 1:,}–{shown.stop:,} of {length:,}"
    return [(text, ColorRole.MUTED)] if len(shown) < length else ()
