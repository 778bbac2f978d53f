"""Parsing and formatting of odds. Internally, odds are always decimal and greater than 1."""

import re
from fractions import Fraction
from typing import Literal

from .errors import InputError

OddsStyle = Literal["decimal", "fractional", "american", "percent", "cents"]

MAX_ODDS = 1e15

_BLANK_VALUES = {"", "-", "--", "—", "n/a", "#n/a", "na", "nan", "null", "none", "susp", "off"}
_EVENS_SPELLINGS = {"evens", "even", "evs", "evn", "ev"}
_NUMBER_PATTERN = r"(\d+\.?\d*|\.\d+)"
_FRACTION_PATTERN = re.compile(rf"{_NUMBER_PATTERN} ?(?:/|⁄|-|to) ?{_NUMBER_PATTERN}")
_CENTS_PATTERN = re.compile(rf"{_NUMBER_PATTERN} ?[c¢%]")
_DOLLARS_PATTERN = re.compile(rf"\$ ?{_NUMBER_PATTERN}")
_SIGNED_NUMBER_PATTERN = re.compile(rf"[+-]?{_NUMBER_PATTERN}(e[+-]?\d+)?")

# Fractions that bookmakers never reduce.
_CONVENTIONAL_FRACTIONS = {"1/1": "Evens", "3/2": "6/4", "2/3": "4/6", "10/3": "100/30"}


def is_blank(text: str) -> bool:
    """Return whether `text` is empty or a placeholder for a missing value."""
    return text.strip().lower() in _BLANK_VALUES


def parse_odds(text: str) -> float | None:
    """Return the decimal odds for `2.5`, `6/4`, `Evens`, `+150` or `40c`, or None if `text` is blank.

    An unsigned number is decimal odds.
    """
    normalized = text.strip().lower().replace("−", "-").replace("–", "-")
    if normalized in _BLANK_VALUES:
        return None
    if normalized in _EVENS_SPELLINGS:
        return 2.0
    if _SIGNED_NUMBER_PATTERN.fullmatch(normalized):
        convert = convert_american_odds if normalized[0] in "+-" else validate_decimal_odds
        return convert(float(normalized))
    if match := _FRACTION_PATTERN.fullmatch(normalized):
        return convert_fractional_odds(float(match[1]), float(match[2]))
    if match := _CENTS_PATTERN.fullmatch(normalized):
        return convert_contract_price(float(match[1]) / 100)
    if match := _DOLLARS_PATTERN.fullmatch(normalized):
        return convert_contract_price(float(match[1]))
    raise InputError(f"expected odds such as 2.5, 6/4, +150 or 40c, got {text[:40]!r}")


def is_contract_price(text: str) -> bool:
    """Return whether `text` is in cents, percent or dollars, which rise as decimal odds fall."""
    normalized = text.strip().lower()
    return bool(_CENTS_PATTERN.fullmatch(normalized) or _DOLLARS_PATTERN.fullmatch(normalized))


def validate_decimal_odds(odds: float) -> float:
    if not odds <= MAX_ODDS:
        raise InputError(f"expected finite odds of at most {MAX_ODDS:.0e}, got {odds:g}")
    if odds <= 1:
        raise InputError(f"expected decimal odds above 1, or a contract price such as 40c, got {odds:g}")
    return odds


def convert_fractional_odds(winnings: float, stake: float) -> float:
    if not (winnings and stake):
        part = "numerator" if stake else "denominator"
        raise InputError(f"expected fractional odds with a non-zero {part}, got {winnings:g}/{stake:g}")
    return validate_decimal_odds((winnings + stake) / stake)


def convert_american_odds(line: float) -> float:
    if abs(line) < 100:
        raise InputError(f"expected American odds of +100 or more, or -100 or less, got {line:+g}")
    return convert_fractional_odds(line, 100) if line > 0 else convert_fractional_odds(100, -line)


def convert_contract_price(price: float) -> float:
    """Return the decimal odds of a contract that costs `price` and pays 1."""
    if not 0 < price < 1:
        raise InputError(f"expected a contract price between 0 and 100 cents, got {100 * price:g}")
    return validate_decimal_odds(1 / price)


def format_odds(odds: float, style: OddsStyle = "decimal") -> str:
    """Format `odds`, which may be fair odds of 1 (probability 1) or infinity (probability 0)."""
    if style == "percent":
        return f"{100 / odds:.1f}%"
    if style == "cents":  # the price of a contract that pays 100
        cents = 100 / odds
        return f"{cents:.{2 if 0 < min(cents, 100 - cents) < 0.0995 else 1}f}¢"
    if odds >= 1e5:
        return "∞"
    if style == "decimal":
        return f"{odds:.{3 if 1 < odds < 1.0095 else 2 if odds < 9.995 else 1 if odds < 99.95 else 0}f}"
    net = odds - 1
    if style == "american":
        return "-∞" if net < 1e-5 else f"+{100 * net:.0f}" if net > 0.995 else f"-{100 / net:.0f}"
    return "1/∞" if net < 1e-5 else _format_fraction(net)


def _format_fraction(net_odds: float) -> str:
    """Return the simplest fraction within 0.5% of `net_odds`."""
    exact = Fraction(max(net_odds, 1 / net_odds))
    candidates = (exact.limit_denominator(limit) for limit in (1, 2, 5, 10, 20, 50, 100))
    larger, smaller = next(each for each in candidates if abs(each / exact - 1) <= 0.005).as_integer_ratio()
    text = f"{larger}/{smaller}" if net_odds >= 1 else f"{smaller}/{larger}"
    return _CONVENTIONAL_FRACTIONS.get(text, text)
