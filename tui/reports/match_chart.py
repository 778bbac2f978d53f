"""What the figure of a match shows, as plain data. `match_figure` draws it."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...model.bets import Floats
from ...model.errors import InputError
from ...model.forecast import ConditionalForecast
from ...model.snapshot import Snapshot
from ...model.sports import FOOTBALL, NFL
from ...model.ticks import Match, Phase
from ...model.timeline import EventMarker, Series, Timeline, compute_axis_position, compute_full_time_position
from ..formatting import format_clock, format_event_time, format_score, format_state_score

MAX_GAP_MINUTES = 5.0  # a longer gap between ticks is drawn as a gap
MIN_ESTIMATED_CLOCK_SHARE = 0.9  # of the ticks, for the clock as a whole to count as estimated
MAX_HALF_TIME_DISTANCE_MINUTES = 3.0


class ChartEvent(NamedTuple):
    marker: EventMarker
    label: str


class MatchChart(Struct, frozen=True):
    match: Match
    score: str
    details: str
    positions: Floats  # on the timeline's axis; empty if the match has not started
    is_wall_clock: bool  # the positions are minutes since the start, as the game clock is only estimated
    results: Floats  # home, draw and away, at each position; NaN where unknown
    sigmas: Floats
    leads: Floats
    events: list[ChartEvent]
    forecasts: dict[str, ConditionalForecast]  # by title
    final_margin: int | None
    notes: list[str]  # what is simulated, inferred, assumed or missing


def build_match_chart(timeline: Timeline, last_index: int) -> MatchChart:
    """Describe the match up to tick `last_index`. Raise `InputError` if there is nothing to draw."""
    match, sport = timeline.match, timeline.match.sport
    snapshots = [timeline[index] for index in range(last_index + 1)]
    last, start = snapshots[-1], len(snapshots) if timeline.kickoff_index is None else timeline.kickoff_index
    leads = [each.state.score[0] - each.state.score[1] if each.state.score else np.nan for each in snapshots]
    names = Series.AXIS_POSITION, Series.HOME, Series.DRAW, Series.AWAY, Series.SIGMA
    rows = np.array([*(timeline.get_series(name)[: len(snapshots)] for name in names), leads])
    end = compute_full_time_position(sport) if sport.can_draw else np.inf  # extra time is not priced
    in_play = snapshots[start:]
    # A clock that stops cannot be estimated well: all of an overtime would share one position.
    is_wall_clock = (
        not sport.added_minutes and _compute_inferred_clock_share(in_play) > MIN_ESTIMATED_CLOCK_SHARE
    )
    markers = [
        marker
        for marker in timeline.markers
        if marker.tick_index <= last_index and marker.event.kind != "corner" and marker.axis_position <= end
    ]
    if is_wall_clock:
        times = timeline.get_series(Series.TIME)[: len(snapshots)]
        rows[0] = (times - times[start]) / 60
        markers = [marker._replace(axis_position=rows[0, marker.tick_index]) for marker in markers]
        end = rows[0, np.isfinite(rows[1])].max(initial=0)
    is_shown = [index >= start and not each.label for index, each in enumerate(snapshots)]
    rows = rows[:, is_shown & (rows[0] <= end)]
    gaps = np.flatnonzero(np.diff(rows[0]) > MAX_GAP_MINUTES) + 1
    positions = np.insert(rows[0], gaps, rows[0, gaps - 1])
    values = np.insert(rows[1:], gaps, np.nan, axis=1)
    if len(np.unique(positions[np.isfinite(values[0])])) < 2:
        positions, values = positions[:0], values[:, :0]
    has_gaps = bool(np.isnan(values[0, :-1])[np.diff(positions) > 0].any())
    forecasts = _choose_forecasts(snapshots)
    if not (forecasts or len(positions)):
        raise InputError(f"there is nothing to plot, since no tick was fitted: {last.status.reason}")
    time, final_score = match.kickoff or snapshots[0].time, last.final_score
    date = f"{(day := datetime.fromtimestamp(time, UTC)).day} {day:%B %Y, %H:%M} UTC" if time else ""
    return MatchChart(
        match,
        format_state_score(last.state) if last.state.score and last.state.clock.minute else "v",
        " · ".join(filter(None, (match.league, date, format_clock(sport, last.state.clock)))),
        positions,
        is_wall_clock,
        values[:3],
        values[3],
        values[4],
        sorted(_label_events(timeline, markers), key=lambda event: event.marker.axis_position),
        forecasts,
        final_score[0] - final_score[1] if final_score else None,
        [*_iter_notes(in_play, match), *["White gaps have no usable prices."] * has_gaps],
    )


def _choose_forecasts(snapshots: list[Snapshot]) -> dict[str, ConditionalForecast]:
    """Return the fits at kick-off and half time. The first and the latest fit replace missing ones."""
    sport = snapshots[0].match.sport
    fits = [each.current for each in snapshots if each.current and not each.label]
    if not (fits := fits or [each.current for each in snapshots if each.current]):
        return {}

    def get_half_time_distance(fit: ConditionalForecast) -> float:
        position = compute_axis_position(sport, fit.state.clock.minute, fit.state.clock.period)
        distance = abs(position - compute_full_time_position(sport) / 2)
        return (
            -1.0
            if fit.state.clock.phase is Phase.BREAK and 2 * fit.state.clock.period == sport.periods
            else distance
        )

    def format_title(fit: ConditionalForecast) -> str:
        return f"{format_clock(sport, fit.state.clock)}, {format_state_score(fit.state)}"

    first, second = snapshots[-1].kickoff_fit or fits[0], min(reversed(fits), key=get_half_time_distance)
    if get_half_time_distance(second) > MAX_HALF_TIME_DISTANCE_MINUTES:
        second = fits[-1]
    start_title = "Kick-off" if sport in (FOOTBALL, NFL) else "Start"
    is_kickoff = first.state.clock.minute < 1 and first.state.score == (0, 0)
    forecasts = {start_title if is_kickoff else format_title(first): first}
    return forecasts | (
        {format_title(second): second} if second.state.clock.minute > first.state.clock.minute else {}
    )


def _label_events(timeline: Timeline, markers: list[EventMarker]) -> Iterator[ChartEvent]:
    sport = timeline.match.sport
    goal_counts = Counter(marker.tick_index for marker in markers if marker.event.kind != "red-card")
    for marker in markers:
        score = timeline[marker.tick_index].state.score
        # The score of a tick with several goals does not say in which order they came.
        text = format_score(score) if score and goal_counts[marker.tick_index] == 1 else ""
        text = {"goal": text, "goal-cancelled": "void", "red-card": "red"}[marker.event.kind]
        yield ChartEvent(
            marker, f"{text}\n{format_event_time(sport, marker)}" if sport.added_minutes else text
        )


def _compute_inferred_clock_share(snapshots: list[Snapshot]) -> float:
    return sum(each.state.clock.is_inferred for each in snapshots) / max(len(snapshots), 1)


def _iter_notes(in_play: list[Snapshot], match: Match) -> Iterator[str]:
    if match.provenance:
        yield f"{match.provenance.rstrip('.')}."
    fitted = [each for each in in_play if each.fit]
    if any(each.state.is_score_inferred and each.state.score != (0, 0) for each in in_play):
        yield "Scores marked ~ are inferred from prices."
    if any(any(each.state.inferred_red_cards) for each in in_play):
        yield "Red cards marked ~ are inferred from prices."
    if share := _compute_inferred_clock_share(in_play):
        yield f"The clock is estimated{' at some ticks' * (share <= MIN_ESTIMATED_CLOCK_SHARE)}."
    if 2 * sum(each.state.score is None for each in in_play) > len(in_play):
        yield "Where the score is not known, the probabilities are the market's and there is no σ."
    if any(each.has_assumed_rates for each in fitted):
        yield "Where a side leads and only match odds are quoted, σ rests partly on the model's assumptions."
