"""User options that affect a snapshot. Compare the enums with `==`: callers may pass their string values."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from .bets import Market
from .errors import InputError
from .sports import Sport

type _CommissionRate = Annotated[float, Meta(ge=0, lt=1)]  # a share of net winnings
type _ExchangeRate = Annotated[float, Meta(ge=1e-9, le=1e9)]  # the value of one unit, in `Options.currency`


class FitMethod(StrEnum):
    JOINT = "joint"
    MOMENTS = "moments"


class OverroundMethod(StrEnum):
    PROPORTIONAL = "proportional"
    POWER = "power"
    SHIN = "shin"
    ODDS_RATIO = "odds-ratio"


class DrawInflation(StrEnum):
    NONE = "none"
    ZERO = "zero"  # the Skellam paper's equation 17
    SCALED = "scaled"  # equation 18


class MarginShape(StrEnum):
    """The distribution of the final margin in the Brownian model."""

    NORMAL = "normal"
    LOGISTIC = "logistic"
    JUMPS = "jumps"
    DRIVES = "drives"  # NFL only


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    method: FitMethod = FitMethod.JOINT
    fit_on: frozenset[Market] = frozenset()  # empty: every market
    margin: OverroundMethod = OverroundMethod.POWER
    inflation: DrawInflation = DrawInflation.NONE
    shape: MarginShape | None = None  # None: see `resolve_shape`
    commission: frozendict[str, _CommissionRate] = frozendict()  # by venue
    gamma: Annotated[float, Meta(ge=1, le=1000)] = 3.0  # the divisor of Kelly stakes
    bankroll: Annotated[float, Meta(gt=0, le=1e12)] = 1000.0  # in `currency`
    match_cap: Annotated[float, Meta(gt=0, le=1)] = 0.1  # maximum share of the bankroll at risk per match
    currency: str = ""  # an ISO 4217 code; empty: that of the quoted sizes
    exchange_rates: frozendict[str, _ExchangeRate] = frozendict()  # by code

    def __post_init__(self) -> None:
        for code in (self.currency or "USD", *self.exchange_rates):
            if not (len(code) == 3 and code.isascii() and code.isalpha()):
                raise InputError(f"currency and exchange_rates: expected a code such as GBP, got {code!r}")

    def resolve_shape(self, sport: Sport) -> MarginShape:
        """The default is DRIVES for a joint fit of the NFL, and otherwise the paper's NORMAL."""
        shape = self.shape or (MarginShape.DRIVES if self.method == FitMethod.JOINT else MarginShape.NORMAL)
        return MarginShape.NORMAL if shape == MarginShape.DRIVES and sport.name != "nfl" else shape
