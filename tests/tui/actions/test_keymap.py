import pytest

from matchvol.model.errors import InputError
from matchvol.tui.app import MatchvolApp
from matchvol.tui.screens.alerts import AlertsScreen
from matchvol.tui.screens.dashboard import DashboardScreen
from matchvol.tui.screens.match_picker import MatchPickerScreen
from matchvol.tui.screens.monitor import MonitorScreen
from matchvol.tui.screens.prices import PricesScreen
from matchvol.tui.settings import Settings
from tests.tui.driver import open_demo_start, run_replay

RELEASED_ACTION_NAMES = """pause left right tick-back tick-on minute-back minute-on slower faster start end
    previous-event next-event go-to next-edge previous-edge swing bookmark next-bookmark previous-bookmark
    matrix histogram chances volatility edges next-panel previous-panel up down page-up page-down layer
    zoom-in zoom-out inspect pin compare value mine home-down home-up away-down away-up what-if as-it-is bet
    position cash-out undo-bet scorecard summary alerts diagnostics paths events copy copy-csv save save-csv
    save-svg odds theme palette back help quit open mark mark-group search list-replay list-live
    list-finished reload sort"""


def run_with_keys(keys):
    return run_replay(open_demo_start(10), settings=Settings(keys=keys))


def test_every_released_action_name_is_accepted():
    names = RELEASED_ACTION_NAMES.split()
    assert set(MatchvolApp(Settings(keys=dict.fromkeys(names, "f2")), print).keymap) == set(names)


@pytest.mark.parametrize(
    "screen", [MonitorScreen, MatchPickerScreen, DashboardScreen, PricesScreen, AlertsScreen]
)
def test_no_default_key_has_two_actions(screen):
    keys = [key for binding in screen.BINDINGS for key in binding.key.split(",")]
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize(
    ("spelling", "key"),
    [(",", ","), ("comma", ","), ("+", "+"), ("plus_sign", "+"), ("CTRL+O", "ctrl+o"), ("F2", "f2"),
     ("I", "I"), ("question_mark", "?"),
     ("i, f2", "f2"), ("i space", "space"), ("ctrl+p", "ctrl+p"), ("é", "é")],
)  # fmt: skip
async def test_a_key_spelling_replaces_the_default(spelling, key):
    async with run_with_keys({"inspect": spelling}) as user:
        assert "Residual" not in await user.press("enter")
        assert "Residual" in await user.press(key)


async def test_an_assigned_key_leaves_its_default_action_and_the_footer_follows():
    async with run_with_keys({"inspect": "i, q"}) as user:
        assert "i inspect" in user.footer and "quit" not in user.footer
        assert "Residual" in await user.press("q")


async def test_the_later_entry_gets_a_contested_key_and_an_empty_entry_unbinds():
    async with run_with_keys({"inspect": "i", "pin": "i", "pause": "", "mark": "i"}) as user:
        assert "inspect" not in user.footer and "play" not in user.footer
        assert "Pinned" in await user.press("space", "i")
        assert user.playback.paused


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"puase": "p"}, "did you mean pause"),
        ({"pause": "spcae"}, "unknown key 'spcae'"),
        ({"sort": "ctrl+nonsense"}, "gives sort an unknown key"),
    ],
)
def test_a_misspelt_action_or_key_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        MatchvolApp(Settings(keys=keys), print)
