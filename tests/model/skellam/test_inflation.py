import numpy as np
import pytest
from scipy.stats import poisson, skellam

from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.skellam.distribution import build_skellam_forecast
from matchvol.model.skellam.inflation import PARAMETER_PRIORS, inflate_draw
from matchvol.model.ticks import Book, Quote
from tests.model.exact_prices import MATCH_ODDS, build_bookmaker_books, build_exchange_books, fit_books

KINDS = ("zero", "scaled")
RATES = (1.9, 0.8)


def test_equation_17():
    margins = inflate_draw(build_skellam_forecast(RATES), "zero", 0.1).compute_margins()
    for margin in range(-3, 4):
        assert margins[margin] == pytest.approx(0.1 * (margin == 0) + 0.9 * skellam.pmf(margin, *RATES))


def test_equation_18_inflates_the_final_draw_whatever_the_lead():
    margins = inflate_draw(build_skellam_forecast(RATES, (0, 1)), "scaled", 0.1).compute_margins()
    draw = skellam.pmf(1, *RATES)
    gamma = 1 - margins[2] / skellam.pmf(3, *RATES)
    assert margins[0] == pytest.approx(1.1 * draw)
    assert gamma / (gamma + 0.1) == pytest.approx(draw)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rates", "score"), [((0, 0), (1, 0)), ((0, 0), (1, 1)), ((0.01, 0.01), (0, 0))])
def test_near_zero_rates_give_a_valid_distribution(kind, rates, score):
    uninflated = build_skellam_forecast(rates, score)
    forecast = inflate_draw(uninflated, kind, 0.2)
    assert (forecast.probabilities >= 0).all()
    assert forecast.probabilities.sum() == pytest.approx(1)
    assert forecast.compute_result() == pytest.approx(uninflated.compute_result(), abs=0.02)


def build_inflated_books(draw_excess, rates=RATES):
    """Return an exchange's match odds and correct scores, with `draw_excess` added to the draw."""
    p = np.outer(*(poisson.pmf(np.arange(20), rate) for rate in rates))
    drawn = np.diag(np.diag(p))
    p = (1 - draw_excess / (1 - drawn.sum())) * (p - drawn) + (1 + draw_excess / drawn.sum()) * drawn
    markets = {
        Market.MATCH_ODDS: {HOME: np.tril(p, -1).sum(), DRAW: np.trace(p), AWAY: np.triu(p, 1).sum()},
        Market.CORRECT_SCORE: {Bet.from_score(h, a): p[h, a] for h in range(8) for a in range(6)},
    }
    return [
        Book("", market, tuple(Quote(bet, 0.998 / q, 1.002 / q) for bet, q in probabilities.items()))
        for market, probabilities in markets.items()
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("draw_excess", [0.015, 0.04])
def test_rates_and_parameter_are_recovered_from_tight_prices(kind, draw_excess):
    fitted = fit_books(build_inflated_books(draw_excess), inflation=kind).fit
    draw = skellam.pmf(0, *RATES)
    assert fitted.forecast.rates == pytest.approx(RATES, rel=0.01)
    assert fitted.inflation == (
        kind,
        pytest.approx(draw_excess / (1 - draw if kind == "zero" else draw), rel=0.15),
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["joint", "moments"])
def test_a_draw_is_never_deflated(kind, method):
    assert fit_books(build_inflated_books(-0.04), inflation=kind, method=method).fit.inflation[1] >= 0


def test_match_odds_alone_are_reproduced_with_different_rates():
    books = build_bookmaker_books((2.6, 0.5), markets=MATCH_ODDS)
    uninflated, zero, scaled = (fit_books(books, inflation=kind).fit for kind in ("none", *KINDS))
    for kind, fitted in zip(KINDS, (zero, scaled), strict=True):
        assert fitted.forecast.compute_result() == pytest.approx(
            uninflated.forecast.compute_result(), abs=0.002
        )
        assert fitted.inflation[1] == pytest.approx(PARAMETER_PRIORS[kind][0], rel=0.1)
    assert uninflated.inflation is None
    assert uninflated.forecast.sigma_iv + 0.05 < scaled.forecast.sigma_iv < zero.forecast.sigma_iv - 0.05


def test_the_moments_keep_their_rates_and_gain_draws():
    books = build_inflated_books(0.04, (2.6, 0.5))
    uninflated, zero, scaled = (
        fit_books(books, inflation=kind, method="moments").fit.forecast for kind in ("none", *KINDS)
    )
    assert uninflated.rates == zero.rates == scaled.rates
    assert uninflated.compute_result().draw + 0.015 < min(
        zero.compute_result().draw, scaled.compute_result().draw
    )
    assert abs(zero.compute_result().draw - scaled.compute_result().draw) > 0.001


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_lead_gets_no_draw_probability_beyond_the_prices(kind):
    snapshot = fit_books(build_exchange_books((0.5, 0.2), (3, 0)), score=(3, 0), minute=70, inflation=kind)
    assert snapshot.fit.forecast.compute_result().draw < 0.003
