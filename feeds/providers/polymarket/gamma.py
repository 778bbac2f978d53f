"""Gamma, Polymarket's catalogue: maps each event to a match, and each token to a bet."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Raw, Struct

from ....model.bets import DRAW, Bet, Market
from ....model.sports import FOOTBALL, Sport
from ....model.ticks import BookStatus, Match, Phase
from ...names.leagues import LEAGUES_BY_CODE
from ...names.teams import resolve_team_name
from ...transport.decoding import CamelCaseStruct, decode_valid_items, try_decode_json
from ..listing import Listing
from ..parsing import build_match, parse_number, parse_timestamp, try_parse_bet

DEFAULT_FEE_RATE = 0.05  # for a market that charges a fee and gives no valid rate
MATCH_SLUG = re.compile(r"[a-z0-9]+-[a-z0-9-]+-\d{4}-\d\d-\d\d")

_TEAM_SEPARATOR = re.compile(r" (?:vs?\.?|@) ")
_EXACT_SCORE_TITLE = re.compile(r"(.{1,80}) (\d+ - \d+) (.+)")
_SIDE_MARKET = re.compile(r"\b(half|halftime|[12]h|quarter|[1-4]q|corners?|cards?|props?|extra)\b", re.I)
PHASES_BY_PERIOD = {"FT": Phase.FULL_TIME, "VFT": Phase.FULL_TIME, "HT": Phase.BREAK}
PHASES_BY_PERIOD |= dict.fromkeys(("POST", "PST", "CAN"), Phase.POSTPONED)


class GammaLeague(CamelCaseStruct, frozen=True):
    sport: str  # the league's code
    series: str | int | None = None
    ordering: str | None = None  # the side that titles name first
    name: str | None = None

    @property
    def series_ids(self) -> list[str]:
        return str(self.series or "").replace(",", " ").split()


class GammaTeam(CamelCaseStruct, frozen=True):
    name: str | None = None
    ordering: str | None = None


class GammaTag(CamelCaseStruct, frozen=True):
    slug: str | None = None


class FeeSchedule(CamelCaseStruct, frozen=True):
    rate: float | None = None
    exponent: float | None = None


class GammaMarket(CamelCaseStruct, frozen=True):
    sports_market_type: str
    outcomes: str | list[str]  # a list may be JSON inside a string
    version: str | None = None  # absent in responses that predate v2
    clob_token_ids: str | list[str] | None = None
    position_ids: str | list[str] | None = None
    question: str | None = None
    group_item_title: str | None = None
    line: float | None = None
    closed: bool | None = None
    accepting_orders: bool | None = None
    fees_enabled: bool | None = None
    fee_schedule: FeeSchedule | None = None

    @property
    def token_ids(self) -> list[str]:
        """Both id fields may be filled, but only that of `version` names the order books."""
        ids_by_version = {"v1": self.clob_token_ids, "v2": self.position_ids}
        return _decode_list(ids_by_version.get(self.version or "v1") or [])


class GammaEvent(CamelCaseStruct, frozen=True):
    id: str | int
    slug: str
    title: str | None = None
    game_id: str | int | None = None  # identifies the match on the sports socket
    parent_event_id: str | int | None = None
    start_time: str | None = None  # the kick-off; `startDate` is when the event was created
    teams: list[GammaTeam] | None = None
    tags: list[GammaTag] | None = None
    sport: GammaLeague | str | None = None
    live: bool | None = None
    ended: bool | None = None
    closed: bool | None = None
    period: str | None = None
    markets: list[Raw] | None = None

    @property
    def phase(self) -> Phase | None:
        """Cached for up to five minutes. So is the event's score, which is therefore not read."""
        if phase := PHASES_BY_PERIOD.get(self.period or ""):
            return phase
        return Phase.FULL_TIME if self.ended or self.closed else Phase.PLAYING if self.live else None


class EventPage(Struct):
    events: list[Raw] | None
    next_cursor: str | None = None


class Contract(NamedTuple):
    """A token that pays 1 if `bet` wins."""

    token_id: str
    bet: Bet
    status: BookStatus
    fee_rate: float
    fee_exponent: float


def build_listing(event: GammaEvent, feed: str, gamma_league: GammaLeague | None) -> Listing | None:
    """Return None unless `event` is the parent event of a match in a supported sport."""
    if event.parent_event_id or ((slug := MATCH_SLUG.match(event.slug)) and slug[0] != event.slug):
        return None
    prefix = event.slug.partition("-")[0]
    gamma_league = event.sport if isinstance(event.sport, GammaLeague) else gamma_league or GammaLeague("")
    league = LEAGUES_BY_CODE.get(prefix) or LEAGUES_BY_CODE.get(gamma_league.sport)
    if not league and all(tag.slug != "soccer" for tag in event.tags or ()):
        return None
    sport = league.sport if league else FOOTBALL
    teams, kickoff = _parse_teams(event, sport, gamma_league.ordering), parse_timestamp(event.start_time)
    if not teams or not kickoff:
        return None
    match = build_match(
        *teams, sport, kickoff, league.name if league else gamma_league.name or prefix.upper()
    )
    return Listing(feed, event.slug, match, league.code if league else "", event.phase)


def _parse_teams(event: GammaEvent, sport: Sport, first_side: str | None) -> tuple[str, str] | None:
    """Return (home, away), from `event.teams` or else from the title."""
    names_by_side = {team.ordering: team.name for team in event.teams or ()}
    if (home := names_by_side.get("home")) and (away := names_by_side.get("away")):
        return home, away
    title = (event.title or "").rpartition(": ")[2]
    if len(names := _TEAM_SEPARATOR.split(title)) != 2 or " - " in title:
        return None
    is_away_first = " @ " in title or first_side == "away" or (first_side != "home" and sport != FOOTBALL)
    return (names[1], names[0]) if is_away_first else (names[0], names[1])


def build_contracts(parent: GammaEvent, events: Iterable[GammaEvent], match: Match) -> list[Contract]:
    """Return the full-match contracts of `parent` and of its children among `events`, most liquid first."""
    children = [
        event
        for event in events
        if (str(event.parent_event_id) == str(parent.id) or event.slug.startswith(f"{parent.slug}-"))
        and not _SIDE_MARKET.search(event.slug.removeprefix(parent.slug))
    ]
    contracts: dict[Bet, Contract] = {}
    for event in (parent, *children):
        for market in decode_valid_items(event.markets, GammaMarket):
            for contract in _parse_contracts(market, match):
                if contract.bet not in contracts or contracts[contract.bet].status == "closed":
                    contracts[contract.bet] = contract
    ranks = {Market.MATCH_ODDS: 0, Market.CORRECT_SCORE: 2}
    return sorted(contracts.values(), key=lambda contract: ranks.get(contract.bet.market, 1))


def _parse_contracts(market: GammaMarket, match: Match) -> Iterator[Contract]:
    outcomes, token_ids = _decode_list(market.outcomes), market.token_ids
    if len(outcomes) != len(token_ids) or _SIDE_MARKET.search(f"{market.question} {market.group_item_title}"):
        return
    status: BookStatus = "suspended" if market.accepting_orders is False else "open"
    schedule = market.fee_schedule or FeeSchedule()
    rate = 0.0 if market.fees_enabled is False else parse_number(schedule.rate, 0, 0.99)
    fee = DEFAULT_FEE_RATE if rate is None else rate, parse_number(schedule.exponent, 0, 10) or 1.0
    for index, (outcome, token_id) in enumerate(zip(outcomes, token_ids, strict=True)):
        if bet := _parse_bet(market, outcome, index, match):
            yield Contract(token_id, bet, "closed" if market.closed else status, *fee)


def _decode_list(values: str | list[str]) -> list[str]:
    return values if isinstance(values, list) else try_decode_json(values.encode(), list[str]) or []


def _parse_bet(market: GammaMarket, outcome: str, index: int, match: Match) -> Bet | None:
    is_yes, title, line = outcome.lower() == "yes", market.group_item_title or "", market.line
    match market.sports_market_type:
        case "moneyline" if outcome.lower() != "no":
            name = title if is_yes else outcome  # football has a Yes/No market for each result
            if name.lower().startswith("draw"):  # `Draw (A vs. B)`
                return DRAW
            return try_parse_bet(Market.MATCH_ODDS, resolve_team_name(name, match), match)
        case "spreads" if line is not None:  # `line` is the first outcome's, on the final score
            team = resolve_team_name(outcome, match)
            return try_parse_bet(Market.HANDICAP, team, match, -line if index else line, "full")
        case "totals":
            return try_parse_bet(Market.TOTAL, outcome, match, line)
        case "both_teams_to_score":
            return try_parse_bet(Market.BOTH_SCORE, outcome, match)
        case "soccer_exact_score" if is_yes:
            name = title.removeprefix("Exact Score: ")
            if parts := _EXACT_SCORE_TITLE.fullmatch(name):
                name = f"{resolve_team_name(parts[1], match)} {parts[2]} {resolve_team_name(parts[3], match)}"
            return try_parse_bet(Market.CORRECT_SCORE, name, match)
    return None
