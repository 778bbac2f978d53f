"""An iterated extended Kalman filter for the sides' strengths, batched over hypotheses.

The state is (total, supremacy, total form, supremacy form). The log base rates for the remaining time are the
sum of the totals, plus or minus the sum of the supremacies. Form reverts to 0, and a goal resets part of it.
It holds short-term dominance and the chain's own error at the current score.
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from msgspec import Struct

from ..bets import Floats, Ints
from ..fitting.payoffs import MIN_STAKED_SHARE
from ..skellam.distribution import MAX_RATE
from .chain import GoalChain
from .parameters import ChainParameters

TO_LOG_RATES = np.array([[1.0, 1.0], [1.0, -1.0], [1.0, 1.0], [1.0, -1.0]])
PROBABILITY_FLOOR = 0.003  # prices do not resolve probabilities much nearer than this to 0 or 1
STUDENT_DEGREES = 4.0  # of a quote's residual
MAX_STEP = 1.0  # of one iteration, in log rate
CONVERGED_STEP = 0.1
MAX_PLAUSIBLE_LOSS = (
    28.0  # above the least. A hypothesis that is a million times less likely need not converge
)
_MIN_LOG_RATE, _MAX_LOG_RATE = -9.0, math.log(MAX_RATE)
_IDENTITY = np.eye(4)
# Forward differences take fewer NumPy calls than the analytic Jacobian. The probes are offsets of the log
# rates: none, one in the total, and one in the supremacy. The differences turn the three doubled angles into
# the angle, followed by its derivative by each element of the state.
_PROBE_STEP = 1e-5
_PROBES = _PROBE_STEP * np.array([[0.0, 0.0], *TO_LOG_RATES[:2]])
_DIFFERENCES = np.array([[_PROBE_STEP, 0, 0], *[[-1, 1, 0], [-1, 0, 1]] * 2]) / (2 * _PROBE_STEP)


class StrengthNoise(Struct, frozen=True):
    """Standard deviations of the random walks, in log rate after one minute, and of a quote."""

    total_form_std: float = 0.012
    supremacy_form_std: float = 0.012
    pre_match_std: float = 0.01
    clock_std_minutes: float = 0.3  # of the remaining time that prices expect
    pressure_std_minutes: float = 0.5  # of scoring time that passes from one side to the other
    form_reversion_minutes: float = 60.0
    quote_std: float = 0.019  # the chain's own error on any quote, as an angle
    correlation_seconds: float = 40.0  # a quote unchanged for this long is one independent observation


class Strengths(Struct, frozen=True):
    """One Gaussian for each hypothesis."""

    means: Floats  # hypothesis, 4
    covariances: Floats  # hypothesis, 4, 4


class AngleObservations(Struct, frozen=True):
    """Each row's probability, as an angle, lies between `low` and `high`."""

    low: Floats
    high: Floats
    variances: Floats
    weights: Floats  # how many independent observations each row represents
    bet_count: int  # in the payoffs
    bet_indices: Ints | None = None  # of each row's bet in the payoffs; None: one bet for each row


class Correction(Struct, frozen=True):
    strengths: Strengths
    losses: Floats  # hypothesis, row: -2 log likelihood of one whole observation, at the corrected strengths
    persistent_losses: Floats  # the same if the quotes persist, so that the strengths can adapt to them
    prior_costs: Floats  # -2 log of the prior mass that the corrected strengths retain
    offsets: Floats  # of the means from the prior's
    normal_equations: Floats  # hypothesis, 4, 5: the gradient at the prior's means, then the information

    def estimate_total(self, row: int) -> tuple[float, float]:
        """Return the total that the quotes alone give under the hypothesis `row`, and its precision."""
        (gradient, *information), means = (
            self.normal_equations[row, 0].tolist(),
            self.strengths.means[row].tolist(),
        )
        gradient += math.sumprod(information, self.offsets[row].tolist())
        return means[0] + means[2] - gradient / (information[0] + 1e-300), information[0]


def convert_to_log_rates(means: Floats) -> Floats:
    """Return each side's log base rate, within the range in which the chain's probabilities are finite."""
    return np.minimum(np.maximum(means.dot(TO_LOG_RATES), _MIN_LOG_RATE), _MAX_LOG_RATE)


def convert_to_angle(probabilities: Floats) -> Floats:
    """The arcsine transform, which gives long shots and favourites errors of about the same size."""
    return np.arccos((1 - 2 * PROBABILITY_FLOOR) * (1 - 2 * probabilities)) / 2


def build_angle_payoffs(wins: Floats, losses: Floats) -> Floats:
    """Return columns whose means, divided, give the cosine of twice each bet's angle. The last axis is bets.

    The numerators come first. Unless a bet can push, they share one denominator.
    """
    staked = np.maximum(wins + losses, MIN_STAKED_SHARE)
    numerators = (1 - 2 * PROBABILITY_FLOOR) * (staked - 2 * wins)
    return np.concatenate((numerators, staked[..., :1] if staked.min() == 1 else staked), axis=-1)


def predict_strengths(
    strengths: Strengths,
    noise: StrengthNoise,
    minutes: float,
    log_decay: float | Floats,
    decay_per_minute: float | Floats,
    has_started: bool = True,
) -> Strengths:
    """Advance by `minutes`, in which the log of the remaining exposure fell by `log_decay`."""
    if has_started:
        retention = math.exp(-minutes / noise.form_reversion_minutes)
        form_minutes = noise.form_reversion_minutes / 2 * (1 - retention**2)
        clock_variance = minutes * (noise.clock_std_minutes * decay_per_minute) ** 2
        pressure_variance = (noise.pressure_std_minutes * decay_per_minute) ** 2
        variances = {
            0: clock_variance,
            2: form_minutes * noise.total_form_std**2,
            3: form_minutes * (noise.supremacy_form_std**2 + pressure_variance),
        }
    else:
        retention, variances = 1.0, dict.fromkeys((0, 1), min(minutes * noise.pre_match_std**2, 1.0))
    scales = np.array((1.0, 1.0, retention, retention))
    means, covariances = strengths.means * scales, strengths.covariances * np.multiply.outer(scales, scales)
    means[:, 0] -= log_decay
    for index, variance in variances.items():
        covariances[:, index, index] += variance
    return Strengths(means, covariances)


def shift_strengths(
    strengths: Strengths, shifts: Floats, form_retentions: Floats, variances: Floats
) -> Strengths:
    """Apply one event to each hypothesis. The columns of `variances` are the lasting part and form."""
    scales = np.ones_like(strengths.means)
    scales[:, 2:] = form_retentions[:, None]
    covariances = strengths.covariances * scales[:, :, None] * scales[:, None]
    return Strengths(
        strengths.means * scales + shifts, covariances + _IDENTITY * variances.repeat(2, axis=1)[:, None] / 2
    )


def correct_strengths(
    prior: Strengths,
    observations: AngleObservations,
    chain: GoalChain,
    terms: Floats,
    payoffs: Iterable[Floats],
    max_iterations: int,
) -> Correction:
    """Update `prior` with `observations`. `payoffs` has `build_angle_payoffs` for each hypothesis."""
    low, high = observations.low, observations.high
    scales = STUDENT_DEGREES * observations.variances
    numerators, point_mask = (STUDENT_DEGREES + 1) * observations.weights / scales, low == high
    means, offsets = prior.means, None
    for iteration in range(1, max_iterations + 1):
        rows = _compute_angles(means, observations, chain, terms, payoffs)
        angles, jacobian = rows[:, 0].copy(), rows[:, 1:]  # hypothesis, row; and hypothesis, 4, row
        residuals = angles - np.minimum(np.maximum(angles, low), high)
        # Row 0 becomes the residual at the prior's means, so that one product gives the normal equations.
        if offsets is None:  # a residual that the strengths' uncertainty explains is no outlier
            rows[:, 0], outlier_scales = residuals, _widen_scales(scales, prior.covariances, jacobian)
        else:
            rows[:, 0], outlier_scales = residuals - np.vecmat(offsets, jacobian), scales
        weights = np.logical_or(residuals, point_mask) * numerators
        scaled_squares = residuals * residuals / outlier_scales
        weights /= scaled_squares + 1.0
        equations = (jacobian * weights[:, None]) @ rows.transpose(0, 2, 1)
        gains = np.linalg.inv(equations[:, :, 1:] @ prior.covariances + _IDENTITY)
        covariances = prior.covariances @ gains
        steps = -np.matvec(covariances, equations[:, :, 0])
        if offsets is not None:
            steps -= offsets
        step_sizes = np.abs(steps.dot(TO_LOG_RATES))
        if (max_step := step_sizes.max()) > MAX_STEP:
            steps /= np.maximum(step_sizes.max(axis=1, keepdims=True) / MAX_STEP, 1.0)
        offsets = steps if offsets is None else offsets + steps
        means = prior.means + offsets
        if max_step < CONVERGED_STEP or iteration == max_iterations:
            break
        if iteration == 1:
            losses = np.vecdot(_compute_losses(scaled_squares), observations.weights)
            plausible_mask = losses < losses.min() + MAX_PLAUSIBLE_LOSS
        if step_sizes[plausible_mask].max() < CONVERGED_STEP:
            break
    assert offsets is not None
    angles += np.vecmat(steps, jacobian)
    squares = np.square(angles - np.minimum(np.maximum(angles, low), high))
    return Correction(
        Strengths(means, covariances),
        _compute_losses(squares / scales),
        _compute_losses(squares / _widen_scales(scales, covariances, jacobian)),
        -np.vecdot(np.matvec(gains, equations[:, :, 0]), offsets) - np.log(np.linalg.det(gains)),
        offsets,
        equations,
    )


def _compute_angles(
    means: Floats, observations: AngleObservations, chain: GoalChain, terms: Floats, payoffs: Iterable[Floats]
) -> Floats:
    """Return each row's angle at `means`, followed by its four derivatives: hypothesis, 5, row."""
    weights = chain.compute_weights(terms, convert_to_log_rates(means)[:, None] + _PROBES)
    sums = np.array(list(map(np.ndarray.dot, weights, payoffs, strict=True)))
    bet_count, bet_indices = observations.bet_count, observations.bet_indices
    angles = _DIFFERENCES @ np.arccos(sums[:, :, :bet_count] / sums[:, :, bet_count:])
    return angles if bet_indices is None else angles.take(bet_indices, 2)


def _widen_scales(scales: Floats, covariances: Floats, jacobian: Floats) -> Floats:
    """Add the variance that the strengths give each row to Student's `scales`: hypothesis, row."""
    return np.vecdot(covariances @ jacobian, jacobian, axis=1) * STUDENT_DEGREES + scales


def _compute_losses(scaled_squares: Floats) -> Floats:
    return np.log1p(scaled_squares) * (STUDENT_DEGREES + 1)


@cache
def build_event_shifts(parameters: ChainParameters) -> Floats:
    """Return the change of the state at a home goal, an away goal, a home red card and an away red card."""
    goal = parameters.scorer_shift, parameters.conceder_shift
    card = parameters.penalized_shift, parameters.opponent_shift
    return np.array(
        [
            ((home + away) / 2, (home - away) / 2, 0.0, 0.0)
            for home, away in (goal, goal[::-1], card, card[::-1])
        ]
    )
