"""Removes invalid values from a tick, so that one invalid field does not discard the whole tick."""

from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from ...model.bets import Bet, Score
from ...model.errors import InputError
from ...model.ticks import Book, Match, Quote, Tick
from ..validation import (
    MAX_EVENTS,
    MAX_FEE_EXPONENT,
    MAX_MINUTE,
    MAX_PERIOD,
    MAX_QUOTES,
    MAX_SIZE,
    MAX_TIMESTAMP,
    sanitize_number,
    sanitize_odds,
    validate_score,
)
from .depth import select_depth
from .schema import read_bet


def sanitize_tick(tick: Tick, match: Match) -> Tick:
    """Return `tick` with every value that tick JSON cannot represent replaced by unknown."""
    books, quote_count = [], 0
    for book in tick.books:
        quote_count += len(book.quotes) or 1
        if quote_count <= MAX_QUOTES:
            books.append(_sanitize_book(book, match))
    events = tick.events[:MAX_EVENTS]
    return replace(
        tick,
        time=sanitize_number(tick.time, MAX_TIMESTAMP),
        books=tuple(books),
        score=_sanitize_score(tick.score, match),
        minute=sanitize_number(tick.minute, MAX_MINUTE),
        period=tick.period if tick.period and 0 < tick.period <= MAX_PERIOD else None,
        events=tuple([replace(event, minute=sanitize_number(event.minute, MAX_MINUTE)) for event in events]),
    )


def _sanitize_book(book: Book, match: Match) -> Book:
    return replace(
        book,
        quotes=tuple([_sanitize_quote(quote) for quote in book.quotes if _is_valid_bet(quote.bet, match)]),
        time=sanitize_number(book.time, MAX_TIMESTAMP),
        commission=_sanitize_fraction(book.commission),
        fee=_sanitize_fraction(book.fee) or 0.0,
        fee_exponent=book.fee_exponent if 0 <= book.fee_exponent <= MAX_FEE_EXPONENT else 1.0,
    )


@lru_cache(maxsize=8192)  # most quotes are those of the previous tick
def _sanitize_quote(quote: Quote) -> Quote:
    back, back_size = _sanitize_offer(quote.back, quote.back_size)
    lay, lay_size = _sanitize_offer(quote.lay, quote.lay_size)
    time = sanitize_number(quote.time, MAX_TIMESTAMP)
    depths = (
        select_depth(quote.back_depth, back, is_lay=False),
        select_depth(quote.lay_depth, lay, is_lay=True),
    )
    sanitized = Quote(quote.bet, back, lay, sanitize_odds(quote.price), back_size, lay_size, time, *depths)
    return quote if sanitized == quote else sanitized


def _sanitize_offer(odds: float | None, size: float | None) -> tuple[float | None, float | None]:
    """An unknown `size` counts as takeable, so an invalid one withdraws `odds` too."""
    return (sanitize_odds(odds), size) if size is None or 0 <= size <= MAX_SIZE else (None, None)


def _sanitize_fraction(fraction: float | None) -> float | None:
    return fraction if fraction is not None and 0 <= fraction < 1 else None


def _sanitize_score(score: Score | None, match: Match) -> Score | None:
    with suppress(InputError):
        return score and validate_score(score, match.sport)
    return None


def _is_valid_bet(bet: Bet, match: Match) -> bool:
    with suppress(InputError):
        return bool(read_bet(bet.market, bet.pick, bet.line, bet.basis, match))
    return False
