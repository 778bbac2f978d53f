import time
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.midpoints import measure_download, measure_real_books, simulate_game, summarize_errors
from matchvol.feeds.providers.listing import DAY, Listing
from matchvol.feeds.providers.polymarket.midpoints import find_reliable_midpoints
from matchvol.feeds.providers.polymarket.provider import PolymarketProvider
from matchvol.feeds.transport.errors import FeedError
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.sports import FOOTBALL, NBA, NFL
from matchvol.model.ticks import Match
from tests.feeds.fakes import Game
from tests.feeds.fakes.polymarket import build_slug
from tests.feeds.fakes.watching import index_quotes

DATA_API_PATH, CLOB_PATH = "/v2/prices-history", "/polymarket/prices-history"
BETS_BY_PICK = {
    ("home",): HOME,
    ("draw",): DRAW,
    ("away",): AWAY,
    **{(pick, n): Bet(Market.TOTAL, pick, n) for n in (1.5, 2.5, 3.5, 5.5) for pick in ("over", "under")},
    **{("exact", home, away): Bet.from_score(home, away) for home in range(6) for away in range(6)},
}


@pytest.fixture
def fetch_history(services, create_provider):
    async def fetch(game, start=None, duration=1800, timeout=None):
        services.games[:] = [game]
        provider = create_provider(PolymarketProvider)
        listing = Listing("polymarket", build_slug(game), Match(game.home, game.away, kickoff=game.kickoff))
        await provider.load_markets(listing)
        start = start or game.kickoff
        return await provider.fetch_history(listing, start, start + duration, timeout)

    return fetch


def create_finished_game(age_days=0.2, **fields):
    return Game(status="finished", minute=90, kickoff=(time.time() - age_days * DAY) // 1800 * 1800, **fields)


def get_intervals(ticks):
    return {later.time - earlier.time for earlier, later in pairwise(ticks)}


@pytest.mark.parametrize("version", ["v1", "v2"])
async def test_history_is_read_from_every_page_of_the_data_api(services, fetch_history, version):
    services.polymarket.history_page_size = 12
    game = create_finished_game(version=version)
    ticks = await fetch_history(game)
    # The latest tick and the payout, which end each series, would add ticks between the minutes.
    assert [tick.time - game.kickoff for tick in ticks] == list(range(0, 1800, 60))
    for tick in ticks:
        expected = game.compute_probability(("draw",), tick.time)
        assert 1 / index_quotes(tick)["match-odds draw"].price == pytest.approx(expected, abs=0.001)
    assert not services.get_requests(CLOB_PATH)


@pytest.mark.parametrize(
    ("version", "age_days", "interval"), [("v1", 10, 60), ("v2", 10, 300), ("v2", 70, 1800)]
)
async def test_expired_minutes_come_from_the_clob_or_else_as_coarser_buckets(
    fetch_history, version, age_days, interval
):
    ticks = await fetch_history(create_finished_game(age_days, version=version), duration=5400)
    assert get_intervals(ticks) == {interval}


async def test_a_match_in_play_without_history_does_not_use_the_clob(services, fetch_history):
    assert await fetch_history(Game(history=False)) == []
    assert not services.get_requests(CLOB_PATH)


async def test_history_that_has_expired_on_the_data_api_and_fails_on_the_clob_is_an_error(fetch_history):
    with pytest.raises(FeedError, match=r"Data API has no price history, and its CLOB failed: .* 400"):
        await fetch_history(create_finished_game(100, version="v2"))


@pytest.mark.parametrize("status", [400, 404, 410])
async def test_one_failed_request_is_an_error_and_not_an_empty_series(services, fetch_history, status):
    services.inject_faults(DATA_API_PATH, status)
    with pytest.raises(FeedError, match=str(status)):
        await fetch_history(create_finished_game())


async def test_points_of_an_unknown_format_are_an_error(services, fetch_history):
    services.canned_responses[DATA_API_PATH] = {"data": [{"t": 1, "p": 0.4}]}
    with pytest.raises(FeedError, match="lack timestamp, price or resolution_seconds"):
        await fetch_history(create_finished_game())


async def test_a_timeout_before_any_series_is_an_error(services, fetch_history):
    services.choose_fault = lambda request: DATA_API_PATH in request.path and "silence"
    with pytest.raises(FeedError, match=r"no price history within 0\.05 s"):
        await fetch_history(Game(), timeout=0.05)


async def test_rate_limited_requests_are_retried(services, fetch_history):
    game = create_finished_game()
    expected = await fetch_history(game)
    services.polymarket.history_rate_limit = 40, 1
    services.inject_faults(DATA_API_PATH, 429, 503)
    assert await fetch_history(game) == expected


async def test_a_captured_page_of_history(services, fetch_history, read_sample):
    services.canned_responses[DATA_API_PATH] = read_sample("polymarket/data_prices_history")
    ticks = await fetch_history(Game(), start=1789295000)
    assert [tick.time for tick in ticks] == [1789295100, 1789295160]


@pytest.mark.parametrize(("seed", "idle_asks"), [(0, (1,)), (1, (0.08,)), (2, (0.44,)), (3, (1, 0.08, 0.44))])
async def test_a_download_gives_the_true_rates_despite_empty_books_and_lone_asks(
    services, tmp_path, seed, idle_asks
):
    services.polymarket.max_listed_goals, services.polymarket.idle_asks = 5, idle_asks
    accuracy = summarize_errors(
        await measure_download(services, simulate_game(seed), tmp_path / "match.jsonl.gz")
    )
    assert accuracy.tick_count > 100 and accuracy.accurate_share >= 0.95


async def test_idle_asks_do_not_give_wrong_rates_when_almost_every_outcome_is_remote(services, tmp_path):
    services.polymarket.max_listed_goals = 5
    game = simulate_game(5)
    accuracy = summarize_errors(await measure_download(services, game, tmp_path / "match.jsonl.gz"))
    assert game.score == (6, 0) and accuracy.accurate_share == accuracy.fitted_share > 0.8


def test_the_midpoints_of_real_books_give_the_rates_of_the_books(shared):
    paths = sorted((shared / "data" / "inplay-2026" / "polymarket").glob("*.csv.gz"))[::3]
    accuracy = summarize_errors(error for path in paths for error in measure_real_books(path))
    assert accuracy.fitted_share > 0.95 and accuracy.accurate_share > 0.8


def filter_midpoints(sport, *rows, is_pre_match=False):
    """Return the bets that are kept in the last of `rows`, each of which maps bets to midpoints."""
    bets, midpoints = list(rows[0]), np.array([list(row.values()) for row in rows])
    mask = find_reliable_midpoints(sport, bets, midpoints, np.full(len(rows), is_pre_match))
    return {bet for bet, is_kept in zip(bets, mask[-1], strict=True) if is_kept}


@pytest.mark.parametrize(("rates", "even_pick"), [((1.55, 1.124), ("over", 2.5)), ((1.625, 1.1), ("home",))])
def test_a_true_even_price_is_kept_beside_empty_books(rates, even_pick):
    game = Game(minute=0, rates=rates)
    probabilities = {bet: game.compute_probability(pick) for pick, bet in BETS_BY_PICK.items()}
    assert probabilities[BETS_BY_PICK[even_pick]] == pytest.approx(0.5, abs=0.006)
    quoted = {bet: round(p, 2) for bet, p in probabilities.items() if p > 0.02}
    assert quoted[BETS_BY_PICK[even_pick]] == 0.5
    assert filter_midpoints(FOOTBALL, dict.fromkeys(probabilities, 0.5) | quoted) == set(quoted)


@pytest.mark.parametrize("is_pre_match", [True, False])
def test_empty_books_are_dropped_where_nothing_confirms_them(is_pre_match):
    empty_books = dict.fromkeys(BETS_BY_PICK.values(), 0.5)
    match_odds = {HOME: 0.48, DRAW: 0.26, AWAY: 0.26}
    assert filter_midpoints(FOOTBALL, empty_books, is_pre_match=is_pre_match) == set()
    assert filter_midpoints(FOOTBALL, empty_books | match_odds, is_pre_match=is_pre_match) == set(match_odds)


@pytest.mark.parametrize(
    ("previous", "current", "is_kept"), [(0.9, 0.95, True), (0.51, 0.5, True), (0.8, 0.5, False)]
)
def test_a_lone_moneyline_is_kept_unless_it_jumps_to_even(previous, current, is_kept):
    rows = ({HOME: midpoint, AWAY: 1 - midpoint} for midpoint in (previous, current))
    assert filter_midpoints(NBA, *rows) == ({HOME, AWAY} if is_kept else set())


def test_an_even_main_spread_is_kept_and_remote_spreads_without_bids_are_dropped():
    main, remote, empty = (Bet(Market.HANDICAP, "home", line, "full") for line in (-6.5, -34.5, -27.5))
    quoted = {HOME: 0.69, AWAY: 0.31, main: 0.5, main.opposite: 0.5}
    assert filter_midpoints(NFL, quoted, is_pre_match=True) == set(quoted)
    quoted |= {Bet(Market.HANDICAP, "home", line, "full"): p for line, p in ((-3.5, 0.59), (-10.5, 0.38))}
    assert filter_midpoints(NFL, quoted | {remote: 0.22, empty: 0.5}) == set(quoted)


def test_the_filter_does_not_look_ahead():
    midpoints = np.random.default_rng(0).choice([0.04, 0.22, 0.3, 0.49, 0.5, np.nan], (12, 7))
    bets, is_pre_match = list(BETS_BY_PICK.values())[:7], np.arange(12) < 3
    expected = find_reliable_midpoints(FOOTBALL, bets, midpoints, is_pre_match)[:6]
    assert expected.any()
    assert (find_reliable_midpoints(FOOTBALL, bets, midpoints[:6], is_pre_match[:6]) == expected).all()
