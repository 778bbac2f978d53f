"""The data that every panel draws: one match at the cursor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from ...model.bets import Bet
from ...model.edges.valuation import Valuation, find_edges
from ...model.forecast import ConditionalForecast, Forecast, Result, build_final_forecast
from ...model.match_state import MatchState
from ...model.options import Options
from ...model.pricing.residuals import QuoteRow, build_quote_rows, build_tightest_grid
from ...model.pricing.scenarios import Scenario, apply_scenario, project_forecast
from ...model.snapshot import Edge, Rejection, Snapshot
from ...model.ticks import Match
from ...model.timeline import EventMarker, Series, Timeline, is_last_fit_obsolete, merge_cancelled_goals
from ..formatting import format_clock
from ..settings import DisplaySettings
from .banner import format_final_banner, format_scenario_banner, format_valuation_banner
from .playback import Playback
from .position import Position
from .time_axis import TimeAxis, build_time_axis


@dataclass(frozen=True)
class ViewModel:
    """`snapshot` is always the real tick. The properties apply `scenario`, and then `valuation`."""

    timeline: Timeline
    index: int  # of the tick at the cursor
    last_seen_index: int  # charts show no later tick
    options: Options
    display: DisplaySettings
    zoom: int = 0  # how many times the charts' time axis is halved
    pinned_snapshot: Snapshot | None = None
    scenario: Scenario | None = None
    valuation: Valuation = Valuation.MARKET
    user_forecast: ConditionalForecast | None = None  # the start of `Valuation.MINE`
    position: Position = Position()  # noqa: RUF009 (immutable)
    has_stale_prices: bool = False  # a live feed has stopped updating

    @classmethod
    def from_playback(cls, playback: Playback, display: DisplaySettings) -> Self:
        """`playback` must have a tick."""
        timeline, pinned_index = playback.timeline, playback.pinned_index
        return cls(
            timeline,
            playback.cursor,
            playback.last_seen_index,
            playback.options,
            display,
            pinned_snapshot=None if pinned_index is None else timeline[pinned_index],
            position=playback.position_store.position,
            has_stale_prices=playback.is_stale,
        )

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.timeline[self.index]

    @property
    def match(self) -> Match:
        return self.timeline.match

    @cached_property
    def current(self) -> ConditionalForecast | None:
        """This tick's state and fitted forecast after the scenario, whatever the valuation."""
        start = self.snapshot.current
        if start is None or self.scenario is None:
            return start
        return apply_scenario(start, self.scenario, self.match.sport, self.options)

    @property
    def is_hypothetical(self) -> bool:
        """Whether a scenario is applied. A hypothetical state has no quotes, market result or edges."""
        return self.scenario is not None and self.current is not None

    @property
    def state(self) -> MatchState:
        return self.current.state if self.current else self.snapshot.state

    @property
    def market_result(self) -> Result | None:
        return None if self.is_hypothetical else self.snapshot.market_result

    @cached_property
    def forecast(self) -> Forecast | None:
        """The final score's, else the valuation's, else this tick's, else a recent fit's."""
        if final_score := self.snapshot.final_score:
            return build_final_forecast(self.match.sport, final_score)
        fit = self.current or (None if is_last_fit_obsolete(self.snapshot) else self.snapshot.last_fit)
        return self._valuation_forecast or (fit.forecast if fit else None)

    @cached_property
    def _valuation_forecast(self) -> Forecast | None:
        starts = {Valuation.MINE: self.user_forecast, Valuation.PRE_MATCH: self.snapshot.kickoff_fit}
        start = starts.get(self.valuation)
        if not (start and self.state.score):
            return None
        return project_forecast(start, self.state, self.match.sport, self.options)

    @property
    def is_forecast_stale(self) -> bool:
        """Whether `forecast` comes from an earlier tick."""
        last_fit = self.snapshot.last_fit
        return not self.snapshot.fit and last_fit is not None and self.forecast is last_fit.forecast

    @cached_property
    def opening(self) -> ConditionalForecast | None:
        """At full time, the kick-off fit or else the first one, against which panels show the result."""
        if not self.snapshot.final_score:
            return None
        fits = (self.timeline[index] for index in range(self.timeline.kickoff_index or 0, self.index))
        return self.snapshot.kickoff_fit or next(filter(None, (s.current for s in fits if not s.label)), None)

    @property
    def distribution(self) -> Forecast | None:
        """`forecast`, unless that is only the final score."""
        return self.opening.forecast if self.opening else self.forecast

    @property
    def opening_label(self) -> str:
        if not self.opening:
            return ""
        clock = format_clock(self.match.sport, self.opening.state.clock)
        return "at kick-off" if self.snapshot.kickoff_fit else f"at {clock}"

    @property
    def has_moneyline_only(self) -> bool:
        """Earlier ticks count, so that a gap in the prices does not change the layout."""
        if self.match.sport.has_score_grid or self.forecast:
            return False
        return bool(np.isfinite(self.timeline.get_series(Series.MARKET_HOME)[: self.index + 1]).any())

    @property
    def no_fit_message(self) -> str:
        return f"No fit: {self.snapshot.status.reason}."

    @cached_property
    def edges(self) -> Sequence[Edge]:
        """The highlighted edges, then the rejected ones."""
        if self.is_hypothetical or self.snapshot.final_score:
            return ()
        edges = find_edges(self.snapshot, self.options, self.valuation, self.user_forecast)
        if not self.has_stale_prices:
            return edges
        return [replace(edge, rejection=Rejection.OLD_PRICE, is_takeable=False, stake=0.0) for edge in edges]

    @cached_property
    def starred_edges(self) -> dict[Bet, Edge]:
        """Each bet's best highlighted edge. The snapshot has the market's, so no offer is valued for them."""
        is_stored = self.valuation is Valuation.MARKET and not (self.is_hypothetical or self.has_stale_prices)
        edges = self.snapshot.edges if is_stored else self.edges
        return {edge.bet: edge for edge in sorted(edges, key=lambda edge: edge.ev) if not edge.rejection}

    @cached_property
    def best_edges(self) -> dict[Bet, Edge]:
        """For each bet, its highlighted edge or else the price with the highest expected value."""
        return {edge.bet: edge for edge in sorted(self.edges, key=lambda edge: edge.ev)} | self.starred_edges

    @cached_property
    def quotes(self) -> list[QuoteRow]:
        if self.is_hypothetical:
            return []
        has_no_model = self.is_forecast_stale or self.snapshot.final_score
        return build_quote_rows(self.snapshot, None if has_no_model else self.forecast)

    @cached_property
    def grid_quotes(self) -> dict[Bet, QuoteRow]:
        """The tightest venue's correct-score quotes, without the model's probabilities."""
        return {} if self.is_hypothetical or self.snapshot.final_score else build_tightest_grid(self.snapshot)

    @cached_property
    def grid_venue(self) -> str | None:
        return next((row.entry.book.venue for row in self.grid_quotes.values()), None)

    @cached_property
    def banner(self) -> str:
        """Says what is shown in place of the market's forecast, if anything is."""
        if final_score := self.snapshot.final_score:
            return format_final_banner(self.snapshot, final_score)
        parts = []
        if self.scenario is not None:
            parts.append(format_scenario_banner(self.scenario, self.match, self.is_hypothetical))
        if self.valuation is not Valuation.MARKET:
            parts.append(format_valuation_banner(self.valuation, self._valuation_forecast is not None))
        return "  ".join(parts)

    @cached_property
    def time_axis(self) -> TimeAxis:
        return build_time_axis(self.timeline, self.index, self.last_seen_index, self.zoom)

    @cached_property
    def event_markers(self) -> list[EventMarker]:
        """The events up to `last_seen_index`. Corners come first, so that a goal is drawn over one."""
        markers = [marker for marker in self.timeline.markers if marker.tick_index <= self.last_seen_index]
        markers = merge_cancelled_goals(markers, self.index)
        return sorted(markers, key=lambda marker: marker.event.kind != "corner")
