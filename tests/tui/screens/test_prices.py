import re

import pytest
from msgspec.structs import replace

from matchvol.feeds.source import Source
from matchvol.model.bets import DRAW, HOME, Market
from matchvol.model.ticks import Match, Tick
from tests.model.exact_prices import (
    KICKOFF,
    build_bookmaker_books,
    build_exchange_books,
    compute_probabilities,
    compute_remaining_rates,
    replace_quote,
)
from tests.tui.driver import run_replay

MARKETS = Market.MATCH_ODDS, Market.TOTAL


def compute_probability(bet, minute):
    return compute_probabilities(compute_remaining_rates(minute))[bet.market][bet]


def build_source():
    """Half an hour without a goal, at an exchange and a bookmaker."""

    def build_tick(minute):
        rates = compute_remaining_rates(minute)
        books = build_exchange_books(rates, markets=MARKETS) + build_bookmaker_books(
            rates, markets=MARKETS[:1], add_overround=lambda p: 1.05 * p
        )
        return Tick(KICKOFF + 60 * minute, books, (0, 0), minute)

    return Source(Match("Rovers", "City", kickoff=KICKOFF), map(build_tick, range(31)), lambda: 1.0)


async def test_a_row_shows_the_fair_price_and_the_moves_in_any_odds_format():
    async with run_replay(build_source(), minute=30, size=(160, 48)) as user:
        await user.press("6", "/", *"draw exch", "enter")
        now = compute_probability(DRAW, 30)
        numbers = [float(each) for each in re.findall(r"[+-]?\d+\.\d+", user.find_line("▸"))]
        back, lay, fair, _, opening, move, recent_move = numbers
        assert back < 1 / now < lay and fair == pytest.approx(1 / now, rel=0.02)
        assert opening == pytest.approx(1 / compute_probability(DRAW, 0), abs=0.02)
        assert move == pytest.approx(100 * (now - compute_probability(DRAW, 0)), abs=0.1)
        assert recent_move == pytest.approx(100 * (now - compute_probability(DRAW, 25)), abs=0.1)
        scoreless_odds = float(user.find_line("10 min, no score").split()[-3])
        assert scoreless_odds == pytest.approx(1 / compute_probability(DRAW, 40), rel=0.06)
        await user.press(*"%%%%")
        assert float(re.findall(r"([\d.]+)¢", user.find_line("▸"))[2]) == pytest.approx(100 * now, abs=0.6)


async def test_filters_combine_and_the_selection_follows_its_bet():
    async with run_replay(build_source(), minute=30, size=(100, 30)) as user:
        assert "Over" in await user.press("6")
        text = await user.press("tab", "v", "s")
        assert "Over" not in text and "exchange" not in text and "3 · at bookmaker · by probability" in text
        await user.press("r", "down")
        assert compute_probability(DRAW, 30) < compute_probability(HOME, 30) and "Draw" in user.find_line("▸")
        await user.press("home")
        assert compute_probability(DRAW, 0) < 0.26 and "Draw" in user.find_line("▸")
        assert "No price matches" in await user.press("/", *"zz", "enter")
        assert "no price is selected" in await user.press("b")
        assert "Odds matrix" in await user.press("escape", "escape")


async def test_the_mouse_selects_a_market_and_a_row_and_the_list_scrolls():
    async with run_replay(build_source(), minute=30, size=(100, 24)) as user:
        lines = (await user.press("6")).splitlines()
        y = lines.index(user.find_line("Result"))
        await user.pilot.click(offset=(lines[y].index("Total"), y))
        await user.pilot.click(offset=(5, y + 4))
        assert "Under" in user.find_line("▸") and "Draw" not in await user.press()
        assert "↑↓ 1–" not in await user.press("shift+tab", "shift+tab", "pagedown", "pagedown")
        assert user.find_line("▸")


async def test_a_listed_price_is_taken_and_an_unlisted_one_is_typed():
    async with run_replay(build_source(), minute=30) as user:
        await user.press("6", "/", *"draw exch", "enter", "B", "ctrl+e", "ctrl+u", *"20", "enter")
        await user.press("escape", "/", *"2-1", "enter", "b", "ctrl+e", *"15 5", "enter")
        quote = next(q for _, q in user.playback.snapshot.quotes.iter_rows() if q.bet == DRAW)
        trades = user.playback.position_store.position.trades
        assert [(t.side, t.bet.selection, t.odds, t.stake) for t in trades] == [
            ("lay", "draw", quote.lay, pytest.approx(20)),
            ("back", "2-1", 15, 5),
        ]


async def test_sizes_and_depth_are_shown_without_a_fit():
    prices = {"back": 2.1, "lay": 2.2, "back_size": 120, "lay_size": 45, "back_depth": ((2.05, 900),)}
    books = replace_quote(build_exchange_books((1.5, 1.1), markets=MARKETS[:1]), HOME, **prices)
    ticks = [Tick(KICKOFF, (replace(books[0], quotes=books[0].quotes[:1]),))]
    async with run_replay(Source(Match(), iter(ticks), lambda: 1.0), size=(160, 48)) as user:
        await user.press("6")
        assert not user.playback.snapshot.fit
        assert re.search(r"120 +2.10 +2.20 +45 +–", user.find_line("▸"))
        assert re.search(r"900 +2.05", user.text)


async def test_a_labelled_tick_before_kickoff_is_not_the_start_of_moves():
    async with run_replay(minute=20, size=(160, 48)) as user:
        await user.press("6")
        assert user.playback.timeline[0].label
        assert re.search(r" \+[12]\d\.\d ", user.find_line("▸"))  # Everton have scored


@pytest.mark.parametrize("source", ["everton-west-ham", "super-bowl-xlvii"])
async def test_the_screen_draws_at_every_size_and_stage(source):
    async with run_replay(source, minute=20) as user:
        await user.press("6", "s", "s")
        for size, key in [((40, 12), "end"), ((80, 24), "home"), ((20, 6), "home"), ((240, 70), "]")]:
            await user.pilot.resize_terminal(*size)
            assert "Prices" in await user.press(key, "down") or size[1] < 12
