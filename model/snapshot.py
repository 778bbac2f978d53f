"""All that is known at one tick. It uses no later tick, so a replay shows what a live viewer saw."""

import math
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from .bets import Bet, Floats, Score
from .fitting.result import Fit, Status
from .forecast import ConditionalForecast, Result
from .match_state import MatchState
from .quotes.table import QuoteTable
from .quotes.trust import Distrust
from .ticks import Event, Match

Side = Literal["back", "lay"]


class Rejection(StrEnum):
    """The reason why an offer is not highlighted. The values are displayed."""

    SUSPENDED = "suspended"
    CLOSED = "closed"
    DELAYED_PRICE = "delayed price"
    STALE_PRICE = "stale price"
    OLD_PRICE = "old price"  # the offer is from an earlier tick's fit
    INVALID_PRICE = "junk price"
    DISPUTED = "venues disagree"
    REPRICING = "settling"
    NO_ERROR_BAR = "no error bar"
    POOR_FIT = "poor fit"
    NO_VALUE = "no value"
    WITHIN_ERROR = "within error"
    OUTLIER = "too good to be true"
    UNCONFIRMED = "model only"
    THIN_BOOK = "thin book"
    INSUFFICIENT_SIZE = "too little on offer"
    DUPLICATE = "same contract"


class Costs(NamedTuple):
    """What a venue charges a taker."""

    commission: float = 0.0  # a share of net winnings
    fee: float = 0.0  # each share at the price p costs fee × (p × (1 - p)) ** fee_exponent more
    fee_exponent: float = 1.0


class Fill(NamedTuple):
    """One price level of an offer."""

    odds: float
    payout: float  # net winnings per unit at risk
    max_risk: float  # the money on offer, as a back's stake or a lay's liability; infinite if unknown


class Edge(Struct, frozen=True):
    venue: str
    bet: Bet
    side: Side
    odds: float  # as quoted
    probability: float  # that the selection wins, pushes aside; its fair odds are one over this
    ev: float  # after commission or fee, per unit at risk
    ev_error: float  # the error bar that `ev` must clear
    payout: float  # net winnings per unit at risk, after commission or fee
    size: float | None  # backer's stake on offer
    action_share: float = 1.0  # the share of the stake that is not expected to be pushed
    is_takeable: bool = True  # the price is recent and valid, in an open book, with enough size
    stake: float = 0.0  # share of the bankroll at risk; a lay's liability
    arbitrage: bool = False
    rejection: Rejection | None = None  # None if highlighted
    costs: Costs = Costs()
    currency: str = ""  # of `size`; empty if unknown
    exchange_rate: float | None = 1.0  # of `currency` to the bankroll's; None if unknown
    fills: tuple[Fill, ...] = ()  # the price levels that `stake` takes, best first; the last one in part

    @property
    def max_risk(self) -> float:
        """The money on offer, as a back's stake or a lay's liability."""
        return compute_max_risk(self.side, self.odds, self.size)


def compute_max_risk(side: Side, odds: float, size: float | None) -> float:
    if size is None:
        return math.inf
    return size if side == "back" else size * (odds - 1)


class Snapshot(Struct, frozen=True, eq=False):
    match: Match
    time: float | None
    state: MatchState
    status: Status
    quotes: QuoteTable
    fit: Fit | None = None  # this tick's
    last_fit: Fit | None = None  # the latest valid one: `fit`, or an old one to be shown as old
    fit_age_seconds: float = 0.0  # seconds since `last_fit`
    kickoff_fit: ConditionalForecast | None = None  # None if the match was joined midway
    market_result: Result | None = None  # the tightest venue's match odds, overround removed
    is_repricing: bool = False  # in the moments around a goal, a red card or a suspension
    events: tuple[Event, ...] = ()  # first known at this tick
    # For each row of the prices, its fair probability by all the other quotes, and the s.d. of that.
    fair_probabilities: Floats | None = None
    fair_errors: Floats | None = None
    edges: tuple[Edge, ...] = ()  # the highlighted ones
    label: str = ""
    distrust: Distrust | None = None  # None if every venue is trusted

    @property
    def current(self) -> ConditionalForecast | None:
        """This tick's state and forecast, if it was fitted and the score is known."""
        return ConditionalForecast(self.state, self.fit.forecast) if self.fit and self.state.score else None

    @property
    def has_assumed_rates(self) -> bool:
        return self.fit is not None and self.fit.has_assumed_rates

    @property
    def final_score(self) -> Score | None:
        """The score on which bets settle, once the match is over."""
        return self.state.score if self.status is Status.FINISHED else None
