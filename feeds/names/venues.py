"""Recognizing well-known venues by name."""

from .text import normalize_name

_PREDICTION_MARKETS = "polymarket|kalshi|predictit"
_EXCHANGES = "betfair|smarkets|matchbook|betdaq"
_BOOKMAKERS = (
    "pinnacle|bet365|b365|williamhill|unibet|coral|ladbrokes|paddypower|skybet|betfred|betvictor|betway|bwin"
    "|boylesports|888sport|sport888|1xbet|onexbet|marathon|betsson|nordicbet|betclic|winamax|tipico|interwetten"
    "|betano|leovegas|sbobet|188bet|10bet|dafabet|draftkings|fanduel|betmgm|caesars|pointsbet|betrivers|bovada"
    "|betfairsb|betfairsportsbook"
    "|betonline|lowvig|mybookie|betus|espnbet|fanatics|hardrock|circa|sportsbet|neds|coolbet|virginbet|cloudbet"
)


def is_known_venue(name: str) -> bool:
    return _starts_with_any(name, f"{_BOOKMAKERS}|{_EXCHANGES}|{_PREDICTION_MARKETS}")


def is_known_bookmaker(name: str) -> bool:
    return _starts_with_any(name, _BOOKMAKERS)


def is_prediction_market(name: str) -> bool:
    return _starts_with_any(name, _PREDICTION_MARKETS)


def _starts_with_any(name: str, prefixes: str) -> bool:
    """Suffixes vary, as in `unibet_eu` and `William Hill (US)`."""
    return normalize_name(name).replace(" ", "").startswith(tuple(prefixes.split("|")))
