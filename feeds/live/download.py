"""Builds a recording of a finished match from price history and score history."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ...model.errors import InputError
from ...model.ticks import Phase, Tick
from ..providers.base import Provider
from ..providers.listing import MAX_MATCH_SECONDS, Listing, MatchedListing, get_typical_duration
from ..storage.recorder import get_recording_path
from ..storage.recording import write_recording
from ..transport.errors import FeedError
from ..transport.retry import retry_with_timeout
from .history import HISTORY_LEAD_SECONDS, fetch_histories
from .merge import UpdateMerger
from .recording import add_name_suffix


async def download_match(
    listing: Listing, prices: Provider, scores: Provider, path: Path | None, warn: Callable[[str], None]
) -> Path:
    """Write the recording to `path`, or a default path, and return that. `scores` may fail."""
    kickoff, stage = listing.match.kickoff, listing.get_stage(time.time())
    if kickoff is None or stage != "finished":
        reason = "was postponed" if stage == "postponed" else "has not finished; `matchvol watch` follows it"
        raise InputError(f"{listing.title} {reason}")
    if path and path.exists():
        raise InputError(f"{path} already exists; choose another name")
    if not (price_listing := await _load_listing(prices, listing, warn)):
        raise InputError(f"{prices.title} does not list {listing.title}")
    listings, score_error = {prices: price_listing}, None
    try:
        if score_listing := await _load_listing(scores, listing, warn):
            listings[scores] = score_listing
    except FeedError as error:
        score_error = error

    end = min(kickoff + MAX_MATCH_SECONDS, time.time())
    histories, failures = await fetch_histories(listings, kickoff - HISTORY_LEAD_SECONDS, end)
    if prices in failures:
        raise InputError(f"could not fetch the price history of {listing.title}: {failures[prices]}")
    origin = f"{prices.title}'s price history"
    if histories.get(scores.name):
        origin += f" and {scores.title}'s timeline"
    else:
        cause = score_error or failures.get(scores) or f"{scores.title} has no timeline of the match"
        warn(f"{cause}; the score and clock will be inferred")
        end = kickoff + get_typical_duration(listing.match.sport)  # prices continue for hours after it
        histories[prices.name] = [update for update in histories[prices.name] if (update.time or 0.0) <= end]
    ticks = UpdateMerger([scores.name, prices.name]).merge_history(histories)
    if not ticks:
        raise InputError(f"{prices.title} has no price history for {listing.title}")
    if ticks[-1].phase is not Phase.FULL_TIME:
        ticks.append(Tick((ticks[-1].time or 0.0) + 1, phase=Phase.FULL_TIME))

    match = replace(listing.match, provenance=f"Rebuilt from {origin}")
    path = path or add_name_suffix(get_recording_path(match), "history")  # never a live recording's name
    try:
        write_recording(path, match, ticks)
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None
    return path


async def _load_listing(
    provider: Provider, listing: Listing, warn: Callable[[str], None]
) -> MatchedListing | None:
    """Find `listing` in `provider`, and load its markets."""
    matched: MatchedListing | None = MatchedListing(listing, False)
    if provider.name != listing.feed:
        find_listing = partial(provider.find_listing, listing.match, listing.league)
        matched = await retry_with_timeout(provider.http, find_listing, warn)
    if matched:
        await retry_with_timeout(provider.http, partial(provider.load_markets, matched.listing), warn)
    return matched
