"""Merges the updates of several feeds into one sequence of ticks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ...model.bets import Bet, Score, Team
from ...model.ticks import Book, Event, Phase, Tick
from ..providers.base import FINAL_PHASES, IN_PLAY_PHASES, MAX_BOOK_AGE_SECONDS, MAX_STATE_AGE_SECONDS

SCORE_DECREASE_DELAY_SECONDS = 12.0  # for which a lower score must persist: a stale cache shows one briefly
MAX_SCORE_LAG_SECONDS = 120.0  # by which one feed may report a goal after another
MAX_FEED_DELAY_SECONDS = 180.0  # by which a delayed feed's prices may lag

_OPPONENTS: frozendict[Team | None, Team] = frozendict({"home": "away", "away": "home"})
_SWAPPED_PICKS = frozendict({
    "home": "away", "away": "home", "other home": "other away", "other away": "other home",
    "home or draw": "draw or away", "draw or away": "home or draw",
})  # fmt: skip


class UpdateMerger:
    def __init__(self, feed_names: Sequence[str]) -> None:
        """`feed_names` are in order of priority for the score."""
        self._updates = dict.fromkeys(feed_names, Tick(0.0))
        self._reported_event_counts: Counter[tuple[str, Team | None]] = Counter()
        self._score: Score = (0, 0)
        self._score_feed = ""  # the feed that last reported `_score`
        self._score_time = 0.0  # when `_score` last changed
        self.last_tick = Tick(0.0)
        self.failing_feeds: set[str] = set()  # their scores may be outdated, so they have the lowest priority

    def restore_tick(self, tick: Tick) -> None:
        """Register `tick` as emitted, in this run or before a restart."""
        self._reported_event_counts.update((event.kind, event.team) for event in tick.events)
        if tick.score and tick.score != self._score:
            self._score, self._score_time = tick.score, tick.time or 0.0
        self.last_tick = tick

    def add_update(self, feed_name: str, update: Tick) -> None:
        """Store `update`, unless its clock or score has gone back and the previous update is recent."""
        previous = self._updates[feed_name]
        elapsed = (update.time or 0.0) - (previous.time or 0.0)
        if elapsed <= MAX_STATE_AGE_SECONDS and _has_earlier_clock(update, previous):
            return
        if elapsed > SCORE_DECREASE_DELAY_SECONDS or not _has_lower_score(update, previous):
            self._updates[feed_name] = update

    def get_update(self, feed_name: str) -> Tick:
        return self._updates[feed_name]

    def get_state(self, now: float) -> Tick:
        """Return the fresh update of the highest priority that has a phase or a score."""
        updates = [self._updates[name] for name in sorted(self._updates, key=self.failing_feeds.__contains__)]
        states = [update for update in updates if update.phase is not None or update.score is not None]
        # A feed without live coverage keeps reporting "scheduled", which would fix the score at 0-0.
        if any(update.in_play or update.phase in IN_PLAY_PHASES for update in updates):
            states = [state for state in states if state.phase is not Phase.BEFORE]
        fresh = (
            s for s in states if now - (s.time or 0.0) <= MAX_STATE_AGE_SECONDS or s.phase in FINAL_PHASES
        )
        return next(fresh, Tick(None))

    def build_tick(self, now: float) -> Tick:
        time = round(max(now, (self.last_tick.time or 0.0) + 0.001), 3)
        updates = {
            name: update
            for name, update in self._updates.items()
            if time - (update.time or 0.0) <= MAX_BOOK_AGE_SECONDS
        }
        books = [_set_book_time(book, update_time, time) for book, update_time in _select_books(updates)]
        in_play = max((each.in_play for each in updates.values() if each.in_play is not None), default=None)
        state = self.get_state(time)
        tick = Tick(
            time,
            _backdate_delayed_books(books, time),
            self._resolve_score(state, time),
            state.minute,
            state.period,
            state.phase,
            in_play,
            tuple(self._find_new_events(state)),
        )
        self.restore_tick(tick)
        return tick

    def merge_history(self, histories: Mapping[str, Sequence[Tick]]) -> list[Tick]:
        """Return a tick for each price update and each phase change in `histories`, keyed by feed name."""
        live_updates, self._updates = self._updates, dict.fromkeys(self._updates, Tick(0.0))
        ticks: list[Tick] = []
        entries = ((name, update) for name, updates in histories.items() for update in updates)
        for name, update in sorted(entries, key=lambda entry: (entry[1].time or 0.0, bool(entry[1].books))):
            self._updates[name] = update
            if update.books or (ticks and update.phase is not self.last_tick.phase):
                ticks.append(self.build_tick(update.time or 0.0))
                if self.last_tick.phase in FINAL_PHASES:
                    break
        self._updates = live_updates
        return ticks

    def _resolve_score(self, state: Tick, now: float) -> Score | None:
        """After a change of feed, keep a goal that the new feed has yet to report: it would count twice."""
        if state.score is None:
            return self._get_regulation_score(state, now)
        feed_name = next(name for name, update in self._updates.items() if update is state)
        is_behind = sum(state.score) < sum(self._score) and now - self._score_time < MAX_SCORE_LAG_SECONDS
        if is_behind and self._score_feed not in ("", feed_name) and state.phase not in FINAL_PHASES:
            return self._score
        self._score_feed = feed_name
        return state.score

    def _get_regulation_score(self, state: Tick, now: float) -> Score | None:
        """A feed that can't separate extra-time goals reports no score, so the last score remains."""
        is_after_regulation = state.phase in (Phase.EXTRA_TIME, Phase.FULL_TIME)
        is_recent = now - (self.last_tick.time or 0.0) <= MAX_STATE_AGE_SECONDS
        return self.last_tick.score if is_after_regulation and is_recent else None

    def _find_new_events(self, state: Tick) -> Iterable[Event]:
        """Feeds change the ids and times of their events, so events are identified by count."""
        counts: Counter[tuple[str, Team | None]] = Counter()
        for event in state.events:
            key = event.kind, event.team
            counts[key] += 1
            if event.kind == "goal":
                team_index = int(event.team == "away")
                if state.score and self._score[team_index] < counts[key] <= state.score[team_index]:
                    yield event
            elif counts[key] > self._reported_event_counts[key]:
                yield event


def _select_books(updates: Mapping[str, Tick]) -> Iterable[tuple[Book, float | None]]:
    """Yield each book with its update's time. Skip a relayed book if its venue's own feed has the market."""
    direct = {(name, b.market) for name, update in updates.items() for b in update.books if b.venue == name}
    for name, update in updates.items():
        for book in update.books:
            if book.venue == name or (book.venue, book.market) not in direct:
                yield book, update.time


def _has_earlier_clock(update: Tick, previous: Tick) -> bool:
    if update.phase is Phase.BEFORE:
        return previous.minute is not None
    return None not in (update.minute, update.period) and _get_clock_key(update) < _get_clock_key(previous)


def _has_lower_score(update: Tick, previous: Tick) -> bool:
    """False at a phase change, after which there may be no further update."""
    if update.phase is not previous.phase or not (update.score and previous.score):
        return False
    return sum(update.score) < sum(previous.score)


def _get_clock_key(update: Tick) -> tuple[int, int, float]:
    """Return a sort key. The end of a period sorts last in it, since its minute often resets to 45 or 90."""
    if update.phase in (Phase.BREAK, *FINAL_PHASES):
        return update.period or 0, 2, 0.0
    return update.period or 0, int(update.phase is Phase.EXTRA_TIME), update.minute or 0.0


def _set_book_time(book: Book, update_time: float | None, now: float) -> Book:
    time = min(book.time or now, update_time or now)
    return book if time >= now and book.time is None else replace(book, time=min(time, now))


def _backdate_delayed_books(books: Sequence[Book], now: float) -> tuple[Book, ...]:
    """If there are real-time books, give delayed ones their maximum age, which lowers their weight."""
    if all(book.delayed for book in books):
        return tuple(books)
    return tuple(replace(b, time=(b.time or now) - MAX_FEED_DELAY_SECONDS) if b.delayed else b for b in books)


def swap_sides(update: Tick) -> Tick:
    """Return `update` with home and away exchanged."""
    books = tuple(
        replace(book, quotes=tuple(replace(quote, bet=_swap_bet_sides(quote.bet)) for quote in book.quotes))
        for book in update.books
    )
    events = tuple(replace(event, team=_OPPONENTS.get(event.team)) for event in update.events)
    return replace(update, books=books, score=update.score and update.score[::-1], events=events)


def _swap_bet_sides(bet: Bet) -> Bet:
    if score := bet.exact_score:
        return Bet.from_score(score[1], score[0])
    return replace(bet, pick=_SWAPPED_PICKS.get(bet.pick, bet.pick))
