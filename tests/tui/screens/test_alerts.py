import json
import time

from matchvol.tui.settings import AlertSettings, DisplaySettings, Settings
from tests.feeds.fakes import Game
from tests.tui.driver import open_demo_start, run_live_app, run_replay
from tests.tui.screens.test_prices import build_source


def read_log(home):
    path = home / "alerts.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


async def test_a_typed_rule_alerts_once_and_stays_in_the_log_of_the_next_run(home):
    async with run_replay(build_source(), minute=3) as user:
        assert "unknown selection 'Rovres'" in await user.press("A", "enter", *"Rovres > 2", "enter")
        assert "unknown venue 'x'" in await user.press("ctrl+u", *"draw > 2 at x", "enter")
        assert "now 3'" in await user.press("ctrl+u", *"minute 5", "enter")
        await user.press("escape", *["right"] * 4, "left")
        assert [(line["clock"], line["message"]) for line in read_log(home)] == [("5:00", "minute 5: now 5'")]
        await user.press("A", "d", "escape", "home", "end")
    async with run_replay(build_source()) as user:
        await user.press("A")
        assert "Rovers v City" in user.find_line("minute 5: now 5'") and len(read_log(home)) == 1


async def test_a_typed_rule_lasts_for_its_match_until_it_is_removed():
    async with run_replay(build_source()) as user:
        await user.press("A", "enter", *"minute  77", "enter")
    async with run_replay(open_demo_start()) as user:
        assert "minute 77" not in await user.press("A")
    async with run_replay(build_source()) as user:
        assert "minute 77" in await user.press("A")
        await user.press("d")
    async with run_replay(build_source()) as user:
        assert "minute 77" not in await user.press("A")


async def test_a_rule_that_cannot_be_stored_still_works(home):
    (home / "alert-rules.sqlite").mkdir(parents=True)
    async with run_replay(build_source(), minute=3) as user:
        text = await user.press("A", "enter", *"minute 5", "enter")
        assert "now 3'" in text and "cannot use the alert rules" in text


async def test_a_rule_watches_the_position(home):
    settings = Settings(
        alerts=AlertSettings(rules=("position above 5", "Wigan above 2", "minute 1 in Wigan"))
    )
    async with run_replay(build_source(), settings=settings) as user:
        assert [note.message[:40] for note in user.app._notifications] == [
            "Wigan above 2: unknown selection 'Wigan'"
        ]
        await user.press("i", *"back draw 4 50", "enter", "right")
        assert not read_log(home)
        await user.press("end")
        [line] = read_log(home)
        assert 5 < float(line["message"].removeprefix("position above 5: now ")) < 20


async def test_a_rule_typed_on_the_board_watches_every_match(home):
    async with run_replay([build_source(), open_demo_start(200)]) as user:
        assert "in 2 matches" in await user.press("A", "n", *"minute 2", "enter")
        await user.press("escape", "right", "shift+right")
        assert sorted(line["match"] for line in read_log(home)) == ["Everton v West Ham", "Rovers v City"]


async def test_a_rule_waits_for_the_delayed_screen(services, home):
    game = services.add_game(Game(minute=80, history=False))
    settings = Settings(display=DisplaySettings(delay=1.5), alerts=AlertSettings(rules=("home below 1.5",)))
    async with run_live_app("arsenal", settings=settings) as user:
        await user.wait_for_text("0–0")
        goal_time = time.time()
        game.add_goal("home")
        await user.wait_until(lambda: read_log(home))
        [line] = read_log(home)
        assert line["live"] and line["time"] >= goal_time + settings.display.delay
