"""Bookmarks, stored in SQLite so that a killed process loses none and processes can share them."""

from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
lazy import sqlite3

from ...model.ticks import Match
from ..directories import get_data_directory
from ..names.teams import compute_name_similarity
from ..names.text import normalize_name
from .database import open_transaction

_SCHEMA = """CREATE TABLE IF NOT EXISTS bookmarks (
    match_id TEXT NOT NULL, time REAL NOT NULL, ordinal INTEGER NOT NULL,
    PRIMARY KEY (match_id, time, ordinal)
)"""


class Bookmark(NamedTuple):
    """A tick's time and not its index, which differs between a live match and its recording."""

    time: float
    ordinal: int  # among the ticks with this time


def find_match_id(match: Match, first_tick_time: float) -> str:
    """Return the id under which any source has bookmarked `match`, or else a new one.

    Without a kick-off, the first tick dates the match.
    """
    prefix = f"{match.sport.name}/{datetime.fromtimestamp(match.kickoff or first_tick_time, UTC).date()}/"
    own_id = f"{prefix}{normalize_name(match.home)}/{normalize_name(match.away)}"
    if not _get_path().exists():
        return own_id
    with _open_transaction() as database:
        rows = database.execute(
            "SELECT DISTINCT match_id FROM bookmarks WHERE match_id GLOB ?", (f"{prefix}*",)
        )
        stored_ids = [match_id for (match_id,) in rows]

    def compute_similarity(match_id: str) -> float:
        home, away = match_id.removeprefix(prefix).split("/")
        return compute_name_similarity(home, match.home) * compute_name_similarity(away, match.away)

    return max(filter(compute_similarity, stored_ids), key=compute_similarity, default=own_id)


def load_bookmarks(match_id: str) -> set[Bookmark]:
    if not _get_path().exists():
        return set()
    with _open_transaction() as database:
        rows = database.execute("SELECT time, ordinal FROM bookmarks WHERE match_id = ?", (match_id,))
        return set(map(Bookmark._make, rows))


def add_bookmark(match_id: str, bookmark: Bookmark) -> None:
    with _open_transaction() as database:
        database.execute("INSERT OR IGNORE INTO bookmarks VALUES (?, ?, ?)", (match_id, *bookmark))


def remove_bookmark(match_id: str, bookmark: Bookmark) -> None:
    with _open_transaction() as database:
        query = "DELETE FROM bookmarks WHERE (match_id, time, ordinal) = (?, ?, ?)"
        database.execute(query, (match_id, *bookmark))


def _get_path() -> Path:
    return get_data_directory() / "bookmarks.sqlite"


def _open_transaction() -> AbstractContextManager[sqlite3.Connection]:
    return open_transaction(_get_path(), "the bookmarks", _SCHEMA)
