"""`matchvol plot`."""

from functools import partial
from pathlib import Path

import click

from ...feeds.readers.overrides import TableOverrides
from .options import FigurePath, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.source import open_source
lazy from ...model.timeline import Timeline
lazy from ...model.tracker import track_ticks
lazy from ..reports.figures import save_figure
lazy from ..reports.match_chart import build_match_chart
lazy from ..reports.match_figure import draw_match_figure
lazy from ..settings import Settings


@click.command("plot")
@click.argument("name", metavar="SOURCE")
@click.option("-o", "--output", "path", type=FigurePath(), required=True, help="A .png, .svg or .pdf file.")
@click.option("--event", metavar="ID|NAME", help="The event to read, where SOURCE holds several.")
@pass_table_overrides
@pass_settings
def run_plot(name: str, path: Path, event: str | None, overrides: TableOverrides, settings: Settings) -> None:
    """Draw a match as a figure.

    It shows the probabilities with the goals and cards, the implied volatility, and the score difference at
    kick-off and half time. This needs the analysis extra.

    \b
    Examples:
      matchvol plot everton-west-ham -o match.png
      matchvol plot super-bowl-xlvii -o game.pdf
    """
    source = open_source(name, event=event, warn=print_warning, overrides=overrides)
    timeline = Timeline(source.match)
    for snapshot in track_ticks(source.match, source.ticks, settings.model):
        timeline.append(snapshot)
    chart = build_match_chart(timeline, len(timeline) - 1)
    save_figure(partial(draw_match_figure, chart), path, print_warning)
