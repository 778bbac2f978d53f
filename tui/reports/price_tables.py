"""Tables of a forecast's fair prices."""

from collections.abc import Iterator, Sequence

from ...model.bets import AWAY, DRAW, HOME, Bet
from ...model.forecast import Forecast
from ...model.odds import OddsStyle
from ...model.pricing import fair_prices
from ...model.ticks import Match
from ..formatting import format_bet, format_fair_odds, format_percent, format_signed, truncate_text
from ..rendering.text import Span
from ..theme import RESULT_COLORS, ColorRole, get_result_color
from .document import Row, Table, build_table

MAX_NAME_WIDTH = 14  # of a team or a venue, in character cells
_PICK_COLORS = frozendict(zip(("home", "draw", "away"), RESULT_COLORS, strict=True))


def build_bet_cell(bet: Bet, match: Match) -> Span:
    return format_bet(bet, match), _PICK_COLORS.get(bet.pick, ColorRole.TEXT)


class PriceTableBuilder:
    def __init__(self, forecast: Forecast, match: Match, odds_style: OddsStyle) -> None:
        self._forecast, self._match = forecast, match
        self._odds_style: OddsStyle = odds_style

    def build_full_time_tables(self) -> Iterator[Table]:
        forecast, sport, teams = self._forecast, self._match.sport, (self._match.home, self._match.away)
        yield self._build_bet_table(
            "Fair prices",
            [*fair_prices.list_result_bets(forecast, sport), *fair_prices.list_both_score_bets(forecast)],
        )
        totals = fair_prices.list_total_bets(forecast, sport)
        yield self._build_line_table(f"Total {sport.unit}s", ("Over", "Under"), totals)
        handicaps = fair_prices.list_handicap_bets(forecast, sport)
        if sport.can_draw and forecast.score[0] != forecast.score[1]:
            rest_handicaps = fair_prices.list_handicap_bets(forecast, sport, "rest")
            yield self._build_line_table("Handicap, whole score", teams, handicaps)
            yield self._build_line_table("Handicap, later goals", teams, rest_handicaps)
        else:
            yield self._build_line_table("Spread" if sport.unit == "point" else "Handicap", teams, handicaps)
        if grid := fair_prices.build_correct_score_grid(forecast):
            yield self._build_correct_score_table(grid)
            yield self._build_bet_table("Beyond the grid", fair_prices.list_any_other_bets(grid))

    def build_half_time_table(self) -> Table:
        """The builder's forecast must be that of the half-time score."""
        bets, (home, away) = [HOME, DRAW, AWAY], self._forecast.score
        if self._match.sport.has_score_grid:
            bets += [bet for line in (0.5, 1.5) for bet in fair_prices.build_total_pair(home + away + line)]
            bets += [Bet.from_score(home + h, away + a) for h, a in ((0, 0), (1, 0), (0, 1), (1, 1))]
        return self._build_bet_table("Half time", bets)

    def _build_bet_table(self, title: str, bets: Sequence[Bet]) -> Table:
        rows: list[Row] = [
            (
                build_bet_cell(bet, self._match),
                self._format_odds(bet),
                (format_percent(self._forecast.price_bet(bet)), ColorRole.MUTED),
            )
            for bet in bets
        ]
        return build_table(title, ("Bet", "Odds", "Prob."), rows)

    def _build_line_table(
        self, title: str, sides: tuple[str, str], pairs: Sequence[tuple[Bet, Bet]]
    ) -> Table:
        """Each row shows the line of its pair's first bet."""
        rows = [
            (
                (pair[0].selection.removeprefix(pair[0].pick).strip(), ColorRole.MUTED),
                *((self._format_odds(bet), _PICK_COLORS.get(bet.pick, ColorRole.TEXT)) for bet in pair),
            )
            for pair in pairs
        ]
        return build_table(title, ("Line", *(truncate_text(side, MAX_NAME_WIDTH) for side in sides)), rows)

    def _build_correct_score_table(self, grid: list[list[Bet]]) -> Table:
        scores = [[bet.exact_score or (0, 0) for bet in row] for row in grid]
        rows = [
            (
                (str(row[0][0]), ColorRole.MUTED),
                *((self._format_odds(Bet.from_score(h, a)), get_result_color(h - a)) for h, a in row),
            )
            for row in scores
        ]
        title = f"Correct score, {truncate_text(self._match.home, MAX_NAME_WIDTH)} down"
        return build_table(title, (" ", *(str(away) for _, away in scores[0])), rows)

    def _format_odds(self, bet: Bet) -> str:
        return format_fair_odds(self._forecast.price_bet(bet), self._odds_style)


def build_index_table(full_time: Forecast, half_time: Forecast | None) -> Table:
    rows: list[Row] = []
    for suffix, forecast in (("", full_time), (" at half time", half_time)):
        if forecast is None:
            continue
        mean, std = fair_prices.compute_supremacy_index(forecast)
        rows.append((f"Supremacy{suffix}", format_signed(mean, 2), (f"{std:.2f}", ColorRole.MUTED)))
        if total := fair_prices.compute_total_index(forecast):
            rows.append((f"Total{suffix}", f"{total.mean:.2f}", (f"{total.std:.2f}", ColorRole.MUTED)))
    return build_table("Index", ("Market", "Price", "s.d."), rows)
