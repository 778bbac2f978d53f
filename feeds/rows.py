"""The table rows of one source. Workers run these functions, so this module does not import pandas."""

from ..model.options import Options
from ..model.records import build_snapshot_record
from ..model.tables import build_outcome_row, flatten_record, iter_event_rows, iter_quote_rows
from ..model.tracker import track_ticks
from .source import Source

type Rows = list[tuple[object, ...]]


def collect_snapshot_rows(source: Source, options: Options | None) -> Rows:
    """Each row is a `SnapshotRow` followed by an `OutcomeRow`."""
    rows, final_score = [], None
    for snapshot in track_ticks(source.match, source.ticks, options):
        rows.append(flatten_record(build_snapshot_record(snapshot, with_margins=False)))
        final_score = snapshot.final_score
    outcome = build_outcome_row(final_score)
    return [row + outcome for row in rows]


def collect_event_rows(source: Source, options: Options | None) -> Rows:
    snapshots = track_ticks(source.match, source.ticks, options)
    return list(iter_event_rows(build_snapshot_record(each) for each in snapshots if each.events))


def collect_quote_rows(source: Source) -> Rows:
    return list(map(tuple, iter_quote_rows(source.ticks, source.match.provenance)))  # tuples pickle faster
