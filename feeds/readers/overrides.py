"""The user's corrections to the inferred schema of an odds table."""

from datetime import tzinfo
from typing import NamedTuple


class TableOverrides(NamedTuple):
    columns: tuple[tuple[str, str], ...] = ()  # role, header
    timezone: tzinfo | None = None  # of the times that state none
