"""Everything that yields or stores ticks: file readers, live services and recordings."""

import warnings
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from pathlib import Path

from ..model.options import Options
lazy from ..model.snapshot import Snapshot
lazy from ..model.tracker import track_ticks
lazy from .dataframes import read_events, read_quotes, read_snapshots
lazy from .readers.overrides import TableOverrides
lazy from .source import open_source

__all__ = ["read_events", "read_quotes", "read_snapshots", "snapshots"]


def snapshots(
    name: str | Path,
    options: Options | None = None,
    *,
    event: str | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: tzinfo | None = None,
) -> Iterator[Snapshot]:
    """Yield a snapshot for each tick of `name`, which is any source that `matchvol replay` accepts.

    `columns` maps a role to a header, like `--column`. `timezone` applies to times without a zone.
    Invalid input raises `InputError`, and a skipped line issues a Python warning.
    """
    overrides = TableOverrides(tuple((columns or {}).items()), timezone)
    source = open_source(name, event=event, warn=warnings.warn, overrides=overrides)
    return track_ticks(source.match, source.ticks, options)
