import random
import time
from datetime import datetime

from textual.events import Paste

from matchvol.feeds.directories import get_recordings_directory
from matchvol.feeds.storage.recording import write_recording
from matchvol.model.ticks import Match, Tick
from matchvol.tui.formatting import abbreviate_name
from matchvol.tui.settings import DisplaySettings, Settings
from tests.feeds.fakes import Game
from tests.tui.driver import run_live_app


def write_match(name, home, away="Town", ticks=()):
    write_recording(get_recordings_directory() / f"{name}.jsonl.gz", Match(home, away, kickoff=1.7e9), ticks)


async def test_a_fixture_is_previewed_and_replayed_with_no_request(services):
    async with run_live_app(size=(160, 48)) as user:
        await user.wait_for_text("Everton v West Ham", "Reconstructed: real goals", "Odds matrix", "None yet")
        await user.press("down", "enter")
        await user.wait_for_text("Northside", "REPLAY", "Implied volatility")
        await user.press("escape")
        await user.wait_for_text("Matches to replay")
        assert "Northside" in user.find_line("▸ ")
        await user.wait_until(lambda: user.manager.sessions is None)
    assert not services.requests


async def test_search_filters_the_recordings_and_takes_letters_as_text():
    for number in range(60):
        write_match(f"2023-{number:02}", f"Team{number}", ticks=[Tick(1.7e9)])
    write_match("2022", "Queens [b]Park", "Atlético")
    async with run_live_app() as user:
        await user.wait_for_text("Team59 v Town")
        assert "Queens" not in user.text
        await user.press("/", *"q atleti")
        await user.wait_for_text("Queens [b]Park v Atlético", "1 of 64")
        await user.press("enter")
        await user.wait_for_text("prices in it")
        await user.press("escape", "end")
        assert "▸" in user.find_line("Queens") and "prices in it" not in user.text and "Team1 v" in user.text


async def test_live_matches_are_listed_by_league_in_local_time_and_watched(services):
    upcoming_game = services.add_game(Game("Leeds United FC", "Burnley FC", status="before"))
    services.add_game(Game("Girona FC", "Sevilla FC", league="lal", status="half-time", minute=45))
    services.add_game(Game("Tottenham Hotspur FC", "Fulham FC")).add_goal("away")
    async with run_live_app() as user:
        await user.press("2")
        await user.wait_for_text("Leeds United")
        names = ["Premier League", "Tottenham", "Leeds", "La Liga", "Girona"]
        assert user.sort_by_position(*names) == names
        assert f"{datetime.fromtimestamp(upcoming_game.kickoff):%H:%M}" in user.find_line("Leeds")
        assert "0–1 30'" in user.find_line("Tottenham") and "half time" in user.find_line("Girona")
        await user.press("/", *"spurs")
        assert "Leeds" not in user.text
        await user.press("enter")
        await user.wait_for_text("LIVE", "0–1")
        await user.press("escape", "escape", "1")
        await user.wait_for_text("Your recordings", "Tottenham Hotspur v Fulham")


async def test_a_search_can_reach_the_rest_of_the_week(services):
    services.add_game(Game(status="before", kickoff=time.time() + 4 * 86400))
    async with run_live_app() as user:
        await user.press("2")
        await user.wait_for_text("No matches in the next 30 hours")
        await user.press("/", *"arsenal", "enter")
        await user.wait_for_text("Arsenal v Chelsea")


async def test_a_finished_match_is_downloaded_and_replayed(services):
    game = services.add_game(Game(status="finished", minute=90, history=False)).add_goal("home", 20)
    async with run_live_app() as user:
        await user.press("3")
        await user.wait_for_text("1–0 finished", "download and replay")
        await user.press("enter")
        await user.wait_for_text("no price history")
        game.history = True
        await user.press("enter")
        await user.wait_for_text("REPLAY", "Rebuilt from Polymarket")
    assert len(list(get_recordings_directory().glob("*-history.jsonl.gz"))) == 1


async def test_a_failed_list_gives_advice_and_a_slow_one_blocks_no_key(services):
    services.add_game(Game())
    services.choose_fault = lambda request: 404
    async with run_live_app() as user:
        await user.press("2")
        await user.wait_for_text("404", "doctor")
        services.choose_fault = lambda request: None
        await user.press("r")
        await user.wait_for_text("Arsenal v Chelsea")
        services.choose_fault = lambda request: "silence"
        await user.press("3")
        await user.wait_for_text("Loading…")
        await user.press("escape")
        await user.wait_for_text("Everton v West Ham")


async def test_a_missing_key_is_named(monkeypatch):
    monkeypatch.setenv("MATCHVOL_ODDS_API_KEY", "")
    monkeypatch.delenv("ODDS_API_KEY", raising=False)
    async with run_live_app(feeds=["odds-api"]) as user:
        await user.press("2")
        await user.wait_for_text("MATCHVOL_ODDS_API_KEY")


async def test_marked_matches_from_several_tabs_open_together_if_one_fails(services):
    services.add_game(Game())
    write_match("empty", "Rovers")
    async with run_live_app() as user:
        await user.wait_for_text("Rovers")
        await user.press("space", "end", "space", "2")
        await user.wait_for_text("Arsenal")
        await user.press("a")
        await user.wait_for_text("3 marked", "open 3 on the board")
        await user.press("enter")
        await user.wait_for_text("Matchday", "2 of 2 in play", "prices", "Everton", "Arsenal")


async def test_a_delay_hides_the_scores_of_matches_in_play(services):
    services.add_game(Game()).add_goal("home")
    async with run_live_app(settings=Settings(display=DisplaySettings(delay=30))) as user:
        await user.press("2")
        await user.wait_for_text("30'")
        assert "1–0" not in user.text


async def test_the_mouse_selects_a_tab_and_opens_a_match(services):
    services.add_game(Game())
    async with run_live_app() as user:
        await user.wait_for_text("Ravens")
        await user.pilot.click(offset=(user.text.index("Live"), 0))
        await user.wait_for_text("Arsenal")
        await user.pilot.double_click(offset=(10, 3))
        await user.wait_for_text("● LIVE")


async def test_keys_can_be_remapped():
    async with run_live_app(settings=Settings(keys={"mark": "m", "down": "n", "zoom-in": "u"})) as user:
        await user.wait_for_text("m mark", "Ravens")
        await user.press("n", "m")
        assert "✓" in user.find_line("Northside")
        await user.press("?")
        await user.wait_for_text("no network request", "Mark the match")


async def test_remapped_characters_are_text_in_the_search():
    async with run_live_app(settings=Settings(keys={"down": "n", "open": "o"})) as user:
        await user.wait_for_text("Ravens")
        await user.press("/", *"north")
        await user.wait_for_text("/ north", "1 of 3", "⏎ open")
        await user.press("escape")
        await user.wait_for_text("Ravens", "o open")


async def test_pasted_text_starts_a_search():
    async with run_live_app() as user:
        await user.wait_for_text("Ravens")
        user.app.post_message(Paste("west\nham"))
        await user.wait_for_text("/ west ham", "1 of 3")


async def test_random_keys_and_sizes_never_crash(services):
    services.games += [Game(), Game("東京", "A" * 90, status="before"), Game("Jets", "Bills", league="nfl")]
    rng = random.Random(3)
    keys = "up down end home space a / x 1 2 3 tab r s T ? + enter enter escape escape backspace"
    async with run_live_app() as user:
        for size in ((40, 12), (9, 4), (240, 70), (2, 2), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.press(*rng.choices(keys.split(), k=7))
        assert user.app.is_running


def test_abbreviations_distinguish_the_clubs_of_one_city():
    names = [abbreviate_name(f"Manchester {club} FC", 9) for club in ("United", "City")]
    assert names == ["Man Utd", "Man City"]
    assert (abbreviate_name("AFC Bournemouth", 11), abbreviate_name("FC", 5)) == ("Bournemouth", "FC")
