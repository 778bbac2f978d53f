"""The cheapest set of offers that takes the other side of a bet, for arbitrages and hedges."""

from collections.abc import Iterable

from ..bets import Bet, Market
from ..snapshot import Edge, Side


def select_best_offers(offers: Iterable[Edge]) -> dict[tuple[Bet, Side], Edge]:
    """Return the takeable offer with the highest payout for each bet and side."""
    ascending = sorted(offers, key=lambda offer: offer.payout)
    return {(offer.bet, offer.side): offer for offer in ascending if offer.is_takeable}


def find_cheapest_cover(bet: Bet, side: Side, offers: Iterable[Edge], can_draw: bool) -> list[Edge]:
    """Return offers of which one wins whenever `side` of `bet` loses, or [] if there is no such set."""
    best = select_best_offers(offers)
    candidates: list[list[tuple[Bet, Side]]] = [[(bet, "lay" if side == "back" else "back")]]
    if bet.opposite:
        candidates.append([(bet.opposite, side)])
    elif bet.market is Market.MATCH_ODDS and side == "back":
        picks = ("home", "draw", "away") if can_draw else ("home", "away")
        candidates.append([(Bet(bet.market, pick), "back") for pick in picks if pick != bet.pick])
    covers = [[best[key] for key in keys] for keys in candidates if all(key in best for key in keys)]
    return min(covers, key=compute_outlay, default=[])


def compute_outlay(offers: Iterable[Edge]) -> float:
    """Return the total risk on `offers` that returns 1 from whichever of them wins."""
    return sum(1 / (1 + offer.payout) for offer in offers)
