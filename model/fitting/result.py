"""The interface of a score model, and what it returns for one tick."""

from enum import StrEnum
from typing import Literal, Protocol

import numpy as np
from msgspec import Struct

from ..bets import Floats
from ..forecast import Forecast
from ..match_state import MatchState
from ..options import DrawInflation
from ..quotes.table import QuoteTable

MAX_GOOD_MISFIT, MAX_FAIR_MISFIT = 1.2, 2.2


class Status(StrEnum):
    OK = "ok"
    SUSPENDED = "suspended"
    NO_PRICES = "no-prices"
    OLD_PRICES = "old-prices"
    TOO_FEW_PRICES = "too-few-prices"
    JUNK_PRICES = "junk-prices"
    NO_CORRECT_SCORE = "no-correct-score"
    NO_SPREAD = "no-spread"
    NO_SCORE = "no-score"
    SCORE_IN_DOUBT = "score-in-doubt"
    FINISHED = "finished"
    POSTPONED = "postponed"

    @property
    def reason(self) -> str:
        return _STATUS_REASONS[self]


_STATUS_REASONS = {
    Status.OK: "fitted",
    Status.SUSPENDED: "the markets are suspended",
    Status.NO_PRICES: "there are no prices",
    Status.OLD_PRICES: "the prices are too old",
    Status.TOO_FEW_PRICES: "too few prices to pin the model",
    Status.JUNK_PRICES: "the prices contradict each other",
    Status.NO_CORRECT_SCORE: "the moments method needs correct-score prices",
    Status.NO_SPREAD: "σ_IV needs a spread, and there is none",
    Status.NO_SCORE: "the score and clock are not known",
    Status.SCORE_IN_DOUBT: "the score is in doubt",
    Status.FINISHED: "the markets have settled",
    Status.POSTPONED: "the match is postponed",
}


class Fit(Struct, frozen=True, eq=False):
    forecast: Forecast
    quote_count: int  # the number of point estimates that were fitted
    misfit: float  # the typical standardized residual
    rate_errors: tuple[float, float] | None = None  # one standard deviation
    sigma_error: float | None = None
    # Each quote row's leave-one-out probability and its standard deviation. None disables edges.
    held_out_probabilities: Floats | None = None
    held_out_errors: Floats | None = None
    # A side leads and only match odds are fitted. They barely depend on its rate, so the prior gives that.
    has_assumed_rates: bool = False
    sigma_note: str = ""  # the reason why σ_IV is None
    inflation: tuple[DrawInflation, float] | None = None  # with its parameter, p or θ

    @property
    def quality(self) -> Literal["good", "fair", "poor"]:
        if self.misfit < MAX_GOOD_MISFIT:
            return "good"
        return "fair" if self.misfit < MAX_FAIR_MISFIT else "poor"


class StrengthEstimate(Struct, frozen=True, gc=False):
    """The sides' strengths as estimated from earlier ticks, under the current score."""

    means: tuple[float, ...]  # the state of the filter in dynamics/strengths
    rates: tuple[float, float]  # equation 14, applied to the chain at those strengths
    std: float  # of the log of either rate


class ModelEstimate(Struct, frozen=True):
    fit: Fit | Status  # a Status gives the reason why there is no fit
    quotes: QuoteTable  # with the rows that the model cannot use withdrawn


class ScoreModel(Protocol):
    def fit_quotes(
        self, quotes: QuoteTable, state: MatchState, strengths: StrengthEstimate | None, /
    ) -> ModelEstimate:
        """Call once per tick, in order."""
        ...


def diagnose_unusable_quotes(quotes: QuoteTable) -> Status:
    """Return the reason why no row of `quotes` is usable."""
    rows = quotes.iter_rows()
    priced_mask = np.array(
        [entry.book.status == "open" and bool(q.back or q.price) for entry, q in rows], bool
    )
    if not priced_mask.any():
        return Status.NO_PRICES
    return Status.OLD_PRICES if quotes.ages[priced_mask].min() > 0 else Status.JUNK_PRICES
