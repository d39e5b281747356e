from datetime import datetime

import openpyxl
import pandas as pd

from forecasting.report import sheets
from forecasting.report.workbook import write_workbook
from tests.support import items, orders


def workbook(folder, **settings):
    write_workbook(folder / "orders.xlsx", orders(**settings), "shop")
    return openpyxl.load_workbook(folder / "orders.xlsx")


def test_each_supplier_gets_its_own_lines_and_nothing_else(tmp_path):
    stock = items(on_hand=[0, 500, 0], supplier=["Acme", "Acme", "Bolt"], unit_cost=1.5, pack_size=12, name="Rye")
    assert workbook(tmp_path, items=stock, lead_time=2).sheetnames == ["Order", "Acme", "Bolt"]
    (sheet,) = openpyxl.load_workbook(tmp_path / "purchase_orders" / "Acme.xlsx")
    assert [[cell for cell in row if cell is not None] for row in sheet.values] == [
        ["Purchase order"],
        ["Supplier", "Acme"],
        ["Buyer", "shop"],
        ["Date", "2023-04-12"],
        [],
        ["Item", "Name", "Quantity", "Packs", "Pack size", "Unit cost", "Value", "Arrival date"],
        ["s00", "Rye", 72, 6, 12, 1.5, 108, datetime(2023, 4, 14)],
        ["Total", 108],
    ]


def test_nothing_is_sendable_without_stock_lead_time_and_the_right_day(tmp_path):
    stock = items(on_hand=[None, 0, 0], lead_time=[1, None, 1])
    book = workbook(tmp_path, items=stock, order_days="fri")
    assert book.sheetnames == ["Preview, do not send", "Target stock, not an order"]
    assert not (tmp_path / "purchase_orders").exists()


def test_any_supplier_name_makes_a_sheet_and_a_file_of_its_own(tmp_path):
    book = workbook(tmp_path, items=items(on_hand=0, supplier=["../order", "ORDER", "=A1" + "é" * 40]), lead_time=2)
    assert book.sheetnames == ["Order", "order 2", "A1" + "é" * 23, "ORDER 3"]
    assert {path.stem for path in (tmp_path / "purchase_orders").iterdir()} == set(book.sheetnames[1:])
    assert book.worksheets[2]["B2"].data_type == "s"


def test_a_long_workbook_is_streamed_with_the_same_cells(tmp_path, monkeypatch):
    table, cells = orders(on_hand=5, lead_time=3, supplier="=Acme", unit_cost=2), []
    for rows in (100, 1):
        monkeypatch.setattr("forecasting.report.sheets.ROWS_HELD", rows)
        write_workbook(tmp_path / "orders.xlsx", table, "shop")
        book = openpyxl.load_workbook(tmp_path / "orders.xlsx")
        cells.append([(cell.value, cell.data_type) for sheet in book for row in sheet for cell in row])
    assert cells[0] == cells[1] and ("=Acme", "s") in cells[1]


def test_rows_that_a_sheet_cannot_hold_go_on_to_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 2)
    book = workbook(tmp_path, on_hand=0, lead_time=2, supplier="Acme")
    assert book.sheetnames == ["Order", "Order #2", "Acme", "Acme #2"]
    assert book["Order #2"]["A2"].value == book["Acme #2"]["A7"].value == "s02"


def test_held_lines_and_unsold_stock_have_sheets_of_their_own(tmp_path):
    stock = pd.concat([items(on_hand=0, min_stock=[0, 0, 90_000]), pd.DataFrame({"unique_id": ["old"], "on_hand": 5})])
    book = workbook(tmp_path, items=stock, lead_time=2)
    listed = {sheet.title: [cell.value for cell in sheet["A"] if str(cell.value)[0] in "so"] for sheet in book}
    sent = ["s00", "s01"]
    assert listed == {
        "Order": sent,
        "Held for review, do not send": ["s02"],
        "No sales": ["old"],
        "Purchase order": sent,
    }
