"""Finding the calendar that a history's dates are on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, MONTHLY, WEEKLY, Calendar, weekday
from forecasting.data.records import Records
from forecasting.errors import InputError

LONGEST_GAP_DAYS, AGES = 180, 5 * 365
ON_GRID = 0.6
PLAIN_DATES = 5  # fewer can fall on one weekday by chance

PointAt = Callable[[np.ndarray, str], str]  # a message on the first cell that has one of some dates


def infer_calendar(records: Records, label: str, point_at: PointAt, freq: str | None = None) -> Calendar:
    """The source's own grain. Where `freq` is given, dates on no regular grid are days."""
    dates = records.dates
    grid, off_grid = nearest_grid(dates)
    if grid.frequency is DAILY:
        if freq is None:
            _refuse_staggered_weeks(records, point_at)
        return grid
    if freq and (len(off_grid) or (freq == "D" and len(dates) < PLAIN_DATES)):
        return Calendar(DAILY, dates[0])
    unit = grid.frequency.unit
    if len(off_grid):
        cause = (
            f"is not on the same day of the {unit} as the other dates. Correct it, or sum with --freq {unit[0].upper()}"
        )
        raise InputError(point_at(off_grid, cause))
    steps = np.diff(grid.periods(dates))
    if len(steps) > 2 and steps.min() > 1 and np.median(steps) == steps.min():
        raise InputError(
            f"{label}: the dates are usually {grid.frequency.describe(int(steps.min()))} apart. Sales must be daily, "
            "weekly or monthly."
        )
    return grid


def nearest_grid(dates: np.ndarray) -> tuple[Calendar, np.ndarray]:
    """The weeks or months that most of the dates are on, and those that are not; else days."""
    gaps = np.diff(dates).astype(np.int64)
    daily = Calendar(DAILY, dates[0]), dates[:0]
    # A shop that opens only at weekends has as many gaps of one day as of six.
    if not len(gaps) or np.mean(gaps <= 4) >= 0.4:
        return daily
    weekdays = weekday(dates)
    grids = [Calendar(WEEKLY, dates[0] - (weekdays[0] - np.bincount(weekdays).argmax()) % 7)]
    if np.median(gaps) >= 28:
        usual_day = int(pd.Series(dates).dt.day.mode().max())
        grids = [*(Calendar(MONTHLY, dates[0], day) for day in (31, usual_day)), *grids]
    off_grid = {grid: dates[grid.dates(grid.periods(dates)) != dates] for grid in grids}
    best = min(grids, key=lambda grid: len(off_grid[grid]))
    return (best, off_grid[best]) if len(off_grid[best]) <= (1 - ON_GRID) * len(dates) else daily


def refuse_strays(new: Records, stored: Records | None, point_at: PointAt) -> None:
    """A mistyped date at either end would move the whole run. A shop that reopens has its usual rows."""
    counts = (
        pd.concat([pd.Series(part.rows_by_date, part.dates) for part in (new, stored) if part]).groupby(level=0).max()
    )
    dates, rows = counts.index.to_numpy("datetime64[D]"), counts.to_numpy()
    gaps = np.diff(dates).astype(np.int64)

    def refuse(strays: np.ndarray, gap: int) -> None:
        if len(strays := strays if stored is None else np.setdiff1d(strays, stored.dates)):
            raise InputError(point_at(strays, f"is {gap:,} days away from the other dates"))

    for at in np.flatnonzero(gaps > AGES):
        refuse(dates[: at + 1] if rows[: at + 1].sum() < rows[at + 1 :].sum() else dates[at + 1 :], gaps[at])
    for count in range(1, min(2, len(dates) // 3) + 1):
        usual, last = np.median(rows[-30:]), rows[-count:].max()
        if last <= min(usual / 2, max(2, usual / 5)) and gaps[-count] > max(7, 3 * np.median(gaps)):
            refuse(dates[-count:], gaps[-count])
        if gaps[-count] > max(LONGEST_GAP_DAYS, 3 * np.median(gaps)) and (last < 3 or gaps[-count] > 340):
            refuse(dates[-count:], gaps[-count])
        if gaps[count - 1] > max(LONGEST_GAP_DAYS, 3 * np.median(gaps)):
            refuse(dates[:count], gaps[count - 1])


def _refuse_staggered_weeks(records: Records, point_at: PointAt) -> None:
    """Weekly items dated on different weekdays would pass for daily ones that sell once a week."""
    weekdays = weekday(records.dates)
    if len(records) <= 2 * len(records.ids) or len(records) > len(records.ids) * np.bincount(weekdays).max():
        return
    own_weekday = np.zeros(len(records.ids), np.int64)
    own_weekday[records.series] = weekdays[records.steps]
    if (own_weekday[records.series] == weekdays[records.steps]).all() and len(set(weekdays)) > 1:
        cause = "is not on the same day of the week as the other dates. Correct it, or sum with --freq W"
        raise InputError(point_at(records.dates[weekdays != weekdays[0]], cause))
