"""The speed and accuracy of solving for rates from match odds, compared with penaltyblog."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import NamedTuple

lazy from penaltyblog.models import goal_expectancy

from benchmarks.common import print_table
from matchvol.model.bets import AWAY, DRAW, HOME, Market
from matchvol.model.forecast import Result, ScoreForecast
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.skellam.inversion import rates_from_result
from matchvol.model.ticks import Book, Match, Quote, Tick
from matchvol.model.tracker import Tracker

type Rates = tuple[float, float]
type Solver = Callable[[Result], Rates | None]

TRUE_RATES = list(product((0.02, 0.05, 0.2, 0.5, 1.5, 3.0, 4.5, 6.0), (0.01, 0.05, 0.15, 0.25, 1.0)))
MAX_RELATIVE_ERROR = 0.01  # of either rate
MIN_TIMING_SECONDS = 0.5
TARGET_SPEEDUP = 100
BASELINE_NAME = "penaltyblog, defaults"


class SolverResult(NamedTuple):
    cpu_seconds: float  # per call
    inaccurate_count: int  # of cases beyond MAX_RELATIVE_ERROR
    declined_count: int
    max_relative_error: float


def solve_with_tracker(result: Result) -> Rates | None:
    quotes = tuple(Quote(bet, 1 / p) for bet, p in zip((HOME, DRAW, AWAY), result, strict=True))
    fit = Tracker(Match()).update(Tick(None, (Book("", Market.MATCH_ODDS, quotes),), score=(0, 0))).fit
    return fit.forecast.rates if fit and isinstance(fit.forecast, ScoreForecast) else None


def solve_with_penaltyblog(result: Result, **options: object) -> Rates:
    with warnings.catch_warnings(action="ignore"):
        solution = goal_expectancy(*result, **options)
    return solution["home_exp"], solution["away_exp"]


def measure_solver(solve: Solver) -> SolverResult:
    results = [build_skellam_forecast(rates).compute_result() for rates in TRUE_RATES]
    solutions = list(map(solve, results))
    call_count, start = 0, time.process_time()
    while (elapsed_seconds := time.process_time() - start) < MIN_TIMING_SECONDS:
        call_count += len(list(map(solve, results)))
    errors = [
        max(abs(actual / expected - 1) for actual, expected in zip(solution, rates, strict=True))
        for solution, rates in zip(solutions, TRUE_RATES, strict=True)
        if solution
    ]
    inaccurate_count = sum(error > MAX_RELATIVE_ERROR for error in errors)
    return SolverResult(elapsed_seconds / call_count, inaccurate_count, solutions.count(None), max(errors))


def main() -> None:
    solvers: dict[str, Solver] = {
        "`rates_from_result`": rates_from_result,
        "`Tracker`, from cold": solve_with_tracker,
    }
    if find_spec("penaltyblog"):
        solvers[BASELINE_NAME] = solve_with_penaltyblog
        solvers["penaltyblog, tuned"] = partial(
            solve_with_penaltyblog,
            dc_adj=False,
            max_goals=30,
            bounds=((-8, 3),) * 2,
            objective="cross_entropy",
            minimizer_options={"ftol": 1e-15, "gtol": 1e-12},
        )
    results = {name: measure_solver(solve) for name, solve in solvers.items()}
    baseline, rows = results.get(BASELINE_NAME), []
    for name, (cpu_seconds, *counts, max_error) in results.items():
        speedup = f"{baseline.cpu_seconds / cpu_seconds:.1f}x" if baseline else "no penaltyblog"
        rows.append((name, f"{1e3 * cpu_seconds:.3f}", speedup, *counts, f"{max_error:.1e}"))
    print_table(
        f"Rates from one set of match odds, {len(TRUE_RATES)} lopsided and late cases",
        (
            "Solver",
            "CPU ms",
            f"Speed (target {TARGET_SPEEDUP}x)",
            "Off by 1% (target 0)",
            "Declined",
            "Max error",
        ),
        rows,
    )


if __name__ == "__main__":
    main()
