"""Opens matches from files and listings, and owns their connections."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeGuard

from ...feeds.source import open_source
from ...model.errors import InputError
from ..settings import Settings
from .match_sessions import MatchSessions, ReplayOptions, ReplaySource
from .notifications import SessionHost
lazy from ...feeds.live import client
lazy from ...feeds.providers.listing import Listing

type MatchSource = ReplaySource | Path | Listing
HISTORY_FEEDS = ("polymarket",)  # the feeds that list finished matches and have their price history


class SessionManager:
    """Closes the open matches and the live clients on exit. It is offline until `get_live_client`."""

    def __init__(self, settings: Settings, feeds: Sequence[str] = ()) -> None:
        self.sessions: MatchSessions | None = None
        self.on_progress: Callable[[str], None] = lambda message: None  # also called for each retry
        self._accounts, self._feeds = settings.feeds, tuple(feeds or settings.feeds.use)
        self._live_clients: dict[tuple[str, ...], client.Live] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self.sessions:
            await self.sessions.close()
        for live in self._live_clients.values():
            await live.close()

    async def get_live_client(self, feeds: tuple[str, ...] = ()) -> client.Live:
        feeds = feeds or self._feeds
        # The lazy import takes 0.3 s, which must not block the event loop.
        client_class = await asyncio.to_thread(lambda: client.Live)
        if feeds not in self._live_clients:
            self._live_clients[feeds] = client_class(self._accounts, feeds, warn=self._report_progress)
        return self._live_clients[feeds]

    async def open_sessions(
        self, host: SessionHost, sources: Sequence[MatchSource], replay: ReplayOptions, download: bool
    ) -> MatchSessions:
        """Open a single source and raise its error, or else open `sources` in the background.

        With `download`, a finished listing is downloaded and replayed instead of watched.
        """
        await self.close_sessions()
        self.sessions = sessions = MatchSessions(host, len(sources))

        async def add_source(source: MatchSource) -> None:
            if download and _is_finished_listing(source):
                self.on_progress(f"Downloading {source.title}…")
                source = await (await self.get_live_client(HISTORY_FEEDS)).download(source)
            if isinstance(source, Path):
                source = await asyncio.to_thread(open_replay_source, source)
            if isinstance(source, ReplaySource):
                sessions.add_replay(source, replay)
            else:
                live = await self.get_live_client()
                watch = await live.watch(source, delay=host.settings.display.delay)
                sessions.add_watch(watch, live.stream_wallet_updates(source))

        async def add_sources() -> None:
            for source in sorted(sources, key=_is_finished_listing):  # downloads are slow, so they come last
                try:
                    await add_source(source)
                except InputError as error:
                    sessions.errors.append(str(error))
            sessions.report_inactive_rules()

        if len(sources) == 1:
            await add_source(sources[0])
            sessions.report_inactive_rules()
        else:
            sessions.start_task(add_sources())
        return sessions

    async def close_sessions(self) -> None:
        if sessions := self.sessions:
            await asyncio.shield(sessions.close())
            self.sessions = None if self.sessions is sessions else self.sessions

    def _report_progress(self, message: str) -> None:
        self.on_progress(message)


def open_replay_source(name: str | Path) -> ReplaySource:
    warnings: list[str] = []
    return ReplaySource(open_source(name, warn=warnings.append), warnings)


def _is_finished_listing(source: MatchSource) -> TypeGuard[Listing]:
    return not isinstance(source, ReplaySource | Path) and source.get_stage(time.time()) == "finished"
