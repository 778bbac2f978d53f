import time
from datetime import UTC, datetime

import pytest

from matchvol.feeds.live.selection import AmbiguousMatchError
from matchvol.feeds.providers.listing import Listing, find_matching_listing
from matchvol.model.errors import InputError
from matchvol.model.sports import NBA
from matchvol.model.ticks import Match
from tests.feeds.fakes import Game
from tests.feeds.fakes.polymarket import SERIES_IDS, build_slug

HOUR = 3600


def build_listing(home, away, kickoff=0.0, **fields):
    return Listing("other", f"{home}{kickoff}", Match(home, away, kickoff=kickoff, **fields))


def test_a_matching_listing_needs_both_teams_the_time_and_the_sport():
    match = Match("Arsenal FC", "Chelsea FC", kickoff=0.0)
    mismatches = [
        build_listing("Arsenal", "Fulham"),
        build_listing("Arsenal", "Chelsea", 3 * HOUR),
        build_listing("Arsenal", "Chelsea", sport=NBA),
    ]
    assert find_matching_listing(match, mismatches) is None
    assert find_matching_listing(
        match, [*mismatches, expected := build_listing("Arsenal", "Chelsea", 300)]
    ) == (
        expected,
        False,
    )
    assert find_matching_listing(match, [swapped := build_listing("Chelsea", "Arsenal")]) == (swapped, True)
    assert find_matching_listing(match, [expected, build_listing("Arsenal", "Chelsea", -300)]) is None


@pytest.mark.parametrize(("home", "away"), [("Dundee", "Dundee United"), ("Paris FC", "Paris Saint-Germain")])
def test_teams_with_similar_names_keep_their_sides(home, away):
    match = Match(home, away, kickoff=0.0)
    assert not find_matching_listing(match, [build_listing(home, away)]).is_swapped
    assert find_matching_listing(match, [build_listing(away, home)]).is_swapped


@pytest.fixture
def matchday(services):
    now = time.time()
    services.games += [
        Game("Arsenal FC", "Chelsea FC", minute=67).add_goal("home", 3),
        Game("Fulham FC", "Arsenal FC", status="before", kickoff=now + 5 * 24 * HOUR),
        Game("Manchester City FC", "Everton FC", status="before", kickoff=now + 2 * HOUR),
        Game("Tottenham Hotspur FC", "Manchester United FC", status="before", kickoff=now + 4 * HOUR),
        Game("Club Atlético de Madrid", "Getafe CF", "lal", status="finished", minute=90),
        Game("Brentford FC", "Leeds United FC", status="before", kickoff=now + 3 * 24 * HOUR),
        Game("FK Bodø/Glimt", "Molde FK", "nor"),
        Game("Chiefs", "Bills", "nfl", score=(21, 17), minute=40),
    ]
    return services.games


async def test_matches_are_listed_by_league_and_time_with_espns_score(matchday, create_live):
    now = time.time()
    assert [(x.match.league, x.match.home, x.format_state(now)) for x in await create_live().listings()] == [
        ("Premier League", "Arsenal FC", "1-0 67'"),
        ("Premier League", "Manchester City FC", ""),
        ("Premier League", "Tottenham Hotspur FC", ""),
        ("La Liga", "Club Atlético de Madrid", "0-0 finished"),
        ("NFL", "Chiefs", "21-17 Q3"),
    ]


@pytest.mark.parametrize(
    ("names", "home_teams"),
    [
        (["ARSENAL"], ["Arsenal FC"]),
        (["arsenl"], ["Arsenal FC"]),
        (["fulham v arsenal"], ["Fulham FC"]),
        (["man", "city"], ["Manchester City FC"]),
        (["spurs"], ["Tottenham Hotspur FC"]),
        (["brentford"], ["Brentford FC"]),
        (["molde"], ["FK Bodø/Glimt"]),
        (["arsenal", "chelsea"], ["Arsenal FC"]),
        (["arsenal", "bills"], ["Arsenal FC", "Chiefs"]),
        (["premier", "league"], ["Arsenal FC", "Manchester City FC", "Tottenham Hotspur FC"]),
    ],
)
async def test_names_resolve_to_matches(matchday, create_live, names, home_teams):
    assert [listing.match.home for listing in await create_live().resolve(names)] == home_teams


async def test_a_past_search_selects_the_last_finished_match(services, matchday, create_live):
    services.add_game(
        Game("Leeds United FC", "Arsenal FC", status="finished", kickoff=time.time() - 4 * 24 * HOUR)
    )
    [listing] = await create_live().resolve(["arsenal"], past=True)
    assert listing.match.home == "Leeds United FC"


async def test_a_link_from_polymarket_finds_the_match(matchday, create_live):
    [listing] = await create_live().resolve([f"https://polymarket.com/event/{build_slug(matchday[5])}?tid=1"])
    assert listing.match.home == "Brentford FC"


async def test_an_ambiguous_name_raises_with_the_candidates(matchday, create_live):
    with pytest.raises(AmbiguousMatchError, match="Manchester City FC v Everton FC") as raised:
        await create_live().resolve(["manchester"])
    assert len(raised.value.listings) == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [("zzz", "no match fits 'zzz'"), ("gone.jsonl", "no such file"), ("", "no match fits")],
)
async def test_an_unknown_name_raises(matchday, create_live, name, message):
    with pytest.raises(InputError, match=message):
        await create_live().resolve([name])


async def test_a_url_as_search_text_is_refused_without_its_password(services, create_live):
    url, live = "http://me:secret@127.0.0.1:1/", create_live()
    for search in (live.resolve([url], past=True), live.listings(url), live.listings("", [url])):
        with pytest.raises(InputError, match="got a URL") as raised:
            await search
        assert "secret" not in str(raised.value)


@pytest.mark.parametrize("feed", ["polymarket", "betfair", "odds-api", "api-football"])
@pytest.mark.parametrize("start", ["23:40", "00:05"])
async def test_a_match_across_midnight_utc_keeps_its_score(services, create_live, monkeypatch, feed, start):
    now, real_time = datetime(2031, 3, 9, 0, 30, tzinfo=UTC).timestamp(), time.time
    shift = now - real_time()
    monkeypatch.setattr(time, "time", lambda: real_time() + shift)
    services.add_game(Game(kickoff=now - 60 * {"23:40": 50, "00:05": 25}[start])).add_goal("away")
    assert [listing.score for listing in await create_live(feed).listings()] == [(0, 1)]


async def test_every_page_of_a_league_is_read(services, create_live):
    services.games += [Game(f"Home{n}x", f"Away{n}x", status="before") for n in range(20)]
    assert len(await create_live().listings(leagues=["epl"])) == 20


async def test_creating_a_client_sends_no_request(services, create_live):
    async with create_live("polymarket", "betfair"):
        pass
    assert not services.requests


def fail_la_liga_on_polymarket(fault):
    return lambda request: fault if request.query.get("series_id") == SERIES_IDS["lal"] else None


@pytest.mark.parametrize("fault", [400, 500, "html", "reset"])
async def test_a_failing_league_is_left_out_with_a_warning(services, matchday, create_live, fault):
    services.choose_fault, warnings = fail_la_liga_on_polymarket(fault), []
    listings = await create_live(warn=warnings.append, time_scale=1000).listings()
    assert {listing.league for listing in listings} == {"epl", "nfl"}
    assert warnings[-1].startswith("could not list La Liga (Polymarket") and len(warnings) <= 2


async def test_a_rate_limited_league_is_awaited_and_not_left_out(services, matchday, create_live):
    services.retry_after = "0.2"
    services.inject_faults("/keyset", None, None, 429)
    listings = await create_live(short_retry_timeout=0).listings()
    assert {listing.league for listing in listings} == {"epl", "lal", "nfl"}
    assert not services.count_pending_faults()


async def test_a_failing_league_is_an_error_if_it_is_the_only_one(services, matchday, create_live):
    services.choose_fault = fail_la_liga_on_polymarket(400)
    with pytest.raises(InputError, match="Polymarket answered 400"):
        await create_live().listings(leagues=["lal"])


async def test_a_league_that_fails_on_espn_loses_only_its_scores(services, matchday, create_live):
    services.choose_fault, warnings = lambda request: 500 if "/nfl/" in request.path else None, []
    scores = {
        listing.match.home: listing.score for listing in await create_live(warn=warnings.append).listings()
    }
    assert (scores["Arsenal FC"], scores["Chiefs"]) == ((1, 0), None)
    assert warnings == ["no scores for NFL (ESPN answered 500 Internal Server Error)"]
