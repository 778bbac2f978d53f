import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from matchvol.feeds.source import open_source
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.brownian.process import MarginProcess
from matchvol.model.fitting.result import Status
from matchvol.model.odds import convert_american_odds
from matchvol.model.options import Options
from matchvol.model.sports import NBA, NFL
from matchvol.model.ticks import Book, Match, Phase, Quote, Tick
from matchvol.model.tracker import Tracker

START = 1_700_000_000.0
both_methods = pytest.mark.parametrize("method", ["joint", "moments"])


def build_moneyline_book(p, venue="book", overround=0.0):
    quotes = Quote(HOME, 1 / (p + overround / 2)), Quote(AWAY, 1 / (1 - p + overround / 2))
    return Book(venue, Market.MATCH_ODDS, quotes)


def build_spread_book(probabilities, venue="book", basis="full"):
    """`probabilities` maps each home margin to the probability of exceeding it."""
    quotes = [
        Quote(Bet(Market.HANDICAP, pick, line, basis), 1 / (1.04 * q))
        for margin, p in probabilities.items()
        for pick, line, q in (("home", -margin, p), ("away", margin, 1 - p))
    ]
    return Book(venue, Market.HANDICAP, tuple(quotes))


def build_exact_ladder(mean, std, lines):
    quotes = [Quote(Bet(Market.HANDICAP, "home", -x, "full"), price=1 / norm.sf(x, mean, std)) for x in lines]
    return Book("ladder", Market.HANDICAP, tuple(quotes))


def build_pregame_tick(drift, p):
    return Tick(START, (build_moneyline_book(p), build_spread_book({drift: 0.5})), phase=Phase.BEFORE)


def build_in_play_tick(minute, score, *books, second=0):
    return Tick(START + 180 * minute + second, books, score, minute)


def track_to_last_snapshot(*ticks, sport=NFL, shape="normal", **options):
    tracker = Tracker(Match(sport=sport), Options(shape=shape, **options))
    return [tracker.update(tick) for tick in ticks][-1]


@both_methods
def test_the_papers_volatilities(method):
    pregame = track_to_last_snapshot(build_pregame_tick(-4, 0.353), method=method).fit.forecast
    assert (pregame.sigma_iv, pregame.drift) == pytest.approx((10.60, -4), abs=0.005)
    assert pregame.compute_result().home == pytest.approx(0.353, abs=1e-5)
    # The pre-game spread is still in the quote store, and must not be treated as a live one.
    half = track_to_last_snapshot(
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(30, (21, 6), build_moneyline_book(0.9)),
        method=method,
    ).fit.forecast
    assert (half.sigma_iv, half.drift) == pytest.approx((14.35, -4), abs=0.005)


def test_moments_takes_the_midpoint_of_the_moneylines():
    quotes = Quote(HOME, convert_american_odds(155)), Quote(AWAY, convert_american_odds(-175))
    tick = Tick(
        None, (Book("book", Market.MATCH_ODDS, quotes), build_spread_book({-10.5: 0.68, -4: 0.5, 2.5: 0.3}))
    )
    forecast = track_to_last_snapshot(tick, method="moments").fit.forecast
    assert forecast.compute_result().home == pytest.approx(0.3779, abs=5e-5)
    assert forecast.sigma_iv == pytest.approx(12.86, abs=0.005)


def test_a_pre_game_spread_listed_again_in_play_is_not_live():
    snapshot = track_to_last_snapshot(
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(30, (21, 6), build_moneyline_book(0.9), build_spread_book({-4: 0.5})),
    )
    assert snapshot.fit.forecast.sigma_iv == pytest.approx(14.35, abs=0.005)


@given(st.floats(-12, 12), st.floats(8, 18), st.integers(-15, 15), st.integers(1, 40))
def test_joint_finds_drift_and_sigma_from_live_spreads(drift, sigma, lead, minute):
    remaining_share = 1 - minute / 48
    mean, std = lead + drift * remaining_share, sigma * math.sqrt(remaining_share)
    lines = [x for n in (-6, -3, 0, 3, 6) if abs(x := math.floor(mean) + 0.5 + n) > 1]
    tick = build_in_play_tick(minute, (50 + lead, 50), build_exact_ladder(mean, std, lines))
    forecast = track_to_last_snapshot(tick, sport=NBA).fit.forecast
    assert (forecast.drift, forecast.sigma_iv) == pytest.approx((drift, sigma), abs=0.01)


@both_methods
@pytest.mark.parametrize("shape", ["logistic", "jumps"])
def test_sigma_is_recovered_under_the_other_shapes(shape, method):
    p = MarginProcess(NFL, shape, (21, 10), 0.5).build_forecast(6.5, 15).compute_result().home
    pregame = MarginProcess(NFL, shape, (0, 0), 1).build_forecast(6.5, 13)
    cover = pregame.price_bet(Bet(Market.HANDICAP, "home", -6.5, "full"))
    pregame_tick = Tick(
        START,
        (build_moneyline_book(pregame.compute_result().home), build_spread_book({6.5: cover})),
        phase=Phase.BEFORE,
    )
    forecast = track_to_last_snapshot(
        pregame_tick, build_in_play_tick(30, (21, 10), build_moneyline_book(p)), shape=shape, method=method
    ).fit.forecast
    assert forecast.sigma_iv == pytest.approx(15, abs=0.05)
    assert forecast.compute_result().home == pytest.approx(p, abs=1e-4)


@both_methods
@pytest.mark.parametrize(
    ("drift", "p", "expected_note"),
    [
        (0, 0.5, "not defined"),
        (0, 0.55, "not defined"),
        (3, 0.5, "not defined"),
        (3, 0.45, "opposite sides"),
        (1, 0.52, "unstable"),
        (1, 0.54, "unstable"),
        (14, 0.6, "unstable"),
    ],
)
def test_an_undefined_or_unstable_sigma_is_withheld(drift, p, expected_note, method):
    fit = track_to_last_snapshot(build_pregame_tick(drift, p), method=method).fit
    assert fit.forecast.sigma_iv is None
    assert expected_note in fit.sigma_note
    if method == "moments":
        assert fit.forecast.compute_result().home == pytest.approx(p, abs=1e-4)


@both_methods
@given(st.integers(-30, 30), st.floats(0.1, 60), st.floats(0.002, 0.998))
def test_sigma_never_spikes(method, lead, minute, p):
    fit = track_to_last_snapshot(
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(minute, (40 + lead, 40), build_moneyline_book(p)),
        method=method,
    ).fit
    assert fit.forecast.compute_result().home == pytest.approx(p, abs=0.002)
    assert bool(fit.sigma_note) if fit.forecast.sigma_iv is None else 6.5 < fit.forecast.sigma_iv < 26.5


@both_methods
def test_the_last_seconds_have_no_sigma(method):
    fit = track_to_last_snapshot(
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(59.5, (24, 22), build_moneyline_book(0.85)),
        method=method,
    ).fit
    assert (fit.forecast.sigma_iv, "last seconds" in fit.sigma_note) == (None, True)


@both_methods
def test_a_delayed_score_gives_no_spike_in_sigma(method):
    ticks = (
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(30, (21, 6), build_moneyline_book(0.9)),
        build_in_play_tick(30, (21, 6), build_moneyline_book(0.8), second=5),
    )
    assert "not synchronized" in track_to_last_snapshot(*ticks, method=method).fit.sigma_note
    later = track_to_last_snapshot(
        *ticks, build_in_play_tick(30, (21, 6), build_moneyline_book(0.8), second=90), method=method
    )
    assert later.fit.forecast.sigma_iv == pytest.approx(13 / norm.ppf(0.8) / math.sqrt(0.5))


@both_methods
def test_prices_from_before_a_score_are_not_fitted(method):
    ticks = (
        build_pregame_tick(-4, 0.353),
        build_in_play_tick(30, (21, 6), build_moneyline_book(0.9)),
        build_in_play_tick(30, (21, 13), second=5),
    )
    assert track_to_last_snapshot(*ticks, method=method).status is Status.SCORE_IN_DOUBT


@both_methods
def test_without_a_spread_only_the_market_shows(method):
    snapshot = track_to_last_snapshot(Tick(None, (build_moneyline_book(0.6),)), method=method)
    assert (snapshot.status, snapshot.market_result.home) == (Status.NO_SPREAD, pytest.approx(0.6))


@both_methods
def test_a_moneyline_in_play_needs_the_score(method):
    snapshot = track_to_last_snapshot(
        build_pregame_tick(-4, 0.353),
        Tick(START + 3000, (build_moneyline_book(0.9),), minute=30),
        method=method,
    )
    assert (snapshot.status, snapshot.state.score) == (Status.NO_SCORE, None)


def test_live_spreads_give_the_final_margin_without_a_score():
    tick = Tick(START, (build_exact_ladder(13, 9, (7.5, 12.5, 17.5)),), minute=30)
    forecast = track_to_last_snapshot(tick).fit.forecast
    assert (forecast.sigma_iv, forecast.drift) == (pytest.approx(9 / math.sqrt(0.5)), None)


@both_methods
def test_overtime_is_fitted_on_its_own_minutes(method):
    p = norm.cdf((4 + 6 * 3 / 48) / (12 * math.sqrt(3 / 48)))
    overtime = Tick(START + 9000, (build_moneyline_book(p),), (108, 104), 50, 5, Phase.EXTRA_TIME)
    snapshot = track_to_last_snapshot(build_pregame_tick(6, 0.69), overtime, sport=NBA, method=method)
    assert snapshot.fit.forecast.sigma_iv == pytest.approx(12, abs=0.01)


def test_regulation_time_and_total_markets_are_neither_fitted_nor_edges():
    three_way = Book("other", Market.MATCH_ODDS, (Quote(HOME, 3.3), Quote(DRAW, 14.0), Quote(AWAY, 1.5)))
    total = Book(
        "other", Market.TOTAL, tuple(Quote(Bet(Market.TOTAL, pick, 47.5), 1.9) for pick in ("over", "under"))
    )
    snapshot = track_to_last_snapshot(Tick(None, (*build_pregame_tick(-4, 0.353).books, three_way, total)))
    assert (snapshot.fit.forecast.sigma_iv, snapshot.edges) == (pytest.approx(10.60, abs=0.005), ())


@both_methods
def test_an_outlier_venue_does_not_change_sigma(method):
    books = (
        *(build_moneyline_book(0.7, venue) for venue in "abc"),
        build_moneyline_book(0.03, "wild"),
        build_spread_book({7: 0.5}),
    )
    assert track_to_last_snapshot(Tick(None, books), method=method).fit.forecast.sigma_iv == pytest.approx(
        7 / norm.ppf(0.7), rel=0.01
    )


@pytest.mark.parametrize("shape", ["normal", "drives"])
def test_a_slow_venue_is_an_edge(shape):
    books = (
        *(build_moneyline_book(0.7, venue, 0.02) for venue in "abc"),
        build_moneyline_book(0.63, "slow", 0.02),
        build_spread_book({7: 0.5}),
    )
    (edge,) = track_to_last_snapshot(Tick(None, books), shape=shape).edges
    assert (edge.venue, edge.bet, edge.probability) == ("slow", HOME, pytest.approx(0.7, abs=0.01))


def test_spreads_priced_for_the_key_numbers_are_no_edges_under_the_normal_shape():
    true_forecast = MarginProcess(NFL, "jumps", (0, 0), 1).build_forecast(3.5, 13.2)
    probabilities = {
        x: true_forecast.price_bet(Bet(Market.HANDICAP, "home", -x, "full"))
        for x in (-3.5, -2.5, 2.5, 3.5, 6.5, 7.5)
    }
    snapshot = track_to_last_snapshot(
        Tick(
            None,
            (
                build_moneyline_book(true_forecast.compute_result().home, overround=0.04),
                build_spread_book(probabilities),
            ),
        )
    )
    assert (snapshot.status, snapshot.edges) == (Status.OK, ())


def test_a_real_moneyline_with_no_score_gives_only_the_market(shared):
    source = open_source(shared / "data/betfair-stream/1-166811431.bz2", warn=print)
    tracker = Tracker(source.match)
    snapshots = [tracker.update(tick) for tick in source.ticks]
    assert source.match.sport == NBA
    assert not any(snapshot.fit or snapshot.edges for snapshot in snapshots)
    assert sum(bool(snapshot.market_result) for snapshot in snapshots) > 0.8 * len(snapshots)
    assert sum(snapshot.status is Status.NO_SPREAD for snapshot in snapshots) > 0.8 * len(snapshots)
