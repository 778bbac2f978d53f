"""The multiple-hypothesis filter for the score, the red cards and the strengths: a Gaussian sum."""

import math

import numpy as np
from msgspec.structs import replace

from ..bets import Floats, Score
from ..dynamics.chain import get_filter_chain
from ..dynamics.parameters import ChainParameters
from ..dynamics.strengths import (
    TO_LOG_RATES,
    AngleObservations,
    convert_to_log_rates,
    correct_strengths,
    predict_strengths,
)
from ..fitting.result import StrengthEstimate
from ..quotes.table import QuoteTable
from ..sports import Sport
from ..ticks import Phase
from .clock_estimator import ClockStep
from .deferral import DeferredTicks
from .hazards import HazardIntegrator
from .likelihood import build_observations, get_distinct_bets, has_current_prices, list_hypothesis_payoffs
from .parameters import FilterParameters
from .posterior import Update, prune_hypotheses, weight_hypotheses
from .prior import build_prior_mixture
from .transition import Mixture, TransitionModel

MAX_ITERATIONS, MAX_INITIAL_ITERATIONS = 3, 10


class ScoreFilter:
    """Created at the first prices. Then call `update` once for each later tick, in order."""

    def __init__(
        self,
        sport: Sport,
        chain_parameters: ChainParameters,
        parameters: FilterParameters,
        quotes: QuoteTable,
        step: ClockStep,
        exposures: Floats,
        reported_score: Score | None,
        reported_red_cards: Score,
    ) -> None:
        """`exposures` are equally likely values of the remaining exposure."""
        self._parameters, self._chain = parameters, get_filter_chain(sport, chain_parameters)
        self._sport = sport
        self._tick_time, self._deferred = quotes.time, DeferredTicks(quotes)
        self._unfitted_since = math.inf  # since when the quotes have fitted no hypothesis
        self._transitions = TransitionModel(chain_parameters, parameters)
        self._hazards = HazardIntegrator(sport, parameters, quotes.time, reported_red_cards)
        self.has_loss_jumped = False  # that of the likeliest hypothesis, by more than `branch_loss`
        prior = build_prior_mixture(sport, parameters, exposures, reported_score, reported_red_cards)
        observations = build_observations(
            quotes, -math.inf, parameters.noise.correlation_seconds, step.clock.decay_rate, parameters.noise
        )
        self._store_posterior(
            self._correct_prior(prior, observations, quotes, step, MAX_INITIAL_ITERATIONS), quotes, step
        )
        self._reference_loss = self.posterior.loss  # the lowest since the last branching

    def update(
        self, quotes: QuoteTable, step: ClockStep, reported_score: Score | None, reported_red_cards: Score
    ) -> bool:
        """Return whether the posterior changed. The update is deferred for nearly unchanged quotes."""
        p, deferred, last_tick_time = self._parameters, self._deferred, self._tick_time
        self._tick_time, seconds = quotes.time, quotes.time - deferred.start_time
        is_trading = has_current_prices(quotes, last_tick_time - p.noise.correlation_seconds)
        self._hazards.add_tick(quotes.time, step, is_trading, reported_score, reported_red_cards)
        tick_seconds = min(quotes.time - last_tick_time, p.noise.correlation_seconds)
        deferred.add_tick(step.log_decay, tick_seconds)
        self.has_loss_jumped, is_due = False, self._hazards.is_branching_due
        is_unchanged = self.posterior.is_steady and not deferred.has_moved(quotes, p.max_deferred_change)
        if is_unchanged and not is_due and seconds < p.update_seconds:
            return False

        since, max_seconds = deferred.start_time, deferred.evidence_seconds
        if not is_unchanged:  # these quotes are evidence only for the time since the last tick
            since, max_seconds = last_tick_time, tick_seconds
        observations = build_observations(quotes, since, max_seconds, step.clock.decay_rate, p.noise)
        has_started = step.may_be_playing or step.clock.phase is not Phase.BEFORE
        mixture, elapsed = self.posterior.mixture, (seconds / 60, deferred.log_decay, step.decay_per_minute)
        prior = replace(
            mixture, strengths=predict_strengths(mixture.strengths, p.noise, *elapsed, has_started)
        )
        update = None if is_due else self._correct_prior(prior, observations, quotes, step, MAX_ITERATIONS)
        self.has_loss_jumped = update is not None and update.losses[0] > self._reference_loss + p.branch_loss
        if update is None or self.has_loss_jumped:
            prior, max_iterations = self._branch_prior(
                prior, step, reported_score, is_unchanged and not self.has_loss_jumped
            )
            update = self._correct_prior(prior, observations, quotes, step, max_iterations)
            self._reference_loss = math.inf
        if reported_score:
            factor = math.exp(-min(seconds * p.feed_conflict_hazard, 10.0))
            for row, hypothesis in enumerate(prior.hypotheses):
                if hypothesis.score != reported_score:
                    update.mixture.probabilities[row] *= factor
        self._store_posterior(update, quotes, step)
        self._reference_loss = min(self._reference_loss, self.posterior.loss)
        return True

    def _branch_prior(
        self, mixture: Mixture, step: ClockStep, reported_score: Score | None, is_unchanged: bool
    ) -> tuple[Mixture, int]:
        """Return the prior after the events that may have happened, and the iterations that it needs."""
        p, interval = self._parameters, self._hazards.take_interval(reported_score)
        if is_unchanged and self.posterior.loss < p.max_loss_offset and not interval.report_probability:
            return self._transitions.branch_mixture(mixture, interval, p.min_idle_move_probability), 1
        prior = self._transitions.branch_mixture(mixture, interval, p.min_probability / 10)
        if interval.end_time - self._unfitted_since < p.reset_seconds:
            return prior, MAX_ITERATIONS
        self._unfitted_since = math.inf
        fresh = build_prior_mixture(
            self._sport, p, np.array([step.exposure]), None, interval.reported_red_cards
        )
        return prior.add_hypotheses(fresh, p.reset_probability), MAX_INITIAL_ITERATIONS

    def estimate_strengths(self, score: Score | None) -> StrengthEstimate | None:
        """Return the strengths under the likeliest hypothesis that has `score`."""
        if score not in self._estimates:
            row = self.posterior.find_row(score)
            self._estimates[score] = None if row is None else self._estimate_row(row)
        if not (estimate := self._estimates[score]):
            return None
        (total, *others), (home, away), decay = estimate.means, estimate.rates, self._deferred.log_decay
        retention = math.exp(-decay)
        return StrengthEstimate((total - decay, *others), (home * retention, away * retention), estimate.std)

    def find_goal_time(self, score: Score | None) -> float | None:
        """Return the likeliest time of the goal that made it `score`."""
        row = self.posterior.find_row(score)
        goal = None if row is None else self.posterior.mixture.last_goals[row]
        return goal.time if goal else None

    def _estimate_row(self, row: int) -> StrengthEstimate:
        mixture, chain = self.posterior.mixture, self._chain
        mean, covariance = mixture.strengths.means[row], mixture.strengths.covariances[row]
        probabilities = chain.compute_probabilities(
            mixture.hypotheses[row].lead, self._exposure, convert_to_log_rates(mean)
        )
        (home, _), (_, away) = TO_LOG_RATES.T.dot(covariance.dot(TO_LOG_RATES)).tolist()
        std = math.sqrt(abs(max(home, away)))
        return StrengthEstimate(tuple(mean.tolist()), chain.compute_skellam_rates(probabilities), std)

    def _correct_prior(
        self,
        prior: Mixture,
        observations: AngleObservations | None,
        quotes: QuoteTable,
        step: ClockStep,
        max_iterations: int,
    ) -> Update:
        if observations is None:
            return Update(prior, [0.0] * len(prior.hypotheses))
        p, chain, bets = self._parameters, self._chain, get_distinct_bets(quotes.layout)
        terms = chain.get_terms([each.lead for each in prior.hypotheses], step.exposure)
        payoffs = list_hypothesis_payoffs(bets, prior.hypotheses, chain.size, p.pending_goal_probability)
        correction = correct_strengths(prior.strengths, observations, chain, terms, payoffs, max_iterations)
        return weight_hypotheses(prior, correction, observations.weights, p)

    def _store_posterior(self, update: Update, quotes: QuoteTable, step: ClockStep) -> None:
        self.posterior = prune_hypotheses(update, self._parameters)
        self._deferred, self._exposure = DeferredTicks(quotes, self._deferred), step.exposure
        self._estimates: dict[Score | None, StrengthEstimate | None] = {}
        if update.correction:
            is_fitted = any(update.fitted_flags)
            self._unfitted_since = math.inf if is_fitted else min(self._unfitted_since, quotes.time)
