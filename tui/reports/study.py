"""The report of `study`, with the plots of the paper's Figure 4."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...model.analysis.football_study import Calibration, FootballStudy
from ...model.analysis.nfl_study import MIN_SPREAD_POINTS, NflStudy, VolatilityGroup
from ..formatting import format_percent, format_signed
from ..rendering.table import TableColumn
from ..theme import BOLD, ColorRole, fade_color
from .document import Axis, Block, MarginHistogram, Paragraph, Plot, PlotSeries, Row, SeriesStyle, Table

type Points = Sequence[tuple[float, float]]

_FORECAST_LABELS = frozendict({
    "market": ("Market", ColorRole.TEXT),
    "skellam": ("Skellam", ColorRole.AWAY),
    "zero": ("Zero, eq. 17", ColorRole.HOME),
    "scaled": ("Scaled, eq. 18", ColorRole.GOOD),
    "mean-goals": ("Mean goals only", ColorRole.MUTED),
})  # fmt: skip
_BOOKMAKER_NAMES = frozendict(
    AVG="the market's mean", BBAV="the market's mean (BbAv)", AVGC="the closing mean"
)
_SKILL_COLUMNS = (
    TableColumn("Forecast", 15, is_text=True),
    TableColumn("Inflation", drop_priority=1),
    TableColumn("Log loss"),
    TableColumn("less market's", drop_priority=3),
    TableColumn("RPS"),
    TableColumn("Draws", drop_priority=2),
    TableColumn("Gap", drop_priority=4),
)
_VOLATILITY_COLUMNS = (
    TableColumn("", 14, is_text=True),
    *map(TableColumn, ("Games", "Implied σ", "Realised σ")),
    TableColumn("95% interval", drop_priority=1),
)
_BACKGROUND_SERIES_COLOR = fade_color(ColorRole.MUTED, 0.75)
_PEAK_DRAW_WIN_PROBABILITY = 0.4  # about where a draw is most likely; every curve must be visible there


def build_study_report(study: FootballStudy | NflStudy) -> Iterator[Block]:
    return _build_nfl_report(study) if isinstance(study, NflStudy) else _build_football_report(study)


def _build_football_report(study: FootballStudy) -> Iterator[Block]:
    (home, away), covariance = study.mean_goals, _format_number(study.covariance, 3)
    results = ", ".join(f"{name} {format_percent(share)}" for name, share in study.results.items())
    yield Paragraph(f"Football, {study.games:,} game{'s' * (study.games != 1)}", ColorRole.TEXT | BOLD)
    yield Paragraph(f"Mean goals {home:.3f} home and {away:.3f} away, covariance {covariance}.")
    yield Paragraph(f"Results: {results}.")
    if study.calibration:
        yield from _build_calibration_blocks(study.calibration)
    else:
        yield Paragraph("No game has odds, so there is nothing to calibrate.", ColorRole.WARNING)


def _build_calibration_blocks(calibration: Calibration) -> Iterator[Block]:
    bookmakers = ", ".join(
        f"{_BOOKMAKER_NAMES.get(code, code)} for {count:,}" for code, count in calibration.bookmakers.items()
    )
    overround = format_percent(calibration.mean_margin)
    yield Paragraph(f"Odds: {bookmakers}; mean overround {overround} ({calibration.margin_method} removal).")
    yield _build_draw_plot("Probability of a draw", calibration, [(0.0, 0.0)])
    yield _build_reliability_plot(calibration)
    # Subtracting the plain curve makes the difference between the two inflations visible.
    plain_curve = calibration.curves["skellam"]
    yield _build_draw_plot("Probability of a draw, less the plain Skellam's", calibration, plain_curve)
    predicted = {margin: pair[0] for margin, pair in calibration.final_margins.items()}
    observed = {margin: pair[1] for margin, pair in calibration.final_margins.items()}
    yield MarginHistogram("Final margin, home less away", "Plain Skellam", predicted, "Results", observed)
    rows = [_build_skill_row(calibration, name) for name in calibration.scores]
    yield Table("Scores", _SKILL_COLUMNS, rows, "full")
    yield Paragraph(
        f"The Skellam forecasts fix the product of the rates at {calibration.rate_product:.2f}, and take "
        "only their ratio from the odds. Lower scores are better. ± is one standard error, and the gap is "
        "the root mean square difference from the market's draw probability.",
        ColorRole.MUTED,
    )
    if calibration.implied_goals:
        means = "{:.2f} and {:.2f}".format(*calibration.implied_goals)
        yield Paragraph(f"Plain rates that match each game's odds exactly average {means}.", ColorRole.MUTED)


def _build_skill_row(calibration: Calibration, name: str) -> Row:
    skill, inflation = calibration.scores[name], ""
    for kind, estimate in calibration.inflations.items():
        if kind == name:
            value = f"{estimate.symbol} {estimate.parameter.value:.4f}"
            inflation = _append_error(value, estimate.parameter.error)
    excess_loss = skill.log_loss_over_market
    return (
        _FORECAST_LABELS[name],
        inflation,
        f"{skill.log_loss:.4f}",
        "" if name == "market" else _append_error(format_signed(excess_loss.value, 4), excess_loss.error),
        f"{skill.rps:.4f}",
        format_percent(skill.mean_draw),
        "" if name == "market" else format_percent(skill.draw_error),
    )


def _build_draw_plot(title: str, calibration: Calibration, baseline: Points) -> Plot:
    """Plot the draw probability, less `baseline`, as a function of the home win probability."""

    def build_series(label: str, color: int, style: SeriesStyle, points: Points) -> PlotSeries:
        (wins, draws), (baseline_wins, baseline_draws) = np.array(points).T, np.array(baseline).T
        return PlotSeries(label, style, color, wins, draws - np.interp(wins, baseline_wins, baseline_draws))

    games = build_series("Games", _BACKGROUND_SERIES_COLOR, "scatter", calibration.market)
    curves = [build_series(*_FORECAST_LABELS[name], "line", xy) for name, xy in calibration.curves.items()]
    ys = np.append(games.ys, [np.interp(_PEAK_DRAW_WIN_PROBABILITY, curve.xs, curve.ys) for curve in curves])
    y_axis = Axis((float(ys.min()) - 0.005, float(ys.max()) + 0.005), is_percent=True)
    return Plot(title, Axis((0, 1), "probability of a home win", is_percent=True), y_axis, [games, *curves])


def _build_reliability_plot(calibration: Calibration) -> Plot:
    implied, observed, intervals = zip(
        *((each.implied, each.frequency, each.interval) for each in calibration.home_win_bins), strict=True
    )
    series = [
        PlotSeries("Games in a 5% bin", "error-bars", ColorRole.HOME, implied, observed, intervals),
        PlotSeries("As priced", "line", _BACKGROUND_SERIES_COLOR, (0, 1), (0, 1)),
    ]
    x_axis = Axis((0, 1), "market's probability of a home win", is_percent=True)
    return Plot("Frequency of a home win", x_axis, Axis((0, 1), is_percent=True), series)


def _build_nfl_report(study: NflStudy) -> Iterator[Block]:
    priced = study.priced
    title = f"NFL, {study.games:,} games, {priced.games:,} with a spread and a moneyline"
    yield Paragraph(title, ColorRole.TEXT | BOLD)
    yield Paragraph("Mean points {:.1f} home and {:.1f} away.".format(*study.mean_goals))
    if not priced.games:
        return
    implied, realised = _format_number(priced.implied_sigma), _format_number(priced.realised_sigma)
    margins = " and ".join(f"{format_percent(share)} on {key}" for key, share in study.key_margins.items())
    yield Paragraph(f"Implied σ {implied}, realised σ {realised}.")
    yield Paragraph(f"Margins: {margins}.")
    groupings = {"spread": study.by_spread, "σ_IV": study.by_implied_sigma}
    for name, groups in groupings.items():
        yield _build_volatility_plot(f"σ in points, by {name}", groups)
    for name, groups in groupings.items():
        yield Table(f"By {name}", _VOLATILITY_COLUMNS, list(map(_build_volatility_row, groups)), "half")
    yield Paragraph(
        f"Implied σ is the median σ_IV where the spread is {MIN_SPREAD_POINTS:g} or more "
        f"({study.margin_method} removal). Realised σ is the s.d. of the final margin less the spread.",
        ColorRole.MUTED,
    )


def _build_volatility_row(group: VolatilityGroup) -> Row:
    interval = "{:.2f} to {:.2f}".format(*group.interval) if group.interval else ""
    implied, realised = _format_number(group.implied_sigma), _format_number(group.realised_sigma)
    return group.name, f"{group.games:,}", implied, realised, (interval, ColorRole.MUTED)


def _build_volatility_plot(title: str, groups: Sequence[VolatilityGroup]) -> Block:
    implied = {x: each.implied_sigma for x, each in enumerate(groups) if each.implied_sigma is not None}
    intervals = {x: each.interval for x, each in enumerate(groups) if each.interval}
    realised = [groups[x].realised_sigma or 0.0 for x in intervals]
    ys = [*implied.values(), *(bound for interval in intervals.values() for bound in interval)]
    if not ys:
        return Paragraph(f"Too few games to plot {title}.", ColorRole.MUTED)
    series = [
        PlotSeries("Implied", "markers", ColorRole.AWAY, list(implied), list(implied.values())),
        PlotSeries(
            "Realised", "error-bars", ColorRole.HOME, list(intervals), realised, list(intervals.values())
        ),
    ]
    names = [each.name.replace(" to <", "–").replace("under ", "<") for each in groups]
    x_axis = Axis((-0.5, len(groups) - 0.5), categories=names)
    return Plot(title, x_axis, Axis((min(ys) - 0.5, max(ys) + 0.5)), series)


def _format_number(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def _append_error(value: str, standard_error: float | None) -> str:
    return value if standard_error is None else f"{value} ± {standard_error:.4f}"
