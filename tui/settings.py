"""The schema of settings.toml, and its loader."""

import re
import reprlib
import unicodedata
from typing import Annotated, Any, Literal
lazy import tomllib
lazy from difflib import get_close_matches

import msgspec
from msgspec import Meta, Struct
lazy from msgspec import inspect

from ..feeds.directories import get_settings_path
from ..feeds.providers.credentials import FeedSettings
from ..model.errors import InputError
from ..model.odds import OddsStyle
from ..model.options import Options
lazy from ..feeds.io.text import InputFile
lazy from ..feeds.names.text import clean_text
lazy from ..model.edges.alert_rules import parse_alert_rule

MIN_REPLAY_SPEED, MAX_REPLAY_SPEED = 0.1, 10_000.0  # multiples of real time
_CASE_INSENSITIVE_TABLES = ("model", "display")  # they hold no free text
_SECRET_TABLE = "feeds"  # its values never appear in an error


class DisplaySettings(Struct, frozen=True, forbid_unknown_fields=True):
    theme: Literal["dark", "light"] = "dark"
    odds: OddsStyle = "decimal"
    braille: bool = True  # false draws lines with block characters, for fonts without braille
    speed: Annotated[float, Meta(ge=MIN_REPLAY_SPEED, le=MAX_REPLAY_SPEED)] = 30.0  # a replay's initial speed
    delay: Annotated[float, Meta(ge=0, le=3600)] = 0.0  # of a live match's display, in seconds


class AlertSettings(Struct, frozen=True, forbid_unknown_fields=True):
    on: bool = False
    least_edge: Annotated[float, Meta(ge=0, le=10)] = 0.0  # minimum expected value per unit at risk
    rules: tuple[str, ...] = ()  # they alert even if `on` is false

    def __post_init__(self) -> None:
        for number, text in enumerate(self.rules, 1):
            try:
                parse_alert_rule(text)
            except InputError as error:
                raise InputError(f"rule {number} of rules under [alerts]: {error}") from None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Options = msgspec.field(default_factory=Options)
    feeds: FeedSettings = msgspec.field(default_factory=FeedSettings)
    display: DisplaySettings = msgspec.field(default_factory=DisplaySettings)
    alerts: AlertSettings = msgspec.field(default_factory=AlertSettings)
    keys: dict[str, str] = {}  # the key or keys of each binding id


def load_settings() -> Settings:
    path = get_settings_path()
    if not path.exists():
        return Settings()
    try:
        tables = _parse_toml("\n".join(InputFile.from_path(path).read_lines()))
        tables |= {
            name: _lowercase_strings(tables[name]) for name in _CASE_INSENSITIVE_TABLES if name in tables
        }
        return _convert_table(tables, Settings)
    except (OSError, InputError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {clean_text(str(error))}") from None


def _parse_toml(text: str) -> dict[str, Any]:
    """Name a pasted lookalike of a space or a quote, which is invisible in an editor."""
    text = re.sub(r"(?m)^ *(?:```|~~~)\w* *$", "", text)  # a Markdown fence, copied with an example
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        if found := re.match(r"[^\w\0-\x7f]", text[error.pos :]):
            name = unicodedata.name(found[0], "special character").lower()
            raise InputError(
                f"line {error.lineno}, column {error.colno}: found a {name} (U+{ord(found[0]):04X}); "
                "expected a plain space, quote or minus sign, so type it again"
            ) from None
        raise


def _lowercase_strings(value: Any) -> Any:
    """Lowercase every string in `value`, except the keys of tables."""
    if isinstance(value, dict):
        return {key: _lowercase_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_lowercase_strings, value))
    return value.lower() if isinstance(value, str) else value


def _convert_table[T: Struct](table: dict[str, Any], struct_type: type[T], table_name: str = "") -> T:
    """Convert one key at a time, so that an error can give the key, its value and what was expected."""
    field_types = {field.name: field.type for field in msgspec.structs.fields(struct_type)}
    values = {}
    for key, value in table.items():
        name = f"{key} under [{table_name}]" if table_name else key
        if key not in field_types:
            raise InputError(f"unknown setting {name}{_suggest_setting(key)}")
        if isinstance(value, dict) and isinstance(field_types[key], msgspec.StructMeta):
            values[key] = _convert_table(value, field_types[key], key)
            continue
        try:
            values[key] = msgspec.convert(value, field_types[key], strict=False)
        except msgspec.ValidationError:
            expected = _describe_type(inspect.type_info(field_types[key]))
            actual = "" if (table_name or key) == _SECRET_TABLE else f", got {reprlib.repr(value)}"
            raise InputError(f"{name}: expected {expected}{actual}") from None
    return struct_type(**values)


def _describe_type(info: inspect.Type) -> str:
    match info:
        case inspect.FloatType() | inspect.IntType():
            bounds = {">": info.gt, "≥": info.ge, "<": info.lt, "≤": info.le}
            limits = " and ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
            return f"{'an integer' if isinstance(info, inspect.IntType) else 'a number'} {limits}".strip()
        case inspect.LiteralType(values=choices) | inspect.EnumType(cls=choices):
            return f"one of {', '.join(map(str, choices))}"
        case inspect.UnionType():  # optional; TOML has no null
            return _describe_type(info.types[0])
        case inspect.CollectionType():
            return f"a {'non-empty ' * bool(info.min_length)}list, each item {_describe_type(info.item_type)}"
        case inspect.DictType() | inspect.FrozenDictType():
            return f"a table, each value {_describe_type(info.value_type)}"
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "a quoted string"
    return "a table"


def _suggest_setting(unknown_key: str) -> str:
    """Search every table, since `unknown_key` may be a valid key in the wrong one."""
    names = {}
    for table in msgspec.structs.fields(Settings):
        names[table.name] = f"[{table.name}]"
        names |= {key: f"{key} under [{table.name}]" for key in getattr(table.type, "__struct_fields__", ())}
    closest = get_close_matches(unknown_key.lower(), names, 1)
    return f"; did you mean {names[closest[0]]}?" if closest else ""
