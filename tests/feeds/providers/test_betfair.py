import json
import time

import pytest

from matchvol.feeds.providers.betfair.provider import BetfairProvider
from matchvol.feeds.providers.betfair.schema import MarketBook
from matchvol.feeds.providers.listing import Listing, ListingQuery
from matchvol.feeds.transport.decoding import try_decode_json
from matchvol.feeds.transport.errors import FeedError, NoUsableMarketError, RefusedError
from matchvol.model.ticks import Match, Phase
from tests.feeds.fakes import Game
from tests.feeds.fakes.watching import WatchReader, build_current_query, fetch_one_update, index_quotes


@pytest.fixture
def provider(create_provider):
    return create_provider(BetfairProvider)


@pytest.fixture
def set_clock_offset(monkeypatch):
    get_real_time = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: get_real_time() + seconds)


async def test_markets_commission_currency_and_suspension(services, provider):
    game = services.add_game(Game())
    listing, update = await fetch_one_update(provider)
    quotes = index_quotes(update)
    assert len(quotes) == 3 + 19 + 2 + 4 and update.in_play and listing.league == "epl"
    for name, pick in {"correct-score 1-2": ("exact", 1, 2), "handicap away +1.5": ("away", 1.5)}.items():
        assert (
            quotes[name].back
            < 1 / game.compute_probability(pick)
            < quotes[name].lay
            < quotes[name].back * 1.2
        )
    assert (quotes["match-odds home"].back_size, quotes["match-odds home"].lay_size) == (50, 70)
    assert quotes["handicap home -0.5"].bet.basis == "full"
    terms = {(book.commission, book.currency, book.status, book.delayed) for book in update.books}
    assert terms == {(0.02, "EUR", "open", False)}
    game.suspended = True
    assert {book.status for book in (await fetch_one_update(provider, listing))[1].books} == {"suspended"}


async def test_a_refusal_by_the_account_api_leaves_only_the_currency_unknown(services, provider):
    services.add_game(Game())
    services.canned_responses["/account/"] = {"error": {"data": {"errorCode": "ACCESS_DENIED"}}}
    _, update = await fetch_one_update(provider)
    assert {book.currency for book in update.books} == {""}


async def test_a_catalogue_of_unknown_markets_is_reported_as_unusable(services, provider):
    services.canned_responses["/json-rpc"] = {"result": [{"marketId": "1.1", "marketName": "Unknown"}]}
    with pytest.raises(NoUsableMarketError, match="none of its 1 markets"):
        await provider.load_markets(Listing("betfair", "7", Match()))


async def test_a_delayed_key_is_shown_as_delayed(services, create_live):
    services.add_game(Game())
    services.betfair.delayed = True
    reader = await WatchReader.start(create_live("betfair"))
    assert all(book.delayed for book in (await reader.read_live_tick()).books)
    assert "delayed" in reader.get_feed_health("Betfair").describe(time.time())


async def test_american_events_name_the_away_side_first(services, provider):
    services.add_game(Game("Hosts", "Guests", "nba", minute=0))
    listing, update = await fetch_one_update(provider)
    quotes = index_quotes(update)
    assert (listing.match.home, listing.league) == ("Hosts", "nba")
    assert quotes["match-odds home"].back < 1.5 and quotes["handicap home -6.5"].bet.basis == "full"


@pytest.mark.parametrize(("minutes_later", "keep_alive_count"), [(0, 0), (11, 1)])
async def test_an_expired_session_causes_a_new_login(
    services, provider, set_clock_offset, minutes_later, keep_alive_count
):
    services.add_game(Game())
    listing, _ = await fetch_one_update(provider)
    services.betfair.sessions.clear()
    set_clock_offset(60 * minutes_later)
    assert (await fetch_one_update(provider, listing))[1].books
    assert (len(services.get_requests("/keepAlive")), services.betfair.logins) == (keep_alive_count, 2)


@pytest.mark.parametrize("locale", [None, "spain", "italy"])
async def test_one_login_lasts_a_whole_match(services, create_provider, set_clock_offset, locale):
    services.add_game(Game())
    services.betfair.is_password_single_use = True
    provider = create_provider(BetfairProvider, betfair_locale=locale)
    listing, _ = await fetch_one_update(provider)
    for minute in range(6, 121, 6):
        set_clock_offset(60 * minute)
        assert await provider.fetch_updates([listing])
    assert (len(services.get_requests("/keepAlive")), services.betfair.logins) == (10, 1)


async def test_a_malformed_token_is_a_transient_error(services, provider):
    services.canned_responses["/login"] = {"status": "SUCCESS", "token": "²"}
    with pytest.raises(FeedError) as raised:
        await provider.list_matches(build_current_query())
    assert raised.value.is_transient


async def test_its_scores_are_used_where_espn_has_none(services, create_live):
    game = services.add_game(Game(on_espn=False, minute=60.5)).add_goal("away")
    game.incidents.append(("red-card", "home", 50))
    reader = await WatchReader.start(create_live("betfair"))
    tick = await reader.read_until(lambda tick: tick.score)
    assert (tick.score, tick.minute, tick.period) == ((0, 1), 60.5, 2)
    assert reader.events == [("red-card", "home")]


@pytest.mark.parametrize(
    ("status", "minute", "expected_score"),
    [("Finished", 96, (2, 1)), ("Finished", 122, None), ("Unknown", 60, (2, 1)), ("Unknown", 98, None)],
)
async def test_a_score_that_may_include_extra_time_is_omitted(
    services, provider, status, minute, expected_score
):
    sides = {"home": {"score": "2", "fullTimeScore": ""}, "away": {"score": "1", "fullTimeScore": ""}}
    event = {"eventId": 7, "score": sides, "matchStatus": status, "timeElapsed": minute}
    services.canned_responses["/scores"] = [event]
    _, update = await fetch_one_update(provider.create_score_provider(), Listing("betfair", "7", Match()))
    assert update.score == expected_score


async def test_a_captured_catalogue_is_listed(services, provider, read_sample):
    services.canned_responses["/json-rpc"] = read_sample("betfair/list_market_catalogue_soccer_2026")
    listings = await provider.list_matches(ListingQuery(0, 1, (), include_other_leagues=True))
    assert len(listings) == 10
    assert listings[0].match == Match("St Johnstone", "Partick", kickoff=1769802300)


async def test_captured_markets_are_keyed_by_runner_and_handicap(services, provider, read_sample):
    entries = [
        json.loads(read_sample(f"betfair/catalogue_{name}")) for name in ("match_odds", "asian_handicap")
    ]
    offers = {"ex": {"availableToBack": [{"price": 1.5, "size": 2}]}}
    books = [{"marketId": entry["marketId"], "runners": [entry["runners"][2] | offers]} for entry in entries]
    services.canned_responses["/betting/"] = lambda request: {
        "result": books if b"MarketBook" in request.body else entries
    }
    _, update = await fetch_one_update(
        provider, Listing("betfair", "32510197", Match("AC Milan", "Juventus"))
    )
    quotes = index_quotes(update)
    assert len(quotes) == sum(len(entry["runners"]) for entry in entries)
    assert [name for name, quote in quotes.items() if quote.back] == [
        "match-odds draw",
        "handicap home -3.75",
    ]


def test_a_captured_book_is_decoded(read_sample):
    item = json.loads(read_sample("betfair/list_market_book_racing"))["result"][0]
    book = try_decode_json(json.dumps(item).encode(), MarketBook)
    assert (book.status, book.inplay) == ("SUSPENDED", True)
    assert book.runners[0].ex.available_to_back[0].price == 21


async def test_captured_errors(services, provider, read_sample, set_clock_offset):
    await provider.list_matches(build_current_query("epl"))
    services.canned_responses = {
        "/keepAlive": read_sample("betfair/keep_alive_fail"),
        "/json-rpc": read_sample("betfair/error_no_app_key"),
    }
    set_clock_offset(7 * 3600)
    with pytest.raises(RefusedError, match="refused the application key"):
        await provider.list_matches(build_current_query("epl"))
    assert services.betfair.logins == 2


async def test_captured_scores(services, provider, read_sample):
    services.canned_responses["/scores"] = read_sample("betfair/ips_scores_inplay")
    _, update = await fetch_one_update(
        provider.create_score_provider(), Listing("betfair", "28210051", Match())
    )
    assert (update.score, update.minute, update.period, update.phase) == ((0, 2), 77.93, 2, Phase.PLAYING)
    assert [event.team for event in update.events] == ["home", "away", "away"]
