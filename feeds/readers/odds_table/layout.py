"""The roles and price groups that an odds table's columns have been given."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from .headers import Role
from .price_columns import PriceGroup

_QUOTE_KEY_ROLES = Role.VENUE, Role.MARKET, Role.SELECTION, Role.LINE, Role.SIDE, Role.LEVEL


class ColumnLayout(NamedTuple):
    roles: Mapping[Role, int]  # every role; -1 if it has no column
    groups: Sequence[PriceGroup]
    descriptions: Mapping[int, str]  # of each column's use, or of why it is ignored
    unused_columns: Sequence[int]
    has_home_lines: bool = False  # the away team's row has the home team's handicap too

    @property
    def price_columns(self) -> list[int]:
        return [column for group in self.groups for column in group.price_columns]

    @property
    def is_wide(self) -> bool:
        return any(group.selection or group.venue for group in self.groups)

    @property
    def time_column(self) -> int:
        return self.roles[Role.TIME] if self.roles[Role.TIME] >= 0 else self.roles[Role.DATE]

    def assign_role(self, role: Role, column: int) -> ColumnLayout:
        """Return a copy in which `column` has `role`, and no other."""
        roles = {each: -1 if index == column else index for each, index in self.roles.items()}
        return self._replace(
            roles=roles | {role: column},
            descriptions={**self.descriptions, column: role.value},
            unused_columns=[each for each in self.unused_columns if each != column],
        )

    def create_quote_key_getter(self) -> itemgetter[tuple[int, ...]]:
        """Return a function that gets the cells that identify a row's quote, venue and market first."""
        return itemgetter(*(self.roles[role] for role in _QUOTE_KEY_ROLES))
