"""Refits football's Markov chain, and cross-validates its predictions by match.

One robust least-squares fit covers prices after goals and scoreless intervals, whole books and totals.
Match odds alone do not identify the parameters. Copy the printed values to model/dynamics/parameters.py.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.optimize import least_squares
from scipy.stats import poisson

from benchmarks.common import print_table
from benchmarks.matches import RealMatch, parse_time, read_data_set
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Floats, Market, Score, add_scores, subtract_scores
from matchvol.model.dynamics.chain import GoalChain
from matchvol.model.dynamics.exposure import compute_exposure_decay, compute_remaining_exposure
from matchvol.model.dynamics.parameters import FOOTBALL_PARAMETERS, ChainParameters
from matchvol.model.dynamics.projection import project_score_forecasts
from matchvol.model.dynamics.shared_goals import estimate_shared_rate
from matchvol.model.dynamics.strengths import (
    TO_LOG_RATES,
    AngleObservations,
    Strengths,
    build_angle_payoffs,
    build_event_shifts,
    convert_to_angle,
    correct_strengths,
    predict_strengths,
    shift_strengths,
)
from matchvol.model.options import Options
from matchvol.model.skellam.distribution import build_final_scores
from matchvol.model.skellam.inversion import rates_from_result
from matchvol.model.snapshot import Snapshot
from matchvol.model.sports import FOOTBALL
from matchvol.model.state.likelihood import build_observations
from matchvol.model.state.parameters import FilterParameters
from matchvol.model.ticks import Phase
from matchvol.model.tracker import Tracker

FOLD_COUNT = 5
GRID_SIZE = 10
STEP_SECONDS = 60.0  # between the ticks that the batched filter sees
PRE_MATCH_SECONDS = 600.0  # in each file
AFTER_EVENT_SECONDS, SCORELESS_SECONDS = 90.0, 300.0
OVER_2_5 = Bet(Market.TOTAL, "over", 2.5)
# Each residual is divided by its scale. Those of scoreless intervals and books are many and correlated.
EVENT_SCALE, SCORELESS_SCALE, BOOK_SCALE, TOTAL_SCALE = 0.015, 0.02, 2.0, 0.03
# The default scale is 0.2. The data hold too few red cards to identify their two effects.
PRIOR_SCALES = {
    "first_added_minutes": 3,
    "second_added_minutes": 3,
    "penalized_shift": 0.05,
    "opponent_shift": 0.05,
}
FILTER = FilterParameters()


class Prediction(NamedTuple):
    """Two ticks of one match: the market at the second is to be predicted at the first."""

    kind: str  # goal, red-card or scoreless
    start_index: int
    end_index: int


class TrackedMatch(NamedTuple):
    real: RealMatch
    snapshots: list[Snapshot]
    predictions: list[Prediction]


def track_real_match(real: RealMatch) -> TrackedMatch:
    snapshots = list(map(Tracker(real.match).update, real.ticks))
    return TrackedMatch(real, snapshots, list(iter_predictions(real, snapshots)))


def iter_predictions(real: RealMatch, snapshots: list[Snapshot]) -> Iterator[Prediction]:
    """Yield each goal, red card and scoreless interval in open play that has no other event near it."""
    indices = [index for index, tick in enumerate(real.ticks) if tick.books and tick.minute is not None]
    indices = [
        i for i in indices if snapshots[i].market_result and snapshots[i].state.clock.phase is Phase.PLAYING
    ]
    times = [snapshots[index].quotes.time for index in indices]
    if not times:  # the file has no clock
        return
    events = [
        (parse_time(event["time"]), kind)
        for key, kind in (("goals", "goal"), ("red_cards", "red-card"), ("cancelled_goals", ""))
        for event in real.truth[key]
    ]
    spans = [(kind, time - 30, time + AFTER_EVENT_SECONDS) for time, kind in events if kind]
    spans += [
        ("scoreless", *pair) for pair in pairwise(np.arange(times[0], times[-1], SCORELESS_SECONDS).tolist())
    ]
    for kind, start_time, end_time in spans:
        start, end = bisect_left(times, start_time + 1e-3) - 1, bisect_left(times, end_time)
        if start < 0 or end == len(times) or max(start_time - times[start], times[end] - end_time) > 60:
            continue
        nearby_count = sum(times[start] - AFTER_EVENT_SECONDS < time < times[end] + 60 for time, _ in events)
        periods = {snapshots[indices[each]].state.clock.period for each in (start, end)}
        if nearby_count == (kind != "scoreless") and len(periods) == 1:
            yield Prediction(kind, indices[start], indices[end])


def stack_payoffs(snapshots: Sequence[Snapshot], bets: Sequence[Sequence[Bet]]) -> Floats:
    """Return the wins and the losses of each snapshot's `bets`, padded to the longest list."""
    payoffs = np.full((2, len(snapshots), GRID_SIZE**2, max(map(len, bets))), 0.5)
    for row, (snapshot, own_bets) in enumerate(zip(snapshots, bets, strict=True)):
        score = snapshot.state.score or (0, 0)
        for column, bet in enumerate(own_bets):
            payoffs[:, row, :, column] = bet.compute_payoff(
                *build_final_scores(score, (GRID_SIZE,) * 2), score
            )
    return payoffs


def count_reported_cards(snapshot: Snapshot) -> Score:
    return subtract_scores(snapshot.state.red_cards, snapshot.state.inferred_red_cards)


class Batch:
    """One snapshot from each of several matches, as arrays."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self.snapshots = snapshots
        self.counts = np.array(
            [(*(each.state.score or (0, 0)), *count_reported_cards(each)) for each in snapshots]
        )
        self.results = np.array([each.market_result or (1 / 3,) * 3 for each in snapshots])
        self._wins, losses = stack_payoffs(snapshots, [(HOME, DRAW, AWAY)] * len(snapshots))
        self.payoffs = build_angle_payoffs(self._wins, losses)

    def compute_exposures(self, parameters: ChainParameters) -> Floats:
        return np.array(
            [compute_remaining_exposure(FOOTBALL, parameters, s.state.clock) for s in self.snapshots]
        )

    def get_terms(self, chain: GoalChain, exposures: Floats) -> Floats:
        return chain.get_terms(self.counts[:, 0] - self.counts[:, 1], exposures)

    def price_results(self, chain: GoalChain, exposures: Floats, means: Floats) -> Floats:
        weights = chain.compute_weights(self.get_terms(chain, exposures), (means @ TO_LOG_RATES)[:, None])
        return (weights @ self._wins)[:, 0] / weights.sum(axis=2)


def build_prior(exposures: Floats, total_std: float) -> Strengths:
    means = np.zeros((len(exposures), 4))
    means[:, 0] = np.log(sum(FOOTBALL.usual_rates) / 2 * exposures)
    return Strengths(means, np.tile(np.diag([total_std**2, 1.0, 0.0, 0.0]), (len(exposures), 1, 1)))


class PredictionProblem:
    """Runs the strength filter on all matches at once, with the true score, and predicts from its means."""

    def __init__(self, matches: Sequence[TrackedMatch]) -> None:
        sampled = [self._sample_indices(match.snapshots) for match in matches]
        self._steps = []
        for step in range(max(map(len, sampled))):
            indices = [own[min(step, len(own) - 1)] for own in sampled]
            batch = Batch([match.snapshots[index] for match, index in zip(matches, indices, strict=True)])
            is_usable = np.array([each.fit is not None and not each.is_repricing for each in batch.snapshots])
            angles = convert_to_angle(batch.results)
            weights = np.tile(is_usable[:, None] * STEP_SECONDS / FILTER.noise.correlation_seconds, 3)
            variances = np.full_like(angles, FILTER.noise.quote_std**2)
            self._steps.append((batch, AngleObservations(angles, angles, variances, weights, 3)))
        rows = [(row, each) for row, match in enumerate(matches) for each in match.predictions]
        self._match_rows = np.array([row for row, _ in rows])
        self._start_steps = np.array(
            [max(bisect_left(sampled[row], each.start_index + 1) - 1, 0) for row, each in rows]
        )
        self._is_scoreless = np.array([each.kind == "scoreless" for _, each in rows])[:, None]
        self._starts = Batch([matches[row].snapshots[each.start_index] for row, each in rows])
        self._ends = Batch([matches[row].snapshots[each.end_index] for row, each in rows])

    @staticmethod
    def _sample_indices(snapshots: list[Snapshot]) -> list[int]:
        times = [snapshot.quotes.time for snapshot in snapshots]
        return np.searchsorted(times, np.arange(times[0], times[-1], STEP_SECONDS)).tolist()

    def compute_residuals(self, parameters: ChainParameters, chain: GoalChain) -> Floats:
        shifts, history = build_event_shifts(parameters), []
        last = self._steps[0][0]
        last_exposures = last.compute_exposures(parameters)
        strengths = build_prior(last_exposures, FILTER.total_prior_std)
        for step, (batch, observations) in enumerate(self._steps):
            exposures = batch.compute_exposures(parameters)
            slopes = np.array(
                [compute_exposure_decay(FOOTBALL, parameters, each) for each in exposures.tolist()]
            )
            decays, changes = np.log(last_exposures / exposures), batch.counts - last.counts
            has_started = step * STEP_SECONDS > PRE_MATCH_SECONDS
            prior = predict_strengths(strengths, FILTER.noise, STEP_SECONDS / 60, decays, slopes, has_started)
            has_goal, has_card = changes[:, :2].any(axis=1), changes[:, 2:].any(axis=1)
            variances = np.array([has_card * FILTER.red_card_std**2, has_goal * FILTER.goal_std**2]).T
            prior = shift_strengths(
                prior, changes @ shifts, np.where(has_goal, parameters.form_retention, 1), variances
            )
            terms = batch.get_terms(chain, exposures)
            strengths = correct_strengths(
                prior, observations, chain, terms, batch.payoffs, 1 if step else 8
            ).strengths
            # The means at an exposure of 1, with no goals or cards.
            history.append(
                strengths.means - np.outer(np.log(exposures), [1, 0, 0, 0]) - batch.counts @ shifts
            )
            last, last_exposures = batch, exposures

        base_means, errors = np.array(history)[self._start_steps, self._match_rows], []
        for batch in (self._starts, self._ends):
            exposures = batch.compute_exposures(parameters)
            means = base_means + np.outer(np.log(exposures), [1, 0, 0, 0]) + batch.counts @ shifts
            means[(batch.counts != self._starts.counts)[:, :2].any(axis=1), 2:] *= parameters.form_retention
            errors.append(batch.price_results(chain, exposures, means) - batch.results)
        return np.where(
            self._is_scoreless, (errors[1] - errors[0]) / SCORELESS_SCALE, errors[1] / EVENT_SCALE
        ).ravel()


class BookProblem:
    """Fits two free strengths to each whole book, and the shared goals to each book's totals."""

    def __init__(self, matches: Sequence[TrackedMatch]) -> None:
        snapshots = [snapshot for match in matches for snapshot in self._sample_books(match.snapshots)]
        self._batch = Batch(snapshots)
        bets = [each.quotes.layout.bets for each in snapshots]
        self._payoffs = build_angle_payoffs(*stack_payoffs(snapshots, bets))
        bet_count = max(map(len, bets))
        columns = np.zeros((4, len(snapshots), bet_count))
        columns[2] = 1.0
        for row, snapshot in enumerate(snapshots):
            observations = build_observations(
                snapshot.quotes, -math.inf, FILTER.noise.correlation_seconds, 0.0, FILTER.noise
            )
            assert observations
            columns[:, row, : len(observations.low)] = structs.astuple(observations)[:4]
            columns[3, row, : len(observations.low)] *= snapshot.quotes.point_mask
        self._observations = AngleObservations(*columns, bet_count)
        self._totals = [
            (sum(rates), snapshot.state.clock, probability)
            for snapshot in snapshots
            if snapshot.state.score == (0, 0)
            and snapshot.market_result
            and (rates := rates_from_result(snapshot.market_result))
            and (probability := find_midpoint(snapshot, OVER_2_5))
        ]

    @staticmethod
    def _sample_books(snapshots: list[Snapshot]) -> list[Snapshot]:
        whole = [
            each
            for each in snapshots
            if each.fit
            and each.fit.quote_count > 8
            and not each.is_repricing
            and each.state.clock.minute < 80
        ]
        return whole[:: len(whole) // 6 + 1]

    def compute_residuals(self, parameters: ChainParameters, chain: GoalChain) -> Floats:
        exposures = self._batch.compute_exposures(parameters)
        prior, terms = build_prior(exposures, 1.0), self._batch.get_terms(chain, exposures)
        for _ in range(2):  # the second pass starts near the optimum, so that the losses are smooth
            correction = correct_strengths(prior, self._observations, chain, terms, self._payoffs, 6)
            prior = Strengths(correction.strengths.means, prior.covariances)
        losses = (correction.losses * self._observations.weights)[self._observations.weights > 0]
        totals, markets = (np.array([row[column] for row in self._totals]) for column in (0, 2))
        shared = [
            estimate_shared_rate(
                total, compute_remaining_exposure(FOOTBALL, parameters, clock), FOOTBALL, parameters
            )
            for total, clock, _ in self._totals
        ]
        overs = 1 - sum(poisson.pmf(count, shared) * poisson.cdf(2 - 2 * count, totals) for count in (0, 1))
        return np.concatenate((np.sqrt(losses + 1e-3) / BOOK_SCALE, (overs - markets) / TOTAL_SCALE))


def find_midpoint(snapshot: Snapshot, bet: Bet) -> float | None:
    rows = zip(
        snapshot.quotes.layout.bets, snapshot.quotes.point_mask, snapshot.quotes.low.tolist(), strict=True
    )
    return next((probability for other, is_point, probability in rows if is_point and other == bet), None)


def fit_parameters(consensus: Sequence[TrackedMatch], books: Sequence[TrackedMatch]) -> ChainParameters:
    """The prior is centred on round constants, not on the fitted values, so a fold does not see its own."""
    problems = PredictionProblem(consensus), BookProblem(books)
    prior_mean = ChainParameters(0.4, 4.0, 6.0, form_retention=0.5, penalized_shift=-0.5, opponent_shift=0.4)
    scales = np.array([PRIOR_SCALES.get(name, 0.2) for name in prior_mean.__struct_fields__])

    def compute_residuals(values: Floats) -> Floats:
        parameters = ChainParameters(*values.tolist())
        chain = GoalChain(parameters, GRID_SIZE)
        residuals = [problem.compute_residuals(parameters, chain) for problem in problems]
        return np.concatenate((*residuals, (values - structs.astuple(prior_mean)) / scales))

    start = structs.astuple(FOOTBALL_PARAMETERS)
    solution = least_squares(compute_residuals, start, loss="soft_l1", f_scale=0.5, x_scale=scales, ftol=1e-3)
    return ChainParameters(*solution.x.round(3).tolist())


def measure_predictions(match: TrackedMatch, parameters: ChainParameters) -> Iterator[tuple[str, float]]:
    """Yield each prediction's mean absolute error in points, from the tracker's own forecasts."""
    snapshots = list(map(Tracker(match.real.match, None, parameters).update, match.real.ticks))
    for kind, start_index, end_index in match.predictions:
        start, end = snapshots[start_index], snapshots[end_index]
        if start.fit:
            new_cards = subtract_scores(count_reported_cards(end), count_reported_cards(start))
            state = structs.replace(end.state, red_cards=add_scores(start.state.red_cards, new_cards))
            [forecast] = project_score_forecasts(
                start.fit.forecast, start.state, [state], FOOTBALL, parameters
            )
            yield kind, 100 * float(np.abs(np.subtract(forecast.compute_result(), end.market_result)).mean())


def measure_total(match: TrackedMatch, parameters: ChainParameters) -> Iterator[tuple[str, float]]:
    """Yield the error of Over 2.5 from the last match odds before the listed kick-off, in points."""
    real = match.real
    tracker = Tracker(real.match, Options(fit_on=frozenset({Market.MATCH_ODDS})), parameters)
    snapshots = [tracker.update(tick) for tick in real.ticks if tick.time < real.match.kickoff]
    if snapshots and snapshots[-1].fit and (market := find_midpoint(snapshots[-1], OVER_2_5)):
        yield "total", 100 * (snapshots[-1].fit.forecast.price_bet(OVER_2_5) - market)


def cross_validate(
    consensus: list[TrackedMatch], polymarket: list[TrackedMatch], betfair: list[TrackedMatch]
) -> dict[str, list[float]]:
    errors: dict[str, list[float]] = {}
    for fold in range(FOLD_COUNT):
        training = [
            [match for index, match in enumerate(matches) if index % FOLD_COUNT != fold]
            for matches in (consensus, polymarket + betfair)
        ]
        parameters = fit_parameters(*training)
        for measure, matches in ((measure_predictions, consensus), (measure_total, polymarket)):
            for match in matches[fold::FOLD_COUNT]:
                for kind, error in measure(match, parameters):
                    errors.setdefault(kind, []).append(error)
    return errors


def main() -> None:
    consensus, polymarket, betfair = (
        list(map(track_real_match, read_data_set(directory)))
        for directory in ("inplay-2026/consensus", "inplay-2026/polymarket", "inplay")
    )
    refitted = structs.asdict(fit_parameters(consensus, polymarket + betfair))
    print_table(
        "The chain's parameters",
        ["Parameter", "In use", "Refitted"],
        ([name, getattr(FOOTBALL_PARAMETERS, name), value] for name, value in refitted.items()),
    )
    errors = cross_validate(consensus, polymarket, betfair)
    labels = {
        "goal": "Home, draw, away 90 s after a goal (target 1.4)",
        "red-card": "The same after a red card",
        "scoreless": "The same after five scoreless minutes (target 0.85)",
        "total": "Over 2.5 from pre-match match odds (target: error 4, bias 1.5)",
    }
    print_table(
        f"Errors in points, cross-validated by match in {FOLD_COUNT} folds",
        ["Prediction", "Count", "Mean absolute error", "Bias"],
        (
            [
                label,
                len(errors[kind]),
                f"{np.abs(errors[kind]).mean():.2f}",
                f"{np.mean(errors[kind]):+.2f}" * (kind == "total"),
            ]
            for kind, label in labels.items()
        ),
    )


if __name__ == "__main__":
    main()
