"""Tells the header of an odds table from a title row, a row of data and the header of another format."""

from ...names.venues import is_known_venue
from ..cells import is_price
from ..overrides import TableOverrides
from .headers import SYNONYMS, Role, compact_header, parse_wide_headers


def is_odds_header(cells: list[str], overrides: TableOverrides, min_role_count: int = 2) -> bool:
    """Whether `cells` name a market and a selection, or a price and `min_role_count` other known columns."""
    names = set(map(compact_header, cells))
    if overrides.columns and {compact_header(header) for _, header in overrides.columns} <= names:
        return True
    roles = {role for role, synonyms in SYNONYMS.items() if names.intersection(synonyms.split())}
    if {Role.MARKET, Role.SELECTION} <= roles:
        return True
    if any(is_price(cell) and cell not in ("1", "2") and "-" not in cell for cell in cells):
        return False
    headers = parse_wide_headers([cell for cell in cells if len(cell) < 60])
    selections = {header.selection for header in headers}
    if selections >= {"home", "draw", "away"} or selections >= {"over", "under"}:
        return True
    has_pair = (
        sum(
            header.selection in ("home", "away") and bool(header.field or header.venue or header.market)
            for header in headers
        )
        > 1
    )
    has_price = has_pair or any(
        header.field or header.answer or is_known_venue(header.venue) for header in headers
    )
    return has_price and len(roles) >= min_role_count
