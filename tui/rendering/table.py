"""A table that fits a narrow canvas by dropping columns and truncating text, never digits."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cached_cell_len

from ..formatting import truncate_text
from ..theme import ColorRole, fade_color
from .canvas import Canvas
from .text import Span

type TableRow = Sequence[Span]


class TableColumn(NamedTuple):
    title: str
    min_width: int = 0  # keeps the layout stable as values change
    is_text: bool = False  # text is left-aligned and may be truncated; numbers are right-aligned
    drop_priority: int = 0  # the column with the highest is dropped first
    no_truncate: bool = False  # for text that misleads when truncated, such as a bet without its line


def draw_table(
    canvas: Canvas,
    columns: Sequence[TableColumn],
    rows: Sequence[TableRow],
    selected_index: int | None = None,
) -> None:
    """Draw a header and as many `rows` as fit, omitting each column that is empty in every row."""
    rows = rows[: max(canvas.height - 1, 0)]
    widths = _compute_widths(columns, rows, canvas.width)
    gap = min((canvas.width - sum(widths.values())) / max(len(widths) - 1, 1), 7)
    if selected_index is not None:
        canvas.get_region(0, selected_index + 1, None, 1).fill_background(fade_color(ColorRole.ACCENT, 0.2))
    header = [(column.title, ColorRole.MUTED) for column in columns]
    x = 1e-9  # so that fractional gaps which sum to an integer do not round down
    for i, width in widths.items():
        fit_text = truncate_text if columns[i].is_text else str.rjust
        for y, row in enumerate((header, *rows)):
            text, color = row[i]
            canvas.draw_text(int(x), y, fit_text(text, width), color)
        x += width + gap


def _compute_widths(columns: Sequence[TableColumn], rows: Sequence[TableRow], width: int) -> dict[int, int]:
    """Map the index of each column that fits in `width` to its own width."""
    content = {i: max([cached_cell_len(row[i][0]) for row in rows], default=1) for i in range(len(columns))}
    preferred = {i: max(w, columns[i].min_width, len(columns[i].title)) for i, w in content.items() if w}
    truncatable = (i for i in preferred if columns[i].is_text and not columns[i].no_truncate)
    widths = preferred | {i: max(columns[i].min_width, len(columns[i].title)) for i in truncatable}
    while widths and sum(widths.values()) + len(widths) - 1 > width:
        del widths[max(reversed(widths), key=lambda i: columns[i].drop_priority)]
    for i in sorted(widths, key=lambda i: columns[i].drop_priority):
        widths[i] = min(preferred[i], widths[i] + width - (sum(widths.values()) + len(widths) - 1))
    return widths
