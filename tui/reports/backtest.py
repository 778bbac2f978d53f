"""The scorecard: a backtest's results as JSON, and as a table for the command and the screen."""

from collections.abc import Iterator, Mapping

from ...model.analysis.backtest import HORIZON_SECONDS, BacktestSummary, MeanReturn
from ...model.edges.valuation import Valuation
from ..formatting import MARKET_NAMES, format_signed
from ..rendering.table import TableColumn, TableRow
from ..rendering.text import Span, apply_color
from ..theme import BOLD, ColorRole
from .document import Block, Paragraph, Table

type Summaries = Mapping[Valuation, BacktestSummary]

SCORECARD_COLUMNS = (
    TableColumn("View", is_text=True),
    TableColumn("Edges"),
    TableColumn("Measure", min_width=13, is_text=True),
    TableColumn("Value"),
    TableColumn("95% interval"),
    TableColumn("Valued", drop_priority=1),
    TableColumn("Independent", drop_priority=2),
)
_MARKET_COLUMNS = (
    TableColumn("View", is_text=True),
    TableColumn("Market", is_text=True),
    TableColumn("Edges"),
    TableColumn("Claimed"),
    *(TableColumn(f"{seconds / 60:g} min") for seconds in HORIZON_SECONDS),
    TableColumn("Settled"),
)
SCORECARD_NOTE = (
    "Values are per unit at risk, after costs. An edge that persists counts once. Later values are at the "
    "midpoint of a tight book. The intervals count each ten minutes of a match as one observation, and for "
    "results each match as one, since all its bets settle on one score."
)
_EMPTY_CELL: Span = "", ColorRole.TEXT


def build_scorecard_report(summaries: Summaries, match_count: int, synthetic_count: int) -> Iterator[Block]:
    """`synthetic_count` is the number of matches whose prices are simulated or reconstructed."""
    if synthetic_count:
        warning = f"The prices are simulated or reconstructed in {synthetic_count:,} of these matches."
        yield Paragraph(warning, ColorRole.WARNING)
    title = f"Scorecard: {match_count:,} match{'es' * (match_count > 1)}"
    yield Table(title, SCORECARD_COLUMNS, build_scorecard_rows(summaries), "full")
    yield Table("By market", _MARKET_COLUMNS, list(_iter_market_rows(summaries)), "full")
    yield Paragraph(SCORECARD_NOTE, ColorRole.MUTED)


def build_scorecard_json(summaries: Summaries, match_count: int, synthetic_count: int) -> dict[str, object]:
    views = {
        valuation: _build_summary_json(summary)
        | {"markets": {market: _build_summary_json(each) for market, each in summary.markets.items()}}
        for valuation, summary in summaries.items()
    }
    return {"matches": match_count, "simulated_or_reconstructed": synthetic_count, "views": views}


def build_scorecard_rows(summaries: Summaries) -> list[TableRow]:
    measures = [*(f"{seconds / 60:g} min later" for seconds in HORIZON_SECONDS), "settled"]
    rows: list[list[Span]] = []
    for valuation, summary in summaries.items():
        name = valuation.capitalize(), ColorRole.ACCENT | BOLD
        count = f"{summary.edges:,}", ColorRole.TEXT | BOLD
        if summary.claimed is None:
            rows.append([name, count, ("none found", ColorRole.MUTED)])
        else:
            claimed = format_return(summary.claimed), ColorRole.TEXT
            rows.append([name, count, ("claimed", ColorRole.MUTED), claimed])
            for measure, mean in zip(measures, [*summary.later, summary.settled], strict=True):
                rows.append([_EMPTY_CELL, _EMPTY_CELL, (measure, ColorRole.MUTED), *_build_mean_cells(mean)])
        rows.append([])
    return [row + [_EMPTY_CELL] * (len(SCORECARD_COLUMNS) - len(row)) for row in rows[:-1]]


def _iter_market_rows(summaries: Summaries) -> Iterator[TableRow]:
    for valuation, summary in summaries.items():
        for market, each in summary.markets.items():
            texts = MARKET_NAMES[market], f"{each.edges:,}", format_return(each.claimed or 0.0)
            means = (_build_mean_cells(mean)[0] for mean in (*each.later, each.settled))
            yield [(valuation.capitalize(), ColorRole.ACCENT), *apply_color(ColorRole.TEXT, *texts), *means]


def _build_summary_json(summary: BacktestSummary) -> dict[str, object]:
    means = zip(
        [*(f"after_{seconds:g}s" for seconds in HORIZON_SECONDS), "settled"],
        [*summary.later, summary.settled],
        strict=True,
    )
    return {"edges": summary.edges, "matches": summary.matches, "claimed": summary.claimed} | {
        key: mean and {name: getattr(mean, name) for name in ("value", "interval", "edges", "groups")}
        for key, mean in means
    }


def _build_mean_cells(mean: MeanReturn | None) -> TableRow:
    """The value is colored only if its interval excludes zero."""
    if mean is None:
        return [("–", ColorRole.MUTED)]
    color, interval = ColorRole.TEXT, "too few"
    if mean.interval:
        low, high = mean.interval
        color = ColorRole.GOOD if low > 0 else ColorRole.BAD if high < 0 else ColorRole.TEXT
        interval = f"{format_return(low)} to {format_return(high)}"
    details = ((text, ColorRole.MUTED) for text in (interval, f"{mean.edges:,}", f"{mean.groups:,}"))
    return [(format_return(mean.value), color | BOLD), *details]


def format_return(share: float) -> str:
    return f"{format_signed(100 * share)}%"
