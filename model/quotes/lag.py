"""Which venue repeats another's price changes, and how much later, by cross-correlation."""

import math

import numpy as np

from ..bets import Floats, Mask
from .venue_pairs import KeyedColumns, PairedRows, VenuePair

STEP_SECONDS, MAX_LAG_SECONDS = 5.0, 120.0
LAG_SECONDS = np.arange(0.0, MAX_LAG_SECONDS + 1, STEP_SECONDS)
MEMORY_SECONDS = 900.0  # the time constant with which evidence decays
MIN_CHANGE = 0.003  # a change in the angles that is much smaller than this is no evidence
# The z-scores, of the best lag's lead over no lag and over the opposite order, that start and end a lag.
MIN_Z_SCORE, RELEASE_Z_SCORE = 2.2, 1.0


class LagEstimator:
    """Sums, for each lag, the cosine between a venue's price changes and its peer's that much earlier.

    Changes are free of a constant bias, and a cosine bounds the weight of an invalid price.
    """

    def __init__(self) -> None:
        self._pairs: PairedRows | None = None
        self._time = -math.inf
        self._stored_sums = KeyedColumns[VenuePair](np.zeros((2, len(LAG_SECONDS))))
        self._sums = self._stored_sums.select_columns([])  # of cosines and their squares, by lag and pair
        self._lagged_angles = np.zeros((len(LAG_SECONDS), 0))  # the peers', when each row was last read
        self._angles = np.zeros(0)
        self._lags: dict[VenuePair, float] = {}

    def reindex_pairs(self, pairs: PairedRows) -> None:
        """Continue with a new layout. The evidence on each pair of venues is kept."""
        self._pairs, self._sums = pairs, self._stored_sums.select_columns(pairs.venue_pairs)
        self._angles = np.full(len(pairs.rows), np.nan)
        self._lagged_angles = np.full((len(LAG_SECONDS), len(pairs.rows)), np.nan)

    def update(self, time: float, angles: Floats, lagged_angles: Floats, read_mask: Mask) -> None:
        """Each argument is by pair of rows; an unknown angle is NaN.

        `lagged_angles` has the peer's at each of LAG_SECONDS. A change spans the time between two reads of a
        row, so that a venue that is merely polled rarely has no lag.
        """
        assert self._pairs is not None
        changes = angles - self._angles
        peer_changes = lagged_angles - self._lagged_angles
        changes[np.isnan(changes) | ~read_mask] = 0.0
        peer_changes[np.isnan(peer_changes)] = 0.0
        np.copyto(self._angles, angles, where=read_mask)
        np.copyto(self._lagged_angles, lagged_angles, where=read_mask)

        starts = self._pairs.venue_starts
        norms = np.add.reduceat(changes * changes, starts) + MIN_CHANGE**2
        peer_norms = np.add.reduceat(peer_changes * peer_changes, starts, axis=1) + MIN_CHANGE**2
        cosines = np.add.reduceat(changes * peer_changes, starts, axis=1) / np.sqrt(norms * peer_norms)
        decay, self._time = math.exp((self._time - time) / MEMORY_SECONDS), time
        self._sums[0] = decay * self._sums[0] + cosines
        self._sums[1] = decay * self._sums[1] + cosines * cosines

    def estimate_lags(self) -> dict[VenuePair, float]:
        """Return the seconds by which each venue follows a peer, where that is significant."""
        assert self._pairs is not None
        scores, squares = self._sums
        best_indices, best_scores = scores.argmax(axis=0), scores.max(axis=0)
        # The order of two reads within one step can make a venue seem one step late.
        leads = best_scores - np.maximum(scores[:2].max(axis=0), best_scores[self._pairs.reversed_venues])
        z_scores = leads / np.sqrt(squares.max(axis=0) + 0.25)
        self._lags = {
            pair: float(LAG_SECONDS[best_indices[index]])
            for index in (z_scores > RELEASE_Z_SCORE).nonzero()[0].tolist()
            if (pair := self._pairs.venue_pairs[index]) in self._lags or z_scores[index] > MIN_Z_SCORE
        }
        return self._lags
