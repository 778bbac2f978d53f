"""The position on this match: its worth against time, its profit by final score, its bets and its hedge."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from ...model.bets import TEAMS
from ...model.trading.currency import get_position_currency
from ...model.trading.hedging import Hedge, find_best_hedge
from ...model.trading.offers import list_offers
from ...model.trading.position import Trade, compute_trade_values
from ..formatting import abbreviate_teams, format_match_time, format_score
from ..panels.base import ScrollablePanel
from ..panels.position_bar import (
    Figure,
    PositionValues,
    compute_position_values,
    describe_missing_worth,
    get_current_forecast,
    get_position_key,
    iter_figure_layouts,
)
from ..panels.position_charts import WorthChart, draw_final_profits
from ..rendering.borders import draw_notice
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import TEAM_COLORS, Label, Line, format_profit, join_parts, measure_width
from ..reports.position import TRADE_COLUMNS, format_trade_row, list_cash_out_notes
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole

_COLUMNS = (*TRADE_COLUMNS, TableColumn("Placed", drop_priority=6), TableColumn("Worth", drop_priority=1))
_BLANK_CELL = "", ColorRole.TEXT
_MIN_CHART_HEIGHT = 6


class _CashOut(NamedTuple):
    key: Hashable = None  # from `get_position_key`
    trades: Sequence[Trade] = ()
    hedge: Hedge | None = None
    notes: Sequence[str] = ()


def _compute_cash_out(view: ViewModel) -> _CashOut:
    key, trades, snapshot = get_position_key(view), view.position.trades, view.snapshot
    if view.is_hypothetical:
        return _CashOut(key, trades, None, ["a hypothetical match has no prices"])
    offers = [] if view.has_stale_prices else list_offers(snapshot, view.options)
    hedge = find_best_hedge(trades, offers, snapshot, view.options)
    return _CashOut(key, trades, hedge, list_cash_out_notes(hedge, trades, snapshot, view.options))


class PositionPage(ScrollablePanel):
    title = "Position"
    shows_position = True
    footer_key_ids = ("type-bet", "edit-bet", "undo-bet", "cash-out", "ledger")

    def __init__(
        self, run_worker: Callable[[Awaitable[None]], object], request_redraw: Callable[[], None]
    ) -> None:
        self._run_worker, self._request_redraw = run_worker, request_redraw
        self._key: Hashable = None
        self._values = PositionValues(None, {}, 0.0)
        self._trade_values: Sequence[float] | None = None
        self._cash_out = _CashOut()  # of an earlier tick, until the solver has finished
        self._is_solving = False
        self._chart = WorthChart()
        self._selected_row = 0  # the newest trade is in row 0

    @property
    def _hedge_trades(self) -> Sequence[Trade]:
        return self._cash_out.hedge.trades if self._cash_out.hedge else ()

    def get_selected_trade(self, view: ViewModel) -> Trade | None:
        trades = view.position.listed_trades
        return trades[-1 - min(self._selected_row, len(trades) - 1)] if trades else None

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        self._selected_row = max(min(self._selected_row + row_delta, len(view.position.listed_trades) - 1), 0)
        return bool(row_delta)

    def update_data(self, view: ViewModel, height: int) -> bool:
        trades = view.position.trades
        if (key := get_position_key(view)) != self._key and trades:
            self._values, current = compute_position_values(view), get_current_forecast(view)
            self._trade_values = current and compute_trade_values(trades, current.forecast)
            self._chart.update_data(view)
        self._key = key
        if self._cash_out.trades != trades:
            self._cash_out = _CashOut(trades=trades)
        if trades and self._cash_out.key != key and not self._is_solving:
            self._is_solving = True
            self._run_worker(self._update_cash_out(view))
        self.move_cursor(0, 0, view)
        return False

    async def _update_cash_out(self, view: ViewModel) -> None:
        """Solve in a thread, one tick at a time: a large book, or importing SciPy, must not delay a key."""
        self._cash_out = await asyncio.to_thread(_compute_cash_out, view)
        self._is_solving = False
        self._request_redraw()

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        yield [("live bets" if view.position.is_live else "replay bets", ColorRole.ACCENT)]
        currency = get_position_currency(view.position.trades)
        yield f"profits are {f'in {currency}, ' * bool(currency)}after costs"
        yield "matchvol places no bet"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        position = view.position
        canvas = canvas.get_region(0, draw_notice(canvas, position.warning, ColorRole.WARNING, 2))
        if position.currency_warning:
            return self._draw_trades(canvas, view, canvas.height - 1)
        if not position.trades:
            return canvas.draw_message("No bets on this match. Type one, or take a listed price.")
        gap_height = int(canvas.height > 24)
        top = self._draw_figures(canvas, view) + gap_height
        available, hedge_count = canvas.height - top, len(self._hedge_trades)
        bet_count = min(len(position.trades), max(available // 4, 3))
        table_height = 1 + bet_count + hedge_count + bool(hedge_count)
        if (chart_height := available - table_height - gap_height) >= _MIN_CHART_HEIGHT:
            self._draw_charts(canvas.get_region(0, top, None, chart_height), view)
            top = canvas.height - table_height
        return self._draw_trades(canvas.get_region(0, top), view, bet_count)

    def _draw_figures(self, canvas: Canvas, view: ViewModel) -> int:
        """Draw each figure's label over its value, and a line of notes. Return the number of rows used."""
        notes = [f"No worth: {describe_missing_worth(view)}"] if self._values.worth is None else []
        cash_out = []
        if not view.snapshot.final_score:
            value = format_profit(hedge.min_profit if (hedge := self._cash_out.hedge) else None)
            cash_out.append(Figure(("Cash out", ColorRole.MUTED), value))
            notes = self._list_cash_out_notes() + notes
        columns: list[tuple[Line, Line]] = []
        for figures in iter_figure_layouts(view, self._values):
            columns = [
                ([label], [value, (f" {change}".rstrip(), ColorRole.MUTED)])
                for label, value, change in (*figures, *cash_out)
            ]
            if sum(max(map(measure_width, column)) + 2 for column in columns) - 2 <= canvas.width:
                break
        widths, x = [max(map(measure_width, column)) for column in columns], 0
        gap = min(max((canvas.width - sum(widths)) // max(len(widths) - 1, 1), 2), 12)
        for (label_line, value_line), width in zip(columns, widths, strict=True):
            canvas.draw_spans(x, 0, label_line)
            canvas.draw_spans(x, 1, value_line)
            x += width + gap
        line = join_parts(([(note, ColorRole.WARNING)] for note in notes), canvas.width)
        canvas.draw_spans(0, 2, line)
        return 3

    def _list_cash_out_notes(self) -> list[str]:
        key, _, hedge, notes = self._cash_out
        if key is None:
            return ["Cash out: solving…"]
        return [f"{'Cash out' if hedge else 'No cash-out'}: {notes[0]}", *notes[1:]] if notes else []

    def _draw_charts(self, canvas: Canvas, view: ViewModel) -> None:
        if canvas.width >= 60 and not view.snapshot.final_score:
            width = max(canvas.width * 11 // 20, 0 if view.match.sport.has_score_grid else canvas.width - 46)
            draw_final_profits(canvas.get_region(width + (4 if width > 60 else 2)), view)
            canvas = canvas.get_region(0, 0, width)
        has_title = canvas.width >= 50 or not self._values.scenarios  # the teams' names come first
        legend: list[Label] = [[("Worth", ColorRole.TEXT | BOLD)]] if has_title else []
        if self._values.scenarios:
            legend.append([("⠤ no goal" if view.match.sport.can_draw else "⠤ no score", ColorRole.ACCENT)])
            for team, name in zip(
                TEAMS, abbreviate_teams(view.match, max(canvas.width - 22 - 6 * has_title, 6)), strict=True
            ):
                legend.append([(f"⠤ {name} +{view.match.sport.usual_score}", TEAM_COLORS[team])])
        if self._chart.has_hypothetical_history:
            legend.append([("⠤ ", ColorRole.FAINT), ("before the first bet", ColorRole.MUTED)])
        canvas.draw_spans(0, 0, join_parts(legend, canvas.width, (" ", ColorRole.TEXT)))
        self._chart.draw_chart(canvas.get_region(0, 1), view)

    def _draw_trades(self, canvas: Canvas, view: ViewModel, bet_count: int) -> None:
        """Draw `bet_count` of the position's trades around the selected one, and then the hedge."""
        position, match, style = view.position, view.match, view.display.odds
        rows: list[TableRow] = []
        for index, trade in enumerate(position.listed_trades):
            value = self._trade_values[index] if position.trades and self._trade_values else None
            clock = format_match_time(match.sport, trade.minute, trade.period)
            score = f" {format_score(trade.score)}" * bool(view.state.score)
            placed = clock + score if index < len(position.bets) else "wallet"
            rows.insert(
                0, [*format_trade_row(trade, match, style), (placed, ColorRole.MUTED), format_profit(value)]
            )
        self.scroll_offset = min(
            max(self.scroll_offset, self._selected_row - bet_count + 1), self._selected_row
        )
        rows = rows[self.get_visible_slice(len(rows), bet_count)]
        if hedges := self._hedge_trades:
            shown = hedges[: max(canvas.height - len(rows) - 2, 0)]
            title = "Hedge" if len(shown) == len(hedges) else f"Hedge: {len(shown)} of {len(hedges)}"
            rows.append([(title, ColorRole.ACCENT | BOLD), *[_BLANK_CELL] * (len(_COLUMNS) - 1)])
            rows += [[*format_trade_row(trade, match, style), _BLANK_CELL, _BLANK_CELL] for trade in shown]
        draw_table(canvas, _COLUMNS, rows, self._selected_row - self.scroll_offset)
