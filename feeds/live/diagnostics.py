"""Checks a feed one step at a time, without retries, to show which step fails."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Literal, NamedTuple

from ...model.errors import InputError
from ...model.sports import FOOTBALL
from ..names.leagues import LEAGUES
from ..names.text import clean_text
from ..providers.base import PartialListingError, Provider, Subscription, has_usable_market
from ..providers.credentials import FeedSettings
from ..providers.health import FeedHealth
from ..providers.listing import STAGES, Listing, ListingQuery
from ..providers.registry import create_tick_source
from ..transport.errors import FeedError, NoUsableMarketError, wrap_parse_errors
from ..transport.http import HttpClient
from .history import HISTORY_LEAD_SECONDS
from .search import DEFAULT_LOOKAHEAD_SECONDS, DEFAULT_LOOKBACK_SECONDS

HISTORY_TIMEOUT_SECONDS = 10.0

type CheckStatus = Literal["ok", "warning", "failed", "skipped"]


class CheckResult(NamedTuple):
    name: str
    status: CheckStatus
    detail: str


class _FailFastHealth(FeedHealth):
    def record_failure(self, error: FeedError, retry_at: float | None = None) -> None:
        raise error


async def check_provider(
    provider_class: type[Provider], http: HttpClient, settings: FeedSettings, is_required: bool
) -> AsyncIterator[CheckResult]:
    """Yield a result for each step up to the first failure. A missing account fails only if `is_required`."""
    step = "account"
    try:
        with wrap_parse_errors(provider_class.title):
            provider = provider_class(http, settings)
            yield CheckResult(step, "ok", "found" if provider.required_settings else "none needed")

            step, now = "matches", time.time()
            listings, problem = await _list_matches(provider, now)
            yield CheckResult(step, "warning" if problem else "ok", f"{len(listings)} listed{problem}")
            if not listings:
                yield CheckResult("markets", "skipped", "there is no match to check")
                return
            # Prefer football, which has the most markets and a score provider.
            listing = min(listings, key=lambda x: (STAGES.index(x.get_stage(now)), x.match.sport != FOOTBALL))

            step = "markets"
            await provider.load_markets(listing)
            step = "prices" if provider.has_prices else "score"
            yield await _check_update(step, provider, listing)
            if result := await _check_socket("socket", provider, listing):
                yield result
            if provider.has_history:
                step, start = "history", now - HISTORY_LEAD_SECONDS
                updates = await provider.fetch_history(listing, start, now, HISTORY_TIMEOUT_SECONDS)
                yield CheckResult(step, "ok", f"{len(updates)} updates in the last ten minutes")
            if listing.match.sport == FOOTBALL and (score_provider := provider.create_score_provider()):
                step = "score"
                result = await _check_socket(step, score_provider, listing)
                yield result or await _check_update(step, score_provider, listing)
            if provider.quota is not None:
                yield CheckResult("quota", "ok", f"{provider.quota:,} left")
    except InputError as error:
        yield CheckResult(step, "skipped" if step == "account" and not is_required else "failed", str(error))


async def check_source(location: str, http: HttpClient) -> AsyncIterator[CheckResult]:
    try:
        source = create_tick_source(location, http)
        batch = await source.read_batch(None)
    except InputError as error:
        yield CheckResult("ticks", "failed", str(error))
        return
    teams = f" of {source.match.home} v {source.match.away}" if source.match else ""
    problem = clean_text(source.health.note)
    yield CheckResult("ticks", "failed" if problem else "ok", problem or f"{len(batch.ticks)}{teams}")


async def _list_matches(provider: Provider, now: float) -> tuple[list[Listing], str]:
    """Return the listings, and a text to append about any leagues that failed."""
    # ESPN takes a request for each league and day, so it is checked on a sample of the leagues.
    leagues = LEAGUES if provider.has_prices else (*LEAGUES[:3], *LEAGUES[-2:])
    start, end = now - DEFAULT_LOOKBACK_SECONDS, now + DEFAULT_LOOKAHEAD_SECONDS
    try:
        return await provider.list_matches(ListingQuery(start, end, leagues, provider.lists_all_leagues)), ""
    except PartialListingError as error:
        return error.listings, f"; {error}"


async def _check_socket(step: str, provider: Provider, listing: Listing) -> CheckResult | None:
    """A failure is only a warning, since a watch falls back to polling."""
    try:
        detail = await provider.check_socket(listing)
    except FeedError as error:
        return CheckResult(step, "warning", f"{error}; a watch continues without this socket")
    return CheckResult(step, "ok", detail) if detail else None


async def _check_update(step: str, provider: Provider, listing: Listing) -> CheckResult:
    health = _FailFastHealth(provider.title)
    async with aclosing(provider.stream_updates(Subscription(listing, health, lambda: False))) as updates:
        update = await anext(updates)
    if health.updated_at is None:
        return CheckResult(step, "skipped", f"no data for {listing.title} now")
    if not provider.has_prices:
        state = filter(None, ("-".join(map(str, update.score or ())), update.phase))
        return CheckResult(step, "ok", " ".join((f"{listing.title}:", *state)))
    if not has_usable_market(update):
        raise NoUsableMarketError(provider.title, listing.title, "its response has no prices")
    price_count = sum(bool(quote.back or quote.lay) for book in update.books for quote in book.quotes)
    suffix = ", delayed" if any(book.delayed for book in update.books) else ""
    detail = f"{listing.title}: {price_count} prices in {len(update.books)} books{suffix}"
    return CheckResult(step, "ok" if price_count else "skipped", detail)
