"""The valid range of every input value. Each size limit is far above real use."""

import math

from ..model.bets import Score
from ..model.errors import InputError
from ..model.odds import MAX_ODDS
from ..model.sports import Sport

MB = 1_000_000

MAX_FILE_BYTES = 1000 * MB  # after decompression
MAX_COMPRESSION_RATIO = 300  # applies above SMALL_FILE_BYTES; real files have ratios of 10 to 30
SMALL_FILE_BYTES = 32 * MB
MAX_LINES = 5_000_000  # a match's odds table has about 40,000
MAX_LINE_CHARS = 16 * MB  # a Betfair image of 200 markets is one line of 0.6 MB
MAX_REPLY_BYTES = 32 * MB
MAX_QUOTES = 5000  # per tick
MAX_EVENTS = 1000  # per tick
MAX_BOOKS = 2000  # per match
MAX_GOALS = 50  # or runs, per team
MAX_POINTS = 300  # per team, in the NFL and NBA
MAX_LINE = 500  # of a total or a handicap
MAX_MINUTE = 300
MAX_PERIOD = 99
MAX_SIZE = 1e15  # money on offer
MAX_FEE_EXPONENT = 10
MAX_TIMESTAMP = 32e9  # seconds since 1970: about the year 2980
MAX_NAME_CHARS = 200  # a longer name is truncated
MAX_KICKOFF_SHIFT_SECONDS = 4500.0  # between reports of one match: minutes, or an hour of daylight saving


class LimitExceededError(InputError):
    """Ends the reading, unlike a malformed message, which is skipped."""


class NoPricesError(InputError):
    """The input is well formed but has no usable price, like a table that has only its header so far."""


def validate_quote_count(count: int) -> None:
    if count > MAX_QUOTES:
        raise LimitExceededError(f"a tick has {count:,} quotes, above the limit of {MAX_QUOTES:,} quotes")


def validate_score(score: Score, sport: Sport) -> Score:
    max_score = MAX_GOALS if sport.has_score_grid else MAX_POINTS
    if min(score) < 0:
        raise InputError(f"expected a non-negative score, got {min(score)}")
    if max(score) > max_score:
        raise InputError(f"a score of {max(score)} exceeds the limit of {max_score} {sport.unit}s per team")
    return score


def validate_timestamp(timestamp: float) -> float:
    if not 0 <= timestamp <= MAX_TIMESTAMP:
        raise InputError(f"expected a time between the years 1970 and 2980, got Unix time {timestamp:g}")
    return timestamp


def convert_epoch_to_seconds(epoch_time: float) -> float:
    """Convert a Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    while MAX_TIMESTAMP < epoch_time < 1e20:
        epoch_time /= 1000
    return epoch_time


def is_no_price(number: float) -> bool:
    """Whether `number` is a placeholder: decimal odds or a contract price of 0 or 1, NaN or infinity."""
    return number in (0, 1) or not math.isfinite(number)


def sanitize_odds(odds: float | None) -> float | None:
    """Return `odds` if they are valid decimal odds, and otherwise None."""
    return odds if odds is not None and 1 < odds <= MAX_ODDS else None


def sanitize_number(value: float | None, maximum: float) -> float | None:
    """Return `value` if it lies in [0, `maximum`], and otherwise None."""
    return value if value is not None and 0 <= value <= maximum else None
