"""Actions for bets, the position and the ledger. The rules are in `model.trading`."""

from ...model.errors import InputError
from ...model.trading.position import Trade
from .base import Action, ActionGroup, MonitorTarget
from .export import save_new_file
lazy from ...feeds.names.trades import format_trade_text
lazy from ...model.trading.hedging import find_best_hedge
lazy from ...model.trading.offers import list_offers
lazy from ..pages.ledger import LedgerPage
lazy from ..pages.position import PositionPage
lazy from ..reports.position import encode_ledger_csv, list_cash_out_notes
lazy from .bet_prompts import get_tradable_snapshot, prompt_bet, prompt_stake


def _reject_scenario(monitor: MonitorTarget) -> None:
    if monitor.scenario is not None:
        raise InputError("a hypothetical match has no prices")


def _take_price(monitor: MonitorTarget) -> None:
    _reject_scenario(monitor)
    if not (edge := monitor.grid.edges.get_selected_edge(monitor.view)):
        raise InputError(
            f"no price is selected; press {' or '.join(monitor.format_keys('type-bet'))} to type a bet"
        )
    prompt_stake(monitor, edge.venue, edge.bet, edge.side, edge.stake, monitor.valuation.value)


def _get_selected_bet(monitor: MonitorTarget) -> Trade:
    """Return the bet that is selected on the position page, or else the newest one."""
    view, page = monitor.view, monitor.grid.page
    bets = view.position.bets
    trade = page.get_selected_trade(view) if isinstance(page, PositionPage) else next(reversed(bets), None)
    if not trade:
        raise InputError("this match has no recorded bet")
    if trade not in bets:
        raise InputError("the wallet's holdings are read-only")
    return trade


def _type_bet(monitor: MonitorTarget) -> None:
    prompt_bet(monitor)


def _edit_bet(monitor: MonitorTarget) -> None:
    prompt_bet(monitor, original=_get_selected_bet(monitor))


def _remove_bet(monitor: MonitorTarget) -> None:
    trade = _get_selected_bet(monitor)
    monitor.playback.position_store.replace_bet(trade, None)
    monitor.show_status(f"Removed: {format_trade_text(trade, monitor.view.match.sport)}")


def _hedge_position(monitor: MonitorTarget) -> None:
    _reject_scenario(monitor)
    snapshot, store = get_tradable_snapshot(monitor), monitor.playback.position_store
    store.reload_position()
    trades, options = store.position.trades, monitor.playback.options
    if store.position.currency_warning:
        raise InputError("the bets are in currencies that have no exchange rate")
    hedge = find_best_hedge(trades, list_offers(snapshot, options), snapshot, options)
    if not (hedge and hedge.trades):
        raise InputError(list_cash_out_notes(None, trades, snapshot, options)[0])
    store.add_bets(hedge.trades)
    condition = " if the inferred score is right" * hedge.assumes_inferred_score
    monitor.show_status(f"Recorded the hedge: the profit is at least {hedge.min_profit:+,.2f}{condition}.")


def _toggle_position(monitor: MonitorTarget) -> None:
    monitor.playback.position_store.reload_position()
    monitor.grid.toggle_page(PositionPage(monitor.app.run_worker, monitor.request_redraw))


def _toggle_ledger(monitor: MonitorTarget) -> None:
    monitor.playback.position_store.reload_position()
    monitor.grid.toggle_page(LedgerPage())


def _save_ledger(monitor: MonitorTarget) -> None:
    store = monitor.playback.position_store
    store.reload_position()
    if store.position.error:
        raise InputError(store.position.error)
    save_new_file(monitor, "ledger", "csv", encode_ledger_csv(store.position.ledger_entries))


TRADING_ACTIONS = ActionGroup[MonitorTarget]("Bets", (
    Action("bet", "b", "Take the selected price", _take_price, "take", 6),
    Action("type-bet", "i", "Type a bet", _type_bet, "type bet", 6),
    Action("position", "p", "Show the position", _toggle_position, "position", 7),
    Action("edit-bet", "I", "Edit the selected or last bet", _edit_bet, "edit"),
    Action("undo-bet", "U", "Remove the selected or last bet", _remove_bet, "remove"),
    Action("cash-out", "B", "Record the best hedge", _hedge_position, "hedge"),
    Action("ledger", "P", "Show the bets of every match", _toggle_ledger, "ledger"),
    Action("save-ledger", "X", "Save the ledger as CSV", _save_ledger, "save CSV"),
))  # fmt: skip
