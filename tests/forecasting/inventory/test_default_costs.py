import numpy as np
import pytest

import forecasting
from forecasting.report import answer, wording
from tests.support import items, long_table, poisson_table, problem_of, real_data


@pytest.mark.parametrize(
    ("given", "stockout", "a_year", "waste"),
    [
        ({}, 1, 0.25, 1),
        ({"unit_cost": 8}, 8, 2, 8),
        ({"price": 10}, 5, 1.25, 5),
        ({"unit_cost": 8, "price": 10}, 2, 2, 8),
        ({"unit_cost": 8, "price": 7}, 8, 2, 8),
        ({"unit_cost": 0}, 1, 0.25, 1),
        ({"unit_cost": 8, "price": 10, "holding_rate": "40%"}, 2, 3.2, 8),
        ({"unit_cost": 8, "price": 10, "stockout_cost": 30, "holding_cost": 1}, 30, 12, 8),
        ({"stockout_cost": 4}, 4, 1, 4),
    ],
)
def test_costs_follow_from_what_is_given(given, stockout, a_year, waste):
    for settings in (given, {"items": items(**given)}):
        terms = problem_of(poisson_table(3, 40, freq="MS", start="2020-01-01"), **settings).inventory.terms
        costs = terms.stockout_cost[0], 12 * terms.holding_cost[0], terms.waste_cost[0]
        assert costs == pytest.approx((stockout, a_year, waste))


@pytest.fixture(scope="module")
def spares():
    rng = np.random.default_rng(0)
    sold = (rng.random((400, 72)) < rng.uniform(0.05, 0.3, (400, 1))) * (
        1 + rng.poisson(rng.uniform(0, 5, (400, 1)), (400, 72))
    )
    return forecasting.run(long_table(sold, "MS", "2015-01-01"), models="mlp", lead_time=4, unit_cost=30, on_hand=0)


def test_with_no_costs_slow_movers_are_served_and_the_saving_says_how_well(spares):
    served = spares.costs["fill_rate"][0]
    assert served >= 0.9
    assert (
        f"{served:.1%}" in wording.saving_sentence(spares) and f"{served:.1%}" in answer.sales_tiles(spares)[2].detail
    )


@pytest.mark.parametrize("target", [0.5, 0.8, 0.95])
def test_a_target_fill_rate_is_met_and_not_far_overshot(spares, target):
    costs = spares.what_if(fill_rate=target).costs.query("scenario == 'what-if' and model == 'mlp'")
    assert -0.02 <= costs["fill_rate"].item() - target <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("export", ["coffee_machine.csv", "online_retail", "raf_spares.xls"])
def test_with_no_costs_real_shops_are_served(export):
    night = forecasting.run(real_data(f"exports/{export}"), models="tsb,moving_average,mlp,ensemble")
    assert night.scores["fill_rate"] >= 0.9
