"""The sheet that goes to a supplier: what to deliver and when, and nothing about our stock or other suppliers."""

import re
from collections.abc import Iterable

import pandas as pd
from xlsxwriter import Workbook

from forecasting.inventory.order_table import ORDER
from forecasting.report.sheets import MONEY, by_sheet, write_table

LABELS = {
    "unique_id": "Item",
    "name": "Name",
    "description": "Description",
    "order_quantity": "Quantity",
    "packs": "Packs",
    "pack_size": "Pack size",
    "unit_cost": "Unit cost",
    "value": "Value",
    "arrival_date": "Arrival date",
}
TABLE_ROW = 5
LONGEST_TITLE = 26  # Excel allows 31, and a number may follow


def purchase_orders(orders: pd.DataFrame, taken: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Each supplier's lines to send, under a title that suits both a sheet and a file."""
    lines = orders[(orders["kind"] == ORDER) & (orders["order_quantity"] > 0)]
    lines = lines.assign(supplier=lines.get("supplier", ""))
    used, by_title = {"history", *(title.casefold() for title in taken)}, {}
    for supplier, own in lines.groupby("supplier", sort=False):
        stem = re.sub(r"[^\w&.,()-]+", " ", str(supplier))[:LONGEST_TITLE].strip(" .")
        stem = title = stem or ("No supplier" if "supplier" in orders else "Purchase order")
        number = 1
        while title.casefold() in used:
            number += 1
            title = f"{stem} {number}"
        used.add(title.casefold())
        by_title[title] = own
    return by_title


def add_purchase_order(book: Workbook, title: str, lines: pd.DataFrame, buyer: str) -> None:
    for own_title, own_lines in by_sheet(title, lines).items():
        _add_sheet(book, own_title, own_lines, buyer)


def _add_sheet(book: Workbook, title: str, lines: pd.DataFrame, buyer: str) -> None:
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True})
    sheet.write_string(0, 0, "Purchase order", book.add_format({"bold": True, "font_size": 16}))
    sheet.set_row(0, 24)
    heading = {"Supplier": lines["supplier"].iloc[0], "Buyer": buyer, "Date": f"{lines['order_date'].iloc[0]:%Y-%m-%d}"}
    for row, (label, text) in enumerate(heading.items(), 1):
        sheet.write_string(row, 0, label, bold)
        sheet.write_string(row, 1, text)
    if "pack_size" in lines:
        lines = lines.assign(packs=(lines["order_quantity"] / lines["pack_size"]).round())
    table = lines.filter(LABELS).dropna(axis=1, how="all")
    write_table(book, sheet, table, TABLE_ROW, LABELS)
    if "value" in table:
        last, total = TABLE_ROW + len(table) + 1, book.add_format({"bold": True, "top": 1, "num_format": MONEY})
        sheet.write_row(last, 0, [None] * len(table.columns), total)
        sheet.write_string(last, 0, "Total" if table["value"].notna().all() else "Total of priced lines", total)
        sheet.write_number(last, list(table.columns).index("value"), table["value"].sum().round(2), total)
    sheet.hide_gridlines(2)
    sheet.repeat_rows(TABLE_ROW)
    sheet.fit_to_pages(1, 0)
