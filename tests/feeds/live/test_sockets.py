import json
import random

import pytest

from matchvol.feeds.providers.health import EndReason
from matchvol.feeds.providers.polymarket.market_socket import get_market_socket_url
from matchvol.feeds.source import open_source
from matchvol.model.ticks import Phase
from tests.feeds.fakes import Game
from tests.feeds.fakes.sockets import FakeSockets
from tests.feeds.fakes.watching import WatchReader, index_quotes, wait_until


@pytest.fixture
def sockets(services):
    with FakeSockets(services) as fakes:
        yield fakes


@pytest.fixture
def game(services):
    return services.add_game(Game(history=False))


def get_token_id(game, result="home"):
    return f"{game.id}:{(result,)}"


def get_home_quote(tick):
    return index_quotes(tick)["match-odds home"]


async def start_watch(live, name="arsenal"):
    reader = await WatchReader.start(live, name)
    await reader.read_until(lambda tick: reader.get_feed_health("Polymarket").is_pushed)
    return reader


async def read_until_synchronized(reader, sockets, token_id):
    """The oracle is the stand-in's own book."""
    book = sockets.get_book(token_id)
    expected = [
        [
            (1 / price, round(price * size, 2))
            for price, size in sorted(book[side].items(), reverse=side == "BUY")[:5]
        ]
        for side in ("SELL", "BUY")
    ]

    def list_levels(quote):
        return [
            [(quote.back, quote.back_size), *quote.back_depth],
            [(quote.lay, quote.lay_size), *quote.lay_depth],
        ]

    await reader.read_until(lambda tick: list_levels(get_home_quote(tick)) == expected)


async def test_a_burst_is_coalesced_and_the_replay_is_exact(services, sockets, game, create_live):
    reader, token_id, rng = await start_watch(create_live()), get_token_id(game), random.Random(1)
    services.choose_fault = lambda request: 500 if "/books" in request.path else None
    for _ in range(500):
        side, prices = rng.choice([("BUY", range(20, 29)), ("SELL", range(71, 80))])
        sockets.change_level(token_id, side, rng.choice(prices) / 100, rng.choice([0, rng.randint(1, 999)]))
    sockets.change_level(token_id, "BUY", 0.451, 7)
    await read_until_synchronized(reader, sockets, token_id)
    assert "Polymarket: socket" in reader.health.describe(0)
    await reader.watch.close()
    assert len(await reader.read_to_end()) < 100
    assert list(open_source(reader.health.recording_path, warn=pytest.fail).ticks) == reader.ticks


@pytest.mark.parametrize("fault", ["best price", "sequence number", "epoch"])
async def test_a_missed_change_is_repaired_by_subscribing_again(services, sockets, game, create_live, fault):
    sockets.sequence_numbers = None if fault == "best price" else {}
    reader, token_id = await start_watch(create_live()), get_token_id(game)
    services.choose_fault = lambda request: 500 if "/books" in request.path else None
    bids = sockets.get_book(token_id)["BUY"]
    sockets.change_level(token_id, "BUY", max(bids) if fault == "best price" else min(bids), 0, is_sent=False)
    if fault == "epoch":
        sockets.epoch, sockets.sequence_numbers = "second", {}
    sockets.change_level(token_id, "SELL", 0.9, 11)
    await read_until_synchronized(reader, sockets, token_id)
    await wait_until(lambda: {"operation": "subscribe", "assets_ids": [token_id]} in sockets.requests)


async def test_polling_takes_over_from_a_frozen_socket_until_it_sends_a_move(sockets, game, create_live):
    reader, token_id = await start_watch(create_live()), get_token_id(game)
    health, sockets.is_frozen = reader.get_feed_health("Polymarket"), True
    sockets.change_level(token_id, "BUY", max(sockets.get_book(token_id)["BUY"]), 0)
    await read_until_synchronized(reader, sockets, token_id)
    await wait_until(lambda: health.socket_error == "missed a move" and "polling" in health.describe(0))
    sockets.is_frozen = False
    await wait_until(lambda: sockets.change_level(token_id, "BUY", 0.01, 5) or health.is_pushed)


async def test_a_refusal_or_a_drop_falls_back_to_polling_and_is_retried(sockets, game, create_live):
    sockets.refusal_status = 403
    reader = await WatchReader.start(create_live())
    health = reader.get_feed_health("Polymarket")
    await reader.read_until(lambda tick: "403" in health.socket_error and health.transport == "polling")
    sockets.refusal_status = None
    await wait_until(lambda: health.is_pushed and not health.socket_error)
    sockets.refusal_status = 503
    sockets.drop_connections()
    await wait_until(lambda: not health.is_pushed)
    sockets.change_level(get_token_id(game), "BUY", 0.451, 7)
    await read_until_synchronized(reader, sockets, get_token_id(game))
    assert not health.error


async def test_a_connection_that_answers_no_heartbeat_is_replaced(sockets, game, create_live):
    sockets.answers_pings = False
    await WatchReader.start(create_live(heartbeat_timeout=0.2))
    await wait_until(lambda: sum("type" in request for request in sockets.requests) > 1)
    assert "PING" in sockets.requests


async def test_a_suspension_inside_a_burst_gets_a_tick(sockets, game, create_live):
    reader = await start_watch(create_live(time_scale=10))
    token_ids = [get_token_id(game, result) for result in ("home", "draw", "away")]
    levels = [
        (key, side, price)
        for key in token_ids
        for side, prices in sockets.get_book(key).items()
        for price in prices
    ]
    for size in (0, 9):
        for level in levels:
            sockets.change_level(*level, size)
    await reader.read_until(lambda tick: not any(quote.back or quote.lay for quote in tick.books[0].quotes))
    await read_until_synchronized(reader, sockets, token_ids[0])


async def test_malformed_messages_are_counted_and_other_types_are_ignored(sockets, game, create_live):
    reader, token_id = await start_watch(create_live()), get_token_id(game)
    trade = {"event_type": "last_trade_price", "asset_id": token_id, "price": "0.1", "size": "5"}
    for frame in ("{", json.dumps([trade, {"event_type": "book", "bids": 1}]), "[]", "PONG"):
        sockets.send_market_frame(token_id, frame)
    sockets.change_level(token_id, "BUY", 0.451, 7)
    await read_until_synchronized(reader, sockets, token_id)
    await wait_until(lambda: reader.health.drop_summary == "dropped 2 malformed messages")


async def test_a_matchday_shares_connections_of_at_most_200_tokens(services, sockets, create_live):
    services.games += [Game(f"Home{number}x", f"Away{number}x", history=False) for number in range(8)]
    live = create_live(time_scale=10)
    watches = [await live.watch(listing, record=False) for listing in await live.resolve(["epl"])]
    await wait_until(lambda: all(watch.health.feeds[0].is_pushed for watch in watches))
    assert (
        sorted(map(len, sockets.subscriptions.values())) == [40, 200] and len(sockets.sports_connections) == 1
    )
    await live.close()
    await wait_until(lambda: not sockets.subscriptions and not sockets.sports_connections)


async def test_captured_frames_give_the_captured_best_prices(services, sockets, game, create_live, shared):
    text = (shared / "feeds/samples/polymarket/socket_market_book_and_changes.json").read_text()
    reader, token_id = await start_watch(create_live()), get_token_id(game)
    services.choose_fault = lambda request: 500 if "/books" in request.path else None
    capture = json.loads(text.replace(json.loads(text)["snapshot"]["asset_id"], token_id))
    sockets.send_market_frame(token_id, json.dumps([capture["snapshot"], *capture["updates"]]))
    quote = get_home_quote(await reader.read_until(lambda tick: get_home_quote(tick).back == 1 / 0.209))
    assert (quote.lay, quote.lay_depth[0], reader.health.drop_summary) == (1 / 0.176, (1 / 0.175, 175.0), "")


@pytest.mark.parametrize("espn_fault", ["refusal", "no listing"])
async def test_the_sports_socket_gives_the_score_without_espn(
    services, sockets, game, create_live, espn_fault
):
    game.on_espn = espn_fault == "refusal"
    services.choose_fault = lambda request: 403 if game.on_espn and "/espn" in request.path else None
    reader = await start_watch(create_live(time_scale=10))
    await wait_until(lambda: sockets.sports_connections)
    for frame in ("ping", '{"leagueAbbreviation": "atp", "score": "6-1, 2-0"}'):
        sockets.send_sports_frame(frame)
    for score in ("0-0", "1-0", "1-1"):
        sockets.send_score(game, score=score)
    tick = await reader.read_until(lambda tick: tick.score == (1, 1))
    assert (int(tick.minute), tick.period, tick.phase) == (30, 1, Phase.PLAYING)
    assert [*dict.fromkeys(tick.score for tick in reader.ticks if tick.score)] == [(0, 0), (1, 0), (1, 1)]
    assert "Polymarket scores" in reader.health.describe(0) and "inferred" not in reader.health.describe(0)
    sockets.send_score(game, score="2-1", period="ET", elapsed="97")
    sockets.send_score(game, score="2-1", period="FT", elapsed="", live=False, ended=True)
    assert (await reader.read_to_end())[-1].score == (1, 1)  # the markets settle on the 90 minutes
    assert reader.health.end_reason == EndReason.FULL_TIME and "pong" in sockets.requests


async def test_a_change_of_score_feed_does_not_repeat_a_goal(services, sockets, game, create_live):
    reader = await start_watch(create_live())
    await wait_until(lambda: sockets.sports_connections)
    sockets.send_score(game)
    game.add_goal("home")
    await reader.read_until(lambda tick: tick.score == (1, 0))
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    tick = await reader.read_until(lambda tick: not reader.get_feed_health("Polymarket scores").is_standby)
    sockets.send_score(game, score="1-1")
    await reader.read_until(lambda tick: tick.score == (1, 1))
    assert {each.score for each in reader.ticks if each.time >= tick.time} <= {(1, 0), (1, 1)}


async def test_an_end_that_was_missed_is_taken_from_gamma(sockets, game, create_live):
    game.on_espn = False
    reader = await start_watch(create_live(time_scale=10))
    await wait_until(lambda: sockets.sports_connections)
    sockets.send_score(game)
    await reader.read_until(lambda tick: tick.score)
    game.status = "finished"
    sockets.drop_connections()
    assert (await reader.read_to_end())[-1].phase is Phase.FULL_TIME


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"POLYMARKET": "http://127.0.0.1:1/base/"}, "ws://127.0.0.1:1/base/ws/market"),
        ({"CLOB": "https://localhost:1"}, "wss://localhost:1/ws/market"),
        ({"POLYMARKET": "http://127.0.0.1:1", "POLYMARKET_SOCKET": "ws://127.0.0.1:2"}, "ws://127.0.0.1:2"),
    ],
)
def test_a_socket_follows_the_service_s_address(monkeypatch, variables, expected):
    for name, url in variables.items():
        monkeypatch.setenv(f"MATCHVOL_{name}_URL", url)
    assert get_market_socket_url() == expected
