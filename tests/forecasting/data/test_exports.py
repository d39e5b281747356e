"""Real exports give the figures that are published with them."""

import pandas as pd
import pytest

import forecasting
from forecasting.store.publication import write_publication
from tests.support import real_data

GARDEN = {"value_column": "CutFlowers,PotOwn,PotPurchased,Wholesale,FruitsVegs,Commodity"}
PHARMACY = {"value_column": "M01AB,M01AE,N02BA,N02BE,N05B,N05C,R03,R06"}
EXPORTS = [
    ("french_bakery.csv.zip", {}, (149, "2021-01-02", "2022-09-30", 359_988)),
    ("online_retail", {}, (3_146, "2011-03-01", "2011-05-31", 1_078_245)),
    ("coffee_machine.csv", {}, (8, "2024-03-01", "2024-07-31", 1_133)),
    ("garden_centre.csv", GARDEN, (6, "2016-12-12", "2020-08-31", 785_692.99)),
    ("pharmacy.csv", PHARMACY, (8, "2014-01-02", "2019-10-08", 127_595.5)),
    ("raf_spares.xls", {}, (5_000, "1996-01-01", "2002-12-01", 605_764)),
    ("walmart_weekly.csv.zip", {}, (3_331, "2010-02-05", "2012-10-26", 6_737_307_148.67)),
]
# Only where some items have hardly sold can a line go beyond its history.
MOST_HELD = {"french_bakery.csv.zip": 0.01, "online_retail": 0.03, "raf_spares.xls": 0.12}


@pytest.mark.parametrize(("file", "settings", "figures"), EXPORTS)
def test_an_export_gives_its_figures(file, settings, figures):
    table = forecasting.inspect(real_data(f"exports/{file}"), **settings).clean_table()
    dates = [f"{day:%Y-%m-%d}" for day in table["ds"].agg(["min", "max"])]
    assert (table["unique_id"].nunique(), *dates) == figures[:3]
    assert table["y"].sum() == pytest.approx(figures[3], rel=0, abs=0.01)


def test_the_two_wide_vn2_files_make_the_clean_panel():
    sales = forecasting.inspect(real_data("vn2/sales_wide.csv"), in_stock=real_data("vn2/in_stock_wide.csv"))
    table, clean = sales.clean_table(), pd.read_parquet(real_data("panels/vn2.parquet"))
    assert sales.panel.sales.shape == (599, 157) and table["y"].sum() == 276_648
    clean = clean.astype({"unique_id": str}).sort_values(["unique_id", "ds"], ignore_index=True)
    pd.testing.assert_frame_equal(table, clean[list(table)], check_dtype=False)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "settings", "figures"), EXPORTS)
def test_an_export_runs_through_to_orders(tmp_path, file, settings, figures):
    terms = {"on_hand": 0, "lead_time": 1, "models": "tsb"}
    write_publication(tmp_path, forecasting.run(real_data(f"exports/{file}"), **settings, **terms), "shop", {})
    orders = pd.read_parquet(tmp_path / "orders.parquet")
    assert len(orders) == figures[0] and orders["order_quantity"].sum() > 0
    held = orders["kind"] == "held for review"
    assert orders["assumed"].equals(held) and (orders["kind"][~held] == "order").all()
    assert orders["reason"][held].str.contains("far more than it has ever sold|a single sale|no sales").all()
    assert held.mean() <= MOST_HELD.get(file, 0)
    if file == "online_retail":
        forecasts = pd.read_parquet(tmp_path / "forecasts.parquet")
        assert not forecasts.loc[forecasts["ds"].dt.day_name() == "Saturday", "q95"].any()
