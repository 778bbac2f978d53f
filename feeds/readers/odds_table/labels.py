"""Parses what a row of an odds table is a price for: its venue, market, bet, side and status."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter

from msgspec import Struct

from ....model.bets import Bet, Market
from ....model.errors import InputError
from ....model.odds import is_blank
from ....model.ticks import BookStatus, Match
from ...names.markets import get_winner_market, parse_market, split_market_name
from ...names.questions import parse_answer, parse_question
from ...names.selections import parse_line, parse_market_line, parse_selection
from ...names.teams import find_closest_team, is_draw, list_closest_teams, parse_team
from ...names.text import clean_text, fold_text, normalize_name, quote_text
from ..cells import AmbiguousCellError, is_summary, reject_date
from ..delimited import Row
from .blocks import CellErrorHandler
from .headers import Role
from .layout import ColumnLayout
from .price_columns import PriceGroup
from .status import parse_basis, parse_boolean, parse_side, parse_status

type BookKey = tuple[str, Market, str]  # venue, market, part

TEAM_MARKETS = (Market.MATCH_ODDS, Market.MONEYLINE, Market.DRAW_NO_BET, Market.HANDICAP)
_LABEL_ROLES = Role.VENUE, Role.MARKET, Role.SELECTION, Role.BASIS, Role.SIDE, Role.STATUS, Role.SUSPENDED


class QuoteLabel(Struct, frozen=True, gc=False):
    book: BookKey
    bet: Bet
    status: BookStatus
    side: str  # `back`, `lay`, `ask` or `bid` if the row's single price is for that side
    is_complement: bool  # the prices are for `bet` to lose, as with `No`
    selection: str  # as the table spells it


class _CellError(Exception):
    def __init__(self, column: int, error: InputError) -> None:
        self.column, self.error = column, error


def list_label_columns(layout: ColumnLayout, group: PriceGroup) -> list[int]:
    """Return every column on which a row's label depends."""
    return [*(layout.roles[role] for role in _LABEL_ROLES), group.line]


def create_label_getter(layout: ColumnLayout, group: PriceGroup) -> Callable[[Row], object]:
    return itemgetter(*set(list_label_columns(layout, group)))


class LabelParser:
    def __init__(
        self, layout: ColumnLayout, match: Match, sample: Sequence[Row], errors: CellErrorHandler
    ) -> None:
        self._layout, self._roles = layout, layout.roles
        self._match, self._sample, self._errors = match, sample, errors
        self._venue_spellings: dict[str, str] = {}

    def parse_label(self, row: Row, group: PriceGroup) -> QuoteLabel | None:
        """Return None, after a warning, if the row has no supported bet."""
        try:
            return self._build_label(row, group)
        except _CellError as failure:
            column = failure.column if failure.column >= 0 else group.price_columns[0]
            if all(is_blank(row[each]) for each in group.price_columns):
                self._errors.warn_once(row, f"{quote_text(row[column])} was skipped: {failure.error}")
            else:
                self._errors.report_error(row, column, failure.error)
            return None

    def _build_label(self, row: Row, group: PriceGroup) -> QuoteLabel | None:
        roles = self._roles
        venue, full_name, selection = self._get_names(row, group)
        name, market_side = split_market_name(full_name)
        if is_summary(selection) or (
            not selection and all(is_blank(row[each]) for each in group.price_columns)
        ):
            return None
        if not selection:
            raise _CellError(roles[Role.SELECTION], InputError("expected a selection beside the price"))
        side = (
            self._parse_cell(row, roles[Role.SIDE], _parse_row_side) if roles[Role.SIDE] >= 0 else market_side
        )
        is_complement = "no" in (side, group.answer)
        market, answer = parse_market(name, self._match.sport), parse_answer(selection)
        if market is None and answer is not None:
            bet = self._parse_cell(row, roles[Role.MARKET], lambda _: parse_question(name, self._match))
            is_complement ^= not answer
            name = bet.market if bet else name
        else:
            bet = self._parse_bet(row, group, market, venue, name, selection) if market else None
        if bet is None:
            self._errors.warn_once(
                row,
                f"{quote_text(selection)} in {quote_text(full_name)} is not a supported bet, and was skipped",
            )
            return None
        if is_complement and bet.opposite and bet.market is not Market.DRAW_NO_BET:
            bet, is_complement = bet.opposite, False
        status = self._parse_cell(row, roles[Role.STATUS], _parse_book_status)
        if parse_boolean(row[roles[Role.SUSPENDED]]):
            status = "suspended"
        book = self._venue_spellings.setdefault(fold_text(venue), venue), bet.market, normalize_name(name)
        return QuoteLabel(book, bet, status, "" if side in ("yes", "no") else side, is_complement, selection)

    def _get_names(self, row: Row, group: PriceGroup) -> tuple[str, str, str]:
        """Return the venue, market and selection, from the header or the row."""
        venue, market, selection = (clean_text(row[self._roles[role]]) for role in _LABEL_ROLES[:3])
        selection = group.selection or selection.lstrip("'").removeprefix("=").strip('"')
        if self._roles[Role.MARKET] < 0:
            market = group.market or _infer_market_name(selection, "" if group.selection else row[group.line])
            market = "match odds" if market == "moneyline" and self._match.sport.can_draw else market
        elif group.market.startswith("total ") and parse_market(market) is Market.TOTAL:
            market = group.market
        return group.venue or venue, market, selection

    def _parse_bet(
        self, row: Row, group: PriceGroup, market: Market, venue: str, name: str, selection: str
    ) -> Bet | None:
        roles, match, line_text = self._roles, self._match, row[group.line]
        if market in (Market.MATCH_ODDS, Market.MONEYLINE) and not match.sport.can_draw:
            if not (
                winner_market := get_winner_market(match.sport, has_draw=self._is_three_way(venue, name))
            ):
                return None
            market = winner_market
        has_line = market in (Market.TOTAL, Market.HANDICAP)
        if has_line and _is_middle_selection(selection):
            return None
        line = basis = None
        if (has_line or market in TEAM_MARKETS) and not is_blank(line_text):
            line = self._parse_cell(row, group.line, parse_line)
            if line and not has_line:  # `1X2` with a line is a three-way handicap
                return None
        resolved = self._parse_cell(
            row, roles[Role.SELECTION], lambda _: self._resolve_team(market, venue, selection)
        )
        is_home_line = group.is_home_line or (self._layout.has_home_lines and _is_away(resolved, match))
        if has_line:
            basis = self._parse_cell(row, roles[Role.BASIS], parse_basis)
            if line is None:
                line = self._parse_cell(row, roles[Role.MARKET], lambda _: parse_market_line(name, match))
                is_home_line = _is_away(resolved, match)
        if line and is_home_line and market is Market.HANDICAP:
            line = -line

        def parse_bet(text: str) -> Bet | None:
            bet = parse_selection(market, resolved, match, line, basis)
            if bet is None and market is not Market.TOTAL:  # which may list bands, such as `2-3 goals`
                reject_date(selection, "a score")
                raise AmbiguousCellError(
                    f"expected a selection of {market} that fits exactly one side of {match.home} v "
                    f"{match.away}"
                )
            return bet

        bet = self._parse_cell(row, roles[Role.SELECTION], parse_bet)
        is_whole_line = bet is not None and bet.line is not None and bet.line % 1 == 0
        return None if is_whole_line and self._is_three_way(venue, name) else bet

    def _resolve_team(self, market: Market, venue: str, selection: str) -> str:
        """Replace a team's code or variant spelling in `selection` with `home` or `away`."""
        if market not in TEAM_MARKETS or parse_selection(market, selection, self._match, 0.0):
            return selection
        name = _remove_line(selection)
        if any(word in ("draw", "tie", "or", "yes") for word in normalize_name(name).split()):
            return selection
        teams = list_closest_teams(name, self._match)
        if len(teams) > 1:  # `NE` fits New England and New York, but `NYJ` beside it fits only one
            others = {
                _remove_line(each) for names in self._selections[fold_text(venue)].values() for each in names
            }
            taken = {find_closest_team(other, self._match) for other in others if other != name}
            teams = [team for team in teams if team not in taken]
        return teams[0] + selection[len(name) :] if len(teams) == 1 else selection

    def _is_three_way(self, venue: str, name: str) -> bool:
        """Whether the market has a draw or an `exactly`, so that landing on the line loses."""
        return any(map(_is_middle_selection, self._selections[fold_text(venue)][normalize_name(name)]))

    @cached_property
    def _selections(self) -> defaultdict[str, defaultdict[str, set[str]]]:
        """The sample's selections by venue and market."""
        selections: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for group in self._layout.groups:
            get_cells = create_label_getter(self._layout, group)
            for row in dict(zip(map(get_cells, self._sample), self._sample, strict=True)).values():
                venue, market, selection = self._get_names(row, group)
                selections[fold_text(venue)][normalize_name(split_market_name(market)[0])].add(selection)
        return selections

    def _parse_cell[T](self, row: Row, column: int, parse: Callable[[str], T]) -> T:
        try:
            return parse(row[column])
        except InputError as error:
            raise _CellError(column, error) from None


def _is_away(selection: str, match: Match) -> bool:
    return parse_team(selection, match) == "away"


def _parse_row_side(text: str) -> str:
    if not (side := parse_side(text)):
        raise AmbiguousCellError("expected back or lay")
    return side


def _parse_book_status(text: str) -> BookStatus:
    if is_blank(text) and normalize_name(text) != "susp":
        return "open"
    if not (status := parse_status(text)):
        raise AmbiguousCellError(
            "expected OPEN, SUSPENDED, CLOSED, or a state of the match like 1H, HT or FT"
        )
    return status.book


def _infer_market_name(selection: str, line: str) -> str:
    """Name the market of a table that has no market column."""
    if re.match(r"(?i)(?:over|under)\b|[ou] ?\d", selection):
        return "total"
    if re.fullmatch(r"(?i)\d+ ?[-:] ?\d+|any other.*", selection):
        return "correct score"
    return "handicap" if not is_blank(line) or re.search(r"[+−-] ?\d", selection) else "moneyline"


def _remove_line(selection: str) -> str:
    return re.split(r"\s*\(|\s*(?=[+−–-] ?\d)|\s+(?=\d+[.,]\d|\d\b)", selection)[0]


def _is_middle_selection(selection: str) -> bool:
    name = re.sub(r"\s*\(.*\)$|\s+[+-]?\d[\d.:]*$|^handicap ", "", fold_text(selection))
    return is_draw(name) or name.startswith("exact")
