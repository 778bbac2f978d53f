"""The location of the real data, and Markdown output for results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
