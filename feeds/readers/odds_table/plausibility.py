"""Checks an odds table's score, and the kick-off that it implies, against its own prices."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from statistics import median

from ....model.bets import Market
from ....model.errors import InputError
from ....model.ticks import Match, Phase, Tick
from .meetings import MAX_ROW_GAP_SECONDS

_MAX_PRE_MATCH_LOGIT_DRIFT = 0.5  # in play, some price moves further within most of a match
_EARLY_MINUTES = 10  # in which there is at most one goal, and another for every three minutes
_MIN_STABLE_FRACTION = 0.75  # of a match's duration
_MAX_HANDICAP_BOOKS = 5  # that are examined for their convention
_MIN_SPARSE_GAP_SECONDS = 3600.0
_MAX_OVERRUN_SECONDS = 6 * 3600.0  # for which a logger may run beyond a match


def has_match_duration(times: Sequence[float], match: Match) -> bool:
    """Whether the polls at `times` last for most of a match's duration, or longer."""
    return (
        max(times, default=0) - min(times, default=0) >= _MIN_STABLE_FRACTION * 60 * match.sport.wall_minutes
    )


def may_span_meetings(times: Sequence[float], match: Match, has_clock: bool) -> bool:
    """Whether one match could end and another start within the sorted `times`, with no sign in the table."""
    duration = 60 * match.sport.wall_minutes
    if has_clock:
        return any(later - earlier > duration for earlier, later in pairwise(times))
    return bool(times) and times[-1] - times[0] > 1.75 * duration


def is_final_score(first_tick: Tick, match: Match) -> bool:
    """Whether the score of `first_tick`, which no later tick changes, cannot be the score at that time."""
    goals = sum(first_tick.score or ())
    minute = first_tick.minute
    if first_tick.in_play is False or first_tick.phase is Phase.BEFORE:
        minute = 0.0
    elif minute is None and first_tick.time is not None and match.kickoff is not None:
        minute = max(first_tick.time - match.kickoff, 0.0) / 60
    if minute is not None and minute < _EARLY_MINUTES:
        points_per_goal = 1 if match.sport.has_score_grid else 20
        if goals > (minute and points_per_goal * (1 + minute / 3)):
            return True
    return any(
        quote.bet.pick == "over" and (quote.bet.line or 0) < goals and 1.1 < (quote.back or 0) < 20
        for book in first_tick.books
        if book.market is Market.TOTAL and book.status == "open" and match.sport.has_score_grid
        for quote in book.quotes
    )


def is_draw_missing(tick: Tick, match: Match) -> bool:
    """Whether home and away make a complete book, which suggests a sport other than the default."""
    return match.sport.can_draw and any(
        {quote.bet.pick for quote in book.quotes} == {"home", "away"}
        and sum(1 / odds for quote in book.quotes if (odds := quote.back or quote.price)) > 0.98
        for book in tick.books
        if book.market is Market.MATCH_ODDS
    )


def has_home_lines(ticks: Iterable[Tick]) -> bool:
    """Whether the teams' prices at one handicap make a complete book more often than at opposite ones.

    Then the table gives the home team's line on both rows. Otherwise `away -0.5` is the away team's own.
    """
    balance = 0
    books = (book for tick in ticks for book in tick.books if book.market is Market.HANDICAP)
    for book in islice(books, _MAX_HANDICAP_BOOKS):
        odds = {(quote.bet.pick, quote.bet.line): quote.back or quote.price for quote in book.quotes}
        for (pick, line), home_odds in odds.items():
            if pick == "home" and line and home_odds:
                for sign in (1, -1):
                    away_odds = odds.get(("away", sign * line))
                    balance += sign * bool(away_odds and 0.95 < 1 / home_odds + 1 / away_odds < 1.2)
    return balance > 0


def is_pre_match(ticks: Iterator[Tick], times: Sequence[float], match: Match) -> bool:
    """Whether a table with no kick-off or clock ends before the match. Raise if it starts long before it.

    Otherwise its first tick counts as the kick-off. `times` are the sorted times of all of `ticks`.
    """
    duration, span = 60 * match.sport.wall_minutes, times[-1] - times[0]
    if not has_match_duration(times, match):
        return False
    gaps = [later - earlier for earlier, later in pairwise(times) if later - earlier > MAX_ROW_GAP_SECONDS]
    if gaps and span > duration and min(gaps) >= _MIN_SPARSE_GAP_SECONDS:
        return True
    stable_until = _find_last_stable_time(ticks)
    if stable_until is None and (span > duration or median(gaps or [0]) >= _MIN_SPARSE_GAP_SECONDS / 2):
        return True
    stable_seconds = (stable_until or 0) - times[0]
    if stable_seconds > _MIN_STABLE_FRACTION * duration or span > duration + _MAX_OVERRUN_SECONDS:
        raise InputError(
            f"the polls span {span / 3600:.1f} hours, so the first is not the kick-off; add a column "
            "kickoff, minute or in_play, or name one as in --column kickoff=HEADER"
        )
    return False


def _find_last_stable_time(ticks: Iterable[Tick]) -> float | None:
    """Return the time of the last tick before any main price leaves its first value; None if none does."""
    first_logits: dict[object, float] = {}
    last_time = 0.0
    for tick in ticks:
        for book in tick.books:
            for quote in book.quotes if book.market is not Market.CORRECT_SCORE else ():
                if odds := quote.back or quote.price:
                    first = first_logits.setdefault((book.venue, quote.bet), logit := math.log(odds - 1))
                    if abs(first) < 3 and abs(logit - first) > _MAX_PRE_MATCH_LOGIT_DRIFT:
                        return last_time
        last_time = tick.time or 0.0
    return None if first_logits else 0.0
