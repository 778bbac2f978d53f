"""`matchvol study`."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import msgspec

from ...feeds.readers.overrides import TableOverrides
from ...model.errors import InputError
from ...model.options import Options, OverroundMethod
from ...model.sports import NFL
from .options import FigurePath, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.batch import is_directory, map_matches
lazy from ...feeds.readers.seasons import is_season_file, read_seasons
lazy from ...feeds.source import Source, find_sources
lazy from ...model.analysis.football_study import FootballStudy, run_football_study
lazy from ...model.analysis.inplay_study import STAGE_COUNTS, InPlayStudy, run_inplay_study
lazy from ...model.analysis.match_samples import MatchSamples, sample_match
lazy from ...model.analysis.nfl_study import NflStudy, run_nfl_study
lazy from ...model.tracker import track_ticks
lazy from ..reports.figures import draw_report_figure, save_figure
lazy from ..reports.inplay_study import build_inplay_report
lazy from ..reports.study import build_study_report
lazy from ..reports.terminal import print_report
lazy from ..settings import Settings


@click.command("study")
@click.argument("names", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--bookmaker", metavar="CODE", help="Whose odds in a season: B365, PSC... Default: the market's mean."
)
@click.option("--json", "as_json", is_flag=True, help="Print every figure and the plots' points as JSON.")
@click.option(
    "-o", "--output", "figure_path", type=FigurePath(), help="Also save the plots, as .png, .svg or .pdf."
)
@pass_table_overrides
@pass_settings
def run_study(
    names: tuple[str, ...],
    bookmaker: str | None,
    as_json: bool,
    figure_path: Path | None,
    overrides: TableOverrides,
    settings: Settings,
) -> None:
    """Check odds and model against results.

    Each FILE is a football-data.co.uk season or nflverse's games table. For those, --margin defaults to
    proportional, as in the papers.

    Or each FILE is an in-play source, or a directory of them. The study then covers calibration through the
    match, implied against realised volatility, and the effects of goals and red cards.

    \b
    Examples:
      matchvol study E0*.csv
      matchvol study E0.csv --bookmaker PSC --json
      matchvol study recordings/ -o study.png
    """
    study: FootballStudy | NflStudy | InPlayStudy
    if season_paths := _find_season_paths(names):
        overround_method = click.get_current_context().params["margin"] or OverroundMethod.PROPORTIONAL
        study = _study_seasons(season_paths, bookmaker, overround_method)
    elif bookmaker:
        raise InputError(f"--bookmaker {bookmaker!r} needs a season of results, and no FILE is one")
    else:
        study = _study_matches(names, overrides, settings.model)
    blocks = list(build_inplay_report(study) if isinstance(study, InPlayStudy) else build_study_report(study))
    if as_json:
        click.echo(msgspec.json.encode(study))
    else:
        print_report(blocks, settings.display)
    if figure_path:
        save_figure(partial(draw_report_figure, blocks), figure_path, print_warning)


def _find_season_paths(names: Sequence[str]) -> list[Path]:
    """Return the files of `names` if a named file is a season, or if all in their directories are."""
    if any("://" in name for name in names):  # `open_source` refuses a URL without printing its password
        return []
    paths = [
        path for name in names for path in (find_sources(Path(name)) if is_directory(name) else [Path(name)])
    ]
    return paths if any(map(is_season_file, map(Path, names))) or all(map(is_season_file, paths)) else []


def _study_seasons(
    paths: Sequence[Path], bookmaker: str | None, overround_method: OverroundMethod
) -> FootballStudy | NflStudy:
    season = read_seasons(paths, print_warning)
    codes = {code.upper(): code for game in season.games for code in game.odds}
    if bookmaker and bookmaker.upper() not in codes:
        raise InputError(
            f"--bookmaker {bookmaker!r} has no odds; the files have {', '.join(codes) or 'none'}"
        )
    if season.sport is NFL:
        return run_nfl_study(season.games, overround_method)
    return run_football_study(season.games, overround_method, bookmaker and codes[bookmaker.upper()])


def _study_matches(names: Sequence[str], overrides: TableOverrides, options: Options) -> InPlayStudy:
    """Study the commonest sport among the matches that have a fit in play."""
    sample = partial(_sample_source, options=options)
    matches = dict(
        map_matches(names, sample, overrides, warn=print_warning, show_progress=sys.stderr.isatty())
    )
    sports = Counter(
        each.match.sport for each in matches.values() if each.minutes and each.match.sport in STAGE_COUNTS
    )
    if not sports:
        raise InputError(
            "expected a season of results (football-data.co.uk or nflverse), or football, NFL or NBA matches "
            "with a known score and a fit in play; found neither"
        )
    [(sport, _)] = sports.most_common(1)
    for match_id, each in list(matches.items()):
        if each.match.sport != sport:
            print_warning(
                f"skipped {match_id}: its sport is {each.match.sport.name}, and the study's is {sport.name}"
            )
            del matches[match_id]
    return run_inplay_study(matches)


def _sample_source(source: Source, options: Options) -> MatchSamples:
    return sample_match(source.match, track_ticks(source.match, source.ticks, options), options)
