"""One match's bets and wallet holdings, kept in memory so that drawing runs no SQL."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from ...model.errors import InputError
from ...model.options import Options
from ...model.snapshot import Snapshot
from ...model.timeline import Timeline
from ...model.trading.currency import convert_position
from ...model.trading.position import Trade, find_settlement_score
lazy from ...feeds.storage.ledger import Ledger, LedgerEntry


class Position(NamedTuple):
    is_live: bool = False
    bets: tuple[Trade, ...] = ()  # the ledger's, oldest first
    holdings: tuple[Trade, ...] = ()  # the wallet's, which are never stored
    trades: tuple[Trade, ...] = ()  # `listed_trades` in one currency; empty if an exchange rate is missing
    ledger_entries: Sequence[LedgerEntry] = ()  # of every match, live and replayed
    error: str = ""  # why the ledger could not be read
    currency_warning: str = ""  # why `trades` is empty
    wallet_warning: str = ""  # why `holdings` may be incomplete

    @property
    def listed_trades(self) -> tuple[Trade, ...]:
        """Each in its own currency."""
        return self.bets + self.holdings

    @property
    def warning(self) -> str:
        return self.error or self.currency_warning or self.wallet_warning


class PositionStore:
    """Writes to the ledger and updates `position` after each write. `timeline` must have a tick by then."""

    def __init__(self, timeline: Timeline, options: Options, is_live: bool) -> None:
        self.position = Position(is_live)
        self._timeline, self._options = timeline, options
        self._is_loaded = False
        self._final_snapshot: Snapshot | None = None

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._timeline.match, self._timeline[0].quotes.time, self.position.is_live)

    def sync_ledger(self, snapshot: Snapshot) -> None:
        """Load the bets on the first call, and settle them on each new final score."""
        if not self._is_loaded:
            self.reload_position()
        settled_score = self._final_snapshot and self._final_snapshot.final_score
        if snapshot.final_score not in (None, settled_score):
            self._final_snapshot = snapshot
            self._settle_and_publish()

    def reload_position(self) -> None:
        """Read what other processes have written. An error is stored in `position`, and not raised."""
        self._is_loaded = True
        try:
            self._ledger.reload_entries()
            self._settle_and_publish()
        except InputError as error:
            self.position = self.position._replace(error=str(error))

    def add_bets(self, bets: Sequence[Trade]) -> None:
        self._ledger.add_bets(*bets)
        self._settle_and_publish()

    def replace_bet(self, old: Trade, new: Trade | None) -> None:
        """Remove `old` if `new` is None."""
        if not (entry := next((each for each in reversed(self._ledger.entries) if each.bet == old), None)):
            raise InputError("another process has changed or removed that bet")
        try:
            if new:
                self._ledger.replace_entry(entry, new)
            else:
                self._ledger.remove_entry(entry)
        finally:
            self._publish_position()

    def set_holdings(self, holdings: Sequence[Trade], warning: str) -> None:
        self._update_position(holdings=tuple(holdings), wallet_warning=warning)

    def _settle_and_publish(self) -> None:
        if self._final_snapshot:
            self._ledger.settle_bets(partial(find_settlement_score, snapshot=self._final_snapshot))
        self._publish_position()

    def _publish_position(self) -> None:
        bets = tuple(entry.bet for entry in self._ledger.entries)
        self._update_position(bets=bets, ledger_entries=self._ledger.all_entries, error="")

    def _update_position(self, **fields: Any) -> None:
        position = self.position._replace(**fields)
        try:
            trades, warning = convert_position(position.listed_trades, self._options), ""
        except InputError as error:
            trades, warning = (), f"No figures: {error}"
        self.position = position._replace(trades=trades, currency_warning=warning)
