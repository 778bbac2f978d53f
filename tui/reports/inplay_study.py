"""The report of `study` on in-play sources."""

from collections.abc import Iterator, Sequence

from ...model.analysis.inplay_study import (
    InPlayCalibration,
    InPlayStudy,
    RateEffect,
    Reliability,
    StageScores,
    VarianceComparison,
    VolatilityStudy,
)
from ..formatting import format_percent, format_signed
from ..rendering.table import TableColumn
from ..theme import BOLD, ColorRole, fade_color
from .document import Axis, Block, Interval, Paragraph, Plot, PlotSeries, Row, Table

_REFERENCE_COLOR = fade_color(ColorRole.MUTED, 0.75)
_STAGE_COLUMNS = (
    TableColumn("Minutes", 8, is_text=True),
    TableColumn("Matches", drop_priority=3),
    TableColumn("Market loss"),
    TableColumn("95% interval", drop_priority=1),
    TableColumn("Model loss"),
    TableColumn("less market's", drop_priority=2),
    TableColumn("Market RPS"),
    TableColumn("Model RPS"),
)
_VARIANCE_COLUMNS = (
    TableColumn("Minutes", 8, is_text=True),
    *map(TableColumn, ("Matches", "Implied", "Realised", "Ratio", "95% interval", "Assumed")),
)
_EFFECT_COLUMNS = (
    TableColumn("Event", 8, is_text=True),
    TableColumn("Rate of", 8, is_text=True),
    TableColumn("Source", 7, is_text=True),
    TableColumn("Events"),
    TableColumn("Matches", drop_priority=1),
    *map(TableColumn, ("Factor", "95% interval", "Predicted")),
)
_EFFECT_LABELS = frozendict({
    ("goal", "own"): ("Goal", "scorer"),
    ("goal", "opponent"): ("Goal", "conceder"),
    ("red-card", "own"): ("Red card", "offender"),
    ("red-card", "opponent"): ("Red card", "opponent"),
})  # fmt: skip


def build_inplay_report(study: InPlayStudy) -> Iterator[Block]:
    sport = "Football" if study.sport == "football" else study.sport.upper()
    yield Paragraph(f"{sport} in play, {_format_match_count(study.games)}", ColorRole.TEXT | BOLD)
    if study.synthetic_games:
        yield Paragraph(
            f"Simulated or reconstructed: {_format_match_count(study.synthetic_games)}.", ColorRole.WARNING
        )
    if study.unknown_results:
        count = _format_match_count(len(study.unknown_results))
        yield Paragraph(
            f"Left out of calibration and volatility, with no certain result: {count}.", ColorRole.WARNING
        )
    if study.inferred_results:
        yield Paragraph(f"Results inferred from prices: {_format_match_count(study.inferred_results)}.")
    yield Paragraph(
        "Each minute of play counts once. Intervals are 95%, by match, and need two matches.", ColorRole.MUTED
    )
    if study.calibration:
        yield from _build_calibration_blocks(study.calibration)
    else:
        yield Paragraph("No match has a result and fitted match odds to calibrate.", ColorRole.WARNING)
    if study.volatility:
        yield from _build_volatility_blocks(study.volatility)
    if study.effects:
        yield from _build_effect_blocks(study.effects)
    if study.unmeasured_events:
        yield Paragraph(
            f"Goals and red cards not measured: {study.unmeasured_events:,}. They came in the last tenth of "
            "the match, beside another event, or without a settled fit before and after.",
            ColorRole.MUTED,
        )
    if any(each.assumed for each in study.effects) or (
        study.volatility and study.volatility.overall.assumed_share
    ):
        yield Paragraph(
            "Assumed: with match odds alone, the fit takes a leader's rate from the dynamic model. A red "
            "card is inferred only where prices move as that model expects. Such figures are no evidence "
            "for the model.",
            ColorRole.WARNING,
        )


def _build_calibration_blocks(calibration: InPlayCalibration) -> Iterator[Block]:
    market, model = (calibration.by_probability[name] for name in ("market", "model"))
    diagonal = PlotSeries("As priced", "line", _REFERENCE_COLOR, (0, 1), (0, 1))
    yield Plot(
        "Reliability by probability",
        Axis((0, 1), "probability of an outcome", is_percent=True),
        Axis((0, 1), "frequency", is_percent=True),
        [
            _build_frequency_series("Market", [each.probability for each in market], market),
            PlotSeries(
                "Model",
                "markers",
                ColorRole.AWAY,
                [each.probability for each in model],
                [each.frequency.value for each in model],
            ),
            diagonal,
        ],
    )
    stages = calibration.by_stage
    xs, favourites = range(len(stages)), [stage.market.favourite for stage in stages]
    yield Plot(
        "The market's favourite, by stage",
        Axis((-0.5, len(stages) - 0.5), "minutes", categories=[stage.stage for stage in stages]),
        Axis((0, 1), is_percent=True),
        [
            _build_frequency_series("Frequency", xs, favourites),
            PlotSeries(
                "Probability", "markers", ColorRole.AWAY, xs, [each.probability for each in favourites]
            ),
        ],
    )
    rows = list(map(_build_stage_row, [*stages, calibration.overall]))
    yield Table("Log loss and ranked probability score; lower is better", _STAGE_COLUMNS, rows, "full")
    yield Paragraph(
        "The model is fitted to the same match odds, unless --fit-on hides them.", ColorRole.MUTED
    )


def _build_frequency_series(label: str, xs: Sequence[float], groups: Sequence[Reliability]) -> PlotSeries:
    """One match cannot estimate a frequency, so its interval is the whole range."""
    intervals = [each.frequency.interval or (0.0, 1.0) for each in groups]
    return PlotSeries(
        label, "error-bars", ColorRole.HOME, xs, [each.frequency.value for each in groups], intervals
    )


def _build_stage_row(stage: StageScores) -> Row:
    excess = stage.log_loss_over_market
    half_width = f" ± {excess.interval[1] - excess.value:.4f}" if excess.interval else ""
    return (
        stage.stage,
        f"{stage.matches:,}",
        f"{stage.market.log_loss.value:.3f}",
        (_format_interval(stage.market.log_loss.interval), ColorRole.MUTED),
        f"{stage.model.log_loss.value:.3f}",
        format_signed(excess.value, 4) + half_width,
        f"{stage.market.rps.value:.3f}",
        f"{stage.model.rps.value:.3f}",
    )


def _build_volatility_blocks(volatility: VolatilityStudy) -> Iterator[Block]:
    bins = volatility.by_minute
    xs = [(each.first_minute + each.last_minute) / 2 for each in bins]
    implied, realised = [each.implied for each in bins], [each.realised.value for each in bins]
    intervals = [each.realised.interval or (each.realised.value, each.realised.value) for each in bins]
    # A few matches give very wide intervals, which are clipped.
    top = min(max(*implied, *(high for _, high in intervals)), 2 * max(*implied, *realised))
    yield Plot(
        "Variance of the remaining score difference",
        Axis((0, volatility.overall.last_minute), "minute"),
        Axis((0, 1.05 * top)),
        [
            PlotSeries("Realised", "error-bars", ColorRole.HOME, xs, realised, intervals),
            PlotSeries("Implied", "line", ColorRole.AWAY, xs, implied),
        ],
    )
    rows = list(map(_build_variance_row, [*volatility.by_stage, volatility.overall]))
    yield Table("Implied and realised variance", _VARIANCE_COLUMNS, rows, "full")


def _build_variance_row(comparison: VarianceComparison) -> Row:
    return (
        f"{comparison.first_minute}-{comparison.last_minute}",
        f"{comparison.matches:,}",
        *(
            f"{value:.2f}"
            for value in (comparison.implied, comparison.realised.value, comparison.ratio.value)
        ),
        (_format_interval(comparison.ratio.interval), ColorRole.MUTED),
        format_percent(comparison.assumed_share, 0),
    )


def _build_effect_blocks(effects: Sequence[RateEffect]) -> Iterator[Block]:
    xs = range(len(effects))
    factors = [each.factor for each in effects]
    predicted = [each.predicted_factor for each in effects]
    names = [_EFFECT_LABELS[each.kind, each.side][1] + "*" * each.assumed for each in effects]
    intervals = [each.interval or (each.factor, each.factor) for each in effects]
    top = min(max(*predicted, *(high for _, high in intervals), 1), 2 * max(*factors, *predicted, 1))
    bottom = min(*predicted, *(low for low, _ in intervals), 1)
    yield Plot(
        "Factor on a rate after a goal or a red card",
        Axis(
            (-0.5, len(effects) - 0.5),
            "* assumed by the fit" * any(each.assumed for each in effects),
            categories=names,
        ),
        Axis((max(bottom - 0.05, 0), top + 0.05)),
        [
            PlotSeries("Fitted", "error-bars", ColorRole.HOME, xs, factors, intervals),
            PlotSeries("Predicted", "markers", ColorRole.AWAY, xs, predicted),
            PlotSeries("No change", "line", _REFERENCE_COLOR, (-0.5, len(effects) - 0.5), (1, 1)),
        ],
    )
    yield Table(
        "Effects on the rates, beside the dynamic model's",
        _EFFECT_COLUMNS,
        list(map(_build_effect_row, effects)),
        "full",
    )


def _build_effect_row(effect: RateEffect) -> Row:
    return (
        *_EFFECT_LABELS[effect.kind, effect.side],
        ("assumed", ColorRole.WARNING) if effect.assumed else "prices",
        f"{effect.events:,}",
        f"{effect.matches:,}",
        f"{effect.factor:.2f}",
        (_format_interval(effect.interval), ColorRole.MUTED),
        f"{effect.predicted_factor:.2f}",
    )


def _format_interval(interval: Interval | None) -> str:
    return "{:.2f} to {:.2f}".format(*interval) if interval else ""


def _format_match_count(count: int) -> str:
    return f"{count:,} match{'es' * (count != 1)}"
