import numpy as np
import pytest
from msgspec.structs import replace

from matchvol.feeds.source import open_source
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.options import Options
from matchvol.model.sports import FOOTBALL, NBA, NFL
from matchvol.model.ticks import Book, Event, Match, Quote, Tick
from matchvol.model.timeline import Series, Timeline, compute_axis_position
from matchvol.model.tracker import Tracker


@pytest.fixture(scope="module")
def timeline():
    source = open_source("everton-west-ham", warn=print)
    timeline, tracker = Timeline(source.match), Tracker(source.match)
    for tick in source.ticks:
        timeline.append(tracker.update(tick))
    return timeline


def test_added_time_keeps_its_order_and_never_reaches_the_next_half():
    clocks = [(44, 1), (45, 1), (47, 1), (54, 1), (45, 2), (46, 2), (90, 2), (99, 2), (91, 3)]
    assert (np.diff([compute_axis_position(FOOTBALL, *clock) for clock in clocks]) > 0).all()
    assert compute_axis_position(NFL, 37.5) == 37.5


def test_the_series_are_the_fits_without_the_labelled_tick(timeline):
    sigmas = timeline.get_series(Series.SIGMA)
    assert timeline[0].fit
    assert np.isnan(sigmas[0])
    fitted = [i for i in range(1, len(timeline)) if timeline[i].fit]
    assert sigmas[fitted].tolist() == [timeline[i].fit.forecast.sigma_iv for i in fitted]


def test_ticks_are_found_by_axis_position(timeline):
    assert timeline.find_first_tick(0) == timeline.kickoff_index > 0
    assert timeline[timeline.find_first_tick(compute_axis_position(FOOTBALL, 46))].state.clock.period == 2
    assert timeline.find_first_tick(500) is None


def test_the_largest_swings_follow_goals(timeline):
    goals = [marker.axis_position for marker in timeline.markers if marker.event.kind == "goal"]
    assert len(goals) == 5
    for tick, *_ in timeline.find_largest_swings(3):
        assert min(abs(timeline.get_series(Series.AXIS_POSITION)[tick] - goal) for goal in goals) < 3


def test_the_series_use_the_market_when_there_is_no_fit():
    quotes = Quote(HOME, price=2.0), Quote(DRAW, price=4.0), Quote(AWAY, price=4.0)
    tracker, timeline = Tracker(Match(), Options(method="moments")), Timeline(Match())
    timeline.append(tracker.update(Tick(0.0, (Book("", Market.MATCH_ODDS, quotes),))))
    assert not timeline[0].fit
    assert timeline.get_series(Series.HOME)[0] == pytest.approx(0.5)
    assert np.isnan(timeline.get_series(Series.SIGMA)[0])


def test_the_series_use_the_market_in_a_game_with_no_score():
    def build_tick(minute, p, *books):
        moneyline = Book("", Market.MATCH_ODDS, (Quote(HOME, price=1 / p), Quote(AWAY, price=1 / (1 - p))))
        return Tick(60.0 * minute, (moneyline, *books))

    match = Match(sport=NBA, kickoff=60.0)
    spread = Book("", Market.HANDICAP, (Quote(Bet(Market.HANDICAP, "home", -4.5, "full"), price=2.0),))
    tracker, timeline = Tracker(match), Timeline(match)
    for tick in build_tick(0, 0.65, spread), build_tick(30, 0.8), build_tick(60, 0.4):
        timeline.append(tracker.update(tick))
    assert [bool(timeline[index].fit) for index in range(3)] == [True, False, False]
    assert timeline.get_series(Series.HOME) == pytest.approx([0.65, 0.8, 0.4], abs=1e-3)


def test_dense_snapshots_are_thinned_but_no_event_is(timeline):
    thinned, snapshot = Timeline(timeline.match), timeline[timeline.kickoff_index]
    for index in range(5000):
        events = (Event("corner", "home", 1.0),) * (index % 333 == 0)
        thinned.append(replace(snapshot, time=index / 4, events=events), can_replace=True)
    assert len(thinned) < 1300 and thinned[-1].time == 4999 / 4
    assert [thinned[marker.tick_index].time for marker in thinned.markers] == [
        i / 4 for i in range(0, 5000, 333)
    ]
