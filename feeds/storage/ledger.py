"""The user's bets, in SQLite so that a killed process loses none. Live and replay bets are separate."""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
lazy import sqlite3

import msgspec

from ...model.bets import Bet, Score
from ...model.errors import InputError
from ...model.sports import FOOTBALL, SPORTS
from ...model.ticks import Match
from ...model.trading.position import Trade, settle_trades
from ..directories import get_data_directory
from ..names.teams import compute_name_similarity
from ..names.text import normalize_name
from ..validation import MAX_KICKOFF_SHIFT_SECONDS
from .database import open_transaction

# The statements at index i migrate a database from `user_version` i to i + 1.
_MIGRATIONS = (
    (
        """CREATE TABLE bets (
            id INTEGER PRIMARY KEY, match TEXT NOT NULL, live INTEGER NOT NULL, bet TEXT NOT NULL, final TEXT
        )""",
    ),
    (
        """CREATE TABLE matches (
            id INTEGER PRIMARY KEY, home TEXT NOT NULL, away TEXT NOT NULL, sport TEXT NOT NULL,
            league TEXT NOT NULL, start_time REAL NOT NULL, has_kickoff INTEGER NOT NULL
        )""",
        "ALTER TABLE bets ADD COLUMN match_id INTEGER REFERENCES matches (id)",  # NULL in version 1 rows
        "DROP INDEX IF EXISTS bets_by_match",
    ),
)


class LedgerEntry(NamedTuple):
    id: int
    match: str  # for display, as `2025-03-22 Ajax v PSV`; not unique
    bet: Trade
    final: Score | None  # the score on which the bet was settled
    match_id: int | None  # None for a bet that schema version 1 stored
    is_live: bool
    teams: Match  # the teams and the sport alone


class Ledger:
    """The bets of one match. Each method is one transaction, so processes can share the database.

    `entries` (this match and kind, live or replay) and `all_entries` hold the bets as of the last method
    call. Reading them runs no SQL. Methods raise `InputError` if the database is unusable.
    """

    def __init__(self, match: Match, first_tick_time: float, live: bool) -> None:
        """Does no I/O: call `reload_entries`. `first_tick_time` dates a match without a kick-off."""
        self.live = live
        self.entries: tuple[LedgerEntry, ...] = ()
        self.all_entries: tuple[LedgerEntry, ...] = ()
        self._match = match
        self._start_time = match.kickoff or first_tick_time
        self._title = f"{datetime.fromtimestamp(self._start_time, UTC).date()} {match.home} v {match.away}"
        self._path = _get_database_path()

    def reload_entries(self) -> None:
        if self._path.exists():
            with self._open_transaction():
                pass

    def add_bets(self, *bets: Trade) -> None:
        """Store all of `bets`, or none."""
        with self._open_transaction() as database:
            match_id = self._find_match_id(database) or self._insert_match(database)
            rows = [(self._title, match_id, self.live, _encode_json(bet)) for bet in bets]
            database.executemany("INSERT INTO bets (match, match_id, live, bet) VALUES (?, ?, ?, ?)", rows)

    def replace_entry(self, entry: LedgerEntry, bet: Trade) -> None:
        self._change_entry(entry, "UPDATE bets SET bet = :bet WHERE id = :id", bet=_encode_json(bet))

    def remove_entry(self, entry: LedgerEntry) -> None:
        self._change_entry(entry, "DELETE FROM bets WHERE id = :id")

    def settle_bets(self, find_score: Callable[[Bet], Score | None]) -> None:
        """Settle this match's open bets of both kinds, and correct the result of those of this kind.

        A bet that schema version 1 settled keeps its result, since its match is not known for certain.
        """
        if not self._path.exists():
            return
        with self._open_transaction() as database:
            scores = {
                entry.id: score
                for entry in self._filter_by_match(database, _select_entries(database))
                if entry.final is None or (entry.match_id and entry.is_live == self.live)
                if (score := find_score(entry.bet.bet))
            }
            if scores:
                match_id = self._find_match_id(database) or self._insert_match(database)
                rows = [(_encode_json(score), match_id, entry_id) for entry_id, score in scores.items()]
                database.executemany("UPDATE bets SET final = ?, match_id = ? WHERE id = ?", rows)

    def _change_entry(self, entry: LedgerEntry, statement: str, **parameters: str) -> None:
        """Another process may have changed `entry`, or removed it and reused its id."""
        with self._open_transaction() as database:
            is_current = any(each[:3] == entry[:3] for each in _select_entries(database))
            if is_current:
                database.execute(statement, {"id": entry.id, **parameters})
        if not is_current:
            raise InputError("another process has changed or removed that bet")

    def _find_match_id(self, database: sqlite3.Connection) -> int | None:
        """Find the stored match with the same sport, teams and league, and nearly the same start time."""
        match = self._match
        query = """SELECT id, home, away, league, abs(start_time - :start) AS shift FROM matches
            WHERE sport = :sport AND shift <= CASE WHEN has_kickoff THEN :max_shift ELSE :duration END
            ORDER BY shift, id"""
        duration = 60 * match.sport.wall_minutes
        parameters = {
            "start": self._start_time,
            "sport": match.sport.name,
            "max_shift": MAX_KICKOFF_SHIFT_SECONDS if match.kickoff else duration,
            "duration": duration,
        }
        for match_id, home, away, league, _ in database.execute(query, parameters).fetchall():
            leagues = {normalize_name(league), normalize_name(match.league)} - {""}
            pairs = (home, match.home), (away, match.away)
            if len(leagues) < 2 and all(
                old == new or compute_name_similarity(old, new) for old, new in pairs
            ):
                return int(match_id)
        return None

    def _insert_match(self, database: sqlite3.Connection) -> int | None:
        match = self._match
        row = match.home, match.away, match.sport.name, match.league, self._start_time, bool(match.kickoff)
        return database.execute("INSERT INTO matches VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid

    def _filter_by_match(
        self, database: sqlite3.Connection, entries: Sequence[LedgerEntry]
    ) -> list[LedgerEntry]:
        match_id = self._find_match_id(database)
        legacy = [entry for entry in entries if entry.match_id is None and entry.match == self._title]
        legacy_bets = [entry.bet for entry in legacy]
        legacy_ids = {entry.id for entry in legacy if self._is_own_legacy_bet(entry.bet, legacy_bets)}
        return [entry for entry in entries if entry.id in legacy_ids or entry.match_id == (match_id or -1)]

    def _is_own_legacy_bet(self, bet: Trade, same_day_bets: Sequence[Trade]) -> bool:
        """Version 1 stored only the day and the teams, so the times of the bets identify the match.

        An in-play bet implies a kick-off time. A pre-match bet belongs with the next in-play bet, if any.
        """
        sport = self._match.sport
        in_play_bets = [other for other in same_day_bets if other.minute > 0 and other.time >= bet.time]
        if not in_play_bets:
            return bet.time <= self._start_time + MAX_KICKOFF_SHIFT_SECONDS
        reference = min(in_play_bets, key=lambda other: other.time)
        implied_kickoff = reference.time - 60 * reference.minute * sport.wall_minutes / sport.minutes
        return not self._match.kickoff or abs(implied_kickoff - self._start_time) <= MAX_KICKOFF_SHIFT_SECONDS

    @contextmanager
    def _open_transaction(self) -> Generator[sqlite3.Connection]:
        """Yield the database, commit, and refresh `entries` and `all_entries`."""
        with _open_database(self._path) as database:
            yield database
            entries = _select_entries(database)
            own_entries = self._filter_by_match(database, entries)
        self.entries = tuple(entry for entry in own_entries if entry.is_live == self.live)
        self.all_entries = tuple(entries)


def load_all_entries() -> list[LedgerEntry]:
    """Return the live and replay bets of every match, oldest first."""
    if not (path := _get_database_path()).exists():
        return []
    with _open_database(path) as database:
        return _select_entries(database)


def compute_entry_profits(entries: Sequence[LedgerEntry]) -> list[float | None]:
    """Return each entry's profit, or None while it is open. The bets of one match settle together."""
    groups: dict[Hashable, list[LedgerEntry]] = defaultdict(list)
    for entry in entries:
        groups[entry.match_id or entry.match, entry.is_live, entry.final].append(entry)
    profits: dict[int, float] = {}
    for group in groups.values():
        if final := group[0].final:
            settled = settle_trades([entry.bet for entry in group], final, group[0].teams.sport)
            profits.update(zip((entry.id for entry in group), settled, strict=True))
    return [profits.get(entry.id) for entry in entries]


def _get_database_path() -> Path:
    return get_data_directory() / "paper-bets.sqlite"


@contextmanager
def _open_database(path: Path) -> Generator[sqlite3.Connection]:
    """Begin a transaction, migrate the database, yield it, and commit."""
    with open_transaction(path, "the ledger", "BEGIN IMMEDIATE") as database:
        _migrate_database(database, path)
        yield database


def _migrate_database(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > len(_MIGRATIONS):
        raise InputError(
            f"{path} has schema version {version}, expected at most {len(_MIGRATIONS)}; upgrade matchvol"
        )
    for new_version, statements in enumerate(_MIGRATIONS[version:], version + 1):
        for statement in (*statements, f"PRAGMA user_version = {new_version}"):
            database.execute(statement)


def _encode_json(value: Trade | Score) -> str:
    return msgspec.json.encode(value).decode()


def _select_entries(database: sqlite3.Connection) -> list[LedgerEntry]:
    query = """SELECT bets.id, match, bet, final, match_id, live, home, away, sport
        FROM bets LEFT JOIN matches ON matches.id = match_id ORDER BY bets.id"""
    return [
        LedgerEntry(
            entry_id,
            title,
            msgspec.json.decode(bet, type=Trade),
            final and msgspec.json.decode(final, type=Score),
            match_id,
            bool(live),
            Match(home, away, SPORTS.get(sport, FOOTBALL)) if match_id else _parse_title(title),
        )
        for entry_id, title, bet, final, match_id, live, home, away, sport in database.execute(query)
    ]


def _parse_title(title: str) -> Match:
    home, _, away = title.partition(" ")[2].partition(" v ")
    return Match(home, away)
