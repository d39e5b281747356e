"""How a forecast and a stock position become an order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from forecasting.inventory.lots import cheapest_lot, lots_around
from forecasting.inventory.simulator import Stock
from forecasting.inventory.stakes import periods_followed, weigh
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Forecast

# Stock is clearly too low if it is so at a tenth of the stock-out cost, taken as no less than 8 reviews' holding.
LEAST_WEIGHT, LEAST_ODDS = 0.1, 8
SERVICE_GIVEN = 0.07  # or if it would miss a target fill rate by this much


class Paths(NamedTuple):
    demand: np.ndarray  # [P, N, S], from the period of the order
    whole_units: np.ndarray  # [N]


@dataclass(frozen=True)
class Policy:
    """Order a unit while the sale it may save outweighs its expected holding and waste.

    Stock is projected to the order's arrival along each path, so sales lost before then are not replaced.
    With the defaults this is the textbook's newsvendor and base-stock rule.
    """

    correlation: float = 0.0  # between the forecast errors of any two periods
    discount: float = 0.0  # per review period, on holding a spare unit beyond its own
    stockout_weight: float = 1.0
    allowance: float = 1.0  # how much of the shortfall that a target fill rate permits is planned for
    # Two ways to the least service of items whose stock-out cost is a guess: add to that, or treat it as a fill rate.
    penalty: float = 0.0
    serves_all: bool = False
    safety: float = 1.0  # on demand above its mean, where even the least allowance falls short

    def paths(self, forecast: Forecast, period: int, terms: Terms, samples: int, elapsed: float = 0) -> Paths:
        periods = int(periods_followed(terms).max())
        demand = forecast.sample_paths(period, periods, self.correlation, samples, elapsed)
        return Paths(demand, forecast.whole_units[:, forecast.latest(period)])

    def targets(self, terms: Terms) -> np.ndarray:
        """`[N]` fill rates to plan for."""
        return np.maximum(terms.fill_rate, terms.least_service * self.serves_all)

    def order(self, paths: Paths, stock: Stock, terms: Terms) -> np.ndarray:
        """`[N]` quantities."""
        return self._size(paths, stock, terms, lost_until=terms.lead_time * ~terms.backorders)

    def top_up(self, paths: Paths, stock: Stock, terms: Terms, sold: np.ndarray) -> np.ndarray:
        """Between reviews, only what has `sold` since the last order, unless the stock is then clearly too low.

        Costs are flat near the best order, and a forecast's tail moves from night to night. Following each rise,
        when no fall can be followed, would only pile up stock.
        """
        quantity = self.order(paths, stock, terms)
        if len(items := np.flatnonzero(sold < quantity)):
            own, own_terms = Paths(paths.demand[:, items], paths.whole_units[items]), terms.select(items)
            cost, holding = own_terms.stockout_cost, own_terms.holding_cost * own_terms.served
            relaxed = replace(
                own_terms,
                stockout_cost=np.clip(LEAST_ODDS * holding, LEAST_WEIGHT * cost, cost),
                fill_rate=(own_terms.fill_rate - SERVICE_GIVEN).clip(min=0),
                least_service=(own_terms.least_service - SERVICE_GIVEN).clip(min=0),
            )
            least = replace(self, penalty=LEAST_WEIGHT * self.penalty).order(own, stock.select(items), relaxed)
            below, above = lots_around(sold[items], own_terms, own.whole_units)
            replacing = np.where(above - sold[items] <= sold[items] - below, above, below)
            quantity[items] = np.clip(replacing, least, quantity[items])
        return quantity

    def target_stock(self, paths: Paths, terms: Terms) -> np.ndarray:
        """`[N]`: the stock, on hand and on order, that sees an item through lead time and review period."""
        zero = np.zeros(len(terms))
        nothing = Stock(zero, zero[:, None], zero[:, None])
        return self._size(paths, nothing, replace(terms, moq=zero, pack_size=zero), lost_until=zero)

    def _size(self, paths: Paths, stock: Stock, terms: Terms, lost_until: np.ndarray) -> np.ndarray:
        feared = terms.stockout_cost * self.stockout_weight + self.penalty * (terms.least_service > 0)
        weighted = replace(terms, stockout_cost=feared)
        stakes = weigh(paths.demand, stock, weighted, self.discount, lost_until)
        quantity, least = cheapest_lot(stakes, terms, paths.whole_units), np.zeros(len(terms))
        target = self.targets(terms)
        if len(items := np.flatnonzero(target)):
            # Beside a stock-out cost the target is a floor for each item, which others' service cannot make up for.
            allowance = np.where(terms.priced & (terms.fill_rate > 0), min(self.allowance, 1), self.allowance)
            least[items] = stakes.select(items).to_serve((1 - allowance * (1 - target))[items], self.safety)
        if len(items := np.flatnonzero(terms.min_stock)):
            on_display = np.quantile(stakes.needs[stakes.last, items], 0.5, axis=1, method="higher")
            least[items] = np.maximum(least[items], on_display + terms.min_stock[items])
        if least.any():
            quantity = np.maximum(quantity, lots_around(least, terms, paths.whole_units)[1])
        return quantity * terms.active
