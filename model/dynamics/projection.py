"""Moves a score forecast to other match states, with the Markov chain."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ..bets import Floats
from ..forecast import ScoreForecast
from ..match_state import MatchState
from ..skellam.distribution import build_final_scores, build_skellam_forecast
from ..skellam.grid import choose_grid_sizes
from ..sports import Sport
from .chain import GoalChain, get_goal_chain
from .exposure import compute_remaining_exposure
from .parameters import ChainParameters
from .strengths import TO_LOG_RATES, build_event_shifts, convert_to_log_rates

MIN_RATE = 1e-6
MAX_INTENSITY_FACTOR = 1.3  # of a lead effect, for sizing the grid


def project_score_forecasts(
    forecast: ScoreForecast,
    start: MatchState,
    ends: Sequence[MatchState],
    sport: Sport,
    parameters: ChainParameters,
) -> list[ScoreForecast]:
    """Return what `forecast`, made at `start`, implies at each of `ends`.

    Until the score changes, the ratio of `forecast` to the chain carries over.
    So a short wait changes the forecast only slightly, whatever tilts it has.
    """
    states = replace(start, score=forecast.score), *ends  # row 0 of each array is the start
    scores = [state.score or (0, 0) for state in states]
    exposures = np.array([compute_remaining_exposure(sport, parameters, state.clock) for state in states])
    counts = np.array([(*score, *state.red_cards) for score, state in zip(scores, states, strict=True)])
    leads, shifts = counts[:, 0] - counts[:, 1], (counts - counts[0]).dot(build_event_shifts(parameters))
    shifts[:, 0] += np.log(exposures / exposures[0])

    goals = np.array((forecast.home - forecast.score[0], forecast.away - forecast.score[1]))
    means = np.maximum(goals.dot(forecast.probabilities), MIN_RATE)
    largest = float((means * np.exp(shifts.dot(TO_LOG_RATES))).max()) * MAX_INTENSITY_FACTOR
    chain = get_goal_chain(parameters, choose_grid_sizes((largest, largest))[0])
    same_score_mask = np.array([score == forecast.score for score in scores])
    start_strengths = forecast.strengths or _solve_strengths(chain, leads[0], exposures[0], means)
    retentions = 1.0, 1.0, parameters.form_retention, parameters.form_retention
    strengths = np.where(same_score_mask[:, None], 1.0, retentions) * start_strengths + shifts
    log_rates = convert_to_log_rates(strengths)
    weights = chain.compute_weights(chain.get_terms(leads, exposures), log_rates[:, None])[:, 0]

    start_weights, ratios = weights[0] / weights[0].sum(), np.ones(chain.size**2)
    is_inside = goals.max(axis=0) < chain.size
    cells = (goals[0] * chain.size + goals[1])[is_inside]
    ratios[cells] = (forecast.probabilities[is_inside] + 1e-12) / (start_weights[cells] + 1e-12)
    weights[same_score_mask] *= ratios
    weights /= weights.sum(axis=1, keepdims=True)

    def build_forecast(row: int) -> ScoreForecast:
        if not states[row].clock.remaining_share:
            return build_skellam_forecast((0.0, 0.0), scores[row])
        if exposures[row] == exposures[0] and (scores[row], states[row].red_cards) == (
            scores[0],
            start.red_cards,
        ):
            return forecast
        rates = chain.compute_skellam_rates(weights[row])
        home, away = build_final_scores(scores[row], (chain.size, chain.size))
        return ScoreForecast(
            scores[row],
            weights[row],
            math.sqrt(sum(rates)),
            home,
            away,
            rates,
            tuple(strengths[row].tolist()),
        )

    return list(map(build_forecast, range(1, len(states))))


def _solve_strengths(chain: GoalChain, lead: int, exposure: float, means: Floats) -> tuple[float, ...]:
    """Return the strengths at which the chain expects `means` further goals, by fixed-point iteration."""
    log_rates = np.log(means)
    for _ in range(8):
        log_rates += np.log(means / (chain.goals @ chain.compute_probabilities(lead, exposure, log_rates)))
    home, away = log_rates.tolist()
    return (home + away) / 2, (home - away) / 2, 0.0, 0.0
