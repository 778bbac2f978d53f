"""Conversion between currencies, at the rates in the options. Amounts with no rate are never added."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..errors import InputError
from ..options import Options
from ..snapshot import Snapshot
from .position import Trade

CURRENCY_SYMBOLS = frozendict(GBP="£", EUR="€", USD="$")


def add_currency(amount: str, currency: str) -> str:
    """Return a formatted `amount` as `£50` or `50 SEK`, or as it is if `currency` is empty."""
    return (
        CURRENCY_SYMBOLS[currency] + amount
        if currency in CURRENCY_SYMBOLS
        else f"{amount} {currency}".strip()
    )


def find_exchange_rate(source: str, target: str, options: Options) -> float | None:
    """Return the value in `target` of one unit of `source`. An empty `source` is taken to be `target`."""
    if source in ("", target):
        return 1.0
    rates = {code.upper(): rate for code, rate in (options.exchange_rates | {options.currency: 1.0}).items()}
    return rates[source] / rates[target] if target and source in rates and target in rates else None


def explain_missing_rates(sources: Iterable[str], target: str, options: Options) -> str:
    """Return an empty string if every one of `sources` can be converted to `target`."""
    missing = sorted({source for source in sources if not find_exchange_rate(source, target, options)})
    pair = f"{' or '.join(missing)}{f' to {target}' * bool(target)}"
    return f"no exchange rate from {pair}; set currency and exchange_rates under [model]" * bool(missing)


def list_quoted_currencies(snapshot: Snapshot) -> set[str]:
    return {entry.book.currency for entry in snapshot.quotes.entries} - {""}


def find_bankroll_currency(snapshot: Snapshot, options: Options) -> str:
    """Return the configured currency, or else the only quoted one, or else an empty string."""
    quoted = list_quoted_currencies(snapshot)
    return options.currency.upper() or (quoted.pop() if len(quoted) == 1 else "")


def find_venue_currency(venue: str, snapshot: Snapshot, options: Options) -> str:
    """Return the currency of the sizes at `venue`, or else the bankroll's."""
    books = (entry.book for entry in snapshot.quotes.entries)
    quoted = (book.currency for book in books if book.currency and book.venue.casefold() == venue.casefold())
    return next(quoted, "") or find_bankroll_currency(snapshot, options)


def get_position_currency(trades: Iterable[Trade]) -> str:
    """A position's figures are in the currency of its first trade that has one."""
    return next((trade.currency for trade in trades if trade.currency), "")


def convert_trade(trade: Trade, currency: str, rate: float) -> Trade:
    return replace(trade, risk=trade.risk * rate, fee=trade.fee * rate, currency=currency)


def convert_position(trades: Sequence[Trade], options: Options) -> tuple[Trade, ...]:
    """Return `trades` in the position's currency. Raise `InputError` if a rate is missing."""
    target = get_position_currency(trades)
    if reason := explain_missing_rates((trade.currency for trade in trades), target, options):
        raise InputError(reason)
    rates = (find_exchange_rate(trade.currency, target, options) or 1.0 for trade in trades)
    return tuple(convert_trade(trade, target, rate) for trade, rate in zip(trades, rates, strict=True))
