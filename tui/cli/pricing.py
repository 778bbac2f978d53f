"""`matchvol fit` and `price`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...feeds.readers.overrides import TableOverrides
from ...model.bets import Score
from ...model.errors import InputError
from ...model.match_state import MatchState, build_clock
from ...model.skellam.distribution import MAX_RATE
from ...model.sports import FOOTBALL, NFL, SPORTS, Sport
from ...model.ticks import Match
from .options import NumberRange, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.readers.seasons import read_seasons
lazy from ...feeds.readers.team_means import compute_team_mean
lazy from ...feeds.source import open_source
lazy from ...feeds.validation import validate_score
lazy from ...model.brownian.moments import compute_midpoint
lazy from ...model.fitting.result import Fit
lazy from ...model.odds import parse_odds
lazy from ...model.options import Options
lazy from ...model.pricing import parametric
lazy from ...model.records import SnapshotRecord, add_fair_prices, build_price_record, build_snapshot_record
lazy from ...model.tracker import Tracker
lazy from ..reports.snapshot import build_fit_report, build_price_report
lazy from ..reports.terminal import print_report
lazy from ..settings import Settings

type Pair = tuple[float, float]  # home, away

MAX_EXTRA_PERIODS = 10  # --minute may pass the end by this many overtimes, or periods' added times
MAX_SPREAD_POINTS, MAX_SIGMA_POINTS = 80, 30
MIN_MONEYLINE_SUM, MAX_MONEYLINE_SUM = 0.9, 1.25  # of the two implied probabilities
MAX_REPORT_WIDTH = 120  # character cells


def _parse_score(ctx: click.Context, param: click.Parameter, text: str | None) -> Score | None:
    if text is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,9})\s*[-–—:]\s*(\d{1,9})\s*", text):
        return int(match[1]), int(match[2])
    raise click.BadParameter(f"expected a score like 1-0, with the home side first, got {text!r}.")


_score_option = click.option(
    "--score", metavar="H-A", callback=_parse_score, help="The current score, such as 1-0."
)
_minute_option = click.option(
    "--minute",
    type=NumberRange(min=0),
    metavar="M",
    help="Minutes played, counting up; in baseball, innings.",
)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print one snapshot as JSON.")


def _validate_state(sport: Sport, score: Score | None, minute: float | None, needs_minute: bool) -> None:
    """If `needs_minute` is true, a `score` other than 0-0 is valid only with a `minute`."""
    max_minute = sport.minutes + MAX_EXTRA_PERIODS * (sport.added_minutes or sport.overtime_minutes)
    if minute is not None and minute > max_minute:
        raise InputError(
            f"--minute {minute:g} is past the end of a game: expected at most {max_minute:g} in {sport.name}"
        )
    if score:
        validate_score(score, sport)
    if needs_minute and score and any(score) and minute is None:
        raise InputError(
            f"the score {score[0]}-{score[1]} needs --minute, because the prices depend on the remaining time"
        )


def _print_record(record: SnapshotRecord) -> None:
    click.echo(msgspec.json.encode(record))
    if record.reason:
        print_warning(record.reason if record.fit else f"no fit: {record.reason}")


@click.command("fit")
@click.argument("file")
@_score_option
@_minute_option
@_json_option
@pass_table_overrides
@pass_settings
def run_fit(
    file: str,
    score: Score | None,
    minute: float | None,
    as_json: bool,
    overrides: TableOverrides,
    settings: Settings,
) -> None:
    """Fit one set of odds: a score matrix, or an odds table of one tick.

    \b
    Examples:
      matchvol fit odds.csv
      matchvol fit odds.csv --score 1-0 --minute 60 --json
      matchvol fit matrix.tsv --method moments
    """
    source = open_source(file, warn=print_warning, overrides=overrides)
    tick, sport = next(source.ticks), source.match.sport
    if next(source.ticks, None) is not None:
        name = shlex.quote(file)
        raise InputError(
            f"{file}: expected one tick, got several. To fit them all, run `matchvol export {name}`; "
            f"to view one, `matchvol replay {name} --at MINUTE --paused`"
        )
    if minute is not None:  # the file's period and phase are valid only for its own minute
        tick = replace(tick, minute=minute, period=None, phase=None)
    tick = replace(tick, score=score or tick.score)
    _validate_state(sport, tick.score, tick.minute, needs_minute=not sport.has_score_grid)
    snapshot = Tracker(source.match, settings.model).update(tick)
    if as_json:
        _print_record(add_fair_prices(build_snapshot_record(snapshot), snapshot.fit, sport))
    elif snapshot.fit:
        print_report(build_fit_report(snapshot, snapshot.fit, settings), settings.display, MAX_REPORT_WIDTH)
    else:
        raise InputError(f"no fit: {snapshot.status.reason}")


class _PriceInputs(Struct, frozen=True):
    """The options of `price` that give the model's parameters."""

    rates: Pair | None
    means: Pair | None
    season: tuple[Path, ...]
    teams: tuple[str, str] | None
    spread: float | None
    win_probability: float | None
    moneylines: tuple[str, str] | None
    sigma: float | None

    def __post_init__(self) -> None:
        self._require_one_option("Expected", "rates", "means", "season", "spread")
        spread_fields = "win_probability", "moneylines", "sigma"
        if self.spread is not None:
            self._require_one_option("--spread needs", *spread_fields)
        elif given := self._list_given_options(*spread_fields):
            raise click.UsageError(f"{given[0]} needs --spread.")
        if bool(self.season) != bool(self.teams):
            raise click.UsageError("--season needs --teams." if self.season else "--teams needs --season.")

    def resolve_sport(self, name: str | None) -> Sport:
        sport = SPORTS[name] if name else FOOTBALL if self.spread is None else NFL
        if sport.has_score_grid == (self.spread is not None):
            expected = "--rates or --means" if sport.has_score_grid else "--spread"
            raise click.UsageError(f"--sport {name} is priced from {expected}.")
        if self.season and sport != FOOTBALL:
            raise click.UsageError(f"--season needs --sport football, got {name}.")
        return sport

    def _list_given_options(self, *fields: str) -> list[str]:
        return [_format_option(field) for field in fields if getattr(self, field) not in (None, ())]

    def _require_one_option(self, message_prefix: str, *fields: str) -> None:
        if len(given := self._list_given_options(*fields)) != 1:
            expected = ", ".join(map(_format_option, fields))
            raise click.UsageError(
                f"{message_prefix} one of {expected}; got {' and '.join(given) or 'none'}."
            )


def _format_option(field: str) -> str:
    return f"--{field.replace('_', '-')}"


_PAIR_ARGUMENTS: dict[str, Any] = {"nargs": 2, "metavar": "HOME AWAY"}
_RATE_RANGE = NumberRange(0, MAX_RATE)


@click.command("price")
@click.option("--rates", type=_RATE_RANGE, help="Each side's expected remaining goals.", **_PAIR_ARGUMENTS)
@click.option("--means", type=_RATE_RANGE, help="Each side's mean goals in a whole game.", **_PAIR_ARGUMENTS)
@click.option(
    "--season",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Take the means of --teams from a football-data.co.uk file; may be repeated.",
)
@click.option("--teams", help="The two teams to look up in --season.", **_PAIR_ARGUMENTS)
@click.option(
    "--spread",
    type=NumberRange(-MAX_SPREAD_POINTS, MAX_SPREAD_POINTS),
    metavar="S",
    help="The home side's expected margin over a whole game: 7 if it is favoured by 7.",
)
@click.option(
    "--win-probability",
    type=NumberRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The home side's win probability, at --score and --minute.",
)
@click.option("--moneylines", help="Each side's odds, in place of --win-probability.", **_PAIR_ARGUMENTS)
@click.option(
    "--sigma",
    type=NumberRange(0, MAX_SIGMA_POINTS, min_open=True),
    metavar="σ",
    help="The standard deviation of a whole game's margin.",
)
@click.option(
    "--sport",
    "sport_name",
    type=click.Choice(list(SPORTS), case_sensitive=False),
    help="By default football, or nfl with --spread.",
)
@_score_option
@_minute_option
@_json_option
@pass_settings
def run_price(
    sport_name: str | None,
    score: Score | None,
    minute: float | None,
    as_json: bool,
    settings: Settings,
    **input_options: Any,
) -> None:
    """Fair prices for every market, from scoring rates or from a spread.

    \b
    Examples:
      matchvol price --rates 1.5 1.1
      matchvol price --rates 0.5 0.4 --score 1-0 --minute 60
      matchvol price --season E0.csv --teams Everton "West Ham"
      matchvol price --spread -4 --win-probability 0.353
      matchvol price --spread -4 --moneylines +155 -175
      matchvol price --spread -4 --sigma 10.6 --score 21-6 --minute 30
    """
    inputs = _PriceInputs(**input_options)
    sport = inputs.resolve_sport(sport_name)
    _validate_state(sport, score, minute, needs_minute=inputs.rates is None)
    state = MatchState(build_clock(sport, minute or 0.0), score or (0, 0))
    match, fit, notes = _fit_inputs(inputs, state, sport, settings.model)
    if as_json:
        _print_record(build_price_record(match, state, fit))
    else:
        report = build_price_report(match, state, fit, settings, notes)
        print_report(report, settings.display, MAX_REPORT_WIDTH)


def _fit_inputs(
    inputs: _PriceInputs, state: MatchState, sport: Sport, options: Options
) -> tuple[Match, Fit, list[str]]:
    """Return the match, its fit, and notes on how `inputs` were interpreted."""
    match = Match(sport=sport)
    if inputs.rates:
        return match, parametric.fit_from_rates(inputs.rates, state, options), []
    if inputs.means:
        return match, parametric.fit_from_means(inputs.means, state, sport, options), []
    if inputs.teams:
        match, means, note = _read_season_means(inputs.season, inputs.teams)
        return match, parametric.fit_from_means(means, state, sport, options), [note]
    assert inputs.spread is not None
    if inputs.sigma is not None:
        return match, parametric.fit_from_sigma(inputs.spread, inputs.sigma, state, sport, options), []
    win_probability, notes = inputs.win_probability, []
    if inputs.moneylines:
        home, away = _parse_moneylines(inputs.moneylines)
        win_probability = compute_midpoint(home, away)
        notes.append(
            f"The moneylines imply {home:.2%} and {away:.2%}: "
            f"an overround of {home + away - 1:.2%}, and a midpoint of {win_probability:.2%}."
        )
    assert win_probability is not None
    fit = parametric.fit_from_win_probability(inputs.spread, win_probability, state, sport, options)
    if fit.sigma_note:
        notes.append("Without σ_IV, these prices follow the win probability, and may not match the spread.")
    return match, fit, notes


def _read_season_means(paths: tuple[Path, ...], team_names: tuple[str, str]) -> tuple[Match, Pair, str]:
    season = read_seasons(paths, print_warning)
    if season.sport != FOOTBALL:
        raise InputError(f"--season: expected football, got {season.sport.name}; price that from --spread")
    home, away = (compute_team_mean(season, name) for name in team_names)
    if home.team == away.team:
        raise InputError(f"--teams: expected two different teams, but both names match {home.team}")
    means = " and ".join(f"{side.team} {side.mean:.2f} in {side.games} games" for side in (home, away))
    note = f"Mean goals scored: {means}. They allow for neither the opponent nor home advantage."
    return Match(home.team, away.team), (min(home.mean, MAX_RATE), min(away.mean, MAX_RATE)), note


def _parse_moneylines(moneylines: tuple[str, str]) -> Pair:
    """Return the implied probabilities. An unsigned 155 means +155, unless the other side is decimal."""
    are_american = all(re.fullmatch(r"[-+−]?\d{3,}", text.strip()) for text in moneylines)
    probabilities = []
    for text in moneylines:
        try:
            odds = parse_odds(f"+{text.strip()}" if are_american and text.strip().isdigit() else text)
        except InputError as error:
            raise InputError(f"--moneylines {text!r}: {error}") from None
        if odds is None:
            raise InputError(f"--moneylines: expected odds such as +155 or 2.55, got {text!r}")
        probabilities.append(1 / odds)
    home, away = probabilities
    if not MIN_MONEYLINE_SUM < home + away < MAX_MONEYLINE_SUM:
        raise InputError(
            f"--moneylines {' '.join(moneylines)}: the implied probabilities sum to {home + away:.0%}, "
            f"expected {MIN_MONEYLINE_SUM:.0%} to {MAX_MONEYLINE_SUM:.0%}; check their signs"
        )
    return home, away
