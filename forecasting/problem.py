"""All of a run's inputs, read and checked. Nothing after this point can be the user's mistake."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from forecasting.data.demo import demo_sales
from forecasting.data.future import known_columns, with_future
from forecasting.data.kin import choose_groupings, find_kin
from forecasting.data.lagged import lagged_rows
from forecasting.data.panel import Panel
from forecasting.data.sales import read_sales
from forecasting.data.tables import Source, Table, read_table
from forecasting.evaluation.windows import Windows, plan_windows
from forecasting.inventory.orders import NAME_COLUMNS
from forecasting.inventory.position import Inventory
from forecasting.inventory.reading import FIGURES, read_inventory
from forecasting.settings import Settings


@dataclass(frozen=True)
class Problem:
    settings: Settings
    history: pd.DataFrame
    panel: Panel
    inventory: Inventory
    horizon: int
    windows: Windows
    notes: list[str]

    @cached_property
    def fingerprint(self) -> str:
        return self.panel.fingerprint()

    def describe(self) -> str:
        panel = self.panel
        first, last = panel.calendar.dates(0), panel.calendar.dates(panel.length - 1)
        return f"{len(panel):,} series over {panel.frequency.describe(panel.length)}, {first} to {last}"

    def splits(self) -> dict[str, list[str]]:
        """The first and last date of each window."""
        windows = self.windows
        edges = (0, windows.validation_start, windows.test_start, windows.end, windows.end + self.horizon)
        return {
            name: [str(self.panel.calendar.dates(start)), str(self.panel.calendar.dates(end - 1))]
            for name, start, end in zip(("train", "validation", "test", "forecast"), edges, edges[1:], strict=False)
        }

    def resolved_terms(self) -> dict[str, Any]:
        """The horizon and terms in force, defaults included."""
        inventory = self.inventory
        always, optional = ("lead_time", "review_period", "holding_cost", "stockout_cost"), vars(inventory.terms)
        names = [*always, *(name for name in optional if name in FIGURES and inventory.given[name].notna().any())]
        terms = {name: pd.unique(getattr(inventory.terms, name)) for name in names}
        uniform = {name: values[0].item() if len(values) == 1 else "per item" for name, values in terms.items()}
        return {
            "period": self.panel.frequency.unit,
            "horizon": self.horizon,
            **uniform,
            "as_of": str(inventory.clock.as_of),
        }

    def lagged_table(self) -> pd.DataFrame:
        lags = self.settings.lags or self.panel.frequency.lags
        return lagged_rows(self.panel, lags, self.windows.validation_start, self.windows.test_start)


def read_problem(settings: Settings, today: date | None = None, **frames: Source | None) -> Problem:
    """`frames` stand in for the settings' files: `source`, `future`, `items` and `open_orders`.

    A scheduled run gives `today`, the day on which it takes stock to be counted.
    """

    def table(key: str) -> Table | None:
        source = getattr(settings, key) if frames.get(key) is None else frames[key]
        return None if source is None else read_table(source, "sales" if key == "source" else key)

    history, future = table("source"), table("future")
    if history is None:
        history = read_table(demo_sales(), "demo")
    sales = read_sales(history, () if future is None else known_columns(future, history), settings.dayfirst)
    panel, frequency = sales.panel, sales.panel.frequency
    inventory, stock_notes = read_inventory(panel, settings, table("items"), table("open_orders"), today)
    notes = [*sales.notes, *stock_notes]

    horizon = max(settings.horizon or frequency.horizon, inventory.horizon)
    if settings.horizon and horizon > settings.horizon:
        wait = ", from the day of the order" if horizon > inventory.terms.cover else ""
        notes.append(f"The horizon is extended to {frequency.describe(horizon)}: lead time + review period{wait}.")
    windows = plan_windows(panel, horizon, inventory.terms, settings.chosen_split, history.label)
    if future is not None:
        panel = with_future(panel, future, horizon, settings.dayfirst)
    if settings.country:
        from forecasting.data.public_holidays import with_holidays  # slow to import, and seldom needed

        panel = with_holidays(panel, settings.country, horizon)
    groupings = choose_groupings(panel.ids, inventory.attributes)
    panel = replace(panel, kin=find_kin(panel.y, frequency, groupings))
    if groupings:
        notes.append(f"Items borrow from those with the same: {', '.join(groupings)}.")
    if unused := [name for name in inventory.attributes.columns if name not in (*groupings, *NAME_COLUMNS)]:
        notes.append(f"Item columns that are neither terms nor used by the models: {', '.join(unused)}.")
    return Problem(settings, sales.rows, panel, inventory, horizon, windows, notes)
