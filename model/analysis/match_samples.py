"""Reduces a match to the in-play study's samples: a forecast a minute, and the effect of each event."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import GOAL_COUNT_MARKETS, TEAMS, Score, subtract_scores
from ..forecast import Forecast, Result, ScoreForecast
from ..options import Options
from ..pricing.scenarios import project_forecast
from ..snapshot import Snapshot
from ..ticks import Match, Phase
from ..timeline import Timeline, pair_cancelled_goals
from .event_impact import EventImpact, measure_event_impacts
from .regression import MIN_RATE, MIN_REMAINING_SHARE

type EffectKind = Literal["goal", "red-card"]


class MinuteSample(NamedTuple):
    minute: int  # whole minutes on the match clock
    period: int
    model: Result
    market: Result | None
    mean_margin: float  # of the final margin, under the fit
    margin_variance: float
    is_assumed: bool  # see `Fit.has_assumed_rates`


class EffectSample(NamedTuple):
    """Changes of the log rates against the same minutes without the event: own side, then opponent."""

    kind: EffectKind
    is_assumed: bool
    observed: tuple[float, float]
    predicted: tuple[float, float]


class MatchSamples(Struct, frozen=True):
    match: Match
    final_score: Score | None  # None unless it is certain
    is_score_inferred: bool
    minutes: list[MinuteSample]
    effects: list[EffectSample]
    unmeasured_event_count: int = 0  # goals and red cards that are not in `effects`


def sample_match(match: Match, snapshots: Iterable[Snapshot], options: Options) -> MatchSamples:
    """Take each minute's first settled fit, so that a match's weight does not grow with its tick rate."""
    timeline, minutes = Timeline(match), dict[tuple[int, int], MinuteSample]()
    counts_goals = False
    for snapshot in snapshots:
        timeline.append(snapshot)
        clock = snapshot.state.clock
        key = int(clock.minute), clock.period
        is_settled = not (snapshot.is_repricing or snapshot.label)
        if (
            key not in minutes
            and clock.phase is Phase.PLAYING
            and is_settled
            and (current := snapshot.current)
        ):
            forecast, quotes = current.forecast, snapshot.quotes
            counts_goals |= quotes.has_point_estimate(GOAL_COUNT_MARKETS)
            minutes[key] = MinuteSample(
                *key, forecast.compute_result(), snapshot.market_result, *_compute_margin_moments(forecast),
                snapshot.has_assumed_rates,
            )  # fmt: skip
    effects = list(_measure_effects(timeline, options)) if match.sport.has_score_grid else []
    last = timeline[len(timeline) - 1]
    # Match odds alone can confirm a draw but not a win. Keeping only those draws would bias the study.
    is_selective = last.state.is_score_inferred and not counts_goals
    return MatchSamples(
        match,
        None if is_selective else last.final_score,
        last.state.is_score_inferred,
        list(minutes.values()),
        [effect for effect in effects if effect],
        effects.count(None),
    )


def _compute_margin_moments(forecast: Forecast) -> tuple[float, float]:
    mean = float(np.average(forecast.margins, weights=forecast.probabilities))
    return mean, float(np.average((forecast.margins - mean) ** 2, weights=forecast.probabilities))


def _measure_effects(timeline: Timeline, options: Options) -> Iterator[EffectSample | None]:
    """Yield an effect for each goal that stood and each red card, or None where it cannot be measured."""
    cancelled = {goal for goal, _ in pair_cancelled_goals(timeline.markers)}
    for impact in measure_event_impacts(timeline, len(timeline) - 1, options):
        if impact.marker.event.kind in ("goal", "red-card") and impact.marker not in cancelled:
            yield _measure_effect(impact, options)


def _measure_effect(impact: EventImpact, options: Options) -> EffectSample | None:
    event = impact.marker.event
    if not (impact.snapshots and impact.is_repriced and event.team):
        return None
    before, after = impact.snapshots
    if not (before.current and before.state.score and after.state.score) or before.is_repricing:
        return None
    side, is_goal = TEAMS.index(event.team), event.kind == "goal"
    changes = (
        subtract_scores(after.state.score, before.state.score),
        subtract_scores(after.state.red_cards, before.state.red_cards),
    )
    own_change = 1 - side, side
    is_isolated = changes == ((own_change, (0, 0)) if is_goal else ((0, 0), own_change))
    if not is_isolated or after.state.clock.remaining_share < MIN_REMAINING_SHARE:
        return None
    uneventful_state = replace(before.state, clock=after.state.clock)
    baseline = project_forecast(before.current, uneventful_state, before.match.sport, options)
    rates = [
        each.rates for each in (baseline, impact.after, impact.predicted) if isinstance(each, ScoreForecast)
    ]
    if min(map(min, rates)) < MIN_RATE:
        return None
    observed, predicted = (
        (math.log(each[side] / rates[0][side]), math.log(each[1 - side] / rates[0][1 - side]))
        for each in rates[1:]
    )
    # A card is inferred only where prices move as the model expects of one.
    is_assumed = (event.inferred and not is_goal) or before.has_assumed_rates or after.has_assumed_rates
    return EffectSample("goal" if is_goal else "red-card", is_assumed, observed, predicted)
