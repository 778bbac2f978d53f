"""Snapshots, quotes and events as pandas DataFrames. docs/output.md describes the columns."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack, get_type_hints

lazy import pandas as pd

from ..model.options import Options
from ..model.tables import EventRow, OutcomeRow, QuoteExportRow, SnapshotRow
from .batch import map_matches
from .extras import require_analysis_extra
from .readers.overrides import TableOverrides
from .rows import Rows, collect_event_rows, collect_quote_rows, collect_snapshot_rows
from .source import Source

type Sources = str | Path | Iterable[str | Path]

_DTYPES: frozendict[object, Any] = frozendict(
    {str: "str", str | None: "str", float | None: "float64", int: "int64", int | None: "Int64", bool: "bool"}
)


class ReadArguments(TypedDict, total=False):
    event: str | None  # an id or part of a name; by default, every event of a source is read
    columns: Mapping[str, str] | None  # the header of each role, like `--column`
    timezone: tzinfo | None  # of times without a zone
    progress: bool  # whether to show a progress bar on stderr; True by default


def read_snapshots(
    sources: Sources, options: Options | None = None, **arguments: Unpack[ReadArguments]
) -> pd.DataFrame:
    """Return a row for each tick of `sources`: one source, a directory or a list of them.

    An unreadable file among several is skipped with a warning. Finding no match raises `InputError`.
    """
    collect_rows = partial(collect_snapshot_rows, options=options)
    return _read_table(sources, collect_rows, [SnapshotRow, OutcomeRow], **arguments)


def read_quotes(sources: Sources, **arguments: Unpack[ReadArguments]) -> pd.DataFrame:
    """Return a row for each quote of each tick, without fitting. The arguments are `read_snapshots`'s."""
    return _read_table(sources, collect_quote_rows, [QuoteExportRow], **arguments)


def read_events(
    sources: Sources, options: Options | None = None, **arguments: Unpack[ReadArguments]
) -> pd.DataFrame:
    """Return a row for each goal, cancelled goal, red card and corner. See `read_snapshots`."""
    return _read_table(sources, partial(collect_event_rows, options=options), [EventRow], **arguments)


def _read_table(
    sources: Sources,
    collect_rows: Callable[[Source], Rows],
    row_types: list[type],
    event: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: tzinfo | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    require_analysis_extra("pandas")
    names = [sources] if isinstance(sources, str | Path) else list(sources)
    overrides = TableOverrides(tuple((columns or {}).items()), timezone)
    warn = partial(warnings.warn, skip_file_prefixes=(str(Path(__file__).parent),))
    dtypes = {name: _DTYPES[hint] for each in row_types for name, hint in get_type_hints(each).items()}
    matches = map_matches(names, collect_rows, overrides, event, warn=warn, show_progress=progress)
    return pd.concat([_build_frame(match_id, rows, dtypes) for match_id, rows in matches], ignore_index=True)


def _build_frame(match_id: str, rows: Rows, dtypes: Mapping[str, Any]) -> pd.DataFrame:
    cells = zip(*rows, strict=True) if rows else [()] * len(dtypes)
    columns = {
        name: pd.Series(values, dtype=dtypes[name]) for name, values in zip(dtypes, cells, strict=True)
    }
    columns["time"] = pd.to_datetime(columns["time"], utc=True, format="ISO8601").dt.as_unit("us")
    return pd.DataFrame({"match_id": pd.Series([match_id] * len(rows), dtype="str"), **columns})
