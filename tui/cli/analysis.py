"""`matchvol scorecard` and `regress`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import click
import msgspec

from ...feeds.readers.overrides import TableOverrides
from ...model.options import Options
from ...model.skellam.distribution import MAX_RATE
from ...model.sports import FOOTBALL
from ...model.ticks import Match
from .options import NumberRange, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.batch import map_matches
lazy from ...feeds.source import Source
lazy from ...model.analysis.backtest import Backtest, EdgeSignal, summarize_signals
lazy from ...model.analysis.regression import MatchWindows, aggregate_windows, fit_regression
lazy from ...model.edges.valuation import Valuation
lazy from ...model.forecast import ConditionalForecast
lazy from ...model.pricing.parametric import build_kickoff_forecast
lazy from ...model.tracker import track_ticks
lazy from ..reports.backtest import build_scorecard_json, build_scorecard_report
lazy from ..reports.regression import build_regression_report
lazy from ..reports.terminal import print_report
lazy from ..settings import Settings


def _map_matches[T](
    names: Sequence[str],
    function: Callable[[Source], T],
    overrides: TableOverrides,
    event: str | None = None,
) -> list[tuple[str, T]]:
    show_progress = sys.stderr.isatty()
    return list(
        map_matches(
            names,
            function,
            overrides,
            event,
            warn=print_warning,
            show_progress=show_progress,
            is_strict=True,
        )
    )


@click.command("scorecard")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--rates",
    nargs=2,
    type=NumberRange(0, MAX_RATE),
    metavar="HOME AWAY",
    help="Score your own full-match rates too.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the scorecard as JSON.")
@pass_table_overrides
@pass_settings
def run_scorecard(
    sources: tuple[str, ...],
    rates: tuple[float, float] | None,
    as_json: bool,
    overrides: TableOverrides,
    settings: Settings,
) -> None:
    """Backtest the highlighted edges.

    For each view of value: the expected return of its edges, their value 1 and 5 minutes later, and their
    return at settlement. A directory or an archive expands to all the matches in it.

    \b
    Examples:
      matchvol scorecard everton-west-ham simulated
      matchvol scorecard recordings/ --json
    """
    user_forecast = build_kickoff_forecast(rates, FOOTBALL) if rates else None
    backtest = partial(_backtest_match, options=settings.model, user_forecast=user_forecast)
    results = [result for _, result in _map_matches(sources, backtest, overrides)]
    summaries = {
        valuation: summarize_signals([signals.get(valuation, []) for _, signals in results])
        for valuation in Valuation
        if any(valuation in signals for _, signals in results)
    }
    synthetic_count = sum(bool(match.provenance) for match, _ in results)
    if as_json:
        click.echo(msgspec.json.encode(build_scorecard_json(summaries, len(results), synthetic_count)))
    else:
        print_report(build_scorecard_report(summaries, len(results), synthetic_count), settings.display)


def _backtest_match(
    source: Source, options: Options, user_forecast: ConditionalForecast | None
) -> tuple[Match, dict[Valuation, list[EdgeSignal]]]:
    backtest = Backtest(options, user_forecast if source.match.sport.has_score_grid else None)
    for snapshot in track_ticks(source.match, source.ticks, options):
        backtest.add_snapshot(snapshot)
    return source.match, backtest.collect_signals()


@click.command("regress")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--event", metavar="ID|NAME", help="Only this event, where a source holds several.")
@click.option("--json", "as_json", is_flag=True, help="Print the coefficients as JSON.")
@pass_table_overrides
@pass_settings
def run_regress(
    sources: tuple[str, ...], event: str | None, as_json: bool, overrides: TableOverrides, settings: Settings
) -> None:
    """Regress the log scoring rates on the match state.

    This is the paper's equation 19, over one match or many.

    \b
    Examples:
      matchvol regress simulated
      matchvol regress recordings/ --json
    """
    results = _map_matches(sources, partial(_collect_windows, options=settings.model), overrides, event)
    for name, (match, windows) in results:
        if match.provenance:
            click.echo(f"{name}: {match.provenance}", err=True)
        if not match.sport.has_score_grid:
            print_warning(f"skipped {name}: the {match.sport.name.upper()} has no scoring rates to regress")
        elif not windows.is_usable:
            print_warning(f"skipped {name}: too few fitted ticks in play ({windows.tick_count})")
    regression = fit_regression([windows for _, (_, windows) in results])
    if as_json:
        click.echo(msgspec.json.encode(regression))
    else:
        print_report(build_regression_report(regression), settings.display)


def _collect_windows(source: Source, options: Options) -> tuple[Match, MatchWindows]:
    ticks = source.ticks if source.match.sport.has_score_grid else ()
    return source.match, aggregate_windows(track_ticks(source.match, ticks, options))
