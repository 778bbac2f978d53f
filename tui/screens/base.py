"""What every screen shares: bindings built from actions, a footer, and coalesced redraws."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, ClassVar

from textual import getters
from textual.binding import Binding, BindingsMap
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip

from ...model.errors import InputError
from ..actions.base import Action, ActionGroup
from ..widgets.base_app import UNBOUND_KEY, BaseApp
from ..widgets.canvas_view import CanvasView
from ..widgets.footer import RankedFooter

_PROMOTED_RANK = 1.5


class ActionScreen(Screen[None], inherit_bindings=False):
    """A subclass sets `ACTION_GROUPS`, builds its `BINDINGS` from them, and composes `footer`.

    Annotate the groups with the subclass, so that the type checker rejects a handler for another screen.
    """

    ACTION_GROUPS: ClassVar[Sequence[ActionGroup[Any]]]
    AUTO_FOCUS = ""
    app = getters.app(BaseApp)

    def __init__(self) -> None:
        super().__init__()
        self.actions = self.get_actions()
        self.footer = RankedFooter()
        self._is_redraw_pending = False

    @classmethod
    def get_actions(cls) -> dict[str, Action[Any]]:
        return {action.id: action for group in cls.ACTION_GROUPS for action in group.actions}

    @property
    def has_previous_screen(self) -> bool:
        return self.app.screen_stack.index(self) > 1  # index 0 is the app's empty default screen

    @cached_property
    def _bindings_by_id(self) -> dict[str | None, dict[str, Binding]]:
        """Unlike `active_bindings`, these include the actions that are disabled."""
        bindings = BindingsMap(self.BINDINGS)
        bindings.apply_keymap(self.app.keymap)
        by_id: dict[str | None, dict[str, Binding]] = defaultdict(dict)
        for key, binding in bindings:
            by_id[binding.id][key] = binding
        return by_id

    def format_keys(self, action_id: str) -> list[str]:
        bindings = self._bindings_by_id[action_id]
        return [self.app.get_key_display(binding) for key, binding in bindings.items() if key != UNBOUND_KEY]

    def is_action_enabled(self, action_id: str) -> bool:
        return True

    def get_promoted_ids(self) -> Collection[str]:
        """Return the actions that the footer shows ahead of their rank."""
        return ["back"] * self.has_previous_screen

    def get_hidden_ids(self) -> Collection[str]:
        """Return the actions that the footer omits although they are enabled."""
        return ()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "run" or (self.is_mounted and self.is_action_enabled(str(parameters[0])))

    def action_run(self, action_id: str) -> None:
        self.show_status("")
        try:
            self.actions[action_id].handler(self)
        except InputError as error:
            self.show_status(f"Not done: {error}.")
        self.request_redraw()

    def show_status(self, message: str) -> None:
        self.footer.show_status(message)

    def go_back(self) -> None:
        if self.has_previous_screen:
            self.dismiss()

    def request_redraw(self) -> None:
        """Schedule one call of `redraw_content` after the queued messages, however often this is called."""
        if not self._is_redraw_pending:
            self._is_redraw_pending = True
            self.call_later(self._run_pending_redraw)

    def redraw_content(self) -> None:
        for view in self.query(CanvasView):
            view.redraw_content()

    def render_lines(self, crop: Region) -> list[Strip]:
        """The widgets cover the screen, so the compositor needs no background."""
        return []

    def on_mount(self) -> None:
        """Fill the lists and the footer before the first paint."""
        self.redraw_content()
        self._update_footer()

    def on_screen_resume(self) -> None:
        self.request_redraw()

    def on_resize(self) -> None:
        self.request_redraw()

    def _run_pending_redraw(self) -> None:
        self._is_redraw_pending = False
        # `is_current` also holds under an opaque screen, where a frame would never be seen.
        if self.is_active or (self.is_current and self.app.screen.is_modal):
            self.redraw_content()
            self._update_footer()

    def _update_footer(self) -> None:
        ranks = {action.id: action.rank or math.inf for action in self.actions.values()}
        ranks |= dict.fromkeys(self.get_promoted_ids(), _PROMOTED_RANK)
        ranks |= dict.fromkeys(self.get_hidden_ids(), math.inf)
        self.footer.ranks = frozendict((i, rank) for i, rank in ranks.items() if self.is_action_enabled(i))
