"""Robust nonlinear least squares for the score models: damped Gauss-Newton on a Cauchy loss.

The arrays are small, so the cost is the number of NumPy calls. `a.dot(b)` has half the overhead of `a @ b`,
and an operand that is a 0-dimensional array has half that of a Python float.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from ..bets import Floats
from .payoffs import Payoffs

CAUCHY_SCALE = 2.5  # a quote whose standardized residual is this large has half weight
MAX_ITERATIONS = 40
MAX_UNCHECKED_DECREASE = 4.0  # of the cost; the quadratic model is accurate over a step this small
_SQUARED_SCALE, _ONE, _MIN_RESIDUAL_SHARE = np.array(CAUCHY_SCALE**2), np.array(1.0), np.array(1e-9)


class Problem(Struct, frozen=True):
    """Find the parameters at which each row's probability lies between its `low` and `high`."""

    # Maps the model's parameters to unnormalized outcome probabilities (row 0) and their derivatives.
    distribution: Callable[[Floats], Floats]
    payoffs: Payoffs
    low: Floats
    high: Floats
    errors: Floats
    prior_precision: Floats  # about 0: the model's parameters, followed by the overround parameters
    overround_design: Floats | None = None  # parameter, row: gives the log of each row's price factor


class Evaluation(Struct, frozen=True):
    """The model at some parameters. It does not depend on the quoted prices."""

    parameters: Floats
    distribution: Floats  # the value of `Problem.distribution`
    fitted: Floats  # each row's probability, including its overround factor
    jacobian: Floats  # of `fitted`: parameter, row


class Solution(Struct, frozen=True):
    evaluation: Evaluation
    residuals: Floats  # model minus market
    losses: Floats  # the squared standardized residuals, where they are small
    # The last linear problem that was solved: at `evaluation`, or one small step before it.
    jacobian: Floats
    weights: Floats  # each row's precision, reduced by the robust loss; 0 for a bound that holds
    covariance: Floats  # of the parameters

    @property
    def parameters(self) -> Floats:
        return self.evaluation.parameters

    @property
    def probabilities(self) -> Floats:
        weights = self.evaluation.distribution[0]
        return weights / np.add.reduce(weights)

    def compute_held_out(self, problem: Problem, covariance: Floats) -> tuple[Floats, Floats]:
        """Return each row's leave-one-out probability, to first order, and its standard deviation.

        `covariance` is the caller's estimate for the parameters, which may be wider than the fit's own.
        """
        fair, jacobian, design = self.evaluation.fitted, self.jacobian, problem.overround_design
        sensitivity = self.covariance.dot(jacobian)
        cross_variances = variances = _sum_products(sensitivity, jacobian)
        gains = self.weights / np.maximum(_ONE - variances * self.weights, _MIN_RESIDUAL_SHARE)
        if design is not None:  # the overround factor is not part of the fair probability
            factors = np.exp(-self.parameters[-len(design) :] @ design)
            fair, jacobian = fair * factors, jacobian * factors
            jacobian[-len(design) :] = 0
            cross_variances = _sum_products(sensitivity, jacobian)
        if design is not None or covariance is not self.covariance:
            variances = _sum_products(covariance.dot(jacobian), jacobian)
        gains *= cross_variances
        return fair + gains * self.residuals, np.sqrt(np.abs(variances + gains * cross_variances))


def _sum_products(first: Floats, second: Floats) -> Floats:
    return np.add.reduce(first * second)


def compute_covariance(jacobian: Floats, weights: Floats, prior_precision: Floats) -> Floats:
    precision = (jacobian * weights).dot(jacobian.T)
    precision.ravel()[:: len(prior_precision) + 1] += prior_precision
    return np.linalg.inv(precision)


def evaluate_parameters(problem: Problem, parameters: Floats) -> Evaluation:
    design = problem.overround_design
    distribution = problem.distribution(parameters if design is None else parameters[: -len(design)])
    fitted, jacobian = problem.payoffs.compute_derivatives(distribution)
    if design is not None:
        factors = np.exp(parameters[-len(design) :] @ design)
        fitted *= factors
        jacobian = np.concatenate((jacobian * factors, design * fitted))
    return Evaluation(parameters, distribution, fitted, jacobian)


class _Candidate(Struct, frozen=True):
    """An evaluation, compared with the quotes."""

    evaluation: Evaluation
    residuals: Floats
    losses: Floats
    robust_variances: Floats
    prior_gradient: Floats
    cost: float


def solve_problem(problem: Problem, start: Floats | Evaluation, tolerance: float = 0.04) -> Solution:
    """Iterate from `start` until the predicted relative decrease of the cost is below `tolerance`.

    An `Evaluation` as `start` is the previous tick's solution, for the same distribution and payoffs with no
    overround parameters. One small step from it needs no check for convergence.
    """
    variances, point_mask = problem.errors * problem.errors, problem.low == problem.high
    evaluation = start if isinstance(start, Evaluation) else evaluate_parameters(problem, start)
    is_tracking, best = evaluation is start, _compare_with_quotes(problem, variances, evaluation)
    for iteration in range(MAX_ITERATIONS + 1):
        jacobian, cost = best.evaluation.jacobian, best.cost
        weights = np.logical_or(best.residuals, point_mask) / best.robust_variances
        covariance = compute_covariance(jacobian, weights, problem.prior_precision)
        gradient = jacobian.dot(best.residuals * weights) + best.prior_gradient
        step = covariance.dot(gradient)
        decrease = float(gradient.dot(step))
        # A good fit converges to a fraction of one quote's error. A poor fit needs less precision.
        if iteration == MAX_ITERATIONS or not decrease > tolerance * max(min(cost, 10.0), cost / 3) + 1e-16:
            break
        if not (improved := _search_line(problem, variances, best, step)):
            break
        best = improved
        if is_tracking and decrease < MAX_UNCHECKED_DECREASE and cost - best.cost > decrease / 2:
            break
    return Solution(best.evaluation, best.residuals, best.losses, jacobian, weights, covariance)


def _compare_with_quotes(problem: Problem, variances: Floats, evaluation: Evaluation) -> _Candidate:
    fitted, parameters = evaluation.fitted, evaluation.parameters
    residuals = fitted - np.minimum(np.maximum(fitted, problem.low), problem.high)
    robust_variances = variances + residuals * residuals / _SQUARED_SCALE
    losses = np.log(robust_variances / variances) * _SQUARED_SCALE
    prior_gradient = problem.prior_precision * parameters
    cost = float(np.add.reduce(losses) + prior_gradient.dot(parameters))
    return _Candidate(evaluation, residuals, losses, robust_variances, prior_gradient, cost)


def _search_line(problem: Problem, variances: Floats, best: _Candidate, step: Floats) -> _Candidate | None:
    if (
        max_change := max(map(abs, step.tolist()))
    ) > 1:  # the parameters are on a log scale, or a similar one
        step /= max_change
    for reduction in (0.3, 0.2, 1 / 6, 0.0):
        evaluation = evaluate_parameters(problem, best.evaluation.parameters - step)
        if (candidate := _compare_with_quotes(problem, variances, evaluation)).cost < best.cost:
            return candidate
        step *= reduction
    return None
