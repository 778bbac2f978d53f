"""The scorecard: the returns of each valuation's edges in this match."""

import textwrap
import time
from collections.abc import Iterable

from ...model.analysis.backtest import HORIZON_SECONDS, Backtest, EdgeSignal, summarize_signals
from ...model.edges.valuation import Valuation
from ...model.odds import format_odds
from ...model.timeline import Series
from ..formatting import format_bet, format_clock
from ..panels.base import ScrollablePanel
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, apply_color
from ..reports.backtest import SCORECARD_COLUMNS, SCORECARD_NOTE, build_scorecard_rows, format_return
from ..session.view_model import ViewModel
from ..theme import ColorRole

_TIME_SLICE_SECONDS = 0.008  # of scoring per frame, so that a long match does not delay key handling
_MAX_WIDTH, _MIN_NOTE_WIDTH = 100, 48
_MIN_LIST_HEIGHT = 4
_SIGNAL_COLUMNS = (
    TableColumn("First seen"),
    TableColumn("View", is_text=True, drop_priority=1, no_truncate=True),
    TableColumn("Bet", is_text=True, no_truncate=True),
    TableColumn("Venue", is_text=True, drop_priority=4, no_truncate=True),
    TableColumn("Odds"),
    TableColumn("Claimed"),
    *(TableColumn(f"{seconds / 60:g} min", 7, drop_priority=2) for seconds in HORIZON_SECONDS),
    TableColumn("Settled"),
)


class IncrementalBacktest:
    """Scores a timeline in time slices. `rows` is the scorecard of the first `tick_count` ticks."""

    def __init__(self) -> None:
        self.tick_count = 0
        self.rows: list[TableRow] = []
        self.signals: dict[Valuation, list[EdgeSignal]] = {}
        self._backtest: Backtest | None = None

    def score_ticks(self, view: ViewModel) -> bool:
        """Run one time slice. Return whether any tick up to `view.last_seen_index` remains."""
        if self.tick_count > view.last_seen_index:
            return False
        self._backtest = self._backtest or Backtest(view.options, view.user_forecast)
        deadline = time.monotonic() + _TIME_SLICE_SECONDS
        for index in range(self.tick_count, view.last_seen_index + 1):
            self._backtest.add_snapshot(view.timeline[index])
            self.tick_count += 1
            if time.monotonic() > deadline:
                break
        self.signals = self._backtest.collect_signals()
        self.rows = build_scorecard_rows(
            {key: summarize_signals([each]) for key, each in self.signals.items()}
        )
        return self.tick_count <= view.last_seen_index


class BacktestPage(ScrollablePanel):
    title = "Scorecard"

    def __init__(self) -> None:
        self._backtest = IncrementalBacktest()

    def update_data(self, view: ViewModel, height: int) -> bool:
        return self._backtest.score_ticks(view)

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        if (progress := self._backtest.tick_count / (view.last_seen_index + 1)) < 1:
            yield [(f"scoring {progress:.0%}", ColorRole.WARNING)]
        yield "this match, as far as you have seen"

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        return *super().get_legend(view), "one match proves nothing either way"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        rows, by_valuation = self._backtest.rows, self._backtest.signals
        signals = [(valuation, signal) for valuation, each in by_valuation.items() for signal in each]
        table, y = canvas.get_region(0, 0, _MAX_WIDTH), len(rows) + 2
        if signals and canvas.height >= y + _MIN_LIST_HEIGHT:
            draw_table(table, SCORECARD_COLUMNS, rows)
            y += self._draw_signals(canvas.get_region(0, y), view, signals) + 2
        else:
            self.draw_rows(table, SCORECARD_COLUMNS, rows)
        notes = [
            SCORECARD_NOTE,
            "`matchvol scorecard DIRECTORY` scores many matches.",
            *(f"{each.capitalize()}: {each.explanation}." for each in by_valuation),
        ]
        if y > canvas.height and (side := canvas.get_region(_MAX_WIDTH + 4)).width >= _MIN_NOTE_WIDTH:
            table, y = side.get_region(0, 0, None, len(rows) + 1), 0
        for lines in (textwrap.wrap(note, table.width) for note in notes):
            if y + len(lines) <= table.height:  # never show part of a note
                for row, line in enumerate(lines, y):
                    table.draw_text(0, row, line, ColorRole.MUTED)
                y += len(lines) + 1

    def _draw_signals(
        self, canvas: Canvas, view: ViewModel, signals: list[tuple[Valuation, EdgeSignal]]
    ) -> int:
        """Return the number of rows drawn."""
        signals.sort(key=lambda pair: (pair[0] is not Valuation.MARKET, -pair[1].time))
        visible = signals[self.get_visible_slice(len(signals), canvas.height - 1)]
        rows = [_format_signal_row(view, *pair, canvas.width // 6) for pair in visible]
        draw_table(canvas, _SIGNAL_COLUMNS, rows)
        return len(rows)


def _format_signal_row(
    view: ViewModel, valuation: Valuation, signal: EdgeSignal, name_width: int
) -> TableRow:
    edge, index = signal.edge, int(view.timeline.get_series(Series.TIME).searchsorted(signal.time))
    clock = view.timeline[min(index, view.last_seen_index)].state.clock
    bet = f"{edge.side.capitalize():4} {format_bet(edge.bet, view.match, name_width)}"
    return [
        (format_clock(view.match.sport, clock), ColorRole.MUTED),
        (valuation.capitalize(), ColorRole.ACCENT),
        *apply_color(ColorRole.TEXT, bet, edge.venue, format_odds(edge.odds, view.display.odds)),
        *(
            ("–", ColorRole.MUTED) if value is None else (format_return(value), ColorRole.TEXT)
            for value in (edge.ev, *signal.horizon_returns, signal.settled_return)
        ),
    ]
