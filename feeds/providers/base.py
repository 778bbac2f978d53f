"""The one interface of a live feed: it lists matches, and streams the updates of each."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from async_lru import alru_cache
from msgspec.structs import replace

from ...model.sports import FOOTBALL
from ...model.ticks import Match, Phase, Tick
from ..names.leagues import LEAGUES, LEAGUES_BY_CODE
from ..transport.errors import FeedError, PartialResultError, RefusedError
from ..transport.http import HttpClient
from ..validation import MAX_KICKOFF_SHIFT_SECONDS, MAX_QUOTES
from .credentials import FeedSettings, describe_setting_location
from .health import FeedHealth
from .listing import DAY, Listing, ListingQuery, MatchedListing, find_matching_listing

MAX_STATE_AGE_SECONDS = 30.0  # an older score and clock are dropped, so that inference takes over
MAX_BOOK_AGE_SECONDS = 600.0  # older books are dropped
STALE_PRICE_AGE_SECONDS = 180.0  # an update whose newest book is older gets a note
MAX_QUOTES_PER_UPDATE = MAX_QUOTES // 4  # so that the updates of four price feeds fit in one tick
IN_PLAY_PHASES = (Phase.PLAYING, Phase.BREAK, Phase.EXTRA_TIME)
FINAL_PHASES = (Phase.FULL_TIME, Phase.POSTPONED)


@dataclass(eq=False)
class Subscription:
    listing: Listing
    health: FeedHealth  # the provider keeps it current
    has_started: Callable[[], bool]  # whether any feed has reported the match in play

    def get_time_to_kickoff(self, now: float) -> float:
        is_pending = self.listing.phase in (None, Phase.BEFORE) and not self.has_started()
        return max((self.listing.match.kickoff or now) - now, 0.0) if is_pending else 0.0


class PartialListingError(PartialResultError):
    """Some leagues could not be listed. `failures` has their errors by name, and `listings` the rest."""

    def __init__(self, listings: list[Listing], failures: Mapping[str, FeedError]) -> None:
        retry_after = max((error.retry_after for error in failures.values() if error.is_transient), default=0)
        super().__init__(f"could not list {format_league_failures(failures)}", retry_after=retry_after)
        self.listings, self.failures = listings, failures

    @property
    def is_transient(self) -> bool:
        return any(error.is_transient for error in self.failures.values())


class Provider(ABC):
    """An *update* is a Tick with the provider's whole state of a match: all books, and all events so far."""

    name: str  # for `--feed`
    title: str  # for display
    has_prices: ClassVar[bool] = True
    required_settings: ClassVar[tuple[str, ...]] = ()
    lists_all_leagues: ClassVar[bool] = False  # other leagues cost no request, so they are always listed
    is_metered: ClassVar[bool] = False
    has_history: ClassVar[bool] = False
    is_football_only: ClassVar[bool] = False
    is_fallback: ClassVar[bool] = False  # its score is used only when no other feed has one

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        self.http, self.settings = http, settings
        self.quota: int | None = None  # requests or credits left, as of the last response
        for setting in self.required_settings:
            if not getattr(settings, setting):
                raise RefusedError(f"{self.title} needs an account: set {describe_setting_location(setting)}")

    @abstractmethod
    async def list_matches(self, query: ListingQuery) -> list[Listing]: ...

    @abstractmethod
    def stream_updates(self, subscription: Subscription) -> AsyncGenerator[Tick]:
        """Yield the match's updates, each from `accept_update`, until the generator is closed.

        Record failures in `subscription.health` and retry. Raise only RefusedError.
        """

    def request_update(self, subscription: Subscription) -> bool:
        """Ask for an update ahead of schedule, and return whether one will follow."""
        return False

    async def load_markets(self, listing: Listing) -> None:  # noqa: B027
        """Fetch the match's markets. Called before `stream_updates`, and then once a minute."""

    async def fetch_history(
        self, listing: Listing, start: float, end: float, timeout: float | None
    ) -> list[Tick]:
        """Return the updates from `start` to `end` in order: all, or those fetched within `timeout`."""
        return []

    def create_score_provider(self) -> Provider | None:
        """Return a companion provider that has the scores of this provider's listings."""
        return None

    async def check_socket(self, listing: Listing) -> str:
        """Connect once, and return a description of the result; empty if the provider has no socket."""
        return ""

    def is_own_listing(self, listing: Listing) -> bool:
        return listing.feed == self.name

    async def find_listing(self, match: Match, league: str) -> MatchedListing | None:
        """Return this provider's listing of another provider's `match`. `league` is a code, or empty."""
        if match.kickoff is None:
            return None
        # Whole days, so that the matches of one day share a cached request.
        start = (match.kickoff - MAX_KICKOFF_SHIFT_SECONDS) // DAY * DAY
        end = ((match.kickoff + MAX_KICKOFF_SHIFT_SECONDS) // DAY + 1) * DAY - 1
        same_sport = (each for each in LEAGUES if each.sport == match.sport)
        leagues = (LEAGUES_BY_CODE[league],) if league else tuple(same_sport)
        include_others = match.sport == FOOTBALL and (self.lists_all_leagues or not league)
        query = ListingQuery(start, end, leagues, include_others, "" if league else match.home)
        return await self.search_for_match(match, query)

    async def search_for_match(self, match: Match, query: ListingQuery) -> MatchedListing | None:
        """Find `match` in the results of `query`. A failed league is an error only if it is not found."""
        try:
            return find_matching_listing(match, await self.list_matches(query))
        except PartialListingError as error:
            if matched := find_matching_listing(match, error.listings):
                return matched
            raise

    def cache_results[**P, T](
        self, fetch: Callable[P, Coroutine[Any, Any, T]], *, ttl_seconds: float
    ) -> Callable[P, Coroutine[Any, Any, T]]:
        """Wrap `fetch` so that calls with equal arguments share one request. Errors are not cached."""
        return alru_cache(maxsize=None, ttl=self.http.timing.scale_interval(ttl_seconds))(fetch)

    def validate_update(self, update: Tick) -> None:
        if sum(len(book.quotes) for book in update.books) > MAX_QUOTES_PER_UPDATE:
            raise FeedError(f"{self.title} lists over {MAX_QUOTES_PER_UPDATE:,} prices for one match")

    def accept_update(self, subscription: Subscription, update: Tick | None, received_at: float) -> Tick:
        """Record `update` in the subscription's health, and return it timestamped. None means no data."""
        health, received_at = subscription.health, round(received_at, 3)
        health.note = self._diagnose_update(subscription, update, received_at)
        if update:
            health.updated_at, health.is_delayed = received_at, any(book.delayed for book in update.books)
        return replace(update or Tick(None), time=received_at)

    def _diagnose_update(self, subscription: Subscription, update: Tick | None, now: float) -> str:
        """Return why `update` is unusable, or an empty string."""
        if update is None:
            is_expected = not self.has_prices and subscription.get_time_to_kickoff(now)
            return "" if is_expected else "no data for this match now"
        if self.has_prices and not has_usable_market(update):
            return "no usable market in its response"
        newest_time = max((book.time or now for book in update.books), default=now)
        return "its prices are over 3 minutes old" if now - newest_time > STALE_PRICE_AGE_SECONDS else ""


def has_usable_market(update: Tick) -> bool:
    """Whether some book has a price, or lacks one only because its market or the match is not open."""
    return update.phase in FINAL_PHASES or any(
        book.status != "open" or any(quote.back or quote.lay or quote.price for quote in book.quotes)
        for book in update.books
    )


async def gather_listings(requests: Iterable[tuple[str, Awaitable[list[Listing]]]]) -> list[Listing]:
    """Await `requests`, which are pairs of a league's name and a request for its listings.

    Raise PartialListingError if some fail, and the first error if all do. Duplicates are removed.
    """
    pairs = list(requests)
    results = await asyncio.gather(*(request for _, request in pairs), return_exceptions=True)
    listings: dict[str, Listing] = {}
    failures: dict[str, FeedError] = {}
    for (league_name, _), result in zip(pairs, results, strict=True):
        if isinstance(result, FeedError) and not isinstance(result, RefusedError):
            failures.setdefault(league_name, result)
        elif isinstance(result, BaseException):
            raise result
        else:
            for listing in result:
                listings.setdefault(listing.id, listing)
    if not failures:
        return list(listings.values())
    if any(isinstance(result, list) for result in results):
        raise PartialListingError(list(listings.values()), failures)
    raise next(iter(failures.values()))


def format_league_failures(failures: Mapping[str, FeedError]) -> str:
    """Group leagues by error: `La Liga, NFL (ESPN timed out)`."""
    names_by_message: dict[str, list[str]] = {}
    for league_name, error in failures.items():
        names_by_message.setdefault(str(error), []).append(league_name)
    return "; ".join(f"{', '.join(names)} ({message})" for message, names in names_by_message.items())
