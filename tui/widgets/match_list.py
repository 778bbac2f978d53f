"""Draws the rows of the match picker's list."""

import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from ..formatting import abbreviate_teams, truncate_text
from ..rendering.canvas import Canvas
from ..rendering.text import Line, Span, join_parts
from ..session.catalog import CatalogRow, MatchItem, TabLink
from ..theme import BOLD, ColorRole

_GUTTER_WIDTH = 4  # for the pointer and the mark
_MIN_TEAMS_WIDTH, _MAX_TEAMS_WIDTH = 28, 52
_FILE_COLUMN_WIDTHS = {"kickoff": 11, "state": 13, "league": 18}  # the last is dropped first
_LISTING_COLUMN_WIDTHS = {"state": 16, "kickoff": 15}
_STAGE_COLORS = {"live": ColorRole.GOOD | BOLD, "postponed": ColorRole.WARNING}


def insert_headings(rows: Iterable[CatalogRow]) -> Iterator[CatalogRow | str]:
    """Yield each heading before its rows, with an empty line between groups."""
    for index, (heading, group) in enumerate(groupby(rows, lambda row: row.heading)):
        yield from ("", heading) if index else (heading,)
        yield from group


def draw_catalog_row(
    canvas: Canvas, row: CatalogRow | str, is_selected: bool, is_marked: bool, show_live_score: bool
) -> None:
    color = ColorRole.TEXT | BOLD * is_selected
    canvas.draw_text(0, 0, "▸" * is_selected, ColorRole.ACCENT)
    if isinstance(row, str):
        canvas.draw_text(0, 0, truncate_text(row, canvas.width), ColorRole.ACCENT | BOLD)
    elif isinstance(row, TabLink):
        title = [(f"› {truncate_text(row.title, canvas.width - _GUTTER_WIDTH)}", color)]
        canvas.draw_spans(2, 0, join_parts([title, row.note], canvas.width - 2, ("  ", ColorRole.TEXT)))
    else:
        _draw_match(canvas, row, color, is_marked, show_live_score)


def _draw_match(canvas: Canvas, item: MatchItem, color: int, is_marked: bool, show_live_score: bool) -> None:
    teams_width, widths = canvas.width - _GUTTER_WIDTH, {}
    for name, width in (_FILE_COLUMN_WIDTHS if item.stage == "file" else _LISTING_COLUMN_WIDTHS).items():
        if teams_width - width - 2 < _MIN_TEAMS_WIDTH:
            break
        widths[name], teams_width = width, teams_width - width - 2
    teams_width = min(teams_width, _MAX_TEAMS_WIDTH)
    if is_marked:
        canvas.draw_text(2, 0, "✓", ColorRole.GOOD | BOLD)
    elif "state" not in widths and item.stage == "live":
        canvas.draw_text(2, 0, "●", ColorRole.GOOD)
    canvas.draw_spans(_GUTTER_WIDTH, 0, format_teams(item, teams_width, color, color))
    cells = {
        "league": (item.match.league, ColorRole.MUTED),
        "kickoff": (item.kickoff_label.rjust(widths.get("kickoff", 0)), ColorRole.MUTED),
        "state": format_state(item, show_live_score),
    }
    x = _GUTTER_WIDTH + teams_width + 2
    for name, (text, cell_color) in cells.items():
        if name in widths:
            canvas.draw_text(x, 0, truncate_text(text, widths[name]), cell_color)
            x += widths[name] + 2


def format_state(item: MatchItem, show_live_score: bool) -> Span:
    if isinstance(item.source, Path):
        return item.match.provenance.partition(" ")[0].rstrip(":").lower(), ColorRole.MUTED
    stage = item.stage
    listing = item.source if show_live_score or stage != "live" else replace(item.source, score=None)
    symbol = {"live": "● ", "finished": "↓ "}.get(stage, "")
    text = symbol + listing.format_state(time.time()).replace("-", "–")
    return text, _STAGE_COLORS.get(stage, ColorRole.MUTED)


def format_teams(item: MatchItem, width: int, home_color: int, away_color: int) -> Line:
    home, away = abbreviate_teams(item.match, width - 3)
    return [(home, home_color), (" v ", ColorRole.MUTED), (away, away_color)]
