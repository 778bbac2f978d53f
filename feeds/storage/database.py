"""Transactions on the SQLite files in the data directory, which survive a kill and which processes share."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import sqlite3

import msgspec

from ...model.errors import InputError


@contextmanager
def open_transaction(path: Path, description: str, first_statement: str) -> Generator[sqlite3.Connection]:
    """Run `first_statement`, yield the database, and commit. Raise a failure as an `InputError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=2)) as database, database:
            database.execute(first_statement)
            yield database
    except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
        raise InputError(f"cannot use {description} in {path}: {error}") from None
