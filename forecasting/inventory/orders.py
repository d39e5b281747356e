"""The orders to place on the day of the stock count, with the figures that explain them."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecasting.crew import LOCAL, Crew
from forecasting.data.panel import SHARD_CELLS, shards
from forecasting.inventory.clock import Clock
from forecasting.inventory.order_table import order_table
from forecasting.inventory.policy import Paths, Policy
from forecasting.inventory.position import Inventory
from forecasting.inventory.simulator import Stock, project
from forecasting.inventory.stakes import periods_followed, total
from forecasting.inventory.terms import NEVER, Terms
from forecasting.models.forecast import LEVELS, PUBLISHED, QUANTILE_COLUMNS, Forecast

SAMPLES, MORE_SAMPLES, FEW_ITEMS = 256, 1_024, 1_500  # a service of 99.5% rests on the few highest
SPANS = ("lead time", "review period", "lead time + review period")


class _Position(NamedTuple):
    to_order_on: Stock
    at_risk: Stock
    sold: np.ndarray  # since the last order, if that was within the review period

    def select(self, series: slice) -> "_Position":
        return _Position(self.to_order_on.select(series), self.at_risk.select(series), self.sold[series])


def plan_orders(
    ids: np.ndarray, forecast: Forecast, policy: Policy, inventory: Inventory, crew: Crew = LOCAL
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The orders, a row per item; and the distribution of its total demand over each of SPANS."""
    terms, clock = inventory.next_order, inventory.clock
    ahead = forecast.horizon - clock.gap - (clock.elapsed > 0)
    periods = max(int(periods_followed(terms).max()), ahead)
    # An overdue order that came now would be partly sold by the next delivery; one that came later leaves a gap.
    position = _Position(inventory.stock(periods, True), inventory.stock(periods), inventory.sold_since_order)
    shared = (policy, clock, periods, ahead, sample_count(len(ids)))
    jobs = (
        partial(_plan, forecast.select(shard), position.select(shard), terms.select(shard), *shared)
        for shard in shards(len(ids), forecast.horizon, SHARD_CELLS // 4)
    )
    parts, totals = zip(*chain.from_iterable(crew.by_shard("orders", jobs)), strict=True)
    spans = np.concatenate(totals)
    figures = pd.concat(parts, ignore_index=True).assign(expected_demand=spans[:, -1, 0])
    return order_table(ids, figures, inventory), _demand_table(ids, spans, inventory)


def sample_count(items: int) -> int:
    return MORE_SAMPLES if items <= FEW_ITEMS else SAMPLES


def _plan(
    forecast: Forecast,
    position: _Position,
    terms: Terms,
    policy: Policy,
    clock: Clock,
    periods: int,
    ahead: int,
    samples: int,
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    parts = []
    for block in shards(len(terms), periods * samples):
        own, own_terms = forecast.select(block), terms.select(block)
        demand = own.sample_paths(clock.period, periods, policy.correlation, samples, clock.elapsed, dated=True)
        figures = _figures(Paths(demand, own.whole_units[:, 0]), position.select(block), own_terms, policy, ahead)
        parts.append((figures, _totals(demand, own.mean_path(clock.period, periods, clock.elapsed), own_terms)))
    return parts


def shelf_along(demand: np.ndarray, stock: Stock, terms: Terms, quantity: np.ndarray) -> np.ndarray:
    """`[P, N, S]` stock after each period's sales if `quantity` is ordered now; negative where demand is unmet."""
    arrivals = stock.arrivals + quantity[:, None] * (np.arange(stock.arrivals.shape[1]) == terms.lead_time[:, None])
    return project(demand, replace(stock, arrivals=arrivals), terms, np.where(terms.backorders, 0, NEVER))


def _figures(paths: Paths, position: _Position, terms: Terms, policy: Policy, ahead: int) -> pd.DataFrame:
    quantity = policy.top_up(paths, position.to_order_on, terms, position.sold)
    stock, target = position.at_risk, policy.target_stock(paths, terms)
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
