"""The histogram of the final margin, by the model and by the market."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec.structs import replace

from ...model.bets import TEAMS
from ...model.forecast import Forecast, ScoreForecast
from ...model.pricing.residuals import compute_market_margins
from ..formatting import abbreviate_teams, format_percent
from ..rendering.canvas import Canvas
from ..rendering.charts import REFERENCE_SYMBOL, Bar, compute_axis_ticks, draw_bars
from ..rendering.text import Label
from ..session.view_model import ViewModel
from ..theme import ColorRole, get_result_color
from .base import Panel

_AXIS_WIDTH = 4


class MarginHistogramPanel(Panel):
    title = "Score difference"
    description = (
        "The probability of each final margin: the away side's wins to the left of 0, the home side's to "
        f"the right. Bars are the model. {REFERENCE_SYMBOL} is the correct-score market, with its "
        "'any other' prices shared among the margins in the model's proportions. The lead is boxed."
    )
    shows_forecast = True
    _has_market = False
    _bin_size = 1

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if not (forecast := view.distribution):
            canvas.draw_message(view.no_fit_message)
            return
        market = {}
        if isinstance(forecast, ScoreForecast) and not view.is_forecast_stale:
            market = compute_market_margins(view.grid_quotes, forecast)
        forecast = replace(forecast, score=view.snapshot.final_score or forecast.score)  # its lead is boxed
        if canvas.height > 9:
            y, (home, away) = canvas.height - 1, abbreviate_teams(view.match, canvas.width - 12)
            if "…" in home + away:
                home, away = TEAMS
            canvas.draw_text(0, y, f"← {away} by", ColorRole.AWAY)
            canvas.draw_right_aligned(y, [(f"{home} by →", ColorRole.HOME)])
            canvas = canvas.get_region(0, 0, None, y)
        self._has_market, self._bin_size = bool(market), draw_margin_histogram(canvas, forecast, market)

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if view.forecast:
            yield [(view.opening_label, ColorRole.ACCENT)] if view.opening else ()
            yield format_bin_size(self._bin_size)
            yield [("■", ColorRole.DRAW), (" model %", ColorRole.MUTED)]
            if self._has_market:
                yield [(REFERENCE_SYMBOL, ColorRole.TEXT), (" market", ColorRole.MUTED)]
            yield "boxed: final" if view.snapshot.final_score else "boxed: lead now"


def draw_margin_histogram(
    canvas: Canvas, forecast: Forecast, reference: Mapping[int, float], compared: Forecast | None = None
) -> int:
    """Mark the probabilities in `reference` beside the bars. Return the number of margins in each bar.

    The axes also cover `compared`, so that the histograms of the two forecasts have the same scales.
    """
    forecasts = [forecast, compared] if compared else [forecast]
    distributions = [each.compute_margins() for each in forecasts]
    leads = [each.score[0] - each.score[1] for each in forecasts]
    bounds = [*leads, *(q for each in distributions for q in compute_margin_quantiles(each, 0.005, 0.995))]
    low, high, has_axis = min(bounds), max(bounds), not isinstance(forecast, ScoreForecast)
    if has_axis:
        bar_count = (canvas.width - _AXIS_WIDTH) // (2 if reference else 1) - 2  # a marker needs a column
        bin_size = math.ceil((high - low + 1) / max(bar_count, 1))
    else:  # few margins: one bar each, as near the mean as keeps the lead in range
        mean = round(sum(margin * p for each in distributions for margin, p in each.items()) / len(forecasts))
        radius = min(max(mean - low, high - mean, 3), max((canvas.width // 3 - 1) // 2, 1))
        center = min(max(mean, leads[0] - radius), leads[0] + radius)
        low, high, bin_size = center - radius, center + radius, 1
    binned = [_sum_bins(each, bin_size) for each in (*distributions, reference)]
    values, references = binned[0], binned[-1]
    lead_bin, pitch = _get_bin(leads[0], bin_size), canvas.width // (high - low + 1)
    bars = [
        Bar(
            label=f"{leads[0] if i == lead_bin else i * bin_size:+}" if i else "0",
            value=values[i],
            color=get_result_color(i),
            caption=_format_caption(values[i], pitch),
            reference=references[i] if references[i] > 0.002 else None,
            highlighted=i == lead_bin,
        )
        for i in range(_get_bin(low, bin_size), _get_bin(high, bin_size) + 1)
    ]
    max_value = max(p for each in binned for p in each.values())
    if has_axis:
        _draw_bars_with_axis(canvas, bars, max_value)
    else:
        draw_bars(canvas, bars, math.ceil(max_value / 0.05) * 0.05)  # a stepped scale makes changes visible
    return bin_size


def _draw_bars_with_axis(canvas: Canvas, bars: list[Bar], max_value: float) -> None:
    """For bars that are too narrow for captions. Each grid line is on the bottom edge of its label's row."""
    if (row_count := canvas.height - 2) < 1:
        return
    ticks = compute_axis_ticks(0, max(max_value, 0.02), max(min(row_count // 2, 5), 2))
    step = max(ticks[1][0], 0.01) if len(ticks) > 1 else max_value
    stride = max(math.floor(row_count * step / max_value), 1)
    draw_bars(canvas.get_region(_AXIS_WIDTH), bars, step * row_count / stride)
    for multiple in range(1, row_count // stride + 1):
        if multiple * step < 1.001:
            y = row_count - multiple * stride
            canvas.draw_text(0, y, f"{multiple * step:3.0%}", ColorRole.MUTED)
            canvas.get_region(_AXIS_WIDTH, y, None, 1).fill_empty_cells("⡀", ColorRole.FAINT)


def format_bin_size(bin_size: int) -> str:
    return f"{bin_size} points a bar" if bin_size > 1 else ""


def compute_margin_quantiles(margins: Mapping[int, float], *levels: float) -> list[int]:
    """`margins` maps consecutive margins, in ascending order, to their probabilities."""
    return (min(margins) + np.searchsorted(np.cumsum(list(margins.values())), levels)).tolist()


def _format_caption(probability: float, pitch: int) -> str:
    decimals = 1 if pitch > 5 and probability < 0.995 else 0
    if probability < 0.5 * 10 ** -(decimals + 2):
        return ""
    return format_percent(probability, decimals).removesuffix("" if pitch > 3 else "%")


def _get_bin(margin: int, bin_size: int) -> int:
    """A draw has bin 0 to itself, so that no bin mixes results."""
    return math.ceil(abs(margin) / bin_size) * (1 if margin > 0 else -1)


def _sum_bins(margins: Mapping[int, float], bin_size: int) -> dict[int, float]:
    totals: dict[int, float] = defaultdict(float)
    for margin, probability in margins.items():
        totals[_get_bin(margin, bin_size)] += probability
    return totals
