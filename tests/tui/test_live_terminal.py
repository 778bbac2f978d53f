"""`matchvol watch` in a real terminal, against the fakes."""

import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from matchvol.feeds import snapshots
from matchvol.model.fitting.result import Status
from matchvol.model.ticks import Phase
from tests.feeds.fakes import Game
from tests.feeds.fakes.watching import TIMEOUT_SECONDS, services  # noqa: F401
from tests.tui.cli.runner import SUBPROCESS_COMMAND

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class TmuxSession:
    """A tmux server of its own, which inherits the test's environment."""

    def __init__(self, directory):
        self._directory = directory

    def run_command(self, *arguments):
        command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        return subprocess.check_output(command, cwd=self._directory, encoding="utf-8")

    def wait_for_text(self, *texts):
        deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
        while not all(text in (screen := self.run_command("capture-pane", "-p")) for text in texts):
            assert time.monotonic() < deadline, f"expected {texts} on the screen:\n{screen}"
            time.sleep(0.2)


@contextmanager
def start_watch(home):
    home.mkdir()
    (home / "settings.toml").write_text("[feeds]\npoll_seconds = 1\n")
    command = [*SUBPROCESS_COMMAND, "watch", "arsenal"]
    session = TmuxSession(home)
    script = f"{shlex.join(command)}; echo exit status $?; read line"
    session.run_command("new-session", "-d", "-x", "160", "-y", "48", "sh", "-c", script)
    try:
        yield session
    finally:
        session.run_command("kill-server")


def test_watch_fits_every_tick_with_the_score_and_clock_from_espn(services, home):
    game = services.add_game(Game(minute=67, version="v2")).add_goal("home", 12)
    with start_watch(home) as session:
        session.wait_for_text("Arsenal", "1–0", "67:", "Odds matrix", "Polymarket: ", "ESPN: ")
        game.add_goal("away")
        session.wait_for_text("1–1")
        session.run_command("send-keys", "q")
        session.wait_for_text("Recorded in", "exit status 0")
    [path] = (home / "recordings").glob("*.gz")
    results = list(snapshots(path))
    assert len(results) > 60 and {snapshot.status for snapshot in results} == {Status.OK}
    in_play = [snapshot.state for snapshot in results if snapshot.state.clock.phase is not Phase.BEFORE]
    assert in_play and not any(state.is_score_inferred for state in in_play)
    assert (results[-1].state.score, results[-1].state.clock.minute) == ((1, 1), pytest.approx(67.5, abs=0.5))


def test_watch_shows_prices_and_says_that_the_score_is_inferred_after_an_espn_403(services, home):
    services.add_game(Game(minute=20))
    services.choose_fault = lambda request: 403 if "/espn" in request.path else None
    with start_watch(home) as session:
        session.wait_for_text("Odds matrix", "ESPN: score inferred", "403")
