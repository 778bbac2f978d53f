"""Polymarket's sports socket, which has football's score and clock but no cards or corners."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace
lazy from websockets.asyncio.client import ClientConnection

from ....model.ticks import Match, Phase, Tick
from ...names.teams import compute_name_similarity
from ...transport.decoding import CamelCaseStruct, try_decode_json
from ...transport.errors import FeedError
from ...transport.websocket import get_socket_url, maintain_connection, open_socket
from ..base import FINAL_PHASES, Provider, Subscription
from ..listing import Listing, ListingQuery
from ..parsing import may_include_extra_time, parse_score
from .gamma import PHASES_BY_PERIOD, GammaEvent

REPEAT_INTERVAL_SECONDS = 5.0  # a frame comes only on a change, and an update expires
MAX_SILENCE_SECONDS = 240.0  # while the clock runs
MAX_BREAK_SILENCE_SECONDS = 1500.0  # in a break, or in added time, where the minute may stay at 45 or 90

_PERIOD_NUMBERS = frozendict({"1H": 1, "HT": 1, "2H": 2})
_EXTRA_TIME = re.compile(r"(?<![A-Z])(A?ET|OT|PEN|PK|BT)|EXTRA")
_SCORE = re.compile(r"(\d{1,2}) ?- ?(\d{1,2})")
_ELAPSED = re.compile(r"(\d{1,3})'?(?: ?\+ ?(\d{1,2}))?")


class GameIdentity(CamelCaseStruct, frozen=True):
    game_id: int | None = None


class GameState(CamelCaseStruct, frozen=True):
    score: str
    period: str
    live: bool
    ended: bool
    elapsed: str | int | None = None
    home_team: str | None = None


@dataclass(eq=False)
class _Game:
    subscription: Subscription
    game_id: int | None
    updates: asyncio.Queue[Tick] = field(default_factory=asyncio.Queue)
    state: Tick | None = None
    frame_time: float = 0.0
    minute_time: float = 0.0  # when the reported minute last changed
    has_extra_time: bool = False

    def set_state(self, reported: GameState, now: float) -> None:
        period = reported.period.upper()
        self.has_extra_time |= bool(_EXTRA_TIME.search(period))
        phase = PHASES_BY_PERIOD.get(period) or (Phase.FULL_TIME if reported.ended else None)
        if phase not in FINAL_PHASES and self.has_extra_time:
            phase = Phase.EXTRA_TIME
        elif phase is None and period in _PERIOD_NUMBERS and reported.live:
            phase = Phase.PLAYING
        elapsed = _ELAPSED.match(str(reported.elapsed or ""))
        minute = (
            float(int(elapsed[1]) + int(elapsed[2] or 0)) if elapsed else 45.0 if period == "HT" else None
        )
        goals = _SCORE.fullmatch(reported.score.strip())
        score = parse_score(goals[1], goals[2]) if goals else None
        if self.has_extra_time or may_include_extra_time(phase, minute):
            score = None
        if score and reported.home_team and _is_swapped(reported.home_team, self.subscription.listing.match):
            score = score[1], score[0]
        if not self.state or self.state.minute != minute:
            self.minute_time = now
        is_known = phase or reported.live
        self.state = Tick(None, (), score, minute, _PERIOD_NUMBERS.get(period), phase) if is_known else None
        self.frame_time = now

    def build_update(self, now: float) -> Tick | None:
        """Interpolate the whole-minute clock. Return None if the frames have stopped."""
        if not (state := self.state) or state.phase in FINAL_PHASES:
            return state
        is_running = state.phase is Phase.PLAYING and state.minute not in (None, 45, 90)
        if now - self.frame_time > (MAX_SILENCE_SECONDS if is_running else MAX_BREAK_SILENCE_SECONDS):
            return None
        if state.phase is not Phase.PLAYING or state.minute is None:
            return state
        return replace(state, minute=round(state.minute + min((now - self.minute_time) / 60, 0.99), 2))


class PolymarketScoreProvider(Provider):
    """It uses the listings of `exchange`. `fetch_event` returns a listing's parent event from Gamma."""

    name, title, has_prices = "polymarket-scores", "Polymarket scores", False
    is_football_only = is_fallback = True  # which side an NFL or NBA score names first is unconfirmed

    def __init__(self, exchange: Provider, fetch_event: Callable[[Listing], Awaitable[GammaEvent]]) -> None:
        super().__init__(exchange.http, exchange.settings)
        self._exchange, self._fetch_event = exchange, fetch_event
        default_url = "wss://sports-api.polymarket.com/ws"
        self._url = get_socket_url(
            default_url, "POLYMARKET_SPORTS", "POLYMARKET", "POLYMARKET_GAMMA", "GAMMA"
        )
        self._game_ids: dict[str, int | None] = {}  # by listing id
        self._games: list[_Game] = []
        self._task: asyncio.Task[None] | None = None
        self._has_missed_frames = False

    def is_own_listing(self, listing: Listing) -> bool:
        return self._exchange.is_own_listing(listing)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        return await self._exchange.list_matches(query)

    async def load_markets(self, listing: Listing) -> None:
        if listing.id not in self._game_ids:
            game_id = str((await self._fetch_event(listing)).game_id)
            self._game_ids[listing.id] = int(game_id) if game_id.isdecimal() else None

    async def check_socket(self, listing: Listing) -> str:
        async with open_socket(self.http, self._url):
            return "connected"

    async def stream_updates(self, subscription: Subscription) -> AsyncGenerator[Tick]:
        game = _Game(subscription, self._game_ids[subscription.listing.id])
        if game.game_id is None:
            subscription.health.note = "does not list this match"
            yield Tick(time.time())
            return
        self._games.append(game)
        self._task = self._task or asyncio.create_task(
            maintain_connection(self.http, self._url, self._read_frames, self._record_failure)
        )
        try:
            while True:
                if game.updates.empty():
                    self._publish_state(game)
                with suppress(TimeoutError):
                    while True:
                        timeout = self.http.timing.scale_interval(REPEAT_INTERVAL_SECONDS)
                        yield await asyncio.wait_for(game.updates.get(), timeout)
        finally:
            self._games.remove(game)
            if not self._games:
                self._task.cancel()
                self._task = None

    def _publish_state(self, game: _Game) -> None:
        now = time.time()
        game.updates.put_nowait(self.accept_update(game.subscription, game.build_update(now), now))

    def _record_failure(self, error: FeedError, retry_at: float) -> None:
        self._has_missed_frames = True
        for game in self._games:
            game.subscription.health.record_failure(FeedError(f"{self.title}: {error}"), retry_at)
            if game.state and game.state.phase not in FINAL_PHASES:
                game.state = None  # a goal may be missed

    async def _read_frames(self, socket: ClientConnection) -> None:
        for game in self._games:
            game.subscription.health.record_success()
        tasks = [
            asyncio.create_task(self._recover_final_phase(game))
            for game in self._games
            if self._has_missed_frames
        ]
        try:
            while True:
                if (frame := await socket.recv(decode=False)) == b"ping":
                    await socket.send("pong")
                elif identity := try_decode_json(frame, GameIdentity):
                    self._handle_frame(identity.game_id, frame)
        finally:
            for task in tasks:
                task.cancel()

    def _handle_frame(self, game_id: int | None, frame: bytes) -> None:
        for game in self._games:
            if game.game_id == game_id:
                if state := try_decode_json(frame, GameState):
                    game.set_state(state, time.time())
                    self._publish_state(game)
                else:
                    game.subscription.health.drops["malformed message"] += 1

    async def _recover_final_phase(self, game: _Game) -> None:
        """The last frame of a match is sent only once, so a reconnection may have missed it."""
        with suppress(FeedError):
            phase = (await self._fetch_event(game.subscription.listing)).phase
            if phase in FINAL_PHASES and not game.state:
                game.state = Tick(None, phase=phase)
                self._publish_state(game)


def _is_swapped(home_team: str, match: Match) -> bool:
    return compute_name_similarity(home_team, match.away) > compute_name_similarity(home_team, match.home)
