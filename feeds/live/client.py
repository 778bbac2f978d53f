"""The entry point of the live feeds."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self, cast

from ...model.sports import FOOTBALL
from ..directories import get_recordings_directory
from ..providers.base import Provider
from ..providers.credentials import FeedSettings
from ..providers.espn.provider import EspnProvider
from ..providers.file_tail import FileTailSource
from ..providers.listing import Listing
from ..providers.polymarket.provider import PolymarketProvider
from ..providers.polymarket.wallet import WalletClient
from ..providers.registry import PROVIDERS, create_tick_source, is_url_or_path, normalize_feed_names
from ..providers.tick_source import TickSource
from ..providers.url import UrlSource
from ..transport.http import HttpClient
from ..transport.timing import DEFAULT_TIMING, Timing
from .aggregator import FeedAggregator
from .download import download_match
from .holdings import WalletUpdate, stream_wallet_updates
from .search import DEFAULT_LOOKAHEAD_SECONDS, DEFAULT_LOOKBACK_SECONDS, MatchSearch
from .watch import TickProducer, Watch


class Live:
    """Owns the HTTP client and the providers. All the watches of one `Live` share their requests.

        async with Live(settings.feeds, ["polymarket", "betfair"]) as live:
            [listing] = await live.resolve(["arsenal"])  # or choose from `await live.listings()`
            watch = await live.watch(listing)
            tracker = Tracker(watch.match, settings.model)
            async for tick in watch:
                snapshot = tracker.update(tick)
                print(*(feed.describe(time.time()) for feed in watch.health.feeds))

    The constructor sends no request. Methods raise InputError, with a message for the user. A watch that
    has started reports failures in its `health` instead. Leaving the block closes every watch.

    `feeds` are the values of `--feed`, and default to `settings.use`. The first lists the matches, and ESPN
    is always added for the score. `warn` receives messages about retries and missing data. `timing` sets the
    timeouts, and scales the intervals.
    """

    def __init__(
        self,
        settings: FeedSettings | None = None,
        feeds: Sequence[str] = (),
        *,
        warn: Callable[[str], None] = lambda message: None,
        timing: Timing = DEFAULT_TIMING,
    ) -> None:
        self._settings = (settings or FeedSettings()).apply_environment()
        self._http, self._warn = HttpClient(self._settings.secrets, timing), warn
        names = normalize_feed_names(feeds or self._settings.use)
        self._locations = [name for name in names if name not in PROVIDERS]
        classes = (PROVIDERS[name] for name in names if name in PROVIDERS)
        self._price_classes = [each for each in classes if each.has_prices] or [PolymarketProvider]
        self._providers: dict[type[Provider], Provider] = {}
        self._open_sources: dict[str, TickSource] = {}  # by location, from `resolve` until `watch`
        self._watches: list[Watch] = []
        address = self._settings.polymarket_wallet
        self._wallet = WalletClient(self._http, address) if address else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        for watch in self._watches:
            await watch.close()
        await self._http.close()

    @property
    def is_metered(self) -> bool:
        """Whether listing matches may use a quota."""
        return any(provider_class.is_metered for provider_class in self._price_classes)

    async def listings(
        self,
        words: str = "",
        leagues: Sequence[str] = (),
        *,
        back: float = DEFAULT_LOOKBACK_SECONDS,
        ahead: float = DEFAULT_LOOKAHEAD_SECONDS,
    ) -> list[Listing]:
        """Return the matches that start from `back` seconds ago to `ahead` seconds on, by league and time."""
        now = time.time()
        return await self._create_search().list_matches(words, leagues, (now - back, now + ahead))

    async def resolve(
        self, names: Sequence[str], *, past: bool = False, day: date | None = None
    ) -> list[Listing]:
        """Return the matches for `names`: teams, leagues, URLs and growing files.

        Raise AmbiguousMatchError, which has the candidates, if the user must choose.
        """
        locations = [] if past else [name for name in dict.fromkeys(names) if is_url_or_path(name)]
        listings = [await self._open_source(location) for location in locations]
        if words := [name for name in names if name not in locations]:
            listings += await self._create_search().resolve_names(words, past, day)
        return list({(listing.feed, listing.id): listing for listing in listings}.values())

    async def watch(self, listing: Listing, record: bool | Path = True, delay: float = 0.0) -> Watch:
        """Start a watch. Its ticks are those already recorded, then those from history, then live ones."""
        timing = self._http.timing
        producer: TickProducer
        if listing.feed in (UrlSource.kind, FileTailSource.kind):
            if listing.id not in self._open_sources:
                await self._open_source(listing.id)
            producer = self._open_sources.pop(listing.id)
            if record is True and isinstance(producer, FileTailSource):  # don't copy a recording
                record = producer.path.parent != get_recordings_directory().resolve()
        else:
            is_football = listing.match.sport == FOOTBALL
            providers = [each for each in self._watch_providers if is_football or not each.is_football_only]
            producer = FeedAggregator(listing, providers, timing)
        is_replay = isinstance(producer, TickSource) and producer.is_replay
        watch = Watch(listing.match, timing, delay=delay, has_own_clock=is_replay)
        await watch.start_producer(producer, record)
        self._watches = [*(other for other in self._watches if not other.health.end_reason), watch]
        return watch

    async def stream_wallet_updates(self, listing: Listing) -> AsyncIterator[WalletUpdate]:
        """Follow the holdings of `polymarket_wallet` in the match. Yield nothing if it is not set."""
        if self._wallet:
            async for update in stream_wallet_updates(
                listing, self._get_provider(PolymarketProvider), self._wallet
            ):
                yield update

    async def download(self, listing: Listing, path: Path | None = None) -> Path:
        """Build a recording of a finished match from Polymarket and ESPN, and return its path."""
        prices, scores = self._get_provider(PolymarketProvider), self._get_provider(EspnProvider)
        return await download_match(listing, prices, scores, path, self._warn)

    @cached_property
    def _watch_providers(self) -> list[Provider]:
        """In order of priority for the score."""
        prices = [self._get_provider(provider_class) for provider_class in self._price_classes]
        scores = filter(None, (provider.create_score_provider() for provider in prices))
        sources = (create_tick_source(location, self._http, self._settings) for location in self._locations)
        providers = [self._get_provider(EspnProvider), *scores, *prices, *sources]
        return sorted(providers, key=lambda provider: provider.is_fallback)

    def _get_provider[P: Provider](self, provider_class: type[P]) -> P:
        """Create providers on demand, so that watching a URL requires no account."""
        if provider_class not in self._providers:
            self._providers[provider_class] = provider_class(self._http, self._settings)
        return cast(P, self._providers[provider_class])

    def _create_search(self) -> MatchSearch:
        prices = [self._get_provider(provider_class) for provider_class in self._price_classes]
        return MatchSearch(prices, self._get_provider(EspnProvider), self._warn)

    async def _open_source(self, location: str) -> Listing:
        source = create_tick_source(location, self._http)
        match = await source.read_match(self._warn)
        self._open_sources[location] = source
        return Listing(source.kind, location, match)
