"""Groups the price and size columns of an odds table into one group for each quote in a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from ....model.errors import InputError
from ....model.odds import is_blank
from ...names.venues import is_known_venue
from ..cells import PriceFormat, is_price
from ..delimited import DelimitedTable
from .headers import (
    PriceHeader,
    Role,
    compact_header,
    normalize_header,
    parse_price_header,
    parse_wide_headers,
    remove_note,
)

_SAMPLE_ROWS = 200
# The slot of a group that each field can fill, in order of precedence. An ask is a back, and a bid a lay.
_SLOTS = {
    "back": "back", "ask": "back", "odds": "back", "": "back", "lay": "lay", "bid": "lay",
    "price": "price", "midpoint": "price", "last": "price", "probability": "price",
    "back_size": "back_size", "ask_size": "back_size", "size": "back_size",
    "lay_size": "lay_size", "bid_size": "lay_size",
}  # fmt: skip


class PriceGroup(Struct, frozen=True):
    """The columns of one quote; -1 if absent. A long table has one group, and a wide table several."""

    venue: str = ""  # these three replace the row's own cells
    market: str = ""
    selection: str = ""
    answer: str = ""  # `no` if the prices are for the selection to lose
    level: str = ""
    back: int = -1
    lay: int = -1
    price: int = -1
    back_size: int = -1
    lay_size: int = -1
    line: int = -1
    is_home_line: bool = False  # so the away team's line is its negative
    is_order_book: bool = False  # `back` holds asks, `lay` holds bids, and sizes are numbers of contracts
    is_contract: bool = False  # by the header's unit
    is_bare_price: bool = False  # `price` is the only price, and is not named as a midpoint or last trade

    @property
    def price_columns(self) -> list[int]:
        return [column for column in (self.back, self.lay, self.price) if column >= 0]


def find_wide_columns(table: DelimitedTable, columns: Sequence[int]) -> dict[int, PriceHeader]:
    """Return the columns that name their selection, if they make up complete books, and their lines."""
    headers = {
        column: each for column, each in enumerate(parse_wide_headers(table.header)) if column in columns
    }
    books: defaultdict[tuple[str, str], dict[int, PriceHeader]] = defaultdict(dict)
    lines = {}
    for column, header in _name_teams_around_draw(table, headers).items():
        if header.is_excluded or not (header.selection or header.market):
            continue
        cells = _list_cells(table, column)
        if _is_line_column(table, header, cells):
            lines[column] = header._replace(field="line")
        elif header.selection and sum(map(is_price, cells)) > len(cells) / 2:
            books[header.venue, header.market][column] = header
    complete_books = {key: book for key, book in books.items() if _is_complete_book(table, book)}
    wide_columns = {
        column: header
        for (venue, market), book in complete_books.items()
        if not venue or is_known_venue(venue) or ("", market) not in complete_books
        for column, header in book.items()
    }
    return wide_columns and wide_columns | lines


def build_price_groups(
    table: DelimitedTable,
    roles: Mapping[Role, int],
    free_columns: Sequence[int],
    forced: Mapping[int, PriceHeader],
    wide_columns: Mapping[int, PriceHeader],
) -> tuple[list[PriceGroup], dict[int, str]]:
    """Return the groups, and a description of each column that was considered. `forced` takes precedence."""
    is_wide = bool(wide_columns) or any(header.selection for header in forced.values())
    headers = {
        **(wide_columns if is_wide else _find_long_columns(table, free_columns, forced)),
        **forced,
    }
    descriptions = {
        column: "ignored: its name suggests another market, time or quantity"
        for column in free_columns
        if (header := parse_price_header(table.header[column], is_wide)).is_excluded
        and (header.field or header.selection)
    }
    lines = {
        (header.venue, header.market, header.selection): column
        for column, header in headers.items()
        if header.field == "line"
    }
    has_prices = any(not re.search("probability|size|line", header.field) for header in headers.values())
    slots: defaultdict[tuple[str, ...], dict[str, int]] = defaultdict(dict)

    def rank_column(column: int) -> tuple[bool, int, bool, int]:
        name = normalize_header(table.header[column])
        is_not_decimal = bool(re.search("americ|fraction", name))
        return column not in forced, list(_SLOTS).index(headers[column].field), is_not_decimal, len(name)

    for column in sorted((each for each in headers if headers[each].field != "line"), key=rank_column):
        header = headers[column]
        if re.search(
            r"\b(?:hk|hong kong|malay\w*|indo\w*)\b", re.sub(r"\W|_", " ", table.header[column].lower())
        ):
            raise InputError(
                f"column {table.get_column_name(column)}: Asian odds formats are not supported; "
                "expected odds like 2.5, 6/4 or +150"
            )
        if header.field == "size" and roles[Role.SIDE] < 0 and column not in forced:
            descriptions[column] = "ignored: a size needs a side, as in back_size"
            continue
        if header.field == "probability" and has_prices and column not in forced:
            descriptions[column] = "ignored: a probability beside prices may be a model's"
            continue
        answer = "no" if header.answer == "no" else ""
        winner = slots[header.venue, header.market, header.selection, answer, header.level].setdefault(
            _SLOTS[header.field], column
        )
        if winner != column and winner not in forced and table.header[winner] == table.header[column]:
            raise InputError(
                f"the header has 2 columns named '{compact_header(table.header[column])}', expected one"
            )
        descriptions[column] = f"ignored: column {table.get_column_name(winner)} takes precedence"

    groups = []
    for key, columns in sorted(slots.items(), key=lambda item: min(item[1].values())):
        group = _build_group(key, columns, headers, roles, lines)
        if group.price_columns:
            groups.append(group)
            label = ", ".join(filter(None, (*key[:4], key[4] and f"level {key[4]}")))
            for slot in ("back", "lay", "price", "back_size", "lay_size", "line"):
                if (column := getattr(group, slot)) >= 0:
                    descriptions[column] = f"{slot} ({label})" if label and slot != "line" else slot
    if not groups:
        raise InputError(
            "no column holds prices; expected one named back, odds, lay, price, bid or ask, "
            "or choose one with --column back=HEADER"
        )
    return groups, descriptions


def _build_group(
    key: tuple[str, ...],
    columns: dict[str, int],
    headers: Mapping[int, PriceHeader],
    roles: Mapping[Role, int],
    lines: Mapping[tuple[str, str, str], int],
) -> PriceGroup:
    venue, market, selection, answer, level = key
    fields = {headers[column].field for column in columns.values()}
    is_only_price = "back" not in columns and "lay" not in columns and "price" in columns
    if is_only_price and roles[Role.SIDE] >= 0:
        columns["back"] = columns.pop("price")
    line, is_home_line = roles[Role.LINE], False
    if selection and selection not in ("yes", "no"):
        needs_line = market == "total" or (market == "handicap" and " " not in selection)
        other_selections = {"over": "under", "under": "over", "away": "home"}.get(selection, "")
        keys = [(each, market, pick) for each in (venue, "") for pick in (selection, "", other_selections)]
        line_key = next(filter(lines.__contains__, keys), None)
        line = lines[line_key] if line_key else line if needs_line or roles[Role.MARKET] >= 0 else -1
        is_home_line = selection == "away" and not (line_key and line_key[2] == "away")
    return PriceGroup(
        venue,
        market,
        selection,
        answer,
        level,
        back=columns.get("back", -1),
        lay=columns.get("lay", -1),
        price=columns.get("price", -1),
        back_size=columns.get("back_size", -1),
        lay_size=columns.get("lay_size", -1),
        line=line,
        is_home_line=is_home_line,
        is_order_book=bool(fields & {"ask", "bid"}),
        is_contract=any(headers[columns[slot]].is_contract for slot in ("back", "lay") if slot in columns)
        or (is_only_price and any(headers[column].is_contract for column in columns.values())),
        is_bare_price=is_only_price and "price" in fields and "price" in columns,
    )


def _find_long_columns(
    table: DelimitedTable,
    columns: Sequence[int],
    forced: Mapping[int, PriceHeader],
) -> dict[int, PriceHeader]:
    """Return the plainly named price columns or, if there are none, those named after a venue."""
    parsed = {column: parse_price_header(table.header[column], is_wide=False) for column in columns}
    name_counts = Counter(map(compact_header, table.header))
    for column, header in parsed.items():
        if name_counts[compact_header(table.header[column])] == 1 and not is_known_venue(header.venue):
            # The note in `Lay (best available)` is a comment, but in `Odds (Acme), Odds (Zenith)` a venue.
            plain_header = parse_price_header(remove_note(table.header[column]), is_wide=False)
            if header.venue:
                parsed[column] = plain_header._replace(is_contract=header.is_contract)
    headers = {
        column: header
        for column, header in parsed.items()
        if not (header.is_excluded or header.selection or header.market or header.field == "line")
        and (header.field or is_known_venue(header.venue) or header.answer)
    }
    if not any(header.answer == "yes" for header in headers.values()):  # `no` may number the rows
        headers = {column: each for column, each in headers.items() if each.field or not each.answer}
    plain = {column: header for column, header in headers.items() if not header.venue}
    if forced or any("size" not in header.field for header in plain.values()):
        has_levels = len({header.level for header in plain.values()} - {""}) > 1
        return (
            plain if has_levels else {column: header._replace(level="") for column, header in plain.items()}
        )
    priced = {
        column: header
        for column, header in headers.items()
        if sum(map(is_price, cells := _list_cells(table, column))) > len(cells) / 2
    }
    venues = {header.venue for header in priced.values()}
    if len(venues) > 1 or all(map(is_known_venue, venues)):
        return priced
    return {column: header._replace(venue="") for column, header in priced.items()}


def _name_teams_around_draw(table: DelimitedTable, headers: dict[int, PriceHeader]) -> dict[int, PriceHeader]:
    """In a header like `Ajax, Draw, PSV`, the neighbours of the draw are selections rather than venues."""
    named = dict(headers)
    for column, header in headers.items():
        neighbours = [
            each for each in (column - 1, column + 1) if each in headers and not headers[each].selection
        ]
        if header.selection == "draw" and len(neighbours) == 2:
            for each in neighbours:
                name = headers[each].venue if header.field else table.get_column_name(each)
                named[each] = header._replace(selection=name)
    return named


def _list_cells(table: DelimitedTable, column: int) -> list[str]:
    return [cell for cell in islice(table.iter_sample_cells(column), _SAMPLE_ROWS) if not is_blank(cell)]


def _is_line_column(table: DelimitedTable, header: PriceHeader, cells: list[str]) -> bool:
    """`home_spread` may hold the line or its odds. A line is a multiple of 0.25, and rarely above 100."""
    if header.field not in ("", "line") or header.market not in ("handicap", "total"):
        return False
    numbers = [number for number in map(table.numbers.parse_unambiguous, cells) if number is not None]
    has_line_values = bool(numbers) and all(number % 0.25 == 0 and abs(number) < 100 for number in numbers)
    return header.field == "line" or not header.selection or (header.market == "handicap" and has_line_values)


def _is_complete_book(table: DelimitedTable, book: dict[int, PriceHeader]) -> bool:
    """A pair like `home_form` and `away_form` counts only if its values sum like odds."""
    columns = {header.selection: column for column, header in book.items() if "size" not in header.field}
    header = next(iter(book.values()))
    if len(columns) < 2 or header.level.lstrip("-").count(".") or len(header.level) > 1:
        return False
    names = [normalize_header(table.header[column]) for column in book]
    if "draw" not in columns and all(
        re.fullmatch(r"\D*(?:back|lay|bid|ask)\D*[12]\D*", name) for name in names
    ):
        return False  # the levels of a ladder
    is_explicit = any(each.field or each.is_contract for each in book.values()) or is_known_venue(
        header.venue
    )
    if (
        is_explicit
        or header.market == "correct score"
        or (not header.venue and ("draw" in columns or header.market))
    ):
        return True
    book_sums = []
    for row in islice(table.iter_sample_rows(), _SAMPLE_ROWS):
        with suppress(InputError):
            odds = [table.numbers.parse_price(row[each], PriceFormat.AMERICAN) for each in columns.values()]
            if all(odds):
                book_sums.append(sum(1 / each for each in odds if each))
    return sum(0.95 < each < 1.25 for each in book_sums) > 0.8 * len(book_sums)
