"""The forecasts before and after each goal, red card and corner."""

from collections.abc import Iterable
from typing import NamedTuple

from ..forecast import ConditionalForecast, Forecast
from ..options import Options
from ..pricing.scenarios import project_forecast
from ..snapshot import Snapshot
from ..timeline import EventMarker, Series, Timeline

MAX_ANTICIPATION_SECONDS = 20.0  # prices may reflect a goal or a red card this long before it is reported
MAX_FIT_DISTANCE_SECONDS = 300.0  # a fit further from the event is not used


class EventImpact(NamedTuple):
    marker: EventMarker
    before: Forecast | None  # None if there is no fit within MAX_FIT_DISTANCE_SECONDS
    after: Forecast | None
    is_repriced: bool  # whether the market had finished repricing at `after`
    predicted: Forecast | None  # what `before` implied for the state at `after`; None for a corner
    snapshots: tuple[Snapshot, Snapshot] | None  # of `before` and `after`, if there are both


def measure_event_impacts(timeline: Timeline, last_index: int, options: Options) -> list[EventImpact]:
    """Return one impact per event up to tick `last_index`. None spans another goal or red card."""
    markers = [marker for marker in timeline.markers if marker.tick_index <= last_index]
    major_indices = [marker.tick_index for marker in markers if marker.event.kind != "corner"]
    impacts = []
    for marker in markers:
        index = marker.tick_index
        start = max((other for other in major_indices if other < index), default=0)
        end = min((other for other in major_indices if other > index), default=last_index + 1)
        anticipation = 0.0 if marker.event.kind == "corner" else MAX_ANTICIPATION_SECONDS
        before, _ = _find_nearest_fit(timeline, index, reversed(range(start, index)), anticipation)
        after, is_repriced = _find_nearest_fit(timeline, index, range(index, end), 0.0)
        old, new = (each.fit.forecast if each and each.fit else None for each in (before, after))
        predicted = None
        if before and old and after and before.state.score and marker.event.kind != "corner":
            predicted = project_forecast(
                ConditionalForecast(before.state, old), after.state, timeline.match.sport, options
            )
        snapshots = (before, after) if before and after else None
        impacts.append(EventImpact(marker, old, new, is_repriced, predicted, snapshots))
    return impacts


def _find_nearest_fit(
    timeline: Timeline, event_index: int, indices: Iterable[int], min_distance_seconds: float
) -> tuple[Snapshot | None, bool]:
    """Return the first repriced fit beyond `min_distance_seconds` and True, or the furthest fit and False."""
    times, fitted = timeline.get_series(Series.TIME), None
    for offset, index in enumerate(indices):
        snapshot, distance = timeline[index], abs(times[index] - times[event_index])
        if offset and distance > MAX_FIT_DISTANCE_SECONDS:  # the adjacent tick is used at any distance
            break
        if snapshot.fit and not snapshot.label:
            fitted = snapshot
            if distance >= min_distance_seconds and not snapshot.is_repricing:
                return fitted, True
    return fitted, False
