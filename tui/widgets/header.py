"""The rows above the panels: the scoreboard, the fit's parameters and status, and notices."""

import time
from collections.abc import Iterator

from ...feeds.providers.health import format_duration
from ...model.bets import TEAMS
from ...model.forecast import Forecast
from ...model.match_state import MatchState
from ...model.quotes.trust import FaultKind
from ...model.ticks import Match, Phase
from ...model.timeline import EventMarker, Series
from ..formatting import (
    abbreviate_team,
    abbreviate_teams,
    format_clock,
    format_event_time,
    format_number,
    format_score,
    format_state_score,
)
from ..panels.edges import describe_fault
from ..rendering.borders import draw_notice
from ..rendering.canvas import Canvas
from ..rendering.text import (
    SPACE_SEPARATOR,
    TEAM_COLORS,
    Label,
    Line,
    Span,
    format_field,
    get_event_marker,
    join_parts,
    select_fitting_line,
)
from ..session.playback import Playback
from ..session.view_model import ViewModel
from ..theme import BOLD, QUALITY_COLORS, ColorRole

_MAX_EVENT_COUNT = 12


def draw_header(canvas: Canvas, playback: Playback, view: ViewModel | None) -> int:
    """Return the number of rows used. `view` is None until the first tick."""
    canvas.get_region(0, 0, None, 1).fill_background(ColorRole.SURFACE)
    end = canvas.draw_right_aligned(0, _format_playback(playback, is_compact=canvas.width < 60), padding=1)
    state = view.state if view else None
    x, y = _draw_scoreboard(canvas.get_region(0, 0, end - 1, 1), playback.timeline.match, state), 1
    if view:
        _draw_events(canvas.get_region(x + 3, 0, end - x - 5, 1), view)
        if canvas.height > 14 or not view.snapshot.fit:
            _draw_fit(canvas.get_region(1, y, canvas.width - 2, 1), view)
            y += 1
    for text, color in _list_notices(playback, view):
        max_rows = 2 if canvas.height > 30 or color == ColorRole.BAD else 1
        y += draw_notice(canvas.get_region(0, y), text, color, max_rows)
    return y


def _draw_scoreboard(canvas: Canvas, match: Match, state: MatchState | None) -> int:
    """Return the column after the clock."""
    score, clock = "v", format_clock(match.sport, state.clock) if state else ""
    if state and not state.score:
        score = "?–?"
    elif state and state.score and state.clock.phase is not Phase.BEFORE:
        score = format_state_score(state)
    home, away = abbreviate_teams(match, max(canvas.width - len(score) - len(clock) - 7, 6))
    x = canvas.draw_text(1, 0, home, ColorRole.HOME | BOLD)
    x = canvas.draw_text(x + 1, 0, f" {score} ", ColorRole.BACKGROUND | BOLD, background=ColorRole.TEXT)
    x = canvas.draw_text(x + 1, 0, away, ColorRole.AWAY | BOLD)
    return canvas.draw_text(x + 2, 0, clock, ColorRole.TEXT | BOLD)


def _describe_mode(playback: Playback) -> tuple[str, str, int]:
    """Return the symbol, label and colour of the playback mode."""
    speed, has_ended = f"{playback.speed:g}×", playback.health and playback.health.end_reason
    if playback.is_seeking:
        return "»", f"READING {playback.progress or 0:.0%}", ColorRole.WARNING
    if playback.paused:
        return "‖", "PAUSED" if playback.live else f"PAUSED {speed}", ColorRole.WARNING
    if playback.is_stale and playback.health and not has_ended:
        return "○", "WAITING", ColorRole.WARNING
    if playback.is_at_end and playback.live and not has_ended:
        return "●", f"LIVE -{format_duration(playback.delay)}" if playback.delay else "LIVE", ColorRole.GOOD
    if playback.is_at_end and playback.progress is None:
        return "■", "END", ColorRole.MUTED
    return "▶", f"REPLAY {speed}", ColorRole.ACCENT


def _format_playback(playback: Playback, is_compact: bool) -> Line:
    (symbol, label, color), detail = _describe_mode(playback), ""
    if is_compact:
        return [(symbol, color | BOLD)]
    if playback.live and not playback.is_at_end:
        times = playback.timeline.get_series(Series.TIME)
        detail = f"{format_duration(times[-1] - times[playback.cursor])} behind"
    elif playback.progress is not None and not playback.is_seeking:
        detail = f"read {playback.progress:.0%}"
    return join_parts([detail, [(f"{symbol} {label}", color | BOLD)]], separator=SPACE_SEPARATOR)


def _draw_events(canvas: Canvas, view: ViewModel) -> None:
    """Draw the latest events that fit, oldest first, with team names if all of those fit too."""

    def format_event(marker: EventMarker, with_name: bool) -> Line:
        team = marker.event.team if with_name or marker.event.kind == "red-card" else None
        name = f" {abbreviate_team(view.match, team, 18)}" if team else ""
        text = f"{name} {format_event_time(view.match.sport, marker)}"
        return get_event_marker(marker), (text, ColorRole.MUTED)

    past = [m for m in view.event_markers if m.tick_index <= view.index and m.event.kind != "corner"]
    named, unnamed = ([format_event(m, flag) for m in past[-_MAX_EVENT_COUNT:]] for flag in (True, False))
    variants = named, *(unnamed[start:] for start in range(len(unnamed)))
    lines = (join_parts(parts, separator=SPACE_SEPARATOR) for parts in variants)
    canvas.draw_spans(0, 0, select_fitting_line(lines, canvas.width))


def _draw_fit(canvas: Canvas, view: ViewModel) -> None:
    status = select_fitting_line(_format_fit_status(view), canvas.width - (30 if view.snapshot.fit else 0))
    end = canvas.draw_right_aligned(0, status)
    canvas.draw_spans(0, 0, join_parts(_format_state(view), end - 2, ("   ", ColorRole.TEXT)))


def _format_state(view: ViewModel) -> Iterator[Label]:
    state = view.state
    if state.pending_goal:
        name = abbreviate_team(view.match, state.pending_goal, 18)
        yield [(f"◌ goal pending: {name}", ColorRole.WARNING | BOLD)]
    for team, count in zip(TEAMS, state.inferred_red_cards, strict=True):
        if count and not view.snapshot.final_score:
            name = abbreviate_team(view.match, team, 18)
            yield [("▮ ", ColorRole.BAD), (f"probable red card: {name}", ColorRole.WARNING)]
    if state.score and not state.is_score_certain:
        yield [("? score uncertain", ColorRole.WARNING)]
    if view.forecast and not view.snapshot.final_score:
        yield from _format_parameters(view.forecast, view.is_forecast_stale)
    if any(state.corners):
        yield format_field("corners", format_score(state.corners))
    inferred = ["score"] * state.is_score_inferred + ["clock"] * state.clock.is_inferred
    if inferred and state.clock.phase is not Phase.BEFORE:
        yield f"~ {' and '.join(inferred)} inferred"


def _format_parameters(forecast: Forecast, is_stale: bool) -> Iterator[Line]:
    sigma_color = ColorRole.MUTED if is_stale else ColorRole.ACCENT
    yield format_field("σ_IV", format_number(forecast.sigma_iv, 2), sigma_color | BOLD)
    values = []
    for _, _, value, team in forecast.parameters:
        if value is not None and forecast.sigma_iv is not None:  # else the parameters are unstable too
            color = ColorRole.MUTED if is_stale else TEAM_COLORS[team or ("home" if value >= 0 else "away")]
            values.append([(f"{value:.2f}" if team else f"{value:+.1f}", color)])
    if values:
        yield [(f"{forecast.parameters[0].symbol} ", ColorRole.MUTED), *join_parts(values)]


def _format_fit_status(view: ViewModel) -> Iterator[Line]:
    """Yield variants of the status, longest first."""
    snapshot, status, quotes = view.snapshot, view.snapshot.status, view.snapshot.quotes
    if snapshot.final_score:
        yield [(status.reason, ColorRole.MUTED)]
    elif fit := snapshot.fit:
        age = 0 if view.is_hypothetical else min(quotes.ages[quotes.point_mask].tolist(), default=0)
        parts: list[Label] = [
            format_field("fit", fit.quality, QUALITY_COLORS[fit.quality]),
            [("settling", ColorRole.WARNING)] if snapshot.is_repricing else "",
            f"{fit.quote_count} quotes",
            f"newest {format_duration(age)} old" if age >= 1 else "",
            "moments method" if view.options.method == "moments" else "",
        ]
        yield from (join_parts(parts[:count]) for count in range(len(parts), 0, -1))
    else:
        suffix = f" · last fit {format_duration(snapshot.fit_age_seconds)} old" if snapshot.last_fit else ""
        name = status.replace("-", " ")
        yield from ([(text, ColorRole.WARNING)] for text in (status.reason + suffix, name + suffix, name))


def _list_notices(playback: Playback, view: ViewModel | None) -> Iterator[Span]:
    """An empty text takes no row."""
    yield playback.timeline.match.provenance, ColorRole.MUTED
    if view:
        yield view.snapshot.label, ColorRole.ACCENT
        yield view.banner, ColorRole.ACCENT | BOLD
        if distrust := view.snapshot.distrust:
            faults = sorted(distrust.faults, key=lambda fault: fault.kind is FaultKind.LAG)
            color = ColorRole.MUTED if faults[0].kind is FaultKind.LAG else ColorRole.WARNING
            yield f"Venues: {'; '.join(map(describe_fault, faults))}", color
    if health := playback.health:
        color = ColorRole.WARNING if health.warnings else ColorRole.MUTED
        yield health.describe(time.time()), ColorRole.BAD if health.has_failed else color
    if playback.error:
        yield f"Reading stopped: {playback.error}", ColorRole.BAD
    if playback.bookmarks.error:
        yield f"Bookmarks are not saved: {playback.bookmarks.error}", ColorRole.WARNING
    if count := len(playback.warnings):
        yield f"{count} warning{'s' * (count > 1)} (see help): {playback.warnings[-1]}", ColorRole.WARNING
