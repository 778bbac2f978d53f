"""The `[feeds]` table of the settings, with the credentials of each service."""

import os
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

SECRET_SETTINGS = (
    "betfair_username",
    "betfair_password",
    "betfair_app_key",
    "odds_api_key",
    "api_football_key",
    "polymarket_wallet",
)


class FeedSettings(Struct, frozen=True, forbid_unknown_fields=True):
    use: tuple[str, ...] = ("polymarket",)  # the default of `--feed`
    poll_seconds: Annotated[float, Meta(ge=1, le=20)] = 5.0  # for the feeds that have no quota
    betfair_username: str = ""
    betfair_password: str = ""
    betfair_app_key: str = ""
    betfair_locale: Literal["spain", "italy", "romania", "sweden", "new_zealand"] | None = None
    odds_api_key: str = ""
    odds_api_regions: tuple[str, ...] = ()  # empty: eu for football, us for the NFL and NBA
    odds_api_markets: Annotated[tuple[str, ...], Meta(min_length=1)] = ("h2h", "spreads", "totals")
    api_football_key: str = ""
    polymarket_wallet: str = ""  # a public address, but it identifies the user

    def __repr__(self) -> str:
        return f"FeedSettings({', '.join(f'{name}={value!r}' for name, value in self.__rich_repr__())})"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        """Omit the secrets. Rich calls this to print a traceback's local variables."""
        return [(name, getattr(self, name)) for name in self.__struct_fields__ if name not in SECRET_SETTINGS]

    def apply_environment(self) -> Self:
        """Override each secret: MATCHVOL_ODDS_API_KEY takes precedence, then ODDS_API_KEY, and so on."""
        values = {
            name: os.environ.get(get_variable_name(name))
            or os.environ.get(name.upper())
            or getattr(self, name)
            for name in SECRET_SETTINGS
        }
        # A pasted key often has surrounding whitespace. In a password it may be intentional.
        return replace(self, **{k: v if k == "betfair_password" else v.strip() for k, v in values.items()})

    @property
    def secrets(self) -> list[str]:
        return [value for name in SECRET_SETTINGS if (value := getattr(self, name))]


def get_variable_name(setting: str) -> str:
    return f"MATCHVOL_{setting.upper()}"


def describe_setting_location(setting: str) -> str:
    return f"{get_variable_name(setting)}, or {setting} under [feeds] in the settings"
