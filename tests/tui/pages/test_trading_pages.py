import csv
import re

import pytest

from matchvol.feeds.source import Source
from matchvol.model.bets import HOME, Market
from matchvol.model.options import Options
from matchvol.model.ticks import Match, Phase, Tick
from matchvol.tui.settings import AlertSettings, Settings
from tests.model.exact_prices import (
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    compute_probabilities,
    replace_quote,
)
from tests.tui.driver import run_replay

RATES = (1.5, 1.1)
HOME_PROBABILITY = compute_probabilities(RATES)[Market.MATCH_ODDS][HOME]
STAKE = 20  # the limit for a price of unknown size: 2% of the bankroll
TITLES = {"p": "Position", "P": "Ledger", "r": "Scorecard", "u": "Summary", "5": "If nobody"}


def build_source(final_score=(1, 0)):
    """Return a match with a constant offer of 2.4 on the home team, a home goal, and full time."""
    offer = replace_quote(
        build_bookmaker_books(RATES, markets=MATCH_ODDS, add_overround=lambda p: 1.06 * p), HOME, back=2.4
    )
    ticks = [Tick(KICKOFF + s, (*build_exchange_books(RATES), *offer), (0, 0), 0) for s in range(0, 100, 20)]
    ticks += [Tick(KICKOFF + s, build_exchange_books(RATES, (1, 0)), (1, 0), 2) for s in range(120, 500, 20)]
    ticks.append(Tick(KICKOFF + 7000, (), final_score, 94, 2, Phase.FULL_TIME))
    return Source(Match("Rovers", "[b]Town", provenance="Simulated"), iter(ticks), lambda: 1.0)


def parse_number(label, text):
    return float(re.search(rf"{label} +([-+]?\d+(?:\.\d+)?)", text)[1])


def parse_rates(text):
    return tuple(map(float, re.search(r"λ ([\d.]+) · ([\d.]+)", text).groups()))


async def test_paper_bet_persists_across_a_restart_and_settles():
    async with run_replay(build_source()) as user:
        assert "Recorded: Back Rovers at 2.40" in await user.press("b", "enter")
    async with run_replay(build_source()) as user:
        assert parse_number("At risk", user.text) == pytest.approx(STAKE, abs=0.3)
        assert parse_number("Settled at 1–0", await user.press("end")) == pytest.approx(1.4 * STAKE, abs=0.4)
        assert parse_number("1 settled, profit", await user.press("P")) == parse_number("at 1–0", user.text)


@pytest.mark.parametrize("final_score", [(1, 0), (1, 1), (1, 3)])
async def test_hedged_position_settles_at_the_cash_out_value(final_score):
    async with run_replay(build_source(final_score)) as user:
        cash_out = parse_number("at least", await user.press("b", "enter", "]", "B"))
        assert cash_out > 0.5 * STAKE
        assert parse_number("Locked in", user.text) == cash_out
        assert parse_number(r"Settled at \S+", await user.press("end")) == pytest.approx(cash_out, abs=0.01)


async def test_the_default_stake_stops_at_the_cap_and_bets_can_be_removed():
    async with run_replay(build_source(), settings=Settings(Options(match_cap=0.03))) as user:
        assert "cap of 3%" in await user.press("b", "enter", "b", "enter", "b")
        assert parse_number("At risk", await user.press("escape")) == 30
        assert "No bets" in await user.press("p", "U", "U")


async def test_a_stake_is_asked_for_and_a_bet_is_typed_edited_and_removed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_replay(build_source()) as user:
        assert "Risks 20.00 to win 28.00" in await user.press("b", *"20")
        assert "Not recorded: unknown selection 'drew'" in await user.press(
            "enter", "i", *"lay drew 4 10", "enter"
        )
        await user.press("ctrl+u", *"lay draw 4 10", "enter")
        assert parse_number("At risk", user.text) == 50
        assert "back home 2.4 20 on bookmaker" in await user.press("p", "down", "I")
        await user.press(*"back home 3 5", "enter", "up", "U", "p", "X")
        assert parse_number("Worth now", user.text) == pytest.approx(15 * HOME_PROBABILITY - 5, abs=0.05)
    (row,) = csv.DictReader((tmp_path / "ledger.csv").read_text().splitlines())
    assert (row["selection"], row["odds"], row["stake"]) == ("home", "3.0", "5.0")


@pytest.mark.parametrize(
    ("rates", "expected"), [({"USD": 0.5}, "profits are in GBP"), ({}, "from USD to GBP")]
)
async def test_bets_in_two_currencies_are_added_only_at_an_exchange_rate(rates, expected):
    settings = Settings(Options(currency="GBP", exchange_rates=frozendict(rates)))
    async with run_replay(build_source(), settings=settings) as user:
        text = await user.press("i", *"back home 2 10", "enter", "i", *"back home 2 $10", "enter")
        assert ("At risk 15.00" in text) == bool(rates) != ("no exchange rate" in text)
        assert all(map((await user.press("p")).__contains__, (expected, "£10.00", "$10.00")))
        text = await user.press("end", "P")
        assert [parse_number(f"in {code}: 0 open, 1 settled, profit", text) for code in ("GBP", "USD")] == [
            10,
            10,
        ]


async def test_the_page_shows_the_hedge_of_the_tick_at_the_cursor():
    async with run_replay(build_source()) as user:
        await user.press("b", "enter", "p", "]")
        await user.wait_until(lambda: re.search(r"At risk +Cash out.*\n.* 20.00 +\+1\d", user.text))
        figures = user.find_line(" 20.00 ")
        assert f"{parse_number('at least', await user.press('B')):+.2f}" in figures


async def test_a_bet_typed_after_full_time_is_settled():
    async with run_replay(build_source()) as user:
        text = await user.press("end", "i", *"back 1-0 8 10 on shop", "enter", "P")
        assert "0 open, 1 settled, profit +70.00" in text


async def test_the_worth_chart_marks_the_time_before_the_first_bet():
    async with run_replay(minute=30, size=(160, 48)) as user:
        assert "before the first bet" in await user.press("i", *"back draw 3 5", "enter", "p")


async def test_the_bar_predicts_the_worth_in_a_scenario():
    async with run_replay(build_source(), size=(160, 48)) as user:
        predicted = parse_number("Town goal", await user.press("b", "enter"))
        assert parse_number("Worth now", await user.press("w", "down", "enter")) == predicted


async def test_scenario_applies_to_every_panel_and_the_position_and_rejects_bets():
    async with run_replay(build_source(), size=(160, 48)) as user:
        original = await user.press("b", "enter")
        text = await user.press("w", "down", "enter")
        assert "WHAT IF [b]Town score" in text
        assert "0–1" in user.header
        assert "If nobody scores" in text
        assert "no prices" in await user.press("b")
        # The position is valued at the probability that the other panels show for the scenario.
        probability = parse_number("Rovers", text.partition("Win / draw / lose")[2]) / 100
        assert probability < HOME_PROBABILITY - 0.1
        expected = STAKE * (2.4 * probability - 1)
        assert parse_number("Worth now", user.text) == pytest.approx(expected, abs=0.1)
        await user.press("escape")
        assert user.text.splitlines()[:-1] == original.splitlines()[:-1]


async def test_scoreless_scenario_advances_the_clock():
    async with run_replay(build_source()) as user:
        assert "nobody scores for 30 minutes" in await user.press("w", *"nobody", "enter", *"30", "enter")
        assert "30:00" in user.header


async def test_one_key_cycles_the_three_valuations():
    async with run_replay(build_source(), size=(160, 48)) as user:
        assert "market view" in user.text
        assert "an opinion: the kick-off fit" in await user.press("v")
        user_rates = parse_rates(await user.press("v"))
        assert user_rates == pytest.approx(RATES, abs=0.011)
        assert parse_rates(await user.press(")", ")", "{")) == pytest.approx(
            (user_rates[0] + 0.1, user_rates[1] - 0.05)
        )
        text = await user.press("m", *"0,5 2", "enter")
        assert "λ 0.50 · 2.00" in text
        assert "★ Back [b]Town" in text
        assert "market view" in await user.press("v")


async def test_pre_match_valuation_backs_the_ravens_at_half_time():
    async with run_replay("super-bowl-xlvii", minute=30, size=(200, 48)) as user:
        while user.playback.snapshot.is_repricing:
            await user.press("right")
        assert "95.9%" in await user.press("v")
        stakes = [edge.stake for edge in user.monitor.view.edges if edge.bet == HOME]
        assert sum(stakes) == pytest.approx(0.02)  # the limit for a price of unknown size


@pytest.mark.parametrize(
    ("is_enabled", "expected"), [(True, ["Edge: back Rovers", "Goal: Rovers (1–0)"]), (False, [])]
)
async def test_alerts_are_opt_in_and_fire_once(is_enabled, expected):
    async with run_replay(build_source(), settings=Settings(alerts=AlertSettings(is_enabled))) as user:
        await user.press(*["right"] * 7, "home", *["right"] * 8)
        assert [note.message[:18].strip() for note in user.app._notifications] == expected


async def test_scorecard_shows_returns_and_summary_attributes_swings():
    async with run_replay(build_source(), size=(160, 48)) as user:
        await user.press("end", "r")
        while "scoring" in user.text:
            await user.press()
        assert parse_number("1 min later", user.text) == pytest.approx(
            100 * (2.4 * HOME_PROBABILITY - 1), abs=0.06
        )
        assert parse_number("settled", user.text.partition("Scorecard")[2]) == 140
        text = await user.press("u")
        assert "of simulated matches" in text
        assert re.search(r"Rovers +● Rovers", text)


@pytest.mark.parametrize("source", ["everton-west-ham", "super-bowl-xlvii"])
async def test_every_page_draws_at_every_size(source):
    async with run_replay(source, minute=20) as user:
        await user.press("i", *"back home 2 10", "enter", "v", "w", "enter")
        for size in [(40, 12), (80, 24), (240, 70)]:
            await user.pilot.resize_terminal(*size)
            for key, title in TITLES.items():
                assert title in await user.press(key)
