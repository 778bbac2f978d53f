"""Measures the fit against a market that it was not given, and the inferred goals against the true ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.common import DATA_DIRECTORY, print_table
from benchmarks.matches import ILLIQUID_MATCHES, load_true_events, read_match, track_match
from matchvol.feeds.source import open_source
from matchvol.model.bets import Market
from matchvol.model.options import FitMethod, Options
from matchvol.model.snapshot import Snapshot
from matchvol.model.ticks import Quote, Tick
from matchvol.model.tracker import Tracker

type Goal = tuple[float, str | None]  # the minute and the team

MIDDLESBROUGH_GOALS: list[Goal] = [(38, "home"), (69, "away"), (77, "home"), (85, "away")]


class FitError(NamedTuple):
    mean_gap: float  # in points
    fitted_share: float
    tick_count: int


def compute_midpoint(quote: Quote) -> float:
    if quote.back and quote.lay:
        return (1 / quote.back + 1 / quote.lay) / 2
    return 1 / quote.price if quote.price else 0.0


def compute_reference_result(tick: Tick) -> list[float] | None:
    """Return home, draw and away by the midpoints, or None unless both books are complete at `tick`."""
    quotes = {market: [q for b in tick.books if b.market is market for q in b.quotes] for market in Market}
    midpoints = {
        quote.bet.pick: compute_midpoint(quote)
        for quote in quotes[Market.MATCH_ODDS]
        if quote.back and quote.lay and 1 / quote.back - 1 / quote.lay <= 0.02
    }
    total = sum(midpoints.values())
    if (
        len(midpoints) == 3
        and 0.98 <= total <= 1.02
        and 0.97 <= sum(map(compute_midpoint, quotes[Market.CORRECT_SCORE])) <= 1.06
    ):
        return [midpoints[pick] / total for pick in ("home", "draw", "away")]
    return None


def measure_fit_error(method: FitMethod) -> FitError:
    """Fit the correct scores alone, and compare the result with the match odds."""
    gaps, tick_count = [], 0
    for name in load_true_events():
        snapshots = track_match(name, Options(method, frozenset({Market.CORRECT_SCORE})))
        for tick, snapshot in zip(read_match(name)[1], snapshots, strict=True):
            if market := compute_reference_result(tick):
                tick_count += 1
                if snapshot.fit:
                    gaps.append(np.subtract(snapshot.fit.forecast.compute_result(), market))
    return FitError(100 * float(np.abs(gaps).mean()), len(gaps) / tick_count, tick_count)


def measure_sigma_errors() -> dict[int, list[float]]:
    """Return, by lead, the relative errors of σ_IV from match odds alone against that from all markets."""
    errors: dict[int, list[float]] = defaultdict(list)
    for name in load_true_events():
        restricted = track_match(name, Options(fit_on=frozenset({Market.MATCH_ODDS})))
        for actual, expected in zip(restricted, track_match(name), strict=True):
            if actual.fit and expected.fit and (sigma := expected.fit.forecast.sigma_iv):
                home, away = expected.fit.forecast.score
                errors[abs(home - away)].append(abs((actual.fit.forecast.sigma_iv or 0) / sigma - 1))
    return errors


def list_inferred_goals(snapshots: Sequence[Snapshot]) -> list[Goal]:
    """A goal that is cancelled later stays in the list, so every false goal is counted."""
    events = (event for snapshot in snapshots for event in snapshot.events)
    return [(event.minute or 0, event.team) for event in events if event.kind == "goal"]


def iter_goal_lists() -> Iterator[tuple[str, list[Goal], list[Goal]]]:
    """Yield each match's name, inferred goals and true goals."""
    for name, truth in load_true_events().items():
        true_goals = [(goal["minute"], goal["team"]) for goal in truth["goals"]]
        yield name, list_inferred_goals(track_match(name)), true_goals
    path = DATA_DIRECTORY / "betfair-stream" / "middlesbrough-man-city.bz2"
    source = open_source(path, warn=print)
    snapshots = list(map(Tracker(source.match).update, source.ticks))
    yield path.name, list_inferred_goals(snapshots), MIDDLESBROUGH_GOALS


def format_goals(goals: Sequence[Goal]) -> str:
    return " ".join(f"{minute:.0f}{(team or '?')[0]}" for minute, team in goals)


def iter_goal_rows() -> Iterator[list[object]]:
    gaps: list[float] = []
    for name, inferred, expected in iter_goal_lists():
        is_correct = [team for _, team in inferred] == [team for _, team in expected]
        if is_correct:
            gaps += [abs(first[0] - second[0]) for first, second in zip(inferred, expected, strict=True)]
        yield [name, format_goals(expected), format_goals(inferred), "yes" if is_correct else "NO"]
    label = "Minutes from the true one (target: median within 2)"
    yield [label, "", f"median {np.median(gaps):.1f}", f"worst {max(gaps):.1f}"]


def measure_largest_moves(name: str) -> tuple[float, float, float]:
    """Return the fitted share of ticks, and the largest step of a probability and of σ_IV at one score."""
    forecasts = [snapshot.fit.forecast for snapshot in track_match(name) if snapshot.fit]
    steps = [(before, after) for before, after in pairwise(forecasts) if before.score == after.score]
    return (
        len(forecasts) / len(read_match(name)[1]),
        max(np.abs(np.subtract(a.compute_result(), b.compute_result())).max() for a, b in steps),
        max(abs((a.sigma_iv or 0) - (b.sigma_iv or 0)) for a, b in steps),
    )


def main() -> None:
    methods: tuple[FitMethod, ...] = ("joint", "moments")
    print_table(
        "Fitted on correct scores alone (target: 0.44 points from the match odds, on 95% of complete ticks)",
        ["Method", "Mean gap, points", "Ticks fitted"],
        (
            [method, f"{error.mean_gap:.3f}", f"{error.fitted_share:.1%} of {error.tick_count:,}"]
            for method, error in zip(methods, map(measure_fit_error, methods), strict=True)
        ),
    )
    print_table(
        "σ_IV from match odds alone, against that from all the markets",
        ["Lead", "Ticks fitted", "Mean error", "95th percentile"],
        (
            [lead, len(errors), f"{np.mean(errors):.1%}", f"{np.quantile(errors, 0.95):.1%}"]
            for lead, errors in sorted(measure_sigma_errors().items())
        ),
    )
    print_table("Goals inferred from prices", ["Match", "True", "Found", "Correct"], iter_goal_rows())
    moves = map(measure_largest_moves, ILLIQUID_MATCHES)
    print_table(
        "Illiquid matches",
        ["Match", "Ticks fitted", "Largest move of a probability", "Of σ_IV"],
        (
            [name, f"{share:.0%}", f"{100 * probability:.1f} points", f"{sigma:.2f}"]
            for name, (share, probability, sigma) in zip(ILLIQUID_MATCHES, moves, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
