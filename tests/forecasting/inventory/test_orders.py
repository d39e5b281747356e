import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import forecasting
from forecasting.errors import InputError
from forecasting.inventory.policy import Policy
from forecasting.models.forecast import LEVELS, Forecast
from tests.support import STEADY, items, orders, poisson_table, problem_of, uniform_terms


def test_sales_lost_before_the_arrival_are_not_replaced():
    placed = orders(items=items(on_hand=[0, 50, 500]), lead_time=3, review_period="1w")
    assert placed["order_quantity"].tolist() == [70, 50, 0]
    assert not placed["assumed"].any()
    assert (placed["order_date"] == "2023-04-12").all() and (placed["arrival_date"] == "2023-04-15").all()


def test_open_orders_count_from_the_day_they_are_due():
    coming = items(due=["2023-04-08", "2023-04-16", "2023-06-01"], quantity=50)
    placed = orders(items=items(on_hand=0), open_orders=coming, lead_time=3)
    assert placed["order_quantity"].tolist() == [50, 20, 70]
    assert placed["on_order"].tolist() == [50, 50, 50]


def test_each_item_has_its_own_terms():
    terms = items(on_hand=40, lead_time=["0", "5w", ""], review_period=[5, 2, None], unit_cost=2.5)
    placed = orders(items=terms, lead_time=1)
    assert placed["lead_time"].tolist() == [0, 35, 1]
    assert placed["order_quantity"].tolist() == [10, 20, 40]
    assert placed["value"].tolist() == [25, 50, 100]


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({}, ["target stock"] * 3),
        ({"lead_time": 7}, ["target stock"] * 3),
        ({"items": items(on_hand=5)}, ["top-up to target stock"] * 3),
        ({"items": items(on_hand=[5, None, 5])[:2], "lead_time": 7}, ["order", "target stock", "target stock"]),
    ],
)
def test_without_stock_or_lead_time_it_is_target_stock_and_no_order(settings, kinds):
    placed = orders(**settings)
    assert placed["assumed"].tolist() == [kind != "order" for kind in kinds]
    assert placed["kind"].tolist() == kinds
    assert (placed["target_stock"] == 140).all()
    assert (placed.loc[placed["on_hand"].isna(), "order_quantity"] == 140).all()


@pytest.mark.parametrize(
    ("terms", "quantities"),
    [
        ({}, [70, 50, 10]),
        ({"pack_size": 24}, [72, 48, 24]),
        ({"moq": 60}, [70, 60, 0]),
        ({"moq": 50, "pack_size": 12}, [72, 60, 0]),
        ({"moq": 60, "stockout_cost": 9, "holding_cost": 0.01}, [70, 60, 60]),
        ({"moq": 5_000}, [0, 0, 0]),
        ({"min_stock": 25}, [95, 75, 35]),
        ({"backorders": True}, [100, 50, 10]),
        ({"fill_rate": 0.8}, [56, 36, 0]),
        ({"fill_rate": 0.8, "stockout_cost": 1}, [70, 50, 10]),
        ({"shelf_life": 4}, [40, 40, 40]),
        ({"shelf_life": 4, "moq": 200}, [0, 0, 0]),
        ({"active": False}, [0, 0, 0]),
    ],
)
def test_orders_and_the_backtest_obey_each_term(terms, quantities):
    terms = {"holding_cost": 0.2 / 7, **terms}
    night = forecasting.run(STEADY, models="moving_average", items=items(on_hand=[0, 50, 90], **terms), lead_time=3)
    assert night.orders["order_quantity"].tolist() == quantities
    placed = night.trials[0].ordered[night.trials[0].ordered > 0]
    assert (placed >= terms.get("moq", 0)).all() and not (placed % terms.get("pack_size", 1)).any()
    assert bool(len(placed)) == any(quantities)
    if "active" not in terms:
        assert orders(items=items(on_hand=[0, 50, 90]), lead_time=3, **terms).equals(night.orders)


def test_backorders_owed_are_ordered_too():
    assert orders(items=items(on_hand=-15), backorders=True, lead_time=3)["order_quantity"][0] == 115


def test_backorders_owed_are_ordered_for_a_fill_rate_too_though_nothing_more_will_sell():
    stock = items(on_hand=-5, backorders=True, fill_rate="95%")
    assert forecasting.run(STEADY.assign(y=0), models="tsb", items=stock).orders["order_quantity"].tolist() == [5] * 3


def test_a_supplier_is_one_however_it_is_written():
    assert orders(items=items(supplier=["Acme", "ACME", None]))["supplier"].tolist() == ["", "Acme", "Acme"]
    assert orders(items=items(supplier=[101, 101, None]))["supplier"].tolist() == ["", "101", "101"]


@pytest.mark.parametrize("settings", [{"shelf_life": "3d"}, {"items": items(shelf_life="3d")}])
def test_a_shelf_life_under_a_period_is_refused(settings):
    with pytest.raises(InputError, match="is under a week"):
        problem_of(poisson_table(freq="W-MON"), **settings)


def test_stock_that_will_expire_is_not_counted_on():
    placed = orders(items=items(on_hand=100, shelf_life=[8, 10, 20]), lead_time=1)  # delivered six days ago
    assert placed["order_quantity"].tolist() == [60, 40, 0]


def test_orders_that_are_alike_but_for_their_number_both_count():
    coming = pd.DataFrame({"unique_id": "s00", "due": "2023-04-13", "quantity": 5, "po": [1, 2]})
    assert orders(open_orders=coming)["on_order"].tolist() == [10, 0, 0]


def test_each_line_says_when_it_runs_out_and_whether_that_is_urgent():
    placed = orders(items=items(on_hand=[25, 30, 900], supplier=["b", "b", "A"]), lead_time=3).set_index("unique_id")
    assert placed.index.tolist() == ["s02", "s00", "s01"]
    assert placed["run_out_date"].dt.day.fillna(0).tolist() == [0, 14, 15]
    assert placed["risk_before_arrival"].tolist() == placed["urgent"].tolist() == [0, 1, 0]
    assert placed["overstocked"].tolist() == [True, False, False]
    assert not placed["risk_after_arrival"].any()


def test_the_stated_risks_come_true():
    table, rng = poisson_table(300, 60, rate=20, freq="W-MON"), np.random.default_rng(1)
    placed = forecasting.run(table, models="moving_average", on_hand=45, lead_time=2).orders
    before, after = rng.poisson(40, (50, 300)), rng.poisson(20, (50, 300))
    short_after = after > np.maximum(45 - before, 0) + placed["order_quantity"].to_numpy()
    assert placed["risk_before_arrival"].mean() == pytest.approx(np.mean(before > 45), abs=0.05)
    assert placed["risk_after_arrival"].mean() == pytest.approx(short_after.mean(), abs=0.05)


def test_an_item_missing_from_the_stock_file_is_named():
    notes = problem_of(STEADY, items=items(on_hand=5)[:2]).notes
    assert notes == ["Items with no on_hand figure, given a target stock and no order: 's02'."]


@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
@pytest.mark.parametrize("periods", [1, 4, 14, 90])
def test_the_target_is_a_quantile_of_total_demand_and_not_a_sum_of_quantiles(correlation, periods):
    quantiles = np.tile(norm.ppf(LEVELS, 100, 10).astype("f"), (1, 1, periods, 1))
    forecast = Forecast(np.array([0]), quantiles[..., 0], quantiles, np.array([[False]]))
    terms, policy = uniform_terms(1, periods - 1, 1, holding_cost=0.25), Policy(correlation)
    deviation = 10 * np.sqrt(periods + periods * (periods - 1) * correlation)
    target = policy.target_stock(policy.paths(forecast, 0, terms, 128), terms)[0]
    assert target == pytest.approx(norm.ppf(0.8, 100 * periods, deviation), abs=0.15 * deviation)


@pytest.mark.parametrize("model", ["naive", "seasonal_naive", "moving_average", "tsb", "mlp", "lightgbm"])
def test_an_item_that_stopped_selling_is_not_reordered(model):
    table = poisson_table(length=400, rate=50).drop(range(340, 400))
    stock = pd.DataFrame({"unique_id": ["s00", "s01"], "on_hand": 0})
    quantity = forecasting.run(table, models=model, items=stock, lead_time=7).orders["order_quantity"]
    assert quantity[0] <= 0.02 * quantity[1]


def test_dearer_stockouts_buy_more_stock_and_better_service():
    cheap, dear = (
        forecasting.run(poisson_table(30), models="tsb", holding_cost=0.1, stockout_cost=cost) for cost in (1, 20)
    )
    assert (dear.orders["order_quantity"] > cheap.orders["order_quantity"]).all()
    assert dear.costs["fill_rate"][0] > cheap.costs["fill_rate"][0]
    assert not dear.costs["default_costs"].any()


@pytest.mark.parametrize(("freq", "expected"), [("D", (28, 7, 7)), ("W-MON", (8, 2, 1)), ("MS", (6, 1, 1))])
def test_defaults_follow_the_period(freq, expected):
    terms = problem_of(poisson_table(freq=freq)).resolved_terms()
    assert (terms["horizon"], terms["lead_time"], terms["review_period"]) == expected
    a_year = {"D": 365, "W-MON": 365 / 7, "MS": 12}[freq]
    assert (terms["stockout_cost"], a_year * terms["holding_cost"]) == pytest.approx((1, 0.25))


def test_a_short_horizon_is_extended_and_said_to_be():
    problem = problem_of(poisson_table(freq="W-MON"), horizon=2, lead_time="10d", review_period="2w")
    assert problem.horizon == 4
    assert problem.notes == [
        "A lead time of 10d is taken as 2 weeks.",
        "The horizon is extended to 4 weeks: lead time + review period.",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": items().replace({"s01": "typo", "s02": "x"})}, "row 2.*'typo' matches no item"),
        ({"items": items().replace("s01", "s00")}, "row 2.*'s00' is listed twice"),
        ({"items": items(review_period=0)}, "from 1 up"),
        ({"items": items(lead_time=1.5)}, "not a whole number"),
        ({"items": items(lead_time=10**4)}, "too little history"),
        ({"items": items(pack_size=[6, 0, 6])}, "row 2, column 'pack_size': '0' is not a pack size"),
        ({"items": items(moq=-1)}, "'moq': '-1' is negative"),
        ({"items": items(fill_rate=95)}, "'95' is not a share"),
        ({"items": items(active="maybe")}, "'maybe' is not"),
        ({"items": items(shelf_life=0)}, "from 1 up"),
        ({"pack_size": 0}, "pack_size 0: input should be greater than 0"),
        (
            {"open_orders": items(due="2023-04-20", quantity=3).replace({"s01": "s8", "s02": "s9"})},
            "row 2.*'s8' matches no",
        ),
        ({"open_orders": items(due="2023-04-20", quantity=3).replace("s02", "s00")}, "row 3.*repeats an earlier row"),
        ({"open_orders": items(due="2023-04-20", quantity=-3)}, "'-3' is negative"),
    ],
)
def test_bad_stock_files_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        orders(**settings)
