import re

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.demo import demo_sales
from forecasting.evaluation.metrics import calibration
from forecasting.models.forecast import LEVELS, Forecast
from forecasting.models.registry import FORECASTERS
from forecasting.report import page as report
from forecasting.report.figures.palette import LOOKS
from forecasting.report.listing import supplier_totals
from forecasting.report.wording import supplier_table
from tests.support import STEADY, embedded, items, long_table, orders, poisson_table


def page(**settings):
    night = forecasting.run(demo_sales(), models="tsb,seasonal_naive", **settings)
    return night, night.report("demo")


def test_default_costs_are_called_so_and_given_ones_are_not():
    night, html = page()
    assert "Inventory cost at default costs" in html and "Cost (default costs)" in html
    assert all(f"<td>{total:,.2f}</td>" in html for total in night.costs["total_cost"])
    assert "as much as a lost sale; holding costs 25% of the unit a year" in page(stockout_cost=4)[1]
    assert "default costs" not in page(stockout_cost=4, holding_cost=0.1)[1].lower()


def test_what_is_assumed_is_said_at_the_top_and_only_then():
    def answer(**settings):
        return re.search(r'<section id="answer">.*?</section>', page(**settings)[1], re.DOTALL)[0]

    assert all(text in answer() for text in ("No stock figures", "No lead time", "Default costs", "not an order"))
    told = answer(on_hand=50, lead_time=3, review_period=7, holding_cost=0.1, stockout_cost=2)
    assert "Assumed" not in told and "To order" in told


def test_the_reason_for_a_quantity_adds_up_and_matches_the_projection():
    stock = items(on_hand=[30, 100, 900], unit_cost=2.0, pack_size=[1, 25, 1])
    night = forecasting.run(STEADY, models="moving_average", items=stock, lead_time=5, stockout_cost=3)
    short, packed, idle = ({one["id"]: one for one in embedded(night.report())["items"]}[f"s0{n}"] for n in range(3))
    assert re.fullmatch(
        r"Order 7\d\. Expect a demand of 120 up to 2023-04-23.* 30 on hand\. About 20 of the demand will be missed"
        r".* leaves 70 to cover.*",
        short["why"],
    )
    assert short["projection"]["mean"][:7] == pytest.approx([30, 20, 10, 0, 0, 70, 60], abs=2)
    assert "Order 25." in packed["why"] and "leaves 20 to cover, and 5 more" in packed["why"]
    assert idle["why"].startswith("Order nothing.")
    orders = night.orders
    assert orders["expected_shortfall"].tolist() == pytest.approx([20, 0, 0], abs=0.3)
    stakes = [2 * orders["order_quantity"][0] + 3 * 20, 2 * 25, 2 * (900 - orders["target_stock"][2])]
    assert orders["at_stake"].tolist() == pytest.approx(stakes, abs=1)


def test_the_reason_counts_no_stock_that_expires_or_comes_too_late():
    stock = items(on_hand=[60, 30, None], shelf_life=[2, None, None])
    late = pd.DataFrame({"unique_id": ["s01"], "due": ["2023-06-30"], "quantity": [500]})
    night = forecasting.run(STEADY, models="moving_average", items=stock, open_orders=late, lead_time=3)
    html = night.report()
    why = {one["id"]: one["why"] for one in embedded(html)["items"]}
    assert "About 50 of that stock will expire" in why["s00"] and "covers the expected" not in why["s00"]
    assert "Open orders of 500 come too late" in why["s01"] and "leaves 70 to cover" in why["s01"]
    assert list(why)[-1] == "s02" and "1 item as target stock" in html and "unknown for 1 item" in html


def test_the_shelf_and_the_cost_over_time_are_those_that_were_costed():
    night = forecasting.run(poisson_table(), models="tsb", holding_cost=0.5, stockout_cost=2)
    data, costs = embedded(night.report()), night.item_costs.query("model == 'tsb'").set_index("unique_id")
    for item in data["items"]:
        counted = slice(item["shelf"]["uncounted"], None)
        shown = 0.5 * sum(item["shelf"]["stock"][counted]), 2 * sum(item["shelf"]["short"][counted])
        assert shown == tuple(costs.loc[item["id"], ["holding_cost", "stockout_cost"]])
    assert [line["y"][-1] for line in data["figures"]["cost_over_time"]["data"]] == night.costs["total_cost"].tolist()


def test_an_item_whose_backtest_was_not_kept_shows_the_same_one(monkeypatch):
    def dossiers():
        return embedded(forecasting.run(poisson_table(), models="tsb,naive").report())["items"]

    whole = {item["id"]: item["backtest"] for item in dossiers()}
    monkeypatch.setattr("forecasting.evaluation.backtest.KEPT_SERIES", 2)
    assert {item["id"]: item["backtest"] for item in dossiers()} == whole and all(whole.values())


def test_a_large_report_details_the_items_with_most_at_stake_and_says_so(monkeypatch):
    monkeypatch.setattr(report, "MOST_DOSSIERS", 2)
    night = forecasting.run(long_table(np.arange(1, 6)[:, None] * np.ones(100)), models="tsb")
    html = night.report()
    assert [item["id"] for item in embedded(html)["items"]] == ["s04", "s03"]
    assert "items with the most at stake, of 5" in html and embedded(html)["listing"]["size"] == 5


@pytest.mark.parametrize("freq", ["D", "W", "MS"])
def test_every_axis_with_numbers_has_a_title_and_each_model_its_own_look(freq):
    night = forecasting.run(poisson_table(length=90, freq=freq, start="2015-01-01"), models="tsb,rnn")
    figures = embedded(night.report())["figures"]
    assert {"gradients", "train_loss", "boxes", "seasonality", "calibration"} <= figures.keys()
    for name, figure in ((name, figure) for name, figure in figures.items() if figure):
        assert figure["layout"]["xaxis"]["title"]["text"]
        assert figure["layout"]["yaxis"]["title"]["text"] or name in ("cost_by_model", "time_line")
        assert all(line["line"]["color"] == LOOKS["rnn"][0] for line in figure["data"] if line["name"] == "rnn")
    assert len({LOOKS[name] for name in FORECASTERS}) == len(FORECASTERS)


def test_true_quantiles_are_calibrated_even_where_most_outcomes_are_zero():
    rng = np.random.default_rng(0)
    for outcomes in (rng.normal(50, 5, 20_000), rng.gamma(2, 3, 20_000) * (rng.random(20_000) > 0.65)):
        quantiles = np.tile(np.quantile(outcomes, LEVELS), (1, 1, len(outcomes), 1))
        forecast = Forecast(np.zeros(1), quantiles[..., 0], quantiles, np.zeros((1, 1), bool))
        assert calibration(forecast, outcomes[None, None]) == pytest.approx(LEVELS, abs=0.05)
        assert calibration(forecast, 3 * outcomes[None, None] + 1)[5] < 0.1


def test_a_suppliers_value_says_what_it_leaves_out():
    placed = orders(items=items(on_hand=0, supplier="Acme", unit_cost=[2, None, None]), lead_time=3)
    assert supplier_table(supplier_totals(placed))["Value"].item() == "140.00, and 2 lines with no price"
