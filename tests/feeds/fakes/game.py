"""A simulated match, which tests advance by setting its fields."""

import math
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count, product
from statistics import NormalDist

HALF_TIME_MINUTES = 17
EXACT_SCORES = list(product(range(4), repeat=2))
_game_ids = count(1000)


def format_iso_time(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Game:
    home: str = "Arsenal FC"
    away: str = "Chelsea FC"
    league: str = "epl"  # or lal, mls, nfl, nba
    minute: float = 30
    status: str = "playing"  # or before, delayed, half-time, extra-time, finished, postponed
    kickoff: float = 0.0  # by default, consistent with `minute` and `status`
    score: tuple[int, int] = (0, 0)
    incidents: list[tuple[str, str, float]] = field(default_factory=list)  # kind, side, minute
    rates: tuple[float, float] = (1.6, 1.1)  # football: expected goals over the whole match
    spread: float = 6.5  # NFL and NBA: the home side's expected margin
    suspended: bool = False
    history: bool = True  # whether Polymarket has its price history
    version: str = "v1"  # of Polymarket's protocol
    espn_names: tuple[str, str] | None = None
    espn_swapped: bool = False  # ESPN has home and away reversed
    on_espn: bool = True
    id: int = field(default_factory=lambda: next(_game_ids))

    def __post_init__(self):
        elapsed = {"before": -30, "finished": 200}.get(self.status, _compute_elapsed_minutes(self.minute))
        self.kickoff = self.kickoff or (time.time() - 60 * elapsed) // 60 * 60

    @property
    def is_football(self):
        return self.league not in ("nfl", "nba")

    @property
    def duration_minutes(self):
        return {"nfl": 60, "nba": 48}.get(self.league, 94)

    @property
    def has_started(self):
        return self.status not in ("before", "delayed", "postponed")

    def add_goal(self, side, minute=None):
        self.incidents.append(("goal", side, self.minute if minute is None else minute))
        self.score = (self.score[0] + (side == "home"), self.score[1] + (side == "away"))
        return self

    def count_incidents(self, kind, side):
        return sum(incident[:2] == (kind, side) for incident in self.incidents)

    def get_wall_time(self, minute):
        return self.kickoff + 60 * _compute_elapsed_minutes(minute)

    def get_state(self, timestamp=None):
        """Return the score and the fraction of the match that is left, at `timestamp` or else now."""
        minute, score = self.minute * self.has_started, self.score
        if timestamp:
            elapsed = max(timestamp - self.kickoff, 0) / 60
            minute = min(elapsed, 45) + max(elapsed - 45 - HALF_TIME_MINUTES, 0)
            goals = [side for kind, side, at in self.incidents if kind == "goal" and at <= min(minute, 90)]
            score = goals.count("home"), goals.count("away")
        return score, max(1 - minute / self.duration_minutes, 0.005)

    def compute_probability(self, pick, timestamp=None):
        """`pick` is a tuple such as ("draw",), ("over", 2.5), ("home", -1.5) or ("exact", 2, 1)."""
        score, fraction_left = self.get_state(timestamp)
        if self.is_football:
            return _compute_football_probability(pick, score, *(rate * fraction_left for rate in self.rates))
        if pick[0] in ("over", "under"):
            return 0.5
        margin = NormalDist(score[0] - score[1] + self.spread * fraction_left, 13 * math.sqrt(fraction_left))
        line = pick[1] if pick[1:] else 0
        return 1 - margin.cdf(-line) if pick[0] == "home" else margin.cdf(line)


def _compute_elapsed_minutes(minute):
    return minute + HALF_TIME_MINUTES * (minute > 45)


@lru_cache(maxsize=256)
def _list_final_scores(score, *rates):
    home, away = ([math.exp(-rate) * rate**k / math.factorial(k) for k in range(12)] for rate in rates)
    return [(score[0] + i, score[1] + j, p * q) for i, p in enumerate(home) for j, q in enumerate(away)]


@lru_cache(maxsize=8192)
def _compute_football_probability(pick, score, *rates):
    name, argument = pick[0], pick[1] if pick[1:] else 0
    is_winner = {
        "home": lambda home, away: home - away + argument > 0,
        "away": lambda home, away: away - home + argument > 0,
        "draw": lambda home, away: home == away,
        "over": lambda home, away: home + away > argument,
        "under": lambda home, away: home + away < argument,
        "exact": lambda home, away: (home, away) == pick[1:],
        "other": lambda home, away: max(home, away) > argument,  # the highest goal count that is listed
        "other-result": lambda home, away: max(home, away) > 3 and (home > away) - (home < away) == argument,
    }[name]
    return sum(p for home, away, p in _list_final_scores(score, *rates) if is_winner(home, away))
