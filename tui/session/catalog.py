"""The match picker's data: matches grouped under headings, and search."""

import time
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from ...feeds.names.text import normalize_name
from ...feeds.storage.catalog import list_fixtures, list_recordings
from ...model.ticks import Match
lazy from ...feeds.live.client import Live
lazy from ...feeds.names.teams import compute_relevance
lazy from ...feeds.providers.listing import Listing

FIXTURES_HEADING, RECORDINGS_HEADING = "Fixtures", "Your recordings"
_DAY_SECONDS = 86_400.0
_WIDE_SEARCH_SECONDS = 8 * _DAY_SECONDS
_STAGE_ORDER = ("live", "upcoming", "finished", "postponed")

type ItemSource = Path | Listing


@dataclass(frozen=True, eq=False)
class MatchItem:
    heading: str
    match: Match
    source: ItemSource

    @property
    def key(self) -> Hashable:
        """Identifies the match across reloads."""
        return self.source if isinstance(self.source, Path) else (self.source.feed, self.source.id)

    @property
    def stage(self) -> str:
        return "file" if isinstance(self.source, Path) else self.source.get_stage(time.time())

    @cached_property
    def kickoff_label(self) -> str:
        """In local time."""
        if self.match.kickoff is None:
            return ""
        kickoff = datetime.fromtimestamp(self.match.kickoff)
        if isinstance(self.source, Path):
            return f"{kickoff.day:2} {kickoff:%b %Y}"
        day_name = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((kickoff.date() - date.today()).days)
        return f"{day_name or f'{kickoff:%a} {kickoff.day}'} {kickoff:%H:%M}"

    @cached_property
    def search_text(self) -> str:
        """Normalized words, each after a space."""
        match = self.match
        day = "" if match.kickoff is None else f"{datetime.fromtimestamp(match.kickoff):%A %B}"
        origin = self.source.name if isinstance(self.source, Path) else f"{self.source.league} {self.stage}"
        text = f"{match.home} v {match.away} {match.league} {self.kickoff_label} {day} {origin}"
        return f" {normalize_name(text)}"


@dataclass(frozen=True)
class TabLink:
    """A row that opens another tab, or widens the search in its own."""

    heading: str
    title: str
    note: str
    tab_id: str

    @property
    def key(self) -> Hashable:
        return self.title


type CatalogRow = MatchItem | TabLink


@dataclass
class MatchListTab:
    id: str
    title: str
    is_finished_only: bool = False
    items: list[MatchItem] = field(default_factory=list)
    loaded_at: float | None = None
    is_loading: bool = False
    error: str = ""
    is_metered: bool = True  # a reload uses quota, so it is never automatic
    wide_query: str = ""  # also searched for over a week, in every league
    selected_key: Hashable = None

    async def fetch_items(self, live: Live) -> list[MatchItem]:
        self.is_metered = live.is_metered
        if self.is_finished_only:
            listings = await live.listings(back=2 * _DAY_SECONDS, ahead=0.0)
            if self.wide_query:
                listings += await live.listings(self.wide_query, back=_WIDE_SEARCH_SECONDS, ahead=0.0)
        else:
            listings = await live.listings()
            if self.wide_query:
                listings += await live.listings(self.wide_query, ahead=_WIDE_SEARCH_SECONDS)
        items = _group_listings({listing.id: listing for listing in listings}.values())
        return [item for item in items if not self.is_finished_only or item.stage == "finished"]


def list_local_items() -> list[MatchItem]:
    groups = ((FIXTURES_HEADING, list_fixtures()), (RECORDINGS_HEADING, list_recordings()))
    return [MatchItem(heading, entry.match, entry.path) for heading, entries in groups for entry in entries]


def _group_listings(listings: Iterable[Listing]) -> list[MatchItem]:
    """Group by league in the given order; within a league, live, upcoming, then the latest finished."""
    leagues: dict[str, list[MatchItem]] = {}
    for listing in listings:
        heading = listing.match.league or "Other"
        leagues.setdefault(heading, []).append(MatchItem(heading, listing.match, listing))
    return [item for items in leagues.values() for item in sorted(items, key=_get_sort_key)]


def _get_sort_key(item: MatchItem) -> tuple[int, float]:
    kickoff = item.match.kickoff or 0.0
    return _STAGE_ORDER.index(item.stage), -kickoff if item.stage == "finished" else kickoff


def search_items(items: Sequence[MatchItem], query: str) -> list[MatchItem]:
    """Return the items that match `query` by word prefixes or by a team's nickname, or else approximately."""
    if not (prefixes := [f" {word}" for word in normalize_name(query).split()]):
        return list(items)
    exact_items = [
        item
        for item in items
        if all(prefix in item.search_text for prefix in prefixes) or compute_relevance(query, item.match) > 1
    ]
    return exact_items or [item for item in items if compute_relevance(query, item.match)]
