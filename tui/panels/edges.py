"""The table of edges, followed by the rejected offers with their reasons."""

from collections.abc import Iterable

from ...feeds.providers.health import format_duration
from ...model.bets import Market
from ...model.edges.valuation import Valuation
from ...model.fitting.result import Status
from ...model.odds import format_odds
from ...model.pricing.residuals import QuoteRow
from ...model.quotes.trust import FaultKind, VenueFault
from ...model.snapshot import Costs, Edge
from ...model.trading.currency import add_currency
from ...model.trading.payouts import compute_net_payout
from ..formatting import (
    MARKET_NAMES,
    format_amount,
    format_bet,
    format_fair_odds,
    format_optional_odds,
    format_percent,
    format_signed,
)
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, apply_color
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole
from .base import Panel
from .fair_prices import draw_scenarios_and_fair_prices
from .swings import draw_swings

_COLUMNS = (
    TableColumn("  Bet", 15, is_text=True, no_truncate=True),
    TableColumn("Venue", is_text=True, drop_priority=1, no_truncate=True),
    TableColumn("Odds", 4),
    TableColumn("Fair", 4, drop_priority=3),
    TableColumn("Edge", 6),
    TableColumn("±", 4, drop_priority=5),
    TableColumn("Size", 4, drop_priority=6),
    TableColumn("Cost", 4, drop_priority=7),
    TableColumn("Verdict", 13, is_text=True, drop_priority=2, no_truncate=True),
)
_ONE_VENUE_COLUMNS = _COLUMNS[0], _COLUMNS[1]._replace(drop_priority=8), *_COLUMNS[2:]  # the legend names it
_RESIDUAL_COLUMNS = (
    TableColumn("Widest gaps", 14, is_text=True, no_truncate=True),
    TableColumn("Venue", is_text=True, drop_priority=3, no_truncate=True),
    TableColumn("Age", 5, drop_priority=4),
    TableColumn("Price", 5),
    TableColumn("Fair", 5),
    TableColumn("Market", 6, drop_priority=2),
    TableColumn("Model", 6, drop_priority=2),
    TableColumn("Gap", 5, drop_priority=1),
)
_PRICE_COLUMNS = (
    TableColumn("No fit; prices only", is_text=True),
    TableColumn("Back"),
    TableColumn("Lay"),
    TableColumn("Price"),
    TableColumn("Age", 5, drop_priority=1),
)


class EdgesPanel(Panel):
    title = "Edges"
    description = (
        "Prices that look better than they should be. Edge is the expected profit on what you risk, after "
        "costs. It gets a ★ only if it clears the model's own error (±) at a fresh price that can be "
        "taken; the stake is then a cautious share of your bankroll. The near misses follow, dim, with the "
        "reason. A liquid market rarely offers a real edge."
    )
    footer_key_ids = ("down",)
    _selected_index = 0
    _selected_key: object = None  # the selection follows this offer when the rows are reordered

    def get_selected_edge(self, view: ViewModel) -> Edge | None:
        """The best edge is selected until the user moves the selection."""
        return view.edges[self._find_selected_index(view)] if view.edges else None

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        if row_delta and view.edges:
            index = min(max(self._find_selected_index(view) + row_delta, 0), len(view.edges) - 1)
            self._selected_index, self._selected_key = index, _get_key(view.edges[index]) if index else None
        return bool(row_delta)

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        if _has_settled(view):
            yield "settled"
            return
        count = sum(not edge.rejection for edge in view.edges)
        yield [(f"★ {count}", ColorRole.GOOD | BOLD)] if count else "none"
        yield [(f"{view.valuation.value} view", ColorRole.ACCENT)]

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if edge := self.get_selected_edge(view):
            yield edge.rejection or [(_format_stake(view, edge), ColorRole.GOOD)]
            yield from (edge.venue, _describe_costs(edge.costs))
            if edge.size is None and not edge.rejection:
                yield "size unknown"
            is_market = view.valuation is Valuation.MARKET
            yield "each price against all the others" if is_market else view.valuation.explanation
        elif _has_settled(view):
            yield "the scorecard says how they did" if view.timeline.new_edge_indices else "none was found"
        elif view.snapshot.fit:
            yield "no price here can be taken"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        row_count = self._draw_edges(canvas, view) if view.edges else _draw_quotes(canvas, view)
        spare = canvas.get_region(0, row_count + 2 if row_count else 0)
        if view.current:
            draw_scenarios_and_fair_prices(spare, view)
        elif not (row_count or _has_settled(view)) or not (draw_swings(spare, view) or row_count):
            canvas.draw_message(f"No edges: {view.snapshot.status.reason}.")

    def _draw_edges(self, canvas: Canvas, view: ViewModel) -> int:
        """Return the number of rows drawn."""
        index = self._find_selected_index(view)
        start = max(index - (canvas.height - 2), 0)
        edges = view.edges[start : start + canvas.height - 1]
        rows = [_format_edge_row(view, edge, _get_name_width(canvas)) for edge in edges]
        has_one_venue = all(edge.venue == view.edges[0].venue for edge in view.edges)
        draw_table(canvas, _ONE_VENUE_COLUMNS if has_one_venue else _COLUMNS, rows, index - start)
        return len(rows)

    def _find_selected_index(self, view: ViewModel) -> int:
        edges = view.edges if self._selected_key else ()
        indices = (i for i, edge in enumerate(edges) if _get_key(edge) == self._selected_key)
        return next(indices, min(self._selected_index, len(view.edges) - 1))


def _has_settled(view: ViewModel) -> bool:
    return view.snapshot.status is Status.FINISHED


def _get_key(edge: Edge) -> object:
    return edge.venue, edge.bet, edge.side


def _get_name_width(canvas: Canvas) -> int:
    return max(canvas.width // 5, 8)


def _format_stake(view: ViewModel, edge: Edge, is_compact: bool = False) -> str:
    """The long form names the last price level, if the stake takes several."""
    if not edge.exchange_rate:
        reason = f" of the bankroll; no exchange rate for {edge.currency}"
        return f"stake {edge.stake:.1%}{reason * (not is_compact)}"
    amount = _format_money(edge.stake * view.options.bankroll / edge.exchange_rate, edge.currency)
    if is_compact:
        return f"stake {amount}{' arb' * edge.arbitrage}"
    limit = f" to {format_odds(edge.fills[-1].odds, view.display.odds)}" if len(edge.fills) > 1 else ""
    return f"stake {amount}{limit}{', arbitrage' * edge.arbitrage}"


def _format_money(amount: float | None, currency: str) -> str:
    text = format_amount(amount)
    return text and add_currency(text, currency)


def _describe_costs(costs: Costs) -> str:
    parts = [f"{100 * costs.commission:.3g}% commission"] if costs.commission else []
    if costs.fee:
        exponent = f"^{costs.fee_exponent:g}" if costs.fee_exponent != 1 else ""
        parts.append(f"fee {100 * costs.fee:.3g}% of p(1-p){exponent}")
    return " and ".join(parts) or "no commission"


def _format_cost(edge: Edge) -> str:
    """Return the part of the edge that the venue's costs have taken."""
    lost_payout = compute_net_payout(edge.odds, edge.side) - edge.payout
    cost = (edge.ev + edge.action_share) / (1 + edge.payout) * lost_payout
    return f"{100 * cost:.1f}%" if edge.costs.commission or edge.costs.fee else ""


def describe_fault(fault: VenueFault) -> str:
    venue, peer = (name or "the unnamed venue" for name in (fault.venue, fault.peer))
    if fault.kind is FaultKind.LAG:
        return f"{venue} lags {peer} by {format_duration(fault.lag_seconds)}"
    subject = f"{venue} and {peer}" if fault.is_mutual else venue
    subject += f" ({MARKET_NAMES[fault.market].lower()})" if fault.market else ""
    if fault.is_mutual:
        is_swapped = fault.kind is FaultKind.SWAPPED_SIDES
        return f"ignoring {subject}: " + (
            "one of them has home and away swapped"
            if is_swapped
            else "they disagree, and either may be wrong"
        )
    if fault.kind is FaultKind.SWAPPED_SIDES:
        return f"ignoring {subject}: it has home and away swapped, compared with {peer}"
    return f"ignoring {subject}: it disagrees with {peer}, and may price a different bet"


def _format_edge_row(view: ViewModel, edge: Edge, name_width: int) -> TableRow:
    color, emphasis = (ColorRole.MUTED,) * 2 if edge.rejection else (ColorRole.TEXT, ColorRole.GOOD | BOLD)
    name, style = format_bet(edge.bet, view.match, name_width).removeprefix("Score "), view.display.odds
    return [
        (f"{' ' if edge.rejection else '★'} {edge.side.capitalize():4} {name}", emphasis),
        (edge.venue, color),
        (format_odds(edge.odds, style), color),
        (format_fair_odds(edge.probability, style), color),
        (f"{format_signed(100 * edge.ev)}%", emphasis),
        (f"{100 * edge.ev_error:.1f}", ColorRole.MUTED),
        (_format_money(edge.size, edge.currency), color),
        (_format_cost(edge), ColorRole.MUTED),
        (edge.rejection or _format_stake(view, edge, is_compact=True), emphasis),
    ]


def _draw_quotes(canvas: Canvas, view: ViewModel) -> int:
    """With no offer to value, draw the largest residuals, or the prices. Return the number of rows drawn."""
    books = {(row.entry.book.venue, row.bet.market) for row in view.quotes}
    is_exact_fit = view.current and [market for _, market in books] == [Market.MATCH_ODDS]  # no residuals
    rows: list[TableRow] = []
    if not is_exact_fit and (
        quotes := [row for row in view.quotes if row.residual is not None and row.model]
    ):
        quotes.sort(key=lambda row: -abs(row.residual or 0) / row.error)
        rows = [_format_residual_row(view, row, _get_name_width(canvas)) for row in quotes[: canvas.height]]
        draw_table(canvas, _RESIDUAL_COLUMNS, rows)
    elif not view.forecast and view.market_result:  # such as a moneyline with no spread
        rows = [_format_price_row(view, row) for row in view.quotes[: canvas.height]]
        draw_table(canvas, _PRICE_COLUMNS, rows)
    return len(rows)


def _format_price_row(view: ViewModel, row: QuoteRow) -> TableRow:
    quote, age = row.quote, format_duration(row.age_seconds)
    prices = (format_optional_odds(odds, view.display.odds) for odds in (quote.back, quote.lay, quote.price))
    return apply_color(ColorRole.MUTED, format_bet(row.bet, view.match), *prices, age)


def _format_residual_row(view: ViewModel, row: QuoteRow, name_width: int) -> TableRow:
    return apply_color(
        ColorRole.MUTED,
        format_bet(row.bet, view.match, name_width),
        row.entry.book.venue,
        format_duration(row.age_seconds),
        format_optional_odds(row.quote.price or row.quote.back, view.display.odds),
        format_fair_odds(row.model, view.display.odds),
        format_percent(row.implied),
        format_percent(row.model),
        format_signed(100 * (row.residual or 0)),
    )
