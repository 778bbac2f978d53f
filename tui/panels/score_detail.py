"""Details of the matrix's selected score: its fair price, its quotes by venue and its history."""

import math
from collections.abc import Iterator

import numpy as np

from ...feeds.providers.health import format_duration
from ...model.bets import Bet, Score
from ...model.pricing.residuals import QuoteRow
from ...model.quotes.implied import QuoteKind
from ...model.snapshot import Snapshot
from ..formatting import format_amount, format_fair_odds, format_optional_odds, format_percent
from ..rendering.canvas import Canvas
from ..rendering.charts import Y_AXIS_WIDTH, Chart, compute_even_axis
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Line, format_field, join_parts
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole
from .event_markers import draw_event_markers

_COLUMNS = (
    TableColumn("Venue", 10, is_text=True),
    TableColumn("Back"),
    TableColumn("Size", drop_priority=3),
    TableColumn("Lay"),
    TableColumn("Size", drop_priority=3),
    TableColumn("Price"),
    TableColumn("Implied", drop_priority=1),
    TableColumn("Age", drop_priority=2),
)
_LEGEND = ("Probability  ", ColorRole.TEXT), ("⠒⠒ model  ", ColorRole.ACCENT), ("⠒⠒ market", ColorRole.MUTED)


def format_score_summary(view: ViewModel, score: Score) -> Iterator[Line]:
    bet, style = Bet.from_score(*score), view.display.odds
    probability = view.forecast.price_bet(bet) if view.forecast else None
    yield [(bet.pick, ColorRole.ACCENT | BOLD), *format_field(" fair", format_fair_odds(probability, style))]
    if row := view.grid_quotes.get(bet):
        for name, odds in (("back", row.quote.back), ("lay", row.quote.lay), ("price", row.quote.price)):
            yield format_field(name, format_optional_odds(odds, style)) if odds else ()
    yield format_field("model", format_percent(probability))


def format_price_cells(view: ViewModel, row: QuoteRow, color: int) -> TableRow:
    """Return the cells for back, back size, lay, lay size and price."""
    quote, style = row.quote, view.display.odds
    return [
        (format_optional_odds(quote.back, style), color),
        (format_amount(quote.back_size), ColorRole.MUTED),
        (format_optional_odds(quote.lay, style), color),
        (format_amount(quote.lay_size), ColorRole.MUTED),
        (format_optional_odds(quote.price, style), color),
    ]


def draw_score_detail(canvas: Canvas, view: ViewModel, score: Score) -> None:
    bet = Bet.from_score(*score)
    fair_odds, *_, probability = format_score_summary(view, score)
    canvas.draw_spans(0, 0, join_parts([fair_odds, probability], canvas.width))
    if rows := [_format_quote_row(view, row) for row in view.quotes if row.bet == bet][: canvas.height // 3]:
        draw_table(canvas.get_region(0, 2), _COLUMNS, rows)
    else:
        canvas.draw_text(0, 2, "Nobody quotes this score.", ColorRole.MUTED)
    history = canvas.get_region(0, len(rows) + 4)
    if history.height > 4:
        history.draw_spans(0, 0, _LEGEND)
        _draw_history(history.get_region(0, 1), view, bet)


def _format_quote_row(view: ViewModel, row: QuoteRow) -> TableRow:
    return [
        (row.entry.book.venue, ColorRole.TEXT),
        *format_price_cells(view, row, ColorRole.TEXT),
        (format_percent(row.implied), ColorRole.TEXT),
        (format_duration(row.age_seconds), ColorRole.MUTED),
    ]


def _draw_history(canvas: Canvas, view: ViewModel, bet: Bet) -> None:
    axis, width = view.time_axis, canvas.width - Y_AXIS_WIDTH
    indices = axis.get_tick_indices(2 * width).tolist()
    samples = {i: _get_probabilities(view.timeline[i], bet, view.grid_venue) for i in set(indices) - {-1}}
    percentages = 100 * np.array([samples.get(i, (math.nan, math.nan)) for i in indices])
    y_max = max(min(1.1 * float(np.nan_to_num(percentages).max()), 100), 5)
    y_range, y_ticks = compute_even_axis(0, y_max, canvas.height - 1, "{:3g}%".format, max_value=100)
    chart = Chart(canvas, axis.span, y_range, axis.build_labels(width), y_ticks)
    chart.draw_trace(percentages[:, 1], ColorRole.MUTED)
    chart.draw_trace(percentages[:, 0], ColorRole.ACCENT)
    chart.draw_vertical_line(axis.cursor_position)
    draw_event_markers(chart, view)


def _get_probabilities(snapshot: Snapshot, bet: Bet, venue: str | None) -> tuple[float, float]:
    """Return the probability of `bet` by the model and by `venue`, each NaN if unknown."""
    quotes = snapshot.quotes
    model = snapshot.fit.forecast.price_bet(bet) if snapshot.fit else None
    offers = enumerate(zip(quotes.layout.bets, quotes.layout.venues, strict=True))
    row = next((i for i, (other, name) in offers if other.pick == bet.pick and name == venue), None)
    implied = float(quotes.low[row]) if row is not None and quotes.kinds[row] > QuoteKind.BOUND else math.nan
    return math.nan if model is None else model, implied
