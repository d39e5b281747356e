"""The orders to place at the start of the period after the last observed one."""

import numpy as np
import pandas as pd

from forecasting.data.panel import Panel
from forecasting.inventory.policy import SAMPLES, Policy
from forecasting.inventory.terms import Inventory
from forecasting.models.forecast import Forecast


def plan_orders(panel: Panel, forecast: Forecast, policy: Policy, inventory: Inventory) -> pd.DataFrame:
    """One row per item. Without a stock count there is nothing to subtract, so the quantity is the target."""
    terms, now = inventory.terms, panel.length
    counted = ~np.isnan(inventory.on_hand)
    quantity, target = np.zeros((2, len(panel)))
    for shard in panel.shards(terms.cover * SAMPLES):
        own_terms = terms.select(shard)
        paths = policy.paths(forecast.select(shard), now, own_terms)
        on_hand = np.nan_to_num(inventory.on_hand[shard])
        target[shard] = policy.target_stock(paths, own_terms)
        quantity[shard] = policy.order(paths, on_hand, inventory.arrivals[shard], own_terms)

    whole_units = forecast.whole_units[:, 0]
    quantity = np.where(counted, quantity, target)
    assumed = ~(counted & inventory.lead_time_given)
    in_cover = np.arange(forecast.horizon) < (terms.lead_time + terms.review_period)[:, None]
    orders = pd.DataFrame(
        {
            "unique_id": pd.array(panel.ids, dtype=str),
            "order_quantity": np.where(whole_units, np.ceil(quantity.round(3)), quantity.round(3)),
            "assumed": assumed,
            "kind": np.select([~assumed, counted], ["order", "top-up to target stock"], "target stock"),
            "target_stock": target.round(3),
            "on_hand": inventory.on_hand,
            "on_order": inventory.on_order,
            "expected_demand": (forecast.mean[:, 0] * in_cover).sum(axis=1, dtype=np.float64).round(3),
            "lead_time": terms.lead_time,
            "review_period": terms.review_period,
            "order_date": np.repeat(panel.calendar.first_days(now), len(panel)).astype("datetime64[ms]"),
            "arrival_date": panel.calendar.first_days(now + terms.lead_time).astype("datetime64[ms]"),
            **inventory.details,
        }
    )
    if "unit_cost" in orders:
        orders["value"] = (orders["order_quantity"] * orders["unit_cost"]).round(2)
    return orders
