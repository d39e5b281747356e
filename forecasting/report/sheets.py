"""A table on a worksheet."""

from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

ROWS_HELD, SHEETS_STREAMED = 20_000, 100
MOST_ROWS = 1_048_000  # Excel holds 1,048,576, and a sheet has a heading and a total too
MONEY = "#,##0.00"
NUMBER_FORMATS = {"value": MONEY, "unit_cost": f"{MONEY}##", "at_stake": MONEY}
NUMBER_FORMATS |= dict.fromkeys(("expected_demand", "expected_shortfall"), "#,##0.0")
NUMBER_FORMATS |= dict.fromkeys(("risk_before_arrival", "risk_after_arrival"), "0%")


def open_workbook(path: Path, rows: int = 0, sheets: int = 1) -> Workbook:
    """A long one is streamed, unless that would hold too many files open: one for each sheet."""
    is_streamed = rows > ROWS_HELD and sheets <= SHEETS_STREAMED
    return Workbook(
        path, {"default_date_format": "yyyy-mm-dd", "constant_memory" if is_streamed else "in_memory": True}
    )


def by_sheet(title: str, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Rows that one sheet cannot hold go on to the next."""
    return {
        f"{title[:26]} #{1 + start // MOST_ROWS}" if start else title: rows[start : start + MOST_ROWS]
        for start in range(0, len(rows), MOST_ROWS)
    }


def write_table(
    book: Workbook, sheet: Worksheet, rows: pd.DataFrame, top: int, labels: dict[str, str] | None = None
) -> None:
    """Row by row, so that the sheet need not be held in memory."""
    columns = []
    for at, (name, values) in enumerate(rows.items()):
        label, is_text = (labels or {}).get(str(name), str(name)), pd.api.types.is_string_dtype(values.dropna())
        heading = {"bold": True, "bottom": 1, "align": "left" if is_text or not labels else "right"}
        sheet.write_string(top, at, label, book.add_format(heading))
        style = book.add_format({"num_format": NUMBER_FORMATS[name]}) if name in NUMBER_FORMATS else None
        # Names from users' files stay text: never a formula, a link or a number.
        columns.append((at, sheet.write_string if is_text else sheet.write, style))
        longest = values.fillna("").str.len().max() if is_text and values.notna().any() else 10
        sheet.set_column(at, at, min(60, max(len(label), longest) + 4))
    for number, (cells, blanks) in enumerate(
        zip(rows.itertuples(False, None), rows.isna().to_numpy(), strict=True), top + 1
    ):
        for (at, write, style), cell, is_blank in zip(columns, cells, blanks.tolist(), strict=True):
            if not is_blank and cell != "":
                write(number, at, cell, style)
