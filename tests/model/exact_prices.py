"""Exact prices from known rates, computed with SciPy and independent of the product's pricing."""

import numpy as np
from scipy.stats import poisson

from matchvol.model.bets import Bet, Market
from matchvol.model.options import Options
from matchvol.model.ticks import Book, Match, Quote, Tick
from matchvol.model.tracker import Tracker

KICKOFF = 1_700_000_000.0
ALL_MARKETS = (Market.MATCH_ODDS, Market.CORRECT_SCORE, Market.TOTAL)
MATCH_ODDS = (Market.MATCH_ODDS,)


def compute_probabilities(rates, score=(0, 0)):
    """Return the probability of each bet, by market."""
    goals = np.arange(70)
    p = np.outer(poisson.pmf(goals, rates[0]), poisson.pmf(goals, rates[1]))
    home, away = np.meshgrid(goals + score[0], goals + score[1], indexing="ij")
    results = {"home": home > away, "draw": home == away, "away": home < away}
    outside_grid = (home > 3) | (away > 3)
    events = {
        Market.MATCH_ODDS: {Bet(Market.MATCH_ODDS, pick): win_mask for pick, win_mask in results.items()},
        Market.CORRECT_SCORE: {
            Bet.from_score(h, a): (home == h) & (away == a) for h in range(4) for a in range(4)
        }
        | {
            Bet(Market.CORRECT_SCORE, f"other {pick}"): win_mask & outside_grid
            for pick, win_mask in results.items()
        },
        Market.TOTAL: {
            Bet(Market.TOTAL, pick, line): (home + away > line) == (pick == "over")
            for line in (1.5, 2.5, 3.5, 4.5)
            for pick in ("over", "under")
        },
    }
    return {
        market: {bet: float(p[win_mask].sum()) for bet, win_mask in bets.items()}
        for market, bets in events.items()
    }


def build_exchange_books(rates, score=(0, 0), markets=ALL_MARKETS, venue="exchange", spread=0.004):
    def build_quote(bet, p):
        if not 1e-3 < p < 0.99:
            return Quote(bet, back=1000.0) if p < 0.5 else Quote(bet, lay=1.01)
        half_spread = spread * (p * (1 - p)) ** 0.5
        return Quote(bet, 1 / (p + half_spread), 1 / (p - half_spread))

    return _build_books(venue, rates, score, markets, build_quote)


def build_bookmaker_books(
    rates, score=(0, 0), markets=ALL_MARKETS, venue="bookmaker", add_overround=lambda p: p
):
    def build_quote(bet, p):
        return Quote(bet, 1 / add_overround(p) if 1e-12 < add_overround(p) < 1 - 1e-12 else None)

    return _build_books(venue, rates, score, markets, build_quote)


def _build_books(venue, rates, score, markets, build_quote):
    fair = compute_probabilities(rates, score)
    return tuple(
        Book(venue, market, tuple(build_quote(*item) for item in fair[market].items())) for market in markets
    )


def replace_quote(books, bet, **prices):
    """Return `books` with the quote for `bet` replaced by `prices`."""
    return tuple(
        Book(book.venue, book.market, tuple(Quote(bet, **prices) if q.bet == bet else q for q in book.quotes))
        for book in books
    )


def fit_books(books, score=None, minute=None, **options):
    return Tracker(Match(), Options(**options)).update(Tick(None, tuple(books), score, minute))


def track_ticks(ticks, match=None, **options):
    tracker = Tracker(match or Match(), Options(**options))
    return [tracker.update(tick) for tick in ticks]


def compute_remaining_rates(minute, full_match_rates=(1.5, 1.1)):
    return tuple(rate * (96 - minute) / 96 for rate in full_match_rates)


def build_first_half_ticks(get_score, seconds=range(0, 1800, 10), build_books=build_exchange_books, **tick):
    """Return ticks whose prices are exact for the score `get_score(second)`."""
    return [
        Tick(KICKOFF + s, build_books(compute_remaining_rates(s / 60), get_score(s)), **tick) for s in seconds
    ]
