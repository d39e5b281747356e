"""The shelf, period by period, for all items at once. The oldest units are sold first."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from forecasting.data.trailing import running_total
from forecasting.inventory.terms import Terms


@dataclass(frozen=True)
class Stock:
    """What `N` items have, and have coming, at the start of a period."""

    on_hand: np.ndarray  # [N]; negative for backorders owed
    received: np.ndarray  # [N, earlier periods], the latest last: this dates the stock on hand
    arrivals: np.ndarray  # [N, periods from this one on]

    def select(self, series: np.ndarray | slice) -> "Stock":
        return Stock(self.on_hand[series], self.received[series], self.arrivals[series])

    def arriving(self, periods: int) -> np.ndarray:
        """`[N, periods]`: `arrivals`, cut or padded."""
        arriving = np.zeros((len(self.on_hand), periods), np.float64)
        arriving[:, : self.arrivals.shape[1]] = self.arrivals[:, :periods]
        return arriving

    def unexpired(self, periods: int, terms: Terms) -> np.ndarray:
        """`[N, periods]`: the most that can be left at each period's end.

        As the oldest go first, whatever exceeds the deliveries that are still in date has expired.
        """
        delivered = running_total(np.hstack([self.received, self.arriving(periods)]))
        ends = self.received.shape[1] + 1 + np.arange(periods)
        too_old = np.take_along_axis(delivered, np.maximum(ends + 1 - terms.shelf_life[:, None], 0), axis=1)
        return np.where(terms.perishable[:, None], delivered[:, ends] - too_old, np.inf)


# From the period, the items under review, and their stock and terms, to the quantities ordered.
OrderRule = Callable[[int, np.ndarray, Stock, Terms], np.ndarray]


@dataclass(frozen=True)
class Ledger:
    """Each field is `[N, T]`, in units."""

    ordered: np.ndarray
    received: np.ndarray  # the opening stock arrives in period 0
    sold: np.ndarray  # in the period in which it was wanted
    short: np.ndarray  # lost in the period; with backorders, owed at its end
    wasted: np.ndarray
    stock: np.ndarray  # at the period's end


def simulate(
    demand: np.ndarray, opening_stock: np.ndarray, terms: Terms, reviews: np.ndarray, order: OrderRule
) -> Ledger:
    """In each period: order if a review is due, receive, sell, and throw away what has expired.

    An order placed at the start of period `p` is on the shelf at the start of `p + lead_time`.
    """
    size, length = demand.shape
    ordered, sold, short, wasted, stock = np.zeros((5, size, length))
    reach, expires = int(terms.lead_time.max()) + 1, terms.perishable.any()
    received = np.zeros((size, length + reach))
    received[:, 0] = opening_stock
    on_hand = np.zeros(size)
    for period in range(length):
        now = Stock(on_hand, received[:, : period * expires], received[:, period : period + reach])
        if len(due := np.flatnonzero(reviews[:, period] * terms.active)):
            own_terms = replace(terms.select(due), review_period=reviews[due, period])
            ordered[due, period] = order(period, due, now.select(due), own_terms)
            received[due, period + own_terms.lead_time] += ordered[due, period]
        available = on_hand + received[:, period]
        sold[:, period] = np.clip(available, 0, demand[:, period])
        left = available - demand[:, period]
        short[:, period], stock[:, period] = np.maximum(-left, 0), np.maximum(left, 0)
        if expires:
            wasted[:, period] = np.maximum(stock[:, period] - now.unexpired(1, terms)[:, 0], 0)
            stock[:, period] -= wasted[:, period]
        on_hand = stock[:, period] - short[:, period] * terms.backorders
    return Ledger(ordered, received[:, :length], sold, short, wasted, stock)


def project(paths: np.ndarray, stock: Stock, terms: Terms, lost_until: np.ndarray) -> np.ndarray:
    """The same shelf along `[P, N, S]` paths of demand, with no more orders: the stock after each period's sales.

    It is negative where demand went unmet. That is forgotten in an item's first `lost_until` periods, and
    carried on after them.
    """
    periods = len(paths)
    arrivals = stock.arriving(periods).T.astype(np.float32)[..., None]
    floors = np.where(np.arange(periods)[:, None] < lost_until, np.float32(0), np.float32(-np.inf))[..., None]
    ceilings = stock.unexpired(periods, terms).T.astype(np.float32)[..., None] if terms.perishable.any() else None
    last_floor = lost_until.max()
    levels, shelf = np.empty_like(paths), stock.on_hand.astype(np.float32)[:, None]
    for period in range(periods):
        if arrivals[period].any():
            shelf = shelf + arrivals[period]
        shelf = np.subtract(shelf, paths[period], out=levels[period])
        if period < last_floor:
            shelf = np.maximum(shelf, floors[period])
        if ceilings is not None:
            shelf = np.minimum(shelf, ceilings[period])
    return levels
