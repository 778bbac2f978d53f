"""A match as one provider lists it, and finding the same match in another provider's listings."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from ...model.bets import Score
from ...model.match_state import build_clock
from ...model.sports import Sport
from ...model.ticks import Match, Phase
from ..names.leagues import LEAGUES, League
from ..names.teams import compute_name_similarity
from ..validation import MAX_KICKOFF_SHIFT_SECONDS

Stage = Literal["live", "upcoming", "finished", "postponed"]
STAGES = get_args(Stage)  # in order of priority

HOUR = 3600.0
DAY = 86_400
MAX_MATCH_SECONDS = 6 * HOUR  # including delays


class Listing(Struct, frozen=True):
    feed: str
    id: str  # unique in the feed; a URL may contain a key, so it is not for display
    match: Match
    league: str = ""  # the code of one of LEAGUES, or empty for any other
    phase: Phase | None = None
    score: Score | None = None
    minute: float | None = None

    def get_stage(self, now: float) -> Stage:
        """Use the reported phase if there is one, and otherwise the kick-off time."""
        if self.phase is Phase.POSTPONED:
            return "postponed"
        if self.phase is Phase.FULL_TIME:
            return "finished"
        if self.phase not in (None, Phase.BEFORE) or self.match.kickoff is None:
            return "live"
        if now < self.match.kickoff:
            return "upcoming"
        if now > self.match.kickoff + get_typical_duration(self.match.sport) + HOUR:
            return "finished"
        return "upcoming" if self.phase is Phase.BEFORE else "live"

    def format_state(self, now: float) -> str:
        """Return `1-0 67'`, `21-17 Q3` or `2-2 finished`, or an empty string for an upcoming match."""
        stage, sport = self.get_stage(now), self.match.sport
        score = f"{self.score[0]}-{self.score[1]} " if self.score else ""
        if stage != "live":
            return "" if stage == "upcoming" else score + stage
        if self.phase is Phase.BREAK:
            return score + ("half time" if sport.can_draw or self.minute == sport.minutes / 2 else "break")
        if self.phase is Phase.EXTRA_TIME:
            return score + ("extra time" if sport.can_draw else "overtime")
        if self.minute is None:
            return score + stage
        quarter = build_clock(sport, self.minute).period
        return score + (f"{self.minute:.0f}'" if sport.can_draw else f"Q{quarter}")

    @property
    def title(self) -> str:
        return f"{self.match.home} v {self.match.away}"

    @property
    def local_kickoff(self) -> str:
        kickoff = self.match.kickoff
        return "" if kickoff is None else f"{datetime.fromtimestamp(kickoff):%a %d %b %H:%M}"


class ListingQuery(Struct, frozen=True):
    """A provider may return more listings than the query requests."""

    start: float  # the earliest kick-off time
    end: float
    leagues: tuple[League, ...] = LEAGUES
    include_other_leagues: bool = False  # football leagues that are not in LEAGUES
    text: str = ""  # a search hint, for a provider with too many other leagues to list

    def list_dates(self) -> list[date]:
        first, last = (datetime.fromtimestamp(bound, UTC).date() for bound in (self.start, self.end))
        return [first + timedelta(days) for days in range((last - first).days + 1)]


class MatchedListing(NamedTuple):
    listing: Listing
    is_swapped: bool  # home and away are reversed, as happens at neutral venues


def get_typical_duration(sport: Sport) -> float:
    """Return a match's duration in seconds, including breaks and a late start."""
    return 60 * sport.wall_minutes + 600


def find_matching_listing(match: Match, listings: Iterable[Listing]) -> MatchedListing | None:
    """Return the listing that best agrees with the teams and kick-off of `match`, or None for a tie."""
    ranked: list[tuple[tuple[float, float], MatchedListing]] = []
    for listing in listings:
        other = listing.match
        if other.sport != match.sport or other.kickoff is None or match.kickoff is None:
            continue
        if (gap := abs(other.kickoff - match.kickoff)) > MAX_KICKOFF_SHIFT_SECONDS:
            continue
        for is_swapped, home, away in ((False, other.home, other.away), (True, other.away, other.home)):
            similarity = compute_name_similarity(match.home, home) * compute_name_similarity(match.away, away)
            if similarity:
                ranked.append(((similarity, -gap), MatchedListing(listing, is_swapped)))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    return ranked[0][1] if ranked and not (ranked[1:] and ranked[1][0] == ranked[0][0]) else None
