"""The terms on which each item is ordered. The orders and the backtest obey the same ones."""

from dataclasses import dataclass

import numpy as np

ITEMS_THAT_STAND_ALONE = 20
NEVER = 10**6  # the shelf life of what does not expire


@dataclass(frozen=True)
class Terms:
    """Each field is `[N]`, and times are in periods. A zero switches a term off."""

    lead_time: np.ndarray
    review_period: np.ndarray  # whole weeks for an item with order days
    order_days: np.ndarray  # [N, 7]: by period number modulo 7; none marked unless the periods are days
    holding_cost: np.ndarray
    stockout_cost: np.ndarray  # per unit lost; with backorders, per unit still owed at a period's end
    backorders: np.ndarray
    shelf_life: np.ndarray  # the periods in which a unit can be sold, that of its arrival included
    waste_cost: np.ndarray
    moq: np.ndarray
    pack_size: np.ndarray
    min_stock: np.ndarray
    fill_rate: np.ndarray
    least_service: np.ndarray  # the share of demand that the safety stock is raised for, where the costs are a guess
    priced: np.ndarray  # whether costs size the order; if not, the fill rate alone does
    active: np.ndarray

    def __len__(self) -> int:
        return len(self.lead_time)

    @property
    def cover(self) -> int:
        """The most periods that any order has to see through."""
        return int((self.lead_time + self.review_period).max())

    @property
    def perishable(self) -> np.ndarray:
        return self.shelf_life < NEVER

    @property
    def served(self) -> np.ndarray:
        """The periods that one order is for: until the next arrives, or it expires."""
        return np.minimum(self.review_period, self.shelf_life)

    def samples(self, by_period: np.ndarray) -> np.ndarray:
        """`[N, T]` losses in pieces that are nearly independent: items, or where they are few, their order cycles."""
        total = by_period[self.active].astype(np.float64)
        if len(total) >= ITEMS_THAT_STAND_ALONE:
            return total.sum(axis=1)
        return np.add.reduceat(total, np.arange(0, total.shape[1], self.cover), axis=1).ravel()

    def select(self, series: np.ndarray | slice) -> "Terms":
        return Terms(*(values[series] for values in vars(self).values()))

    def reviews(self, start: int, end: int) -> np.ndarray:
        """`[N, end - start]`: where an item is reviewed, the periods until its next review; elsewhere zero.

        Every item's cycle begins at `start`. Its order days fall in the first week of a cycle.
        """
        periods = np.arange(start, end + int(self.review_period.max()) + 1)
        phase = (periods - start) % self.review_period[:, None]
        on_days = self.order_days[:, periods % 7] & (phase < 7)
        due = np.where(self.order_days.any(axis=1, keepdims=True), on_days, phase == 0)
        upcoming = np.minimum.accumulate(np.where(due, periods, NEVER)[:, ::-1], axis=1)[:, ::-1]
        return ((upcoming[:, 1:] - periods[:-1]) * due[:, :-1])[:, : end - start]
