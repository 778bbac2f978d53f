"""The details of a snapshot: the fit, and every quote beside its model probability."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import zip_longest

from ...feeds.providers.health import format_duration
from ...model.bets import Market
from ...model.fitting.result import Fit
from ...model.forecast import Forecast
from ...model.pricing.residuals import QuoteRow
from ...model.quotes.implied import QuoteKind
from ..formatting import MARKET_NAMES, abbreviate_team, format_bet, format_percent, format_signed
from ..panels.base import ScrollablePanel
from ..panels.fair_prices import draw_scenarios_and_fair_prices
from ..panels.score_detail import format_price_cells
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import TEAM_COLORS, Label, Span, format_field, join_parts
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole

type _Field = tuple[str, list[Label]]
_MIN_REMAINING_SHARE = 0.04  # below this, dividing a rate by 1 - t mostly amplifies noise
_LABEL_WIDTH = 11
_KIND_NAMES = {
    QuoteKind.NONE: "not used",
    QuoteKind.BOUND: "bound",
    QuoteKind.MIDPOINT: "midpoint",
    QuoteKind.INDICATIVE: "indicative",
    QuoteKind.OVERROUND_REMOVED: "no overround",
    QuoteKind.OVERROUND_INCLUDED: "has overround",
}
_COLUMNS = (
    TableColumn("Market", 13, is_text=True, drop_priority=6),
    TableColumn("Selection", 12, is_text=True, no_truncate=True),
    TableColumn("Venue", is_text=True, drop_priority=4, no_truncate=True),
    TableColumn("Back", 5, drop_priority=1),
    TableColumn("Size", 5, drop_priority=8),
    TableColumn("Lay", 5, drop_priority=2),
    TableColumn("Size", 5, drop_priority=8),
    TableColumn("Price", 5, drop_priority=1),
    TableColumn("Age", 5, drop_priority=3),
    TableColumn("Implied", 7),
    TableColumn("Model", 6),
    TableColumn("Residual", 8, drop_priority=1),
    TableColumn("s.d.", 5, drop_priority=7),
    TableColumn("Read as", 10, is_text=True, drop_priority=5),
)


class InspectorPage(ScrollablePanel):
    title = "Inspect"
    footer_key_ids = ("down", "copy", "save")

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        if (time := view.snapshot.time) is not None:
            yield f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
        yield f"tick {view.index + 1:,}"

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        return *super().get_legend(view), "residual: implied minus model, in percentage points"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        fields = list(_format_fields(view))[: canvas.height // 2]
        for y, (name, parts) in enumerate(fields):
            canvas.draw_text(0, y, name, ColorRole.MUTED)
            canvas.draw_spans(_LABEL_WIDTH, y, join_parts(parts, canvas.width - _LABEL_WIDTH))
        table = canvas.get_region(0, len(fields) + (canvas.height > 12))
        visible = self.get_visible_slice(len(view.quotes), table.height - 1)
        if quotes := sorted(view.quotes, key=_get_sort_key)[visible]:
            draw_table(table, _COLUMNS, [_format_quote_row(view, row) for row in quotes])
            draw_scenarios_and_fair_prices(table.get_region(0, len(quotes) + 2), view)
        else:
            table.draw_message("There are no prices at this tick.")


def _get_sort_key(row: QuoteRow) -> tuple[object, ...]:
    """Sort by market and venue, with the quotes that imply no probability last."""
    bet, side = row.bet, {"home": 0, "draw": 1, "away": 2}.get(row.bet.pick, 3)
    book = list(Market).index(bet.market), row.entry.book.venue
    return row.implied is None, *book, not bet.exact_score, bet.exact_score, abs(bet.line or 0), side


def _format_fields(view: ViewModel) -> Iterator[_Field]:
    snapshot, forecast, fitted = view.snapshot, view.forecast, view.current or view.snapshot.last_fit
    fit = snapshot.last_fit if fitted and fitted.forecast is forecast else None  # None for a valuation
    if not snapshot.fit:
        age = f"the figures are {format_duration(snapshot.fit_age_seconds)} old"
        warnings = [snapshot.status.reason] + [age] * view.is_forecast_stale
        yield "No fit", [[(text, ColorRole.WARNING)] for text in warnings]
    if forecast:
        yield from _format_parameters(view, forecast, fit)
    if forecast and forecast.sigma_iv is not None:
        yield "σ_IV", [[_format_estimate(forecast.sigma_iv, fit.sigma_error if fit else None)]]
    elif fit:
        yield "σ_IV", [[("not defined", ColorRole.WARNING)], fit.sigma_note]
    if fit:
        texts = fit.quality, f"{fit.quote_count} quotes", f"misfit {fit.misfit:.2f}"
        yield "Fit", [[(text, ColorRole.TEXT)] for text in (*texts, f"{view.options.method} method")]
    if not view.is_hypothetical and (overrounds := list(_format_overrounds(view))):
        yield "Overround", overrounds


def _format_parameters(view: ViewModel, forecast: Forecast, fit: Fit | None) -> Iterator[_Field]:
    rates: dict[Span, float] = {}  # by the team's label
    for name, _, value, team in forecast.parameters:
        team_name = abbreviate_team(view.match, team or "home", 20)
        if value is not None and team:
            rates[f"{team_name} ", TEAM_COLORS[team]] = value
        elif value is not None:
            yield name, [[(f"{value:+.2f} points a game to {team_name}", ColorRole.TEXT)]]
    if rates:
        errors = zip_longest(rates, fit.rate_errors or () if fit else ())
        yield "Rates", [[label, _format_estimate(rates[label], error)] for label, error in errors]
        if (share := view.state.clock.remaining_share) < _MIN_REMAINING_SHARE:
            yield "Over 1-t", ["not shown this near the end"]
        else:
            rates["total ", ColorRole.MUTED] = sum(rates.values())
            parts = ([label, _format_estimate(rate / share)] for label, rate in rates.items())
            yield "Over 1-t", [*parts, f"1-t {share:.3f}"]


def _format_estimate(value: float, error: float | None = None) -> Span:
    return f"{value:.3f}" + ("" if error is None else f" ±{error:.3f}"), ColorRole.TEXT | BOLD


def _format_overrounds(view: ViewModel) -> Iterator[Label]:
    """An exchange's overround is the cost of backing every match-odds or correct-score selection."""
    for entry in view.snapshot.quotes.entries:
        book, overround = entry.book, entry.overround
        if overround is None and book.market in (Market.MATCH_ODDS, Market.CORRECT_SCORE):
            total = sum(1 / odds for quote in book.quotes if (odds := quote.back or quote.price))
            overround = total - 1 if total > 0.9 else None
        if overround is not None:
            name = f"{book.venue} {MARKET_NAMES[book.market].lower()}".lstrip()
            yield format_field(name, f"{format_signed(100 * overround).removeprefix('+')}%")


def _format_quote_row(view: ViewModel, row: QuoteRow) -> TableRow:
    book, residual = row.entry.book, row.residual
    color = ColorRole.MUTED if row.implied is None else ColorRole.TEXT
    z_score = None if residual is None else residual / row.error
    residual_color = ColorRole.WARNING | BOLD if z_score and abs(z_score) > 2 else color
    return [
        (MARKET_NAMES[row.bet.market], ColorRole.MUTED),
        (format_bet(row.bet, view.match, 20), color),
        (book.venue, ColorRole.MUTED),
        *format_price_cells(view, row, color),
        (format_duration(row.age_seconds), ColorRole.MUTED),
        (format_percent(row.implied), color),
        (format_percent(row.model), color),
        ("–" if residual is None else format_signed(100 * residual, 2), residual_color),
        ("–" if z_score is None else format_signed(z_score), residual_color),
        (_KIND_NAMES[row.kind] if book.status == "open" else book.status, ColorRole.MUTED),
    ]
