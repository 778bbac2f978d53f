"""Parsing dates and times as spreadsheets and loggers in any locale write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
lazy import zoneinfo

lazy from dateutil import parser

from ...model.errors import InputError
from ..names.text import quote_text
from ..validation import convert_epoch_to_seconds, validate_timestamp
from .cells import SERIAL_DAYS, AmbiguousCellError

DAY_SECONDS = 86400
ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_UNIX_EPOCH = datetime(1970, 1, 1)
_SERIAL_EPOCH = datetime(1899, 12, 30)  # a spreadsheet's day 0
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([-/.])(\d\d?)\2\d\d(?:\d\d)?(?!\d)")
_NUMBER = re.compile(r"(?!(?:19|20)\d{6}(?:\d{4}|\d{6})?$)\d+(?:[.,]\d+)?")  # but not a compact ISO date
_ROUNDED_TIME = re.compile(r"[\d.,]+[eE]\+?\d+|\d\d:\d\d[.,]\d")  # 1.7E+12, or mm:ss.0
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
_FILE_NAME_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T_ -](\d\d)[-_.](\d\d)(?:[-_.](\d\d))?")
_TIMESTAMP = re.compile(
    r".*(?:\d{4}|\d[-/.]\w{1,3}[-/.]\d\d).*\d:\d\d.*|.*\d:\d\d.* \d{4}"  # a date and a time
    rf"|{_FILE_NAME_TIME.pattern}"
    # Unix time, compact ISO 8601, a day number
    r"|1\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|20\d{6}[T_-]?\d{4}(?:\d\d)?Z?|4\d{4}[.,]\d{3,}"
)


def is_time_of_day(text: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(text.strip()))


def is_timestamp(text: str) -> bool:
    """Whether `text` has the shape of a date with a time."""
    return len(text) < 100 and bool(_TIMESTAMP.fullmatch(text.strip()))


def parse_timezone(name: str) -> tzinfo:
    """Parse an IANA name like `Europe/London`, an offset like `+01:00`, or an abbreviation like `BST`."""
    if found := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name.upper()):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(offset if found[1] == "+" else -offset)
    if name.upper() in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[name.upper()]), name.upper())
    try:
        return zoneinfo.ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise InputError(
            f"expected a time zone like Europe/London or +01:00, got {quote_text(name)}"
        ) from None


class TimeParser:
    """Parses the times of one file. `list_cells` yields them all, to resolve a date like `01/02/2024`."""

    def __init__(self, list_cells: Callable[[], Iterable[str]], default_zone: tzinfo | None = None) -> None:
        self._list_cells = list_cells
        self._zone = default_zone or UTC

    def parse_timestamp(self, text: str, date: str = "", near: float | None = None) -> float:
        """Return Unix seconds. A time of day is on `date`, or else on the day that is closest to `near`."""
        if not is_time_of_day(text):
            return self._convert_to_timestamp(self.parse_datetime(text.strip() or date))
        time_of_day = self.parse_datetime(text).time()
        if date.strip():
            day = self.parse_datetime(date)
            return self._convert_to_timestamp(datetime.combine(day, time_of_day, day.tzinfo))
        if near is None:
            return datetime.combine(_UNIX_EPOCH, time_of_day, UTC).timestamp()
        zone = self._zone if near > 2 * DAY_SECONDS else UTC
        timestamp = datetime.combine(datetime.fromtimestamp(near, zone), time_of_day, zone).timestamp()
        return timestamp + DAY_SECONDS * round((near - timestamp) / DAY_SECONDS)

    def parse_datetime(self, text: str) -> datetime:
        """The result is naive unless `text` states its zone or is a Unix time."""
        text = text.strip()
        try:
            if _NUMBER.fullmatch(text):
                return self._convert_number(float(text.replace(",", ".")))
            if _ROUNDED_TIME.fullmatch(text):
                raise AmbiguousCellError(
                    "a spreadsheet has dropped part of this time; format the column as text"
                )
            if found := _FILE_NAME_TIME.fullmatch(text):  # ISO 8601 would read its minutes as an offset
                text = "{}T{}:{}:{}".format(*found.groups("00"))
            try:
                return datetime.fromisoformat(f"{text[:8]}T{text[8:]}" if text[8:].isdigit() else text)
            except ValueError:
                return self._parse_locale_format(text)
        except InputError:
            raise
        except ValueError, ArithmeticError:
            raise InputError("expected a time like 2025-03-22T16:00:05Z") from None

    def _convert_to_timestamp(self, moment: datetime) -> float:
        return validate_timestamp(
            (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()
        )

    def _convert_number(self, number: float) -> datetime:
        if not self._has_serial_days:
            return datetime.fromtimestamp(validate_timestamp(convert_epoch_to_seconds(number)), UTC)
        epoch = _SERIAL_EPOCH if number >= 1 else _UNIX_EPOCH.replace(tzinfo=UTC)
        return epoch + timedelta(seconds=round(number * DAY_SECONDS, 2))

    @cached_property
    def _has_serial_days(self) -> bool:
        """Whether the numbers are a spreadsheet's days or fractions of a day, rather than Unix times."""
        numbers = (re.fullmatch(r"(\d{1,30})(?:[.,]\d+)?", cell.strip()) for cell in self._list_cells())
        days = {int(found[1]) for found in numbers if found}
        return days == {0} or all(day in SERIAL_DAYS for day in days)

    def _parse_locale_format(self, text: str) -> datetime:
        text = re.sub(r" \([A-Za-z ]+\)$", "", text[:200])  # JavaScript names the zone after its offset
        if len(text) > 60 or not (re.search(r"\d{4}|\d+\W+\w+\W+\d\d", text) or is_time_of_day(text)):
            raise ValueError(text)
        found = _NUMERIC_DATE.search(text)
        is_day_first = found is not None and self._is_day_first(found)
        text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)  # dateutil would read GMT+1 as an hour behind
        return parser.parse(text, default=_UNIX_EPOCH, dayfirst=is_day_first, tzinfos=_get_zone_offset)

    def _is_day_first(self, date: re.Match[str]) -> bool:
        first, second = int(date[1]), int(date[3])
        if first == second:
            return True
        if self._is_file_day_first is None and date[2] != ".":
            raise AmbiguousCellError("the day or the month could come first; expected a date like 2025-03-22")
        is_day_first = self._is_file_day_first is not False
        if (second if is_day_first else first) > 12:
            raise AmbiguousCellError("expected the same order of day and month as in the file's other dates")
        return is_day_first

    @cached_property
    def _is_file_day_first(self) -> bool | None:
        dates = filter(None, map(_NUMERIC_DATE.search, self._list_cells()))
        return next((int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[3])) > 12), None)


def _get_zone_offset(name: str | None, offset: int | None) -> int | None:
    if offset is None and name:
        if name not in ZONE_HOURS:
            raise AmbiguousCellError(f"the time zone {name} is ambiguous; expected an offset like +01:00")
        return ZONE_HOURS[name] * 3600
    return offset
