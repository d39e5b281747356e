"""orders.xlsx: real orders, previews and target stock on sheets of their own, so that none passes for another."""

from pathlib import Path

import pandas as pd
from xlsxwriter import Workbook

from forecasting.inventory.order_table import DELISTED, HELD, NO_SALES, ORDER, PREVIEW, TARGET_STOCK, TOP_UP
from forecasting.report.purchase_order import add_purchase_order, purchase_orders
from forecasting.report.sheets import by_sheet, open_workbook, write_table

ORDER_SHEET, PREVIEW_SHEET, TARGET_SHEET = "Order", "Preview, do not send", "Target stock, not an order"
HELD_SHEET, UNSOLD_SHEET = "Held for review, do not send", "No sales"
SHEETS = {ORDER: ORDER_SHEET, DELISTED: ORDER_SHEET, HELD: HELD_SHEET, PREVIEW: PREVIEW_SHEET}
SHEETS |= {TARGET_STOCK: TARGET_SHEET, TOP_UP: TARGET_SHEET, NO_SALES: UNSOLD_SHEET}
# What a buyer looks at comes first. A sheet that is not an order says so at the start of each row.
LEADING = ["supplier", "name", "description", "value", "arrival_date", "urgent", "overstocked", "stock_position"]
LEADING += ["expected_demand", "risk_before_arrival", "risk_after_arrival", "run_out_date", "overdue", "reason"]
FIRST = {
    ORDER_SHEET: ["unique_id", "order_quantity"],
    HELD_SHEET: ["unique_id", "order_quantity", "reason"],
    PREVIEW_SHEET: ["unique_id", "order_quantity", "published_quantity", "reason"],
    TARGET_SHEET: ["unique_id", "target_stock", "kind", "reason"],
    UNSOLD_SHEET: ["unique_id", "on_hand", "on_order", "reason"],
}


def write_workbook(path: Path, orders: pd.DataFrame, buyer: str) -> None:
    """Each supplier's purchase order is a further sheet, and a file of its own in a folder beside `path`."""
    sheets = orders["kind"].map(SHEETS)
    # Delisted items alone do not make an order.
    if not (orders["kind"] == ORDER).any() and orders["assumed"].any():
        sheets[sheets == ORDER_SHEET] = min(sheets[orders["assumed"]])
    to_send = purchase_orders(orders, taken=FIRST)
    with open_workbook(path, len(orders), len(to_send)) as book:
        for title in FIRST:
            _add_list(book, title, orders[sheets == title], buyer)
        for title, lines in to_send.items():
            add_purchase_order(book, title, lines, buyer)
            path.with_name("purchase_orders").mkdir(exist_ok=True)
            with open_workbook(path.with_name("purchase_orders") / f"{title}.xlsx") as own:
                add_purchase_order(own, title, lines, buyer)


def _add_list(book: Workbook, title: str, rows: pd.DataFrame, buyer: str) -> None:
    leading = [column for column in dict.fromkeys((*FIRST[title], *LEADING)) if column in rows]
    rows = rows[[*leading, *rows.columns.drop(leading)]]
    for own_title, own_rows in by_sheet(title, rows).items():
        _add_sheet(book, own_title, own_rows, buyer)


def _add_sheet(book: Workbook, title: str, rows: pd.DataFrame, buyer: str) -> None:
    sheet = book.add_worksheet(title)
    sheet.set_header(f"&L{buyer[:80].replace('&', '&&')}&C{title}")
    sheet.set_landscape()
    write_table(book, sheet, rows, top=0)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(rows), len(rows.columns) - 1)
    for flag, colour in (("urgent", "#F9D9C3"), ("overstocked", "#CFE5F5")):
        at = list(rows.columns).index(flag)
        marked = {"type": "cell", "criteria": "==", "value": "TRUE", "format": book.add_format({"bg_color": colour})}
        sheet.conditional_format(1, at, len(rows), at, marked)
