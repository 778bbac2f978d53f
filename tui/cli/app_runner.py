"""Runs the Textual app for a command, and reports on its matches afterwards."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence

import click

from ...model.errors import InputError
from ..settings import Settings
from .live_options import add_termination_handler
from .options import discard_output, print_warning
lazy from ..app import MatchvolApp
lazy from ..session.manager import SessionManager
lazy from ..session.match_sessions import MatchSessions

type StartCallback = Callable[[MatchvolApp], object]

_NO_TERMINAL = "this needs a terminal; `matchvol record`, `matches` and `export` work without one"


def run_app(
    settings: Settings, feeds: Sequence[str], prepare: Callable[[SessionManager], Awaitable[StartCallback]]
) -> None:
    """`prepare` runs before the app takes over the terminal, so it can print and raise InputError."""
    manager = SessionManager(settings, feeds)
    manager.on_progress = print_warning

    async def run_until_exit() -> None:
        async with manager:
            app = MatchvolApp(settings, await prepare(manager))
            if not sys.stdin.isatty():
                raise InputError(_NO_TERMINAL)
            manager.on_progress = lambda message: None
            add_termination_handler(app.exit, "SIGINT")
            await app.run_async()
        if app.return_code:  # Textual has printed the error
            raise SystemExit(app.return_code)

    asyncio.run(run_until_exit())
    if sessions := manager.sessions:
        try:
            _print_summary(sessions)
            sys.stderr.flush()
        except OSError:  # the terminal has been closed
            discard_output(sys.stderr)
        if failures := sessions.failures:
            raise InputError("; ".join(failures))


def _print_summary(sessions: MatchSessions) -> None:
    for playback in sessions.playbacks:
        for warning in playback.warnings:
            print_warning(warning)
        if (health := playback.health) and health.recording_error:
            print_warning(health.recording_error)
        elif health and health.recording_path:
            click.echo(f"Recorded in {health.recording_path}", err=True)
