"""Cash-out values on real in-play prices: `python -m benchmarks.hedging FILE ...`.

At every tenth in-play tick, it hedges a back of 100 shares of the home team at no cost, and compares the
linear program with a lay of the same selection, and with the fair value.
"""

import sys
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matchvol.feeds import snapshots
from matchvol.model.bets import HOME
from matchvol.model.options import Options
from matchvol.model.ticks import Phase
from matchvol.model.trading.hedging import find_best_hedge
from matchvol.model.trading.offers import list_offers
from matchvol.model.trading.position import Placement, build_trade, compute_position_value

TICK_STRIDE = 10


class Sample(NamedTuple):
    cash_out: float  # NaN if there is none, as in the next two fields
    lay_cash_out: float
    fair_value: float
    trade_count: int
    cpu_seconds: float


def measure_hedges(path: Path) -> list[Sample]:
    samples = []
    in_play = (each for each in snapshots(str(path)) if each.state.clock.phase is Phase.PLAYING)
    for snapshot in islice(in_play, 0, None, TICK_STRIDE):
        bets = snapshot.quotes.layout.bets
        bet = next((each for each in bets if (each.pick, each.line) == ("home", None)), HOME)
        trades = [build_trade("", bet, "back", 2.0, 50.0, Placement.from_snapshot(snapshot))]
        start = time.process_time()
        offers = list_offers(snapshot, Options())
        hedge = find_best_hedge(trades, offers, snapshot, Options())
        cpu_seconds = time.process_time() - start
        lay = find_best_hedge(
            trades, [each for each in offers if (each.bet, each.side) == (bet, "lay")], snapshot, Options()
        )
        values = np.array(
            [hedge and hedge.min_profit, lay and lay.min_profit, compute_position_value(trades, snapshot)],
            float,
        )
        samples.append(
            Sample(values[0], values[1], values[2], len(hedge.trades) if hedge else 0, cpu_seconds)
        )
    return samples


def main() -> None:
    samples = [sample for name in sys.argv[1:] for sample in measure_hedges(Path(name))]
    cash_out, lay, fair, trade_counts, cpu_seconds = np.array(samples).T
    gains, gaps = (
        (cash_out - lay)[np.isfinite(cash_out - lay)],
        (cash_out - fair)[np.isfinite(cash_out - fair)],
    )
    has_cash_out, lacks_fit = np.isfinite(cash_out), np.isnan(fair)
    print(f"{len(samples)} ticks, {has_cash_out.sum()} with a cash-out")
    print(f"{lacks_fit.sum()} without a fit, {(lacks_fit & has_cash_out).sum()} of them with a cash-out")
    for name, values, threshold in (("one lay", gains, 0.01), ("fair value", gaps, 2)):
        low, median, high = np.percentile(values, [0, 50, 100])
        print(f"minus {name}: {low:.2f} to {high:.2f}, median {median:.2f}, mean {values.mean():.2f}")
        print(f"  over {threshold} at {np.mean(values > threshold):.0%} of ticks")
    print(f"trades: median {np.median(trade_counts):.0f}, most {trade_counts.max():.0f}")
    print(
        "CPU ms: median {:.0f}, 99th percentile {:.0f}".format(*1000 * np.percentile(cpu_seconds, [50, 99]))
    )


if __name__ == "__main__":
    main()
