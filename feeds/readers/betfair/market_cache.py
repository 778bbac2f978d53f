"""Applies one event's market changes to a cache of its markets, and builds ticks from that cache."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from ....model.bets import Bet
from ....model.ticks import Book, BookStatus, Match, Quote, Tick
from ...names.betfair import Runner, RunnerKey, map_runners_to_bets
from ...names.text import normalize_name
from ...validation import sanitize_odds, validate_quote_count
from .messages import MarketChange, MarketDefinition, RunnerChange, TimedChanges

# After the first ticks, price changes are coalesced to a minimum interval.
_UNTHROTTLED_TICKS = 500
_MIN_INTERVAL_SECONDS = 0.5
_MIN_EARLY_INTERVAL_SECONDS = 600.0  # more than an hour before the start
_MAX_STEP_BACK_SECONDS = 5.0  # a larger step is a change of the clock, which a growing file passes on
_BOOK_STATUSES: dict[str, BookStatus] = {"OPEN": "open", "CLOSED": "closed"}
_BACK_LADDERS, _LAY_LADDERS = ("atb", "bdatb", "batb"), ("atl", "bdatl", "batl")
_STREAM_CURRENCY = "GBP"  # whatever the account's currency


class _RunnerCache:
    """One runner's ladders, each keyed by price or by level, and its last trade."""

    def __init__(self) -> None:
        self.ladders: dict[str, dict[float, tuple[float, float]]] = {}
        self._last_trade: tuple[float, float] | None = None  # price, time

    def apply_change(self, change: RunnerChange, time: float) -> None:
        if change.ltp is not None:
            self._last_trade = (change.ltp, time) if sanitize_odds(change.ltp) else None
        for name in _BACK_LADDERS + _LAY_LADDERS:
            for entry in getattr(change, name) or ():
                ladder, (odds, size) = self.ladders.setdefault(name, {}), entry[-2:]
                if sanitize_odds(odds) and size > 0:
                    ladder[entry[0]] = odds, size
                else:
                    ladder.pop(entry[0], None)

    def build_quote(self, bet: Bet, has_ladders: bool) -> Quote:
        if not has_ladders:
            price, time = self._last_trade or (None, None)
            return Quote(bet, price=price, time=time)
        back, back_size = max(self._get_offers(_BACK_LADDERS), default=(None, None))
        lay, lay_size = min(self._get_offers(_LAY_LADDERS), default=(None, None))
        return Quote(bet, back, lay, None, back_size, lay_size)

    def _get_offers(self, names: tuple[str, ...]) -> Iterable[tuple[float, float]]:
        return next((ladder.values() for name in names if (ladder := self.ladders.get(name))), ())


class _MarketCache:
    def __init__(self, market_id: str) -> None:
        self.definition = MarketDefinition()
        self.bets: dict[RunnerKey, Bet] = {}  # empty until the market is defined
        self._id = market_id
        self._runners: defaultdict[RunnerKey, _RunnerCache] = defaultdict(_RunnerCache)
        self._has_ladders = False
        self._is_delayed = False
        self._book: Book | None = None

    def apply_definition(self, definition: MarketDefinition, match: Match) -> None:
        listed = sorted(definition.runners, key=attrgetter("sort_priority"))
        runners = [Runner(runner.id, runner.name or "", runner.hc or 0.0) for runner in listed]
        market_type = definition.market_type or definition.name or ""
        if bets := map_runners_to_bets(market_type, runners, match, definition.event_name or ""):
            self.definition, self.bets = definition, bets

    def apply_change(self, change: MarketChange, message: TimedChanges) -> None:
        self._book, self._is_delayed = None, message.is_delayed
        if change.img:
            self._runners.clear()
        for runner_change in change.rc or ():
            runner = self._runners[self._get_runner_key(runner_change)]
            runner.apply_change(runner_change, message.time)
            self._has_ladders = self._has_ladders or bool(runner.ladders)

    @property
    def state(self) -> tuple[bool, str, bool, bool]:
        """What always causes a tick when it changes."""
        return bool(self.bets), self.definition.status, self.definition.in_play, self._is_delayed

    @property
    def book(self) -> Book:
        if self._book is None:
            definition = self.definition
            status = _BOOK_STATUSES.get(definition.status, "suspended")
            active_keys = {
                (each.id, each.hc or 0.0) for each in definition.runners if each.status == "ACTIVE"
            }
            quotes = tuple(
                self._runners[key].build_quote(bet, self._has_ladders)
                if key in active_keys and status != "closed"
                else Quote(bet)
                for key, bet in self.bets.items()
            )
            rate = definition.market_base_rate
            self._book = Book(
                _get_venue_name(definition.regulators or []),
                quotes[0].bet.market,
                quotes,
                self._id,
                status,
                delayed=self._is_delayed,
                commission=None if rate is None else rate / 100,
                currency=_STREAM_CURRENCY,
            )
        return self._book

    def _get_runner_key(self, change: RunnerChange) -> RunnerKey:
        """A change may omit the handicap of a runner whose id is unique."""
        key = change.id, change.hc or 0.0
        if key in self.bets or change.hc is not None:
            return key
        candidates = [other for other in self.bets if other[0] == change.id]
        return candidates[0] if len(candidates) == 1 else key


class _EventCache:
    def __init__(self, event_id: str, match: Match) -> None:
        self.markets: dict[str, _MarketCache] = {}
        self._event_id, self._match = event_id, match
        self._undefined_markets: dict[str, _MarketCache] = {}  # prices can precede their definition
        self._ignored_ids: set[str] = set()

    def apply_change(self, change: MarketChange, message: TimedChanges) -> bool | None:
        """Return whether `change` must cause a tick, or None if its market is not being read."""
        market, definition = self.markets.get(change.id), change.market_definition
        if market is None:
            if change.id in self._ignored_ids and not definition:
                return None
            market = self._undefined_markets.setdefault(change.id, _MarketCache(change.id))
        old_state = market.state
        if definition:
            is_own_event = str(definition.event_id) == self._event_id
            if definition.version < market.definition.version and (change.img or not is_own_event):
                return None
            if is_own_event:
                market.apply_definition(definition, self._match)
            self._undefined_markets.pop(change.id, None)
            self._ignored_ids.add(change.id)  # takes effect if it is unsupported, or once it has closed
        market.apply_change(change, message)
        if not market.bets:
            return None
        self.markets[change.id] = market
        return bool(change.img) or market.state != old_state


def _get_venue_name(regulators: list[str]) -> str:
    """Some countries have a separate exchange, with its own less liquid copy of each market."""
    if not regulators or "MR_INT" in regulators:
        return "betfair"
    return f"betfair-{normalize_name(regulators[0]).removeprefix('mr ')}"


def build_ticks(messages: Iterable[TimedChanges], event_id: str, match: Match) -> Iterator[Tick]:
    return StreamTickBuilder(event_id, match).build_ticks(messages)


class StreamTickBuilder:
    """Takes one stream's messages in any number of parts."""

    def __init__(self, event_id: str, match: Match) -> None:
        self._cache = _EventCache(event_id, match)
        self._tick_count, self._tick_time, self._in_play = 0, 0.0, False

    def build_ticks(self, messages: Iterable[TimedChanges]) -> Iterator[Tick]:
        cache = self._cache
        for time, group in groupby(messages, attrgetter("time")):
            results = {cache.apply_change(change, message) for message in group for change in message.changes}
            if results == {None}:
                continue
            definitions = [market.definition for market in cache.markets.values()]
            self._in_play = self._in_play or any(definition.in_play for definition in definitions)
            start = definitions[0].market_time
            is_early = not self._in_play and start is not None and time < start.timestamp() - 3600
            min_interval = _MIN_EARLY_INTERVAL_SECONDS if is_early else _MIN_INTERVAL_SECONDS
            last_time = self._tick_time if time >= self._tick_time - _MAX_STEP_BACK_SECONDS else 0.0
            if (
                self._tick_count >= _UNTHROTTLED_TICKS
                and True not in results
                and time < last_time + min_interval
            ):
                continue
            self._tick_count, self._tick_time = self._tick_count + 1, max(last_time, time)
            books = tuple([market.book for market in cache.markets.values()])
            validate_quote_count(sum([len(book.quotes) for book in books]))
            yield Tick(self._tick_time, books, in_play=self._in_play)
            cache.markets = {
                key: each for key, each in cache.markets.items() if each.definition.status != "CLOSED"
            }
