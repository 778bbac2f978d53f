"""`matchvol inspect`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import click

from ...feeds.readers.overrides import TableOverrides
from ...model.errors import InputError
from .options import pass_table_overrides
lazy from ...feeds.readers.event_choice import AmbiguousEventError
lazy from ...feeds.source import Source, SourceOpener

_MAX_LISTED_VENUES = 10


@click.command("inspect")
@click.argument("name", metavar="SOURCE")
@click.option("--event", metavar="ID|NAME", help="The event to read, where SOURCE holds several.")
@pass_table_overrides
def run_inspect(name: str, event: str | None, overrides: TableOverrides) -> None:
    """Show how SOURCE is understood, and what is ignored.

    This prints its format, its events, each column's role and every warning. If a role is wrong, correct it
    with --column, which the other commands that take a SOURCE accept too.

    \b
    Examples:
      matchvol inspect odds.csv
      matchvol inspect odds.xlsx --column time=logged --column back=Kurs --timezone Europe/Berlin
    """
    opener, warnings, summary = SourceOpener(name, overrides), list[str](), list[tuple[str, str]]()
    events: list[tuple[str, str]] = []
    failure: InputError | None = None
    try:
        summary.extend(_summarize_source(opener.open_event(event, warnings.append)))
    except InputError as error:
        events = list(error.choices) if isinstance(error, AmbiguousEventError) else []
        failure = None if events and event is None else error
    if opener.format_name:
        _print_section("Source", [("format", opener.format_name), *opener.conventions])
    _print_section("Columns", opener.columns)
    _print_section("Events (choose one with --event)", events)
    _print_section("Event", summary)
    if warnings:
        click.echo("\n  ".join(["Warnings", *warnings]))
    if failure:
        raise failure


def _summarize_source(source: Source) -> Iterator[tuple[str, str]]:
    match = source.match
    yield from (("home", match.home), ("away", match.away), ("sport", match.sport.name))
    yield from (
        ("league", match.league),
        ("kick-off", _format_time(match.kickoff)),
        ("provenance", match.provenance),
    )
    times, venues, markets = [], dict[str, None](), dict[str, None]()
    for tick in source.ticks:
        times.append(tick.time)
        for book in tick.books:
            venues[book.venue], markets[book.market] = None, None
    yield from (
        ("ticks", f"{len(times):,}"),
        ("first", _format_time(times[0])),
        ("last", _format_time(times[-1])),
    )
    omitted_count = len(venues) - _MAX_LISTED_VENUES
    yield (
        "venues",
        ", ".join(list(venues)[:_MAX_LISTED_VENUES]) + f" and {omitted_count:,} more" * (omitted_count > 0),
    )
    yield "markets", ", ".join(markets)


def _format_time(time: float | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _print_section(title: str, rows: Sequence[tuple[str, str]]) -> None:
    if rows := [(key, value) for key, value in rows if value]:
        width = max(len(key) for key, _ in rows)
        click.echo("\n  ".join([title, *(f"{key:{width}}  {value}" for key, value in rows)]))
