from matchvol.model.sports import FOOTBALL, NFL
from matchvol.tui.actions.playback import parse_axis_position


def test_match_times_parse_to_ordered_axis_positions():
    added_time, half_time, second_half = (parse_axis_position(FOOTBALL, t) for t in ("45+2", "HT", "46'"))
    assert 45 < added_time < half_time < second_half
    assert parse_axis_position(NFL, "Q3 5:00") == 40
    assert parse_axis_position(NFL, "q2") == 15
    assert parse_axis_position(FOOTBALL, "soon") is None
