"""The report's long table, of orders or of tickers, as columns for the page to search and sort."""

from typing import Any

import numpy as np
import pandas as pd

from forecasting.inventory.order_table import (
    DELISTED,
    HELD,
    NAME_COLUMNS,
    NO_SALES,
    ORDER,
    PREVIEW,
    TARGET_STOCK,
    TOP_UP,
)
from forecasting.models.forecast import MEDIAN, Q10, Q90
from forecasting.prices.night import PriceNight
from forecasting.report.embedding import numbers

MOST_ROWS, MOST_TEXT, LONGEST_NAME = 50_000, 2_500_000, 60
NOT_AN_ORDER = {ORDER: "", PREVIEW: "Preview", TARGET_STOCK: "Target", TOP_UP: "Top-up", DELISTED: "Delisted"}
NOT_AN_ORDER |= {HELD: "Held", NO_SALES: "No sales"}
# Column, heading and format.
ORDER_COLUMNS = (
    ("unique_id", "Item", "text"),
    ("order_quantity", "Quantity", "exact"),
    ("at_stake", "At stake", "money"),
    ("risk_before_arrival", "Risk", "percent"),
    ("value", "Value", "money"),
    ("supplier", "Supplier", "text"),
    ("on_hand", "On hand", "exact"),
    ("on_order", "On order", "exact"),
    ("expected_demand", "Demand", "units"),
    ("run_out_date", "Runs out", "day"),
    ("arrival_date", "Arrives", "day"),
)
TICKER_COLUMNS = (
    ("unique_id", "Ticker", "text"),
    ("close", "Last close", "price"),
    ("currency", "Currency", "text"),
    ("on", "On", "day"),
    ("median", "Forecast", "price"),
    ("low", "Low (10%)", "price"),
    ("high", "High (90%)", "price"),
    ("for", "For", "day"),
)


def by_stake(orders: pd.DataFrame) -> pd.DataFrame:
    return orders.sort_values(["at_stake", "expected_demand"], ascending=False, kind="stable")


def order_listing(orders: pd.DataFrame) -> dict[str, Any]:
    rows = by_stake(orders).assign(standing=orders["kind"].map(NOT_AN_ORDER), overdue=orders["overdue"] > 0)
    for column in rows.filter(NAME_COLUMNS).columns[:1]:
        rows["label"] = rows[column].fillna("").str[:LONGEST_NAME]
    rows.loc[rows["kind"] == DELISTED, ["risk_before_arrival", "run_out_date"]] = np.nan
    rows["arrival_date"] = rows["arrival_date"].where(
        rows["kind"].isin([ORDER, PREVIEW]) & (rows["order_quantity"] > 0)
    )
    if not rows["on_order"].any():
        rows = rows.drop(columns="on_order")
    text = sum(rows[name].str.encode("utf-8").str.len() for name in ("unique_id", "label") if name in rows)
    rows = rows[np.cumsum(text) <= MOST_TEXT].dropna(axis=1, how="all")
    return _listing(rows, ORDER_COLUMNS, ["label", "standing", "urgent", "overstocked", "overdue", "flagged"])


def ticker_listing(night: PriceNight) -> dict[str, Any]:
    whole, last = night.problem.whole, night.forecast.quantiles[:, 0, -1]
    latest = (whole.ids, whole.y[:, -1], night.problem.currencies, whole.days[:, -1])
    ends = (*latest, *last[:, [MEDIAN, Q10, Q90]].T, night.dates_ahead[:, -1])
    rows = pd.DataFrame({key: values for (key, *_), values in zip(TICKER_COLUMNS, ends, strict=True)})
    return _listing(rows if any(night.problem.currencies) else rows.drop(columns="currency"), TICKER_COLUMNS, [])


def supplier_totals(orders: pd.DataFrame) -> pd.DataFrame:
    """Only real orders count as ordered."""
    if "supplier" not in orders:
        return pd.DataFrame()
    units = orders["order_quantity"].where(orders["kind"] == ORDER, 0)
    figures = orders.assign(lines=units > 0, units=units, value=orders.get("value", np.nan) * (units > 0))
    figures["unpriced"] = figures["lines"] & figures["value"].isna()
    totals = figures.groupby("supplier")[["lines", "units", "value", "unpriced", "urgent", "at_stake"]].sum(min_count=1)
    return totals.sort_values("at_stake", ascending=False, kind="stable").reset_index()


def _listing(rows: pd.DataFrame, columns: tuple[tuple[str, str, str], ...], hidden: list[str]) -> dict[str, Any]:
    rows, shown = rows[:MOST_ROWS], [column for column in columns if column[0] in rows]
    cells = {key: _cells(rows[key]) for key in (*(key for key, *_ in shown), *hidden) if key in rows}
    return {"columns": shown, "cells": cells, "size": len(rows)}


def _cells(values: pd.Series) -> Any:
    if pd.api.types.is_datetime64_dtype(values):
        return numbers((values - pd.Timestamp(0)).dt.days.to_numpy(np.float64))
    if pd.api.types.is_numeric_dtype(values):
        return numbers(values.to_numpy(np.float32 if values.dtype == np.float32 else np.float64))
    codes, texts = pd.factorize(values.fillna(""))
    return {"texts": texts.tolist(), "codes": None if len(texts) == len(codes) else codes.tolist()}
