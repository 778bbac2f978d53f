import re
from dataclasses import replace as replace_view

import numpy as np
import pytest
from msgspec.structs import replace

from matchvol.feeds.source import open_source
from matchvol.model.bets import AWAY, HOME, Bet, Market
from matchvol.model.fitting.result import Status
from matchvol.model.forecast import MarginForecast
from matchvol.model.options import Options
from matchvol.model.pricing.scenarios import Scenario
from matchvol.model.sports import NBA, NFL
from matchvol.model.ticks import Book, Match, Phase, Quote, Tick
from matchvol.model.timeline import Series
from matchvol.model.tracker import Tracker
from matchvol.tui.pages.events import EventsPage
from matchvol.tui.pages.time_decay import TimeDecayPage
from matchvol.tui.panels.edges import EdgesPanel
from matchvol.tui.panels.fair_prices import draw_scenarios_and_fair_prices
from matchvol.tui.panels.margin_histogram import MarginHistogramPanel
from matchvol.tui.panels.probabilities import ProbabilitiesPanel
from matchvol.tui.panels.score_matrix import ScoreMatrixPanel
from matchvol.tui.panels.swings import draw_swings
from matchvol.tui.panels.volatility import VolatilityPanel
from matchvol.tui.rendering.canvas import Canvas
from matchvol.tui.session.playback import Playback
from matchvol.tui.session.view_model import ViewModel
from matchvol.tui.settings import DisplaySettings
from matchvol.tui.widgets.header import draw_header
from matchvol.tui.widgets.seek_progress import draw_seek_progress
from tests.model.exact_prices import KICKOFF, build_exchange_books, compute_probabilities, replace_quote

RATES = (1.5, 1.1)
MATCH = Match("Rovers", "Town")


def build_playback(ticks, match=MATCH):
    playback, tracker = Playback(match, Options()), Tracker(match, Options())
    for tick in ticks:
        playback.timeline.append(tracker.update(tick))
    return playback


def build_tick(minute, score=(0, 0)):
    return Tick(KICKOFF + 60 * minute, build_exchange_books(RATES, score), score, minute)


def build_view(playback, index=None):
    last_index = len(playback.timeline) - 1
    index = last_index if index is None else index
    return ViewModel(playback.timeline, index, last_index, Options(), DisplaySettings())


def render_text(draw, *arguments, size=(100, 24)):
    canvas = Canvas.create_blank(*size)
    draw(canvas, *arguments)
    return str(canvas)


def test_a_cancelled_goal_is_hollow_from_its_cancellation_on():
    playback = build_playback(build_tick(minute, (int(4 <= minute < 9), 0)) for minute in range(16))
    during, after = (render_text(draw_header, playback, build_view(playback, index)) for index in (8, 15))
    assert (during.count("●"), during.count("○")) == (1, 0)
    assert (after.count("●"), after.count("○")) == (0, 1)


def test_a_narrow_event_table_distinguishes_a_goal_from_its_cancellation():
    view = build_view(build_playback(build_tick(minute, (int(4 <= minute < 9), 0)) for minute in range(16)))
    page = EventsPage()
    page.update_data(view, 24)
    assert re.findall(r"○ (\w+)", render_text(page.draw_content, view, size=(76, 8))) == [
        "Rovers",
        "Cancelled",
    ]


def test_the_header_names_each_uncertainty():
    playback = build_playback([build_tick(10)])
    snapshot = playback.timeline[0]
    state = replace(snapshot.state, is_score_certain=False, pending_goal="home", inferred_red_cards=(0, 1))
    playback.timeline.append(replace(snapshot, state=state))
    text = render_text(draw_header, playback, build_view(playback), size=(120, 24))
    assert all(
        each in text
        for each in ("0–0?", "score uncertain", "goal pending: Rovers", "probable red card: Town")
    )


def test_the_matrix_shows_fair_odds_in_place_of_an_idle_ask():
    books = replace_quote(build_exchange_books(RATES), Bet.from_score(3, 3), back=2.27, lay=None)
    view = build_view(build_playback([Tick(KICKOFF, books, (0, 0), 0)]))
    text = render_text(ScoreMatrixPanel().draw_panel, view)
    probability = compute_probabilities(RATES)[Market.CORRECT_SCORE][Bet.from_score(3, 3)]
    assert "2.27" not in text and "back odds over model %" in text
    assert pytest.approx(1 / probability, rel=0.1) in map(float, re.findall(r"~([\d.]+)", text))


def test_current_match_odds_replace_an_old_fit():
    playback = build_playback([build_tick(10)])
    fitted = playback.timeline[0]
    market = fitted.market_result._make((0.1, 0.2, 0.7))
    playback.timeline.append(
        replace(fitted, fit=None, status=Status.TOO_FEW_PRICES, fit_age_seconds=600, market_result=market)
    )
    text = render_text(ProbabilitiesPanel().draw_panel, build_view(playback))
    assert re.search(r"Town +70\.0%", text) and "market only" in text
    assert playback.timeline.get_series(Series.AWAY)[-1] == 0.7


def test_an_old_fit_is_not_shown_for_a_match_that_ends_with_an_unknown_score():
    playback = build_playback([build_tick(0)])
    fitted = playback.timeline[0]
    state = replace(fitted.state, score=None)
    playback.timeline.append(
        replace(
            fitted, state=state, fit=None, status=Status.FINISHED, fit_age_seconds=9e3, market_result=None
        )
    )
    assert build_view(playback).forecast is None


def test_what_if_rows_are_on_round_minutes():
    view = replace_view(build_view(build_playback([build_tick(61.37)])), scenario=Scenario())
    page = TimeDecayPage()
    page.update_data(view, 12)
    times = re.findall(r"\d+:\d\d", render_text(page.draw_panel, view, size=(100, 12)))
    assert times == [f"{minute}:00" for minute in range(65, 91, 5)]


def test_fair_prices_agree_with_the_prices_that_were_fitted():
    text = render_text(draw_scenarios_and_fair_prices, build_view(build_playback([build_tick(0)])))
    expected = compute_probabilities(RATES)[Market.TOTAL][Bet(Market.TOTAL, "over", 2.5)]
    assert float(re.search(r"Over 2\.5 +([\d.]+)", text)[1]) == pytest.approx(1 / expected, rel=0.02)
    assert "Rovers goal" in text and "Town red card" in text


def build_moneyline_tick(seconds, home_probability):
    quotes = Quote(HOME, price=1 / home_probability), Quote(AWAY, price=1 / (1 - home_probability))
    return Tick(KICKOFF + seconds, (Book("exchange", Market.MATCH_ODDS, quotes),), in_play=True)


def test_a_swing_without_a_fit_names_the_side_that_gained_and_no_later_swing_shows():
    ticks = (build_moneyline_tick(900 * index, p) for index, p in enumerate((0.5, 0.6, 0.35, 0.95)))
    view = replace_view(build_view(build_playback(ticks, replace(MATCH, sport=NBA)), 2), last_seen_index=2)
    assert re.findall(r"(\d+) +(Rovers|Town)", render_text(draw_swings, view)) == [
        ("25", "Town"),
        ("10", "Rovers"),
    ]


def test_a_winner_in_the_last_tick_is_the_biggest_swing():
    ticks = build_tick(0), build_tick(89), Tick(KICKOFF + 5400, (), (1, 0), phase=Phase.FULL_TIME)
    assert "Rovers" in render_text(draw_swings, build_view(build_playback(ticks))).splitlines()[1]


def test_a_tie_is_split_so_that_the_model_is_comparable_with_a_two_way_market():
    playback = build_playback(
        [replace(build_moneyline_tick(0, 0.6), in_play=False)], replace(MATCH, sport=NFL)
    )
    snapshot = playback.timeline[0]
    forecast = MarginForecast((0, 0), np.array([0.35, 0.1, 0.55]), 13.0, np.array([-1, 0, 1]), 0.0, True)
    fitted = build_playback([build_tick(0)]).timeline[0].fit
    playback.timeline.append(replace(snapshot, fit=replace(fitted, forecast=forecast)))
    text = render_text(ProbabilitiesPanel().draw_panel, build_view(playback))
    assert re.search(r"Rovers +60\.0% +market +60\.0%", text) and "tie 10.0%, split" in text


def test_at_full_time_the_matrix_marks_the_score_among_the_kickoff_probabilities():
    ticks = build_tick(0), build_tick(50, (1, 0)), Tick(KICKOFF + 7000, (), (1, 0), phase=Phase.FULL_TIME)
    text = render_text(ScoreMatrixPanel().draw_panel, build_view(build_playback(ticks)))
    expected = compute_probabilities(RATES)[Market.CORRECT_SCORE][Bet.from_score(1, 0)]
    assert float(re.search(r"▸~([\d.]+)", text)[1]) == pytest.approx(1 / expected, rel=0.03)


@pytest.mark.parametrize("width", range(30, 100, 3))
def test_the_edges_panel_names_the_venue_in_full_at_any_width(width):
    tick = Tick(KICKOFF, build_exchange_books(RATES, venue="polymarket"), (0, 0), 0)
    text = render_text(EdgesPanel().draw_panel, build_view(build_playback([tick])), size=(width, 10))
    assert "polymarket" in text and "…" not in text


def test_the_charts_of_a_match_joined_midway_start_near_its_first_tick():
    text = render_text(VolatilityPanel().draw_panel, build_view(build_playback(map(build_tick, (62, 70)))))
    assert "75'" in text and "30'" not in text


def test_a_seek_at_the_start_shows_progress_in_place_of_a_tick():
    playback = build_playback([build_tick(0), build_tick(20)])
    playback.start_minute, playback.progress = 80, 0.2
    playback.seek_tick(lambda timeline: timeline.find_first_tick(80))
    assert not playback.has_tick_to_show
    assert re.search(r"minute 80…\s+■+\s+20:00", render_text(draw_seek_progress, playback))


@pytest.mark.parametrize("name", ["everton-west-ham", "super-bowl-xlvii"])
def test_every_panel_draws_at_any_size(name):
    source = open_source(name, warn=pytest.fail)
    playback = build_playback(source.ticks, source.match)
    for index in (0, len(playback.timeline) // 2, len(playback.timeline) - 1):
        view = build_view(playback, index)
        for panel in (ScoreMatrixPanel(), MarginHistogramPanel(), ProbabilitiesPanel(), VolatilityPanel()):
            for height in range(3, 16):
                for width, panel.is_maximized in ((12, True), (25, False), (40, True), (90, False)):
                    assert render_text(panel.draw_panel, view, size=(width, height)).startswith("╭")
