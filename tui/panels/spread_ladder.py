"""The spread ladder, which replaces the odds matrix in sports that have no score grid."""

from collections.abc import Iterable

from ...model.bets import Bet, Market
from ...model.forecast import Forecast
from ...model.pricing.residuals import QuoteRow
from ..formatting import abbreviate_team, format_fair_odds, format_optional_odds, format_percent
from ..rendering.canvas import Canvas
from ..rendering.charts import draw_meter
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, Span
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color
from .base import Panel
from .margin_histogram import compute_margin_quantiles

type _SpreadQuotes = dict[tuple[str, float], QuoteRow]  # the best back price, by team and home spread

_COLUMNS = (
    TableColumn("Spread", 7),
    TableColumn("Covers", 6),
    TableColumn("Fair", 5),
    TableColumn("Back", drop_priority=1),
    TableColumn("Oppose", drop_priority=2),
)


class SpreadLadderPanel(Panel):
    title = "Spread ladder"
    shows_forecast = True

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        yield [(view.opening_label, ColorRole.ACCENT)] if view.opening else ()

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        yield "✓ covered" if view.snapshot.final_score else ""

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if not (forecast := view.distribution):
            canvas.draw_message(view.no_fit_message)
            return
        if canvas.height > 7:
            canvas.draw_text(
                0, 0, f"{abbreviate_team(view.match, 'home', canvas.width - 9)} to cover", ColorRole.HOME
            )
            canvas = canvas.get_region(0, 1)
        quotes: _SpreadQuotes = {}
        for row in sorted(
            () if view.snapshot.final_score else view.quotes, key=lambda row: row.quote.back or 0
        ):
            if row.bet.market is Market.HANDICAP and row.bet.basis != "rest" and row.bet.line is not None:
                quotes[row.bet.pick, row.bet.line * (1 if row.bet.pick == "home" else -1)] = row
        lines = _select_spreads(forecast, {line for _, line in quotes}, canvas.height - 1)
        prices = {line: forecast.price_bet(Bet(Market.HANDICAP, "home", line, "full")) for line in lines}
        table_width = 38 if quotes else 24
        if (meters := canvas.get_region(table_width + 2)).width > 5:
            canvas = canvas.get_region(0, 0, table_width)
            for y, p in enumerate(prices.values(), 1):
                shares = [] if p is None else [(p, ColorRole.HOME), (1 - p, fade_color(ColorRole.AWAY, 0.6))]
                draw_meter(meters.get_region(0, y), shares)
        draw_table(canvas, _COLUMNS, [_format_row(view, line, p, quotes) for line, p in prices.items()])


def _select_spreads(forecast: Forecast, quoted: set[float], count: int) -> list[float]:
    """Return `count` spreads: those in `quoted`, then evenly spaced ones around the median margin."""
    low, median, high = compute_margin_quantiles(forecast.compute_margins(), 0.04, 0.5, 0.96)
    step = max(round((high - low) / max(count, 1)), 1)
    center = -step * round(median / step) - 0.5
    candidates = {center + step * i for i in range(-count, count)} | quoted
    return sorted(sorted(candidates, key=lambda line: (line not in quoted, abs(line + median), line))[:count])


def _format_row(view: ViewModel, line: float, probability: float | None, quotes: _SpreadQuotes) -> TableRow:
    rows = quotes.get(("home", line)), quotes.get(("away", line))
    is_covered = (score := view.snapshot.final_score) is not None and score[0] - score[1] + line > 0
    return [
        (f"{'✓ ' * is_covered}{line + 0.0:+.1f}", ColorRole.HOME | (BOLD if is_covered or any(rows) else 0)),
        (format_percent(probability), ColorRole.TEXT),
        (format_fair_odds(probability, view.display.odds), ColorRole.MUTED),
        *(_format_price(view, row) if row else ("", ColorRole.TEXT) for row in rows),
    ]


def _format_price(view: ViewModel, row: QuoteRow) -> Span:
    if edge := view.starred_edges.get(row.bet):
        return f"★{format_optional_odds(edge.odds, view.display.odds)}", ColorRole.GOOD | BOLD
    odds = format_optional_odds(row.quote.back, view.display.odds)
    return "–" if row.implied is None else odds, ColorRole.TEXT
