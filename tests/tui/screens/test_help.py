"""Every key that a screen's help lists must work on that screen."""

import re

import pytest

from tests.feeds.fakes import Game
from tests.tui.driver import open_demo_start, run_live_app, run_replay

HELP_SIZE = (160, 120)  # shows every line, with the keys in the left column
KEY_NAMES = {
    "←": "left", "→": "right", "↑": "up", "↓": "down", "⏎": "enter", "esc": "escape", "pgup": "pageup",
    "pgdn": "pagedown", "⇧": "shift+", "^": "ctrl+",
}  # fmt: skip


def parse_help_keys(text):
    """Return the keys of each line that has them, which is one whose description starts at column 14."""
    keys = " ".join(re.findall(r"^│ (.{10})  \S", text, re.MULTILINE))
    return re.sub("|".join(map(re.escape, KEY_NAMES)), lambda found: KEY_NAMES[found[0]], keys).split()


async def press_help_keys(user, expected_keys):
    screen = user.app.screen
    keys = parse_help_keys(await user.press("?"))
    assert set(keys) >= {"%", "T", "?", "f1", "ctrl+p", "escape", "q", *expected_keys}
    await user.press("escape")
    await user.pilot.resize_terminal(80, 24)
    for key in keys:
        if key != "q":
            await user.press(key)
            await user.wait_until(lambda: "Opening…" not in user.text)
            while user.app.screen is not screen or screen.focused:
                await user.press("escape")
    assert user.app.settings.display.odds == "fractional" and user.app.theme == "light"
    await user.pilot.press("q")
    assert user.app.return_code == 0


async def test_every_key_in_the_monitor_help(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some keys save files
    async with run_replay(open_demo_start(), size=HELP_SIZE) as user:
        await press_help_keys(user, {"shift+left", "shift+tab", ",", "}", "pagedown", "S"})


async def test_every_key_in_the_dashboard_help():
    async with run_replay([open_demo_start(), open_demo_start()], size=HELP_SIZE) as user:
        await press_help_keys(user, {"s", "space", "+", "enter", "G"})


async def test_every_key_in_the_picker_help(services):
    services.add_game(Game())
    async with run_live_app(size=HELP_SIZE) as user:
        await user.wait_for_text("Ravens")
        await press_help_keys(user, {"/", "a", "3", "r", "enter"})


async def test_help_explains_every_page_and_valuation():
    async with run_replay(open_demo_start(), size=HELP_SIZE) as user:
        text = await user.press("?")
        for expected in ("Views of value (v)", "It is an opinion", "Position (p)", "Diagnostics (d)"):
            assert expected in text


@pytest.mark.parametrize("close_key", ["escape", "?"])
async def test_help_scrolls_and_closes(close_key):
    async with run_replay(open_demo_start(), size=(80, 24)) as user:
        assert "Pause or play" in await user.press("?")
        text = await user.press("end")
        assert "Events (t)" in text and "Pause or play" not in text
        assert "Odds matrix" in await user.press(close_key)
