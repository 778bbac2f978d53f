"""Payouts and returns, net of a venue's commission and fees."""

import re
from functools import lru_cache

import numpy as np

from ..bets import RESULT_MARKETS, Bet, Floats, Ints, Market, Score
from ..options import Options
from ..quotes.table import BookEntry
from ..snapshot import Costs, Edge, Side
from ..sports import Sport

DEFAULT_EXCHANGE_COSTS = Costs(commission=0.05)  # for a venue that quotes lays and is not listed below
# The highest standard rates, by the start of the venue's name. Betfair also has a sportsbook.
_PUBLISHED_COSTS = {
    re.compile(r"betfair(?![\W_]*(?:sb|sportsbook))|betdaq"): Costs(commission=0.05),
    re.compile(r"matchbook"): Costs(commission=0.04),
    re.compile(r"smarkets"): Costs(commission=0.02),
    re.compile(r"polymarket"): Costs(fee=0.05),
    re.compile(r"kalshi"): Costs(fee=0.07),
}
_HALF_PAYOUT_VENUES = re.compile(r"polymarket|kalshi|$")  # on a tie; `$` matches an unnamed venue


def get_venue_costs(venue: str, options: Options, is_exchange: bool = False) -> Costs:
    """Return the rate in `options`, or else the venue's published costs."""
    if (rate := _get_configured_commission(venue, options)) is not None:
        return Costs(rate)
    return _get_published_costs(venue, is_exchange)


@lru_cache(maxsize=4096)
def _get_published_costs(venue: str, is_exchange: bool) -> Costs:
    published = (costs for pattern, costs in _PUBLISHED_COSTS.items() if pattern.match(venue.casefold()))
    return next(published, DEFAULT_EXCHANGE_COSTS if is_exchange else Costs())


def get_book_costs(entry: BookEntry, options: Options) -> Costs:
    """The commission in `options` takes precedence over the feed's, because rates differ between accounts."""
    book = entry.book
    if book.commission is None and not book.fee:
        return get_venue_costs(book.venue, options, entry.is_exchange)
    rate = _get_configured_commission(book.venue, options)
    return Costs(book.commission or 0.0 if rate is None else rate, book.fee, book.fee_exponent)


def _get_configured_commission(venue: str, options: Options) -> float | None:
    for name, rate in options.commission.items():
        if name.casefold() == venue.casefold():
            return rate
    return None


def compute_net_payout(
    odds: float, side: Side, commission: float = 0.0, fee: float = 0.0, fee_exponent: float = 1.0
) -> float:
    """Return the winnings per unit at risk. A lay is a back of the complement that stakes the liability."""
    price = 1 / odds if side == "back" else 1 - 1 / odds
    cost = price + fee * (price * (1 - price)) ** fee_exponent
    return (1 / cost - 1) * (1 - commission)


def compute_returns(
    bet: Bet, side: Side, payout: float, home: Ints, away: Ints, placement_score: Score
) -> Floats:
    """Return the profit per unit at risk at each final score."""
    wins, losses = bet.compute_payoff(home, away, placement_score)
    return wins * payout - losses if side == "back" else losses * payout - wins


def apply_tie_rule(bet: Bet, venue: str) -> Bet:
    """For a sport with no draw: a prediction market pays half on a tie, and other venues return the stake."""
    if bet.market not in RESULT_MARKETS or bet.pick == "draw":
        return bet
    return Bet(
        Market.MONEYLINE if _HALF_PAYOUT_VENUES.match(venue.casefold()) else Market.DRAW_NO_BET, bet.pick
    )


def settle_edge(edge: Edge, placement_score: Score, final_score: Score, sport: Sport) -> float:
    """Return the profit per unit at risk."""
    home, away = np.array(final_score)[:, None]
    bet = edge.bet if sport.has_score_grid else apply_tie_rule(edge.bet, edge.venue)
    return float(compute_returns(bet, edge.side, edge.payout, home, away, placement_score)[0])
