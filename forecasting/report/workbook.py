"""orders.xlsx: real orders on one sheet, target stock on another, so that neither passes for the other."""

from pathlib import Path

import pandas as pd
import xlsxwriter


def write_workbook(path: Path, orders: pd.DataFrame, name: str) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd", "constant_memory": True}) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for assumed, rows in orders.groupby("assumed"):
            title = "Target stock, not an order" if assumed else "Order"
            if assumed:
                first = ["unique_id", "target_stock", "kind"]
                rows = rows[[*first, *rows.columns.drop(first)]]
            sheet = book.add_worksheet(title)
            sheet.set_header(f"&L{name}&C{title}")
            sheet.write_row(0, 0, rows.columns, bold)
            cells = rows.astype(object).where(rows.notna(), None)
            for number, row in enumerate(cells.itertuples(index=False), 1):
                for column, cell in enumerate(row):
                    # Names from users' files stay text: never a formula, a link or a number.
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
            sheet.set_column(0, 0, min(60, max(12, int(rows["unique_id"].str.len().max()) + 4)))
            sheet.set_column(1, len(rows.columns) - 1, 20)
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, len(rows), len(rows.columns) - 1)
