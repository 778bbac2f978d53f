import asyncio
import logging
import time

import pytest
from rich.pretty import pretty_repr

from matchvol.feeds.live import merge
from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.feeds.transport import endpoint
from matchvol.model.errors import InputError
from tests.feeds.fakes import FAULTS, KEYS, Game
from tests.feeds.fakes.watching import WatchReader, wait_until

POLL_PATHS = {
    "polymarket": ("Polymarket", "/books"),
    "betfair": ("Betfair", "/json-rpc"),
    "odds-api": ("The Odds API", "/odds-api/sports/soccer_epl/odds"),
    "api-football": ("API-Football", "/odds/live"),
}


@pytest.mark.parametrize("feed", POLL_PATHS)
async def test_a_watch_survives_every_fault(services, create_live, feed):
    game = services.add_game(Game(history=False))
    reader = await WatchReader.start(
        create_live(feed, time_scale=1000 if feed != "polymarket" else 300, read_timeout=0.5)
    )
    await reader.read_live_tick()
    name, path = POLL_PATHS[feed]
    health = reader.get_feed_health(name)
    services.inject_faults(
        path, *(fault for fault in FAULTS if feed == "polymarket" or fault not in ("huge", "bomb"))
    )
    text = await wait_until(lambda: health.error and health.describe(time.time()))
    assert " old · " in text and "retry in" in text

    await wait_until(lambda: not services.count_pending_faults())
    cleared_at = time.time()
    game.add_goal("away")
    await reader.read_until(lambda t: t.score == (0, 1) and (health.updated_at or 0) > cleared_at)
    assert not health.is_stopped


async def test_a_watch_respects_retry_after(services, create_live):
    services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    services.retry_after = "600"
    services.inject_faults("/books", 429)
    health = reader.get_feed_health("Polymarket")
    await wait_until(lambda: "429" in health.error)
    request_count, score_request_count = (
        len(services.get_requests("/books")),
        len(services.get_requests("/scoreboard")),
    )
    await wait_until(lambda: len(services.get_requests("/scoreboard")) > score_request_count + 4)
    assert len(services.get_requests("/books")) == request_count and health.retry_at > time.time() + 500


async def test_search_retries_transient_faults(services, create_live):
    services.add_game(Game())
    services.inject_faults("/keyset", 500, "html", "reset", 429)
    warnings = []
    assert len(await create_live(warn=warnings.append).resolve(["arsenal"])) == 1
    assert "retrying" in warnings[0]


async def test_a_stale_score_is_dropped(services, create_live, monkeypatch):
    monkeypatch.setattr(merge, "MAX_STATE_AGE_SECONDS", 0.3)
    services.add_game(Game(history=False)).add_goal("home")
    reader = await WatchReader.start(create_live())
    await reader.read_until(lambda tick: tick.score)
    services.choose_fault = lambda request: 500 if "/espn" in request.path else None
    tick = await reader.read_until(lambda tick: tick.score is None and reader.get_feed_health("ESPN").error)
    assert tick.books and (tick.minute, tick.phase) == (None, None)
    services.choose_fault = lambda request: None
    await reader.read_until(lambda tick: tick.score)
    assert reader.events == [("goal", "home")]


async def test_prices_of_a_failing_feed_keep_their_timestamp(services, create_live):
    game = services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    services.choose_fault = lambda request: 500 if "/books" in request.path else None
    await wait_until(lambda: reader.get_feed_health("Polymarket").error)
    game.add_goal("home")
    tick = await reader.read_until(lambda tick: tick.score == (1, 0))
    assert {book.time for book in tick.books} == {reader.get_feed_health("Polymarket").updated_at}


async def test_a_gap_after_a_suspend_is_filled_from_history(services, create_live, monkeypatch):
    game = services.add_game(Game(minute=10))
    reader = await WatchReader.start(create_live())
    suspended_at = (await reader.read_live_tick()).time
    game.minute = 30
    real_time = time.time
    game.add_goal("away", 20)
    monkeypatch.setattr(time, "time", lambda: real_time() + 1200)
    await reader.read_until(lambda tick: tick.time > suspended_at + 1190)
    # One tick a minute, except for the last five minutes, which the history does not have yet.
    assert len([tick for tick in reader.ticks if suspended_at + 60 < tick.time < suspended_at + 1140]) >= 13
    assert reader.events == [("goal", "away")]


@pytest.mark.parametrize(
    ("feed", "setting"),
    [
        ("betfair", "BETFAIR_PASSWORD"),
        ("betfair", "BETFAIR_APP_KEY"),
        ("odds-api", "ODDS_API_KEY"),
        ("api-football", "API_FOOTBALL_KEY"),
    ],
)
async def test_an_invalid_key_is_sent_once_and_never_displayed(
    services, create_live, monkeypatch, caplog, feed, setting
):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv(f"MATCHVOL_{setting}", "wrong-secret")
    live = create_live(feed)
    with pytest.raises(InputError, match=f"MATCHVOL_{setting}") as raised:
        await live.listings(leagues=["epl"])
    request_count = len(services.requests)
    with pytest.raises(InputError):
        await live.listings(leagues=["epl"])
    assert request_count == len(services.requests) <= 2
    assert "wrong-secret" not in str(raised.value) + caplog.text


async def test_a_missing_key_names_its_setting_before_any_request(services, create_live, monkeypatch):
    monkeypatch.setenv("MATCHVOL_ODDS_API_KEY", "")
    monkeypatch.delenv("ODDS_API_KEY", raising=False)
    with pytest.raises(InputError, match=r"odds_api_key under \[feeds\]"):
        await create_live("odds-api").listings()
    assert not services.requests
    assert (
        await create_live(
            "odds-api", settings=FeedSettings(odds_api_key=f" {KEYS['ODDS_API_KEY']}\n")
        ).listings()
        == []
    )


def test_settings_repr_omits_secrets():
    settings = FeedSettings(betfair_password="hunter2", odds_api_key="abc123")
    text = f"{settings} {settings!r} {pretty_repr(settings)}"
    assert "hunter2" not in text and "abc123" not in text and "polymarket" in text


async def test_an_exhausted_quota_stops_only_that_feed(services, create_live):
    services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live("polymarket", "odds-api", time_scale=400))
    await reader.read_until(lambda tick: any(book.venue == "pinnacle" for book in tick.books))
    services.odds_api.credits = 0
    health = reader.get_feed_health("The Odds API")
    await wait_until(lambda: health.is_stopped)
    stopped_at, request_count = time.time(), len(services.get_requests("/odds-api"))
    await reader.read_until(lambda tick: tick.time > stopped_at + 0.3)
    assert len(services.get_requests("/odds-api")) == request_count
    assert health.quota == 0 and "credits are spent" in health.error and not reader.health.end_reason


async def test_a_watch_fails_when_its_only_feed_exhausts_its_quota(services, create_live):
    services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live("api-football"))
    await reader.read_live_tick()
    services.api_football.calls_left = 0
    await reader.read_to_end()
    assert reader.health.has_failed and "midnight UTC" in reader.health.end_message


@pytest.mark.parametrize(("feed", "quota", "cost"), [("odds-api", 200, 3), ("api-football", 60, 1)])
async def test_polling_slows_so_that_a_small_quota_lasts_the_match(services, create_live, feed, quota, cost):
    game = services.add_game(Game(minute=10, history=False))
    services.odds_api.credits = services.api_football.calls_left = quota
    reader = await WatchReader.start(create_live(feed, time_scale=10))
    health = reader.get_feed_health(POLL_PATHS[feed][0])
    await wait_until(lambda: health.interval)
    quota_duration = health.interval * health.quota / cost
    assert 0 < time.time() + quota_duration - (game.kickoff + 115 * 60) < 20 * 60


async def test_a_metered_feed_is_polled_once_long_before_kickoff(services, create_live):
    services.add_game(Game(status="before", kickoff=time.time() + 7200))
    reader = await WatchReader.start(create_live("polymarket", "odds-api", time_scale=1000))
    await wait_until(
        lambda: len(services.get_requests("/books")) > 12 and reader.get_feed_health("The Odds API").note
    )
    assert len(services.get_requests("soccer_epl/odds")) == 1


async def test_close_leaks_no_task(services, create_live):
    services.add_game(Game(history=False))
    initial_tasks = asyncio.all_tasks()
    live = create_live("polymarket", "betfair")
    await (await WatchReader.start(live)).read_live_tick()
    await live.close()
    await wait_until(lambda: asyncio.all_tasks() == initial_tasks)


async def test_an_espn_403_leaves_the_prices_running_without_a_retry_storm(
    services, create_live, monkeypatch
):
    monkeypatch.setattr(endpoint, "DEFAULT_COOLDOWN_SECONDS", 1e6)  # so that it outlasts the test
    services.games += [Game(f"Home{n}x", f"Away{n}x", history=False) for n in range(5)]
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    warnings = []
    live = create_live(warn=warnings.append)
    readers = [WatchReader(await live.watch(listing)) for listing in await live.resolve(["epl"])]
    for reader in readers:
        assert (await reader.read_live_tick()).score is None
        assert reader.health.warnings == [
            "ESPN answered 403 Forbidden; the score is inferred from the prices"
        ]
    assert (len(readers), warnings) == (5, ["no scores for Premier League (ESPN answered 403 Forbidden)"])
    assert len(services.get_requests("/espn")) <= 2  # one for each day that the kick-off may be listed under


async def test_the_score_returns_when_espn_stops_answering_403(services, create_live):
    services.add_game(Game(history=False)).add_goal("away")
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    reader = await WatchReader.start(create_live())
    assert (await reader.read_live_tick()).score is None
    services.choose_fault = lambda request: None
    await reader.read_until(lambda tick: tick.score == (0, 1))
    assert reader.health.warnings == []


async def test_the_score_is_not_called_inferred_while_another_feed_has_it(services, create_live):
    services.add_game(Game(history=False))
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    reader = await WatchReader.start(create_live("betfair"))
    await reader.read_until(lambda tick: tick.score)
    await reader.read_live_tick()
    assert reader.health.warnings == ["ESPN answered 403 Forbidden"]


async def test_a_failed_history_request_is_reported_and_the_watch_continues(services, create_live):
    services.add_game(Game(minute=40))
    services.choose_fault = lambda request: 400 if "prices-history" in request.path else None
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    assert reader.health.warnings == ["no price history: Polymarket answered 400 Bad Request"]


async def test_books_without_prices_are_reported_as_no_usable_market(services, create_live):
    services.add_game(Game(history=False))
    services.canned_responses["/books"] = [{"renamed_id": "1", "levels": []}]
    reader = await WatchReader.start(create_live())
    await wait_until(lambda: reader.health.warnings == ["Polymarket: no usable market in its response"])
    services.canned_responses.clear()
    await reader.read_live_tick()
    assert reader.health.warnings == []


async def test_markets_of_an_unknown_version_are_reported_as_no_usable_market(services, create_live):
    services.add_game(Game(version="v3"))
    reader = await WatchReader.start(create_live())
    [warning] = await wait_until(lambda: reader.health.warnings)
    assert warning.startswith("Polymarket has no usable market for Arsenal FC v Chelsea FC")
