import json
import time
from collections import Counter
from itertools import pairwise

import pytest

from matchvol.feeds.providers.base import PartialListingError
from matchvol.feeds.providers.espn.provider import EspnProvider
from matchvol.feeds.providers.listing import Listing
from matchvol.feeds.providers.parsing import parse_timestamp
from matchvol.model.sports import NBA, NFL
from matchvol.model.ticks import Event, Match, Phase
from tests.feeds.fakes import Game, espn
from tests.feeds.fakes.watching import build_current_query, fetch_one_update


@pytest.fixture
def provider(create_provider):
    return create_provider(EspnProvider)


@pytest.fixture
def read_scoreboard(services, provider, read_sample):
    """Return a reader of a captured scoreboard's updates, by home team."""

    async def read(name, league):
        services.canned_responses["/scoreboard"] = read_sample(f"espn/scoreboard_{name}")
        listings = await provider.list_matches(build_current_query(league))
        updates = await provider.fetch_updates(listings)
        return {listing.match.home: updates.get(listing.id) for listing in listings}

    return read


def select_playing(updates):
    return [update for update in updates.values() if update and update.phase is Phase.PLAYING]


async def test_captured_football_in_play(read_scoreboard):
    updates = select_playing(await read_scoreboard("mls_inplay_2022", "mls"))
    assert sorted((update.minute, update.period) for update in updates) == [
        (13, 1),
        (45, 1),
        (57, 2),
        (58, 2),
    ]
    assert any(event.kind == "corner" for update in updates for event in update.events)


@pytest.mark.parametrize(("name", "match_count"), [("soccer_all_2026", 50), ("epl_fulltime_2026", 3)])
async def test_captured_results_have_an_event_for_each_goal(read_scoreboard, name, match_count):
    updates = await read_scoreboard(name, "epl")
    assert len(updates) == match_count
    for update in updates.values():
        if update.phase is Phase.FULL_TIME:
            goals = Counter(event.team for event in update.events if event.kind == "goal")
            assert (goals["home"], goals["away"]) == update.score and update.minute > 90
        else:
            assert (update.phase, update.score) == (Phase.POSTPONED, None)


async def test_captured_added_time_and_womens_teams(read_scoreboard):
    updates = await read_scoreboard("soccer_all_2026", "epl")
    events = [event for update in updates.values() for event in update.events]
    assert {92, 93, 97} <= {event.minute for event in events if event.kind == "red-card"}
    assert {"Manchester City", "Manchester City Women"} <= set(updates)


@pytest.mark.parametrize("name", ["nfl_inplay_2022", "nfl_inplay_2022_b"])
async def test_the_captured_nfl_clock_is_converted_to_minutes_played(read_scoreboard, name):
    updates = select_playing(await read_scoreboard(name, "nfl"))
    assert {60 - 7.75, round(60 - 16 / 60, 3)} <= {update.minute for update in updates}


async def test_a_captured_nba_game_is_reconstructed_from_its_plays(services, provider, read_sample):
    services.canned_responses["/summary"] = read_sample("espn/summary_nba_final_2024")
    start = parse_timestamp("2024-03-17T22:00Z")
    listing = Listing("espn", "20240317/401585607", Match("Magic", "Raptors", NBA, start), "nba")
    history = await provider.fetch_history(listing, start, start + 4 * 3600, None)
    ticks = [tick for tick in history if tick.phase is not Phase.BEFORE]
    assert (ticks[-1].score, ticks[-1].minute, ticks[-1].phase) == ((111, 96), 48, Phase.FULL_TIME)
    assert {tick.minute for tick in ticks if tick.phase is Phase.BREAK} >= {24}
    assert all(old.minute <= new.minute and old.score <= new.score for old, new in pairwise(ticks))


async def test_a_captured_football_summary_gives_its_goals_and_corner(services, provider, read_sample):
    services.canned_responses["/summary"] = read_sample("espn/summary_epl_2026_excerpt")
    match = Match("Brighton & Hove Albion", "Manchester United", kickoff=parse_timestamp("2026-05-24T15:00Z"))
    listing = Listing("espn", "20260524/1", match, "epl", Phase.FULL_TIME)
    ticks = await provider.fetch_history(listing, match.kickoff, match.kickoff + 9000, None)
    assert (ticks[-1].score, ticks[-1].phase) == ((0, 3), Phase.FULL_TIME)
    first_tick = next(tick for tick in ticks if len(tick.events) == 4)
    assert first_tick.events[-1] == Event("corner", "away", 87.38)
    assert first_tick.minute == pytest.approx(87.38, abs=0.1)


async def test_corners_are_counted_once_with_or_without_a_play(services, provider):
    corners = [("corner", "home", 10), ("corner", "away", 20), ("corner", "home", 70), ("corner", "home", 95)]
    game = Game("Brighton & Hove Albion", "St. Louis City", status="finished", minute=90, incidents=corners)
    services.add_game(game)
    listing, _ = await fetch_one_update(provider)
    ticks = await provider.fetch_history(listing, game.kickoff, game.kickoff + 9000, None)
    assert ticks[-1].events == tuple(Event(*corner) for corner in corners[:3])  # the last is in extra time


async def test_nfl_plays_are_read_from_the_drives(services, provider):
    game = services.add_game(Game("Chiefs", "Bills", "nfl", kickoff=parse_timestamp("2026-10-04T17:00Z")))
    listing = (await provider.find_listing(Match("Chiefs", "Bills", NFL, game.kickoff), "nfl")).listing
    play = {"period": {"number": 5}, "clock": {"displayValue": "7:30"}, "homeScore": 27, "awayScore": 24}
    drives = {"previous": [{"plays": [play | {"wallclock": "2026-10-04T20:10:00Z"}]}]}
    services.canned_responses["/summary"] = espn.build_summary(game) | {"drives": drives}
    tick = (await provider.fetch_history(listing, game.kickoff, game.kickoff + 4 * 3600, None))[-1]
    assert (tick.score, tick.minute, tick.period, tick.phase) == ((27, 24), 62.5, 5, Phase.EXTRA_TIME)


async def test_a_failed_league_does_not_lose_the_others(services, provider):
    services.games += [Game(), Game("Sevilla", "Getafe", "lal")]
    services.choose_fault = lambda request: "esp.1" in request.path and 403
    with pytest.raises(PartialListingError) as raised:
        await provider.list_matches(build_current_query())
    assert list(raised.value.failures) == ["La Liga"]
    assert [listing.match.home for listing in raised.value.listings] == ["Arsenal"]


@pytest.mark.parametrize(
    ("league", "name", "status", "expected"),
    [
        ("nba", "HALFTIME", {"period": 2, "clock": 0}, (24, Phase.BREAK)),
        ("nba", "IN_PROGRESS", {"period": 6, "clock": 90}, (56.5, Phase.EXTRA_TIME)),
        ("nfl", "END_PERIOD", {"period": 1, "clock": 0}, (15, Phase.BREAK)),
        ("nfl", "IN_PROGRESS", {"period": 5, "clock": 840}, (60, Phase.EXTRA_TIME)),
        ("epl", "FIRST_HALF", {"period": 1, "clock": 2700, "displayClock": "45'+3'"}, (48, Phase.PLAYING)),
        ("epl", "END_OF_REGULATION", {"period": 2, "clock": 5400}, (90, Phase.EXTRA_TIME)),
        ("epl", "SECOND_HALF", {"period": 2, "displayClock": "999'+99'"}, (None, Phase.PLAYING)),
        ("epl", "ABANDONED", {"period": 2, "clock": 3600}, (None, Phase.POSTPONED)),
    ],
)
async def test_clocks_and_phases(services, provider, league, name, status, expected):
    competition = espn.build_competition(Game(league=league))
    competition["status"] = status | {"type": {"state": "in", "name": f"STATUS_{name}"}}
    scoreboard = {"events": [{"id": "1", "competitions": [competition]}]}
    services.canned_responses[f"{espn.LEAGUE_PATHS[league]}/scoreboard"] = scoreboard
    _, update = await fetch_one_update(provider)
    assert (update.minute, update.phase) == expected


async def test_the_football_clock_is_interpolated_and_dropped_once_frozen(services, provider, monkeypatch):
    game, now = services.add_game(Game(minute=30)), time.time()
    listing, _ = await fetch_one_update(provider)
    minutes = []
    for delay, game.minute in ((15, 30), (100, 30), (300, 30), (310, 31), (320, 30), (410, 30)):
        monkeypatch.setattr(time, "time", lambda delay=delay: now + delay)
        _, update = await fetch_one_update(provider, listing)
        minutes.append(update and update.minute)
    assert minutes == [pytest.approx(30.25, abs=0.1), 30.5, None, 30.5, 30, 30]


async def test_a_match_never_marked_as_started_is_left_to_inference_unless_it_is_delayed(services, provider):
    game = services.add_game(Game(status="before", kickoff=time.time() - 1800))
    listing, update = await fetch_one_update(provider)
    assert update is None
    game.status = "delayed"
    assert (await fetch_one_update(provider, listing))[1].phase is Phase.BEFORE


@pytest.mark.parametrize("omitted", ["wall clocks", "a goal"])
async def test_an_incomplete_timeline(services, provider, omitted):
    game = services.add_game(Game(status="finished", minute=90)).add_goal("home", 20).add_goal("away", 70)
    listing, _ = await fetch_one_update(provider)
    summary = espn.build_summary(game)
    if omitted == "wall clocks":
        summary = json.loads(json.dumps(summary).replace("wallclock", "other"))
    else:
        summary["keyEvents"].pop()
    services.canned_responses["/summary"] = summary
    ticks = await provider.fetch_history(listing, game.kickoff, game.kickoff + 9000, None)
    scores = list(dict.fromkeys(tick.score for tick in ticks))
    assert scores == ([(0, 0), (1, 0), (1, 1)] if omitted == "wall clocks" else [None])
    assert ticks[-1].phase is Phase.FULL_TIME
