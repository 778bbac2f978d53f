"""The targets on real prices. The benchmarks report the figures; these tests catch regressions."""

from statistics import median

import numpy as np
import pytest

from benchmarks import accuracy, edges, state
from benchmarks.matches import ILLIQUID_MATCHES, keep_match_odds, read_data_set, read_match, track_match
from matchvol.model.bets import Market

pytestmark = pytest.mark.usefixtures("shared")


def test_inferred_goals_equal_the_true_goals():
    gaps = []
    for name, inferred, expected in accuracy.iter_goal_lists():
        assert [team for _, team in inferred] == [team for _, team in expected], name
        gaps += [abs(first[0] - second[0]) for first, second in zip(inferred, expected, strict=True)]
    assert len(gaps) == 29
    assert median(gaps) < 2


def test_correct_scores_alone_give_the_match_odds():
    error = accuracy.measure_fit_error("joint")
    assert error.mean_gap <= 0.44
    assert error.fitted_share > 0.95


def test_match_odds_alone_give_the_volatility_at_any_lead():
    errors_by_lead = accuracy.measure_sigma_errors()
    assert errors_by_lead.keys() >= {0, 1, 2}
    for errors in errors_by_lead.values():
        assert np.quantile(errors, 0.95) < 0.22


def test_match_odds_alone_give_the_score():
    total = state.sum_counts(map(state.measure_inference, read_data_set("inplay-2026/consensus")))
    assert total.fitted_count / total.tick_count >= 0.9
    assert total.wrong_count / total.fitted_count <= 0.03


def test_a_final_score_from_match_odds_alone_is_correct_or_uncertain():
    for name, expected, inferred, is_certain, *_ in state.iter_2015_endings():
        assert inferred == expected or not is_certain, name


def test_every_polymarket_match_has_the_true_final_score():
    assert list(state.iter_polymarket_failures()) == []


def test_two_venues_are_fitted_throughout_open_play():
    fitted_share, gap = state.measure_two_venues(read_data_set("inplay-2026/two-venues"))
    assert fitted_share >= 0.99
    assert gap <= 0.6


def test_match_odds_alone_give_each_score_of_a_five_goal_match():
    ticks = keep_match_odds(read_match("hull-chelsea.csv.gz")[1])
    scores = [snapshot.state.score for snapshot in track_match("hull-chelsea.csv.gz", ticks=ticks)]
    assert list(dict.fromkeys(scores)) == [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 3)]


@pytest.mark.parametrize("name", ILLIQUID_MATCHES)
def test_an_illiquid_match_has_no_large_moves(name):
    fitted_share, probability_move, sigma_move = accuracy.measure_largest_moves(name)
    assert fitted_share > 0.7
    assert probability_move < 0.15
    assert sigma_move < 0.25


def test_a_lasting_difference_between_venues_gives_few_edges():
    matches = read_data_set("inplay-2026/two-venues")
    assert sum(len(each.edges) for real in matches for each in state.track_ticks(real, real.ticks)) <= 4


def test_injected_edges_are_detected():
    result = edges.measure_planted_edges(
        ["hull-chelsea.csv.gz", "barcelona-real-madrid.csv.gz"], Market.MATCH_ODDS
    )
    assert result.found_share >= 0.9
    assert result.false_share <= 0.05


def test_a_liquid_market_gives_almost_no_edges():
    assert sum(len(snapshot.edges) for snapshot in track_match("man-city-west-brom.csv.gz")) < 10
