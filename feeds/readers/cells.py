"""Parsing numbers and prices as spreadsheets and loggers in any locale write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import cached_property, lru_cache

from ...model.errors import InputError
from ...model.odds import (
    convert_american_odds,
    convert_contract_price,
    is_blank,
    parse_odds,
    validate_decimal_odds,
)
from ..validation import is_no_price

SERIAL_DAYS = range(30_000, 60_000)  # a spreadsheet's day numbers for 1982 to 2064
_DECORATION = re.compile(r"[\s'’£$€¥]|\b(?:gbp|usd[ct]?|eur)\b", re.IGNORECASE)
_AMBIGUOUS_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_PATTERNS = {
    ".": re.compile(r"[+-]?(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|(?=\.\d))(?:\.\d*)?(?:[eE][+-]?\d{1,2})?"),
    ",": re.compile(r"[+-]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+|(?=,\d))(?:,\d*)?(?:[eE][+-]?\d{1,2})?"),
}
_MONTH = (
    r"(?:jan|feb|fév|m[aä]r|mrz|a[pbv]r|ma[yig]|ju[nli]|aug|ago|aoû|se[pt]|o[ck]t|nov|d[eéi][czs]|ene)\w*\.?"
)
_DATE_PATTERN = (  # compiled on first use, which takes a millisecond
    rf"(?i)\d+\.?[-/ ]?{_MONTH}(?:[-/ ]\d+)?|{_MONTH}[-/ ]\d+"
    r"|(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d))(?:[ T][\d:]+)?"
)
_SUMMARY = re.compile(r"(?:(?:grand |sub)?totals?|sum|average|mean|overround|margin|book):?", re.IGNORECASE)
_PRICE = re.compile(r"'?[$+−–-]? ?[\d.,]*\d ?(?:e[+-]?\d+|[c¢%]|[/⁄-] ?\d+)?|ev(?:ens?|[sn])?", re.IGNORECASE)
_CENTS = re.compile(r"(.*\d) ?(?:[c¢%]|cents?)", re.IGNORECASE)
_FRACTION = re.compile(r"\d ?[/⁄] ?\d")
_SIGNED = re.compile(r"\s*[+−–-]\s*\d")


class AmbiguousCellError(InputError):
    """A cell that suggests a fault in its whole column, rather than one bad value."""


class PriceFormat(StrEnum):
    """How to read a bare number. `6/4`, `+150` and `40c` state their own format."""

    DECIMAL = "decimal odds"
    AMERICAN = "American odds"
    FRACTIONAL = "fractional odds"
    PROBABILITY = "contract prices from 0 to 1"
    CENTS = "contract prices in cents"


CONTRACT_SCALES = {PriceFormat.PROBABILITY: 1, PriceFormat.CENTS: 100}


def is_date(text: str) -> bool:
    return bool(re.fullmatch(_DATE_PATTERN, text.strip()))


def is_summary(text: str) -> bool:
    """Whether `text` labels a row of totals under the data."""
    return bool(_SUMMARY.fullmatch(text.strip()))


def is_price(text: str) -> bool:
    """Whether `text` has the shape of a price, valid or not."""
    return bool(_PRICE.fullmatch(text.strip()))


def reject_date(text: str, expected: str) -> None:
    """Raise if a spreadsheet has converted a value like `1-0` or `5/2` to a date."""
    if is_date(text):
        raise _build_date_error(expected)


def _build_date_error(expected: str) -> AmbiguousCellError:
    return AmbiguousCellError(
        f"expected {expected}, which a spreadsheet seems to have converted into a date; "
        "format the column as text and enter it again"
    )


@lru_cache(maxsize=8192)
def _list_decimal_marks(text: str) -> tuple[str, str]:
    """Return `text` without currency signs and spaces, and each decimal mark with which it is a number."""
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-").replace("–", "-")
    marks = (
        mark for mark, pattern in _NUMBER_PATTERNS.items() if len(bare) <= 40 and pattern.fullmatch(bare)
    )
    return bare, "".join(marks)


class NumberParser:
    """Parses the numbers of one file. `list_cells` is called only to resolve a value like `1,234`."""

    def __init__(self, list_cells: Callable[[], Iterable[str]]) -> None:
        self._list_cells = list_cells

    def try_parse_number(self, text: str) -> float | None:
        """Return None if `text` is not a number."""
        if text.replace(".", "", 1).isdecimal() and len(text) < 16 and text[-4:-3] != ".":
            return float(text)  # the same in every locale, unlike `1.234`
        bare, marks = _list_decimal_marks(text)
        if not marks:
            return None
        mark = marks[0]
        if _AMBIGUOUS_MARK.fullmatch(bare):
            mark = self._decimal_mark or "." * ("." in bare)
            if not mark:
                raise AmbiguousCellError("the comma could mark decimals or thousands; expected no comma")
        return float(bare.replace("," if mark == "." else ".", "").replace(",", "."))

    def parse_number(self, text: str) -> float | None:
        """Return None for a blank cell."""
        number = self.try_parse_number(text)
        if number is None and not is_blank(text):
            raise InputError("expected a number")
        return number

    def parse_count(self, text: str) -> int | None:
        number = self.parse_number(text)
        if number is not None and (number < 0 or number % 1):
            raise InputError("expected a non-negative integer")
        return None if number is None else int(number)

    def parse_price(self, text: str, price_format: PriceFormat | None) -> float | None:
        """Return decimal odds, or None for no price. `price_format` is None if it is unknown."""
        if not (text := text.strip().lstrip("'")):
            return None
        scale = CONTRACT_SCALES.get(price_format) if price_format else None
        if cents := _CENTS.fullmatch(text):
            number, scale = self.try_parse_number(cents[1]), 100
        elif (number := self.try_parse_number(text)) is not None and "$" in text:
            scale = 1 if number <= 1 else None
        if number is None:
            reject_date(text, "fractional odds")
            return parse_odds(text.replace(",", "."))
        if is_no_price(number / (scale or 1)):
            return None
        if scale:
            return convert_contract_price(number / scale)
        if _SIGNED.match(text):
            return convert_american_odds(number)
        if number % 1 == 0 and int(number) in SERIAL_DAYS and number % 100 > 1:  # odds this long are round
            raise _build_date_error("fractional odds")
        if text.isdigit() and price_format is PriceFormat.FRACTIONAL:
            raise AmbiguousCellError(
                f"among fractions, this could be {text}/1 or decimal; write {text}/1 or {text}.0"
            )
        if _may_be_american(number) and price_format is None:
            raise AmbiguousCellError(
                f"these odds could be American or decimal; write +{number:.0f} or {number - 1:.0f}/1"
            )
        is_american = _may_be_american(number) and price_format is PriceFormat.AMERICAN
        return convert_american_odds(number) if is_american else validate_decimal_odds(number)

    def infer_odds_format(self, cells: Iterable[str]) -> PriceFormat | None:
        """Return the format of the unambiguous odds in `cells`, or None if there are none or they disagree.

        A spreadsheet drops the sign of `+150`, and a bookmaker the denominator of `3/1`.
        """
        distinct = set(map(str.strip, cells))
        numbers = {cell: number for cell in distinct if (number := self.parse_unambiguous(cell))}
        if all(map(str.isdigit, numbers)) and any(map(_FRACTION.search, distinct)):
            return PriceFormat.FRACTIONAL
        signs = {cell[0] for cell in numbers if _SIGNED.match(cell)}
        if any(not _SIGNED.match(cell) and not _may_be_american(number) for cell, number in numbers.items()):
            # If any plus sign has survived, an unsigned number never had one.
            return PriceFormat.DECIMAL if not signs or "+" in signs else None
        return PriceFormat.AMERICAN if signs else None

    def parse_unambiguous(self, text: str) -> float | None:
        """Return None for an ambiguous number too: for inference, which reports no errors."""
        try:
            return self.try_parse_number(text)
        except AmbiguousCellError:
            return None

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark of the file's first number that has only one reading."""
        candidates = (
            _list_decimal_marks(cell)[1] for cell in self._list_cells() if "." in cell or "," in cell
        )
        return next((marks for marks in candidates if len(marks) == 1), "")


def _may_be_american(number: float) -> bool:
    return number >= 100 and number % 1 == 0
