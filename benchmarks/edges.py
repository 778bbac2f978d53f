"""The value of highlighted edges on real matches, and the detection rate of planted ones."""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.common import print_table
from benchmarks.matches import ILLIQUID_MATCHES, load_true_events, read_data_set, read_match, track_match
from matchvol.model.analysis.backtest import BacktestSummary, EdgeSignal, SignalLog, summarize_signals
from matchvol.model.bets import Bet, Market
from matchvol.model.edges.detection import evaluate_offers
from matchvol.model.edges.replication import compute_min_ev
from matchvol.model.options import Options
from matchvol.model.quotes.implied import is_tight_book
from matchvol.model.snapshot import Edge, Rejection, Snapshot
from matchvol.model.ticks import Book, Quote, Tick
from matchvol.model.tracker import Tracker

# The detection thresholds were chosen on these matches. The others are held out.
TUNING_MATCHES = (
    "hull-chelsea.csv.gz",
    "fiorentina-roma.csv.gz",
    "liverpool-man-utd.csv.gz",
    "juventus-empoli.csv.gz",
    ILLIQUID_MATCHES[0],
)
PLANTED_VENUE = "planted"
PLANTED_VENUE_OVERROUND = 0.06
PLANTED_EDGE = 0.10  # the expected value of a planted offer
OFFER_PROBABILITY = 0.05  # per tick


class RealEdgeResult(NamedTuple):
    quote_count: int  # of takeable prices
    edge_count: int
    # Means over the edges that could be valued 60 s later; None if there were none.
    claimed_return: float | None
    later_return: float | None


class PlantedEdgeResult(NamedTuple):
    offer_count: int
    found_share: float
    false_share: float  # false highlights per offer


def measure_real_edges(names: Sequence[str]) -> RealEdgeResult:
    quote_count = 0
    signals: list[EdgeSignal] = []
    for name in names:
        log = SignalLog()
        for snapshot in track_match(name):
            quotes = (quote for entry, quote in snapshot.quotes.iter_rows() if entry.book.status == "open")
            quote_count += sum(bool(quote.back) + bool(quote.lay) for quote in quotes)
            log.add_snapshot(snapshot, snapshot.edges)
        signals += log.signals
    returns = [(each.edge.ev, later) for each in signals if (later := each.horizon_returns[0]) is not None]
    claimed_return, later_return = map(fmean, zip(*returns, strict=True)) if returns else (None, None)
    return RealEdgeResult(quote_count, len(signals), claimed_return, later_return)


class SafetyResult(NamedTuple):
    edge_count: int  # an edge counts once for every tick on which it is highlighted
    max_ev: float
    max_unknown_size_stake: float
    max_match_stake: float  # the sum at one tick
    scorecard: BacktestSummary  # in which an edge that persists counts once


def measure_safety(directory: str, name_prefix: str = "") -> SafetyResult:
    """Track the matches in `directory` of the real data under default settings."""
    ticks, signals = [], []
    for real in read_data_set(directory):
        if real.name.startswith(name_prefix):
            log, snapshots = SignalLog(), list(map(Tracker(real.match).update, real.ticks))
            for snapshot in snapshots:
                log.add_snapshot(snapshot, snapshot.edges)
            if final_score := real.truth.get("final") or snapshots[-1].final_score:
                log.settle_signals((final_score[0], final_score[1]), real.match.sport)
            ticks += [snapshot.edges for snapshot in snapshots]
            signals.append(log.signals)
    edges = [edge for tick in ticks for edge in tick]
    return SafetyResult(
        len(edges),
        max((edge.ev for edge in edges), default=0.0),
        max((edge.stake for edge in edges if edge.size is None), default=0.0),
        max(sum(edge.stake for edge in tick) for tick in ticks),
        summarize_signals(signals),
    )


def print_safety_tables() -> None:
    results = {name: measure_safety(f"inplay-2026/{name}") for name in ("polymarket", "nfl", "two-venues")}
    print_table(
        "The 2026 sets (targets: no edge over +40%, at most 2% on an unknown size and 10% on a match)",
        ["Set", "Highlights", "Largest edge", "Largest stake", "Most on a match"],
        ((name, each[0], *(f"{value:.1%}" for value in each[1:4])) for name, each in results.items()),
    )
    rows = []
    for name, result in results.items():
        for market, summary in {"all": result.scorecard, **result.scorecard.markets}.items():
            means = (*summary.later, summary.settled)
            cells = (f"{mean.value:+.1%} ({mean.edges})" if mean else "-" for mean in means)
            rows.append((name, market, summary.edges, f"{summary.claimed or 0:+.1%}", *cells))
    header = ["Set", "Market", "Edges", "Claimed", "1 min later", "5 min later", "Settled"]
    print_table("Their scorecard (in brackets: the number that could be valued)", header, rows)


def print_confirmation_table() -> None:
    """Test `compute_min_ev` on a larger sample: offers in tight books, whatever their error bar."""
    rows = []
    for name in ("polymarket", "nfl"):
        signals: dict[bool, list[list[EdgeSignal]]] = {False: [], True: []}
        for real in read_data_set(f"inplay-2026/{name}"):
            logs = {is_confirmed: SignalLog() for is_confirmed in signals}
            for snapshot in map(Tracker(real.match).update, real.ticks):
                offers = list(iter_tight_offers(snapshot))
                for key, log in logs.items():
                    log.add_snapshot(snapshot, (edge for edge, is_confirmed in offers if is_confirmed == key))
            for key, log in logs.items():
                signals[key].append(log.signals)
        for is_confirmed, matches in signals.items():
            summary = summarize_signals(matches)
            cells = (f"{m.value:+.1%} ± {m.error or 0:.1%} ({m.edges})" if m else "-" for m in summary.later)
            rows.append((name, is_confirmed, summary.edges, f"{summary.claimed or 0:+.1%}", *cells))
    header = ["Set", "Confirmed", "Offers", "Claimed", "1 min later", "5 min later"]
    print_table("Offers in tight books with a claimed value of over 1%", header, rows)


def iter_tight_offers(snapshot: Snapshot) -> Iterator[tuple[Edge, bool]]:
    """Yield each with whether the other prices confirm its value. The match must have one venue."""
    quotes = [quote for _, quote in snapshot.quotes.iter_rows()]
    for edge in evaluate_offers(snapshot, Options()):
        if snapshot.fit and edge.rejection in (None, Rejection.WITHIN_ERROR, Rejection.UNCONFIRMED):
            row = snapshot.quotes.layout.bets.index(edge.bet)
            if (back := quotes[row].back) and (lay := quotes[row].lay) and is_tight_book(back, lay):
                yield edge, compute_min_ev(edge, row, snapshot.quotes, snapshot.fit.forecast, Options()) > 0


def compute_fair_probabilities(book: Book) -> dict[Bet, float]:
    """Return the normalized midpoints of `book`, or nothing if it is too incomplete to normalize."""
    midpoints = {}
    for quote in book.quotes:
        if quote.back and quote.lay and 1 / quote.back - 1 / quote.lay <= 0.04:
            midpoints[quote.bet] = (1 / quote.back + 1 / quote.lay) / 2
        elif quote.price:
            midpoints[quote.bet] = 1 / quote.price
    if book.market is Market.TOTAL:
        overs = {bet: p for bet, p in midpoints.items() if bet.pick == "over" and 0.07 < p < 0.93}
        return overs | {replace(bet, pick="under"): 1 - p for bet, p in overs.items()}
    total = sum(midpoints.values())
    is_complete = abs(total - 1) < 0.03 and (book.market is not Market.MATCH_ODDS or len(midpoints) == 3)
    return {bet: p / total for bet, p in midpoints.items()} if is_complete else {}


def plant_offers(name: str, market: Market) -> Iterator[tuple[Tick, Bet | None]]:
    """Add a bookmaker that follows the exchange. Yield each tick, with its overpriced bet if it has one."""
    random = Random(name)
    for tick in read_match(name)[1]:
        books = (book for book in tick.books if book.market is market)
        fair = {bet: p for book in books for bet, p in compute_fair_probabilities(book).items()}
        implied = {bet: p * (1 + PLANTED_VENUE_OVERROUND) for bet, p in fair.items()}
        odds = {bet: 1 / p for bet, p in implied.items() if p < 0.99}
        candidates, offer = [bet for bet, p in fair.items() if 0.2 <= p <= 0.8], None
        if candidates and random.random() < OFFER_PROBABILITY:
            offer = random.choice(candidates)
            odds[offer] = (1 + PLANTED_EDGE) / fair[offer]
        planted_book = Book(PLANTED_VENUE, market, tuple(Quote(bet, back) for bet, back in odds.items()))
        yield replace(tick, books=(*tick.books, planted_book)), offer


def measure_planted_edges(names: Sequence[str], market: Market) -> PlantedEdgeResult:
    offer_count = found_count = edge_count = 0
    for name in names:
        ticks, offers = zip(*plant_offers(name, market), strict=True)
        for snapshot, offer in zip(track_match(name, ticks=ticks), offers, strict=True):
            edge_count += len(snapshot.edges)
            if offer:
                offer_count += 1
                planted = PLANTED_VENUE, offer.selection
                found_count += sum((edge.venue, edge.bet.selection) == planted for edge in snapshot.edges)
    return PlantedEdgeResult(offer_count, found_count / offer_count, (edge_count - found_count) / offer_count)


def main() -> None:
    print_safety_tables()
    print_confirmation_table()
    names = [*load_true_events(), *ILLIQUID_MATCHES]
    groups = {"tuning": list(TUNING_MATCHES), "held out": [n for n in names if n not in TUNING_MATCHES]}
    rows: list[Sequence[object]] = []
    for label, group in (groups | {"all": names}).items():
        quote_count, edge_count, *returns = measure_real_edges(group)
        cells = ("-" if value is None else f"{value:+.1%}" for value in returns)
        rows.append((label, f"{quote_count:,}", edge_count, f"{edge_count / quote_count:.4%}", *cells))
    print_table(
        "Highlights on real prices (target: at most 0.1% of quotes, worth at least 0 after 60 s)",
        ["Matches", "Takeable quotes", "Highlighted", "Share", "Claimed", "Worth 60 s later"],
        rows,
    )
    rows = []
    for market in (Market.MATCH_ODDS, Market.CORRECT_SCORE, Market.TOTAL):
        for label, group in groups.items():
            offer_count, found_share, false_share = measure_planted_edges(group, market)
            rows.append((market, label, offer_count, f"{found_share:.1%}", f"{false_share:.1%}"))
    print_table(
        "Planted offers, 10% above fair (target for match odds: 90% found, false at most 5%)",
        ["Market", "Matches", "Offers", "Found", "False"],
        rows,
    )


if __name__ == "__main__":
    main()
