"""The shelf, period by period, for all items at once. Demand that finds it empty is lost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forecasting.inventory.terms import Terms

# From the period, the stock on hand [N] and the arrivals due in the periods after it [N, cover], with
# column 0 for the period itself, to the quantities ordered [N].
OrderRule = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Ledger:
    """Each field is `[N, T]`, in units."""

    ordered: np.ndarray
    received: np.ndarray
    sold: np.ndarray
    lost: np.ndarray
    stock: np.ndarray  # at the period's end


def simulate(demand: np.ndarray, opening_stock: np.ndarray, terms: Terms, order: OrderRule) -> Ledger:
    """Items are reviewed in period 0 and every review period after it.

    An order placed at the start of period `p` is on the shelf at the start of `p + lead_time`.
    """
    size, length = demand.shape
    cover = terms.cover
    ordered, sold, stock = np.zeros((3, size, length))
    received = np.zeros((size, length + cover))
    on_hand = opening_stock.astype(np.float64)
    for period in range(length):
        due = period % terms.review_period == 0
        if due.any():
            ordered[due, period] = order(period, on_hand, received[:, period : period + cover])[due]
            received[np.arange(size), period + terms.lead_time] += ordered[:, period]
        available = on_hand + received[:, period]
        sold[:, period] = np.minimum(available, demand[:, period])
        stock[:, period] = on_hand = available - sold[:, period]
    return Ledger(ordered, received[:, :length], sold, demand - sold, stock)
