import asyncio
import time
from itertools import pairwise

import pytest

from matchvol.feeds.live import tick_queue
from matchvol.feeds.live.aggregator import FeedAggregator
from matchvol.feeds.live.watch import Watch
from matchvol.feeds.providers.base import Provider
from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.feeds.providers.health import EndReason
from matchvol.feeds.providers.listing import Listing
from matchvol.feeds.providers.polymarket.provider import PolymarketProvider
from matchvol.feeds.source import open_source
from matchvol.feeds.transport.http import HttpClient
from matchvol.feeds.transport.timing import DEFAULT_TIMING
from matchvol.model.bets import HOME, Market
from matchvol.model.fitting.result import Status
from matchvol.model.ticks import Book, Match, Phase, Quote, Tick
from matchvol.model.tracker import Tracker
from tests.feeds.fakes import Game, espn
from tests.feeds.fakes.watching import WatchReader, index_quotes, wait_until


def read_recording(path):
    source = open_source(path, warn=pytest.fail)
    return source.match, list(source.ticks)


async def test_a_match_from_before_kickoff_to_full_time(services, create_live):
    game = services.add_game(Game(status="before", minute=0, kickoff=time.time() + 120))
    reader = await WatchReader.start(create_live())
    first = await reader.read_live_tick()
    assert (first.phase, first.score, first.minute) == (Phase.BEFORE, None, None)

    game.status, game.minute = "playing", 10
    await reader.read_until(lambda tick: tick.score == (0, 0))
    game.add_goal("home", 9.5).incidents += [("corner", "away", 10), ("red-card", "away", 10)]
    goal = await reader.read_until(lambda tick: tick.score == (1, 0))
    assert goal.events[0].minute == 9.5
    game.minute, game.status = 45, "half-time"
    assert (await reader.read_until(lambda tick: tick.phase is Phase.BREAK)).period == 1
    game.minute, game.status = 90, "finished"
    ticks = await reader.read_to_end()

    assert (ticks[-1].phase, reader.health.end_reason) == (Phase.FULL_TIME, EndReason.FULL_TIME)
    assert sorted(reader.events) == [("corner", "away"), ("goal", "home"), ("red-card", "away")]
    assert all(old.time < new.time for old, new in pairwise(ticks))
    assert reader.health.recording_path.name.endswith("-arsenal-fc-v-chelsea-fc.jsonl.gz")
    assert read_recording(reader.health.recording_path) == (reader.watch.match, ticks)


@pytest.mark.parametrize("feed", ["polymarket", "betfair", "odds-api", "api-football"])
async def test_the_fit_recovers_the_rates_from_each_feed(services, create_live, feed):
    services.add_game(Game(minute=47, history=False)).add_goal("away", 20)
    reader = await WatchReader.start(create_live(feed))
    tick = await reader.read_until(lambda tick: tick.books and tick.score)
    snapshot = Tracker(reader.watch.match).update(tick)
    assert (snapshot.status, snapshot.state.score) == (Status.OK, (0, 1))
    assert snapshot.fit.forecast.rates == pytest.approx((0.8, 0.55), abs=0.08)


async def test_a_watch_started_in_play_is_backfilled_from_history(services, create_live):
    game = services.add_game(Game(minute=70)).add_goal("home", 12.5).add_goal("away", 60.5)
    game.incidents.append(("corner", "home", 30))
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    history_ticks = reader.ticks[:-1]

    assert len(history_ticks) > 90 and history_ticks[0].phase is Phase.BEFORE
    assert list(dict.fromkeys(tick.score for tick in history_ticks)) == [None, (0, 0), (1, 0), (1, 1)]
    assert {tick.minute for tick in history_ticks if tick.phase is Phase.BREAK} == {45}
    assert all(
        (quote.time or 0) <= tick.time and not quote.back
        for tick in history_ticks
        for quote in index_quotes(tick).values()
    )
    events = [(event.kind, event.minute) for tick in reader.ticks for event in tick.events]
    assert events == [("goal", 12.5), ("corner", 30), ("goal", 60.5)]


async def test_the_tick_of_a_goal_has_new_prices_and_is_fitted(services, create_live, monkeypatch):
    monkeypatch.setattr(PolymarketProvider, "get_poll_interval", lambda self, listings: 1e6)
    game = services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live())
    await reader.read_until(lambda tick: tick.books and tick.score)
    game.add_goal("home")
    await reader.read_until(lambda tick: tick.score == (1, 0))
    *_, before, after = map(Tracker(reader.watch.match).update, reader.ticks)
    assert (before.state.score, after.status, len(services.get_requests("/books"))) == ((0, 0), Status.OK, 2)


async def test_a_match_that_has_just_ended_plays_from_its_history(services, create_live):
    services.add_game(Game(status="finished", minute=90)).add_goal("home", 80)
    reader = await WatchReader.start(create_live())
    ticks = await reader.read_to_end()
    assert len(ticks) > 100 and (ticks[-1].score, reader.health.end_reason) == ((1, 0), EndReason.FULL_TIME)


async def test_a_restart_resumes_the_recording_and_repeats_no_event(services, create_live):
    game = services.add_game(Game(history=False)).add_goal("home", 5)
    game.incidents.append(("red-card", "home", 8))
    before = await WatchReader.start(create_live())
    await before.read_until(lambda tick: tick.score)
    await before.watch.close()
    earlier_ticks = await before.read_to_end()

    game.kickoff += 300  # the service has corrected it
    game.add_goal("away")
    after = await WatchReader.start(create_live())
    await after.read_until(lambda tick: tick.score == (1, 1))
    await after.watch.close()
    ticks = await after.read_to_end()
    assert ticks[: len(earlier_ticks)] == earlier_ticks
    assert after.events == [("goal", "home"), ("red-card", "home"), ("goal", "away")]
    assert read_recording(before.health.recording_path) == (after.watch.match, ticks)


async def test_a_second_watcher_takes_the_recording_over(services, create_live):
    game = services.add_game(Game(history=False, incidents=[("red-card", "away", 9)]))
    first = await WatchReader.start(create_live())
    await first.read_live_tick()
    second = await WatchReader.start(create_live())
    start_time = time.time()
    await second.read_until(lambda tick: tick.time > start_time)
    assert second.ticks[0] == first.ticks[0]
    assert second.health.recording_path is None and "already recording" in second.health.recording_error
    await first.watch.close()
    game.add_goal("home").status = "finished"
    first_ticks, second_ticks = await first.read_to_end(), await second.read_to_end()
    ticks = read_recording(first.health.recording_path)[1]
    assert ticks[: len(first_ticks)] == first_ticks
    assert ticks[len(first_ticks) :] == [tick for tick in second_ticks if tick.time > first_ticks[-1].time]
    assert (ticks[-1].score, ticks[-1].phase) == ((1, 0), Phase.FULL_TIME)
    assert (second.health.recording_path, second.health.recording_error) == (first.health.recording_path, "")


async def test_a_write_error_is_reported_and_the_watch_continues(services, create_live, home):
    home.mkdir()
    (home / "recordings").write_text("a file, not a directory")
    services.add_game(Game(history=False))
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    await reader.read_live_tick()
    assert "can't record" in reader.health.warnings[0]


async def test_matches_with_equal_names_and_date_get_separate_recordings(services, create_live):
    kickoff = time.time() // 86400 * 86400 + 86400 + 3600
    services.games += [Game(status="before", kickoff=kickoff + hours * 3600) for hours in (0, 3)]
    live, paths = create_live(), set()
    for listing in await live.listings("arsenal", ahead=3 * 86400):
        reader = WatchReader(await live.watch(listing))
        await reader.read_live_tick()
        await reader.watch.close()
        paths.add(reader.health.recording_path)
    assert len(paths) == 2


async def test_combined_feeds_are_each_a_venue_with_its_own_age(services, create_live):
    services.add_game(Game(history=False))
    services.odds_api.lag = 50
    reader = await WatchReader.start(create_live("polymarket", "betfair", "odds-api", "api-football"))
    venues = {"polymarket", "betfair", "pinnacle", "matchbook", "api-football"}
    tick = await reader.read_until(lambda tick: {book.venue for book in tick.books} == venues)
    ages = {book.venue: tick.time - (book.time or tick.time) for book in tick.books}
    assert ages["pinnacle"] >= 50 > ages["polymarket"] >= 0


async def test_extra_time_goals_are_excluded_from_the_score(services, create_live):
    game = services.add_game(Game(minute=89, history=False)).add_goal("home", 20).add_goal("away", 80)
    reader = await WatchReader.start(create_live("polymarket", "betfair", "api-football"))
    await reader.read_until(lambda tick: tick.score == (1, 1))
    game.status, game.minute = "extra-time", 100
    game.add_goal("home")
    await reader.read_until(lambda tick: tick.phase is Phase.EXTRA_TIME)
    game.status, game.minute = "finished", 120
    assert {tick.score for tick in await reader.read_to_end()} <= {(1, 1), None}
    assert reader.events.count(("goal", "home")) == 1


async def test_a_postponed_match_ends_without_a_score(services, create_live):
    game = services.add_game(Game(status="before", kickoff=time.time() + 60))
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    game.status = "postponed"
    last = (await reader.read_to_end())[-1]
    assert (last.phase, last.score, reader.health.end_reason) == (Phase.POSTPONED, None, EndReason.POSTPONED)


@pytest.mark.parametrize(("status", "phase"), [("postponed", Phase.POSTPONED), ("delayed", Phase.BEFORE)])
async def test_no_history_is_fetched_for_a_match_that_has_not_started(services, create_live, status, phase):
    services.add_game(Game(status=status, kickoff=time.time() - 900))
    reader = await WatchReader.start(create_live())
    assert (await reader.read_until(lambda tick: True)).phase is phase
    assert not any("prices-history" in request.path for request in services.requests)


async def test_a_failing_score_feed_does_not_delay_the_first_tick(services, create_live):
    services.add_game(Game(history=False))
    services.canned_responses["/scores"] = b"<html>"
    reader = await WatchReader.start(create_live("betfair", time_scale=1, first_update_timeout=3600))
    assert (await reader.read_live_tick()).score == (0, 0)


async def test_a_football_score_provider_is_not_used_for_other_sports(services, create_live):
    services.add_game(Game("Chiefs", "Bills", "nfl"))
    reader = await WatchReader.start(create_live("betfair"), "chiefs")
    assert [feed.name for feed in reader.health.feeds] == ["Betfair", "ESPN"]


async def test_without_espn_ticks_have_no_score_and_the_match_still_ends(services, create_live):
    game = services.add_game(Game(on_espn=False, history=False)).add_goal("home")
    reader = await WatchReader.start(create_live())
    tick = await reader.read_live_tick()
    assert (tick.score, tick.minute, tick.phase) == (None, None, None)
    expected = ["ESPN: does not list this match; the score is inferred from the prices"]
    await wait_until(lambda: reader.health.warnings == expected)
    game.status = "finished"
    assert (await reader.read_to_end())[-1].phase is Phase.FULL_TIME


@pytest.mark.parametrize("feed", ["polymarket", "betfair", "api-football"])
async def test_a_match_that_espn_reports_as_scheduled_is_not_priced_as_goalless(services, create_live, feed):
    game = services.add_game(Game(minute=14, history=False)).add_goal("home", 5)
    scheduled = espn.build_competition(Game(status="before", kickoff=game.kickoff))
    services.canned_responses["/scoreboard"] = {"events": [{"id": "1", "competitions": [scheduled]}]}
    reader = await WatchReader.start(create_live(feed))
    snapshot = Tracker(reader.watch.match).update(await reader.read_live_tick())
    assert (snapshot.state.clock.phase, snapshot.edges) == (Phase.PLAYING, ())
    assert snapshot.state.score != (0, 0)


async def test_a_match_that_espn_lists_under_another_league_is_found(services, create_live):
    services.add_game(Game(history=False)).add_goal("away")
    services.canned_responses["/eng.1/"] = {"events": []}
    assert (await (await WatchReader.start(create_live())).read_live_tick()).score == (0, 1)


async def test_stale_prices_give_a_warning(services, create_live):
    services.add_game(Game())
    services.odds_api.lag = 600
    reader = await WatchReader.start(create_live("odds-api"))
    await reader.read_live_tick()
    assert reader.health.warnings == ["The Odds API: its prices are over 3 minutes old"]


async def test_reversed_sides_on_espn_are_swapped(services, create_live):
    services.add_game(Game(espn_swapped=True)).add_goal("home", 10)
    reader = await WatchReader.start(create_live())
    await reader.read_live_tick()
    await reader.read_until(lambda tick: tick.score)
    assert {tick.score for tick in reader.ticks} == {None, (0, 0), (1, 0)}
    assert reader.events == [("goal", "home")]


async def test_fifty_matches_share_their_requests(services, create_live):
    services.games += [Game(f"Home{n}x", f"Away{n}x", kickoff=time.time() + 300) for n in range(50)]
    live = create_live("polymarket", "betfair", time_scale=10)
    listings = await live.resolve(["epl"])
    readers = [WatchReader(await live.watch(listing, record=False)) for listing in listings]
    for reader in readers:
        await reader.read_until(lambda tick: tick.score and len({book.venue for book in tick.books}) == 2)

    services.requests.clear()
    await wait_until(lambda: sum(len(request.json()) for request in services.get_requests("/books")) >= 1500)
    assert len(readers) == 50 and services.betfair.logins == 1
    assert len(services.get_requests("/books")) <= 12  # 1,500 tokens a round, 250 a request
    assert not any(reader.health.warnings for reader in readers)


async def test_betfair_prices_relayed_by_the_odds_api_are_not_duplicated(services, create_live):
    services.add_game(Game(history=False))
    services.odds_api.exchanges = ["betfair_ex_eu", "betfair_ex_uk"]
    relayed = await (await WatchReader.start(create_live("odds-api"), record=False)).read_live_tick()
    assert [book.venue for book in relayed.books if book.market == "match-odds"] == ["pinnacle", "betfair"]
    reader = await WatchReader.start(create_live("odds-api", "betfair"))
    await wait_until(lambda: all(feed.updated_at for feed in reader.health.feeds if feed.has_prices))
    since = time.time()
    tick = await reader.read_until(lambda tick: tick.time > since)
    [book] = [book for book in tick.books if "betfair" in book.venue and book.market == "match-odds"]
    assert book.quotes[0].back_size  # only the exchange's own feed gives sizes


async def test_a_slow_reader_is_warned_of_dropped_ticks_and_the_recording_is_complete(
    services, create_live, monkeypatch
):
    monkeypatch.setattr(tick_queue, "MAX_BATCH_COUNT", 3)
    services.add_game(Game(history=False)).add_goal("home")
    reader = await WatchReader.start(create_live())
    await wait_until(lambda: reader.health.warnings)
    await reader.watch.close()
    ticks, (_, recorded) = await reader.read_to_end(), read_recording(reader.health.recording_path)
    assert [tick.time for tick in ticks] == [tick.time for tick in recorded[-3:]]
    assert reader.health.warnings[0].startswith(f"dropped {len(recorded) - 3} unread tick")
    assert (reader.events, reader.health.end_reason) == ([("goal", "home")], EndReason.STOPPED)


async def test_a_provider_that_pushes_updates_needs_no_polling():
    listing, prices = Listing("push", "1", Match("Rovers", "Town")), asyncio.Queue()

    class PushProvider(Provider):
        name, title = "push", "Push"

        async def list_matches(self, query):
            return [listing]

        async def stream_updates(self, subscription):
            while True:
                book = Book("push", Market.MATCH_ODDS, (Quote(HOME, await prices.get()),))
                yield self.accept_update(subscription, Tick(None, (book,)), time.time())

    watch = Watch(listing.match, DEFAULT_TIMING)
    await watch.start_producer(
        FeedAggregator(listing, [PushProvider(HttpClient(), FeedSettings())], DEFAULT_TIMING), False
    )
    reader = WatchReader(watch)
    for odds in (2.0, 2.5):
        prices.put_nowait(odds)
        assert index_quotes(await reader.read_live_tick())["match-odds home"].back == odds
    assert watch.health.is_fresh(time.time())
    await watch.close()
