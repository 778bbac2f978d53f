"""Drives the app as a user would: it presses keys and reads the screen."""

import asyncio
import time
from contextlib import asynccontextmanager
from itertools import islice

import pytest

from matchvol.feeds.source import Source, open_source
from matchvol.tui.app import MatchvolApp
from matchvol.tui.cli.watch import prepare_watch
from matchvol.tui.screens.launch import open_matches
from matchvol.tui.screens.match_picker import MatchPickerScreen
from matchvol.tui.screens.monitor import MonitorScreen
from matchvol.tui.session.manager import SessionManager, open_replay_source
from matchvol.tui.session.match_sessions import ReplayOptions, ReplaySource
from matchvol.tui.settings import Settings
from tests.feeds.fakes.watching import TIMEOUT_SECONDS

DEMO = "everton-west-ham"


class Driver:
    def __init__(self, pilot, manager):
        self.pilot, self.app, self.manager = pilot, pilot.app, manager

    @property
    def monitor(self):
        return next(screen for screen in self.app.screen_stack if isinstance(screen, MonitorScreen))

    @property
    def playback(self):
        return self.monitor.playback

    @property
    def playbacks(self):
        return self.manager.sessions.playbacks

    @property
    def text(self):
        """What the terminal shows. Textual has no public method that returns it as text."""
        with self.app._context():
            return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def header(self):
        return self.text.splitlines()[0]

    @property
    def footer(self):
        return self.text.splitlines()[-1]

    def find_line(self, text):
        return next((line for line in self.text.splitlines() if text in line), "")

    def sort_by_position(self, *texts):
        return sorted(texts, key=self.text.index)

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()
        return self.text

    async def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail(f"the condition is still false after {TIMEOUT_SECONDS} s:\n{self.text}")
            await asyncio.sleep(0.01)

    async def wait_for_text(self, *texts):
        await self.wait_until(lambda: all(map(self.text.__contains__, texts)))


@asynccontextmanager
async def run_app(start, size=(120, 36), settings=None, manager=None):
    async with MatchvolApp(settings or Settings(), start).run_test(size=size) as pilot:
        await pilot.pause()
        yield Driver(pilot, manager)


@asynccontextmanager
async def run_replay(source=DEMO, minute=0.0, size=(120, 36), settings=None):
    """Replay `source`, or a list of sources on the dashboard: paused, and with every tick read."""
    sources = [
        open_replay_source(each) if isinstance(each, str) else ReplaySource(each, [])
        for each in (source if isinstance(source, list) else [source])
    ]
    manager, options = SessionManager(Settings()), ReplayOptions(start_minute=minute, paused=True)
    async with run_app(
        lambda app: open_matches(app, manager, sources, options), size, settings, manager
    ) as user:
        await user.wait_until(lambda: not user.app.workers)
        await user.press()
        yield user


@asynccontextmanager
async def run_live_app(*names, feeds=(), settings=None, size=(100, 30)):
    """Run `matchvol watch NAMES`, or without `names` the picker."""
    async with SessionManager(settings or Settings(), feeds) as manager:
        start = await prepare_watch(names, manager) if names else None
        start = start or (lambda app: app.push_screen(MatchPickerScreen(manager)))
        async with MatchvolApp(settings or Settings(), start).run_test(size=size) as pilot:
            yield Driver(pilot, manager)


def open_demo_start(tick_count=60, match=None, error=None):
    """Return a source with the demo's first `tick_count` ticks, which then raises `error` if given."""
    source = open_source(DEMO, warn=pytest.fail)

    def generate_ticks():
        yield from islice(source.ticks, tick_count)
        if error:
            raise error

    return Source(match or source.match, generate_ticks(), source.progress)
