"""A corrupted response gives a FeedError or recordable ticks. FUZZ_ROUNDS sets the number of rounds."""

import json
import os
import random
import time
from contextlib import suppress

import httpx
import pytest
from msgspec.structs import replace

from matchvol.feeds.live.merge import UpdateMerger
from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.feeds.providers.polling import PollingProvider
from matchvol.feeds.providers.registry import PROVIDERS
from matchvol.feeds.providers.url import UrlSource
from matchvol.feeds.storage.recording import RecordingDecoder, RecordingEncoder
from matchvol.feeds.storage.schema import encode_match, encode_reply
from matchvol.feeds.transport.errors import FeedError
from matchvol.feeds.transport.http import USER_AGENT, HttpClient, Response
from matchvol.model.bets import HOME, Market
from matchvol.model.ticks import Book, Event, Match, Quote, Tick
from tests.feeds.fakes import Game
from tests.feeds.fakes.services import Request
from tests.feeds.fakes.watching import build_current_query, create_timing

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", 25))
EDGE_CASE_VALUES = (
    None, True, 0, -1, 1, 0.5, 51, 999, 1e308, -1e308, 10**30, "", "0", "-3", "nan", "inf", "1e999", "²",
    "x" * 5000, "\x1b[2J[red]", "\ud800", "a/b?c#", "999'+99'", "99:99", "0001-01-01T00:00:00+23:00",
    "9999-12-31T23:59:59Z", "2001-01-01T00:00:00Z", '["Yes"]', "home", "Draw", "60 - 1",
    [], [None], [[]], {}, {"id": {}},
)  # fmt: skip


def corrupt_value(value, rng, rate):
    if rng.random() < rate:
        return rng.choice(EDGE_CASE_VALUES)
    if isinstance(value, dict):
        return {key: corrupt_value(item, rng, rate) for key, item in value.items() if rng.random() > rate / 2}
    if isinstance(value, list):
        return [corrupt_value(item, rng, rate) for item in value + value[:1] * (rng.random() < rate)]
    return value


class CorruptingHttpClient(HttpClient):
    """Calls the stand-ins directly, which is much faster than through a socket."""

    def __init__(self, services, seed):
        super().__init__(timing=create_timing(1e6))
        self._services, self._rng = services, random.Random(seed)

    async def send_request(self, feed_title, method, url, **options):
        sent = httpx.Request(method, url, **options)
        sent.headers["User-Agent"] = USER_AGENT
        request = Request(sent.url.path, dict(sent.url.params), sent.headers, sent.read(), str(sent.url))
        try:
            status, body, headers = self._services.handle_request(request)
        except KeyError, ValueError:  # the request contains an id that was corrupted earlier
            status, body, headers = 400, {}, {}
        rate = self._rng.choice((0, 0.003, 0.02, 0.1))
        headers = {
            name: self._rng.choice((str(value), "nan", "-5", "1e300", "")) for name, value in headers.items()
        }
        return Response(
            status, httpx.Headers(headers), json.dumps(corrupt_value(body, self._rng, rate)).encode()
        )


def assert_recordable(match, ticks):
    lines = [encode_match(match) + b"\n", *map(RecordingEncoder().encode_line, ticks)]
    decoder = RecordingDecoder(pytest.fail)
    assert decoder.decode_ticks(b"".join(lines)) == ticks and decoder.match == match


async def check_provider(provider, league):
    """Check every listing's history and updates, and return the number of ticks."""
    tick_count = 0
    for listing in await provider.list_matches(build_current_query(league)):
        assert (listing.title + listing.match.league + listing.local_kickoff).isprintable()
        listing.format_state(now := time.time())
        await provider.load_markets(listing)
        merger, history = UpdateMerger(["feed"]), []
        with suppress(FeedError):
            history = await provider.fetch_history(listing, now - 500, now, None)
        ticks = merger.merge_history({"feed": history})
        updates = history[-1:]
        for source in (provider, provider.create_score_provider()):
            if not isinstance(source, PollingProvider):
                continue
            updates += [replace(tick, time=now) for tick in (await source.fetch_updates([listing])).values()]
        for update in updates:
            merger.add_update("feed", update)
            ticks.append(merger.build_tick(update.time))
        assert_recordable(listing.match, ticks)
        tick_count += len(ticks)
    return tick_count


@pytest.mark.parametrize("name", PROVIDERS)
async def test_corrupted_responses(services, name):
    incidents = [("corner", "away", 5), ("corner", "home", 6), ("red-card", "home", 60)]
    services.add_game(Game(minute=70, incidents=incidents)).add_goal("home", 10)
    services.add_game(Game("Chiefs", "Bills", "nfl", score=(7, 3), version="v2"))
    services.polymarket.history_rate_limit = 200, 0
    tick_count = 0
    for seed in range(ROUND_COUNT):
        provider = PROVIDERS[name](CorruptingHttpClient(services, seed), FeedSettings().apply_environment())
        with suppress(FeedError):
            tick_count += await check_provider(provider, "nfl" if seed % 3 == 0 else "epl")
    assert tick_count


async def test_corrupted_tick_json(services):
    book = Book("shop", Market.MATCH_ODDS, (Quote(HOME, 2.0, 2.1),))
    tick = Tick(1e9, (book,), (1, 0), 5.0, events=(Event("goal"),))
    services.canned_responses["/ticks"] = json.loads(encode_reply(Match(), [tick] * 3))
    tick_count = 0
    for seed in range(4 * ROUND_COUNT):
        source = UrlSource(CorruptingHttpClient(services, seed), f"{services.url}/ticks")
        with suppress(FeedError):
            batch = await source.read_batch(None)
            assert_recordable(source.match or Match(), batch.ticks)
            tick_count += len(batch.ticks)
    assert tick_count
