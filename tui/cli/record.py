"""`matchvol record`: a watch without a screen."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import click

from ...feeds.providers.health import EndReason, WatchHealth
from ...model.errors import InputError
from .live_options import FEED_NAMES_HELP, feed_option, run_with_client
from .options import print_warning
lazy from ...feeds.live.client import Live
lazy from ...feeds.live.watch import Watch

HEALTH_CHECK_INTERVAL_SECONDS = 0.25


@click.command("record")
@click.argument("names", metavar="MATCH...", nargs=-1, required=True)
@feed_option(f"Take prices from this feed: {FEED_NAMES_HELP}; or your own URL. Repeat it to combine.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Record to this .gz file."
)
def run_record(names: tuple[str, ...], feeds: tuple[str, ...], output: Path | None) -> None:
    """Record matches without a screen, until they end or Ctrl-C.

    MATCH is a team, a league, a URL or a growing file. The recordings' paths are printed.

    \b
    Examples:
      matchvol record arsenal
      matchvol record epl --feed polymarket --feed betfair
      matchvol record http://127.0.0.1:8765
    """
    tick_counts: dict[Watch, int] = {}
    with suppress(KeyboardInterrupt):
        run_with_client(lambda live: _record_matches(live, names, output, tick_counts), feeds)
    # The recordings are closed by now, so their counts are final.
    for watch, tick_count in tick_counts.items():
        if watch.health.recording_path or watch.health.has_failed or not watch.health.recording_error:
            click.echo(_format_summary(watch, tick_count + watch.backlog), err=True)
    errors = (_format_error(watch.health) for watch in tick_counts)
    if message := "; ".join(dict.fromkeys(filter(None, errors))):
        raise InputError(message)


def _format_summary(watch: Watch, tick_count: int) -> str:
    health = watch.health
    count = tick_count + health.drops["unread tick"] - health.unrecorded_count
    summary = f"{health.end_reason or EndReason.STOPPED}, {count:,} tick{'s' * (count != 1)}"
    return f"{_format_title(watch)}: {'; '.join(filter(None, (summary, health.drop_summary)))}."


def _format_error(health: WatchHealth) -> str:
    """It is the last line of the output, so it repeats the losses."""
    error = health.recording_error
    if count := health.unrecorded_count:
        error = f"{error or 'the disk was full'}; {count:,} tick{'s' * (count != 1)} lost"
    if error and health.recording_path:
        error = f"{health.recording_path}: {error}"
    errors = [*filter(None, (health.end_message if health.has_failed else "", error))]
    return "; ".join(
        [*errors, health.drop_summary] if errors and health.drop_summary and not count else errors
    )


def _format_title(watch: Watch) -> str:
    return f"{watch.match.home} v {watch.match.away}"


async def _record_matches(
    live: Live, names: tuple[str, ...], output: Path | None, tick_counts: dict[Watch, int]
) -> None:
    """Count each watch's ticks in `tick_counts`, which the caller reads even after Ctrl-C."""
    listings = await live.resolve(names)
    if output and len(listings) > 1:
        raise click.UsageError(f"expected one match with --output, got {len(listings)}")
    for listing in listings:
        watch = await live.watch(listing, output or True)
        tick_counts[watch] = 0
        if watch.health.recording_path:
            click.echo(watch.health.recording_path)
            click.echo(f"Recording {listing.title}. Ctrl-C stops.", err=True)
        else:  # another process is recording the match, or the source is itself a recording
            watch.health.recording_error = watch.health.recording_error or f"{listing.id} is a recording"
            await watch.close()
    await asyncio.gather(
        *(_report_progress(watch, tick_counts) for watch in tick_counts if watch.health.recording_path)
    )


async def _report_progress(watch: Watch, tick_counts: dict[Watch, int]) -> None:
    title, score = _format_title(watch), None
    printed_warnings: list[str] = []
    health_task = asyncio.create_task(_report_health(watch.health, printed_warnings))
    try:
        async for tick in watch:
            tick_counts[watch] += 1
            if tick.score and tick.score != score and not watch.backlog and watch.match.sport.can_draw:
                score = tick.score
                click.echo(f"{title}: {score[0]}-{score[1]}", err=True)
    finally:
        health_task.cancel()
        if not watch.health.has_failed:  # a failure is printed as the command's error
            _print_new_warnings(watch.health, printed_warnings)


async def _report_health(health: WatchHealth, printed_warnings: list[str]) -> None:
    """Print each warning when it appears, each change of transport, and a feed's first quota or delay."""
    pending_feeds, transports = health.feeds, dict[str, str]()
    while True:
        for feed in health.feeds:
            is_settled = feed.is_pushed or feed.socket_error
            if is_settled and transports.get(feed.name) != feed.transport:
                transports[feed.name] = feed.transport
                click.echo(feed.describe(time.time()), err=True)
        for feed in pending_feeds:
            if feed.updated_at and (feed.is_delayed or feed.quota is not None):
                click.echo(feed.describe(time.time()), err=True)
        pending_feeds = [feed for feed in pending_feeds if not feed.updated_at]
        _print_new_warnings(health, printed_warnings)
        await asyncio.sleep(HEALTH_CHECK_INTERVAL_SECONDS)


def _print_new_warnings(health: WatchHealth, printed_warnings: list[str]) -> None:
    """Print the warnings that are not in `printed_warnings`, and set that to the current ones."""
    warnings = [
        warning for warning in health.warnings if warning != health.drop_summary
    ]  # the summary has it
    for warning in warnings:
        if warning not in printed_warnings:
            print_warning(warning)
    printed_warnings[:] = warnings
