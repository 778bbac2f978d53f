"""The dashboard's table: its sort orders, its column layout, and how each cell is drawn."""

import math
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import batched, cycle

from rich.cells import cell_len

from ...feeds.providers.health import format_duration
from ...model.bets import AWAY, DRAW, HOME, Team
from ...model.fitting.result import Status
from ...model.forecast import Result
from ...model.odds import OddsStyle, format_odds
from ...model.pricing.price_list import find_best_odds
from ...model.snapshot import Edge, Snapshot
from ...model.ticks import Phase
from ...model.timeline import Series, is_last_fit_obsolete
from ...model.trading.position import compute_position_value
from ..formatting import (
    abbreviate_team,
    format_bet,
    format_clock,
    format_optional_odds,
    format_percent,
    format_signed,
    format_state_score,
    strip_club_affixes,
    truncate_text,
)
from ..rendering.canvas import Canvas
from ..rendering.charts import draw_meter
from ..rendering.text import Line, format_profit, select_fitting_line
from ..session.playback import Playback
from ..session.time_axis import build_time_axis
from ..theme import BOLD, RESULT_COLORS, ColorRole, get_result_color
from .columns import ODDS_WIDTHS, ColumnLimits, compute_columns

_SHORT_PHASE_NAMES = {
    "Half time": "HT", "Full time": "FT", "Extra time": "ET", "End of": "End",
    "Pre-match": "Pre", "Postponed": "P–P",
}  # fmt: skip
_COLUMN_TITLES = {  # from the longest to the shortest
    "clock": ["Clock"],
    "result": ["Win / draw / lose", "  W / D / L"],
    "odds": ["Odds: home, draw, away", "Odds: 1, X, 2"],
    "position": ["Position"],
    "sigma": [" σ_IV"],
    "edge": ["Best edge", "Edge", "★"],
    "age": ["   Age"],
}
# Spare width raises the columns to these widths in order, so that each gains a detail before any gains many.
_WIDTH_STEPS = (
    ("match", 27), ("edge", 7), ("match", 31), ("result", 14), ("sigma", 14), ("clock", 10), ("match", 36),
    ("result", 24), ("sigma", 18), ("edge", 24), ("match", 54), ("sigma", 26), ("edge", 34), ("result", 30),
)  # fmt: skip
_GOAL_HIGHLIGHT_SECONDS = 90.0
_MIN_PERCENTAGES_WIDTH, _PERCENTAGES_WIDTH, _MIN_METER_WIDTH = 12, 15, 8
_MIN_NAME_WIDTH, _PREFERRED_NAME_WIDTH, _MAX_NAME_WIDTH = 8, 12, 26
_MIN_TIE_PROBABILITY = 0.005  # a smaller one rounds to 0%
_MIN_TRACE_SPAN = 0.3  # of the highest σ_IV, so that noise stays flat
_TRACE_DOTS = (0x40, 0x04, 0x02, 0x01), (0x80, 0x20, 0x10, 0x08)  # by column and level


def is_in_play(playback: Playback) -> bool:
    snapshot = playback.snapshot
    return bool(snapshot and snapshot.state.clock.phase in (Phase.PLAYING, Phase.BREAK, Phase.EXTRA_TIME))


def get_current_edges(playback: Playback) -> Sequence[Edge]:
    return playback.snapshot.edges if playback.snapshot and not playback.is_stale else ()


def _get_sigma(playback: Playback) -> float | None:
    snapshot = playback.snapshot
    if not (snapshot and snapshot.last_fit) or snapshot.status in (Status.FINISHED, Status.POSTPONED):
        return None
    return None if is_last_fit_obsolete(snapshot) else snapshot.last_fit.forecast.sigma_iv


def _get_volatility_key(playback: Playback) -> tuple[bool, str, float]:
    """Goals and points are not comparable, and σ_IV is always highest before kick-off."""
    return not is_in_play(playback), playback.timeline.match.sport.unit, -(_get_sigma(playback) or 0.0)


def _get_edge_key(playback: Playback) -> tuple[float, bool]:
    best_ev = max((edge.ev for edge in get_current_edges(playback)), default=-math.inf)
    return -best_ev, not is_in_play(playback)


SORT_KEYS: dict[str, Callable[[Playback], tuple[float | str, ...]]] = {
    "kick-off": lambda playback: (playback.timeline.match.kickoff or 0.0,),
    "volatility": _get_volatility_key,
    "edge": _get_edge_key,
}


class MatchTable:
    """The column layout for `playbacks`. It depends on every row, so scrolling moves no column."""

    def __init__(self, playbacks: Sequence[Playback], width: int, odds_style: OddsStyle) -> None:
        self._odds_style = odds_style
        sides = (side for playback in playbacks for side in _format_row_score(playback).split("–"))
        self._score_width = 2 * max(map(len, sides)) + 3  # keeps the dash centred
        names = (name for p in playbacks for name in (p.timeline.match.home, p.timeline.match.away))
        name_width = 3 + max(cell_len(strip_club_affixes(name)) for name in names)  # with a cursor and a card
        min_name_width = _PREFERRED_NAME_WIDTH if width >= 70 else _MIN_NAME_WIDTH
        match_widths = (2 * min(name_width, limit) for limit in (min_name_width, _MAX_NAME_WIDTH))
        odds_width = 3 * (ODDS_WIDTHS[odds_style] + 1) - 1 - 3 * (odds_style == "decimal")
        limits = {
            "match": ColumnLimits(*(width + self._score_width for width in match_widths)),
            "clock": ColumnLimits(7, 10, drop_priority=1),
            "result": ColumnLimits(_MIN_PERCENTAGES_WIDTH, 44),
            "odds": ColumnLimits(odds_width, odds_width + 3, drop_priority=3),
            "position": ColumnLimits(8, 10, drop_priority=2),
            "sigma": ColumnLimits(5, 46, drop_priority=5),
            "edge": ColumnLimits(1, 42, drop_priority=4),
        }
        self._worths = {
            playback: compute_position_value(trades, playback.snapshot)
            for playback in playbacks
            if playback.snapshot and (trades := playback.position_store.position.trades)
        }
        if not self._worths:
            del limits["position"]
        if any(playback.live for playback in playbacks):
            limits["age"] = ColumnLimits(6, 6, drop_priority=6)
        self._columns = compute_columns(limits, width, _WIDTH_STEPS)

    @property
    def layout(self) -> object:
        """Two tables with equal layouts draw a row alike."""
        return self._columns, self._score_width, self._odds_style

    def draw_titles(self, canvas: Canvas) -> None:
        for name, (x, width) in self._columns.items():
            titles = ([(title, ColorRole.MUTED)] for title in _COLUMN_TITLES.get(name, ()))
            canvas.draw_spans(x, 0, select_fitting_line(titles, width))

    def draw_row(self, canvas: Canvas, playback: Playback, is_selected: bool) -> None:
        for name, (x, width) in self._columns.items():
            cell = canvas.get_region(x, 0, width, 1)
            if name == "match":
                _draw_match(cell, playback, self._score_width, is_selected)
            elif name == "edge":
                _draw_edge(cell, playback, self._odds_style)
            elif name == "odds":
                _draw_odds(cell, playback, self._odds_style)
            elif name == "position":
                if playback in self._worths:
                    _draw_worth(cell, playback, self._worths[playback])
            else:
                _CELL_DRAWERS[name](cell, playback)


def _draw_match(cell: Canvas, playback: Playback, score_width: int, is_selected: bool) -> None:
    match, weight = playback.timeline.match, BOLD * is_selected
    name_width, dagger = max((cell.width - score_width) // 2, 0), "†" * bool(match.provenance)
    cards = playback.snapshot.state.red_cards if playback.snapshot else (0, 0)
    home_cards, away_cards = (("▮" * count if count < 3 else f"▮{count}", ColorRole.BAD) for count in cards)
    home = abbreviate_team(match, "home", name_width - 1 - len(home_cards[0]))
    away = abbreviate_team(match, "away", name_width - len(dagger) - len(away_cards[0]))
    cell.get_region(0, 0, name_width).draw_right_aligned(0, [home_cards, (home, ColorRole.HOME | weight)])
    cell.draw_text(0, 0, "▸" * is_selected, ColorRole.ACCENT)
    away_spans = (away, ColorRole.AWAY | weight), away_cards, (dagger, ColorRole.MUTED)
    cell.draw_spans(name_width + score_width, 0, away_spans)
    score, score_cell = _format_row_score(playback), cell.get_region(name_width, 0, score_width)
    x = score_width // 2 - max(score.find("–"), 0)
    if _has_recent_goal(playback):
        score_cell.draw_text(x, 0, score, ColorRole.BACKGROUND | BOLD, background=ColorRole.TEXT)
    else:
        score_cell.draw_text(x, 0, score, ColorRole.MUTED if score == "v" else ColorRole.TEXT | BOLD)


def _format_row_score(playback: Playback) -> str:
    state = playback.snapshot.state if playback.snapshot else None
    if not state or state.clock.phase in (Phase.BEFORE, Phase.POSTPONED):
        return "v"
    return format_state_score(state)


def _has_recent_goal(playback: Playback) -> bool:
    times, cursor = playback.timeline.get_series(Series.TIME), playback.cursor
    return is_in_play(playback) and any(
        0 < marker.tick_index <= cursor and times[cursor] - times[marker.tick_index] < _GOAL_HIGHLIGHT_SECONDS
        for marker in playback.timeline.markers
        if marker.event.kind == "goal"
    )


def _draw_clock(cell: Canvas, playback: Playback) -> None:
    match, clock = playback.timeline.match, playback.snapshot.state.clock if playback.snapshot else None
    text = format_clock(match.sport, clock)
    if playback.live and match.kickoff and (not clock or clock.phase is Phase.BEFORE):
        text = f"{datetime.fromtimestamp(match.kickoff):%a %H:%M}"
        text = text if cell.width >= len(text) else text[-5:]
    for name, short_name in _SHORT_PHASE_NAMES.items() if len(text) > cell.width else ():
        text = text.replace(name, short_name)
    if len(text) > cell.width:
        text = text.rpartition(":")[0] + "'"
    cell.draw_text(0, 0, text, ColorRole.TEXT if is_in_play(playback) else ColorRole.MUTED)


def _get_result(snapshot: Snapshot) -> Result | None:
    """Current match odds replace a fit that is too old, as in the monitor."""
    if is_last_fit_obsolete(snapshot):
        return snapshot.market_result
    return snapshot.last_fit.forecast.compute_result() if snapshot.last_fit else None


def _draw_result(cell: Canvas, playback: Playback) -> None:
    snapshot = playback.snapshot
    if snapshot and snapshot.status is Status.POSTPONED:
        return
    if not (snapshot and (result := _get_result(snapshot))):
        status = snapshot.status.replace("-", " ") if snapshot else "waiting…"
        cell.draw_text(0, 0, truncate_text(status, cell.width), ColorRole.MUTED)
    elif final_score := snapshot.final_score:
        margin = final_score[0] - final_score[1]
        winner: Team = "home" if margin > 0 else "away"
        name = abbreviate_team(snapshot.match, winner, cell.width - 4)
        text = f"{name} win" if cell.width > 14 else winner.capitalize()
        cell.draw_text(0, 0, text if margin else "Draw", get_result_color(margin))
    else:
        outcomes = list(zip(result, RESULT_COLORS, strict=True))
        if cell.width >= _PERCENTAGES_WIDTH + _MIN_METER_WIDTH:
            draw_meter(cell.get_region(0, 0, cell.width - _PERCENTAGES_WIDTH), outcomes)
        else:
            cell = cell.get_region(0, 0, _PERCENTAGES_WIDTH - 1)
        shows_draw = snapshot.match.sport.has_score_grid or result.draw >= _MIN_TIE_PROBABILITY
        pitch = 5 if cell.width >= _PERCENTAGES_WIDTH - 1 else 4
        for index, (probability, color) in enumerate(outcomes):
            if color != ColorRole.DRAW or shows_draw:
                cell.draw_right_aligned(0, [(format_percent(probability, 0), color)], pitch * (2 - index))
        _dim_stale_cell(cell, playback)


def _draw_odds(cell: Canvas, playback: Playback, odds_style: OddsStyle) -> None:
    """Draw the best price to back each result, at any venue."""
    if not (snapshot := playback.snapshot) or snapshot.final_score:
        return
    pitch, color = (cell.width + 1) // 3, ColorRole.MUTED if playback.is_stale else ColorRole.TEXT
    for index, bet in enumerate((HOME, DRAW, AWAY)):
        odds = find_best_odds(snapshot, bet)
        text = format_optional_odds(odds, odds_style)
        if odds and len(text) >= pitch:  # such as 1.008
            text = format_optional_odds(round(odds, 2), odds_style)
        if text or bet != DRAW or snapshot.match.sport.can_draw:
            cell.draw_right_aligned(
                0, [(text or "–", color if text else ColorRole.MUTED)], pitch * (2 - index)
            )


def _draw_worth(cell: Canvas, playback: Playback, worth: float | None) -> None:
    text, color = format_profit(worth)
    if worth is not None and len(text) > cell.width:
        text = f"{worth:+,.0f}" if abs(worth) < 1e6 else f"{worth / 1e6:+.1f}m"
    cell.draw_right_aligned(0, [(text, ColorRole.MUTED if playback.is_stale else color)])


def _draw_trace(cell: Canvas, sigmas: list[float], color: int) -> None:
    """Draw two of `sigmas` in each cell as braille dots. Filled bars would merge with the adjacent rows."""
    known = [sigma for sigma in sigmas if not math.isnan(sigma)]
    high = max([1e-9, *known])
    low = min([(1 - _MIN_TRACE_SPAN) * high, *known])
    bits = [
        0 if math.isnan(sigma) else dots[min(int(4 * (sigma - low) / (high - low)), 3)]
        for sigma, dots in zip(sigmas, cycle(_TRACE_DOTS))
    ]
    cells = (left | right for left, right in batched(bits, 2, strict=True))
    cell.draw_text(0, 0, "".join(chr(0x2800 + each) if each else " " for each in cells), color)


def _draw_sigma(cell: Canvas, playback: Playback) -> None:
    if not playback.timeline:
        return
    sigma, chart = _get_sigma(playback), cell.get_region(6)
    text = "–" if sigma is None else f"{sigma:.2f}"
    cell.get_region(0, 0, 5).draw_right_aligned(0, [(text, ColorRole.ACCENT | BOLD)])
    axis = build_time_axis(playback.timeline, playback.cursor, playback.cursor)
    if chart.width >= 4 and axis.in_play:
        _draw_trace(chart, axis.sample_series(Series.SIGMA, 2 * chart.width).tolist(), ColorRole.ACCENT)
    _dim_stale_cell(cell, playback)


def _dim_stale_cell(cell: Canvas, playback: Playback) -> None:
    if not (playback.snapshot and playback.snapshot.fit) or playback.is_stale:
        background = cell.background.copy()
        cell.dim_colors()
        cell.background[:] = background


def _draw_edge(cell: Canvas, playback: Playback, odds_style: OddsStyle) -> None:
    if not (edges := get_current_edges(playback)):
        if cell.width > 12:
            cell.draw_text(0, 0, truncate_text(_get_no_edge_reason(playback), cell.width), ColorRole.MUTED)
        return
    edge = max(edges, key=lambda edge: edge.ev)
    percentage = format_signed(100 * edge.ev, 1 if edge.ev < 0.0995 else 0)
    x = cell.draw_text(0, 0, f"★ {percentage:>4}%" if cell.width >= 7 else "★", ColorRole.GOOD | BOLD) + 1
    spans: Line = [
        (
            f"{edge.side} {format_bet(edge.bet, playback.timeline.match).removeprefix('Score ')}",
            ColorRole.TEXT,
        ),
        (f" @ {format_odds(edge.odds, odds_style)}", ColorRole.MUTED),
        (f" {edge.venue}", ColorRole.MUTED),
    ]
    cell.draw_spans(x, 0, select_fitting_line((spans, spans[:2], spans[:1]), cell.width - x))


def _get_no_edge_reason(playback: Playback) -> str:
    snapshot, health = playback.snapshot, playback.health
    if health and (message := health.activity or next(iter(health.warnings), "")):
        return message
    return snapshot.status.replace("-", " ") if snapshot and _get_sigma(playback) and not snapshot.fit else ""


def _draw_age(cell: Canvas, playback: Playback) -> None:
    health, color = playback.health, int(ColorRole.MUTED)
    if not health:
        text = "replay"
    elif health.end_reason:
        text, color = ("failed", ColorRole.BAD | BOLD) if health.has_failed else ("ended", color)
    else:
        age = health.get_age(time.time())
        text = "–" if age is None else format_duration(age)
        is_late = age is not None and not health.is_fresh(time.time())
        if is_late or any(feed.error for feed in health.feeds if feed.has_prices):
            color = ColorRole.WARNING | BOLD
    cell.draw_right_aligned(0, [(text, color)])


_CELL_DRAWERS = {"clock": _draw_clock, "result": _draw_result, "sigma": _draw_sigma, "age": _draw_age}
