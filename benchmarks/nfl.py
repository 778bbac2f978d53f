"""The accuracy of each NFL shape: before the game from closing spreads, and in play from ladders."""

import json
import math
import time
from collections.abc import Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from matchvol.feeds.readers.seasons import read_season
from matchvol.feeds.source import open_source
from matchvol.model.analysis.seasons import GameRecord
from matchvol.model.analysis.statistics import Estimate, estimate_mean
from matchvol.model.bets import Floats, Market
from matchvol.model.brownian import drives, tilting
from matchvol.model.brownian.distribution import build_margin_grid
from matchvol.model.brownian.process import MarginProcess
from matchvol.model.options import MarginShape, Options
from matchvol.model.pricing.residuals import build_quote_rows
from matchvol.model.snapshot import Snapshot
from matchvol.model.sports import NFL
from matchvol.model.ticks import Match, Phase, Tick
from matchvol.model.tracker import Tracker

from .common import DATA_DIRECTORY, print_table

FIRST_TEST_DATE = "2013-07"  # σ, the jump sizes and the key-number weights are fitted on earlier seasons
SIGMAS = np.arange(12.0, 15.01, 0.1)
KEY_MARGINS = (1, 3, 6, 7, 10, 14)
MARGINS = build_margin_grid(0)
LATE_MINUTE = 50
MIN_PROBABILITY = 1e-4  # limits the loss of a margin that a shape excludes, such as a tie
NEXT_SCORE_STDS = (0.05, 0.1, 0.2, 0.4, 0.8)
MAX_QUOTE_ERROR = 0.02  # wider quotes are not compared with the fit


class PregameAccuracy(NamedTuple):
    sigma: float
    log_losses: Floats  # by game
    ranked_probability_score: float
    key_shares: list[float]  # of KEY_MARGINS


class InPlayGame(NamedTuple):
    match: Match
    ticks: list[Tick]
    final_margin: int


class LateAccuracy(NamedTuple):
    log_losses: list[list[float]]  # by game and fitted tick
    fitted_share: float

    @property
    def log_loss(self) -> float:
        return float(np.concatenate(self.log_losses).mean())

    @property
    def game_mean(self) -> Estimate:
        return estimate_mean(np.array([np.mean(losses) for losses in self.log_losses if losses]))


def load_pregame_split() -> tuple[list[GameRecord], list[GameRecord]]:
    """Return the training and test games. Ties are excluded, since no shape allows one with overtime."""
    season = read_season(DATA_DIRECTORY / "nfl" / "games.csv.gz", print)
    games = [game for game in season.games if game.spread is not None and game.margin]
    return [g for g in games if g.date < FIRST_TEST_DATE], [g for g in games if g.date >= FIRST_TEST_DATE]


def measure_pregame_accuracy(
    shape: MarginShape, training_games: Sequence[GameRecord], test_games: Sequence[GameRecord]
) -> PregameAccuracy:
    sigma = min(
        SIGMAS.tolist(), key=lambda each: _score_pregame(shape, each, training_games).log_losses.mean()
    )
    return _score_pregame(shape, sigma, test_games)


def fit_key_margin_weights(games: Sequence[GameRecord]) -> dict[int, float]:
    """Return `drives.KEY_MARGIN_LOG_WEIGHTS` that reproduce the share of `games` at each non-zero key."""
    weights = dict(drives.KEY_MARGIN_LOG_WEIGHTS)
    observed = [np.mean([abs(game.margin) == margin for game in games]) for margin in KEY_MARGINS]
    for _ in range(12):  # iterative scaling
        with patch.object(
            drives, "_LOG_WEIGHTS", np.array([weights.get(margin, 0.0) for margin in range(16)])
        ):
            fitted = _score_pregame(MarginShape.DRIVES, NFL.usual_sigma, games).key_shares
        for margin, observed_share, fitted_share in zip(KEY_MARGINS, observed, fitted, strict=True):
            if margin in weights:
                weights[margin] += math.log(observed_share / fitted_share)
    return weights


def _score_pregame(shape: MarginShape, sigma: float, games: Sequence[GameRecord]) -> PregameAccuracy:
    spreads, rows = np.unique([game.spread or 0.0 for game in games], return_inverse=True)
    pmfs = MarginProcess(NFL, shape, (0, 0), 1.0).compute_pmf(0, spreads, np.full(len(spreads), sigma))[rows]
    outcomes = np.array([game.margin for game in games])[:, None] == MARGINS
    ranked_score = float(((pmfs - outcomes).cumsum(axis=1) ** 2).sum(axis=1).mean())
    key_shares = [float(pmfs[:, abs(MARGINS) == margin].sum(axis=1).mean()) for margin in KEY_MARGINS]
    return PregameAccuracy(sigma, -np.log(pmfs[outcomes]), ranked_score, key_shares)


def load_in_play_games() -> list[InPlayGame]:
    directory, games = DATA_DIRECTORY / "inplay-2026" / "nfl", []
    for name, truth in json.loads((directory / "truth.json").read_text("utf-8")).items():
        source, (home, away) = open_source(directory / name, warn=print), truth["final"]
        games.append(InPlayGame(source.match, list(source.ticks), home - away))
    return games


def remove_in_play_lines(game: InPlayGame) -> InPlayGame:
    """Keep only the moneyline once the clock runs, as on a feed that has no live spreads."""
    ticks = [
        replace(tick, books=tuple(book for book in tick.books if book.market is Market.MATCH_ODDS))
        if tick.score
        else tick
        for tick in game.ticks
    ]
    return game._replace(ticks=ticks)


def track_game(game: InPlayGame, options: Options) -> list[Snapshot]:
    return list(map(Tracker(game.match, options).update, game.ticks))


def measure_late_accuracy(games: Sequence[InPlayGame], options: Options) -> LateAccuracy:
    """Score the true final margin at each in-play tick from LATE_MINUTE on."""
    log_losses, tick_count = [], 0
    for game in games:
        late_snapshots = [
            snapshot
            for snapshot in track_game(game, options)
            if snapshot.state.clock.minute >= LATE_MINUTE
            and snapshot.state.clock.phase is not Phase.FULL_TIME
        ]
        pmfs = [snapshot.fit.forecast.compute_margins() for snapshot in late_snapshots if snapshot.fit]
        log_losses.append([-math.log(max(pmf.get(game.final_margin, 0.0), MIN_PROBABILITY)) for pmf in pmfs])
        tick_count += len(late_snapshots)
    return LateAccuracy(log_losses, sum(map(len, log_losses)) / tick_count)


def cross_validate_late_accuracy(games: Sequence[InPlayGame]) -> LateAccuracy:
    """Score each game with the one of NEXT_SCORE_STDS that has the lowest loss on the other games."""
    candidates = []
    for std in NEXT_SCORE_STDS:
        with patch.object(tilting, "NEXT_SCORE_STD", std):
            candidates.append(measure_late_accuracy(games, Options()))

    def select_losses(index: int) -> list[float]:
        training_sets = (each.log_losses[:index] + each.log_losses[index + 1 :] for each in candidates)
        best_index = np.argmin([np.concatenate(losses).mean() for losses in training_sets])
        return candidates[best_index].log_losses[index]

    return LateAccuracy(
        [select_losses(index) for index in range(len(games))], min(each.fitted_share for each in candidates)
    )


def measure_quote_gaps(games: Sequence[InPlayGame], options: Options) -> dict[Market, float]:
    """Return the mean absolute residual of the tight quotes in each market that the fit prices."""
    gaps: dict[Market, list[float]] = {}
    for snapshot in (snapshot for game in games for snapshot in track_game(game, options)):
        for row in build_quote_rows(snapshot):
            if row.residual is not None and row.error < MAX_QUOTE_ERROR:
                gaps.setdefault(row.entry.book.market, []).append(abs(row.residual))
    return {market: float(np.mean(values)) for market, values in gaps.items()}


def measure_tick_seconds(games: Sequence[InPlayGame], options: Options) -> float:
    """Return the mean CPU time of a tick. Call it after the games have been tracked once."""
    start = time.process_time()
    tick_count = sum(len(track_game(game, options)) for game in games)
    return (time.process_time() - start) / tick_count


def main() -> None:
    training_games, test_games = load_pregame_split()
    results = {shape: measure_pregame_accuracy(shape, training_games, test_games) for shape in MarginShape}
    rows: list[Sequence[object]] = []
    for shape, (sigma, losses, ranked_score, key_shares) in results.items():
        gain = estimate_mean(losses - results[MarginShape.NORMAL].log_losses)
        figures = (
            f"{sigma:.1f}",
            f"{losses.mean():.3f}",
            f"{gain.value:+.3f} ± {gain.error:.3f}",
            f"{ranked_score:.3f}",
        )
        rows.append((shape, *figures, *(f"{share:.1%}" for share in key_shares)))
    observed = (np.mean([abs(game.margin) == margin for game in test_games]) for margin in KEY_MARGINS)
    print_table(
        f"NFL margins: {len(test_games):,} games since 2013, with σ from the {len(training_games):,} before",
        ("Shape", "σ", "Log loss", "Against normal", "RPS", *(f"By {margin}" for margin in KEY_MARGINS)),
        [*rows, ("observed", "", "", "", "", *(f"{share:.1%}" for share in observed))],
    )
    weights = fit_key_margin_weights(training_games)
    print_table(
        "Key-number log weights",
        ("Margin", "In use", "Refitted"),
        [
            (margin, drives.KEY_MARGIN_LOG_WEIGHTS[margin], f"{weight:.2f}")
            for margin, weight in weights.items()
        ],
    )

    games, rows = load_in_play_games(), []
    markets = Market.MATCH_ODDS, Market.HANDICAP, Market.TOTAL
    for shape in MarginShape.NORMAL, MarginShape.JUMPS, MarginShape.DRIVES:
        options = Options(shape=shape)
        gaps = measure_quote_gaps(games, options)
        cells = [f"{100 * gaps[market]:.1f}" if market in gaps else "" for market in markets]
        tick_ms = f"{1000 * measure_tick_seconds(games, options):.2f}"
        rows.append((shape, *_format_late_accuracy(measure_late_accuracy(games, options)), *cells, tick_ms))
    rows.append(
        ("drives, cross-validated", *_format_late_accuracy(cross_validate_late_accuracy(games)), *[""] * 4)
    )
    moneyline_accuracy = measure_late_accuracy(list(map(remove_in_play_lines, games)), Options())
    rows.append(("drives, moneyline only", *_format_late_accuracy(moneyline_accuracy), *[""] * 4))
    print_table(
        f"NFL in play, {len(games)} games. Target: a late log loss of 1.7 on 80% of ticks, at 1 ms a tick",
        ("Shape", "Late log loss", "By game", "Fitted", *(f"Gap, {market}" for market in markets), "CPU, ms"),
        rows,
    )


def _format_late_accuracy(accuracy: LateAccuracy) -> tuple[str, str, str]:
    mean = accuracy.game_mean
    return f"{accuracy.log_loss:.2f}", f"{mean.value:.2f} ± {mean.error:.2f}", f"{accuracy.fitted_share:.0%}"


if __name__ == "__main__":
    main()
