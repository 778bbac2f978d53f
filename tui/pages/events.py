"""The event table: the change in the model's parameters and result probabilities across each event."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...model.analysis.event_impact import EventImpact, measure_event_impacts
from ...model.forecast import Forecast, build_final_forecast
from ...model.sports import Sport
from ...model.timeline import pair_cancelled_goals
from ..formatting import (
    abbreviate_team,
    format_event_time,
    format_number,
    format_score,
    format_signed,
    get_event_name,
)
from ..panels.base import ScrollablePanel
from ..panels.margin_histogram import draw_margin_histogram, format_bin_size
from ..panels.probabilities import get_result_indices, split_ties
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import EVENT_SYMBOLS, TEAM_COLORS, Label, Span, get_event_marker, join_parts
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole

_NO_EVENTS_MESSAGE = "No event is known yet. Each score, red card and corner will be listed here."
_MIN_EVENT_NAME_WIDTH = 100  # below this, only its symbol gives an event's kind
_MIN_WIDE_WIDTH = 140  # from this width, each change has the values before and after beside it


class _Metric(NamedTuple):
    title: str
    color: int
    drop_priority: int = 2
    decimals: int = 2
    min_bold_change: float = 0.1
    has_prediction: bool = False


_COLUMNS = TableColumn("When"), TableColumn("Event", 15, is_text=True), TableColumn("Score", drop_priority=4)
_SIGMA_METRIC = _Metric("σ_IV", ColorRole.ACCENT, drop_priority=1)
_RESULT_METRICS = [
    _Metric(title, color, priority, decimals=1, min_bold_change=5, has_prediction=True)
    for title, color, priority in zip(("Home %", "Draw %", "Away %"), RESULT_COLORS, (0, 3, 1), strict=True)
]


class EventsPage(ScrollablePanel):
    title = "Events"
    footer_key_ids = ("down", "previous-event", "next-event")
    _impacts: Sequence[EventImpact] = ()
    _measured_index = _selected_index = -1  # of the last tick that `_impacts` covers, and into `_impacts`

    def update_data(self, view: ViewModel, height: int) -> bool:
        if self._measured_index != view.last_seen_index:
            self._measured_index = view.last_seen_index
            self._impacts = measure_event_impacts(view.timeline, view.last_seen_index, view.options)
        return False

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        yield from super().get_legend(view)
        if not self._impacts:
            return
        yield from ("change from before to after", "Pred: the change that the model predicted")
        if any(impact.after and not impact.is_repriced for impact in self._impacts):
            yield [("* prices not settled", ColorRole.WARNING)]
        yield "~ inferred" if any(impact.marker.event.inferred for impact in self._impacts) else ""

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if not (impacts := self._impacts):
            canvas.draw_message(_NO_EVENTS_MESSAGE)
            return
        index, height = sum(each.marker.tick_index <= view.index for each in impacts) - 1, canvas.height - 1
        if index != self._selected_index:  # scroll only when the selection changes, so that the user can too
            self._selected_index = index
            self.scroll_offset = min(max(self.scroll_offset, index - height + 1), index)
        visible = self.get_visible_slice(len(impacts), height)
        metrics, is_wide = _list_metrics(view.match.sport), canvas.width >= _MIN_WIDE_WIDTH
        columns = list(_COLUMNS)
        for metric in metrics:
            titles = [metric.title, "Δ"] if is_wide else [metric.title]
            columns += [TableColumn(title, drop_priority=metric.drop_priority) for title in titles]
            columns += [TableColumn("Pred", drop_priority=metric.drop_priority + 1)] * metric.has_prediction
        rows = [_format_row(view, impact, metrics, canvas.width) for impact in impacts[visible]]
        if index >= 0:
            _draw_histograms(canvas.get_region(0, len(rows) + 2), view.match.sport, impacts[index])
        is_visible = visible.start <= index < visible.stop
        draw_table(canvas, columns, rows, index - visible.start if is_visible else None)


def _list_metrics(sport: Sport) -> list[_Metric]:
    parameters = [
        _Metric(f"{symbol} {team}", TEAM_COLORS[team]) if team else _Metric(name, ColorRole.HOME, 2, 1, 1.0)
        for name, symbol, _, team in build_final_forecast(sport, (0, 0)).parameters
    ]
    return [*parameters, _SIGMA_METRIC, *(_RESULT_METRICS[i] for i in get_result_indices(sport))]


def _compute_metrics(sport: Sport, forecast: Forecast) -> list[float | None]:
    """Return the values in the order of `_list_metrics`."""
    values = [parameter.value for parameter in forecast.parameters]
    result = split_ties(sport, forecast.compute_result()).tolist()
    return [*values, forecast.sigma_iv, *(100 * result[i] for i in get_result_indices(sport))]


def _format_row(view: ViewModel, impact: EventImpact, metrics: Sequence[_Metric], width: int) -> TableRow:
    marker, event, sport = impact.marker, impact.marker.event, view.match.sport
    seen_markers = (each for each in view.timeline.markers if each.tick_index <= view.last_seen_index)
    score, (symbol, color) = view.timeline[marker.tick_index].state.score, get_event_marker(marker)
    team = f", {abbreviate_team(view.match, event.team, 20)}" if event.team else ""
    time = "*" * bool(impact.after and not impact.is_repriced) + format_event_time(sport, marker)
    name = f"{symbol} {get_event_name(sport, event.kind).capitalize()}{team}"
    if event.team and width < _MIN_EVENT_NAME_WIDTH:
        is_cancellation = event.kind == "goal-cancelled"  # its goal has the same symbol and team
        name = f"{symbol} {'Cancelled' if is_cancellation else abbreviate_team(view.match, event.team, 13)}"
    if any(marker is goal for goal, _ in pair_cancelled_goals(seen_markers)):
        name = EVENT_SYMBOLS["goal-cancelled"] + name.removeprefix(symbol)
    score_text = format_score(score) if score and impact.before else ""
    row: list[Span] = [(time, ColorRole.TEXT), (name, color), (score_text, ColorRole.TEXT)]
    before, after, predictions = (
        _compute_metrics(sport, each) if each else [None] * len(metrics)
        for each in (impact.before, impact.after, impact.predicted)
    )
    for metric, old, new, predicted in zip(metrics, before, after, predictions, strict=True):
        values = "→".join(format_number(value, metric.decimals).rjust(4) for value in (old, new))
        row += [(values, ColorRole.MUTED)] * (width >= _MIN_WIDE_WIDTH) + [_format_change(metric, old, new)]
        row += [(_format_change(metric, old, predicted)[0], ColorRole.MUTED)] * metric.has_prediction
    return row


def _format_change(metric: _Metric, old: float | None, new: float | None) -> Span:
    if old is None or new is None:
        return "–", ColorRole.MUTED
    color = metric.color | BOLD if abs(new - old) >= metric.min_bold_change else ColorRole.TEXT
    return format_signed(new - old, metric.decimals), color


def _draw_histograms(canvas: Canvas, sport: Sport, impact: EventImpact) -> None:
    half_width, time = canvas.width // 2, format_event_time(sport, impact.marker)
    charts = (
        (0, "before", impact.before, impact.after),
        (half_width + 1, "after", impact.after, impact.before),
    )
    for x, label, forecast, other in charts:
        if forecast and canvas.height > 6:
            region = canvas.get_region(x, 0, half_width - 1)
            bin_size = draw_margin_histogram(region.get_region(0, 1), forecast, {}, other)
            title = [(f"Final margin {label} {time}", ColorRole.TEXT | BOLD)]
            region.draw_centered(0, join_parts([title, format_bin_size(bin_size)], region.width))
