"""Actions that copy or save the snapshot, or save the screen or the match's figure."""

import asyncio
import sys
from functools import partial
from itertools import count
from pathlib import Path
lazy import pickle

from ...feeds.names.text import normalize_name
from ...model.errors import InputError
from .base import Action, ActionGroup, MonitorTarget
lazy from ...feeds.extras import require_analysis_extra
lazy from ...model.records import build_snapshot_record
lazy from ..reports.export import encode_csv_header, encode_csv_lines, encode_json_lines
lazy from ..reports.match_chart import MatchChart, build_match_chart


def _encode_export(file_format: str, monitor: MonitorTarget) -> bytes:
    """JSON and CSV hold the real snapshot, whatever the scenario and valuation."""
    if file_format == "svg":
        return monitor.app.export_screenshot().encode()
    snapshot = monitor.view.snapshot
    records = [build_snapshot_record(snapshot)]
    if file_format == "json":
        return b"".join(encode_json_lines(records))
    return encode_csv_header() + b"".join(encode_csv_lines(records, snapshot.final_score))


def _copy_export(file_format: str, monitor: MonitorTarget) -> None:
    monitor.app.copy_to_clipboard(_encode_export(file_format, monitor).decode())
    monitor.show_status(f"Sent the snapshot to the terminal's clipboard, as {file_format.upper()}.")


def _format_stem(monitor: MonitorTarget) -> str:
    match, tick_number = monitor.playback.timeline.match, monitor.playback.cursor + 1
    return normalize_name(f"{match.home[:30]} v {match.away[:30]} {tick_number}").replace(" ", "-")


def _find_unused_path(stem: str, file_format: str) -> Path:
    paths = (Path(f"{stem}{f'-{number}' * (number > 1)}.{file_format}") for number in count(1))
    return next(path for path in paths if not path.exists())


def _save_export(file_format: str, monitor: MonitorTarget) -> None:
    save_new_file(monitor, _format_stem(monitor), file_format, _encode_export(file_format, monitor))


def save_new_file(monitor: MonitorTarget, stem: str, file_format: str, content: bytes) -> None:
    """Write `content` in the working directory, without replacing a file."""
    path = _find_unused_path(stem, file_format)
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    monitor.show_status(f"Saved {path}")


def _save_figure(monitor: MonitorTarget) -> None:
    require_analysis_extra("matplotlib")
    view = monitor.view
    chart = build_match_chart(view.timeline, view.index)
    path = _find_unused_path(_format_stem(monitor), "png")
    monitor.show_status(f"Drawing {path}…")
    monitor.app.run_worker(_draw_in_subprocess(chart, path, monitor))


async def _draw_in_subprocess(chart: MatchChart, path: Path, monitor: MonitorTarget) -> None:
    """Loading matplotlib in the monitor would stall it for a second, and stay in its memory."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "matchvol.tui.reports.match_figure",
        path,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )
    _, errors = await process.communicate(pickle.dumps(chart))
    reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
    monitor.show_status(f"The figure was not saved: {reason}" if process.returncode else f"Saved {path}")


EXPORT_ACTIONS = ActionGroup[MonitorTarget]("Copy and save", (
    Action("copy", "y", "Copy the snapshot as JSON", partial(_copy_export, "json"), "copy"),
    Action("copy-csv", "Y", "Copy the snapshot as CSV", partial(_copy_export, "csv")),
    Action("save", "J", "Save the snapshot as JSON", partial(_save_export, "json"), "save"),
    Action("save-csv", "C", "Save the snapshot as CSV", partial(_save_export, "csv")),
    Action("save-svg", "S", "Save the screen as SVG", partial(_save_export, "svg")),
    Action("save-figure", "F", "Save the match so far as a figure (PNG)", _save_figure),
))  # fmt: skip
