"""From a long table of sales to a Panel."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, MONTHLY, WEEKLY, Calendar
from forecasting.data.panel import OPEN, WEEKS_THAT_MAKE_A_CLOSING_DAY, Panel
from forecasting.data.tables import Table
from forecasting.errors import InputError

STRAY_DATE_GAP_DAYS = 180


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
    calendar = _infer_calendar(table, days, ids.codes)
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
    launched = np.logical_or.accumulate(has_row, axis=1)
    unsold = launched & trading & ~has_row
    panel = Panel(
        ids=ids.categories.to_numpy(object),
        calendar=calendar,
        sales=np.where(unsold, np.float32(0), np.maximum(grid("y"), 0)),
        in_stock=grid("in_stock") != 0,
        closed=(grid(OPEN) == 0) | (launched & _idle_weekdays(calendar, trading)),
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


def _infer_calendar(table: Table, days: np.ndarray, series: np.ndarray) -> Calendar:
    distinct = np.sort(pd.unique(days.view(np.int64))).view("datetime64[D]")
    if len(distinct) < 3:
        raise InputError(f"{table.label}: too little history: there are only {len(distinct)} dates.")
    gaps = np.diff(distinct).astype(int)
    widest = int(gaps.argmax()) + 1
    strays = min(distinct[:widest], distinct[widest:], key=len)
    if gaps.max() > STRAY_DATE_GAP_DAYS and len(strays) <= 2 < len(distinct) - len(strays):
        table.refuse(np.isin(days, strays), "ds", f"is {gaps.max():,} days away from the other dates")

    usual_gap = np.median(gaps)
    frequency = DAILY if usual_gap <= 4 else WEEKLY if usual_gap <= 7 else MONTHLY
    if frequency is MONTHLY and not 28 <= usual_gap <= 31:
        raise InputError(
            f"{table.label}: the dates are usually {usual_gap:g} days apart. Sales must be daily, weekly or monthly."
        )
    if frequency is DAILY:
        _refuse_staggered_weeks(table, days, series)
        return Calendar(DAILY, distinct[0])
    # Either end can be the odd one out, so take the grid that most dates are on.
    grids = [Calendar(frequency, day) for day in (distinct[0], distinct[len(distinct) // 2])]
    off_grid = min((distinct[grid.dates(grid.periods(distinct)) != distinct] for grid in grids), key=len)
    if len(off_grid):
        cause = f"is not on the same day of the {frequency.unit} as the other dates"
        table.refuse(np.isin(days, off_grid), "ds", cause)
    return grids[0]


def _refuse_staggered_weeks(table: Table, days: np.ndarray, series: np.ndarray) -> None:
    """Weekly items dated on different weekdays would pass for daily ones that sell once a week."""
    weekdays = days.view(np.int64) % 7
    own_weekday = np.zeros(int(series.max()) + 1, np.int64)
    own_weekday[series] = weekdays
    if len(days) > 2 * len(own_weekday) and (own_weekday[series] == weekdays).all():
        table.refuse(weekdays != weekdays[0], "ds", "is not on the same day of the week as the other dates")


def _idle_weekdays(calendar: Calendar, trading: np.ndarray) -> np.ndarray:
    """`[T]`: the days without rows that fall on a weekday which has lately had none."""
    if calendar.frequency is not DAILY:
        return np.zeros_like(trading)
    idle = ~trading
    for weeks in range(1, WEEKS_THAT_MAKE_A_CLOSING_DAY):
        idle[: 7 * weeks] = False
        idle[7 * weeks :] &= ~trading[: -7 * weeks]
    return idle
