"""Applies a function to many matches, on all cores.

joblib's workers do not import the main module, so a notebook or a script with no main guard can call this.
"""

import gc
import re
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid4
from warnings import catch_warnings

lazy from joblib import Parallel, delayed
lazy from tqdm import tqdm

from ..model.errors import InputError
from .io.formats import FileFormat
from .io.text import WarningCallback
from .names.text import clean_text, normalize_name
from .readers.event_choice import AmbiguousEventError
from .readers.overrides import TableOverrides
from .source import Source, SourceOpener, find_sources

# The digits of a market id are not an extension.
_EXTENSIONS = r"(?i)(?<=.)(\.[a-z][a-z0-9]{1,5}){1,2}$"


class _Job(NamedTuple):
    match_id: str
    source: str
    event: str | None
    is_required: bool  # a failure is an error; otherwise the job is skipped with a warning


class _JobResult[T](NamedTuple):
    warnings: list[str]
    values: tuple[T, ...] = ()  # one value, or none if the source was skipped or has several events
    event_jobs: tuple[_Job, ...] = ()  # if the source has several events


def map_matches[T](
    names: Sequence[str | Path],
    function: Callable[[Source], T],
    overrides: TableOverrides,
    event: str | None = None,
    *,
    warn: WarningCallback,
    show_progress: bool,
    is_strict: bool = False,
) -> Iterator[tuple[str, T]]:
    """Yield the id of each match in `names`, with the result of `function`, which must be picklable.

    A directory or an archive expands to the matches in it. An unreadable source is skipped with a warning,
    unless it is a named file and either `is_strict` or the only one. Finding no match raises `InputError`.
    """
    jobs = _list_jobs(names, event, is_strict or len(names) == 1)
    run_job = partial(
        _run_job, function=function, overrides=overrides, batch_id=uuid4(), directory=Path.cwd()
    )
    issued_warnings: set[str] = set()  # every worker repeats the warnings of a damaged archive
    match_count = job_count = 0
    with tqdm(desc="Matches", unit="", leave=False, delay=0.5, disable=not show_progress) as progress:
        while jobs:
            progress.total = job_count = job_count + len(jobs)
            event_jobs: list[_Job] = []
            for job, result in zip(jobs, _map_in_parallel(run_job, jobs), strict=True):
                for message in result.warnings:
                    if message not in issued_warnings:
                        issued_warnings.add(message)
                        progress.clear()
                        warn(message)
                progress.update()
                event_jobs += result.event_jobs
                match_count += len(result.values)
                yield from ((job.match_id, value) for value in result.values)
            jobs = event_jobs
    _get_opener.cache_clear()
    if not match_count:
        raise InputError(
            f"expected at least one readable match{f' for {event!r}' if event else ''}, found none"
        )


def get_match_id(name: str | Path) -> str:
    """Return the name of a source without its directory and extensions."""
    return clean_text(re.sub(_EXTENSIONS, "", Path(name).absolute().name))


def is_directory(name: str | Path) -> bool:
    return bool(name) and Path(name).is_dir()


def _list_jobs(names: Sequence[str | Path], event: str | None, is_strict: bool) -> list[_Job]:
    jobs: dict[Path, _Job] = {}  # keyed by resolved path, so that a file named twice counts once
    for name in names:
        name = Path(name).expanduser() if str(name).startswith("~/") else name
        for source in find_sources(Path(name)) if is_directory(name) else [name]:
            job = _Job(get_match_id(source), str(source), event, is_strict and not is_directory(name))
            jobs[Path(source).resolve()] = job
    counts = Counter(job.match_id for job in jobs.values())
    return [
        job._replace(match_id=clean_text(job.source)) if counts[job.match_id] > 1 else job
        for job in jobs.values()
    ]


def _map_in_parallel[T](function: Callable[[_Job], T], jobs: list[_Job]) -> Iterator[T]:
    """Yield the results in order. A single job runs in this process."""
    options: dict[str, Any] = {"batch_size": 1, "initializer": _initialize_worker}
    results = Parallel(-1 if jobs[1:] else 1, return_as="generator", **options)(map(delayed(function), jobs))
    try:
        for result in results:  # noqa: UP028 (`yield from` would close `results` outside the filter)
            yield result
    finally:
        with catch_warnings(action="ignore"):  # joblib warns if the caller stops early, as at a closed pipe
            results.close()


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the parent process handles Ctrl-C
    gc.set_threshold(50_000)  # a match allocates many small, long-lived objects


@lru_cache(maxsize=1)
def _get_opener(source: str, overrides: TableOverrides, batch_id: UUID) -> SourceOpener:
    """An archive's jobs are consecutive, so a worker indexes it once for each batch."""
    return SourceOpener(source, overrides)


def _run_job[T](
    job: _Job, function: Callable[[Source], T], overrides: TableOverrides, batch_id: UUID, directory: Path
) -> _JobResult[T]:
    """A worker outlives its batch, so the caller's working `directory` may have changed since it started."""
    warnings: list[str] = []

    def is_requested(title: str) -> bool:
        return not job.event or normalize_name(job.event) in normalize_name(title)

    try:
        with chdir(directory):
            opener = _get_opener(job.source, overrides, batch_id)
            source = opener.open_event(job.event, warnings.append)
            is_recording = opener.format_name == FileFormat.TICK_JSON  # whose reader ignores `event`
            if is_recording and not (
                job.is_required or is_requested(f"{source.match.home} v {source.match.away}")
            ):
                return _JobResult([])
            return _JobResult(warnings, (function(source),))
    except InputError as error:
        if isinstance(error, AmbiguousEventError) and not (job.event and job.is_required):
            event_jobs = tuple(
                _Job(f"{job.match_id}#{choice.id}", job.source, choice.id, is_required=False)
                for choice in error.choices
                if is_requested(choice.title) and choice.id != job.event
            )
            return _JobResult(warnings, event_jobs=event_jobs)
        if job.is_required:
            # A subclass of InputError may not survive pickling. The warnings may explain the error.
            raise InputError("\n".join([str(error), *warnings])) from None
        return _JobResult([f"skipped {error}"])
