"""`matchvol watch`, and `matchvol` without a command."""

import sys
from collections.abc import Sequence
from functools import partial

import click
from msgspec.structs import replace

from ...model.errors import InputError
from ..settings import Settings, load_settings
from .app_runner import StartCallback, run_app
from .live_options import FEED_NAMES_HELP, feed_option
from .options import pass_settings
lazy from ...feeds.live.client import Live
lazy from ...feeds.live.selection import AmbiguousMatchError
lazy from ...feeds.providers.listing import Listing
lazy from ...feeds.providers.registry import is_url_or_path
lazy from ..app import MatchvolApp
lazy from ..screens.launch import open_matches
lazy from ..screens.match_picker import MatchPickerScreen
lazy from ..session.manager import SessionManager
lazy from ..session.match_sessions import check_match_count
lazy from ..widgets.dialogs import MenuDialog


@click.command("pick")
def run_pick() -> None:
    """Choose a match to replay or watch."""
    _open_picker(load_settings(), (), live_first=False)


@click.command("watch")
@click.argument("names", metavar="[MATCH]...", nargs=-1)
@feed_option(f"Take prices from this feed: {FEED_NAMES_HELP}; or your own URL. Repeat it to combine.")
@click.option(
    "--delay",
    type=click.IntRange(0, 3600),
    metavar="SECONDS",
    help="Delay the display, to match a video stream.",
)
@pass_settings
def run_watch(settings: Settings, names: tuple[str, ...], feeds: tuple[str, ...], delay: int | None) -> None:
    """Watch matches live, and record them.

    MATCH is a team, a league, a URL or a growing file. Several open on the board; with none, choose
    from today's matches.

    \b
    Examples:
      matchvol watch
      matchvol watch arsenal --delay 30
      matchvol watch epl --feed polymarket --feed betfair
      matchvol watch http://127.0.0.1:8765
    """
    if delay is not None:
        settings = replace(settings, display=replace(settings.display, delay=delay))
    if names:
        run_app(settings, feeds, partial(prepare_watch, names, is_interactive=sys.stdin.isatty()))
    else:
        _open_picker(settings, feeds, live_first=True)


def _open_picker(settings: Settings, feeds: Sequence[str], *, live_first: bool) -> None:
    async def prepare_picker(manager: SessionManager) -> StartCallback:
        return lambda app: app.push_screen(MatchPickerScreen(manager, live_first))

    run_app(settings, feeds, prepare_picker)


async def prepare_watch(
    names: Sequence[str], manager: SessionManager, is_interactive: bool = True
) -> StartCallback:
    listings, ambiguities = await _resolve_names(await manager.get_live_client(), names)
    check_match_count(len(listings) + len(ambiguities))
    if ambiguities and not is_interactive:
        raise ambiguities[0]
    return lambda app: app.run_worker(_open_listings(app, manager, listings, ambiguities))


async def _resolve_names(live: Live, names: Sequence[str]) -> tuple[list[Listing], list[AmbiguousMatchError]]:
    """Return the listings of the unambiguous `names`, and an error for each of the others."""
    ambiguities: list[AmbiguousMatchError] = []
    while True:
        if words := [name for name in names if not is_url_or_path(name)]:
            click.echo(f"Looking for {' '.join(words)}…", err=True)
        try:
            return await live.resolve(names), ambiguities
        except AmbiguousMatchError as error:
            ambiguities.append(error)
            ambiguous_names = [error.text] if error.text in words else words
            names = [name for name in names if name not in ambiguous_names]


async def _open_listings(
    app: MatchvolApp, manager: SessionManager, listings: list[Listing], ambiguities: list[AmbiguousMatchError]
) -> None:
    """Ask the user to resolve each of `ambiguities`, and then open every match."""
    for ambiguity in ambiguities:
        lines = [f"{each.local_kickoff}  {each.title}  {each.match.league}" for each in ambiguity.listings]
        index = await app.push_screen_wait(MenuDialog(f"Which “{ambiguity.text}”?", lines))
        if index is None:
            app.exit()
            return
        listings.append(ambiguity.listings[index])
    try:
        await open_matches(app, manager, list({(each.feed, each.id): each for each in listings}.values()))
    except InputError as error:
        assert manager.sessions
        manager.sessions.errors.append(str(error))
        app.exit()
