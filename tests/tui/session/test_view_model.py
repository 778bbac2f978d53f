from dataclasses import replace

import pytest

from matchvol.model.edges.valuation import Valuation
from matchvol.model.options import Options
from matchvol.model.pricing.scenarios import Scenario
from matchvol.tui.session.playback import Playback
from matchvol.tui.session.view_model import ViewModel
from matchvol.tui.settings import DisplaySettings
from tests.tui.driver import open_demo_start


@pytest.fixture
async def view():
    source = open_demo_start(30)
    playback = Playback(source.match, Options(), live=True)
    for tick in source.ticks:
        playback.append_tick(tick)
    return ViewModel.from_playback(playback, DisplaySettings())


@pytest.mark.parametrize("valuation", [Valuation.MARKET, Valuation.PRE_MATCH])
def test_a_scenario_changes_the_state_and_forecast_but_not_the_snapshot(view, valuation):
    hypothetical = replace(view, scenario=Scenario().add_score("away"), valuation=valuation)
    assert hypothetical.snapshot is view.snapshot
    assert (view.state.score, hypothetical.state.score, hypothetical.forecast.score) == (
        (0, 0),
        (0, 1),
        (0, 1),
    )
    assert hypothetical.forecast.compute_result().away > view.forecast.compute_result().away + 0.1
    assert view.quotes and view.edges and view.market_result
    assert not (hypothetical.quotes or hypothetical.edges or hypothetical.market_result)


def test_stale_prices_make_no_edge_takeable(view):
    assert any(edge.is_takeable for edge in view.edges)
    edges = replace(view, has_stale_prices=True).edges
    assert {(edge.is_takeable, edge.stake, edge.rejection) for edge in edges} == {(False, 0.0, "old price")}


async def test_a_delay_applies_to_all_but_historical_ticks():
    source = open_demo_start()
    playback = Playback(source.match, Options(), live=True, delay=600)
    playback.append_tick(next(source.ticks), is_historical=True)
    playback.append_tick(next(source.ticks))
    playback.cancel_timer()
    assert len(playback.timeline) == 1
