import json

import openpyxl
import pandas as pd
import pytest

import forecasting
from forecasting.store.publication import write_publication
from forecasting.store.tables import write_csv
from forecasting.store.versions import Versions
from tests.support import embedded, long_table, poisson_table, snapshot


def test_a_version_appears_whole_or_not_at_all(tmp_path):
    versions = Versions(tmp_path / "store")
    with versions.write("first") as folder:
        (folder / "file").write_text("1")
        assert not versions.latest.exists()
    before = snapshot(tmp_path)
    with pytest.raises(OSError, match="disk full"), versions.write("second") as folder:
        (folder / "file").write_text("2")
        raise OSError("disk full")
    assert snapshot(tmp_path) == before
    assert (versions.root.rename(tmp_path / "moved") / "latest" / "file").read_text() == "1"


NAMES = ["000123", "=1+1", "Bánh mì", "</script><img src=x onerror=alert(1)>", "{=A1}", "http://a.example"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    table = poisson_table().replace({f"s{number:02d}": name for number, name in enumerate(NAMES)})
    stock = pd.DataFrame({"unique_id": NAMES[:2], "on_hand": 3, "supplier": "@cmd"})
    folder = tmp_path_factory.mktemp("published")
    write_publication(folder, forecasting.run(table, models="tsb", items=stock, lead_time=2), "shop", {})
    return folder


def test_names_stay_text_in_every_file(published):
    assert set(pd.read_parquet(published / "orders.parquet")["unique_id"]) == set(NAMES)
    for file in ("orders.csv", "forecasts.csv"):
        assert (published / file).read_bytes().startswith(b"\xef\xbb\xbf")
        assert set(pd.read_csv(published / file, dtype=str)["unique_id"]) == {*NAMES, "'=1+1"} - {"=1+1"}
    assert set(pd.read_csv(published / "orders.csv")["supplier"].dropna()) == {"'@cmd"}
    cells = [
        row[0]
        for sheet in openpyxl.load_workbook(published / "orders.xlsx").worksheets[:2]
        for row in sheet.iter_rows(2)
    ]
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in cells} == {(name, "s", None) for name in NAMES}
    page = (published / "report.html").read_text()
    assert "<img src=x" not in page and {item["id"] for item in embedded(page)["items"]} == set(NAMES)


def test_the_workbook_keeps_orders_and_target_stock_apart(published):
    book = openpyxl.load_workbook(published / "orders.xlsx")
    assert [(sheet.title, sheet["B1"].value, sheet.max_row - 1) for sheet in book.worksheets[:2]] == [
        ("Order", "order_quantity", 2),
        ("Target stock, not an order", "target_stock", 4),
    ]


def test_csv_and_parquet_hold_the_same_numbers(published):
    for stem in ("forecasts", "orders"):
        exact = pd.read_parquet(published / f"{stem}.parquet").select_dtypes(["number", "bool"])
        pd.testing.assert_frame_equal(pd.read_csv(published / f"{stem}.csv")[list(exact)], exact, check_dtype=False)


def test_a_shop_that_sold_nothing_still_publishes(tmp_path):
    night = forecasting.run(long_table([[0] * 60] * 2))
    write_publication(tmp_path, night, "shop", {})
    assert not night.forecasts["q95"].any() and not night.orders["order_quantity"].any()
    assert night.metrics["wql"].isna().all()
    assert json.loads((tmp_path / "run.json").read_text())["champion"] == "naive"


def test_a_heading_is_text_in_a_csv_too(tmp_path):
    write_csv(pd.DataFrame({"=1+1": [1], "giá, VND": [2]}), tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").read_text("utf-8") == '\ufeff\'=1+1,"giá, VND"\n1,2\n'
