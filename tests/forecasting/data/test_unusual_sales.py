"""Bulk sales and closures."""

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.outliers import without_outliers
from tests.support import long_table, new_model, panel_of, problem_of, with_kin


def sales(size=3, length=200, rate=5):
    return np.random.default_rng(0).poisson(rate, (size, length)).astype(float)


@pytest.mark.parametrize("model", ["naive", "seasonal_naive", "moving_average", "tsb", "mlp", "lightgbm"])
@pytest.mark.parametrize("day", [-1, -9])
def test_one_bulk_sale_drives_no_model_and_is_named_in_the_reason(model, day):
    sold = sales(length=90)
    sold[0, day] = 500
    order = forecasting.run(long_table(sold), models=model, on_hand=35, lead_time=7).orders.iloc[0]
    assert order["order_quantity"] < (130 if "naive" in model else 70) and order["kind"] == "order"
    assert order["flagged"] and "A bulk sale is discounted: 500 on 2023-0" in order["reason"]


@pytest.mark.parametrize(
    ("freq", "length", "bulk"),
    [
        ("D", 90, {-60: 500, -3: 300}),
        ("D", 90, {-12: 200, -3: 500}),
        ("D", 90, {-4: 250, -3: 250}),
        ("MS", 40, {-20: 900, -2: 700}),
    ],
)
def test_nor_do_two(freq, length, bulk):
    sold = sales(length=length)
    sold[0, list(bulk)] = list(bulk.values())
    expected = forecasting.run(long_table(sold, freq, "2020-01-01"), models="tsb").orders["expected_demand"]
    assert expected[0] < 1.5 * expected[1]


def test_an_item_that_sold_once_long_ago_is_not_stocked_for_it():
    sold = sales(6, 90)
    sold[0] = np.r_[[np.nan] * 55, 2_600, [0] * 34]
    placed = forecasting.run(long_table(sold).dropna(), models="moving_average,tsb", on_hand=100, lead_time=7).orders
    assert placed["order_quantity"][0] == 0


def test_what_is_in_an_items_nature_is_kept():
    rng, sold = np.random.default_rng(1), sales(8, 800)
    sold[0] = (rng.random(800) < 0.1) * np.ceil(rng.lognormal(2, 1.5, 800))  # lumpy
    sold[1, 10::30] = 500  # a monthly customer
    sold[2, [50, 414, 778]] = 200  # one day a year
    sold[3, -2:] = 300  # a new level
    sold[4, :-1], sold[4, -1] = np.nan, 900  # a launch
    sold[5] = np.r_[[0, 0, 1] * 266, 0, 6]
    panel = with_kin(panel_of(long_table(sold).dropna()))
    np.testing.assert_array_equal(without_outliers(panel).sales, panel.sales)


def test_a_busy_day_for_all_and_a_promotion_are_kept():
    sold, promo = sales(20, 228, 20), np.zeros((20, 228))
    sold[:, 100], sold[0, 150], promo[0, 150] = 150, 150, 1
    table = long_table(sold, promo=promo)
    is_past = table["ds"] < "2023-07-21"
    panel = problem_of(table[is_past], table[~is_past].drop(columns="y")).panel
    np.testing.assert_array_equal(without_outliers(panel).sales, panel.sales)


@pytest.mark.parametrize("name", ["moving_average", "lstm", "ensemble"])
def test_further_bulk_sales_do_not_change_the_forecasts_from_before_them(name):
    once = sales()
    once[0, 160] = 400
    twice = once.copy()
    twice[0, [170, 172]] = 400
    ours, theirs = (with_kin(panel_of(long_table(sold))) for sold in (once, twice))
    model, origins = new_model(name, ours.before(150), 14, 7), np.array([154, 161, 168, 175])
    model.fit(ours.before(150), 14)
    first, second = (model.predict(panel, origins).mean for panel in (ours, theirs))
    np.testing.assert_allclose(first[:, :3], second[:, :3], rtol=1e-4)
    assert first[0].max() < 10 and second[0, 3].mean() > 1.2 * first[0, 3].mean()


@pytest.mark.parametrize("model", ["tsb", "mlp"])
@pytest.mark.parametrize("shut", ["south", "everything"])
def test_a_store_that_was_shut_and_is_back_is_forecast_at_its_old_level(model, shut):
    sold = sales(4, 300, 20)
    sold[2 * (shut == "south") :, -45:-3] = 0
    sold[3, -40:-10:4] = 1
    table = long_table(sold)
    table = table.assign(store=np.repeat(["north", "south"], 600), sku=np.tile(np.repeat(["a", "b"], 300), 2))
    table = table[(table["y"] > 0) | (shut == "everything")].drop(columns="unique_id")
    night = forecasting.run(table, models=model)
    sold[2 * (shut == "south") :, -45:-3] = np.nan
    unobserved = forecasting.run(long_table(sold), models=model).orders["expected_demand"]
    assert night.orders["expected_demand"].tolist() == pytest.approx(unobserved.tolist(), rel=0.05)
    assert night.orders["expected_demand"].mean() == pytest.approx(280, rel=0.08)
    assert any(note.startswith("Taken as shut") for note in night.notes)


def test_zeros_that_are_no_closure_stay():
    sold = sales(8, 730, 20)
    sold[:2, -30:] = 0  # gone, as far as anyone knows
    sold[2:4] *= np.arange(730) % 7 < 3  # open three days a week
    sold[4:6] *= np.arange(730) % 365 > 320  # a seasonal product
    sold[6:] = sales(2, 730, 0.1)
    ids = np.repeat([f"{group}_{number}" for group in "abcd" for number in (1, 2)], 730)
    assert not problem_of(long_table(sold).assign(unique_id=pd.array(ids, str))).panel.closed.any()
