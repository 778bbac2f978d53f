"""Mapping Betfair's markets and runners to bets, for both its stream files and its live API."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...model.bets import Bet, Market
from ...model.errors import InputError
from ...model.sports import BASEBALL, FOOTBALL, HOCKEY, NBA, NFL
from ...model.ticks import Match
from .markets import get_winner_market, parse_market
from .selections import parse_market_line, parse_selection
from .teams import is_draw, parse_match_title

SPORTS_BY_EVENT_TYPE = {"1": FOOTBALL, "6423": NFL, "7511": BASEBALL, "7522": NBA, "7524": HOCKEY}

# A stream recorded live has no names, but these runners have the same id in every match.
_DRAW_ID = 58805
_SCORES = "0-0 1-0 1-1 0-1 2-0 2-1 2-2 1-2 0-2 3-0 3-1 3-2 3-3 2-3 1-3 0-3"
_FIXED_IDS = {
    Market.CORRECT_SCORE: dict(enumerate(_SCORES.split(), 1))
    | {9063254: "other home", 9063255: "other away", 9063256: "other draw"},
    Market.BOTH_SCORE: {30246: "yes", 110503: "no"},
    Market.DOUBLE_CHANCE: {6384646: "1x", 6384647: "x2", 6384648: "12"},
}


class Runner(NamedTuple):
    id: int
    name: str = ""
    handicap: float = 0.0


type RunnerKey = tuple[int, float]  # id and handicap, since a handicap market repeats its ids


def map_runners_to_bets(
    market_type: str, runners: Sequence[Runner], match: Match, event_name: str = ""
) -> dict[RunnerKey, Bet]:
    """Return the bet of each of `runners`, which are in `sortPriority` order; none for an unsupported market.

    `market_type` is a code like `OVER_UNDER_25`, or the market's name if it has no code.
    """
    market = parse_market(market_type, match.sport)
    has_draw = any(map(_is_draw_runner, runners))
    if market in (Market.MATCH_ODDS, Market.MONEYLINE):
        market = get_winner_market(match.sport, has_draw=has_draw)
    if market is None or (market is Market.HANDICAP and has_draw):
        return {}
    if market is Market.TOTAL:
        names_by_id = _infer_total_selections(market_type, runners)
    else:
        names_by_id = _FIXED_IDS.get(market) or _infer_team_selections(runners, match, event_name)
    market_line = parse_market_line(market_type, match) if market is Market.TOTAL else None
    bets = {}
    for runner in runners:
        line = runner.handicap if market is Market.HANDICAP else market_line or abs(runner.handicap) or None
        # A total's runner name may say corners or cards, so its id is used only if it has no name.
        fallback = "" if runner.name and market is Market.TOTAL else names_by_id.get(runner.id, "")
        with suppress(InputError):
            # The exchange keeps one handicap market for the whole match, settled on the full score.
            parsed = (parse_selection(market, name, match, line, "full") for name in (runner.name, fallback))
            if bet := next(filter(None, parsed), None):
                bets[runner.id, runner.handicap] = bet
    return bets


def _is_draw_runner(runner: Runner) -> bool:
    return runner.id == _DRAW_ID or is_draw(runner.name)


def _infer_team_selections(runners: Sequence[Runner], match: Match, event_name: str) -> dict[int, str]:
    """Teams are in the order of `event_name`: `Home v Away`, or `Away @ Home` as in American sports."""
    team_ids = dict.fromkeys(runner.id for runner in runners if not _is_draw_runner(runner))
    is_away_first = " @ " in event_name if parse_match_title(event_name) else match.sport != FOOTBALL
    teams = ("away", "home") if is_away_first else ("home", "away")
    return {_DRAW_ID: "draw"} | (dict(zip(team_ids, teams, strict=True)) if len(team_ids) == 2 else {})


def _infer_total_selections(market_type: str, runners: Sequence[Runner]) -> dict[int, str]:
    """Under is sorted before over. A market with many lines repeats the same two ids."""
    if market_type == "TOTAL_GOALS":
        return {runner.id: f"{-runner.handicap:.0f} or more" for runner in runners if runner.handicap < 0}
    runner_ids = dict.fromkeys(runner.id for runner in runners)
    return dict(zip(runner_ids, ("under", "over"), strict=True)) if len(runner_ids) == 2 else {}
