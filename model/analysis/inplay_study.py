"""Calibration, realised volatility and event effects over many in-play matches.

A match's minutes share one result, so every interval treats the match as the unit of observation.
Field names are part of the JSON output.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Literal

import numpy as np
from msgspec import Struct

from ..bets import Floats, Ints, Mask
from ..errors import InputError
from ..sports import FOOTBALL, NBA, NFL, Sport
from .match_samples import EffectKind, MatchSamples, MinuteSample
from .statistics import (
    Estimate,
    classify_outcomes,
    compute_log_losses,
    compute_ranked_probability_scores,
    estimate_clustered_mean,
    estimate_clustered_proportion,
    estimate_clustered_ratio,
)

# In hockey and baseball, markets differ in whether the result includes overtime.
STAGE_COUNTS = frozendict({FOOTBALL: 6, NFL: 4, NBA: 4})
BINS_PER_STAGE = 3  # for `by_minute`; a single minute would miss the sources that are polled less often
BIN_COUNT = 10  # of probability


class Reliability(Struct, frozen=True):
    """Some forecasts' mean probability, and how often their outcomes happened."""

    matches: int
    forecasts: int
    probability: float
    frequency: Estimate


class ForecastScores(Struct, frozen=True):
    log_loss: Estimate
    rps: Estimate
    favourite: Reliability  # of each forecast's likeliest outcome


class StageScores(Struct, frozen=True):
    stage: str
    matches: int
    market: ForecastScores
    model: ForecastScores
    log_loss_over_market: Estimate  # the model's, paired by minute


class InPlayCalibration(Struct, frozen=True):
    overall: StageScores
    by_stage: list[StageScores]
    by_probability: dict[str, list[Reliability]]  # for "market" and "model", over all outcomes


class VarianceComparison(Struct, frozen=True):
    """The variance of the remaining score difference."""

    first_minute: int
    last_minute: int  # exclusive
    matches: int
    implied: float
    realised: Estimate  # the mean squared error of the fit's expected final margin
    ratio: Estimate  # realised over implied
    assumed_share: float  # of the minutes: those in which the fit assumed the leader's rate


class VolatilityStudy(Struct, frozen=True):
    overall: VarianceComparison
    by_stage: list[VarianceComparison]
    by_minute: list[VarianceComparison]


class RateEffect(Struct, frozen=True):
    """The factor by which an event multiplies one side's rate, as a geometric mean over home and away."""

    kind: EffectKind
    side: Literal["own", "opponent"]  # of the scorer, or of the player who was sent off
    assumed: bool  # the fit took it from the dynamic model, so it is no evidence for that model
    events: int
    matches: int
    factor: float
    interval: tuple[float, float] | None
    predicted_factor: float  # by the dynamic model, for the same events


class InPlayStudy(Struct, frozen=True):
    sport: str
    games: int
    mean_goals: tuple[float, float] | None  # over the known results
    unknown_results: list[str]  # match ids; left out of `calibration` and `volatility`
    inferred_results: int  # known from prices alone
    synthetic_games: int  # simulated or reconstructed
    calibration: InPlayCalibration | None
    volatility: VolatilityStudy | None
    effects: list[RateEffect]
    unmeasured_events: int


def run_inplay_study(matches: Mapping[str, MatchSamples]) -> InPlayStudy:
    """`matches` is keyed by match id. They must be of one sport in `STAGE_COUNTS`."""
    sports = {each.match.sport for each in matches.values()}
    if len(sports) != 1 or (sport := sports.pop()) not in STAGE_COUNTS:
        raise InputError("expected in-play matches of one sport: football, the NFL or the NBA")
    finished = [(each, each.final_score) for each in matches.values() if each.final_score]
    rows = [
        (index, home - away, sample)
        for index, (each, (home, away)) in enumerate(finished)
        for sample in each.minutes
    ]
    mean_home, mean_away = np.mean([score for _, score in finished] or [(0, 0)], axis=0).tolist()
    return InPlayStudy(
        sport=sport.name,
        games=len(matches),
        mean_goals=(mean_home, mean_away) if finished else None,
        unknown_results=[match_id for match_id, each in matches.items() if not each.final_score],
        inferred_results=sum(each.is_score_inferred for each, _ in finished),
        synthetic_games=sum(bool(each.match.provenance) for each in matches.values()),
        # Where the market has no draw, a tie voids its bets.
        calibration=_compute_calibration(
            [row for row in rows if row[2].market and (row[1] or sport.can_draw)], sport
        ),
        volatility=_compare_volatility(rows, sport),
        effects=list(_pool_effects(list(matches.values()))),
        unmeasured_events=sum(each.unmeasured_event_count for each in matches.values()),
    )


type _Row = tuple[int, int, MinuteSample]  # the match's index, its final margin, and one of its minutes


def _iter_spans(samples: Sequence[MinuteSample], sport: Sport, count: int) -> Iterator[tuple[int, int, Mask]]:
    """Yield the start, end and mask of `count` equal spans. Added time joins the span that it ends."""
    minutes = np.array(
        [min(each.minute, min(each.period, sport.periods) * sport.period_minutes - 1) for each in samples]
    )
    length = round(sport.minutes / count)
    for start in range(0, round(sport.minutes), length):
        if (mask := (minutes >= start) & (minutes < start + length)).any():
            yield start, start + length, mask


def _split_rows(rows: Sequence[_Row]) -> tuple[Ints, Ints, Sequence[MinuteSample]]:
    match_indices, margins, samples = zip(*rows, strict=True)
    return np.array(match_indices), np.array(margins), samples


def _compute_calibration(rows: Sequence[_Row], sport: Sport) -> InPlayCalibration | None:
    if not rows:
        return None
    clusters, margins, samples = _split_rows(rows)
    outcomes = classify_outcomes(margins)
    is_possible = np.array([True, sport.can_draw, True])
    market, model = (
        (weights := np.array(results) * is_possible) / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        for results in ([each.market for each in samples], [each.model for each in samples])
    )

    def score_stage(name: str, mask: Mask) -> StageScores:
        market_losses, model_losses = (
            compute_log_losses(each[mask], outcomes[mask]) for each in (market, model)
        )
        return StageScores(
            name,
            len(np.unique(clusters[mask])),
            _score_forecasts(market[mask], outcomes[mask], clusters[mask]),
            _score_forecasts(model[mask], outcomes[mask], clusters[mask]),
            estimate_clustered_mean(model_losses - market_losses, clusters[mask]),
        )

    def bin_forecasts(forecasts: Floats) -> list[Reliability]:
        probabilities, hits = forecasts[:, is_possible], (outcomes[:, None] == np.arange(3))[:, is_possible]
        cell_clusters = np.broadcast_to(clusters[:, None], hits.shape)
        bins = np.minimum((probabilities * BIN_COUNT).astype(int), BIN_COUNT - 1)
        masks = (bins == index for index in np.unique(bins))
        return [_measure_reliability(probabilities[mask], hits[mask], cell_clusters[mask]) for mask in masks]

    return InPlayCalibration(
        score_stage("all", np.ones(len(rows), bool)),
        [
            score_stage(f"{start}-{end}", mask)
            for start, end, mask in _iter_spans(samples, sport, STAGE_COUNTS[sport])
        ],
        {"market": bin_forecasts(market), "model": bin_forecasts(model)},
    )


def _score_forecasts(forecasts: Floats, outcomes: Ints, clusters: Ints) -> ForecastScores:
    return ForecastScores(
        estimate_clustered_mean(compute_log_losses(forecasts, outcomes), clusters),
        estimate_clustered_mean(compute_ranked_probability_scores(forecasts, outcomes), clusters),
        _measure_reliability(forecasts.max(axis=1), forecasts.argmax(axis=1) == outcomes, clusters),
    )


def _measure_reliability(probabilities: Floats, hits: Mask, clusters: Ints) -> Reliability:
    frequency = estimate_clustered_proportion(hits, clusters)
    return Reliability(len(np.unique(clusters)), len(hits), float(probabilities.mean()), frequency)


def _compare_volatility(rows: Sequence[_Row], sport: Sport) -> VolatilityStudy | None:
    if not (rows := [row for row in rows if row[2].margin_variance > 0]):
        return None
    clusters, margins, samples = _split_rows(rows)
    implied = np.array([each.margin_variance for each in samples])
    realised = (margins - np.array([each.mean_margin for each in samples])) ** 2
    is_assumed = np.array([each.is_assumed for each in samples])

    def compare_variances(start: int, end: int, mask: Mask) -> VarianceComparison:
        return VarianceComparison(
            start,
            end,
            len(np.unique(clusters[mask])),
            float(implied[mask].mean()),
            estimate_clustered_ratio(realised[mask], np.ones(mask.sum()), clusters[mask]),
            estimate_clustered_ratio(realised[mask], implied[mask], clusters[mask]),
            float(is_assumed[mask].mean()),
        )

    return VolatilityStudy(
        compare_variances(0, round(sport.minutes), np.ones(len(rows), bool)),
        [compare_variances(*span) for span in _iter_spans(samples, sport, STAGE_COUNTS[sport])],
        [
            compare_variances(*span)
            for span in _iter_spans(samples, sport, STAGE_COUNTS[sport] * BINS_PER_STAGE)
        ],
    )


def _pool_effects(matches: Sequence[MatchSamples]) -> Iterator[RateEffect]:
    effects = [(index, effect) for index, match in enumerate(matches) for effect in match.effects]
    kinds: tuple[EffectKind, ...] = "goal", "red-card"
    for kind, is_assumed, side in product(kinds, (False, True), (0, 1)):
        group = [
            (index, each) for index, each in effects if (each.kind, each.is_assumed) == (kind, is_assumed)
        ]
        if not group:
            continue
        clusters = np.array([index for index, _ in group])
        change = estimate_clustered_mean(np.array([each.observed[side] for _, each in group]), clusters)
        yield RateEffect(
            kind,
            "opponent" if side else "own",
            is_assumed,
            len(group),
            len(np.unique(clusters)),
            math.exp(change.value),
            change.interval and (math.exp(change.interval[0]), math.exp(change.interval[1])),
            math.exp(np.mean([each.predicted[side] for _, each in group])),
        )
