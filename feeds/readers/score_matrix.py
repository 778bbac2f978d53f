"""The score matrix: away goals across, home goals down, and one bookmaker's odds in the cells."""

import re

from ...model.bets import Bet, Market
from ...model.errors import InputError
from ...model.sports import FOOTBALL
from ...model.ticks import Book, Match, Quote, Tick
from ..io.text import WarningCallback
from ..names.teams import parse_match_title
from ..names.text import clean_text, normalize_name, quote_text
from ..validation import NoPricesError, validate_score
from .cells import is_summary
from .delimited import DelimitedTable

_AXIS_LABELS = {"home", "away", "h", "goals"}  # a corner cell with one of these names no team
_GOALS = re.compile(r"(\d{1,9})(?:[.,]0+)?")


def is_matrix_header(cells: list[str]) -> bool:
    """Whether `cells` are a corner cell followed by consecutive numbers of goals."""
    goals = [int(found[1]) for cell in cells[1:] if (found := _GOALS.fullmatch(cell))]
    other_count = sum(map(bool, cells[1:])) - len(goals)
    return len(goals) > max(other_count, 1) and sorted(goals) == list(
        range(min(goals), min(goals) + len(goals))
    )


def read_score_matrix(table: DelimitedTable, warn: WarningCallback) -> tuple[Match, Tick]:
    if table.header[:2] == ["0", "1"]:  # no corner cell
        table.header.insert(0, "")
    # There may be empty columns to the left of the corner.
    first_column = next(index for index, cell in enumerate(table.header) if index and _GOALS.fullmatch(cell))
    corner = table.header[first_column - 1]
    _reject_transposed(corner, " ".join(table.read_row_above_header()[first_column:]))
    price_format = table.numbers.infer_odds_format(
        cell for row in table.iter_sample_rows() for cell in row[first_column:]
    )
    quotes: dict[Bet, Quote] = {}
    for row in table.read_rows(warn):
        if not any(map(str.strip, row[first_column:])) or is_summary(row[first_column - 1]):
            continue
        if table.has_extra_cells(row):
            raise InputError(
                f"line {row.line} has {len(row) - 1} cells, expected at most {len(table.header)}"
            )
        home_goals = table.parse_cell(row, first_column - 1, _parse_goals)
        for heading, text in zip(table.header[first_column:], row[first_column:], strict=False):
            try:
                if odds := table.numbers.parse_price(text, price_format):
                    bet = Bet.from_score(home_goals, _parse_goals(heading))
                    if bet in quotes:
                        raise InputError("this score is in the matrix twice")
                    quotes[bet] = Quote(bet, odds)
            except InputError as error:
                score = f"{home_goals}-{clean_text(heading)}"
                raise InputError(f"line {row.line}, score {score}, {quote_text(text)}: {error}") from None
    if not quotes:
        raise NoPricesError("the score matrix has no odds")
    return _parse_corner(corner), Tick(None, (Book("", Market.CORRECT_SCORE, tuple(quotes.values())),))


def _parse_goals(text: str) -> int:
    if not (found := _GOALS.fullmatch(text.strip())):
        raise InputError("expected an exact number of goals on each axis of the score matrix")
    return validate_score((int(found[1]), 0), FOOTBALL)[0]


def _reject_transposed(corner: str, column_label: str) -> None:
    """Raise for a `corner` like `Away \\ Home`, or a `column_label` like `Home goals`."""
    is_away_first = re.fullmatch(r"(goals )?(away\b.*\bhome\b.*|a h)", normalize_name(corner))
    if is_away_first or re.fullmatch(r"home( team)?( goals| score)?", normalize_name(column_label)):
        raise InputError(
            "the labels say that home goals run across; put home goals down and away goals across"
        )


def _parse_corner(corner: str) -> Match:
    """The corner cell may name the teams, as in `Everton \\ West Ham`."""
    names = parse_match_title(corner) or [clean_text(name) for name in re.split(r"\\+|/", corner)]
    if len(names) == 2 and all(names) and _AXIS_LABELS.isdisjoint(normalize_name(corner).split()):
        return Match(names[0], names[1])
    return Match()
