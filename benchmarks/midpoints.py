"""Measures the rates fitted from Polymarket's price history, with and without the midpoint filter.

    python -m benchmarks.midpoints [DIRECTORY]

The simulated matches are downloaded from the stand-in. DIRECTORY holds odds tables of real order books:
each is converted to midpoints, and the fit to those is compared with the fit to the books.
"""

import asyncio
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from matchvol.feeds import snapshots
from matchvol.feeds.live.download import download_match
from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.feeds.providers.espn.provider import EspnProvider
from matchvol.feeds.providers.polymarket import history
from matchvol.feeds.providers.polymarket.gamma import Contract
from matchvol.feeds.providers.polymarket.provider import PolymarketProvider
from matchvol.feeds.source import open_source
from matchvol.feeds.transport.http import HttpClient
from matchvol.model.forecast import ScoreForecast
from matchvol.model.snapshot import Snapshot
from matchvol.model.ticks import Phase
from matchvol.model.tracker import Tracker
from tests.feeds.fakes import FakeServices, Game
from tests.feeds.fakes.watching import build_current_query, create_timing

MAX_RATE_ERROR = 0.1  # goals, for each side
IN_PLAY_PHASES = (Phase.PLAYING, Phase.BREAK)

type RateError = float | None  # the larger of the two sides'; None for a tick that was not fitted


class RateAccuracy(NamedTuple):
    tick_count: int
    fitted_share: float
    accurate_share: float  # of all ticks, fitted or not


def summarize_errors(rate_errors: Iterable[RateError]) -> RateAccuracy:
    errors = np.array(list(rate_errors), dtype=float)
    return RateAccuracy(len(errors), np.isfinite(errors).mean(), (errors <= MAX_RATE_ERROR).mean())


def get_rates(snapshot: Snapshot) -> tuple[float, float] | None:
    forecast = snapshot.fit.forecast if snapshot.fit else None
    return forecast.rates if isinstance(forecast, ScoreForecast) else None


def compute_rate_error(snapshot: Snapshot, expected_rates: Iterable[float]) -> RateError:
    rates = get_rates(snapshot)
    return max(abs(a - b) for a, b in zip(rates, expected_rates, strict=True)) if rates else None


def simulate_game(seed: int) -> Game:
    rng = random.Random(seed)
    game = Game(status="finished", minute=90, rates=(rng.uniform(0.8, 2.3), rng.uniform(0.5, 1.6)))
    for minute in range(90):
        for side, rate in zip(("home", "away"), game.rates, strict=True):
            if rng.random() < rate / 90:
                game.add_goal(side, minute + 0.5)
    return game


async def measure_download(services: FakeServices, game: Game, path: Path) -> list[RateError]:
    """Download `game` to `path`, and return each in-play tick's error against the true rates."""
    services.games[:] = [game]
    http = HttpClient(timing=create_timing(1000))
    try:
        prices, scores = PolymarketProvider(http, FeedSettings()), EspnProvider(http, FeedSettings())
        [listing] = await prices.list_matches(build_current_query(game.league))
        await download_match(listing, prices, scores, path, warn=print)
    finally:
        await http.close()
    return [
        compute_rate_error(snapshot, (rate * game.get_state(snapshot.time)[1] for rate in game.rates))
        for snapshot in snapshots(path)
        if snapshot.state.clock.phase in IN_PLAY_PHASES
    ]


def measure_real_books(path: Path) -> Iterator[RateError]:
    """Yield the error of the fit to the midpoints, at each in-play tick whose books can be fitted."""
    source = open_source(path, warn=print)
    ticks = list(source.ticks)
    contracts, series = {}, defaultdict(list)
    for tick in ticks:
        for quote in (quote for book in tick.books for quote in book.quotes):
            token_id = str(quote.bet)
            contracts[token_id] = Contract(token_id, quote.bet, "open", 0.0, 1.0)
            bid, ask = 1 / quote.lay if quote.lay else 0.0, 1 / quote.back if quote.back else 1.0
            series[token_id].append((tick.time or 0.0, round((bid + ask) / 2, 4)))
    history_ticks = history.build_history(source.match, list(contracts.values()), series)
    books_by_time = {tick.time: tick.books for tick in history_ticks}
    book_tracker, midpoint_tracker = Tracker(source.match), Tracker(source.match)
    for tick in ticks:
        expected = book_tracker.update(tick)
        actual = midpoint_tracker.update(replace(tick, books=books_by_time.get(tick.time, ())))
        if (rates := get_rates(expected)) and expected.state.clock.phase in IN_PLAY_PHASES:
            yield compute_rate_error(actual, rates)


def measure_simulated_games(max_listed_goals: int, min_quoted_probability: float) -> Iterator[RateError]:
    with FakeServices() as services, tempfile.TemporaryDirectory() as directory:
        services.polymarket.max_listed_goals = max_listed_goals
        services.polymarket.min_quoted_probability = min_quoted_probability
        for seed in range(20):
            path = Path(directory, f"{seed}.jsonl.gz")
            yield from asyncio.run(measure_download(services, simulate_game(seed), path))


def main() -> None:
    paths = sorted(path for directory in sys.argv[1:] for path in Path(directory).glob("*.csv*"))
    disabled_filter = patch.object(
        history, "find_reliable_midpoints", lambda sport, bets, midpoints, _: ~np.isnan(midpoints)
    )
    print("| Filter | Input | Ticks | Fitted | Within 0.1 goals |\n|---|---|---|---|---|")
    for mode, context in (("on", nullcontext()), ("off", disabled_filter)):
        inputs = {
            "Simulated: 37 exact scores, no bid under 2%": measure_simulated_games(5, 0.02),
            "Simulated: 17 exact scores, no bid under 5%": measure_simulated_games(3, 0.05),
        }
        if paths:
            inputs[f"{len(paths)} real matches"] = (e for path in paths for e in measure_real_books(path))
        with context:
            for name, errors in inputs.items():
                tick_count, fitted_share, accurate_share = summarize_errors(errors)
                print(f"| {mode} | {name} | {tick_count:,} | {fitted_share:.1%} | {accurate_share:.1%} |")


if __name__ == "__main__":
    main()
