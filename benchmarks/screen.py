"""The monitor in a pseudo-terminal: frames, start-up, keys, idle load and memory. Linux only."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import DATA_DIRECTORY, print_table
from benchmarks.speed import time_command

_REAL_MATCH_PATH = DATA_DIRECTORY / "inplay" / "hull-chelsea.csv.gz"
SOURCE = str(_REAL_MATCH_PATH) if _REAL_MATCH_PATH.exists() else "everton-west-ham"
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""
REPLAY_ARGUMENTS = "-c", "from matchvol.tui.cli import main; main()", "replay", SOURCE
FRAME_IDLE_SECONDS = 0.15  # a frame is complete after this long without output
MIN_PAINT_BYTES = 200  # less is a control sequence
ESCAPE, ENTER, TAB = "\x1b[27u", "\r", "\t"  # this form of Escape has no delay to tell it from a sequence


class View(NamedTuple):
    """A screen or a page. Each field is a sequence of keys."""

    open_keys: str  # the last one is timed
    own_keys: str  # that act within the view
    close_key: str = ESCAPE
    has_ticks: bool = True


VIEWS = frozendict({
    "Monitor": View("", "ojok", ""),
    "Matrix": View("1", "jlkh"),
    "Histogram": View("2", "HL"),
    "Probabilities": View("3", "zZ"),
    "Volatility": View("4", "zZ"),
    "Edges": View("5", "jk"),
    "Inspect": View(ENTER, "jk"),
    "Compare": View("Nxnc", "HL"),
    "What if": View(f"w{ENTER}", "HL", "W"),
    "Scorecard": View("r", "jk"),
    "Summary": View("u", "HL"),
    "Diagnostics": View("d", "HL"),
    "Paths": View("f", "jk"),
    "Events": View("t", "jk"),
    "Prices": View("6", f"jj{TAB}s"),
    "Help": View("?", "jk", has_ticks=False),
    "Go to": View(":", "67", has_ticks=False),
    "Alerts": View("A", TAB, has_ticks=False),
})  # fmt: skip
BOARD_VIEW = View("", "jjks")
MATCH_SIZES = frozendict({"usual": (1, 1), "10x the ticks": (10, 1), "10x the quotes": (1, 10)})


class TerminalProcess:
    """A Python process on a 160x48 pseudo-terminal."""

    def __init__(self, *arguments: str) -> None:
        self._fd, child_fd = pty.openpty()
        fcntl.ioctl(child_fd, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "OPENBLAS_NUM_THREADS": "1"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program starts from cached bytecode
        self.process = subprocess.Popen(
            [sys.executable, *arguments], stdin=child_fd, stdout=child_fd, stderr=child_fd, env=env
        )
        os.close(child_fd)

    def get_cpu_seconds(self) -> float:
        """Return the total over all threads."""
        stat_paths = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in stat_paths) / 1e9

    def get_peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def wait_for_text(self, text: str) -> None:
        output = b""
        while text.encode() not in output:
            if not select.select([self._fd], [], [], 120)[0]:
                raise TimeoutError(f"expected {text!r}, got no output for 120 s")
            output = output[-100:] + os.read(self._fd, 1 << 16)

    def drain_output(self, idle_seconds: float = FRAME_IDLE_SECONDS) -> float:
        """Read until there is no output for `idle_seconds`, and return the time of the last output."""
        last_output_time = time.perf_counter()
        while select.select([self._fd], [], [], idle_seconds)[0]:
            os.read(self._fd, 1 << 16)
            last_output_time = time.perf_counter()
        return last_output_time

    def press_keys(self, keys: str) -> tuple[float, float]:
        """Return the wall-clock seconds until the frame is complete, and the CPU seconds used."""
        start_cpu, start_time = self.get_cpu_seconds(), time.perf_counter()
        os.write(self._fd, keys.encode())
        select.select([self._fd], [], [], 5)
        return self.drain_output() - start_time, self.get_cpu_seconds() - start_cpu

    def measure_first_paint(self, key: str) -> float:
        """Return the CPU seconds until `key` is painted, without any work that follows."""
        start_cpu = self.get_cpu_seconds()
        os.write(self._fd, key.encode())
        byte_count = 0
        while byte_count < MIN_PAINT_BYTES and select.select([self._fd], [], [], 5)[0]:
            byte_count += len(os.read(self._fd, 1 << 16))
        cpu_seconds = self.get_cpu_seconds() - start_cpu
        self.drain_output(0.3)
        return cpu_seconds

    def measure_cpu_load(self, seconds: float) -> float:
        """Return the fraction of one core."""
        start_cpu, start_time = self.get_cpu_seconds(), time.perf_counter()
        while time.perf_counter() < start_time + seconds:
            self.drain_output()
        return (self.get_cpu_seconds() - start_cpu) / (time.perf_counter() - start_time)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._fd)


@contextmanager
def run_in_terminal(ready_text: str, *arguments: str) -> Generator[TerminalProcess]:
    terminal = TerminalProcess(*arguments)
    try:
        terminal.wait_for_text(ready_text)
        yield terminal
    finally:
        terminal.close()


@contextmanager
def run_scene(ready_text: str, *arguments: object, settle_seconds: float = 1.0) -> Generator[TerminalProcess]:
    with tempfile.TemporaryDirectory() as home:  # keeps the user's settings, bets and bookmarks out
        command = "-m", "benchmarks.screen_scenes", home, *map(str, arguments)
        with run_in_terminal(ready_text, *command) as terminal:
            terminal.drain_output(settle_seconds)
            yield terminal


@contextmanager
def run_replay(tick_factor: int, quote_factor: int = 1) -> Generator[TerminalProcess]:
    """Pause at minute 80. `N` and `n` move between bookmarks there and at minute 20."""
    with run_scene("END", "replay", SOURCE, tick_factor, quote_factor) as terminal:
        for keys in (" ", ":", f"20{ENTER}", "*", ":", f"80{ENTER}", "*"):
            terminal.press_keys(keys)
        terminal.drain_output(5)  # until the status message has gone
        yield terminal


class MonitorCosts(NamedTuple):
    key_wall_ms: float  # 95th percentile
    key_cpu_ms: float  # 95th percentile
    paused_load: float


def measure_monitor() -> MonitorCosts:
    with run_replay(4) as terminal:
        timings = [terminal.press_keys(key) for key in "HHLoH[H]L" * 6]
        wall, cpu = (statistics.quantiles(times, n=20)[-1] for times in zip(*timings, strict=True))
        return MonitorCosts(1e3 * wall, 1e3 * cpu, terminal.measure_cpu_load(5))


def measure_median_ms(terminal: TerminalProcess, keys: str) -> float:
    return 1e3 * statistics.median(terminal.press_keys(key)[1] for key in keys)


def format_view_costs(terminal: TerminalProcess, view: View, tick_keys: str = ",,,...") -> str:
    """Return the CPU milliseconds of the first opening, of the slowest of `view.own_keys`, and of a tick."""
    open_costs = [1e3 * terminal.measure_first_paint(key) for key in view.open_keys]
    rounds = [[1e3 * terminal.press_keys(key)[1] for key in view.own_keys] for _ in range(3)]
    costs = (
        open_costs[-1] if open_costs else None,
        max(map(statistics.median, zip(*rounds, strict=True))),
        measure_median_ms(terminal, tick_keys) if view.has_ticks else None,
    )
    return " / ".join("–" if cost is None else f"{cost:.0f}" for cost in costs)


def measure_views(tick_factor: int, quote_factor: int) -> Iterator[str]:
    with run_replay(tick_factor, quote_factor) as terminal:
        for view in VIEWS.values():
            yield format_view_costs(terminal, view)
            if view.close_key:
                terminal.press_keys(view.close_key)


def measure_lists(factor: int) -> tuple[str, str]:
    """Return the costs of the board, with 5 matches times `factor`, and of the picker, with 20 times."""
    with run_scene("END", "board", 5 * factor) as terminal:
        for keys in (" ", ":", f"60{ENTER}"):
            terminal.press_keys(keys)
        board = format_view_costs(terminal, BOARD_VIEW, tick_keys="hhhlll")
    with run_scene("Odds matrix", "picker", 20 * factor) as terminal:
        key_ms = 1e3 * statistics.median(map(terminal.measure_first_paint, "jjjkkk"))  # a preview follows
        return board, f"– / {key_ms:.0f} / –"


def compare_frames() -> tuple[float, float]:
    """Return the least CPU milliseconds of a frame and of stock widgets'. The two alternate."""
    with run_replay(4) as terminal, run_scene("ready", "stock") as stock:
        rounds = [(measure_median_ms(terminal, "Nn"), measure_median_ms(stock, "n")) for _ in range(30)]
    frame_ms, stock_ms = map(min, zip(*rounds, strict=True))
    return frame_ms, stock_ms


def measure_startup_ms(ready_text: str, *arguments: str, run_count: int = 5) -> float:
    """Return the least CPU time of `run_count` runs."""
    cpu_seconds = []
    for _ in range(run_count):
        with run_in_terminal(ready_text, *arguments) as terminal:
            cpu_seconds.append(terminal.get_cpu_seconds())
    return 1e3 * min(cpu_seconds)


def measure_seek_ratio(startup_ms: float) -> float:
    """Return the CPU time of `replay --at` to the end of play, over that of `export` plus start-up."""
    seek_ms = measure_startup_ms("Odds matrix", *REPLAY_ARGUMENTS, "--at", "90", run_count=2)
    export_ms = 1e3 * (time_command(["export", SOURCE]).cpu_seconds - time_command(["--version"]).cpu_seconds)
    return seek_ms / (export_ms + startup_ms)


def measure_live_load() -> float:
    with run_scene("Odds matrix", "live", SOURCE, settle_seconds=0) as terminal:
        terminal.measure_cpu_load(2)
        return terminal.measure_cpu_load(8)


def measure_peak_megabytes(copy_count: int) -> float:
    with run_scene("END", "replay", SOURCE, copy_count, 1) as terminal:
        return terminal.get_peak_megabytes()


def print_targets() -> None:
    costs, comparison = measure_monitor(), "install textual-plotext to compare"
    if find_spec("textual_plotext"):
        frame_ms, stock_ms = compare_frames()
        comparison = (
            f"{frame_ms:.1f} ms, {stock_ms / frame_ms:.1f}x cheaper than stock widgets ({stock_ms:.0f} ms)"
        )
    startup_ms = measure_startup_ms("Odds matrix", *REPLAY_ARGUMENTS)
    startup_ratio = startup_ms / measure_startup_ms("ready", "-c", EMPTY_APP)
    key_times = f"{costs.key_wall_ms:.0f} ms ({costs.key_cpu_ms:.0f} ms of CPU)"
    rows = [
        ("Full frame over 5,000 ticks, CPU", comparison, "15 ms; 12x"),
        ("Key to paint, 95th percentile", key_times, "30 ms"),
        ("Paused, share of a core", f"{costs.paused_load:.2%}", "0.5%"),
        (
            "Start to first frame, CPU",
            f"{startup_ms:.0f} ms, {startup_ratio:.1f}x an empty app",
            "2x at most",
        ),
        (
            "`replay --at 90`, against `export` plus start-up",
            f"{measure_seek_ratio(startup_ms):.2f}x",
            "1.2x",
        ),
        ("Live at a tick a second, share of a core", f"{measure_live_load():.1%}", "3%"),
        ("Peak memory, 1x a match's ticks", f"{measure_peak_megabytes(1):.0f} MB", "150 MB"),
        ("Peak memory, 10x a match's ticks", f"{measure_peak_megabytes(10):.0f} MB", "300 MB"),
    ]
    print_table(f"The monitor at 160x48, on {Path(SOURCE).name}", ("What", "Measured", "Target"), rows)


def print_views() -> None:
    columns = [list(measure_views(*factors)) for factors in MATCH_SIZES.values()]
    title = "CPU ms at 160x48: the first opening, to its first paint / the slowest key / a tick"
    print_table(title, ("View", *MATCH_SIZES), zip(VIEWS, *columns, strict=True))
    rows = zip(("Board of 5", "Picker of 20"), measure_lists(1), measure_lists(10), strict=True)
    print_table(title, ("View", "usual", "10x the matches"), rows)


def main() -> None:
    print_targets()
    print_views()


if __name__ == "__main__":
    main()
