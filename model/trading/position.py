"""A position is a list of trades on one match, in one currency. This gives its profits and its value."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import OVERTIME_MARKETS, Bet, Floats, Ints, Market, Score, list_overtime_scores
from ..forecast import ConditionalForecast, Forecast, ScoreForecast
from ..options import Options
from ..pricing.scenarios import apply_scenario, list_standard_scenarios
from ..snapshot import Side, Snapshot
from ..sports import Sport
from .payouts import apply_tie_rule, compute_returns

MAX_ADDED_GOALS = 40  # by one side, in a sport with a score grid


class Placement(NamedTuple):
    """When a trade was made."""

    score: Score
    minute: float
    period: int
    time: float

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Placement:
        state = snapshot.state
        return cls(state.score or (0, 0), state.clock.minute, state.clock.period, snapshot.quotes.time)


class Trade(Struct, frozen=True):
    """A back or a lay. The field names are the ledger's stored format."""

    venue: str
    bet: Bet
    side: Side
    odds: float
    payout: float  # winnings per unit at risk, after `fee` and before `commission`
    risk: float  # money: a back's stake or a lay's liability, plus `fee`
    score: Score  # this field and the next three are the `Placement`
    minute: float
    period: int
    time: float
    view: str = ""  # the valuation under which a listed price was taken
    commission: float = 0.0  # share of the net winnings in `market_key`
    fee: float = 0.0  # money, paid whatever the result
    currency: str = ""  # an ISO 4217 code; empty if unknown

    @property
    def liability(self) -> float:
        """The money that a losing trade costs, without `fee`."""
        return self.risk - self.fee

    @property
    def stake(self) -> float:
        """The backer's stake, for a lay too."""
        return self.liability if self.side == "back" else self.liability / (self.odds - 1)

    @property
    def shares(self) -> float:
        """The equivalent number of contracts that pay 1."""
        return self.stake * self.odds

    @property
    def total_commission(self) -> float:
        """`commission`, and the costs that matchvol 0.1 stored as a lower `payout`."""
        gross_payout = (self.shares - self.risk) / self.risk
        kept_share = self.payout / gross_payout if gross_payout > 0 else 1.0
        return round(1 - (1 - self.commission) * kept_share, 6) + 0.0

    @property
    def placement(self) -> Placement:
        return Placement(self.score, self.minute, self.period, self.time)

    @property
    def market_key(self) -> Hashable:
        """An exchange nets the trades of one market before it charges commission. Each line is a market."""
        return self.venue.casefold(), self.bet.market, self.bet.home_line, self.commission

    def compute_gross_profits(self, home: Ints, away: Ints) -> Floats:
        """Return the profit at each final score, before `commission`."""
        return self.risk * compute_returns(self.bet, self.side, self.payout, home, away, self.score)


def build_trade(
    venue: str,
    bet: Bet,
    side: Side,
    odds: float,
    stake: float,
    placement: Placement,
    *,
    commission: float = 0.0,
    fee: float = 0.0,
    currency: str = "",
) -> Trade:
    """`stake` is the backer's, for a lay too. `fee` is money."""
    liability, winnings = (stake, stake * (odds - 1))[:: 1 if side == "back" else -1]
    risk = liability + fee
    payout = (winnings - fee) / risk
    return Trade(venue, bet, side, odds, payout, risk, *placement, "", commission, fee, currency)


def group_by_market(trades: Iterable[Trade]) -> list[list[int]]:
    """Return the indices of `trades`, grouped by `Trade.market_key`."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, trade in enumerate(trades):
        groups[trade.market_key].append(index)
    return list(groups.values())


def apply_tie_rules(trades: Sequence[Trade], has_score_grid: bool) -> Sequence[Trade]:
    """Return `trades` with their bets as their venues settle them."""
    return trades if has_score_grid else [replace(t, bet=apply_tie_rule(t.bet, t.venue)) for t in trades]


def deduct_commission(trades: Sequence[Trade], gross_profits: Floats) -> Floats:
    """`gross_profits` has the shape (trades, outcomes). It is changed in place, and returned."""
    for indices in group_by_market(trades):
        if commission := trades[indices[0]].commission:
            gross_profits[indices] *= 1 - commission * (gross_profits[indices].sum(axis=0) > 0)
    return gross_profits


def compute_trade_profits(trades: Sequence[Trade], home: Ints, away: Ints) -> Floats:
    """Return each trade's share of the profit after costs, in the shape (trades, final scores)."""
    gross = np.reshape([trade.compute_gross_profits(home, away) for trade in trades], (-1, len(home)))
    return deduct_commission(trades, gross)


def compute_position_profits(trades: Sequence[Trade], home: Ints, away: Ints, sport: Sport) -> Floats:
    return np.asarray(compute_trade_profits(apply_tie_rules(trades, sport.has_score_grid), home, away).sum(0))


def settle_trades(trades: Sequence[Trade], final_score: Score, sport: Sport) -> list[float]:
    """Return each trade's share of the profit."""
    trades = apply_tie_rules(trades, sport.has_score_grid)
    return list(map(float, compute_trade_profits(trades, *np.array(final_score)[:, None])[:, 0]))


def settle_position(trades: Sequence[Trade], final_score: Score, sport: Sport) -> float:
    return math.fsum(settle_trades(trades, final_score, sport))


def find_settlement_score(bet: Bet, snapshot: Snapshot) -> Score | None:
    """Return None until the match is over, and if `bet` counts an overtime whose result is unknown."""
    final_score, sport = snapshot.final_score, snapshot.match.sport
    if not (final_score and sport.has_separate_overtime):
        return final_score
    if bet.market in OVERTIME_MARKETS:
        return None if final_score[0] == final_score[1] else final_score
    level = min(final_score)
    return (level, level) if snapshot.state.clock.period > sport.periods else final_score


def compute_trade_values(trades: Sequence[Trade], forecast: Forecast) -> list[float] | None:
    """Return each trade's share of the expected profit, or None if `forecast` cannot price one of them."""
    if not all(forecast.can_price(trade.bet) for trade in trades):
        return None
    trades, values = apply_tie_rules(trades, isinstance(forecast, ScoreForecast)), np.zeros(len(trades))
    for indices in group_by_market(trades):  # one market needs far fewer outcomes than several together
        group = [trades[index] for index in indices]
        home, away, probabilities = forecast.build_outcomes([group[0].bet])
        values[indices] = compute_trade_profits(group, home, away) @ probabilities
    return list(map(float, values))


def compute_fair_value(trades: Sequence[Trade], forecast: Forecast) -> float | None:
    """Return the expected profit, or None if `forecast` cannot price one of `trades`."""
    values = compute_trade_values(trades, forecast)
    return None if values is None else math.fsum(values)


def compute_position_value(trades: Sequence[Trade], snapshot: Snapshot) -> float | None:
    """Return the settled profit, or else the fair value under this tick's fit, if it has one."""
    if snapshot.final_score:
        profits = compute_possible_profits(trades, snapshot)
        return None if np.ptp(profits) else float(profits[0])
    return compute_fair_value(trades, snapshot.fit.forecast) if snapshot.fit else None


def explain_missing_value(snapshot: Snapshot) -> str:
    """Return why `compute_position_value` gives None."""
    if snapshot.final_score:
        return "the result of overtime is unknown"
    return "the model cannot price a bet" if snapshot.fit else snapshot.status.reason


def compute_scenario_values(
    trades: Sequence[Trade],
    start: ConditionalForecast,
    sport: Sport,
    options: Options,
    names: Collection[str] | None = None,
) -> dict[str, float | None]:
    """Return the fair value after each standard scenario in `names`, which defaults to all of them."""
    return {
        name: compute_fair_value(trades, apply_scenario(start, scenario, sport, options).forecast)
        for name, scenario in list_standard_scenarios(sport).items()
        if names is None or name in names
    }


def compute_worst_case(trades: Sequence[Trade], snapshot: Snapshot) -> float:
    """Return the least profit over the outcomes that are still possible. It needs no fit."""
    return float(compute_possible_profits(trades, snapshot).min())


def compute_possible_profits(trades: Sequence[Trade], snapshot: Snapshot) -> Floats:
    """Return the position's profit after costs in each outcome that is still possible."""
    return np.asarray(deduct_commission(trades, build_gross_profit_matrix(trades, snapshot)).sum(axis=0))


def build_gross_profit_matrix(trades: Sequence[Trade], snapshot: Snapshot) -> Floats:
    """Return the profit before commission of each trade (row) in each possible outcome (column)."""
    sport = snapshot.match.sport
    regulation = final = np.array(_list_possible_scores(trades, snapshot))
    if sport.has_separate_overtime:  # each level score becomes every result of its overtime
        added = np.array(list_overtime_scores(sport.name)[:2])
        added = np.hstack([added, added[::-1]])  # a home run can win by more than the table's one run
        is_level = final[0] == final[1]
        level = final[:, is_level].repeat(added.shape[1], axis=1)
        regulation = np.hstack([final[:, ~is_level], level])
        final = np.hstack([final[:, ~is_level], level + np.tile(added, is_level.sum())])
        if snapshot.state.clock.period > sport.periods:
            regulation[:] = min(snapshot.state.score or (0, 0))
    rows = [
        replace(trade, bet=replace(trade.bet, overtime="")).compute_gross_profits(*final)
        if sport.has_separate_overtime and trade.bet.market in OVERTIME_MARKETS
        else trade.compute_gross_profits(*regulation)
        for trade in apply_tie_rules(trades, sport.has_score_grid)
    ]
    return np.reshape(rows, (-1, final.shape[1]))


def _list_possible_scores(trades: Sequence[Trade], snapshot: Snapshot) -> tuple[Ints, Ints]:
    """Return possible final scores that include every way in which `trades` can settle together.

    An uncertain score rules out no final score.
    """
    state, sport = snapshot.state, snapshot.match.sport
    if snapshot.final_score:
        return np.array(snapshot.final_score[:1]), np.array(snapshot.final_score[1:])
    current = state.score if state.score and state.is_score_certain else (0, 0)
    if sport.has_score_grid:
        limit = max([0, *map(_compute_goal_limit, trades)]) + abs(current[0] - current[1]) + 3
        added_home, added_away = np.indices((min(limit, MAX_ADDED_GOALS),) * 2).reshape(2, -1)
        return current[0] + added_home, current[1] + added_away
    # The payoffs change only at the lines, so the margins and totals near a line are sufficient.
    margin_lines = [0, current[0] - current[1], *map(_compute_margin_line, trades)]
    total_lines = [trade.bet.line or 0 for trade in trades if trade.bet.market is Market.TOTAL]
    total_lines += [sum(current), sum(current) + 2 * max(map(abs, margin_lines))]
    margins, totals = np.meshgrid(_list_nearby_integers(margin_lines), _list_nearby_integers(total_lines))
    home, away = (totals + margins) // 2, (totals - margins) // 2
    is_possible = (home + away == totals) & (home >= current[0]) & (away >= current[1])
    is_possible &= (margins != 0) | sport.can_end_level(snapshot.quotes.time)
    return home[is_possible], away[is_possible]


def _compute_goal_limit(trade: Trade) -> int:
    """Return the largest number of goals that the trade's selection mentions."""
    scores = (*trade.bet.listed, trade.bet.exact_score or (0, 0), trade.score)
    return math.ceil(abs(trade.bet.line or 0)) + max(map(max, scores))


def _compute_margin_line(trade: Trade) -> float:
    """Return the final margin at which a handicap pushes, or 0 for another market."""
    bet = trade.bet
    if bet.market is not Market.HANDICAP:
        return 0
    offset = trade.score[0] - trade.score[1] if bet.basis == "rest" else 0
    return offset - (bet.home_line or 0)


def _list_nearby_integers(lines: Sequence[float]) -> Ints:
    return np.unique(np.rint(lines).astype(np.int64)[:, None] + np.arange(-2, 3))
