import numpy as np
import pytest

from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import Replay
from forecasting.inventory.simulator import simulate
from forecasting.inventory.terms import Terms
from tests.support import long_table, panel_of, uniform_terms


def random_case(seed):
    rng = np.random.default_rng(seed)
    size, length = rng.integers(1, 8), rng.integers(1, 40)
    demand = rng.poisson(rng.uniform(0, 9, (size, 1)), (size, length)) * rng.choice([1, 0.37])
    terms = Terms(rng.integers(0, 6, size), rng.integers(1, 5, size), rng.random(size), rng.random(size))
    opening, targets = rng.integers(0, 20, size), rng.integers(0, 40, (size, length))

    def order_up_to(period, on_hand, arrivals):
        return np.maximum(targets[:, period] - on_hand - arrivals.sum(axis=1), 0)

    return demand, opening, terms, targets, simulate(demand, opening, terms, order_up_to)


def one_item(demand, stock, lead_time, review_period, targets):
    on_its_way, rows = [], []
    for period, wanted in enumerate(demand):
        ordered = 0
        if period % review_period == 0:
            ordered = max(targets[period] - stock - sum(quantity for _, quantity in on_its_way), 0)
            on_its_way.append((period + lead_time, ordered))
        received = sum(quantity for due, quantity in on_its_way if due == period)
        on_its_way = [(due, quantity) for due, quantity in on_its_way if due > period]
        sold = min(stock + received, wanted)
        stock += received - sold
        rows.append((ordered, received, sold, wanted - sold, stock))
    return np.array(rows).T


@pytest.mark.parametrize("seed", range(50))
def test_the_simulator_agrees_with_a_plain_loop(seed):
    demand, opening, terms, targets, ledger = random_case(seed)
    for item in range(len(demand)):
        expected = one_item(
            demand[item], opening[item], terms.lead_time[item], terms.review_period[item], targets[item]
        )
        np.testing.assert_allclose([values[item] for values in vars(ledger).values()], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(50))
def test_stock_is_conserved(seed):
    demand, opening, terms, _, ledger = random_case(seed)
    np.testing.assert_allclose(opening[:, None] + (ledger.received - ledger.sold).cumsum(1), ledger.stock, atol=1e-9)
    np.testing.assert_allclose(ledger.sold + ledger.lost, demand)
    arrived = np.arange(demand.shape[1]) + terms.lead_time[:, None] < demand.shape[1]
    np.testing.assert_allclose((ledger.ordered * arrived).sum(1), ledger.received.sum(1))
    assert all((values >= 0).all() for values in vars(ledger).values())
    assert not (ledger.lost * ledger.stock).any()


@pytest.mark.parametrize(
    ("expected_demand", "costs"),
    [
        (10, {"holding_cost": 0, "stockout_cost": 0, "total_cost": 0, "fill_rate": 1}),
        (0, {"holding_cost": 0, "stockout_cost": 210, "total_cost": 210, "fill_rate": 1 / 8}),
    ],
)
def test_costs_count_from_the_first_orders_arrival(expected_demand, costs):
    terms = uniform_terms(1, lead_time=2, review_period=1, stockout_cost=3)
    replay = Replay(panel_of(long_table([10] * 30)), terms, start=20)
    ledger = replay.ledger(Policy(), lambda origin: np.full((3, 1, 128), expected_demand, np.float32))
    assert replay.costs(ledger).summary() == costs


def test_an_empty_shelf_is_not_replayed_as_no_demand_but_a_closed_shop_is():
    table = long_table([4] * 20 + [0, 0, 9, 4], in_stock=[True] * 20 + [False, True, False, True])
    table["open"] = table.index != 21
    assert Replay(panel_of(table), uniform_terms(1, 1, 1), start=20).demand.tolist() == [[4, 0, 9, 4]]
