"""The help screen: the keys of another screen, and topics that explain it."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from textual.app import ComposeResult

from ..actions.base import ActionGroup, build_bindings
from ..actions.general import GENERAL_ACTIONS, LIST_ACTIONS
from ..rendering.borders import draw_titled_border
from ..rendering.canvas import Canvas
from ..rendering.text import Line, measure_width
from ..theme import BOLD, ColorRole
from ..widgets.canvas_list import CanvasList
from ..widgets.canvas_view import CanvasView
from .base import ActionScreen

type HelpTopic = tuple[str, str]  # a title, and text with one paragraph on each line

_KEYS_COLUMN_WIDTH = 56
_MAX_TOPIC_WIDTH = 100
_ACTION_GROUPS: Sequence[ActionGroup[HelpScreen]] = (LIST_ACTIONS, GENERAL_ACTIONS)


class HelpScreen(ActionScreen):
    """Shows the keys of `subject` beside the topics, or if narrow between `introduction` and `topics`."""

    ACTION_GROUPS = _ACTION_GROUPS
    BINDINGS = build_bindings(ACTION_GROUPS)

    def __init__(
        self, subject: ActionScreen, introduction: Sequence[HelpTopic], topics: Sequence[HelpTopic] = ()
    ) -> None:
        super().__init__()
        self._subject, self._introduction, self._topics = subject, introduction, topics
        self._list = CanvasList[Line](self._draw_line)
        self._wrapped_width = 0

    def compose(self) -> ComposeResult:
        with CanvasView(lambda canvas: draw_titled_border(canvas, "Help")):
            yield self._list
        yield self.footer

    def move_selection(self, row_count: int) -> None:
        self._list.move_selection(row_count)

    def show_help(self) -> None:
        self.dismiss()

    def get_hidden_ids(self) -> list[str]:
        return ["help", "palette"]

    def redraw_content(self) -> None:
        super().redraw_content()
        if (width := self.app.size.width - 4) != self._wrapped_width:
            self._wrapped_width = width
            self._list.set_rows(self._format_lines(width), None, lambda line: False)

    def _draw_line(self, canvas: Canvas, line: Line, is_selected: bool) -> None:
        canvas.draw_spans(0, 0, line)

    def _format_lines(self, width: int) -> list[Line]:
        if width < 2 * _KEYS_COLUMN_WIDTH:
            introduction = _format_topics(self._introduction, width)
            return [*introduction, *self._format_actions(width), *_format_topics(self._topics, width)]
        topics_x = _KEYS_COLUMN_WIDTH + 4
        topics = _format_topics([*self._introduction, *self._topics], min(width - topics_x, _MAX_TOPIC_WIDTH))
        return [
            [*left, (" " * (topics_x - measure_width(left)), ColorRole.TEXT), *right]
            for left, right in zip_longest(self._format_actions(_KEYS_COLUMN_WIDTH), topics, fillvalue=())
        ]

    def _format_actions(self, width: int) -> Iterator[Line]:
        for group in self._subject.ACTION_GROUPS:
            yield [(group.title, ColorRole.TEXT | BOLD)]
            for action in group.actions:
                keys = " ".join(self._subject.format_keys(action.id))
                for index, line in enumerate(textwrap.wrap(action.description, max(width - 12, 1))):
                    yield [(f"{'' if index else keys:11} ", ColorRole.ACCENT), (line, ColorRole.TEXT)]
            yield ()


def _format_topics(topics: Sequence[HelpTopic], width: int) -> Iterator[Line]:
    for title, text in topics:
        yield [(title, ColorRole.TEXT | BOLD)]
        for paragraph in text.splitlines():
            yield from ([(line, ColorRole.MUTED)] for line in textwrap.wrap(paragraph, max(width, 1)))
        yield ()
