from itertools import islice

from msgspec.structs import replace

from matchvol.feeds.directories import get_data_directory
from matchvol.feeds.source import Source
from tests.tui.driver import open_demo_start, run_replay


async def test_a_bookmark_persists_by_time_and_only_for_its_match():
    async with run_replay(open_demo_start()) as user:
        await user.press("end", "left", "left", "*", "home")
        index, time = len(user.playback.timeline) - 3, user.playback.timeline[-3].time
    source = open_demo_start()
    async with run_replay(Source(source.match, islice(source.ticks, 5, None), source.progress)) as user:
        await user.press("n")
        assert (user.playback.cursor, user.playback.snapshot.time) == (index - 5, time)
    async with run_replay(open_demo_start(match=replace(source.match, away="Leeds"))) as user:
        assert "No later bookmark" in await user.press("n")
    respelt = replace(source.match, home="Everton FC", away="West Ham United")
    async with run_replay(open_demo_start(match=respelt)) as user:
        assert "Bookmark removed" in await user.press("n", "*")
    async with run_replay(open_demo_start()) as user:
        assert "No later bookmark" in await user.press("n")


async def test_a_corrupt_database_is_reported_and_left_unchanged():
    path, content = get_data_directory() / "bookmarks.sqlite", "not a database " * 20
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    async with run_replay(open_demo_start()) as user:
        assert "Bookmarks are not saved" in await user.press("end", "*", "home", "n")
        assert user.playback.is_at_end
    assert path.read_text() == content
