"""The order file's rows: each item's quantity, whether it may be sent, and what a buyer should know of it."""

from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.reading.numbers import format_units
from forecasting.inventory.position import HOLD, NOTE, STALE, Inventory
from forecasting.inventory.remarks import overdue_remarks

ORDER, PREVIEW, HELD, DELISTED, NO_SALES = "order", "preview", "held for review", "delisted", "no sales"
MOST_RISK = 0.9
REMARK = "Note: "  # in a reason, before what does not decide the row's kind
TOP_UP, TARGET_STOCK = "top-up to target stock", "target stock"
NAME_COLUMNS = ("name", "description")


def order_table(ids: np.ndarray, figures: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Without a stock count there is nothing to subtract, so the quantity is the target and no risk is known."""
    given, terms, clock = inventory.given, inventory.terms, inventory.clock
    counted, position = given["on_hand"].notna(), given["on_hand"] + inventory.on_order
    quantity = figures["quantity"].where(counted, figures["target"]).round(3)
    order_date = clock.as_of + inventory.days_to_order_day
    kind, reason = _standing(inventory, quantity.to_numpy(), order_date)
    # A thin margin or a dear shelf can make an empty one the cheaper, which a buyer may not have meant.
    is_left_short = (figures["risk_after"] > MOST_RISK) & counted & terms.active & (terms.fill_rate == 0)
    short = np.where(is_left_short & ~terms.perishable, " On these costs and terms, it is left to run out.", "")
    remarks = ((given[NOTE] + " " + overdue_remarks(inventory)).str.strip() + short).str.strip()
    runs_out = figures["runs_out"].where(counted)
    run_out_date = pd.Series(clock.days(runs_out.fillna(0).to_numpy(np.int64)).astype("datetime64[ms]"))
    shortfall = figures["shortfall"].astype(float).where(counted & terms.active).round(3)
    overstocked = (position > figures["plenty"]) & (quantity == 0) & (inventory.overdue == 0)
    excess = (position - figures["target"]).where(overstocked, 0)
    unit_worth = given["unit_cost"].fillna(pd.Series(terms.stockout_cost))
    at_stake = (quantity + excess) * unit_worth + shortfall.fillna(0) * terms.stockout_cost
    is_empty = (runs_out == 0) & (inventory.overdue > 0)
    # Beside items whose need is known, a whole target stock would overstate it.
    at_stake = at_stake.where(counted | ~counted.any())
    orders = pd.DataFrame(
        {
            "unique_id": pd.array(ids, dtype=str),
            "order_quantity": quantity,
            "assumed": ~np.isin(kind, (ORDER, DELISTED)),
            "kind": kind,
            "target_stock": figures["target"].round(3),
            "on_hand": given["on_hand"],
            "on_order": inventory.on_order,
            "expected_demand": figures["expected_demand"],
            "lead_time": terms.lead_time,
            "review_period": inventory.next_order.review_period,
            "order_date": order_date.astype("datetime64[ms]"),
            "arrival_date": (clock.days(terms.lead_time) + inventory.days_to_order_day).astype("datetime64[ms]"),
            **({"supplier": given["supplier"]} if (given["supplier"] != "").any() else {}),
            **{name: given[name] for name in ("unit_cost", "pack_size", "moq") if given[name].notna().any()},
            **({"value": (quantity * given["unit_cost"]).round(2)} if given["unit_cost"].notna().any() else {}),
            "stock_position": position,
            "risk_before_arrival": figures["risk_before"].where(counted).round(3),
            "risk_after_arrival": figures["risk_after"].where(counted).round(3),
            "run_out_date": run_out_date.where(runs_out.notna()),
            "urgent": ((figures["risk_before"] >= 0.5) | is_empty) & counted & terms.active,
            "overstocked": overstocked,
            "overdue": inventory.overdue,
            "flagged": (remarks != "") | (kind == HELD),
            "reason": (reason + (f" {REMARK}" + remarks).where(remarks != "", "")).str.strip(),
            "expected_shortfall": shortfall,
            "at_stake": at_stake.round(2),
            **inventory.attributes.filter(NAME_COLUMNS),
        }
    )
    if len(inventory.unsold):
        orders = pd.concat([orders, _unsold_rows(inventory).filter(orders.columns)], ignore_index=True)
    if "supplier" in orders:
        orders = orders.fillna({"supplier": ""}).sort_values(
            "supplier", key=lambda names: names.str.casefold(), kind="stable"
        )
    return orders.reset_index(drop=True)


def deciding_reasons(orders: pd.DataFrame) -> pd.Series:
    return orders["reason"].str.split(REMARK).str[0].str.strip()


def _unsold_rows(inventory: Inventory) -> pd.DataFrame:
    unsold = inventory.unsold
    on_hand, unit_cost = (unsold.get(name, pd.Series(np.nan, unsold.index)) for name in ("on_hand", "unit_cost"))
    position = on_hand.clip(lower=0) + unsold["on_order"]
    return unsold.assign(
        **dict.fromkeys(("order_quantity", "target_stock", "expected_demand", "overdue"), 0.0),
        **dict.fromkeys(("assumed", "urgent", "overstocked", "flagged"), False),
        **dict.fromkeys(("lead_time", "review_period"), 0),
        kind=NO_SALES,
        reason="It has no sales, so nothing is forecast or ordered.",
        value=0 * unit_cost,
        stock_position=position,
        at_stake=(position * unit_cost.fillna(1)).round(2),
    )


def _standing(inventory: Inventory, quantity: np.ndarray, order_date: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's kind, and why it is not an order to send. The first case that holds decides."""
    given, unsupported = inventory.given, _unsupported(inventory, quantity)
    next_day = pd.Series(order_date).dt.strftime("Not an order day: the next is %A %Y-%m-%d.")
    cases: list[tuple[Any, str, Any]] = [
        (~inventory.terms.active, DELISTED, "The item is not active."),
        (given[HOLD] != "", HELD, given[HOLD].to_numpy(object)),
        (given["on_hand"].isna(), TARGET_STOCK, "On-hand stock was not given."),
        (given["lead_time"].isna(), TOP_UP, "The lead time was not given."),
        (inventory.doubt is not None, PREVIEW, inventory.doubt or ""),
        (given[STALE] != "", PREVIEW, given[STALE].to_numpy(object)),
        (inventory.days_to_order_day > 0, PREVIEW, next_day.to_numpy(object)),
        (unsupported != "", HELD, unsupported),
    ]
    holds, kinds, reasons = zip(*cases, strict=True)
    return np.select(holds, kinds, ORDER), np.select(holds, reasons, "")


def _unsupported(inventory: Inventory, quantity: np.ndarray) -> np.ndarray:
    """For each quantity that the item's own sales do not bear out, why not."""
    terms, past = inventory.next_order, inventory.past
    owed = -inventory.given["on_hand"].clip(upper=0).fillna(0).to_numpy()
    reasons = np.full(len(quantity), "", object)
    for item in np.flatnonzero(quantity > past.most_to_order(terms, owed)):
        span = inventory.clock.calendar.frequency.describe(terms.lead_time[item] + terms.review_period[item])
        far = f"This is far more than it has ever sold in {span}, which is {format_units(past.peak[item])}."
        reasons[item] = ("This rests on no sales at all.", "This rests on a single sale.", far)[
            min(past.count[item], 2)
        ]
    return reasons
