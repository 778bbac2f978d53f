"""Decompression by magic number, recovering as much as possible of a truncated or corrupt file."""

from collections.abc import Callable, Iterator
from compression import zlib
from typing import IO, Any
lazy from compression import bz2, lzma, zstd

CHUNK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b\x08"
_TRUNCATED = "the compressed data is truncated"
_CORRUPT = "part of the compressed data is corrupt"
_REMAINDER_LOST = f"{_CORRUPT}, and nothing after it can be read"
_BLOCK_LOST = f"{_TRUNCATED}; bzip2 decodes only whole blocks, so up to 900 kB before that point is lost too"


class GzipMemberDecoder:
    """Decompresses gzip members incrementally. After corrupt data it resumes at the next member."""

    def __init__(self, report_damage: Callable[[str], None]) -> None:
        self._report_damage = report_damage
        self._member: Any = None  # the decompressor, whose type zlib does not export
        self._pending = b""  # a possible prefix of the next member's magic number
        self._is_resynchronizing = False
        self._input_bytes = 0
        self.intact_bytes = 0  # the offset at which the last valid member ends

    @property
    def is_inside_member(self) -> bool:
        return self._member is not None or (bool(self._pending) and not self._is_resynchronizing)

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._input_bytes += len(data)
        data, self._pending = self._pending + data, b""
        while data:
            if self._member is None:
                start = data.find(GZIP_MAGIC)
                if start and not GZIP_MAGIC.startswith(data):
                    yield from self._skip_damage()
                if start < 0:
                    self._pending = data[-2:]
                    return
                data, self._member = data[start:], zlib.decompressobj(wbits=31)
            try:
                yield self._member.decompress(data, CHUNK_BYTES)
                while not self._member.eof and (
                    more := self._member.decompress(self._member.unconsumed_tail, CHUNK_BYTES)
                ):
                    yield more
            except zlib.error:
                data, self._member = data[1:], None
                yield from self._skip_damage()
                continue
            if not self._member.eof:
                return
            data, self._member, self._is_resynchronizing = self._member.unused_data, None, False
            self.intact_bytes = self._input_bytes - len(data)

    def _skip_damage(self) -> Iterator[bytes]:
        if not self._is_resynchronizing:
            self._is_resynchronizing = True
            self._report_damage(_CORRUPT)
            yield b"\n"  # so that a partial line does not corrupt the next one


def decompress_chunks(file: IO[bytes], report_damage: Callable[[str], None]) -> Iterator[bytes]:
    """Yield the content of an uncompressed, gzip, bzip2, xz or Zstandard `file`."""
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(GZIP_MAGIC):
        decoder = GzipMemberDecoder(report_damage)
        while data := file.read(CHUNK_BYTES // 4):
            yield from decoder.feed(data)
        if decoder.is_inside_member:
            report_damage(_TRUNCATED)
    elif magic.startswith((b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")):
        codec = bz2 if magic.startswith(b"BZh") else lzma if magic.startswith(b"\xfd") else zstd
        try:
            with codec.open(file) as stream:
                yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")
            if file.read(1):  # in concatenated streams, the codecs treat a corrupt one as the end
                report_damage(_REMAINDER_LOST)
        except EOFError:
            report_damage(_BLOCK_LOST if codec is bz2 else _TRUNCATED)
        except OSError, lzma.LZMAError, zstd.ZstdError:
            report_damage(_REMAINDER_LOST)
    else:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
