"""Looks for a score or prices among the columns of an odds table whose names fit no role."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter

from ....model.odds import is_blank
from ...io.text import WarningCallback
from ..delimited import DelimitedTable, Row
from .headers import Role, compact_header, parse_price_header
from .layout import ColumnLayout
from .state import SCORE_ROLES

_SAMPLE_ROWS = 200
_MIN_AGREEMENT = 0.8  # the fraction of a column's cells that must fit
# In order of precedence. A table of results has these names too, for the final goals and the shots.
_SCORE_ABBREVIATIONS = "hg ag,gh ga,g1 g2,hsc asc,hpts apts,hs as,sh sa,s1 s2"
_ODDS = r"(?!0|1[.,]0*$)\d{1,3}[.,]\d{1,3}|\d{1,3}/\d{1,3}|[+-][1-9]\d\d\d?"


def assign_abbreviated_score(
    table: DelimitedTable, layout: ColumnLayout, rows: Sequence[Row], warn: WarningCallback
) -> ColumnLayout:
    """Make a pair like `hg` and `ag` the score, if there is no other and it changes in one event's `rows`."""
    columns = {compact_header(table.header[column]): column for column in layout.unused_columns}
    for names in () if _has_score(layout) else map(str.split, _SCORE_ABBREVIATIONS.split(",")):
        if not columns.keys() >= set(names):
            continue
        home, away = (columns[name] for name in names)
        scores = {score for score in set(map(itemgetter(home, away), rows)) if not all(map(is_blank, score))}
        if len(scores) > 1 and all(cell.strip().isdigit() for score in scores for cell in score):
            if "g" not in names[0]:
                home_name, away_name = map(table.get_column_name, (home, away))
                warn(
                    f"columns {home_name} and {away_name} are read as the score; if they are not, use "
                    f"--column ignore={home_name} --column ignore={away_name}"
                )
            return layout.assign_role(Role.HOME_SCORE, home).assign_role(Role.AWAY_SCORE, away)
    return layout


def warn_of_unused_columns(
    table: DelimitedTable, layout: ColumnLayout, rows: Sequence[Row], warn: WarningCallback
) -> None:
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    columns = [each for each in layout.unused_columns if _is_unexplained(table.header[each])]

    def filter_columns(test: Callable[[Row, int], object]) -> list[int]:
        results = (
            (column, [bool(test(row, column)) for row in rows if not is_blank(row[column])])
            for column in columns
        )
        return [column for column, passes in results if sum(passes) > _MIN_AGREEMENT * len(passes)]

    def is_odds(row: Row, column: int) -> bool:
        """A long table's row has one selection, so another price for it is close to the first."""
        if not re.fullmatch(_ODDS, row[column].strip()):
            return False
        first = layout.groups[0].price_columns[0]
        odds, first_odds = (table.numbers.parse_unambiguous(row[each]) for each in (column, first))
        return layout.is_wide or not odds or bool(first_odds and 0.8 < odds / first_odds < 1.25)

    if names := list(map(table.get_column_name, filter_columns(is_odds))):
        warn(
            f"the odds in {', '.join(names)} were ignored, since the header is not understood; name each as "
            f"in --column {'over_2.5' if layout.is_wide else 'lay'}=HEADER, or use --column ignore=HEADER"
        )
    if _has_score(layout):
        return
    counts = filter_columns(lambda row, column: re.fullmatch(r"\s*\d\d?\s*", row[column]))
    pairs = [(home, away) for home, away in pairwise(counts) if away == home + 1]
    scores = filter_columns(lambda row, column: re.fullmatch(r"\s*\d{1,3} ?[-–:] ?\d{1,3}\s*", row[column]))
    for candidate in (*pairs, *zip(scores)):
        if any(re.search("[1-9]", row[column]) for row in rows for column in candidate):
            roles = SCORE_ROLES[:2] if candidate[1:] else SCORE_ROLES[2:]
            names = list(map(table.get_column_name, candidate))
            options = " ".join(f"--column {role}={name}" for role, name in zip(roles, names, strict=True))
            warn(
                f"what may be a score in {' and '.join(names)} was ignored; if it is the current one, use "
                f"{options}"
            )
            return


def _has_score(layout: ColumnLayout) -> bool:
    return any(layout.roles[role] >= 0 for role in SCORE_ROLES)


def _is_unexplained(name: str) -> bool:
    """Whether a column's name does not show that it holds another quantity, such as corners or a size."""
    header = parse_price_header(name, is_wide=True)
    return not header.is_excluded and not re.search("size|line", header.field)
