"""Lists the matches of the selected feeds, and resolves the user's search text to matches."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, partial

from msgspec.structs import replace

from ...model.errors import InputError
from ..names.leagues import LEAGUES, League
from ..names.text import clean_text
from ..providers.base import PartialListingError, Provider, format_league_failures
from ..providers.listing import DAY, HOUR, Listing, ListingQuery
from ..providers.registry import is_source_url
from ..transport.errors import FeedError
from ..transport.retry import retry_with_timeout
from .selection import Rank, choose_listing, find_league, rank_listing, select_best_listings

DEFAULT_LOOKBACK_SECONDS = 6 * HOUR
DEFAULT_LOOKAHEAD_SECONDS = 30 * HOUR
EXTENDED_SEARCH_SECONDS = 8.0 * DAY

type TimeWindow = tuple[float, float]


class MatchNotFoundError(InputError):
    pass


class MatchSearch:
    """One search. A league that fails is left out, with a warning."""

    def __init__(self, prices: Sequence[Provider], scores: Provider, warn: Callable[[str], None]) -> None:
        self._price_providers, self._score_provider = prices, scores
        self._warn = cache(warn)  # each message once

    async def list_matches(self, text: str, league_names: Sequence[str], window: TimeWindow) -> list[Listing]:
        _reject_urls([*text.split(), *league_names])
        listings = await self._fetch_listings(text, [_parse_league(name) for name in league_names], window)
        if text:
            ranks = {listing: rank_listing(text, listing) for listing in listings}
            has_exact_match = any(rank >= Rank.WHOLE_WORDS for rank in ranks.values())
            min_rank = Rank.WHOLE_WORDS if has_exact_match else Rank.PARTIAL
            listings = [listing for listing in listings if ranks[listing] >= min_rank]
        return await self._add_scores(listings)

    async def resolve_names(self, names: Sequence[str], is_past: bool, day: date | None) -> list[Listing]:
        """If `names` together identify one match, return that, so that `man city` needs no quotes."""
        _reject_urls(names)
        text, windows = " ".join(names), _build_windows(is_past, day)
        if len(names) == 1 or find_league(text):
            return await self._resolve_name(text, windows, is_past)
        nearby = await self._fetch_listings(text, (), windows[0])
        # If each name is complete by itself, the extended search for the joined text is unnecessary.
        are_separate = all(
            find_league(name) or any(rank_listing(name, listing) >= Rank.FULL_NAME for listing in nearby)
            for name in names
        )
        if select_best_listings(text, nearby) or not are_separate:
            with suppress(MatchNotFoundError):
                return await self._resolve_name(text, windows, is_past)
        return [listing for name in names for listing in await self._resolve_name(name, windows, is_past)]

    async def _resolve_name(self, name: str, windows: Sequence[TimeWindow], is_past: bool) -> list[Listing]:
        now, league, candidates = time.time(), find_league(name), []
        stages = ("finished",) if is_past else ("live", "upcoming")
        for window in windows:
            listings = await self._fetch_listings("" if league else name, [league] if league else (), window)
            candidates = await self._add_scores(listings if league else select_best_listings(name, listings))
            in_stage = [listing for listing in candidates if listing.get_stage(now) in stages]
            if league and in_stage:
                return in_stage
            # For a watch, a match that has just ended remains a candidate: it plays from its history.
            candidates = in_stage if is_past and in_stage else candidates
            if (
                not league
                and (in_stage or not is_past)
                and any(_is_conclusive_match(name, c) for c in candidates)
            ):
                break
        if league or not candidates:
            period, flag = ("in those days", " --past") if is_past else ("in the coming week", "")
            hint = f"`matchvol matches{flag}` lists the matches"
            raise MatchNotFoundError(f"no match fits '{clean_text(name)}' {period}; {hint}")
        return [choose_listing(name, candidates, now)]

    async def _fetch_listings(
        self, text: str, leagues: Sequence[League], window: TimeWindow
    ) -> list[Listing]:
        """Use the first provider that responds. The others are joined when a match is watched."""
        listings: list[Listing] = []
        for provider in self._price_providers:
            include_others = not leagues and (bool(text) or provider.lists_all_leagues)
            query = ListingQuery(*window, tuple(leagues) or LEAGUES, include_others, text)
            try:
                listings = await retry_with_timeout(
                    provider.http, partial(provider.list_matches, query), self._warn
                )
            except PartialListingError as error:
                self._warn(str(error))
                listings = error.listings
            except FeedError as error:
                if provider is self._price_providers[-1]:
                    raise
                self._warn(str(error))
                continue
            break
        codes = {league.code for league in leagues}
        return sorted((each for each in listings if not codes or each.league in codes), key=_get_sort_key)

    async def _add_scores(self, listings: list[Listing]) -> list[Listing]:
        """A price feed reports the phase late, and usually has no score."""
        provider, now = self._score_provider, time.time()
        failures: dict[str, FeedError] = {}

        async def add_score(listing: Listing) -> Listing:
            if not listing.league or (listing.match.kickoff or now) >= now:
                return listing
            try:
                async with asyncio.timeout(provider.http.timing.score_lookup_timeout):
                    matched = await provider.find_listing(listing.match, listing.league)
            except (FeedError, TimeoutError) as error:
                cause = error if isinstance(error, FeedError) else FeedError(f"{provider.title} timed out")
                failures[listing.match.league or listing.league] = cause
                return listing
            if not matched or not (other := matched.listing).phase:
                return listing
            score = other.score and (other.score[::-1] if matched.is_swapped else other.score)
            return replace(listing, phase=other.phase, score=score, minute=other.minute)

        results = await asyncio.gather(*map(add_score, listings))
        if failures:
            self._warn(f"no scores for {format_league_failures(failures)}")
        return results


def _reject_urls(names: Sequence[str]) -> None:
    """Search text is sent to the providers and quoted in errors, and a URL may contain a password."""
    if any(map(is_source_url, names)):
        raise InputError("expected a team, a league or a Polymarket link, got a URL of another site")


def _is_conclusive_match(name: str, listing: Listing) -> bool:
    """Whether the match is close enough to `name` that a later window can't have a better one."""
    return rank_listing(name, listing) >= (Rank.WHOLE_WORDS if listing.league else Rank.FULL_NAME)


def _build_windows(is_past: bool, day: date | None) -> list[TimeWindow]:
    """Return the kick-off windows to search in order. The first is faster, and usually sufficient."""
    if day:
        midnight = datetime(day.year, day.month, day.day)
        return [(midnight.timestamp(), (midnight + timedelta(1)).timestamp())]
    now = time.time()
    if is_past:
        return [(now - 2 * DAY, now), (now - EXTENDED_SEARCH_SECONDS, now)]
    start = now - DEFAULT_LOOKBACK_SECONDS
    return [(start, now + DEFAULT_LOOKAHEAD_SECONDS), (start, now + EXTENDED_SEARCH_SECONDS)]


def _parse_league(name: str) -> League:
    if league := find_league(name):
        return league
    codes = ", ".join(f"{league.code} ({league.name})" for league in LEAGUES)
    raise InputError(f"there is no league called '{clean_text(name)}'; the leagues are {codes}")


def _get_sort_key(listing: Listing) -> tuple[int, str, float, str]:
    codes = [league.code for league in LEAGUES] + [""]
    return codes.index(listing.league), listing.match.league, listing.match.kickoff or 0.0, listing.title
