"""Past demand replayed through the simulator, with a model or a rule of thumb placing the orders."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from forecasting.data.panel import shards
from forecasting.inventory.costs import Costs
from forecasting.inventory.demand import Demand
from forecasting.inventory.lots import lots_around
from forecasting.inventory.policy import Paths, Policy
from forecasting.inventory.simulator import Ledger, OrderRule, Stock, simulate
from forecasting.inventory.stakes import periods_followed
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Forecast

SAMPLES = 128
PATH_CELLS_KEPT = 40_000_000
USUAL_PRACTICE, PERFECT_FORESIGHT = "usual_practice", "perfect_foresight"


class Replay:
    """The periods from `start` to the end of `past`. Every rule meets the same demand and opening stock."""

    def __init__(self, past: Demand, terms: Terms, start: int) -> None:
        self.past, self.terms, self.start = past, terms, start
        self.demand = np.nan_to_num(past.units[:, start - past.first :]).astype(np.float64)
        self.reviews = terms.reviews(start, past.end)
        until_first_arrival = (self.reviews > 0).argmax(axis=1) + terms.lead_time
        opening = past.usual(start)[0] * np.minimum(until_first_arrival + 1, terms.shelf_life)
        self.opening_stock = np.where(past.whole_units(start), np.rint(opening), opening)

        # Count from the arrival of the first order that could be based on any history.
        periods = np.arange(start, past.end)
        informed = (self.reviews > 0) & (past.launch[:, None] < periods) & terms.active[:, None]
        first_order = np.where(informed.any(axis=1), informed.argmax(axis=1), len(periods))
        self.counted = periods - start >= (first_order + terms.lead_time)[:, None]

    def ledger(self, rule: OrderRule) -> Ledger:
        return simulate(self.demand, self.opening_stock, self.terms, self.reviews, rule)

    def costs(self, ledger: Ledger) -> Costs:
        return Costs.of(ledger, self.demand, self.counted, self.terms)

    def following(self, policy: Policy, forecast: Forecast, drawn: dict[int, Paths] | None = None) -> OrderRule:
        """Rules that are handed the same `drawn` share their paths."""

        def order(period: int, items: np.ndarray, stock: Stock, terms: Terms) -> np.ndarray:
            paths = {} if drawn is None else drawn
            if period not in paths:
                now = self.start + period
                paths[period] = policy.paths(forecast.known_at(now).select(items), now, terms, SAMPLES)
            return policy.order(paths[period], stock, terms)

        return order

    def compare(self, policies: Sequence[Policy], forecast: Forecast) -> list[Costs]:
        """The costs of policies that agree on the correlation, and so can order from the same paths."""
        cells = int((self.reviews > 0).sum(axis=1).mean() + 1) * int(periods_followed(self.terms).max()) * SAMPLES
        parts = []
        for shard in shards(len(self.terms), cells, PATH_CELLS_KEPT):
            part = Replay(self.past.select(shard), self.terms.select(shard), self.start)
            drawn: dict[int, Paths] = {}
            rules = (part.following(policy, forecast.select(shard), drawn) for policy in policies)
            parts.append([part.costs(part.ledger(rule)) for rule in rules])
        return [Costs.join(list(costs)) for costs in zip(*parts, strict=True)]

    def usual_practice(self, stockout_weight: float = 1.0) -> OrderRule:
        """Top the stock position up to the moving average over the cover, plus the textbook's safety stock."""

        def order(period: int, items: np.ndarray, stock: Stock, terms: Terms) -> np.ndarray:
            past, now = self.past.select(items), self.start + period
            (mean, deviation), whole_units = past.usual(now), past.whole_units(now)
            under = terms.stockout_cost * stockout_weight * terms.priced
            over = terms.holding_cost * terms.served + terms.waste_cost * (terms.shelf_life <= terms.review_period)
            service = np.maximum(under / np.maximum(under + over, 1e-300), terms.fill_rate).clip(0.005, 0.995)
            cover = terms.lead_time + terms.served
            safety = ndtri(service) * deviation * np.sqrt(cover)
            target = mean * cover + np.where(terms.min_stock > 0, np.maximum(safety, terms.min_stock), safety)
            missing = np.where(whole_units, np.rint(target), target) - stock.on_hand - stock.arrivals.sum(axis=1)
            return lots_around(missing.clip(min=0), terms, whole_units)[1]

        return order

    def perfect_foresight(self) -> OrderRule:
        """The policy, shown the demand to come. Beyond the last period that is the item's mean."""
        reach = int(periods_followed(self.terms).max())
        coming = np.pad(self.demand, ((0, 0), (0, reach)), "mean").T.astype(np.float32)
        whole_units = self.past.whole_units(self.past.end)

        def order(period: int, items: np.ndarray, stock: Stock, terms: Terms) -> np.ndarray:
            paths = Paths(coming[period : period + reach, items, None], whole_units[items])
            return Policy(allowance=0).order(paths, stock, terms)

        return order

    def references(self) -> dict[str, Costs]:
        rules = {USUAL_PRACTICE: self.usual_practice(), PERFECT_FORESIGHT: self.perfect_foresight()}
        return {name: self.costs(self.ledger(rule)) for name, rule in rules.items()}

    def service_curve(self, policy: Policy, forecast: Forecast, weights: Sequence[float]) -> list[list[Costs]]:
        """The policy's costs and usual practice's, had stock-outs been feared `weights` times as much."""
        by_cost = replace(self.terms, fill_rate=0 * self.terms.fill_rate, priced=np.ones(len(self.terms), bool))
        replay = Replay(self.past, by_cost, self.start)
        policies = [
            replace(policy, stockout_weight=policy.stockout_weight * weight, penalty=0, serves_all=False)
            for weight in weights
        ]
        usual = [replay.costs(replay.ledger(replay.usual_practice(weight))) for weight in weights]
        return [replay.compare(policies, forecast), usual]
