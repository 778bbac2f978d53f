"""`Snapshot.final_score` settles bets, so it must be the score at the end of the match or None."""

import pytest
from msgspec.structs import replace

from matchvol.model.bets import AWAY, HOME, Market
from matchvol.model.sports import NBA
from matchvol.model.ticks import Book, Match, Phase, Quote, Tick
from tests.model.exact_prices import KICKOFF, build_exchange_books, track_ticks

NBA_GAME = Match(sport=NBA, kickoff=KICKOFF)
DECIDED_MONEYLINE = Book("", Market.MATCH_ODDS, (Quote(HOME, price=1.001), Quote(AWAY, price=1000.0)))
LATE_BOOKS = build_exchange_books((0.15, 0.1), (1, 1))


def set_status(books, status):
    return tuple(replace(book, status=status) for book in books)


@pytest.mark.parametrize("score", [None, (1, 1)])
def test_a_total_that_closes_during_a_suspension_does_not_end_the_match(score):
    *_, after_total, after_all = track_ticks(
        [
            Tick(KICKOFF, LATE_BOOKS, score, 88, 2),
            Tick(KICKOFF + 10, set_status(LATE_BOOKS, "suspended"), score, 88.2, 2),
            Tick(KICKOFF + 20, set_status(LATE_BOOKS[-1:], "closed"), score, 88.3, 2),
            Tick(KICKOFF + 30, set_status(LATE_BOOKS, "closed"), score, 88.5, 2),
        ]
    )
    assert (after_total.final_score, after_all.final_score) == (None, (1, 1))


@pytest.mark.parametrize("last_score", [None, (110, 90)])
def test_a_decided_moneyline_does_not_make_the_latest_score_final(last_score):
    time = KICKOFF + 60 * 130
    *_, decided, ended = track_ticks(
        [
            Tick(time, score=(108, 90)),
            Tick(time + 30, (DECIDED_MONEYLINE,), last_score),
            Tick(time + 300, score=(112, 99), phase=Phase.FULL_TIME),
        ],
        NBA_GAME,
    )
    assert (decided.final_score, ended.final_score) == (None, (112, 99))


@pytest.mark.parametrize(("match", "books"), [(Match(), LATE_BOOKS), (NBA_GAME, ())])
def test_a_reported_result_outlasts_its_feed(match, books):
    minute, period = match.sport.minutes, match.sport.periods
    _, *ended = track_ticks(
        [
            Tick(KICKOFF, books, (1, 1), minute - 1, period, Phase.PLAYING),
            Tick(KICKOFF + 300, (), (2, 1), minute, period, Phase.FULL_TIME),
            Tick(KICKOFF + 310, books),
            Tick(KICKOFF + 900),
        ],
        match,
    )
    assert [snapshot.final_score for snapshot in ended] == [(2, 1)] * 3


@pytest.mark.parametrize(
    ("match", "books"), [(Match(), build_exchange_books((0.5, 0.4), (1, 1))), (NBA_GAME, ())]
)
@pytest.mark.parametrize(("played_share", "expected"), [(0.65, None), (0.99, (1, 1))])
def test_the_score_before_a_long_gap_is_not_final(match, books, played_share, expected):
    last = Tick(KICKOFF, books, (1, 1), played_share * match.sport.minutes)
    ended = track_ticks([last, Tick(KICKOFF + 2400, phase=Phase.FULL_TIME)], match)[-1]
    assert ended.final_score == expected


def test_a_goal_in_extra_time_does_not_change_the_final_score():
    _, *ended = track_ticks(
        [
            Tick(KICKOFF, LATE_BOOKS, (1, 1), 89, 2),
            Tick(KICKOFF + 400, (), (1, 1), 90, 2, Phase.EXTRA_TIME),
            Tick(KICKOFF + 420, (), (1, 2), 90, 2, Phase.EXTRA_TIME),  # a delayed goal from added time
            Tick(KICKOFF + 1400, (), (2, 2), 103, 3, Phase.EXTRA_TIME),
            Tick(KICKOFF + 2800, (), (2, 2), 120, 4, Phase.FULL_TIME),
        ]
    )
    assert [snapshot.final_score for snapshot in ended] == [(1, 1), (1, 2), (1, 2), (1, 2)]
