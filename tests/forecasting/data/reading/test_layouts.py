import re
import shlex

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from tests.support import STEADY, cut_future, poisson_table, problem_of, rows_of

DAYS = ["2024-01-13", "2024-01-13", "2024-01-14", "2024-01-14"]
ITEMS, UNITS = ["a", "b", "a", "b"], [1, 2, 3, 4]
EXPECTED = [("a", DAYS[0], 1), ("a", DAYS[2], 3), ("b", DAYS[0], 2), ("b", DAYS[2], 4)]


def inspect(settings=None, **columns):
    return forecasting.inspect(pd.DataFrame(columns), **(settings or {}))


@pytest.mark.parametrize(
    "columns",
    [
        {"DATE": DAYS, "Product": ITEMS, "Units": UNITS},
        {"whenever": DAYS, "StockCode": ITEMS, "Description": "x", "Qty Sold": UNITS, "UnitPrice": 2.5},
        {"id": [1, 2, 3, 4], "day": DAYS, "item_id": ITEMS, "item_name": "x", "sales": UNITS, "revenue": 9},
        {"Ngày": DAYS, "Mã hàng": ITEMS, "Số lượng": UNITS},
        {"date": DAYS, "ship_date": "2024-02-01", "sku": ITEMS, "qty": UNITS, "qty_returned": 0, "sales": "$5.00"},
        {"year": 2024, "month": 1, "day": [13, 13, 14, 14], "sku": ITEMS, "qty": UNITS},
        {"date": DAYS[::2], "a": [1, 3], "b": [2, 4]},
        {"": DAYS[::2], "a": [1, 3], "b": [2, 4], "Total": [3, 7]},
        {"sku": ["a", "b", "Total"], "name": "x", DAYS[0]: [1, 2, 3], DAYS[2]: [3, 4, 7], "Total": [4, 6, 10]},
        {"date": DAYS, "sku": ITEMS, "Units": "kg", "Qty": UNITS},
        {"date": [*DAYS, DAYS[0]], "sku": [*ITEMS, "-"], "name": [*ITEMS, "Total"], "qty": [*UNITS, 10]},
        {"sku": ["a", "b", "All Total", "Overall Result"], DAYS[0]: [1, 2, 3, 3], DAYS[2]: [3, 4, 7, 7]},
        {"Row Labels": ["a", "b"], "13 Jan 2024": [1, 2], "14 Jan 2024": [3, 4]},
    ],
)
def test_usual_layouts_need_no_flag(columns):
    assert rows_of(inspect(**columns)) == EXPECTED


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"order_date": DAYS, "ship_date": "2024-02-01", "sku": ITEMS, "qty": UNITS}, "'order_date' or 'ship_date'"),
        ({"date": DAYS, "sku": ITEMS, "product": "x", "qty": UNITS}, "'sku' or 'product'"),
        ({"date": DAYS, "sku": ITEMS, "qty": UNITS, "units": 9}, "'qty' or 'units'"),
        ({"date": DAYS, "sku": ITEMS, "revenue": UNITS}, "looks like money"),
        ({"date": DAYS, "sku": ITEMS, "sales": ["$1", "$2", "$3", "$4"]}, "looks like money"),
        ({"date": DAYS, "sku": ITEMS, "how many": UNITS}, "It could be 'how many'"),
        ({"date": DAYS, "sku": ITEMS, "Net items": UNITS, "Inventory Quantity": 99}, "It could be 'Net items'"),
        ({"date": DAYS, "sku": ITEMS, "Net sales": UNITS}, "looks like money"),
        ({"date": DAYS, "flavour, size": ITEMS, "qty": UNITS}, "no column has a usual name for an item"),
        ({"date": DAYS[::2], "a": [1, 3], "b": [2, 4], "year": 2024, "note": "x"}, "which columns are products"),
    ],
)
def test_a_refusal_prints_the_flag_that_settles_it(columns, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        inspect(**columns)
    flag, value = shlex.split(re.search(r"Settle it with (--\S+ ('.*?'|\S+))", str(refusal.value))[1])
    assert rows_of(inspect({flag[2:].replace("-", "_"): value}, **columns)) == EXPECTED


def test_a_long_file_with_numeric_ids_is_not_taken_for_products():
    with pytest.raises(InputError, match="a date has several rows"):
        inspect(date=DAYS, thing=[7, 8, 7, 8], many=UNITS)


def test_a_store_joins_the_id_and_a_size_is_asked_about():
    assert list(inspect(date=DAYS, Store=[1, 1, 2, 2], sku=ITEMS, qty=UNITS).panel.ids) == ["1_a", "1_b", "2_a", "2_b"]
    with pytest.raises(InputError, match="--id-columns sku,size to keep them apart, or --id-columns sku to sum"):
        inspect(date=DAYS, sku=ITEMS, size=["S", "S", "M", "M"], qty=UNITS)
    with pytest.raises(InputError, match="same id as another item"):
        inspect(date=DAYS[:2], store=["a_b", "a"], sku=["c", "b_c"], qty=1)
    assert rows_of(inspect({"id_columns": "none"}, date=DAYS, sku=ITEMS, qty=UNITS))[0] == ("sales", DAYS[0], 3)


def test_subtotals_at_two_levels_are_left_out():
    rows = [(1, "a", 5), (1, "b", 3), (1, "Total", 8), (2, "a", 4), (2, "Total", 4), ("Total", "Total", 12)]
    table = pd.DataFrame(rows, columns=["store", "sku", "qty"]).assign(date=DAYS[0])[["date", "sku", "store", "qty"]]
    assert list(forecasting.inspect(table).panel.ids) == ["1_a", "1_b", "2_a"]


def test_identical_lines_are_separate_sales_of_one_unit():
    lines = {"time": [f"{DAYS[0]} 09:00"] * 9, "product": "tea", "receipt": 1}
    assert rows_of(inspect(**lines, money=2.5)) == [("tea", DAYS[0], 9)]
    of_any_size = [2.5, 2.5, 2.5, 5, 5, 7.5, 10, 25, 2.5]
    with pytest.raises(InputError, match=r"looks like money.*--count-lines"):
        inspect(**lines, money=of_any_size)
    assert rows_of(inspect({"count_lines": True}, **lines, money=of_any_size)) == [("tea", DAYS[0], 9)]


def test_blank_cells_are_no_sales_in_a_pivot_table_and_unknown_beside_zeros():
    days = pd.date_range("2024-01-01", periods=5)
    pivot = {"date": days, "a": [1, None, 2, None, 1], "b": [None, 4, 4, 4, 4]}
    np.testing.assert_array_equal(inspect(**pivot).panel.y, [[1, 0, 2, 0, 1], [np.nan, 4, 4, 4, 4]])
    for sales in (inspect(**pivot, c=[0, 0, 0, 1, 1]), inspect({"blanks": "unknown"}, **pivot)):
        np.testing.assert_array_equal(sales.panel.y[0], [1, np.nan, 2, np.nan, 1])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sku": ["a", "b"], DAYS[0]: [1, 2], DAYS[2]: [3, "lots"]}, "row 2, column '2024-01-14': 'lots'"),
        ({"time": ["2024-01-13 09:00"] * 2, "sku": "a", "Qty sold": "3 pcs"}, "'3 pcs' is not a number"),
        ({"sku": ["a", "a"], "measure": ["sold", "stock"], DAYS[0]: 1, DAYS[2]: 1}, "row 2.*has a second row"),
        ({"sku": ["a"], DAYS[0]: 1, "2024-01-41": 1, DAYS[2]: 1}, "heading '2024-01-41' is not a date"),
        ({"sku": ["a"], "Jan 2024": 1, "Feb 2024": 1, "Mrch 2024": 1}, "heading 'Mrch 2024' is not a date"),
        ({"sku": ["Fruit", "a", "b", "Grand Total"], DAYS[0]: [3, 1, 2, 3], DAYS[2]: [3, 1, 2, 3]}, "any subtotals"),
        ({"date": DAYS, "store": 1, "flavour": ITEMS, "qty": UNITS}, "--id-columns store,flavour or sum the lines"),
        ({"date": DAYS[::2], "weekday": "x", "Nuggets 6 pcs": 1, "Fries": 2}, "which columns are products"),
        ({"sku": ["a"], DAYS[0]: 1, "13 Jan 2024": 1}, "heading '13 Jan 2024' is there twice"),
        ({"date": pd.date_range(DAYS[0], periods=3), "a": [1, 2, 3], "b": [2, "x", 3]}, "row 2, column 'b': 'x'"),
    ],
)
def test_a_fault_is_pointed_at(columns, message):
    with pytest.raises(InputError, match=message):
        inspect(**columns)


def test_the_other_files_go_through_the_same_reader(tmp_path):
    table = poisson_table(4, promo=np.arange(140) % 5 == 0).replace(
        {"s00": "1_a", "s01": "1_b", "s02": "2_a", "s03": "2_b"}
    )
    history, future = cut_future(table, 28, "promo")

    def export(name, rows, **titles):
        rows = rows.assign(Shop=rows["unique_id"].str[0], Thing=rows["unique_id"].str[2]).drop(columns="unique_id")
        text = rows.rename(columns=titles).to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
        (tmp_path / name).write_bytes(f"Café report\n\n{text}".encode("cp1252"))
        return tmp_path / name

    items = pd.DataFrame({"unique_id": ["1_a", "2_b"], "on_hand": [5.5, 7], "lead_time": ["14d", "3d"]})
    orders = pd.DataFrame({"unique_id": ["1_b"], "due": pd.to_datetime(["2023-04-28"]), "quantity": [12.0]})
    clean = problem_of(history, future, items, orders)
    messy = problem_of(
        export("sales.csv", history, ds="Datum", y="Menge"),
        export("future.csv", future, ds="Tag"),
        export("items.csv", items.assign(lead_time=[14, 3]), on_hand="Stock on hand", lead_time="Lead time (days)"),
        export("orders.csv", orders, due="ETA", quantity="Qty"),
        id_columns="Shop,Thing",
    )
    assert messy.fingerprint == clean.fingerprint
    pd.testing.assert_frame_equal(messy.inventory.given, clean.inventory.given)
    pd.testing.assert_frame_equal(messy.inventory.open_orders, clean.inventory.open_orders)


def test_a_stock_lists_total_row_is_no_item():
    problem = problem_of(STEADY, items=pd.DataFrame({"SKU": ["s00", "s01", "Total"], "On hand": [1, 2, 3]}))
    assert problem.inventory.given["on_hand"].tolist()[:2] == [1, 2]
    assert "Left out as a total: the items table, row 3." in problem.notes
