"""`matchvol replay` and `demo`."""

import sys
import threading
from collections.abc import Generator, Sequence
from contextlib import contextmanager

import click

from ...feeds.readers.overrides import TableOverrides
from ..settings import MAX_REPLAY_SPEED, MIN_REPLAY_SPEED, Settings
from .options import NumberRange, pass_settings, pass_table_overrides
lazy from ...feeds.readers.event_choice import AmbiguousEventError
lazy from ...feeds.source import open_source
lazy from ..app import MatchvolApp
lazy from ..screens.launch import open_matches
lazy from ..session.manager import SessionManager
lazy from ..session.match_sessions import ReplayOptions, ReplaySource, check_match_count
lazy from ..widgets.dialogs import MenuDialog
lazy from .app_runner import StartCallback, run_app

PROGRESS_INTERVAL_SECONDS = 0.5

_speed_option = click.option(
    "--speed",
    type=NumberRange(MIN_REPLAY_SPEED, MAX_REPLAY_SPEED),
    metavar="X",
    help="Times faster than real time (default 30).",
)
_at_option = click.option(
    "--at",
    "minute",
    type=NumberRange(0, 1000),
    default=0,
    metavar="MINUTE",
    help="Start at this minute, not at kick-off.",
)
_paused_option = click.option("--paused", is_flag=True, help="Start paused.")


@click.command("demo")
@_speed_option
@_at_option
@_paused_option
@pass_settings
def run_demo(settings: Settings, speed: float | None, minute: float, paused: bool) -> None:
    """Replay Everton v West Ham, the paper's match.

    \b
    Examples:
      matchvol demo
      matchvol demo --at 34 --paused
    """
    _replay_sources(
        settings, ["everton-west-ham"], None, TableOverrides(), ReplayOptions(speed, minute, paused)
    )


@click.command("replay")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--event", metavar="ID|NAME", help="The event to read, where SOURCE holds several.")
@pass_table_overrides
@_speed_option
@_at_option
@_paused_option
@pass_settings
def run_replay(
    settings: Settings,
    sources: tuple[str, ...],
    event: str | None,
    overrides: TableOverrides,
    speed: float | None,
    minute: float,
    paused: bool,
) -> None:
    """Replay a match in the monitor, or several on the board.

    SOURCE is a fixture's name, a recording, an odds table, or a Betfair stream file, directory or tar.

    \b
    Examples:
      matchvol replay simulated
      matchvol replay match.csv.gz --at 60 --paused
      matchvol replay april.tar --event "man city" --speed 120
      matchvol replay simulated everton-west-ham
    """
    if event and len(sources) > 1:
        raise click.UsageError(f"--event takes one SOURCE, got {len(sources)}.")
    _replay_sources(settings, sources, event, overrides, ReplayOptions(speed, minute, paused))


def _replay_sources(
    settings: Settings,
    names: Sequence[str],
    event: str | None,
    overrides: TableOverrides,
    options: ReplayOptions,
) -> None:
    check_match_count(len(names))
    sources = [_open_source(settings, name, event, overrides) for name in names]

    async def prepare_replay(manager: SessionManager) -> StartCallback:
        return lambda app: open_matches(app, manager, sources, options)

    run_app(settings, (), prepare_replay)


def _open_source(settings: Settings, name: str, event: str | None, overrides: TableOverrides) -> ReplaySource:
    """If `name` holds several events, ask for one. Exit if the user cancels."""
    warnings: list[str] = []
    try:
        with _show_opening_progress(name):
            return ReplaySource(
                open_source(name, event=event, warn=warnings.append, overrides=overrides), warnings
            )
    except AmbiguousEventError as error:
        if not sys.stdin.isatty():
            raise
        return _open_source(settings, name, _choose_event(settings, error) or sys.exit(), overrides)


@contextmanager
def _show_opening_progress(name: str) -> Generator[None]:
    """If stderr is a terminal, show the elapsed seconds while the block runs, and then clear the line."""
    finished = threading.Event()

    def print_elapsed_time() -> None:
        label, elapsed_seconds = click.format_filename(name, shorten=True)[:40], 0.0
        while not finished.wait(PROGRESS_INTERVAL_SECONDS):
            elapsed_seconds += PROGRESS_INTERVAL_SECONDS
            click.echo(f"\rOpening {label!r}… {elapsed_seconds:.0f} s", err=True, nl=False)
        if elapsed_seconds:
            click.echo("\r\x1b[K", err=True, nl=False)

    thread = threading.Thread(target=print_elapsed_time)
    if sys.stderr.isatty():
        thread.start()
    try:
        yield
    finally:
        finished.set()
        if thread.is_alive():
            thread.join()


def _choose_event(settings: Settings, error: AmbiguousEventError) -> str | None:
    """Return the id of the event that the user selects, or None if they cancel."""
    event_id = None

    def open_menu(app: MatchvolApp) -> None:
        def handle_selection(index: int | None) -> None:
            nonlocal event_id
            event_id = None if index is None else error.choices[index].id
            app.exit()

        titles = [f"{choice.id}  {choice.title}" for choice in error.choices]
        app.push_screen(MenuDialog(f"Choose one of {len(titles):,} events", titles), handle_selection)

    MatchvolApp(settings, open_menu).run()
    return event_id
