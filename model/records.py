"""The public schema of a snapshot: a nested record, from which JSON, CSV and DataFrames are all made.

Field names, field order and rounding are part of the output format. An unknown value is None, never NaN.
"""

import math
from bisect import bisect_left
from datetime import UTC, datetime
from itertools import accumulate

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from .bets import RESULT_MARKETS, Basis, Market, Score, Team
from .fitting.result import Fit, Status
from .forecast import Forecast, MarginForecast, Result, ScoreForecast, sum_by_margin
from .match_state import MatchState
from .options import Options
from .quotes.table import QuoteTable
from .snapshot import Edge, Side, Snapshot
from .sports import Sport
from .ticks import Event, EventKind, Match, Phase
lazy from .pricing.fair_prices import list_standard_bets
lazy from .pricing.scenarios import compute_scenario_results

MARGIN_TAIL_PROBABILITY = 2e-5  # omitted from each end of `margins`
MIN_FAIR_PROBABILITY = 1e-9  # a less likely bet is omitted from `fair`

type OptionalPair = tuple[float | None, float | None]  # home, away


class ResultRecord(Struct, frozen=True, gc=False):
    home: float | None
    draw: float | None
    away: float | None


class OddsRecord(Struct, frozen=True, gc=False):
    """The decimal match odds that stand at a tick, over all venues."""

    back: ResultRecord | None  # the highest
    lay: ResultRecord | None  # the lowest
    indicative: ResultRecord | None  # from the most recently listed book


class EventRecord(Struct, frozen=True, gc=False):
    kind: EventKind
    team: Team | None
    minute: float | None
    inferred: bool


class EdgeRecord(Struct, frozen=True, gc=False):
    venue: str
    market: Market
    selection: str
    side: Side
    odds: float
    probability: float | None  # that the selection wins; unlike `Edge.probability`, not given no push
    push: float | None
    ev: float | None
    stake: float | None
    arbitrage: bool
    error: float | None  # of `ev`
    size: float | None
    basis: Basis | None


class InferenceRecord(Struct, frozen=True, gc=False):
    """Whether each was inferred, and not reported by a feed."""

    score: bool
    clock: bool


class FitRecord(Struct, frozen=True, gc=False):
    quality: str
    quotes: int
    misfit: float | None
    rate_errors: OptionalPair | None
    sigma_error: float | None
    drift: float | None
    inflation: float | None


class FairPriceRecord(Struct, frozen=True, gc=False):
    market: Market
    selection: str
    probability: float
    odds: float


class SnapshotRecord(Struct, frozen=True, kw_only=True):
    """One tick. The fitted fields never hold an earlier tick's fit. An UNSET field is omitted from JSON."""

    time: str | None = None  # ISO 8601, in UTC
    minute: float | None
    period: int
    score: Score | None
    status: Status = Status.OK
    rates: OptionalPair | None
    sigma_iv: float | None
    model: ResultRecord | None
    market: ResultRecord | None = None
    margins: dict[int, float] | None
    events: tuple[EventRecord, ...] = ()
    edges: tuple[EdgeRecord, ...] = ()
    reason: str | None  # why the fit or its σ_IV is missing
    phase: Phase
    inferred: InferenceRecord
    settling: bool = False
    fit: FitRecord | None
    teams: tuple[str, str]
    sport: str
    label: str | None = None
    provenance: str | None
    score_certain: bool  # otherwise `score` is only the likeliest
    red_cards: Score
    pending_goal: Team | None
    odds: OddsRecord | None = None
    match_id: str | UnsetType = UNSET
    fair: tuple[FairPriceRecord, ...] | UnsetType = UNSET
    scenarios: dict[str, ResultRecord] | UnsetType | None = UNSET


def build_snapshot_record(snapshot: Snapshot, *, with_margins: bool = True) -> SnapshotRecord:
    """`margins` is the costliest field, and no table has it."""
    record = _build_base_record(snapshot.match, snapshot.state, snapshot.fit, with_margins)
    return replace(
        record,
        time=None if snapshot.time is None else format_timestamp(snapshot.time),
        status=snapshot.status,
        market=_build_result_record(snapshot.market_result) if snapshot.market_result else None,
        events=tuple(map(_build_event_record, snapshot.events)),
        edges=tuple(map(_build_edge_record, snapshot.edges)),
        reason=record.reason if snapshot.fit and snapshot.status is Status.OK else snapshot.status.reason,
        settling=bool(snapshot.is_repricing),
        label=snapshot.label or None,
        odds=_build_odds_record(snapshot.quotes),
    )


def add_scenarios(record: SnapshotRecord, snapshot: Snapshot, options: Options) -> SnapshotRecord:
    """Add the standard scenarios to the `record` of `snapshot`. They are None without a fit and a score."""
    if not snapshot.current:
        return replace(record, scenarios=None)
    results = compute_scenario_results(snapshot.current, snapshot.match.sport, options)
    return replace(record, scenarios={name: _build_result_record(result) for name, result in results.items()})


def add_fair_prices(record: SnapshotRecord, fit: Fit | None, sport: Sport) -> SnapshotRecord:
    return replace(record, fair=_list_fair_prices(fit.forecast, sport) if fit else ())


def build_price_record(match: Match, state: MatchState, fit: Fit) -> SnapshotRecord:
    """Return the record of a `fit` that was made from parameters: it has fair prices, and no tick."""
    return add_fair_prices(_build_base_record(match, state, fit), fit, match.sport)


def _build_base_record(
    match: Match, state: MatchState, fit: Fit | None, with_margins: bool = True
) -> SnapshotRecord:
    """Fill the fields that need no tick. NumPy scalars become Python's, which msgspec can encode."""
    forecast = fit.forecast if fit else None
    return SnapshotRecord(
        minute=_round_finite(state.clock.minute, 3),
        period=state.clock.period,
        score=(int(state.score[0]), int(state.score[1])) if state.score else None,
        rates=_round_pair(forecast.rates) if isinstance(forecast, ScoreForecast) else None,
        sigma_iv=_round_finite(forecast.sigma_iv, 9) if forecast else None,
        model=_build_result_record(forecast.compute_result()) if forecast else None,
        margins=_trim_margins(forecast) if forecast and with_margins else None,
        reason=(fit.sigma_note or None) if fit else None,
        phase=state.clock.phase,
        score_certain=bool(state.score and state.is_score_certain),
        red_cards=state.red_cards,
        pending_goal=state.pending_goal,
        inferred=InferenceRecord(bool(state.is_score_inferred), bool(state.clock.is_inferred)),
        fit=_build_fit_record(fit) if fit else None,
        teams=(match.home, match.away),
        sport=match.sport.name,
        provenance=match.provenance or None,
    )


def _build_result_record(result: Result) -> ResultRecord:
    home, draw, away = result
    return ResultRecord(_round_finite(home, 10), _round_finite(draw, 10), _round_finite(away, 10))


def _build_odds_record(quotes: QuoteTable) -> OddsRecord | None:
    """Quotes that the tracker has withdrawn, such as stale or suspended ones, are left out."""
    backs: dict[str, float] = {}
    lays: dict[str, float] = {}
    prices: dict[str, float] = {}
    for entry, start, end in sorted(quotes.list_book_spans(RESULT_MARKETS), key=lambda span: span[0].time):
        for quote, kind in zip(entry.book.quotes, quotes.kinds[start:end].tolist(), strict=True):
            pick = quote.bet.pick
            if kind and quote.back:
                backs[pick] = max(float(quote.back), backs.get(pick, 0.0))
            if kind and quote.lay:
                lays[pick] = min(float(quote.lay), lays.get(pick, math.inf))
            if kind and quote.price:
                prices[pick] = float(quote.price)
    records = [
        ResultRecord(*map(odds.get, Result._fields)) if odds else None for odds in (backs, lays, prices)
    ]
    return OddsRecord(*records) if backs or lays or prices else None


def _build_fit_record(fit: Fit) -> FitRecord:
    return FitRecord(
        quality=fit.quality,
        quotes=int(fit.quote_count),
        misfit=_round_finite(fit.misfit, 3),
        rate_errors=_round_pair(fit.rate_errors) if fit.rate_errors else None,
        sigma_error=_round_finite(fit.sigma_error, 6),
        drift=_round_finite(fit.forecast.drift, 6) if isinstance(fit.forecast, MarginForecast) else None,
        inflation=_round_finite(fit.inflation[1], 6) if fit.inflation else None,
    )


def _build_event_record(event: Event) -> EventRecord:
    return EventRecord(event.kind, event.team, _round_finite(event.minute, 3), bool(event.inferred))


def _build_edge_record(edge: Edge) -> EdgeRecord:
    return EdgeRecord(
        venue=edge.venue,
        market=edge.bet.market,
        selection=edge.bet.selection,
        side=edge.side,
        odds=float(edge.odds),
        probability=_round_finite(edge.probability * edge.action_share, 9),
        push=_round_finite(1 - edge.action_share, 9),
        ev=_round_finite(edge.ev, 9),
        stake=_round_finite(edge.stake, 9),
        arbitrage=bool(edge.arbitrage),
        error=_round_finite(edge.ev_error, 6),
        size=_round_finite(edge.size, 2),
        basis=edge.bet.basis,
    )


def _list_fair_prices(forecast: Forecast, sport: Sport) -> tuple[FairPriceRecord, ...]:
    return tuple(
        FairPriceRecord(bet.market, bet.selection, round(probability, 9), round(1 / probability, 6))
        for bet in list_standard_bets(forecast, sport)
        if (probability := forecast.price_bet(bet)) and probability > MIN_FAIR_PROBABILITY
    )


def _trim_margins(forecast: Forecast) -> dict[int, float]:
    """Drop the tails of the distribution, and round the rest to eight decimals."""
    sums = sum_by_margin(forecast)
    min_margin, probabilities = sums.min_margin, sums.probabilities
    cumulative = list(accumulate(probabilities))
    first = bisect_left(cumulative, MARGIN_TAIL_PROBABILITY)
    last = bisect_left(cumulative, cumulative[-1] - MARGIN_TAIL_PROBABILITY)
    return {min_margin + index: round(probabilities[index] * 1e8) / 1e8 for index in range(first, last + 1)}


def format_timestamp(epoch_seconds: float) -> str:
    time = datetime.fromtimestamp(round(epoch_seconds * 1000) / 1000, UTC)
    return time.isoformat("T", "milliseconds" if time.microsecond else "seconds").replace("+00:00", "Z")


def _round_finite(value: float | None, decimals: int) -> float | None:
    """Rounding to an integer is several times quicker than to `decimals`, and never gives -0.0."""
    scale = 10.0**decimals
    return round(value * scale) / scale if value is not None and math.isfinite(value * scale) else None


def _round_pair(pair: tuple[float, float]) -> OptionalPair:
    return _round_finite(pair[0], 9), _round_finite(pair[1], 9)
