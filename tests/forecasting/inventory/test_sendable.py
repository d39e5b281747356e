"""Absurd quantities never reach a purchase order, and one odd row costs only its own item."""

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.report.purchase_order import purchase_orders
from tests.support import STEADY, cut_future, items, long_table, orders, poisson_table, real_data

MODELS = "tsb,moving_average,mlp,ensemble"
TWELVE = poisson_table(12, 100)
STOCK = pd.DataFrame({"sku": TWELVE["unique_id"].unique(), "on_hand": 5, "pack_size": 2})


def by_item(table, **settings):
    return forecasting.run(table, **{"models": "tsb", "lead_time": 3, **settings}).orders.set_index("unique_id")


def case(name):
    return real_data(name, "cases/ordering")


@pytest.mark.parametrize(
    ("sold", "terms", "reason"),
    [(0, {"min_stock": 5}, "no sales at all"), (1, {"min_stock": 5_000}, "ever sold in 10 days, which is 10")],
)
def test_a_line_that_the_items_sales_do_not_bear_out_is_held(sold, terms, reason):
    table = long_table([[sold] * 100, [10] * 100, [10] * 100])
    placed = by_item(table, items=items(on_hand=0)[1:].merge(items(on_hand=0, **terms)[:1], "outer"))
    assert placed["kind"].tolist() == ["held for review", "order", "order"]
    assert placed["assumed"]["s00"] and reason in placed["reason"]["s00"]
    assert purchase_orders(placed.reset_index(), [])["Purchase order"]["unique_id"].tolist() == ["s01", "s02"]


def test_a_single_large_sale_and_an_unheard_of_backlog_are_held_and_a_thin_margin_is_flagged():
    table = long_table([[np.nan] * 99 + [500], [10] * 100, [10] * 100]).dropna()
    stock = items(on_hand=[0, -99_999, 0], backorders=[False, True, False], price=[None, None, 100.01], unit_cost=100)
    placed = by_item(table, items=stock)
    assert placed["kind"].tolist() == ["held for review", "held for review", "order"]
    assert "a single sale" in placed["reason"]["s00"] and "left to run out" in placed["reason"]["s02"]


def test_a_pack_of_a_slow_mover_is_not_held():
    table = long_table(np.tile(np.arange(100) % 10 == 0, (3, 1)))
    assert by_item(table, on_hand=0, pack_size=24)[["kind", "order_quantity"]].iloc[0].tolist() == ["order", 24]


@pytest.mark.parametrize("lead_time", [0, 3])
def test_an_overdue_order_does_not_make_an_empty_shelf_safe_and_in_time_stops_counting(lead_time):
    coming = items(due=["2023-04-12", "2023-04-10", "2023-03-10"], quantity=500)
    placed = orders(on_hand=0, open_orders=coming, lead_time=lead_time)
    assert placed["urgent"].tolist() == [False, True, True]
    assert placed["order_quantity"].tolist() == [0, 0, 70] and placed["on_order"].tolist() == [500, 500, 0]
    assert "chase them" in placed["reason"][1] and "cancel them" in placed["reason"][2]


@pytest.mark.parametrize("terms", [{}, {"models": "mlp"}, {"fill_rate": 0.98}, {"review_period": 1}])
def test_the_day_after_an_order_comes_to_about_that_days_sales(terms):
    rng = np.random.default_rng(0)
    sold = rng.negative_binomial(0.5, 0.5 / (0.5 + rng.lognormal(2, 1, (60, 1))), (60, 121))
    stock = pd.DataFrame(
        {"unique_id": long_table(sold)["unique_id"].unique(), "on_hand": 8 * sold.mean(axis=1).round()}
    )
    first = by_item(long_table(sold[:, :-1]), items=stock, lead_time=5, **terms)
    coming = first[["order_quantity", "arrival_date"]].set_axis(["quantity", "due"], axis=1).reset_index()
    stock["on_hand"] = (stock["on_hand"] - sold[:, -1]).clip(lower=0)
    second = by_item(long_table(sold), items=stock, open_orders=coming, lead_time=5, **terms)
    assert 0.5 < second["order_quantity"].sum() / sold[:, -1].sum() < 1.5


def test_a_small_open_order_does_not_stand_in_for_a_review():
    assert orders(on_hand=0, open_orders=items(due="2023-04-14", quantity=5), lead_time=3)["order_quantity"][0] == 70


def test_stock_with_no_sales_is_listed_and_a_negative_count_is_zero():
    stock = pd.DataFrame({"sku": ["s00", "old", "s01", "s02", "Total"], "on_hand": [-4, 9, 0, 0, 5], "unit_cost": 2})
    coming = pd.DataFrame({"sku": ["old"], "due": "2023-04-20", "quantity": 6})
    night = forecasting.run(STEADY, models="tsb", items=stock, open_orders=coming, lead_time=3)
    placed = night.orders.set_index("unique_id")
    assert placed["order_quantity"].to_dict() == {"s00": 70, "s01": 70, "s02": 70, "old": 0}
    assert placed.loc["old", ["kind", "on_hand", "on_order", "at_stake"]].tolist() == ["no sales", 9, 6, 30]
    assert placed["flagged"]["s00"] and "negative (-4)" in placed["reason"]["s00"]
    assert "but have no sales: &#39;old&#39;" in night.report()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"items": STOCK.assign(on_hand=["5", "lots", *"5" * 10])}, "row 2, column 'on_hand': 'lots' is not a number"),
        ({"items": STOCK.assign(pack_size=[2, 0, *[2] * 10])}, "row 2, column 'pack_size'"),
        ({"items": STOCK.assign(lead_time=[7, 700, *[7] * 10])}, "'700' is too long"),
        ({"open_orders": STOCK[["sku"]][:3].assign(due=["2023-04-20", "TBC", "2023-04-20"], qty=1)}, "'TBC'"),
        ({"items": pd.concat([STOCK, STOCK[1:2]])}, "row 13, column 'sku': 's01' is listed twice"),
        ({"items": STOCK.replace("s01", "S01")}, "has 'S01', which is not in the sales and may be this item"),
        ({"open_orders": STOCK[["sku"]].assign(due=["2023-04-20", "soon"] + ["2023-04-20"] * 10, qty=1)}, "'soon'"),
        ({"open_orders": STOCK[["sku"]].replace("s01", "S01").assign(due="2023-04-20", qty=1)}, "may be this item"),
    ],
)
def test_an_odd_row_holds_its_own_item_only(files, reason):
    placed = by_item(TWELVE, **{"items": STOCK, **files}).query("kind != 'no sales'")
    assert placed.index[placed["kind"] != "order"].tolist() == ["s01"]
    assert placed["kind"]["s01"] == "held for review" and reason in placed["reason"]["s01"]


def test_a_stock_file_that_has_lost_its_zeros_is_refused_as_such():
    with pytest.raises(InputError, match="have lost their leading zeros"):
        by_item(
            STEADY.replace({"s00": "01", "s01": "02", "s02": "03"}), items=items(on_hand=1).assign(unique_id=[1, 2, 3])
        )


def test_a_first_promotion_is_named_on_the_items_that_it_touches():
    promo = np.zeros((3, 128))
    promo[1, 105:108] = 1
    history, future = cut_future(long_table(np.full((3, 128), 10), promo=promo), 28, "promo")
    placed = by_item(history, future=future, on_hand=0)
    assert placed["flagged"].tolist() == [False, True, False] and "'promo'" in placed["reason"]["s01"]
    assert not by_item(history.assign(promo=history.index % 9 == 0), future=future, on_hand=0)["flagged"].any()


@pytest.mark.slow
def test_the_spares_with_nothing_on_hand_are_ordered_by_the_thousand():
    night = forecasting.run(case("raf_sales.csv"), items=case("raf_items.csv"), models=MODELS)
    assert night.orders.query("kind == 'order'")["order_quantity"].sum() > 2_000 and night.scores["fill_rate"] >= 0.9


@pytest.mark.slow
def test_the_wholesalers_orders_are_ones_that_a_buyer_would_send():
    def night(days, stock, **settings):
        sales = pd.concat(pd.read_csv(case(f"w_{name}.csv"), dtype=str) for name in ("hist", "day23", "week")[:days])
        return by_item(sales, items=case(f"w_{stock}.csv"), models=MODELS, lead_time=None, **settings)

    first = night(1, "stock_dead")
    assert first["order_quantity"]["47556B"] == 0 and "2,600 on 2011-04-18" in first["reason"]["47556B"]
    assert first.index[first["kind"] == "no sales"].tolist() == ["OLD1", "OLD2", "OLD3"]
    assert 0.5 < night(2, "stock2", open_orders=case("w_coming.csv"))["value"].sum() / 5_414 < 1.5
    assert night(3, "stock3", open_orders=case("w_coming.csv"))["urgent"]["22659"]
