"""Proper scoring rules for forecasts of home, draw and away, and confidence intervals."""

import math
from functools import cache

import numpy as np
from msgspec import Struct

from ..bets import Floats, Ints, Mask

Z_95 = 1.959964


class Estimate(Struct, frozen=True):
    """A point estimate. `error` and `interval` are None if there is only one independent observation."""

    value: float
    error: float | None  # the standard error
    interval: tuple[float, float] | None  # the 95% confidence interval


@cache
def compute_t_95(degrees_of_freedom: int) -> float:
    """Return Student's 97.5% quantile to six digits. SciPy's import would block the screen for 0.3 s.

    With t = √n tan θ for n degrees of freedom, the density of θ is proportional to (cos θ)^(n - 1).
    """
    angles = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(degrees_of_freedom)), 8001)
    densities = np.cos((angles[:-1] + angles[1:]) / 2) ** (degrees_of_freedom - 1)
    integral = np.cumulative_sum(densities, include_initial=True)
    return math.sqrt(degrees_of_freedom) * math.tan(np.interp(0.95 * integral[-1], integral, angles))


def build_estimate(value: float, error: float, degrees_of_freedom: int) -> Estimate:
    """Return `value` with its standard `error` and Student's t interval."""
    if degrees_of_freedom < 1:
        return Estimate(value, None, None)
    half_width = compute_t_95(degrees_of_freedom) * error
    return Estimate(value, error, (value - half_width, value + half_width))


def estimate_mean(values: Floats) -> Estimate:
    error = float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return build_estimate(float(values.mean()), error, len(values) - 1)


def estimate_clustered_mean(values: Floats, clusters: Ints) -> Estimate:
    """Return the mean of `values`, which may be correlated where their `clusters` are equal."""
    return build_estimate(*_compute_clustered_ratio(values, np.ones(len(values)), clusters))


def estimate_clustered_ratio(numerators: Floats, denominators: Floats, clusters: Ints) -> Estimate:
    """Return the ratio of two positive sums. The interval is symmetric in the log, to allow for skew."""
    value, error, degrees_of_freedom = _compute_clustered_ratio(numerators, denominators, clusters)
    if not value or not (interval := build_estimate(0.0, error / value, degrees_of_freedom).interval):
        return Estimate(value, None, None)
    return Estimate(value, error, (value * math.exp(interval[0]), value * math.exp(interval[1])))


def estimate_clustered_proportion(hits: Mask, clusters: Ints) -> Estimate:
    """Return the share of `hits`, with Wilson's interval at the effective number of independent trials."""
    value, error, degrees_of_freedom = _compute_clustered_ratio(hits * 1.0, np.ones(len(hits)), clusters)
    if degrees_of_freedom < 1:
        return Estimate(value, None, None)
    trial_count = degrees_of_freedom + 1.0  # with no variation to go by, a cluster is one trial
    if error > 1e-12:
        student_factor = (Z_95 / compute_t_95(degrees_of_freedom)) ** 2
        trial_count = min(value * (1 - value) / error**2 * student_factor, len(hits))
    return Estimate(value, error, compute_wilson_interval(value * trial_count, trial_count))


def _compute_clustered_ratio(
    numerators: Floats, denominators: Floats, clusters: Ints
) -> tuple[float, float, int]:
    """Return the ratio of the sums, its cluster-robust standard error, and the degrees of freedom."""
    ratio = float(numerators.sum() / denominators.sum())
    residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], numerators - ratio * denominators)
    count = len(residuals)
    return (
        ratio,
        math.sqrt(residuals @ residuals * count / max(count - 1, 1)) / float(denominators.sum()),
        count - 1,
    )


def classify_outcomes(margins: Ints) -> Ints:
    """Return each margin's forecast column: 0 for a home win, 1 for a draw and 2 for an away win."""
    return 1 - np.sign(margins)


def compute_log_losses(forecasts: Floats, outcomes: Ints) -> Floats:
    return -np.log(np.maximum(forecasts[np.arange(len(outcomes)), outcomes], 1e-12))


def compute_ranked_probability_scores(forecasts: Floats, outcomes: Ints) -> Floats:
    """Return the mean squared error of each cumulative distribution, which respects the outcomes' order."""
    return ((forecasts.cumsum(axis=1)[:, :2] - (outcomes[:, None] <= np.arange(2))) ** 2).mean(axis=1)


def compute_wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """Return the 95% interval of a proportion. It is within 0 to 1 even for few `trials`."""
    center, denominator = successes + Z_95**2 / 2, trials + Z_95**2
    half_width = Z_95 * math.sqrt(successes * (1 - successes / trials) + Z_95**2 / 4)
    return max((center - half_width) / denominator, 0.0), min((center + half_width) / denominator, 1.0)
