import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.stats import poisson

from matchvol.model.dynamics.chain import GoalChain
from matchvol.model.dynamics.parameters import FOOTBALL_PARAMETERS, ChainParameters

SIZE = 14
CHAIN = GoalChain(FOOTBALL_PARAMETERS, SIZE)
RATE_PAIRS = st.tuples(st.floats(0.3, 2.4), st.floats(0.3, 2.4))


def solve_forward_equations(lead, exposure, base_rates):
    p, (home, away) = FOOTBALL_PARAMETERS, np.indices((SIZE, SIZE))

    def compute_factors(own_lead, elapsed):
        effects = [
            (p.far_behind_start, p.far_behind_end),
            (p.behind_start, p.behind_end),
            (p.ahead_start, p.ahead_end),
        ]
        return np.exp(
            np.select(
                [own_lead <= -2, own_lead == -1, own_lead > 0], np.array(effects) @ [1 - elapsed, elapsed]
            )
        )

    def compute_derivative(share, cells):
        cells, elapsed = cells.reshape(SIZE, SIZE), 1 - exposure * (1 - share)
        home_flow = base_rates[0] * compute_factors(lead + home - away, elapsed) * cells
        away_flow = base_rates[1] * compute_factors(away - home - lead, elapsed) * cells
        change = -home_flow - away_flow
        change[1:] += home_flow[:-1]
        change[:, 1:] += away_flow[:, :-1]
        return change.ravel()

    return solve_ivp(compute_derivative, (0, 1), np.eye(SIZE * SIZE)[0], rtol=1e-6, atol=1e-9).y[:, -1]


@given(st.integers(-8, 8), st.floats(0.05, 1), RATE_PAIRS)
def test_the_tables_agree_with_the_forward_equations(lead, exposure, full_match_rates):
    rates = exposure * np.array(full_match_rates)
    actual = CHAIN.compute_probabilities(lead, exposure, np.log(rates))
    assert actual == pytest.approx(solve_forward_equations(lead, exposure, rates), abs=0.002)


def test_without_effects_the_chain_is_poisson():
    chain = GoalChain(ChainParameters(), SIZE)
    actual = chain.compute_probabilities(2, 0.5, np.log([1.2, 0.7]))
    assert actual == pytest.approx(np.outer(*(poisson.pmf(range(SIZE), r) for r in (1.2, 0.7))).ravel())
    assert chain.compute_skellam_rates(actual) == pytest.approx((1.2, 0.7))
