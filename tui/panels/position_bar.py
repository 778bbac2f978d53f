"""The position's worth now and in the next scenarios, side by side."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ...model.bets import TEAMS
from ...model.forecast import ConditionalForecast
from ...model.trading.currency import get_position_currency
from ...model.trading.position import (
    compute_fair_value,
    compute_position_value,
    compute_scenario_values,
    compute_worst_case,
    explain_missing_value,
)
from ..formatting import abbreviate_teams, format_state_score
from ..rendering.canvas import Canvas
from ..rendering.text import (
    SPACE_SEPARATOR,
    TEAM_COLORS,
    Line,
    Span,
    format_profit,
    join_parts,
    measure_width,
)
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color

_SCENARIO_NAMES = "home-goal", "away-goal", "quiet-10"
_SEPARATOR: Span = " │ ", ColorRole.FAINT


class PositionValues(NamedTuple):
    worth: float | None  # None without a current forecast
    scenarios: dict[str, float | None]  # empty if `worth` is None or the match is over
    worst_case: float


class Figure(NamedTuple):
    label: Span
    value: Span
    change: str = ""  # from the worth now


def get_position_key(view: ViewModel) -> Hashable:
    """Return everything on which the position's values depend."""
    inputs = view.snapshot, view.scenario, view.valuation, view.user_forecast, view.has_stale_prices
    return view.position.trades, *inputs


def get_current_forecast(view: ViewModel) -> ConditionalForecast | None:
    """Return the displayed forecast, unless it is old or depends on an uncertain score."""
    is_current = not (view.is_forecast_stale or view.has_stale_prices) and view.state.is_score_certain
    return ConditionalForecast(view.state, view.forecast) if view.forecast and is_current else None


def compute_position_values(view: ViewModel) -> PositionValues:
    trades, start = view.position.trades, get_current_forecast(view)
    worst_case = compute_worst_case(trades, view.snapshot)
    if view.snapshot.final_score:
        return PositionValues(compute_position_value(trades, view.snapshot), {}, worst_case)
    if not start or (worth := compute_fair_value(trades, start.forecast)) is None:
        return PositionValues(None, {}, worst_case)
    scenarios = compute_scenario_values(trades, start, view.match.sport, view.options, _SCENARIO_NAMES)
    return PositionValues(worth, scenarios, worst_case)


def iter_figure_layouts(view: ViewModel, values: PositionValues) -> Iterator[list[Figure]]:
    """Yield the same figures with successively shorter labels."""
    yield _list_figures(view, values, 20, is_short=False)
    for is_short, name_width in ((False, 20), (False, 10), (True, 12), (True, 8), (True, 5), (True, 3)):
        figures = _list_figures(view, values, name_width, is_short=is_short)
        yield [figure._replace(change="") for figure in figures]


def _list_figures(view: ViewModel, values: PositionValues, name_width: int, is_short: bool) -> list[Figure]:
    if view.snapshot.final_score:
        label = f"Settled at {format_state_score(view.state)}", ColorRole.MUTED
        return [Figure(label, format_profit(values.worth))]
    sport = view.match.sport
    score = sport.unit if sport.has_score_grid else f"+{sport.usual_score}"
    labels: dict[str, Span] = {
        f"{team}-goal": (f"● {name}" if is_short else f"{name} {score}", TEAM_COLORS[team])
        for team, name in zip(TEAMS, abbreviate_teams(view.match, 2 * name_width), strict=True)
    }
    labels["quiet-10"] = "Quiet 10'" if is_short else "10 min, no score", ColorRole.MUTED
    figures = [Figure(("Now" if is_short else "Worth now", ColorRole.MUTED), format_profit(values.worth))]
    for name, value in values.scenarios.items():
        change = "" if value is None or values.worth is None else _format_change(value - values.worth)
        figures.append(Figure(labels[name], format_profit(value), change))
    if round(values.worst_case, 2) > 0:
        label = "Locked" if is_short else "Locked in", ColorRole.MUTED
        return [*figures, Figure(label, format_profit(values.worst_case))]
    risk = f"{abs(values.worst_case):,.2f}", ColorRole.TEXT | BOLD
    return [*figures, Figure(("Risk" if is_short else "At risk", ColorRole.MUTED), risk)]


def describe_missing_worth(view: ViewModel) -> str:
    is_stale = view.has_stale_prices and not view.snapshot.final_score
    return "the prices are stale" if is_stale else explain_missing_value(view.snapshot)


def _format_change(change: float) -> str:
    return f"{'▲' if change > 0 else '▼'}{abs(change):,.2f}" if round(change, 2) else ""


class PositionBar:
    """One row of the monitor. It caches its values, since a paused match is also redrawn."""

    _key: Hashable = None
    _values = PositionValues(None, {}, 0.0)

    def update_data(self, view: ViewModel) -> None:
        if (key := get_position_key(view)) != self._key:
            self._key, self._values = key, compute_position_values(view)

    def draw_bar(self, canvas: Canvas, view: ViewModel) -> None:
        canvas.fill_background(fade_color(ColorRole.ACCENT, 0.12))
        position, width = view.position, canvas.width - 2
        if warning := position.warning:
            width -= 2
            canvas.draw_right_aligned(0, [("!", ColorRole.WARNING | BOLD)], padding=1)
        notes: list[Line] = [[(warning, ColorRole.WARNING)]] if warning else []
        if position.trades and self._values.worth is None:
            notes.append([(describe_missing_worth(view), ColorRole.WARNING)])
        title: Line = [
            (f"Position {get_position_currency(position.trades)}".rstrip(), ColorRole.ACCENT | BOLD)
        ]
        parts, separator = [title], _SEPARATOR
        for figures in iter_figure_layouts(view, self._values) if position.trades else ():
            parts = [_format_figure(figure) for figure in figures]
            spare_width = width - measure_width(join_parts(parts, separator=_SEPARATOR))
            separator = _SEPARATOR if spare_width >= 0 else SPACE_SEPARATOR
            if measure_width(join_parts(parts, separator=separator)) <= width:
                parts = [title] * (spare_width > measure_width(title) + 2) + parts
                break
        canvas.draw_spans(1, 0, join_parts([*parts, *notes], width, separator))


def _format_figure(figure: Figure) -> Line:
    return figure.label, (" ", ColorRole.TEXT), figure.value, (f" {figure.change}".rstrip(), ColorRole.MUTED)
