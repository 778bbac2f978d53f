"""The prompts that record a typed bet, an edit, or a listed price. matchvol sends no order anywhere."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ...feeds.names.trades import format_trade_text, parse_amount, parse_currency, parse_trade
from ...model.bets import Bet
from ...model.errors import InputError
from ...model.odds import format_odds
from ...model.options import Options
from ...model.snapshot import Side, Snapshot
from ...model.trading.currency import (
    convert_position,
    explain_missing_rates,
    find_bankroll_currency,
    find_exchange_rate,
    get_position_currency,
)
from ...model.trading.offers import fill_order, list_levels
from ...model.trading.position import Trade, compute_worst_case
from ..formatting import format_bet
from ..reports.position import describe_trades, format_money
from ..widgets.preview_dialog import PreviewDialog
from .base import MatchTarget

DEFAULT_STAKE_SHARE = 0.01  # of the bankroll, for a price with no Kelly stake


def get_tradable_snapshot(screen: MatchTarget) -> Snapshot:
    """Return the snapshot at the cursor. Raise `InputError` if its prices are no longer on offer."""
    playback = screen.playback
    if playback.live and not playback.is_at_end:
        raise InputError(
            f"the cursor is at tick {playback.cursor + 1} and the latest tick is {len(playback.timeline)}; "
            f"press {' or '.join(screen.format_keys('end'))}"
        )
    if playback.is_stale:
        raise InputError("the feed has stopped updating, so its prices cannot be taken")
    return playback.timeline[playback.cursor]


def prompt_bet(screen: MatchTarget, text: str = "", original: Trade | None = None) -> None:
    """Ask for a whole bet, starting from `text`, or for the replacement of `original`."""
    playback = screen.playback
    sport = playback.timeline.match.sport

    def parse_text(text: str) -> list[Trade]:
        snapshot, placement = playback.timeline[playback.cursor], original.placement if original else None
        return [parse_trade(text, snapshot, playback.options, placement=placement)]

    example = "back draw 3.4 50 · lay over 2.5 11/10 20" if sport.can_draw else "back home -3.5 -110 50"
    hint = f"{example} · buy 100 away at 40c\nThen, if needed: on VENUE, commission 2%, fee 1.20"
    title = "Edit the bet" if original else "Type a bet"
    _open_prompt(
        screen, title, format_trade_text(original, sport) if original else text, hint, parse_text, original
    )


def prompt_stake(
    screen: MatchTarget, venue: str, bet: Bet, side: Side, bankroll_share: float = 0.0, valuation: str = ""
) -> None:
    """Ask for the stake on a listed price. The default risks `bankroll_share`, within size and cap."""
    playback = screen.playback
    snapshot = get_tradable_snapshot(screen)
    style = screen.app.settings.display.odds
    options, best = playback.options, list_levels(snapshot, playback.options, venue, bet, side)[0]

    bankroll_currency = find_bankroll_currency(snapshot, options)

    def parse_text(text: str) -> list[Trade]:
        amount = parse_amount(text)
        levels = list_levels(get_tradable_snapshot(screen), options, venue, bet, side)
        if levels[0].odds < best.odds if side == "back" else levels[0].odds > best.odds:
            old, new = format_odds(best.odds, style), format_odds(levels[0].odds, style)
            raise InputError(f"the price has moved from {old} to {new}; cancel, and take it again")
        currency = parse_currency(amount.symbol, best.currency or bankroll_currency)
        if best.currency not in ("", currency):
            raise InputError(f"expected a stake in {best.currency}, got {currency}")
        trades = fill_order(levels, amount.value, is_shares=amount.is_shares)
        return [replace(trade, view=valuation, currency=currency) for trade in trades]

    hint, cents = "The backer's stake, such as 50, or 100 shares.", 0
    at_risk = _compute_risk(playback.position_store.position.listed_trades, snapshot, options)
    if at_risk is None or not (rate := find_exchange_rate(best.currency, bankroll_currency, options)):
        hint += " None is suggested, because an exchange rate is missing."
    elif (available := options.match_cap * options.bankroll - at_risk) < 0.01:
        hint += f" The cap of {options.match_cap:.0%} of the bankroll on one match is reached."
    else:
        risk = min((bankroll_share or DEFAULT_STAKE_SHARE) * options.bankroll, available) / rate
        cents = int(100 * min(risk / best.build_trade(1).risk, best.size) + 1e-6)
    title = (
        f"{side.capitalize()} {format_bet(bet, snapshot.match)} at {format_odds(best.odds, style)}: stake?"
    )
    _open_prompt(screen, title, f"{cents / 100:.2f}" * (cents > 0), hint, parse_text)


def _compute_risk(trades: Sequence[Trade], snapshot: Snapshot, options: Options) -> float | None:
    """Return the worst case's loss in the bankroll's currency, or None if an exchange rate is missing."""
    currency = get_position_currency(trades)
    bankroll_currency = find_bankroll_currency(snapshot, options) or currency
    if explain_missing_rates((trade.currency for trade in trades), bankroll_currency, options):
        return None
    rate = find_exchange_rate(currency, bankroll_currency, options) or 1.0
    return -rate * compute_worst_case(convert_position(trades, options), snapshot)


def _open_prompt(
    screen: MatchTarget,
    title: str,
    text: str,
    hint: str,
    parse: Callable[[str], list[Trade]],
    original: Trade | None = None,
) -> None:
    """A replay pauses until the prompt closes."""
    playback, store, style = screen.playback, screen.playback.position_store, screen.app.settings.display.odds
    match, options = playback.timeline.match, playback.options

    def describe_bet(trades: Sequence[Trade]) -> str:
        others = list(store.position.listed_trades)
        if original in others:
            others.remove(original)
        at_risk = _compute_risk([*others, *trades], playback.timeline[playback.cursor], options)
        risk = "unknown, because an exchange rate is missing"
        if at_risk is not None:
            risk = format_money(max(at_risk, 0) + 0.0, options.currency.upper())
            if round(at_risk, 2) > options.match_cap * options.bankroll:
                risk += f", over the cap of {options.match_cap:.0%} of the bankroll"
        return f"{describe_trades(trades, match, style)}\nAt risk on this match: {risk}"

    def record_bet(trades: Sequence[Trade]) -> None:
        if original:
            store.replace_bet(original, trades[0])
        else:
            store.add_bets(trades)
        screen.show_status(f"Recorded: {describe_trades(trades, match, style).splitlines()[0]}.")

    was_paused = playback.paused
    playback.set_paused(was_paused or not playback.live)
    dialog = PreviewDialog(title, parse=parse, describe=describe_bet, submit=record_bet, hint=hint, text=text)
    screen.app.push_screen(dialog, lambda _: playback.set_paused(was_paused))
