"""The blocks of a report, as data. None depends on the size or the kind of the output."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ...model.bets import Floats
from ...model.forecast import Result
from ..rendering.table import TableColumn
from ..rendering.text import Line, Span
from ..theme import ColorRole

type Cell = str | Span  # a str has the default color
type Row = Sequence[Cell]
type Interval = tuple[float, float]
type SeriesStyle = Literal["scatter", "line", "error-bars", "markers"]


class Paragraph(Struct, frozen=True):
    text: str
    color: int = ColorRole.TEXT


class MatchHeading(Struct, frozen=True):
    teams: tuple[str, str]
    score: str  # formatted; "v" if there is none
    details: Sequence[Line]  # the most important first, as in `parameters`
    parameters: Sequence[Line]
    result: Result
    shows_draw: bool


class Table(Struct, frozen=True):
    """A table with no rows is omitted, and so is a column whose cells are all empty."""

    title: str
    columns: Sequence[TableColumn]
    rows: Sequence[Row]
    width: Literal["content", "half", "full"] = "content"


class MarginHistogram(Struct, frozen=True):
    """The probability of each final margin, in ascending order, beside an optional reference distribution."""

    title: str
    label: str
    probabilities: Mapping[int, float]
    reference_label: str
    reference: Mapping[int, float]
    current_margin: int | None = None
    width: Literal["half", "full"] = "half"


class Axis(Struct, frozen=True):
    limits: Interval
    label: str = ""
    is_percent: bool = False
    categories: Sequence[str] = ()  # the labels of 0, 1, 2...


class PlotSeries(Struct, frozen=True):
    label: str
    style: SeriesStyle
    color: int
    xs: Floats | Sequence[float]
    ys: Floats | Sequence[float]
    intervals: Sequence[Interval] = ()  # 95%, of each of `ys`; for "error-bars" only


class Plot(Struct, frozen=True):
    title: str
    x_axis: Axis
    y_axis: Axis
    series: Sequence[PlotSeries]


type Block = Paragraph | MatchHeading | Table | MarginHistogram | Plot


def build_table(title: str, headers: Sequence[str], rows: Sequence[Row]) -> Table:
    """Return a table whose first column is text, and whose other columns are numbers."""
    return Table(title, [TableColumn(text, is_text=index == 0) for index, text in enumerate(headers)], rows)


def format_margin(margin: int) -> str:
    return f"{margin:+d}" if margin else "0"
