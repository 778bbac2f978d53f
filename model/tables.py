"""The public schemas of the flat tables: CSV and DataFrames. New columns go at the end."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .bets import Score
from .records import EdgeRecord, OddsRecord, ResultRecord, SnapshotRecord, format_timestamp
from .ticks import Tick


class SnapshotRow(NamedTuple):
    time: str | None
    home: str
    away: str
    minute: float | None
    period: int
    phase: str
    home_score: int | None
    away_score: int | None
    status: str
    home_rate: float | None
    away_rate: float | None
    sigma_iv: float | None
    model_home: float | None
    model_draw: float | None
    model_away: float | None
    market_home: float | None
    market_draw: float | None
    market_away: float | None
    fit_quality: str | None
    quotes: int | None
    score_inferred: bool
    clock_inferred: bool
    events: str
    edges: str
    label: str | None
    provenance: str | None
    sport: str
    score_certain: bool
    settling: bool
    home_red_cards: int
    away_red_cards: int
    back_odds_home: float | None
    back_odds_draw: float | None
    back_odds_away: float | None
    lay_odds_home: float | None
    lay_odds_draw: float | None
    lay_odds_away: float | None
    indicative_odds_home: float | None
    indicative_odds_draw: float | None
    indicative_odds_away: float | None


class OutcomeRow(NamedTuple):
    """How a match ended, if that is certain. Only these columns depend on later ticks."""

    final_home_score: int | None = None
    final_away_score: int | None = None
    result: str | None = None


class EventRow(NamedTuple):
    time: str | None
    home: str
    away: str
    kind: str
    team: str | None
    minute: float | None
    inferred: bool
    home_score: int | None
    away_score: int | None
    provenance: str | None


class QuoteExportRow(NamedTuple):
    time: str | None
    venue: str
    market: str
    selection: str
    line: float | None
    basis: str | None
    status: str
    back: float | None
    lay: float | None
    price: float | None
    back_size: float | None
    lay_size: float | None
    currency: str | None
    delayed: bool
    label: str | None
    provenance: str | None


_UNKNOWN_RESULT = ResultRecord(None, None, None)
_UNKNOWN_ODDS = OddsRecord(None, None, None)


def flatten_record(record: SnapshotRecord) -> SnapshotRow:
    fit, odds = record.fit, record.odds or _UNKNOWN_ODDS
    home_score, away_score = record.score or (None, None)
    home_rate, away_rate = record.rates or (None, None)
    events = "; ".join(f"{each.kind} {each.team}" if each.team else each.kind for each in record.events)
    return SnapshotRow(
        record.time, *record.teams, record.minute, record.period, record.phase.value,
        home_score, away_score, record.status.value, home_rate, away_rate, record.sigma_iv,
        *_flatten_result(record.model), *_flatten_result(record.market),
        fit.quality if fit else None, fit.quotes if fit else None,
        record.inferred.score, record.inferred.clock,
        events, "; ".join(map(_format_edge, record.edges)), record.label, record.provenance,
        record.sport, record.score_certain, record.settling, *record.red_cards,
        *_flatten_result(odds.back), *_flatten_result(odds.lay), *_flatten_result(odds.indicative),
    )  # fmt: skip


def build_outcome_row(final_score: Score | None) -> OutcomeRow:
    if final_score is None:
        return OutcomeRow()
    home, away = map(int, final_score)
    return OutcomeRow(home, away, "home" if home > away else "away" if home < away else "draw")


def iter_event_rows(records: Iterable[SnapshotRecord]) -> Iterator[EventRow]:
    for record in records:
        home_score, away_score = record.score or (None, None)
        for event in record.events:
            yield EventRow(
                record.time, *record.teams, event.kind, event.team, event.minute, event.inferred,
                home_score, away_score, record.provenance,
            )  # fmt: skip


def iter_quote_rows(ticks: Iterable[Tick], provenance: str) -> Iterator[QuoteExportRow]:
    for tick in ticks:
        time = None if tick.time is None else format_timestamp(tick.time)
        for book in tick.books:
            for quote in book.quotes:
                yield QuoteExportRow(
                    time, book.venue, book.market.value, quote.bet.selection, quote.bet.line, quote.bet.basis,
                    book.status, quote.back, quote.lay, quote.price, quote.back_size, quote.lay_size,
                    book.currency or None, book.delayed, tick.label or None, provenance or None,
                )  # fmt: skip


def _flatten_result(result: ResultRecord | None) -> tuple[float | None, float | None, float | None]:
    result = result or _UNKNOWN_RESULT
    return result.home, result.draw, result.away


def _format_edge(edge: EdgeRecord) -> str:
    venue = f" with {edge.venue}" if edge.venue else ""
    return f"{edge.side} {edge.market} {edge.selection} at {edge.odds:g}{venue}, ev {edge.ev}"
