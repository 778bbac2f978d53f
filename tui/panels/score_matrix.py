"""The odds matrix: a heat map of final scores."""

import math
from collections.abc import Iterable
from enum import StrEnum
from itertools import product

from ...model.bets import Bet, Score
from ...model.forecast import Forecast
from ...model.odds import format_odds
from ..choices import get_next_choice
from ..formatting import format_fair_odds, format_percent, format_signed
from ..rendering.canvas import Canvas
from ..rendering.text import Label, Line, join_parts, measure_width, select_fitting_line
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color, get_result_color
from .base import Panel
from .score_detail import draw_score_detail, format_score_summary
from .score_grid import MAX_CELL_HEIGHT, ROW_LABEL_WIDTH, draw_team_labels
from .spread_ladder import SpreadLadderPanel

# By the result that an "any other" bet names, in display order.
_OTHER_COLORS = {"home": ColorRole.HOME, "draw": ColorRole.DRAW, "away": ColorRole.AWAY, "": ColorRole.DRAW}
_SATURATION_PROBABILITY = 0.3  # and above: the strongest colour


class MatrixLayer(StrEnum):
    ODDS = "odds"
    MARKET = "market probability"
    MODEL = "model probability"
    EDGE = "edge"


class ScoreMatrixPanel(Panel):
    title = "Odds matrix"
    description = (
        "Every final score: the home side's goals down, the away side's across. The stronger the colour, "
        "the likelier the score. A cell has the market's odds to back it, over the model's probability. "
        "▸ is the score now and ★ an edge. A ~ marks the model's fair odds, where the market has no price, "
        "or only one that is one-sided or too wide to imply a probability. With the focus, the arrows move "
        "over the scores, back to those (·) that can no longer happen. "
        "In the NFL and NBA it is a ladder of the home side's spreads, where Oppose is the price of the "
        "away side on the same line."
    )
    footer_key_ids = ("layer", "down")
    shows_forecast = True
    layer = MatrixLayer.ODDS
    selected_score: Score | None = None  # None: the current score
    _has_two_rows = False  # in each cell, as last drawn

    def cycle_layer(self) -> None:
        self.layer = get_next_choice(MatrixLayer, self.layer)

    def draw_panel(self, canvas: Canvas, view: ViewModel, number: str = "") -> None:
        if view.match.sport.has_score_grid:
            return super().draw_panel(canvas, view, number)
        ladder = SpreadLadderPanel()
        ladder.is_focused, ladder.is_maximized = self.is_focused, self.is_maximized
        return ladder.draw_panel(canvas, view, number)

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        yield [(view.opening_label or self.layer.split()[0], ColorRole.ACCENT)]
        if view.grid_venue and self.layer in (MatrixLayer.ODDS, MatrixLayer.MARKET):
            yield view.grid_venue

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if self.is_focused and not (self.is_maximized or view.snapshot.final_score):
            return format_score_summary(view, self._get_selection(view))
        signs = ("▸ final",) if view.snapshot.final_score else ("▸ now", "★ edge")
        if self.layer is MatrixLayer.ODDS:
            odds = "back odds" if view.grid_quotes else "odds"
            return f"{odds} over model %" if self._has_two_rows else odds, "~ fair", *signs
        return "value of the better side" if self.layer is MatrixLayer.EDGE else self.layer, *signs

    def move_cursor(self, column_delta: int, row_delta: int, view: ViewModel) -> bool:
        (home, away), (max_home, max_away) = self._get_selection(view), _compute_max_score(view)
        self.selected_score = (
            min(max(home + row_delta, 0), max_home),
            min(max(away + column_delta, 0), max_away),
        )
        return view.match.sport.has_score_grid

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        if not view.forecast and not view.grid_quotes:
            return canvas.draw_message(view.no_fit_message)
        if self.is_maximized and canvas.width >= 70:
            width = canvas.width * 11 // 20
            draw_score_detail(canvas.get_region(width + 3), view, self._get_selection(view))
            canvas = canvas.get_region(0, 0, width)
        other_bets = [bet for bet in view.grid_quotes if not bet.exact_score]
        if other_bets and canvas.height > 5:
            self._draw_other_bets(canvas.get_region(0, canvas.height - 1), view, other_bets)
            canvas = canvas.get_region(0, 0, None, canvas.height - 1)
        return self._draw_grid(draw_team_labels(canvas, view.match) if canvas.height > 7 else canvas, view)

    def _get_selection(self, view: ViewModel) -> Score:
        return self.selected_score or _get_current_score(view)

    def _draw_grid(self, canvas: Canvas, view: ViewModel) -> None:
        score, last, forecast = _get_current_score(view), _compute_max_score(view), view.distribution
        first = forecast.score if forecast else score
        selected = self._get_selection(view) if self.is_focused else score
        grid_width, grid_height = canvas.width - ROW_LABEL_WIDTH, canvas.height - 1
        min_cell_width = 6 if view.display.odds == "decimal" else 8
        homes = _get_visible_goals(first[0], last[0], selected[0], grid_height)
        aways = _get_visible_goals(first[1], last[1], selected[1], grid_width // min_cell_width)
        height = max(min(grid_height // len(homes), MAX_CELL_HEIGHT), 1)
        width, middle = min(grid_width // len(aways), 20), (height - 1) // 2
        left, top = (grid_width - width * len(aways)) // 2, (grid_height - height * len(homes)) // 2
        canvas, self._has_two_rows = canvas.get_region(left, top), height > 1
        for i, away in enumerate(aways):
            x = ROW_LABEL_WIDTH + i * width + (width - 1) // 2
            canvas.draw_text(x, 0, str(away), ColorRole.AWAY | BOLD)
        for j, home in enumerate(homes):
            canvas.draw_text(0, 1 + j * height + middle, f"{home:>2}", ColorRole.HOME | BOLD)
        probabilities = _index_probabilities(forecast) if forecast else {}
        for (j, home), (i, away) in product(enumerate(homes), enumerate(aways)):
            cell = canvas.get_region(ROW_LABEL_WIDTH + i * width, 1 + j * height, width, height)
            if home < first[0] or away < first[1]:
                cell.draw_centered(middle, [("·", ColorRole.FAINT)])
            else:
                probability = probabilities.get((home, away), 0.0) if forecast else None
                self._draw_cell(cell, view, (home, away), probability)
            if (home, away) == selected and (self.is_focused or view.snapshot.final_score):
                cell.fill_background(ColorRole.ACCENT if self.is_focused else ColorRole.TEXT)
                cell.foreground[:] = ColorRole.BACKGROUND | BOLD

    def _draw_cell(self, cell: Canvas, view: ViewModel, score: Score, probability: float | None) -> None:
        bet = Bet.from_score(*score)
        row = view.grid_quotes.get(bet)
        symbol = "▸" if score == _get_current_score(view) else ""
        if edge := view.starred_edges.get(bet):
            tint, strength, symbol, detail = ColorRole.GOOD, 1.0, "★", str(edge.side)
        elif self.layer is MatrixLayer.EDGE:
            ev, detail = (edge.ev, edge.side) if (edge := view.best_edges.get(bet)) else (0.0, "")
            tint, strength = (ColorRole.GOOD, min(ev / 0.2, 1)) if ev > 0 else (ColorRole.DRAW, 0)
        else:
            uses_market = self.layer is MatrixLayer.MARKET or probability is None
            intensity = ((row.implied if row and uses_market else probability) or 0) / _SATURATION_PROBABILITY
            tint, strength = get_result_color(score[0] - score[1]), math.sqrt(min(intensity, 1))
            detail = format_percent(probability) if self.layer is MatrixLayer.ODDS else ""
        cell.fill_background(fade_color(tint, 0.07 + 0.45 * strength))
        text = self._format_value(view, bet, probability)
        is_faint = text[0] in "~–" and strength < 0.5
        color = fade_color(ColorRole.TEXT, 0.7) if is_faint else ColorRole.TEXT | (BOLD if symbol else 0)
        x = max((cell.width - len(text)) // 2, len(text) < cell.width)
        y = (cell.height - 1) // 2
        cell.draw_text(x, y, text, color)
        cell.draw_text(x - 1, y, symbol, color)
        if cell.height > 1:
            color = fade_color(ColorRole.TEXT, 0.65 + 0.3 * strength)
            cell.draw_text((cell.width - len(detail)) // 2, y + 1, detail, color)

    def _format_value(self, view: ViewModel, bet: Bet, p: float | None) -> str:
        """Format the current layer's value for `bet`, whose model probability is `p`."""
        row, style = view.grid_quotes.get(bet), view.display.odds
        if self.layer is MatrixLayer.EDGE:
            return f"{format_signed(100 * edge.ev, 0)}%" if (edge := view.best_edges.get(bet)) else "–"
        if self.layer is MatrixLayer.ODDS:
            if edge := view.starred_edges.get(bet):  # the star's price may be another venue's
                return format_odds(edge.odds, style)
            if row and row.implied is not None and (odds := row.quote.back or row.quote.price):
                return format_odds(odds, style)
            return "~" + format_fair_odds(p, style) if p and p > 0.001 else "–"
        return format_percent(p if self.layer is MatrixLayer.MODEL else row.implied if row else None)

    def _draw_other_bets(self, canvas: Canvas, view: ViewModel, bets: list[Bet]) -> None:
        texts = {}
        for bet in bets:
            needs_model = self.layer is MatrixLayer.MODEL or view.grid_quotes[bet].implied is None
            probability = view.forecast.price_bet(bet) if view.forecast and needs_model else None
            text = self._format_value(view, bet, probability)
            texts[bet.pick.removeprefix("other").strip()] = "★" * (bet in view.starred_edges) + text

        def format_line(prefix: str, name_width: int, gap: str) -> Line:
            parts = (
                [(f"{result[:name_width]} ".lstrip(), color), (texts[result], ColorRole.TEXT)]
                for result, color in _OTHER_COLORS.items()
                if result in texts
            )
            return [(prefix, ColorRole.MUTED), *join_parts(parts, separator=(gap, ColorRole.TEXT))]

        variants = ("any other  ", 4, "  "), ("other ", 4, "  "), ("other ", 1, " ")
        line = select_fitting_line((format_line(*variant) for variant in variants), canvas.width)
        canvas.draw_spans((canvas.width - measure_width(line) + 1) // 2, 0, line)


def _get_current_score(view: ViewModel) -> Score:
    return view.forecast.score if view.forecast else view.state.score or (0, 0)


def _index_probabilities(forecast: Forecast) -> dict[Score, float]:
    scores = zip(*(goals.tolist() for goals in forecast.final_scores), strict=True)
    return dict(zip(scores, forecast.probabilities.tolist(), strict=True))


def _compute_max_score(view: ViewModel) -> Score:
    """Return the grid's last score, which covers every quoted score and the usual further goals."""
    entries = (entry for entry in view.snapshot.quotes.entries if entry.book.venue == view.grid_venue)
    quoted = [score for entry in entries for quote in entry.book.quotes if (score := quote.bet.exact_score)]
    quoted.append(_get_current_score(view))
    first, rates = view.distribution.score if view.distribution else quoted[-1], view.match.sport.usual_rates
    home, away = (max(first[i] + max(round(2 * rates[i]), 3), 4, *(s[i] for s in quoted)) for i in (0, 1))
    return home, away


def _get_visible_goals(first: int, last: int, selected: int, max_count: int) -> range:
    """Return up to `max_count` values from `first` to `last`, shifted if necessary to include `selected`."""
    max_count = max(max_count, 1)
    start = max(min(first, selected), selected + 1 - max_count)
    return range(start, min(start + max_count, max(last, selected) + 1))
