"""The inferred score, red cards, clock and end of the match against the true ones."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from benchmarks.matches import RealMatch, keep_match_odds, parse_time, read_data_set
from matchvol.model.fitting.result import Status
from matchvol.model.snapshot import Snapshot
from matchvol.model.ticks import Phase, Tick
from matchvol.model.tracker import Tracker

MAX_CARD_DELAY_SECONDS = 600.0
EVENT_SECONDS = 120.0  # ticks this near a goal, a cancelled goal or a card are excluded from open play


class InferenceCounts(NamedTuple):
    """Counts over the open play of one or more matches."""

    tick_count: int
    fitted_count: int
    wrong_count: int  # fitted under a wrong score
    card_count: int
    found_card_count: int
    false_card_count: int
    clock_error_minutes: float  # summed over the ticks


def track_ticks(real: RealMatch, ticks: Iterable[Tick]) -> list[Snapshot]:
    return list(map(Tracker(real.match).update, ticks))


def is_open_play(tick: Tick) -> bool:
    return tick.score is not None and tick.minute is not None and tick.phase in (None, Phase.PLAYING)


def measure_inference(real: RealMatch) -> InferenceCounts:
    """Track the match odds alone, with no score or clock."""
    truths = {tick.time: tick for tick in real.ticks if is_open_play(tick)}
    snapshots = track_ticks(real, keep_match_odds(real.ticks))
    pairs = [(each, truths[each.time]) for each in snapshots if each.time in truths]
    fitted = [(each, truth) for each, truth in pairs if each.status is Status.OK]
    found, false = count_red_cards(real, snapshots)
    return InferenceCounts(
        len(pairs),
        len(fitted),
        sum(each.state.score != truth.score for each, truth in fitted),
        len(real.truth["red_cards"]),
        found,
        false,
        sum(abs(each.state.clock.minute - truth.minute) for each, truth in pairs),
    )


def count_red_cards(real: RealMatch, snapshots: Iterable[Snapshot]) -> tuple[int, int]:
    """Return how many inferred cards came within ten minutes of a true one, and how many did not."""
    cards = [(card["team"], parse_time(card["time"])) for card in real.truth["red_cards"]]
    matches = [
        any(
            team == event.team and -EVENT_SECONDS < each.time - time < MAX_CARD_DELAY_SECONDS
            for team, time in cards
        )
        for each in snapshots
        for event in each.events
        if event.kind == "red-card"
    ]
    return sum(matches), len(matches) - sum(matches)


def sum_counts(scores: Iterable[InferenceCounts]) -> InferenceCounts:
    return InferenceCounts(*map(sum, zip(*scores, strict=True)))


def measure_two_venues(matches: Sequence[RealMatch]) -> tuple[float, float]:
    """Return the share of the open-play ticks away from events that are fitted, and their mean gap."""
    open_play = []
    for real in matches:
        events = [event for key in ("goals", "cancelled_goals", "red_cards") for event in real.truth[key]]
        times = [parse_time(event[key]) for event in events for key in ("time", "cancelled") if key in event]
        open_play += [
            snapshot
            for tick, snapshot in zip(real.ticks, track_ticks(real, real.ticks), strict=True)
            if tick.books
            and is_open_play(tick)
            and all(abs(tick.time - time) > EVENT_SECONDS for time in times)
        ]
    fitted = [each for each in open_play if each.fit]
    gaps = [np.subtract(s.fit.forecast.compute_result(), s.market_result) for s in fitted if s.market_result]
    return len(fitted) / len(open_play), 100 * float(np.abs(gaps).mean())


def get_true_final_score(real: RealMatch) -> tuple[int, int]:
    if "final" in real.truth:
        return tuple(real.truth["final"])
    teams = [goal["team"] for goal in real.truth["goals"]]
    return teams.count("home"), teams.count("away")


def iter_polymarket_failures() -> Iterator[str]:
    """Yield each match that does not reach full time with the right score, by minute 110."""
    for real in read_data_set("inplay-2026/polymarket"):
        snapshots = track_ticks(real, real.ticks)
        is_on_time = max(each.state.clock.minute for each in snapshots) <= 110
        if not is_on_time or snapshots[-1].final_score != get_true_final_score(real):
            yield real.name


def iter_2015_endings() -> Iterator[list[object]]:
    for real in read_data_set("inplay"):
        snapshots = track_ticks(real, keep_match_odds(real.ticks))
        state, cards = snapshots[-1].state, real.truth["red_cards"]
        found = [(round(e.minute), e.team) for s in snapshots for e in s.events if e.kind == "red-card"]
        true_cards = "unknown" if cards is None else [(card["minute"], card["team"]) for card in cards]
        yield [real.name, get_true_final_score(real), state.score, state.is_score_certain, true_cards, found]


def main() -> None:
    scores = list(map(measure_inference, read_data_set("inplay-2026/consensus")))
    groups = {"Even-numbered": scores[::2], "Odd-numbered": scores[1::2], "All": scores}
    print_table(
        "Match odds alone, no score or clock (targets: 90% fitted, 3% wrong, half the cards, 1 false in 15)",
        ["Matches", "Fitted", "Wrong score", "Red cards found", "False cards", "Clock error, minutes"],
        (
            [
                f"{name}: {len(group)}",
                f"{total.fitted_count / total.tick_count:.1%}",
                f"{total.wrong_count / total.fitted_count:.1%}",
                f"{total.found_card_count} of {total.card_count}",
                total.false_card_count,
                f"{total.clock_error_minutes / total.tick_count:.1f}",
            ]
            for name, group in groups.items()
            if (total := sum_counts(group))
        ),
    )
    print_table(
        "2015 from match odds alone (target: the right final score, or an uncertain one)",
        ["Match", "True score", "Inferred", "Certain", "True red cards", "Inferred"],
        iter_2015_endings(),
    )
    share, gap = measure_two_venues(read_data_set("inplay-2026/two-venues"))
    print_table(
        "Whole books",
        ["Measure", "Target", "Result"],
        [
            ["Two venues: open-play ticks fitted", "99%", f"{share:.1%}"],
            ["Their gap to the match odds, points", "0.6", f"{gap:.2f}"],
            [
                "Polymarket: no right final score by minute 110",
                "None",
                ", ".join(iter_polymarket_failures()) or "None",
            ],
        ],
    )


if __name__ == "__main__":
    main()
