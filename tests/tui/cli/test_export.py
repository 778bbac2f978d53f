import csv
import json
import signal
import subprocess
from statistics import NormalDist

import pytest

from matchvol.feeds import snapshots
from tests.tui.cli.runner import SUBPROCESS_COMMAND, run_command

RELEASED_JSON_FIELDS = """time minute period score status rates sigma_iv model market margins events edges
    reason phase inferred settling fit teams sport label provenance"""


@pytest.fixture
def table_path(tmp_path):
    rows = [f"2025-03-22T16:00:00Z,=cmd(),B,1X2,{quote}" for quote in ("1,2", "X,4", "2,4")]
    (tmp_path / "odds.csv").write_text("\n".join(["time,home,away,market,selection,odds", *rows]))
    return tmp_path / "odds.csv"


def test_json_agrees_with_the_python_api(table_path):
    record = json.loads(run_command("export", table_path).stdout)
    [snapshot] = snapshots(table_path)
    assert list(record) == [
        *RELEASED_JSON_FIELDS.split(),
        "score_certain",
        "red_cards",
        "pending_goal",
        "odds",
    ]
    assert (record["time"], record["status"]) == ("2025-03-22T16:00:00Z", "ok")
    assert record["market"] == pytest.approx({"home": 0.5, "draw": 0.25, "away": 0.25})
    assert record["rates"] == pytest.approx(snapshot.fit.forecast.rates)
    assert sum(record["margins"].values()) == pytest.approx(1, abs=1e-4)


def test_scenarios_are_the_same_in_json_and_csv(table_path):
    scenarios = json.loads(run_command("export", table_path, "--scenarios").stdout)["scenarios"]
    [row] = csv.DictReader(
        run_command("export", table_path, "--scenarios", "--format", "csv").stdout.splitlines()
    )
    assert list(scenarios) == [
        "home-goal",
        "away-goal",
        "home-red-card",
        "away-red-card",
        "quiet-5",
        "quiet-10",
    ]
    assert float(row["home_goal_home"]) == scenarios["home-goal"]["home"] > 0.65
    assert float(row["quiet_10_draw"]) == scenarios["quiet-10"]["draw"] > 0.25


def test_csv_agrees_with_json_and_escapes_formulas(table_path):
    record = json.loads(run_command("export", table_path).stdout)
    [row] = csv.DictReader(run_command("export", table_path, "--format", "csv").stdout.splitlines())
    expected = {key: record[key] for key in ("time", "minute", "period", "phase", "status", "sigma_iv")}
    expected |= {"home": "'=cmd()", "away": "B", "events": "", "edges": "", "label": "", "provenance": ""}
    expected |= {"fit_quality": record["fit"]["quality"], "quotes": record["fit"]["quotes"]}
    expected |= {f"{key}_inferred": value for key, value in record["inferred"].items()}
    expected |= {f"{key}_{side}": p for key in ("model", "market") for side, p in record[key].items()}
    for index, side in enumerate(("home", "away")):
        expected |= {f"{side}_score": record["score"][index], f"{side}_rate": record["rates"][index]}
    assert set(list(row)[: len(expected)]) == set(expected)  # the released columns come first
    expected |= {
        "match_id": "odds",
        "back_odds_home": 2.0,
        "back_odds_draw": 4.0,
        "lay_odds_home": "",
        "result": "",
    }
    assert {column: row[column] for column in expected} == {
        column: str(value) for column, value in expected.items()
    }


def test_a_missing_file_exits_with_status_1():
    result = run_command("export", "nowhere.csv")
    assert result.exit_code == 1 and "no such file" in result.stderr


def test_an_nfl_game_has_a_sigma_and_no_rates(tmp_path):
    rows = ["h2h,Chiefs,,-150", "h2h,49ers,,+150", "spreads,Chiefs,-3.5,+100", "spreads,49ers,3.5,+100"]
    game = "2025-02-09T23:30:00Z,nfl,Kansas City Chiefs,San Francisco 49ers,0,0,0"
    header = "time,sport,home,away,home_score,away_score,minute,market,selection,point,odds\n"
    (tmp_path / "nfl.csv").write_text(header + "".join(f"{game},{row}\n" for row in rows))
    record = json.loads(run_command("export", tmp_path / "nfl.csv").stdout)
    assert (record["status"], record["rates"]) == ("ok", None)
    assert record["sigma_iv"] == pytest.approx(3.5 / NormalDist().inv_cdf(0.6), rel=0.03)


@pytest.mark.parametrize("interruption", ["closed pipe", "SIGINT"])
def test_an_interrupted_export_prints_no_traceback(interruption):
    command = [*SUBPROCESS_COMMAND, "export", "everton-west-ham"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["status"] == "ok"  # the rest exceeds the pipe's buffer
        if interruption == "SIGINT":
            process.send_signal(signal.SIGINT)
            assert process.communicate()[1].strip() == b"Aborted!"
        else:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 0)
