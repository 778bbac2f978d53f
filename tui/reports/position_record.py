"""The output of `matchvol position`: one record, printed as JSON or as a report."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ...model.bets import Basis, Market, Score
from ...model.fitting.result import Status
from ...model.odds import OddsStyle
from ...model.options import Options
from ...model.pricing.scenarios import list_standard_scenarios
from ...model.snapshot import Side, Snapshot
from ...model.trading.currency import convert_position, get_position_currency
from ...model.trading.hedging import Hedge
from ...model.trading.position import (
    Trade,
    compute_position_value,
    compute_scenario_values,
    compute_worst_case,
    explain_missing_value,
)
from ..formatting import format_clock, format_scenario, format_state_score
from ..rendering.text import format_profit
from ..theme import BOLD, ColorRole
from .document import Block, Paragraph, Row, Table, build_table
from .position import TRADE_COLUMNS, format_trade_row, list_cash_out_notes, round_money


class TradeRecord(Struct, frozen=True):
    venue: str
    market: Market
    selection: str
    basis: Basis | None
    side: Side
    odds: float
    stake: float  # the backer's
    liability: float  # what it loses, without `fee`
    shares: float
    commission: float
    fee: float
    currency: str | None


class PositionRecord(Struct, frozen=True):
    """Every amount is a profit after costs, or None where it is unknown."""

    minute: float
    score: Score | None
    status: Status
    bets: list[TradeRecord]
    fair_value: float | None
    cash_out: float | None  # the least profit with `hedges`
    cash_out_max: float | None  # the greatest
    cash_out_notes: list[str]
    worst_case: float
    hedges: list[TradeRecord]
    scenarios: dict[str, float | None] | None
    currency: str | None  # of the profits


def build_position_record(
    trades: Sequence[Trade], hedge: Hedge | None, snapshot: Snapshot, options: Options
) -> PositionRecord:
    start, sport, bets = snapshot.current, snapshot.match.sport, list(map(_build_trade_record, trades))
    trades = convert_position(trades, options)
    scenarios = compute_scenario_values(trades, start, sport, options) if start else None
    return PositionRecord(
        minute=round(snapshot.state.clock.minute, 2),
        score=snapshot.state.score,
        status=snapshot.status,
        bets=bets,
        fair_value=_round_optional(compute_position_value(trades, snapshot)),
        cash_out=round_money(hedge.min_profit) if hedge else None,
        cash_out_max=round_money(hedge.max_profit) if hedge else None,
        cash_out_notes=list_cash_out_notes(hedge, trades, snapshot, options),
        worst_case=round_money(compute_worst_case(trades, snapshot)),
        hedges=list(map(_build_trade_record, hedge.trades if hedge else ())),
        scenarios=scenarios and {name: _round_optional(value) for name, value in scenarios.items()},
        currency=get_position_currency(trades) or None,
    )


def build_position_report(
    record: PositionRecord, trades: Sequence[Trade], hedge: Hedge | None, snapshot: Snapshot, style: OddsStyle
) -> Iterator[Block]:
    match, state = snapshot.match, snapshot.state
    heading = (
        f"{match.home} {format_state_score(state)} {match.away} · {format_clock(match.sport, state.clock)}"
    )
    yield Paragraph(heading, ColorRole.TEXT | BOLD)
    yield Paragraph(match.provenance, ColorRole.MUTED)
    yield Table("Bets", TRADE_COLUMNS, [format_trade_row(trade, match, style) for trade in trades], "full")
    header = "", f"Profit in {record.currency}" if record.currency else "Profit"
    if snapshot.final_score and record.fair_value is not None:
        yield build_table("Profit after costs", header, [("Settled", format_profit(record.fair_value))])
        return
    values = {"Fair value": record.fair_value, "Cash out": record.cash_out, "Worst case": record.worst_case}
    yield build_table("Now", header, [(label, format_profit(value)) for label, value in values.items()])
    scenarios = list_standard_scenarios(match.sport)
    rows: list[Row] = [
        (format_scenario(scenarios[name], match), format_profit(value))
        for name, value in (record.scenarios or {}).items()
    ]
    yield build_table("Fair value after", header, rows)
    hedge_rows = [format_trade_row(trade, match, style) for trade in (hedge.trades if hedge else ())]
    yield Table("Hedge", TRADE_COLUMNS, hedge_rows, "full")
    if record.fair_value is None:
        yield Paragraph(f"No fair value: {explain_missing_value(snapshot)}.", ColorRole.WARNING)
    if record.cash_out_notes:
        title = "Cash out" if hedge else "No cash-out"
        yield Paragraph(f"{title}: {'; '.join(record.cash_out_notes)}.", ColorRole.WARNING)


def _round_optional(amount: float | None) -> float | None:
    return None if amount is None else round_money(amount)


def _build_trade_record(trade: Trade) -> TradeRecord:
    bet = trade.bet
    stake, liability, shares, fee = map(round_money, (trade.stake, trade.liability, trade.shares, trade.fee))
    return TradeRecord(
        trade.venue, bet.market, bet.selection, bet.basis, trade.side, trade.odds, stake, liability, shares,
        trade.commission, fee, trade.currency or None,
    )  # fmt: skip
