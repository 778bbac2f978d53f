"""Hypotheses about the match, and the transitions between them."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import Floats, Score, add_scores, subtract_scores
from ..dynamics.parameters import ChainParameters
from ..dynamics.strengths import TO_LOG_RATES, Strengths, build_event_shifts, shift_strengths
from .parameters import FilterParameters

MAX_UNSEEN_GOALS = 6  # by one side between two ticks
_UNIT_SCORES = (1, 0), (0, 1)


class Hypothesis(Struct, frozen=True, cache_hash=True, gc=False):
    """The discrete state that the prices reflect. A side is 0 for home and 1 for away."""

    score: Score
    red_cards: Score = (0, 0)
    pending_side: int | None = None  # the side with a penalty or a goal under review
    is_shocked: bool = False
    is_over: bool = False

    @property
    def lead(self) -> int:
        return self.score[0] - self.score[1]


class LastGoal(Struct, frozen=True):
    """A goal that may yet be cancelled, with the strengths to which prices would then return."""

    time: float
    side: int
    mean: Floats  # its total is relative to `Interval.total_decay`, so it needs no updates
    covariance: Floats


class Mixture(Struct, frozen=True):
    """A Gaussian sum: parallel sequences, with one entry for each hypothesis."""

    hypotheses: tuple[Hypothesis, ...]
    probabilities: list[float]
    strengths: Strengths
    last_goals: tuple[LastGoal | None, ...]

    def add_hypotheses(self, other: Mixture, weight: float) -> Mixture:
        """Append the hypotheses of `other`, scaled by `weight`. The next branching merges any duplicates."""
        return Mixture(
            self.hypotheses + other.hypotheses,
            self.probabilities + [weight * probability for probability in other.probabilities],
            Strengths(
                np.concatenate((self.strengths.means, other.strengths.means)),
                np.concatenate((self.strengths.covariances, other.strengths.covariances)),
            ),
            self.last_goals + other.last_goals,
        )

    def select_rows(self, rows: list[int]) -> Mixture:
        probabilities, strengths = [self.probabilities[row] for row in rows], self.strengths
        total = sum(probabilities)
        if rows != list(range(len(self.hypotheses))):
            strengths = Strengths(strengths.means.take(rows, 0), strengths.covariances.take(rows, 0))
        return Mixture(
            tuple([self.hypotheses[row] for row in rows]),
            [probability / total for probability in probabilities],
            strengths,
            tuple([self.last_goals[row] for row in rows]),
        )


class Interval(Struct, frozen=True):
    """What has happened since the last branching."""

    start_time: float
    end_time: float
    event_time: float  # the likeliest time of any goal in it
    hazard_seconds: float  # of play, weighted by how likely prices make an event
    hazard_decay: float  # the fall of the log of the remaining exposure in those seconds
    total_decay: float  # the whole fall of the log of the remaining exposure, since the first prices
    red_card_probability: float  # for each side
    end_probability: float  # that the match ended, if it was in play
    reported_score: Score | None
    report_probability: float  # that prices have just moved to `reported_score`
    reported_red_cards: Score


class _Move(Struct, frozen=True):
    target: Hypothesis
    probability: float
    variance: float = 0.0  # added to each side's log rate, permanently
    form_variance: float = 0.0
    form_retention: float = 1.0
    is_cancellation: bool = False


class TransitionModel:
    def __init__(self, chain_parameters: ChainParameters, parameters: FilterParameters) -> None:
        self._parameters, self._form_retention = parameters, chain_parameters.form_retention
        self._event_shifts = build_event_shifts(chain_parameters)

    def branch_mixture(self, mixture: Mixture, interval: Interval, min_probability: float) -> Mixture:
        """Return the prior at the end of `interval`. Paths that reach one hypothesis are moment-matched.

        Moves that carry less than `min_probability` are left out.
        """
        indices: dict[Hypothesis, int] = {}
        last_goals: dict[Hypothesis, tuple[float, LastGoal | None]] = {}  # of each one's likeliest path
        rows, decay = [], np.array([interval.total_decay, 0.0, 0.0, 0.0])
        source_means, source_covariances = list(mixture.strengths.means), list(mixture.strengths.covariances)
        remaining_goals = np.exp(mixture.strengths.means @ TO_LOG_RATES).tolist()
        for parent, (source, weight, last_goal) in enumerate(
            zip(mixture.hypotheses, mixture.probabilities, mixture.last_goals, strict=True)
        ):
            for move in self._iter_moves(
                source, remaining_goals[parent], last_goal, interval, min_probability / weight
            ):
                target, probability, origin = move.target, weight * move.probability, parent
                goals = subtract_scores(target.score, source.score)
                if probability > last_goals.get(target, (-1.0,))[0]:
                    goal = None if any(goals) else last_goal
                    if max(goals) > 0:
                        before = source_means[parent] + decay, source_covariances[parent]
                        goal = LastGoal(interval.event_time, int(goals[1] > 0), *before)
                    last_goals[target] = probability, goal
                if move.is_cancellation and last_goal:
                    origin, goals = len(source_means), (0, 0)
                    source_means.append(last_goal.mean - decay)
                    source_covariances.append(last_goal.covariance)
                index = indices.setdefault(target, len(indices))
                cards = subtract_scores(target.red_cards, source.red_cards)
                noise = move.variance, move.form_variance, move.form_retention
                rows.append((index, origin, probability, *noise, *goals, *cards))

        table = np.array(rows)
        children, origins = table[:, :2].T.astype(int)
        weights, variances, retentions, event_counts = table[:, 2], table[:, 3:5], table[:, 5], table[:, 6:]
        inherited = Strengths(np.array(source_means)[origins], np.array(source_covariances)[origins])
        shifted = shift_strengths(inherited, event_counts @ self._event_shifts, retentions, variances)
        means, covariances = shifted.means, shifted.covariances

        shares = (children == np.arange(len(indices))[:, None]) * weights
        probabilities = shares.sum(axis=1)
        shares /= probabilities[:, None]
        merged_means = shares @ means
        deviations = means - merged_means[children]
        covariances += deviations[:, :, None] * deviations[:, None]
        strengths = Strengths(merged_means, (shares @ covariances.reshape(-1, 16)).reshape(-1, 4, 4))
        goals_by_row = tuple([goal for _, goal in last_goals.values()])
        return Mixture(tuple(indices), probabilities.tolist(), strengths, goals_by_row)

    def _iter_moves(
        self,
        source: Hypothesis,
        remaining_goals: list[float],
        last_goal: LastGoal | None,
        interval: Interval,
        min_probability: float,
    ) -> Iterator[_Move]:
        """Yield every move from `source` that is likelier than `min_probability`, and the move to itself."""
        home, away = map(max, source.red_cards, interval.reported_red_cards, strict=True)
        card_variance = self._parameters.red_card_std**2 * ((home, away) != source.red_cards)
        source = replace(source, red_cards=(home, away))
        moves = list(self._iter_events(source, remaining_goals, last_goal, interval, min_probability))
        total = sum(move.probability for move in moves)
        moves = [move for move in moves if move.probability > min_probability]
        moves.append(_Move(source, max(1 - total, 0.01), card_variance))
        for move in moves:
            if interval.end_probability and not source.is_over:
                over = replace(move.target, pending_side=None, is_shocked=False, is_over=True)
                yield replace(move, target=over, probability=move.probability * interval.end_probability)
                move = replace(move, probability=move.probability * (1 - interval.end_probability))
            yield move

    def _iter_events(
        self,
        source: Hypothesis,
        remaining_goals: list[float],
        last_goal: LastGoal | None,
        interval: Interval,
        min_probability: float,
    ) -> Iterator[_Move]:
        p, seconds = self._parameters, interval.end_time - interval.start_time
        goal_variance, retention = p.goal_std**2, self._form_retention
        shock_variance = 2 * p.shock_std**2
        if interval.reported_score not in (None, source.score):
            reported = replace(source, score=interval.reported_score or (0, 0), pending_side=None)
            yield _Move(reported, interval.report_probability, 0.0, goal_variance, retention)
            # The strengths may have been fitted under a wrong score.
            catch_up_probability = -math.expm1(-max(seconds, 10.0) * p.feed_catch_up_hazard)
            yield _Move(replace(reported, is_shocked=True), catch_up_probability, shock_variance)
        if source.is_over:  # the inferred end may be wrong
            yield _Move(replace(source, is_over=False), -math.expm1(-seconds * p.resumption_hazard))
            return
        if source.pending_side is not None:
            resolved, share = replace(source, pending_side=None), -math.expm1(-seconds / p.pending_seconds)
            scored = replace(resolved, score=add_scores(source.score, _UNIT_SCORES[source.pending_side]))
            yield _Move(scored, share * p.pending_goal_probability, 0.0, goal_variance, retention)
            yield _Move(resolved, share * (1 - p.pending_goal_probability))
            return

        age = max(interval.event_time, interval.start_time) - last_goal.time if last_goal else math.inf
        restart_factor = p.compute_restart_factor(
            age + max(interval.end_time - interval.event_time - 60, 0.0) / 2
        )
        means = [goals * math.expm1(interval.hazard_decay) * restart_factor for goals in remaining_goals]
        for goals, probability in iter_likely_scores(means, min_probability):
            if any(goals):
                scored = replace(source, score=add_scores(source.score, goals))
                probability *= p.compute_restart_factor(seconds) ** (sum(goals) - 1)
                yield _Move(
                    scored, probability * (1 - p.goal_shock_probability), 0.0, goal_variance, retention
                )
                shocked = replace(scored, is_shocked=True)
                yield _Move(
                    shocked,
                    probability * p.goal_shock_probability,
                    0.0,
                    goal_variance + shock_variance,
                    retention,
                )

        if last_goal and source.score[last_goal.side]:
            hazard = p.cancellation_hazard * math.exp(-age / p.cancellation_seconds)
            probability = hazard * min(interval.hazard_seconds, 3 * p.cancellation_seconds)
            cancelled = replace(source, score=subtract_scores(source.score, _UNIT_SCORES[last_goal.side]))
            yield _Move(cancelled, probability, is_cancellation=True)
            yield _Move(
                replace(cancelled, pending_side=last_goal.side), probability / 3, is_cancellation=True
            )

        if source.is_shocked:
            yield _Move(replace(source, is_shocked=False), -math.expm1(-seconds / p.shock_seconds))
            return
        shocked = replace(source, is_shocked=True)
        yield _Move(shocked, -math.expm1(-p.shock_hazard * seconds) / 2, 0.0, shock_variance)
        recovery_probability = p.recovery_hazard * interval.hazard_seconds
        for side, unit in enumerate(_UNIT_SCORES):
            pending_share = p.pending_hazard_factor * min(p.pending_seconds / (seconds + 1e-9), 1.0)
            yield _Move(replace(source, pending_side=side), min(means[side], 0.1) * pending_share)
            carded = replace(source, red_cards=add_scores(source.red_cards, unit))
            yield _Move(
                carded,
                interval.red_card_probability * p.further_card_factor ** sum(source.red_cards),
                p.red_card_std**2,
            )
            for score in (add_scores(source.score, unit), subtract_scores(source.score, unit)):
                if min(score) >= 0:
                    recovered = Hypothesis(score, interval.reported_red_cards, is_shocked=True)
                    yield _Move(recovered, recovery_probability, p.shock_std**2 / 4, p.shock_std**2 / 2, 0.0)


def iter_likely_scores(means: list[float], min_probability: float) -> Iterator[tuple[Score, float]]:
    """Yield each pair of Poisson counts with these two `means` that is likelier than `min_probability`."""
    sides = []
    for mean in means:
        probabilities = [math.exp(-mean)]
        while len(probabilities) <= MAX_UNSEEN_GOALS + mean and (
            len(probabilities) < mean or probabilities[-1] > min_probability
        ):
            probabilities.append(probabilities[-1] * mean / len(probabilities))
        sides.append(probabilities)
    for home, home_probability in enumerate(sides[0]):
        for away, away_probability in enumerate(sides[1]):
            if (probability := home_probability * away_probability) > min_probability:
                yield (home, away), probability
