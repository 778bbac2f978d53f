"""The total variation of a match's result probabilities, ranked among simulations with the same start."""

from typing import NamedTuple

import numpy as np

from ..bets import Floats
from ..options import Options
from ..pricing.scenarios import build_time_decay_curve
from ..snapshot import Snapshot
from ..timeline import Series, Timeline, compute_full_time_position
from .simulation import simulate_paths

STEP_COUNT = 32  # about three minutes per step in football, which filters out tick-to-tick price noise
SIMULATED_MATCH_COUNT = 2000


class Excitement(NamedTuple):
    total_variation: float  # a change from a certain win to a certain loss is 1
    percentile_rank: float | None  # the share of simulated matches with less; None until full time


def measure_excitement(timeline: Timeline, last_index: int, options: Options) -> Excitement | None:
    """Measure the ticks up to `last_index`. Return None if fewer than two in-play ticks have a result."""
    names = Series.HOME, Series.DRAW, Series.AWAY
    results = np.array([timeline.get_series(name)[: last_index + 1] for name in names]).T
    indices = np.flatnonzero(np.isfinite(results[:, 0]))
    indices = indices[indices >= (timeline.kickoff_index or 0)]
    if timeline.kickoff_index is None or len(indices) < 2:
        return None
    sample_positions = np.linspace(0, compute_full_time_position(timeline.match.sport), STEP_COUNT + 1)
    positions = timeline.get_series(Series.AXIS_POSITION)[indices]
    path = results[indices[np.maximum(np.searchsorted(positions, sample_positions, "right") - 1, 0)]]
    if (final_score := timeline[last_index].final_score) is None:
        return Excitement(float(_compute_total_variation(path)), None)
    path[-1] = np.arange(3) == 1 - np.sign(final_score[0] - final_score[1])
    variation = float(_compute_total_variation(path))
    simulated = _simulate_total_variations(timeline[int(indices[0])], options)
    return Excitement(variation, None if simulated is None else float((simulated < variation).mean()))


def _compute_total_variation(results: Floats) -> Floats:
    """The last two axes of `results` are time and outcome."""
    return np.abs(np.diff(results, axis=-2)).sum(axis=(-2, -1)) / 2


def _simulate_total_variations(first_snapshot: Snapshot, options: Options) -> Floats | None:
    start, sport = first_snapshot.current, first_snapshot.match.sport
    if not (first_snapshot.kickoff_fit and start and start.state.score == (0, 0)):
        return None
    leads = simulate_paths(
        start.forecast, sport, start.state.clock, path_count=SIMULATED_MATCH_COUNT, step_count=STEP_COUNT
    ).leads
    results = np.empty((SIMULATED_MATCH_COUNT, STEP_COUNT + 1, 3))
    for step, (_, forecast) in enumerate(build_time_decay_curve(start, sport, options, STEP_COUNT)[:-1]):
        pmf = forecast.compute_margins()
        final_signs = np.sign(leads[:, step, None] + np.array(list(pmf)))
        results[:, step] = np.array([(final_signs == sign) @ list(pmf.values()) for sign in (1, 0, -1)]).T
    results[:, -1] = np.arange(3) == 1 - np.sign(leads[:, -1:])
    return _compute_total_variation(results)
