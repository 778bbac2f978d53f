"""What the values of each role look like, and a sample of an odds table's columns to test them on."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import islice

from ....model.odds import is_blank
from ...names.markets import find_sport, parse_market, split_market_name
from ...names.questions import is_question
from ...names.teams import is_draw
from ...names.text import normalize_name
from ...names.venues import is_known_venue
from ..cells import is_price
from ..delimited import DelimitedTable
from ..times import is_time_of_day, is_timestamp
from .clock import is_clock, is_marked_clock, parse_period
from .headers import Role
from .status import parse_boolean, parse_side, parse_status

type ValueTest = Callable[[str], object]

_VALUE_SAMPLE_ROWS = 5000
_MAX_SAMPLED_VALUES = 200  # per column
MIN_AGREEMENT = 0.7  # the fraction of a column's cells that must fit a role


class ColumnSample:
    """The most common values in the first rows of each column."""

    def __init__(self, table: DelimitedTable) -> None:
        self._table = table
        self.count_values = cache(self._count_values)
        self.is_numeric = cache(lambda column: self.has_values(column, is_price, 0.95))

    def has_values(self, column: int, test: ValueTest, min_fraction: float = MIN_AGREEMENT) -> bool:
        counts = self.count_values(column)
        return (
            bool(counts)
            and sum(counts[text] for text in counts if test(text)) >= min_fraction * counts.total()
        )

    def is_varying(self, column: int) -> bool:
        return sum(any(map(str.isdigit, value)) for value in islice(self._table.count_values(column), 20)) > 1

    def _count_values(self, column: int) -> Counter[str]:
        counts = Counter(map(str.strip, islice(self._table.iter_sample_cells(column), _VALUE_SAMPLE_ROWS)))
        return Counter(
            {text: count for text, count in counts.most_common(_MAX_SAMPLED_VALUES) if not is_blank(text)}
        )


def is_market(text: str) -> bool:
    return parse_market(split_market_name(text)[0]) is not None or is_question(text)


def is_common_selection(text: str) -> bool:
    name = normalize_name(text)
    return is_draw(name) or bool(re.fullmatch(r"home|away|yes|no|(?:over|under)\b.*", name))


def is_text(text: str) -> bool:
    return not is_price(text) and not is_timestamp(text)


def is_title(text: str) -> bool:
    return bool(re.search(r"\w (?:vs?\.?|@) \w", text, re.IGNORECASE)) and not is_question(text)


# What the values must look like for a name in NAME_PATTERNS to count.
VALUE_TESTS: dict[Role, ValueTest] = {
    Role.KICKOFF: lambda text: is_timestamp(text) or is_time_of_day(text),
    Role.TIME: lambda text: is_timestamp(text) or is_time_of_day(text),
    Role.HOME: is_text,
    Role.AWAY: is_text,
    Role.HOME_SCORE: str.isdigit,
    Role.AWAY_SCORE: str.isdigit,
    Role.MATCH_ID: bool,
    Role.VENUE: lambda text: is_text(text) or text.isdigit(),
    Role.SIDE: parse_side,
    Role.SELECTION: lambda text: (
        re.fullmatch(r"[12]|\d ?- ?\d", text) or (is_text(text) and not is_market(text))
    ),
    Role.LINE: lambda text: re.fullmatch(r"[+-]?\d{1,3}(?:[.,](?:0|5|25|75)0*)?", text),
    Role.LEVEL: lambda text: re.fullmatch(
        r"(?i)(?:l|level ?)?\d\d?(?:\.0|st|nd|rd|th)?|best|top|second|third", text
    ),
    Role.PHASE: parse_status,
    Role.IN_PLAY: lambda text: parse_boolean(text) is not None,
    Role.PRE_MATCH: lambda text: parse_boolean(text) is not None,
    Role.SUSPENDED: lambda text: parse_boolean(text) is not None,
    Role.SCORE: lambda text: re.fullmatch(r"\d+ ?[-–:] ?\d+", text),
    Role.PERIOD: lambda text: parse_period(text) or parse_status(text),
    # `0.35` is the duration of a request.
    Role.MINUTE: lambda text: (is_clock(text) and not re.match(r"0\.\d\d", text)) or parse_status(text),
}
# Values that identify a role under any name, and the fraction of cells that must have them.
DISTINCTIVE_VALUES: dict[Role, tuple[ValueTest, float]] = {
    Role.MARKET: (lambda text: is_market(text) and not is_common_selection(text), 0.3),
    Role.SELECTION: (is_common_selection, 0.15),
    Role.VENUE: (is_known_venue, 0.3),
    Role.SPORT: (lambda text: len(text) < 40 and find_sport(text), 0.9),
    Role.MATCH: (is_title, 0.9),
    Role.PERIOD: (
        lambda text: re.fullmatch(r"(?i)q[1-4]|[1-4]q|[12]h|[1-4](?:st|nd|rd|th) (?:quarter|qtr)", text),
        0.7,
    ),
    Role.PHASE: (lambda text: len(text) > 1 and (status := parse_status(text)) and status.phase, 0.7),
    Role.MINUTE: (is_marked_clock, 0.5),
    Role.EVENT: (re.compile(r"(?i)(?:own.?goal|goal|red.?card)\b.").match, 0.3),
}
