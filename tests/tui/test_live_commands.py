import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from matchvol.feeds.source import open_source
from matchvol.feeds.storage.recorder import Recorder, get_recording_path
from matchvol.model.fitting.result import Status
from matchvol.model.ticks import Match, Phase
from matchvol.model.tracker import Tracker
from tests.feeds.fakes import KEYS, Game
from tests.feeds.fakes.polymarket import SERIES_IDS
from tests.feeds.fakes.watching import services  # noqa: F401
from tests.tui.cli.runner import SUBPROCESS_COMMAND, run_command

# ruff: noqa: F811

TABLE = "time,home,away,market,selection,back\n" + "".join(
    f"2024-01-01T15:00:{second}Z,Rovers,Town,1X2,{name},2.9\n" for second in (10, 20, 30) for name in "1X2"
)


def spawn_command(*arguments):
    command = [*SUBPROCESS_COMMAND, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def read_ticks(path):
    return list(open_source(path.strip(), warn=pytest.fail).ticks)


def test_matches_lists_by_league_in_local_time(services, monkeypatch):
    game = services.add_game(Game(minute=67)).add_goal("home")
    services.add_game(Game("Evil\x1b[2J FC", "Getafe CF", "lal", status="before"))
    monkeypatch.setenv("TZ", "EST5")
    with spawn_command("matches") as process:
        lines = process.stdout.read().splitlines()
    local_time = time.strftime("%a %d %b %H:%M", time.gmtime(game.kickoff - 5 * 3600))
    assert lines[:2] == ["Premier League", f"  {local_time}  Arsenal FC v Chelsea FC  1-0 67'"]
    assert lines[3] == "La Liga" and lines[4].endswith("Evil FC v Getafe CF")


def test_matches_can_be_searched_and_printed_as_json(services):
    services.games += [Game(), Game("Fulham FC", "Everton FC")]
    [listing] = json.loads(run_command("matches", "everton", "--league", "Premier League", "--json").stdout)
    assert (listing["home"], listing["stage"], listing["score"]) == ("Fulham FC", "live", [0, 0])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["matches", "--feed", "kalshi"], 2, "the feeds are polymarket"),
        (["matches", "--league", "moon"], 1, "no league called 'moon'"),
        (["matches", "--days", "nan"], 2, "--days"),
        (["record"], 2, "MATCH"),
        (["record", "zzz"], 1, "no match fits"),
        (["download", "arsenal"], 1, "has not finished"),
        (["serve", "nothing.csv"], 1, "no such file"),
    ],
)
def test_invalid_input_gives_an_error_message(services, arguments, status, message):
    services.add_game(Game())
    result = run_command(*arguments)
    assert (result.exit_code, result.stdout) == (status, "") and message in result.stderr


def test_a_download_replays_with_its_goals(services):
    game = services.add_game(Game(status="finished", minute=90)).add_goal("away", 20.5).add_goal("home", 75.5)
    services.add_game(Game("Arsenal FC", "Fulham FC", status="finished", kickoff=game.kickoff - 86400))
    services.inject_faults("/prices-history", 500, "cut")
    result = run_command("download", "arsenal")
    source = open_source(result.stdout.strip(), warn=pytest.fail)
    snapshots = list(map(Tracker(source.match).update, source.ticks))

    assert source.match.away == "Chelsea FC" and "Rebuilt from Polymarket" in source.match.provenance
    assert [(e.team, e.minute) for s in snapshots for e in s.events] == [("away", 20.5), ("home", 75.5)]
    assert (snapshots[-1].status, snapshots[-1].state.score) == (Status.FINISHED, (1, 1))
    assert sum(snapshot.status is Status.OK for snapshot in snapshots) > 110


def test_download_requires_prices_but_not_espn(services):
    game = services.add_game(Game(status="finished", on_espn=False))
    result = run_command("download", "arsenal")
    assert "will be inferred" in result.stderr and read_ticks(result.stdout)[-1].phase is Phase.FULL_TIME
    assert "already exists" in run_command("download", "arsenal", "-o", result.stdout.strip()).stderr
    game.history = False
    assert "no price history" in run_command("download", "arsenal").stderr


def test_record_stores_every_served_tick(tmp_path):
    (table := tmp_path / "odds.csv").write_text(TABLE)
    with spawn_command("serve", str(table), "--port", "0", "--speed", "100") as server:
        try:
            url = server.stdout.readline().strip()
            result = run_command("record", url)
            assert (
                "try another --port"
                in run_command("serve", str(table), "--port", url.rpartition(":")[2]).stderr
            )
            assert "3 of Rovers v Town" in run_command("doctor", url).stdout
        finally:
            server.terminate()
    assert result.exit_code == 0 and "3 ticks" in result.stderr
    assert read_ticks(result.stdout) == read_ticks(str(table))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_record_stops_cleanly(services, number):
    services.add_game(Game(history=False)).add_goal("home")
    with spawn_command("record", "arsenal") as recorder:
        path = recorder.stdout.readline()
        while "1-0" not in (line := recorder.stderr.readline()):
            assert line
        recorder.send_signal(number)
        assert recorder.wait(30) == 0 and "Traceback" not in recorder.stderr.read()
    assert read_ticks(path)[-1].score == (1, 0)


def test_record_fails_if_another_process_is_recording(services):
    game = services.add_game(Game())
    match = Match(game.home, game.away, kickoff=game.kickoff)
    with Recorder(get_recording_path(match), match):
        result = run_command("record", "arsenal")
    assert result.exit_code == 1 and "already recording" in result.stderr


def test_record_fails_on_an_exhausted_quota_and_leaves_no_empty_recording(services):
    services.add_game(Game())
    services.odds_api.credits = 0
    result = run_command("record", "arsenal", "--feed", "odds-api")
    assert result.exit_code == 1 and "credits are spent" in result.stderr
    assert not Path(result.stdout.strip()).exists()


def test_doctor_shows_which_step_fails(services, monkeypatch):
    services.add_game(Game())
    services.inject_faults("/books", "html")
    monkeypatch.setenv("MATCHVOL_API_FOOTBALL_KEY", "")
    monkeypatch.delenv("API_FOOTBALL_KEY", raising=False)
    result = run_command("doctor")
    steps = [line.split()[:2] for line in result.stdout.splitlines() if line.startswith(" ")]
    assert [step for step in steps if step[0] != "ok"] == [["failed", "prices"], ["skipped", "account"]]
    assert result.exit_code == 1 and "Polymarket failed" in result.stderr and "19,997 left" in result.stdout
    assert not any(key in result.output for key in KEYS.values())
    assert run_command("doctor", "--feed", "polymarket").exit_code == 0


@pytest.mark.parametrize(("version", "responses"), [("v3", {}), ("v1", {"/books": [{"renamed_id": "1"}]})])
def test_doctor_reports_a_response_without_a_usable_market(services, version, responses):
    services.add_game(Game(version=version))
    services.canned_responses |= responses
    result = run_command("doctor", "--feed", "polymarket")
    assert result.exit_code == 1 and "no usable market for Arsenal FC v Chelsea FC" in result.stdout


def test_a_failed_history_request_fails_download_and_doctor(services, home):
    services.games += [Game(), Game("Brighton & Hove Albion FC", "Fulham FC", status="finished")]
    services.choose_fault = lambda request: 400 if "prices-history" in request.path else None
    download, doctor = run_command("download", "brighton"), run_command("doctor", "--feed", "polymarket")
    assert (download.exit_code, doctor.exit_code, list(home.rglob("*.gz"))) == (1, 1, [])
    assert "could not fetch the price history" in download.stderr and "answered 400" in download.stderr
    assert ["failed", "history"] in [line.split()[:2] for line in doctor.stdout.splitlines()]


def test_download_does_not_retry_an_espn_403(services):
    services.add_game(Game(status="finished", minute=90))
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    result = run_command("download", "arsenal")
    assert result.exit_code == 0 and len(read_ticks(result.stdout)) > 100
    assert "ESPN answered 403 Forbidden; the score and clock will be inferred" in result.stderr
    assert "retrying" not in result.stderr and len(services.get_requests("/espn")) <= 4


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_every_command_works_while_one_league_fails(services, home, version):
    game = services.add_game(Game(minute=67, version=version)).add_goal("home", 12)
    finished = Game("Brighton & Hove Albion FC", "Fulham FC", status="finished", minute=90, version=version)
    services.add_game(finished).add_goal("away", 50.5)
    services.choose_fault = lambda request: (
        400 if request.query.get("series_id") == SERIES_IDS["lal"] or "esp.1" in request.path else None
    )
    matches, download = run_command("matches"), run_command("download", "brighton")
    doctor = run_command("doctor", "--feed", "polymarket", "--feed", "espn")
    assert (matches.exit_code, download.exit_code, doctor.exit_code) == (0, 0, 0)
    assert "1-0 67'" in matches.stdout and read_ticks(download.stdout)[-1].score == (0, 1)
    assert all("could not list La Liga" in result.stderr for result in (matches, download))
    assert doctor.stdout.count("could not list La Liga") == 2

    (home / "settings.toml").write_text("[feeds]\npoll_seconds = 1\n")
    with spawn_command("record", "arsenal") as recorder:
        while "1-0" not in (line := recorder.stderr.readline()):
            assert line
        game.status, game.minute = "finished", 90
        assert recorder.wait(30) == 0 and "full time" in recorder.stderr.read()
        source = open_source(recorder.stdout.read().strip(), warn=pytest.fail)
    snapshots = list(map(Tracker(source.match).update, source.ticks))
    assert {snapshot.status for snapshot in snapshots[:-1]} == {Status.OK} and len(snapshots) > 60
    assert (snapshots[-1].status, snapshots[-1].state.score) == (Status.FINISHED, (1, 0))


def test_record_reports_the_path_and_the_ticks_that_a_full_disk_loses(services, tmp_path):
    ticks = [{"time": 1e9 + second, "minute": second / 60} for second in range(200)]
    services.canned_responses["/mine"] = {"ticks": [*ticks, {"score": "x"}], "finished": True}
    result = subprocess.run(
        [*SUBPROCESS_COMMAND, "record", f"{services.url}/mine", "-o", path := tmp_path / "match.gz"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
    )
    count, last_line = len(read_ticks(str(path))), result.stderr.splitlines()[-1]
    assert result.returncode == 1 and f", {count} ticks; dropped 1 invalid tick" in result.stderr
    assert str(path) in last_line and f"{200 - count} ticks lost" in last_line
