"""The match picker's side panel: the selected match, and its opening prices or a summary of the list."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from ...feeds.source import open_source
from ...model.errors import InputError
from ...model.timeline import Timeline
from ...model.tracker import Tracker
from ..formatting import truncate_text
from ..panels.margin_histogram import MarginHistogramPanel
from ..panels.score_matrix import ScoreMatrixPanel
from ..rendering.borders import draw_titled_border
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, draw_table
from ..rendering.text import Line, join_parts
from ..session.catalog import CatalogRow, MatchItem
from ..session.view_model import ViewModel
from ..settings import Settings
from ..theme import BOLD, ColorRole
from .match_list import format_state, format_teams

DETAILS_HEIGHT = 7
_MAX_PREVIEW_TICKS = 12
_STAGE_COLUMN_COLORS = {
    "live": ColorRole.GOOD | BOLD,
    "upcoming": ColorRole.TEXT,
    "finished": ColorRole.MUTED,
}


def load_preview(path: Path, settings: Settings) -> ViewModel | str:
    """Return the first fitted tick of `path`, or a message that says why there is none."""
    try:
        source = open_source(path, warn=lambda message: None)
        tracker, timeline = Tracker(source.match, settings.model), Timeline(source.match)
        for index, tick in enumerate(islice(source.ticks, _MAX_PREVIEW_TICKS)):
            timeline.append(snapshot := tracker.update(tick))
            if snapshot.fit:
                return ViewModel(timeline, index, index, settings.model, settings.display)
    except InputError as error:
        return str(error)
    return f"None of its first {_MAX_PREVIEW_TICKS} ticks can be fitted."


def draw_details(canvas: Canvas, row: CatalogRow | None, show_live_score: bool) -> None:
    content = draw_titled_border(canvas, "Match")
    if isinstance(row, MatchItem):
        for y, line in enumerate(_format_details(row, content.width, show_live_score)):
            content.draw_spans(0, y, line)
    elif row:
        content.draw_message("This queries the feeds over the network.")


def _format_details(item: MatchItem, width: int, show_live_score: bool) -> Iterator[Line]:
    match = item.match
    yield format_teams(item, width, ColorRole.HOME | BOLD, ColorRole.AWAY | BOLD)
    kickoff = "" if match.kickoff is None else f"{datetime.fromtimestamp(match.kickoff):%a %d %b %Y, %H:%M}"
    yield join_parts([match.league, kickoff], width)
    if item.stage not in ("file", "upcoming"):
        yield [format_state(item, show_live_score)]
    yield from ([(line, ColorRole.TEXT)] for line in textwrap.wrap(match.provenance, width))
    if isinstance(item.source, Path):
        yield [(truncate_text(item.source.name, width), ColorRole.MUTED)]


def draw_preview(canvas: Canvas, preview: ViewModel | str) -> None:
    if isinstance(preview, str):
        draw_titled_border(canvas, "Opening prices").draw_message(preview, ColorRole.WARNING)
        return
    matrix_height = canvas.height // 2 if canvas.height >= 20 else 0
    ScoreMatrixPanel().draw_panel(canvas.get_region(0, 0, None, matrix_height), preview)
    MarginHistogramPanel().draw_panel(canvas.get_region(0, matrix_height), preview)


def draw_list_summary(canvas: Canvas, items: Sequence[MatchItem], marked: Collection[MatchItem]) -> None:
    """Draw the `marked` matches of every tab, above a count of `items` by league and stage."""
    height = min(len(marked) + 2, canvas.height // 2) if marked else 0
    caption = [(f"✓ {len(marked)}", ColorRole.GOOD | BOLD)]
    content = draw_titled_border(canvas.get_region(0, 0, None, height), "Marked", [caption])
    for y, item in enumerate(islice(marked, content.height)):
        content.draw_spans(0, y, format_teams(item, content.width, ColorRole.TEXT, ColorRole.TEXT))
    counts = Counter((item.heading, item.stage) for item in items)
    rows = [
        [(league, ColorRole.TEXT)]
        + [(str(counts[league, stage] or ""), color) for stage, color in _STAGE_COLUMN_COLORS.items()]
        for league in dict.fromkeys(item.heading for item in items)
    ]
    content = draw_titled_border(canvas.get_region(0, height), "Leagues")
    if rows:
        stage_columns = [TableColumn(stage.capitalize()) for stage in _STAGE_COLUMN_COLORS]
        draw_table(content, [TableColumn("", 18, is_text=True), *stage_columns], rows)
