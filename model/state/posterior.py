"""Weights the hypotheses of the score filter by the quotes, and prunes them."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from operator import sub

import numpy as np
from msgspec import Struct

from ..bets import Floats, Score
from ..dynamics.strengths import Correction, Strengths
from .parameters import FilterParameters
from .transition import Hypothesis, Mixture

MAX_STEADY_CHANGE = 0.05  # in a probability, if the quotes persist


class Update(Struct, frozen=True):
    """The posterior before pruning. Without a `correction`, the quotes added no evidence."""

    mixture: Mixture
    losses: list[float]  # of each hypothesis, for one whole observation
    weight: float = 1.0  # the number of whole observations that the quotes represent, at most
    mean_weight: float = 1.0  # the same on average
    correction: Correction | None = None
    fitted_flags: Sequence[bool] = ()  # whether the quotes fit each hypothesis


class Posterior(Struct, frozen=True):
    mixture: Mixture  # the likeliest hypothesis first
    later_probabilities: list[float]  # if the latest quotes persist for a whole observation
    is_steady: bool  # those would be about the same
    loss: float  # of the likeliest hypothesis
    total_observation: tuple[float, float]  # the mean log base rate by the quotes alone, and its precision

    def compute_marginal[Key: Hashable](self, get_key: Callable[[Hypothesis], Key]) -> dict[Key, float]:
        """Return the probability of each value of `get_key`, as a lower bound.

        It is the lesser of the probability now and later. So a price jump lowers a probability at once, but
        raises one only after it has lasted.
        """
        now: dict[Key, float] = defaultdict(float)
        later: dict[Key, float] = defaultdict(float)
        for row, key in enumerate(map(get_key, self.mixture.hypotheses)):
            now[key] += self.mixture.probabilities[row]
            later[key] += self.later_probabilities[row]
        for key, probability in later.items():
            now[key] = min(now[key], probability)
        return now

    def find_row(self, score: Score | None) -> int | None:
        """Return the index of the likeliest hypothesis that has `score`."""
        for row, hypothesis in enumerate(self.mixture.hypotheses):
            if hypothesis.score == score:
                return row
        return None


def weight_hypotheses(
    prior: Mixture, correction: Correction, weights: Floats, parameters: FilterParameters
) -> Update:
    """`weights` are those of the observations that gave `correction`."""
    weight, total_weight = float(weights.max()), float(weights.sum())
    losses = correction.persistent_losses.dot(weights).tolist()
    # Invalid quotes fit no hypothesis. Capping the loss keeps them from favouring any.
    max_loss = parameters.max_loss_per_quote * total_weight + parameters.max_loss_offset * weight
    fitted_flags = [loss < max_loss for loss in losses]
    costs, strengths = correction.losses.dot(weights) + correction.prior_costs, correction.strengths
    if not all(fitted_flags):
        mask = np.array(fitted_flags)
        costs = np.where(mask, costs, max_loss)
        strengths = Strengths(
            np.where(mask[:, None], strengths.means, prior.strengths.means),
            np.where(mask[:, None, None], strengths.covariances, prior.strengths.covariances),
        )
    probabilities = _apply_costs(prior.probabilities, costs.tolist(), 1.0)
    return Update(
        Mixture(prior.hypotheses, probabilities, strengths, prior.last_goals),
        [min(loss, max_loss) / weight for loss in losses],
        weight,
        total_weight / int(np.count_nonzero(weights)),
        correction,
        fitted_flags,
    )


def prune_hypotheses(update: Update, parameters: FilterParameters) -> Posterior:
    """Keep the hypotheses that are likeliest now or would be later."""
    now = _normalize_weights(update.mixture.probabilities)
    later = _normalize_weights(_apply_costs(now, update.losses, max(1 - update.weight, 0.0)))
    ranks = list(map(max, now, later, strict=True))
    rows = [row for row, rank in enumerate(ranks) if rank > parameters.min_probability]
    rows = sorted(rows, key=ranks.__getitem__)[-parameters.max_hypothesis_count :]
    rows.sort(key=now.__getitem__, reverse=True)
    log_rate = precision = 0.0
    if update.correction and update.fitted_flags[rows[0]]:
        log_rate, precision = update.correction.estimate_total(rows[0])
    return Posterior(
        update.mixture.select_rows(rows),
        [later[row] for row in rows],
        max(map(abs, map(sub, later, now, strict=True))) < MAX_STEADY_CHANGE,
        update.losses[rows[0]],
        (log_rate, precision / update.mean_weight),
    )


def _apply_costs(probabilities: list[float], costs: list[float], share: float) -> list[float]:
    """Weight `probabilities` by `share` of the evidence. `costs` are -2 log likelihoods."""
    min_cost, scale = min(costs), share / 2
    return [p * math.exp((min_cost - cost) * scale) for p, cost in zip(probabilities, costs, strict=True)]


def _normalize_weights(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]
