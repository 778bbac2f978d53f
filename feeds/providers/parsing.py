"""Converts the fields of responses to model values. An invalid field gives None, not an error."""

import math
from contextlib import suppress
from datetime import UTC, datetime

from ...model.bets import Basis, Bet, Market, Score
from ...model.errors import InputError
from ...model.sports import FOOTBALL, Sport
from ...model.ticks import Match, Phase
from ..names.selections import parse_selection
from ..names.text import clean_text
from ..validation import MAX_NAME_CHARS, MAX_POINTS, MAX_TIMESTAMP, sanitize_odds, validate_score

MAX_FULL_TIME_MINUTE = 105.0  # a football match that finishes later is assumed to have had extra time


def parse_timestamp(text: str | None) -> float | None:
    """Parse an ISO 8601 time. Without a zone it is UTC."""
    try:
        parsed = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    seconds = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return seconds if 0 < seconds < MAX_TIMESTAMP else None


def format_timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def parse_number(value: float | str | None, low: float, high: float) -> float | None:
    """Return `value` as a float, or None unless it is a number from `low` to `high`."""
    try:
        number = math.nan if value is None else float(value)
    except ValueError, OverflowError:
        return None
    return number if low <= number <= high else None


def build_match(
    home: str | None, away: str | None, sport: Sport, kickoff: float | None, league: str
) -> Match:
    return Match(
        clean_text(home or "") or "Home", clean_text(away or "") or "Away", sport, kickoff, clean_text(league)
    )


def parse_score(home: float | str | None, away: float | str | None, sport: Sport = FOOTBALL) -> Score | None:
    home_score, away_score = parse_number(home, 0, MAX_POINTS), parse_number(away, 0, MAX_POINTS)
    if home_score is not None and away_score is not None:
        with suppress(InputError):
            return validate_score((int(home_score), int(away_score)), sport)
    return None


def may_include_extra_time(phase: Phase | None, minute: float | None) -> bool:
    """Whether a football score may include goals from after regulation time, on which markets settle."""
    if phase is None:  # an unknown status
        return (minute or 0.0) > FOOTBALL.minutes
    return phase is Phase.EXTRA_TIME or (phase is Phase.FULL_TIME and (minute or 0.0) > MAX_FULL_TIME_MINUTE)


def try_parse_bet(
    market: Market, name: str, match: Match, line: float | None = None, basis: Basis | None = None
) -> Bet | None:
    with suppress(InputError):
        return parse_selection(market, name[:MAX_NAME_CHARS], match, line, basis)
    return None


def parse_decimal_odds(value: float | str | None) -> float | None:
    """Services write 0 or 1 for a missing price."""
    return sanitize_odds(parse_number(value, 0, math.inf))
