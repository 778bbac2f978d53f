"""`matchvol doctor`: shows which step of a feed fails."""

import asyncio
import tempfile
from collections.abc import AsyncIterator

import click

from ...feeds.directories import get_recordings_directory, get_settings_path
from ...model.errors import InputError
from ..settings import load_settings
from .live_options import feed_option
lazy from ...feeds.live.diagnostics import CheckResult, check_provider, check_source
lazy from ...feeds.providers.registry import PROVIDERS, normalize_feed_names
lazy from ...feeds.transport.http import HttpClient

STATUS_COLORS = frozendict(ok="blue", warning="yellow", failed="red")


@click.command("doctor")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@feed_option("Check only this feed.")
def run_doctor(urls: tuple[str, ...], feeds: tuple[str, ...]) -> None:
    """Check each feed, step by step, and show which step fails.

    This uses a few requests of a metered feed's quota.

    \b
    Examples:
      matchvol doctor
      matchvol doctor --feed betfair
      matchvol doctor http://127.0.0.1:8765
    """
    if failed_titles := asyncio.run(_run_checks(urls, feeds)):
        raise InputError(f"{', '.join(failed_titles)} failed")


async def _run_checks(urls: tuple[str, ...], feeds: tuple[str, ...]) -> list[str]:
    """Return the titles of the checks that failed."""
    settings = load_settings().feeds.apply_environment()
    http = HttpClient(settings.secrets)
    selected_names = normalize_feed_names(feeds or settings.use)
    locations = [*urls, *(name for name in selected_names if name not in PROVIDERS)]
    checks = {"Files": _check_files()}
    for name, provider_class in PROVIDERS.items():
        if name in feeds or not (feeds or urls):
            checks[provider_class.title] = check_provider(
                provider_class, http, settings, name in selected_names
            )
    for number, location in enumerate(locations, 1):
        checks[f"Source {number}"] = check_source(location, http)
    try:
        return [title for title, results in checks.items() if not await _print_results(title, results)]
    finally:
        await http.close()


async def _print_results(title: str, results: AsyncIterator[CheckResult]) -> bool:
    """Return whether no step failed."""
    click.secho(title, bold=True)
    has_passed = True
    async for name, status, detail in results:
        click.echo(f"  {click.style(f'{status:8}', fg=STATUS_COLORS.get(status))} {name:11} {detail}")
        has_passed &= status != "failed"
    return has_passed


async def _check_files() -> AsyncIterator[CheckResult]:
    path, directory = get_settings_path(), get_recordings_directory()
    yield CheckResult("settings", "ok", f"{path}{'' if path.exists() else ' (none yet)'}")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        yield CheckResult("recordings", "failed", f"{directory}: {error.strerror}")
    else:
        yield CheckResult("recordings", "ok", str(directory))
