import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from matchvol.feeds import read_events, read_quotes, read_snapshots
from matchvol.model.errors import InputError
from tests.match_tables import write_match_table
from tests.tui.cli.runner import SUBPROCESS_COMMAND, run_command

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture
def directory(tmp_path):
    write_match_table(tmp_path / "matches" / "first.csv")
    write_match_table(tmp_path / "matches" / "second.csv", "Town", "City", ((), (50, 70)), is_finished=False)
    return tmp_path / "matches"


def test_snapshots_agree_with_the_csv_and_the_json(directory):
    frame = read_snapshots(directory)
    text = run_command("export", directory, "--format", "csv").stdout
    table = pd.read_csv(io.StringIO(text), parse_dates=["time"]).astype(frame.dtypes.to_dict())
    pd.testing.assert_frame_equal(frame, table.fillna({"events": "", "edges": ""})[frame.columns])
    assert set(table) == set(frame) and str(frame["time"].dt.tz) == "UTC"
    records = list(map(json.loads, run_command("export", directory).stdout.splitlines()))
    assert [record["match_id"] for record in records] == frame["match_id"].tolist()
    assert [record["sigma_iv"] or 0 for record in records] == frame["sigma_iv"].fillna(0).tolist()


def test_only_a_finished_match_has_a_result(directory):
    outcomes = read_snapshots(directory).set_index("match_id")[
        ["final_home_score", "final_away_score", "result"]
    ]
    assert outcomes.loc["first"].drop_duplicates().to_numpy().tolist() == [[1, 0, "home"]]
    assert outcomes.loc["second"].isna().all(axis=None)


def test_quotes_and_odds_are_those_of_the_file(directory):
    expected = pd.read_csv(directory / "second.csv")
    quotes, snapshots = read_quotes(directory / "second.csv"), read_snapshots(directory / "second.csv")
    assert quotes["back"].tolist() == expected["odds"].tolist()
    assert quotes["time"].tolist() == pd.to_datetime(expected["time"], unit="s", utc=True).tolist()
    assert snapshots["back_odds_draw"][:20].tolist() == expected["odds"][1:60:3].tolist()


def test_odds_are_the_best_of_all_open_venues(tmp_path):
    prices = {
        "a,OPEN": ((2.0, 2.1), (3.9, 4.2), (4.0, 4.1)),
        "b,OPEN": ((2.02, 2.2), (3.8, 4.0), (3.9, 4.3)),
        "c,SUSPENDED": ((9, 10),) * 3,
    }
    rows = [
        f"{venue},1X2,{pick},{back},{lay}"
        for venue, book in prices.items()
        for pick, (back, lay) in zip("1X2", book, strict=True)
    ]
    (tmp_path / "odds.csv").write_text("\n".join(["venue,status,market,selection,back,lay", *rows]))
    frame = read_snapshots(tmp_path / "odds.csv")
    assert frame.filter(regex="^(back|lay)_odds").to_numpy().tolist() == [[2.02, 3.9, 4.0, 2.1, 4.0, 4.1]]
    assert frame["time"].isna().all() and str(frame["time"].dt.tz) == "UTC"


def test_events_keep_their_types_when_there_are_none(directory):
    events = read_events(directory)
    assert events[["match_id", "kind", "team", "minute"]].to_numpy().tolist() == [
        ["first", "goal", "home", 21], ["second", "goal", "away", 51], ["second", "goal", "away", 72]
    ]  # fmt: skip
    empty = read_events(write_match_table(directory / "goalless.csv", goal_minutes=((), ())))
    assert empty.empty and empty.dtypes.equals(events.dtypes)


def test_an_unreadable_file_is_named_and_the_others_are_read(directory):
    (directory / "notes.txt").write_text("a fine match")
    with pytest.warns(UserWarning) as caught:
        frame = read_quotes([directory, "absent.csv"])
    assert set(frame["match_id"]) == {"first", "second"}
    assert [
        name in str(each.message) for name, each in zip(("notes.txt", "absent.csv"), caught, strict=True)
    ] == [True, True]
    with pytest.raises(InputError, match="no such file"):
        read_quotes("absent.csv")
    with pytest.raises(InputError, match="found none"):
        read_quotes([])


def test_match_ids_are_distinct_for_equal_names_and_for_the_events_of_a_file(directory, tmp_path):
    other = write_match_table(tmp_path / "other" / "first.csv")
    assert set(read_quotes([directory, other])["match_id"]) == {
        str(directory / "first.csv"),
        "second",
        str(other),
    }
    both = tmp_path / "both.csv"
    both.write_text(other.read_text() + (directory / "second.csv").read_text().partition("\n")[2])
    assert set(read_quotes(both)["match_id"]) == {"both#1", "both#2"}


@pytest.mark.filterwarnings("error")
def test_an_event_name_selects_among_several_sources(directory):
    assert set(read_quotes([directory, "simulated"], event="town")["match_id"]) == {"second"}


def test_workers_follow_the_working_directory_and_changed_files(tmp_path, monkeypatch):
    for index, team in enumerate(("Town", "City", "Albion")):
        for name in ("a.csv", "b.csv"):
            write_match_table(tmp_path / str(index // 2) / name, team)
        monkeypatch.chdir(tmp_path / str(index // 2))
        assert set(read_events(["a.csv", "b.csv"])["home"]) == {team}


@pytest.mark.parametrize("is_file", [True, False])
def test_a_script_needs_no_main_guard(directory, tmp_path, is_file):
    """A script on stdin has no main file, like a notebook."""
    script = f"from matchvol.feeds import *\nprint('start')\nprint(len(read_snapshots({str(directory)!r})))"
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, tmp_path / "script.py" if is_file else "-"]
    assert subprocess.check_output(command, input=script, text=True, timeout=100).split() == ["start", "61"]


def test_a_closed_pipe_ends_an_export_of_many_matches_quietly(directory):
    command = [*SUBPROCESS_COMMAND, "export", "super-bowl-xlvii", "simulated", directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["match_id"] == "super-bowl-xlvii"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_without_pandas_the_error_names_the_extra(directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"pip install '\.\[analysis\]'"):
        read_snapshots(directory)


@pytest.mark.parametrize(
    ("heading", "read"), [("Snapshot", read_snapshots), ("Quote", read_quotes), ("Event", read_events)]
)
def test_every_column_is_documented(directory, heading, read):
    section = (
        (DOCS / "output.md").read_text("utf-8").partition(f"### {heading} columns")[2].partition("\n#")[0]
    )
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", section, re.MULTILINE)))
    assert sorted(documented) == sorted(read(directory / "first.csv"))


def test_every_example_for_analysts_runs_and_prints_what_the_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "analysis.md").read_text("utf-8"), re.DOTALL)
    assert {language for language, _ in blocks} == {"python", "text", "sh"}
    namespace = {}
    for language, code in blocks:
        if language == "python":
            exec(code, namespace)
        elif language == "text":
            assert capsys.readouterr().out.split() == code.split()
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line.partition(">")[0])
            assert (program, run_command(*arguments).exit_code) == ("matchvol", 0)
    assert {path.suffix for path in tmp_path.iterdir()} >= {".png", ".pdf", ".svg"}


def test_results_agree_with_the_true_scores_of_real_matches(shared):
    directory = shared / "data" / "inplay-2026" / "polymarket"
    truth = json.loads((directory / "truth.json").read_text("utf-8"))
    frame = (
        read_snapshots([directory / name for name in truth])
        .groupby("match_id")[["final_home_score", "final_away_score"]]
        .last()
        .dropna()
    )
    assert len(frame) >= 20
    assert frame.to_numpy().tolist() == [truth[f"{match_id}.csv.gz"]["final"] for match_id in frame.index]
