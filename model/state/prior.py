"""The score filter's prior, at the first prices of a match."""

import math

import numpy as np

from ..bets import Floats, Score
from ..dynamics.strengths import Strengths
from ..sports import Sport
from .parameters import FilterParameters
from .transition import Hypothesis, Mixture, iter_likely_scores

MAX_SCORE_COUNT = 40
UNEXPECTED_SCORE_PROBABILITY = 1e-4  # that the clock or a feed is wrong to rule a score out
# Each score is repeated with a wide prior, for unusual matches and for odds of no particular minute.
WIDE_PROBABILITY = 0.02
WIDE_COVARIANCE = np.diag([1.5, 0.5, 0.0, 0.0])


def build_prior_mixture(
    sport: Sport,
    parameters: FilterParameters,
    exposures: Floats,
    reported_score: Score | None,
    red_cards: Score,
) -> Mixture:
    """`exposures` are equally likely values of the remaining exposure.

    The time already played weights each score, and each score in turn updates the remaining time.
    """
    usual_rates = np.array(sport.usual_rates)
    goal_means = (1.0001 - exposures[:, None]) * usual_rates
    ranked = sorted(iter_likely_scores((goal_means.max(axis=0) + 1).tolist(), 0.0), key=lambda pair: -pair[1])
    scores = list(
        dict.fromkeys([reported_score or (0, 0), *(score for score, _ in ranked[:MAX_SCORE_COUNT])])
    )
    log_factorials = np.array([[sum(math.lgamma(goals + 1) for goals in score)] for score in scores])
    log_likelihoods = (np.array(scores)[:, None] * np.log(goal_means) - goal_means).sum(
        axis=2
    ) - log_factorials
    likelihoods = np.exp(log_likelihoods) + 1e-300  # score, exposure
    weights = np.eye(len(scores))[0] if reported_score else likelihoods.mean(axis=1)
    weights += UNEXPECTED_SCORE_PROBABILITY / len(scores)

    shares, log_exposures = likelihoods / likelihoods.sum(axis=1, keepdims=True), np.log(exposures)
    clock_means = shares @ log_exposures
    clock_variances = np.maximum(shares @ log_exposures**2 - clock_means**2, 0.0)
    means, covariances = np.zeros((len(scores), 4)), np.zeros((len(scores), 4, 4))
    means[:, 0], means[:, 1] = math.log(usual_rates.mean()) + clock_means, np.log(usual_rates) @ [0.5, -0.5]
    covariances[:, 0, 0] = parameters.total_prior_std**2 + clock_variances
    covariances[:, 1, 1] = parameters.supremacy_prior_std**2
    return Mixture(
        tuple(
            Hypothesis(score, red_cards, is_shocked=is_wide) for is_wide in (False, True) for score in scores
        ),
        np.concatenate((weights, WIDE_PROBABILITY * weights)).tolist(),
        Strengths(np.vstack((means, means)), np.vstack((covariances, covariances + WIDE_COVARIANCE))),
        (None,) * (2 * len(scores)),
    )
