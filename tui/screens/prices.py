"""The prices screen: every market by venue, above the selected price's chart."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import get_args

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, clamp
lazy from textual.widgets import Input

from ...model.bets import Market
from ...model.errors import InputError
from ...model.pricing.price_list import PriceOrder, PriceRow
from ...model.pricing.price_path import predict_price
from ...model.snapshot import Side
from ..actions.base import Action, ActionGroup, build_bindings
from ..actions.general import GENERAL_ACTIONS, LIST_ACTIONS
from ..actions.navigation import ZOOM_ACTIONS
from ..actions.playback import PLAY_ACTIONS, SEEK_ACTIONS
from ..choices import get_next_choice
from ..formatting import MARKET_NAMES
from ..panels.position_bar import PositionBar
from ..rendering.borders import draw_border_label, draw_titled_border, format_scroll_range
from ..rendering.canvas import Canvas
from ..rendering.text import Label, format_field
from ..session.playback import Playback
from ..session.price_query import PriceHistory, PriceQuery, build_price_list
from ..theme import BOLD, ColorRole, fade_color
from ..widgets.canvas_view import CanvasView
from ..widgets.header import draw_header
from ..widgets.price_chart import draw_price_detail
from ..widgets.price_table import PriceTable, describe_opening
from ..widgets.timeline_slider import draw_timeline_slider
from .match import MatchScreen
lazy from ...feeds.names.trades import format_bet_text
lazy from ..actions.bet_prompts import prompt_bet, prompt_stake
lazy from ..widgets.search_input import SearchInput
lazy from .alerts import AlertsScreen
lazy from .help import HelpScreen
lazy from .help_topics import PRICES_HELP

_TAB_LABELS = MARKET_NAMES | {
    Market.MATCH_ODDS: "Result", Market.CORRECT_SCORE: "Score", Market.BOTH_SCORE: "BTTS",
    Market.DRAW_NO_BET: "No draw", Market.DOUBLE_CHANCE: "Double",
}  # fmt: skip
_MIN_DETAIL_SCREEN_HEIGHT, _MIN_DETAIL_SHARE = 19, 0.38
_FRAME_HEIGHT = 3  # two borders and the column titles

_PRICE_ACTIONS: ActionGroup[PricesScreen] = ActionGroup("Prices", (
    *LIST_ACTIONS.actions[:4],
    Action("next-panel", "tab", "The next market", lambda screen: screen.cycle_market(1), "market", 3),
    Action("previous-panel", "shift+tab", "The previous market", lambda screen: screen.cycle_market(-1)),
    Action("venue", "v", "One venue, or all", lambda screen: screen.cycle_venue(), "venue", 5),
    Action("search", "/", "Search by selection, market or venue", lambda s: s.start_search(), "search", 3),
    Action("sort", "s", "Sort by market, price, move, size or edge", lambda s: s.cycle_order(), "sort", 3),
    Action("reverse", "r", "Reverse the order", lambda screen: screen.reverse_order(), "reverse", 9),
    Action("bet", "b", "Back the selection, on paper", lambda s: s.take_price("back"), "back/lay", 2),
    Action("lay", "B", "Lay the selection, on paper", lambda s: s.take_price("lay"), "back/lay", 2),
    Action("alert-rules", "A", "Set an alert on the selection", lambda s: s.show_alerts(), "alert", 4),
    Action("prices", "6,M", "Back to the monitor", lambda screen: screen.dismiss()),
    *ZOOM_ACTIONS,
))  # fmt: skip
_SEEK_IDS = {"start", "end", "previous-event", "next-event", "go-to", "next-edge", "previous-edge"}
_ACTION_GROUPS: Sequence[ActionGroup[PricesScreen]] = (
    _PRICE_ACTIONS,
    PLAY_ACTIONS,
    ActionGroup(SEEK_ACTIONS.title, [action for action in SEEK_ACTIONS.actions if action.id in _SEEK_IDS]),
    GENERAL_ACTIONS,
)


class PricesScreen(MatchScreen, inherit_bindings=False):
    """`playback` must have a tick. The selection follows its venue and bet when the rows are reordered."""

    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)

    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self._query = PriceQuery()
        self._table = PriceTable()
        self._canvas_view = CanvasView(self._draw_screen)
        self._search: SearchInput | None = None  # mounted at the first search
        self._position_bar = PositionBar()
        self._history: PriceHistory | None = None  # of the selected row; None selects the first row
        self._rows: list[int] = []  # indices into `_prices`
        self._selected_position = self._first_position = 0  # in `_rows`; the first is the top one shown
        self._prices = build_price_list(self.view)
        self._markets = self._prices.keys.markets  # a market keeps its tab once it has one
        self._tab_regions: dict[Market | None, Region] = {}
        self._list_region = Region()

    @property
    def _is_searching(self) -> bool:
        return self.focused is not None

    def compose(self) -> ComposeResult:
        yield self._canvas_view
        yield self.footer

    def on_input_changed(self, event: Input.Changed) -> None:
        self._set_query(self._query._replace(search=event.value))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._list_region.contains_point(event.screen_offset):
            self._select_row(self._first_position + event.screen_y - self._list_region.y)
            self.request_redraw()
        for market, region in self._tab_regions.items():
            if region.contains_point(event.screen_offset):
                self._set_query(self._query._replace(market=market))

    def action_end_search(self, action_id: str) -> None:
        self.set_focus(None)
        if action_id != "open" and ((self._search and self._search.value) or action_id != "back"):
            self.action_run(action_id)
        self.request_redraw()

    def is_action_enabled(self, action_id: str) -> bool:
        return not self._is_searching

    def get_promoted_ids(self) -> list[str]:
        playback = self.playback
        return ["back", *["end"] * (playback.live and (playback.paused or not playback.is_at_end))]

    def get_hidden_ids(self) -> list[str]:
        return ["left", "right", "slower", "faster", "previous-event", "next-event"] * (self.size.width < 120)

    def move_selection(self, row_count: int) -> None:
        self._update_rows()
        self._select_row(self._selected_position + row_count)

    def cycle_market(self, direction: int) -> None:
        market = get_next_choice([None, *self._markets], self._query.market, direction)
        self._set_query(self._query._replace(market=market))

    def cycle_venue(self) -> None:
        venue = get_next_choice([None, *self._prices.keys.venues], self._query.venue)
        self._set_query(self._query._replace(venue=venue))

    def cycle_order(self) -> None:
        order = get_next_choice(get_args(PriceOrder.__value__), self._query.order)
        self._set_query(self._query._replace(order=order, is_reversed=False))

    def reverse_order(self) -> None:
        self._set_query(self._query._replace(is_reversed=not self._query.is_reversed))

    def start_search(self) -> None:
        if not self._search:
            self._search = SearchInput("selection, market or venue")
            self._canvas_view.mount(self._search)
        self._search.display = True
        self.set_focus(self._search)

    def take_price(self, side: Side) -> None:
        """If the row has no offer on `side`, the user types the odds too."""
        if not (row := self._update_rows()):
            raise InputError("no price is selected")
        if row.quote and (row.quote.back if side == "back" else row.quote.lay):
            prompt_stake(
                self, row.venue, row.bet, side, row.edge.stake if row.edge and row.edge.side == side else 0
            )
        else:
            prompt_bet(self, f"{side} {format_bet_text(row.bet, self.playback.timeline.match.sport)} ")

    def show_alerts(self) -> None:
        match, selected = self.playback.timeline.match, self._update_rows()
        draft = (
            f"{'fair ' * (not selected.venue)}{format_bet_text(selected.bet, match.sport)} "
            if selected
            else ""
        )
        self.app.push_screen(AlertsScreen([self.playback], match, draft))

    def go_back(self) -> None:
        if self._search and self._search.value:
            self._search.clear()
        else:
            super().go_back()

    def show_help(self) -> None:
        self.app.push_screen(HelpScreen(self, [("This screen", PRICES_HELP)]))

    def _set_query(self, query: PriceQuery) -> None:
        if query != self._query:
            self._query, self._history = query, None
        self.request_redraw()

    def _select_row(self, position: int) -> None:
        if self._rows:
            self._selected_position = clamp(position, 0, len(self._rows) - 1)
            key = self._prices.keys.items[self._rows[self._selected_position]]
            if not self._history or self._history.key != key:
                self._history = PriceHistory(key)

    def _update_rows(self) -> PriceRow | None:
        """Return the selected row. If it has gone, select the one that is now in its position."""
        self._prices = prices = build_price_list(self.view)
        self._markets = [*self._markets, *(m for m in prices.keys.markets if m not in self._markets)]
        self._rows = rows = self._query.select_rows(prices)
        if not self._history:
            self._select_row(0)
        else:
            index = prices.keys.indices.get(self._history.key, -1)
            self._select_row(rows.index(index) if index in rows else self._selected_position)
        return prices.build_row(rows[self._selected_position]) if rows else None

    def _draw_screen(self, canvas: Canvas) -> None:
        view, selected, bottom = self.view, self._update_rows(), canvas.height - 1
        top = draw_header(canvas, self.playback, view)
        self._draw_tabs(canvas, top)
        top += 1 + self._draw_search(canvas, top + 1)
        self._slider_region = Region(1, bottom, canvas.width - 2, 1)
        draw_timeline_slider(canvas.get_region(*self._slider_region), self.playback, view)
        if view.position.trades or view.position.warning:
            bottom -= 1
            self._position_bar.update_data(view)
            self._position_bar.draw_bar(canvas.get_region(0, bottom, None, 1), view)
        if canvas.height >= _MIN_DETAIL_SCREEN_HEIGHT:  # the chart also takes what the rows can never fill
            max_table_height = max(len(self._prices.keys.items), 3) + _FRAME_HEIGHT
            height = max(int(_MIN_DETAIL_SHARE * canvas.height), bottom - top - max_table_height)
            bottom -= height
            if selected and self._history:
                self._history.update_samples(view)
                prediction = predict_price(view.snapshot, selected.bet, view.options)
                detail = canvas.get_region(0, bottom, None, height)
                draw_price_detail(detail, view, selected, self._history, prediction)
        row_count = max(bottom - top - _FRAME_HEIGHT, 0)
        self._list_region = Region(1, top + 2, canvas.width - 2, min(row_count, len(self._rows)))
        self._draw_table(canvas.get_region(0, top, None, bottom - top), selected)

    def _draw_tabs(self, canvas: Canvas, y: int) -> None:
        """If the tabs are too wide, the first ones are left out so that the active one shows."""
        labels = {m: f" {_TAB_LABELS[m] if m else 'All'} " for m in (None, *self._markets)}
        ends = dict(zip(labels, accumulate(map(len, labels.values())), strict=True))
        left, self._tab_regions = min(1, canvas.width - ends[self._query.market]), {}
        for market, label in labels.items():
            x = left + ends[market] - len(label)
            self._tab_regions[market] = Region(x, y, len(label), 1)
            if market == self._query.market:
                canvas.draw_text(x, y, label, ColorRole.BACKGROUND | BOLD, background=ColorRole.TEXT)
            else:
                canvas.draw_text(x, y, label, ColorRole.MUTED)

    def _draw_search(self, canvas: Canvas, y: int) -> bool:
        """Return whether the search box takes row `y`."""
        if not self._search:
            return False
        self._search.display = is_shown = self._is_searching or bool(self._search.value)
        self._search.styles.margin = y, 0, 0, 4
        canvas.draw_text(2, y, "/" * is_shown, ColorRole.ACCENT | BOLD)
        return is_shown

    def _draw_table(self, canvas: Canvas, selected: PriceRow | None) -> None:
        content = draw_titled_border(canvas, "Prices", self._format_caption())
        if not selected:
            is_filtered = self._query.market or self._query.venue or self._query.search
            content.draw_message("No price matches the filters." if is_filtered else "There are no prices.")
            return
        position, row_count, style = self._selected_position, self._list_region.height, self.view.display.odds
        context = int(row_count > 2)  # rows kept in view on each side of the selection
        first = clamp(self._first_position, position + context + 1 - row_count, position - context)
        self._first_position = first = clamp(first, 0, len(self._rows) - row_count)
        self._table.update_layout(self._prices, canvas.width - 3, style)
        self._table.draw_titles(canvas.get_region(1, 1))
        for offset, index in enumerate(self._rows[first : first + row_count]):
            line = canvas.get_region(1, 2 + offset, canvas.width - 2, 1)
            self._table.draw_row(line, self._prices, index, style)
            if first + offset == position:
                line.fill_background(fade_color(ColorRole.ACCENT, 0.2))
                line.draw_text(0, 0, "▸", ColorRole.ACCENT)
        scroll_range = format_scroll_range(range(first, first + row_count), len(self._rows))
        draw_border_label(canvas, canvas.height - 1, self._format_legend(selected, scroll_range))

    def _format_caption(self) -> Iterator[Label]:
        query, format_choice = self._query, partial(format_field, color=ColorRole.ACCENT)
        yield f"{len(self._rows):,}"
        yield format_choice("at", query.venue) if query.venue else ""
        yield format_choice("by", query.order + ", reversed" * query.is_reversed)

    def _format_legend(self, selected: PriceRow, scroll_range: Label) -> Iterator[Label]:
        if selected.is_disputed:
            yield [("? this price contradicts the others; it may be for another bet", ColorRole.WARNING)]
        yield scroll_range
        origin = "kick-off" if describe_opening(self._prices) == "Kick-off" else "the first tick"
        yield f"move: points of probability since {origin}"
        if selected.entry and (currency := selected.entry.book.currency):
            yield f"sizes at {selected.venue} in {currency}"
