import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.evaluation.significance import interval_of_sum
from forecasting.inventory.demand import Demand
from forecasting.inventory.replay import Replay
from forecasting.inventory.tuning import error_correlation, tune_policy
from forecasting.models.registry import create_model
from tests.support import long_table, panel_of, poisson_table, uniform_terms

SALES = poisson_table(30, 200)
ITEMS = pd.DataFrame({"unique_id": SALES["unique_id"].unique(), "aisle": ["a", "b", "c"] * 10, "on_hand": 20})


@pytest.fixture(scope="module")
def night():
    return forecasting.run(SALES, models="tsb,naive", items=ITEMS, lead_time=3, shelf_life=9, stockout_cost=2)


def test_the_items_costs_add_up_to_each_row(night):
    costs = night.costs.set_index("model")
    assert costs["reference"].to_dict() == {"tsb": 0, "naive": 0, "usual_practice": 1, "perfect_foresight": 1}
    summed = ["holding_cost", "stockout_cost", "waste_cost", "total_cost", "average_stock"]
    pd.testing.assert_frame_equal(night.item_costs.groupby("model", sort=False)[summed].sum(), costs[summed], atol=0.01)
    np.testing.assert_allclose(costs[summed[:3]].sum(axis=1), costs["total_cost"])
    np.testing.assert_allclose(costs["total_cost"] + costs["saving"], costs["total_cost"]["usual_practice"])
    assert costs["total_cost"].idxmin() == "perfect_foresight"
    assert costs["waste_cost"]["naive"] > 0 > costs["saving_high"]["naive"]


def test_the_interval_holds_the_true_saving_19_times_in_20():
    savings = np.random.default_rng(0).normal(2, 5, (2_000, 25))
    held = [abs(saving.sum() - 2 * 25) <= interval_of_sum(saving) for saving in savings]
    assert np.mean(held) == pytest.approx(0.95, abs=0.015)


def test_along_the_curve_more_stock_buys_more_service(night):
    assert night.service_curve["model"].unique().tolist() == ["tsb", "usual_practice"]
    for name, curve in night.service_curve.groupby("model"):
        assert curve["average_stock"].is_monotonic_increasing and curve["fill_rate"].is_monotonic_increasing
        as_tested = night.costs.set_index("model")["total_cost"][name]
        assert curve.loc[curve["stockout_weight"] == 1, "total_cost"].item() == pytest.approx(as_tested)


def test_forecasts_are_summed_by_attribute(night):
    totals = night.forecast_totals.set_index(["attribute", "value", "ds"])["mean"]
    by_aisle = night.forecasts.merge(ITEMS).groupby(["aisle", "ds"])["mean"].sum()
    np.testing.assert_allclose(totals["aisle"], by_aisle, rtol=1e-4)
    np.testing.assert_allclose(totals["all"], by_aisle.groupby("ds").sum(), rtol=1e-4)


def test_total_demand_has_the_spread_of_a_sum(night):
    totals = night.demand_totals.groupby("span")[["mean", "q10", "q90"]].mean()
    for span, days in {"lead time": 3, "review period": 7, "lead time + review period": 10}.items():
        mean, low, high = totals.loc[span]
        assert mean == pytest.approx(8 * days, rel=0.06)
        assert 0.95 < (high - low) / (2.56 * np.sqrt(8 * days)) < 1.4  # the level is estimated, which adds to it
    assert not (night.demand_totals.filter(regex="^q") % 1).any(axis=None)


def rehearsed(values, terms):
    panel = panel_of(long_table(values, "W-MON"))
    model = create_model("moving_average", 8)
    model.update(panel.before(30))
    return Replay(Demand.of(panel, 30), terms, 30), model.predict(panel, np.arange(30, panel.length))


@pytest.mark.parametrize(("drift", "low", "high"), [(0, 0, 0.12), (8, 0.4, 0.9)])
def test_errors_that_persist_are_found_to_be_correlated(drift, low, high):
    rng = np.random.default_rng(0)
    values = 500 + rng.normal(0, 10, (60, 90)) + rng.normal(0, drift, (60, 90)).cumsum(axis=1)
    replay, forecast = rehearsed(values, uniform_terms(60, 2, 1))
    assert low <= error_correlation(replay.past, forecast, replay.terms) <= high


def test_one_odd_season_does_not_set_the_policy_but_a_lasting_trend_does():
    def tuned(rate):
        replay, forecast = rehearsed(np.random.default_rng(0).poisson(rate, (150, 85)), uniform_terms(150, 2, 1))
        return tune_policy(replay, forecast, 0.1).discount

    weeks = np.arange(85)
    steady, late_rush, fading = (
        tuned(3),
        tuned(np.where(weeks > 75, 3 * 1.3 ** (weeks - 75), 3)),
        tuned(12 * 0.96**weeks),
    )
    assert late_rush == steady < fading
