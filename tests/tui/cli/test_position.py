import csv
import io
import json

import pytest

from matchvol.feeds.storage.ledger import Ledger
from matchvol.model.bets import DRAW
from matchvol.model.ticks import Match
from matchvol.model.trading.position import Placement, build_trade
from tests.tui.cli.runner import read_json_output, run_command

BET = "--bet", "back draw 3.4 50"


def test_the_documented_example(tmp_path):
    path = tmp_path / "odds.csv"
    path.write_text("venue,market,selection,back,lay\nexchange,Match Odds,Draw,1.98,2.0\n")
    record = read_json_output("position", str(path), *BET, "--commission", "0")
    assert [record[key] for key in ("fair_value", "cash_out", "worst_case", "scenarios")] == [
        None,
        35,
        -50,
        None,
    ]
    expected = {"venue": "exchange", "market": "match-odds", "selection": "draw", "side": "lay"}
    assert record["hedges"][0].items() >= (expected | {"odds": 2, "stake": 85, "liability": 85}).items()
    assert "+35.00" in run_command("position", str(path), *BET, "--commission", "0").stdout


def test_values_agree_with_the_exported_probabilities():
    record = read_json_output("position", "everton-west-ham", *BET, "--at", "10")
    lines = run_command("export", "everton-west-ham", "--scenarios").stdout.splitlines()
    snapshot = next(each for each in map(json.loads, lines) if each["minute"] >= 10)
    assert record["fair_value"] == pytest.approx(170 * snapshot["model"]["draw"] - 50, abs=0.01)
    expected = {name: 170 * result["draw"] - 50 for name, result in snapshot["scenarios"].items()}
    assert record["scenarios"] == pytest.approx(expected, abs=0.01)


def test_the_last_tick_settles_the_position():
    record = read_json_output("position", "super-bowl-xlvii", "--bet", "back Ravens +160 100")
    assert [record[key] for key in ("fair_value", "cash_out", "worst_case", "hedges")] == [160, 160, 160, []]


def test_a_bad_bet_is_an_input_error():
    result = run_command("position", "everton-west-ham", "--bet", "back Chelsea 2 5", "--at", "0")
    assert result.exit_code == 1
    assert "unknown selection 'Chelsea'" in result.stderr


def test_the_ledger_lists_open_and_settled_bets_with_netted_commission():
    assert "No bets" in run_command("ledger").stdout
    placement = Placement((0, 0), 1.0, 1, 1742644800.0)
    back, lay = (
        build_trade("=betfair", DRAW, side, odds, stake, placement, commission=0.05)
        for side, odds, stake in (("back", 3.4, 50), ("lay", 2.0, 85))
    )
    settled = Ledger(Match("Rovers", "United"), placement.time, live=True)
    settled.add_bets(back, lay)
    settled.settle_bets(lambda bet: (1, 1))
    Ledger(Match("City", "Town"), placement.time, live=False).add_bets(back)
    rows = list(csv.DictReader(io.StringIO(run_command("ledger", "--csv").stdout)))
    assert [(row["kind"], row["status"], row["profit"], row["venue"]) for row in rows] == [
        ("live", "settled", "114.0", "'=betfair"),
        ("live", "settled", "-80.75", "'=betfair"),
        ("replay", "open", "", "'=betfair"),
    ]
    assert "Live bets: 0 open, 2 settled, profit +33.25" in run_command("ledger").stdout
