"""The model's input: a match, and ticks that carry its quotes and any reported score, clock and events.

Times are seconds since the Unix epoch. Odds are decimal and above 1.
"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from .bets import Bet, Market, Score, Team
from .sports import FOOTBALL, Sport

BookStatus = Literal["open", "suspended", "closed"]
EventKind = Literal["goal", "goal-cancelled", "red-card", "corner"]
type Level = tuple[float, float]  # decimal odds, and the backer's stake on offer at them

MAX_DEPTH_LEVELS = 4  # behind the best price, on each side; the recording format depends on this value


class Match(Struct, frozen=True):
    home: str = "Home"
    away: str = "Away"
    sport: Sport = FOOTBALL
    kickoff: float | None = None  # as scheduled
    league: str = ""
    provenance: str = ""  # what is simulated or reconstructed, shown on screen; empty for real prices

    def get_team_name(self, team: Team) -> str:
        return self.home if team == "home" else self.away


class Quote(Struct, frozen=True, gc=False):
    """One selection's prices. A quote with no price is withdrawn, but still defines a cell of the grid."""

    bet: Bet
    back: float | None = None
    lay: float | None = None
    price: float | None = None  # indicative only: a midpoint or a last trade
    back_size: float | None = None  # backer's stake on offer; None: unknown, but takeable
    lay_size: float | None = None
    time: float | None = None  # the source's timestamp for this price, such as a last trade's
    back_depth: tuple[Level, ...] = ()  # the levels behind `back`, by falling odds; empty: none known
    lay_depth: tuple[Level, ...] = ()  # the levels behind `lay`, by rising odds


class Book(Struct, frozen=True, gc=False):
    """One venue's complete market. It replaces the previous book with the same venue, market and part."""

    venue: str
    market: Market
    quotes: tuple[Quote, ...]
    part: str = ""  # distinguishes a venue's books in one market, such as one for each total
    status: BookStatus = "open"
    time: float | None = None  # when it was read, if before its tick
    delayed: bool = False  # the service publishes its prices with a delay
    commission: float | None = None  # share of net winnings, if the feed reports it
    fee: float = 0.0  # contract venues: a taker pays fee × (p × (1 - p)) ** fee_exponent per share
    fee_exponent: float = 1.0
    currency: str = ""  # ISO 4217 code of the quotes' sizes; empty: unknown


class Phase(StrEnum):
    BEFORE = "before"
    PLAYING = "playing"
    BREAK = "break"
    EXTRA_TIME = "extra-time"  # football's markets have settled by now; the NFL's and NBA's go on
    FULL_TIME = "full-time"
    POSTPONED = "postponed"


class Event(Struct, frozen=True):
    kind: EventKind
    team: Team | None = None
    minute: float | None = None  # None: the tracker uses its current clock
    inferred: bool = False


class Tick(Struct, frozen=True):
    """Fields that are None are inferred. `events` holds only events that were not reported before.

    Goals are derived from changes of `score`; an accompanying goal event only supplies the minute.
    """

    time: float | None  # None for a single set of odds
    books: tuple[Book, ...] = ()
    score: Score | None = None
    minute: float | None = None  # played since the start, counting up in every sport
    period: int | None = None
    phase: Phase | None = None  # from a score feed
    in_play: bool | None = None  # an exchange's flag, which marks the actual kick-off
    events: tuple[Event, ...] = ()
    label: str = ""  # a labelled tick is fitted in isolation and excluded from the time series
