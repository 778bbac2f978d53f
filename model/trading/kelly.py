"""Kelly stakes. The bets on one match are sized jointly, over its final scores."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from ..bets import Floats, Score
from ..forecast import Forecast, Outcomes
from ..options import Options
from ..snapshot import Edge, Fill
from .payouts import compute_returns

MAX_BANKROLL_SHARE = 0.999  # no leverage, even for an arbitrage
MAX_UNKNOWN_SIZE_STAKE = 0.02  # as a share of the bankroll
TAIL_PROBABILITY = 0.1  # nearer than this to 0 or 1, a stake allows for a growing share of the error bar


def compute_kelly_stakes(returns: Floats, probabilities: Floats, limits: Floats | None = None) -> Floats:
    """Return the share of the bankroll to risk on each bet. `returns` has the shape (bets, outcomes).

    A projected Newton method maximizes the expected log of wealth, with each stake from 0 to its limit.
    """
    limits = np.ones(len(returns)) if limits is None else limits
    stakes, growth = np.zeros(len(returns)), 0.0
    for _ in range(100):
        scaled = returns / (1 + stakes @ returns)
        gradient = scaled @ probabilities
        free_mask = ((stakes > 0) | (gradient > 0)) & ((stakes < limits) | (gradient < 0))
        curvature = (scaled[free_mask] * probabilities) @ scaled[free_mask].T
        step = np.zeros(len(stakes))
        # The ridge term keeps the system non-singular when two bets are identical.
        step[free_mask] = np.linalg.solve(curvature + 1e-6 * np.eye(len(curvature)), gradient[free_mask])
        if gradient @ step < 1e-13:
            break
        for step_size in 0.5 ** np.arange(40):
            candidate = np.clip(stakes + step_size * step, 0, limits)
            candidate *= min(1.0, MAX_BANKROLL_SHARE / (candidate.sum() + 1e-300))
            if (candidate_growth := np.log1p(candidate @ returns) @ probabilities) > growth + 1e-15:
                stakes, growth = candidate * (candidate > 1e-9), candidate_growth
                break
        else:
            break
    return stakes


def assign_stakes(edges: Sequence[Edge], forecast: Forecast, options: Options) -> tuple[Edge, ...]:
    """Set each edge's Kelly stake divided by `options.gamma`, within `options.match_cap`.

    Each of an edge's `fills` is a separate bet, limited by its size. Those that get no stake are removed.
    """
    outcomes = forecast.build_outcomes(edge.bet for edge in edges)
    scores = outcomes.home, outcomes.away, forecast.score
    levels = [(index, edge, fill) for index, edge in enumerate(edges) for fill in edge.fills]
    returns = np.array([compute_returns(e.bet, e.side, fill.payout, *scores) for _, e, fill in levels])
    limits = np.array([_compute_max_stake(edge, fill, options) for _, edge, fill in levels])
    probabilities = _reweight_probabilities(outcomes, forecast.score, edges)
    stakes = compute_kelly_stakes(returns, probabilities, np.minimum(limits * options.gamma, 1.0))
    totals = np.bincount([index for index, _, _ in levels], stakes) / options.gamma
    totals *= min(1.0, options.match_cap / (float(totals.sum()) + 1e-300))
    return tuple(
        replace(edge, stake=stake, fills=_select_fills(edge, stake * options.bankroll))
        for edge, stake in zip(edges, totals.tolist(), strict=True)
    )


def _compute_max_stake(edge: Edge, fill: Fill, options: Options) -> float:
    """A size with no exchange rate counts as unknown."""
    if math.isinf(fill.max_risk) or not edge.exchange_rate:
        return MAX_UNKNOWN_SIZE_STAKE
    return fill.max_risk * edge.exchange_rate / options.bankroll


def _select_fills(edge: Edge, risk: float) -> tuple[Fill, ...]:
    """Return the best fills that together hold `risk`, which is in the bankroll's currency."""
    totals = accumulate(fill.max_risk * (edge.exchange_rate or math.inf) for fill in edge.fills)
    return edge.fills[: sum(total < risk * (1 - 1e-9) for total in totals) + 1]


def _compute_conservative_probability(edge: Edge) -> float:
    """Move a probability in the tails against the bet, since its relative error is large there."""
    p, error = edge.probability, edge.ev_error / (edge.action_share * (1 + edge.payout))
    shift = error * max(1 - min(p, 1 - p) / TAIL_PROBABILITY, 0.0)
    return p - shift if edge.side == "back" else p + shift


def _reweight_probabilities(outcomes: Outcomes, score: Score, edges: Sequence[Edge]) -> Floats:
    """Match each bet's probability to that of its edge, by iterative proportional fitting."""
    targets = {edge.bet: _compute_conservative_probability(edge) for edge in reversed(edges)}
    home, away, weights = outcomes
    payoffs = [(*bet.compute_payoff(home, away, score), p) for bet, p in targets.items()]
    for _ in range(1 if len(targets) == 1 else 8):
        for wins, losses, p in payoffs:
            win, lose = wins @ weights + 1e-300, losses @ weights + 1e-300
            action = win + lose
            weights = weights * (1 + wins * (p * action / win - 1) + losses * ((1 - p) * action / lose - 1))
    return weights / weights.sum()
