"""The figure of a match.

With goals, it follows Figures 6, 7 and 2 of Feng, Polson and Xu. With points, it follows Figures 2 and 1 of
Polson and Stern.
"""

import math
import pickle
import sys
import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch
lazy from matplotlib.ticker import MaxNLocator, PercentFormatter
lazy from scipy.optimize import isotonic_regression

from ...model.analysis.simulation import simulate_paths
from ...model.errors import InputError
from ...model.forecast import ConditionalForecast
from ...model.sports import Sport
from ...model.timeline import compute_axis_position, compute_full_time_position
from ..formatting import format_percent, format_period, truncate_text
from .document import format_margin
from .figures import FIGURE_WIDTH_INCHES, PALETTE, draw_notes, save_figure
from .match_chart import MatchChart

_RESULT_COLORS = PALETTE.home, PALETTE.faint, PALETTE.away
_EVENT_MARKERS = frozendict({"goal": "o", "goal-cancelled": "X", "red-card": "s"})
_LABEL_WIDTH_SHARE = 0.058  # of the time axis, for one event's label
_MARGIN_TAIL_PROBABILITY = 0.004  # omitted from each end of a histogram


def draw_match_figure(chart: MatchChart) -> Figure:
    """A panel with no data is omitted."""
    columns = [str(index) for index in range(len(chart.forecasts))] or ["0"]
    has_sigmas = len(np.unique(chart.positions[np.isfinite(chart.sigmas)])) > 2
    has_paths = chart.forecasts and not chart.match.sport.has_score_grid
    rows = [  # whether it is shown, its axes' names, and its height in inches
        (True, ["title"] * len(columns), 0.7),
        (len(chart.positions) and chart.events, ["events"] * len(columns), 0.55),
        (len(chart.positions), ["results"] * len(columns), 2.7),
        (has_sigmas, ["sigmas"] * len(columns), 2.5),
        (chart.forecasts, [f"margins {column}" for column in columns], 2.3),
        (has_paths, [f"paths {column}" for column in columns], 2.3),
    ]
    heights = [height for is_shown, _, height in rows if is_shown]
    figure = Figure((FIGURE_WIDTH_INCHES, sum(heights) + 0.45 * len(heights)))
    mosaic: Any = [names for is_shown, names, _ in rows if is_shown]
    panels: dict[str, Axes] = figure.subplot_mosaic(mosaic, height_ratios=heights)
    _draw_title(panels["title"], chart)
    for name, draw_panel in (("events", _draw_events), ("results", _draw_results), ("sigmas", _draw_sigmas)):
        if name in panels:
            draw_panel(panels[name], chart)
    for index, (title, fit) in enumerate(chart.forecasts.items()):
        for name, draw_fit in (("margins", _draw_margins), ("paths", _draw_paths)):
            if axes := panels.get(f"{name} {index}"):
                draw_fit(axes, chart, title, fit)
                if index:
                    axes.sharey(panels[f"{name} 0"])
                    axes.autoscale(axis="y")
    draw_notes(figure, chart.notes)
    return figure


def _draw_title(axes: Axes, chart: MatchChart) -> None:
    axes.set_axis_off()
    names = chart.match.home, chart.match.away
    size, width = (17, 20) if max(map(len, names)) <= 20 else (11, 33)
    score = axes.text(0.5, 0.66, chart.score, ha="center", va="center", size=19, weight="bold")
    for name, x, alignment, color in zip(names, (0, 1), ("right", "left"), _RESULT_COLORS[::2], strict=True):
        axes.annotate(
            textwrap.fill(name, width, max_lines=2, placeholder="…"), (x, 0.5), (24 * x - 12, 0),
            xycoords=score, textcoords="offset points", ha=alignment, va="center", size=size, weight="bold",
            color=color,
        ).set_in_layout(False)  # fmt: skip
    axes.text(0.5, 0.0, truncate_text(chart.details, 110), ha="center", color=PALETTE.muted)


def _get_axis_end(chart: MatchChart) -> float:
    full_time = 0.0 if chart.is_wall_clock else compute_full_time_position(chart.match.sport)
    return max(full_time, float(chart.positions.max(initial=0)))


def _format_time_axis(axes: Axes, chart: MatchChart) -> None:
    if chart.is_wall_clock:
        axes.set_xlim(0, _get_axis_end(chart))
        axes.xaxis.set_major_formatter("{x:.0f} min")
    else:
        _format_match_clock_axis(axes, chart.match.sport, _get_axis_end(chart))


def _format_match_clock_axis(axes: Axes, sport: Sport, end: float) -> None:
    axes.set_xlim(0, end)
    if sport.added_minutes:
        minutes = range(0, round(sport.minutes) + 1, 15)
        axes.set_xticks(
            [compute_axis_position(sport, minute) for minute in minutes], [f"{minute}'" for minute in minutes]
        )
        boundaries = np.array([end / 2])
        axes.set_xticks(boundaries, ["HT"], minor=True)
        axes.tick_params(axis="x", which="minor", length=3.5)
    else:
        boundaries = np.arange(sport.periods + 1) * sport.period_minutes
        edges = np.append(boundaries, end) if end > sport.minutes else boundaries
        axes.set_xticks(
            (edges[1:] + edges[:-1]) / 2, [format_period(sport, period) for period in range(1, len(edges))]
        )
        axes.tick_params(axis="x", length=0)
    for boundary in boundaries[(boundaries > 0) & (boundaries < end)]:
        axes.axvline(float(boundary), color=PALETTE.muted, linewidth=0.6)


def _draw_events(axes: Axes, chart: MatchChart) -> None:
    end = _get_axis_end(chart)
    axes.set_axis_off()
    axes.set(xlim=(0, end), ylim=(0, 1))
    # The nearest label positions, in the least-squares sense, that are at least `width` apart.
    xs, width = np.array([event.marker.axis_position for event in chart.events]), end * _LABEL_WIDTH_SHARE
    scale = min(end / width / len(xs), 1)
    offsets = np.arange(len(xs)) * (width := width * scale)
    label_xs = (
        np.clip(isotonic_regression(xs - offsets).x, width / 2, end - width / 2 - offsets[-1]) + offsets
    )
    for (marker, label), x, label_x in zip(chart.events, xs, label_xs, strict=True):
        event = marker.event
        color = {"home": PALETTE.home, "away": PALETTE.away, None: PALETTE.muted}[event.team]
        face_color = PALETTE.bad if event.kind == "red-card" else "white" if event.inferred else color
        axes.plot([x, label_x], [-0.15, 0.22], color=color, linewidth=0.6, clip_on=False, in_layout=False)
        axes.plot(
            x, -0.15, _EVENT_MARKERS[event.kind], color=color, markerfacecolor=face_color, markersize=6.5,
            clip_on=False, in_layout=False,
        )  # fmt: skip
        axes.text(
            label_x, 0.28, label, ha="center", va="bottom", color=color, size=8.5 * scale, in_layout=False
        )


def _draw_event_lines(axes: Axes, chart: MatchChart, color: str) -> None:
    for marker, _ in chart.events:
        axes.axvline(marker.axis_position, color=color, linewidth=0.7, linestyle=(0, (3, 3)))


def _draw_results(axes: Axes, chart: MatchChart) -> None:
    edges = np.vstack([np.zeros(len(chart.positions)), chart.results.cumsum(axis=0)])
    legend = []
    names = f"{truncate_text(chart.match.home, 36)} win", "Draw", f"{truncate_text(chart.match.away, 36)} win"
    for low, high, name, color in zip(edges[:-1], edges[1:], names, _RESULT_COLORS, strict=True):
        axes.fill_between(chart.positions, low, high, step="post", color=color, alpha=0.62, linewidth=0)
        if chart.match.sport.can_draw or np.nanmax(high - low) > 0.02:
            legend.append(Patch(color=color, alpha=0.62, linewidth=0, label=name))
    axes.axhline(0.5, color="white", linewidth=0.6)
    _draw_event_lines(axes, chart, PALETTE.text)
    _format_time_axis(axes, chart)
    axes.set(ylim=(0, 1), ylabel="Implied probability")
    axes.set_yticks(np.linspace(0, 1, 5))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(handles=legend, loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3)


def _draw_sigmas(axes: Axes, chart: MatchChart) -> None:
    sport, end, peak = chart.match.sport, _get_axis_end(chart), float(np.nanmax(chart.sigmas))
    bottom, top = 0.0, 1.15 * peak
    handles, labels, unit = [], [], f"σ of the time left, in {sport.unit}s"
    if sport.has_score_grid and not chart.is_wall_clock:
        totals = math.ceil(sum(sport.usual_rates) / 3) * np.arange(1, 9)
        full_time, top = compute_full_time_position(sport), 1.04 * max(peak, math.sqrt(totals[-1]))
        shares = 1 - np.linspace(0, 1, 100) ** 2
        for total in totals:
            axes.plot(shares * full_time, np.sqrt(total * (1 - shares)), color=PALETTE.faint, linewidth=0.7)
            box = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
            axes.text(
                0.02 * full_time,
                math.sqrt(0.98 * total),
                str(total),
                size=7,
                color=PALETTE.muted,
                ha="center",
                va="center",
                bbox=box,
                zorder=2.5,
            )
        handles = [axes.lines[0]]
        labels = [f"Constant rate: {totals[0]} to {totals[-1]} {sport.unit}s a match"]
    elif sport.usual_sigma:
        bottom, top = (
            0.7 * min(float(np.nanmin(chart.sigmas)), sport.usual_sigma),
            max(top, 1.15 * sport.usual_sigma),
        )
        handles = axes.plot([0, end], [sport.usual_sigma] * 2, color=PALETTE.faint, linewidth=1)
        labels, unit = [f"The sport's usual σ, {sport.usual_sigma:g}"], "σ of a full game, in points"
    [path] = axes.step(
        chart.positions, chart.sigmas, where="post", color=PALETTE.accent, linewidth=1.6, zorder=3
    )
    _draw_event_lines(axes, chart, PALETTE.faint)
    _format_time_axis(axes, chart)
    axes.set(ylim=(bottom, top), ylabel=unit, title="Implied volatility")
    axes.legend(
        [path, *handles],
        ["Implied σ", *labels],
        loc="lower right",
        bbox_to_anchor=(1, 0.98),
        ncols=2,
        borderaxespad=0,
    ).set_in_layout(False)


def _draw_margins(axes: Axes, chart: MatchChart, title: str, fit: ConditionalForecast) -> None:
    margins, probabilities = map(np.array, zip(*fit.forecast.compute_margins().items(), strict=True))
    colors = np.array(_RESULT_COLORS)[1 - np.sign(margins)]
    axes.bar(margins, probabilities, 0.85, color=colors, alpha=0.8, linewidth=0)
    low, high = _compute_margin_range(chart)
    if chart.final_margin is not None:
        height = probabilities[margins == chart.final_margin].sum()
        is_near = np.abs(margins - chart.final_margin) <= (high - low) / 15
        label_height = probabilities[is_near].max(initial=0) + 0.11 * probabilities.max()
        arrow = {"arrowstyle": "-|>", "color": PALETTE.text, "linewidth": 0.6, "shrinkA": 0}
        style: dict[str, Any] = {"ha": "center", "size": 8, "arrowprops": arrow, "annotation_clip": False}
        axes.annotate("final", (chart.final_margin, height), (chart.final_margin, label_height), **style)
    home, draw, away = fit.forecast.compute_result()
    shares = [
        f"away {format_percent(away, 0)}",
        f"draw {format_percent(draw, 0)}" * (draw >= 0.005),
        f"home {format_percent(home, 0)}",
    ]
    axes.set_title(title)
    axes.set_title(
        " · ".join(filter(None, shares)), loc="right", size=8, weight="normal", color=PALETTE.muted
    )
    axes.set(xlim=(low - 0.6, high + 0.6), xlabel="Final score difference, home minus away", ymargin=0.22)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: format_margin(round(value)).replace("-", "−"))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _compute_margin_range(chart: MatchChart) -> tuple[int, int]:
    """Return the range that all the histograms share."""
    tails = _MARGIN_TAIL_PROBABILITY, 1 - _MARGIN_TAIL_PROBABILITY
    bounds: list[float] = [0, chart.final_margin or 0]
    for _, forecast in chart.forecasts.values():
        bounds += np.quantile(
            forecast.margins, tails, weights=forecast.probabilities, method="inverted_cdf"
        ).tolist()
    return round(min(bounds)), round(max(bounds))


def _draw_paths(axes: Axes, chart: MatchChart, title: str, fit: ConditionalForecast) -> None:
    minutes, leads = simulate_paths(fit.forecast, chart.match.sport, fit.state.clock)
    axes.plot(minutes, leads.T, color=PALETTE.muted, alpha=0.3, linewidth=0.6)
    end = max(minutes[-1], 0 if chart.is_wall_clock else _get_axis_end(chart))
    if not chart.is_wall_clock and len(np.unique(chart.positions[np.isfinite(chart.leads)])) > 2:
        axes.step(
            chart.positions, chart.leads, where="post", color=PALETTE.text, linewidth=1.6, label="Actual"
        )
        axes.legend(loc="lower left")
    axes.axhline(0, color=PALETTE.muted, linewidth=0.6)
    _format_match_clock_axis(axes, chart.match.sport, end)
    axes.set(title=f"Simulated paths: {title}", ylabel="Home lead, in points")


# The monitor draws in a child process, so that it never loads matplotlib.
if __name__ == "__main__":
    try:
        save_figure(partial(draw_match_figure, pickle.load(sys.stdin.buffer)), Path(sys.argv[1]), print)
    except InputError as error:
        sys.exit(str(error))
