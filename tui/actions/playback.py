"""Actions that move the cursor through the match."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from ...model.sports import Sport
from ...model.timeline import Series, Timeline, compute_axis_position
from ..formatting import format_clock
from ..session.playback import Playback
from .base import Action, ActionGroup, ActionTarget, MatchTarget
lazy from ..widgets.dialogs import PromptDialog

_SWING_COUNT = 5
_PRE_MATCH_STEP_COUNT = 50  # the ticks before kick-off may span days
_MATCH_TIME = re.compile(r"(?:[qp]([1-9]) *)?(?:(45|90) *\+ *)?(\d{1,3}(?:\.\d+)?)?(?::([0-5]\d))?'?")


def _toggle_pause(screen: MatchTarget) -> None:
    screen.playback.set_paused(not screen.playback.paused)


def _pause_at_tick(screen: MatchTarget, index: int) -> None:
    screen.playback.paused = True
    screen.playback.move_cursor(index)


def _step_tick(direction: int, screen: MatchTarget) -> None:
    _pause_at_tick(screen, screen.playback.cursor + direction)


def _move_horizontally(direction: int, screen: MatchTarget) -> None:
    if not screen.move_selection_horizontally(direction):
        _step_tick(direction, screen)


def _step_minute(direction: int, screen: MatchTarget) -> None:
    _pause_at_tick(screen, find_tick_after_minutes(screen.playback, direction))


def find_tick_after_minutes(playback: Playback, minutes: int) -> int:
    """Return an index other than the cursor's, which may be out of range. `minutes` may be negative."""
    timeline, cursor = playback.timeline, playback.cursor
    kickoff_index = len(timeline) if timeline.kickoff_index is None else timeline.kickoff_index
    if cursor < kickoff_index:
        times = timeline.get_series(Series.TIME)
        step_seconds = max((times[kickoff_index - 1] - times[0]) / _PRE_MATCH_STEP_COUNT, 60)
        index = min(int(np.searchsorted(times, times[cursor] + minutes * step_seconds)), kickoff_index)
    else:
        clock = timeline[cursor].state.clock
        position = compute_axis_position(timeline.match.sport, clock.minute + minutes, clock.period)
        if minutes < 0:
            index = timeline.find_last_tick(position)
        else:
            index = timeline.find_first_tick(position) or len(timeline)
    return max(index, cursor + 1) if minutes > 0 else min(index, cursor - 1)


def _seek_start(screen: MatchTarget) -> None:
    kickoff_index = screen.playback.timeline.kickoff_index or 0
    screen.playback.move_cursor(kickoff_index if screen.playback.cursor > kickoff_index else 0)


def _seek_nearest(screen: MatchTarget, indices: Iterable[int], direction: int, noun: str) -> None:
    playback = screen.playback
    if candidates := [index for index in indices if (index - playback.cursor) * direction > 0]:
        playback.move_cursor(min(candidates) if direction > 0 else max(candidates))
    elif direction < 0:
        screen.show_status(f"No earlier {noun}.")
    else:
        screen.show_status(f"No later {noun}{'' if playback.progress is None else ' has been read yet'}.")


def _seek_event(direction: int, screen: MatchTarget) -> None:
    playback = screen.playback
    cursor, markers = playback.cursor, playback.timeline.markers
    if direction > 0 and playback.progress is not None:  # the event may not have been read yet
        playback.seek_tick(
            lambda _: next((m.tick_index for m in markers if m.tick_index > cursor), None), cursor
        )
    else:
        _seek_nearest(screen, (marker.tick_index for marker in markers), direction, "event")


def _seek_edge(direction: int, screen: MatchTarget) -> None:
    screen.playback.set_paused(True)  # an edge lasts only a few ticks
    _seek_nearest(screen, screen.playback.timeline.new_edge_indices, direction, "edge")


def _seek_bookmark(direction: int, screen: MatchTarget) -> None:
    _seek_nearest(screen, screen.playback.bookmarks.list_indices(), direction, "bookmark")


def _toggle_bookmark(screen: MatchTarget) -> None:
    playback = screen.playback
    is_bookmarked = playback.bookmarks.toggle_bookmark(playback.cursor)
    screen.show_status("Bookmarked." if is_bookmarked else "Bookmark removed.")


def _seek_swing(screen: MatchTarget) -> None:
    timeline, cursor = screen.playback.timeline, screen.playback.cursor
    if not (swings := timeline.find_largest_swings(_SWING_COUNT)):
        screen.show_status("No probability has changed yet.")
        return
    indices = [swing.tick_index for swing in swings]
    rank = (indices.index(cursor) + 1) % len(indices) if cursor in indices else 0
    index, size, _ = swings[rank]
    _pause_at_tick(screen, index)
    clock = format_clock(timeline.match.sport, timeline[index].state.clock)
    screen.show_status(f"Swing {rank + 1} of {len(swings)}: {100 * size:.0f} points, at {clock}.")


def parse_axis_position(sport: Sport, text: str) -> float | None:
    """Parse `67`, `67:30`, `45+2` or `HT`; or `Q3` or `Q3 5:00`, on a clock that counts down."""
    text = text.strip().lower()
    if text == "ht":
        return compute_axis_position(sport, sport.minutes / 2, sport.periods // 2 + 1)
    if not text or not (parsed := _MATCH_TIME.fullmatch(text)):
        return None
    period, period_end, minutes, seconds = (float(group) if group else None for group in parsed.groups())
    minute = (minutes or 0) + (seconds or 0) / 60
    if period:
        return period * sport.period_minutes - (sport.period_minutes if minutes is None else minute)
    if period_end:
        return compute_axis_position(sport, period_end + minute, round(period_end / 45))
    return compute_axis_position(sport, minute)


def prompt_for_minute(screen: ActionTarget, playbacks: Sequence[Playback]) -> None:
    """Seek each of `playbacks` to the time that the user types."""
    sports = [playback.timeline.match.sport for playback in playbacks]

    def parse_positions(text: str) -> list[float] | None:
        positions = [parse_axis_position(sport, text) for sport in sports]
        return None if None in positions else [position or 0.0 for position in positions]

    def seek_positions(positions: list[float] | None) -> None:
        for playback, position in zip(playbacks, positions or (), strict=False):
            playback.seek_tick(partial(Timeline.find_first_tick, axis_position=position))

    examples = "67, 67:30, 45+2 or HT" if sports[0].added_minutes else "a minute played, Q3, or Q3 5:00"
    screen.app.push_screen(PromptDialog("Go to minute", examples, parse_positions), seek_positions)


PLAY_ACTIONS = ActionGroup[MatchTarget]("Play", (
    Action("pause", "space", "Pause or play", _toggle_pause, "pause", 1),
    Action("left", "left,h", "Back a tick, or left in a panel", partial(_move_horizontally, -1), "step", 2),
    Action("right", "right,l", "On a tick, or right in a panel", partial(_move_horizontally, 1), "step", 2),
    Action("tick-back", "comma", "Back a tick, in any panel", partial(_step_tick, -1)),
    Action("tick-on", ".", "On a tick, in any panel", partial(_step_tick, 1)),
    Action("minute-back", "shift+left,H", "Back a minute", partial(_step_minute, -1), "minute", 7),
    Action("minute-on", "shift+right,L", "On a minute", partial(_step_minute, 1), "minute", 7),
    Action("slower", "-,_", "Slower", lambda screen: screen.playback.step_speed(-1), "speed", 4),
    Action("faster", "+,=", "Faster", lambda screen: screen.playback.step_speed(1), "speed", 4),
))  # fmt: skip

SEEK_ACTIONS = ActionGroup[MatchTarget]("Jump", (
    Action("start", "home,g", "To kick-off; again, to the first tick", _seek_start),
    Action("end", "end,G", "To the end; when live, back to now", lambda s: s.playback.seek_end(), "now"),
    Action("previous-event", "[", "To the previous event", partial(_seek_event, -1), "event", 3),
    Action("next-event", "]", "To the next event", partial(_seek_event, 1), "event", 3),
    Action("go-to", ":", "Go to a minute", lambda s: prompt_for_minute(s, [s.playback]), "go to", 8),
    Action("next-edge", "e", "To the next edge", partial(_seek_edge, 1), "edge", 8),
    Action("previous-edge", "E", "To the previous edge", partial(_seek_edge, -1)),
    Action("swing", "s", "To the biggest swing; again, the next", _seek_swing, "swing", 9),
    Action("bookmark", "*", "Add or remove a bookmark at this tick", _toggle_bookmark),
    Action("next-bookmark", "n", "To the next bookmark", partial(_seek_bookmark, 1)),
    Action("previous-bookmark", "N", "To the previous bookmark", partial(_seek_bookmark, -1)),
))  # fmt: skip
