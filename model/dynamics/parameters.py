"""The parameters of the Markov chain. `python -m benchmarks.dynamics` refits football's."""

from msgspec import Struct

from ..sports import FOOTBALL, Sport


class ChainParameters(Struct, frozen=True, cache_hash=True):
    """Effects are added to the log of a side's scoring intensity. The defaults give constant intensities."""

    intensity_growth: float = 0.0  # of the log intensity, from minute 0 to the end of regulation time
    first_added_minutes: float = 0.0  # the added time that prices expect in the first half
    second_added_minutes: float = 0.0
    # By the side's own lead, at the start and at the end of the match; linear in between.
    far_behind_start: float = 0.0  # two or more goals behind
    far_behind_end: float = 0.0
    behind_start: float = 0.0
    behind_end: float = 0.0
    ahead_start: float = 0.0
    ahead_end: float = 0.0
    # The change in the strengths at a goal, which prices do not anticipate.
    scorer_shift: float = 0.0
    conceder_shift: float = 0.0
    form_retention: float = 1.0  # the share of both sides' form that remains after a goal
    # For each red card: on the side that receives it, and on the other.
    penalized_shift: float = 0.0
    opponent_shift: float = 0.0
    # The goals that both sides score, for each other goal: the intercept, plus the slope times the log of the
    # ratio of the sport's usual goals to those others.
    shared_goals_intercept: float = 0.0
    shared_goals_slope: float = 0.0


FOOTBALL_PARAMETERS = ChainParameters(
    intensity_growth=0.377,
    first_added_minutes=5.206,
    second_added_minutes=9.605,
    far_behind_start=-0.206,
    far_behind_end=0.002,
    behind_start=0.199,
    behind_end=0.044,
    ahead_start=-0.026,
    ahead_end=-0.093,
    scorer_shift=-0.062,
    conceder_shift=0.064,
    form_retention=0.616,
    penalized_shift=-0.48,
    opponent_shift=0.43,
    shared_goals_intercept=0.055,
    shared_goals_slope=0.187,
)


def get_chain_parameters(sport: Sport) -> ChainParameters:
    return FOOTBALL_PARAMETERS if sport == FOOTBALL else ChainParameters()
