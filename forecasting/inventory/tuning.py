"""Setting the policy by simulating the recent past."""

from dataclasses import replace

import numpy as np

from forecasting.evaluation.significance import clearly_dearer
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import Replay
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Q10, Q90, Forecast

# Discount and stock-out weight, from the most stock to the least.
LADDER = ((0.0, 1.0), (0.35, 1.0), (0.7, 1.0), (1.0, 1.0), (1.0, 0.7))
TEXTBOOK, USUALLY_BEST = 0, 2
ALLOWANCES = (1.0, 0.75, 0.5, 0.25)
WINDOWS = 5
WORTHWHILE = 0.005  # of the cost, for each rung away from the usual one


def tune_policy(replay: Replay, forecast: Forecast, correlation: float) -> Policy:
    policy, terms = Policy(correlation), replay.terms
    if (terms.priced & terms.active).any():
        policy = _cheapest(replay, forecast, policy)
    if (promised := terms.fill_rate * (terms.shelf_life >= terms.review_period)).any():
        rivals = [replace(policy, allowance=allowance) for allowance in ALLOWANCES]
        tried = zip(rivals, replay.compare(rivals, forecast), strict=True)
        kept = (rival for rival, costs in tried if costs.sold[promised > 0].sum() >= costs.demand @ promised)
        policy = next(kept, rivals[-1])
    return policy


def _cheapest(replay: Replay, forecast: Forecast, policy: Policy) -> Policy:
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
    return rivals[best if clearly_dearer(costs[usual].samples(terms), costs[best].samples(terms)) else usual]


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
