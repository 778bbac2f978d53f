"""The paths of the user's settings and data. MATCHVOL_HOME overrides both."""

import os
from pathlib import Path

import platformdirs


def get_settings_path() -> Path:
    return (_get_home_override() or platformdirs.user_config_path("matchvol")) / "settings.toml"


def get_data_directory() -> Path:
    return _get_home_override() or platformdirs.user_data_path("matchvol")


def get_recordings_directory() -> Path:
    return get_data_directory() / "recordings"


def _get_home_override() -> Path | None:
    home = os.environ.get("MATCHVOL_HOME")
    return Path(home).expanduser() if home else None
