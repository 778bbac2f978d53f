import time

import pytest

from matchvol.feeds.providers.api_football import ApiFootballProvider
from matchvol.feeds.providers.listing import Listing
from matchvol.feeds.providers.parsing import parse_timestamp
from matchvol.feeds.transport.errors import FeedError
from matchvol.model.ticks import Match, Phase
from tests.feeds.fakes import Game
from tests.feeds.fakes.bookmakers import compute_odds
from tests.feeds.fakes.watching import build_current_query, fetch_one_update, index_quotes


@pytest.fixture
def provider(create_provider):
    return create_provider(ApiFootballProvider)


async def test_the_main_line_is_used_and_suspended_prices_are_dropped(services, provider):
    game = services.add_game(Game()).add_goal("home")
    quotes = index_quotes((await fetch_one_update(provider))[1])
    assert quotes["total over 2.5"].back == compute_odds(game, "over", 2.5) and "total over 9.5" not in quotes
    assert quotes["correct-score 0-0"].back is None and quotes["handicap home -0.5"].bet.basis is None


@pytest.mark.parametrize("fields", [{"suspended": True}, {"status": "interrupted"}])
async def test_a_blocked_or_stopped_match_has_suspended_books(services, provider, fields):
    services.add_game(Game(**fields))
    assert {book.status for book in (await fetch_one_update(provider))[1].books} == {"suspended"}


async def test_the_finished_flag_is_ignored_before_kickoff(services, provider):
    services.add_game(Game(status="before"))
    _, update = await fetch_one_update(provider)
    assert (update.phase, update.score, update.books[0].status) == (Phase.BEFORE, None, "open")


async def test_many_matches_share_one_request(services, provider):
    services.games += [Game(), Game("Fulham", "Everton")]
    assert len(await provider.fetch_updates(await provider.list_matches(build_current_query()))) == 2
    assert len(services.get_requests("/odds/live")) == 1


async def test_the_rate_limit_error_is_transient_and_has_a_delay(services, provider):
    services.canned_responses["/fixtures"] = {"errors": {"rateLimit": "Too many requests."}, "response": []}
    with pytest.raises(FeedError, match="Too many requests") as raised:
        await provider.list_matches(build_current_query())
    assert raised.value.retry_after > 0 and raised.value.is_transient


@pytest.mark.parametrize(("lag", "expected_score"), [(60, (1, 0)), (900, None)])
async def test_the_score_is_dropped_once_updates_stop(services, provider, lag, expected_score):
    services.add_game(Game()).add_goal("home")
    services.api_football.lag = lag
    _, update = await fetch_one_update(provider)
    assert update.score == expected_score and time.time() - update.books[0].time >= lag


async def test_the_example_from_its_documentation(services, provider, read_sample, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: parse_timestamp("2022-01-27T16:21:05Z"))
    services.canned_responses["/odds/live"] = read_sample("api-football/odds_live_docs_example_trimmed")
    _, update = await fetch_one_update(provider, Listing("api-football", "721238", Match()))
    quotes = index_quotes(update)
    assert (update.score, update.minute, update.period, len(quotes)) == ((1, 0), 62.23, 2, 37)
    assert (quotes["correct-score 1-0"].back, quotes["correct-score 0-0"].back) == (2.2, None)
