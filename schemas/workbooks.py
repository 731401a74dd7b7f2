"""Reads a sheet of an XLSX workbook as text."""

import io
import math
import zipfile
import zlib
from collections.abc import Collection
from datetime import datetime, time, timedelta
from pathlib import Path
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from nightcheck.schemas.errors import NightcheckError, Place, suggest
from nightcheck.schemas.number_formats import cell_formats, format_number
from nightcheck.schemas.tables import Record, find_header

MAX_UNPACKED_BYTES = 500_000_000


def read_sheet(data: bytes, file: Path, names: Collection[str], sheet: str | None) -> list[Record]:
    """The rows of the named sheet, or else of the visible one whose header has most of `names`."""
    try:
        sheets = _sheets(data, file, sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError) as error:
        raise NightcheckError(
            f"This cannot be read as a workbook ({error}). Save it as .xlsx with no password.",
            Place(file),
        ) from None
    fits = {name: find_header(records, names)[1][0] for name, records in sheets.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        raise NightcheckError(
            f'Several sheets have the columns: {", ".join(best)}. Name one with "sheet".',
            Place(file),
        )
    return sheets[best[0]] if best else []


def _sheets(data: bytes, file: Path, wanted: str | None) -> dict[str, list[Record]]:
    """The wanted sheet, or else all visible ones."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 1_000_000
            message = f"The workbook unpacks to more than {limit} MB. Save the sheet as CSV."
            raise NightcheckError(message, Place(file))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if wanted and wanted not in book.sheet_names:
            message = f'There is no sheet "{wanted}". {suggest(wanted, book.sheet_names)}'
            raise NightcheckError(message, Place(file))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return {name: _records(book, archive, name) for name in ([wanted] if wanted else visible)}


def _records(book: CalamineWorkbook, archive: zipfile.ZipFile, sheet: str) -> list[Record]:
    rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    formats = cell_formats(archive, sheet)
    records = (
        (line, [_shown(cell, formats.get((line, column))) for column, cell in enumerate(row, 1)])
        for line, row in enumerate(rows, 1)
    )
    return [(line, cells) for line, cells in records if any(map(str.strip, cells))]


def _shown(cell: object, number_format: str | None) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case int() | float() if math.isfinite(cell):
            return format_number(cell, number_format)
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).replace("\r\n", "\n")
