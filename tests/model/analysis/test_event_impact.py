import pytest

from matchvol.model.analysis.event_impact import measure_event_impacts
from matchvol.model.options import Options
from matchvol.model.ticks import Event, Match, Tick
from matchvol.model.timeline import Timeline
from tests.model.exact_prices import KICKOFF, build_exchange_books, track_ticks

KICKOFF_RATES, RED_CARD_RATES, TRAILING_RATES = (1.5, 1.1), (1.1, 1.4), (1.3, 1.2)


def build_timeline(get_state, events, duration_seconds=900):
    ticks = []
    for second in range(0, duration_seconds, 10):
        rates, score = get_state(second)
        reported = (events[second],) if second in events else ()
        ticks.append(
            Tick(KICKOFF + second, build_exchange_books(rates, score), score, second / 60, events=reported)
        )
    timeline = Timeline(Match())
    for snapshot in track_ticks(ticks):
        timeline.append(snapshot)
    return timeline


@pytest.fixture(scope="module")
def timeline():
    """The prices reflect the red card one tick before the feed reports it."""

    def get_state(second):
        if second >= 600:
            return TRAILING_RATES, (0, 1)
        return (KICKOFF_RATES if second < 290 else RED_CARD_RATES), (0, 0)

    return build_timeline(get_state, {100: Event("corner", "away"), 300: Event("red-card", "home")})


def test_each_impact_has_the_fits_before_and_after_its_event(timeline):
    impacts = measure_event_impacts(timeline, len(timeline) - 1, Options())
    assert [impact.marker.event.kind for impact in impacts] == ["corner", "red-card", "goal"]
    expected = [
        (*KICKOFF_RATES, *KICKOFF_RATES),
        (*KICKOFF_RATES, *RED_CARD_RATES),
        (*RED_CARD_RATES, *TRAILING_RATES),
    ]
    for impact, rates in zip(impacts, expected, strict=True):
        assert (*impact.before.rates, *impact.after.rates) == pytest.approx(rates, rel=0.01)
        assert impact.is_repriced


def test_ticks_after_last_index_are_not_used(timeline):
    assert len(measure_event_impacts(timeline, 29, Options())) == 1
    assert not measure_event_impacts(timeline, 31, Options())[-1].is_repriced


def test_an_impact_does_not_span_the_next_goal():
    timeline = build_timeline(lambda s: (KICKOFF_RATES, (int(s >= 100), int(s >= 140))), {}, 300)
    scores = [
        (impact.before.score, impact.after.score)
        for impact in measure_event_impacts(timeline, len(timeline) - 1, Options())
    ]
    assert scores == [((0, 0), (1, 0)), ((1, 0), (1, 1))]
