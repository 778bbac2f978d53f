"""Rewrites tick JSON as scripts produce it into the canonical form that `schema` declares."""

import json
import re
from contextlib import suppress
from typing import Any

from ...model.odds import is_blank
from ..validation import convert_epoch_to_seconds, is_no_price

# Each field of a quote with its synonyms, in order of precedence, in lower case and without `_`.
_PRICE_KEYS = {
    "back": "back backodds backprice bestback odds odd decimalodds oddsdecimal decimal",
    "lay": "lay layodds layprice bestlay",
    "price": "price mid midpoint midprice ltp last lastprice lastpricetraded",
}
_QUOTE_KEYS = _PRICE_KEYS | {
    "selection": "selection outcome runner name",
    "line": "line handicap point",
    "basis": "basis",
    "back_size": "backsize",
    "lay_size": "laysize",
    "back_depth": "backdepth",
    "lay_depth": "laydepth",
    "time": "time",
}
# The fields of a tick, a match and a book that have synonyms, in order of precedence.
_TICK_KEYS = {
    "time": "time timestamp ts date_time time_utc timestamp_utc timestamp_ms epoch unix_time fetched_at "
    "scraped_at captured_at recorded_at polled_at logged_at",
    "in_play": "in_play is_in_play",
    "home_score": "home_score home_goals",
    "away_score": "away_score away_goals",
}
_MATCH_KEYS = {
    "home": "home home_team",
    "away": "away away_team",
    "kickoff": "kick_off kickoff_time start_time commence_time",
}
_BOOK_KEYS = {"venue": "venue bookmaker bookie sportsbook"}
_SYNONYMS = "|".join((_TICK_KEYS | _MATCH_KEYS | _BOOK_KEYS).values()).replace(" ", "|").replace("_", "_?")
_SYNONYM_KEY = re.compile(rf'"(?!(?:time|in_play|home|away|kickoff|venue)")(?i:{_SYNONYMS})"\s*:'.encode())


def has_synonym_key(data: bytes | str) -> bool:
    """Whether `data` may spell a field in a way that the schema would ignore as unknown."""
    return bool(_SYNONYM_KEY.search(data.encode(errors="replace") if isinstance(data, str) else data))


def normalize_tick_json(data: bytes | str) -> Any:
    """Parse `data`, a line or a reply. Raise `ValueError` if it is not JSON or has no known price key."""
    return _normalize_object(json.loads(data, parse_constant=lambda _: None), _TICK_KEYS)  # NaN and Infinity


def _normalize_object(fields: Any, synonyms: dict[str, str]) -> Any:
    """Normalize a reply, match, tick or book. A value of the wrong type is left for the schema to report."""
    if not isinstance(fields, dict):
        return fields
    fields = _find_fields(fields, synonyms) | fields
    if "home_score" in fields and "away_score" in fields:
        fields.setdefault("score", [fields["home_score"], fields["away_score"]])
    for key, value in fields.items():
        if key in ("time", "kickoff"):
            fields[key] = _normalize_time(value)
        elif key == "score" and value == [None, None]:
            fields[key] = None
        elif key == "match":
            fields[key] = _normalize_object(value, _MATCH_KEYS)
        elif key in ("ticks", "books") and isinstance(value, list):
            fields[key] = [
                _normalize_object(item, _TICK_KEYS if key == "ticks" else _BOOK_KEYS) for item in value
            ]
        elif key == "quotes" and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            fields[key] = _normalize_quotes(value)
    return fields


def _normalize_quotes(quotes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    normalized = list(map(_normalize_quote, quotes))
    has_price_key = any(field in quote for quote in normalized for field in _PRICE_KEYS)
    if not has_price_key and sum(map(len, quotes)) > sum(map(len, normalized)):
        keys = dict.fromkeys(key for quote in quotes for key in quote)
        raise ValueError(
            f"expected a price under back, lay or price, but the quotes' keys are {', '.join(keys)}"
        )
    return normalized


def _normalize_quote(quote: dict[str, Any]) -> dict[str, Any]:
    normalized = _find_fields(quote, _QUOTE_KEYS)
    for field, value in normalized.items():
        if field == "time":
            normalized[field] = _normalize_time(value)
        elif field in _PRICE_KEYS and _is_placeholder(value):
            normalized[field] = None
    return normalized


def _find_fields(fields: dict[str, Any], synonyms: dict[str, str]) -> dict[str, Any]:
    """Return each field of `synonyms` that `fields` has under some name, ignoring case and `_`."""
    values = {key.lower().replace("_", ""): value for key, value in fields.items()}
    return {
        field: values[key]
        for field, names in synonyms.items()
        if (key := next(filter(values.__contains__, names.replace("_", "").split()), None))
    }


def _is_placeholder(price: Any) -> bool:
    with suppress(TypeError, ValueError):
        return (isinstance(price, str) and is_blank(price)) or is_no_price(float(price))
    return False


def _normalize_time(time: Any) -> Any:
    with suppress(TypeError, ValueError):
        return convert_epoch_to_seconds(float(time))
    return time
