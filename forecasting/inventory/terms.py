"""The terms on which each item is ordered, and its stock today."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from forecasting.data.calendar import Frequency
from forecasting.data.panel import Panel
from forecasting.data.tables import Table
from forecasting.errors import InputError
from forecasting.settings import DURATION, Settings

DEFAULT_STOCKOUT_COST = 1.0
DEFAULT_HOLDING_SHARE = 0.2  # of the stock-out cost, per review period
# Orders would break these if they were passed over, so they are refused.
UNSUPPORTED_TERMS = ("fill_rate", "moq", "pack_size", "min_stock", "shelf_life", "active")


@dataclass(frozen=True)
class Terms:
    """Each field is `[N]`. Times are in periods."""

    lead_time: np.ndarray
    review_period: np.ndarray
    holding_cost: np.ndarray
    stockout_cost: np.ndarray

    @property
    def cover(self) -> int:
        """The most periods that any order has to see through."""
        return int((self.lead_time + self.review_period).max())

    def select(self, series: np.ndarray | slice) -> "Terms":
        return Terms(*(getattr(self, field.name)[series] for field in fields(self)))


@dataclass(frozen=True)
class Inventory:
    terms: Terms
    on_hand: np.ndarray  # [N], NaN where not given
    on_order: np.ndarray  # [N]
    arrivals: np.ndarray  # [N, cover]: open orders by the period in which they reach the shelf
    lead_time_given: np.ndarray  # [N]
    details: dict[str, np.ndarray]  # supplier and unit cost, where given
    attributes: dict[str, np.ndarray]  # the items' other columns, as text
    costs_given: bool  # for any item
    default_costs: str | None  # says which costs are defaults, if any are
    notes: list[str]


def read_inventory(panel: Panel, settings: Settings, items: Table | None, open_orders: Table | None) -> Inventory:
    """Each item's own figure where `items` has one, else the setting, else the default."""
    frequency, notes = panel.frequency, list[str]()
    own = _item_columns(panel, items, notes) if items is not None else {}
    for_all = {
        "lead_time": _periods(settings.lead_time, frequency, notes),
        "review_period": _periods(settings.review_period, frequency, notes),
        "holding_cost": settings.holding_cost,
        "stockout_cost": settings.stockout_cost,
        "on_hand": None,
    }
    given = {
        name: pd.Series(own.get(name, np.nan), range(len(panel))).fillna(np.nan if value is None else value)
        for name, value in for_all.items()
    }
    review_period = given["review_period"].fillna(frequency.review_period)
    stockout_cost = given["stockout_cost"].fillna(DEFAULT_STOCKOUT_COST)
    terms = Terms(
        given["lead_time"].fillna(frequency.lead_time).to_numpy(np.int64),
        review_period.to_numpy(np.int64),
        given["holding_cost"].fillna(DEFAULT_HOLDING_SHARE * stockout_cost / review_period).to_numpy(),
        stockout_cost.to_numpy(),
    )
    if "on_hand" in own and (uncounted := given["on_hand"].isna().sum()):
        notes.append(f"Items with no on_hand figure, given a target stock and no order: {uncounted:,}.")
    on_order, arrivals = _open_orders(panel, open_orders, min(terms.cover, panel.length), settings, notes)
    return Inventory(
        terms,
        on_hand=given["on_hand"].to_numpy(),
        on_order=on_order,
        arrivals=arrivals,
        lead_time_given=given["lead_time"].notna().to_numpy(),
        details={name: own[name] for name in ("supplier", "unit_cost") if name in own},
        attributes={name: values for name, values in own.items() if name not in (*for_all, "supplier", "unit_cost")},
        costs_given=bool(given["holding_cost"].notna().any() or given["stockout_cost"].notna().any()),
        default_costs=_describe_defaults(given["holding_cost"].isna(), given["stockout_cost"].isna()),
        notes=list(dict.fromkeys(notes)),
    )


def _periods(duration: int | str | None, frequency: Frequency, notes: list[str]) -> int | None:
    if not isinstance(duration, str):
        return duration
    days = int(duration[:-1]) * (7 if duration.endswith("w") else 1)
    periods = math.ceil(days / frequency.days)
    if days % frequency.days:
        notes.append(f"A time of {duration} is taken as {frequency.describe(periods)}.")
    return periods


def _series_of(panel: Panel, table: Table) -> np.ndarray:
    table.require("unique_id")
    series = table.series_in(panel.ids)
    table.refuse(series < 0, "unique_id", "matches no item in the sales")
    return series


def _item_columns(panel: Panel, items: Table, notes: list[str]) -> dict[str, np.ndarray]:
    """`[N]` per column, missing where the item has no row or a blank."""
    series = _series_of(panel, items)
    items.refuse(pd.Index(series).duplicated(), "unique_id", "is listed twice")
    columns = {}
    for name in items.frame.columns.drop("unique_id"):
        if name in UNSUPPORTED_TERMS:
            raise InputError(f"{items.label}: orders cannot obey {name!r}. Remove the column to order without it.")
        if name in ("lead_time", "review_period"):
            values = _durations(items, name, panel.frequency, notes)
        elif name in ("on_hand", "holding_cost", "stockout_cost", "unit_cost"):
            values = items.numbers(name, blank_ok=True)
            items.refuse(values < 0, name, "is negative")
        else:
            values = items.texts(name)
        columns[name] = pd.Series(values, series).reindex(range(len(panel))).to_numpy()
    return columns


def _durations(items: Table, column: str, frequency: Frequency, notes: list[str]) -> np.ndarray:
    texts = pd.Series(items.texts(column), dtype=str).str.lower()
    timed = (texts.str.fullmatch(DURATION.pattern) & texts.str.endswith(("d", "w"))).to_numpy()
    periods = np.empty(len(items))
    periods[timed] = [_periods(text, frequency, notes) for text in texts[timed]]
    periods[~timed] = replace(items, frame=items.frame[~timed]).numbers(column, blank_ok=True)
    least = 1 if column == "review_period" else 0
    cause = f"is not a whole number of periods from {least} up, or a time such as 14d"
    items.refuse((periods < least) | (periods > 1e9) | (periods % 1 > 0), column, cause)
    return periods


def _open_orders(
    panel: Panel, orders: Table | None, periods: int, settings: Settings, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    arrivals = np.zeros((len(panel), periods + 1))
    if orders is not None:
        orders.require("unique_id", "due", "quantity")
        series, quantity = _series_of(panel, orders), orders.numbers("quantity")
        orders.refuse(quantity < 0, "quantity", "is negative")
        due = panel.calendar.periods(orders.days("due", settings.dayfirst)) - panel.length
        if overdue := (due < 0).sum():
            notes.append(f"Overdue open orders, taken to arrive at the start of the next period: {overdue:,}.")
        np.add.at(arrivals, (series, np.clip(due, 0, periods)), quantity)
    return arrivals.sum(axis=1), arrivals[:, :periods]


def _describe_defaults(holding: pd.Series, stockout: pd.Series) -> str | None:
    parts = [
        what + ("" if default.all() else f" for {default.sum():,} items")
        for what, default in (
            (f"{DEFAULT_STOCKOUT_COST:g} per lost unit", stockout),
            ("a fifth of a lost unit's cost per unit held for a review period", holding),
        )
        if default.any()
    ]
    return f"Default costs: {'; '.join(parts)}." if parts else None
