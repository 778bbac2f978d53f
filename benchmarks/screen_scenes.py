"""The apps that the screen benchmark runs in its terminal."""

import asyncio
import gc
import os
import sys
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from textual.app import App, ComposeResult
from textual.widgets import DataTable, Sparkline, Static
lazy from textual_plotext import PlotextPlot

from matchvol import fixtures
from matchvol.feeds.directories import get_recordings_directory
from matchvol.feeds.source import Source, open_source
from matchvol.tui.app import MatchvolApp
from matchvol.tui.screens.launch import open_matches
from matchvol.tui.screens.match_picker import MatchPickerScreen
from matchvol.tui.screens.monitor import MonitorScreen
from matchvol.tui.session.manager import SessionManager, open_replay_source
from matchvol.tui.session.match_sessions import ReplayOptions, ReplaySource
from matchvol.tui.session.playback import Playback
from matchvol.tui.settings import Settings

FIXTURE_PATH = Path(fixtures.__file__).with_name("everton-west-ham.jsonl.gz")


def run_replay_scene(name: str, tick_factor: str, quote_factor: str) -> None:
    """Read each tick of `name` `tick_factor` times, with each book at `quote_factor` venues."""
    sources = [open_source(name, warn=print) for _ in range(int(tick_factor))]
    suffixes = ["", *map(str, range(1, int(quote_factor)))]
    ticks = (
        replace(tick, books=tuple(replace(b, venue=b.venue + end) for end in suffixes for b in tick.books))
        for tick in chain.from_iterable(zip(*(source.ticks for source in sources), strict=True))
    )
    show_last_ticks([ReplaySource(Source(sources[0].match, ticks, sources[0].progress), [])])


def run_board_scene(match_count: str) -> None:
    show_last_ticks([open_replay_source(str(FIXTURE_PATH)) for _ in range(int(match_count))])


def show_last_ticks(sources: list[ReplaySource]) -> None:
    manager, options = SessionManager(Settings()), ReplayOptions(start_minute=999)
    MatchvolApp(Settings(), lambda app: open_matches(app, manager, sources, options)).run()


def run_picker_scene(recording_count: str) -> None:
    get_recordings_directory().mkdir(parents=True, exist_ok=True)
    for index in range(int(recording_count)):
        FIXTURE_PATH.copy(get_recordings_directory() / f"{index}.jsonl.gz")
    MatchvolApp(Settings(), lambda app: app.push_screen(MatchPickerScreen(SessionManager(Settings())))).run()


def run_live_scene(name: str) -> None:
    source = open_source(name, warn=print)
    playback = Playback(source.match, Settings().model, live=True)

    async def append_ticks() -> None:
        for tick in source.ticks:
            playback.append_tick(tick)
            await asyncio.sleep(1)

    MatchvolApp(
        Settings(), lambda app: (app.push_screen(MonitorScreen(playback)), app.run_worker(append_ticks()))
    ).run()


def run_stock_scene() -> None:
    """Show five panels built from stock widgets, with new data at each key."""
    rng = np.random.default_rng(1)

    class StockApp(App[None]):
        CSS = "Screen { layout: grid; grid-size: 4 2; } Screen > * { height: 100%; border: round grey; }"

        def compose(self) -> ComposeResult:
            yield from (DataTable(), DataTable(), PlotextPlot(), PlotextPlot(), Static("ready"))
            yield from (Sparkline() for _ in range(3))

        def on_key(self) -> None:
            for table, shape in zip(self.query(DataTable), ((6, 6), (16, 7)), strict=True):
                table.clear(columns=True).add_columns(*map(str, range(shape[1])))
                table.add_rows(rng.random(shape).round(2).tolist())
            for sparkline in self.query(Sparkline):
                sparkline.data = rng.random(5000).tolist()
            bars, line = self.query(PlotextPlot)
            for plot in (bars, line):
                plot.plt.clear_data()
                plot.refresh()
            bars.plt.bar(list(range(-4, 5)), rng.random(9).tolist())
            line.plt.plot(rng.normal(size=5000).cumsum().tolist(), marker="braille")

    StockApp().run()


if __name__ == "__main__":
    gc.set_threshold(200_000)  # as the matchvol command does; the stock widgets get it too
    os.environ["MATCHVOL_HOME"], name, *arguments = sys.argv[1:]
    globals()[f"run_{name}_scene"](*arguments)
