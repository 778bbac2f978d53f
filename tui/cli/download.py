"""`matchvol download`: builds a recording of a finished match."""

from datetime import datetime
from pathlib import Path

import click

from ...model.errors import InputError
from .live_options import run_with_client
from .options import print_warning
lazy from ...feeds.live.client import Live


@click.command("download")
@click.argument("names", metavar="MATCH...", nargs=-1, required=True)
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="Its local date. Default: the past week.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this .gz file."
)
def run_download(names: tuple[str, ...], date: datetime | None, output: Path | None) -> None:
    """Fetch a finished match from Polymarket's price history and ESPN's timeline.

    MATCH is a team, a league, or a link to the match on Polymarket. The recording's path is printed.

    \b
    Examples:
      matchvol download arsenal
      matchvol download chiefs --date 2026-12-20
    """
    run_with_client(lambda live: _download_matches(live, names, date, output), ["polymarket"])


async def _download_matches(
    live: Live, names: tuple[str, ...], date: datetime | None, output: Path | None
) -> None:
    listings = await live.resolve(names, past=True, day=date.date() if date else None)
    if output and len(listings) > 1:
        raise click.UsageError(f"expected one match with --output, got {len(listings)}")
    failure_count = 0
    for listing in listings:
        click.echo(f"Fetching {listing.title}, {listing.local_kickoff}", err=True)
        try:
            click.echo(await live.download(listing, output))
        except InputError as error:
            if len(listings) == 1:
                raise
            failure_count += 1
            print_warning(str(error))
    if failure_count:
        raise InputError(f"{failure_count} of {len(listings)} matches could not be fetched")
