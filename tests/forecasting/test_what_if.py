import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.settings import WhatIf
from forecasting.store.publication import write_publication
from forecasting.store.versions import Versions
from forecasting.store.what_if import run_what_if
from tests.support import items, poisson_table, snapshot

SALES = poisson_table(3, 200)
TERMS = {"holding_cost": 0.05, "stockout_cost": 2, "as_of": "2023-07-23", "order_days": "Acme=sun,wed"}
TERMS |= {"models": "tsb", "open_orders": items(due="2023-07-25", quantity=6)}
STOCK = items(on_hand=[0, 20, 40], supplier=["Acme", "Bolt", ""], name="x")


@pytest.fixture(scope="module")
def night():
    return forecasting.run(SALES, items=STOCK.assign(lead_time=2), **TERMS)


@pytest.mark.parametrize("changes", [{"lead_time": 1}, {"stockout_cost": 20, "pack_size": 6}, {"shelf_life": 4}])
def test_it_gives_what_a_run_on_those_terms_would(night, changes):
    scenario = night.what_if(**changes)
    rerun = forecasting.run(SALES, items=STOCK, **{"lead_time": 2, **TERMS, **changes})
    assert scenario.orders["order_quantity"].tolist() == rerun.orders["order_quantity"].tolist()
    assert scenario.orders["published_quantity"].tolist() == night.orders["order_quantity"].tolist()
    assert scenario.orders["assumed"].all()
    costs = [*night.costs["total_cost"], *rerun.costs["total_cost"]]
    compared = 3 if "lead_time" in changes else 6  # a run with a shorter one counts more periods
    assert scenario.costs["total_cost"].tolist()[:compared] == pytest.approx(costs[:compared]) and costs[0] != costs[3]


def test_a_slower_supplier_does_not_look_cheaper():
    night = forecasting.run(poisson_table(30, 300), models="tsb", lead_time=2)
    before, after = night.what_if(lead_time=21).costs.query("model == 'tsb'")["total_cost"]
    assert before < after


@pytest.mark.parametrize("given", [{}, {"unit_cost": 2}, {"unit_cost": 2, "price": 3, "shelf_life": 20}])
@pytest.mark.parametrize("changes", [{"stockout_cost": 100}, {"review_period": 3}, {"holding_rate": 2}, {"price": 2.1}])
def test_default_costs_follow_the_new_terms_as_they_would_in_a_run(given, changes):
    orders = forecasting.run(SALES, models="tsb", **given).what_if(**changes).orders
    rerun = forecasting.run(SALES, models="tsb", **given | changes).orders
    assert orders["order_quantity"].tolist() == rerun["order_quantity"].tolist()


def test_an_items_table_changes_its_items_only(night):
    orders = night.what_if(items=items(min_stock=[None, 200, None])).orders
    assert orders.loc[orders["order_quantity"] != orders["published_quantity"], "unique_id"].tolist() == ["s01"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({}, "Nothing is changed"), ({"lead_time": 30}, "--horizon 39"), ({"horizon": 3}, "horizon is not a setting")],
)
def test_what_the_stored_forecasts_cannot_answer_is_refused(night, changes, message):
    with pytest.raises(InputError, match=message):
        night.what_if(**changes)


def test_a_publication_answers_as_its_night_did_and_is_left_alone(night, tmp_path):
    with pytest.raises(InputError, match="nothing is published"):
        run_what_if(WhatIf(home=tmp_path, lead_time=4))
    with Versions(tmp_path / "published" / "shop").write("first") as folder:
        write_publication(folder, night, "shop", {})
    before = snapshot(tmp_path / "published")
    scenario, folder = run_what_if(WhatIf(home=tmp_path, lead_time=4))
    expected = night.what_if(lead_time=4)
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "orders.parquet"), expected.orders)
    pd.testing.assert_frame_equal(scenario.costs, expected.costs)
    assert list(pd.read_excel(folder / "orders.xlsx", None, engine="openpyxl")) == ["Preview, do not send"]
    assert snapshot(tmp_path / "published") == before


def test_a_publication_without_stored_forecasts_says_so(tmp_path):
    with Versions(tmp_path / "published" / "shop").write("first"):
        pass
    with pytest.raises(InputError, match="Run the data set again"):
        run_what_if(WhatIf(home=tmp_path, lead_time=4))
