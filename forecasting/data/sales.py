"""From a long table of sales to a Panel."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, Calendar
from forecasting.data.dating import infer_calendar
from forecasting.data.panel import OPEN, Panel
from forecasting.data.tables import Table
from forecasting.errors import InputError

MOST_DATES_UNLISTED = 0.1
MOST_KNOWN_GUESSED = 0.02


@dataclass(frozen=True)
class Sales:
    rows: pd.DataFrame  # the source's rows, typed: unique_id, ds, y and the other columns in use
    panel: Panel
    notes: list[str]  # all that was filled, masked or changed on the way


def read_sales(table: Table, known: tuple[str, ...] = (), dayfirst: bool | None = None) -> Sales:
    """Read the history; `known` names its known-ahead columns."""
    table.require("unique_id", "ds", "y")
    if not len(table):
        raise InputError(f"{table.label}: the table has no rows.")
    ids, days = table.ids(), table.days("ds", dayfirst)
    calendar = infer_calendar(table, days, ids.codes)
    periods = calendar.periods(days)
    shape = (len(ids.categories), int(periods.max()) + 1)
    cells = ids.codes.astype(np.int64) * shape[1] + periods
    has_row = np.zeros(shape, bool)
    has_row.ravel()[cells] = True
    if has_row.sum() < len(table):
        refuse_repeats(table, cells)

    columns = {"y": table.numbers("y", blank_ok=True)}
    for name in dict.fromkeys(("in_stock", OPEN, *known)):
        if name in table:
            columns[name] = table.numbers(name, blank_ok=True, flags_ok=True)
            if name in ("in_stock", OPEN):
                refuse_non_flags(table, name, columns[name])

    def grid(name: str) -> np.ndarray:
        values = np.full(shape, np.nan, np.float32)
        values.ravel()[cells] = columns.get(name, np.nan)
        return values

    trading = np.logical_or.reduce(has_row)
    _refuse_unlisted_zeros(table, calendar, trading, columns["y"])
    launched = np.logical_or.accumulate(has_row, axis=1)
    unsold = launched & trading & ~has_row
    panel = Panel(
        ids=ids.categories.to_numpy(object),
        calendar=calendar,
        sales=np.where(unsold, np.float32(0), np.maximum(grid("y"), 0)),
        in_stock=grid("in_stock") != 0,
        closed=grid(OPEN) == 0,
        known={name: grid(name) for name in known},
    )
    counts = {
        "Periods in which an item has no row while others do, read as no sales": unsold.sum(),
        "Dates with no row for any item, masked": (~trading).sum(),
        "Rows with a blank y, masked": np.isnan(columns["y"]).sum(),
        "Rows with a negative y (returns), read as no sales": (columns["y"] < 0).sum(),
        "Periods with an empty shelf, masked": (~panel.in_stock).sum(),
        "Closed periods, masked": panel.closed.sum(),
        "Items never seen open and in stock, forecast from recorded sales": (~panel.observed.any(1)).sum(),
    }
    for name, values in panel.known.items():
        if name != OPEN:
            counts[f"Gaps in {name}, given its last value"] = _complete(table, name, values, panel, unsold)
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    if unused := [name for name in table.frame if name not in ("unique_id", "ds", *columns)]:
        notes.append(f"Columns not used, as no --future file gives them: {', '.join(unused)}.")
    rows = pd.DataFrame({"unique_id": ids, "ds": days.astype("datetime64[s]"), **columns}, copy=False)
    return Sales(rows, panel, notes)


def refuse_repeats(table: Table, cells: np.ndarray) -> None:
    cause = "is there twice for this item: give one row per item and period"
    table.refuse(pd.Index(cells).duplicated(), "ds", cause)


def refuse_non_flags(table: Table, column: str, values: np.ndarray) -> None:
    table.refuse((values != 0) & (values != 1) & ~np.isnan(values), column, "is not 1, 0, true or false")


def _refuse_unlisted_zeros(table: Table, calendar: Calendar, trading: np.ndarray, sold: np.ndarray) -> None:
    """Dates without rows are masked. In a file that lists only what sold, many of them would inflate demand."""
    usual_days = np.ones_like(trading)
    if calendar.frequency is DAILY:
        weekdays = np.arange(len(trading)) % 7
        usual_days = (np.bincount(weekdays, trading) > len(trading) / 70)[weekdays]
    # A long break is a closure, so only those near a sale count.
    scattered = ~trading & usual_days & (np.convolve(trading, np.ones(7))[3:-3] > 0)
    if scattered.sum() > MOST_DATES_UNLISTED * usual_days.sum() and not (sold == 0).any():
        raise InputError(
            f"{table.label}: {scattered.sum():,} dates have no row, from {calendar.dates(int(scattered.argmax()))} on, "
            "and no row has y = 0, so it is unclear whether nothing sold on them. Add rows with y = 0 where "
            "nothing sold, or with open = 0 where the shop was closed."
        )


def _complete(table: Table, name: str, values: np.ndarray, panel: Panel, unsold: np.ndarray) -> int:
    """Fill a known-ahead column in place wherever demand was observed, and count what had to be guessed.

    A gap would give the answer away, since rows are left out exactly when nothing sold.
    """
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    if unsold.any() and not (lowest < highest).any():  # the same for every item, as a holiday is
        np.copyto(values, lowest, where=unsold)
    gaps = np.isnan(values) & panel.observed
    if gaps.sum() > MOST_KNOWN_GUESSED * panel.observed.sum():
        item, period = np.argwhere(gaps)[0]
        raise InputError(
            f"{table.label}: known-ahead column {name!r} has no value for item {panel.ids[item]!r} on "
            f"{panel.calendar.dates(period)}, nor for {gaps.sum() - 1:,} more periods. Give it a value, such as 0, in "
            "a row for every item and period, also where nothing sold; or take it out of the future file."
        )
    if gaps.any():
        np.copyto(values, pd.DataFrame(values.T).ffill().to_numpy().T, where=gaps)
    return int(gaps.sum())
