from matchvol.feeds.directories import get_data_directory, get_recordings_directory
from matchvol.feeds.io.text import InputFile
from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.tui.settings import Settings
from tests.feeds.fakes import Game
from tests.feeds.fakes.wallet import ADDRESS, build_holding, serve_holdings
from tests.tui.driver import run_live_app


async def test_holdings_are_shown_read_only_and_the_address_goes_only_to_polymarket(services):
    serve_holdings(services, [build_holding(services.add_game(Game(minute=30)), ("home",), 100, 0.4)])
    settings = Settings(feeds=FeedSettings(polymarket_wallet=ADDRESS))
    async with run_live_app("arsenal", settings=settings, size=(160, 48)) as user:
        await user.wait_for_text("Worth now", "At risk 40.00")
        await user.press("p")
        await user.wait_for_text("wallet", "Lay Arsenal")
        assert "read-only" in await user.press("U")
        assert ADDRESS not in user.text
    paths = {r.path for r in services.requests if ADDRESS in f"{r.target} {r.headers} {r.body}"}
    assert paths == {"/polymarket/v2/positions"}
    [recording] = get_recordings_directory().glob("*.gz")
    assert ADDRESS not in "".join(InputFile.from_path(recording).read_lines())
    assert not (get_data_directory() / "paper-bets.sqlite").exists()
