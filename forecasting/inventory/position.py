"""Each item's terms and stock on the day of the order, from what the user gave and the defaults."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY
from forecasting.inventory.clock import Clock
from forecasting.inventory.defaults import cost_terms, describe_defaults, least_service
from forecasting.inventory.past_sales import PastSales
from forecasting.inventory.simulator import Stock
from forecasting.inventory.terms import NEVER, Terms

# An item's flags: why its order is held for review, why it is only a preview, and what else a buyer should know.
HOLD, STALE, NOTE = FLAGS = ("hold", "stale", "note")
SHARE_ORDERED = 0.25
DAYS_AWAITED = 7  # after its due date, or a period or half its lead time if that is longer


@dataclass(frozen=True)
class Inventory:
    # A row per item: its figures, NaN where not given; `supplier`; `order_days`, a bit per weekday; and its FLAGS.
    given: pd.DataFrame
    attributes: pd.DataFrame  # the items' other columns, as text
    open_orders: pd.DataFrame  # series, due, quantity
    clock: Clock
    past: PastSales
    unsold: pd.DataFrame  # what is in stock or on order, but not in the sales: unique_id, on_hand, on_order and more
    doubt: str | None = None  # why no order may be sent, if so

    def flagged(self, flag: str, items: np.ndarray, texts: Any) -> "Inventory":
        """With a further sentence for these items: one for all, or one for each."""
        column = self.given[flag].to_numpy(object, copy=True)
        column[items] = column[items] + " " + np.asarray(texts, object)
        return replace(self, given=self.given.assign(**{flag: pd.Series(column, dtype=str).str.strip()}))

    @cached_property
    def terms(self) -> Terms:
        given, calendar = self.given, self.clock.calendar
        frequency = calendar.frequency
        order_days = self._is_order_day(calendar.start) & (frequency is DAILY)
        review_period = given["review_period"].fillna(frequency.review_period).to_numpy(np.int64)
        return Terms(
            lead_time=given["lead_time"].fillna(frequency.lead_time).to_numpy(np.int64),
            review_period=np.where(order_days.any(axis=1), -(-review_period // 7) * 7, review_period),
            order_days=order_days,
            backorders=(given["backorders"] == 1).to_numpy(),
            shelf_life=given["shelf_life"].fillna(NEVER).clip(upper=NEVER).to_numpy(np.int64),
            least_service=least_service(given).to_numpy(),
            priced=(given["stockout_cost"].notna() | given["fill_rate"].isna()).to_numpy(),
            active=(given["active"] != 0).to_numpy(),
            **cost_terms(given, frequency),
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
        return self._by_item(~self._has_lapsed)

    @property
    def overdue(self) -> np.ndarray:
        return self._by_item(self._days_late > 0)

    @property
    def lapsed(self) -> np.ndarray:
        """Overdue for so long that it no longer counts as coming."""
        return self._by_item(self._has_lapsed)

    @property
    def sold_since_order(self) -> np.ndarray:
        """`[N]`, where the open orders show a review within its review period, or yesterday; elsewhere infinite."""
        terms, clock, series = self.terms, self.clock, self.open_orders["series"].to_numpy()
        due = clock.calendar.periods(self.open_orders["due"].to_numpy()) - clock.period
        ago, latest = terms.lead_time[series] - due, np.full(len(terms), NEVER)
        placed = (ago >= 0) & (self.open_orders["quantity"].to_numpy() > 0)
        np.minimum.at(latest, series[placed], ago[placed])
        # An order for many of a supplier's items was a review of them all.
        by_supplier = pd.Series(latest).groupby(self.given["supplier"].to_numpy())
        latest = np.minimum(
            latest, by_supplier.transform("quantile", SHARE_ORDERED, interpolation="higher").to_numpy(int)
        )
        is_recent = (
            latest < np.maximum(terms.review_period, 2 * (clock.calendar.frequency is DAILY))
        ) & ~terms.order_days.any(axis=1)
        return np.where(is_recent, self.past.in_last(latest), np.inf)

    def stock(self, periods: int, overdue_comes_now: bool = False) -> Stock:
        """An overdue order comes no sooner than a new one. Stock on hand is as old as the last regular delivery."""
        terms, on_hand = self.next_order, self.given["on_hand"].fillna(0).to_numpy()
        arrivals, series = np.zeros((len(terms), periods + 1)), self.open_orders["series"].to_numpy()
        due = np.searchsorted(self.clock.days(np.arange(1, periods + 1)), self.open_orders["due"], side="right")
        due = np.where((self._days_late > 0) & (not overdue_comes_now), terms.lead_time[series].clip(1, periods), due)
        np.add.at(arrivals, (series, due), self.open_orders["quantity"] * ~self._has_lapsed)
        age = np.minimum(terms.review_period - terms.lead_time % terms.review_period, terms.shelf_life - 1)
        received = on_hand.clip(min=0)[:, None] * (np.arange(age.max() + 1, 0, -1) == np.maximum(age, 1)[:, None])
        return Stock(on_hand, received, arrivals[:, :periods])

    @property
    def costs_given(self) -> bool:
        """For any item."""
        given = self.given.notna()
        return bool((given["holding_cost"] | given["stockout_cost"] | (given["price"] & given["unit_cost"])).any())

    @property
    def default_costs(self) -> str | None:
        return describe_defaults(self.given)

    @property
    def _days_late(self) -> np.ndarray:
        return (self.clock.as_of - self.open_orders["due"].to_numpy("datetime64[D]")).astype(np.int64)

    @property
    def _has_lapsed(self) -> np.ndarray:
        periods = np.maximum(self.terms.lead_time[self.open_orders["series"]] / 2, 1)
        return self._days_late > np.maximum(periods * self.clock.calendar.frequency.days, DAYS_AWAITED)

    def _by_item(self, orders: np.ndarray) -> np.ndarray:
        quantities = self.open_orders["quantity"] * orders
        return np.bincount(self.open_orders["series"], quantities, len(self.given)).astype(np.float64)

    def _is_order_day(self, first: np.datetime64) -> np.ndarray:
        """`[N, 7]`, for the week from `first`."""
        weekdays = (pd.Timestamp(first).weekday() + np.arange(7)) % 7
        return (self.given["order_days"].to_numpy()[:, None] >> weekdays & 1).astype(bool)
