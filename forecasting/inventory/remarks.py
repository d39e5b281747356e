"""What a buyer should know of single items' forecasts and open orders."""

import numpy as np

from forecasting.data.panel import Panel
from forecasting.data.reading.ids import named
from forecasting.data.reading.numbers import format_units
from forecasting.data.records import OPEN
from forecasting.inventory.position import NOTE, Inventory


def with_bulk_sales(inventory: Inventory, panel: Panel, cleaned: Panel) -> tuple[Inventory, list[str]]:
    """Those of the last year, which would otherwise have driven the forecast."""
    start = max(0, panel.length - panel.frequency.year)
    series, periods = np.nonzero(cleaned.sales[:, start:] < panel.sales[:, start:])
    said: dict[int, list[str]] = {}
    for item, period in zip(series.tolist(), (periods + start).tolist(), strict=True):
        sold, counted = (format_units(float(own.sales[item, period])) for own in (panel, cleaned))
        said.setdefault(item, []).append(f"{sold} on {panel.calendar.dates(period)} counts as {counted}")
    items, texts = (
        np.array(list(said), np.intp),
        [f"A bulk sale is discounted: {'; '.join(own)}." for own in said.values()],
    )
    note = f"Items with a bulk sale that the forecast discounts: {named(panel.ids[items])}."
    return inventory.flagged(NOTE, items, texts), [note] * bool(said)


def with_unlearnt_columns(inventory: Inventory, panel: Panel, columns: list[str]) -> tuple[Inventory, list[str]]:
    """Known-ahead `columns` that have never changed for any item, and are about to."""
    notes = []
    for name in (name for name in columns if name != OPEN):
        past, ahead = np.split(panel.known[name], [panel.length], axis=1)
        lowest, highest = (
            reduce(past, axis=1, where=panel.observed, initial=np.nan) for reduce in (np.fmin.reduce, np.fmax.reduce)
        )
        if not (lowest < highest).any() and (items := (ahead != lowest[:, None]).any(axis=1) & ~np.isnan(lowest)).any():
            cause = f"{name!r} is about to change, and never has before, so its effect cannot be learnt"
            inventory = inventory.flagged(NOTE, items, f"{cause}: allow for it by hand.")
            notes.append(f"Not learnt: {cause}. It touches {named(panel.ids[items])}.")
    return inventory, notes


def overdue_remarks(inventory: Inventory) -> np.ndarray:
    remarks, lapsed = np.full(len(inventory.given), "", object), inventory.lapsed
    for item in np.flatnonzero(late := inventory.overdue - lapsed):
        remarks[item] = (
            f"{format_units(late[item])} are overdue, and not counted on before a new order could come: chase them. "
        )
    for item in np.flatnonzero(lapsed):
        remarks[item] += (
            f"{format_units(lapsed[item])} are long overdue, and no longer counted: cancel them, or give a new date."
        )
    return remarks
