"""Forecasts for hypothetical states: later in the match, or after a goal or a red card."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

from msgspec.structs import replace

from ..bets import TEAMS, Score, Team, add_scores
from ..dynamics.exposure import PERIOD_END_SCALE_MINUTES
from ..dynamics.parameters import get_chain_parameters
from ..dynamics.projection import project_score_forecasts
from ..forecast import ConditionalForecast, Forecast, MarginForecast, Result, ScoreForecast
from ..match_state import Clock, MatchState, build_clock
from ..options import Options
from ..sports import FOOTBALL, Sport
from ..ticks import Phase
lazy from ..brownian.process import project_margin_forecast


class Scenario(NamedTuple):
    """Hypothetical events. The goals and cards come first, and then the scoreless minutes."""

    added_score: Score = (0, 0)  # goals or points
    added_red_cards: Score = (0, 0)
    scoreless_minutes: float = 0.0  # of play

    def add_score(self, team: Team, points: int = 1) -> Self:
        return self._replace(
            added_score=add_scores(self.added_score, (points, 0) if team == "home" else (0, points))
        )

    def add_red_card(self, team: Team) -> Self:
        return self._replace(
            added_red_cards=add_scores(self.added_red_cards, (1, 0) if team == "home" else (0, 1))
        )


def project_forecasts(
    start: ConditionalForecast, states: Sequence[MatchState], sport: Sport, options: Options
) -> Sequence[Forecast]:
    """Return the forecast that `start` implies at each of `states`, if nothing else has been learned."""
    if isinstance(start.forecast, MarginForecast):
        shape = options.resolve_shape(sport)
        return [
            project_margin_forecast(start.forecast, sport, shape, state.score or (0, 0), state.clock)
            for state in states
        ]
    assert isinstance(start.forecast, ScoreForecast)
    return project_score_forecasts(start.forecast, start.state, states, sport, get_chain_parameters(sport))


def project_forecast(
    start: ConditionalForecast, state: MatchState, sport: Sport, options: Options
) -> Forecast:
    return project_forecasts(start, [state], sport, options)[0]


def apply_scenarios(
    start: ConditionalForecast, scenarios: Iterable[Scenario], sport: Sport, options: Options
) -> list[ConditionalForecast]:
    """Return the state and the forecast that follow from `start` if each of `scenarios` happens."""
    states = [
        replace(
            start.state,
            clock=_advance_clock(sport, start.state.clock, scenario.scoreless_minutes),
            score=add_scores(start.state.score or (0, 0), scenario.added_score),
            red_cards=add_scores(start.state.red_cards, scenario.added_red_cards),
        )
        for scenario in scenarios
    ]
    return list(
        map(ConditionalForecast, states, project_forecasts(start, states, sport, options), strict=True)
    )


def apply_scenario(
    start: ConditionalForecast, scenario: Scenario, sport: Sport, options: Options
) -> ConditionalForecast:
    return start if scenario == Scenario() else apply_scenarios(start, [scenario], sport, options)[0]


def build_time_decay_curve(
    start: ConditionalForecast, sport: Sport, options: Options, step_count: int = 30
) -> list[ConditionalForecast]:
    """Return `step_count + 1` evenly spaced forecasts from `start` to full time, if nobody scores again."""
    remaining_minutes = sum(end - begin for _, begin, end in _list_remaining_spans(sport, start.state.clock))
    waits = (remaining_minutes * step / step_count + 1e-9 for step in range(step_count + 1))
    return apply_scenarios(start, [Scenario(scoreless_minutes=wait) for wait in waits], sport, options)


def apply_standard_scenarios(
    start: ConditionalForecast, sport: Sport, options: Options
) -> dict[str, ConditionalForecast]:
    scenarios = list_standard_scenarios(sport)
    return dict(zip(scenarios, apply_scenarios(start, scenarios.values(), sport, options), strict=True))


def compute_scenario_results(start: ConditionalForecast, sport: Sport, options: Options) -> dict[str, Result]:
    """Return the match odds that are expected after each of the standard scenarios, by its name."""
    outcomes = apply_standard_scenarios(start, sport, options)
    return {name: outcome.forecast.compute_result() for name, outcome in outcomes.items()}


@cache
def list_standard_scenarios(sport: Sport) -> frozendict[str, Scenario]:
    """A "goal" is the sport's usual score, such as a converted touchdown. Only football has red cards."""
    goals = {f"{team}-goal": Scenario().add_score(team, sport.usual_score) for team in TEAMS}
    cards = {f"{team}-red-card": Scenario().add_red_card(team) for team in TEAMS if sport == FOOTBALL}
    waits = {f"quiet-{minutes}": Scenario(scoreless_minutes=minutes) for minutes in (5, 10)}
    return frozendict(goals | cards | waits)


def _list_remaining_spans(sport: Sport, clock: Clock) -> list[tuple[int, float, float]]:
    """Return the period, first minute and last minute of each stretch of play that remains."""
    parameters, spans = get_chain_parameters(sport), []
    first_period = clock.period + (clock.phase is Phase.BREAK) if sport.added_minutes else sport.periods
    for period in range(first_period, sport.periods + 1) if clock.remaining_share else ():
        start = (
            (period - 1) * sport.period_minutes
            if sport.added_minutes and period > clock.period
            else clock.minute
        )
        if not sport.added_minutes:  # periods follow each other on one clock, which may be in overtime
            return [(0, start, start + clock.remaining_share * sport.minutes)]
        added = parameters.second_added_minutes if period == sport.periods else parameters.first_added_minutes
        spans.append(
            (period, start, max(period * sport.period_minutes + added, start + PERIOD_END_SCALE_MINUTES))
        )
    return spans


def _advance_clock(sport: Sport, clock: Clock, minutes: float) -> Clock:
    """Return the clock after `minutes` more of play, counting the added time that prices expect."""
    if not minutes:
        return clock
    for period, start, end in _list_remaining_spans(sport, clock):
        if minutes < end - start:
            return build_clock(sport, start + minutes, period or None)
        minutes -= end - start
    return build_clock(
        sport, max(clock.minute, sport.minutes), max(clock.period, sport.periods), Phase.FULL_TIME
    )
