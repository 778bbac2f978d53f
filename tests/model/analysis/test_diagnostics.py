import math

import pytest

from matchvol.model.analysis.diagnostics import (
    QuoteComparison,
    compare_quotes,
    compute_log_odds_quantiles,
    summarize_residuals,
)
from matchvol.model.bets import Bet, Market
from matchvol.model.pricing.residuals import build_quote_rows
from tests.model.exact_prices import build_exchange_books, compute_probabilities, fit_books, replace_quote


def test_a_mispriced_quote_affects_only_its_own_markets_residuals():
    bet, rates = Bet.from_score(2, 1), (1.5, 1.1)
    odds = 1 / (compute_probabilities(rates)[Market.CORRECT_SCORE][bet] + 0.05)
    snapshot = fit_books(replace_quote(build_exchange_books(rates), bet, back=odds * 0.999, lay=odds * 1.001))
    largest = {
        each.market: each.largest for each in summarize_residuals(compare_quotes(build_quote_rows(snapshot)))
    }
    expected = {Market.MATCH_ODDS: 0, Market.CORRECT_SCORE: 0.05, Market.TOTAL: 0}
    assert largest == pytest.approx(expected, abs=0.002)


def test_quantiles_are_log_fractional_odds_sorted_independently():
    market, model = compute_log_odds_quantiles(
        [QuoteComparison(Market.TOTAL, 0.2, 0.5, 1), QuoteComparison(Market.TOTAL, 0.5, 0.1, 1)]
    )
    assert [*market, *model] == pytest.approx([0, math.log(4), 0, math.log(9)])
