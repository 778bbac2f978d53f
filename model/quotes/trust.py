"""Withdrawal of the quotes of a venue that lags behind another, or whose market stays apart from another's.

Prices are compared as angles, arcsin √p, in which a given error is equally likely at all odds.
"""

import math
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..bets import Bet, Floats, Market, Mask
from ..forecast import Forecast
from .implied import QuoteKind
from .lag import LAG_SECONDS, MAX_LAG_SECONDS, STEP_SECONDS, LagEstimator
from .table import QuoteColumn, QuoteLayout, QuoteTable
from .venue_pairs import BookPair, KeyedColumns, PairedRows, VenuePair

# A CUSUM for each pair of books grows by (gap / GAP_TOLERANCE - 1) a second. The books are in dispute from
# when it reaches DISPUTE_SECONDS until it is back at 0.
GAP_TOLERANCE = 0.02  # in angle, beyond both quotes' errors: 2 points at even odds
BOOKMAKER_ALLOWANCE = 0.04  # added to the tolerance if either venue is a bookmaker
DISPUTE_SECONDS, MAX_CUSUM_SECONDS = 30.0, 600.0
MAX_CUSUM_RATE = 4.0
COMPARISON_SECONDS = 10.0  # the interval between comparisons, and the most that one of them counts for
MAX_AGE_SECONDS = 30.0  # older quotes are not compared
REVIEW_SECONDS = 30.0  # the interval at which a dispute is decided again
DECISIVE_RATIO = 0.5  # of two distances, for the smaller one to decide


class FaultKind(StrEnum):
    LAG = "lag"
    SWAPPED_SIDES = "swapped sides"
    APART = "apart"


class VenueFault(NamedTuple):
    kind: FaultKind
    venue: str
    peer: str  # the venue that is trusted in its place
    market: Market | None = None  # None: all of the venue's markets
    lag_seconds: float = 0.0
    is_mutual: bool = False  # nothing shows which of the two is wrong, so `peer` is not trusted either

    @property
    def venues(self) -> tuple[str, ...]:
        """Those that are not trusted."""
        return (self.venue, self.peer) if self.is_mutual else (self.venue,)


class Distrust(NamedTuple):
    """The faults in force, and the rows that they withdraw."""

    faults: tuple[VenueFault, ...]
    lagging_mask: Mask  # valid prices that a faster venue supersedes; they can still be taken
    disputed_mask: Mask  # prices that are probably for another bet


class _Resolution(NamedTuple):
    outlier: str | None  # None: undecided
    is_swapped: bool
    time: float
    is_contested: bool = False  # the last review rejected the other venue; a second reverses the result


class TrustFilter:
    def __init__(self, fit_forecast: Callable[[QuoteTable], Forecast | None]) -> None:
        """`fit_forecast` fits the undisputed markets, which then arbitrate between two venues."""
        self._fit_forecast = fit_forecast
        self._layout = QuoteLayout((), ())
        self._pairs = PairedRows(self._layout)
        self._lag_estimator = LagEstimator()
        self._times = np.full(1, -math.inf)  # of the samples in `_history`, ascending
        self._history = np.zeros((1, 0))  # angles by sample and row; NaN where there is no price
        self._rows_by_key: dict[tuple[str, Bet], int] = {}  # of `_history`
        # For each pair of books: the CUSUM, the time of the last comparison, and 1 during a dispute.
        self._stored_records = KeyedColumns[BookPair](np.array([0.0, -math.inf, 0.0]))
        self._records = self._stored_records.select_columns([])
        self._compared_at = -math.inf
        self._resolutions: dict[VenuePair, _Resolution] = {}
        self._faults: tuple[VenueFault, ...] = ()
        self._disputed_mask = np.zeros(0, bool)  # by row, as are the next two
        self._lag_seconds = np.zeros(0)
        self._led_pair_indices = np.zeros(0, int)  # the pairs of rows in which the peer is ahead

    def filter_quotes(self, quotes: QuoteTable) -> tuple[QuoteTable, Distrust | None]:
        """Call once for each tick, in order. Return `quotes` with the distrusted rows withdrawn or aged."""
        is_new_layout = quotes.layout is not self._layout
        if is_new_layout:
            self._reindex_rows(quotes.layout)
        if not len(self._pairs.rows):
            return quotes, None
        if is_new_layout or quotes.time - self._times[-1] > 0.8 * STEP_SECONDS:
            self._compare_venues(quotes)
            faults = self._find_faults(quotes)
            if is_new_layout or faults != self._faults:
                self._apply_faults(faults)
        return self._withdraw_rows(quotes) if self._faults else (quotes, None)

    def _reindex_rows(self, layout: QuoteLayout) -> None:
        self._layout, old_pairs = layout, self._pairs
        if not len(old_pairs.rows) and len(set(layout.venues)) < 2:
            return
        self._pairs = pairs = PairedRows(layout)
        self._compared_at = -math.inf
        self._lag_estimator.reindex_pairs(pairs)
        self._records = self._stored_records.select_columns(pairs.book_pairs)
        old_rows, keys = self._rows_by_key, list(zip(layout.venues, layout.bets, strict=True))
        padded = np.pad(self._history, ((0, 0), (0, 1)), constant_values=np.nan)
        self._history = padded[:, [old_rows.get(key, -1) for key in keys]]
        self._rows_by_key = {key: row for row, key in enumerate(keys)}

    def _compare_venues(self, quotes: QuoteTable) -> None:
        pairs, time = self._pairs, quotes.time
        is_fair = quotes.point_mask & (quotes.kinds != QuoteKind.OVERROUND_INCLUDED.value)
        angles = np.where(is_fair, np.arcsin(np.sqrt(quotes.low)), np.nan)
        read_mask = quotes.columns[QuoteColumn.SEEN_AT] >= self._times[-1]
        # Keep the last sample before the window, which is in force at its start.
        start = int(self._times.searchsorted(time - MAX_LAG_SECONDS - STEP_SECONDS)) - 1
        self._times = np.concatenate((self._times[start:], (time,)))
        self._history = np.concatenate((self._history[start:], angles[None]))
        samples = self._times.searchsorted(time + STEP_SECONDS / 2 - LAG_SECONDS) - 1
        lagged_angles = self._history[samples][:, pairs.peer_rows]
        self._lag_estimator.update(time, angles[pairs.rows], lagged_angles, read_mask[pairs.rows])
        if time - self._compared_at > 0.8 * COMPARISON_SECONDS:
            self._update_cusums(time, self._compute_book_gaps(quotes, lagged_angles))

    def _get_fresh_angles(self, quotes: QuoteTable) -> Floats:
        """Return each row's angle, and then a NaN for the index -1."""
        return np.append(np.where(quotes.ages <= MAX_AGE_SECONDS, self._history[-1], np.nan), np.nan)

    def _compute_book_gaps(self, quotes: QuoteTable, lagged_angles: Floats) -> Floats:
        """Return the distance between each pair of books beyond their errors, or NaN if it is unknown."""
        pairs, angles = self._pairs, self._get_fresh_angles(quotes)
        starts, own_angles = pairs.book_starts, angles[pairs.rows]
        errors = quotes.columns[QuoteColumn.ERROR, pairs.rows] / (np.sin(2 * own_angles) + 1e-9)
        # A price that the other venue had in the last MAX_LAG_SECONDS is late, and not apart.
        gaps = np.fmin.reduce(abs(own_angles - lagged_angles))
        gaps = np.minimum(gaps, gaps[pairs.reversed_rows]) - np.hypot(errors, errors[pairs.reversed_rows])
        # One wrong price is an edge, but another bet moves several, so the second largest gap must count.
        ranked = np.append(gaps[np.lexsort((-gaps, pairs.book_ids))], np.nan)
        first, second = ranked[starts], np.where(pairs.book_sizes > 1, ranked[starts + 1], np.nan)
        # Arbitrage keeps order books together. A bookmaker may differ, though not by a mirror image.
        is_bookmaker = quotes.kinds == QuoteKind.OVERROUND_REMOVED.value
        has_bookmaker = np.logical_or.reduceat(
            is_bookmaker[pairs.rows] | is_bookmaker[pairs.peer_rows], starts
        )
        mirror_gaps = np.fmax.reduceat(abs(own_angles - angles[pairs.mirror_rows]), starts)
        allowances = np.fmin(mirror_gaps, BOOKMAKER_ALLOWANCE) * has_bookmaker
        return np.minimum((first + second) / 2, 2 * second) - allowances

    def _update_cusums(self, time: float, gaps: Floats) -> None:
        (cusums, compared_at, dispute_flags), is_compared = self._records, ~np.isnan(gaps)
        rates = np.minimum(np.fmax(gaps, 0.0) / GAP_TOLERANCE - 1, MAX_CUSUM_RATE) * is_compared
        seconds = np.minimum(time - compared_at, np.where(rates > 0, COMPARISON_SECONDS, MAX_LAG_SECONDS))
        np.clip(cusums + rates * seconds, 0.0, MAX_CUSUM_SECONDS, out=cusums)
        compared_at[is_compared] = self._compared_at = time
        dispute_flags[:] = cusums > DISPUTE_SECONDS * (1 - dispute_flags)

    def _find_faults(self, quotes: QuoteTable) -> tuple[VenueFault, ...]:
        disputes = [self._pairs.book_pairs[index] for index in self._records[-1].nonzero()[0].tolist()]
        faults: dict[tuple[tuple[str, ...], Market | None], VenueFault] = {}
        for venue, peer, market in disputes:
            if venue < peer:
                resolution = self._resolutions.get((venue, peer))
                if not resolution or quotes.time - resolution.time >= REVIEW_SECONDS:
                    resolution = self._decide_dispute(quotes, (venue, peer), disputes, resolution)
                    self._resolutions[venue, peer] = resolution
                outlier, trusted_venue = (peer, venue) if resolution.outlier == peer else (venue, peer)
                kind = FaultKind.SWAPPED_SIDES if resolution.is_swapped else FaultKind.APART
                # Sides are usually assigned once for a venue, so its other markets are suspect too.
                count_rows = quotes.layout.venues.count
                scope = (
                    None
                    if resolution.is_swapped and count_rows(outlier) <= count_rows(trusted_venue)
                    else market
                )
                fault = VenueFault(kind, outlier, trusted_venue, scope, is_mutual=resolution.outlier is None)
                faults.setdefault((fault.venues, scope), fault)
        outliers = {venue for venues, _ in faults for venue in venues}
        lags = sorted(self._lag_estimator.estimate_lags().items(), key=lambda item: -item[1])
        for (venue, peer), seconds in lags:
            if peer not in outliers:
                faults.setdefault(((venue,), None), VenueFault(FaultKind.LAG, venue, peer, None, seconds))
        return tuple(faults.values())

    def _decide_dispute(
        self, quotes: QuoteTable, venues: VenuePair, disputes: list[BookPair], previous: _Resolution | None
    ) -> _Resolution:
        """Decide by the other venues, else by the other markets, else as before, else by precedence."""
        pairs, layout, angles = self._pairs, self._layout, self._get_fresh_angles(quotes)
        indices = [pairs.book_pairs.index(each) for each in disputes if each[:2] == venues]
        mask = np.isin(pairs.book_ids, indices) & ~np.isnan(angles[pairs.rows] + angles[pairs.peer_rows])
        rows = pairs.rows[mask], pairs.peer_rows[mask]
        bets, markets = [layout.bets[row] for row in rows[0]], {pairs.book_pairs[i][2] for i in indices}

        mirrored = angles[pairs.mirror_rows[mask]]
        mirror_distance = np.nansum(abs(angles[rows[0]] - mirrored))
        distance = abs(angles[rows[0]] - angles[rows[1]])[~np.isnan(mirrored)].sum()
        is_swapped = bool(mirror_distance < DECISIVE_RATIO * distance)
        if previous and abs(angles[rows[0]] - angles[rows[1]]).max(initial=0.0) < 2 * GAP_TOLERANCE:
            return previous._replace(time=quotes.time)  # the books are now too close to distinguish

        agreement_counts = Counter(
            each[0] for each in set(pairs.book_pairs) - set(disputes) if each[2] in markets
        )
        dispute_counts = Counter(each[0] for each in disputes if each[2] in markets)
        shares = [
            dispute_counts[venue] / (dispute_counts[venue] + agreement_counts[venue]) for venue in venues
        ]
        outlier = _select_outlier(venues, shares, 1.0)
        if outlier is None:
            forecast = self._fit_forecast(quotes.mask_rows(~layout.get_market_mask(frozenset(markets))))
            if forecast and bets and all(map(forecast.can_price, bets)):
                fair = np.arcsin(np.sqrt(np.clip([forecast.price_bet(bet) or 0.0 for bet in bets], 0, 1)))
                distances = [abs(angles[each] - fair).mean() + GAP_TOLERANCE for each in rows]
                outlier = _select_outlier(venues, distances)
        if not previous or previous.outlier is None or quotes.time - previous.time > MAX_CUSUM_SECONDS:
            outlier = _select_by_precedence(quotes, venues) if outlier is None else outlier
            return _Resolution(outlier, is_swapped, quotes.time)
        is_contested = outlier not in (None, previous.outlier)
        if outlier is not None and is_contested and previous.is_contested:
            return _Resolution(outlier, is_swapped, quotes.time)
        return _Resolution(previous.outlier, is_swapped, quotes.time, is_contested)

    def _apply_faults(self, faults: tuple[VenueFault, ...]) -> None:
        pairs, venues = self._pairs, np.array(self._layout.venues)
        self._faults, self._lag_seconds = faults, np.zeros(len(venues))
        self._disputed_mask, is_led = np.zeros(len(venues), bool), np.zeros(len(pairs.rows), bool)
        for fault in faults:
            if fault.kind is FaultKind.LAG:
                self._lag_seconds[venues == fault.venue] = fault.lag_seconds
                is_led |= (venues[pairs.rows] == fault.venue) & (venues[pairs.peer_rows] == fault.peer)
            else:
                markets = frozenset([fault.market] if fault.market else [])
                self._disputed_mask |= np.isin(venues, fault.venues) & self._layout.get_market_mask(markets)
        self._led_pair_indices = is_led.nonzero()[0]

    def _withdraw_rows(self, quotes: QuoteTable) -> tuple[QuoteTable, Distrust]:
        """A lagging row adds nothing to a fresher one of its peer. Without one it is kept, but aged."""
        indices, ages = self._led_pair_indices, quotes.ages
        rows, peer_rows = self._pairs.rows[indices], self._pairs.peer_rows[indices]
        superseded_mask = np.zeros(len(ages), bool)
        superseded_mask[rows] = ages[peer_rows] <= ages[rows] + self._lag_seconds[rows]
        columns = quotes.columns.copy()
        columns[QuoteColumn.SEEN_AT : QuoteColumn.BACK] -= self._lag_seconds * ~superseded_mask
        aged = QuoteTable.from_columns(quotes.time, quotes.layout, quotes.entries, columns)
        trusted = aged.mask_rows(~(superseded_mask | self._disputed_mask))
        return trusted, Distrust(self._faults, superseded_mask & (quotes.kinds > 0), self._disputed_mask)


def _select_outlier(venues: VenuePair, distances: list[float], ratio: float = DECISIVE_RATIO) -> str | None:
    """Return the venue with the larger distance, if the other's is under `ratio` times that."""
    return venues[distances.index(max(distances))] if min(distances) < ratio * max(distances) else None


def _select_by_precedence(quotes: QuoteTable, venues: VenuePair) -> str | None:
    """Return the venue whose prices are frozen, or else has fewer rows, or else None."""
    names, changed_at = quotes.layout.venues, quotes.columns[QuoteColumn.CHANGED_AT]

    def compute_rank(venue: str) -> tuple[bool, int]:
        is_active = quotes.time - changed_at[np.array(names) == venue].max() < MAX_LAG_SECONDS
        return bool(is_active), names.count(venue)

    first, second = map(compute_rank, venues)
    return None if first == second else venues[second < first]
