"""Parsing and formatting a typed bet, such as `back draw 3.4 50` or `buy 100 Arsenal at 40c on kalshi`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...model.bets import Bet, Market, Score, include_overtime
from ...model.errors import InputError
from ...model.odds import parse_odds
from ...model.options import Options
from ...model.quotes.store import STANDARD_SCORE_GRID
from ...model.snapshot import Costs, Side, Snapshot
from ...model.sports import Sport
from ...model.ticks import Match
from ...model.trading.currency import CURRENCY_SYMBOLS, find_venue_currency, list_quoted_currencies
from ...model.trading.offers import compute_fee, find_costs, find_sole_venue
from ...model.trading.position import Placement, Trade, build_trade
from .markets import get_winner_market, parse_market
from .selections import parse_selection
from .text import clean_text, quote_text

MIN_AMOUNT, MAX_AMOUNT = 0.01, 1e9
MAX_TYPED_ODDS = 1e6

_SIDES: frozendict[str, Side] = frozendict(back="back", buy="back", lay="lay", sell="lay")
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+"
_AMOUNT = re.compile(rf"([$£€])?({_NUMBER}) ?(shares?|contracts?|sh)?", re.I)
_CLAUSE = re.compile(r" (on|commission|fee|from|currency)(?: |$)", re.I)
_ORDER_END = re.compile(rf"\S*(?:\d\S*|shares?|contracts?|sh)(?={_CLAUSE.pattern})", re.I)
_SELECTION_THEN_AMOUNT = re.compile(
    r"(.+?) (?:at |@ ?)?(\S+) (?:for )?(\S+(?: (?:shares?|contracts?|sh))?)", re.I
)
_SHARES_THEN_SELECTION = re.compile(
    rf"({_NUMBER}) (?:(?:shares?|contracts?) (?:of )?)?(.+?) (?:at |@ ?|(?=\S+[c¢]$))(\S+)", re.I
)
_UNNAMED_MARKETS = Market.TOTAL, Market.CORRECT_SCORE, Market.DOUBLE_CHANCE, Market.HANDICAP
_MARKET_PREFIXES = frozendict({Market.BOTH_SCORE: "btts ", Market.DRAW_NO_BET: "dnb "})


class Amount(NamedTuple):
    value: float
    is_shares: bool
    symbol: str = ""  # of a currency


def parse_trade(
    text: str,
    snapshot: Snapshot,
    options: Options,
    *,
    costs: Costs | None = None,
    placement: Placement | None = None,
) -> Trade:
    """Raise `InputError` that quotes the invalid word.

    Costs in `text` take precedence over `costs`, and that over the venue's. `placement` defaults to now.
    A new bet that names no venue is at the only one that offers it, if there is just one.
    """
    text = clean_text(text)
    end = found.end() if (found := _ORDER_END.search(text)) else len(text)  # a team's name may contain "on"
    head, parts = text[:end], _CLAUSE.split(text[end:])[1:]
    clauses = {keyword.lower(): value for keyword, value in zip(parts[::2], parts[1::2], strict=True)}
    if len(clauses) < len(keywords := [keyword.lower() for keyword in parts[::2]]):
        raise InputError(f"expected {quote_text(max(keywords, key=keywords.count))} only once")
    if empty := [keyword for keyword, value in clauses.items() if not value]:
        raise InputError(f"expected a value after {quote_text(empty[0])}")
    if found := re.search(r"\S+%", clauses.get("on", "")):
        raise InputError(f"expected 'commission {found[0]}' after the venue, got {quote_text(found[0])}")
    side, selection, odds, amount = _parse_order(head)
    stake, is_new = amount.value / odds if amount.is_shares else amount.value, placement is None
    found = re.fullmatch(r"(?i)(?:no|not) (.+)", selection)
    if found and not _list_candidate_bets(
        selection, snapshot.match
    ):  # a No contract is the other side of Yes
        side, selection = "lay" if side == "back" else "back", found[1]
        odds, stake = odds / (odds - 1), stake * (odds - 1)
    bet = parse_bet(selection, snapshot.match, snapshot.quotes.layout.bets)
    if "from" in clauses or (bet.basis == "rest" and not placement):
        score = _parse_start_score(clauses.get("from"), bet, snapshot)
        placement = (placement or Placement.from_snapshot(snapshot))._replace(score=score)
        bet = replace(bet, basis="rest")
    venue = clauses.get("on")
    if venue is None and is_new:
        needs_exchange = "commission" in clauses or bool(costs and costs.commission)
        venue = find_sole_venue(bet.market, snapshot, needs_exchange)
    costs = costs or (Costs() if venue is None else find_costs(venue, bet.market, snapshot, options))
    default_currency = find_venue_currency(venue or "", snapshot, options) if is_new else ""
    currency = parse_currency(clauses.get("currency", amount.symbol), default_currency)
    if is_new and not currency and (quoted := sorted(list_quoted_currencies(snapshot))):
        raise InputError(f"the prices are in {' and '.join(quoted)}; expected 'on VENUE' or 'currency CODE'")
    commission = parse_commission(clauses["commission"]) if "commission" in clauses else costs.commission
    fee = _parse_fee(clauses["fee"]) if "fee" in clauses else compute_fee(costs, odds, stake)
    placement = placement or Placement.from_snapshot(snapshot)
    terms = venue or "", bet, side, odds, stake, placement
    return build_trade(*terms, commission=commission, fee=fee, currency=currency)


def format_trade_text(trade: Trade, sport: Sport) -> str:
    """Return text from which `parse_trade` builds `trade` again, to eight significant digits."""
    cents = 100 / trade.odds
    is_contract = abs(cents - round(cents, 2)) < 1e-9 and abs(trade.odds - round(trade.odds, 3)) > 1e-9
    order = (
        f"{cents:.8g}c {trade.shares:.8g} shares" if is_contract else f"{trade.odds:.8g} {trade.stake:.8g}"
    )
    clauses = {
        "from": "{}-{}".format(*trade.score) * (trade.bet.basis == "rest"),
        "on": trade.venue,
        "commission": f"{100 * trade.total_commission:.8g}%" * bool(trade.total_commission or trade.venue),
        "fee": f"{round(trade.fee, 6):.8g}" * bool(trade.fee or trade.venue),
        "currency": trade.currency,
    }
    suffix = "".join(f" {keyword} {value}" for keyword, value in clauses.items() if value)
    return f"{trade.side} {format_bet_text(trade.bet, sport).removesuffix(' rest')} {order}{suffix}"


def parse_bet(text: str, match: Match, quoted_bets: Sequence[Bet] = ()) -> Bet:
    """Parse a selection, with or without its market's name. `quoted_bets` resolves an ambiguous one."""
    selection = re.sub(r"(?i) \(?rest\)?$", "", text := clean_text(text))
    candidates = _list_candidate_bets(selection, match)
    bets = [include_overtime(bet, match.sport) for bet in candidates if _can_settle(bet, match)]
    if selection != text:
        bets = [replace(bet, basis="rest") for bet in bets if bet.market is Market.HANDICAP]
    if not bets:
        examples = "draw, over 2.5, 2-1, home -0.5" if match.sport.has_score_grid else "over 44.5, home -3.5"
        raise InputError(f"unknown selection {quote_text(text)}; expected a team, or one like {examples}")
    quoted = {replace(bet, listed=frozenset()): bet for bet in reversed(quoted_bets)}
    bet = next((quoted[bet] for bet in bets if bet in quoted), bets[0])
    is_other_score = bet.market is Market.CORRECT_SCORE and not bet.exact_score
    return replace(bet, listed=bet.listed or STANDARD_SCORE_GRID) if is_other_score else bet


def format_bet_text(bet: Bet, sport: Sport) -> str:
    """The inverse of `parse_bet`."""
    needs_name = bet.market is Market.MATCH_ODDS and get_winner_market(sport, has_draw=False) != bet.market
    prefix = "1x2 " if needs_name else _MARKET_PREFIXES.get(bet.market, "")
    return f"{prefix}{bet.selection}{' rest' * (bet.basis == 'rest')}"


def parse_amount(text: str, *, is_shares: bool = False) -> Amount:
    """Parse `50`, `£1,200` or `100 shares`. `is_shares` applies to a number with no unit."""
    if not (found := _AMOUNT.fullmatch(text.strip())) or (found[1] and found[3]):
        raise InputError(f"expected a stake such as 50 or 100 shares, got {quote_text(text)}")
    if not MIN_AMOUNT <= (value := float(found[2].replace(",", ""))) <= MAX_AMOUNT:
        raise InputError(f"expected a stake from {MIN_AMOUNT} to {MAX_AMOUNT:,.0f}, got {quote_text(text)}")
    return Amount(value, bool(found[3]) or (is_shares and not found[1]), found[1] or "")


def parse_currency(text: str, default: str) -> str:
    """Parse a symbol or an ISO 4217 code. `$` is `default` if that is a dollar, such as AUD."""
    if not text or (text == "$" and default.endswith("D")):
        return default
    code = next((code for code, symbol in CURRENCY_SYMBOLS.items() if symbol == text), text.upper())
    if not re.fullmatch(r"[A-Z]{3}", code):
        raise InputError(f"expected a currency code such as GBP, got {quote_text(text)}")
    return code


def parse_commission(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%)?", text)
    if not found or (rate := float(found[1]) / (100 if found[2] else 1)) >= 1:
        raise InputError(f"expected a commission such as 2% or 0.02, got {quote_text(text)}")
    return rate


def _parse_order(text: str) -> tuple[Side, str, float, Amount]:
    """Return the side, the selection's text, the decimal odds and the amount."""
    verb, _, order = text.partition(" ")
    if not (side := _SIDES.get(verb.lower())):
        raise InputError(f"expected back, lay, buy or sell as the first word, got {quote_text(verb)}")
    counts_shares = verb.lower() != side
    if counts_shares and (found := _SHARES_THEN_SELECTION.fullmatch(order)):
        amount_text, selection, odds_text = found.groups()
    elif found := _SELECTION_THEN_AMOUNT.fullmatch(order):
        selection, odds_text, amount_text = found.groups()
    else:
        raise InputError(f"expected a selection, odds and a stake after {verb}, got {quote_text(order)}")
    odds, amount = parse_odds(odds_text), parse_amount(amount_text, is_shares=counts_shares)
    if odds is None or odds > MAX_TYPED_ODDS:
        raise InputError(f"expected odds up to {MAX_TYPED_ODDS:,.0f}, got {quote_text(odds_text)}")
    return side, selection, odds, amount


def _list_candidate_bets(text: str, match: Match) -> list[Bet]:
    """Return the bets that `text` may denote, the most usual first."""
    words, winner = text.split(), get_winner_market(match.sport, has_draw=False) or Market.MATCH_ODDS
    candidates = [
        (market, text) for market in (winner, Market.MATCH_ODDS, Market.MONEYLINE, *_UNNAMED_MARKETS)
    ]
    if parse_market(text, match.sport) is Market.BOTH_SCORE:
        candidates.append((Market.BOTH_SCORE, "yes"))
    for index in range(1, len(words)):
        left, right = " ".join(words[:index]), " ".join(words[index:])
        for name, selection in ((left, right), (right, left)):
            if market := Market.CORRECT_SCORE if name.lower() == "score" else parse_market(name, match.sport):
                candidates.append((market, selection))
    bets: list[Bet] = []
    errors = []
    for market, selection in candidates:
        try:
            bets += filter(None, [parse_selection(market, selection, match, None, "full")])
        except InputError as error:
            errors.append(error)
    if errors and not bets:
        raise errors[0]
    return bets


def _can_settle(bet: Bet, match: Match) -> bool:
    """A sport without a score grid has no draw, and no market on exact scores."""
    margin_markets = Market.MATCH_ODDS, Market.MONEYLINE, Market.HANDICAP, Market.TOTAL
    return match.sport.has_score_grid or (bet.market in margin_markets and bet.pick != "draw")


def _parse_start_score(text: str | None, bet: Bet, snapshot: Snapshot) -> Score:
    """Return the score from which a handicap counts: that in `text`, or else the current one."""
    if bet.market is not Market.HANDICAP:
        raise InputError(f"'from' applies only to a handicap, got {quote_text(bet.selection)}")
    if text is None and snapshot.state.score and snapshot.state.is_score_certain:
        return snapshot.state.score
    if not (found := re.fullmatch(r"(\d{1,3})[-–:](\d{1,3})", text or "")):
        raise InputError(
            f"expected the handicap's start score, as in 'from 1-0', got {quote_text(text or '')}"
        )
    return int(found[1]), int(found[2])


def _parse_fee(text: str) -> float:
    if not (found := re.fullmatch(rf"[$£€]?({_NUMBER})", text)) or len(text) > 15:
        raise InputError(f"expected a fee in money, such as 1.20, got {quote_text(text)}")
    return float(found[1].replace(",", ""))
