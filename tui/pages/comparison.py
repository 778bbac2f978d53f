"""A comparison of the pinned snapshot with the one at the cursor."""

import math
from collections.abc import Iterable, Iterator

from ...model.bets import Bet
from ...model.forecast import Forecast
from ...model.match_state import MatchState
from ...model.ticks import Match
from ..formatting import (
    abbreviate_team,
    format_clock,
    format_number,
    format_percent,
    format_signed,
    format_state_score,
    get_result_names,
)
from ..panels.base import Panel
from ..panels.margin_histogram import draw_margin_histogram, format_bin_size
from ..panels.score_grid import draw_score_grid, draw_team_labels
from ..rendering.canvas import Canvas
from ..rendering.charts import REFERENCE_SYMBOL
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import TEAM_COLORS, Label, Span, apply_color, format_field, join_parts
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole, fade_color

_COLUMNS = (
    TableColumn("", 8, is_text=True),
    TableColumn("Pinned", 7),
    TableColumn("Cursor", 7),
    TableColumn("Change", 7, drop_priority=1),
)
_MAX_TABLE_WIDTH, _VALUES_WIDTH = 50, 28
_MIN_SHOWN_PROBABILITY = 0.001


class ComparisonPage(Panel):
    title = "Compare"
    footer_key_ids = ("pin", "next-event")

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if view.is_forecast_stale or (view.pinned_snapshot and not view.pinned_snapshot.fit):
            yield [("a tick with no fit shows the last good one", ColorRole.WARNING)]
        yield "probabilities change in percentage points"

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        pinned, new, match = view.pinned_snapshot, view.forecast, view.match
        if not pinned:
            return canvas.draw_message("Pin a snapshot, then move to another, such as either side of a goal.")
        if not pinned.last_fit or not new:
            return canvas.draw_message("Both snapshots need a fit.")
        old = pinned.last_fit.forecast
        width = min(_MAX_TABLE_WIDTH, canvas.width * 11 // 20) if canvas.width > 60 else canvas.width
        rows = [
            *_format_state_rows(match, pinned.state, view.state),
            *_format_forecast_rows(match, old, new, max(width - _VALUES_WIDTH, 8)),
        ]
        draw_table(canvas.get_region(0, 0, width), _COLUMNS, rows)
        chart = right = canvas.get_region(width + 3)
        if match.sport.has_score_grid:
            chart = canvas.get_region(0, len(rows) + 2, width)
            if right.width > 20:
                _draw_score_changes(draw_team_labels(right, match), old, new)
        if chart.height > 5:
            bin_size = draw_margin_histogram(chart.get_region(0, 1), new, old.compute_margins(), old)
            legend = format_field("Margin", f"■ cursor  {REFERENCE_SYMBOL} pinned")
            chart.draw_spans(0, 0, join_parts([legend, format_bin_size(bin_size)], chart.width))
        return None


def _format_state_rows(match: Match, *states: MatchState) -> Iterator[TableRow]:
    clocks = [format_clock(match.sport, state.clock) for state in states]
    scores = [format_state_score(state) if state.score else "–" for state in states]
    for name, texts in (("Clock", clocks), ("Score", scores)):
        yield [(name, ColorRole.MUTED), *apply_color(ColorRole.TEXT | BOLD, *texts, "")]


def _format_forecast_rows(match: Match, old: Forecast, new: Forecast, name_width: int) -> Iterator[TableRow]:
    yield _format_parameter_row(("σ_IV", ColorRole.ACCENT), old.sigma_iv, new.sigma_iv)
    for before, (name, symbol, after, team) in zip(old.parameters, new.parameters, strict=True):
        label = f"{symbol} {abbreviate_team(match, team, name_width)}" if team else name
        yield _format_parameter_row((label, TEAM_COLORS[team or "home"]), before.value, after)
    home, draw, away = get_result_names(match, name_width)
    labels = zip((f"{home} win", draw, f"{away} win"), RESULT_COLORS, strict=True)
    for span, p, q in zip(labels, old.compute_result(), new.compute_result(), strict=True):
        if p or q:
            yield _format_row(span, format_percent(p), format_percent(q), format_signed(100 * (q - p)))


def _format_parameter_row(label: Span, old: float | None, new: float | None) -> TableRow:
    change = "–" if old is None or new is None else format_signed(new - old, 3)
    return _format_row(label, format_number(old, 3), format_number(new, 3), change)


def _format_row(label: Span, old: str, new: str, change: str) -> TableRow:
    return label, (old, ColorRole.TEXT), (new, ColorRole.TEXT), (change, ColorRole.TEXT | BOLD)


def _draw_score_changes(canvas: Canvas, old: Forecast, new: Forecast) -> None:
    """Draw the change in the probability of each final score."""
    first = min(old.score[0], new.score[0]), min(old.score[1], new.score[1])
    for score, cell in draw_score_grid(canvas, first, max_columns=5, cell_widths=(7, 20)).items():
        p, q = (forecast.price_bet(Bet.from_score(*score)) or 0.0 for forecast in (old, new))
        y, strength = (cell.height - 1) // 2, math.sqrt(min(abs(q - p) / 0.2, 1))
        if max(p, q) < _MIN_SHOWN_PROBABILITY:
            cell.draw_centered(y, [("·", ColorRole.FAINT)])
            continue
        tint = ColorRole.GOOD if q > p else ColorRole.ACCENT
        cell.fill_background(fade_color(tint, 0.05 + 0.45 * strength))
        color = ColorRole.TEXT if strength > 0.1 else ColorRole.MUTED
        cell.draw_centered(y, [(format_signed(100 * (q - p)), color)])
        change = f"{format_percent(p, 0).removesuffix('%')}→{format_percent(q, 0)}"
        cell.draw_centered(
            y + 1, [(change * (max(p, q) >= 0.005), fade_color(ColorRole.TEXT, 0.7 + 0.3 * strength))]
        )
