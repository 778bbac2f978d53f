import json

import pytest

from matchvol.feeds.providers.base import PartialListingError
from matchvol.feeds.providers.listing import Listing
from matchvol.feeds.providers.odds_api import OddsApiProvider
from matchvol.feeds.providers.parsing import parse_timestamp
from matchvol.model.sports import BASEBALL
from matchvol.model.ticks import Match
from tests.feeds.fakes import Game
from tests.feeds.fakes.bookmakers import compute_odds
from tests.feeds.fakes.watching import build_current_query, fetch_one_update, index_quotes


@pytest.fixture
def provider(create_provider):
    return create_provider(OddsApiProvider)


async def test_each_bookmaker_is_a_venue_and_an_exchange_has_lays(services, provider):
    services.add_game(Game())
    _, update = await fetch_one_update(provider)
    assert len(index_quotes(update, "pinnacle")) == 7 and provider.quota == 19_997
    assert index_quotes(update, "pinnacle")["handicap away +0.5"].bet.basis is None
    assert all(quote.lay > quote.back for quote in index_quotes(update, "matchbook").values())


async def test_correct_scores_are_requested_per_match_and_from_the_us_region(services, create_provider):
    game = services.add_game(Game())
    provider = create_provider(OddsApiProvider, odds_api_markets=("h2h", "correct_score"))
    listing, update = await fetch_one_update(provider)
    assert index_quotes(update)["correct-score 2-0"].back == compute_odds(game, "exact", 2, 0)
    game.status = "finished"
    assert await provider.fetch_updates([listing]) == {}


async def test_the_poll_cost_counts_only_the_markets_returned(services, create_provider):
    services.add_game(Game())
    provider = create_provider(OddsApiProvider, odds_api_markets=("h2h", "btts", "draw_no_bet"))
    listings = await provider.list_matches(build_current_query())
    assert provider.get_poll_cost(listings) == 3
    await provider.fetch_updates(listings)
    assert provider.get_poll_cost(listings) == 20_000 - services.odds_api.credits == 1


async def test_a_failed_league_does_not_lose_the_others(services, provider):
    services.add_game(Game())
    services.inject_faults("la_liga", 500)
    with pytest.raises(PartialListingError) as raised:
        await provider.list_matches(build_current_query())
    assert (list(raised.value.failures), len(raised.value.listings)) == (["La Liga"], 1)


async def test_each_side_of_an_nfl_spread_has_its_own_line(services, provider):
    services.add_game(Game("Kansas City Chiefs", "Buffalo Bills", "nfl", minute=0))
    quotes = index_quotes((await fetch_one_update(provider))[1], "pinnacle")
    assert quotes["handicap home -6.5"].bet.basis == quotes["handicap away +6.5"].bet.basis == "full"
    assert services.requests[-1].query["regions"] == "us"


async def test_a_three_way_nba_moneyline_is_ignored(services, provider):
    game = services.add_game(Game("Hosts", "Guests", "nba"))
    outcomes = [{"name": name, "price": 2.9} for name in ("Hosts", "Guests", "Draw")]
    bookmakers = [{"key": "shop", "markets": [{"key": "h2h", "outcomes": outcomes}]}]
    event = {"id": str(game.id), "home_team": "", "away_team": "", "bookmakers": bookmakers}
    services.canned_responses["_nba/odds"] = [event]
    assert (await fetch_one_update(provider))[1].books == ()


async def test_captured_odds_of_thirty_bookmakers(services, provider, read_sample):
    events = json.loads(read_sample("the-odds-api/odds_mlb_h2h_spreads_totals"))["events"]
    services.canned_responses["mlb/odds"] = events
    listings = [
        Listing("odds-api", f"mlb/{event['id']}", Match(event["home_team"], event["away_team"], BASEBALL))
        for event in events
    ]
    updates = await provider.fetch_updates(listings)
    assert len({book.venue for update in updates.values() for book in update.books}) == 30
    update = updates[listings[0].id]
    quotes = index_quotes(update, "fanduel")
    assert (quotes["handicap away +1.5"].back, quotes["handicap home -1.5"].back) == (1.52, 2.58)
    assert update.books[0].time == parse_timestamp("2026-08-07T13:49:00Z")
