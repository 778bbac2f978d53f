"""Encodes snapshots as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import UNSET, UnsetType

from ...model.bets import Score
from ...model.forecast import Result
from ...model.records import SnapshotRecord
from ...model.tables import OutcomeRow, SnapshotRow, build_outcome_row, flatten_record

# Also after a semicolon, since a spreadsheet may split the row there.
_FORMULA_START = re.compile(r"(^|;)(?=[\s\"]*[=+@-])")


def encode_json_lines(
    records: Iterable[SnapshotRecord], match_id: str | UnsetType = UNSET
) -> Iterator[bytes]:
    encode = msgspec.json.Encoder().encode
    return (encode(msgspec.structs.replace(record, match_id=match_id)) + b"\n" for record in records)


def encode_csv_header(scenario_names: Sequence[str] = ()) -> bytes:
    """Each of `scenario_names` adds a column for home, draw and away."""
    scenario_columns = [
        f"{name.replace('-', '_')}_{field}" for name in scenario_names for field in Result._fields
    ]
    return encode_csv_row((*SnapshotRow._fields, *OutcomeRow._fields, "match_id", *scenario_columns))


def encode_csv_lines(
    records: Iterable[SnapshotRecord],
    final_score: Score | None,
    match_id: str = "",
    scenario_names: Sequence[str] = (),
) -> Iterator[bytes]:
    """Encode the rows of one match, without a header."""
    outcome = build_outcome_row(final_score)
    for record in records:
        results = record.scenarios if isinstance(record.scenarios, dict) else {}
        scenario_cells = [
            getattr(results.get(name), field, None) for name in scenario_names for field in Result._fields
        ]
        yield encode_csv_row((*flatten_record(record), *outcome, match_id, *scenario_cells))


def encode_csv_row(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_escape_formula, cells))
    return line.getvalue().encode()


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return _FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell
