"""The members of a directory, tar or zip. Each is read on demand, and none is extracted to disk."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
lazy import tarfile
lazy import zipfile
lazy from compression import lzma, zlib, zstd

from ...model.errors import InputError
from ..validation import MAX_FILE_BYTES, MB, LimitExceededError
from .formats import ZIP_MAGIC
from .text import InputFile, WarningCallback

_MAX_MEMBER_BYTES = 100 * MB  # a loaded member is held in memory
_DAMAGE_MESSAGE = "the archive is corrupt or truncated"


class ArchiveMember(NamedTuple):
    name: str
    size: int
    load: Callable[[], InputFile]


def list_directory_members(directory: Path) -> list[ArchiveMember]:
    members = (
        ArchiveMember(
            path.relative_to(directory).as_posix(), path.stat().st_size, partial(InputFile.from_path, path)
        )
        for path in sorted(directory.rglob("*"))
        if path.is_file()
    )
    return list(filter(_is_data_file, members))


def list_archive_members(file: InputFile, warn: WarningCallback) -> list[ArchiveMember]:
    members: list[ArchiveMember] = []
    try:
        members.extend(_iterate_zip(file) if file.head.startswith(ZIP_MAGIC) else _iterate_tar(file))
    except _get_damage_errors():
        warn(_DAMAGE_MESSAGE)
    return list(filter(_is_data_file, members))


def _iterate_tar(file: InputFile) -> Iterator[ArchiveMember]:
    archive = _open_archive(file, lambda raw: tarfile.TarFile.open(fileobj=raw))
    for entry in archive:
        if entry.offset_data + entry.size > max(file.size, MAX_FILE_BYTES):
            raise LimitExceededError(f"the content is larger than the limit of {MAX_FILE_BYTES // MB:,} MB")
        if entry.isfile():
            yield _create_member(entry.name, entry.size, partial(archive.extractfile, entry))


def _iterate_zip(file: InputFile) -> Iterator[ArchiveMember]:
    archive = _open_archive(file, zipfile.ZipFile)
    for entry in archive.infolist():
        yield _create_member(entry.filename, entry.file_size, partial(archive.open, entry))


def _open_archive[T](file: InputFile, open_archive: Callable[[IO[bytes]], T]) -> T:
    """Keep `file` open while any member is referenced, since reopening would rescan it for each member."""
    with ExitStack() as stack:
        archive = open_archive(stack.enter_context(file.open_raw()))
        weakref.finalize(archive, stack.pop_all().close)
    return archive


def _create_member(name: str, size: int, open_member: Callable[[], IO[bytes] | None]) -> ArchiveMember:
    def load_member() -> InputFile:
        if size > _MAX_MEMBER_BYTES:
            raise LimitExceededError(
                f"a member exceeds the limit of {_MAX_MEMBER_BYTES // MB} MB; extract it first"
            )
        try:
            content = open_member()
            return InputFile.from_bytes(name, content.read() if content else b"")
        except _get_damage_errors():
            raise InputError(_DAMAGE_MESSAGE) from None

    return ArchiveMember(name, size, load_member)


def _get_damage_errors() -> tuple[type[Exception], ...]:
    codec_errors = zlib.error, lzma.LZMAError, zstd.ZstdError
    return tarfile.TarError, zipfile.BadZipFile, *codec_errors, EOFError, OSError, RuntimeError


def _is_data_file(member: ArchiveMember) -> bool:
    """Excludes empty files and hidden ones, such as macOS metadata."""
    return member.size > 0 and not PurePosixPath(member.name).name.startswith(".")
