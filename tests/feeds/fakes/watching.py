"""Fixtures and helpers for tests that watch the fakes. Import the fixtures into a conftest.py."""

import asyncio
import time

import pytest

from matchvol.feeds.live.client import Live
from matchvol.feeds.names.leagues import LEAGUES_BY_CODE
from matchvol.feeds.providers.listing import ListingQuery
from matchvol.feeds.transport.timing import Timing
from tests.feeds.fakes.services import FakeServices

TIMEOUT_SECONDS = 30  # long enough for a loaded machine


def create_timing(time_scale=100, **timeouts):
    """Return short intervals, and long timeouts so that a loaded machine does not change a result."""
    names = ("read", "short_retry", "score_lookup", "first_update", "price_refresh", "history")
    return Timing(time_scale=time_scale, **{f"{name}_timeout": TIMEOUT_SECONDS for name in names} | timeouts)


@pytest.fixture
def services():
    with FakeServices() as fakes:
        yield fakes


@pytest.fixture
async def create_live(services):
    """Return a factory of clients, which are closed after the test. `timing` goes to `create_timing`."""
    clients = []

    def create_client(*feeds, settings=None, warn=lambda message: None, **timing):
        clients.append(Live(settings, feeds, warn=warn, timing=create_timing(**timing)))
        return clients[-1]

    yield create_client
    for client in clients:
        await client.close()


async def wait_until(condition):
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (result := condition()):
            await asyncio.sleep(0.005)
    return result


class WatchReader:
    """Reads a watch on demand, and keeps the ticks read."""

    def __init__(self, watch):
        self.watch, self.health, self.ticks = watch, watch.health, []
        self._iterator = aiter(watch)

    @classmethod
    async def start(cls, live, *names, **options):
        [listing] = await live.resolve(names or ["arsenal"])
        return cls(await live.watch(listing, **options))

    async def read_until(self, condition):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            async for tick in self._iterator:
                self.ticks.append(tick)
                if condition(tick):
                    return tick
        raise AssertionError(f"the watch ended: {self.health}")

    async def read_live_tick(self):
        """Return the next tick with a back price, which a tick from history never has."""
        return await self.read_until(lambda tick: any(q.back for book in tick.books for q in book.quotes))

    async def read_to_end(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            self.ticks += [tick async for tick in self._iterator]
        return self.ticks

    @property
    def events(self):
        return [(event.kind, event.team) for tick in self.ticks for event in tick.events]

    def get_feed_health(self, name):
        return next(feed for feed in self.health.feeds if feed.name == name)


def index_quotes(tick, venue=None):
    """Return the quotes by market and selection, such as `total over 2.5`."""
    books = [book for book in tick.books if venue in (None, book.venue)]
    return {f"{book.market} {quote.bet.selection}": quote for book in books for quote in book.quotes}


def build_current_query(*codes):
    leagues = tuple(LEAGUES_BY_CODE[code] for code in codes or LEAGUES_BY_CODE)
    return ListingQuery(time.time() - 6 * 3600, time.time() + 3600, leagues)


async def fetch_one_update(provider, listing=None):
    """Return `listing`, by default the provider's only one, and its update."""
    if listing is None:
        [listing] = await provider.list_matches(build_current_query())
    await provider.load_markets(listing)
    return listing, (await provider.fetch_updates([listing])).get(listing.id)
