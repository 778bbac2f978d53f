"""Orders the ticks of a user's source, whose timestamps may be missing, repeated, late or wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from msgspec.structs import replace

from ...model.ticks import Book, Event, Tick

MAX_JUMP_SECONDS = 1800.0  # forwards, beyond the elapsed time; the next tick must confirm a larger jump
MAX_DISORDER_SECONDS = 300.0  # within one reply, up to which ticks are sorted
MAX_LATENESS_SECONDS = 60.0  # two consecutive ticks that are further back mean that the clock was set back

type _BookKey = tuple[str, str, str]


class TickSequencer:
    """Its ticks have non-decreasing times. A tick is dropped only if later prices have replaced it."""

    def __init__(self, drops: Counter[str]) -> None:
        self.ticks: list[Tick] = []  # the output, until it is popped
        self.last_tick: Tick | None = None
        self.cursor: float | None = None  # the latest trusted timestamp, by the source's clock
        self.has_untimed_ticks = False
        self._drops = drops
        self._offset = 0.0  # added to the source's timestamps since its clock was set back
        self._arrival_time = self._last_gap = 0.0
        self._seen_hashes: set[int] = set()
        self._untimed_ticks: list[Tick] = []  # of the previous reply
        self._book_times: dict[_BookKey, float] = {}
        self._current_events: set[Event] = set()  # reported at the time of `last_tick`
        self._carried_events: list[Event] = []  # of dropped ticks
        self._jump_time: float | None = None  # the unconfirmed timestamp of the previous tick
        self._held_tick: Tick | None = None  # much older: an outlier, or the first after a clock change

    def pop_ticks(self) -> list[Tick]:
        ticks, self.ticks = self.ticks, []
        return ticks

    def add_ticks(self, ticks: Sequence[Tick], now: float, *, is_appended: bool, is_trusted: bool) -> int:
        """Return the number of new ticks. Unless `is_appended`, `ticks` may repeat earlier ones.

        With `is_trusted`, a jump forwards needs no confirmation.
        """
        timed = []
        for tick in ticks:
            if tick.time is not None and (tick_hash := hash(tick)) not in self._seen_hashes:
                self._seen_hashes.add(tick_hash)
                timed.append(tick)
        timed = list(_sort_runs(timed))
        for tick, following in zip_longest(timed, timed[1:]):
            self._add_timed_tick(tick, following, now, is_trusted)
        untimed = self._select_untimed([tick for tick in ticks if tick.time is None], is_appended)
        for tick in untimed:
            is_own_clock = self.cursor is not None  # then the wall clock may be unrelated
            time = self._last_time + now - self._arrival_time if is_own_clock else now
            self._emit_tick(replace(tick, time=round(max(time, self._last_time + 1e-4), 4)), now)
        return len(timed) + len(untimed)

    def release_held_tick(self, now: float) -> None:
        """No tick will follow to confirm a clock change, so assume one."""
        if self._held_tick:
            self._apply_clock_change(self._held_tick, now)

    @property
    def _last_time(self) -> float:
        return _get_time(self.last_tick) if self.last_tick else 0.0

    def _select_untimed(self, ticks: list[Tick], is_appended: bool) -> list[Tick]:
        if not ticks:
            return []
        self.has_untimed_ticks = True
        if is_appended:
            self._untimed_ticks += ticks
            return ticks
        previous, self._untimed_ticks = self._untimed_ticks, ticks
        if len(ticks) == len(previous) == 1:  # the current state: repeat its prices, but not its events
            events = Counter(ticks[0].events) - Counter(previous[0].events)
            return [replace(ticks[0], events=tuple(events.elements()))]
        for start, tick in enumerate(previous):  # a list that grows, or a window that slides
            if tick == ticks[0] and previous[start:] == ticks[: len(previous) - start]:
                return ticks[len(previous) - start :]
        return list((Counter(ticks) - Counter(previous)).elements())

    def _add_timed_tick(self, tick: Tick, following: Tick | None, now: float, is_trusted: bool) -> None:
        if held := self._held_tick:
            if _get_time(held) <= _get_time(tick) and self._is_far_back(tick):
                self._apply_clock_change(held, now)
            else:
                self._held_tick = None
                self._drop_tick(held)
        if self._is_far_back(tick):
            self._held_tick = tick
            return
        time = _get_time(tick) + self._offset
        expected_time = self._last_time + now - self._arrival_time if self.last_tick else now
        if following:
            is_confirmed = _get_time(following) > _get_time(tick) - MAX_JUMP_SECONDS
        else:
            is_confirmed = self._jump_time is not None and self._jump_time < _get_time(tick)
        is_confirmed = is_confirmed or is_trusted or abs(time - now) < MAX_LATENESS_SECONDS
        if time > expected_time + MAX_JUMP_SECONDS and not is_confirmed:
            self._jump_time = tick.time
            time = self._last_time if self.last_tick else min(_get_time(following or tick), now)
        else:
            self._jump_time, self.cursor = None, max(_get_time(tick), self.cursor or 0.0)
        if self.last_tick and time <= self._last_time and not (tick.label or self.last_tick.label):
            self._merge_tick(self.last_tick, tick, time, now)
        else:
            self._emit_tick(replace(tick, time=max(time, self._last_time)), now)

    def _is_far_back(self, tick: Tick) -> bool:
        """False for a venue that only lags the others."""
        time = _get_time(tick) + self._offset
        is_outdated = not tick.books or len(self._select_current_books(tick, time)) < len(tick.books)
        return time < self._last_time - MAX_LATENESS_SECONDS and is_outdated

    def _apply_clock_change(self, tick: Tick, now: float) -> None:
        time = self._last_time + min(max(self._last_gap, 0.001), MAX_LATENESS_SECONDS)
        self._offset, self.cursor, self._held_tick = time - _get_time(tick), tick.time, None
        self._emit_tick(replace(tick, time=time), now)

    def _select_current_books(self, tick: Tick, time: float) -> list[Book]:
        return [book for book in tick.books if self._book_times.get(_get_key(book), 0.0) <= time]

    def _merge_tick(self, last: Tick, tick: Tick, time: float, now: float) -> None:
        """Combine `tick`, which is from `time`, with `last`, which is not older."""
        is_late, books = time < self._last_time, self._select_current_books(tick, time)
        has_new_score = sum(tick.score or ()) > sum(last.score or ())
        if is_late and not books and not has_new_score:
            self._drop_tick(tick)
            return
        if len(books) < len(tick.books):
            self._drops["outdated book"] += len(tick.books) - len(books)
        books_by_key = {_get_key(book): book for book in last.books}
        is_disjoint = all(_get_key(book) not in books_by_key for book in books)
        for book in books:
            books_by_key[_get_key(book)] = replace(book, time=book.time or time) if is_late else book
            self._book_times[_get_key(book)] = time
        newer, older = (last, tick) if is_late else (tick, last)
        fields = {
            name: value
            for name in ("score", "minute", "period", "phase", "in_play")
            if (value := getattr(newer, name)) is not None or (value := getattr(older, name)) is not None
        }
        events = tuple(event for event in tick.events if event not in self._current_events)
        self._current_events.update(events)
        merged = replace(last, books=tuple(books_by_key.values()), events=events, **fields)
        merged = replace(merged, score=tick.score) if has_new_score else merged
        if is_disjoint and self.ticks and last.score in (None, merged.score):
            merged = replace(merged, events=self.ticks.pop().events + events)
        self._append_tick(merged, now)

    def _drop_tick(self, tick: Tick) -> None:
        self._drops["outdated tick"] += 1
        self._carried_events += tick.events

    def _emit_tick(self, tick: Tick, now: float) -> None:
        time = _get_time(tick)
        self._last_gap = time - self._last_time if self.last_tick else 0.0
        self._current_events = set(tick.events)
        self._book_times |= dict.fromkeys(map(_get_key, tick.books), time)
        self._append_tick(tick, now)

    def _append_tick(self, tick: Tick, now: float) -> None:
        self.last_tick = replace(tick, events=(*self._carried_events, *tick.events))
        self.ticks.append(self.last_tick)
        self._carried_events, self._arrival_time = [], now


def _sort_runs(ticks: Sequence[Tick]) -> Iterator[Tick]:
    """Sort by time, but not across a jump, after which the order of arrival is the true one."""
    gaps = (_get_time(later) - _get_time(earlier) for earlier, later in pairwise(ticks))
    gaps_by_index = dict(enumerate(gaps, 1))
    if len(ticks) > 2 and all(gap <= 0 for gap in gaps_by_index.values()):  # newest first
        yield from sorted(ticks, key=_get_time)
        return
    bounds = [
        index for index, gap in gaps_by_index.items() if not -MAX_DISORDER_SECONDS <= gap <= MAX_JUMP_SECONDS
    ]
    for start, end in pairwise([0, *bounds, len(ticks)]):
        yield from sorted(ticks[start:end], key=_get_time)


def _get_time(tick: Tick) -> float:
    return tick.time or 0.0


def _get_key(book: Book) -> _BookKey:
    return book.venue, book.market, book.part
