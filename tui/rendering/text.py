"""Lines of coloured spans, and functions that fit them to a width without truncating a number."""

from collections.abc import Iterable, Sequence

from rich.cells import cached_cell_len

from ...model.bets import Team
from ...model.ticks import EventKind
from ...model.timeline import EventMarker
from ..theme import BOLD, ColorRole

type Span = tuple[str, int]  # text and colour
type Line = Sequence[Span]
type Label = Line | str  # a plain string is drawn muted

DOT_SEPARATOR: Span = (" · ", ColorRole.FAINT)
SPACE_SEPARATOR: Span = ("  ", ColorRole.TEXT)
EVENT_SYMBOLS: dict[EventKind, str] = {"goal": "●", "goal-cancelled": "○", "red-card": "▮", "corner": "›"}
TEAM_COLORS: dict[Team | None, int] = {"home": ColorRole.HOME, "away": ColorRole.AWAY, None: ColorRole.DRAW}


def apply_color(color: int, *texts: str) -> list[Span]:
    return [(text, color) for text in texts]


def format_field(label: str, value: str, color: int = ColorRole.TEXT) -> list[Span]:
    return [(f"{label} ", ColorRole.MUTED), (value, color)]


def get_event_marker(marker: EventMarker) -> Span:
    kind = marker.event.kind
    return EVENT_SYMBOLS[kind], ColorRole.BAD if kind == "red-card" else TEAM_COLORS[marker.event.team]


def measure_width(line: Line) -> int:
    return sum([cached_cell_len(text) for text, _ in line])


def join_parts(parts: Iterable[Label], width: int = 999, separator: Span = DOT_SEPARATOR) -> list[Span]:
    """Join `parts` in order, skipping each that is empty or would make the line exceed `width`."""
    line: list[Span] = []
    for part in filter(None, parts):
        spans = [(part, ColorRole.MUTED)] if isinstance(part, str) else part
        spans = [separator, *spans] if line else spans
        if (remaining_width := width - measure_width(spans)) >= 0:
            line += spans
            width = remaining_width
    return line


def select_fitting_line(lines: Iterable[Line], width: int) -> Line:
    """Return the first of `lines` that fits in `width`, or an empty line."""
    return next((line for line in lines if measure_width(line) <= width), ())


def format_profit(profit: float | None) -> Span:
    if profit is None:
        return "–", ColorRole.MUTED
    profit = round(profit, 2) + 0.0  # adding 0.0 turns -0.0 into 0.0
    color = ColorRole.GOOD if profit > 0 else ColorRole.BAD if profit < 0 else ColorRole.TEXT
    return f"{profit:+,.2f}", color | BOLD
