"""Listing the bundled fixtures and the user's recordings by their header lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ...model.errors import InputError
from ...model.ticks import Match
from ..directories import get_recordings_directory
from ..io.text import InputFile
lazy from .schema import decode_match

_FIXTURE_DIRECTORY = Path(__file__).parents[2] / "fixtures"
_FIXTURE_SUFFIX = ".jsonl.gz"


class CatalogEntry(NamedTuple):
    path: Path
    match: Match


def get_fixture_paths() -> dict[str, Path]:
    """Return each fixture's path, keyed by the name that `open_source` accepts."""
    paths = sorted(_FIXTURE_DIRECTORY.glob(f"*{_FIXTURE_SUFFIX}"))
    return {path.name.removesuffix(_FIXTURE_SUFFIX): path for path in paths}


def list_fixtures() -> list[CatalogEntry]:
    return _read_entries(get_fixture_paths().values())


def list_recordings() -> list[CatalogEntry]:
    """Return the newest first, since names begin with the date. Files of other formats are skipped."""
    return _read_entries(
        sorted(get_recordings_directory().glob("[!.]*"), key=lambda path: path.name, reverse=True)
    )


def _read_entries(paths: Iterable[Path]) -> list[CatalogEntry]:
    return [CatalogEntry(path, match) for path in paths if (match := _read_header(path))]


def _read_header(path: Path) -> Match | None:
    try:
        return decode_match(InputFile.from_path(path).head.partition(b"\n")[0]) if path.is_file() else None
    except OSError, InputError:
        return None
