"""The `--feed` option and the event loop of the live commands."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from ...model.errors import InputError
from ..settings import load_settings
from .options import print_warning
lazy from ...feeds.live.client import Live
lazy from ...feeds.providers.registry import normalize_feed_names

FEED_NAMES_HELP = "polymarket, betfair, odds-api or api-football"


def _parse_feeds(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(normalize_feed_names(values)) if values else ()  # without values, skip the slow import
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def feed_option(help_text: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--feed", "feeds", metavar="NAME", multiple=True, callback=_parse_feeds, help=help_text
    )


def add_termination_handler(handler: Callable[[], object], *other_signals: str) -> None:
    """Call `handler` on SIGTERM, SIGHUP and the signals named in `other_signals`."""
    for name in ("SIGTERM", "SIGHUP", *other_signals):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:  # nohup ignores SIGHUP
            with suppress(NotImplementedError, RuntimeError):  # on Windows, or outside the main thread
                asyncio.get_running_loop().add_signal_handler(number, handler)


def run_with_client[T](operation: Callable[[Live], Awaitable[T]], feeds: Sequence[str] = ()) -> T:
    """Run `operation` on a client with the user's settings. SIGTERM and SIGHUP raise KeyboardInterrupt."""

    async def run_operation() -> T:
        if task := asyncio.current_task():
            add_termination_handler(task.cancel)
        async with Live(load_settings().feeds, feeds, warn=print_warning) as live:
            return await operation(live)

    try:
        return asyncio.run(run_operation())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
