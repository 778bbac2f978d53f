"""The feeds that the user can name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...model.errors import InputError
from ..names.text import clean_text, normalize_name
from ..transport.http import HttpClient
from .api_football import ApiFootballProvider
from .base import Provider
from .betfair.provider import BetfairProvider
from .credentials import FeedSettings
from .espn.provider import EspnProvider
from .file_tail import FileTailSource
from .odds_api import OddsApiProvider
from .polymarket.provider import PolymarketProvider
from .tick_source import TickSource
from .url import UrlSource

PROVIDERS: frozendict[str, type[Provider]] = frozendict(
    (provider.name, provider)
    for provider in (PolymarketProvider, EspnProvider, BetfairProvider, OddsApiProvider, ApiFootballProvider)
)

_URL = re.compile(r"https?://(?!(www\.)?polymarket\.com/)", re.IGNORECASE)  # a Polymarket link names a match
_OTHER_URL = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_PATH = re.compile(r"[.~]*[/\\].*|[^\s:]*\.(jsonl?|ndjson|csv|tsv|gz)")


def get_provider_class(name: str) -> type[Provider]:
    """`odds-api`, `the_odds_api` and `OddsAPI` are equivalent."""
    key = normalize_name(name).replace(" ", "").removeprefix("the")
    for known_name, provider_class in PROVIDERS.items():
        if key == known_name.replace("-", ""):
            return provider_class
    raise InputError(
        f"there is no feed called '{normalize_name(name)}'; the feeds are {', '.join(PROVIDERS)}"
    )


def is_source_url(text: str) -> bool:
    return bool(_URL.match(text) or _OTHER_URL.match(text))


def is_url_or_path(text: str) -> bool:
    return bool(is_source_url(text) or _PATH.fullmatch(text) or Path(text).is_file())


def create_tick_source(location: str, http: HttpClient, settings: FeedSettings | None = None) -> TickSource:
    if _URL.match(location):
        return UrlSource(http, location, settings)
    if scheme := _OTHER_URL.match(location):  # the rest may contain a key
        raise InputError(f"expected a URL that starts with http:// or https://, got {scheme[0]}")
    path = Path(os.path.expanduser(location))  # noqa: PTH111  # Path.expanduser raises for an unknown user
    if not path.is_file():
        raise InputError(f"{clean_text(location)}: no such file")
    return FileTailSource(http, str(path.resolve()), settings)


def normalize_feed_names(values: Sequence[str]) -> list[str]:
    """Return the providers' canonical names, followed by the URLs and paths as they were given."""
    locations = [value for value in values if is_source_url(value) or _PATH.fullmatch(value)]
    names = (name for value in values if value not in locations for name in value.split(","))
    return list(dict.fromkeys([*(get_provider_class(name).name for name in names), *locations]))
