"""The format detector. It uses a file's content, never its name."""

import re
from enum import StrEnum
from itertools import takewhile

ZIP_MAGIC = b"PK\x03\x04"
_WORKBOOK = re.compile(
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(?:\[Content_Types]|_rels/|docProps/|xl/|mimetype)", re.DOTALL
)
_BETFAIR_MESSAGE = re.compile(rb'\{ ?"op"|\{.*"mcm?"')
_ROW = re.compile(rb'(?![#{[]|.*":)(?:.*?[,;\t|]){3}')
_PADDING = b" \t\xef\xbb\xbf\xfe\xff"  # whitespace and byte-order marks
_SAMPLE_LINES = 20


class FileFormat(StrEnum):
    EMPTY = "empty file"
    ARCHIVE = "archive"
    WORKBOOK = "workbook"
    BETFAIR_STREAM = "Betfair stream"
    TICK_JSON = "tick JSON"  # recordings too
    DELIMITED = "delimited text"


def detect_format(head: bytes) -> FileFormat:
    """Classify a file by `head`, the start of its decompressed content, in any encoding."""
    if _WORKBOOK.match(head):
        return FileFormat.WORKBOOK
    if head.startswith(ZIP_MAGIC) or head.startswith(b"ustar", 257):
        return FileFormat.ARCHIVE
    stripped = (line.strip(_PADDING) for line in head.replace(b"\0", b"").splitlines())
    lines = list(filter(None, stripped))[:_SAMPLE_LINES]
    if any(map(_BETFAIR_MESSAGE.match, lines)):
        return FileFormat.BETFAIR_STREAM
    # A logger may write a service's JSON error among the rows of a table.
    if any(line.startswith((b"{", b"[{")) for line in takewhile(lambda each: not _ROW.match(each), lines)):
        return FileFormat.TICK_JSON
    return FileFormat.DELIMITED if lines else FileFormat.EMPTY
