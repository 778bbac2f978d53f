"""The match picker: fixtures and recordings, and on request the matches of the live feeds."""

import asyncio
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from textual import events, work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static, Tab, Tabs
from textual.worker import Worker

from ...model.errors import InputError
from ..actions.base import Action, ActionGroup, build_bindings
from ..actions.general import GENERAL_ACTIONS, LIST_ACTIONS
from ..choices import get_next_choice
from ..rendering.borders import draw_border_label, draw_titled_border
from ..rendering.canvas import Canvas
from ..rendering.text import Line
from ..session import catalog
from ..session.catalog import CatalogRow, MatchItem, MatchListTab, TabLink
from ..session.manager import HISTORY_FEEDS, SessionManager
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole
from ..widgets.canvas_list import CanvasList
from ..widgets.canvas_view import CanvasView
from ..widgets.match_list import draw_catalog_row, insert_headings
from ..widgets.match_preview import (
    DETAILS_HEIGHT,
    draw_details,
    draw_list_summary,
    draw_preview,
    load_preview,
)
from ..widgets.notice import Notice
from ..widgets.search_input import SearchInput
from .base import ActionScreen
from .help_topics import PICKER_HELP
lazy from .help import HelpScreen
lazy from .launch import open_matches

LIVE_RELOAD_SECONDS = 60.0
_PREVIEW_DELAY_SECONDS = 0.05  # so that the key is painted first, and a held key loads no file
_MIN_PREVIEW_WIDTH, _MIN_PREVIEW_HEIGHT = 116, 20
_ONLINE_LINKS = (
    TabLink("Online", "Live and upcoming matches", "to watch and record", "live"),
    TabLink("Online", "Finished matches", "to download and replay", "finished"),
)
_NO_RECORDINGS_LINK = TabLink(
    catalog.RECORDINGS_HEADING, "None yet", "every match that you watch is kept here", "live"
)
_OPEN_HINTS = {"file": "replay", "postponed": "watch", "finished": "download and replay"}  # by stage

_CHOOSE_ACTIONS: ActionGroup[MatchPickerScreen] = ActionGroup("Choose", (
    Action("open", "enter", "Open the match, or the marked ones", lambda s: s.open_selected(), "open", 1),
    Action("mark", "space", "Mark the match, or unmark it", lambda screen: screen.mark_selected(), "mark", 3),
    Action("mark-group", "a", "Mark or unmark all under this heading", lambda s: s.mark_group(), "all", 7),
    Action("search", "/", "Search by team, league or date", lambda s: s.start_search(), "search", 2),
    Action("list-replay", "1", "Fixtures and your recordings", lambda s: s.select_tab("replay"), "list", 4),
    Action("list-live", "2", "Live and upcoming matches", lambda s: s.select_tab("live"), "list", 4),
    Action("list-finished", "3", "Finished matches", lambda s: s.select_tab("finished"), "list", 4),
    Action("next-panel", "tab", "The next list", lambda screen: screen.cycle_tab(1)),
    Action("previous-panel", "shift+tab", "The previous list", lambda screen: screen.cycle_tab(-1)),
    Action("reload", "r", "Reload the list", lambda screen: screen.reload_tab(), "reload", 5),
))  # fmt: skip
_ACTION_GROUPS: Sequence[ActionGroup[MatchPickerScreen]] = (LIST_ACTIONS, _CHOOSE_ACTIONS, GENERAL_ACTIONS)


class MatchPickerScreen(ActionScreen):
    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)
    DEFAULT_CSS = """
    MatchPickerScreen {
        #header { height: 1; background: $surface; }
        #logo, #mark-count { width: auto; padding: 0 1; margin-right: 1; }
        Tabs { width: 1fr; height: 1; }
        Underline { display: none; }
        Tab { color: $text-muted; margin-right: 1; }
        Tab.-active { color: $background; background: $foreground; text-style: bold; }
        #search { height: 1; margin: 1 2 0 2; display: none; }
        #search Static { width: 2; color: $accent; text-style: bold; }
        #preview { width: 40%; max-width: 72; }
    }
    """

    def __init__(self, manager: SessionManager, live_first: bool = False) -> None:
        super().__init__()
        tabs = (
            MatchListTab("replay", "Matches to replay"),
            MatchListTab("live", "Live and upcoming"),
            MatchListTab("finished", "Finished matches", is_finished_only=True),
        )
        self._manager, self._tabs = manager, {tab.id: tab for tab in tabs}
        self._tab = self._tabs["live" if live_first else "replay"]
        self._marked: dict[Hashable, MatchItem] = {}
        self._progress = self._open_error = ""
        self._open_worker: Worker[None] | None = None
        self._preview: tuple[Hashable, ViewModel | str] = None, ""  # a path, and its preview
        self._list = CanvasList[CatalogRow | str](self._draw_row)
        self._search = SearchInput("team, league or date")
        self._notice = Notice()

    @property
    def _selected(self) -> CatalogRow | None:
        row = self._list.selected_row
        return None if isinstance(row, str) else row

    @property
    def _is_opening(self) -> bool:
        return self._open_worker is not None and not self._open_worker.is_finished

    @property
    def _is_searching(self) -> bool:
        return self.focused is self._search

    @property
    def _shows_live_scores(self) -> bool:
        return not self.app.settings.display.delay

    def compose(self) -> ComposeResult:
        labels = {i: f"{self._format_key(f'list-{i}')} {i.capitalize()}" for i in self._tabs}
        tabs = Tabs(*(Tab(Content(label), id=i) for i, label in labels.items()), active=self._tab.id)
        tabs.can_focus = False
        with Horizontal(id="header"):
            yield Static("[b $secondary]match[/][b $away]vol[/]", id="logo")
            yield tabs
            yield Static(id="mark-count")
        yield self._notice
        with Horizontal():
            with CanvasView(self._draw_frame):
                yield Horizontal(Static("/"), self._search, id="search")
                yield self._list
            yield CanvasView(self._draw_side_panel, id="preview")
        yield self.footer

    def on_mount(self) -> None:
        self._manager.on_progress = self._show_progress
        self._activate_tab()
        self.set_interval(LIVE_RELOAD_SECONDS, self._reload_stale_tab)

    def on_resize(self) -> None:
        width, height = self.app.size
        self.query_one("#logo").display = width > 48
        self.query_one("#preview").display = width >= _MIN_PREVIEW_WIDTH and height >= _MIN_PREVIEW_HEIGHT

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if event.tabs.active != self._tab.id:
            self.select_tab(event.tabs.active)

    def on_input_changed(self) -> None:
        self._tab.selected_key = None
        self._update_rows()

    def on_paste(self, event: events.Paste) -> None:
        self.start_search()
        self._search.insert_text_at_cursor(" ".join(event.text.split())[:80])

    def on_canvas_list_row_clicked(self, event: CanvasList.RowClicked) -> None:
        self.move_selection(0)
        self.request_redraw()
        if event.is_double_click:
            self.open_selected()

    def action_run(self, action_id: str) -> None:
        self._open_error = ""
        super().action_run(action_id)

    def action_end_search(self, action_id: str) -> None:
        self.set_focus(None)
        if self._search.value or action_id != "back":
            self.action_run(action_id)
        self.request_redraw()

    def is_action_enabled(self, action_id: str) -> bool:
        return not self._is_searching

    def get_promoted_ids(self) -> list[str]:
        can_go_back = self._is_opening or self._search.value or self._marked or self._tab.id != "replay"
        return ["back"] * bool(can_go_back) + ["reload"] * bool(self._tab.error)

    def move_selection(self, row_count: int) -> None:
        self._list.move_selection(row_count)
        self._tab.selected_key = self._selected and self._selected.key

    def open_selected(self) -> None:
        selected = self._selected
        if isinstance(selected, TabLink) and selected.tab_id == self._tab.id:
            self._tab.wide_query = self._search.value
            self.reload_tab()
        elif isinstance(selected, TabLink):
            self.select_tab(selected.tab_id)
        elif (
            items := list(self._marked.values()) or ([selected] if selected else [])
        ) and not self._is_opening:
            self._progress = "Opening…"
            self._open_worker = self.run_worker(self._open_items(items))

    def mark_selected(self) -> None:
        if isinstance(selected := self._selected, MatchItem):
            self.move_selection(1)
            self._toggle_marks([selected])

    def mark_group(self) -> None:
        if isinstance(selected := self._selected, MatchItem):
            items = (row for row in self._list.rows if isinstance(row, MatchItem))
            self._toggle_marks([item for item in items if item.heading == selected.heading])

    def start_search(self) -> None:
        self.query_one("#search").display = True
        self.set_focus(self._search)

    def select_tab(self, tab_id: str) -> None:
        self._tab = self._tabs[tab_id]
        self.query_one(Tabs).active = tab_id
        self._activate_tab()

    def cycle_tab(self, direction: int) -> None:
        self.select_tab(get_next_choice(self._tabs, self._tab.id, direction))

    def reload_tab(self) -> None:
        if not self._tab.is_loading:
            self._tab.is_loading, self._tab.error, self._progress = True, "", ""
            self.run_worker(self._load_tab(self._tab))

    def go_back(self) -> None:
        if self._open_worker and self._is_opening:
            self._open_worker.cancel()
        elif self._search.value:
            self._search.clear()
        elif self._marked:
            self._toggle_marks(list(self._marked.values()))
        else:
            self.select_tab("replay")

    def show_help(self) -> None:
        self.app.push_screen(HelpScreen(self, [("This screen", PICKER_HELP)]))

    def redraw_content(self) -> None:
        if error := self._open_error or (self._tab.error if self._tab.items else ""):
            self._notice.show_message(error, "error")
        else:
            self._notice.show_message(self._progress * (self._is_opening or self._tab.is_loading), "warning")
        self.query_one("#search").display = self._is_searching or bool(self._search.value)
        self._list.display = not self._get_empty_message()
        path = self._selected and self._selected.key
        if isinstance(path, Path) and path != self._preview[0] and self.query_one("#preview").display:
            self._preview = path, ""
            self._load_preview(path)
        super().redraw_content()

    def _activate_tab(self) -> None:
        if self._tab.loaded_at is None or self._tab.id == "replay":
            self.reload_tab()
        self._reload_stale_tab()
        self._update_rows()

    def _reload_stale_tab(self) -> None:
        tab = self._tab
        is_stale = tab.loaded_at and time.time() - tab.loaded_at > LIVE_RELOAD_SECONDS / 2
        if tab.id == "live" and is_stale and self.is_active and not tab.is_metered:
            self.reload_tab()
        self.request_redraw()

    def _toggle_marks(self, items: list[MatchItem]) -> None:
        if all(item.key in self._marked for item in items):
            for item in items:
                del self._marked[item.key]
        else:
            self._marked |= {item.key: item for item in items}
        label = f"[b $success]✓ {len(self._marked)}[/] [$text-muted]marked[/]" if self._marked else ""
        self.query_one("#mark-count", Static).update(label)
        self._update_rows()

    def _update_rows(self) -> None:
        tab, query = self._tab, self._search.value
        rows: list[CatalogRow] = [*catalog.search_items(tab.items, query)]
        if tab.id == "replay" and tab.loaded_at:
            index = len(rows) if query else sum(row.heading == catalog.FIXTURES_HEADING for row in rows)
            rows[index:index] = [*_ONLINE_LINKS, *[_NO_RECORDINGS_LINK] * (not query and index == len(rows))]
        elif tab.id != "replay" and query.strip():
            rows.append(TabLink("Not here?", "Search a week, in every league", "", tab.id))
        selected = next((row for row in rows if row.key == tab.selected_key), None)
        self._list.set_rows(list(insert_headings(rows)), selected, lambda row: not isinstance(row, str))
        self.request_redraw()

    async def _load_tab(self, tab: MatchListTab) -> None:
        try:
            if tab.id == "replay":
                items = await asyncio.to_thread(catalog.list_local_items)
            else:
                feeds = HISTORY_FEEDS if tab.is_finished_only else ()
                items = await tab.fetch_items(await self._manager.get_live_client(feeds))
            if tab is self._tab and isinstance(self._selected, MatchItem):  # the order may change
                tab.selected_key = self._selected.key
            tab.items, tab.loaded_at = items, time.time()
        except InputError as error:
            advice = f"Press {self._format_key('reload')} to try again; `matchvol doctor` checks each feed."
            tab.error = f"{str(error).rstrip('.')}. {advice}"
        tab.is_loading, self._progress = False, self._progress * self._is_opening
        self._update_rows()

    async def _open_items(self, items: list[MatchItem]) -> None:
        sources = [item.source for item in items]
        try:
            await open_matches(self.app, self._manager, sources, download=True, on_close=self._activate_tab)
            self._toggle_marks(list(self._marked.values()))
        except InputError as error:
            self._open_error = str(error)
        finally:
            self._show_progress("")

    @work(group="preview", exclusive=True)
    async def _load_preview(self, path: Path) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_SECONDS)
        self._preview = path, await asyncio.to_thread(load_preview, path, self.app.settings)
        self.request_redraw()

    def _show_progress(self, message: str) -> None:
        self._progress = message
        self.request_redraw()

    def _format_key(self, action_id: str) -> str:
        return "".join(self.format_keys(action_id)[:1])

    def _get_empty_message(self) -> str:
        """Return the text to show in place of the list, if any."""
        tab = self._tab
        if tab.items or (self._list.rows and not (tab.error or tab.is_loading)):
            return ""
        period = "the last two days" if tab.is_finished_only else "the next 30 hours"
        return tab.error or (
            "Loading…" if tab.is_loading else f"No matches in {period}. A search covers a week."
        )

    def _draw_row(self, canvas: Canvas, row: CatalogRow | str, is_selected: bool) -> None:
        is_marked = isinstance(row, MatchItem) and row.key in self._marked
        draw_catalog_row(canvas, row, is_selected, is_marked, self._shows_live_scores)

    def _draw_frame(self, canvas: Canvas) -> None:
        content = draw_titled_border(canvas, self._tab.title, self._format_caption())
        content.draw_message(self._get_empty_message(), ColorRole.BAD if self._tab.error else ColorRole.MUTED)
        if isinstance(selected := self._selected, MatchItem):
            first, *others = self._marked.values() or [selected]
            hint = _OPEN_HINTS.get(first.stage, "watch and record") + " the marked match" * (
                first is not selected
            )
            hint = f"open {len(self._marked)} on the board" if others else hint
            label = [(self._format_key("open"), ColorRole.ACCENT | BOLD), (f" {hint}", ColorRole.MUTED)]
            draw_border_label(canvas, canvas.height - 1, [label])

    def _format_caption(self) -> Iterator[Line | str]:
        tab, count = self._tab, sum(isinstance(row, MatchItem) for row in self._list.rows)
        if tab.loaded_at:
            yield f"{count:,} of {len(tab.items):,}" if self._search.value else f"{count:,}"
        if tab.loaded_at and tab.id != "replay":
            loaded_at = time.strftime("as of %H:%M", time.localtime(tab.loaded_at))
            yield [("loading…", ColorRole.WARNING)] if tab.is_loading else loaded_at

    def _draw_side_panel(self, canvas: Canvas) -> None:
        selected, lower, (path, preview) = self._selected, canvas.get_region(0, DETAILS_HEIGHT), self._preview
        draw_details(canvas.get_region(0, 0, None, DETAILS_HEIGHT), selected, self._shows_live_scores)
        if self._tab.id != "replay":
            draw_list_summary(lower, self._tab.items, self._marked.values())
        elif not (selected and selected.key == path):
            draw_preview(lower, "")
        else:
            display = self.app.settings.display
            draw_preview(lower, preview if isinstance(preview, str) else replace(preview, display=display))
