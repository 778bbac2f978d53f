"""Compares whole screens with the files in snapshots/. To update those, run with UPDATE_SCREENS=1."""

import os
from pathlib import Path

import pytest

from tests.tui.driver import run_live_app, run_replay

SIZES = ((40, 12), (80, 24), (120, 36), (160, 48), (240, 70))


def assert_snapshot(name, actual):
    path = Path(__file__).with_name("snapshots") / name
    if os.environ.get("UPDATE_SCREENS"):
        path.write_text(actual, encoding="utf-8")
    assert actual == path.read_text(encoding="utf-8")


async def test_the_demo_at_each_size_and_in_each_theme():
    async with run_replay(minute=36) as user:
        for width, height in SIZES:
            await user.pilot.resize_terminal(width, height)
            assert_snapshot(f"demo-{width}x{height}.txt", await user.press())
            assert "Reconstructed" in user.text
        await user.pilot.resize_terminal(80, 24)
        for theme in ("dark", "light"):
            await user.press()
            assert_snapshot(f"demo-{theme}.svg", user.app.export_screenshot())
            await user.press("T")
        for name, keys in (("inspect", ["enter"]), ("matrix", "1l"), ("compare", "x[[c")):
            assert_snapshot(f"demo-{name}.txt", await user.press(*keys))
        assert_snapshot("demo-full-time.txt", await user.press("escape", "end"))


@pytest.mark.parametrize("name", ["simulated", "super-bowl-xlvii"])
async def test_the_other_fixtures(name):
    async with run_replay(name, minute=35) as user:
        assert_snapshot(f"{name}.txt", user.text)


async def test_the_picker():
    async with run_live_app(size=(120, 36)) as user:
        await user.wait_for_text("Everton v West Ham", "Reconstructed: real goals", "None yet")
        await user.wait_for_text("Odds matrix")
        assert_snapshot("picker.txt", user.text)


async def test_the_dashboard():
    async with run_replay(["everton-west-ham", "super-bowl-xlvii"], minute=36) as user:
        await user.wait_for_text("2 of 2 in play")
        assert_snapshot("dashboard.txt", await user.press("down"))
