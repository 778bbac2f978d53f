"""Converts the sheets of an Excel or OpenDocument workbook to CSV, for the readers of delimited tables."""

import csv
import io
from datetime import datetime, timedelta
lazy import zipfile

lazy import python_calamine

from ...model.errors import InputError
from ..io.formats import ZIP_MAGIC
from ..io.text import InputFile
from ..validation import MAX_FILE_BYTES, MB, LimitExceededError


def read_sheets(file: InputFile) -> list[InputFile]:
    """Return each visible sheet as a file with the sheet's name, whose line numbers are its row numbers."""
    content = b"".join(file.read_chunks())
    try:
        if content.startswith(ZIP_MAGIC):
            entries = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(entry.file_size for entry in entries) > MAX_FILE_BYTES:
                raise LimitExceededError(f"the workbook exceeds the limit of {MAX_FILE_BYTES // MB:,} MB")
        with python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            return [
                _convert_sheet(workbook.get_sheet_by_name(sheet.name, load_merged_cells=False))
                for sheet in workbook.sheets_metadata
                if sheet.visible == python_calamine.SheetVisibleEnum.Visible
                and sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
            ]
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"the workbook cannot be read: {error}") from None


def _convert_sheet(sheet: python_calamine.CalamineSheet) -> InputFile:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    text = io.StringIO()
    csv.writer(text).writerows(map(_format_cell, row) for row in rows)
    return InputFile.from_bytes(sheet.name, text.getvalue().encode("utf-8-sig"))


def _format_cell(value: object) -> str:
    match value:
        case float():
            return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
        case datetime():
            return value.isoformat()
        case timedelta():  # `67:10` typed as a match clock
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case python_calamine.CellError():
            return value.value
    return " ".join(str(value).splitlines())
