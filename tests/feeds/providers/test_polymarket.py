import json
import time

import pytest
from msgspec.structs import replace

from matchvol.feeds.providers.base import PartialListingError
from matchvol.feeds.providers.listing import Listing, ListingQuery
from matchvol.feeds.providers.polymarket.provider import PolymarketProvider
from matchvol.feeds.transport.errors import FeedError, NoUsableMarketError
from matchvol.model.bets import Bet
from matchvol.model.sports import NBA
from matchvol.model.ticks import Match, Quote
from tests.feeds.fakes import Game
from tests.feeds.fakes.polymarket import SERIES_IDS, build_slug
from tests.feeds.fakes.watching import build_current_query, fetch_one_update, index_quotes


@pytest.fixture
def provider(create_provider):
    return create_provider(PolymarketProvider)


@pytest.mark.parametrize("version", ["v1", "v2"])
async def test_every_full_match_market_is_read_with_its_fee_and_currency(services, provider, version):
    game = services.add_game(Game("FC Schalke 04", "1. FC Köln", version=version)).add_goal("away")
    _, update = await fetch_one_update(provider)
    quotes = index_quotes(update)
    assert len(quotes) == 3 + 17 + 4 + 6
    for name, pick in {
        "match-odds draw": ("draw",),
        "correct-score 2-1": ("exact", 2, 1),
        "correct-score other": ("other", 3),
        "total under 2.5": ("under", 2.5),
        "handicap home -1.5": ("home", -1.5),
        "handicap away +1.5": ("away", 1.5),
        "handicap home +2.5": ("home", 2.5),
    }.items():
        assert 1 / quotes[name].back == pytest.approx(game.compute_probability(pick) + 0.004, abs=0.001), name
    assert quotes["correct-score 0-0"].lay is None and quotes["handicap home -1.5"].bet.basis == "full"
    assert {(book.commission, book.fee, book.currency) for book in update.books} == {(0.0, 0.03, "USD")}
    assert (update.score, update.phase) == (None, None)


@pytest.mark.parametrize("honours_include_markets", [True, False])
async def test_every_page_of_both_versions_is_listed_without_test_events(
    services, provider, honours_include_markets
):
    services.polymarket.honours_include_markets = honours_include_markets
    services.games += [
        Game(f"Home{n}", f"Away{n}", version=("v1", "v2")[n % 2], status=("playing", "finished")[n % 3 == 0])
        for n in range(24)  # 120 events
    ]
    listings = await provider.list_matches(build_current_query("epl"))
    assert [listing.id for listing in listings] == [build_slug(game) for game in services.games]
    assert {request.query["include_markets"] for request in services.get_requests("/keyset")} == {"false"}


async def test_a_link_finds_a_v2_match_but_not_its_test_event(services, provider):
    slug = build_slug(services.add_game(Game(version="v2")))
    for prefix, expected_ids in {"": [slug], "polyv2": [], "polyv2-": []}.items():
        query = ListingQuery(0, 1, text=f"https://polymarket.com/event/{prefix}{slug}")
        assert [listing.id for listing in await provider.list_matches(query)] == expected_ids


async def test_endless_paging_is_an_error(services, provider):
    services.canned_responses["/keyset"] = lambda request: {"events": [], "next_cursor": str(time.time_ns())}
    with pytest.raises(FeedError, match="exceeds the limit of 100 pages"):
        await provider.list_matches(build_current_query("epl"))


async def test_a_failed_league_does_not_lose_the_others(services, provider):
    services.games += [Game(), Game("Sevilla", "Getafe", "lal")]
    services.choose_fault = lambda request: request.query.get("series_id") == SERIES_IDS["lal"] and 500
    with pytest.raises(PartialListingError) as raised:
        await provider.list_matches(build_current_query())
    assert list(raised.value.failures) == ["La Liga"]
    assert [listing.match.home for listing in raised.value.listings] == ["Arsenal FC"]


async def test_markets_of_an_unknown_version_are_reported_as_unusable(services, provider):
    services.add_game(Game(version="v3"))
    with pytest.raises(NoUsableMarketError, match="Arsenal FC v Chelsea FC: none of its 42 markets"):
        await fetch_one_update(provider)


@pytest.mark.parametrize("has_teams", [True, False])
@pytest.mark.parametrize("league", ["nfl", "nba"])
async def test_american_titles_name_the_away_side_first(services, provider, league, has_teams):
    services.polymarket.has_teams = has_teams
    services.add_game(Game("Hosts", "Guests", league, minute=0, spread=6.5))
    listing, update = await fetch_one_update(provider)
    quotes = index_quotes(update)
    assert (listing.match.home, listing.match.sport.name) == ("Hosts", league)
    assert quotes["match-odds home"].back < 1.5 and "total over 23.5" not in quotes
    assert (
        quotes["handicap home -6.5"].back == quotes["handicap away +6.5"].back == pytest.approx(2, abs=0.03)
    )


@pytest.mark.parametrize(
    ("game", "listed_names"),
    [
        (("Kansas City Chiefs", "Buffalo Bills", "nfl"), ("Chiefs", "Bills")),
        (("Wolverhampton Wanderers FC", "Tottenham Hotspur FC"), ("Wolves", "Tottenham")),
    ],
)
async def test_markets_may_spell_the_teams_differently_from_the_event(services, provider, game, listed_names):
    services.add_game(Game(*game))
    listing, update = await fetch_one_update(provider)
    match = replace(listing.match, home=listed_names[0], away=listed_names[1])
    _, renamed_update = await fetch_one_update(provider, replace(listing, match=match))
    expected, actual = (
        {name: quote.back for name, quote in index_quotes(tick).items()} for tick in (update, renamed_update)
    )
    assert actual == expected


@pytest.mark.parametrize("omits_missing_books", [True, False])
async def test_a_token_without_a_book_loses_only_its_own_price(services, provider, omits_missing_books):
    services.add_game(Game())
    services.polymarket.min_quoted_probability = 0
    services.polymarket.omits_missing_books = omits_missing_books
    services.polymarket.bookless_picks.add(("over", 1.5))
    listing, update = await fetch_one_update(provider)
    assert [name for name, quote in index_quotes(update).items() if not quote.back] == ["total over 1.5"]
    services.requests.clear()
    await provider.fetch_updates([listing])
    assert len(services.requests) == 1


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [({"rate": 0.25, "exponent": 2}, (0.25, 2)), ({"rate": 1, "exponent": -1}, (0.05, 1)), (None, (0.05, 1))],
)
async def test_the_fee_schedule_is_read_and_an_invalid_one_gets_the_default(
    services, provider, schedule, expected
):
    services.add_game(Game())
    services.polymarket.fee_schedule = schedule
    _, update = await fetch_one_update(provider)
    assert {(book.fee, book.fee_exponent) for book in update.books} == {expected}


async def test_a_captured_v1_market_and_its_book(services, provider, read_sample):
    [market] = json.loads(read_sample("polymarket/gamma_market_exact_score_trimmed"))
    child = market["events"][0] | {"markets": [market]}
    parent = {"id": str(child["parentEventId"]), "slug": child["slug"].removesuffix("-exact-score")}
    services.canned_responses["/keyset"] = {"events": [parent, child]}
    services.canned_responses["/books"] = b"[%s]" % read_sample("polymarket/clob_book_exact_score")
    listing = Listing("polymarket", parent["slug"], Match("Coventry City FC", "Newcastle United FC"))
    [book] = (await fetch_one_update(provider, listing))[1].books
    [quote] = book.quotes
    assert replace(quote, back_depth=(), lay_depth=()) == Quote(
        Bet.from_score(2, 1), 1 / 0.08, 1 / 0.07, None, 515.52, 190.09
    )
    assert [odds for odds, _ in quote.back_depth] == [1 / 0.09, 1 / 0.1, 1 / 0.11, 1 / 0.12]
    assert quote.lay_depth[0] == (1 / 0.06, 2864.7)
    assert (book.fee, book.fee_exponent) == (0.05, 1)


async def test_a_captured_v2_market_and_a_captured_v2_book(services, provider, read_sample):
    market = json.loads(read_sample("polymarket/gamma_market_v2_test_event"))
    book = json.loads(read_sample("polymarket/clob_book_v2")) | {"asset_id": market["positionIds"][0]}
    event = {
        "id": "1",
        "slug": "nba-cay-bur-2026-10-23",
        "markets": [market | {"sportsMarketType": "moneyline"}],
    }
    services.canned_responses = {"/keyset": {"events": [event]}, "/books": [book]}
    listing = Listing("polymarket", event["slug"], Match("Cayirova", "Bursaspor", NBA))
    quote = index_quotes((await fetch_one_update(provider, listing))[1])["match-odds home"]
    assert (quote.back, quote.lay) == (1 / 0.74, 1 / 0.64)


async def test_a_captured_esports_event_is_not_listed(services, provider, read_sample):
    market = json.loads(read_sample("polymarket/gamma_market_esports_ended"))
    services.canned_responses["/keyset"] = {"events": [market["events"][0] | {"markets": [market]}]}
    assert await provider.list_matches(build_current_query("epl")) == []
