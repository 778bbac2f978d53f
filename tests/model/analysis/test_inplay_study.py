import math
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import skellam

from matchvol.fixtures.football import Incident, Script, play, quoted
from matchvol.model.analysis.inplay_study import run_inplay_study
from matchvol.model.analysis.match_samples import MatchSamples, MinuteSample, sample_match
from matchvol.model.analysis.regression import aggregate_windows, fit_regression
from matchvol.model.bets import Market
from matchvol.model.forecast import Result
from matchvol.model.options import Options
from matchvol.model.ticks import Match
from matchvol.model.tracker import Tracker

KICKOFF = 1.7e9
MINUTES = range(0, 90, 5)


@cache
def build_sample(minute, lead, rate_scale):
    margin = skellam(*(rate * rate_scale * (1 - minute / 90) for rate in (1.5, 1.2)))
    result = Result(margin.sf(-lead), margin.pmf(-lead), margin.cdf(-lead - 1))
    return MinuteSample(minute, 1 + (minute >= 45), result, result, lead + margin.mean(), margin.var(), False)


def simulate_matches(count, rate_scale=1.0):
    """Poisson matches, with forecasts at `rate_scale` times the true rates."""
    matches = {}
    for index, goals in enumerate(np.random.default_rng(0).poisson((1.5 / 18, 1.2 / 18), (count, 18, 2))):
        leads = [0, *(goals[:-1, 0] - goals[:-1, 1]).cumsum().tolist()]
        samples = [
            build_sample(minute, lead, rate_scale) for minute, lead in zip(MINUTES, leads, strict=True)
        ]
        matches[str(index)] = MatchSamples(Match(), tuple(goals.sum(axis=0).tolist()), False, samples, [])
    return matches


def test_true_forecasts_are_found_calibrated():
    study = run_inplay_study(simulate_matches(2000))
    for group in study.calibration.by_probability["market"]:
        assert abs(group.frequency.value - group.probability) < 3 * group.frequency.error
    assert [each.ratio.value for each in study.volatility.by_minute] == pytest.approx([1] * 18, abs=0.15)
    assert study.volatility.by_minute[0].implied == pytest.approx(2.7)


def test_overstated_volatility_is_detected():
    ratio = run_inplay_study(simulate_matches(500, rate_scale=2.0)).volatility.overall.ratio
    assert ratio.interval[0] < 0.51 < ratio.interval[1] < 0.7


def test_a_stages_scores_match_a_direct_calculation():
    matches, losses, scores = simulate_matches(20), [], []
    for match in matches.values():
        home, away = match.final_score
        for sample in match.minutes[9:12]:
            p = sample.market
            losses.append(-math.log(p.home if home > away else p.away if home < away else p.draw))
            scores.append(((p.home - (home > away)) ** 2 + (p.away - (home < away)) ** 2) / 2)
    stage = run_inplay_study(matches).calibration.by_stage[3]
    assert (stage.stage, stage.matches) == ("45-60", 20)
    assert (stage.market.log_loss.value, stage.model.rps.value) == pytest.approx(
        (np.mean(losses), np.mean(scores))
    )


def test_repeating_a_matchs_minutes_does_not_narrow_the_intervals():
    matches = simulate_matches(20)
    repeated = {key: replace(match, minutes=match.minutes * 10) for key, match in matches.items()}
    once, often = (run_inplay_study(each).calibration.overall.market.log_loss for each in (matches, repeated))
    assert often.interval == pytest.approx(once.interval)


def test_a_match_with_no_certain_result_is_left_out_and_counted():
    matches = simulate_matches(10)
    study = run_inplay_study(matches | {"cut": replace(matches["0"], final_score=None)})
    assert (study.games, study.unknown_results) == (11, ["cut"])
    assert study.calibration == run_inplay_study(matches).calibration


def compute_rates(state):
    """A goal of lead multiplies a side's rate by 0.8, and a red card its own by 0.6 and the other by 1.3."""
    lead, (home_cards, away_cards) = state.score[0] - state.score[1], state.red_cards
    home, away = 0.8**lead * 0.6**home_cards * 1.3**away_cards, 0.8**-lead * 0.6**away_cards * 1.3**home_cards
    return 1.6 * home * state.left / 96, 1.3 * away * state.left / 96


@cache
def track_match(incidents, has_match_odds_only=False):
    ticks = quoted(play(Script(KICKOFF, compute_rates, incidents), seed=1, step=30), seed=1)
    if has_match_odds_only:
        ticks = (
            replace(tick, books=tuple(book for book in tick.books if book.market is Market.MATCH_ODDS))
            for tick in ticks
        )
    return list(map(Tracker(Match(kickoff=KICKOFF)).update, ticks))


def study_match(snapshots):
    return run_inplay_study({"match": sample_match(snapshots[0].match, snapshots, Options())})


INCIDENTS = (
    Incident(10, "goal", "home"),
    Incident(20, "goal", "home"),
    Incident(24, "goal-cancelled", "home"),
    Incident(35, "goal", "away"),
    Incident(55, "red-card", "away"),
    Incident(89, "goal", "home"),
)


def test_scripted_effects_are_recovered_for_home_and_away():
    study = study_match(track_match(INCIDENTS))
    assert [(each.kind, each.events, each.assumed) for each in study.effects[::2]] == [
        ("goal", 2, False),
        ("red-card", 1, False),
    ]
    assert [each.factor for each in study.effects] == pytest.approx([0.8, 1.25, 0.6, 1.3], rel=0.08)
    assert (study.unmeasured_events, study.volatility.overall.assumed_share) == (1, 0)
    assert study.effects[2].predicted_factor < 1 < study.effects[3].predicted_factor


def test_with_match_odds_alone_a_goals_effect_is_assumed():
    snapshots = track_match(INCIDENTS, has_match_odds_only=True)
    study, regression = study_match(snapshots), fit_regression([aggregate_windows(snapshots)])
    assert {(each.kind, each.assumed) for each in study.effects} == {("goal", True), ("red-card", False)}
    assert (
        study.volatility.by_minute[3].assumed_share == 1 and study.volatility.by_minute[0].assumed_share == 0
    )
    assert regression.home["lead"].assumed and regression.assumed_share == pytest.approx(25 / 86, abs=0.05)
    assert not fit_regression([aggregate_windows(track_match(INCIDENTS))]).home["lead"].assumed


def test_a_draw_inferred_from_match_odds_alone_is_not_scored():
    snapshots = track_match((), has_match_odds_only=True)
    last = replace(snapshots[-1], state=replace(snapshots[-1].state, is_score_inferred=True))
    assert study_match(snapshots).mean_goals == (0, 0)
    assert study_match([*snapshots[:-1], last]).unknown_results == ["match"]
