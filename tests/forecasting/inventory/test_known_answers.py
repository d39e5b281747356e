"""Given the true distribution of demand, the tuned policy costs what the optimal rule does on the same demand."""

import numpy as np
import pytest
from scipy.stats import norm, poisson

from forecasting.inventory.demand import Demand
from forecasting.inventory.replay import Replay
from forecasting.inventory.tuning import error_correlation, tune_policy
from forecasting.models.forecast import LEVELS, Forecast
from tests.support import uniform_terms

ITEMS, TUNED, SCORED, START = 250, 60, 120, 10


def ours_and_rivals(distribution, terms, rival):
    """Both `Costs.summary()`s, over periods after those that tuned the policy."""
    units = distribution.rvs((ITEMS, START + TUNED + SCORED), random_state=0).astype("f")
    demand, origins = Demand(0, units, np.ones(units.shape, bool), START), np.arange(START, units.shape[1])
    shape = (ITEMS, len(origins), 8)
    forecast = Forecast(
        origins,
        np.broadcast_to(np.float32(distribution.mean()), shape),
        np.broadcast_to(distribution.ppf(LEVELS).astype("f"), (*shape, len(LEVELS))),
        np.full(shape[:2], distribution.dist.name == "poisson"),
    )
    past = demand.before(START + TUNED)
    policy = tune_policy(Replay(past, terms, START), forecast, error_correlation(past, forecast, terms))
    replay = Replay(demand, terms, START + TUNED)
    rules = (replay.following(policy, forecast), lambda period, items, stock, terms: rival(stock))
    return [replay.costs(replay.ledger(rule)).summary() for rule in rules]


def cost_ratio(distribution, terms, rival):
    ours, theirs = ours_and_rivals(distribution, terms, rival)
    return ours["total_cost"] / theirs["total_cost"]


def up_to(level):
    return lambda stock: np.maximum(level - stock.on_hand - stock.arrivals.sum(axis=1), 0)


@pytest.mark.parametrize("ratio", [2, 5, 19])
@pytest.mark.parametrize("distribution", [poisson(0.7), poisson(8), norm(100, 20)], ids=["slow", "poisson", "normal"])
def test_with_no_lead_time_it_matches_the_newsvendor(distribution, ratio):
    terms = uniform_terms(ITEMS, 0, 1, holding_cost=1.0, stockout_cost=ratio)
    assert cost_ratio(distribution, terms, up_to(distribution.ppf(ratio / (ratio + 1)))) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("ratio", [2, 5, 19])
@pytest.mark.parametrize(
    ("lead_time", "distribution", "over_cover"),
    [(1, poisson(5), poisson(10)), (3, poisson(1), poisson(4)), (3, norm(100, 20), norm(400, 40))],
    ids=["poisson", "slow", "normal"],
)
def test_with_backorders_it_matches_the_base_stock_formula(lead_time, distribution, over_cover, ratio):
    terms = uniform_terms(ITEMS, lead_time, 1, holding_cost=1.0, stockout_cost=ratio, backorders=True)
    assert cost_ratio(distribution, terms, up_to(over_cover.ppf(ratio / (ratio + 1)))) == pytest.approx(1, abs=0.01)


def test_what_keeps_for_one_period_matches_the_newsvendor_with_waste():
    terms = uniform_terms(ITEMS, 1, 1, stockout_cost=3.0, waste_cost=2.0, shelf_life=1)
    assert cost_ratio(norm(100, 20), terms, lambda stock: np.full(ITEMS, norm.ppf(0.6, 100, 20))) == pytest.approx(
        1, abs=0.01
    )


def optimal_orders(rate, lead_time, ratio, pack_size=1, most=45):
    """Value iteration over the stock after today's delivery and, for a lead time of 2, tomorrow's delivery."""
    stock, demand = np.arange(most)[:, None], np.arange(most)
    chance = poisson.pmf(demand, rate)
    left = np.maximum(stock - demand, 0)
    cost = (left + ratio * np.maximum(demand - stock, 0)) @ chance
    leaves = np.stack([np.bincount(row, chance, most) for row in left])  # [stock, left]
    refilled = np.minimum(stock + demand, most - 1)  # [left, delivery]
    values = np.zeros((most,) * lead_time)
    for _ in range(400):
        by_order = np.tensordot(leaves, values[refilled], 1)[..., ::pack_size]
        best = (by_order.min(axis=-1).T + cost).T
        values = (values + best - best.flat[0]) / 2
    orders = by_order.argmin(axis=-1) * pack_size

    def rule(now):
        state = (now.on_hand + now.arrivals[:, 0], now.arrivals[:, 1])[:lead_time]
        return orders[tuple(np.minimum(part, most - 1).astype(int) for part in state)]

    return rule, best.flat[0]


def test_the_dynamic_programme_gives_zipkins_optimal_costs():
    """Zipkin (2008), "Old and new methods for lost-sales inventory systems": Poisson demand with a mean of 5."""
    costs = [optimal_orders(5, lead_time, ratio)[1] for lead_time in (1, 2) for ratio in (4, 19)]
    assert costs == pytest.approx([4.04, 6.68, 4.40, 7.66], abs=0.01)


@pytest.mark.parametrize("ratio", [2, 5, 19])
@pytest.mark.parametrize(("rate", "lead_time"), [(5, 1), (5, 2), (1, 2)])
def test_with_lost_sales_it_is_within_2_percent_of_the_optimum(rate, lead_time, ratio):
    terms = uniform_terms(ITEMS, lead_time, 1, holding_cost=1.0, stockout_cost=ratio)
    assert 0.995 < cost_ratio(poisson(rate), terms, optimal_orders(rate, lead_time, ratio)[0]) < 1.02


@pytest.mark.parametrize(("rate", "pack_size"), [(5, 4), (5, 12), (3, 20), (0.2, 12)])
def test_in_packs_it_stays_near_the_optimum(rate, pack_size):
    terms = uniform_terms(ITEMS, 1, 1, holding_cost=1.0, stockout_cost=5.0, pack_size=float(pack_size))
    assert 0.99 < cost_ratio(poisson(rate), terms, optimal_orders(rate, 1, 5, pack_size)[0]) < 1.04


@pytest.mark.parametrize("backorders", [False, True])
@pytest.mark.parametrize("target", [0.9, 0.98])
def test_a_target_fill_rate_is_met_with_little_to_spare(target, backorders):
    terms = uniform_terms(ITEMS, 2, 1, fill_rate=target, priced=False, backorders=backorders)
    ours, _ = ours_and_rivals(norm(100, 25), terms, up_to(0))
    assert target - 0.002 <= ours["fill_rate"] <= target + 0.4 * (1 - target)
