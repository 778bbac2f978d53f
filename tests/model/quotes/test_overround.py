import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchvol.model.options import OverroundMethod
from matchvol.model.quotes.overround import remove_overround

METHODS = list(OverroundMethod)
FAIR = np.array([0.62, 0.25, 0.13])


def compute_shin_prices(p, insiders):
    roots = np.sqrt(insiders * p + (1 - insiders) * p**2)
    return roots * roots.sum()


@pytest.mark.parametrize(
    ("method", "implied"),
    [
        ("proportional", FAIR * 1.08),
        ("power", FAIR**0.9),
        ("odds-ratio", 1.15 * FAIR / (1 + 0.15 * FAIR)),
        ("shin", compute_shin_prices(FAIR, 0.04)),
    ],
)
def test_each_method_inverts_its_own_overround(method, implied):
    assert remove_overround(implied.tolist(), method) == pytest.approx(FAIR, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
@given(odds=st.lists(st.floats(1.001, 1000), min_size=2, max_size=20) | st.just([2.2, 3.8, 4.0]))
def test_any_book_gives_probabilities_in_the_same_order(method, odds):
    probabilities = remove_overround([1 / price for price in sorted(odds)], method)
    assert sum(probabilities) == pytest.approx(1)
    assert min(probabilities) >= 0
    assert np.all(np.diff(probabilities) <= 1e-12)


def test_methods_disagree_on_a_heavy_favourite():
    draws = [remove_overround([1 / 1.01, 1 / 21, 1 / 501], method)[1] for method in METHODS]
    assert (min(draws), max(draws)) == pytest.approx((0.014, 0.046), abs=0.001)
