"""All of a sales run's inputs, read and checked. Nothing after this point can be the user's mistake."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import pandas as pd

from forecasting.data.closures import with_closures
from forecasting.data.history import History
from forecasting.data.kin import choose_groupings, find_kin
from forecasting.data.outliers import without_outliers
from forecasting.data.reading.companions import keyed_by_item, with_item_terms, with_order_columns
from forecasting.data.reading.ids import places_among
from forecasting.data.reading.table import Table
from forecasting.data.sales import read_sales
from forecasting.data.sources.opening import Source, open_table
from forecasting.errors import InputError
from forecasting.evaluation.windows import plan_windows
from forecasting.inventory.order_table import NAME_COLUMNS
from forecasting.inventory.past_sales import PastSales
from forecasting.inventory.position import Inventory
from forecasting.inventory.reading import FIGURES, read_inventory
from forecasting.inventory.remarks import with_bulk_sales, with_unlearnt_columns
from forecasting.settings import Settings
from forecasting.task import Task


@dataclass(frozen=True)
class Problem(Task):
    # Not the sales themselves: their rows take more memory than the panel.
    reading: list[str]
    known_from_user: list[str]
    inventory: Inventory

    @property
    def heading(self) -> list[str]:
        return self.reading

    @property
    def tags(self) -> dict[str, str]:
        return {**super().tags, "costs": self.inventory.default_costs or "Given by the user."}

    def describe(self) -> str:
        panel = self.panel
        first, last = panel.calendar.dates(0), panel.calendar.dates(panel.length - 1)
        return f"{len(panel):,} series over {panel.frequency.describe(panel.length)}, {first} to {last}"

    def splits(self) -> dict[str, list[str]]:
        windows = self.windows
        edges = (0, windows.validation_start, windows.test_start, windows.end, windows.end + self.horizon)
        return {
            name: [str(self.panel.calendar.dates(start)), str(self.panel.calendar.dates(end - 1))]
            for name, start, end in zip(("train", "validation", "test", "forecast"), edges, edges[1:], strict=False)
        }

    def resolved_terms(self) -> dict[str, Any]:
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


def sales_problem(
    settings: Settings, today: date | None, history: History, frames: dict[str, Source | None]
) -> Problem:
    """`frames` stand in for the settings' `items` and `open_orders`."""
    sales = read_sales(history, settings, today or settings.today())
    if sales.objections:
        raise InputError(sales.objections[0])
    panel, frequency, id_columns = sales.panel, sales.panel.frequency, history.habits.id_columns
    waiting = history.records.ids[places_among(panel.ids, history.records.ids) < 0]

    def table(key: str, named: Callable[[Table], Table]) -> Table | None:
        source = getattr(settings, key) if frames.get(key) is None else frames[key]
        if source is None:
            return None
        return keyed_by_item(named(open_table(source, key, settings)), panel.ids, id_columns, waiting)

    items = table("items", lambda items: with_item_terms(items, frequency.unit))
    inventory, stock_notes = read_inventory(panel, settings, items, table("open_orders", with_order_columns), today)
    inventory = replace(inventory, doubt=sales.doubt or inventory.doubt)
    panel, closures = with_closures(panel, next(iter(id_columns), []), inventory.attributes)
    notes = [*sales.notes, *closures, *stock_notes]

    horizon = max(settings.horizon or frequency.horizon, inventory.horizon)
    if settings.horizon and horizon > settings.horizon:
        wait = ", from the day of the order" if horizon > inventory.terms.cover else ""
        notes.append(f"The horizon is extended to {frequency.describe(horizon)}: lead time + review period{wait}.")
    windows = plan_windows(panel, horizon, inventory.terms, settings.chosen_split, history.label)
    if history.future:
        days_summed = None if frequency is history.grain.frequency else history.records.dates
        panel, future_notes = history.future.extend(panel, horizon, id_columns, days_summed)
        notes += future_notes
    if settings.country:
        from forecasting.data.public_holidays import with_holidays  # slow to import, and seldom needed

        panel = with_holidays(panel, settings.country, horizon)
    groupings = choose_groupings(panel.ids, inventory.attributes)
    panel = replace(panel, kin=find_kin(panel.y, frequency, groupings))
    if groupings:
        notes.append(f"Items borrow from those with the same: {', '.join(groupings)}.")
    if unused := [name for name in inventory.attributes.columns if name not in (*groupings, *NAME_COLUMNS)]:
        notes.append(f"Item columns that are neither terms nor used by the models: {', '.join(unused)}.")
    known = list(history.future.known) if history.future else []
    inventory, unlearnt = with_unlearnt_columns(inventory, panel, known)
    cleaned = without_outliers(replace(panel))  # of a copy, so that it is not kept for as long as the panel
    inventory, discounted = with_bulk_sales(inventory, panel, cleaned)
    inventory = replace(inventory, past=PastSales.of(panel, cleaned, inventory.next_order))
    return Problem(settings, panel, horizon, windows, [*notes, *unlearnt, *discounted], sales.heading, known, inventory)
