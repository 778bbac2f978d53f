"""Parsing a prediction market's yes-or-no question into the bet that `Yes` backs."""

import re

from ...model.bets import Bet, Market
from ...model.ticks import Match
from .leagues import LEAGUES
from .markets import get_winner_market, parse_market
from .selections import parse_selection
from .teams import is_draw, parse_match_title, parse_team
from .text import clean_text, normalize_name

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t?ember|ober)?\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{{2,4}})?|\d\d?\.\d\d?\.\d{{2,4}}"
    rf"|(?:{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? \d{{4}})?)"
)
_LEAGUE = "|".join(f"{league.name}|{league.code}" for league in LEAGUES)
_QUALIFIER = (
    rf"(?i)^(?:{_DATE}|{_LEAGUE}): (?:will )?(?:the )?|\?"
    rf"|^(?:will|does|do|is) (?:the )?|,?(?: -)? ?\(?\b(?:(?:on )?(?:{_DATE}|{_WEEKDAY})|today|tonight)\b\)?"
    r"| in (?:regulation|regular time|90 minutes)"
)
_WIN = (
    r"(?i)(?P<team>.+?) (?:to )?(?:wins?|beats?|defeats?)(?: (?:the|their|this) (?:match|game))?"
    r"(?: (?:(?:against|versus|vs?\.?|over|at) )?(?:the )?(?P<opponent>.+))?"
)
_DRAW = (
    r"(?i)(?:(?P<subject>.+?) )??(?:to )?(?:(?:ends?|finish(?:es)?|result|be)(?: in| as)? )?(?:an? )?"
    r"(?:drawn?|tied?|level)(?: (?:in |between )?\(?(?P<title>.+?)\)?)?"
)
_TOTAL = r"(?i)(?:there be |(?:match|game) have )?(?P<selection>(?:over|under) .+)"
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False, "true": True, "false": False}


def parse_answer(text: str) -> bool | None:
    return _ANSWERS.get(normalize_name(text))


def is_question(text: str) -> bool:
    return normalize_name(text).startswith("will ") or text.strip().endswith("?")


def extract_question_team(question: str) -> str | None:
    """Return the team's name in a question like `Will Ajax win?`."""
    found = re.fullmatch(_WIN, _remove_qualifiers(question))
    return found["team"] if found and not found["opponent"] else None


def parse_question(question: str, match: Match) -> Bet | None:
    """Return None unless all of `question` is understood, so `Will Ajax win the league?` is not a bet."""
    found = re.fullmatch(r"(?i)(.+) winner\? (.+)", question)
    text = _remove_qualifiers(found[2] if found and _is_this_match(found[1], match) else question)
    if parse_market(text) is Market.BOTH_SCORE:
        return Bet(Market.BOTH_SCORE, "yes")
    if found := re.fullmatch(_TOTAL, text):
        return parse_selection(Market.TOTAL, found["selection"], match)
    found = re.fullmatch(_DRAW, text)
    if is_draw(text) or (found and all(_is_this_match(part, match) for part in found.groups())):
        return Bet(Market.MATCH_ODDS, "draw") if match.sport.can_draw else None
    found = re.fullmatch(_WIN, text)
    team = parse_team(found["team"] if found else text, match)
    if (
        found
        and not _is_this_match(found["opponent"], match)
        and parse_team(found["opponent"], match) in (None, team)
    ):
        return None
    market = get_winner_market(match.sport, has_draw=False)
    return Bet(market, team) if market and team else None


def _remove_qualifiers(question: str) -> str:
    text = clean_text(question)
    if " " not in text:  # a slug, like `will-ajax-win-on-2026-03-14`
        text = re.sub(r"(?<=[a-z])-|-(?=[a-z])", " ", text)
    return re.sub(_QUALIFIER, "", text).strip()


def _is_this_match(subject: str | None, match: Match) -> bool:
    if not subject or re.fullmatch(r"(?:the |this )?(?:match|game)|it|there", subject, re.IGNORECASE):
        return True
    title = re.sub(
        r"^(?:the )?(?:match|game) (?:between )?| (?:match|game)$", "", subject, flags=re.IGNORECASE
    )
    names = parse_match_title(title) or title.split(" and ")
    return {parse_team(name, match) for name in names} == {"home", "away"}
