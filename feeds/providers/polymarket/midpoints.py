"""Finds the midpoints of a price history that are usable as probabilities.

A midpoint counts a missing bid as 0 and a missing ask as 1, and comes without its spread. It is near the
probability p only if its book was tight; otherwise it lies anywhere from p / 2 to (1 + p) / 2. That
mixture is the likelihood. Each tick's midpoints give a posterior over a grid of candidate distributions of
the final score, and a midpoint is reliable if enough of that posterior agrees with it.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ....model.bets import Bet, Floats, Market, Mask
from ....model.skellam.distribution import compute_poisson_pmf
from ....model.sports import Sport

EMPTY_BOOK_MIDPOINT = 0.5
MAX_STEP_TO_EVEN_ODDS = 0.03  # a midpoint that moves to 0.5 from further away may be a book that emptied
# The standard deviation of a tight midpoint about a candidate's p, per unit of √(p(1 − p)).
POISSON_MODEL_ERROR = 0.05
NORMAL_MODEL_ERROR = 0.12  # real margins cluster on key numbers
TICK_ERROR = 0.004  # added to either, for the price increment
MIN_AGREEMENT_PROBABILITY = 0.3
TIGHT_BOOK_PROBABILITY = 0.8  # falls to a quarter of this for a certain outcome
OUTLIER_DENSITY = 0.05  # for stale midpoints, which can be anywhere
# Probabilities and log-likelihoods are quantized, so that the inner loop is a table lookup.
PRICE_STEPS = 200
LOG_STEPS = 32
MIN_LOG_WEIGHT = -8.0  # of a candidate that counts, relative to the best one

type _PriceIndices = NDArray[np.uint8]  # probabilities, in units of 1 / PRICE_STEPS


def find_reliable_midpoints(sport: Sport, bets: Sequence[Bet], midpoints: Floats, is_pre_match: Mask) -> Mask:
    """Return a mask of `midpoints`, which has a row per tick, a column per bet, and NaN for no value.

    No row of the result depends on a later row.
    """
    if sport.has_score_grid:
        scores = frozenset(bet.exact_score for bet in bets if bet.exact_score)
        bets = [replace(bet, listed=scores) if bet.pick.startswith("other") else bet for bet in bets]
        candidates = np.array([_price_poisson_candidates(bet) for bet in bets])
        return _compute_reliability_mask(candidates, POISSON_MODEL_ERROR, midpoints, is_pre_match)
    is_reliable = np.zeros(midpoints.shape, dtype=bool)
    for markets in ({Market.MATCH_ODDS, Market.HANDICAP}, {Market.TOTAL}):  # the margin, then the total
        if columns := [index for index, bet in enumerate(bets) if bet.market in markets]:
            candidates = _price_normal_candidates([bets[index] for index in columns])
            is_reliable[:, columns] = _compute_reliability_mask(
                candidates, NORMAL_MODEL_ERROR, midpoints[:, columns], is_pre_match
            )
    return is_reliable


def _compute_reliability_mask(
    candidates: _PriceIndices, model_error: float, midpoints: Floats, is_pre_match: Mask
) -> Mask:
    """`candidates` has a row per bet, with its probability under each candidate distribution."""
    log_likelihoods, agreements = _build_likelihood_tables(model_error)
    indices, weights = (
        _quantize_probabilities(np.nan_to_num(midpoints)),
        _weigh_evidence(midpoints, is_pre_match),
    )
    log_posteriors = np.zeros((candidates.shape[1], len(midpoints)), dtype=np.int16)
    for column in range(len(candidates)):
        terms = np.rint(log_likelihoods[:, indices[:, column]] * weights[:, column]).astype(np.int16)
        log_posteriors += terms[candidates[column]]
    is_reliable = ~np.isnan(midpoints)
    for row, log_posterior in enumerate(log_posteriors.T.astype(np.int32, order="C")):
        log_posterior -= log_posterior.max()
        likely = np.flatnonzero(log_posterior > MIN_LOG_WEIGHT * LOG_STEPS)
        posterior = np.exp(log_posterior[likely] / LOG_STEPS)
        agreement = agreements[candidates[:, likely], indices[row, :, None]] @ posterior / posterior.sum()
        is_reliable[row] &= agreement > MIN_AGREEMENT_PROBABILITY
    return is_reliable


def _weigh_evidence(midpoints: Floats, is_pre_match: Mask) -> Floats:
    """Return each midpoint's weight in the likelihood.

    Equal or complementary midpoints share one weight: they are a market's two sides, or one idle order.
    An exact 0.5 is left to the other markets to confirm, unless it has just moved there from nearby, or it
    is the only market at 0.5 before the match, as a main line often is.
    """
    is_even = midpoints == EMPTY_BOOK_MIDPOINT
    steps = np.abs(np.diff(midpoints, axis=0, prepend=np.nan))
    is_main_line = is_pre_match & (is_even.sum(axis=1) <= 2) & ~is_even.all(axis=1)
    is_traded = ((steps > 0) & (steps < MAX_STEP_TO_EVEN_ODDS)) | is_main_line[:, None]
    distances = np.abs(midpoints - 0.5).round(4)
    repeat_counts = (distances[:, :, None] == distances[:, None, :]).sum(axis=2)  # 0 for NaN
    return ((repeat_counts > 0) & (~is_even | is_traded)) / np.maximum(repeat_counts, 1)


@cache
def _build_likelihood_tables(model_error: float) -> tuple[Floats, Mask]:
    """Return the log-likelihood of a midpoint, and whether it agrees, each indexed by [p, midpoint]."""
    midpoint = np.linspace(0, 1, PRICE_STEPS + 1)
    p = midpoint[:, None]
    distance = np.abs(midpoint - p)
    deviation = TICK_ERROR + model_error * np.sqrt(p * (1 - p))
    tight = np.exp(-0.5 * (distance / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))
    # Every order of magnitude of a wide spread is about equally likely.
    wide = (np.abs(midpoint - 0.25 - p / 2) <= 0.25 + 2 * deviation) / (distance + 0.03)
    wide /= wide.mean(axis=1, keepdims=True)
    tight_share = TIGHT_BOOK_PROBABILITY * np.minimum(0.25 + 10 * np.minimum(p, 1 - p), 1)
    density = tight_share * tight + (1 - tight_share) * wide + OUTLIER_DENSITY
    return LOG_STEPS * np.log(density), distance <= 2 * deviation


@cache
def _build_goal_distributions() -> Floats:
    """Return candidates for one side's final goals: up to 5 scored, plus a Poisson count at up to 5.3."""
    rates = np.linspace(0.05, 2.3, 33) ** 2
    return np.array(
        [np.pad(compute_poisson_pmf(rate, 24 - goals), (goals, 0)) for goals in range(6) for rate in rates]
    )


@lru_cache(maxsize=256)
def _price_poisson_candidates(bet: Bet) -> _PriceIndices:
    """Return the probability of `bet` under each pair of a home and an away candidate."""
    pmfs = _build_goal_distributions()
    home, away = np.indices((pmfs.shape[1],) * 2)
    wins, losses = (pmfs @ payoff @ pmfs.T for payoff in bet.compute_payoff(home, away))
    return _quantize_probabilities(wins / (wins + losses + 1e-300)).ravel()


def _price_normal_candidates(bets: Sequence[Bet]) -> _PriceIndices:
    """Return the probabilities of `bets` under normal distributions of the margin or the total."""
    lines = [(-1 if bet.pick == "home" else 1) * (bet.line or 0.0) for bet in bets]
    deviations = np.geomspace(1.5, 22, 14)
    means = np.linspace(min(lines) - 2.5 * deviations, max(lines) + 2.5 * deviations, 120)
    points = np.setdiff1d(np.arange(-130, 400), 0)  # overtime resolves a tie
    pmfs = np.exp(-0.5 * ((points - means[..., None]) / deviations[:, None]) ** 2).reshape(-1, len(points))
    payoffs = np.array([bet.compute_payoff(points, np.zeros_like(points)) for bet in bets])
    wins, losses = payoffs[:, 0] @ pmfs.T, payoffs[:, 1] @ pmfs.T
    return _quantize_probabilities(wins / (wins + losses + 1e-300))


def _quantize_probabilities(probabilities: Floats) -> _PriceIndices:
    return np.rint(probabilities * PRICE_STEPS).astype(np.uint8)
