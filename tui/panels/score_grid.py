"""The layout of a heat map of final scores, with home goals in rows and away goals in columns."""

from ...model.bets import Score
from ...model.ticks import Match
from ..formatting import abbreviate_teams
from ..rendering.canvas import Canvas
from ..theme import BOLD, ColorRole

ROW_LABEL_WIDTH = 3
MAX_CELL_HEIGHT = 7


def draw_team_labels(canvas: Canvas, match: Match) -> Canvas:
    """Return the region below the labels."""
    home, away = abbreviate_teams(match, canvas.width - 5)
    canvas.draw_text(0, 0, f"↓ {home}", ColorRole.HOME)
    canvas.draw_right_aligned(0, [(f"{away} →", ColorRole.AWAY)])
    return canvas.get_region(0, 1)


def draw_score_grid(
    canvas: Canvas, first: Score, max_columns: int, cell_widths: tuple[int, int]
) -> dict[Score, Canvas]:
    """Label a grid from the score `first`, and return its cells. `cell_widths` is the minimum and maximum."""
    grid_width, grid_height = canvas.width - ROW_LABEL_WIDTH, canvas.height - 1
    rows, columns = max(min(grid_height, 6), 1), max(min(grid_width // cell_widths[0], max_columns), 1)
    height = max(min(grid_height // rows, MAX_CELL_HEIGHT), 1)
    width = min(grid_width // columns, cell_widths[1])
    ys = {first[0] + row: 1 + row * height for row in range(rows)}
    xs = {first[1] + column: ROW_LABEL_WIDTH + column * width for column in range(columns)}
    for home, y in ys.items():
        canvas.draw_text(0, y + (height - 1) // 2, f"{home:>2}", ColorRole.HOME | BOLD)
    for away, x in xs.items():
        canvas.draw_text(x + width // 2, 0, str(away), ColorRole.AWAY | BOLD)
    return {(home, away): canvas.get_region(xs[away], ys[home], width, height) for home in ys for away in xs}
