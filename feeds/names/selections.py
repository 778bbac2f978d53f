"""Parsing a selection's name into a bet."""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from ...model.bets import Basis, Bet, Market
from ...model.errors import InputError
from ...model.sports import FOOTBALL
from ...model.ticks import Match
from ..validation import MAX_LINE, validate_score
from .teams import is_draw, parse_team
from .text import fold_text, normalize_name, quote_text

_NUMBER = r"[+-]? ?\d+(?:[.,]\d+)?"
_LINE = rf"{_NUMBER}(?: ?[,/&] ?{_NUMBER})?|pk|pick|level"  # `-0.5, -1` is the quarter line between them
_UNIT = r"(?: ?(?:goals?|points?|pts|runs?))?"
_SCORE = r"(\d{1,9}) ?[-:] ?(\d{1,9})(?::00)?"  # a spreadsheet saves 2:1 as 02:01:00
_RESULTS = ("home", "draw", "away")
_BOTH_SCORE_PICKS = {"yes": "yes", "y": "yes", "gg": "yes", "no": "no", "n": "no", "ng": "no"}


@lru_cache(maxsize=4096)
def parse_selection(
    market: Market, selection: str, match: Match, line: float | None = None, basis: Basis | None = None
) -> Bet | None:
    """Return None if `selection` is not in `market`. `line` applies if `selection` does not include one.

    Raise `InputError` for a missing or invalid line or score.
    """
    bet = _PARSERS[market](market, fold_text(selection), match)
    if bet is None or market not in (Market.TOTAL, Market.HANDICAP):
        return bet
    if bet.line is not None:
        line = bet.line
    if line is None:
        raise InputError(f"the {market} selection {quote_text(selection)} has no line; expected one like 2.5")
    if not abs(line) <= MAX_LINE or line % 0.25 or (market is Market.TOTAL and line < 0):
        raise InputError(f"{line:g} is not a {market} line; expected a multiple of 0.25 up to {MAX_LINE}")
    if market is Market.TOTAL:
        return replace(bet, line=line + 0.0)
    return replace(bet, line=line + 0.0, basis=basis or (None if match.sport.has_score_grid else "full"))


def parse_line(text: str) -> float:
    folded = fold_text(text)
    if not re.fullmatch(_LINE, folded):
        raise InputError(f"expected a line like 2.5 or -0.25, got {quote_text(text)}")
    if folded.isalpha():
        return 0.0
    # With a decimal point present, a comma can only separate the halves of a split line.
    halves = re.split(r"[/&,]" if "." in folded else r"[/&]|,(?=[ +-])", folded)
    lines = [float(half.replace(" ", "").replace(",", ".")) for half in halves]
    if len(lines) == 2 and folded.startswith("-"):
        lines[1] = -abs(lines[1]) if "+" not in folded else lines[1]  # -0.5/1 has one sign for both
    if max(lines) - min(lines) not in (0, 0.5):
        raise InputError(f"expected the halves of a split line to be 0.5 apart, got {quote_text(text)}")
    return sum(lines) / len(lines)


def parse_market_line(market_name: str, match: Match) -> float | None:
    """Return the line in `OVER_UNDER_25`, or the home team's line in `Asian Handicap -0.5`."""
    folded = fold_text(market_name)
    if match.sport.has_score_grid and (found := re.search(r"[a-z][_ ]?(\d+)_?5$", folded)):
        return int(found[1]) + 0.5
    found = re.search(rf"[a-z (_]({_NUMBER})\)?{_UNIT}$", folded)
    return parse_line(found[1]) if found else None


def _parse_result(name: str, match: Match) -> str | None:
    return parse_team(name, match) or ("draw" if is_draw(name) else None)


def _parse_winner(market: Market, name: str, match: Match) -> Bet | None:
    pick = _parse_result(name, match) if market is Market.MATCH_ODDS else parse_team(name, match)
    return Bet(market, pick) if pick else None


def _parse_correct_score(market: Market, name: str, match: Match) -> Bet | None:
    if found := re.fullmatch(rf"(?:(.*?) )??{_SCORE}(?: (.*))?", name):
        home, away = validate_score((int(found[2]), int(found[3])), FOOTBALL)
        teams = [_parse_result(part, match) for part in (found[1], found[4]) if part]
        if teams in ([], ["home", "away"]) or (teams == ["draw"] and home == away):
            return Bet.from_score(home, away)
        if teams == ["away", "home"] or (teams == ["away"] and home != away):
            return Bet.from_score(away, home) if len(teams) == 2 else Bet.from_score(*sorted((home, away)))
        return Bet.from_score(home, away) if teams == ["home"] and home > away else None
    found = re.fullmatch(
        r"(?:any |all )?(?:others?|unquoted|aos)(?: score| result)?(?: (.+))?", normalize_name(name)
    )
    if found and found[1]:
        result = _parse_result(found[1], match)
        return Bet(market, f"other {result}") if result else None
    return Bet(market, "other") if found else None


def _parse_total(market: Market, name: str, match: Match) -> Bet | None:
    if found := re.fullmatch(rf"(over|under|o|u|>|<)[ _]?\(?({_LINE})?\)?{_UNIT}", name):
        pick = "over" if found[1][0] in "o>" else "under"
        return Bet(market, pick, parse_line(found[2]) if found[2] else None)
    if found := re.fullmatch(rf"(\d+){_UNIT} ?(or more|\+|or less|or fewer){_UNIT}", name):
        count = float(found[1])
        is_over = found[2] in ("or more", "+")
        return Bet(market, "over", count - 0.5) if is_over else Bet(market, "under", count + 0.5)
    return None


def _parse_handicap(market: Market, name: str, match: Match) -> Bet | None:
    found = re.fullmatch(rf"(.+?)(?: \(?|\(|(?=[+-]))({_LINE})\)?", name)
    if not found or normalize_name(name) in (normalize_name(match.home), normalize_name(match.away)):
        return _parse_winner(market, name, match)
    # The number in `Mainz 05` or `Hannover 96` is not a line.
    is_year = match.sport.has_score_grid and re.fullmatch(r"\d{2,4}", found[2])
    team = parse_team(found[1], match)
    return Bet(market, team, None if is_year else parse_line(found[2])) if team else None


def _parse_both_score(market: Market, name: str, match: Match) -> Bet | None:
    pick = _BOTH_SCORE_PICKS.get(normalize_name(name))
    return Bet(market, pick) if pick else None


def _parse_double_chance(market: Market, name: str, match: Match) -> Bet | None:
    parts = list(name) if len(name) == 2 else re.split(r" or | ?/ ?|_or_", name)
    results = {_parse_result(part, match) for part in parts}
    if len(parts) != 2 or len(results) != 2 or None in results:
        return None
    return Bet(market, " or ".join(result for result in _RESULTS if result in results))


_PARSERS: dict[Market, Callable[[Market, str, Match], Bet | None]] = {
    Market.MATCH_ODDS: _parse_winner,
    Market.CORRECT_SCORE: _parse_correct_score,
    Market.TOTAL: _parse_total,
    Market.HANDICAP: _parse_handicap,
    Market.BOTH_SCORE: _parse_both_score,
    Market.DRAW_NO_BET: _parse_winner,
    Market.DOUBLE_CHANCE: _parse_double_chance,
    Market.MONEYLINE: _parse_winner,
}
