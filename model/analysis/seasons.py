"""The contents of a season file: finished games with their pre-match odds."""

from msgspec import Struct

from ..bets import Score
from ..sports import Sport

MONEYLINE_BOOK = "moneyline"  # the key of an NFL game's only book


class GameRecord(Struct, frozen=True):
    date: str  # unparsed; it only distinguishes games between the same teams
    home: str
    away: str
    score: Score  # final
    # Decimal odds by the file's name for the bookmaker, such as B365: home, draw, away, or home, away.
    odds: dict[str, tuple[float, ...]] = {}
    spread: float | None = None  # the home side's expected margin

    @property
    def margin(self) -> int:
        return self.score[0] - self.score[1]


class Season(Struct, frozen=True):
    sport: Sport
    games: tuple[GameRecord, ...]
