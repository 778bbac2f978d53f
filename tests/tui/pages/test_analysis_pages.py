import re
from itertools import islice

import pytest

from matchvol.feeds.source import Source, open_source
from matchvol.model.options import Options
from matchvol.tui.settings import Settings
from tests.tui.driver import run_replay

TITLES = {"d": "Diagnostics", "f": "Paths", "t": "Events"}


def replay_sample(fixture, size=(160, 48), tick_count=None, **options):
    """Open `fixture` paused, keeping every fourth tick and each tick with an event."""
    source = open_source(fixture, warn=pytest.fail)
    ticks = list(islice(source.ticks, tick_count))
    sample = (t for i, t in enumerate(ticks, 1 - len(ticks)) if t.events or i % 4 == 0)
    return run_replay(Source(source.match, sample, lambda: 1.0), 0, size, Settings(model=Options(**options)))


@pytest.mark.parametrize("fixture", ["everton-west-ham", "super-bowl-xlvii"])
async def test_each_page_draws_from_first_tick_to_last_at_any_size(fixture):
    async with replay_sample(fixture) as user:
        last_index = len(user.playback.timeline) - 1
        for key, title in TITLES.items():
            assert title in await user.press(key)
            for size, tick in [
                ((40, 12), last_index // 2),
                ((80, 24), 0),
                ((240, 70), last_index - 1),
                ((120, 36), last_index),
            ]:
                await user.pilot.resize_terminal(*size)
                user.playback.move_cursor(tick)
                screen = await user.press()
                assert title in screen
                assert not re.search(r"\b(nan|inf)\b", screen)
            assert title not in await user.press("escape")


async def test_the_event_table_hides_future_events_and_shows_a_red_cards_effect():
    async with replay_sample("everton-west-ham") as user:
        assert "No event is known yet" in await user.press("t")
        screen = await user.press("]", "]", "L", "L", "L")
        assert screen.count("Goal, Everton") == 1
        row = next(line for line in screen.splitlines() if "Red card, Everton" in line)
        home, away = map(float, re.findall(r"[+-]\d\.\d\d", row)[:2])
        assert home < -0.1 < 0.1 < away
        assert "Final margin after 13'" in await user.press("[", "[")


async def test_a_long_event_table_follows_the_cursor_and_scrolls():
    async with replay_sample("simulated", size=(80, 16)) as user:
        assert "90+1' › Southside" in await user.press("t", "end")
        assert " 3' › " in await user.press("pageup", "pageup")


async def test_the_scorecard_lists_each_edge_with_its_claimed_value():
    async with replay_sample("simulated") as user:
        await user.press("end", "r")
        await user.wait_until(lambda: "First seen" in user.text and "scoring" not in user.text)
        timeline = user.playback.timeline
        claims = {f"{edge.ev:+.1%}" for index in timeline.new_edge_indices for edge in timeline[index].edges}
        listed = re.findall(r"Market +(?:Back|Lay) .*? ([+-][\d.]+%)", user.text)
        assert listed and set(listed) <= claims


async def test_paths_are_seeded_and_end_beside_the_fitted_distribution():
    async with replay_sample("simulated", tick_count=200) as user:
        first = await user.press("end", "f")
        assert f"{user.playback.snapshot.fit.forecast.compute_margins()[1]:.1%}" in first
        assert (await user.press("down")).replace("seed 1", "seed 0") != first
        assert await user.press("up") == first


async def test_diagnostics_list_each_market_and_the_inflation():
    async with replay_sample("simulated", tick_count=100, inflation="scaled") as user:
        screen = await user.press("end", "d")
        assert f"scaled inflation, θ {user.playback.snapshot.fit.inflation[1]:.3f}" in screen
        assert re.findall(r"Match odds +(\d+)", screen)[0] == "6"
        assert screen.count("Correct score") == 2
