"""The schema of Betfair's betting API, and its conversion to listings and books."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from msgspec import Meta

from ....model.bets import Bet
from ....model.sports import FOOTBALL, Sport
from ....model.ticks import Book, BookStatus, Match, Quote
from ...names.betfair import Runner, RunnerKey, map_runners_to_bets
from ...names.leagues import LEAGUES
from ...names.teams import parse_match_title
from ...names.text import clean_text
from ...transport.decoding import CamelCaseStruct
from ..listing import Listing
from ..parsing import build_match, parse_decimal_odds, parse_number, parse_timestamp

VENUE = "betfair"
_BOOK_STATUSES: dict[str, BookStatus] = {"OPEN": "open", "CLOSED": "closed"}
_LEAGUES_BY_NAME = {league.betfair: league for league in LEAGUES}


class AccountDetails(CamelCaseStruct, frozen=True):
    currency_code: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")]


class _Entity(CamelCaseStruct, frozen=True):
    id: str | int | None = None
    name: str | None = None
    open_date: str | None = None


class _MarketDescription(CamelCaseStruct, frozen=True):
    market_type: str | None = None
    market_base_rate: float | None = None  # commission, in percent


class _RunnerCatalogue(CamelCaseStruct, frozen=True):
    selection_id: int
    runner_name: str | None = None
    handicap: float | None = None
    sort_priority: int | None = None


class MarketCatalogue(CamelCaseStruct, frozen=True):
    market_id: str
    market_name: str | None = None
    market_start_time: str | None = None
    description: _MarketDescription = _MarketDescription()
    runners: tuple[_RunnerCatalogue, ...] = ()
    event: _Entity = _Entity()
    event_type: _Entity = _Entity()
    competition: _Entity = _Entity()


class _PriceSize(CamelCaseStruct, frozen=True):
    price: float
    size: float | None = None


class _ExchangePrices(CamelCaseStruct, frozen=True):
    available_to_back: list[_PriceSize] | None = None
    available_to_lay: list[_PriceSize] | None = None


class _RunnerBook(CamelCaseStruct, frozen=True):
    selection_id: int
    handicap: float | None = None
    status: str | None = None
    ex: _ExchangePrices | None = None


class MarketBook(CamelCaseStruct, frozen=True):
    market_id: str
    status: str = "OPEN"
    inplay: bool | None = None
    is_market_data_delayed: bool | None = None
    runners: tuple[_RunnerBook, ...] = ()


class MarketTerms(NamedTuple):
    bets: dict[RunnerKey, Bet]
    commission: float | None


def build_listing(entry: MarketCatalogue, sport: Sport) -> Listing | None:
    """Return None for other basketball and American football leagues, whose clocks differ."""
    teams, competition = parse_match_title(entry.event.name or ""), clean_text(entry.competition.name or "")
    league = _LEAGUES_BY_NAME.get(competition or sport.name.upper())
    if not teams or entry.event.id is None or (league.sport if league else FOOTBALL) != sport:
        return None
    kickoff = parse_timestamp(entry.market_start_time or entry.event.open_date)
    match = build_match(*teams, sport, kickoff, league.name if league else competition)
    return Listing(VENUE, str(entry.event.id), match, league.code if league else "")


def parse_market_terms(entry: MarketCatalogue, match: Match) -> MarketTerms | None:
    runners = [
        Runner(runner.selection_id, runner.runner_name or "", parse_number(runner.handicap, -500, 500) or 0.0)
        for runner in sorted(entry.runners, key=lambda runner: runner.sort_priority or 0)
    ]
    market_type = entry.description.market_type or entry.market_name or ""
    bets = map_runners_to_bets(market_type, runners, match, entry.event.name or "")
    percentage = parse_number(entry.description.market_base_rate, 0, 99)
    return MarketTerms(bets, percentage and percentage / 100) if bets else None


def build_book(book: MarketBook, terms: MarketTerms, currency: str) -> Book:
    prices = {(r.selection_id, r.handicap or 0.0): r.ex for r in book.runners if r.status in (None, "ACTIVE")}
    quotes = tuple(
        [_build_quote(bet, prices.get(key) or _ExchangePrices()) for key, bet in terms.bets.items()]
    )
    return Book(
        VENUE,
        quotes[0].bet.market,
        quotes,
        part=clean_text(book.market_id),
        status=_BOOK_STATUSES.get(book.status, "suspended"),
        delayed=bool(book.is_market_data_delayed),
        commission=terms.commission,
        currency=currency,
    )


def _build_quote(bet: Bet, prices: _ExchangePrices) -> Quote:
    back, back_size = _find_best_offer(prices.available_to_back, max)
    lay, lay_size = _find_best_offer(prices.available_to_lay, min)
    return Quote(bet, back, lay, None, back_size, lay_size)


def _find_best_offer(
    offers: list[_PriceSize] | None, select: Callable[..., _PriceSize | None]
) -> tuple[float | None, float | None]:
    valid_offers = (offer for offer in offers or () if parse_decimal_odds(offer.price))
    best = select(valid_offers, key=lambda offer: offer.price, default=None)
    return (best.price, parse_number(best.size, 0, 1e12)) if best else (None, None)
