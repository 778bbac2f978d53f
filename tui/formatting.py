"""Formats numbers, clocks, names and bets for display. A leading ~ marks an inferred value."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from rich.cells import cached_cell_len, cell_len, set_cell_size

from ..model.bets import TEAMS, Bet, Market, Score, Team
from ..model.match_state import Clock, MatchState
from ..model.odds import OddsStyle, format_odds
from ..model.sports import BASEBALL, Sport
from ..model.ticks import EventKind, Match, Phase
from ..model.timeline import EventMarker
lazy from ..model.pricing.scenarios import Scenario

RESULT_TITLES = "Home", "Draw", "Away"
MARKET_NAMES = {market: market.replace("-", " ").capitalize() for market in Market} | {
    Market.BOTH_SCORE: "Both to score"
}
_CLUB_AFFIXES = frozenset({"FC", "AFC", "CF", "SC", "AC", "SSC", "BC", "CD", "FK", "SK", "Club"})
_ABBREVIATIONS = frozendict(United="Utd", Manchester="Man", Republic="Rep.", Saint="St")
_PHASE_NAMES = {Phase.BEFORE: "Pre-match", Phase.FULL_TIME: "Full time", Phase.POSTPONED: "Postponed"}


def format_percent(p: float | None, decimals: int = 1) -> str:
    """Format the probability `p`, never rounding it to 0% or 100%."""
    if p is None or math.isnan(p):
        return "–"
    step = 10.0**-decimals
    if 0 < 100 * p < step / 2:
        return f"<{step:.{decimals}f}%"
    return f">{100 - step:.{decimals}f}%" if 1e-9 < 100 * (1 - p) < step / 2 else f"{100 * p:.{decimals}f}%"


def format_number(value: float | None, decimals: int) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def format_signed(value: float, decimals: int = 1) -> str:
    return f"{round(value, decimals) + 0.0:+.{decimals}f}"  # adding 0.0 turns -0.0 into 0.0


def format_fair_odds(p: float | None, style: OddsStyle) -> str:
    return "–" if p is None else format_odds(1 / min(p, 1.0) if p > 0 else math.inf, style)


def format_optional_odds(odds: float | None, style: OddsStyle) -> str:
    return format_odds(odds, style) if odds else ""


def format_amount(amount: float | None) -> str:
    if amount is None:
        return ""
    if amount >= 999_500:
        return f"{amount / 1e6:,.{0 if amount >= 1e7 else 1}f}m"
    return f"{amount / 1000:,.0f}k" if amount >= 1e4 else f"{amount:,.{0 if amount >= 10 else 1}f}"


def format_score(score: Score) -> str:
    return f"{score[0]}–{score[1]}"


def format_state_score(state: MatchState) -> str:
    """An inferred score starts with ~, and an uncertain one ends with ?."""
    if not state.score:
        return "?–?"
    return f"{'~' * state.is_score_inferred}{format_score(state.score)}{'?' * (not state.is_score_certain)}"


def get_result_names(match: Match, width: int = 999) -> tuple[str, str, str]:
    return abbreviate_team(match, "home", width), "Draw", abbreviate_team(match, "away", width)


def format_period(sport: Sport, period: int) -> str:
    if sport == BASEBALL:
        return f"Inn {period}"
    if period > sport.periods:
        return "OT" if period == sport.periods + 1 else f"{period - sport.periods}OT"
    return f"{'Q' if sport.periods == 4 else 'P'}{period}"


def format_match_time(sport: Sport, minute: float, period: int) -> str:
    """Football counts up, as `67:10` or `45+2:10`; the others count down each period, as `Q3 12:41`."""
    if sport == BASEBALL:
        return format_period(sport, period)
    end = min(period, sport.periods) * sport.period_minutes
    if not sport.added_minutes:
        end += max(period - sport.periods, 0) * sport.overtime_minutes
        return f"{format_period(sport, period)} {_format_minutes(max(end - minute, 0))}"
    if minute > end and period <= sport.periods:
        return f"{end:.0f}+{_format_minutes(minute - end)}"
    return _format_minutes(minute)


def _format_minutes(minutes: float) -> str:
    return "{}:{:02}".format(*divmod(round(60 * minutes), 60))


def format_clock(sport: Sport, clock: Clock | None) -> str:
    if clock is None:
        return ""
    if clock.phase is Phase.BEFORE or clock.phase is Phase.POSTPONED:
        return _PHASE_NAMES[clock.phase]
    if clock.phase is Phase.BREAK:
        is_half_time = 2 * clock.period == sport.periods
        text = "Half time" if is_half_time else f"End of {format_period(sport, clock.period)}"
    elif clock.phase is Phase.EXTRA_TIME and sport.can_draw:
        text = f"Extra time {_format_minutes(clock.minute)}"
    else:
        text = _PHASE_NAMES.get(clock.phase) or format_match_time(sport, clock.minute, clock.period)
    return "~" * clock.is_inferred + text


def get_event_name(sport: Sport, kind: EventKind) -> str:
    score = sport.unit if sport.has_score_grid else "score"
    return {"goal": score, "goal-cancelled": f"cancelled {score}", "red-card": "red card"}.get(kind, kind)


def format_event_time(sport: Sport, marker: EventMarker) -> str:
    """In football, round up to a whole minute, as match reports do: `28'`, `45+2'`."""
    minute, prefix = marker.event.minute or 0.0, "~" * marker.event.inferred
    if not sport.added_minutes:
        return prefix + format_match_time(sport, minute, marker.period)
    minute, end = max(math.ceil(minute), 1), round(marker.period * sport.period_minutes)
    is_added_time = minute > end and marker.period <= sport.periods
    return prefix + (f"{end}+{minute - end}'" if is_added_time else f"{minute}'")


def strip_club_affixes(name: str) -> str:
    """Remove a leading or trailing FC, CF or similar from `name`."""
    words = name.split()
    while len(words) > 1 and {words[0], words[-1]} & _CLUB_AFFIXES:
        words.pop(-1 if words[-1] in _CLUB_AFFIXES else 0)
    return " ".join(words)


@lru_cache(maxsize=1024)
def abbreviate_name(name: str, width: int, opponent: str | None = None) -> str:
    """Return the longest form of `name` that fits in `width`: `Cin. Bengals`, then `C. Bengals`.

    Given the name of the `opponent`, the last form is one word that it lacks: `Bengals`.
    """
    *forms, shortest = _generate_name_forms(name)
    words = [] if opponent is None else strip_club_affixes(name).split()
    words = sorted((word for word in words if len(word) > 3 and word not in (opponent or "")), key=len)
    candidates = *forms, shortest, *reversed(words)
    return next((form for form in candidates if cell_len(form) <= width), truncate_text(shortest, width))


def _generate_name_forms(name: str) -> Iterator[str]:
    """The last word is never shortened to a prefix, since it tells apart the teams of one city."""
    words = strip_club_affixes(name).split()
    yield " ".join(words)
    words = [word for word in words if not word.rstrip(".").isdigit()] or words  # as in 1. FSV Mainz 05
    yield " ".join(words)
    words = [words[0], *takewhile(lambda word: word not in ("&", "and"), words[1:])] if words else words
    yield " ".join(words)
    for index, word in enumerate(words):
        words[index] = _ABBREVIATIONS.get(word, word)
        yield " ".join(words)
    for min_length, prefix_length in ((6, 3), (3, 1)):
        for index, word in enumerate(words[:-1]):
            if len(word) >= min_length and word.rstrip(".").isalpha() and not words[index + 1].islower():
                words[index] = f"{word[:prefix_length]}."
                yield " ".join(words)


def abbreviate_team(match: Match, team: Team, width: int) -> str:
    return abbreviate_name(match.get_team_name(team), width, match.away if team == "home" else match.home)


def abbreviate_teams(match: Match, width: int) -> tuple[str, str]:
    """Fit the home and away names to a total of `width`. Each may use what the other leaves."""
    home = abbreviate_team(match, "home", width - cell_len(abbreviate_team(match, "away", width // 2)))
    return home, abbreviate_team(match, "away", width - cell_len(home))


def format_bet(bet: Bet, match: Match, name_width: int = 24) -> str:
    """Return a label that is unambiguous without the market's name: `Chelsea -0.25`, `Score 2-1`."""
    if bet.market is Market.CORRECT_SCORE:
        result = bet.pick.removeprefix("other").strip()
        return f"Score {bet.pick}" if bet.exact_score else f"Other {result or 'score'}"
    if bet.market is Market.BOTH_SCORE:
        return f"Both score: {bet.pick}"
    home, _, away = get_result_names(match, name_width)
    names = {"home": home, "away": away, "or": "or"}
    words = " ".join(names.get(word, word.capitalize()) for word in bet.selection.split())
    moneyline_suffix = " (with OT)" if match.sport.has_score_grid else " (2-way)"
    suffix = {Market.DRAW_NO_BET: " (no draw)", Market.MONEYLINE: moneyline_suffix}.get(bet.market, "")
    return words + (" (rest)" if bet.basis == "rest" else suffix) + " (with OT)" * bool(bet.overtime)


def format_scenario(scenario: Scenario, match: Match, width: int = 999) -> str:
    """Name a scenario of one change, abbreviating the team to fit `width`: `Everton goal`, `Ravens +7`."""
    for team, points, cards in zip(TEAMS, scenario.added_score, scenario.added_red_cards, strict=True):
        if points or cards:
            event = "red card" if cards else match.sport.unit if match.sport.has_score_grid else f"+{points}"
            if cards and abbreviate_team(match, team, width - len(event) - 1).endswith("…"):
                event = "red"
            return f"{abbreviate_team(match, team, width - len(event) - 1)} {event}"
    return f"{scenario.scoreless_minutes:g} min, no score"


def truncate_text(text: str, width: int) -> str:
    """Fit `text` to `width` with an ellipsis. A word that contains a digit is dropped, never split."""
    if cached_cell_len(text) <= width:
        return text
    prefix = set_cell_size(text, max(width - 1, 0))
    start = prefix.rfind(" ") + 1
    if any(char.isdigit() for char in text[start:].partition(" ")[0]):
        prefix = prefix[:start]
    return prefix.rstrip() + "…" if width > 0 else ""
