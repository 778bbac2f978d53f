"""Parsing the names of sports and markets.

A pattern must match the whole name, so `First Half Goals 2.5` is never parsed as a total.
"""

import re
from functools import lru_cache

from ...model.bets import Market
from ...model.errors import InputError
from ...model.sports import BASEBALL, FOOTBALL, HOCKEY, NBA, NFL, SPORTS, Sport
from .text import normalize_name, quote_text

_SPORT_PATTERNS = {
    FOOTBALL: r"(association )?football|soccer( .*)?|futbol|fussball|epl",
    NFL: r"(.* )?(nfl\d*|ncaaf|cfb|(american|am|us|college|ncaa) ?football|gridiron|super ?bowl)( .*)?"
    r"|national football league|kxnfl.*",
    NBA: r"(.* )?(w?nba\d*|ncaab|euroleague|basketball)( .*)?|kxnba.*",
    HOCKEY: r"(.* )?(nhl|ice ?hockey)( .*)?|hockey|national hockey league",
    BASEBALL: r"(.* )?(mlb|baseball)( .*)?",
}

_WHOLE_MATCH = r"(?:full ?time|ft|match|game|final|90 ?min(?:ute)?s?|regular time|regulation)"
_LINE = r"(?: ?\d+(?: \d+)?)?"  # `2.5` is normalized to `2 5`
_ALTERNATE = r"(?:alt |alternate |alternative )?"
_OVER_UNDER = r"(?:over ?under|under over|o ?u)"
_GOALS = r"(?: goals?| points| runs)?"
_MARKET_PATTERNS = {
    Market.MATCH_ODDS: r"(?:rt )?(?:match ?odds(?: 90)?|1 ?x ?2|result(?: 1x2)?|ftr|winner|match betting"
    r"|win draw win|wdw|3 ?way|three way|home draw away|full ?time"
    r"|(?:3 way )?(?:money ?line|h2h)(?: 3 way)?|ml|head to head)",
    Market.CORRECT_SCORE: r"(?:correct|exact|final) ?scores?|cs",
    Market.TOTAL: rf"{_ALTERNATE}(?:asian |combined )?(?:(?:totals?{_GOALS}|goals)(?: {_OVER_UNDER})?"
    rf"|{_OVER_UNDER}(?: line)?|goal ?lines?|totalgoals){_GOALS}{_LINE}{_GOALS}",
    Market.HANDICAP: rf"{_ALTERNATE}(?:(?:asian ?|2 way )?handicaps?|ah|(?:point )?spreads?"
    rf"|(?:puck|run) ?line){_LINE}",
    Market.BOTH_SCORE: r"both (?:teams )?(?:to )?score|btts|bts|gg ng",
    Market.DRAW_NO_BET: r"(?:draw|tie) no bet|dnb",
    Market.DOUBLE_CHANCE: r"double chance|dc",
}
_TWO_WAY = r"money ?line|ml|h2h|head to head"


def find_sport(name: str) -> Sport | None:
    """Return the sport that `name` denotes, as a sport, a service's key or a league."""
    if not (normalized := normalize_name(name)):
        return None
    return next(
        (sport for sport, pattern in _SPORT_PATTERNS.items() if re.fullmatch(pattern, normalized)), None
    )


def parse_sport(name: str) -> Sport:
    if sport := find_sport(name):
        return sport
    raise InputError(f"expected one of the sports {', '.join(SPORTS)}, got {quote_text(name)}")


@lru_cache(maxsize=1024)
def split_market_name(name: str) -> tuple[str, str]:
    """Separate a market's name from its side, as in `h2h_lay`, and from a prefix like `Ajax vs. PSV: `."""
    name = re.sub(r"(?i)^[^:]+ (?:vs?\.?|@) [^:]+: ", "", name.strip())
    found = re.search(r"(?i)^(back|lay)[\W_]+|(?:[\W_]+|(?-i:(?<=[a-z\d])(?=[BL])))(back|lay)\W*$", name)
    return (name.replace(found[0], "", 1), (found[1] or found[2]).lower()) if found else (name, "")


@lru_cache(maxsize=1024)
def parse_market(name: str, sport: Sport = FOOTBALL) -> Market | None:
    """Return None for an unsupported market, such as a half, corners, scorers or a team total."""
    normalized = normalize_name(name)
    for market, pattern in _MARKET_PATTERNS.items():
        if re.fullmatch(rf"(?:{_WHOLE_MATCH} )?(?:{pattern})(?: {_WHOLE_MATCH})?", normalized):
            is_two_way = market is Market.MATCH_ODDS and re.fullmatch(_TWO_WAY, normalized)
            return get_winner_market(sport, has_draw=False) if is_two_way else market
    return None


def get_winner_market(sport: Sport, *, has_draw: bool) -> Market | None:
    """Return the market on the winner. Outside football, a market with a draw excludes overtime."""
    if not sport.has_score_grid:
        return None if has_draw else Market.MATCH_ODDS
    return Market.MATCH_ODDS if has_draw or sport.can_draw else Market.MONEYLINE
