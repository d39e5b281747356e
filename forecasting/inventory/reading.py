"""The items and open-order files, checked, with the settings standing in for what they leave blank."""

import math
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, Frequency
from forecasting.data.panel import Panel
from forecasting.data.reading.ids import named
from forecasting.data.reading.table import Table
from forecasting.errors import InputError
from forecasting.inventory.clock import Clock
from forecasting.inventory.position import Inventory
from forecasting.inventory.settings import ALL_SUPPLIERS, DURATION, SHORTEST, TermSettings, order_weekdays
from forecasting.settings import Settings

FLAGS = ("backorders", "active")
AMOUNTS = ("holding_cost", "stockout_cost", "waste_cost", "unit_cost", "moq", "pack_size", "min_stock")
FIGURES = ("on_hand", *SHORTEST, *AMOUNTS, "fill_rate", *FLAGS)


def read_inventory(
    panel: Panel, settings: Settings, items: Table | None, open_orders: Table | None, today: date | None
) -> tuple[Inventory, list[str]]:
    """With notes on what was assumed. Each item has its own figure where `items` has one, else the setting's."""
    notes = [note for table in (items, open_orders) if table is not None for note in table.notes]
    own = read_items(panel.ids, panel.frequency, items, notes)
    given = own.reindex(columns=list(FIGURES)).fillna(figures_for_all(settings, panel.frequency, notes))
    suppliers = own.get("supplier", pd.Series(index=own.index, dtype=str))
    suppliers = suppliers.replace("", None).fillna(settings.supplier or "").astype(str)
    given["supplier"] = suppliers.groupby(suppliers.str.casefold()).transform("first")
    given["order_days"] = _order_days(given["supplier"], settings)
    inventory = Inventory(
        given,
        own.drop(columns=[*FIGURES, "supplier"], errors="ignore"),
        _read_open_orders(panel.ids, open_orders),
        Clock.set(panel.calendar, panel.length, settings.order_day, today),
    )
    refuse_conflicts(inventory, panel.ids, items)
    inventory = replace(inventory, doubt=inventory.clock.doubt())
    return inventory, list(dict.fromkeys([*notes, *_notes(panel, inventory, "on_hand" in own)]))


def refuse_conflicts(inventory: Inventory, ids: np.ndarray, items: Table | None) -> None:
    """Figures that are each possible, but not together."""
    terms = inventory.terms
    if items is not None and "on_hand" in items:
        owed = (inventory.given["on_hand"].to_numpy() < 0) & ~terms.backorders
        items.refuse(owed[items.series_in(ids)], "on_hand", "is negative, which stock can be only with backorders")
    if (unclear := (terms.review_period > 7) & (terms.order_days.sum(axis=1) > 1)).any():
        raise InputError(
            f"--order-days: a review period over 7 days needs a single order day, but {named(ids[unclear])} "
            "would have several."
        )


def figures_for_all(settings: TermSettings, frequency: Frequency, notes: list[str]) -> dict[str, float]:
    values = {name: value for name in FIGURES if (value := getattr(settings, name, None)) is not None}
    values |= {name: _periods(name, text, frequency, notes) for name, text in values.items() if isinstance(text, str)}
    if values.get("shelf_life") == 0:
        raise InputError(f"--shelf-life {settings.shelf_life} {_too_perishable(frequency)}.")
    return {name: float(value) for name, value in values.items()}


def read_items(ids: np.ndarray, frequency: Frequency, items: Table | None, notes: list[str]) -> pd.DataFrame:
    """A row per series, with nothing where the item has no row or a blank."""
    if items is None:
        return pd.DataFrame(index=range(len(ids)))
    series = _series_of(ids, items)
    items.refuse(pd.Index(series).duplicated(), "unique_id", "is listed twice")
    if "order_days" in items:
        raise InputError(f"{items.label}: order days are set per supplier, with --order-days. Remove the column.")
    columns = {name: _item_column(items, name, frequency, notes) for name in items.frame.columns.drop("unique_id")}
    return pd.DataFrame(columns, series).reindex(range(len(ids)))


def _item_column(items: Table, name: str, frequency: Frequency, notes: list[str]) -> np.ndarray:
    if name in SHORTEST:
        return _durations(items, name, frequency, notes)
    if name not in FIGURES:
        return items.texts(name)
    if name == "fill_rate":
        return _shares(items, name)
    values = items.numbers(name, blank_ok=True, flags_ok=name in FLAGS)
    if name in FLAGS:
        items.refuse(~np.isin(np.nan_to_num(values), (0, 1)), name, "is not true or false")
    if name in AMOUNTS:
        items.refuse(values < 0, name, "is negative")
    if name == "pack_size":
        items.refuse(values == 0, name, "is not a pack size: leave it blank for none")
    return values


def _shares(items: Table, column: str) -> np.ndarray:
    texts = pd.Series(items.texts(column), items.frame.index, dtype=str)
    is_percent = texts.str.endswith("%")
    bare = items.replacing([column], column, items.frame[column].astype(object).mask(is_percent, texts.str[:-1]))
    shares = bare.numbers(column, blank_ok=True) / np.where(is_percent, 100, 1)
    items.refuse((shares <= 0) | (shares >= 1), column, "is not a share above 0 and under 1, such as 0.95 or 95%")
    return shares


def _durations(items: Table, column: str, frequency: Frequency, notes: list[str]) -> np.ndarray:
    texts = pd.Series(items.texts(column), dtype=str).str.lower()
    timed = (texts.str.fullmatch(DURATION.pattern) & texts.str.endswith(("d", "w"))).to_numpy()
    periods = np.empty(len(items))
    periods[timed] = [_periods(column, text, frequency, notes) for text in texts[timed]]
    periods[~timed] = items.rows(~timed).numbers(column, blank_ok=True)
    if column == "shelf_life":
        items.refuse(timed & (periods == 0), column, _too_perishable(frequency))
    cause = f"is not a whole number of periods from {SHORTEST[column]} up, or a time such as 14d"
    items.refuse((periods < SHORTEST[column]) | (periods > 1e5) | (periods % 1 > 0), column, cause)
    return periods


def _periods(name: str, duration: str, frequency: Frequency, notes: list[str]) -> int:
    """Rounded to the safe side: a wait up, a shelf life down."""
    days = int(duration[:-1]) * (7 if duration.endswith("w") else 1)
    periods = days // min(frequency.days, 30) if name == "shelf_life" else math.ceil(days / frequency.days)
    if days % frequency.days:
        notes.append(f"A {name.replace('_', ' ')} of {duration} is taken as {frequency.describe(periods)}.")
    return periods


def _too_perishable(frequency: Frequency) -> str:
    return f"is under a {frequency.unit}, and sales by the {frequency.unit} cannot say what sells in that time"


def _series_of(ids: np.ndarray, table: Table) -> np.ndarray:
    series = table.series_in(ids)
    table.refuse(series < 0, "unique_id", "matches no item in the sales")
    return series


def _order_days(suppliers: pd.Series, settings: Settings) -> np.ndarray:
    bits = {name: sum(1 << day for day in days) for name, days in order_weekdays(settings.order_days or {}).items()}
    marked = np.full(len(suppliers), bits.pop(ALL_SUPPLIERS, 0))
    for name, days in bits.items():
        theirs = (suppliers.str.casefold() == name.casefold()).to_numpy()
        if not theirs.any():
            known = ", ".join(map(repr, suppliers[suppliers != ""].unique()[:12])) or "not given"
            raise InputError(f"--order-days: no item has the supplier {name!r}. The suppliers are {known}.")
        marked[theirs] = days
    return marked


def _read_open_orders(ids: np.ndarray, orders: Table | None) -> pd.DataFrame:
    series, due, quantity = np.zeros(0, np.intp), np.zeros(0, "datetime64[D]"), np.zeros(0)
    if orders is not None:
        orders.require("unique_id", "due", "quantity")
        series, due, quantity = (
            _series_of(ids, orders),
            orders.days("due", on_calendar=False),
            orders.numbers("quantity"),
        )
        orders.refuse(quantity < 0, "quantity", "is negative")
        lines = orders.frame.assign(unique_id=series, due=due, quantity=quantity)
        cause = "repeats an earlier row. If both orders are real, add them up or give each an order number"
        orders.refuse(lines.duplicated().to_numpy() & (quantity > 0), "unique_id", cause)
    return pd.DataFrame({"series": series.astype(np.int64), "due": due.astype("datetime64[ms]"), "quantity": quantity})


def _notes(panel: Panel, inventory: Inventory, stock_listed: bool) -> list[str]:
    given, terms, clock = inventory.given, inventory.terms, inventory.clock
    cases = {
        "Items with no on_hand figure, given a target stock and no order": (
            given["on_hand"].isna() & terms.active & stock_listed
        ),
        f"Items with an overdue open order, taken to arrive on {clock.as_of}": inventory.overdue > 0,
        "Items that expire before their next order arrives, and so will run out": (
            terms.shelf_life < inventory.next_order.review_period
        ),
        "Items whose order days set their review period": (
            given["review_period"].notna() & (given["review_period"] != inventory.next_order.review_period)
        )
        & (panel.frequency is DAILY),
        "Delisted items, never ordered and left out of the costs": ~terms.active,
    }
    notes = [f"{case}: {named(panel.ids[np.asarray(items)])}." for case, items in cases.items() if items.any()]
    if clock.as_of > clock.last_sales + 1:
        notes.append(f"{clock.describe_gap()} Demand in between is taken to be gone from it already.")
    return notes
