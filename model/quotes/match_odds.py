"""The market's home, draw and away probabilities."""

from ..bets import Market
from ..forecast import Result
from .implied import QuoteKind
from .table import QuoteColumn, QuoteTable

MATCH_ODDS_MARKETS = frozenset({Market.MATCH_ODDS})
_UNUSABLE_KINDS = frozenset({QuoteKind.NONE, QuoteKind.OVERROUND_INCLUDED})
MAX_SUM_ERROR = 0.15  # a book is ignored if the sum of its midpoints is this far from 1
MAX_BOOK_WIDTH = 0.3  # or if its errors, bounds and ages add up to this much probability


def compute_market_result(quotes: QuoteTable, decay_rate: float, can_draw: bool) -> Result | None:
    """Return the match odds of the tightest venue, with the overround removed."""
    result, min_width = None, MAX_BOOK_WIDTH
    for entry, start, end in quotes.list_book_spans(MATCH_ODDS_MARKETS):
        midpoints, width = {}, abs(entry.overround or 0.0) / 4
        rows = quotes.columns[: QuoteColumn.CHANGED_AT, start:end].T.tolist()
        for index, (low, high, error, kind, _, seen_at) in enumerate(rows, start):
            if kind not in _UNUSABLE_KINDS:
                midpoints[quotes.layout.bets[index].pick] = (low + high) / 2
                width += error + (high - low) / 2 + (quotes.time - seen_at) * decay_rate / 10
        total = sum(midpoints.values())
        if len(midpoints) >= 2 + can_draw and abs(total - 1) < MAX_SUM_ERROR and width < min_width:
            result, min_width = Result(*[midpoints.get(pick, 0.0) / total for pick in Result._fields]), width
    return result
