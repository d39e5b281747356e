"""One sheet of a workbook."""

import io
import re
import zipfile

import pandas as pd

from forecasting.data.limits import check_limit
from forecasting.data.reading.cells import as_text
from forecasting.data.reading.table import Table
from forecasting.data.sources.header import ROWS_SEARCHED, find_header, title_note
from forecasting.errors import InputError

LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def read_workbook(label: str, content: bytes, sheet: str | None) -> Table | None:
    """None for a workbook with nothing in it."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_size(label, zipfile.ZipFile(io.BytesIO(content)))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError as error:
        raise InputError(f"{label}: the file cannot be read: {error}. If it is text, name it .csv.") from None
    names = [one.name for one in book.sheets_metadata if sheet or one.visible == SheetVisibleEnum.Visible]
    if sheet and not (names := [name for name in names if name.strip().casefold() == sheet.strip().casefold()]):
        raise InputError(f"{label}: there is no sheet {sheet!r}. Its sheets are {_listed(book.sheet_names)}.")
    sheets = [one for name in names if (one := book.get_sheet_by_name(name, load_merged_cells=False)).height]
    tables = [one for one in sheets if one.height > 1 and one.width > 1] or sheets[:1]
    if len(tables) > 1:
        raise InputError(
            f"{label}: the sheets {_listed([one.name for one in tables])} all hold a table. Choose one with "
            f"--sheet {tables[0].name!r} for the sales, or as {f'{label}#{tables[0].name}'!r} for any file."
        )
    if not tables:
        return None

    rows = [
        [
            (cell.strip() or None) if type(cell) is str else cell.value if type(cell) is CellError else cell
            for cell in row
        ]
        for row in tables[0].to_python(skip_empty_area=False, preserve_errors=True)
    ]
    if (top := next((at for at, row in enumerate(rows) if any(cell is not None for cell in row)), None)) is None:
        return None
    first_rows = [list(map(as_text, row)) for row in rows[top : top + ROWS_SEARCHED]]
    header = find_header(first_rows)
    start = top + header + 1
    cells = pd.DataFrame(rows[start:], range(start + 1, len(rows) + 1), range(len(rows[0])), dtype=object)
    notes = title_note(label, first_rows[:header])
    if others := [name for name in book.sheet_names if name != tables[0].name]:
        notes.append(f"The sheet read is {tables[0].name!r}, and not {_listed(others)}.")
    return Table.of_cells(label, first_rows[header], cells, separator="").with_notes(*notes)


def _check_size(label: str, archive: zipfile.ZipFile) -> None:
    """A sheet is held as one rectangle, which a single far-off cell can make huge."""
    check_limit(label, "bytes unpacked", sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        with archive.open(name) as member:
            if last := LAST_CELL.search(member.read(4096)):
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
                check_limit(
                    f"{label}, up to cell {(last[1] + last[2]).decode()}", "cells in a sheet", columns * int(last[2])
                )


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
