"""Setting the policy by simulating the recent past."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from forecasting.evaluation.significance import clearly_dearer
from forecasting.inventory.costs import Costs
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import Replay
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Q10, Q90, Forecast

# Discount and stock-out weight, from the most stock to the least.
LADDER = ((0.0, 1.0), (0.35, 1.0), (0.7, 1.0), (1.0, 1.0), (1.0, 0.7))
TEXTBOOK, USUALLY_BEST = 0, 2
RUNGS = 31  # of allowances above 1
ALLOWANCES = (1.0, 0.92, 0.85, 0.77, 0.7, 0.6, 0.5, 0.4, 0.25)
SAFETIES = (1.15, 1.3, 1.5, 1.75, 2.0, 2.5, 3.0)
PENALTIES = 2.0 ** np.arange(-1, 7, 0.5)  # times the usual stock-out cost
ON_TARGET, OUT_OF_REACH = 0.025, 0.025
WINDOWS = 5
WORTHWHILE = 0.005  # of the cost, for each rung away from the usual one


def tune_policy(replay: Replay, forecast: Forecast, correlation: float) -> Policy:
    policy, terms = Policy(correlation), replay.terms
    if (terms.priced & terms.active).any():
        policy, costs = _cheapest(replay, forecast, policy)
        if _margin(costs, least := terms.least_service * terms.active) < 0:
            policy = _with_least_service(replay, forecast, policy, least)
    if (promised := policy.targets(terms) * (terms.shelf_life >= terms.review_period) * terms.active).any():
        # Whole units and leftovers serve more than is planned for, so the plan may have to be for less.
        looser = np.geomspace(1 / (1 - promised[promised > 0].mean()), 1, RUNGS + 2)[1:-1]
        ladder = [replace(policy, allowance=round(float(allowance), 3)) for allowance in (*looser, *ALLOWANCES)]
        ladder += [replace(ladder[-1], safety=safety) for safety in SAFETIES]
        policy = _least_that_serves(ladder, RUNGS, replay, forecast, promised)
    return policy


def _with_least_service(replay: Replay, forecast: Forecast, policy: Policy, least: np.ndarray) -> Policy:
    """Where some items are dearer than others, one penalty for all buys the service where it is cheapest."""
    if not np.ptp(costs := replay.terms.stockout_cost[least > 0]):
        return replace(policy, serves_all=True)
    ladder = [replace(policy, penalty=float(f"{penalty:.3g}")) for penalty in np.median(costs) * PENALTIES]
    return _least_that_serves([policy, *ladder], 0, replay, forecast, least)


def _least_that_serves(
    ladder: list[Policy], plain: int, replay: Replay, forecast: Forecast, promised: np.ndarray
) -> Policy:
    """Of policies from the least stock to the most. The one at `plain` stays if it is about right."""

    @cache
    def margin(rung: Policy) -> float:
        return _margin(replay.compare([rung], forecast)[0], promised)

    if margin(ladder[plain]) > ON_TARGET:
        return ladder[bisect_left(ladder, 0.0, hi=plain, key=margin)]
    if margin(ladder[plain]) >= -1e-9:
        return ladder[plain]
    # Some demand, such as a new item's, is beyond any stock, and the last points before it cost years of it.
    return ladder[bisect_left(ladder, min(0, margin(ladder[-1]) - OUT_OF_REACH), lo=plain, key=margin)]


def _margin(costs: Costs, promised: np.ndarray) -> float:
    """The share of their demand by which the items with a promise are served beyond it."""
    sold, demand = (values * (promised > 0) for values in (costs.sold, costs.demand))
    return float((sold.sum() - promised @ demand) / max(demand.sum(), 1e-30))


def _cheapest(replay: Replay, forecast: Forecast, policy: Policy) -> tuple[Policy, Costs]:
    """The rung that does best in the median window, if it also clearly beats the usual one over all of them."""
    terms = replay.terms
    rivals = [replace(policy, discount=discount, stockout_weight=weight) for discount, weight in LADDER]
    # With steady demand the textbook is exactly right, unless sales can be lost during a lead time.
    usual = TEXTBOOK if np.mean(terms.backorders | (terms.lead_time == 0)) > 0.5 else USUALLY_BEST
    costs = replay.compare(rivals, forecast)
    by_period = np.stack([cost.by_period.sum(axis=0, dtype=np.float64) for cost in costs])
    by_period = by_period[:, replay.counted.any(axis=0)]
    windows = np.array_split(by_period, np.clip(by_period.shape[1] // terms.cover, 1, WINDOWS), axis=1)
    by_window = np.stack([window.sum(axis=1) for window in windows]) + 1e-30
    typical = np.median(by_window / by_window[:, [usual]], axis=0)
    best = int((typical + WORTHWHILE * np.abs(np.arange(len(LADDER)) - usual)).argmin())
    chosen = best if clearly_dearer(costs[usual].samples(terms), costs[best].samples(terms)) else usual
    return rivals[chosen], costs[chosen]


def error_correlation(past: Demand, forecast: Forecast, terms: Terms) -> float:
    """The mean correlation between errors in different periods of one forecast, up to the longest cover."""
    cover = terms.cover
    periods = forecast.origins[:, None] + np.arange(cover)
    columns = np.minimum(periods, past.end - 1) - past.first
    width = (forecast.quantiles[..., Q90] - forecast.quantiles[..., Q10])[..., :cover]
    errors = past.units[:, columns] - forecast.mean[..., :cover]
    usable = past.observed[:, columns] & (periods < past.end) & (width > 0)
    scaled = np.where(usable, np.clip(errors / np.where(usable, width, 1), -2, 2), 0).astype(np.float64)
    count, squares = usable.sum(axis=2), (scaled**2).sum(axis=2)
    pairs = (count * (count - 1)).sum()
    if not pairs or not squares.any():
        return 0.0
    covariance = (scaled.sum(axis=2) ** 2 - squares).sum() / pairs
    # From a few items over a few orders, a correlation is mostly chance, and would buy needless stock.
    samples = len(terms) * (past.end - forecast.origins[0]) / cover
    correlation = covariance / (squares.sum() / count.sum()) * samples / (samples + 20)
    return round(float(np.clip(correlation, 0, 0.9)), 2)
