"""Per-sport parameters: periods, typical scoring, and which score model applies."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct


class Sport(Struct, frozen=True, cache_hash=True):
    name: str
    model: Literal["skellam", "brownian"]
    unit: str  # the unit of scoring
    periods: int
    period_minutes: float
    wall_minutes: float  # typical wall-clock duration of a game
    added_minutes: float = 0.0  # expected added time per period, where the clock never stops
    overtime_minutes: float = 0.0  # of one period of overtime, where the markets include it
    can_draw: bool = False  # otherwise a level game goes on to overtime
    scores_often: bool = False  # if true, score changes are not reported as events
    usual_rates: tuple[float, float] = (0.0, 0.0)  # Skellam: home and away, per game
    usual_sigma: float = 0.0  # Brownian: standard deviation of the final margin, in points
    score_values: tuple[int, ...] = (1,)  # what one score can be worth in a scenario, the usual value first

    @property
    def has_score_grid(self) -> bool:
        """Whether forecasts are over exact scores, and not only over margins."""
        return self.model == "skellam"

    @property
    def has_separate_overtime(self) -> bool:
        """Whether forecasts stop at the end of regulation time, although some markets count overtime."""
        return self.has_score_grid and not self.can_draw

    @property
    def usual_score(self) -> int:
        return self.score_values[0]

    @property
    def minutes(self) -> float:
        return self.periods * self.period_minutes

    def is_preseason(self, time: float) -> bool:
        """Return whether a game at Unix `time` is in the NFL's pre-season, which has no overtime."""
        return self.name == "nfl" and datetime.fromtimestamp(time, UTC).month in (7, 8)

    def can_end_level(self, time: float) -> bool:
        """Return whether a game at Unix `time` can end level. The NFL's play-offs start after 12 January."""
        date = datetime.fromtimestamp(time, UTC)
        return self.can_draw or (self.name == "nfl" and not (1, 12) < (date.month, date.day) < (7, 1))


FOOTBALL = Sport(
    "football", "skellam", "goal", 2, 45, 113, added_minutes=3, can_draw=True, usual_rates=(1.5, 1.2)
)
HOCKEY = Sport("hockey", "skellam", "goal", 3, 20, 150, usual_rates=(3.1, 2.9))
BASEBALL = Sport("baseball", "skellam", "run", 9, 1, 160, usual_rates=(4.5, 4.4))  # its "minutes" are innings
NFL = Sport(
    "nfl", "brownian", "point", 4, 15, 190, overtime_minutes=10, usual_sigma=13.2, score_values=(7, 3)
)
NBA = Sport(
    "nba",
    "brownian",
    "point",
    4,
    12,
    135,
    overtime_minutes=5,
    scores_often=True,
    usual_sigma=12.0,
    score_values=(2, 3),
)

SPORTS = frozendict({sport.name: sport for sport in (FOOTBALL, HOCKEY, BASEBALL, NFL, NBA)})
