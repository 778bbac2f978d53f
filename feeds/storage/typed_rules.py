"""The alert rules that were typed. Each is for one match, or for every match if that is None."""

from contextlib import AbstractContextManager
from pathlib import Path
lazy import sqlite3

from ...model.ticks import Match
from ..directories import get_data_directory
from .database import open_transaction
from .schema import decode_match, encode_match

_SCHEMA = "CREATE TABLE IF NOT EXISTS rules (text TEXT NOT NULL, match BLOB)"


def load_typed_rules() -> list[tuple[str, Match | None]]:
    """Return each rule's text and match, oldest first."""
    if not _get_path().exists():
        return []
    with _open_rules() as database:
        rows = database.execute("SELECT text, match FROM rules ORDER BY rowid")
        return [(text, decode_match(match) if match else None) for text, match in rows]


def add_typed_rule(text: str, match: Match | None) -> None:
    with _open_rules() as database:
        database.execute("INSERT INTO rules VALUES (?, ?)", (text, match and encode_match(match)))


def remove_typed_rule(text: str, match: Match | None) -> None:
    with _open_rules() as database:
        database.execute(
            "DELETE FROM rules WHERE text = ? AND match IS ?", (text, match and encode_match(match))
        )


def _get_path() -> Path:
    return get_data_directory() / "alert-rules.sqlite"


def _open_rules() -> AbstractContextManager[sqlite3.Connection]:
    return open_transaction(_get_path(), "the alert rules", _SCHEMA)
