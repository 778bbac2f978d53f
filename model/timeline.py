"""The snapshots of a match so far, with time series for charts and an index of events.

Charts and seeks use a tick's *axis position*: match minutes on a monotonic axis. Each period has a fixed
interval of the axis, so first-half added time does not overlap the second half.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from .bets import Floats, Team
from .fitting.result import Status
from .forecast import build_final_forecast
from .match_state import build_clock
from .snapshot import Snapshot
from .sports import Sport
from .ticks import Event, Match, Phase

MAX_FIT_AGE_SECONDS = 150.0  # the series hold the last good fit this long, to bridge a suspension
MAX_DENSE_COUNT = 1000  # snapshots, beyond which `append` can replace the last one
MIN_SPACING_SECONDS = 4.0
SWING_WINDOW_MINUTES = 2.0  # probability changes within this window count as one swing


class Series(IntEnum):
    TIME = 0
    AXIS_POSITION = 1
    HOME = 2  # the result's, the market's where `is_last_fit_obsolete`, or the last fit's; NaN if that is old
    DRAW = 3
    AWAY = 4
    SIGMA = 5
    MARKET_HOME = 6  # from the match odds, with the overround removed
    MARKET_DRAW = 7
    MARKET_AWAY = 8


RESULT_SERIES = slice(Series.HOME, Series.AWAY + 1)
MARKET_SERIES = slice(Series.MARKET_HOME, Series.MARKET_AWAY + 1)


class EventMarker(NamedTuple):
    """An event, with the index of the tick that first reported it and its axis position."""

    tick_index: int
    axis_position: float
    period: int
    event: Event


class Swing(NamedTuple):
    tick_index: int
    size: float  # the total variation distance from the previous tick
    result_index: int  # of the `Result` field that gained most


def compute_axis_position(sport: Sport, minute: float, period: int | None = None) -> float:
    """Map `minute` to the axis. Added time of any length is compressed into `sport.added_minutes`."""
    period = period or build_clock(sport, minute).period
    added = sport.added_minutes
    if not added or period > sport.periods:
        return minute + sport.periods * added
    overrun = max(minute - period * sport.period_minutes, 0.0)
    return minute - overrun + (period - 1) * added + added * math.tanh(overrun / added / 1.5)


def compute_full_time_position(sport: Sport) -> float:
    return sport.minutes + sport.periods * sport.added_minutes


class Timeline:
    def __init__(self, match: Match) -> None:
        self.match = match
        self.kickoff_index: int | None = None  # the first tick in play
        self.markers: list[EventMarker] = []
        self.new_edge_indices: list[int] = []  # ticks with an edge that the previous tick did not have
        self._snapshots: list[Snapshot] = []
        self._series: Floats = np.empty((len(Series), 256))

    def __len__(self) -> int:
        return len(self._snapshots)

    def __getitem__(self, index: int) -> Snapshot:
        return self._snapshots[index]

    def get_series(self, name: Series | slice) -> Floats:
        """Return a value per tick, in a row per series for a slice. TIME and AXIS_POSITION never fall."""
        return self._series[name, : len(self)]

    def append(self, snapshot: Snapshot, *, can_replace: bool = False) -> None:
        """With `can_replace`, bound the memory of pushed prices by replacing an uneventful last snapshot."""
        if can_replace and self._is_last_redundant(snapshot):
            self._snapshots.pop()
        index, clock = len(self), snapshot.state.clock
        if index == self._series.shape[1]:
            self._series = np.hstack([self._series, np.empty_like(self._series)])
        time, position = self._series[: Series.HOME, index - 1].tolist() if index else (0.0, 0.0)
        if clock.phase not in (Phase.BEFORE, Phase.POSTPONED) and not snapshot.label:
            position = max(position, compute_axis_position(self.match.sport, clock.minute, clock.period))
            self.kickoff_index = index if self.kickoff_index is None else self.kickoff_index
        self._series[:, index] = max(time, snapshot.time or 0.0), position, *_compute_series_values(snapshot)
        self.markers += [self._build_marker(index, snapshot, event) for event in snapshot.events]
        if snapshot.edges and not (index and _collect_edge_keys(snapshot) <= _collect_edge_keys(self[-1])):
            self.new_edge_indices.append(index)
        self._snapshots.append(snapshot)

    def find_first_tick(self, axis_position: float) -> int | None:
        """Return the index of the first in-play tick at or after `axis_position`, if there is one."""
        index = int(np.searchsorted(self.get_series(Series.AXIS_POSITION), axis_position - 1e-6))
        return None if self.kickoff_index is None or index == len(self) else max(index, self.kickoff_index)

    def find_last_tick(self, axis_position: float) -> int:
        """Return the index of the last tick at or before `axis_position`, but not before kick-off."""
        index = int(np.searchsorted(self.get_series(Series.AXIS_POSITION), axis_position + 1e-6)) - 1
        return max(index, self.kickoff_index or 0)

    def find_largest_swings(self, count: int, tick_count: int | None = None) -> list[Swing]:
        """Return the `count` largest in-play changes in the first `tick_count` ticks, or in all."""
        results = self.get_series(RESULT_SERIES)[:, :tick_count]
        indices = np.flatnonzero(np.isfinite(results[0]))
        indices = indices[indices >= (self.kickoff_index or 0)]
        differences = np.diff(results[:, indices])
        changes = np.abs(differences).sum(axis=0) / 2
        positions = self.get_series(Series.AXIS_POSITION)[indices[1:]]
        swings: list[Swing] = []
        while len(swings) < count and changes.any():
            largest = int(changes.argmax())
            result_index = int(differences[:, largest].argmax())
            swings.append(Swing(int(indices[largest + 1]), float(changes[largest]), result_index))
            changes[np.abs(positions - positions[largest]) < SWING_WINDOW_MINUTES] = 0
        return swings

    def _is_last_redundant(self, new: Snapshot) -> bool:
        index = len(self) - 1
        if index < MAX_DENSE_COUNT or index == self.kickoff_index or index in self.new_edge_indices[-1:]:
            return False
        previous, last = self._snapshots[-2:]
        return (
            (last.time or math.inf) - (previous.time or 0.0) < MIN_SPACING_SECONDS
            and (new.time or math.inf) - (last.time or 0.0) < MIN_SPACING_SECONDS
            and previous.status == last.status == new.status
            and not (last.events or last.label or new.events or new.label)
            and _collect_edge_keys(new) <= _collect_edge_keys(last)
        )

    def _build_marker(self, index: int, snapshot: Snapshot, event: Event) -> EventMarker:
        sport, clock = self.match.sport, snapshot.state.clock
        minute, period = event.minute or 0.0, clock.period
        if minute < (min(period, sport.periods + 1) - 1) * sport.period_minutes:  # reported late
            period = build_clock(sport, minute).period
        return EventMarker(index, compute_axis_position(sport, minute, period), period, event)


def is_last_fit_obsolete(snapshot: Snapshot) -> bool:
    """Whether the last fit cannot stand in for a missing one: it is old, or the model now lacks an input."""
    if snapshot.fit or snapshot.final_score:
        return False
    if snapshot.status in (Status.NO_SCORE, Status.NO_SPREAD) or not snapshot.last_fit:
        return True
    is_superseded = snapshot.market_result is not None or snapshot.state.score is None
    return is_superseded and snapshot.fit_age_seconds > MAX_FIT_AGE_SECONDS


def pair_cancelled_goals(markers: Iterable[EventMarker]) -> list[tuple[EventMarker, EventMarker]]:
    """Return each cancelled goal with its cancellation, which undoes the latest goal of the same team."""
    goals: dict[Team | None, list[EventMarker]] = defaultdict(list)
    pairs = []
    for marker in markers:
        if marker.event.kind == "goal":
            goals[marker.event.team].append(marker)
        elif marker.event.kind == "goal-cancelled" and goals[marker.event.team]:
            pairs.append((goals[marker.event.team].pop(), marker))
    return pairs


def merge_cancelled_goals(markers: Sequence[EventMarker], index: int) -> list[EventMarker]:
    """Replace each cancelled goal and its cancellation by one marker, unless it stands at tick `index`."""
    merged = list(markers)
    for goal, cancellation in pair_cancelled_goals(markers):
        if not goal.tick_index <= index < cancellation.tick_index:
            merged.remove(cancellation)
            merged[merged.index(goal)] = goal._replace(event=replace(goal.event, kind="goal-cancelled"))
    return merged


def _compute_series_values(snapshot: Snapshot) -> tuple[float, ...]:
    fit, unknown = snapshot.last_fit, (math.nan,) * 3
    market = unknown if snapshot.label else snapshot.market_result or unknown
    if score := snapshot.final_score:
        return *build_final_forecast(snapshot.match.sport, score).compute_result(), math.nan, *market
    if is_last_fit_obsolete(snapshot):
        return *market, math.nan, *market
    if not fit or snapshot.label or snapshot.fit_age_seconds > MAX_FIT_AGE_SECONDS:
        return *unknown, math.nan, *market
    sigma = fit.forecast.sigma_iv
    return *fit.forecast.compute_result(), math.nan if sigma is None else sigma, *market


def _collect_edge_keys(snapshot: Snapshot) -> set[object]:
    return {(edge.venue, edge.bet, edge.side) for edge in snapshot.edges}
