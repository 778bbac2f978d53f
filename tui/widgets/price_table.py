"""The table of the prices screen: its columns, and how each cell is drawn."""

import math
from collections.abc import Iterator

from rich.cells import cell_len

from ...feeds.providers.health import format_duration
from ...model.odds import OddsStyle
from ...model.pricing.price_list import PriceList, PriceRow
from ...model.ticks import Phase
from ..formatting import (
    format_amount,
    format_bet,
    format_fair_odds,
    format_optional_odds,
    format_percent,
    format_signed,
    truncate_text,
)
from ..rendering.canvas import Canvas
from ..rendering.text import Span
from ..session.price_query import RECENT_MINUTES
from ..theme import BOLD, ColorRole
from .columns import ODDS_WIDTHS, ColumnLimits, compute_columns

_MIN_MOVE = 0.0005  # a smaller one rounds to 0.0 points
_LARGE_MOVE = 0.05
_OLD_PRICE_SECONDS = 60.0
_MIN_KICKOFF_REMAINING_SHARE = 0.97
_QUOTE_FIELDS = frozenset({"back", "back_size", "lay", "lay_size", "price"})
_TEXT_COLUMNS = ("selection", "venue")


class PriceTable:
    """Once a quote has filled a column, it stays, so that a suspension does not change the layout."""

    def __init__(self) -> None:
        self._quoted_fields: set[str] = set()
        self._columns: dict[str, tuple[int, int]] = {}
        self._titles: dict[str, str] = {}

    def update_layout(self, prices: PriceList, width: int, odds_style: OddsStyle) -> None:
        for name in _QUOTE_FIELDS - self._quoted_fields:
            if any(getattr(quote, name) for quote in prices.quotes):
                self._quoted_fields.add(name)
        odds_width = ODDS_WIDTHS[odds_style]
        venue_width = 1 + max(map(cell_len, ["Venue", *prices.keys.venues]))
        columns = {
            "selection": ("  Selection", ColumnLimits(18, 32)),
            "venue": ("Venue", ColumnLimits(min(venue_width, 11), min(venue_width, 20), 2)),
            "back_size": ("Size", ColumnLimits(5, 8, 5)),
            "back": ("Back", ColumnLimits(odds_width, 8)),
            "lay": ("Lay", ColumnLimits(odds_width, 8)),
            "lay_size": ("Size", ColumnLimits(5, 8, 5)),
            "price": ("Price", ColumnLimits(odds_width, 8, 7 * ("back" in self._quoted_fields))),
            "fair": ("Fair", ColumnLimits(odds_width, 8, 1)),
            "probability": ("Model", ColumnLimits(6, 8, 10)),
            "edge": ("Edge", ColumnLimits(11, 11, 9)),
            "opening": (describe_opening(prices), ColumnLimits(8, 10, 8)),
            "move": ("Move", ColumnLimits(5, 8, 3)),
            "recent": (f"{RECENT_MINUTES} min", ColumnLimits(5, 8, 4)),
            "age": ("Age", ColumnLimits(6, 9, 6)),
        }
        hidden_names = _QUOTE_FIELDS - self._quoted_fields
        if odds_style in ("percent", "cents"):  # the fair price is then the probability
            hidden_names |= {"probability"}
        limits = {name: limit for name, (_, limit) in columns.items() if name not in hidden_names}
        self._columns = compute_columns(limits, width, [("selection", 26)])
        self._titles = {name: title for name, (title, _) in columns.items()}

    def draw_titles(self, canvas: Canvas) -> None:
        for name in self._columns:
            self._draw_cell(canvas, name, (self._titles[name], ColorRole.MUTED))

    def draw_row(self, canvas: Canvas, prices: PriceList, index: int, odds_style: OddsStyle) -> None:
        row = prices.build_row(index)
        label_width = self._columns["selection"][1] - 2
        match = prices.snapshot.match
        labels = (format_bet(row.bet, match, width) for width in range(label_width, 2, -1))
        label = next((label for label in labels if cell_len(label) <= label_width), row.bet.selection)
        color = ColorRole.GOOD | BOLD if row.edge else ColorRole.TEXT
        self._draw_cell(canvas, "selection", (f"{'★' if row.edge else ' '} {label}", color))
        for name, span in _format_cells(row, odds_style):
            self._draw_cell(canvas, name, span)

    def _draw_cell(self, canvas: Canvas, name: str, span: Span) -> None:
        if name in self._columns:
            (x, width), (text, color) = self._columns[name], span
            if name in _TEXT_COLUMNS:
                canvas.draw_text(x, 0, truncate_text(text, width), color)
            else:
                canvas.draw_text(x + width - len(text), 0, text if len(text) <= width else "", color)


def describe_opening(prices: PriceList) -> str:
    """Name the tick from which moves are measured."""
    clock = prices.opening.state.clock
    has_started = prices.snapshot.state.clock.phase is not Phase.BEFORE
    return "Kick-off" if has_started and clock.remaining_share > _MIN_KICKOFF_REMAINING_SHARE else "First"


def _format_cells(row: PriceRow, style: OddsStyle) -> Iterator[tuple[str, Span]]:
    yield "fair", (format_fair_odds(row.fair, style), ColorRole.ACCENT)
    yield "probability", (format_percent(row.fair), ColorRole.MUTED)
    if not (row.entry and row.quote):
        yield "venue", ("–", ColorRole.FAINT)
        return
    book, quote = row.entry.book, row.quote
    is_old = row.age_seconds > _OLD_PRICE_SECONDS
    is_live = book.status == "open" and not is_old and not math.isnan(row.probability)
    yield "venue", (f"?{book.venue}", ColorRole.WARNING) if row.is_disputed else (book.venue, ColorRole.MUTED)
    for name, odds in (("back", quote.back), ("lay", quote.lay), ("price", quote.price)):
        color = ColorRole.TEXT | BOLD if is_live else ColorRole.MUTED
        is_edge = row.edge and row.edge.side == name
        yield name, (format_optional_odds(odds, style), ColorRole.GOOD | BOLD if is_edge else color)
    yield "back_size", (format_amount(quote.back_size), ColorRole.MUTED)
    yield "lay_size", (format_amount(quote.lay_size), ColorRole.MUTED)
    if row.edge:
        yield "edge", (f"{row.edge.side} {format_signed(100 * row.edge.ev)}%", ColorRole.GOOD | BOLD)
    if not math.isnan(row.opening_probability):
        yield "opening", (format_fair_odds(row.opening_probability, style), ColorRole.MUTED)
    yield "move", _format_move(row.probability - row.opening_probability)
    yield "recent", _format_move(row.probability - row.recent_probability)
    age = format_duration(row.age_seconds) if book.status == "open" else book.status.replace("ended", ".")
    yield "age", (age, ColorRole.WARNING if is_old or book.status != "open" else ColorRole.MUTED)


def _format_move(change: float) -> Span:
    """`change` is in probability, and is shown in percentage points."""
    if not abs(change) >= _MIN_MOVE:
        return "–" if math.isnan(change) else "0.0", ColorRole.MUTED
    color = ColorRole.GOOD if change > 0 else ColorRole.BAD
    return format_signed(100 * change), color if abs(change) >= _LARGE_MOVE else ColorRole.TEXT
