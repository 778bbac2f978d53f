"""`matchvol matches`: lists live, upcoming and finished matches."""

import time
from itertools import groupby

import click
import msgspec
lazy from rich.cells import cell_len, set_cell_size

from ...model.ticks import Phase
from .live_options import FEED_NAMES_HELP, feed_option, run_with_client
from .options import NumberRange
lazy from ...feeds.providers.listing import DAY, Listing
lazy from ...feeds.providers.parsing import format_timestamp

DEFAULT_PAST_DAYS = 2


@click.command("matches")
@click.argument("words", nargs=-1)
@click.option("--league", "leagues", metavar="NAME", multiple=True, help="Only this league: epl, nba...")
@click.option(
    "--days", type=NumberRange(0, 14), help="Days to search. Default: 30 hours, or 2 days with --past."
)
@click.option("--past", is_flag=True, help="List finished matches, which `download` can fetch.")
@feed_option(f"List this feed's matches: {FEED_NAMES_HELP}.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def run_matches(
    words: tuple[str, ...],
    leagues: tuple[str, ...],
    days: float | None,
    past: bool,
    feeds: tuple[str, ...],
    as_json: bool,
) -> None:
    """List live and upcoming matches, in local time.

    \b
    Examples:
      matchvol matches
      matchvol matches arsenal --days 7
      matchvol matches --league nba --past
    """
    window = {} if days is None else {"ahead": days * DAY}
    if past:
        window = {"back": (DEFAULT_PAST_DAYS if days is None else days) * DAY, "ahead": 0.0}
    listings = run_with_client(lambda live: live.listings(" ".join(words), leagues, **window), feeds)
    now = time.time()
    listings = [listing for listing in listings if not past or listing.get_stage(now) == "finished"]
    if as_json:
        click.echo(msgspec.json.encode([_build_json_object(listing, now) for listing in listings]))
    elif listings:
        click.echo(_format_tables(listings, now))
    else:
        click.echo("No matches found; --days extends the search.", err=True)


def _format_tables(listings: list[Listing], now: float) -> str:
    width = max(cell_len(listing.title) for listing in listings)
    tables = []
    for league, group in groupby(listings, key=lambda listing: listing.match.league):
        rows = (f"  {x.local_kickoff}  {set_cell_size(x.title, width)}  {x.format_state(now)}" for x in group)
        tables.append("\n".join([click.style(league or "Other", bold=True), *map(str.rstrip, rows)]))
    return "\n\n".join(tables)


def _build_json_object(listing: Listing, now: float) -> dict[str, object]:
    match = listing.match
    return {
        "feed": listing.feed,
        "id": listing.id,
        "sport": match.sport.name,
        "league": match.league,
        "home": match.home,
        "away": match.away,
        "kickoff": match.kickoff and format_timestamp(match.kickoff),
        "stage": listing.get_stage(now),
        "score": listing.score,
        "minute": listing.minute if listing.phase is not Phase.FULL_TIME else None,
    }
