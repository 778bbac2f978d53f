"""Infers the price format of each venue in an odds table, and reads rows as quotes in that format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from ....model.bets import Market
from ....model.errors import InputError
from ....model.sports import Sport
from ....model.ticks import Quote
from ...names.venues import is_known_bookmaker, is_prediction_market
from ...validation import MAX_SIZE
from ..cells import CONTRACT_SCALES, NumberParser, PriceFormat
from ..delimited import DelimitedTable, Row
from .blocks import CellErrorHandler
from .headers import Role, normalize_header
from .labels import LabelParser, QuoteLabel, create_label_getter, list_label_columns
from .layout import ColumnLayout
from .price_columns import PriceGroup

type LabelledQuote = tuple[QuoteLabel, Quote]

_SAMPLE_ROWS_PER_VENUE = 200
_MAX_CACHE_ENTRIES = 5000


class VenueFormat(Struct, frozen=True):
    takeable: PriceFormat | None  # of the back and lay columns
    indicative: PriceFormat | None  # of the price column
    is_price_takeable: bool = False  # a bookmaker's only price is a back

    @property
    def description(self) -> str:
        formats = ", ".join(dict.fromkeys(str(each) for each in (self.takeable, self.indicative) if each))
        return f"{formats or 'as each cell states'}{'; price is a back' * self.is_price_takeable}"


class _PriceCell(NamedTuple):
    label: QuoteLabel
    group: PriceGroup
    column: int
    text: str


def infer_venue_formats(
    table: DelimitedTable, layout: ColumnLayout, sample: Sequence[Row], labels: LabelParser, sport: Sport
) -> dict[str, VenueFormat]:
    """Return each venue's format, and under the key `*` that of a venue that is not in `sample`."""
    venue_column = layout.roles[Role.VENUE]
    rows_by_venue: defaultdict[str, list[Row]] = defaultdict(list)
    for venue, run in groupby(sample, itemgetter(venue_column)) if venue_column >= 0 else [("", sample)]:
        rows_by_venue[venue] += islice(run, _SAMPLE_ROWS_PER_VENUE - len(rows_by_venue[venue]))
    cells_by_venue: defaultdict[str, list[_PriceCell]] = defaultdict(list)
    for group in layout.groups:
        get_label_cells, parsed = create_label_getter(layout, group), dict[object, QuoteLabel | None]()
        for row in chain.from_iterable(rows_by_venue.values()):
            if (label_cells := get_label_cells(row)) not in parsed:
                parsed[label_cells] = labels.parse_label(row, group)
            if label := parsed[label_cells]:
                cells_by_venue[label.book[0]] += [
                    _PriceCell(label, group, each, row[each]) for each in group.price_columns if row[each]
                ]
    all_cells = [cell for cells in cells_by_venue.values() for cell in cells]
    default = table.numbers.infer_odds_format(cell.text for cell in all_cells)
    has_bookmakers = venue_column >= 0 and bool(
        re.search("book|^bk$|shop|operator|buchmacher|firm", normalize_header(table.header[venue_column]))
    )
    is_bare_price = all(group.is_bare_price for group in layout.groups)
    formats = {"*": VenueFormat(default, default, is_bare_price and has_bookmakers)}
    for venue, cells in cells_by_venue.items():
        takeable, indicative = (
            _infer_format(
                table, [cell for cell in cells if (cell.column == cell.group.price) is is_price], sport
            )
            for is_price in (False, True)
        )
        is_contract = indicative in CONTRACT_SCALES or any(re.search("[c¢%$]", cell.text) for cell in cells)
        is_bookmaker = (
            has_bookmakers or layout.is_wide or is_known_bookmaker(venue)
        ) and not is_prediction_market(venue)
        is_price_takeable = is_bare_price and is_bookmaker and not is_contract
        formats[venue] = VenueFormat(
            takeable or default, indicative or takeable or default, is_price_takeable
        )
    return formats


def _infer_format(table: DelimitedTable, cells: Sequence[_PriceCell], sport: Sport) -> PriceFormat | None:
    """A complete book's contract prices sum to about 1 or 100, and its inverse decimal odds to about 1."""
    numbers = [number for cell in cells if (number := table.numbers.parse_unambiguous(cell.text)) is not None]
    if not numbers:
        return table.numbers.infer_odds_format(cell.text for cell in cells)
    votes: Counter[PriceFormat] = Counter()
    books = list(_iterate_complete_books(table.numbers, cells, sport))
    for book in books:
        votes[PriceFormat.DECIMAL] += min(book) > 1 and 0.85 < sum(1 / each for each in book) < 1.35
        for price_format, scale in CONTRACT_SCALES.items():
            votes[price_format] += min(book) >= 0 and max(book) <= scale and 0.85 < sum(book) / scale < 1.25
    group, label = cells[0].group, cells[0].label
    is_order_book = (group.is_order_book and cells[0].column != group.price) or label.side in ("ask", "bid")
    upper_decile = sorted(numbers)[int(0.9 * len(numbers))]  # disregards a few invalid cells
    contract_format = PriceFormat.PROBABILITY if upper_decile <= 1 else PriceFormat.CENTS
    contract_votes, decimal_votes = votes[contract_format], votes[PriceFormat.DECIMAL]
    is_named_contract = group.is_contract or group.is_order_book or is_order_book
    if contract_votes > max(decimal_votes, len(books) / 3):
        return contract_format
    if min(numbers) >= 0 and upper_decile <= 100 and decimal_votes <= contract_votes:
        is_integral = upper_decile <= 1 or all(number % 1 == 0 for number in numbers)
        if is_named_contract or (is_prediction_market(label.book[0]) and is_integral):
            return contract_format
    if is_order_book:
        raise InputError(
            f"column {table.get_column_name(cells[0].column)}: expected contract prices from 0 to 1 or in "
            "cents; "
            "if these are odds, choose their sides with --column back=HEADER and --column lay=HEADER"
        )
    return table.numbers.infer_odds_format(cell.text for cell in cells)


def _iterate_complete_books(
    numbers: NumberParser, cells: Iterable[_PriceCell], sport: Sport
) -> Iterator[list[float]]:
    """Yield the numbers of each run of cells that covers all outcomes of a two-way or three-way market."""
    pending: defaultdict[object, dict[object, float]] = defaultdict(dict)
    for label, group, column, text in cells:
        bet, number = label.bet, numbers.parse_unambiguous(text)
        if number is None or bet.market in (Market.CORRECT_SCORE, Market.DOUBLE_CHANCE):
            continue
        side = label.side or (column == group.lay)
        outcome_count = 3 if bet.market is Market.MATCH_ODDS and sport.has_score_grid else 2
        # A contract's `Yes` and `No` are a book of two outcomes.
        books: list[tuple[object, object, int]] = [((label.book, side, bet), label.is_complement, 2)]
        if not label.is_complement:
            line = -bet.line if bet.line and bet.pick == "away" else bet.line
            books.append(((label.book, side, line), bet, outcome_count))
        for key, outcome, count in books:
            pending[key][outcome] = number
            if len(pending[key]) == count:
                yield list(pending.pop(key).values())


class QuoteReader:
    """Reads one group of columns."""

    def __init__(
        self,
        table: DelimitedTable,
        layout: ColumnLayout,
        group: PriceGroup,
        formats: Mapping[str, VenueFormat],
        labels: LabelParser,
        errors: CellErrorHandler,
    ) -> None:
        self._numbers, self._group, self._formats = table.numbers, group, formats
        self._labels, self._errors = labels, errors
        self._get_label_cells = create_label_getter(layout, group)
        sizes = group.back_size, group.lay_size
        self._get_cells = itemgetter(*{*list_label_columns(layout, group), *group.price_columns, *sizes, -1})
        self._entries: dict[object, LabelledQuote] = {}  # most rows repeat an earlier one but for its time
        self._parsed_labels: dict[object, tuple[QuoteLabel, VenueFormat] | None] = {}
        self._odds: defaultdict[PriceFormat | None, dict[str, float | None]] = defaultdict(dict)

    def read_quotes(self, rows: Sequence[Row]) -> list[LabelledQuote | None]:
        """Return None for each row that has no supported bet."""
        caches: list[dict[Any, Any]] = [self._entries, self._parsed_labels, *self._odds.values()]
        for cache in caches:
            if len(cache) > _MAX_CACHE_ENTRIES:
                cache.clear()
        get_entry, get_cells = self._entries.get, self._get_cells
        return [get_entry(cells := get_cells(row)) or self._read_entry(row, cells) for row in rows]

    def _read_entry(self, row: Row, cells: object) -> LabelledQuote | None:
        try:
            parsed = self._parsed_labels[self._get_label_cells(row)]
        except KeyError:
            label = self._labels.parse_label(row, self._group)
            parsed = (label, self._formats.get(label.book[0]) or self._formats["*"]) if label else None
            self._parsed_labels[self._get_label_cells(row)] = parsed
        if parsed is None:
            return None
        label, formats = parsed
        entry = self._entries[cells] = label, self._read_quote(row, label, formats)
        return entry

    def _read_quote(self, row: Row, label: QuoteLabel, formats: VenueFormat) -> Quote:
        group, side = self._group, label.side
        try:
            takeable = self._odds[formats.takeable]
            back, lay = takeable[row[group.back]], takeable[row[group.lay]]
            price = self._odds[formats.indicative][row[group.price]]
        except KeyError:
            back = self._read_odds(row, group.back, formats.takeable)
            lay = self._read_odds(row, group.lay, formats.takeable)
            price = self._read_odds(row, group.price, formats.indicative)
        back_size, lay_size = self._read_size(row, group.back_size), self._read_size(row, group.lay_size)
        if formats.is_price_takeable or (side and group.is_bare_price):
            back, price = price, None
        if side in ("lay", "bid") and group.lay < 0:
            back, lay, back_size, lay_size = None, back, None, back_size if lay_size is None else lay_size
        if group.is_order_book or side in ("ask", "bid"):  # the backer's stake is contracts times price
            back_size = back_size / back if back and back_size else back_size
            lay_size = lay_size / lay if lay and lay_size else lay_size
        if label.is_complement:  # backing `No` is laying `Yes`, with stake and liability exchanged
            back_size, lay_size = _compute_winnings(lay_size, lay), _compute_winnings(back_size, back)
            back, lay, price = [odds and odds / (odds - 1) for odds in (lay, back, price)]
        return Quote(label.bet, back, lay, price, back_size, lay_size)

    def _read_odds(self, row: Row, column: int, price_format: PriceFormat | None) -> float | None:
        odds, text = self._odds[price_format], row[column]
        if text not in odds:
            parse = partial(self._numbers.parse_price, price_format=price_format)
            odds[text] = self._errors.parse_cell(row, column, parse)
        return odds[text]

    def _read_size(self, row: Row, column: int) -> float | None:
        """An invalid size is 0, since an unknown one would count as takeable."""
        if not (text := row[column]):
            return None
        try:
            size = self._numbers.parse_number(text)
            if size is not None and not 0 <= size <= MAX_SIZE:
                raise InputError(f"expected a size from 0 to {MAX_SIZE:g}")
        except InputError as error:
            self._errors.report_error(row, column, error)
            return 0.0
        return size


def _compute_winnings(stake: float | None, odds: float | None) -> float | None:
    return stake * (odds - 1) if stake is not None and odds else None
