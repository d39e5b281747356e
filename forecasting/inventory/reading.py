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
from forecasting.inventory.odd_rows import Rows, read_rows
from forecasting.inventory.order_table import NAME_COLUMNS
from forecasting.inventory.past_sales import PastSales
from forecasting.inventory.position import FLAGS, HOLD, NOTE, Inventory
from forecasting.inventory.settings import ALL_SUPPLIERS, DURATION, SHORTEST, TermSettings, order_weekdays
from forecasting.settings import Settings

SWITCHES, SHARES = ("backorders", "active"), ("fill_rate", "holding_rate")
AMOUNTS = ("holding_cost", "stockout_cost", "waste_cost", "unit_cost", "price", "moq", "pack_size", "min_stock")
FIGURES = ("on_hand", *SHORTEST, *AMOUNTS, *SHARES, *SWITCHES)
NO_ORDERS = pd.DataFrame({"due": np.zeros(0, "datetime64[ms]"), "quantity": np.zeros(0)})


def read_inventory(
    panel: Panel, settings: Settings, items: Table | None, open_orders: Table | None, today: date | None
) -> tuple[Inventory, list[str]]:
    """With notes on what was assumed. Each item has its own figure where `items` has one, else the setting's."""
    notes = [note for table in (items, open_orders) if table is not None for note in table.notes]
    listed = read_items(panel.ids, panel.frequency, items, notes, panel.length // 2)
    coming = Rows(NO_ORDERS, NO_ORDERS, [])
    if open_orders is not None:
        open_orders.require("unique_id", "due", "quantity")
        coming = read_rows(panel.ids, open_orders, _open_orders, listed.unknown.index.to_numpy(object))
    own = listed.known.reindex(range(len(panel)))
    given = own.reindex(columns=list(FIGURES)).fillna(figures_for_all(settings, panel.frequency, notes))
    suppliers = own.get("supplier", pd.Series(index=own.index, dtype=str))
    suppliers = suppliers.replace("", None).fillna(settings.supplier or "").astype(str)
    given["supplier"] = suppliers.groupby(suppliers.str.casefold()).transform("first")
    given["order_days"] = _order_days(given["supplier"], settings)
    inventory = Inventory(
        given.assign(**dict.fromkeys(FLAGS, "")),
        own.drop(columns=[*FIGURES, "supplier"], errors="ignore"),
        coming.known.rename_axis("series").reset_index().astype({"series": np.int64}),
        Clock.set(panel.calendar, panel.length, settings.order_day, today),
        PastSales.unknown(len(panel)),
        _unsold(listed.unknown, coming.unknown, given["supplier"]),
    )
    inventory = checked(
        replace(inventory, doubt=inventory.clock.doubt()), panel.ids, [*listed.faults, *coming.faults], notes
    )
    return inventory, list(dict.fromkeys([*notes, *_notes(panel, inventory, "on_hand" in own)]))


def checked(inventory: Inventory, ids: np.ndarray, faults: list[tuple[int, str]], notes: list[str]) -> Inventory:
    """With the items of odd rows held, and no count below zero. Terms that cannot hold together are refused."""
    terms, on_hand = inventory.terms, inventory.given["on_hand"]
    if (unclear := (terms.review_period > 7) & (terms.order_days.sum(axis=1) > 1)).any():
        raise InputError(
            f"--order-days: a review period over 7 days needs a single order day, but {named(ids[unclear])} "
            "would have several."
        )
    if faults:
        notes.append(f"Rows that cannot be used: {len(faults):,}. {' '.join(fault for _, fault in faults[:3])}")
        held = {item: fault for item, fault in faults if item >= 0}
        inventory = inventory.flagged(HOLD, np.array(list(held), np.intp), list(held.values()))
    if (negative := (on_hand < 0).to_numpy() & ~terms.backorders).any():
        notes.append(f"Items with a negative count, taken as zero: {named(ids[negative])}.")
        said = [
            f"Its count is negative ({count:g}), and is taken as zero: count it again." for count in on_hand[negative]
        ]
        inventory = inventory.flagged(NOTE, negative, said)
        inventory = replace(inventory, given=inventory.given.assign(on_hand=on_hand.mask(negative, 0)))
    return inventory


def figures_for_all(settings: TermSettings, frequency: Frequency, notes: list[str]) -> dict[str, float]:
    values = {name: value for name in FIGURES if (value := getattr(settings, name, None)) is not None}
    values |= {name: _periods(name, text, frequency, notes) for name, text in values.items() if isinstance(text, str)}
    if values.get("shelf_life") == 0:
        raise InputError(f"--shelf-life {settings.shelf_life} {_too_perishable(frequency)}.")
    return {name: float(value) for name, value in values.items()}


def read_items(
    ids: np.ndarray, frequency: Frequency, items: Table | None, notes: list[str], longest: float = math.inf
) -> Rows:
    """`longest` is the lead time, in periods, that no backtest could follow."""
    if items is None:
        return Rows(pd.DataFrame(), pd.DataFrame(), [])
    if "order_days" in items:
        raise InputError(f"{items.label}: order days are set per supplier, with --order-days. Remove the column.")

    def terms(rows: Table) -> pd.DataFrame:
        rows.refuse(pd.Index(rows.ids().codes).duplicated(), "unique_id", "is listed twice")
        names = rows.frame.columns.drop("unique_id")
        columns = {name: _item_column(rows, name, frequency, notes) for name in names}
        if "lead_time" in columns:
            rows.refuse(columns["lead_time"] >= longest, "lead_time", "is too long: there is too little history for it")
        return pd.DataFrame(columns, range(len(rows)))

    return read_rows(ids, items, terms)


def _item_column(items: Table, name: str, frequency: Frequency, notes: list[str]) -> np.ndarray:
    if name in SHORTEST:
        return _durations(items, name, frequency, notes)
    if name not in FIGURES:
        return items.texts(name)
    if name in SHARES:
        return _shares(items, name)
    values = items.numbers(name, blank_ok=True, flags_ok=name in SWITCHES)
    if name in SWITCHES:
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


def _open_orders(orders: Table) -> pd.DataFrame:
    due, quantity = orders.days("due", on_calendar=False), orders.numbers("quantity")
    orders.refuse(quantity < 0, "quantity", "is negative")
    lines = orders.frame.assign(unique_id=orders.ids().codes, due=due, quantity=quantity)
    cause = "repeats an earlier row. If both orders are real, add them up or give each an order number"
    orders.refuse(lines.duplicated().to_numpy() & (quantity > 0), "unique_id", cause)
    return pd.DataFrame({"due": due.astype("datetime64[ms]"), "quantity": quantity})


def _unsold(listed: pd.DataFrame, coming: pd.DataFrame, suppliers: pd.Series) -> pd.DataFrame:
    on_order = coming["quantity"].groupby(level=0).sum().rename("on_order")
    unsold = listed.filter(["on_hand", "supplier", "unit_cost", *NAME_COLUMNS]).join(on_order, how="outer")
    if "supplier" in unsold:
        spellings = {name.casefold(): name for name in suppliers.unique()}
        unsold["supplier"] = [spellings.get(name.casefold(), name) for name in unsold["supplier"].fillna("")]
    return unsold.fillna({"on_order": 0}).rename_axis("unique_id").reset_index().astype({"unique_id": str})


def _notes(panel: Panel, inventory: Inventory, stock_listed: bool) -> list[str]:
    given, terms, clock = inventory.given, inventory.terms, inventory.clock
    cases = {
        "Items with no on_hand figure, given a target stock and no order": (
            given["on_hand"].isna() & terms.active & stock_listed
        ),
        "Items with an overdue open order, which may not come in time": inventory.overdue > inventory.lapsed,
        "Items with an overdue open order that is too late to count": inventory.lapsed > 0,
        "Items whose price is not above their unit cost, so that a lost sale is given a default cost": (
            (given["price"] <= given["unit_cost"]) & given["stockout_cost"].isna()
        ),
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
    if len(unsold := inventory.unsold["unique_id"].to_numpy(object)):
        notes.append(f"Items that are listed or on order, but have no sales: {named(unsold)}.")
    if clock.as_of > clock.last_sales + 1:
        notes.append(f"{clock.describe_gap()} Demand in between is taken to be gone from it already.")
    return notes
