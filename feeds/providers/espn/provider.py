"""ESPN's site API: the score, clock, goals, red cards and corners. It is undocumented and needs no key."""

import time
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ....model.sports import FOOTBALL
from ....model.ticks import Match, Phase, Tick
from ...names.leagues import LEAGUES_BY_CODE
from ...transport.decoding import decode_valid_items
from ...transport.endpoint import Endpoint
from ...transport.http import HttpClient, get_base_url
from ...transport.retry import gather_results, retry_with_timeout
from ...validation import MAX_KICKOFF_SHIFT_SECONDS
from ..base import gather_listings
from ..credentials import FeedSettings
from ..listing import HOUR, Listing, ListingQuery, MatchedListing
from ..parsing import build_match, parse_timestamp
from ..polling import PollingProvider
from .history import EspnSummary, build_history
from .schema import EspnEvent, EspnStatus, Scoreboard, build_update

MAX_START_DELAY_SECONDS = 1200.0  # a match that is still scheduled this long after kick-off has no coverage
MAX_CLOCK_STALL_SECONDS = 240.0  # a football clock that shows one minute for longer has frozen
MAX_CACHE_LAG_SECONDS = 90.0  # a clock that stays behind for longer was corrected


class _ScoreboardEntry(NamedTuple):
    listing: Listing
    update: Tick
    is_interrupted: bool  # by the weather, for example


class _ClockChange(NamedTuple):
    period_and_minute: tuple[int, float]  # as reported
    time: float
    estimated_minute: float


class EspnProvider(PollingProvider):
    """A listing's id is `<date>/<event id>`."""

    name, title, has_prices, has_history = "espn", "ESPN", False, True

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        url = get_base_url("https://site.api.espn.com/apis/site/v2/sports", "ESPN")
        self._api = Endpoint(http, self.title, url, requests_per_second=10, max_concurrency=4)
        self._get_scoreboard = self.cache_results(self._fetch_scoreboard, ttl_seconds=20)
        self._clock_changes: dict[str, _ClockChange] = {}  # the latest, by listing id

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        # Its dates are New York's, and a request takes only one.
        dates = [f"{date:%Y%m%d}" for date in replace(query, start=query.start - 5 * HOUR).list_dates()]
        names = {league.code: league.name for league in query.leagues}
        if query.include_other_leagues:
            names[""] = "other leagues"
        return await gather_listings((name, self._list_league(code, dates)) for code, name in names.items())

    async def find_listing(self, match: Match, league: str) -> MatchedListing | None:
        if match.kickoff is None:
            return None
        window = match.kickoff - MAX_KICKOFF_SHIFT_SECONDS, match.kickoff + MAX_KICKOFF_SHIFT_SECONDS
        leagues = (LEAGUES_BY_CODE[league],) if league else ()
        found = await self.search_for_match(match, ListingQuery(*window, leagues))
        if found or match.sport != FOOTBALL:
            return found
        # ESPN may assign the match to another league than the price feed does, as in qualifying rounds.
        return await self.search_for_match(match, ListingQuery(*window, (), include_other_leagues=True))

    def get_batch_key(self, listing: Listing) -> Hashable:
        return listing.league, listing.id.partition("/")[0]

    def get_poll_interval(self, listings: Sequence[Listing]) -> float:
        return self.settings.poll_seconds if listings[0].league else 15.0  # `soccer/all` is megabytes

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        entries = await self._fetch_scoreboard(listings[0].league, listings[0].id.partition("/")[0])
        requested_ids, now = {listing.id for listing in listings}, time.time()
        return {
            entry.listing.id: update
            for entry in entries
            if entry.listing.id in requested_ids and (update := self._correct_update(entry, now))
        }

    async def fetch_history(
        self, listing: Listing, start: float, end: float, timeout: float | None
    ) -> list[Tick]:
        path, params = f"/{_get_league_path(listing.league)}/summary", {"event": listing.id.partition("/")[2]}
        summary = await retry_with_timeout(self.http, lambda: self._api.get(path, EspnSummary, params))
        return build_history(summary, listing, start, end)

    async def _list_league(self, league: str, dates: list[str]) -> list[Listing]:
        """Return each event once, under the first of `dates` that lists it."""
        scoreboards = await gather_results(self._get_scoreboard(league, date) for date in dates)
        listings = (entry.listing for entries in reversed(scoreboards) for entry in entries)
        return list({listing.id.partition("/")[2]: listing for listing in listings}.values())

    async def _fetch_scoreboard(self, league: str, date: str) -> list[_ScoreboardEntry]:
        params = {"dates": date} if league else {"dates": date, "limit": "500"}  # a higher limit truncates
        scoreboard = await self._api.get(f"/{_get_league_path(league)}/scoreboard", Scoreboard, params)
        events = decode_valid_items(scoreboard.events, EspnEvent)
        return [_build_entry(event, league, date) for event in events if event.competitions]

    def _correct_update(self, entry: _ScoreboardEntry, now: float) -> Tick | None:
        """Interpolate football's whole-minute clock. Return None if ESPN has stopped covering the match."""
        update, match = entry.update, entry.listing.match
        if entry.is_interrupted:
            return update
        if update.phase is Phase.BEFORE and now > (match.kickoff or now) + MAX_START_DELAY_SECONDS:
            return None
        is_running = match.sport == FOOTBALL and update.phase is Phase.PLAYING
        if not is_running or update.minute is None or update.period is None:
            return update
        clock, change = (update.period, update.minute), self._clock_changes.get(entry.listing.id)
        if change and clock < change.period_and_minute and now - change.time <= MAX_CACHE_LAG_SECONDS:
            return update
        if not change or clock != change.period_and_minute:
            # A minute that was seen to start is half a minute behind its average.
            has_just_started = change and change.period_and_minute == (update.period, update.minute - 1)
            change = _ClockChange(clock, now, update.minute - (0.5 if has_just_started else 0.0))
            self._clock_changes[entry.listing.id] = change
        if now - change.time > MAX_CLOCK_STALL_SECONDS and update.minute % 45:  # 45 and 90 last longer
            return None
        minute = min(change.estimated_minute + (now - change.time) / 60, update.minute + 0.5)
        return replace(update, minute=round(minute, 2))


def _get_league_path(league: str) -> str:
    return LEAGUES_BY_CODE[league].espn if league else "soccer/all"


def _build_entry(event: EspnEvent, league_code: str, date: str) -> _ScoreboardEntry:
    competition, league = event.competitions[0], LEAGUES_BY_CODE.get(league_code)
    sport, status = league.sport if league else FOOTBALL, competition.status or event.status or EspnStatus()
    # A women's team has the club's plain name, and only the season distinguishes it from the men's.
    suffix = " Women" if event.season and "women" in (event.season.slug or "") else ""
    home, away = ((competitor.team.display_name or "") + suffix for competitor in competition.home_and_away)
    kickoff = parse_timestamp(competition.date or event.date)
    match = build_match(home, away, sport, kickoff, league.name if league else "")
    update = build_update(competition, status, sport)
    listing = Listing(
        EspnProvider.name, f"{date}/{event.id}", match, league_code, update.phase, update.score, update.minute
    )
    return _ScoreboardEntry(listing, update, status.has_keyword("DELAY", "SUSPENDED"))
