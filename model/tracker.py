"""Turns each tick of one match into a snapshot. Live and replayed matches share this one path."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from .bets import Market
from .dynamics.model import GoalModel
from .dynamics.parameters import ChainParameters, get_chain_parameters
from .edges.consensus import ConsensusEstimator
from .edges.detection import find_highlighted_edges
from .fitting.result import Fit, ModelEstimate, ScoreModel, Status, StrengthEstimate
from .forecast import ConditionalForecast, Forecast, compute_result_gap
from .match_state import MatchState, is_match_over
from .options import FitMethod, Options
from .quotes.store import QuoteStore
from .quotes.table import QuoteTable
from .quotes.trust import Distrust, TrustFilter
from .skellam.joint import fit_grid, validate_fit
from .snapshot import Snapshot
from .state.estimator import StateEstimate, StateEstimator
from .state.events import has_major_event
from .state.parameters import FilterParameters
from .ticks import Match, Phase, Tick
lazy from .brownian.model import BrownianModel

BATCH_SIZE = 128
# For how long prices cannot be trusted after a goal or a red card, and after a jump or an unfitted tick.
EVENT_REPRICING_SECONDS, GAP_REPRICING_SECONDS = 60.0, 15.0
MIN_KICKOFF_REMAINING_SHARE = 0.9  # a first fit with less of the match left is no kick-off fit
MIN_RESULT_JUMP = 0.02  # between consecutive fits
MAX_RESULT_GAP = 0.12  # if the fit is this far from the tightest match odds, some venues have missed a goal


class _TickState(Struct, frozen=True):
    estimate: StateEstimate
    strengths: StrengthEstimate | None  # for the fit's prior
    distrust: Distrust | None


def track_ticks(match: Match, ticks: Iterable[Tick], options: Options | None = None) -> Iterator[Snapshot]:
    """Yield the snapshot of each of `ticks`. They are read ahead in batches, so they must not be live."""
    return chain.from_iterable(map(Tracker(match, options).update_batch, iter_batches(ticks)))


def iter_batches[Item](items: Iterable[Item], size: int = BATCH_SIZE) -> Iterator[list[Item]]:
    """Unlike `itertools.batched`, yield the items before an error in `items`, and then raise it."""
    iterator, count = iter(items), size
    while count == size:
        batch: list[Item] = []
        try:
            batch.extend(islice(iterator, size))
        finally:
            count = len(batch)
            yield batch


class Tracker:
    def __init__(
        self, match: Match, options: Options | None = None, chain_parameters: ChainParameters | None = None
    ) -> None:
        """`chain_parameters` replaces the fitted ones of the match's sport."""
        self._match, sport = match, match.sport
        self._options = options = options or Options()
        parameters = chain_parameters or get_chain_parameters(sport)
        self._quote_store = QuoteStore(sport, options.margin)
        self._trust_filter = TrustFilter(self._fit_in_isolation)
        self._estimator = StateEstimator(match, parameters, FilterParameters())
        self._selected_estimator = (
            StateEstimator(match, parameters, FilterParameters()) if options.fit_on else None
        )
        self._model: ScoreModel = (
            GoalModel(sport, options, parameters) if sport.has_score_grid else BrownianModel(sport, options)
        )
        self._consensus = ConsensusEstimator()
        self._time = self._repricing_until = self._fitted_at = -math.inf
        self._score = (0, 0)  # the latest known
        self._has_snapshot = False
        self._last_fit: Fit | None = None
        self._kickoff_fit: ConditionalForecast | None = None

    def update(self, tick: Tick) -> Snapshot:
        return self.update_batch((tick,))[0]

    def update_batch(self, ticks: Sequence[Tick]) -> list[Snapshot]:
        """Return what `update` would for each of `ticks`, but sooner.

        Each stage runs over all the ticks before the next stage starts, so its code stays in the CPU's cache.
        """
        series = [tick for tick in ticks if not tick.label]
        tables = [self._quote_store.update(tick.books, self._advance_time(tick)) for tick in series]
        states = list(map(self._estimate_state, series, tables, strict=True))
        fits = [
            self._model.fit_quotes(each.estimate.quotes, each.estimate.state, each.strengths)
            for each in states
        ]
        snapshots = map(self._build_snapshot, series, states, fits, strict=True)
        return [self._fit_labelled_tick(tick) if tick.label else next(snapshots) for tick in ticks]

    def _advance_time(self, tick: Tick) -> float:
        self._time = max(self._time, tick.time or 0.0)
        return self._time

    def _fit_labelled_tick(self, tick: Tick) -> Snapshot:
        """It is fitted alone, and must not affect the match."""
        snapshot = Tracker(self._match, self._options).update(replace(tick, label=""))
        return replace(snapshot, label=tick.label)

    def _estimate_state(self, tick: Tick, listed_quotes: QuoteTable) -> _TickState:
        self._score = tick.score or self._score
        quotes, distrust = self._trust_filter.filter_quotes(listed_quotes)
        estimate = self._estimator.update(tick, quotes)
        self._score = estimate.state.score or self._score
        return _TickState(estimate, self._estimate_strengths(tick, estimate), distrust)

    def _build_snapshot(self, tick: Tick, tick_state: _TickState, fitted: ModelEstimate) -> Snapshot:
        estimate = tick_state.estimate
        state, time = estimate.state, estimate.quotes.time
        is_first_tick, self._has_snapshot = not self._has_snapshot, True
        status = self._determine_status(tick, estimate, fitted, is_first_tick)
        fit = fitted.fit if status is Status.OK and isinstance(fitted.fit, Fit) else None
        is_repricing = self._update_repricing(tick, estimate, fit)
        if fit:
            self._store_fit(fit, state, time)
        elif status is Status.SCORE_IN_DOUBT and estimate.is_lead_certain and isinstance(fitted.fit, Fit):
            # The result and σ_IV depend on the lead alone, so the series continue. No bet uses this fit.
            self._last_fit, self._fitted_at = fitted.fit, time
        fair_probabilities, fair_errors = self._consensus.update(
            fitted.quotes, state.clock, fit, is_repricing
        )
        snapshot = Snapshot(
            match=self._match,
            time=tick.time,
            state=state,
            status=status,
            quotes=fitted.quotes,
            fit=fit,
            last_fit=self._last_fit,
            fit_age_seconds=time - self._fitted_at if self._last_fit else 0.0,
            kickoff_fit=self._kickoff_fit,
            market_result=estimate.market_result,
            is_repricing=is_repricing,
            events=estimate.events,
            fair_probabilities=fair_probabilities,
            fair_errors=fair_errors,
            distrust=tick_state.distrust,
        )
        edges = find_highlighted_edges(snapshot, self._options)
        return replace(snapshot, edges=edges) if edges else snapshot

    def _fit_in_isolation(self, quotes: QuoteTable) -> Forecast | None:
        """Return a forecast from `quotes` alone, which leaves the model's state unchanged."""
        if not (self._match.sport.has_score_grid and quotes.point_count):
            return None
        fit = validate_fit(fit_grid(quotes, 0.0, self._score, None))
        return fit.forecast if isinstance(fit, Fit) else None

    def _estimate_strengths(self, tick: Tick, estimate: StateEstimate) -> StrengthEstimate | None:
        """Every market informs the state, but only those in `Options.fit_on` may reach the fit's prior."""
        if not self._selected_estimator:
            return estimate.strengths
        state, quotes = estimate.state, estimate.quotes
        cards = tuple(event for event in estimate.events if event.kind == "red-card")
        known = Tick(
            tick.time, (), state.score, state.clock.minute, state.clock.period, state.clock.phase, None, cards
        )
        selected = quotes.mask_rows(quotes.layout.get_market_mask(self._options.fit_on))
        return self._selected_estimator.update(known, selected).strengths

    def _determine_status(
        self, tick: Tick, estimate: StateEstimate, fitted: ModelEstimate, is_first_tick: bool
    ) -> Status:
        can_draw, options, state, fit = self._match.sport.can_draw, self._options, estimate.state, fitted.fit
        if state.clock.phase is Phase.POSTPONED:
            return Status.POSTPONED
        if is_match_over(self._match.sport, state.clock.phase):
            return Status.FINISHED if state.is_score_certain else Status.SCORE_IN_DOUBT
        statuses = {book.status for book in tick.books}
        if "suspended" in statuses and ("open" not in statuses or isinstance(fit, Status)):
            return Status.SUSPENDED
        # Equation 11 applies any score to one set of odds, by dropping the cells that it rules out.
        is_exempt = options.method == FitMethod.MOMENTS and is_first_tick and not state.is_score_inferred
        if (
            state.score
            and not (state.is_score_certain or is_exempt)
            and fit not in (Status.NO_PRICES, Status.OLD_PRICES)
        ):
            return Status.SCORE_IN_DOUBT
        if isinstance(fit, Status):
            return fit
        market_result = estimate.market_result if can_draw and not options.fit_on else None
        if market_result and options.method == FitMethod.JOINT:
            is_apart = compute_result_gap(fit.forecast.compute_result(), market_result) > MAX_RESULT_GAP
            return Status.SCORE_IN_DOUBT if is_apart else Status.OK
        return Status.OK

    def _update_repricing(self, tick: Tick, estimate: StateEstimate, fit: Fit | None) -> bool:
        """Return whether the market is still adjusting to an event or a price jump."""
        time = estimate.quotes.time
        is_suspended = Market.MATCH_ODDS in [book.market for book in tick.books if book.status == "suspended"]
        if has_major_event(estimate.events) or (has_major_event(tick.events) and estimate.has_discontinuity):
            self._repricing_until = time + EVENT_REPRICING_SECONDS
            self._consensus = ConsensusEstimator()
        elif not fit or is_suspended or (estimate.has_discontinuity and self._has_jumped(fit)):
            self._repricing_until = max(self._repricing_until, time + GAP_REPRICING_SECONDS)
        return time < self._repricing_until

    def _has_jumped(self, fit: Fit) -> bool:
        """One wrong price also raises the state filter's loss, but it hardly moves the fit."""
        last_result = (self._last_fit or fit).forecast.compute_result()
        return compute_result_gap(fit.forecast.compute_result(), last_result) > MIN_RESULT_JUMP

    def _store_fit(self, fit: Fit, state: MatchState, time: float) -> None:
        self._last_fit, self._fitted_at = fit, time
        is_early = state.score == (0, 0) and state.clock.remaining_share > MIN_KICKOFF_REMAINING_SHARE
        if state.clock.phase is Phase.BEFORE or (is_early and not self._kickoff_fit):
            self._kickoff_fit = ConditionalForecast(state, fit.forecast)
