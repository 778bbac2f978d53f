"""The three valuations of a quote: by the market, by the kick-off fit and by the user's forecast."""

from collections.abc import Sequence
from enum import StrEnum

from ..forecast import ConditionalForecast, Forecast
from ..options import Options
from ..pricing.scenarios import project_forecast
from ..snapshot import Edge, Snapshot
from .detection import evaluate_offers, find_highlighted_edges

PRE_MATCH_ERROR = 0.025  # the projection's standard error against real markets, at even odds


class Valuation(StrEnum):
    MARKET = "market"
    PRE_MATCH = "pre-match"
    MINE = "mine"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Valuation.MARKET: "each quote against all the other markets and venues",
    Valuation.PRE_MATCH: "an opinion: the kick-off fit, carried forward with score and clock",
    Valuation.MINE: "your opinion: your own rates, carried forward with score and clock",
}


def build_valuation_forecast(
    snapshot: Snapshot,
    options: Options,
    valuation: Valuation,
    user_forecast: ConditionalForecast | None = None,
) -> Forecast | None:
    """Return the valuation's forecast, or None for MARKET or if its start or the score is unknown."""
    start = {Valuation.MINE: user_forecast, Valuation.PRE_MATCH: snapshot.kickoff_fit}.get(valuation)
    if not (start and snapshot.state.score):
        return None
    return project_forecast(start, snapshot.state, snapshot.match.sport, options)


def find_edges(
    snapshot: Snapshot,
    options: Options,
    valuation: Valuation,
    user_forecast: ConditionalForecast | None = None,
    include_rejected: bool = True,
) -> Sequence[Edge]:
    """Return the highlighted edges under `valuation`, followed by the rejected offers if requested."""
    forecast = build_valuation_forecast(snapshot, options, valuation, user_forecast)
    if forecast is None and valuation is not Valuation.MARKET:
        return ()
    find = evaluate_offers if include_rejected else find_highlighted_edges
    return find(snapshot, options, forecast, PRE_MATCH_ERROR if valuation is Valuation.PRE_MATCH else 0.0)
