"""The ticks since the score filter's last update, which it defers while prices barely move."""

import numpy as np

from ..bets import Floats
from ..quotes.table import QuoteColumn, QuoteTable


class DeferredTicks:
    _references: Floats  # by row: the probability at the update

    def __init__(self, quotes: QuoteTable, previous: DeferredTicks | None = None) -> None:
        """`quotes` are those of the update. A row that has no price keeps its reference from `previous`."""
        self.start_time, self._layout = quotes.time, quotes.layout
        self.log_decay = 0.0  # the fall of the log of the remaining exposure
        self.evidence_seconds = 0.0  # their duration, with each tick counted as at most one observation
        if previous and previous._layout is quotes.layout:
            self._references = quotes.clip_probabilities(previous._references)
        else:
            self._references = (quotes.low + quotes.high) / 2

    def add_tick(self, log_decay: float, evidence_seconds: float) -> None:
        self.log_decay += log_decay
        self.evidence_seconds += evidence_seconds

    def has_moved(self, quotes: QuoteTable, max_change: float) -> bool:
        """Whether a probability has changed by more than `max_change` plus its error, or the rows have."""
        if quotes.layout is not self._layout:
            return True
        changes = np.abs(quotes.clip_probabilities(self._references) - self._references)
        return bool(np.count_nonzero(changes > quotes.columns[QuoteColumn.ERROR] + max_change))
