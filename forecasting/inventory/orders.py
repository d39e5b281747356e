"""The orders to place on the day of the stock count, with the figures that explain them."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from forecasting.crew import LOCAL, Crew
from forecasting.data.panel import SHARD_CELLS, shards
from forecasting.data.reading.numbers import format_units
from forecasting.inventory.clock import Clock
from forecasting.inventory.policy import Paths, Policy
from forecasting.inventory.position import HOLD, NOTE, STALE, Inventory
from forecasting.inventory.remarks import overdue_remarks
from forecasting.inventory.simulator import Stock, project
from forecasting.inventory.stakes import periods_followed, total
from forecasting.inventory.terms import NEVER, Terms
from forecasting.models.forecast import LEVELS, PUBLISHED, QUANTILE_COLUMNS, Forecast

SAMPLES = 256
ORDER, PREVIEW, HELD, DELISTED, NO_SALES = "order", "preview", "held for review", "delisted", "no sales"
REMARK = "Note: "  # in a reason, before what does not decide the row's kind
TOP_UP, TARGET_STOCK = "top-up to target stock", "target stock"
SPANS = ("lead time", "review period", "lead time + review period")
NAME_COLUMNS = ("name", "description")


def plan_orders(
    ids: np.ndarray, forecast: Forecast, policy: Policy, inventory: Inventory, crew: Crew = LOCAL
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The orders, a row per item; and the distribution of its total demand over each of SPANS."""
    terms, clock = inventory.next_order, inventory.clock
    ahead = forecast.horizon - clock.gap - (clock.elapsed > 0)
    periods = max(int(periods_followed(terms).max()), ahead)
    stock, sold, shared = inventory.stock(periods), inventory.sold_since_order, (policy, clock, periods, ahead)
    jobs = (
        partial(_plan, forecast.select(shard), stock.select(shard), terms.select(shard), sold[shard], *shared)
        for shard in shards(len(ids), forecast.horizon, SHARD_CELLS // 4)
    )
    parts, totals = zip(*chain.from_iterable(crew.by_shard("orders", jobs)), strict=True)
    spans = np.concatenate(totals)
    figures = pd.concat(parts, ignore_index=True).assign(expected_demand=spans[:, -1, 0])
    return _order_table(ids, figures, inventory), _demand_table(ids, spans, inventory)


def _plan(
    forecast: Forecast,
    stock: Stock,
    terms: Terms,
    sold: np.ndarray,
    policy: Policy,
    clock: Clock,
    periods: int,
    ahead: int,
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    parts = []
    for block in shards(len(terms), periods * SAMPLES):
        own, own_terms = forecast.select(block), terms.select(block)
        demand = own.sample_paths(clock.period, periods, policy.correlation, SAMPLES, clock.elapsed)
        figures = _figures(
            Paths(demand, own.whole_units[:, 0]), stock.select(block), own_terms, sold[block], policy, ahead
        )
        parts.append((figures, _totals(demand, own.mean_path(clock.period, periods, clock.elapsed), own_terms)))
    return parts


def shelf_along(demand: np.ndarray, stock: Stock, terms: Terms, quantity: np.ndarray) -> np.ndarray:
    """`[P, N, S]` stock after each period's sales if `quantity` is ordered now; negative where demand is unmet."""
    arrivals = stock.arrivals + quantity[:, None] * (np.arange(stock.arrivals.shape[1]) == terms.lead_time[:, None])
    return project(demand, replace(stock, arrivals=arrivals), terms, np.where(terms.backorders, 0, NEVER))


def _figures(paths: Paths, stock: Stock, terms: Terms, sold: np.ndarray, policy: Policy, ahead: int) -> pd.DataFrame:
    quantity, target = policy.top_up(paths, stock, terms, sold), policy.target_stock(paths, terms)
    lead_time, cover = terms.lead_time, terms.lead_time + terms.review_period

    def short(levels: np.ndarray) -> np.ndarray:
        """`[periods, N, S]`: whether a customer finds the shelf empty."""
        return levels < -1e-4 * (1 + paths.demand[: len(levels)])

    levels = shelf_along(paths.demand[: terms.cover], stock, terms, quantity)
    empty = short(levels).astype(np.float32)
    unmet = np.maximum(-levels, 0).mean(axis=2) * (np.arange(len(levels))[:, None] < lead_time)
    has_run_out = np.logical_or.accumulate(short(shelf_along(paths.demand[:ahead], stock, terms, 0 * quantity)))
    has_run_out = has_run_out.mean(axis=2) >= 0.5
    plenty = np.quantile(total(paths.demand, 0 * cover, periods_followed(terms)), 0.9, axis=1)
    return pd.DataFrame(
        {
            "quantity": quantity,
            "target": target,
            "risk_before": (total(empty, 0 * cover, lead_time) > 0).mean(axis=1),
            "risk_after": (total(empty, lead_time, cover) > 0).mean(axis=1),
            "shortfall": np.where(terms.backorders, unmet.max(axis=0), unmet.sum(axis=0)),
            "runs_out": np.where(has_run_out.any(axis=0), has_run_out.argmax(axis=0), np.nan),
            "plenty": np.maximum(plenty, target + np.maximum(terms.moq, terms.pack_size).clip(min=1)),
        }
    )


def _spans(terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """`[N, spans]` first periods and ends."""
    zero, cover = 0 * terms.lead_time, terms.lead_time + terms.review_period
    return np.column_stack([zero, terms.lead_time, zero]), np.column_stack([terms.lead_time, cover, cover])


def _totals(demand: np.ndarray, mean: np.ndarray, terms: Terms) -> np.ndarray:
    """`[N, spans, 1 + Q]`: the mean, then quantiles."""
    spans = [
        np.column_stack(
            [
                total(mean.T[..., None].astype(np.float64), start, end),
                np.quantile(total(demand, start, end), LEVELS[PUBLISHED], axis=1, method="inverted_cdf").T,
            ]
        )
        for start, end in zip(*(edges.T for edges in _spans(terms)), strict=True)
    ]
    return np.stack(spans, axis=1).round(3)


def _demand_table(ids: np.ndarray, spans: np.ndarray, inventory: Inventory) -> pd.DataFrame:
    start, end = (edges.ravel() for edges in _spans(inventory.next_order))
    table = pd.DataFrame(
        {
            "unique_id": pd.array(ids, dtype=str).repeat(len(SPANS)),
            "span": pd.array(np.tile(SPANS, len(ids)), dtype=str),
            "first_day": inventory.clock.days(start).astype("datetime64[ms]"),
            "last_day": (inventory.clock.days(end) - 1).astype("datetime64[ms]"),
            **dict(zip(("mean", *QUANTILE_COLUMNS), spans.reshape(len(start), -1).T, strict=True)),
        }
    )
    return table[start < end].reset_index(drop=True)


def _order_table(ids: np.ndarray, figures: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Without a stock count there is nothing to subtract, so the quantity is the target and no risk is known."""
    given, terms, clock = inventory.given, inventory.terms, inventory.clock
    counted, position = given["on_hand"].notna(), given["on_hand"] + inventory.on_order
    quantity = figures["quantity"].where(counted, figures["target"]).round(3)
    order_date = clock.as_of + inventory.days_to_order_day
    kind, reason = _standing(inventory, quantity.to_numpy(), order_date)
    remarks = (given[NOTE] + " " + overdue_remarks(inventory)).str.strip()
    runs_out = figures["runs_out"].where(counted)
    run_out_date = pd.Series(clock.days(runs_out.fillna(0).to_numpy(np.int64)).astype("datetime64[ms]"))
    shortfall = figures["shortfall"].astype(float).where(counted & terms.active).round(3)
    overstocked = (position > figures["plenty"]) & (quantity == 0)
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
    """For each quantity that the item's own sales do not bear out, why not. What is owed is certain."""
    terms, peak = inventory.next_order, inventory.past.peak
    owed = -inventory.given["on_hand"].clip(upper=0).fillna(0).to_numpy()
    reasons = np.full(len(quantity), "", object)
    for item in np.flatnonzero(quantity > inventory.past.most_to_order(terms) + owed + terms.pack_size * (owed > 0)):
        span = inventory.clock.calendar.frequency.describe(terms.lead_time[item] + terms.review_period[item])
        reasons[item] = (
            f"This is far more than it has ever sold in {span}, which is {format_units(peak[item])}."
            if peak[item]
            else "This rests on no sales at all."
        )
    return reasons
