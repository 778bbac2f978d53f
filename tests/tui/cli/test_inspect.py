import json

import pytest

from tests.tui.cli.runner import run_command

TABLE = """logged,kickoff,home,away,market,selection,Quote,memo
2025-03-22 17:10,2025-03-22T16:00Z,Ajax,PSV,1X2,Ajax,2.0,a
2025-03-22 17:10,2025-03-22T16:00Z,Ajax,PSV,1X2,Draw,3.6,b
2025-03-22 17:10,2025-03-22T16:00Z,Ajax,PSV,1X2,PSV,3.9,c
2025-03-22 17:10,2025-03-22T16:00Z,Ajax,PSV,Corners,Over 9.5,1.9,d
"""
OVERRIDES = ("--column", "back=Quote", "--timezone", "Europe/Amsterdam")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "odds.csv").write_text(TABLE)
    return tmp_path / "odds.csv"


def list_lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_inspect_shows_the_format_roles_event_and_warnings(path):
    result = run_command("inspect", path, *OVERRIDES)
    lines = list_lines(result)
    assert result.exit_code == 0
    assert {
        "format odds table",
        "logged time",
        "Quote back",
        "home Ajax",
        "first 2025-03-22 16:10:00 UTC",
    } <= {*lines}
    assert "memo ignored: no role fits its name and values" in lines
    assert "'Corners' is not a supported market" in lines[-1]


def test_inspect_shows_the_columns_of_a_refused_table(path):
    result = run_command("inspect", path, *OVERRIDES[:2])
    assert result.exit_code == 1 and "--timezone" in result.stderr
    assert "logged time" in list_lines(result)


def test_inspect_lists_several_events(path):
    path.write_text(TABLE + TABLE.partition("\n")[2].replace("03-22", "11-08"))
    result = run_command("inspect", path, *OVERRIDES)
    assert result.exit_code == 0 and "2 Ajax v PSV, 2025-11-08 16:00 UTC" in list_lines(result)


def test_inspect_reads_any_source():
    assert {"format tick JSON", "away West Ham"} <= {*list_lines(run_command("inspect", "everton-west-ham"))}


@pytest.mark.parametrize("command", [("export",), ("fit", "--json")])
def test_other_commands_take_the_same_overrides(path, command):
    assert json.loads(run_command(*command, path, *OVERRIDES).stdout)["time"] == "2025-03-22T16:10:00Z"


@pytest.mark.parametrize("arguments", [("--column", "back"), ("--timezone", "Mars/Olympus")])
def test_a_malformed_override_is_a_usage_error(path, arguments):
    result = run_command("inspect", path, *arguments)
    assert result.exit_code == 2 and arguments[1] in result.stderr


@pytest.mark.parametrize("command", ["replay", "serve", "scorecard", "regress"])
def test_an_override_reaches_the_reader(path, command):
    result = run_command(command, path, "--column", "back=Preis", "--column", "lay=Quote")
    assert result.exit_code == 1 and "no column 'Preis'" in result.stderr
