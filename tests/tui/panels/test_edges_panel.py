from matchvol.feeds.source import Source
from matchvol.model.bets import HOME
from matchvol.model.ticks import Book, Match, Quote, Tick
from tests.model.exact_prices import KICKOFF, MATCH_ODDS, build_exchange_books
from tests.tui.driver import run_replay


async def test_the_screen_shows_costs_currency_depth_and_a_distrusted_venue():
    quote = Quote(HOME, 2.0, 2.02, back_size=12.0, back_depth=((1.95, 15.0),))
    books = (
        *build_exchange_books((1.8, 0.9), venue="Betfair"),
        *build_exchange_books((0.9, 1.8), markets=MATCH_ODDS, venue="Smarkets"),
        Book("polymarket", HOME.market, (quote,), currency="USD"),
    )
    async with run_replay(Source(Match(), iter([Tick(KICKOFF, books)]), lambda: 1.0), size=(160, 44)) as user:
        assert "ignoring Smarkets: it has home and away swapped" in user.text
        assert "$12" in user.find_line("★ Back")
        assert "polymarket · fee 5% of p(1-p)" in user.find_line("stake $27 to 1.95")
