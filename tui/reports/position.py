"""A position and the ledger as tables, sentences, JSON and CSV. The pages and the commands share them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from ...feeds.storage.ledger import LedgerEntry, compute_entry_profits
from ...model.odds import OddsStyle, format_odds
from ...model.options import Options
from ...model.snapshot import Snapshot
from ...model.ticks import Match
from ...model.trading.currency import add_currency, explain_missing_rates, list_quoted_currencies
from ...model.trading.hedging import Hedge, find_hedge_currency
from ...model.trading.position import Trade
from ..formatting import format_bet, format_score, strip_club_affixes
from ..rendering.table import TableColumn, TableRow
from ..rendering.text import Line, Span, format_profit
from ..theme import ColorRole
from .document import Block, Paragraph, Table
from .export import encode_csv_row

TRADE_COLUMNS = (
    TableColumn("Bet", 10, is_text=True, no_truncate=True),
    TableColumn("Venue", 8, is_text=True, no_truncate=True, drop_priority=2),
    TableColumn("Odds"),
    TableColumn("Stake"),
    TableColumn("Liability", drop_priority=3),
    TableColumn("Shares", drop_priority=4),
    TableColumn("Cost", drop_priority=5),
)
LEDGER_COLUMNS = (
    TableColumn("Date", is_text=True, no_truncate=True, drop_priority=7),
    TableColumn("Match", 20, is_text=True, drop_priority=1),
    TableColumn("Kind", is_text=True, no_truncate=True, drop_priority=1),
    *(
        column._replace(drop_priority=column.drop_priority and column.drop_priority + 6)
        for column in TRADE_COLUMNS
    ),
    TableColumn("Result", drop_priority=2),
    TableColumn("Profit"),
)


class LedgerRow(NamedTuple):
    """The field names are the CSV's header."""

    time: str
    match: str
    kind: str
    venue: str
    market: str
    selection: str
    side: str
    odds: float
    stake: float
    liability: float
    shares: float
    commission: float
    fee: float
    minute: float
    score: str
    status: str
    final_score: str
    profit: float | None
    currency: str


def round_money(amount: float) -> float:
    return round(amount, 4) + 0.0  # adding 0.0 turns -0.0 into 0.0


def format_money(amount: float, currency: str) -> str:
    return add_currency(f"{amount:,.2f}", currency)


def format_trade_name(trade: Trade, match: Match) -> str:
    return f"{trade.side.capitalize()} {format_bet(trade.bet, match, 16)}"


def format_trade_row(trade: Trade, match: Match, style: OddsStyle) -> list[Span]:
    """Return the cells of `TRADE_COLUMNS`."""
    costs = [f"{100 * trade.total_commission:.3g}%"] * bool(trade.total_commission)
    costs += [f"{trade.fee:,.2f}"] * bool(trade.fee)
    return [
        (format_trade_name(trade, match), ColorRole.TEXT),
        (trade.venue, ColorRole.MUTED),
        (format_odds(trade.odds, style), ColorRole.TEXT),
        (format_money(trade.stake, trade.currency), ColorRole.TEXT),
        (f"{trade.liability:,.2f}", ColorRole.TEXT),
        (f"{trade.shares:,.1f}", ColorRole.MUTED),
        (" + ".join(costs), ColorRole.MUTED),
    ]


def describe_trades(trades: Sequence[Trade], match: Match, style: OddsStyle) -> str:
    """Describe in two lines one order, which `trades` fill at one or more levels."""
    first, stake, shares = trades[0], sum(t.stake for t in trades), sum(t.shares for t in trades)
    odds = format_odds(shares / stake, style) + f" on average over {len(trades)} levels" * (len(trades) > 1)
    winnings = sum(trade.risk * trade.payout for trade in trades) * (1 - first.commission)
    costs = [f"{100 * first.commission:g}% commission"] * bool(first.commission)
    costs += [f"a fee of {sum(trade.fee for trade in trades):,.2f}"] * bool(first.fee)
    return (
        f"{format_trade_name(first, match)} at {odds}{f' on {first.venue}' * bool(first.venue)}: "
        f"stake {format_money(stake, first.currency)}\n"
        f"{shares:,.1f} shares. Risks {sum(trade.risk for trade in trades):,.2f} to win {winnings:,.2f}, "
        f"{f'after {" and ".join(costs)}' if costs else 'with no costs'}"
    )


def list_cash_out_notes(
    hedge: Hedge | None, trades: Sequence[Trade], snapshot: Snapshot, options: Options
) -> list[str]:
    """Return what qualifies the cash-out value, or why there is none, with the most important first."""
    currency = find_hedge_currency(trades, snapshot, options)
    missing_rates = explain_missing_rates(list_quoted_currencies(snapshot), currency, options)
    if not hedge:
        return [missing_rates or "no fresh, takeable price improves the worst case"]
    unnamed_markets = {trade.bet.market for trade in trades if not trade.venue}
    conditions = {
        "assumes the inferred score": hedge.assumes_inferred_score,
        "prices are moving": snapshot.is_repricing and hedge.trades,
        f"some scores pay more, up to {hedge.max_profit:+,.2f}": not hedge.is_complete,
        "sizes unknown": hedge.has_unknown_size,
        "name each bet's venue to net its commission": any(
            trade.venue and trade.commission and trade.bet.market in unnamed_markets for trade in hedge.trades
        ),
        missing_rates: missing_rates and hedge.trades,
    }
    return list(filter(conditions.get, conditions))


def format_ledger_rows(entries: Sequence[LedgerEntry], style: OddsStyle) -> list[TableRow]:
    """Return the cells of `LEDGER_COLUMNS`, with the newest entry first."""
    return [
        [
            (entry.match.partition(" ")[0], ColorRole.MUTED),
            (" v ".join(map(strip_club_affixes, (entry.teams.home, entry.teams.away))), ColorRole.TEXT),
            (_get_kind(entry), ColorRole.MUTED),
            *format_trade_row(entry.bet, entry.teams, style),
            (format_score(entry.final), ColorRole.MUTED) if entry.final else ("open", ColorRole.ACCENT),
            format_profit(profit),
        ]
        for entry, profit in reversed(list(zip(entries, compute_entry_profits(entries), strict=True)))
    ]


def format_ledger_totals(entries: Sequence[LedgerEntry]) -> Iterator[Line]:
    """Yield a line for each kind of bet, live or replay, and each currency. They are never added together."""
    for kind, currency in sorted({(_get_kind(entry), entry.bet.currency) for entry in entries}):
        group = [entry for entry in entries if (_get_kind(entry), entry.bet.currency) == (kind, currency)]
        profits = [profit for profit in compute_entry_profits(group) if profit is not None]
        title = f"{kind.capitalize()} bets{f' in {currency}' * bool(currency)}"
        counts = f"{len(group) - len(profits):,} open, {len(profits):,} settled, profit "
        yield [(f"{title}: {counts}", ColorRole.MUTED), format_profit(sum(profits))]


def build_ledger_report(entries: Sequence[LedgerEntry], style: OddsStyle) -> Iterator[Block]:
    yield Table("Ledger", LEDGER_COLUMNS, format_ledger_rows(entries, style), "full")
    totals = ["".join(text for text, _ in line) for line in format_ledger_totals(entries)]
    yield from map(Paragraph, totals or ["No bets have been recorded."])


def encode_ledger_csv(entries: Sequence[LedgerEntry]) -> bytes:
    rows = map(_build_ledger_row, entries, compute_entry_profits(entries), strict=True)
    return b"".join(map(encode_csv_row, (LedgerRow._fields, *rows)))


def _get_kind(entry: LedgerEntry) -> str:
    return "live" if entry.is_live else "replay"


def _build_ledger_row(entry: LedgerEntry, profit: float | None) -> LedgerRow:
    trade = entry.bet
    return LedgerRow(
        time=f"{datetime.fromtimestamp(trade.time, UTC):%Y-%m-%dT%H:%M:%SZ}",
        match=entry.match,
        kind=_get_kind(entry),
        venue=trade.venue,
        market=trade.bet.market.value,
        selection=trade.bet.selection + " rest" * (trade.bet.basis == "rest"),
        side=trade.side,
        odds=round(trade.odds, 6),
        stake=round_money(trade.stake),
        liability=round_money(trade.liability),
        shares=round_money(trade.shares),
        commission=trade.total_commission,
        fee=round_money(trade.fee),
        minute=round(trade.minute, 1),
        score="{}-{}".format(*trade.score),
        status="settled" if entry.final else "open",
        final_score="{}-{}".format(*entry.final) if entry.final else "",
        profit=None if profit is None else round_money(profit),
        currency=trade.currency,
    )
