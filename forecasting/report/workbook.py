"""orders.xlsx: real orders on one sheet, target stock on another, so that neither passes for the other."""

from pathlib import Path

import pandas as pd
import xlsxwriter

from forecasting.report.wording import TARGET_STOCK_WARNING

HEADER_ROW = 2


def write_workbook(path: Path, orders: pd.DataFrame, name: str) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd", "constant_memory": True}) as book:
        large, bold = (
            book.add_format({"bold": True, "size": 14}),
            book.add_format({"bold": True, "bottom": 1}),
        )
        for assumed, rows in orders.groupby("assumed"):
            sheet = book.add_worksheet("Target stock" if assumed else "Order")
            sheet.write_string(
                0, 0, f"Target stock for {name}, not an order" if assumed else f"Order for {name}", large
            )
            if assumed:
                sheet.write_string(1, 0, TARGET_STOCK_WARNING)
            sheet.write_row(HEADER_ROW, 0, rows.columns, bold)
            cells = rows.astype(object).where(rows.notna(), None)
            for number, row in enumerate(cells.itertuples(index=False), HEADER_ROW + 1):
                for column, cell in enumerate(row):
                    # Names from users' files stay text: never a formula, a link or a number.
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
            sheet.set_column(0, 0, min(60, max(12, int(rows["unique_id"].str.len().max()) + 4)))
            sheet.set_column(1, len(rows.columns) - 1, 18)
            sheet.freeze_panes(HEADER_ROW + 1, 1)
            sheet.autofilter(HEADER_ROW, 0, HEADER_ROW + len(rows), len(rows.columns) - 1)
