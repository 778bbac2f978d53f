"""The CPU time of `read_snapshots`, against reading and fitting the same matches in one process."""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.common import DATA_DIRECTORY, print_table

_BARE_SCRIPT = """
from matchvol.feeds import snapshots
print(sum(1 for path in sys.argv[1:] for _ in snapshots(path)))
"""
# Only workers that have exited count towards the CPU time of children, and they are joined at exit.
_DATAFRAME_SCRIPT = """
from matchvol.feeds import read_snapshots
print(len(read_snapshots(sys.argv[1:], progress=False)))
"""


class Cost(NamedTuple):
    row_count: int
    cpu_seconds: float  # of all processes, with their start-up
    wall_seconds: float


def measure_cost(script: str, paths: list[Path]) -> Cost:
    def get_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_start, wall_start = get_cpu_seconds(), time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", f"import sys{script}", *paths])
    return Cost(int(output), get_cpu_seconds() - cpu_start, time.perf_counter() - wall_start)


def main() -> None:
    """With an argument N, also read N copies of each match."""
    paths = sorted((DATA_DIRECTORY / "inplay-2026" / "consensus").glob("*.csv.gz"))
    costs = {
        f"Bare fits, {len(paths)} matches": measure_cost(_BARE_SCRIPT, paths),
        f"read_snapshots, {len(paths)} matches": measure_cost(_DATAFRAME_SCRIPT, paths),
    }
    for copy_count in map(int, sys.argv[1:]):
        with TemporaryDirectory() as directory:
            copies = [
                shutil.copy(path, Path(directory, f"{index}-{path.name}"))
                for index in range(copy_count)
                for path in paths
            ]
            costs[f"read_snapshots, {len(copies)} matches"] = measure_cost(
                _DATAFRAME_SCRIPT, list(map(Path, copies))
            )
    rows = [
        (name, f"{cost.row_count:,}", f"{cost.cpu_seconds:.1f}", f"{cost.wall_seconds:.1f}")
        for name, cost in costs.items()
    ]
    print_table("DataFrames", ("Run", "Rows", "CPU, s", "Wall clock, s"), rows)


if __name__ == "__main__":
    main()
