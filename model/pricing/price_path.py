"""The fair price that a selection is predicted to have later, or after a goal or a red card."""

from functools import lru_cache
from typing import NamedTuple

from ..bets import Bet
from ..forecast import ConditionalForecast
from ..match_state import Clock
from ..options import Options
from ..snapshot import Snapshot
from .price_list import price_held_bet, price_selection
from .scenarios import apply_standard_scenarios, build_time_decay_curve

PATH_STEP_COUNT = 10


class PricePrediction(NamedTuple):
    path: list[tuple[Clock, float]]  # the probability until full time, if nobody scores
    scenarios: dict[str, float | None]  # the probability after each standard scenario; None if it is pushed


def predict_price(snapshot: Snapshot, bet: Bet, options: Options) -> PricePrediction | None:
    """Return None unless `bet` has a fair price at `snapshot`."""
    if not (start := snapshot.current) or price_selection(snapshot, bet) is None:
        return None
    curve, scenarios = _project_forecasts(snapshot, options)
    score = start.forecast.score
    points = ((state.clock, price_held_bet(forecast, bet, score)) for state, forecast in curve)
    return PricePrediction(
        [(clock, probability) for clock, probability in points if probability is not None],
        {name: price_held_bet(forecast, bet, score) for name, (_, forecast) in scenarios.items()},
    )


@lru_cache(maxsize=1)
def _project_forecasts(
    snapshot: Snapshot, options: Options
) -> tuple[list[ConditionalForecast], dict[str, ConditionalForecast]]:
    """Every selection of `snapshot` is priced from the same forecasts."""
    start, sport = snapshot.current, snapshot.match.sport
    assert start
    return (
        build_time_decay_curve(start, sport, options, PATH_STEP_COUNT),
        apply_standard_scenarios(start, sport, options),
    )
