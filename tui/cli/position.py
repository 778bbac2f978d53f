"""`matchvol position` and `ledger`."""

import sys
from collections.abc import Iterator, Sequence

import click
import msgspec

from ...feeds.readers.overrides import TableOverrides
from ...model.errors import InputError
from .options import NumberRange, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.names.text import quote_text
lazy from ...feeds.names.trades import parse_commission, parse_trade
lazy from ...feeds.source import Source, open_source
lazy from ...feeds.storage.ledger import load_all_entries
lazy from ...model.options import Options
lazy from ...model.snapshot import Costs, Snapshot
lazy from ...model.ticks import Phase
lazy from ...model.timeline import compute_axis_position
lazy from ...model.tracker import track_ticks
lazy from ...model.trading.currency import convert_position
lazy from ...model.trading.hedging import find_best_hedge
lazy from ...model.trading.offers import list_offers
lazy from ...model.trading.position import Trade
lazy from ..reports.position import build_ledger_report, encode_ledger_csv
lazy from ..reports.position_record import build_position_record, build_position_report
lazy from ..reports.terminal import print_report
lazy from ..settings import Settings, load_settings


def _parse_costs(ctx: click.Context, param: click.Parameter, text: str | None) -> Costs | None:
    try:
        return None if text is None else Costs(parse_commission(text))
    except InputError as error:
        raise click.BadParameter(f"{error}.") from None


@click.command("position")
@click.argument("name", metavar="SOURCE")
@click.option("--bet", "bet_texts", metavar="TEXT", multiple=True, required=True, help="A bet. Repeatable.")
@click.option(
    "--at",
    "minute",
    type=NumberRange(0, 1000),
    metavar="MINUTE",
    help="Value at this minute, not at the end.",
)
@click.option(
    "--commission",
    "costs",
    metavar="RATE",
    callback=_parse_costs,
    help="Replace every venue's costs with this share of net winnings, as in 0.02 or 2%.",
)
@click.option("--event", metavar="ID|NAME", help="The event to read, where SOURCE holds several.")
@click.option("--json", "is_json", is_flag=True, help="Print one JSON object.")
@pass_table_overrides
@pass_settings
def run_position(
    name: str,
    bet_texts: tuple[str, ...],
    minute: float | None,
    costs: Costs | None,
    event: str | None,
    is_json: bool,
    overrides: TableOverrides,
    settings: Settings,
) -> None:
    """Value and hedge typed bets at one tick of SOURCE. It stores nothing.

    TEXT is the side, selection, odds and stake, then any of: on VENUE, commission RATE, fee AMOUNT,
    currency CODE. A lay's stake is the backer's.

    \b
    Examples:
      matchvol position everton-west-ham --bet "back draw 3.4 50" --at 60
      matchvol position match.csv --bet "lay Arsenal 2.6 30 on betfair" --json
      matchvol position match.csv --bet "buy 100 over 2.5 at 40c on polymarket"
    """
    source, options = open_source(name, event=event, warn=print_warning, overrides=overrides), settings.model
    snapshot = _find_snapshot(source, options, minute)
    trades = list(_parse_trades(bet_texts, snapshot, options, costs))
    offers = [offer._replace(costs=costs or offer.costs) for offer in list_offers(snapshot, options)]
    hedge = find_best_hedge(convert_position(trades, options), offers, snapshot, options)
    record = build_position_record(trades, hedge, snapshot, options)
    if is_json:
        click.echo(msgspec.json.encode(record))
    else:
        print_report(
            build_position_report(record, trades, hedge, snapshot, settings.display.odds), settings.display
        )


@click.command("ledger")
@click.option("--csv", "is_csv", is_flag=True, help="Print CSV, with the oldest bet first.")
def run_ledger(is_csv: bool) -> None:
    """List the recorded bets of every match, with their profit.

    \b
    Examples:
      matchvol ledger
      matchvol ledger --csv > bets.csv
    """
    if is_csv:
        sys.stdout.buffer.write(encode_ledger_csv(load_all_entries()))
    else:
        display = load_settings().display
        print_report(build_ledger_report(load_all_entries(), display.odds), display, max_width=160)


def _find_snapshot(source: Source, options: Options, minute: float | None) -> Snapshot:
    """Return the first in-play snapshot at or after `minute`, as `replay --at` does, or else the last."""
    sport, snapshot = source.match.sport, None
    target = None if minute is None else compute_axis_position(sport, minute) - 1e-6
    for snapshot in track_ticks(source.match, source.ticks, options):
        clock = snapshot.state.clock
        is_in_play = clock.phase not in (Phase.BEFORE, Phase.POSTPONED) and not snapshot.label
        if (
            target is not None
            and is_in_play
            and compute_axis_position(sport, clock.minute, clock.period) >= target
        ):
            return snapshot
    if snapshot is None:
        raise InputError("the source has no tick")
    if minute is not None:
        print_warning(f"the source has no tick in play from minute {minute:g} on, so its last tick is used")
    return snapshot


def _parse_trades(
    texts: Sequence[str], snapshot: Snapshot, options: Options, costs: Costs | None
) -> Iterator[Trade]:
    for text in texts:
        try:
            yield parse_trade(text, snapshot, options, costs=costs)
        except InputError as error:
            raise InputError(f"--bet {quote_text(text)}: {error}") from None
