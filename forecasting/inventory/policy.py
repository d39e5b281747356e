"""How a forecast and a stock position become an order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from forecasting.inventory.lots import cheapest_lot, lots_around
from forecasting.inventory.simulator import Stock
from forecasting.inventory.stakes import periods_followed, weigh
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Forecast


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

    def paths(self, forecast: Forecast, period: int, terms: Terms, samples: int, elapsed: float = 0) -> Paths:
        periods = int(periods_followed(terms).max())
        demand = forecast.sample_paths(period, periods, self.correlation, samples, elapsed)
        return Paths(demand, forecast.whole_units[:, forecast.latest(period)])

    def order(self, paths: Paths, stock: Stock, terms: Terms) -> np.ndarray:
        """`[N]` quantities."""
        return self._size(paths, stock, terms, lost_until=terms.lead_time * ~terms.backorders)

    def target_stock(self, paths: Paths, terms: Terms) -> np.ndarray:
        """`[N]`: the stock, on hand and on order, that sees an item through lead time and review period."""
        zero = np.zeros(len(terms))
        nothing = Stock(zero, zero[:, None], zero[:, None])
        return self._size(paths, nothing, replace(terms, moq=zero, pack_size=zero), lost_until=zero)

    def _size(self, paths: Paths, stock: Stock, terms: Terms, lost_until: np.ndarray) -> np.ndarray:
        weighted = replace(terms, stockout_cost=terms.stockout_cost * self.stockout_weight)
        stakes = weigh(paths.demand, stock, weighted, self.discount, lost_until)
        quantity, least = cheapest_lot(stakes, terms, paths.whole_units), np.zeros(len(terms))
        if len(items := np.flatnonzero(terms.fill_rate)):
            least[items] = stakes.select(items).to_serve(1 - self.allowance * (1 - terms.fill_rate[items]))
        if len(items := np.flatnonzero(terms.min_stock)):
            on_display = np.quantile(stakes.needs[stakes.last, items], 0.5, axis=1, method="higher")
            least[items] = np.maximum(least[items], on_display + terms.min_stock[items])
        if least.any():
            quantity = np.maximum(quantity, lots_around(least, terms, paths.whole_units)[1])
        return quantity * terms.active
