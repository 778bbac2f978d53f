"""Equation 19: each side's log rate per full match, regressed on the previous tick's covariates.

Ticks are strongly autocorrelated: each match has its own strengths, and the market's estimate of them
follows a random walk. So ticks are averaged into short windows, and the regression uses first differences
between windows. That removes the strengths and leaves nearly independent errors.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import Floats, Ints, Score
from ..errors import InputError
from ..forecast import ScoreForecast
from ..snapshot import Snapshot
from ..ticks import Phase
from .statistics import Estimate, build_estimate

TERMS = ("lead", "red cards", "opponent's red cards", "corners", "opponent's corners", "time")
TIME_INDEX = TERMS.index("time")
WINDOW_SHARE = 0.02  # of the match: about two minutes
MIN_REMAINING_SHARE = 0.1  # later, a rate per full match depends mostly on the assumed added time
MIN_RATE = 0.01  # the log of a smaller rate is dominated by price rounding
LAG_COUNT = 4  # the number of windows over which errors may be correlated
MIN_CLUSTER_COUNT = 5
MIN_DEGREES_OF_FREEDOM = 3
NO_VARIATION = "no variation"
CONFOUNDED = "confounded"  # the term is collinear with other terms

# For the away side, the lead changes sign and the counts in each pair are swapped.
_AWAY_TRANSFORM = np.eye(len(TERMS))[[0, 2, 1, 4, 3, 5]] * [-1, 1, 1, 1, 1, 1]


class Coefficient(Struct, frozen=True):
    estimate: float | None
    error: float | None = None  # the standard error
    interval: tuple[float, float] | None = None  # 95%
    changes: int | None = None  # the number of differences in which the term changed
    note: str = ""  # the reason why there is no estimate
    assumed: bool = False  # the estimate partly reflects the dynamic model, and not prices


class Regression(Struct, frozen=True):
    matches: int
    ticks: int
    steps: int
    errors: str  # the type of the standard errors
    home: dict[str, Coefficient]
    away: dict[str, Coefficient]
    assumed_share: float  # of the ticks: those at which the fit assumed the leader's rate
    inferred_red_cards: int  # found from prices, by the very effect that is estimated


class MatchWindows(Struct, frozen=True):
    """One match, with a row for each window."""

    covariates: Floats  # TERMS, for the home side
    log_rates: Floats  # home, away
    tick_count: int
    assumed_tick_count: int = 0
    inferred_red_card_count: int = 0

    @property
    def is_usable(self) -> bool:
        return len(self.covariates) > 1


def aggregate_windows(snapshots: Iterable[Snapshot]) -> MatchWindows:
    windows: list[Floats] = []
    assumed_count = inferred_card_count = 0
    for _, group in groupby(_iter_observations(snapshots), lambda observation: observation[0]):
        _, rows, run_snapshots = zip(*group, strict=True)
        assumed_count += sum(each.has_assumed_rates for each in run_snapshots)
        inferred_card_count = max(inferred_card_count, sum(run_snapshots[0].state.inferred_red_cards))
        # Split evenly: a short remainder next to an event would be both the noisiest and most influential.
        run = np.array(rows)
        window_count = round((run[-1, TIME_INDEX] - run[0, TIME_INDEX]) / WINDOW_SHARE)
        windows += np.array_split(run, min(max(window_count, 1), len(run)))
    means = np.array([window.mean(axis=0) for window in windows]).reshape(-1, len(TERMS) + 2)
    return MatchWindows(
        means[:, :-2], means[:, -2:], sum(map(len, windows)), assumed_count, inferred_card_count
    )


def _get_event_counts(snapshot: Snapshot) -> tuple[Score | None, Score, Score]:
    return snapshot.state.score, snapshot.state.red_cards, snapshot.state.corners


def _iter_observations(snapshots: Iterable[Snapshot]) -> Iterator[tuple[object, tuple[float, ...], Snapshot]]:
    """Yield each usable tick's state key, its covariates and log rates, and its snapshot. Skip repricing."""
    for previous, current in pairwise(snapshot for snapshot in snapshots if not snapshot.label):
        forecast, clock, state = current.fit and current.fit.forecast, current.state.clock, previous.state
        counts, remaining_share = _get_event_counts(current), clock.remaining_share
        if not (isinstance(forecast, ScoreForecast) and state.score and clock.phase is Phase.PLAYING):
            continue
        if current.is_repricing or counts != _get_event_counts(previous):
            continue
        if remaining_share >= MIN_REMAINING_SHARE and min(forecast.rates) >= MIN_RATE:
            lead, elapsed_share = state.score[0] - state.score[1], 1 - state.clock.remaining_share
            log_rates = (math.log(rate / remaining_share) for rate in forecast.rates)
            yield (
                (counts, clock.period),
                (lead, *state.red_cards, *state.corners, elapsed_share, *log_rates),
                current,
            )


def fit_regression(matches: Sequence[MatchWindows]) -> Regression:
    matches = [match for match in matches if match.is_usable]
    if not matches:
        raise InputError("too few fitted ticks in play for a regression: no match has two usable windows")
    covariates, log_rates = [match.covariates for match in matches], [match.log_rates for match in matches]
    tick_count = sum(match.tick_count for match in matches)
    assumed_share = sum(match.assumed_tick_count for match in matches) / tick_count
    inferred_card_count = sum(match.inferred_red_card_count for match in matches)
    assumed_terms = {"lead", "time"} if assumed_share else set()
    if inferred_card_count or any(
        match.assumed_tick_count and match.covariates[:, 1:3].any() for match in matches
    ):
        assumed_terms |= {"red cards", "opponent's red cards"}

    def fit_side(side_covariates: list[Floats], side: int) -> dict[str, Coefficient]:
        coefficients = _fit_equation(side_covariates, [rows[:, side] for rows in log_rates])
        return {
            term: replace(each, assumed=term in assumed_terms and each.estimate is not None)
            for term, each in coefficients.items()
        }

    return Regression(
        matches=len(matches),
        ticks=tick_count,
        steps=sum(len(rows) - 1 for rows in covariates),
        errors="clustered by match" if len(matches) >= MIN_CLUSTER_COUNT else "Newey-West",
        home=fit_side(covariates, 0),
        away=fit_side([rows @ _AWAY_TRANSFORM for rows in covariates], 1),
        assumed_share=assumed_share,
        inferred_red_cards=inferred_card_count,
    )


def _fit_equation(covariates: list[Floats], log_rates: list[Floats]) -> dict[str, Coefficient]:
    x, y = (np.concatenate([np.diff(match, axis=0) for match in each]) for each in (covariates, log_rates))
    # The random walk has more variance over a longer step, such as one across a suspension.
    scale = np.maximum(np.abs(x[:, TIME_INDEX]) / WINDOW_SHARE, 1) ** -0.5
    x, y = x * scale[:, None], y * scale
    residual_dof = len(y) - int(np.linalg.matrix_rank(x))
    if residual_dof < MIN_DEGREES_OF_FREEDOM:
        raise InputError(
            "too few fitted ticks in play for a regression: "
            f"expected at least {MIN_DEGREES_OF_FREEDOM} degrees of freedom, got {residual_dof}"
        )
    weights = np.linalg.pinv(x, rcond=1e-10)  # the weight of each step in each coefficient
    slopes = weights @ y
    residuals = y - x @ slopes
    noise_variance = float(residuals @ residuals) / residual_dof
    match_starts = np.cumsum([0, *(len(match) - 1 for match in covariates[:-1])])

    # The intercept is the mean over the matches, each extrapolated from its first window to kick-off.
    first_rows = np.array([match[0] for match in covariates])
    levels = np.array([match[0] for match in log_rates]) - first_rows @ slopes
    level_variance = float(levels.var(ddof=1)) if len(levels) > 1 else noise_variance
    extrapolation_variance = noise_variance * float(np.sum((first_rows.mean(axis=0) @ weights) ** 2))
    error = math.sqrt(level_variance / len(levels) + extrapolation_variance)
    estimate = build_estimate(float(levels.mean()), error, len(levels) - 1 or residual_dof)
    coefficients = {"intercept": Coefficient(estimate.value, estimate.error, estimate.interval)}

    for term, slope, term_weights, column in zip(TERMS, slopes.tolist(), weights, x.T, strict=True):
        changes = int(np.count_nonzero(column))
        if term_weights @ column < 1 - 1e-6:
            note = CONFOUNDED if changes else NO_VARIATION
            coefficients[term] = Coefficient(None, changes=changes, note=note)
            continue
        # A single event is fitted exactly and has no residual, so the robust error alone could be near 0.
        ordinary_error = math.sqrt(noise_variance * float(term_weights @ term_weights))
        ordinary = build_estimate(slope, ordinary_error, residual_dof)
        robust = _estimate_robustly(slope, term_weights, residuals, match_starts, residual_dof)
        estimate = min(ordinary, robust, key=lambda each: each.interval or ())  # the wider interval
        coefficients[term] = Coefficient(slope, estimate.error, estimate.interval, changes)
    return coefficients


def _estimate_robustly(
    slope: float, weights: Floats, residuals: Floats, match_starts: Ints, residual_dof: int
) -> Estimate:
    """Cluster the errors by match if there are enough matches, and otherwise use Newey-West errors."""
    influences = weights * residuals
    if len(match_starts) < MIN_CLUSTER_COUNT:
        # Moving sums are equivalent to Bartlett weights, and cannot give a negative variance.
        sums = np.convolve(influences, np.ones(LAG_COUNT + 1))
        variance = float(sums @ sums) / (LAG_COUNT + 1) * len(influences) / residual_dof
        return build_estimate(slope, math.sqrt(variance), residual_dof)
    sums, leverages = np.add.reduceat(influences, match_starts), np.add.reduceat(weights**2, match_starts)
    # The effective number of clusters: a term such as red cards changes in few matches.
    cluster_count = max(float(leverages.sum() ** 2 / (leverages @ leverages)), 2.0)
    variance = float(sums @ sums) * cluster_count / (cluster_count - 1)
    return build_estimate(slope, math.sqrt(variance), round(cluster_count) - 1)
