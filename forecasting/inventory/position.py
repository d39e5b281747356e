"""Each item's terms and stock on the day of the order, from what the user gave and the defaults."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY
from forecasting.inventory.clock import Clock
from forecasting.inventory.simulator import Stock
from forecasting.inventory.terms import NEVER, Terms

DEFAULT_STOCKOUT_COST = 1.0
DEFAULT_HOLDING_SHARE = 0.2  # of the stock-out cost, per review period


@dataclass(frozen=True)
class Inventory:
    # A row per item: its figures, NaN where not given; `supplier`; and `order_days`, a bit per weekday.
    given: pd.DataFrame
    attributes: pd.DataFrame  # the items' other columns, as text
    open_orders: pd.DataFrame  # series, due, quantity
    clock: Clock
    doubt: str | None = None  # why no order may be sent, if so

    @cached_property
    def terms(self) -> Terms:
        given, calendar = self.given, self.clock.calendar
        frequency = calendar.frequency
        order_days = self._is_order_day(calendar.start) & (frequency is DAILY)
        review_period = given["review_period"].fillna(frequency.review_period).to_numpy(np.int64)
        review_period = np.where(order_days.any(axis=1), -(-review_period // 7) * 7, review_period)
        stockout_cost = given["stockout_cost"].fillna(DEFAULT_STOCKOUT_COST)
        between_orders = review_period / np.maximum(order_days.sum(axis=1), 1)
        return Terms(
            lead_time=given["lead_time"].fillna(frequency.lead_time).to_numpy(np.int64),
            review_period=review_period,
            order_days=order_days,
            holding_cost=given["holding_cost"]
            .fillna(DEFAULT_HOLDING_SHARE * stockout_cost / between_orders)
            .to_numpy(),
            stockout_cost=stockout_cost.to_numpy(),
            backorders=(given["backorders"] == 1).to_numpy(),
            shelf_life=given["shelf_life"].fillna(NEVER).clip(upper=NEVER).to_numpy(np.int64),
            waste_cost=self._given_waste_cost.fillna(stockout_cost).to_numpy(),
            priced=(given["stockout_cost"].notna() | given["fill_rate"].isna()).to_numpy(),
            active=(given["active"] != 0).to_numpy(),
            **{name: given[name].fillna(0).to_numpy() for name in ("moq", "pack_size", "min_stock", "fill_rate")},
        )

    @cached_property
    def days_to_order_day(self) -> np.ndarray:
        return self._is_order_day(self.clock.as_of).argmax(axis=1)

    @cached_property
    def next_order(self) -> Terms:
        """The terms of each item's next order, with any wait for its order day added to its lead time."""
        now = self.clock.period
        reviews = self.terms.reviews(now, now + 7)
        wait = (reviews > 0).argmax(axis=1)
        return replace(self.terms, lead_time=self.terms.lead_time + wait, review_period=reviews[range(len(wait)), wait])

    @property
    def horizon(self) -> int:
        """The periods of forecast that the orders need."""
        return max(self.clock.gap + (self.clock.elapsed > 0) + self.next_order.cover, self.terms.cover)

    @property
    def on_order(self) -> np.ndarray:
        return self._by_item(self.open_orders)

    @property
    def overdue(self) -> np.ndarray:
        return self._by_item(self.open_orders[self.open_orders["due"] < self.clock.as_of])

    def stock(self, periods: int) -> Stock:
        """An overdue order arrives at once. Stock on hand is as old as the last regular delivery."""
        terms, on_hand = self.next_order, self.given["on_hand"].fillna(0).to_numpy()
        arrivals = np.zeros((len(terms), periods + 1))
        due = np.searchsorted(self.clock.days(np.arange(1, periods + 1)), self.open_orders["due"], side="right")
        np.add.at(arrivals, (self.open_orders["series"], due), self.open_orders["quantity"])
        age = np.minimum(terms.review_period - terms.lead_time % terms.review_period, terms.shelf_life - 1)
        received = on_hand.clip(min=0)[:, None] * (np.arange(age.max() + 1, 0, -1) == np.maximum(age, 1)[:, None])
        return Stock(on_hand, received, arrivals[:, :periods])

    @property
    def costs_given(self) -> bool:
        """For any item."""
        return bool(self.given[["holding_cost", "stockout_cost"]].notna().any(axis=None))

    @property
    def default_costs(self) -> str | None:
        """Says which costs are defaults, if any are."""
        missing = self.given.isna()
        parts = [
            what + ("" if default.all() else f" for {default.sum():,} item{'s' * int(default.sum() > 1)}")
            for what, default in (
                (f"{DEFAULT_STOCKOUT_COST:g} per lost unit", missing["stockout_cost"]),
                ("a fifth of a lost unit's cost per unit held for a review period", missing["holding_cost"]),
                ("a lost unit's cost per unit that expires", self._given_waste_cost.isna() & self.terms.perishable),
            )
            if default.any()
        ]
        return f"Default costs: {'; '.join(parts)}." if parts else None

    def fingerprint(self, ids: np.ndarray) -> str | None:
        """A digest of the stock and open orders, whatever the files' layout; None if no stock was given."""
        counted = self.given["on_hand"].notna().to_numpy()
        orders = self.open_orders.groupby(["series", "due"])["quantity"].sum().reset_index()
        figures = (
            ids[counted],
            self.given["on_hand"][counted],
            ids[orders["series"]],
            orders["due"],
            orders["quantity"],
        )
        return hashlib.sha256(repr([part.tolist() for part in figures]).encode()).hexdigest() if counted.any() else None

    @property
    def _given_waste_cost(self) -> pd.Series:
        """A unit cost stands in, unless it would be weighed against a default stock-out cost of 1."""
        return self.given["waste_cost"].fillna(self.given["unit_cost"].where(self.given["stockout_cost"].notna()))

    def _by_item(self, orders: pd.DataFrame) -> np.ndarray:
        return np.bincount(orders["series"], orders["quantity"], len(self.given)).astype(np.float64)

    def _is_order_day(self, first: np.datetime64) -> np.ndarray:
        """`[N, 7]`, for the week from `first`."""
        weekdays = (pd.Timestamp(first).weekday() + np.arange(7)) % 7
        return (self.given["order_days"].to_numpy()[:, None] >> weekdays & 1).astype(bool)
