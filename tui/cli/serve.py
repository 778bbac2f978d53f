"""`matchvol serve`: replays a source as a live feed."""

import math
from contextlib import suppress

import click

from ...feeds.readers.overrides import TableOverrides
from .options import NumberRange, pass_table_overrides, print_warning
lazy from ...feeds.live.server import ReplayFeed, ReplayServer
lazy from ...feeds.source import open_source


@click.command("serve")
@click.argument("source")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 selects a free port."
)
@click.option(
    "--speed",
    type=NumberRange(0, math.inf, min_open=True, max_open=True),
    default=1.0,
    help="A multiple of real time.",
)
@click.option("--event", help="Which match, where SOURCE holds several.")
@pass_table_overrides
def run_serve(source: str, port: int, speed: float, event: str | None, overrides: TableOverrides) -> None:
    """Serve SOURCE on loopback as a live feed, until Ctrl-C. Its address is printed.

    \b
    Examples:
      matchvol serve match.csv --speed 30
      matchvol watch http://127.0.0.1:8765
    """
    opened = open_source(source, event=event, warn=print_warning, overrides=overrides)
    feed = ReplayFeed(opened.match, opened.ticks, speed)
    with ReplayServer(feed, port) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        title = f"{opened.match.home} v {opened.match.away}"
        click.echo(f"Serving {title} at {speed:g}×. To see it: matchvol watch {server.url}", err=True)
        server.serve_forever()
