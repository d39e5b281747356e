import numpy as np
import pytest

from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Paths, Policy
from forecasting.inventory.replay import Replay
from forecasting.inventory.simulator import Stock, project, simulate
from forecasting.inventory.stakes import weigh
from forecasting.inventory.terms import NEVER
from tests.support import long_table, panel_of, uniform_terms


def random_terms(rng, size):
    return uniform_terms(
        size,
        rng.integers(0, 6, size),
        rng.integers(1, 5, size),
        backorders=rng.random(size) < 0.3,
        shelf_life=np.where(rng.random(size) < 0.5, rng.integers(1, 9, size), NEVER),
        holding_cost=rng.random(size),
        stockout_cost=5 * rng.random(size),
    )


def random_case(seed):
    rng = np.random.default_rng(seed)
    size, length = rng.integers(1, 8), rng.integers(1, 40)
    demand = rng.poisson(rng.uniform(0, 9, (size, 1)), (size, length)) * rng.choice([1, 0.37])
    terms, opening, targets = random_terms(rng, size), rng.integers(0, 20, size), rng.integers(0, 40, (size, length))

    def order_up_to(period, items, stock, terms):
        return np.maximum(targets[items, period] - stock.on_hand - stock.arrivals.sum(axis=1), 0)

    return demand, opening, terms, targets, simulate(demand, opening, terms, terms.reviews(0, length), order_up_to)


def one_item(demand, opening, terms, targets):
    on_its_way, shelf, owed, rows = [(0, opening)], [], 0, []

    def take(wanted):
        taken = 0
        for batch in shelf:
            part = min(batch["units"], wanted - taken)
            batch["units"] -= part
            taken += part
        return taken

    for period, wanted in enumerate(demand):
        ordered = 0
        if period % terms.review_period == 0:
            position = sum(batch["units"] for batch in shelf) - owed + sum(units for _, units in on_its_way)
            ordered = max(targets[period] - position, 0)
            on_its_way.append((period + terms.lead_time, ordered))
        received = sum(units for due, units in on_its_way if due == period)
        on_its_way = [(due, units) for due, units in on_its_way if due > period]
        shelf.append({"units": received, "last": period + terms.shelf_life - 1})
        owed -= take(owed)
        sold = take(wanted)
        owed += (wanted - sold) * terms.backorders
        wasted = sum(batch["units"] for batch in shelf if batch["last"] == period)
        shelf = [batch for batch in shelf if batch["last"] > period]
        short = owed if terms.backorders else wanted - sold
        rows.append((ordered, received, sold, short, wasted, sum(batch["units"] for batch in shelf)))
    return np.array(rows).T


@pytest.mark.parametrize("seed", range(50))
def test_the_simulator_agrees_with_a_plain_loop(seed):
    demand, opening, terms, targets, ledger = random_case(seed)
    for item in range(len(demand)):
        expected = one_item(demand[item], opening[item], terms.select(item), targets[item])
        np.testing.assert_allclose([values[item] for values in vars(ledger).values()], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(50))
def test_stock_is_conserved(seed):
    demand, opening, terms, _, ledger = random_case(seed)
    served = np.where(terms.backorders[:, None], demand.cumsum(1) - ledger.short, ledger.sold.cumsum(1))
    np.testing.assert_allclose((ledger.received - ledger.wasted).cumsum(1) - served, ledger.stock, atol=1e-9)
    arrived = np.arange(demand.shape[1]) + terms.lead_time[:, None] < demand.shape[1]
    np.testing.assert_allclose(opening + (ledger.ordered * arrived).sum(1), ledger.received.sum(1))
    assert all((values >= 0).all() for values in vars(ledger).values())
    assert not (ledger.short * ledger.stock).any()


@pytest.mark.parametrize("seed", range(20))
def test_a_projection_along_the_real_demand_is_the_simulators_shelf(seed):
    demand, _, terms, _, ledger = random_case(seed)
    stock = Stock(np.zeros(len(demand)), ledger.received[:, :0], ledger.received)
    levels = project(demand.T[..., None].astype("f"), stock, terms, np.where(terms.backorders, 0, NEVER))
    np.testing.assert_allclose(levels[..., 0].T, ledger.stock + ledger.wasted - ledger.short, atol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_no_other_quantity_is_expected_to_cost_less(seed):
    rng = np.random.default_rng(seed)
    terms, paths = random_terms(rng, 6), rng.poisson(3, (40, 6, 16)).astype("f")
    stock = Stock(rng.integers(0, 9, 6), np.full((6, 1), 9), rng.poisson(0.5, (6, 12)) * 4)
    stakes = weigh(paths, stock, terms, 0.7, terms.lead_time * ~terms.backorders)
    least = np.min([stakes.costs(np.full(6, quantity)).sum(axis=0) for quantity in range(60)], axis=0)
    np.testing.assert_allclose(stakes.costs(stakes.cheapest()).sum(axis=0), least, atol=1e-4)

    together = Policy(discount=0.7).order(Paths(paths, np.ones(6, bool)), stock, terms)
    for item in ([at] for at in range(6)):
        alone = Policy(discount=0.7).order(Paths(paths[:, item], [True]), stock.select(item), terms.select(item))
        assert alone == together[item]


def test_order_days_set_the_time_to_the_next_review():
    days = np.array([[1, 0, 0, 1, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0], [0] * 7], bool)
    assert uniform_terms(3, 1, [7, 14, 4], order_days=days).reviews(7, 21).tolist() == [
        [3, 0, 0, 4, 0, 0, 0, 3, 0, 0, 4, 0, 0, 0],
        [0, 0, 14, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [4, 0, 0, 0, 4, 0, 0, 0, 4, 0, 0, 0, 4, 0],
    ]


def replay_of(table, terms, start=20):
    return Replay(Demand.of(panel_of(table), start), terms, start)


@pytest.mark.parametrize(("quantity", "holding", "stockout", "fill_rate"), [(10, 16, 0, 1), (0, 0, 210, 1 / 8)])
def test_costs_count_from_the_first_orders_arrival(quantity, holding, stockout, fill_rate):
    replay = replay_of(long_table([10] * 30), uniform_terms(1, lead_time=2, review_period=1, stockout_cost=3))
    costs = replay.costs(replay.ledger(lambda *_: np.array([quantity]))).summary()
    expected = {"holding_cost": holding, "stockout_cost": stockout, "total_cost": holding + stockout}
    assert costs == pytest.approx({**expected, "fill_rate": fill_rate, "waste_cost": 0, "average_stock": quantity})


def test_an_empty_shelf_is_not_replayed_as_no_demand_but_a_closed_shop_is():
    table = long_table([4] * 20 + [0, 0, 9, 4], in_stock=[True] * 20 + [False, True, False, True])
    table["open"] = table.index != 21
    assert replay_of(table, uniform_terms(1, 1, 1)).demand.tolist() == [[4, 0, 9, 4]]


def test_usual_practice_is_the_moving_average_plus_the_textbooks_safety_stock():
    history = np.tile([80.5, 120.5], 20)
    replay = replay_of(long_table(history), uniform_terms(1, 3, 1, holding_cost=1.0, stockout_cost=19.0), start=30)
    first_order = replay.ledger(replay.usual_practice()).ordered[0, 0]
    assert first_order + replay.opening_stock[0] == pytest.approx(402 + 1.645 * history[:28].std(ddof=1) * 2, abs=0.1)


def test_perfect_foresight_neither_holds_nor_loses_when_it_can_order_every_period():
    demand = np.r_[[0] * 22, np.random.default_rng(0).poisson(6, 30)]
    costs = replay_of(long_table(demand), uniform_terms(1, 1, 1)).references()
    assert costs["perfect_foresight"].summary()["total_cost"] == 0 < costs["usual_practice"].summary()["total_cost"]
