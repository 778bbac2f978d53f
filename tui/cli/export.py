"""`matchvol export`."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial

import click
from msgspec.structs import replace

from ...feeds.readers.overrides import TableOverrides
from ...model.errors import InputError
from ...model.options import Options
from ...model.sports import FOOTBALL
from .options import discard_output, pass_settings, pass_table_overrides, print_warning
lazy from ...feeds.batch import get_match_id, is_directory, map_matches
lazy from ...feeds.source import Source, open_source
lazy from ...model.bets import Score
lazy from ...model.pricing.scenarios import list_standard_scenarios
lazy from ...model.records import SnapshotRecord, add_scenarios, build_snapshot_record
lazy from ...model.snapshot import Snapshot
lazy from ...model.ticks import Tick
lazy from ...model.tracker import Tracker, iter_batches
lazy from ..reports.export import encode_csv_header, encode_csv_lines, encode_json_lines
lazy from ..settings import Settings


class _MatchRecords:
    """Iterates over the records of a source. `final_score` is that of the latest one."""

    def __init__(self, source: Source, options: Options, with_scenarios: bool) -> None:
        self.final_score: Score | None = None
        self._source, self._options, self._with_scenarios = source, options, with_scenarios

    def __iter__(self) -> Iterator[SnapshotRecord]:
        tracker = Tracker(self._source.match, self._options)
        for snapshots in map(tracker.update_batch, iter_batches(self._source.ticks)):
            yield from list(map(self._build_record, snapshots))

    def _build_record(self, snapshot: Snapshot) -> SnapshotRecord:
        self.final_score, record = snapshot.final_score, build_snapshot_record(snapshot)
        return add_scenarios(record, snapshot, self._options) if self._with_scenarios else record


@click.command("export")
@click.argument("names", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    help="JSON Lines (default) or CSV.",
)
@click.option("--event", metavar="ID|NAME", help="The event to read, where a source holds several.")
@click.option(
    "--scenarios",
    "with_scenarios",
    is_flag=True,
    help="Add the expected odds after a goal, a red card or some scoreless minutes.",
)
@pass_table_overrides
@pass_settings
def run_export(
    names: tuple[str, ...],
    output_format: str,
    event: str | None,
    with_scenarios: bool,
    overrides: TableOverrides,
    settings: Settings,
) -> None:
    """Print one snapshot for each tick of each SOURCE.

    SOURCE is a fixture's name, a recording, an odds table, a Betfair stream file or tar, or a directory of
    them. With several sources or a directory, each snapshot has a match_id.

    \b
    Examples:
      matchvol export match.csv > snapshots.jsonl
      matchvol export recordings/ --format csv > snapshots.csv
      matchvol export data.tar --event "man city" --format csv > snapshots.csv
    """
    # Output to the same terminal would overwrite the progress bar.
    show_progress = sys.stderr.isatty() and not sys.stdout.isatty()
    options, is_csv = settings.model, output_format == "csv"
    if names[1:] or is_directory(names[0]):
        collect = partial(_collect_records, options=options, with_scenarios=with_scenarios)
        matches = map_matches(
            names, collect, overrides, event, warn=print_warning, show_progress=show_progress
        )
        # Football has every scenario; another sport leaves some columns empty.
        scenario_names = list(list_standard_scenarios(FOOTBALL)) if with_scenarios else []
        _write_lines(_encode_matches(matches, is_csv, scenario_names))
        return
    source = open_source(names[0], event=event, warn=print_warning, overrides=overrides)
    tracked = replace(source, ticks=_iter_with_progress(source)) if show_progress else source
    records = _MatchRecords(tracked, options, with_scenarios)
    scenario_names = list(list_standard_scenarios(source.match.sport)) if with_scenarios else []
    _write_lines(
        _encode_table(records, get_match_id(names[0]), scenario_names)
        if is_csv
        else encode_json_lines(records)
    )


def _collect_records(
    source: Source, options: Options, with_scenarios: bool
) -> tuple[list[SnapshotRecord], Score | None]:
    records = _MatchRecords(source, options, with_scenarios)
    return list(records), records.final_score


def _encode_matches(
    matches: Iterable[tuple[str, tuple[list[SnapshotRecord], Score | None]]],
    is_csv: bool,
    scenario_names: list[str],
) -> Iterator[bytes]:
    for index, (match_id, (records, final_score)) in enumerate(matches):
        if is_csv and not index:
            yield encode_csv_header(scenario_names)
        if is_csv:
            yield from encode_csv_lines(records, final_score, match_id, scenario_names)
        else:
            yield from encode_json_lines(records, match_id)


def _encode_table(records: _MatchRecords, match_id: str, scenario_names: list[str]) -> Iterator[bytes]:
    """Every row has the match's result, so the rows wait for the last tick."""
    yield encode_csv_header(scenario_names)
    buffered: list[SnapshotRecord] = []
    try:
        buffered.extend(records)
    except InputError:
        yield from encode_csv_lines(
            buffered, None, match_id, scenario_names
        )  # the ticks before a fault are valid
        raise
    yield from encode_csv_lines(buffered, records.final_score, match_id, scenario_names)


def _write_lines(lines: Iterable[bytes]) -> None:
    output = sys.stdout.buffer
    try:
        output.writelines(lines)
        output.flush()
    except BrokenPipeError:  # the reader closed the pipe, as `head` does
        discard_output(output)
    except OSError as error:
        raise click.ClickException(f"cannot write to stdout: {error.strerror}") from None


def _iter_with_progress(source: Source) -> Iterator[Tick]:
    with click.progressbar(length=100, label="Fitting", file=sys.stderr) as progress_bar:
        for tick in source.ticks:
            if step := int(100 * source.progress()) - progress_bar.pos:
                progress_bar.update(step)
            yield tick
        progress_bar.update(100 - progress_bar.pos)
