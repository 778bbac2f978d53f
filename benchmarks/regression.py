"""Measures how well the regression of equation 19 recovers known coefficients from simulated prices."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.common import print_table
from matchvol.fixtures.football import Incident, Rates, Script, ScriptState, play, quoted
from matchvol.model.analysis.regression import (
    TERMS,
    Coefficient,
    MatchWindows,
    aggregate_windows,
    fit_regression,
)
from matchvol.model.ticks import Match
from matchvol.model.tracker import Tracker

MATCH_COUNT = 60
TRUE_COEFFICIENTS = dict(zip(TERMS, (-0.1, -0.4, 0.25, 0.02, 0.0, 0.3), strict=True))
TRUE_COEFFICIENT_VECTOR = np.array(list(TRUE_COEFFICIENTS.values()))


class TermResult(NamedTuple):
    pooled: Coefficient  # the home side's, from all matches
    coverage: float  # the share of single-match 95% intervals that contain the true value


def simulate_match(seed: int, include_bookmaker: bool = True) -> MatchWindows:
    """Track a simulated match whose rates follow equation 19 with `TRUE_COEFFICIENTS`."""
    random = Random(seed)
    strengths = random.uniform(1.2, 2.0), random.uniform(0.8, 1.4)
    kinds = ["goal"] * 3 + ["red-card"] + ["corner"] * 6
    incidents = [Incident(random.uniform(2, 84), kind, random.choice(("home", "away"))) for kind in kinds]

    def compute_rates(state: ScriptState) -> Rates:
        now = state.period, state.minute
        past = [each for each in incidents if (1 + (each.minute > 45), each.minute) <= now]
        corners = [sum(each[1:] == ("corner", team) for each in past) for team in ("home", "away")]
        remaining_share = state.left / 96

        def compute_rate(side: int) -> float:
            lead = state.score[side] - state.score[1 - side]
            counts = [pair[index] for pair in (state.red_cards, corners) for index in (side, 1 - side)]
            covariates = [lead, *counts, 1 - remaining_share]
            return strengths[side] * remaining_share * math.exp(TRUE_COEFFICIENT_VECTOR @ covariates)

        return compute_rate(0), compute_rate(1)

    ticks = quoted(play(Script(1.7e9, compute_rates, incidents, added=(3, 3)), seed, step=30), seed)
    if not include_bookmaker:
        ticks = (
            replace(tick, books=tuple(book for book in tick.books if book.venue != "Bookmaker"))
            for tick in ticks
        )
    return aggregate_windows(map(Tracker(Match()).update, ticks))


def measure_recovery(include_bookmaker: bool) -> dict[str, TermResult]:
    matches = [simulate_match(seed, include_bookmaker) for seed in range(MATCH_COUNT)]
    pooled, single_fits = fit_regression(matches).home, [fit_regression([match]) for match in matches]
    results = {}
    for term, expected in TRUE_COEFFICIENTS.items():
        intervals = filter(
            None, (side[term].interval for fit in single_fits for side in (fit.home, fit.away))
        )
        coverage = float(np.mean([low < expected < high for low, high in intervals]))
        results[term] = TermResult(pooled[term], coverage)
    return results


def main() -> None:
    columns = [
        [
            f"{pooled.estimate:+.3f} ± {pooled.error:.3f} ({coverage:.0%})"
            for pooled, coverage in each.values()
        ]
        for each in map(measure_recovery, (False, True))
    ]
    print_table(
        f"{MATCH_COUNT} simulated matches, pooled (and the coverage of one match's 95% interval)",
        ("Term", "True", "From an exchange", "With a slower bookmaker too"),
        zip(TRUE_COEFFICIENTS, TRUE_COEFFICIENTS.values(), *columns, strict=True),
    )


if __name__ == "__main__":
    main()
