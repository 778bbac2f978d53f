"""Bets as payoff functions of the final score, shared by pricing, fitting, staking and settlement."""

import math
from collections.abc import Callable
from enum import StrEnum
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from .sports import Sport

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Score = tuple[int, int]  # home, away
Team = Literal["home", "away"]
Basis = Literal["full", "rest"]


class Market(StrEnum):
    MATCH_ODDS = "match-odds"  # home, draw, away; the NFL's and NBA's moneyline too
    CORRECT_SCORE = "correct-score"  # 2-1, other home, other draw, other away, other
    TOTAL = "total"  # over, under
    HANDICAP = "handicap"  # home, away
    BOTH_SCORE = "both-score"  # yes, no
    DRAW_NO_BET = "draw-no-bet"  # home, away
    DOUBLE_CHANCE = "double-chance"  # home or draw, home or away, draw or away
    MONEYLINE = "moneyline"  # home, away; a tie wins half: hockey, baseball and the NFL's pre-season


TEAMS: tuple[Team, Team] = ("home", "away")
GOAL_COUNT_MARKETS = frozenset({Market.TOTAL, Market.CORRECT_SCORE, Market.BOTH_SCORE})  # not margins alone
RESULT_MARKETS = frozenset({Market.MATCH_ODDS, Market.MONEYLINE})
# The other markets of hockey and baseball settle on regulation time.
OVERTIME_MARKETS = frozenset({Market.MONEYLINE, Market.TOTAL, Market.HANDICAP})
EXTRA_INNING_RATE, MAX_EXTRA_RUNS = 1.0, 8  # a side's runs, with a runner on second base; an assumption
_OPPOSITE_PICKS = {"home": "away", "away": "home", "over": "under", "under": "over", "yes": "no", "no": "yes"}


class Bet(Struct, frozen=True, cache_hash=True):
    market: Market
    pick: str
    line: float | None = None  # the total, or the goals added to the picked side
    basis: Basis | None = None  # whether a handicap counts the whole score or later goals; None: unknown
    listed: frozenset[Score] = frozenset()  # the scores that an "other" pick excludes; set by QuoteStore
    overtime: str = ""  # the sport whose overtime is added to a level score; see `include_overtime`

    @classmethod
    def from_score(cls, home: int, away: int) -> Self:
        return cls(Market.CORRECT_SCORE, f"{home}-{away}")

    @property
    def exact_score(self) -> Score | None:
        """The score of a correct-score bet; None for an "other" pick or another market."""
        if self.market is not Market.CORRECT_SCORE or self.pick.startswith("other"):
            return None
        home, away = self.pick.split("-")
        return int(home), int(away)

    @property
    def selection(self) -> str:
        """The name used in snapshot JSON: `home`, `2-1`, `over 2.5`, `home -0.25`."""
        if self.line is None:
            return self.pick
        sign = "+" if self.market is Market.HANDICAP and self.line > 0 else ""
        return f"{self.pick} {sign}{self.line + 0.0:g}"  # adding 0.0 turns -0.0 into 0.0

    @property
    def home_line(self) -> float | None:
        """`line` from the home side's perspective, so that both sides of a handicap have the same value."""
        return -self.line if self.line and self.pick == "away" else self.line

    @property
    def opposite(self) -> Bet | None:
        """The other side of a two-way market."""
        if self.market in (Market.MATCH_ODDS, Market.CORRECT_SCORE, Market.DOUBLE_CHANCE):
            return None
        line = -self.line if self.line and self.market is Market.HANDICAP else self.line
        return Bet(self.market, _OPPOSITE_PICKS[self.pick], line, self.basis, overtime=self.overtime)

    def compute_payoff(
        self, home: Ints, away: Ints, placement_score: Score = (0, 0)
    ) -> tuple[Floats, Floats]:
        """Return the shares of the stake that win and that lose at each final score. The rest is pushed."""
        if self.overtime:
            (added_home, added_away, probabilities), level = list_overtime_scores(self.overtime), home == away
            wins, losses = replace(self, overtime="").compute_payoff(
                home[..., None] + level[..., None] * added_home,
                away[..., None] + level[..., None] * added_away,
                placement_score,
            )
            return (wins @ probabilities).round(12), (losses @ probabilities).round(12)
        if self.basis == "rest":
            home, away = home - placement_score[0], away - placement_score[1]
        return _PAYOFF_FUNCTIONS[self.market](self, home, away)


def include_overtime(bet: Bet, sport: Sport) -> Bet:
    """Make a total or a handicap count the overtime that the forecasts of `sport` leave out."""
    is_affected = bet.line is not None and sport.has_separate_overtime
    return replace(bet, overtime=sport.name) if is_affected else bet


@cache
def list_overtime_scores(sport_name: str) -> tuple[Ints, Ints, Floats]:
    """Return what overtime can add to the home and the away score, with probabilities, for equal sides."""
    if sport_name != "baseball":  # one goal, as which a shoot-out also counts
        return np.array([1, 0]), np.array([0, 1]), np.full(2, 0.5)
    inning = np.array([EXTRA_INNING_RATE**runs / math.factorial(runs) for runs in range(MAX_EXTRA_RUNS + 1)])
    pairs = np.outer(inning, inning) / inning.sum() ** 2
    home, away = np.indices(pairs.shape)
    # An inning that adds equal runs is followed by another. The home side stops batting once it leads.
    level_inning = sum(p * np.eye(len(pairs), k=-runs) for runs, p in enumerate(pairs.diagonal()))
    level_weights = np.linalg.inv(np.eye(len(pairs)) - level_inning)[:, 0]
    weights = np.zeros((2 * len(pairs),) * 2)
    for runs, weight in enumerate(level_weights):
        np.add.at(weights, (np.minimum(home, away + 1) + runs, away + runs), weight * pairs * (home != away))
    home_runs, away_runs = cells = np.nonzero(weights > 1e-5)
    return home_runs, away_runs, weights[cells] / weights[cells].sum()


def _compute_binary_payoff(wins: Mask) -> tuple[Floats, Floats]:
    return wins * 1.0, ~wins * 1.0


def _compute_asian_payoff(excess: Floats | Ints) -> tuple[Floats, Floats]:
    """An `excess` over the line of 0 pushes. A quarter line splits the stake, so 0.25 wins half of it."""
    shares = np.minimum(np.maximum(2.0 * excess, -1), 1)
    wins = np.maximum(shares, 0)
    return wins, wins - shares


def _compute_pick_margin(bet: Bet, home: Ints, away: Ints) -> Ints:
    return home - away if bet.pick == "home" else away - home


def _build_result_mask(result: str, home: Ints, away: Ints) -> Mask:
    return np.sign(home - away) == {"home": 1, "draw": 0, "away": -1}[result]


def _compute_correct_score_payoff(bet: Bet, home: Ints, away: Ints) -> tuple[Floats, Floats]:
    if score := bet.exact_score:
        return _compute_binary_payoff((home == score[0]) & (away == score[1]))
    wins = ~np.isin(home * 1000 + away, [h * 1000 + a for h, a in bet.listed])
    result = bet.pick.removeprefix("other").strip()
    return _compute_binary_payoff(wins & _build_result_mask(result, home, away) if result else wins)


def _compute_total_payoff(bet: Bet, home: Ints, away: Ints) -> tuple[Floats, Floats]:
    excess = home + away - (bet.line or 0.0)
    return _compute_asian_payoff(excess if bet.pick == "over" else -excess)


def _compute_double_chance_payoff(bet: Bet, home: Ints, away: Ints) -> tuple[Floats, Floats]:
    first, second = (_build_result_mask(result, home, away) for result in bet.pick.split(" or "))
    return _compute_binary_payoff(first | second)


def _compute_moneyline_payoff(bet: Bet, home: Ints, away: Ints) -> tuple[Floats, Floats]:
    wins = (np.sign(_compute_pick_margin(bet, home, away)) + 1) / 2
    return wins, 1 - wins


_PAYOFF_FUNCTIONS: frozendict[Market, Callable[[Bet, Ints, Ints], tuple[Floats, Floats]]] = frozendict(
    {
        Market.MATCH_ODDS: lambda bet, home, away: _compute_binary_payoff(
            _build_result_mask(bet.pick, home, away)
        ),
        Market.CORRECT_SCORE: _compute_correct_score_payoff,
        Market.TOTAL: _compute_total_payoff,
        Market.HANDICAP: lambda bet, home, away: _compute_asian_payoff(
            _compute_pick_margin(bet, home, away) + (bet.line or 0.0)
        ),
        Market.BOTH_SCORE: lambda bet, home, away: _compute_binary_payoff(
            ((home > 0) & (away > 0)) == (bet.pick == "yes")
        ),
        Market.DRAW_NO_BET: lambda bet, home, away: _compute_asian_payoff(
            _compute_pick_margin(bet, home, away)
        ),
        Market.DOUBLE_CHANCE: _compute_double_chance_payoff,
        Market.MONEYLINE: _compute_moneyline_payoff,
    }
)

HOME, DRAW, AWAY = (Bet(Market.MATCH_ODDS, pick) for pick in ("home", "draw", "away"))


def add_scores(first: Score, second: Score) -> Score:
    return first[0] + second[0], first[1] + second[1]


def subtract_scores(first: Score, second: Score) -> Score:
    return first[0] - second[0], first[1] - second[1]
