"""All that the page shows of single items."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.panel import Panel
from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.windows import Windows
from forecasting.inventory.demand import Demand
from forecasting.inventory.order_table import NAME_COLUMNS
from forecasting.inventory.orders import SAMPLES, SPANS, shelf_along
from forecasting.inventory.policy import Policy
from forecasting.inventory.position import Inventory
from forecasting.inventory.replay import Replay
from forecasting.inventory.simulator import Stock
from forecasting.inventory.terms import Terms
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast
from forecasting.report.embedding import days, plotted
from forecasting.report.explanation import Supply, explain

Dossier = dict[str, Any]
LONGEST_HISTORY = 2_000
BANDS = {"q05": 0, "q10": 1, "q90": 9, "q95": 10}


@dataclass(frozen=True)
class Ordering:
    inventory: Inventory
    orders: pd.DataFrame
    demand_totals: pd.DataFrame
    policy: Policy  # of the orders
    windows: Windows
    backtest_policy: Policy


@dataclass(frozen=True)
class Evidence:
    """A night as it has just run, or as it was stored."""

    champion: str
    panel: Panel
    forecast: Forecast
    dates_ahead: np.ndarray
    backtests: Backtests
    backtested: Mapping[str, Forecaster]
    ordering: Ordering | None = None

    def dossiers(self, items: np.ndarray) -> list[Dossier]:
        found = {item: self._history(item) for item in items}
        for places, backtests in self._backtests(items):
            shelves = self._shelves(places, backtests)
            for row, item in enumerate(places):
                found[item] |= {"backtest": self._track(backtests, row), "shelf": next(shelves, None)}
        if self.ordering:
            for item, outlook in zip(items, self._outlooks(self.ordering, items), strict=True):
                found[item] |= outlook
        return list(found.values())

    def _history(self, item: int) -> Dossier:
        panel, digits = self.panel, self._digits
        periods = np.arange(np.argmax(~np.isnan(panel.sales[item])), panel.length)[-LONGEST_HISTORY:]
        emptied = ~panel.in_stock[item, periods] & ~panel.closed[item, periods]
        history = {
            "days": days(panel.dates_of(np.full_like(periods, item), periods)),
            "y": plotted(np.where(panel.closed[item], np.nan, panel.sales[item])[periods], digits),
            "emptied": np.flatnonzero(emptied).tolist(),
        }
        bands = {name: self.forecast.quantiles[item, 0, :, at] for name, at in BANDS.items()}
        forecast = {name: plotted(y, digits) for name, y in {"mean": self.forecast.mean[item, 0], **bands}.items()}
        ahead = self.dates_ahead if self.dates_ahead.ndim == 1 else self.dates_ahead[item]
        return {"id": panel.ids[item], "history": history, "forecast": {"days": days(ahead), **forecast}}

    @property
    def _digits(self) -> int:
        return 6 if self.panel.are_prices else 4

    def _backtests(self, items: np.ndarray) -> Iterator[tuple[np.ndarray, Backtests]]:
        """Those that were not kept are worked out again, by the same weights."""
        rows = pd.Index(self.backtests.panel.ids).get_indexer(self.panel.ids[items])
        if (rows >= 0).any():
            yield items[rows >= 0], self.backtests.select(rows[rows >= 0])
        if len(others := items[rows < 0]) and self.backtested:
            yield others, Backtests.by(self.backtested, self.panel.select(others), self.backtests.places[0])

    def _track(self, backtests: Backtests, row: int) -> Dossier | None:
        (periods, means), panel = backtests.track(row), backtests.panel
        if self.champion not in means:
            return None
        return {
            "days": days(panel.dates_of(np.full_like(periods, row), periods)),
            "actual": plotted(panel.y[row, periods], self._digits),
            "models": {name: plotted(values, self._digits) for name, values in means.items()},
        }

    def _shelves(self, items: np.ndarray, backtests: Backtests) -> Iterator[Dossier]:
        """The champion's simulation, run again. No item's depends on another's."""
        if not (ordering := self.ordering) or self.champion not in backtests.forecasts:
            return
        windows, terms = ordering.windows, ordering.inventory.terms.select(items)
        replay = Replay(Demand.of(backtests.panel, windows.policy_start), terms, windows.test_start)
        ledger = replay.ledger(replay.following(ordering.backtest_policy, backtests.forecasts[self.champion]))
        dates = days(self.panel.calendar.dates(np.arange(windows.test_start, windows.end)))
        for row in range(len(items)):
            columns = {name: plotted(getattr(ledger, name)[row]) for name in ("stock", "short", "received")}
            yield {"days": dates, **columns, "uncounted": int((~replay.counted[row]).sum())}

    def _outlooks(self, ordering: Ordering, items: np.ndarray) -> Iterator[Dossier]:
        inventory, ids = ordering.inventory, self.panel.ids[items]
        terms, clock = inventory.next_order.select(items), inventory.clock
        orders = ordering.orders.set_index("unique_id").loc[ids]
        totals = ordering.demand_totals
        totals = totals[totals["span"] == SPANS[-1]].set_index("unique_id").loc[ids]
        # With no stock count, the shelf starts from the target.
        counted, stock = orders["on_hand"].notna().to_numpy(), inventory.stock(terms.cover).select(items)
        quantity = orders["order_quantity"].to_numpy()
        opening = np.where(counted, stock.on_hand, quantity)
        received = np.where(counted[:, None], stock.received, 0)
        received[:, -1] += quantity * ~counted
        stock = replace(stock, on_hand=opening, received=received, arrivals=stock.arrivals * counted[:, None])
        forecast = self.forecast.select(items)
        demand = forecast.sample_paths(clock.period, terms.cover, ordering.policy.correlation, SAMPLES, clock.elapsed)
        ordered = (np.arange(terms.cover) == terms.lead_time[:, None]) * (quantity * counted)[:, None]
        levels, _ = _start_of_periods(demand, replace(stock, arrivals=stock.arrivals + ordered), terms)
        without, expiring = _start_of_periods(demand, stock, terms)
        lines = dict(zip(("low", "high"), np.quantile(levels, (0.1, 0.9), axis=2), strict=True))
        lines |= {"mean": levels.mean(axis=2), "without": without.mean(axis=2)}

        for row, (order, total) in enumerate(zip(orders.itertuples(), totals.itertuples(), strict=True)):
            cover = terms.lead_time[row] + terms.review_period[row]
            projection = {name: plotted(line[: cover + 1, row]) for name, line in lines.items()}
            dates = clock.days(np.arange(cover + 1))
            supply = Supply(stock.arrivals[row, :cover].sum(), expiring[:cover, row].sum(), dates[terms.lead_time[row]])
            yield {
                "label": next((name for key in NAME_COLUMNS if isinstance(name := getattr(order, key, 0), str)), ""),
                "why": explain(order, total, supply, terms, row),
                "projection": {
                    "days": days(dates),
                    **projection,
                    "open": plotted(stock.arrivals[row, :cover]),
                    "order": [int(terms.lead_time[row]), quantity[row] * counted[row]],
                    "counted": counted[row],
                },
            }


def _start_of_periods(demand: np.ndarray, stock: Stock, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """`[P + 1, N, S]` stock once each period's deliveries are in, and the `[P, N]` units expected to expire."""
    left = shelf_along(demand, stock, terms, np.zeros(len(terms)))
    left = np.where(terms.backorders[:, None], left, np.maximum(left, 0))
    kept = np.minimum(left, stock.unexpired(len(demand), terms).T[..., None])
    opening = np.broadcast_to(stock.on_hand[:, None], kept.shape[1:])
    return np.concatenate([opening[None], kept]) + stock.arriving(len(demand) + 1).T[..., None], (left - kept).mean(
        axis=2
    )
