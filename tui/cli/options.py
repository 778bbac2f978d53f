"""Parameter types, options and output helpers that several commands share."""

import math
import os
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import IO, Any

import click
from msgspec.structs import replace

from ...feeds.readers.overrides import TableOverrides
from ...model.bets import Market
from ...model.errors import InputError
from ...model.options import DrawInflation, FitMethod, MarginShape, OverroundMethod
lazy from ...feeds.extras import require_analysis_extra
lazy from ...feeds.readers.times import parse_timezone
lazy from ..settings import load_settings


class NumberRange(click.FloatRange):
    """A `FloatRange` that also rejects NaN."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"expected a number, got {value!r}.", param, ctx)
        return number + 0.0  # turns -0.0 into 0.0


class EnumChoice[Member: StrEnum](click.Choice[Member]):
    """A case-insensitive choice of an enum's members by value. `click.Choice` matches them by name."""

    def __init__(self, enum_type: type[Member]) -> None:
        super().__init__(enum_type, case_sensitive=False)

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return super().normalize_choice(str(choice), ctx)


class FigurePath(click.Path):
    """The file of a figure. It is checked, with the `analysis` extra, before any long work starts."""

    SUFFIXES = ".png", ".svg", ".pdf"

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if path.suffix.lower() not in self.SUFFIXES:
            self.fail(f"expected a name ending in {', '.join(self.SUFFIXES)}, got {value!r}.", param, ctx)
        require_analysis_extra("matplotlib")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no directory {path.parent}")
        return super().convert(value, param, ctx)


def print_warning(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


def discard_output(stream: IO[Any]) -> None:
    """Redirect a `stream` that cannot be written, or else the flush at exit would fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _parse_markets(ctx: click.Context, param: click.Parameter, names: str | None) -> frozenset[Market] | None:
    if names is None:
        return None
    return frozenset(EnumChoice(Market).convert(name.strip(), param, ctx) for name in names.split(","))


_MODEL_OPTIONS = (
    click.Option(
        ["--method"],
        type=EnumChoice(FitMethod),
        help="One robust fit to every quote (default), or the paper's moments.",
    ),
    click.Option(
        ["--fit-on"], metavar="MARKET,...", callback=_parse_markets, help="Fit on these markets only."
    ),
    click.Option(
        ["--margin"], type=EnumChoice(OverroundMethod), help="How to remove a bookmaker's overround."
    ),
    click.Option(
        ["--inflation"],
        type=EnumChoice(DrawInflation),
        help="Inflate the draw by the paper's equation 17 (zero) or 18 (scaled).",
    ),
    click.Option(
        ["--shape"],
        type=EnumChoice(MarginShape),
        help="The distribution of an NFL or NBA margin. Default: drives for the NFL, otherwise normal.",
    ),
)


def pass_settings(callback: Callable[..., None]) -> Callable[..., None]:
    """Add the model's options to a command, and pass `settings`: the settings file, overridden by them."""

    @wraps(callback)
    def call_with_settings(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in _MODEL_OPTIONS if option.name}
        settings = load_settings()
        model = replace(settings.model, **{name: value for name, value in values.items() if value})
        callback(settings=replace(settings, model=model), **arguments)

    vars(call_with_settings).setdefault("__click_params__", []).extend(reversed(_MODEL_OPTIONS))
    return call_with_settings


def pass_table_overrides(callback: Callable[..., None]) -> Callable[..., None]:
    """Add `--column` and `--timezone` to a command, and pass them as `overrides`."""

    @click.option(
        "--column",
        "assignments",
        metavar="ROLE=HEADER",
        multiple=True,
        help="Set the role of an odds table's column, as in time=logged or ignore=notes. Repeatable.",
    )
    @click.option(
        "--timezone", metavar="ZONE", help="The zone of an odds table's times, as in Europe/London."
    )
    @wraps(callback)
    def call_with_overrides(assignments: tuple[str, ...], timezone: str | None, **arguments: Any) -> None:
        if invalid := [assignment for assignment in assignments if "=" not in assignment]:
            raise click.BadParameter(f"expected ROLE=HEADER, got {invalid[0]!r}.", param_hint="'--column'")
        try:
            zone = parse_timezone(timezone) if timezone else None
        except InputError as error:
            raise click.BadParameter(f"{error}.", param_hint="'--timezone'") from None
        columns = tuple(assignment.partition("=")[::2] for assignment in assignments)
        callback(overrides=TableOverrides(columns, zone), **arguments)

    return call_with_overrides
