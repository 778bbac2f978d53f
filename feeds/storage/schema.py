"""The schema of tick JSON, which recordings store, `serve` sends and custom feeds write."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from ...model.bets import Basis, Bet, Market, Team
from ...model.errors import InputError
from ...model.odds import MAX_ODDS
from ...model.ticks import Book, BookStatus, Event, EventKind, Match, Phase, Quote, Tick
from ..names.markets import parse_sport
from ..names.selections import parse_selection
from ..names.text import clean_text, quote_text
from ..validation import (
    MAX_EVENTS,
    MAX_FEE_EXPONENT,
    MAX_MINUTE,
    MAX_PERIOD,
    MAX_SIZE,
    MAX_TIMESTAMP,
    LimitExceededError,
    validate_quote_count,
    validate_score,
    validate_timestamp,
)
from .depth import select_depth
lazy from .normalization import has_synonym_key, normalize_tick_json

VERSION = 1

Odds = Annotated[float, Meta(gt=1, le=MAX_ODDS)]
Size = Annotated[float, Meta(ge=0, le=MAX_SIZE)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Minute = Annotated[float, Meta(ge=0, le=MAX_MINUTE)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_TIMESTAMP)]
Time = Seconds | datetime | None


class WireMatch(Struct, omit_defaults=True):
    home: str = "Home"
    away: str = "Away"
    sport: str = "football"
    kickoff: Time = None
    league: str = ""
    provenance: str = ""


class WireQuote(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    selection: str
    line: float | None = None
    basis: Basis | UnsetType | None = UNSET  # omitted: the sport's default; null: unknown
    back: Odds | None = None
    lay: Odds | None = None
    price: Odds | None = None
    back_size: Size | None = None
    lay_size: Size | None = None
    time: Time = None
    back_depth: tuple[tuple[Odds, Size], ...] = ()
    lay_depth: tuple[tuple[Odds, Size], ...] = ()


class WireBook(Struct, omit_defaults=True, kw_only=True):
    id: int | None = None  # referenced by the deltas in a recording's later lines
    venue: str = ""
    market: Market
    part: str = ""
    status: BookStatus = "open"
    time: Time = None
    delayed: bool = False
    commission: Fraction | None = None
    fee: Fraction = 0.0
    fee_exponent: Annotated[float, Meta(ge=0, le=MAX_FEE_EXPONENT)] | UnsetType = UNSET  # omitted: 1
    currency: str = ""
    quotes: list[WireQuote] = []


class WireEvent(Struct, omit_defaults=True):
    kind: EventKind
    team: Team | None = None
    minute: Minute | None = None
    inferred: bool = False


class TickFields(Struct, omit_defaults=True):
    """The fields of a tick except its books, which a recording stores as deltas."""

    time: Time = None
    score: tuple[int, int] | None = None
    minute: Minute | None = None
    period: Annotated[int, Meta(ge=0, le=MAX_PERIOD)] | None = None
    phase: Phase | None = None
    in_play: bool | None = None
    events: Annotated[list[WireEvent], Meta(max_length=MAX_EVENTS)] = []
    label: str = ""


class WireTick(TickFields):
    books: list[WireBook] = []


class WireReply(WireTick):
    """A feed's reply: the match, and either a list of ticks or the fields of just one."""

    matchvol: int = VERSION
    match: WireMatch | None = None
    ticks: list[WireTick] | None = None


encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook converts numpy's floats
_clean_cached = lru_cache(maxsize=4096)(clean_text)


def encode_match(match: Match) -> bytes:
    """Return the header line of a recording, without a newline."""
    return encode({"matchvol": VERSION, "match": _to_wire_match(match)})


def encode_reply(match: Match, ticks: Iterable[Tick]) -> bytes:
    return encode(
        {"matchvol": VERSION, "match": _to_wire_match(match), "ticks": list(map(_to_wire_tick, ticks))}
    )


def decode_match(data: bytes | str) -> Match:
    match, _ = decode_reply(data)
    if match is None:
        raise InputError("not valid tick JSON: expected the key match")
    return match


def decode_tick(data: bytes | str, match: Match) -> Tick:
    """Raise `InputError`, naming the field, for an invalid value."""
    return _read_wire_tick(decode_json(data, WireTick), match)


def decode_reply(data: bytes | str, match: Match | None = None) -> tuple[Match | None, list[Tick]]:
    """Return the match in `data`, which defaults to `match`, and its ticks."""
    reply = decode_json(data, WireReply)
    validate_version(reply.matchvol)
    match = read_match(reply.match) if reply.match else match
    ticks = reply.ticks if reply.ticks is not None else [reply] if reply.books or reply.time else []
    if match is None and reply.ticks is None and not ticks:
        raise InputError("not valid tick JSON: expected the key match, ticks or books")
    return match, [_read_wire_tick(tick, match or Match()) for tick in ticks]


def decode_json[T](data: bytes | str, target_type: type[T]) -> T:
    """Decode canonical tick JSON directly, and any other spelling of it after normalizing it."""
    try:
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode(data, type=target_type, strict=False)  # `1.0` goals, odds of `"2.5"`
            if getattr(value, "n", None) or not has_synonym_key(data):  # a recording's lines are canonical
                return value
        return msgspec.convert(normalize_tick_json(data), target_type, strict=False)
    except (ValueError, OverflowError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not valid tick JSON: {clean_text(str(error))}") from None


def validate_version(version: int) -> None:
    if version > VERSION:
        raise LimitExceededError(f"format version {version} is above {VERSION}, and needs a newer matchvol")


def _to_wire_match(match: Match) -> WireMatch:
    return WireMatch(match.home, match.away, match.sport.name, match.kickoff, match.league, match.provenance)


def _to_wire_tick(tick: Tick) -> WireTick:
    wire_tick = copy_tick_fields(tick, WireTick)
    wire_tick.books = list(map(to_wire_book, tick.books))
    return wire_tick


def copy_tick_fields[T: TickFields](tick: Tick, target_type: type[T]) -> T:
    events = [WireEvent(event.kind, event.team, event.minute, event.inferred) for event in tick.events]
    score = tick.score and (int(tick.score[0]), int(tick.score[1]))
    return target_type(
        tick.time, score, tick.minute, tick.period, tick.phase, tick.in_play, events, tick.label
    )


def to_wire_book(book: Book, book_id: int | None = None) -> WireBook:
    """A book with an id is for a recording, which stores depth separately."""
    return WireBook(
        id=book_id,
        venue=book.venue,
        market=book.market,
        part=book.part,
        status=book.status,
        time=book.time,
        delayed=book.delayed,
        commission=book.commission,
        fee=book.fee,
        fee_exponent=UNSET if book.fee_exponent == 1 else book.fee_exponent,
        currency=book.currency,
        quotes=[_to_wire_quote(quote, has_depth=book_id is None) for quote in book.quotes],
    )


def _to_wire_quote(quote: Quote, *, has_depth: bool) -> WireQuote:
    bet = quote.bet
    basis = bet.basis if bet.basis or bet.market is Market.HANDICAP else UNSET
    prices = quote.back, quote.lay, quote.price, quote.back_size, quote.lay_size
    depths = (quote.back_depth, quote.lay_depth) if has_depth else ((), ())
    return WireQuote(bet.pick, bet.line, basis, *prices, quote.time, *depths)


def read_match(match: WireMatch) -> Match:
    names = clean_text(match.home) or "Home", clean_text(match.away) or "Away"
    provenance = " ".join(clean_text(word) for word in match.provenance[:2000].split())  # longer than a name
    return Match(
        *names, parse_sport(match.sport), to_timestamp(match.kickoff), _clean_cached(match.league), provenance
    )


def _read_wire_tick(tick: WireTick, match: Match) -> Tick:
    return read_tick(tick, tuple(read_book(book, match) for book in tick.books), match)


def read_tick(tick: TickFields, books: tuple[Book, ...], match: Match) -> Tick:
    validate_quote_count(sum([len(book.quotes) or 1 for book in books]))
    return Tick(
        to_timestamp(tick.time),
        books,
        tick.score and validate_score(tick.score, match.sport),
        tick.minute,
        tick.period,
        tick.phase,
        tick.in_play,
        tuple([Event(event.kind, event.team, event.minute, event.inferred) for event in tick.events]),
        _clean_cached(tick.label),
    )


def read_book(book: WireBook, match: Match) -> Book:
    validate_quote_count(len(book.quotes))
    quotes = [
        Quote(
            read_bet(book.market, quote.selection, quote.line, quote.basis, match),
            quote.back,
            quote.lay,
            quote.price,
            quote.back_size,
            quote.lay_size,
            to_timestamp(quote.time),
            quote.back_depth and select_depth(quote.back_depth, quote.back, is_lay=False),
            quote.lay_depth and select_depth(quote.lay_depth, quote.lay, is_lay=True),
        )
        for quote in book.quotes
    ]
    fee_exponent = 1.0 if book.fee_exponent is UNSET else book.fee_exponent
    terms = book.status, to_timestamp(book.time), book.delayed, book.commission, book.fee, fee_exponent
    return Book(
        _clean_cached(book.venue),
        book.market,
        tuple(quotes),
        _clean_cached(book.part),
        *terms,
        _clean_cached(book.currency),
    )


@lru_cache(maxsize=4096)
def read_bet(
    market: Market, selection: str, line: float | None, basis: Basis | UnsetType | None, match: Match
) -> Bet:
    # The format's keywords take precedence, even over a team named Away.
    bet = parse_selection(market, selection, Match(sport=match.sport), line) or parse_selection(
        market, selection, match, line
    )
    if bet is None:
        raise InputError(f"expected a selection of {market}, got {quote_text(selection)}")
    return bet if basis is UNSET else replace(bet, basis=basis)


def to_timestamp(time: float | datetime | None) -> float | None:
    if not isinstance(time, datetime):
        return time
    return validate_timestamp(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
