import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from click.testing import CliRunner

from matchvol.feeds.directories import get_recordings_directory
from matchvol.feeds.live import server
from matchvol.feeds.source import open_source
from matchvol.model.tracker import Tracker
from matchvol.tui.cli.group import cli
from matchvol.tui.settings import DisplaySettings, Settings
from matchvol.tui.widgets.dialogs import MenuDialog
from tests.feeds.fakes import Game
from tests.feeds.fakes.watching import TIMEOUT_SECONDS
from tests.tui.driver import run_live_app


@contextmanager
def serve_demo(tick_count):
    """Serve the demo's first `tick_count` ticks at once, from a feed that does not finish."""
    source = open_source("everton-west-ham", warn=pytest.fail)
    feed = server.ReplayFeed(source.match, source.ticks, 1.0)
    feed._release_offsets[:] = [0.0] * tick_count + [1e9] * (len(feed.ticks) - tick_count)
    with server.ReplayServer(feed, 0) as replay_server:
        threading.Thread(target=replay_server.serve_forever, args=(0.01,), daemon=True).start()
        yield replay_server.url
        replay_server.shutdown()


async def test_each_phase_is_named(services):
    game = services.add_game(Game(minute=44))
    async with run_live_app("arsenal") as user:
        await user.wait_for_text("● LIVE", "44:", "Polymarket: ")
        assert user.playbacks[0].timeline.find_first_tick(5) is not None  # from the history
        for status, minute, expected in (("half-time", 45, "Half time"), ("extra-time", 95, "Extra time")):
            game.status, game.minute = status, minute
            await user.wait_for_text(expected)
        await user.wait_for_text("AFTER 90 MINUTES")
        game.status = "finished"
        await user.wait_for_text("Full time", "END")
        assert not user.manager.sessions.failures


async def test_a_postponement_shows(services):
    game = services.add_game(Game(status="before", kickoff=time.time() + 60))
    async with run_live_app("arsenal") as user:
        await user.wait_for_text("Pre-match")
        game.status = "postponed"
        await user.wait_for_text("Postponed")


async def test_a_cursor_moved_back_stays_while_ticks_arrive_until_end_is_pressed(services):
    game = services.add_game(Game())
    async with run_live_app("arsenal") as user:
        await user.wait_for_text("● LIVE", "30:")
        await user.press("shift+left")
        playback = user.playbacks[0]
        cursor = playback.cursor
        game.add_goal("home")
        await user.wait_until(lambda: playback.timeline[-1].state.score == (1, 0))
        await user.wait_for_text("behind", "0–0", "end now")
        assert playback.cursor == cursor
        await user.press("end")
        await user.wait_for_text("● LIVE", "1–0")


async def test_feed_and_recording_errors_fit_a_small_screen(services, home):
    home.mkdir()
    (home / "recordings").write_text("not a directory")
    services.add_game(Game(history=False))
    async with run_live_app("arsenal", size=(80, 24)) as user:
        await user.wait_for_text("can't record: File exists", "s old")
        (home / "recordings").unlink()
        await user.wait_until(lambda: "can't record" not in user.text)
        services.choose_fault = lambda request: 503 if "/books" in request.path else None
        await user.wait_for_text("s old", "retry in", "503")


async def test_quota_and_a_delayed_key_show_and_a_spent_quota_is_a_failure(services):
    services.add_game(Game(history=False))
    services.betfair.delayed = True
    async with run_live_app("arsenal", feeds=["betfair"]) as user:
        await user.wait_for_text("delayed")
    async with run_live_app("arsenal", feeds=["odds-api"]) as user:
        await user.wait_for_text("quota 19,99")
        services.odds_api.credits = 0
        await user.wait_for_text("credits are spent")
        await user.wait_until(lambda: user.manager.sessions.failures)


async def test_a_delay_applies_to_goals_and_full_time_but_not_to_the_history(services):
    game = services.add_game(Game())
    async with run_live_app("arsenal", settings=Settings(display=DisplaySettings(delay=200))) as user:
        await user.wait_for_text("LIVE -3 min", "0–0")
        game.add_goal("home").status = "finished"
        recording = user.playbacks[0].health.recording_path
        await user.wait_until(lambda: list(open_source(recording, warn=print).ticks)[-1].score == (1, 0))
        await user.press("end")
        assert 20 < user.playbacks[0].snapshot.state.clock.minute < 28
        assert "1–0" not in user.text and "full time" not in user.text.lower()


async def test_an_ambiguous_name_opens_a_menu(services):
    services.games += [Game("Leeds United", "Burnley", minute=40), Game("Newcastle United", "Fulham"), Game()]
    async with run_live_app("united", "arsenal") as user:
        await user.wait_until(lambda: isinstance(user.app.screen, MenuDialog))
        await user.press("down", "enter")
        await user.wait_for_text("Matchday", "2 of 2 in play")
        homes = {playback.timeline.match.home for playback in user.playbacks}
        assert homes == {"Arsenal FC", "Leeds United"}


async def test_a_backlog_equals_a_replay_and_its_edges_expire_with_the_feed(monkeypatch):
    source = open_source("everton-west-ham", warn=pytest.fail)
    tracker = Tracker(source.match)
    tick_count, last = next(
        (i, snapshot)
        for i, snapshot in enumerate(map(tracker.update, source.ticks), 1)
        if i > 300 and snapshot.edges
    )
    with serve_demo(tick_count) as url:
        async with run_live_app(f"{url}/?key=hunter2", size=(160, 48)) as user:
            await user.wait_until(
                lambda: user.manager.sessions and user.playbacks and user.playbacks[0].timeline
            )
            assert len(user.playbacks[0].timeline) < tick_count  # the backlog does not block the event loop
            await user.wait_until(lambda: len(user.playbacks[0].timeline) == tick_count)
            await user.wait_for_text("★ Back")
            assert user.playbacks[0].snapshot.edges == last.edges and "hunter2" not in user.text
            monkeypatch.setattr("matchvol.feeds.providers.health.MAX_FRESH_AGE_SECONDS", 0.0)
            user.playbacks[0].health.feeds[0].interval = 0.0
            await user.wait_for_text("old price")
            assert "★ Back" not in user.text


def test_each_command_explains_its_failure_without_a_terminal(services):
    services.games += [Game("Leeds United", "Burnley"), Game("Newcastle United", "Fulham")]
    for arguments, expected in (
        ([], "needs a terminal"),
        (["watch", "leeds"], "matchvol record"),
        (["watch", "united"], "Newcastle United v Fulham"),
        (["watch", "wigan"], "no match fits"),
        (["watch", f"{services.url}/nothing"], "404"),
        (["replay", "simulated", "nothing"], "no such file"),
    ):
        result = CliRunner().invoke(cli, arguments)
        assert result.exit_code == 1 and expected in result.stderr


@contextmanager
def run_in_terminal(*arguments):
    """Yield the process, its terminal's file descriptor, and a function that reads until some text."""
    pty = pytest.importorskip("pty")
    terminal, child_terminal = pty.openpty()
    code = "from matchvol.tui.cli import main; main()"
    environment = os.environ | {"COLUMNS": "120", "LINES": "30", "TERM": "xterm-256color"}
    environment.pop("PYTHONUNBUFFERED", None)  # it would hide a failed flush at exit
    process = subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        stdin=child_terminal,
        stdout=child_terminal,
        stderr=child_terminal,
        env=environment,
    )
    os.close(child_terminal)
    watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
    watchdog.start()

    def read_until(text):
        output = b""
        while text.encode() not in output:
            output += (chunk := os.read(terminal, 1 << 16))
            assert chunk, output
        return output.decode(errors="replace")

    try:
        yield process, terminal, read_until
    finally:
        watchdog.cancel()
        process.kill()
        process.wait()
        with suppress(OSError):
            os.close(terminal)


@pytest.mark.parametrize("stop_method", ["ctrl+c", "terminate", "hang up"])
def test_a_watch_ends_cleanly_and_keeps_its_ticks(stop_method):
    with serve_demo(20) as url, run_in_terminal("watch", url) as (process, terminal, read_until):
        read_until("quotes")
        if stop_method == "hang up":
            os.close(terminal)
            process.send_signal(signal.SIGHUP)
        else:
            os.write(terminal, b"\x03") if stop_method == "ctrl+c" else process.terminate()
            assert "\x1b[?1049l" in read_until("Recorded in")  # leaves the alternate screen
        assert process.wait() == 0
    [path] = get_recordings_directory().glob("[!.]*")
    assert len(list(open_source(path, warn=pytest.fail).ticks)) == 20


def test_a_failed_feed_gives_status_1(services):
    services.add_game(Game())
    services.odds_api.credits = 0
    with run_in_terminal("watch", "arsenal", "--feed", "odds-api") as (process, terminal, read_until):
        read_until("credits are spent")
        os.write(terminal, b"q")
        read_until("Error: The Odds API's credits are spent")
        assert process.wait() == 1
