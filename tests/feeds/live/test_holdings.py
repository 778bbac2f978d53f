import json

import pytest

from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.model.sports import FOOTBALL
from matchvol.model.trading.position import settle_position
from tests.feeds.fakes import Game
from tests.feeds.fakes.wallet import ADDRESS, build_holding, serve_holdings


async def open_stream(create_live, *feeds, address=ADDRESS):
    live = create_live(*feeds, settings=FeedSettings(polymarket_wallet=address))
    [listing] = await live.resolve(["arsenal"])
    return live.stream_wallet_updates(listing)


@pytest.mark.parametrize("feed", ["polymarket", "betfair"])
async def test_holdings_become_trades(services, create_live, feed):
    game = services.add_game(Game(minute=30))
    rows = [
        build_holding(game, ("home",), 100, 0.4, entry_fees_usdc=1.2),
        build_holding(game, None, 50, 0.7, opposite_token_id=f"{game.id}:{('draw',)}"),
        build_holding(game, ("other", 3), 10, 0.1, event_id=f"{game.id}2"),
        build_holding(game, ("corners",), 10, 0.5),
        build_holding(game, ("away",), 0.05, 0.5),
    ]
    serve_holdings(services, rows)
    trades, warning = await anext(await open_stream(create_live, feed))
    profits = [settle_position(trades, score, FOOTBALL) for score in [(1, 0), (1, 1), (0, 3), (0, 4)]]
    assert profits == pytest.approx([payout - 41.2 - 35 - 1 for payout in (150, 0, 50, 60)])
    assert "1 left out" in warning


async def test_a_failed_poll_keeps_the_holdings_and_warns(services, create_live):
    rows = [build_holding(services.add_game(Game(minute=30)), ("home",), 100, 0.4)]
    serve_holdings(services, rows)
    stream = await open_stream(create_live)
    first = await anext(stream)
    services.inject_faults("/v2/positions", 500)
    assert await anext(stream) == (
        first.trades,
        "Wallet not updated: Polymarket answered 500 Internal Server Error",
    )
    rows[0]["avg_price"] = 40
    assert "without a valid" in (await anext(stream)).warning
    rows.clear()
    assert await anext(stream) == ([], "")


async def test_a_value_that_is_not_an_address_is_neither_sent_nor_shown(services, create_live):
    services.add_game(Game(minute=30))
    key = "0x" + "ab" * 32
    [update] = [update async for update in await open_stream(create_live, address=key)]
    assert "40 hexadecimal digits" in update.warning
    assert key not in json.dumps([update.warning, *(request.target for request in services.requests)])


async def test_no_request_is_sent_without_an_address(services, create_live):
    services.add_game(Game(minute=30))
    stream = await open_stream(create_live, address="")
    services.requests.clear()
    assert ([update async for update in stream], list(services.requests)) == ([], [])
