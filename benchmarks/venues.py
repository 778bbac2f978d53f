"""Real matches with a simulated second venue that is late, has the sides swapped or prices another bet."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from random import Random
from typing import NamedTuple

from msgspec.structs import replace
from scipy.stats import skellam

from benchmarks.common import print_table
from benchmarks.matches import load_true_events, read_match, track_match
from matchvol.model.bets import AWAY, DRAW, HOME, Bet, Market
from matchvol.model.quotes.trust import FaultKind
from matchvol.model.snapshot import Snapshot
from matchvol.model.ticks import Book, Quote, Tick

SECOND_VENUE = "second"
LARGE_EV = 0.15
TUNING_MATCHES = ("hull-chelsea.csv.gz", "fiorentina-roma.csv.gz", "juventus-empoli.csv.gz")

type BookBuilder = Callable[[str], Iterator[Sequence[Book]]]  # the second venue's books at each tick

track_single_venue = cache(track_match)


def copy_books(name: str, lag_seconds: float) -> Iterator[Sequence[Book]]:
    ticks = read_match(name)[1]
    times = [tick.time or 0.0 for tick in ticks]
    for time in times:
        index = bisect_right(times, time - lag_seconds)
        yield ticks[index - 1].books if index else ()


def convert_to_bookmaker(name: str, build_books: BookBuilder) -> Iterator[Sequence[Book]]:
    """Yield only the match odds, with an overround, noise of 1% and rounding to two decimals."""
    random = Random(name)
    for books in build_books(name):
        quotes = [quote for book in books if book.market is Market.MATCH_ODDS for quote in book.quotes]
        odds = {q.bet: ((q.back + q.lay) / 2) ** 0.95 for q in quotes if q.back and q.lay}
        noisy = (Quote(bet, round(1.01 + (o - 1) * random.gauss(1, 0.01), 2)) for bet, o in odds.items())
        yield [Book("", Market.MATCH_ODDS, tuple(noisy))]


def swap_sides(name: str, markets: Sequence[Market]) -> Iterator[Sequence[Book]]:
    def swap_quote(quote: Quote) -> Quote:
        if score := quote.bet.exact_score:
            return replace(quote, bet=Bet.from_score(score[1], score[0]))
        pick = quote.bet.pick.replace("home", "@").replace("away", "home").replace("@", "away")
        return replace(quote, bet=replace(quote.bet, pick=pick))

    for tick in read_match(name)[1]:
        books = (book for book in tick.books if book.market in markets)
        yield [replace(book, quotes=tuple(map(swap_quote, book.quotes))) for book in books]


def price_another_bet(name: str, is_first_half: bool) -> Iterator[Sequence[Book]]:
    """Yield, as match odds, the half-time result or the result after any extra time."""
    for snapshot in track_single_venue(name):
        result, clock, score = snapshot.market_result, snapshot.state.clock, snapshot.state.score
        if not (result and score and snapshot.fit) or (is_first_half and clock.minute >= 45):
            yield ()
            continue
        home, draw, away = result
        if is_first_half:
            share = (47 - clock.minute) / (96 - clock.minute)
            rates = (max(rate * share, 1e-3) for rate in snapshot.fit.forecast.rates or ())
            margin = skellam(*rates, loc=score[0] - score[1])
            home, draw, away = margin.sf(0), margin.pmf(0), margin.cdf(-1)
        else:
            home, draw, away = home + 0.27 * draw, 0.5 * draw, away + 0.23 * draw
        pairs = zip((HOME, DRAW, AWAY), map(float, (home, draw, away)), strict=True)
        quotes = (Quote(bet, 1 + (1 / p - 1) * 0.98, 1 + (1 / p - 1) * 1.02) for bet, p in pairs if 0 < p < 1)
        yield [Book("", Market.MATCH_ODDS, tuple(quotes))]


SCENARIOS: dict[str, tuple[BookBuilder, FaultKind | None]] = {
    "on time": (partial(copy_books, lag_seconds=0), None),
    "20 s late": (partial(copy_books, lag_seconds=20), FaultKind.LAG),
    "60 s late": (partial(copy_books, lag_seconds=60), FaultKind.LAG),
    "swapped match odds": (partial(swap_sides, markets=[Market.MATCH_ODDS]), FaultKind.SWAPPED_SIDES),
    "swapped everywhere": (partial(swap_sides, markets=list(Market)), FaultKind.SWAPPED_SIDES),
    "with extra time": (partial(price_another_bet, is_first_half=False), FaultKind.APART),
    "first half": (partial(price_another_bet, is_first_half=True), FaultKind.APART),
}
SCENARIOS |= {
    f"{key}, bookmaker": (partial(convert_to_bookmaker, build_books=SCENARIOS[key][0]), SCENARIOS[key][1])
    for key in ("on time", "60 s late", "swapped match odds", "with extra time")
}


class VenueResult(NamedTuple):
    """Shares are of the ticks."""

    first_venue_edge_share: float  # with an edge at the real venue
    large_edge_share: float  # with an edge over LARGE_EV at either venue
    false_goal_count: int  # beyond the goals that are inferred with no second venue
    diagnosed_share: float  # on which the second venue has the expected fault
    misdiagnosed_share: float  # on which any other fault is reported


def _count_goals(snapshots: Sequence[Snapshot]) -> int:
    return sum(event.kind == "goal" for snapshot in snapshots for event in snapshot.events)


def track_two_venues(name: str, build_books: BookBuilder) -> list[Snapshot]:
    ticks: list[Tick] = [
        replace(tick, books=(*tick.books, *(replace(book, venue=SECOND_VENUE) for book in books)))
        for tick, books in zip(read_match(name)[1], build_books(name), strict=True)
    ]
    return track_match(name, ticks=ticks)


def measure_second_venue(names: Sequence[str], scenario: str) -> VenueResult:
    build_books, expected_kind = SCENARIOS[scenario]
    rows, false_goal_count = [], 0
    for name in names:
        snapshots = track_two_venues(name, build_books)
        false_goal_count += max(_count_goals(snapshots) - _count_goals(track_single_venue(name)), 0)
        for snapshot in snapshots:
            faults = snapshot.distrust.faults if snapshot.distrust else ()
            matches = [SECOND_VENUE in fault.venues and fault.kind is expected_kind for fault in faults]
            has_edge = any(edge.venue != SECOND_VENUE for edge in snapshot.edges)
            has_large_edge = any(edge.ev > LARGE_EV for edge in snapshot.edges)
            rows.append((has_edge, has_large_edge, any(matches), not all(matches)))
    first, large, diagnosed, misdiagnosed = (sum(column) / len(rows) for column in zip(*rows, strict=True))
    return VenueResult(first, large, false_goal_count, diagnosed, misdiagnosed)


def main() -> None:
    groups = {
        "tuning": TUNING_MATCHES,
        "held out": [n for n in load_true_events() if n not in TUNING_MATCHES],
    }
    results = (
        (s, label, measure_second_venue(names, s)) for s in SCENARIOS for label, names in groups.items()
    )
    print_table(
        "A second venue (targets: edges at the first under 0.5% of ticks, over +15% under 2%, no false goal)",
        ["Second venue", "Matches", "At the first", "Over +15%", "False goals", "Diagnosed", "Other fault"],
        (
            (scenario, label, *(f"{value:.2%}" if isinstance(value, float) else value for value in result))
            for scenario, label, result in results
        ),
    )


if __name__ == "__main__":
    main()
