"""Fetches the past updates of a match from the providers that have a history."""

import asyncio
from collections.abc import Mapping

from ...model.ticks import Tick
from ..providers.base import Provider
from ..providers.listing import MatchedListing
from ..transport.errors import FeedError, wrap_parse_errors
from .merge import swap_sides

HISTORY_LEAD_SECONDS = 600.0  # before kick-off, from which prices are fetched


async def fetch_histories(
    listings: Mapping[Provider, MatchedListing], start: float, end: float, timeout: float | None = None
) -> tuple[dict[str, list[Tick]], dict[Provider, FeedError]]:
    """Return the updates from `start` to `end` by provider name, and the error of each that failed."""
    histories: dict[str, list[Tick]] = {}
    failures: dict[Provider, FeedError] = {}

    async def fetch_history(provider: Provider, matched: MatchedListing) -> None:
        try:
            async with asyncio.timeout(timeout and timeout + 1):  # time to return a partial result
                with wrap_parse_errors(provider.title):
                    updates = await provider.fetch_history(matched.listing, start, end, timeout)
            histories[provider.name] = list(map(swap_sides, updates)) if matched.is_swapped else updates
        except TimeoutError:
            failures[provider] = FeedError(f"{provider.title} timed out")
        except FeedError as error:
            failures[provider] = error

    await asyncio.gather(*(fetch_history(each, listings[each]) for each in listings if each.has_history))
    return histories, failures
