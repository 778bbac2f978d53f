"""Evaluates an alert rule on the snapshots of one match."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..bets import Bet
from ..pricing.price_list import iter_current_quotes, price_selection
from ..snapshot import Snapshot
from ..ticks import Phase
from ..trading.position import Trade, compute_position_value
from .alert_rules import AlertRule, Quantity

COOLDOWN_SECONDS = 60.0  # of feed time; a crossing within it is reported when it ends, if it still holds


class Measurement(NamedTuple):
    value: float
    venue: str = ""


class AlertTrigger:
    """Reports each change from not meeting `rule` to meeting it. `bet` is the rule's resolved selection."""

    def __init__(self, rule: AlertRule, bet: Bet | None = None) -> None:
        self.rule, self.bet = rule, bet
        self._previous_side: int | None = None  # 1 above the level, -1 below it, 0 at it
        self._fired_at = -math.inf

    def check_value(self, value: float, time: float) -> bool:
        """Return whether to alert. A value equal to the level has reached it."""
        level, previous = self.rule.level, self._previous_side
        side = 0 if math.isclose(value, level) else 1 if value > level else -1
        if self.rule.comparison == "crosses":
            is_due = bool(previous) and side != previous
        else:
            unmet_side = -1 if self.rule.comparison == "above" else 1
            is_due = side != unmet_side and previous in (None, unmet_side)
        if is_due and time < self._fired_at + COOLDOWN_SECONDS:
            return False
        self._previous_side = side
        if is_due:
            self._fired_at = time
        return is_due

    def reset_state(self, value: float | None) -> None:
        """Restart from `value` without an alert, after a replay has moved back."""
        self._previous_side, self._fired_at = None, -math.inf
        if value is not None:
            self.check_value(value, -math.inf)

    def measure_quantity(self, snapshot: Snapshot, trades: Sequence[Trade] = ()) -> Measurement | None:
        """Return None if the quantity is unknown at `snapshot`."""
        rule, fit = self.rule, snapshot.fit
        match rule.quantity:
            case Quantity.POSITION if (
                trades and (value := compute_position_value(trades, snapshot)) is not None
            ):
                return Measurement(value)
            case Quantity.MINUTE:
                return _measure_minute(snapshot)
            case Quantity.SIGMA if fit and fit.forecast.sigma_iv is not None:
                return Measurement(fit.forecast.sigma_iv)
            case Quantity.EDGE:
                edges = (edge for edge in snapshot.edges if self.rule.accepts_venue(edge.venue))
                return max((Measurement(edge.ev, edge.venue) for edge in edges), default=Measurement(0.0))
            case Quantity.ODDS if self.bet and rule.source == "fair":
                probability = price_selection(snapshot, self.bet)
                return None if probability is None else Measurement(1 / max(probability, 1e-9))
            case Quantity.ODDS if self.bet:
                return self._measure_best_odds(snapshot, self.bet)
        return None

    def _measure_best_odds(self, snapshot: Snapshot, bet: Bet) -> Measurement | None:
        rule, prices = self.rule, []
        for venue, quote, is_point_estimate in iter_current_quotes(snapshot, bet):
            odds = quote.lay if rule.source == "lay" else quote.back
            if rule.source == "market" and is_point_estimate:
                odds = odds or quote.price
            elif rule.source == "market" and (odds or 0.0) < rule.level:
                # A one-sided or wide book shows only that the price is between its back and its lay.
                odds = quote.lay if quote.lay and quote.lay <= rule.level else None
            if odds and rule.accepts_venue(venue):
                prices.append(Measurement(odds, venue))
        return (min if rule.source == "lay" else max)(prices, default=None)


def _measure_minute(snapshot: Snapshot) -> Measurement:
    """Added time before a break counts as the period's last minute, so that the value never decreases."""
    sport, clock = snapshot.match.sport, snapshot.state.clock
    if clock.phase in (Phase.BEFORE, Phase.POSTPONED):
        return Measurement(0.0)
    period_end = clock.period * sport.period_minutes if clock.period < sport.periods else math.inf
    return Measurement(min(clock.minute, period_end))
