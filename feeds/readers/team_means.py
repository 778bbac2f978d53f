"""A team's mean goals over a season, looked up by a typed name."""

from collections import defaultdict
from difflib import get_close_matches
from statistics import fmean
from typing import NamedTuple

from ...model.analysis.seasons import Season
from ...model.errors import InputError
from ...model.ticks import Match
from ..names.teams import parse_team
from ..names.text import fold_text, quote_text


class TeamMean(NamedTuple):
    team: str  # as the file spells it
    mean: float  # goals scored per game, at home and away
    games: int


def compute_team_mean(season: Season, name: str) -> TeamMean:
    goals: dict[str, list[int]] = defaultdict(list)
    for game in season.games:
        for team, scored in zip((game.home, game.away), game.score, strict=True):
            goals[team].append(scored)
    team = _find_team(name, sorted(goals))
    return TeamMean(team, fmean(goals[team]), len(goals[team]))


def _find_team(name: str, teams: list[str]) -> str:
    """An inexact match is only suggested, since the wrong team's prices would look plausible."""
    found = [team for team in teams if fold_text(team) == fold_text(name)] or [
        team for team in teams if parse_team(name, Match(team, "")) == "home"
    ]
    if len(found) == 1:
        return found[0]
    suggestions = found or get_close_matches(name.title(), teams)
    hint = f"did you mean {' or '.join(suggestions)}?" if suggestions else f"it has {', '.join(teams[:30])}"
    raise InputError(f"no one team in the season is called {quote_text(name)}; {hint}")
