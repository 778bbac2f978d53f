"""Assigns a role to each column of an odds table, from its header and a sample of its values."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ....model.errors import InputError
from ...names.questions import is_question
from ...names.text import normalize_name, quote_text
from ..cells import is_date
from ..delimited import DelimitedTable
from ..overrides import TableOverrides
from ..times import is_time_of_day, is_timestamp
from .clock import CLOCK_SECONDS, is_clock, is_marked_clock
from .column_values import (
    DISTINCTIVE_VALUES,
    MIN_AGREEMENT,
    VALUE_TESTS,
    ColumnSample,
    ValueTest,
    is_common_selection,
    is_text,
    is_title,
)
from .headers import (
    NAME_PATTERNS,
    POLL_WORDS,
    STATE_NAME,
    STATE_ROLES,
    SYNONYMS,
    PriceHeader,
    Role,
    compact_header,
    normalize_header,
    parse_price_header,
)
from .layout import ColumnLayout
from .price_columns import PriceGroup, build_price_groups, find_wide_columns

_SIDE_VALUE = re.compile(r"(?:available.?to.?)?(?:back|lay)|bid|ask", re.IGNORECASE)
_IGNORE = "ignore"


def assign_columns(table: DelimitedTable, overrides: TableOverrides) -> ColumnLayout:
    return _ColumnAssigner(table).build_layout(overrides)


class _ColumnAssigner:
    def __init__(self, table: DelimitedTable) -> None:
        self._table = table
        self._roles: dict[Role, int] = {}
        self._free_columns = list(range(len(table.header)))
        self._sample = ColumnSample(table)

    def build_layout(self, overrides: TableOverrides) -> ColumnLayout:
        """In order of precedence: `overrides`, exact names, names with fitting values, values alone."""
        forced_prices, ignored = self._apply_overrides(overrides)
        forced_roles = set(self._roles)
        wide_columns = (
            {} if Role.SELECTION in self._roles else find_wide_columns(self._table, self._free_columns)
        )
        if self._has_long_header() or any(not header.selection for header in forced_prices.values()):
            wide_columns = {}
        is_wide = bool(wide_columns) or any(header.selection for header in forced_prices.values())
        self._free_columns = [column for column in self._free_columns if column not in wide_columns]
        roles = [role for role in Role if not (is_wide and role in (Role.SELECTION, Role.SIDE))]
        for role in roles:
            self._assign_by_synonym(role)
        for role in [role for role in self._roles if role not in forced_roles]:
            self._move_column(role, self._correct_role(role))
        # Beside a bid and an ask, `spread` is their difference rather than a handicap.
        spreads = self._list_named_columns("^spread$") if self._list_named_columns(r"\bbid\b") else []
        for role in filter(NAME_PATTERNS.__contains__, roles):
            named = self._list_named_columns(NAME_PATTERNS[role])
            columns = [
                each
                for each in named
                if each not in spreads and (role not in STATE_ROLES or self._has_state_name(each))
            ]
            if role is Role.MINUTE:  # `clock_min` takes precedence over `clock_sec`
                columns.sort(key=lambda column: "sec" in self._get_name(column))
            self._assign_by_values(role, columns, VALUE_TESTS[role])
        if not is_wide:
            self._assign_first(Role.SIDE, list(filter(self._is_side_column, self._free_columns)))
        redundant_roles = {Role.MATCH: Role.HOME in self._roles, Role.MARKET: is_wide}
        for role in roles:
            if role in DISTINCTIVE_VALUES and not redundant_roles.get(role):
                self._assign_by_values(role, self._list_text_columns(role), *DISTINCTIVE_VALUES[role])
        self._assign_unnamed_times()
        if Role.KICKOFF in self._roles.keys() - forced_roles:
            self._move_column(Role.KICKOFF, self._correct_kickoff_role())
        self._assign_seconds()

        role_columns = dict.fromkeys(Role, -1) | self._roles
        groups, descriptions = build_price_groups(
            self._table, role_columns, self._free_columns, forced_prices, wide_columns
        )
        if not is_wide and Role.SELECTION not in self._roles:
            groups = self._add_implicit_answer(groups)
        if any(group.back >= 0 and group.lay >= 0 for group in groups) and Role.SIDE in self._roles:
            descriptions[self._roles.pop(Role.SIDE)] = "ignored: backs and lays have their own columns"
            role_columns[Role.SIDE] = -1
        unused_columns = [column for column in self._free_columns if column not in descriptions]
        descriptions |= dict.fromkeys(unused_columns, "ignored: no role fits its name and values")
        descriptions |= dict.fromkeys(ignored, "ignored: by --column")
        descriptions |= {column: role.value for role, column in self._roles.items()}
        return ColumnLayout(role_columns, groups, descriptions, unused_columns)

    def _list_text_columns(self, role: Role) -> list[int]:
        """A constant like `Final` or `pending` does not show that its column is the state of the match."""
        return [
            each
            for each in self._list_named_columns(r"^(?!.*\b(?:last|tv|broadcast\w*|stadium|arena)\b)")
            if not self._sample.is_numeric(each)
            and (
                role not in (Role.PHASE, Role.PERIOD)
                or self._has_state_name(each)
                or (self._sample.count_values(each) and len(self._table.count_values(each)) > 1)
            )
        ]

    def _has_state_name(self, column: int) -> bool:
        return bool(re.fullmatch(STATE_NAME, normalize_header(self._table.header[column])))

    def _apply_overrides(self, overrides: TableOverrides) -> tuple[dict[int, PriceHeader], list[int]]:
        prices, ignored = {}, []
        for name, header in overrides.columns:
            exact = [each for each in self._free_columns if self._table.header[each] == header]
            similar = [each for each in self._free_columns if self._get_name(each) == compact_header(header)]
            if not (columns := exact or similar):
                headers = ", ".join(map(self._table.get_column_name, self._free_columns))
                raise InputError(
                    f"--column {name}: there is no column {quote_text(header)}; expected one of {headers}"
                )
            self._free_columns.remove(column := columns[0])
            if (role := normalize_name(name).replace(" ", "_")) in Role:
                self._roles[Role(role)] = column
            elif role == _IGNORE:
                ignored.append(column)
            elif (price := parse_price_header(name, is_wide=True)).field or price.selection:
                prices[column] = price
            else:
                raise InputError(
                    f"--column: unknown role {quote_text(name)}; expected one of {', '.join(Role)}, back, "
                    f"lay, price, bid, ask, back_size, lay_size, {_IGNORE}, or a selection like home_odds"
                )
        return prices, ignored

    def _has_long_header(self) -> bool:
        names = set(map(self._get_name, self._free_columns))
        return bool(
            names.intersection(SYNONYMS[Role.SELECTION].split()) and names & {"back", "lay", "odds", "price"}
        )

    def _is_side_column(self, column: int) -> bool:
        """Ignoring a side would read lays as backs, so an ambiguous `side` is assigned, and fails later."""
        values = self._sample.count_values(column)
        if self._get_name(column) == "side" and Role.SELECTION in self._roles:
            return bool(values) and not self._sample.has_values(column, is_common_selection, 0.3)
        return set(map(str.lower, values)) == {"b", "l"} or self._sample.has_values(
            column, _SIDE_VALUE.fullmatch, 0.3
        )

    def _assign_by_synonym(self, role: Role) -> None:
        for synonym in SYNONYMS.get(role, "").split():
            columns = [column for column in self._free_columns if self._get_name(column) == synonym]
            if len(columns) > 1 and role not in self._roles:
                raise InputError(f"the header has {len(columns)} columns named '{synonym}', expected one")
            self._assign_first(role, columns)

    def _correct_role(self, role: Role) -> Role | None:
        """Return the role that the values show, for an exact name that has another common meaning."""
        column = self._roles[role]
        match role:
            case Role.KICKOFF if self._sample.has_values(
                column, lambda text: is_date(text) and ":" not in text
            ):
                return Role.MATCH_ID
            case Role.EVENT if self._roles.keys().isdisjoint((Role.HOME, Role.MATCH)):
                return Role.MATCH if self._sample.has_values(column, is_title) else role
            case Role.VENUE if self._get_name(column) == "venue":  # possibly the stadium
                bookmakers = self._list_named_columns(
                    r"^(?:book(?:ie|maker)?|sportsbook)(?: name| key| title)?$"
                )
                return None if any(self._sample.has_values(each, is_text) for each in bookmakers) else role
            case Role.STATUS if self._sample.has_values(column, re.compile(r"(?i)200|success").fullmatch):
                return None  # of the logger's request
            case Role.STATUS if Role.MINUTE not in self._roles:
                return Role.MINUTE if self._sample.has_values(column, is_marked_clock, 0.3) else role
            case Role.TIME:
                others = self._list_named_columns(f"{POLL_WORDS}|^timestamp|^date ?time")
                if not any(self._sample.has_values(each, is_timestamp) for each in others):
                    return role
                has_period = Role.PERIOD in self._roles or self._list_named_columns(
                    NAME_PATTERNS[Role.PERIOD]
                )
                if self._sample.has_values(
                    column, lambda text: is_clock(text) and (has_period or not is_time_of_day(text))
                ):
                    return Role.MINUTE
                return role if self._sample.is_varying(column) else Role.KICKOFF
        return role

    def _correct_kickoff_role(self) -> Role:
        """`game_time` or `event_time` may be the kick-off, the match clock or the time of each poll."""
        column = self._roles[Role.KICKOFF]
        if not self._get_name(column).endswith(
            ("matchtime", "gametime", "eventtime")
        ) or not self._sample.is_varying(column):
            return Role.KICKOFF
        if Role.TIME not in self._roles:
            return Role.TIME
        return (
            Role.KICKOFF
            if self._sample.has_values(column, is_timestamp) or Role.DATE in self._roles
            else Role.MINUTE
        )

    def _assign_unnamed_times(self) -> None:
        """A column of timestamps that vary is the time. Beside a period, one like `04:10` is the clock."""
        columns = self._list_named_columns(r"^(?!.*\bid\b)")
        if Role.PERIOD in self._roles:
            self._assign_by_values(Role.MINUTE, columns, re.compile(r"(?:0?\d|1[0-5]):\d\d").fullmatch, 0.95)
        has_time = Role.DATE in self._roles and self._sample.has_values(self._roles[Role.DATE], is_timestamp)
        if Role.TIME in self._roles or (has_time and self._sample.is_varying(self._roles[Role.DATE])):
            return
        timestamps = [
            each
            for each in columns
            if each in self._free_columns and self._sample.has_values(each, is_timestamp)
        ]
        varying = list(filter(self._sample.is_varying, timestamps))
        varying = [each for each in varying if "update" not in self._get_name(each)] or varying
        if len(varying) > 1:
            names = " and ".join(map(self._table.get_column_name, varying))
            raise InputError(f"columns {names} could each be the time; choose one with --column time=HEADER")
        self._assign_first(Role.TIME, varying or (timestamps if Role.KICKOFF in self._roles else []))

    def _assign_seconds(self) -> None:
        """The clock's seconds are named `seconds`, or like its minutes: `clock_sec` beside `clock_min`."""
        if Role.MINUTE in self._roles:
            minute_name = normalize_header(self._table.header[self._roles[Role.MINUTE]])
            seconds_word = "sec(?:ond)?s?"
            sibling_name, count = re.subn("min(?:ute)?s?", seconds_word, minute_name)
            columns = self._list_named_columns(
                f"^(?:{seconds_word}|{sibling_name if count else seconds_word})$"
            )
            self._assign_by_values(Role.SECOND, columns, CLOCK_SECONDS.fullmatch, 0.95)

    def _add_implicit_answer(self, groups: list[PriceGroup]) -> list[PriceGroup]:
        """Without a selection column, markets must be questions, and an unlabelled price is for `Yes`."""
        has_answers = bool(self._list_named_columns(r"\byes\b"))
        if Role.MARKET not in self._roles or not (
            has_answers or self._sample.has_values(self._roles[Role.MARKET], is_question)
        ):
            raise InputError("no column names the selection; choose one with --column selection=HEADER")
        return [replace(group, selection=group.answer or "yes", answer="") for group in groups]

    def _assign_by_values(
        self,
        role: Role,
        columns: Sequence[int],
        test: ValueTest,
        min_fraction: float = MIN_AGREEMENT,
    ) -> None:
        if role not in self._roles:
            self._assign_first(
                role, [each for each in columns if self._sample.has_values(each, test, min_fraction)]
            )

    def _move_column(self, old_role: Role, new_role: Role | None) -> None:
        if new_role is not old_role:
            self._free_columns.append(column := self._roles.pop(old_role))
            if new_role:
                self._assign_first(new_role, [column])

    def _assign_first(self, role: Role, columns: Sequence[int]) -> None:
        if columns and role not in self._roles:
            self._roles[role] = columns[0]
            self._free_columns.remove(columns[0])

    def _get_name(self, column: int) -> str:
        return compact_header(self._table.header[column])

    def _list_named_columns(self, pattern: str) -> list[int]:
        return [
            each
            for each in self._free_columns
            if re.search(pattern, normalize_header(self._table.header[each]))
        ]
