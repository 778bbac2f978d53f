"""A continuous-time Markov chain on the score, whose intensities depend on the lead and the time.

Given `i` and `j` further goals, Poisson goals come in a uniformly random order at uniform times. Averaging
the lead effects over those paths gives the chain's distribution to first order in the effects:

    log P(i, j) = i·log m_H + j·log m_A - log i!·j! + A(i, j) - m_H·B_H(i, j) - m_A·B_A(i, j) + constant

`m` are the base rates, the goals that each side would have left at a level score. A is the mean sum of the
effects at the goals, and B the mean intensity factor. Neither depends on `m`, so both are tables.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..bets import Floats, Ints
from ..skellam.distribution import LOG_FACTORIALS, build_final_scores, convert_moments_to_rates
from ..sports import Sport
from .parameters import ChainParameters

MAX_TABLE_LEAD = 6  # a larger lead has the same effects


class GoalChain:
    """The distribution of the remaining goals, on a grid of `size` by `size` cells in row order."""

    def __init__(self, parameters: ChainParameters, size: int) -> None:
        self.size = size
        self.goals = np.array(build_final_scores((0, 0), (size, size)), dtype=float)
        difference = self.goals[0] - self.goals[1]
        self._moments = np.array([np.ones(size * size), difference, difference**2])
        goal_terms = np.broadcast_to(self.goals, (2 * MAX_TABLE_LEAD + 1, *self.goals.shape))
        self._end_terms, start_terms = (
            np.concatenate((goal_terms, -table[:, 1:], table[:, :1]), axis=1)
            for table in _build_tables(parameters, size)
        )
        self._term_changes = start_terms - self._end_terms

    def get_terms(self, leads: Sequence[int] | Ints, exposure: float | Floats) -> Floats:
        """Return i, j, -B_H, -B_A and A - log i!·j! for `leads`, with `exposure` left: lead, term, cell."""
        rows = np.add(leads, MAX_TABLE_LEAD)
        terms = self._term_changes.take(rows, 0, mode="clip")
        terms *= exposure if isinstance(exposure, float) else np.reshape(exposure, (-1, 1, 1))
        terms += self._end_terms.take(rows, 0, mode="clip")
        return terms

    def compute_weights(self, terms: Floats, log_rates: Floats) -> Floats:
        """Return unnormalized probabilities: lead, point, cell. `log_rates` is lead, point, side."""
        log_weights = np.concatenate((log_rates, np.exp(log_rates)), axis=2) @ terms[:, :4]
        log_weights += terms[:, 4:]
        return np.exp(log_weights, out=log_weights)

    def compute_probabilities(self, lead: int, exposure: float, log_rates: Floats) -> Floats:
        weights = self.compute_weights(self.get_terms([lead], exposure), log_rates[None, None])[0, 0]
        return weights / weights.sum()

    def compute_skellam_rates(self, weights: Floats) -> tuple[float, float]:
        total, first, second = self._moments.dot(weights).tolist()
        return convert_moments_to_rates(first / total, second / total)


get_goal_chain = lru_cache(maxsize=32)(GoalChain)


def get_filter_chain(sport: Sport, parameters: ChainParameters) -> GoalChain:
    """Return the chain on a grid that holds the goals of an ordinary match of `sport`."""
    return get_goal_chain(parameters, 10 if sum(sport.usual_rates) < 4 else 16)


def _build_tables(parameters: ChainParameters, size: int) -> tuple[Floats, Floats]:
    """Return A - log i!·j!, B_H and B_A at the end and at the start of the match: lead, term, cell."""
    p = parameters
    by_own_lead = np.array(
        [
            (p.far_behind_start, p.far_behind_end),
            (p.behind_start, p.behind_end),
            (0.0, 0.0),
            (p.ahead_start, p.ahead_end),
        ]
    )
    home, away = np.indices((size, size))
    leads = (home - away)[:, :, None] + np.arange(-MAX_TABLE_LEAD, MAX_TABLE_LEAD + 1)
    # Home goals, away goals, starting lead, side, (start, end).
    effects = np.stack([by_own_lead[np.clip(sign * leads, -2, 1) + 2] for sign in (1, -1)], axis=3)
    goal_counts = (home + away)[:, :, None, None]

    def add_moments(values: Floats) -> Floats:
        """Return the end value, the start value, and the change times the index of the step."""
        start, end = values[..., 0], values[..., 1]
        return np.stack([end, start, (end - start) * (goal_counts + 1)], axis=-1)

    at_goals, while_waiting = add_moments(effects), add_moments(np.exp(effects))
    # Path means of the sums of those values: at the goals, and over each side's waiting times.
    sums = np.zeros((size, size, leads.shape[2], 3, 3))
    sums[:, :, :, 1:] = while_waiting
    for goal_count in range(1, 2 * size - 1):
        rows = np.arange(max(goal_count - size + 1, 0), min(goal_count, size - 1) + 1)
        columns = goal_count - rows
        for side, (counts, before) in enumerate(
            ((rows, (rows - 1, columns)), (columns, (rows, columns - 1)))
        ):
            previous = sums[before]
            previous[:, :, 0] += at_goals[before][:, :, side]
            sums[rows, columns] += previous * (counts / goal_count)[:, None, None, None]
    # Of n goals, the k-th falls at k / (n + 1) on average, and the k-th wait is centred on k / (n + 2).
    step_times = 1 / (goal_counts + np.array([1, 2, 2]))
    scales = np.where([False, True, True], 1 / (goal_counts + 1), 1.0)
    tables = np.array([sums[..., 0], sums[..., 1] + sums[..., 2] * step_times]) * scales
    tables[..., 0] -= (LOG_FACTORIALS[home] + LOG_FACTORIALS[away])[:, :, None]
    end, start = tables.reshape(2, size * size, -1, 3).transpose(0, 2, 3, 1)
    return end, start
