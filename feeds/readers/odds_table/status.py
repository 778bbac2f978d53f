"""Parsing the keyword cells of an odds table: statuses, sides, flags and match events."""

import re
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

from ....model.bets import Basis, Team
from ....model.errors import InputError
from ....model.ticks import BookStatus, Event, EventKind, Match, Phase
from ...names.teams import parse_team
from ...names.text import clean_text, normalize_name
from ..cells import AmbiguousCellError

type RowSide = Literal["back", "lay", "ask", "bid", "yes", "no"]


class RowStatus(NamedTuple):
    """A status cell may describe the book, the match, or both."""

    book: BookStatus = "open"
    phase: Phase | None = None
    period: int | None = None


# Patterns of whole cells, in lower case and without separators.
_STATUS_PATTERNS = {
    "open|active|trading|ok": RowStatus(),
    "suspended|susp|inactive|paused|halted|locked|interrupted|int": RowStatus("suspended"),
    "closed|settled|removed|winner|loser|resolved": RowStatus("closed"),
    r"ns|not(?:yet)?(?:started|live|begun|inplay)(?:yet)?|(?:yet|about)tostart|sched(?:uled)?"
    r"|timed|upcoming|tb[acd]"
    r"|(?:pre|before|awaiting|waiting(?:for)?)(?:match|game|play|live|kickoff|ko|start)?"
    r"|fixture|pending|warmup"
    r"|delayed|(?:starts|starting)?soon|starts(?:in|at)?\d+[a-z]*": RowStatus(phase=Phase.BEFORE),
    "live|in|inplay|inprogress|inrunning|playing|running|started|ongoing": RowStatus(phase=Phase.PLAYING),
    "1[ht]|h1|1(?:half|halbzeit)|half1|kickoff|ko": RowStatus(phase=Phase.PLAYING, period=1),
    "2[ht]|h2|2(?:half|halbzeit)|half2": RowStatus(phase=Phase.PLAYING, period=2),
    "ht|half|(?:halftime)?(?:break|interval)|halftime|halbzeit|end(?:of)?(?:1st|first)half"
    "|1half(?:end|ended)": RowStatus(phase=Phase.BREAK),
    r"et|bt|extratime.*|\d?ot\d?|overtime|penalties|penaltyshootout": RowStatus(phase=Phase.EXTRA_TIME),
    "ft|fulltime|(?:match|game)?(?:finished|ended)|final(?:ot)?|completed?|post|aet|pen|afterextratime"
    "|afterpenalties": RowStatus(phase=Phase.FULL_TIME),
    "pst|postponed|canc|cancell?ed|abd|abandoned": RowStatus(phase=Phase.POSTPONED),
}
_ORDINALS = dict(
    zip(("1st", "2nd", "3rd", "4th", "first", "second", "third", "fourth"), "12341234", strict=True)
)
_PERIOD_WORD = "(?:q|qtr|quarter|p|period)"
_SIDE_PATTERNS: dict[RowSide, str] = {
    "back": "back|b|atb|availabletoback",
    "lay": "lay|l|atl|availabletolay",
    "ask": "asks?",
    "bid": "bids?",
    "yes": "yes",
    "no": "no",
}
_BOOLEANS = {
    **dict.fromkeys(
        ("true", "t", "yes", "y", "1", "1 0", "wahr", "vrai", "live", "inplay", "in play", "ip"), True
    ),
    **dict.fromkeys(
        ("false", "f", "no", "n", "0", "0 0", "falsch", "faux", "pre", "prematch", "pre match", "pe"), False
    ),
}
_EVENT_PATTERNS: dict[EventKind, str] = {
    "goal-cancelled": r"cancell?ed|disallowed|ruled out|no goal",
    "goal": r"goal",
    "red-card": r"red ?card|sending off|sent off|second yellow(?: card)?|red",
    "corner": r"corner(?: kick)?",
}
_OWN_GOAL = re.compile(r"\b(?:own ?goal|og|o g)\b")


@lru_cache(maxsize=1024)
def parse_status(text: str) -> RowStatus | None:
    name = normalize_name(text).replace(" ", "").removeprefix("status")
    if not name or name.isdigit():
        return None
    numbered = re.sub("|".join(_ORDINALS), lambda found: _ORDINALS[found[0]], name)
    if name in _ORDINALS or re.fullmatch(rf"[1-4]{_PERIOD_WORD}|{_PERIOD_WORD}[1-4]", numbered):
        return RowStatus(phase=Phase.PLAYING, period=int(re.sub(r"\D", "", numbered)))
    if found := re.fullmatch(
        r"(?:live|inplay)?([12]half(?:end|ended)?|halftime)(?:kickoff|started|inprogress)?", numbered
    ):
        name = found[1]
    return next((status for pattern, status in _STATUS_PATTERNS.items() if re.fullmatch(pattern, name)), None)


def parse_side(text: str) -> RowSide | None:
    name = normalize_name(text).replace(" ", "")
    return next((side for side, pattern in _SIDE_PATTERNS.items() if re.fullmatch(pattern, name)), None)


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(normalize_name(text))


def parse_basis(text: str) -> Basis | None:
    basis = normalize_name(text)
    if basis not in ("full", "rest", "", "unknown"):
        raise AmbiguousCellError("expected the basis full or rest")
    return "full" if basis == "full" else "rest" if basis == "rest" else None


def parse_event(text: str, match: Match) -> Event | None:
    """Parse `goal home` or `Red card: Everton`. All of a phrase must be understood, unlike `shot on goal`.

    Raise `InputError` for an own goal that does not say which team conceded or gained it.
    """
    phrases = [normalize_name(phrase) for phrase in re.split(r"[(),:]|\s-\s|[\d+]+['’]", clean_text(text))]
    teams = {phrase: parse_team(phrase, match) for phrase in phrases}
    named_team = next(filter(None, teams.values()), None)
    if _OWN_GOAL.search(normalize_name(text)):
        is_cancelled = re.search(_EVENT_PATTERNS["goal-cancelled"], normalize_name(text))
        team = _find_own_goal_beneficiary(phrases, named_team, match)
        return Event("goal-cancelled" if is_cancelled else "goal", team)
    for (kind, pattern), phrase in product(_EVENT_PATTERNS.items(), teams):
        remainder, is_found = re.subn(rf"\b(?:{pattern})\b", "", phrase, count=1)
        remainder = re.sub(r"\b(?:for|by|to|goal|penalty|scored)\b", "", remainder).strip()
        subject = parse_team(remainder, match)
        if is_found and (subject or not remainder) and (phrase == kind or not teams[phrase]):
            return Event(kind, subject or named_team)
    return None


def _find_own_goal_beneficiary(phrases: list[str], named_team: Team | None, match: Match) -> Team:
    text = _OWN_GOAL.sub("", "|".join(phrases))
    for preposition in ("for|to|in favou?r of", "by|from"):
        for name in re.findall(
            rf"\b(?:{preposition})\b[ |]*(.*?)(?=\||$| (?:for|by|disallowed|cancell?ed)\b)", text
        ):
            # In `own goal by Smith (Ajax)`, the team in brackets is the player's.
            if team := parse_team(name, match) or (named_team if preposition == "by|from" else None):
                return team if preposition != "by|from" else "home" if team == "away" else "away"
    raise InputError(
        "the own goal could count for either team; expected 'own goal by TEAM' or 'own goal for TEAM'"
    )
