import csv
import json
import random
import re
from itertools import islice

import msgspec
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from matchvol.feeds.providers.health import FeedHealth, WatchHealth
from matchvol.model.errors import InputError
from matchvol.model.options import Options
from matchvol.model.ticks import Match
from matchvol.tui.cli.group import cli
from matchvol.tui.screens.monitor import MonitorScreen
from matchvol.tui.session.playback import Playback
from matchvol.tui.settings import DisplaySettings, Settings
from matchvol.tui.widgets.dialogs import MenuDialog
from tests.tui.driver import DEMO, open_demo_start, run_app, run_replay

PANEL_TITLES = ("Odds matrix", "Score difference", "Win / draw / lose", "Implied volatility", "Edges")


async def test_keys_move_through_the_match():
    async with run_replay(size=(80, 24)) as user:
        assert all(title in user.text for title in PANEL_TITLES)
        assert "0–0" in user.header
        kickoff_index = user.playback.cursor
        await user.press("right", "l", "left")
        assert user.playback.cursor == kickoff_index + 1
        await user.press("home", "shift+right", "L")
        assert user.playback.snapshot.state.clock.minute == pytest.approx(2, abs=0.3)
        await user.press("]")
        assert "1–0" in user.header
        await user.press("]")
        assert "▮ Everton 34'" in user.header
        await user.press("[", "comma")
        assert "0–0" in user.header
        await user.press(":", *"67:30", "enter")
        assert user.playback.snapshot.state.clock.minute == pytest.approx(67.5, abs=0.3)
        await user.press("end")
        assert "2–3" in user.header
        assert "Table 1\n" in await user.press("home", "home")

        await user.press("e")
        assert user.playback.snapshot.edges
        assert "★" in user.text
        assert "Swing 1 of 5" in await user.press("s")
        bookmark_index = user.playback.cursor
        await user.press("*", "home", "n")
        assert user.playback.cursor == bookmark_index


async def test_space_plays_and_plus_raises_the_speed():
    async with run_replay(open_demo_start()) as user:
        await user.press(*"++++", "space")
        await user.wait_for_text("END")
        assert user.playback.is_at_end and user.playback.speed == 600


async def test_pages_show_the_snapshot_at_the_cursor():
    async with run_replay(minute=12) as user:
        before = user.playback.snapshot.fit.forecast
        text = await user.press("enter")
        assert f"{before.rates[0] / user.playback.snapshot.state.clock.remaining_share:.3f}" in text
        assert "Residual" in text
        text = await user.press("escape", "x", "L", "L", "L", "c")
        change = user.playback.snapshot.fit.forecast.compute_result().home - before.compute_result().home
        assert change > 0.1
        assert f"{100 * change:+.1f}" in text
        text = await user.press("1", "right", "j")
        assert "2-1 fair" in text
        assert "Bookmaker" in text
        assert "Edges" not in text
        assert "Pause or play" in await user.press("?")
        assert "Edges" in await user.press("escape", "escape")


async def test_the_matrix_layer_and_the_odds_style_cycle():
    async with run_replay(open_demo_start()) as user:
        await user.press("home")  # the paper's Table 1, where 0-0 is 11/1
        assert "▸12.0" in user.text
        assert "▸11/1" in await user.press("%")
        assert "▸+1100" in await user.press("%")
        forecast = user.playback.snapshot.fit.forecast
        goalless = forecast.probabilities[(forecast.home == 0) & (forecast.away == 0)].sum()
        assert f"▸{goalless:.1%}" in await user.press("o", "o")


async def test_arrow_keys_select_an_edge():
    async with run_replay(open_demo_start()) as user:
        await user.press("down", "down")
        assert user.monitor.grid.edges.get_selected_edge(user.monitor.view) == user.monitor.view.edges[2]


async def test_the_mouse_moves_the_cursor():
    async with run_replay() as user:
        await user.pilot.click(offset=(90, 33))
        assert 65 < user.playback.snapshot.state.clock.minute < 73


async def test_saving_and_copying(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_replay(open_demo_start(match=Match("../a/b", "=c"))) as user:
        await user.press(*"JJCSy")
        sigma = user.playback.snapshot.fit.forecast.sigma_iv
        assert json.loads(user.app.clipboard)["sigma_iv"] == pytest.approx(sigma)
    assert len(list(tmp_path.glob("a-b-v-c-*.json"))) == 2
    [row] = csv.DictReader(next(tmp_path.glob("*.csv")).read_text().splitlines())
    assert float(row["sigma_iv"]) == pytest.approx(sigma)
    assert "matrix" in next(tmp_path.glob("*.svg")).read_text(encoding="utf-8")


async def test_a_read_error_keeps_the_earlier_ticks():
    async with run_replay(open_demo_start(error=InputError("row 9 is damaged"))) as user:
        assert "row 9 is damaged" in await user.press("end")
        assert user.playback.cursor == 59


async def test_names_are_literal_text_and_keep_the_borders_aligned():
    async with run_replay(open_demo_start(match=Match("[red]x\x1b[2J", "浦和レッズ"))) as user:
        assert "[red]x[2J" in user.header
        assert {cell_len(line) for line in user.text.splitlines() if line[:1] in ("│", "╭")} == {120}


async def test_the_cursor_follows_live_ticks_unless_moved_back():
    source = open_demo_start()
    playback = Playback(source.match, Options(), live=True)
    playback.health = WatchHealth([FeedHealth("ESPN", error="timed out")])
    async with run_app(lambda app: app.push_screen(MonitorScreen(playback))) as user:
        assert "Waiting" in await user.press("left", "enter")
        assert "ESPN: timed out" in user.text
        for tick in islice(source.ticks, 10):
            playback.append_tick(tick)
        await user.press("left")
        playback.append_tick(next(source.ticks))
        assert playback.cursor == 8
        await user.press("end")
        playback.append_tick(next(source.ticks))
        assert playback.cursor == 11
        await user.press()
        assert "WAITING" in user.header  # its only feed is failing
        playback.health = None
        playback.append_tick(next(source.ticks))
        await user.press()
        assert "LIVE" in user.header


async def test_escape_returns_to_the_previous_screen():
    selected_indices = []

    def start(app):
        app.push_screen(
            MenuDialog("Events", ["Hull v Chelsea", "Atlético v [b]Betis"]), selected_indices.append
        )
        app.push_screen(MonitorScreen(Playback(Match(), Options())))

    async with run_app(start) as user:
        await user.pilot.press("escape", *"atletico", "enter")
        await user.pilot.pause()
        assert selected_indices == [1]


async def test_the_palette_runs_an_action():
    async with run_replay(open_demo_start()) as user:
        await user.press("ctrl+p", *"dark or")
        await user.app.workers.wait_for_complete()
        await user.press("enter")
        await user.wait_until(lambda: user.app.theme == "light")
        assert user.app.screen is user.monitor


async def test_braille_can_be_turned_off():
    async with run_replay(
        open_demo_start(), settings=Settings(display=DisplaySettings(braille=False))
    ) as user:
        assert "Implied volatility" in user.text and not any("⠀" <= char <= "⣿" for char in user.text)


async def test_the_footer_keeps_its_lowest_ranks_and_a_click_runs_an_entry():
    async with run_replay(open_demo_start(), size=(40, 12)) as user:
        assert user.footer == " space play  ←→ step  ? help  q quit"
        await user.pilot.click(offset=(user.footer.index("help"), 11))
        await user.wait_for_text("Help")


async def test_a_status_message_replaces_the_footer_until_the_next_key():
    async with run_replay(open_demo_start()) as user:
        await user.press("N")
        assert user.footer == " No earlier bookmark."
        await user.press("right")
        assert "q quit" in user.footer


def test_display_settings_reject_a_negative_delay():
    with pytest.raises(msgspec.ValidationError, match="delay"):
        msgspec.toml.decode("[display]\ndelay = -1", type=Settings)


@pytest.mark.parametrize(("source", "seed"), [("simulated", 1), ("super-bowl-xlvii", 2)])
async def test_every_key_in_random_order_at_random_sizes_breaks_nothing(source, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some keys save files
    rng = random.Random(seed)
    actions = [action for action in MonitorScreen.get_actions().values() if action.id != "quit"]
    dialog_keys = {"go-to": "4 0", "mine": "1 space 2", "what-if": "down", "palette": "z o o m", "help": "j"}
    dialog_keys |= {
        "type-bet": "l a y space h o m e space 2 space 5",
        "prices": "j",
        "alert-rules": "j",
    }
    conditional_keys = {"bet": "5", "edit-bet": "end"}  # a dialog opens only with a price or a bet
    async with run_replay(source, minute=30) as user:
        for index, action in enumerate(rng.sample(actions, len(actions))):
            if index % 8 == 0:
                await user.pilot.resize_terminal(rng.randint(1, 200), rng.randint(1, 60))
            await user.press(action.keys.split(",")[0])
            is_open = user.app.screen is not user.monitor
            assert is_open == (action.id in dialog_keys) or action.id in conditional_keys, action.id
            if is_open:
                await user.press(*(dialog_keys | conditional_keys)[action.id].split(), "enter")
                while user.app.screen is not user.monitor:
                    await user.press("escape")
            assert not re.search(r"\b(nan|inf)\b", user.text)


@pytest.mark.parametrize(
    ("source", "expected_result"), [(DEMO, "West Ham win 3–2"), ("super-bowl-xlvii", "Ravens win 34–31")]
)
async def test_full_time_shows_the_result_and_no_stale_fit(source, expected_result):
    async with run_replay(source) as user:
        text = await user.press("v", "end")
        assert f"FULL TIME. {expected_result}. At kick-off: " in text and "u summary" in user.footer
        assert "at kick-off" in text and "Biggest swings" in text
        assert re.search(rf"{expected_result.partition(' win')[0]} +100.0%", text)
        assert "Implied volatility" in text and " old" not in text and "b bet" not in text
        assert "points of probability moved" in await user.press("u")


async def test_the_matrix_starts_at_the_score_and_its_cursor_reaches_impossible_scores():
    async with run_replay(minute=85) as user:  # 2-2
        assert re.search(r"│ +2 +3 +4 +5 ", user.text)
        assert "2-1 fair" in await user.press("1", "left")


@pytest.mark.parametrize(
    ("name", "score"),
    [("inplay/hull-chelsea.csv.gz", "~2–3"), ("betfair-stream/middlesbrough-man-city.bz2", "~2–2")],
)
async def test_real_matches_run_from_kick_off_to_the_end(shared, name, score):
    async with run_replay(str(shared / "data" / name)) as user:
        assert "~0–0" in user.header
        assert user.playback.snapshot.state.clock.minute < 2
        await user.press("end")
        assert score in user.header


def test_commands_without_a_terminal():
    assert "needs a terminal" in CliRunner().invoke(cli, ["demo"]).stderr
    assert CliRunner().invoke(cli, ["replay", "no-such-file"]).exit_code == 1
    assert CliRunner().invoke(cli, ["replay", DEMO, "--speed", "nan"]).exit_code == 2
    assert "_MATCHVOL_COMPLETE=zsh_complete" in CliRunner().invoke(cli, ["completion", "zsh"]).stdout


async def test_the_boxed_margin_is_the_lead_even_where_bars_are_grouped():
    async with run_replay("super-bowl-xlvii", minute=30) as user:  # 21-6
        assert "2 points a bar" in user.text and " +15 " in user.text
