"""The syntax of user-defined alert rules: `QUANTITY above|below|crosses LEVEL [at VENUE] [in TEAM]`."""

import re
from enum import Enum, auto
from typing import Literal
lazy from difflib import get_close_matches

from msgspec import Struct

from ..errors import InputError
from ..odds import is_contract_price, parse_odds

type Comparison = Literal["above", "below", "crosses"]
type PriceSource = Literal["market", "back", "lay", "fair"]

MAX_RULE_CHARS = 200
MAX_MINUTE = 150


class Quantity(Enum):
    ODDS = auto()
    POSITION = auto()  # its fair value
    EDGE = auto()  # the highest expected value among the highlighted edges
    MINUTE = auto()
    SIGMA = auto()


class AlertRule(Struct, frozen=True):
    text: str
    quantity: Quantity
    comparison: Comparison
    level: float  # odds are decimal, and `comparison` applies to that form
    selection: str = ""  # as typed; only a match can resolve it
    source: PriceSource = "market"
    venue: str = ""
    team: str = ""  # restricts the rule to this team's matches
    is_contract_price: bool = False  # the level was typed in cents or percent

    def accepts_venue(self, venue: str) -> bool:
        return venue.casefold().startswith(self.venue.casefold())


_QUANTITIES = frozendict({
    "position": Quantity.POSITION, "worth": Quantity.POSITION, "edge": Quantity.EDGE,
    "minute": Quantity.MINUTE,
    **dict.fromkeys(("sigma", "sigma_iv", "σ", "σ_iv", "iv", "volatility"), Quantity.SIGMA),
})  # fmt: skip
_COMPARISONS: frozendict[str, Comparison] = frozendict({
    "above": "above", ">": "above", ">=": "above", "below": "below", "<": "below", "<=": "below",
    "crosses": "crosses",
})  # fmt: skip
_OPPOSITE_COMPARISONS: frozendict[Comparison, Comparison] = frozendict({"above": "below", "below": "above"})
_SOURCES: frozendict[str, PriceSource] = frozendict(back="back", lay="lay", fair="fair")
_KEYWORDS = (*_QUANTITIES, "home", "draw", "away")
_CLAUSES = re.compile(r"(?:^| )(at|in)(?: |$)", re.IGNORECASE)


def parse_alert_rule(text: str) -> AlertRule:
    """Raise an `InputError` that names the word at fault."""
    if len(text) > MAX_RULE_CHARS or not "".join(text.split()).isprintable():
        raise InputError(f"expected at most {MAX_RULE_CHARS} printable characters, got {text[:40]!r}")
    words = re.sub(r"[<>]=?", r" \g<0> ", text).split()
    if not words:
        raise InputError("expected a rule such as 'draw above 3.5', got nothing")
    if words[0].lower() == "minute" and not _COMPARISONS.keys() & {word.lower() for word in words[1:2]}:
        words.insert(1, "crosses")
    index = _find_comparison(words)
    subject, comparison = words[:index], _COMPARISONS[words[index].lower()]
    if index + 1 == len(words):
        raise InputError(f"expected a level after {words[index] if words[index] in text else words[0]!r}")
    level_text, (venue, team) = words[index + 1], _parse_clauses(words[index + 2 :])
    source = _SOURCES.get(subject[0].lower(), "market") if subject else "market"
    name = " ".join(subject[source != "market" :])
    if not name:
        raise InputError(f"expected a selection, position, edge or sigma before {words[index]!r}")
    quantity = _parse_quantity(name)
    if quantity is not Quantity.ODDS and source != "market":
        raise InputError(f"{subject[0]!r} applies to a selection, not to {name!r}")
    if venue and (quantity not in (Quantity.ODDS, Quantity.EDGE) or source == "fair"):
        raise InputError(f"'at' applies to a quoted price or an edge, not to {subject[0]!r}")
    if quantity in (Quantity.EDGE, Quantity.MINUTE) and comparison == "below":
        raise InputError(f"expected 'above' after {name!r}, got {words[index]!r}")
    if is_inverted := quantity is Quantity.ODDS and is_contract_price(level_text):
        comparison = _OPPOSITE_COMPARISONS.get(comparison, comparison)
    selection, level = name * (quantity is Quantity.ODDS), _parse_level(quantity, level_text)
    text = " ".join(text.split())
    return AlertRule(text, quantity, comparison, level, selection, source, venue, team, is_inverted)


def _find_comparison(words: list[str]) -> int:
    if (index := next((i for i, word in enumerate(words) if word.lower() in _COMPARISONS), None)) is not None:
        return index
    for word in words:
        if suggestions := get_close_matches(word.lower(), _COMPARISONS, 1, 0.75):
            raise InputError(f"unknown word {word!r}; did you mean {suggestions[0]}?")
    _parse_quantity(words[0])
    level_index = max((i for i, word in enumerate(words) if re.search(r"\d", word)), default=0)
    if level_index > 1:
        raise InputError(f"expected above, below or crosses, got {words[level_index - 1]!r}")
    raise InputError(f"expected above, below or crosses after {words[level_index - 1]!r}")


def _parse_quantity(name: str) -> Quantity:
    """Any other name is a selection, unless it is a misspelt keyword."""
    if name.lower() not in _KEYWORDS and (suggestions := get_close_matches(name.lower(), _KEYWORDS, 1, 0.8)):
        raise InputError(f"unknown word {name!r}; did you mean {suggestions[0]}?")
    return _QUANTITIES.get(name.lower(), Quantity.ODDS)


def _parse_clauses(words: list[str]) -> tuple[str, str]:
    """Return the venue and the team."""
    unexpected, *parts = _CLAUSES.split(" ".join(words))
    if unexpected:
        raise InputError(f"expected 'at VENUE' or 'in TEAM' after the level, got {words[0]!r}")
    clauses: dict[str, str] = {}
    for keyword, name in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
        if not name or keyword in clauses:
            raise InputError(f"expected one {'venue' if keyword == 'at' else 'team'} after {keyword!r}")
        clauses[keyword] = name
    return clauses.get("at", ""), clauses.get("in", "")


def _parse_level(quantity: Quantity, text: str) -> float:
    if quantity is Quantity.ODDS:
        try:
            if odds := parse_odds(text):
                return odds
        except InputError:
            pass
        raise InputError(f"expected odds such as 2.5, 6/4, +150 or 40c, got {text!r}")
    parsed = re.fullmatch(r"([+-]?(?:\d{1,9}\.?\d*|\.\d+))(%?)", text.replace("−", "-"))
    value, has_percent_sign = (float(parsed[1]), bool(parsed[2])) if parsed else (0.0, False)
    expected, is_valid = {
        Quantity.EDGE: ("a percentage such as 5%", value > 0),
        Quantity.MINUTE: (f"a minute above 0 and up to {MAX_MINUTE}", 0 < value <= MAX_MINUTE),
        Quantity.SIGMA: ("a positive number", value > 0),
    }.get(quantity, ("an amount such as 20 or -10", True))
    if not (parsed and is_valid) or has_percent_sign != (quantity is Quantity.EDGE):
        raise InputError(f"expected {expected}, got {text!r}")
    return value / 100 if has_percent_sign else value
