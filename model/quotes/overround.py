"""Methods that remove the overround from a complete book."""

import math
from collections.abc import Callable, Sequence

from ..options import OverroundMethod


def remove_overround(implied: Sequence[float], method: OverroundMethod) -> list[float]:
    """Return probabilities that sum to 1. `implied` is 1 / odds for exhaustive, exclusive outcomes."""
    total = sum(implied)
    if len(implied) > 1 and abs(total - 1) > 1e-12 and method != OverroundMethod.PROPORTIONAL:
        implied = _solve_unit_sum(implied, _TRANSFORMS[method])
        total = sum(implied)
    return [q / total for q in implied]


def _apply_power(implied: Sequence[float], x: float) -> list[float]:
    power = math.exp(x)
    return [q**power for q in implied]


def _apply_odds_ratio(implied: Sequence[float], x: float) -> list[float]:
    ratio = math.exp(x)
    return [q / (q + ratio * (1 - q)) for q in implied]


def _apply_shin(implied: Sequence[float], x: float) -> list[float]:
    total, insiders = sum(implied), 1 - math.exp(-x)
    if total < 1:  # Shin's share of insiders would be negative, which puts a floor under long shots
        return [q / total * (1 - insiders) for q in implied]
    # Shin's root, rearranged to avoid cancellation error for long shots.
    squares = [q * q / total for q in implied]
    return [2 * s / (insiders + math.sqrt(insiders**2 + 4 * (1 - insiders) * s)) for s in squares]


type _Transform = Callable[[Sequence[float], float], list[float]]
_TRANSFORMS: dict[OverroundMethod, _Transform] = {
    OverroundMethod.POWER: _apply_power,
    OverroundMethod.ODDS_RATIO: _apply_odds_ratio,
    OverroundMethod.SHIN: _apply_shin,
}


def _solve_unit_sum(implied: Sequence[float], transform: _Transform) -> list[float]:
    """Return `transform(implied, x)` where it sums to 1. The sum decreases in x, so bisection is safe."""
    low, high = -30.0, 30.0
    previous_x, previous_excess = 0.0, sum(transform(implied, 0.0)) - 1
    x = math.copysign(0.05, previous_excess)
    transformed = list(implied)
    for _ in range(100):
        transformed = transform(implied, x)
        excess = sum(transformed) - 1
        if abs(excess) < 1e-12:
            break
        low, high = (x, high) if excess > 0 else (low, x)
        secant = (
            x - excess * (x - previous_x) / (excess - previous_excess)
            if excess != previous_excess
            else math.inf
        )
        previous_x, previous_excess, x = x, excess, secant if low < secant < high else (low + high) / 2
    return transformed
