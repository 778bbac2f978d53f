import re

import pytest

from matchvol.feeds.source import open_source
from matchvol.model.bets import DRAW
from matchvol.model.ticks import Match
from tests.feeds.fakes import Game
from tests.tui.driver import open_demo_start, run_live_app, run_replay


async def test_rows_show_each_match_and_sort_by_volatility(services):
    services.add_game(Game("Leeds", "Burnley", minute=80, history=False)).add_goal("home").add_goal("home")
    services.add_game(Game("Fulham", "Everton", minute=10, history=False))
    services.add_game(Game("Wigan", "Stoke", status="before"))
    async with run_live_app("epl", size=(160, 14)) as user:
        await user.wait_for_text("2 of 3 in play", "2–0", "10:")
        await user.wait_until(lambda: all(playback.snapshot for playback in user.playbacks))
        assert user.sort_by_position("Leeds", "Fulham", "Wigan") == ["Leeds", "Fulham", "Wigan"]
        home = services.games[1].compute_probability(("home",))
        percentages = [int(word[:-1]) for word in user.find_line("Fulham").split() if word.endswith("%")]
        assert percentages[0] == pytest.approx(100 * home, abs=2) and " s " in user.find_line("Fulham")
        await user.press("s")
        assert user.sort_by_position("Leeds", "Fulham", "Wigan") == ["Fulham", "Leeds", "Wigan"]


async def test_other_matches_keep_recording_while_one_is_open(services):
    services.add_game(Game(minute=60, history=False))
    other = services.add_game(Game("Fulham", "Everton", history=False))
    async with run_live_app("epl", size=(100, 14)) as user:
        await user.wait_for_text("2 of 2 in play")
        await user.press("enter", "left")
        await user.wait_for_text("PAUSED", "Arsenal")
        other.add_goal("away").status = "finished"
        await user.wait_until(lambda: user.playbacks[1].health.end_reason)
        *_, last_tick = open_source(user.playbacks[1].health.recording_path, warn=pytest.fail).ticks
        assert last_tick.score == (0, 1)
        await user.press("escape")
        await user.wait_for_text("Matchday", "0–1", "ended")
        assert user.playbacks[0].is_at_end and not user.playbacks[0].paused
        services.choose_fault = lambda request: 503
        await user.wait_for_text("retry in", "503")


@pytest.mark.parametrize("size", [(40, 12), (160, 48)])
async def test_playback_keys_apply_to_every_replay_and_edges_sort_the_rows(size):
    async with run_replay(["super-bowl-xlvii", "everton-west-ham"], size=size) as user:
        ravens, everton = user.playbacks
        everton.move_cursor(everton.timeline.new_edge_indices[3])
        ravens.move_cursor(next(i for i in range(50, 999) if not ravens.timeline[i].edges))
        await user.press("s", "s")
        await user.wait_for_text("by edge", "† simulated")
        assert user.sort_by_position("Rav", "Eve") == ["Eve", "Rav"]
        max_ev = max(edge.ev for edge in everton.snapshot.edges)
        if size[0] >= 80:
            shown_percentage = float(user.find_line("Eve").split("★")[1].split("%")[0])
            assert shown_percentage == pytest.approx(100 * max_ev, abs=0.5)
            assert re.search(r"▸\d+/\d+", await user.press("%"))
        await user.press("+", "space")
        await user.wait_for_text("REPLAY 60×")
        assert not ravens.paused and not everton.paused and everton.speed == 60


async def test_a_long_list_scrolls_with_the_selection_and_a_double_click_opens_a_match():
    sources = [
        open_demo_start(5, Match(f"Team{number}", "Town", kickoff=1e9 + number)) for number in range(30)
    ]
    async with run_replay(sources, size=(100, 14)) as user:
        await user.wait_for_text("Team0 ")
        text = await user.press("end", "up")
        assert "Team28" in user.find_line("▸") and "Team0 " not in text
        await user.pilot.double_click(offset=(10, text.splitlines().index(user.find_line("Team25"))))
        await user.wait_for_text("1 Odds matrix")
        assert user.playback.timeline.match.home == "Team25"


async def test_a_narrow_board_seeks_and_shows_percentages_odds_cards_and_positions():
    async with run_replay(["everton-west-ham", "super-bowl-xlvii"], size=(80, 24)) as user:
        await user.press(":", *"30", "enter", "shift+right", "right", "right", "left")
        assert [round(playback.snapshot.state.clock.minute) for playback in user.playbacks] == [36, 36]
        await user.press("down", "enter", "i", *"back draw 5 100", "enter", "escape")
        snapshot, row = user.playbacks[0].snapshot, user.find_line("▸")
        result = snapshot.fit.forecast.compute_result()
        assert "▮Everton" in row and re.findall(r"(\d+)%", row)[:3] == [f"{100 * p:.0f}" for p in result]
        best_draw_odds = max(quote.back for _, quote in snapshot.quotes.iter_rows() if quote.bet == DRAW)
        assert f"{best_draw_odds:.2f}" in row and f"{500 * result.draw - 100:+.2f}" in row
