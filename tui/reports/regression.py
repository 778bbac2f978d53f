"""The report of `regress`."""

import math
from collections.abc import Iterator

from ...model.analysis.regression import Coefficient, Regression
from ..formatting import format_percent, format_signed
from ..rendering.table import TableColumn
from ..theme import BOLD, ColorRole
from .document import Block, Paragraph, Row, Table

_COLUMNS = (
    TableColumn("Term", 21, is_text=True),
    TableColumn("Estimate"),
    TableColumn("s.e."),
    TableColumn("95% interval", drop_priority=2),
    TableColumn("Factor", drop_priority=3),
    TableColumn("Changes", drop_priority=4),
)


def build_regression_report(regression: Regression) -> Iterator[Block]:
    sample = f"{regression.matches:,} match{'es' * (regression.matches > 1)}, {regression.ticks:,} ticks"
    yield Paragraph(f"Log scoring rates on match state: {sample}", ColorRole.TEXT | BOLD)
    for title, coefficients in (("Home side", regression.home), ("Away side", regression.away)):
        yield Table(title, _COLUMNS, [_build_row(*item) for item in coefficients.items()], "half")
    yield Paragraph(
        "Rates are per full match, and time runs from 0 to 1. A unit increase in a term multiplies the rate "
        "by its factor; the intercept's factor is the rate at kick-off. An estimate uses only its term's "
        f"changes. Standard errors are {regression.errors}. Bold: the interval excludes 0.",
        ColorRole.MUTED,
    )
    if regression.assumed_share:
        yield Paragraph(
            f"* Partly assumed by the fit. At {format_percent(regression.assumed_share, 0)} of the ticks a "
            "side led with only match odds quoted, so its rate came from the dynamic model, not from prices.",
            ColorRole.WARNING,
        )
    if regression.inferred_red_cards:
        yield Paragraph(
            "* Partly assumed by the fit. A red card is inferred only where prices move as the dynamic model "
            f"expects of one. Inferred red cards: {regression.inferred_red_cards}.",
            ColorRole.WARNING,
        )


def _build_row(term: str, coefficient: Coefficient) -> Row:
    if coefficient.estimate is None or coefficient.interval is None:
        cells = term, coefficient.note, "", "", "", str(coefficient.changes)
        return [(cell, ColorRole.MUTED) for cell in cells]
    low, high = coefficient.interval
    return (
        (f"{term}*", ColorRole.WARNING) if coefficient.assumed else term,
        (format_signed(coefficient.estimate, 3), ColorRole.TEXT | BOLD * (low * high > 0)),
        f"{coefficient.error:.3f}",
        f"{format_signed(low, 3)} to {format_signed(high, 3)}",
        f"{math.exp(coefficient.estimate):.2f}",
        (str(coefficient.changes or ""), ColorRole.MUTED),
    )
