"""Builds the ticks of an odds table by following its schema."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct

from ....model.bets import Bet
from ....model.errors import InputError
from ....model.ticks import Book, BookStatus, Phase, Quote, Tick
from ...io.text import WarningCallback
from ...names.text import normalize_name, quote_text
from ...validation import validate_quote_count
from ..delimited import DelimitedTable, Row
from .blocks import Block, CellErrorHandler
from .labels import TEAM_MARKETS, BookKey, LabelParser, QuoteLabel
from .quotes import LabelledQuote, QuoteReader
from .schema import TableSchema
from .state import RowState, StateReader, merge_states


class _BookArrangement(Struct, frozen=True):
    """Which of a poll's quotes make up each book. Consecutive polls usually have the same `labels`."""

    labels: Sequence[QuoteLabel | None]
    indices_by_book: Mapping[BookKey, Collection[int]]  # of the first quote of each bet
    duplicates: Sequence[tuple[int, int]]  # the indices of a bet's first quote and of a later one


def _arrange_books(labels: Sequence[QuoteLabel | None]) -> _BookArrangement:
    books: defaultdict[BookKey, dict[Bet, int]] = defaultdict(dict)
    duplicates = [
        (first, index)
        for index, label in enumerate(labels)
        if label and (first := books[label.book].setdefault(label.bet, index)) != index
    ]
    validate_quote_count(sum(map(len, books.values())))
    return _BookArrangement(labels, {key: bets.values() for key, bets in books.items()}, duplicates)


class TickBuilder:
    def __init__(self, table: DelimitedTable, schema: TableSchema, warn: WarningCallback) -> None:
        self._schema, layout = schema, schema.layout
        self._errors = errors = CellErrorHandler(table, layout, warn)
        labels = LabelParser(layout, schema.match, schema.sample, errors)
        self._quote_readers = [
            QuoteReader(table, layout, group, schema.formats, labels, errors).read_quotes
            for group in layout.groups
        ]
        self._states = StateReader(table.numbers, layout, schema.match, schema.clock, errors)
        self._get_quote_key = layout.create_quote_key_getter()
        self._last_state: tuple[object, RowState] = None, RowState()
        self._arrangement = _arrange_books([])
        self._last_books: dict[BookKey, tuple[list[LabelledQuote], Book]] = {}
        self._has_reported_duplicate = False

    def build_ticks(self, blocks: Iterable[Block], min_interval_seconds: float = 0.0) -> Iterator[Tick]:
        """`blocks` must be in order of time. A poll within `min_interval_seconds` of a tick is skipped."""
        last_time = -math.inf
        for time, rows in self._group_polls(blocks):
            if not min_interval_seconds or (time or 0.0) >= last_time + min_interval_seconds:
                tick = self._build_tick(time, rows)
                if tick.books or tick != Tick(time):
                    last_time = time or 0.0
                    yield tick

    def _group_polls(self, blocks: Iterable[Block]) -> Iterator[tuple[float | None, list[Row]]]:
        polls = self._schema.polls
        poll_time, last_time, poll_rows = None, 0.0, list[Row]()
        keys: set[tuple[str, ...]] = set()  # of `poll_rows`; filled on demand
        for time, group in groupby(blocks, attrgetter("time")):
            rows = [row for block in group for row in block.rows]
            is_same_poll = False
            if poll_rows and (time or 0.0) - last_time <= polls.max_gap_seconds:
                keys = keys or set(map(self._get_quote_key, poll_rows))
                new_keys = set(map(self._get_quote_key, rows))
                is_same_poll = keys.isdisjoint(new_keys) and (
                    polls.is_stamped_per_row
                    or not {key[:2] for key in keys}.isdisjoint(key[:2] for key in new_keys)
                )
                keys |= new_keys
            if is_same_poll:
                poll_rows += rows
            else:
                if poll_rows:
                    yield poll_time, poll_rows
                poll_time, poll_rows, keys = time, rows, set()
            last_time = time or 0.0
        if poll_rows:
            yield poll_time, poll_rows

    def _build_tick(self, time: float | None, rows: list[Row]) -> Tick:
        entries: list[Any] = []  # a `LabelledQuote` or None for each group of columns and each row
        for read_quotes in self._quote_readers:
            entries += read_quotes(rows)
        if (labels := [entry and entry[0] for entry in entries]) != self._arrangement.labels:
            self._arrangement = _arrange_books(labels)
        for first, later in self._arrangement.duplicates:
            if entries[first] != entries[later]:
                row = max(
                    rows[later % len(rows)], rows[0], key=attrgetter("line")
                )  # not an earlier poll's line
                entries[first] = self._merge_quotes(entries[first], entries[later], row, time)
        books = [
            self._get_book(key, [entries[index] for index in indices])
            for key, indices in self._arrangement.indices_by_book.items()
        ]
        states = []
        for cells, row in dict(zip(map(self._states.get_cells, rows), rows, strict=True)).items():
            if cells != self._last_state[0]:
                self._last_state = cells, self._states.read_state(row, time)
            states.append(self._last_state[1])
        state = merge_states(states)
        if self._schema.is_pre_match:
            state = state._replace(phase=Phase.BEFORE)
        return Tick(time, tuple(books), *state)

    def _get_book(self, key: BookKey, entries: list[LabelledQuote]) -> Book:
        """An unchanged book is the same object as before, as is an unchanged quote."""
        last = self._last_books.get(key)
        if last is None or last[0] != entries:
            last = self._last_books[key] = entries, _build_book(key, entries)
        return last[1]

    def _merge_quotes(
        self, earlier: LabelledQuote, later: LabelledQuote, row: Row, time: float | None
    ) -> LabelledQuote:
        """Combine two rows for one bet: its sides, its levels, its `Yes` and `No`, or a repeated poll."""
        (old_label, old), (new_label, new) = earlier, later
        names = old_label.selection, new_label.selection
        is_answer_pair = old_label.is_complement != new_label.is_complement or {
            *map(normalize_name, names)
        } == {"yes", "no"}
        # `Yes` takes precedence.
        if is_answer_pair and (new_label.is_complement or normalize_name(names[1]) == "no"):
            old, new, new_label = new, old, old_label
        if not is_answer_pair and new.bet.market in TEAM_MARKETS and len({*map(normalize_name, names)}) > 1:
            raise InputError(
                f"line {row.line}: the selections {quote_text(names[0])} and {quote_text(names[1])} both fit "
                f"{new.bet.pick}; expected the teams' names as in the home and away columns"
            )
        is_ladder = self._schema.has_levels and not is_answer_pair
        back = new if new.back and not (is_ladder and old.back and old.back > new.back) else old
        lay = new if new.lay and not (is_ladder and old.lay and old.lay < new.lay) else old
        merged = Quote(new.bet, back.back, lay.lay, new.price or old.price, back.back_size, lay.lay_size)
        if is_ladder or is_answer_pair:
            return new_label, merged
        has_sides = bool(old_label.side or new_label.side)
        if not has_sides or old.back not in (None, merged.back) or old.lay not in (None, merged.lay):
            self._report_duplicate(new.bet, row, time)
        return new_label, merged if has_sides else new

    def _report_duplicate(self, bet: Bet, row: Row, time: float | None) -> None:
        """A logger may poll twice in a second. Without times, neither price is the later one."""
        problem = f"one venue has two prices for {bet.market} {bet.selection}"
        if time is None:
            raise InputError(
                f"line {row.line}: {problem}; distinguish them with a column time, venue, or home and away, "
                "or name one as in --column time=HEADER"
            )
        if not self._has_reported_duplicate:
            self._has_reported_duplicate = True
            advice = (
                "is a venue column missing (--column venue=HEADER), or have the times lost their seconds?"
            )
            self._errors.warn_once(row, f"{problem} at one time, and the later row counts; {advice}")


def _build_book(key: BookKey, entries: Collection[LabelledQuote]) -> Book:
    """If only some rows are suspended or closed, those selections are withdrawn."""
    venue, market, part = key
    statuses: set[BookStatus] = {label.status for label, _ in entries}
    if len(statuses) == 1:
        return Book(venue, market, tuple([quote for _, quote in entries]), part, statuses.pop())
    status: BookStatus = "open" if "open" in statuses else "suspended"
    quotes = (quote if label.status == status else Quote(label.bet) for label, quote in entries)
    return Book(venue, market, tuple(quotes), part, status)
