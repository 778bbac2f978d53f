"""A leader's rate, which match odds alone barely identify."""

import pytest

from matchvol.model.bets import Market
from matchvol.model.fitting.result import Status
from matchvol.model.ticks import Book, Quote, Tick
from tests.model.exact_prices import (
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    compute_probabilities,
    compute_remaining_rates,
    fit_books,
    track_ticks,
)


def build_draw_premium_books(rates, score, premium=1.15):
    """Match odds that favour the draw more than real ones do, which no plain Poisson rates quite match."""
    fair = compute_probabilities(rates, score)[Market.MATCH_ODDS]
    tilted = {bet: p * (premium if bet.pick == "draw" else 1) for bet, p in fair.items()}
    quotes = tuple(Quote(bet, price=sum(tilted.values()) / p) for bet, p in tilted.items())
    return (Book("", Market.MATCH_ODDS, quotes),)


def build_match_ticks(books, score):
    """Level for twenty minutes, and then at `score` to the 85th."""
    for minute in range(86):
        rates, period = compute_remaining_rates(minute), 1 + (minute > 45)
        now = books(rates, score) if minute >= 20 else build_bookmaker_books(rates, (0, 0), MATCH_ODDS)
        yield Tick(KICKOFF + 60 * minute, now, score if minute >= 20 else (0, 0), minute, period)


@pytest.mark.parametrize(("score", "leader"), [((1, 0), 0), ((0, 1), 1), ((0, 2), 1)])
def test_a_draw_premium_does_not_collapse_the_leaders_rate(score, leader):
    snapshots = track_ticks(build_match_ticks(build_draw_premium_books, score))
    for minute in range(25, 76, 10):
        rate = snapshots[minute].fit.forecast.rates[leader]
        assert 0.4 < rate / compute_remaining_rates(minute)[leader] < 1.1


def test_poisson_odds_stay_near_their_rates():
    snapshots = track_ticks(
        build_match_ticks(lambda rates, score: build_bookmaker_books(rates, score, MATCH_ODDS), (1, 0))
    )
    for minute in range(20, 76, 5):
        assert snapshots[minute].fit.forecast.rates == pytest.approx(
            compute_remaining_rates(minute), rel=0.07
        )


def test_without_earlier_ticks_a_collapsed_rate_is_not_shown():
    assert (
        fit_books(build_draw_premium_books(compute_remaining_rates(80), (1, 0)), (1, 0), 80).status
        is Status.TOO_FEW_PRICES
    )
