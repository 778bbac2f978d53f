"""The one way to open matches on screen."""

from collections.abc import Callable, Sequence

from ..session.manager import MatchSource, SessionManager
from ..session.match_sessions import ReplayOptions
from ..widgets.base_app import BaseApp
from .monitor import MonitorScreen
lazy from .dashboard import DashboardScreen


async def open_matches(
    app: BaseApp,
    manager: SessionManager,
    sources: Sequence[MatchSource],
    replay: ReplayOptions = ReplayOptions(),  # noqa: B008 (immutable)
    *,
    download: bool = False,
    on_close: Callable[[], None] = lambda: None,
) -> None:
    """Push the monitor for one source, or the dashboard for several. Leaving it closes the matches."""

    async def close_matches() -> None:
        await manager.close_sessions()
        on_close()

    def start_closing(result: None) -> None:
        app.run_worker(close_matches())

    sessions = await manager.open_sessions(app, sources, replay, download)
    screen = MonitorScreen(sessions.playbacks[0]) if len(sources) == 1 else DashboardScreen(sessions)
    await app.push_screen(screen, start_closing)
