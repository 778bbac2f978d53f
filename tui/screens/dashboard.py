"""The dashboard, called the board in the manual: a row for each match, above the selected one's panels."""

import time
from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.geometry import Region

from ..actions.base import Action, ActionGroup, build_bindings
from ..actions.general import GENERAL_ACTIONS, LIST_ACTIONS, TOGGLE_ALERTS_ACTION
from ..actions.playback import find_tick_after_minutes, prompt_for_minute
from ..choices import get_next_choice
from ..rendering.borders import draw_border_label, draw_titled_border
from ..rendering.canvas import Canvas, Cells
from ..rendering.text import Line, join_parts
from ..session.match_sessions import MatchSessions
from ..session.playback import Playback
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole
from ..widgets.canvas_list import CanvasList
from ..widgets.canvas_view import CanvasView
from ..widgets.header import draw_header
from ..widgets.match_table import SORT_KEYS, MatchTable, get_current_edges, is_in_play
from ..widgets.notice import Notice
from ..widgets.panel_grid import PanelGrid
from ..widgets.seek_progress import draw_seek_progress
from .base import ActionScreen
from .help import HelpScreen
from .help_topics import DASHBOARD_HELP
from .monitor import MonitorScreen
lazy from .alerts import AlertsScreen

MIN_FRAME_SECONDS = 0.2
_MIN_DETAIL_HEIGHT = 9
_SEEK_IDS = ("left", "right", "minute-back", "minute-on", "go-to")

_MATCH_ACTIONS: ActionGroup[DashboardScreen] = ActionGroup("Matches", (
    Action("open", "enter", "Open the match; the others continue", lambda s: s.open_selected(), "open", 1),
    Action("sort", "s", "Sort by kick-off, volatility or edge", lambda s: s.cycle_sort_order(), "sort", 2),
    Action("pause", "space", "Pause or play every replay", lambda screen: screen.toggle_pause(), "pause"),
    Action("slower", "-,_", "Slower replays", lambda screen: screen.step_speed(-1), "speed"),
    Action("faster", "+,=", "Faster replays", lambda screen: screen.step_speed(1), "speed"),
    Action("left", "left,h", "Every replay back a minute", lambda screen: screen.skip_minutes(-1), "seek", 3),
    Action("right", "right,l", "Every replay on a minute", lambda screen: screen.skip_minutes(1), "seek", 3),
    Action("minute-back", "shift+left,H", "Every replay back five minutes", lambda s: s.skip_minutes(-5)),
    Action("minute-on", "shift+right,L", "Every replay on five minutes", lambda s: s.skip_minutes(5)),
    Action("go-to", ":", "Every replay to a minute", lambda screen: screen.go_to_minute(), "go to", 5),
    Action("alert-rules", "A", "Alert rules and their log", lambda s: s.show_alerts(), "alerts", 4),
    TOGGLE_ALERTS_ACTION,
))  # fmt: skip
_ACTION_GROUPS: Sequence[ActionGroup[DashboardScreen]] = (LIST_ACTIONS, _MATCH_ACTIONS, GENERAL_ACTIONS)


class DashboardScreen(ActionScreen):
    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)
    DEFAULT_CSS = """
    DashboardScreen #header { height: 1; }
    DashboardScreen CanvasList { margin: 2 1 1 2; }
    """

    def __init__(self, sessions: MatchSessions) -> None:
        """`sessions` may still be opening matches."""
        super().__init__()
        self.sessions = sessions
        self._sort_key_name = next(iter(SORT_KEYS))
        self._has_user_selection = False  # until then, the first row is selected
        self._list = CanvasList[Playback](self._draw_row)
        self._table: MatchTable | None = None
        self._error_notice, self._feed_notice = Notice(), Notice()
        self._grid = PanelGrid(is_numbered=False)
        self._states: dict[Playback, object] = {}  # on which a row depends, as last polled
        self._drawn_rows: dict[Playback, tuple[object, Cells]] = {}  # each with the key of its content
        self._error_count = 0

    @property
    def _replays(self) -> list[Playback]:
        return [playback for playback in self.sessions.playbacks if not playback.live]

    @property
    def _is_paused(self) -> bool:
        return all(playback.paused for playback in self._replays)

    @property
    def _row_count(self) -> int:
        """Includes the matches that are still opening."""
        return self.sessions.requested_count - len(self.sessions.errors)

    def compose(self) -> ComposeResult:
        yield CanvasView(self._draw_header, id="header")
        yield self._error_notice
        yield self._feed_notice
        with CanvasView(self._draw_body):
            yield self._list
        yield self.footer

    def on_mount(self) -> None:
        self.set_interval(MIN_FRAME_SECONDS, self._poll_playbacks)

    def on_canvas_list_row_clicked(self, event: CanvasList.RowClicked) -> None:
        self.move_selection(0)
        self.request_redraw()
        if event.is_double_click:
            self.open_selected()

    def move_selection(self, row_count: int) -> None:
        self._has_user_selection = True
        self._list.move_selection(row_count)

    def open_selected(self) -> None:
        if playback := self._list.selected_row:
            self._has_user_selection = True
            self.app.push_screen(
                MonitorScreen(playback), lambda _: playback.seek_end() if playback.live else None
            )

    def cycle_sort_order(self) -> None:
        self._sort_key_name = get_next_choice(SORT_KEYS, self._sort_key_name)
        self._has_user_selection = False

    def toggle_pause(self) -> None:
        paused = not self._is_paused
        for playback in self._replays:
            playback.set_paused(paused)

    def step_speed(self, direction: int) -> None:
        """Give every replay the speed that follows the first one's."""
        for playback, speed in [(playback, self._replays[0].speed) for playback in self._replays]:
            playback.speed = speed
            playback.step_speed(direction)

    def skip_minutes(self, minutes: int) -> None:
        for playback in self._replays:
            if playback.has_tick_to_show:
                playback.move_cursor(find_tick_after_minutes(playback, minutes))

    def go_to_minute(self) -> None:
        prompt_for_minute(self, self._replays)

    def show_alerts(self) -> None:
        self.app.push_screen(AlertsScreen(self.sessions.playbacks))

    def is_action_enabled(self, action_id: str) -> bool:
        return action_id not in _SEEK_IDS or bool(self._replays)

    def show_help(self) -> None:
        self.app.push_screen(HelpScreen(self, [("This screen", DASHBOARD_HELP)]))

    def get_promoted_ids(self) -> list[str]:
        return [*super().get_promoted_ids(), *(["pause", "slower"] if self._replays else [])]

    def redraw_content(self) -> None:
        self._update_states([p for p in self.sessions.playbacks if not (p.live and p in self._states)])
        rows = sorted(self.sessions.playbacks, key=SORT_KEYS[self._sort_key_name])
        self._table = MatchTable(rows, self.size.width - 4, self.app.settings.display.odds) if rows else None
        self._list.set_rows(rows, self._list.selected_row if self._has_user_selection else None)
        self._list.styles.max_height = len(rows)
        self._update_notices()
        self.footer.is_paused = self._is_paused
        super().redraw_content()

    def _poll_playbacks(self) -> None:
        """Polling costs less than a listener on every match."""
        error_count, self._error_count = self._error_count, len(self.sessions.errors)
        if self._update_states(self.sessions.playbacks) or error_count != self._error_count:
            self.request_redraw()

    def _update_states(self, playbacks: Sequence[Playback]) -> bool:
        """Return whether any has changed. A live age changes once a second."""
        second, previous = int(time.time()), self._states
        self._states = previous | {
            p: (p.snapshot, p.position_store.position, p.is_seeking, p.progress is None, p.live and second)
            for p in playbacks
        }
        return self._states != previous

    def _update_notices(self) -> None:
        """The matches share their feeds, so show each feed once: an error if any, else its latest update."""
        self._error_notice.show_message("; ".join(self.sessions.failures), "error")
        healths = [p.health for p in self.sessions.playbacks if p.health and not p.health.end_reason]
        feeds = [feed for health in healths for feed in health.active_feeds]
        feeds.sort(key=lambda feed: (bool(feed.error), feed.updated_at or 0.0))
        feeds = list({feed.name: feed for feed in feeds}.values())
        feeds.sort(key=lambda feed: (not feed.error, not feed.has_prices, feed.name))
        recording_errors = [health.recording_error for health in healths if health.recording_error][:1]
        has_error = recording_errors or any(feed.error for feed in feeds)
        drops = [health.drop_summary for health in healths if health.drop_summary][:1]
        message = "   ".join([*recording_errors, *(feed.describe(time.time()) for feed in feeds), *drops])
        self._feed_notice.show_message(message, "warning" if has_error else "information")

    def _draw_header(self, canvas: Canvas) -> None:
        canvas.fill_background(ColorRole.SURFACE)
        mode_x = canvas.draw_right_aligned(0, self._format_mode(), padding=1)
        x = canvas.draw_text(1, 0, "Matchday", ColorRole.TEXT | BOLD) + 3
        canvas.draw_spans(x, 0, join_parts(self._format_counts(), mode_x - x - 2))

    def _format_counts(self) -> Iterator[Line]:
        playbacks = self.sessions.playbacks
        if opening_count := self._row_count - len(playbacks):
            yield [(f"opening {opening_count}…", ColorRole.WARNING)]
        in_play_count = sum(map(is_in_play, playbacks))
        yield [(f"{in_play_count} of {len(playbacks)}", ColorRole.TEXT), (" in play", ColorRole.MUTED)]
        if edge_count := sum(len(get_current_edges(playback)) for playback in playbacks):
            yield [(f"★ {edge_count}", ColorRole.GOOD | BOLD)]

    def _format_mode(self) -> Line:
        playbacks, replays = self.sessions.playbacks, self._replays
        if healths := [p.health for p in playbacks if p.health and not p.health.end_reason]:
            if not any(health.is_fresh(time.time()) for health in healths):
                return [("○ WAITING", ColorRole.WARNING | BOLD)]
            delay = self.app.settings.display.delay
            return [(f"● LIVE -{delay:.0f} s" if delay else "● LIVE", ColorRole.GOOD | BOLD)]
        if all(playback.is_at_end and playback.progress is None for playback in replays):
            return [("■ END", ColorRole.MUTED | BOLD)] if playbacks else ()
        if self._is_paused:
            return [(f"‖ PAUSED {replays[0].speed:g}×", ColorRole.WARNING | BOLD)]
        return [(f"▶ REPLAY {replays[0].speed:g}×", ColorRole.ACCENT | BOLD)]

    def _draw_row(self, canvas: Canvas, playback: Playback, is_selected: bool) -> None:
        """A key redraws only the rows that it has changed. The live ones follow at the next poll."""
        if not self._table:
            return
        key = self._states[playback], is_selected, canvas.width, self._table.layout
        if (drawn := self._drawn_rows.get(playback)) and drawn[0] == key:
            canvas.cells[:] = drawn[1]
        else:
            self._table.draw_row(canvas, playback, is_selected)
            self._drawn_rows[playback] = key, canvas.cells.copy()

    def _draw_body(self, canvas: Canvas) -> None:
        """Draw the border and column titles around the list, and the selected match below it."""
        selected, table_height = self._list.selected_row, self._row_count + 3
        if not selected or canvas.height - table_height < _MIN_DETAIL_HEIGHT:
            table_height = canvas.height
        frame = canvas.get_region(0, 0, None, table_height)
        caption = [("by ", ColorRole.MUTED), (self._sort_key_name, ColorRole.ACCENT)]
        content = draw_titled_border(frame, "Matches", [caption])
        if not (selected and self._table):
            content.draw_message("Opening…" if self._row_count else "None of the matches could be opened.")
            return
        self._table.draw_titles(content)
        if any(playback.timeline.match.provenance for playback in self._list.rows):
            draw_border_label(frame, table_height - 1, ["† simulated or rebuilt"])
        if table_height < canvas.height:
            self._draw_detail(canvas.get_region(0, table_height), selected)

    def _draw_detail(self, canvas: Canvas, playback: Playback) -> None:
        view = (
            ViewModel.from_playback(playback, self.app.settings.display)
            if playback.has_tick_to_show
            else None
        )
        y = draw_header(canvas, playback, view)
        if view:
            self._grid.draw_panels(canvas, view, Region(0, y, canvas.width, canvas.height - y))
        else:
            draw_seek_progress(canvas.get_region(0, y), playback)
