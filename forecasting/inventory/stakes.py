"""What an order of any size would cost, along sample paths of demand."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from forecasting.inventory.simulator import Stock, project
from forecasting.inventory.terms import Terms

LATER_REVIEWS = 3  # for which a spare unit is followed after its own
MOST_CHECKS = 10  # of the shelf within a review period
LIFE_FOLLOWED = 28  # periods; after that, demand is taken at its mean
HALVINGS = 10


def periods_followed(terms: Terms) -> np.ndarray:
    """`[N]`: how long paths must be, from the order to the last period in which its units matter."""
    followed = (1 + LATER_REVIEWS) * terms.review_period
    until_expiry = np.minimum(terms.shelf_life, np.maximum(followed, LIFE_FOLLOWED))
    return terms.lead_time + np.where(terms.perishable, until_expiry, followed)


@dataclass(frozen=True)
class Stakes:
    """The shelf at `K` moments after the order's arrival: in its review period, in later ones, and at expiry."""

    needs: np.ndarray  # [K, N, S]: how much of the order is used up by then; negative if older stock is left
    over: np.ndarray  # [K, N]: the cost of each unit beyond the need
    under: np.ndarray  # [K, N]: the cost of each unit short of it
    last: int  # the moment that ends the review period
    demand: np.ndarray  # [N, S] in the review period

    def select(self, series: np.ndarray) -> "Stakes":
        return Stakes(
            self.needs[:, series], self.over[:, series], self.under[:, series], self.last, self.demand[series]
        )

    def costs(self, quantity: np.ndarray) -> np.ndarray:
        """`[K, N]` expected costs that the order can change."""
        spare = quantity.astype(np.float32)[:, None] - np.maximum(self.needs, 0)
        left = np.maximum(spare, 0).mean(axis=2)
        return self.over * left + self.under * (left - spare.mean(axis=2))

    def cheapest(self) -> np.ndarray:
        """`[N]`: the quantity at which one more unit would cost more than it is expected to save."""
        samples, weights = self.needs.shape[2], self.over + self.under
        wanted = self.under.sum(axis=0) * samples * (1 - 1e-9)
        counter = np.min_scalar_type(samples)

        # With the items innermost, each pass runs over long contiguous rows.
        needs = self.needs.transpose(2, 0, 1).copy()

        def enough(quantity: np.ndarray) -> np.ndarray:
            covered = (needs <= quantity).view(np.uint8).sum(axis=0, dtype=counter)
            return (covered * weights).sum(axis=0) >= wanted

        high = _least(enough, needs.max(axis=0)[: self.last + 1].max(axis=0))
        # Expected cost changes slope only at a need, so the answer is one of them.
        needs *= needs <= high
        return needs.max(axis=0).max(axis=0).clip(min=0).astype(np.float64)

    def to_serve(self, share: np.ndarray, safety: float = 1) -> np.ndarray:
        """`[N]`: the least that is expected to serve this share of the review period's demand from stock.

        Customers who are still waiting at the arrival come first, however little else is wanted.
        """
        need, demand = (
            values + (safety - 1) * np.maximum(values - values.mean(axis=1, keepdims=True), 0)
            for values in (self.needs[self.last], self.demand)
        )
        allowed = (1 - share) * demand.mean(axis=1)

        def enough(quantity: np.ndarray) -> np.ndarray:
            return np.clip(need - quantity[:, None], 0, demand).mean(axis=1) <= allowed * (1 + 1e-5)

        owed = (self.needs[self.last] - self.demand).min(axis=1)
        return np.maximum(_least(enough, need.max(axis=1), 2 * HALVINGS), owed).astype(np.float64)


def weigh(paths: np.ndarray, stock: Stock, terms: Terms, discount: float, lost_until: np.ndarray) -> Stakes:
    """Holding in each later review period counts `discount` times as much as in the one before."""
    items, lead_time, review = np.arange(len(terms)), terms.lead_time, terms.review_period
    levels = project(paths, stock, terms, lost_until)
    _keep_lowest(levels, stock, terms)

    count = min(int(terms.served.max()), MOST_CHECKS)
    ends = -(-np.arange(count + 1)[:, None] * terms.served // count)
    own = np.diff(ends, axis=0)
    later = np.arange(1, 1 + LATER_REVIEWS * (discount > 0))[:, None]
    # What is left in its last period is thrown away, and not held.
    held_own = np.diff(np.minimum(ends, terms.shelf_life - 1), axis=0)
    held_later = np.clip(terms.shelf_life - 1 - later * review, 0, review)
    moments = [ends[1:] - 1, later * review + held_later // 2]
    over = [held_own * terms.holding_cost, held_later * discount**later * terms.holding_cost]
    followed = periods_followed(terms)
    if expires := terms.perishable.any():
        moments.append(terms.shelf_life[None] - 1)
        over.append((terms.waste_cost * terms.perishable)[None])

    needs = -levels[np.minimum(lead_time + np.concatenate(moments), followed - 1), items]
    if expires:
        rate = np.cumsum(paths.mean(axis=2), axis=0)[followed - 1, items] / followed
        needs[-1] += (rate * np.maximum(lead_time + terms.shelf_life - followed, 0))[:, None]
    under = np.zeros(needs.shape[:2])
    under[:count] = np.where(terms.backorders, own, np.arange(count)[:, None] == count - 1)
    under *= terms.stockout_cost * terms.priced
    demand = total(paths, lead_time, lead_time + terms.served)
    return Stakes(needs, np.concatenate(over), under, count - 1, demand)


def total(paths: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """`[N, S]` sums over each item's periods from `start` to before `end`."""
    periods = np.arange(start.min(), end.max())
    inside = ((start[:, None] <= periods) & (periods < end[:, None])).astype(paths.dtype)
    return np.einsum("np,pns->ns", inside, paths[start.min() : end.max()])


def _keep_lowest(levels: np.ndarray, stock: Stock, terms: Terms) -> None:
    """A delivery that comes after this order's does not bring back the sales lost before it."""
    after = np.arange(stock.arrivals.shape[1]) > terms.lead_time[:, None]
    if len(items := np.flatnonzero((stock.arrivals * after).any(axis=1) & ~terms.backorders)):
        early = (np.arange(len(levels))[:, None] < terms.lead_time[items])[..., None]
        levels[:, items] = np.minimum.accumulate(np.where(early, np.inf, levels[:, items]))


def _least(enough: Callable[[np.ndarray], np.ndarray], most: np.ndarray, halvings: int = HALVINGS) -> np.ndarray:
    """The smallest quantities from zero to `most` that are enough, from above."""
    low = np.zeros_like(most)
    high = np.where(enough(low), low, np.maximum(most, 0))
    for _ in range(halvings):
        middle = (low + high) / 2
        passes = enough(middle)
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return high
