import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from matchvol.feeds.names.trades import format_trade_text, parse_trade
from matchvol.feeds.storage.ledger import Ledger, compute_entry_profits, load_all_entries
from matchvol.model.bets import Bet, Market
from matchvol.model.errors import InputError
from matchvol.model.options import Options
from matchvol.model.sports import HOCKEY
from matchvol.model.ticks import Match, Tick
from matchvol.model.tracker import Tracker
from matchvol.model.trading.position import Trade

HOUR = 3600
KICKOFF = 1742644800.0  # 2025-03-22 12:00 UTC
MATCH = Match("Rovers", "United", kickoff=KICKOFF, league="Premier League")
EVENING_MATCH = replace(MATCH, kickoff=KICKOFF + 6 * HOUR)
OTHER_HOME = Bet(Market.CORRECT_SCORE, "other home", listed=frozenset({(1, 0), (2, 0)}))
BET = Trade("exchange", OTHER_HOME, "lay", 4.0, 0.3, 12.5, (1, 0), 30.5, 1, KICKOFF + 1830, "market")


def load_ledger(match=MATCH, live=True, first_tick_time=0.0):
    ledger = Ledger(match, first_tick_time, live)
    ledger.reload_entries()
    return ledger


def list_results(match=MATCH, live=True):
    return [entry.final for entry in load_ledger(match, live).entries]


def test_bets_round_trip_and_a_result_can_be_corrected():
    match = replace(MATCH, home="Rovers'); DROP TABLE bets; --")
    load_ledger(match).add_bets(BET)
    load_ledger(match).settle_bets(lambda bet: (2, 0))
    load_ledger(match).settle_bets(lambda bet: (3, 0))
    assert [(entry.bet, entry.final) for entry in load_ledger(match).entries] == [(BET, (3, 0))]


@pytest.mark.parametrize(
    "changes",
    [
        {"kickoff": KICKOFF + 2 * HOUR},
        {"league": "Premier League 2"},
        {"home": "Rovers Women", "away": "United Women"},
        {"home": "United", "away": "Rovers"},
        {"sport": HOCKEY},
    ],
)
def test_another_match_of_the_same_day_settles_nothing(changes):
    load_ledger().add_bets(BET)
    other = load_ledger(replace(MATCH, **changes))
    assert other.entries == ()
    other.add_bets(BET)
    other.settle_bets(lambda bet: (0, 4))
    assert [entry.final for entry in other.all_entries] == [None, (0, 4)]
    assert list_results() == [None]


@pytest.mark.parametrize(
    "changes",
    [
        {"kickoff": KICKOFF + 900},
        {"kickoff": KICKOFF - HOUR},
        {"kickoff": None},
        {"league": ""},
        {"home": "Rovers FC", "away": "Utd"},
    ],
)
def test_the_same_match_from_another_source_finds_its_bets(changes):
    load_ledger().add_bets(BET)
    ledger = load_ledger(replace(MATCH, **changes), first_tick_time=KICKOFF + 6000)
    assert [entry.bet for entry in ledger.entries] == [BET]


def test_a_kickoff_revised_past_midnight_is_the_same_match():
    load_ledger(replace(MATCH, kickoff=KICKOFF + 12 * HOUR - 60)).add_bets(BET)
    assert list_results(replace(MATCH, kickoff=KICKOFF + 12 * HOUR + 600)) == [None]


def test_a_replay_settles_only_the_open_live_bets():
    load_ledger().add_bets(BET)
    replay = load_ledger(live=False)
    assert replay.entries == ()
    replay.settle_bets(lambda bet: (2, 0))
    replay.settle_bets(lambda bet: (2, 1))
    assert list_results() == [(2, 0)]


def test_entries_follow_each_change_and_are_read_from_memory(home):
    ledger = load_ledger()
    ledger.add_bets(BET, replace(BET, risk=1.0))
    ledger.remove_entry(ledger.entries[0])
    (home / "paper-bets.sqlite").unlink()
    assert [entry.bet.risk for entry in ledger.entries] == [1.0]


def write_version_1_database(home, rows):
    """Write `rows` of (match, live, minute, time, final) with the schema and encoding of matchvol 0.1."""
    home.mkdir()
    with closing(sqlite3.connect(home / "paper-bets.sqlite")) as database, database:
        database.executescript("""
            CREATE TABLE bets (
                id INTEGER PRIMARY KEY, match TEXT NOT NULL, live INTEGER NOT NULL,
                bet TEXT NOT NULL, final TEXT
            );
            CREATE INDEX bets_by_match ON bets (match);
            PRAGMA user_version = 1;""")
        for match, live, minute, time, final in rows:
            selection = {"market": "match-odds", "pick": "draw", "line": None, "basis": None, "listed": []}
            bet = {"venue": "exchange", "bet": selection, "side": "back", "odds": 3.4, "payout": 2.28}
            bet |= {
                "risk": 10.0,
                "score": [0, 0],
                "minute": minute,
                "period": 1,
                "time": time,
                "view": "market",
            }
            database.execute(
                "INSERT INTO bets VALUES (NULL, ?, ?, ?, ?)", (match, live, json.dumps(bet), final)
            )


VERSION_1_KEY = "2025-03-22 Rovers v United"


def test_migration_keeps_every_bet_and_every_result(home):
    rows = [
        (VERSION_1_KEY, 1, 0.0, KICKOFF - HOUR, "[1,1]"),
        (VERSION_1_KEY, 1, 20.0, KICKOFF + 1200, None),
        (VERSION_1_KEY, 0, 20.0, KICKOFF + 1200, "[1,1]"),
        ("2024-01-01 City v Town", 1, 5.0, 1704110700.0, None),
    ]
    write_version_1_database(home, rows)
    assert [(entry.id, entry.bet.odds) for entry in load_ledger().entries] == [(1, 3.4), (2, 3.4)]
    for live in (True, False):
        load_ledger(live=live).settle_bets(lambda bet: (2, 1))
    assert [entry.final for entry in load_ledger().all_entries] == [(1, 1), (2, 1), (1, 1), None]
    assert list_results(live=False) == [(1, 1)]


def test_a_migrated_bet_keeps_its_profit_and_its_commission_when_edited(home):
    write_version_1_database(home, [(VERSION_1_KEY, 1, 20.0, KICKOFF + 1200, "[1,1]")])
    ledger = load_ledger()
    (entry,) = ledger.entries
    assert (entry.teams.away, compute_entry_profits(load_all_entries())) == ("United", [pytest.approx(22.8)])
    text = format_trade_text(entry.bet, MATCH.sport)
    assert text == "back draw 3.4 10 on exchange commission 5% fee 0"
    edited = parse_trade(text.replace(" 10 ", " 20 "), Tracker(MATCH).update(Tick(KICKOFF)), Options())
    ledger.replace_entry(entry, edited)
    assert compute_entry_profits(load_all_entries()) == [pytest.approx(45.6)]


def test_an_entry_that_another_process_replaced_is_not_removed():
    load_ledger().add_bets(BET)
    first, second = load_ledger(), load_ledger()
    second.remove_entry(second.entries[0])
    second.add_bets(replace(BET, risk=1.0))
    with pytest.raises(InputError, match="another process"):
        first.remove_entry(first.entries[0])
    assert [entry.bet.risk for entry in first.entries] == [1.0]


def test_migrated_bets_of_two_matches_with_one_key_are_separated(home):
    offsets = [(0.0, -HOUR), (40.0, 2400), (0.0, 5 * HOUR), (10.0, 6 * HOUR + 600)]
    write_version_1_database(home, [(VERSION_1_KEY, 1, minute, KICKOFF + at, None) for minute, at in offsets])
    load_ledger(EVENING_MATCH).settle_bets(lambda bet: (0, 3))
    assert (list_results(), list_results(EVENING_MATCH)) == ([None, None], [(0, 3), (0, 3)])


def test_a_killed_process_loses_no_stored_bet():
    script = f"from {__name__} import *\nwhile True: load_ledger().add_bets(BET); print(flush=True)"
    root = Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=root) as child:
        for _ in range(5):
            assert child.stdout.readline()
        child.kill()
        bet_count = 5 + len(child.stdout.readlines())
    assert len(load_ledger().entries) - bet_count in (0, 1)


def test_a_corrupt_database_is_reported_and_not_modified(home):
    home.mkdir()
    path = home / "paper-bets.sqlite"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"paper-bets\.sqlite"):
        Ledger(MATCH, 0, live=True).add_bets(BET)
    assert path.read_bytes() == b"not a database" * 100


def test_a_database_of_a_later_version_is_refused(home):
    load_ledger().add_bets(BET)
    with closing(sqlite3.connect(home / "paper-bets.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="schema version 99"):
        load_ledger()
