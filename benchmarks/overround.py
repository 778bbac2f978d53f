"""Compares the methods of overround removal by how well they forecast real seasons' results."""

import numpy as np

from benchmarks.common import DATA_DIRECTORY, print_table
from matchvol.feeds.readers.seasons import read_seasons
from matchvol.model.analysis.seasons import GameRecord
from matchvol.model.analysis.statistics import (
    classify_outcomes,
    compute_log_losses,
    compute_ranked_probability_scores,
    estimate_mean,
)
from matchvol.model.bets import Floats
from matchvol.model.options import Options, OverroundMethod
from matchvol.model.quotes.overround import remove_overround

REFERENCE_BOOKMAKER = "PSC"  # Pinnacle's closing odds: a low overround, and the best available forecast
EXCLUDED_CODE_PREFIXES = ("PS", "BFE", "MAX", "AVG", "BB")  # Pinnacle, the exchange, and best and mean odds


def compute_fair_probabilities(odds: tuple[float, ...], method: OverroundMethod) -> list[float]:
    return remove_overround([1 / price for price in odds], method)


def score_game(game: GameRecord, method: OverroundMethod) -> list[float]:
    """Return the log loss, RPS and divergence, each averaged over bookmakers, which share one result."""
    books = [odds for code, odds in game.odds.items() if not code.startswith(EXCLUDED_CODE_PREFIXES)]
    fair = np.array([compute_fair_probabilities(odds, method) for odds in books])
    outcomes = classify_outcomes(np.full(len(fair), game.margin))
    # Any bias from this choice of method favours the proportional one.
    reference = compute_fair_probabilities(game.odds[REFERENCE_BOOKMAKER], OverroundMethod.PROPORTIONAL)
    divergence = (reference * np.log(reference / fair)).sum(axis=1)
    scores = compute_log_losses(fair, outcomes), compute_ranked_probability_scores(fair, outcomes), divergence
    return [float(values.mean()) for values in scores]


def format_comparison(scores: Floats, default_scores: Floats) -> str:
    gap = estimate_mean(scores - default_scores)
    return f"{scores.mean():.5f}" + (f" ({gap.value:+.5f} ± {gap.error:.5f})" if gap.error else "")


def main() -> None:
    season = read_seasons(sorted((DATA_DIRECTORY / "seasons").glob("*.csv")), print)
    games = [game for game in season.games if {REFERENCE_BOOKMAKER, "B365"} <= game.odds.keys()]
    scores = {method: np.array([score_game(game, method) for game in games]).T for method in OverroundMethod}
    default = Options().margin
    rows = [
        (
            method + " (default)" * (method == default),
            *map(format_comparison, values, scores[default], strict=True),
        )
        for method, values in scores.items()
    ]
    title = f"Overround removal on {len(games):,} games: lower is better (gap to the default ± one s.e.)"
    print_table(title, ("Method", "Log loss", "RPS", "Divergence from Pinnacle's close"), rows)


if __name__ == "__main__":
    main()
