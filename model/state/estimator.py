"""The only owner of the match state: it combines what feeds report with what the filters infer."""

import math
from operator import attrgetter, itemgetter

from msgspec import Struct
from msgspec.structs import replace

from ..bets import TEAMS, Score, Team, subtract_scores
from ..dynamics.parameters import ChainParameters
from ..fitting.result import StrengthEstimate
from ..forecast import Result
from ..match_state import Clock, MatchState, build_clock, is_match_over
from ..quotes.match_odds import MATCH_ODDS_MARKETS, compute_market_result
from ..quotes.staleness import StaleQuoteFilter
from ..quotes.table import QuoteColumn, QuoteTable
from ..ticks import Event, Match, Phase, Tick
from .clock_estimator import ClockEstimator, ClockStep, has_closed_markets
from .events import EventLog, add_events, has_major_event
from .filter import ScoreFilter
from .likelihood import MarketCoverage, find_market_coverage
from .match_end import MatchEnd
from .parameters import FilterParameters

MIN_KICKOFF_REMAINING_SHARE = 0.995  # with this much left and no other evidence, the score is 0-0
SCORE_TTL_SECONDS = 180.0  # of a reported score in play, where it cannot be inferred from prices
MIN_SHOWN_PROBABILITY = 0.3  # of a score that is not confirmed


class StateEstimate(Struct, frozen=True):
    state: MatchState
    events: tuple[Event, ...]  # first known at this tick
    quotes: QuoteTable  # with the rows that belong to an earlier state withdrawn
    market_result: Result | None  # of those quotes
    strengths: StrengthEstimate | None
    has_discontinuity: bool  # a feed has reported a goal or a card, or the prices have jumped
    is_lead_certain: bool  # possibly while the score is not


class _Marginals(Struct, frozen=True):
    """The filter's probabilities. A pending goal counts toward neither score."""

    scores: dict[Score | None, float]
    leads: dict[int | None, float]
    likeliest_score: Score
    likeliest_cards: tuple[Score, float]  # with their probability
    pending_goal: Team | None
    over: float


class _Confirmation:
    """Finds when a candidate value has been certain for long enough."""

    def __init__(self, parameters: FilterParameters) -> None:
        self._parameters = parameters
        self._candidate: Score | None = None
        self._time = self._uncertain_at = math.inf  # the last tick, and the last at which it was not certain

    def update(self, value: Score, probability: float, time: float) -> bool:
        is_certain = probability >= self._parameters.certainty_probability
        if not is_certain or value != self._candidate:
            self._candidate, self._uncertain_at = value, min(self._time, time) if is_certain else time
        self._time = time
        return is_certain and time - self._uncertain_at >= self._parameters.confirmation_seconds


class StateEstimator:
    def __init__(self, match: Match, chain_parameters: ChainParameters, parameters: FilterParameters) -> None:
        self._sport, self._chain_parameters, self._parameters = match.sport, chain_parameters, parameters
        self._clock_estimator = ClockEstimator(match, chain_parameters)
        self._stale_filter = StaleQuoteFilter()
        self._event_log = EventLog(match.sport)
        self._filter: ScoreFilter | None = None  # from the first prices on, in a sport with a score grid
        self._marginals: _Marginals | None = None
        self._score: Score | None = None  # the confirmed one
        self._is_score_reported = False
        self._coverage = MarketCoverage(False, False)  # of the latest prices
        self._reported_red_cards = self._confirmed_red_cards = self._corners = (0, 0)
        self._score_confirmation = _Confirmation(parameters)
        self._card_confirmation = _Confirmation(parameters)
        self._reported_at = self._certain_at = -math.inf
        self._valid_after = -math.inf  # quotes that have not changed since belong to an earlier score
        self._final_clock: Clock | None = None
        self._match_end = MatchEnd(match.sport)

    def update(self, tick: Tick, listed_quotes: QuoteTable) -> StateEstimate:
        """Call once for each tick, in order, with every quote in force after it."""
        time, sport = listed_quotes.time, self._sport
        tick = self._match_end.retain_result(tick, time)
        step = self._clock_estimator.update(tick, listed_quotes)
        self._match_end.observe_clock(step.clock, time)
        market_result = compute_market_result(listed_quotes, step.clock.decay_rate, sport.can_draw)
        has_discontinuity = has_major_event(tick.events) and not sport.scores_often
        quotes = self._stale_filter.mask_stale_quotes(
            listed_quotes, step.clock, market_result, has_discontinuity
        )
        reported_score = self._event_log.resolve_reported_score(tick, time)
        if tick.events:
            self._reported_red_cards = add_events(self._reported_red_cards, tick.events, "red-card")
            self._corners = add_events(self._corners, tick.events, "corner")
        if sport.has_score_grid and step.clock.remaining_share:
            self._update_filter(quotes, step, reported_score)

        strengths = scored_at = None
        is_lead_certain = False
        if self._filter and self._marginals:
            state = self._build_filtered_state(self._marginals, step.clock, reported_score, time)
            strengths = self._filter.estimate_strengths(state.score)
            scored_at = self._filter.find_goal_time(state.score)
            lead = state.score and state.score[0] - state.score[1]
            is_lead_certain = self._marginals.leads[lead] >= self._parameters.confirmation_probability
            has_discontinuity |= self._filter.has_loss_jumped
            quotes = quotes.mask_rows(quotes.columns[QuoteColumn.CHANGED_AT] > self._valid_after)
        else:
            state = self._build_reported_state(step.clock, reported_score, time)
            if state.score and is_match_over(sport, step.clock.phase):
                # A moneyline is decided before the last points, so only a feed or closed markets end play.
                has_ended = tick.phase is not None or has_closed_markets(tick, listed_quotes)
                is_current = reported_score is not None or not self._match_end.follows_gap
                state = replace(state, is_score_certain=has_ended and is_current)
        match_odds_mask = quotes.layout.get_market_mask(MATCH_ODDS_MARKETS)
        if quotes is not listed_quotes and match_odds_mask.dot(quotes.kinds != listed_quotes.kinds):
            market_result = compute_market_result(quotes, step.clock.decay_rate, sport.can_draw)
        events = self._event_log.collect_new_events(tick, time, state, self._score, scored_at or time)
        return StateEstimate(
            state, events, quotes, market_result, strengths, has_discontinuity, is_lead_certain
        )

    def _update_filter(self, quotes: QuoteTable, step: ClockStep, reported_score: Score | None) -> None:
        if self._filter:
            if not self._filter.update(quotes, step, reported_score, self._reported_red_cards):
                return
        elif quotes.point_count > 1:
            exposures = self._clock_estimator.sample_exposures(step)
            # A feed may have reported the score on an earlier tick that had no prices.
            known_score = reported_score or (self._score if self._is_score_reported else None)
            self._filter = ScoreFilter(
                self._sport,
                self._chain_parameters,
                self._parameters,
                quotes,
                step,
                exposures,
                known_score,
                self._reported_red_cards,
            )
        else:
            return
        posterior = self._filter.posterior
        compute_marginal, best = posterior.compute_marginal, posterior.mixture.hypotheses[0]
        pending_sides = compute_marginal(attrgetter("pending_side"))
        scores = compute_marginal(lambda each: each.score if each.pending_side is None else None)
        self._marginals = _Marginals(
            scores,
            compute_marginal(lambda each: each.lead if each.pending_side is None else None),
            max(filter(None, scores), key=scores.__getitem__, default=(0, 0)),
            max(compute_marginal(attrgetter("red_cards")).items(), key=itemgetter(1)),
            next((team for side, team in enumerate(TEAMS) if pending_sides[side] > 0.5), None),
            compute_marginal(attrgetter("is_over"))[True],
        )
        if quotes.point_count:
            self._coverage = find_market_coverage(quotes)
        if not (best.is_over or best.pending_side is not None or self._filter.has_loss_jumped):
            log_rate, precision = posterior.total_observation
            self._clock_estimator.observe_total(log_rate, precision, best.score, best.red_cards)

    def _set_score(self, score: Score | None, is_reported: bool) -> None:
        if self._score is not None and score not in (None, self._score):
            self._valid_after = self._certain_at
        self._is_score_reported = is_reported or (self._is_score_reported and score == self._score)
        self._score = score

    def _build_reported_state(self, clock: Clock, reported_score: Score | None, time: float) -> MatchState:
        """Return the state without a filter: the sport has no score grid, or no prices have arrived."""
        if reported_score is not None:
            self._set_score(reported_score, is_reported=True)
            self._reported_at = time
        elif self._reported_at == -math.inf:
            self._set_score((0, 0) if clock.remaining_share >= MIN_KICKOFF_REMAINING_SHARE else None, False)
        elif not clock.is_inferred or clock.phase not in (Phase.PLAYING, Phase.EXTRA_TIME):
            self._reported_at = time
        elif time - self._reported_at > SCORE_TTL_SECONDS:
            self._set_score(None, is_reported=False)
        is_inferred = self._score is not None and not self._is_score_reported
        return MatchState(clock, self._score, self._reported_red_cards, self._corners, is_inferred)

    def _build_filtered_state(
        self, marginals: _Marginals, clock: Clock, reported_score: Score | None, time: float
    ) -> MatchState:
        p, scores, likeliest = self._parameters, marginals.scores, marginals.likeliest_score
        is_confirmed = self._score_confirmation.update(likeliest, scores[likeliest], time)
        if reported_score is not None:
            self._set_score(reported_score, is_reported=True)
        elif (self._coverage.shows_lead or likeliest == (0, 0)) and (
            is_confirmed
            or scores[likeliest] >= (p.confirmation_probability if self._score else p.certainty_probability)
        ):
            self._set_score(likeliest, is_reported=False)
        score, clock = self._score, self._apply_match_end(clock, marginals.over)
        is_certain = scores[score] >= p.certainty_probability if score else False
        if not clock.remaining_share:
            is_certain = reported_score is not None or self._can_settle(scores[score])
        is_refuted = reported_score is None and (not score or scores[score] < 1 - p.confirmation_probability)
        if is_refuted and scores[likeliest] >= MIN_SHOWN_PROBABILITY and not is_certain:
            score = likeliest
        if is_certain:
            self._certain_at = time

        cards, card_probability = marginals.likeliest_cards
        if self._card_confirmation.update(cards, card_probability, time):
            self._confirmed_red_cards = cards
        confirmed, reported = self._confirmed_red_cards, self._reported_red_cards
        home_cards, away_cards = max(confirmed[0], reported[0]), max(confirmed[1], reported[1])
        return MatchState(
            clock,
            score,
            (home_cards, away_cards),
            self._corners,
            is_score_inferred=score is not None and not (self._is_score_reported and score == self._score),
            is_score_certain=is_certain,
            inferred_red_cards=subtract_scores((home_cards, away_cards), self._reported_red_cards),
            pending_goal=marginals.pending_goal if clock.remaining_share else None,
        )

    def _can_settle(self, probability: float) -> bool:
        """Whether bets may settle on the confirmed score, which has this `probability` at the end."""
        is_confirmed = (
            not self._match_end.follows_gap and probability >= self._parameters.confirmation_probability
        )
        if self._score is None or not is_confirmed:
            return False
        # Match odds are the same at full time as after one more goal for the winner.
        return self._is_score_reported or self._coverage.counts_goals or self._score[0] == self._score[1]

    def _apply_match_end(self, clock: Clock, probability: float) -> Clock:
        """Stop `clock` if the match is probably over, and end it once that `probability` is certain."""
        if probability < 0.5 or not clock.is_inferred:
            self._final_clock = None
            return clock
        last = self._final_clock = self._final_clock or clock
        if probability >= self._parameters.certainty_probability:
            self._final_clock = build_clock(
                self._sport, last.minute, last.period, Phase.FULL_TIME, is_inferred=True
            )
        return self._final_clock
