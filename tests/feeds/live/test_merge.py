import pytest

from matchvol.feeds.live.merge import UpdateMerger, swap_sides
from matchvol.feeds.live.recording import TickDeduplicator
from matchvol.model.bets import HOME, Bet, Market
from matchvol.model.ticks import Book, Event, Phase, Quote, Tick


def build_update(time, score, minute, *events, period=1, phase=Phase.PLAYING):
    return Tick(time, (), score, minute, period, phase, events=events)


def merge_updates(*updates):
    merger, ticks = UpdateMerger(["scores"]), []
    for update in updates:
        merger.add_update("scores", update)
        ticks.append(merger.build_tick(update.time))
    return ticks


def test_a_stale_cached_response_does_not_cancel_a_goal():
    ticks = merge_updates(
        build_update(100, (1, 0), 21), build_update(105, (0, 0), 20), build_update(110, (1, 0), 21)
    )
    assert [tick.score for tick in ticks] == [(1, 0)] * 3


def test_a_lower_score_in_the_same_minute_is_accepted_only_if_it_persists():
    scores = [(1, 0), (0, 0), (1, 0), (0, 0), (0, 0), (0, 0)]
    ticks = merge_updates(*(build_update(100 + 5 * n, score, 21) for n, score in enumerate(scores)))
    assert [tick.score for tick in ticks] == [(1, 0)] * 5 + [(0, 0)]
    final = build_update(105, (0, 0), 90, period=2, phase=Phase.FULL_TIME)
    assert merge_updates(build_update(100, (1, 0), 94, period=2), final)[-1].score == (0, 0)


@pytest.mark.parametrize(
    ("other", "phase", "score"),
    [
        (build_update(100, (1, 0), 14), Phase.PLAYING, (1, 0)),
        (Tick(100, in_play=True), None, None),
        (Tick(100, in_play=False), Phase.BEFORE, None),
    ],
)
def test_a_match_is_in_play_if_any_feed_reports_it(other, phase, score):
    merger = UpdateMerger(["primary", "other"])
    merger.add_update("primary", Tick(100, phase=Phase.BEFORE))
    merger.add_update("other", other)
    tick = merger.build_tick(100)
    assert (tick.phase, tick.score) == (phase, score)


def test_delayed_books_are_backdated_only_with_real_time_books():
    merger = UpdateMerger(["slow", "live"])
    merger.add_update("slow", Tick(1000, (Book("slow", Market.MATCH_ODDS, (), delayed=True),)))
    assert [book.time for book in merger.build_tick(1000).books] == [None]
    merger.add_update("live", Tick(1005, (Book("live", Market.MATCH_ODDS, ()),)))
    assert [book.time for book in merger.build_tick(1005).books] == [820, None]


def test_a_corrected_clock_is_accepted_after_the_maximum_state_age():
    assert (
        merge_updates(
            build_update(100, (0, 0), 31), build_update(105, (0, 0), 21), build_update(140, (0, 0), 21)
        )[-1].minute
        == 21
    )


def test_the_second_half_sorts_after_first_half_added_time():
    ticks = merge_updates(
        build_update(100, (0, 0), 49),
        build_update(105, (0, 0), 45, phase=Phase.BREAK),
        build_update(110, (0, 0), 45, period=2),
    )
    assert [(tick.period, tick.phase) for tick in ticks[1:]] == [(1, Phase.BREAK), (2, Phase.PLAYING)]


def test_extra_time_sorts_after_added_time():
    ticks = merge_updates(
        build_update(100, (1, 1), 94, period=2),
        build_update(105, (1, 1), 90, period=2, phase=Phase.EXTRA_TIME),
    )
    assert ticks[-1].phase is Phase.EXTRA_TIME


def test_the_regulation_score_remains_when_a_feed_reports_none_in_extra_time():
    def build_extra_time_update(time):
        return build_update(time, None, 100, period=3, phase=Phase.EXTRA_TIME)

    ticks = merge_updates(
        build_update(100, (1, 1), 94, period=2), build_extra_time_update(105), build_extra_time_update(110)
    )
    assert [tick.score for tick in ticks] == [(1, 1)] * 3
    assert (
        merge_updates(build_update(100, (1, 0), 60, period=2), build_extra_time_update(2500))[-1].score
        is None
    )


def test_a_goal_after_a_cancelled_goal_has_its_own_minute():
    first, second = Event("goal", "home", 10), Event("goal", "home", 30)
    ticks = merge_updates(
        build_update(100, (1, 0), 10, first),
        build_update(220, (0, 0), 12),
        build_update(1300, (1, 0), 30, second),
    )
    assert [tick.events for tick in ticks] == [(first,), (), (second,)]


def test_timestamps_increase_when_the_system_clock_goes_back():
    ticks = merge_updates(build_update(100, None, 1), build_update(40, None, 1), build_update(40, None, 1))
    assert ticks[0].time < ticks[1].time < ticks[2].time


def test_swap_sides_swaps_every_bet():
    def build_update_with_bets(score, team, *bets):
        return Tick(
            1, (Book("", Market.MATCH_ODDS, tuple(map(Quote, bets))),), score, events=(Event("goal", team),)
        )

    bets = [
        Bet.from_score(2, 1),
        Bet(Market.HANDICAP, "home", -0.5),
        Bet(Market.CORRECT_SCORE, "other away"),
        HOME,
    ]
    swapped_bets = [
        Bet.from_score(1, 2),
        Bet(Market.HANDICAP, "away", -0.5),
        Bet(Market.CORRECT_SCORE, "other home"),
    ]
    swapped_bets.append(Bet(Market.MATCH_ODDS, "away"))
    assert swap_sides(build_update_with_bets((1, 0), "home", *bets)) == build_update_with_bets(
        (0, 1), "away", *swapped_bets
    )


def test_deduplication_keeps_each_event_once_and_cancels_no_goal():
    card, corner = Event("red-card", "away", 19), Event("corner", "home", 20)
    deduplicator = TickDeduplicator([build_update(95, (0, 0), 20), build_update(100, (1, 0), 20, card)])
    ticks = [
        build_update(98, (0, 0), 20, corner),
        build_update(101, (0, 0), 20),
        build_update(103, (1, 0), 20, card),
    ]
    assert [deduplicator.deduplicate_tick(tick) for tick in ticks] == [
        None,
        None,
        build_update(103, (1, 0), 20, corner),
    ]
    assert deduplicator.deduplicate_tick(build_update(108, (0, 0), 21, card)) == build_update(
        108, (0, 0), 21, card
    )
