"""The paper's calibration: the spread is the drift, and the moneyline's midpoint then gives σ_IV."""

from collections import defaultdict
from statistics import median

import numpy as np
from msgspec.structs import replace

from ..bets import HOME, Market
from ..fitting.result import Fit, Status
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteTable
from .calibration import Observations
from .process import MarginProcess
from .tilting import fit_margins

MAX_DISTANCE_FROM_EVENS = 0.05  # a line priced further from 0.5 is an alternative line
MONEYLINE_MARKETS = frozenset({Market.MATCH_ODDS, Market.MONEYLINE, Market.DRAW_NO_BET})


def fit_win_probability(process: MarginProcess, drift: float, win_probability: float) -> Fit | Status:
    """`win_probability` is the home side's, at the score and time of `process`."""
    p = np.array([win_probability])
    error = 0.02 * np.sqrt(p - p * p)  # one percentage point at even odds
    fit = fit_margins(process, Observations((HOME,), p, p, error), drift)
    return replace(fit, held_out_probabilities=None, held_out_errors=None) if isinstance(fit, Fit) else fit


def compute_midpoint(home: float, away: float) -> float:
    """Return the home win probability, from 1 / odds for each side."""
    return (home + 1 - away) / 2


def compute_moneyline_midpoint(quotes: QuoteTable) -> float | None:
    """Return the median home win probability as quoted, preferring venues that quote both sides."""
    books: dict[tuple[str, Market], dict[str, float]] = defaultdict(dict)
    for (entry, quote), kind, p in zip(
        quotes.iter_rows(), quotes.kinds.tolist(), quotes.low.tolist(), strict=True
    ):
        if kind > QuoteKind.BOUND and quote.bet.market in MONEYLINE_MARKETS:
            as_quoted = 1 / quote.back if kind == QuoteKind.OVERROUND_REMOVED and quote.back else p
            books[entry.book.venue, quote.bet.market][quote.bet.pick] = as_quoted
    two_sided = [compute_midpoint(book["home"], book["away"]) for book in books.values() if len(book) == 2]
    one_sided = [p if pick == "home" else 1 - p for book in books.values() for pick, p in book.items()]
    return median(two_sided or one_sided) if books else None


def find_quoted_spread(quotes: QuoteTable) -> float | None:
    """Return the expected final margin: the median over venues of the line nearest to even odds."""
    nearest: dict[str, tuple[float, float]] = {}
    layout, point_mask = quotes.layout, quotes.point_mask.tolist()
    for venue, bet, is_point, p in zip(
        layout.venues, layout.bets, point_mask, quotes.low.tolist(), strict=True
    ):
        if is_point and bet.market is Market.HANDICAP and abs(p - 0.5) <= MAX_DISTANCE_FROM_EVENS:
            line = (abs(p - 0.5), 0.0 - (bet.home_line or 0.0))
            nearest[venue] = min(line, nearest.get(venue, line))
    return median(margin for _, margin in nearest.values()) if nearest else None
