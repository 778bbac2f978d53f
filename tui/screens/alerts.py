"""The alerts screen: the user's rules with their current values, above the log."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from ...feeds.names.text import clean_text
from ...feeds.storage.alert_log import LogEntry
from ...model.errors import InputError
from ...model.ticks import Match
from ..actions.base import Action, ActionGroup, build_bindings
from ..actions.general import GENERAL_ACTIONS, LIST_ACTIONS, TOGGLE_ALERTS_ACTION
from ..formatting import truncate_text
from ..rendering.borders import draw_border_label, draw_titled_border
from ..rendering.canvas import Canvas
from ..rendering.text import Span, format_field
from ..session.alert_registry import ScopedRule, format_measurement
from ..session.playback import Playback
from ..theme import BOLD, ColorRole
from ..widgets.canvas_list import CanvasList
from ..widgets.canvas_view import CanvasView
from ..widgets.columns import ColumnLimits, compute_columns
from ..widgets.notice import Notice
from .base import ActionScreen
from .help import HelpScreen
from .help_topics import ALERTS_HELP

REFRESH_SECONDS = 0.5
_EXAMPLES = (
    ("draw above 3.5", "the best price to back, in any odds format"),
    ("lay over 2.5 below 40c", "back, lay or fair; add 'at VENUE' for one venue"),
    ("position below -10", "what the position is worth"),
    ("edge above 5%", "the best highlighted edge"),
    ("minute 75 in Arsenal", "'in TEAM' limits any rule to one match"),
    ("sigma crosses 1.2", "σ_IV; crosses alerts in both directions"),
)
_LOG_COLUMNS = frozendict(
    time=ColumnLimits(12, 12, 3), match=ColumnLimits(18, 40, 1), clock=ColumnLimits(9, 11, 2),
    message=ColumnLimits(36, 999),
)  # fmt: skip

_RULE_ACTIONS: ActionGroup[AlertsScreen] = ActionGroup("Alerts", (
    Action("new-rule", "enter,n", "Type a new rule", lambda screen: screen.start_typing(), "new rule", 1),
    Action("remove-rule", "delete,d", "Remove the selected rule", lambda s: s.remove_selected(), "remove", 2),
    Action("next-panel", "tab", "Move between the rules and the log", lambda s: s.switch_list(), "log", 4),
    TOGGLE_ALERTS_ACTION,
    Action("alert-rules", "A", "Close this screen", lambda screen: screen.dismiss()),
))  # fmt: skip
_ACTION_GROUPS: Sequence[ActionGroup[AlertsScreen]] = (LIST_ACTIONS, _RULE_ACTIONS, GENERAL_ACTIONS)


class _RuleInput(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "add"),
        Binding("escape", "screen.stop_typing", "cancel"),
    ]


class AlertsScreen(ActionScreen, inherit_bindings=False):
    """A typed rule applies to `match`, or if that is None to every match. `draft` starts one."""

    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)
    DEFAULT_CSS = """
    AlertsScreen {
        Input, Input:focus {
            border: round $scrollbar; background: $background; background-tint: 0%; padding: 0 1;
            border-title-color: $foreground; border-title-style: bold;
        }
        Input:focus { border: round $primary; }
        #rules { max-height: 45%; }
    }
    """

    def __init__(self, playbacks: Sequence[Playback], match: Match | None = None, draft: str = "") -> None:
        super().__init__()
        self._playbacks, self._match = playbacks, match
        self._input = _RuleInput(draft, "draw above 3.5", max_length=200, select_on_focus=False)
        self._input.border_title = "New rule" if match else "New rule, for every match"
        self._notice = Notice()
        self._rule_list = CanvasList[ScopedRule](self._draw_rule)
        self._log_list = CanvasList(self._draw_entry)
        self._is_log_active = False

    @property
    def _is_typing(self) -> bool:
        return self.focused is self._input

    def compose(self) -> ComposeResult:
        yield self._input
        yield self._notice
        with CanvasView(self._draw_rule_frame, id="rules"):
            yield self._rule_list
        with CanvasView(self._draw_log_frame):
            yield self._log_list
        yield self.footer

    def on_mount(self) -> None:
        self.set_interval(REFRESH_SECONDS, self.request_redraw)
        if self._input.value:
            self.start_typing()
            self._input.cursor_position = len(self._input.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if event.value.strip():
                self._update_rules(self.app.alerts.add_rule(event.value, self._playbacks, self._match))
        except InputError as error:
            self._notice.show_message(f"Not added: {error}", "error")
        else:
            self.action_stop_typing()

    def on_descendant_focus(self) -> None:
        self.request_redraw()

    def action_stop_typing(self) -> None:
        self._input.clear()
        self._notice.show_message("", "error")
        self._is_log_active = False
        self.set_focus(None)
        self.request_redraw()

    def is_action_enabled(self, action_id: str) -> bool:
        return not self._is_typing

    def get_promoted_ids(self) -> list[str]:
        return ["back", "alerts"]

    def start_typing(self) -> None:
        self.set_focus(self._input)

    def switch_list(self) -> None:
        self._is_log_active = not self._is_log_active

    def move_selection(self, row_count: int) -> None:
        (self._log_list if self._is_log_active else self._rule_list).move_selection(row_count)

    def remove_selected(self) -> None:
        if self._is_log_active or not (scoped := self._rule_list.selected_row):
            raise InputError("no rule is selected")
        self.app.alerts.remove_rule(scoped)
        self._update_rules(None)
        is_setting = scoped.rule.text in (" ".join(text.split()) for text in self.app.settings.alerts.rules)
        self.show_status(
            f"Removed '{scoped.rule.text}'{' for this run; it stays in the settings' * is_setting}."
        )

    def show_help(self) -> None:
        self.app.push_screen(HelpScreen(self, [("This screen", ALERTS_HELP)]))

    def redraw_content(self) -> None:
        self._update_rules(self._rule_list.selected_row)
        self._rule_list.display = bool(self._rule_list.rows) and not self._is_typing
        self._log_list.set_rows(list(self.app.alerts.log.entries), None, lambda entry: False)
        self._log_list.display = bool(self._log_list.rows)
        line_count = len(self._rule_list.rows) if self._rule_list.display else len(_EXAMPLES)
        self.query_one("#rules").styles.height = line_count + 2
        super().redraw_content()

    def _update_rules(self, selected: ScopedRule | None) -> None:
        matches = {None, *(playback.timeline.match for playback in self._playbacks)}
        self._rule_list.set_rows([each for each in self.app.alerts.rules if each.match in matches], selected)

    def _draw_rule_frame(self, canvas: Canvas) -> None:
        state = "on" if self.app.settings.alerts.on else "off"
        caption = [
            format_field("alerts for goals, cards, σ_IV jumps and new edges:", state, ColorRole.ACCENT)
        ]
        content = draw_titled_border(canvas, "Rules" if self._rule_list.display else "Examples", caption)
        for y, (example, meaning) in enumerate(() if self._rule_list.display else _EXAMPLES):
            content.draw_spans(0, y, [(f"{example:26}", ColorRole.ACCENT), (meaning, ColorRole.MUTED)])

    def _draw_log_frame(self, canvas: Canvas) -> None:
        log = self.app.alerts.log
        title = [("Log", (ColorRole.ACCENT if self._is_log_active else ColorRole.TEXT) | BOLD)]
        content = draw_titled_border(canvas, title, ["newest first"])
        if not log.entries:
            content.draw_message("No alert yet.")
        if log.error:
            draw_border_label(
                canvas, canvas.height - 1, [[(truncate_text(log.error, content.width - 2), ColorRole.BAD)]]
            )
        elif not all(entry.live for entry in log.entries):
            draw_border_label(canvas, canvas.height - 1, ["▶ from a replay"])

    def _draw_rule(self, canvas: Canvas, scoped: ScopedRule, is_selected: bool) -> None:
        width = min(max(len(each.rule.text) for each in self._rule_list.rows) + 3, canvas.width // 2)
        canvas.draw_text(0, 0, "▸" * (is_selected and not self._is_log_active), ColorRole.ACCENT)
        x = 2 + width
        canvas.draw_text(2, 0, truncate_text(scoped.rule.text, width - 1), ColorRole.TEXT | BOLD)
        for text, color in self._describe_rule(scoped):
            x = canvas.draw_text(x, 0, truncate_text(text, canvas.width - x), color) + 3

    def _describe_rule(self, scoped: ScopedRule) -> Iterator[Span]:
        """Give the current value in one match, or else the number of matches that the rule watches."""
        alerts = self.app.alerts
        if reason := alerts.explain_unused_rule(scoped, self._playbacks):
            yield f"inactive: {reason}", ColorRole.WARNING
            return
        triggers = [(p, trigger) for p in self._playbacks if (trigger := alerts.get_trigger(scoped, p))]
        if len(triggers) != 1:
            yield f"in {len(triggers)} matches", ColorRole.MUTED
            return
        [(playback, trigger)] = triggers
        trades, match = playback.position_store.position.trades, playback.timeline.match
        timeline, odds_style = playback.timeline, self.app.settings.display.odds
        if timeline and (measurement := trigger.measure_quantity(timeline[playback.current_index], trades)):
            yield f"now {format_measurement(scoped.rule, measurement, odds_style)}", ColorRole.TEXT
        else:
            yield "no value at this tick", ColorRole.WARNING
        if not self._match:
            yield f"{match.home} v {match.away}", ColorRole.MUTED

    def _draw_entry(self, canvas: Canvas, entry: LogEntry, is_selected: bool) -> None:
        cells = {
            "time": (f"{datetime.fromtimestamp(entry.time):%d %b %H:%M}", ColorRole.MUTED),
            "match": (entry.match, ColorRole.MUTED),
            "clock": (f"{'●' if entry.live else '▶'} {entry.clock}", ColorRole.MUTED),
            "message": (entry.message, ColorRole.TEXT),
        }
        for name, (x, width) in compute_columns(_LOG_COLUMNS, canvas.width, [("message", 46)]).items():
            canvas.draw_text(x, 0, truncate_text(clean_text(cells[name][0]), width), cells[name][1])
