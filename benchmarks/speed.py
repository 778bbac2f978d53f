"""Times whole commands in subprocesses, and penaltyblog's fit in the same run."""

import gzip
import os
import re
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby, product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

lazy from penaltyblog.models import goal_expectancy

from benchmarks.common import DATA_DIRECTORY, print_table
from benchmarks.matches import load_true_events, read_data_set, read_match, track_match
from matchvol.model.forecast import Result
from matchvol.model.tracker import Tracker

EXECUTABLE = Path(sys.executable).with_name("matchvol")
INPLAY_DIRECTORY = DATA_DIRECTORY / "inplay"
DATA_SETS_2026 = "consensus", "polymarket", "two-venues", "asian", "nfl", "nba"
SAMPLE_MATCH = "hull-chelsea.csv.gz"
EVEN_RESULT = Result(0.45, 0.27, 0.28)  # typical before a match; penaltyblog fits it in half its mean time


class CommandDuration(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


def time_command(arguments: Sequence[object], run_count: int = 3) -> CommandDuration:
    """Return the run with the least CPU time, including start-up and child processes."""

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed program has cached bytecode

    def time_run() -> CommandDuration:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([EXECUTABLE, *map(str, arguments)], check=True, capture_output=True, env=environment)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return CommandDuration(sum(after[:2]) - sum(before[:2]), time.perf_counter() - start)

    return min(time_run() for _ in range(run_count))


def time_export_tick(name: str) -> float:
    """Return the CPU seconds per tick of `export` on the match `name`."""
    return time_command(["export", INPLAY_DIRECTORY / name]).cpu_seconds / len(read_match(name)[1])


def time_penaltyblog_fit(results: Sequence[Result]) -> float:
    """Return the mean CPU seconds of one default `goal_expectancy` call, which vary with the match odds."""
    with warnings.catch_warnings(action="ignore"):
        goal_expectancy(*results[0])
        start = time.thread_time()
        for result in results:
            goal_expectancy(*result)
    return (time.thread_time() - start) / len(results)


def time_early_and_late_ticks(name: str) -> tuple[float, float]:
    """Return the median CPU seconds of an update in the first and the last tenth of the match `name`."""
    match, ticks = read_match(name)
    tracker, durations, repeat_count = Tracker(match), [], 10
    for tick in ticks[:-100]:  # the last ticks are after full time, with little to fit
        start = time.process_time()
        for _ in range(repeat_count):
            tracker.update(tick)
        durations.append((time.process_time() - start) / repeat_count)
    tenth = len(durations) // 10
    return median(durations[:tenth]), median(durations[-tenth:])


def copy_seasons(seasons: Sequence[Path], output_directory: Path, copy_count: int) -> list[Path]:
    """Each copy renames the home teams, because `study` counts a duplicate game once."""
    copies = []
    for index, season in product(range(copy_count), seasons):
        copies.append(output_directory / f"{index}-{season.name}")
        games = re.sub(r"(?m)^(E0,[^,]+,[^,]+)", rf"\1 {index}", season.read_text("utf-8"))
        copies[-1].write_text(games, "utf-8")
    return copies


def print_export_table() -> None:
    rows, speedups = [], []
    for name in load_true_events():
        tick_seconds = time_export_tick(name)
        rows.append([name, f"{1e3 * tick_seconds:.2f}"])
        if find_spec("penaltyblog"):
            own_results = [each.market_result for each in track_match(name)[::20] if each.market_result]
            baselines = [time_penaltyblog_fit(results) for results in (own_results, [EVEN_RESULT] * 20)]
            speedups.append([seconds / tick_seconds for seconds in baselines])
            rows[-1] += [f"{seconds / tick_seconds:.0f}x ({1e3 * seconds:.0f} ms)" for seconds in baselines]
    if speedups:
        rows.append(["Median", "", *(f"{median(column):.0f}x" for column in zip(*speedups, strict=True))])
    print_table(
        "`export`, whole process, against one penaltyblog fit (target: 40x; goal: 60x)",
        ["Match", "CPU ms a tick", *(["On the match's own odds", "On even odds"] if speedups else [])],
        rows,
    )


def write_first_tick(path: Path, output_path: Path) -> Path:
    """Copy the header of the table at `path`, and the rows that have the first time, in its first column."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, (_, rows) = next(file), next(groupby(file, lambda line: line.partition(",")[0]))
        output_path.write_text(header + "".join(rows), "utf-8")
    return output_path


def print_data_set_table(temporary_directory: Path) -> None:
    """Time the longest match of each set. Start-up is the cost of its first tick alone."""
    rows = []
    for directory in ["inplay", *(f"inplay-2026/{name}" for name in DATA_SETS_2026)]:
        real = max(read_data_set(directory), key=lambda each: len(each.ticks))
        path = DATA_DIRECTORY / directory / real.name
        paths, costs = (path, write_first_tick(path, temporary_directory / "first-tick.csv")), []
        for options in ([], ["--scenarios"]):
            total, startup = (time_command(["export", each, *options], 5).cpu_seconds for each in paths)
            costs.append(f"{1e3 * (total - startup) / (len(real.ticks) - 1):.2f}")
        rows.append([directory, len(real.ticks), f"{startup:.2f}", *costs])
    print_table(
        "`export` without its start-up (target: at most twice the 2015 cost)",
        ["Set", "Ticks", "Start-up, s", "CPU ms a tick", "With `--scenarios`"],
        rows,
    )


def print_command_table(temporary_directory: Path) -> None:
    seasons = sorted((DATA_DIRECTORY / "seasons").glob("E0_1*.csv"))
    stream = DATA_DIRECTORY / "betfair-stream" / "middlesbrough-man-city.bz2"
    commands: dict[str, Sequence[object]] = {
        "`--version`": ["--version"],
        "`--help`": ["--help"],
        "`price --rates`": ["price", "--rates", 1.5, 1.1],
        "`export`, a Betfair event of 77 markets": ["export", stream],
        "`study`, 1,520 games (target: 2 s)": ["study", *seasons],
        "`study`, ten times as many": ["study", *copy_seasons(seasons, temporary_directory, 10)],
        "`inspect`, one match": ["inspect", INPLAY_DIRECTORY / SAMPLE_MATCH],
        "`plot`, one match": [
            "plot",
            INPLAY_DIRECTORY / SAMPLE_MATCH,
            "-o",
            temporary_directory / "match.png",
        ],
        "`scorecard`, one match": ["scorecard", INPLAY_DIRECTORY / SAMPLE_MATCH],
        "`scorecard`, eleven matches": ["scorecard", INPLAY_DIRECTORY],
        "`regress`, nine matches": ["regress", *(INPLAY_DIRECTORY / name for name in load_true_events())],
    }
    rows = (
        [label, *(f"{seconds:.2f}" for seconds in time_command(arguments, run_count=2))]
        for label, arguments in commands.items()
    )
    print_table("Other commands", ["Command", "CPU s", "Wall s"], rows)


def main() -> None:
    print_export_table()
    print_table(
        "A tick's fit, early and late",
        ["Match", "Early, ms", "Late, ms"],
        [[SAMPLE_MATCH, *(f"{1e3 * seconds:.2f}" for seconds in time_early_and_late_ticks(SAMPLE_MATCH))]],
    )
    with TemporaryDirectory() as directory:
        print_data_set_table(Path(directory))
        print_command_table(Path(directory))


if __name__ == "__main__":
    main()
