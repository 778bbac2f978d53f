"""The team matcher: whether two names, from services, files or the user, mean the same team."""

import math
import re
from enum import IntEnum
from functools import lru_cache

lazy from rapidfuzz import fuzz

from ...model.bets import Team
from ...model.ticks import Match
from .text import clean_text, normalize_name

_SIDE_NAMES: dict[str, Team] = {
    **dict.fromkeys(("home", "1", "h", "home win", "home team", "w1", "team a"), "home"),
    **dict.fromkeys(("away", "2", "a", "away win", "away team", "w2", "team b", "visitor"), "away"),
}
_DRAW_NAMES = frozenset({"draw", "the draw", "x", "d", "tie"})
# Words for "club", and conjunctions, which only some sources write.
_STOP_WORDS = frozenset(
    """ac acf afc aj and as bc bk bv ca calcio cd cf cfc club cr da de del do ec fc fk fr fsv futbol if losc
    ogc of osc rb rc rcd sc sco se sk sl ss ssc sv the tsg ud us vfb vfl""".split()  # noqa: SIM905
)
_CLUB_SUFFIXES = frozenset({"city", "town", "united", "county", "rovers", "wanderers", "albion", "hotspur"})
# A team with one of these tokens is never the club's first team.
_SQUAD_TOKENS = frozenset({"women", "ii", "youth", *(f"u{age}" for age in range(15, 24))})
_WORD_SYNONYMS = {
    "man": "manchester", "utd": "united", "nottm": "nottingham", "sheff": "sheffield", "wed": "wednesday",
    "brom": "bromwich", "wolves": "wolverhampton", "st": "saint", "munchen": "munich", "koln": "cologne",
    "internazionale": "inter", "milano": "milan", "lyonnais": "lyon", "rennais": "rennes",
    "brestois": "brest", "mgladbach": "monchengladbach", "gladbach": "monchengladbach",
    "hamburger": "hamburg", "praha": "prague", "kobenhavn": "copenhagen", "lisbon": "cp",
    "turkiye": "turkey", "bulls": "bull", "dep": "deportivo", "atl": "atletico", "ath": "athletic",
    "jax": "jacksonville", "rvs": "rovers",
    **dict.fromkeys(("w", "womens", "ladies", "wfc", "fem", "femenino", "frauen"), "women"),
    **dict.fromkeys(("b", "res", "reserves", "jong", "castilla"), "ii"),
}  # fmt: skip
_PHRASE_SYNONYMS = {
    "psg": "paris saint germain",
    "st g": "saint germain",
    "bvb": "borussia dortmund",
    "qpr": "queens park rangers",
    "lafc": "los angeles",
    "la galaxy": "los angeles galaxy",
    "la clippers": "los angeles clippers",
    "la lakers": "los angeles lakers",
    "usa": "united states",
    "korea republic": "south korea",
    "cote divoire": "ivory coast",
    "czechia": "czech republic",
    "cabo verde": "cape verde",
    "real racing club": "racing santander",
    "atletico mg": "atletico mineiro",
    "athletico pr": "athletico paranaense",
    "crvena zvezda": "red star belgrade",
}
_PHRASE_PATTERN = re.compile(rf"\b({'|'.join(_PHRASE_SYNONYMS)})\b")
_NICKNAMES = {"spurs": "tottenham", "barca": "barcelona", "juve": "juventus", "niners": "49ers"}
_VERSUS_TOKENS = frozenset({"v", "vs", "at"})


class _Agreement(IntEnum):
    """How closely a name agrees with a team's name."""

    NONE = 0
    CODE = 1  # `WSH` for Washington Commanders
    SUPERSET = 2  # `Brighton & Hove Albion` for Brighton
    SUBSET = 3  # `Chiefs` or `KC` for Kansas City Chiefs
    EQUIVALENT = 4  # `Paris SG` for Paris Saint-Germain
    IDENTICAL = 5


def parse_match_title(title: str) -> tuple[str, str] | None:
    """Return the home and away names in `Home v Away`, or in the American `Away @ Home`."""
    for separator in (" v ", r" vs\.? ", " @ ", " - ", " at "):
        names = re.split(separator, clean_text(title), flags=re.IGNORECASE)
        if len(names) == 2:
            return (names[1], names[0]) if separator in (" @ ", " at ") else (names[0], names[1])
    return None


def is_draw(name: str) -> bool:
    return normalize_name(name) in _DRAW_NAMES


def parse_team(name: str, match: Match) -> Team | None:
    """Return the only team that all of `name` denotes. Unlike `find_closest_team`, safe on free text."""
    teams, agreement = _rank_teams(name, match)
    is_distinctive = agreement is _Agreement.IDENTICAL or len(normalize_name(name)) > 2
    return teams[0] if len(teams) == 1 and agreement >= _Agreement.SUBSET and is_distinctive else None


def list_closest_teams(name: str, match: Match) -> list[Team]:
    """Return the teams that agree best with `name`, which is known to be a team's name or code."""
    return _rank_teams(name, match)[0]


def find_closest_team(name: str, match: Match) -> Team | None:
    teams = list_closest_teams(name, match)
    return teams[0] if len(teams) == 1 else None


def resolve_team_name(name: str, match: Match) -> str:
    """Return the spelling in `match` of the team closest to `name`, or `name` if there is no single one."""
    team = find_closest_team(name, match)
    return match.get_team_name(team) if team else name


def compute_name_similarity(first: str, second: str) -> float:
    """Return 1 for the same name, less if one is a short form of the other, and 0 for different teams.

    Every token of the shorter name must be in the longer, so Manchester City never matches Manchester United.
    """
    short, long = sorted((_tokenize_name(first), _tokenize_name(second)), key=len)
    if not short or short & _SQUAD_TOKENS != long & _SQUAD_TOKENS:
        return 0.0
    return math.prod(_score_token(token, long) for token in short) * len(short) / len(long)


def compute_relevance(query: str, match: Match, league_code: str = "") -> int:
    """Rank `match` for a search: 0 unrelated, 1 a prefix or typo, 2 whole words, 3 a team's whole name."""
    query_tokens = _tokenize_name(query) - _VERSUS_TOKENS
    home, away = _tokenize_name(match.home), _tokenize_name(match.away)
    if query_tokens in (home, away):
        return 3
    known = home | away | _tokenize_name(match.league) | {league_code}
    missing = [token for token in query_tokens if token not in known and _NICKNAMES.get(token) not in known]
    if not missing:
        return 2 if query_tokens else 0
    return int(all(any(_is_partial_match(token, other) for other in known) for token in missing))


def _rank_teams(name: str, match: Match) -> tuple[list[Team], _Agreement]:
    normalized = normalize_name(name)
    names: dict[Team, str] = {"home": match.home, "away": match.away}
    if teams := [team for team in names if normalized and normalized == normalize_name(names[team])]:
        return teams, _Agreement.IDENTICAL
    if normalized in _SIDE_NAMES:
        return [_SIDE_NAMES[normalized]], _Agreement.IDENTICAL
    has_line_or_score = re.search(r"[+−–-] ?\d|\d[.,:]\d", name)
    if not normalized or normalized in _DRAW_NAMES or has_line_or_score:
        return [], _Agreement.NONE
    if found := re.fullmatch(r"(.+?) (?:to )?wins?", normalized):
        return _rank_teams(found[1], match)
    agreements = {team: _measure_agreement(name, names[team]) for team in names}
    best = max(agreements.values())
    if not best and normalized in _NICKNAMES:
        return _rank_teams(_NICKNAMES[normalized], match)
    return [team for team in names if best and agreements[team] is best], best


@lru_cache(maxsize=4096)
def _measure_agreement(name: str, team_name: str) -> _Agreement:
    tokens, team_tokens = _tokenize_name(name), _tokenize_name(team_name)
    similarity = compute_name_similarity(name, team_name)
    pairs = [
        (words, team_words) for words in _list_spellings(name) for team_words in _list_spellings(team_name)
    ]
    if (similarity and len(tokens) == len(team_tokens)) or any(
        _is_abbreviation(first, second) or _is_abbreviation(second, first) for first, second in pairs
    ):
        return _Agreement.EQUIVALENT
    if similarity and (len(tokens) < len(team_tokens) or tokens - team_tokens <= _CLUB_SUFFIXES):
        return _Agreement.SUBSET
    if any(_is_abbreviation(words, team_words, may_skip=True) for words, team_words in pairs):
        return _Agreement.SUBSET
    if similarity:
        return _Agreement.SUPERSET
    return _Agreement.CODE if _is_code(name, team_name) or _is_code(team_name, name) else _Agreement.NONE


def _is_code(code: str, name: str) -> bool:
    """Whether `code` is the first letter of `name` and up to three later ones, in order."""
    letters = normalize_name(code)
    spellings = map(" ".join, _list_spellings(name))
    return 1 < len(letters) <= 4 and any(re.match(".*".join(letters), each) for each in spellings)


@lru_cache(maxsize=4096)
def _is_abbreviation(short: tuple[str, ...], full: tuple[str, ...], may_skip: bool = False) -> bool:
    """Whether each word of `short` is, in order, a prefix of a word of `full` or the initials of several."""
    if not short or not full:
        return not short and (may_skip or not full)
    word, initials = short[0], "".join(each[0] for each in full)
    return (
        (full[0].startswith(word) and _is_abbreviation(short[1:], full[1:], may_skip))
        or (initials.startswith(word) and _is_abbreviation(short[1:], full[len(word) :], may_skip))
        or (may_skip and _is_abbreviation(short, full[1:], may_skip))
    )


@lru_cache(maxsize=8192)
def _list_spellings(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the words of `name` as written, and in canonical form without stop words."""
    written = normalize_name(re.sub("['’.]", "", name))
    expanded = _PHRASE_PATTERN.sub(
        lambda found: _PHRASE_SYNONYMS[found[0]], re.sub(r" st$", " state", written)
    )
    words = [_WORD_SYNONYMS.get(word, word) for word in expanded.split()]
    significant = [word for word in words if word not in _STOP_WORDS and not word.isdigit()]
    return tuple(written.split()), tuple(significant or words)


def _tokenize_name(name: str) -> frozenset[str]:
    return frozenset(_list_spellings(name)[1])


def _score_token(token: str, others: frozenset[str]) -> float:
    """A long token may differ by one letter, as transliterations do, for a slightly lower score."""
    if token in others:
        return 1.0
    candidates = (other for other in others if len(token) > 6 and len(set(token) - set(other)) < 3)
    return 0.9 * any(fuzz.ratio(token, other) >= 88 for other in candidates)


def _is_partial_match(query_token: str, token: str) -> bool:
    return token.startswith(query_token) or (len(query_token) > 4 and fuzz.ratio(query_token, token) >= 84)
