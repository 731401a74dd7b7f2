"""Reads a sheet of an XLSX workbook as text."""

import io
import zipfile
from collections.abc import Collection
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from nightcheck.schemas.errors import NightcheckError, Place, suggest
from nightcheck.schemas.tables import Record, find_header

MAX_UNPACKED_BYTES = 500_000_000


def read_sheet(data: bytes, file: Path, names: Collection[str], sheet: str | None) -> list[Record]:
    """The rows of the named sheet, or else of the visible one whose header has most of `names`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 1_000_000
                message = f"The workbook unpacks to more than {limit} MB. Save the sheet as CSV."
                raise NightcheckError(message, Place(file))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None:
            if sheet not in book.sheet_names:
                message = f'There is no sheet "{sheet}". {suggest(sheet, book.sheet_names)}'
                raise NightcheckError(message, Place(file))
            return _records(book, sheet)
        sheets = {
            about.name: records
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and (records := _records(book, about.name))
        }
    except (CalamineError, zipfile.BadZipFile) as error:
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


def _records(book: CalamineWorkbook, sheet: str) -> list[Record]:
    rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    records = ((line, [_shown(cell) for cell in row]) for line, row in enumerate(rows, 1))
    return [(line, cells) for line, cells in records if any(map(str.strip, cells))]


def _shown(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
            return f"{Decimal(f'{cell:.15g}'):f}"
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).replace("\r\n", "\n")
