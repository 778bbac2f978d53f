"""Events: what a feed reports, and the differences between one match state and the next."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from ..bets import TEAMS, Score, Team
from ..match_state import MatchState
from ..sports import Sport
from ..ticks import Event, Tick

GOAL_DEDUPLICATION_SECONDS = 180.0  # within which a feed and the prices may show one goal, in either order


def has_major_event(events: tuple[Event, ...]) -> bool:
    return bool(events) and any(event.kind != "corner" for event in events)


def add_events(counts: Score, events: tuple[Event, ...], kind: str) -> Score:
    """Return `counts` plus each side's number of `events` of this `kind`."""
    teams = [event.team for event in events if event.kind == kind]
    return (counts[0] + teams.count("home"), counts[1] + teams.count("away")) if teams else counts


class EventLog:
    """Emits each event once, whether a feed or the prices show it first."""

    def __init__(self, sport: Sport) -> None:
        self._sport = sport
        self._score: Score | None = None  # as emitted
        self._red_cards: Score = (0, 0)
        self._score_from_events: tuple[Score, float] | None = None  # with the time at which it expires
        self._inferred_at: dict[tuple[str, Team | None], float] = {}  # goals that no feed has confirmed

    def resolve_reported_score(self, tick: Tick, time: float) -> Score | None:
        """Return `tick.score`, or temporarily the score that a feed's goal events add up to."""
        if tick.score is not None or not self._sport.has_score_grid:
            self._score_from_events = None
            return tick.score
        goals = list(self._score or (0, 0))
        for event in tick.events:
            if event.team and event.kind in ("goal", "goal-cancelled"):
                inferred_at = self._inferred_at.pop((event.kind, event.team), -math.inf)
                if time - inferred_at > GOAL_DEDUPLICATION_SECONDS:
                    side = TEAMS.index(event.team)
                    goals[side] = max(goals[side] + (1 if event.kind == "goal" else -1), 0)
                self._score_from_events = (goals[0], goals[1]), time + GOAL_DEDUPLICATION_SECONDS
        score, expires_at = self._score_from_events or (None, time)
        return score if time < expires_at else None

    def collect_new_events(
        self, tick: Tick, time: float, state: MatchState, score: Score | None, scored_at: float
    ) -> tuple[Event, ...]:
        """Return the events first known at `tick`. The confirmed `score` last changed at `scored_at`."""
        if score and not state.is_score_inferred:
            score = self._retain_inferred_goals(score, time)
        old_score, self._score, clock = self._score, score, state.clock
        if not tick.events and old_score == score and state.red_cards == self._red_cards:
            return ()
        reported = [
            replace(event, minute=clock.minute) if event.minute is None else event for event in tick.events
        ]
        events = [
            *self._iter_red_cards(state, reported),
            *(event for event in reported if event.kind == "corner"),
        ]
        goals = [event for event in reported if event.kind == "goal"]
        if self._sport.scores_often:
            return tuple(events)
        if old_score is None or score is None:  # joined midway: the feed may report earlier goals
            return (*goals, *events)
        minute = clock.minute
        if state.is_score_inferred and clock.remaining_share:
            period_start = (clock.period - 1) * self._sport.period_minutes
            minute = max(minute - min(time - scored_at, GOAL_DEDUPLICATION_SECONDS) / 60, period_start)
        for team, old, new in zip(TEAMS, old_score, score, strict=True):
            minutes = (goal.minute for goal in goals if goal.team == team)
            # A touchdown is one event, whatever its number of points.
            for _ in range(abs(new - old) if self._sport.has_score_grid else new != old):
                event = Event(
                    "goal" if new > old else "goal-cancelled",
                    team,
                    next(minutes, minute),
                    state.is_score_inferred,
                )
                events.append(event)
                if event.inferred:
                    self._inferred_at[event.kind, team] = time
        return tuple(events)

    def _retain_inferred_goals(self, reported_score: Score, time: float) -> Score:
        """A feed that lags the prices must not cancel a goal that it is about to report."""
        goals = list(reported_score)
        for side, (team, emitted) in enumerate(zip(TEAMS, self._score or (0, 0), strict=True)):
            if goals[side] >= emitted:
                self._inferred_at.pop(("goal", team), None)
            elif time - self._inferred_at.get(("goal", team), -math.inf) < GOAL_DEDUPLICATION_SECONDS:
                goals[side] += 1
        return goals[0], goals[1]

    def _iter_red_cards(self, state: MatchState, reported: list[Event]) -> Iterator[Event]:
        cards = [event for event in reported if event.kind == "red-card"]
        yield from (card for card in cards if card.team is None)
        for team, emitted, count in zip(TEAMS, self._red_cards, state.red_cards, strict=True):
            own = (card for card in cards if card.team == team)
            for _ in range(count - emitted):
                yield next(own, Event("red-card", team, state.clock.minute, inferred=True))
        home, away = map(max, self._red_cards, state.red_cards, strict=True)
        self._red_cards = home, away
