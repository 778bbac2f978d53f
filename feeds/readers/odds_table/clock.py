"""The match clock of an odds table: parsing its cells, and inferring which way and from where it counts."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ....model.errors import InputError
from ....model.sports import Sport
from ....model.ticks import Phase
from ...names.text import fold_text
from ...validation import MAX_MINUTE
from ..cells import AmbiguousCellError
from .status import parse_status

_PERIOD = r"(?:[qph][1-9]|[1-9](?:[qh]|(?:st|nd|rd|th)(?: ?(?:quarter|qtr|period|half))?)|ot)"
CLOCK_SECONDS = re.compile(r"\s*([0-5]?\d)(?:[.,]\d)?\s*")
_CLOCK = re.compile(
    rf"(?:(?P<period_before>{_PERIOD})[ ,-]+)?"
    r"(?P<first>\d{1,9}(?:[.,]\d+)?)(?::(?P<second>[0-5]\d(?:\.\d+)?))?(?::(?P<third>[0-5]\d))?"
    rf"(?: ?\+ ?(?P<added>\d\d?)(?::(?P<added_seconds>[0-5]\d))?)?(?:[ ,-]+(?P<period_after>{_PERIOD}))?"
)


class ClockCell(NamedTuple):
    time: float
    text: str
    period: int | None


class ClockConvention(NamedTuple):
    is_countdown: bool = False
    is_per_period: bool = False
    is_in_seconds: bool = False  # of a bare number
    has_hours: bool = False  # otherwise `67:10:00` is a spreadsheet's spelling of `67:10`
    restart_time: float = math.inf  # from which a table without periods is in the second half

    @property
    def description(self) -> str:
        direction = "time remaining" if self.is_countdown else "time elapsed"
        return f"{direction} in the {'period' if self.is_per_period else 'match'}"

    def parse_minute(self, cell: ClockCell, sport: Sport) -> tuple[float, int | None]:
        """Return the minutes played since the start of the match, and the period if it is known."""
        value, added, period = self.parse_cell(cell, sport)
        if self.is_per_period:
            period = period or (2 if cell.time >= self.restart_time else None if self.is_countdown else 1)
            if period is None:
                raise InputError("expected a period beside a clock that counts down")
        regular_periods = min(period or 1, sport.periods + 1) - 1
        overtime_periods = (period or 1) - 1 - regular_periods
        start = regular_periods * sport.period_minutes + overtime_periods * sport.overtime_minutes
        if self.is_countdown and self.is_per_period:
            length = sport.period_minutes if regular_periods < sport.periods else sport.overtime_minutes
            value = start + max(length - value, 0)
        elif self.is_countdown:
            if value > sport.minutes:
                raise AmbiguousCellError(f"expected at most {sport.minutes:g} minutes remaining")
            value = sport.minutes - value
        elif self.is_per_period:
            value += start
        if value + added > MAX_MINUTE:
            raise InputError(f"minute {value + added:g} exceeds the limit of {MAX_MINUTE}")
        if added and not period:
            period = min(max(round(value / sport.period_minutes), 1), sport.periods)
        return value + added, period

    def parse_cell(self, cell: ClockCell, sport: Sport) -> tuple[float, float, int | None]:
        """Return the minutes on the clock, the added minutes and the period."""
        if not (found := _match_clock(cell.text)):
            raise InputError("expected a minute like 67, 67:10, 45+2 or HT")
        first, second, third, added, added_seconds = (
            float((found[name] or "0").replace(",", "."))
            for name in ("first", "second", "third", "added", "added_seconds")
        )
        if found["third"] and self.has_hours:
            value = 60 * first + second + third / 60
        else:
            value = first / 60 if self.is_in_seconds and not found["second"] else first + second / 60
        period = parse_period(found["period_before"] or found["period_after"] or "", sport)
        return value, added + added_seconds / 60, period or cell.period


def is_clock(text: str) -> bool:
    return bool(_match_clock(text))


def is_marked_clock(text: str) -> bool:
    """Whether `text` can only be a match clock, like `44'` or `Q3 04:10`."""
    found = _match_clock(text)
    return bool(found and (found["period_before"] or found["period_after"] or text.endswith(("'", "’", "′"))))


def parse_period(text: str, sport: Sport | None = None) -> int | None:
    if found := re.fullmatch(r"\D?([1-9]\d?)(?:[.,]0|st|nd|rd|th|[qh])?", text.strip().lower()):
        return int(found[1])
    status = parse_status(text)
    if sport and sport.overtime_minutes and status and status.phase is Phase.EXTRA_TIME:
        return sport.periods + int(re.sub(r"\D", "", text) or 1)
    return status.period if status else None


def infer_clock_convention(header: str, cells: Sequence[ClockCell], sport: Sport) -> ClockConvention:
    """`header` is normalized, and `cells` are the valid clock cells in order of time."""
    matches = [found for cell in cells if (found := _match_clock(cell.text))]
    has_colon = any(found["second"] for found in matches)
    convention = ClockConvention(
        # A basketball clock shows only seconds in the last minute.
        is_in_seconds=bool(re.search(r"\bsec", header))
        or (
            not sport.added_minutes
            and sum(len(found["first"]) > 2 and found["first"].isdigit() for found in matches)
            > len(matches) / 2
        )
        or (has_colon and sport.scores_often and header != "minute"),
        has_hours=any(found["third"] not in (None, "00") for found in matches),
    )
    readings = [convention.parse_cell(cell, sport)[::2] for cell in cells]
    steps = [later - earlier for (earlier, first), (later, second) in pairwise(readings) if first == second]
    trend = sum((step > 0) - (step < 0) for step in steps)
    later_periods = [(value, period) for value, period in readings if period and 1 < period <= sport.periods]
    restart_count = sum(value < (period - 1) * sport.period_minutes - 1 for value, period in later_periods)
    restarts = restart_count >= max(len(later_periods) / 2, 1)
    fits_in_period = all(value <= sport.period_minutes for value, _ in readings)
    has_periods = any(period for _, period in readings)

    is_named_elapsed = bool(re.search(r"elapsed|played|^min", header))
    if re.search(r"remain|left|countdown|to go", header):
        is_countdown = True
    elif sport.added_minutes:  # a football clock counts up
        is_countdown = False
    elif trend:
        is_countdown = trend < 0
    elif is_named_elapsed and restarts and not re.search("elapsed|played", header):
        raise InputError("the clock could count up or down; name the column time_remaining or time_elapsed")
    else:
        is_countdown = has_periods and fits_in_period and not is_named_elapsed
    if is_countdown:
        if fits_in_period and not has_periods and readings and not re.search("game|match", header):
            raise InputError(
                "the clock counts down, but no column has the period; add one with --column period=HEADER"
            )
        return convention._replace(is_countdown=True, is_per_period=fits_in_period and has_periods)
    if sport.added_minutes and not has_periods:
        values = [value for value, _ in readings]
        for index, (earlier, later) in enumerate(pairwise(values), 1):
            is_reset = earlier - later > sport.period_minutes / 3 and earlier > sport.period_minutes * 0.6
            if (
                is_reset
                and max(values) < sport.period_minutes + 15
                and cells[index].time > cells[index - 1].time + 600
            ):
                return convention._replace(is_per_period=True, restart_time=cells[index].time)
    return convention._replace(is_per_period=restarts)


@lru_cache(maxsize=4096)
def _match_clock(text: str) -> re.Match[str] | None:
    folded = re.sub(r"['’′]| ?min$| (?:left|remaining|to go)(?: in(?: the)?)?", "", fold_text(text))
    return _CLOCK.fullmatch(re.sub(r"^pt(\d+)m(\d\d(?:\.\d+)?)s$", r"\1:\2", folded))  # an ISO 8601 duration
