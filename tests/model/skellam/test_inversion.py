import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skellam

from matchvol.model.forecast import Result
from matchvol.model.skellam.inversion import rates_from_result

RATES = st.floats(math.log(0.01), math.log(15)).map(math.exp)


def compute_exact_result(rates, lead=0):
    margins = range(1, 90)
    home, away = (skellam.pmf([sign * m - lead for m in margins], *rates).sum() for sign in (1, -1))
    return Result(float(home), float(skellam.pmf(-lead, *rates)), float(away))


@pytest.mark.parametrize("rates", [(1.5, 1.2), (6, 0.15), (4.5, 0.25), (0.02, 0.01), (20, 20)])
def test_unequal_and_extreme_rates_are_recovered(rates):
    assert rates_from_result(compute_exact_result(rates)) == pytest.approx(rates, rel=1e-8)


@given(RATES, RATES, st.integers(-4, 4))
def test_rates_are_recovered_from_exact_odds_at_any_lead(home, away, lead):
    assert rates_from_result(compute_exact_result((home, away), lead), lead) == pytest.approx(
        (home, away), rel=1e-5
    )


@given(st.tuples(*[st.floats(1e-9, 1)] * 3), st.integers(-6, 6))
def test_any_solution_reproduces_the_odds(weights, lead):
    result = Result(*(weight / sum(weights) for weight in weights))
    rates = rates_from_result(result, lead)
    assert rates is None or compute_exact_result(rates, lead) == pytest.approx(result, abs=1e-8)


@pytest.mark.parametrize(
    ("result", "lead"),
    [((0.49, 0.02, 0.49), 0), ((0.5, 0.49, 0.01), 1), ((1, 0, 0), 1), ((math.nan, 0.3, 0.3), 0)],
)
def test_infeasible_odds_return_none(result, lead):
    assert rates_from_result(Result(*result), lead) is None
