"""The open and settled bets of every match."""

from collections.abc import Hashable, Iterable, Sequence

from ..panels.base import ScrollablePanel
from ..rendering.canvas import Canvas
from ..rendering.table import TableRow
from ..rendering.text import Label, Line
from ..reports.position import LEDGER_COLUMNS, format_ledger_rows, format_ledger_totals
from ..session.view_model import ViewModel
from ..theme import ColorRole


class LedgerPage(ScrollablePanel):
    title = "Ledger"
    footer_key_ids = ("down", "save-ledger")
    _key: Hashable = None
    _rows: Sequence[TableRow] = ()
    _totals: Sequence[Line] = ()

    def update_data(self, view: ViewModel, height: int) -> bool:
        entries, style = view.position.ledger_entries, view.display.odds
        if (key := (entries, style)) != self._key:
            self._key, self._rows = key, format_ledger_rows(entries, style)
            self._totals = list(format_ledger_totals(entries))
        return False

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        yield "every match, newest first"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if view.position.error:
            return canvas.draw_message(view.position.error, ColorRole.BAD)
        if not self._rows:
            return canvas.draw_message("No bets have been recorded.")
        for y, line in enumerate(self._totals):
            canvas.draw_spans(0, y, line)
        return self.draw_rows(canvas.get_region(0, len(self._totals) + 1), LEDGER_COLUMNS, self._rows)
