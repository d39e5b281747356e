"""Finding the calendar that a table's dates are on."""

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, MONTHLY, WEEKLY, Calendar
from forecasting.data.tables import Table
from forecasting.errors import InputError

LONGEST_GAP_DAYS = 180


def infer_calendar(table: Table, days: np.ndarray, series: np.ndarray) -> Calendar:
    rows = pd.Series(days.view(np.int64)).value_counts().sort_index()
    distinct = rows.index.to_numpy().view("datetime64[D]")
    if len(distinct) < 3:
        raise InputError(f"{table.label}: too little history: there are only {len(distinct)} dates.")
    gaps = np.diff(distinct).astype(int)
    usual_gap = np.median(gaps)
    _refuse_strays(table, days, distinct, rows.to_numpy())

    # A shop that opens only at weekends has as many gaps of one day as of six.
    if np.mean(gaps <= 4) >= 0.4:
        _refuse_staggered_weeks(table, days, series)
        return Calendar(DAILY, distinct[0])
    if usual_gap <= 7:
        # Either end can be the odd one out, so take the grid that most dates are on.
        grids = [Calendar(WEEKLY, day) for day in (distinct[0], distinct[len(distinct) // 2])]
    elif 28 <= usual_gap <= 31:
        usual_day = int(pd.Series(distinct).dt.day.mode().max())
        grids = [Calendar(MONTHLY, distinct[0], day) for day in (31, usual_day)]
    else:
        raise InputError(
            f"{table.label}: the dates are usually {usual_gap:g} days apart. Sales must be daily, weekly or monthly."
        )
    off_grid = {grid: distinct[grid.dates(grid.periods(distinct)) != distinct] for grid in grids}
    best = min(grids, key=lambda grid: len(off_grid[grid]))
    if len(off_grid[best]):
        cause = f"is not on the same day of the {best.frequency.unit} as the other dates"
        table.refuse(np.isin(days, off_grid[best]), "ds", cause)
    return best


def _refuse_strays(table: Table, days: np.ndarray, distinct: np.ndarray, rows: np.ndarray) -> None:
    """A mistyped date at either end would move the whole run. A shop that reopens has its usual rows."""
    gaps = np.diff(distinct).astype(int)
    for count in range(1, min(2, len(distinct) // 3) + 1):
        for strays, gap in ((slice(-count, None), gaps[-count]), (slice(count), gaps[count - 1])):
            is_thin = strays.stop is None and rows[strays].max() <= np.median(rows[-30:]) / 2
            if gap > LONGEST_GAP_DAYS or (is_thin and gap > max(7, 3 * np.median(gaps))):
                table.refuse(np.isin(days, distinct[strays]), "ds", f"is {gap:,} days away from the other dates")


def _refuse_staggered_weeks(table: Table, days: np.ndarray, series: np.ndarray) -> None:
    """Weekly items dated on different weekdays would pass for daily ones that sell once a week."""
    weekdays = days.view(np.int64) % 7
    own_weekday = np.zeros(int(series.max()) + 1, np.int64)
    own_weekday[series] = weekdays
    if len(days) > 2 * len(own_weekday) and (own_weekday[series] == weekdays).all():
        table.refuse(weekdays != weekdays[0], "ds", "is not on the same day of the week as the other dates")
