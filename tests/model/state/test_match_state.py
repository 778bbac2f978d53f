import pytest
from msgspec.structs import replace

from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.fitting.result import Status
from matchvol.model.sports import NBA
from matchvol.model.ticks import Book, Event, Match, Phase, Quote, Tick
from tests.model.exact_prices import (
    ALL_MARKETS,
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    build_first_half_ticks,
    compute_probabilities,
    compute_remaining_rates,
    fit_books,
    replace_quote,
    track_ticks,
)


def collect_events(snapshots):
    return [
        (event.kind, event.team, round(event.minute)) for snapshot in snapshots for event in snapshot.events
    ]


@pytest.mark.parametrize("markets", [ALL_MARKETS, MATCH_ODDS])
@pytest.mark.parametrize("venue", [build_exchange_books, build_bookmaker_books])
def test_goals_are_inferred_for_the_scoring_side(venue, markets):
    ticks = build_first_half_ticks(
        lambda s: (int(s >= 1200), int(s >= 600)), build_books=lambda *state: venue(*state, markets)
    )
    snapshots = track_ticks(ticks)
    assert collect_events(snapshots) == [("goal", "away", 10), ("goal", "home", 20)]
    assert snapshots[-1].state.score == (1, 1)
    assert snapshots[-1].state.is_score_inferred
    assert snapshots[-1].fit.forecast.rates == pytest.approx(compute_remaining_rates(1790 / 60), rel=0.01)


def test_an_inferred_goal_can_be_cancelled():
    snapshots = track_ticks(build_first_half_ticks(lambda s: (int(600 <= s < 720), 0)))
    assert collect_events(snapshots) == [("goal", "home", 10), ("goal-cancelled", "home", 12)]
    assert snapshots[-1].state.score == (0, 0)


def test_two_goals_in_a_gap_are_both_inferred():
    snapshots = track_ticks(
        build_first_half_ticks(lambda s: (1, 1) if s > 300 else (0, 0), seconds=[0, 10, 20, 1200, 1210, 1220])
    )
    assert snapshots[-1].state.score == (1, 1)


@pytest.mark.parametrize("markets", [ALL_MARKETS, MATCH_ODDS])
def test_an_unreported_red_card_is_inferred_as_a_card_and_not_a_goal(markets):
    def build_books(second):
        rates = compute_remaining_rates(second / 60, (1.5, 1.1) if second < 600 else (0.95, 1.65))
        return build_exchange_books(rates, markets=markets)

    ticks = [Tick(KICKOFF + s, build_books(s)) for s in range(0, 1200, 10) if not 600 <= s < 660]
    snapshots = track_ticks(ticks)
    (event,) = [event for snapshot in snapshots for event in snapshot.events]
    assert (event.kind, event.team, event.inferred) == ("red-card", "home", True)
    assert (snapshots[-1].status, snapshots[-1].state.inferred_red_cards) == (Status.OK, (1, 0))

    *_, reported = track_ticks([*ticks[:-1], replace(ticks[-1], events=(Event("red-card", "home"),))])
    assert (reported.events, reported.state.red_cards, reported.state.inferred_red_cards) == (
        (),
        (1, 0),
        (0, 0),
    )


def test_withdrawn_lays_are_not_a_goal():
    ticks = build_first_half_ticks(lambda s: (1, 0), seconds=range(0, 300, 5))
    for n in range(30, 36):
        books = replace_quote(
            replace_quote(ticks[n].books, Bet.from_score(1, 0), back=6.0), Bet.from_score(1, 1), back=6.0
        )
        ticks[n] = replace(ticks[n], books=books)
    assert {snapshot.state.score for snapshot in track_ticks(ticks)} == {(1, 0)}


@pytest.mark.parametrize("score", [(2, 1), (0, 3), (3, 3)])
def test_a_match_joined_midway_starts_at_its_score_with_no_goal_event(score):
    snapshot = fit_books(build_exchange_books((0.6, 0.5), score), minute=60)
    assert (snapshot.state.score, snapshot.events, snapshot.status) == (score, (), Status.OK)


@pytest.mark.parametrize("markets", [ALL_MARKETS, MATCH_ODDS])
@pytest.mark.parametrize(("prices_at", "feed_at"), [(600, 660), (660, 600)])
def test_the_score_is_uncertain_while_prices_contradict_the_feed(prices_at, feed_at, markets):
    ticks = build_first_half_ticks(
        lambda s: (int(s >= prices_at), 0), build_books=lambda *state: build_exchange_books(*state, markets)
    )
    snapshots = track_ticks(replace(tick, score=(int(tick.time - KICKOFF >= feed_at), 0)) for tick in ticks)
    uncertain_times = [s.time - KICKOFF for s in snapshots if s.status is not Status.OK]
    assert uncertain_times in (
        list(range(600, 660, 10)),
        list(range(600, 670, 10)),
    )  # certainty may take one tick
    assert {s.status for s in snapshots} == {Status.OK, Status.SCORE_IN_DOUBT}
    assert [s.state.score[0] for s in snapshots] == [int(s.time - KICKOFF >= feed_at) for s in snapshots]
    assert not any(s.edges or s.state.is_score_inferred for s in snapshots)


def test_a_feeds_events_are_kept_and_counted():
    ticks = build_first_half_ticks(lambda s: (0, int(s >= 20)), seconds=[0, 10, 20])
    reported = [(Event("corner", "home"),), (Event("corner", "home"),), (Event("goal", "away", 7.0),)]
    snapshots = track_ticks(
        replace(t, score=(0, int(n == 2)), events=reported[n]) for n, t in enumerate(ticks)
    )
    assert collect_events(snapshots) == [("corner", "home", 0), ("corner", "home", 0), ("goal", "away", 7)]
    assert snapshots[-1].state.corners == (2, 0)


def test_a_labelled_tick_does_not_affect_later_fits():
    ticks = build_first_half_ticks(lambda s: (0, 0), seconds=[0, 10])
    labelled, *rest = track_ticks(
        [Tick(KICKOFF - 60, build_bookmaker_books((3, 2)), label="Table 1"), *ticks]
    )
    assert labelled.label == "Table 1"
    assert [s.fit.forecast.rates for s in rest] == [s.fit.forecast.rates for s in track_ticks(ticks)]


@pytest.mark.parametrize(("first_half_minutes", "break_minutes"), [(46, 15), (51, 16), (48, 19), (45, 13)])
def test_half_time_is_inferred(first_half_minutes, break_minutes):
    restart = first_half_minutes + break_minutes

    def compute_played(wall_minute):
        return min(wall_minute, first_half_minutes) + max(wall_minute - restart, 0)

    wall_minutes = [n / 2 for n in range(180)]
    clocks = [
        s.state.clock
        for s in track_ticks(
            Tick(KICKOFF + 60 * w, build_exchange_books(compute_remaining_rates(compute_played(w))))
            for w in wall_minutes
        )
    ]
    assert clocks[60].minute == 30
    assert (clocks[-1].period, clocks[-1].is_inferred) == (2, True)
    assert clocks[-1].minute == pytest.approx(45 + wall_minutes[-1] - restart, abs=1.5)
    positions = [(clock.period, clock.minute) for clock in clocks]
    assert positions == sorted(positions)
    assert len({clock.minute for clock in clocks if clock.phase is Phase.BREAK}) == 1


@pytest.mark.parametrize(
    ("wall_minutes", "minutes", "periods"),
    [
        ([44, 47, 55, 62, 63], [44, 47, 47, 45, 46], [1, 1, 1, 2, 2]),
        ([44, 45, 50, 61], [44, 45, 45, 46], [1, 1, 1, 2]),
        ([40, 67, 112], [40, 50, 95], [1, 2, 2]),
        ([0], [60], [2]),
    ],
)
def test_the_period_is_derived_from_the_reported_minutes(wall_minutes, minutes, periods):
    snapshots = track_ticks(
        Tick(KICKOFF + 60 * wall_minute, minute=minute)
        for wall_minute, minute in zip(wall_minutes, minutes, strict=True)
    )
    assert [(s.state.clock.minute, s.state.clock.period) for s in snapshots] == list(
        zip(minutes, periods, strict=True)
    )


def test_the_clock_is_extrapolated_when_a_feed_stops_reporting_it():
    clock = track_ticks([Tick(KICKOFF, minute=70, period=2), Tick(KICKOFF + 120)])[-1].state.clock
    assert (clock.minute, clock.period, clock.is_inferred) == (72, 2, True)


def test_the_in_play_flag_sets_the_time_of_a_delayed_kickoff():
    ticks = [Tick(KICKOFF + s, in_play=s >= 600) for s in (-60, 300, 600, 720)]
    clocks = [snapshot.state.clock for snapshot in track_ticks(ticks, Match(kickoff=KICKOFF))]
    assert [(c.phase, c.minute) for c in clocks] == [
        ("before", 0),
        ("before", 0),
        ("playing", 0),
        ("playing", 2),
    ]


@pytest.mark.parametrize(
    ("phase", "status"),
    [
        (Phase.FULL_TIME, Status.FINISHED),
        (Phase.EXTRA_TIME, Status.FINISHED),
        (Phase.POSTPONED, Status.POSTPONED),
    ],
)
def test_a_finished_or_postponed_match_has_no_fit(phase, status):
    (snapshot,) = track_ticks([Tick(KICKOFF, build_exchange_books((0.2, 0.2)), (0, 0), 90, 2, phase)])
    assert (snapshot.status, snapshot.fit) == (status, None)


def test_the_score_is_derived_from_goal_events_if_not_reported():
    ticks = build_first_half_ticks(
        lambda s: (int(s >= 1200), 0), range(0, 2400, 600), lambda *s: build_exchange_books(*s, MATCH_ODDS)
    )
    ticks[2] = replace(ticks[2], events=(Event("goal", "home"),))
    snapshots = track_ticks(ticks)
    assert collect_events(snapshots) == [("goal", "home", 20)]
    assert [(s.state.score, s.state.is_score_inferred) for s in snapshots[2:]] == [((1, 0), False)] * 2


def test_a_goal_that_is_inferred_and_then_reported_counts_once():
    ticks = build_first_half_ticks(lambda s: (int(s >= 600), 0))
    ticks[66] = replace(ticks[66], events=(Event("goal", "home"),))
    assert collect_events(track_ticks(ticks)) == [("goal", "home", 10)]


def test_goals_are_inferred_from_match_odds_five_minutes_apart():
    ticks = build_first_half_ticks(
        lambda s: (int(s >= 900), int(s >= 2100)),
        range(0, 2700, 300),
        lambda *s: build_exchange_books(*s, MATCH_ODDS),
    )
    assert [snapshot.state.score for snapshot in track_ticks(ticks)] == [(0, 0)] * 3 + [(1, 0)] * 4 + [
        (1, 1)
    ] * 2


@pytest.mark.parametrize("reported", [(), (Event("red-card", "home"),)])
def test_books_not_updated_since_a_red_card_are_excluded_from_the_fit(reported):
    after = build_exchange_books((0.9, 1.4), markets=MATCH_ODDS)
    ticks = [Tick(KICKOFF + s, after, events=reported * (s == 20)) for s in range(20, 300, 20)]
    snapshots = track_ticks(
        replace(tick, score=(0, 0)) for tick in [Tick(KICKOFF, build_exchange_books((1.5, 1.1))), *ticks]
    )
    assert not any(snapshot.edges for snapshot in snapshots)
    assert snapshots[-1].fit.forecast.rates == pytest.approx((0.9, 1.4), rel=0.01)


def test_a_goal_that_only_one_venue_has_priced_makes_the_score_uncertain():
    def build_books(s):
        rates = compute_remaining_rates(s / 60)
        return (
            *build_exchange_books(rates, (int(s >= 600), 0), MATCH_ODDS),
            *build_bookmaker_books(rates, add_overround=lambda p: p**0.95),
        )

    snapshots = track_ticks(Tick(KICKOFF + s, build_books(s)) for s in range(0, 700, 10))
    assert {snapshot.status for snapshot in snapshots[60:]} == {Status.SCORE_IN_DOUBT}


@pytest.mark.parametrize("method", ["joint", "moments"])
def test_old_prices_are_fitted_until_they_expire(method):
    ticks = [Tick(KICKOFF, build_exchange_books((1.5, 1.1))), Tick(KICKOFF + 120), Tick(KICKOFF + 1800)]
    _, aged, old = track_ticks(ticks, method=method)
    assert (aged.status, old.status, old.market_result) == (Status.OK, Status.OLD_PRICES, None)


def test_invalid_prices_at_full_time_are_not_a_goal():
    ticks = [
        Tick(KICKOFF + s, build_exchange_books((0.03, 0.02), (2, 1)), minute=92) for s in range(0, 30, 5)
    ]
    invalid_quotes = Quote(HOME, lay=1.02), Quote(DRAW, 2.48, 1000.0), Quote(AWAY, 2.52)
    blank = [replace(b, quotes=tuple(Quote(q.bet) for q in b.quotes)) for b in ticks[0].books[1:]]
    ticks += [
        Tick(KICKOFF + s, (replace(ticks[0].books[0], quotes=invalid_quotes), *blank), minute=92.5)
        for s in range(30, 200, 5)
    ]
    assert {snapshot.state.score for snapshot in track_ticks(ticks)} == {(2, 1)}


def test_totals_and_rest_of_match_handicaps_do_not_identify_the_scoring_side():
    def build_books(rates, score):
        later = compute_probabilities(rates)[Market.MATCH_ODDS][HOME]
        quotes = (
            Quote(Bet(Market.HANDICAP, "home", -0.5, "rest"), 1 / later),
            Quote(Bet(Market.HANDICAP, "away", 0.5, "rest"), 1 / (1 - later)),
        )
        return *build_bookmaker_books(rates, score, (Market.TOTAL,)), Book(
            "bookmaker", Market.HANDICAP, quotes
        )

    ticks = build_first_half_ticks(lambda s: (0, int(s >= 300)), build_books=build_books)
    unreported = track_ticks(ticks)
    reported = track_ticks([*ticks[:-20], *(replace(tick, score=(0, 1)) for tick in ticks[-20:])])[-1]
    assert {snapshot.status for snapshot in unreported[:30]} == {Status.OK}
    assert {snapshot.status for snapshot in unreported[30:]} == {Status.SCORE_IN_DOUBT}
    assert reported.status is Status.OK
    assert track_ticks([*ticks, Tick(KICKOFF + 7000, phase=Phase.FULL_TIME)])[-1].final_score is None
    assert fit_books(ticks[-1].books, minute=60).status is Status.SCORE_IN_DOUBT


def build_match_odds(rates, score=(0, 0)):
    return build_exchange_books(rates, score, MATCH_ODDS)


@pytest.mark.parametrize("tick_seconds", [0.1, 10, 120])
def test_a_goal_is_inferred_at_any_tick_rate(tick_seconds):
    seconds = [480 + n * tick_seconds for n in range(round(360 / tick_seconds) + 1)]
    ticks = build_first_half_ticks(lambda s: (0, int(s >= 600)), [0, *seconds])
    snapshots = track_ticks(ticks)
    (found,) = [snapshot for snapshot in snapshots if snapshot.events]
    assert [(event.kind, event.team) for event in found.events] == [("goal", "away")]
    assert 600 <= found.time - KICKOFF <= 620
    assert all(s.state.score == (0, int(s.time - KICKOFF >= 600)) for s in snapshots if s.fit)


def test_a_penalty_is_shown_as_pending_and_a_miss_leaves_no_goal():
    def build_books(second):
        rates = compute_remaining_rates(second / 60)
        level, ahead = (compute_probabilities(rates, score) for score in ((0, 0), (1, 0)))
        share = 0.7 * (600 <= second < 700)
        return tuple(
            Book(
                "",
                market,
                tuple(
                    Quote(bet, price=1 / (p + share * (ahead[market][bet] - p))) for bet, p in bets.items()
                ),
            )
            for market, bets in level.items()
        )

    snapshots = track_ticks(Tick(KICKOFF + s, build_books(s)) for s in range(0, 900, 10))
    during = [snapshot for snapshot in snapshots if 640 <= snapshot.time - KICKOFF < 700]
    assert {(s.state.pending_goal, s.status, s.edges) for s in during} == {
        ("home", Status.SCORE_IN_DOUBT, ())
    }
    assert collect_events(snapshots) == []
    assert (snapshots[-1].status, snapshots[-1].state.pending_goal) == (Status.OK, None)


@pytest.mark.parametrize("wrong_score", [(1, 0), (3, 2)])
def test_the_filter_recovers_from_a_wrong_score(wrong_score):
    ticks = build_first_half_ticks(lambda s: (0, 0), range(0, 1800, 10))
    wrong = build_first_half_ticks(lambda s: wrong_score, range(0, 600, 10))
    snapshots = track_ticks([*wrong, *ticks[60:]])
    assert snapshots[59].state.score == wrong_score
    assert {(s.state.score, s.status) for s in snapshots[90:]} == {((0, 0), Status.OK)}


def test_the_score_from_match_odds_alone_is_uncertain_when_joined_midway():
    ticks = [Tick(KICKOFF + 4500 + s, build_match_odds((0.55, 0.45), (1, 1))) for s in (0, 10)]
    for match in (Match(), Match(kickoff=KICKOFF)):
        snapshot = track_ticks(ticks, match)[-1]
        assert snapshot.state.clock.minute > 30
        assert (snapshot.status, snapshot.state.is_score_certain) == (Status.SCORE_IN_DOUBT, False)


def test_a_delayed_kickoff_is_inferred():
    ticks = [
        Tick(
            KICKOFF + 60 * wall_minute,
            build_exchange_books(compute_remaining_rates(max(wall_minute - 12, 0))),
        )
        for wall_minute in range(-10, 45)
    ]
    assert track_ticks(ticks, Match(kickoff=KICKOFF))[-1].state.clock.minute == pytest.approx(32, abs=2)


@pytest.mark.parametrize(("markets", "final_score"), [(ALL_MARKETS, (1, 0)), (MATCH_ODDS, None)])
def test_only_a_score_that_prices_can_verify_settles_bets(markets, final_score):
    def build_books(wall_minute):
        played = min(wall_minute, 48) + max(wall_minute - 63, 0)
        rates = compute_remaining_rates(min(played, 96 - 1e-6))
        return build_exchange_books(rates, (int(wall_minute >= 20), 0), markets)

    last = track_ticks(Tick(KICKOFF + 30 * n, build_books(n / 2)) for n in range(236))[-1]
    assert (last.state.clock.phase, last.state.score, last.final_score) == (
        Phase.FULL_TIME,
        (1, 0),
        final_score,
    )


@pytest.mark.parametrize(("wall_minutes", "status"), [(70, Status.NO_SPREAD), (150, Status.FINISHED)])
def test_an_nba_game_with_no_feed_ends_when_its_market_has_settled(wall_minutes, status):
    book = Book("", Market.MATCH_ODDS, (Quote(HOME, price=1.001), Quote(AWAY, price=1000.0)))
    (snapshot,) = track_ticks([Tick(KICKOFF + 60 * wall_minutes, (book,))], Match(sport=NBA, kickoff=KICKOFF))
    assert (snapshot.status, snapshot.final_score) == (status, None)


@pytest.mark.parametrize(
    ("feed_scores", "expected"),
    [
        ({660: (0, 0), 680: (1, 0)}, ["goal"]),
        ({660: (0, 0)}, ["goal", "goal-cancelled"]),
        ({660: (1, 0), 680: (0, 0)}, ["goal", "goal-cancelled"]),
    ],
)
def test_a_feed_that_returns_late_does_not_repeat_an_inferred_goal(feed_scores, expected):
    def get_feed_score(seconds):
        return next((score for start, score in reversed(feed_scores.items()) if seconds >= start), None)

    ticks = build_first_half_ticks(lambda s: (int(s >= 600), 0), seconds=range(0, 900, 10))
    snapshots = track_ticks(replace(tick, score=get_feed_score(tick.time - KICKOFF)) for tick in ticks)
    assert [event.kind for snapshot in snapshots for event in snapshot.events] == expected
    contradicted = {s.status for s in snapshots[66:72] if s.state.score == (0, 0)}
    assert contradicted == {Status.SCORE_IN_DOUBT}


@pytest.mark.parametrize("period", [None, 1, 2])
def test_half_time_leaves_a_half_to_play_whatever_its_period(period):
    clocks = [(44, 44, 1, Phase.PLAYING), (53, 45, period, Phase.BREAK), (67, 50, 2, Phase.PLAYING)]
    snapshots = track_ticks(
        Tick(KICKOFF + 60 * elapsed, build_exchange_books(compute_remaining_rates(clock[0])), (0, 0), *clock)
        for elapsed, *clock in clocks
    )
    assert (snapshots[1].state.clock.period, snapshots[1].state.clock.remaining_share) == (1, 0.5)
    assert snapshots[2].fit.forecast.rates == pytest.approx(compute_remaining_rates(50), rel=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("glitch", [(120, 2, Phase.PLAYING), (90, 2, Phase.BREAK), (90, 2, Phase.FULL_TIME)])
def test_the_fit_recovers_from_a_clock_that_jumps_to_the_end_and_back(glitch):
    ticks = [
        replace(tick, minute=(tick.time - KICKOFF) / 60, period=1, phase=Phase.PLAYING)
        for tick in build_first_half_ticks(lambda _: (0, 0), range(0, 600, 10), score=(0, 0))
    ]
    ticks[5] = Tick(ticks[5].time, ticks[5].books, (0, 0), *glitch)
    snapshot = track_ticks(ticks)[-1]
    assert snapshot.fit.forecast.rates == pytest.approx(compute_remaining_rates(590 / 60), rel=0.02)


def test_a_break_with_no_minute_keeps_its_reported_period():
    (snapshot,) = track_ticks([Tick(KICKOFF, (), (50, 48), None, 2, Phase.BREAK)], Match(sport=NBA))
    assert (snapshot.state.clock.period, snapshot.state.clock.remaining_share) == (2, 0.5)
