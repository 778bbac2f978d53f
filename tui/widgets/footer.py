"""The last line: as many of the active bindings as fit, or a status message."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.reactive import reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.style import Style
from textual.timer import Timer
from textual.widgets import Footer

from ..formatting import truncate_text
from .base_app import UNBOUND_KEY

STATUS_SECONDS = 4.0


class RankedFooter(Footer):
    """Drops the bindings of highest rank until the rest fit. Neighbours with one description share it.

    It renders one line in place. `Footer` remounts a widget for each key, which costs 40 ms of CPU a change.
    """

    DEFAULT_CSS = "RankedFooter { padding-left: 1; text-wrap: nowrap; text-overflow: clip; }"
    auto_links = reactive(False)
    ranks: reactive[frozendict[str, float]] = reactive(frozendict())  # by binding id, in display order
    is_paused = reactive(False)
    status = reactive("")
    _status_timer: Timer | None = None

    @cached_property
    def _strips(self) -> dict[object, Strip]:
        """Rendering the line costs a fifth of a frame, and it alternates between a few states."""
        return {}

    def compose(self) -> ComposeResult:
        return ()

    def bindings_changed(self, screen: Screen[object]) -> None:
        self._strips.clear()
        self.refresh()

    def on_resize(self) -> None:
        self._strips.clear()

    def render_line(self, y: int) -> Strip:
        key = tuple(self.ranks.items()), self.is_paused, self.size.width, self.visual_style
        if self.status:
            return super().render_line(y)
        if key not in self._strips:
            self._strips[key] = super().render_line(y)
        return self._strips[key]

    def show_status(self, message: str) -> None:
        if self._status_timer:
            self._status_timer.stop()
        self.status = message
        self._status_timer = self.set_timer(STATUS_SECONDS, lambda: self.show_status("")) if message else None

    def render(self) -> Content:
        if self.status:
            return Content.styled(truncate_text(self.status, self.size.width - 1), "$warning")
        entries = [
            (min(self.ranks.get(binding.id or "", 1) for binding in group), self._format_entry(group))
            for group in self._group_bindings()
        ]
        free_width, shown_indices = self.size.width + 1, []
        for index, (rank, entry) in sorted(enumerate(entries), key=lambda pair: pair[1][0]):
            if rank < math.inf and entry.cell_length + 2 <= free_width:
                free_width -= entry.cell_length + 2
                shown_indices.append(index)
        return Content("  ").join(entries[index][1] for index in sorted(shown_indices))

    def _group_bindings(self) -> list[list[Binding]]:
        first_bindings: dict[str, Binding | None] = dict.fromkeys(self.ranks)
        for _, binding, *_ in self.screen.active_bindings.values():
            name = binding.id or binding.action
            if binding.show and binding.key != UNBOUND_KEY and not first_bindings.get(name):
                first_bindings[name] = binding
        groups = groupby(filter(None, first_bindings.values()), lambda binding: binding.description)
        return [list(group) for _, group in groups]

    def _format_entry(self, bindings: Sequence[Binding]) -> Content:
        names, last = [self.app.get_key_display(binding) for binding in bindings], bindings[-1]
        if len(names) > 2:
            keys = f"{names[0]}-{names[-1]}"
        elif names[0][-1] in "←↑":
            keys = names[0] + "".join(name.lstrip("⇧") for name in names[1:])
        else:
            keys = " ".join(names)
        label = "play" if last.id == "pause" and self.is_paused else last.description
        entry = Content.assemble((keys, "bold $accent"), " ", (label, "$text-muted"))
        return entry.stylize(Style.from_meta({"@click": f"app.simulate_key({last.key!r})"}))
