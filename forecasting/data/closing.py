"""Noticing a day that was exported before closing time, which would pass for a slow one."""

from datetime import date, datetime

import numpy as np

from forecasting.data.calendar import DAILY, Calendar, weekday
from forecasting.data.records import Records
from forecasting.data.transactions import SECOND

LIKE_DAYS, FEWEST_LIKE = 8, 3
SECONDS_EARLY, FEWEST_SALES, LEAST_SHARE = 3_600, 5, 0.08
LOW, CLOSED_BY = 0.8, 21


def ends_early(lines: Records, day: np.datetime64, passed_over: np.ndarray, backwards: bool = False) -> bool:
    """Whether its lines stop well before those of every like day did; `backwards`, whether they start well after."""
    like = _like(np.setdiff1d(lines.dates, passed_over), day)
    if len(like) < FEWEST_LIKE or day not in lines.dates:
        return False
    lines = lines.on_dates(np.isin(lines.dates, [*like, day]))
    if lines.columns[SECOND].min() < 0:
        return False
    seconds = lines.columns[SECOND] * (-1 if backwards else 1)
    *others, own = (np.sort(seconds[lines.steps == step]) for step in range(len(lines.dates)))
    later = np.concatenate(others) > own[-1]
    closings = {times[-1] for times in others}
    is_sure = later.sum() >= FEWEST_SALES * len(others) or len(closings) == 1
    return bool(min(closings) >= own[-1] + SECONDS_EARLY and is_sure and later.mean() >= LEAST_SHARE)


def was_open(grain: Calendar, day: np.datetime64, saved: datetime | None, today: date) -> bool:
    """Whether the period dated `day` had yet to end when its file was `saved`, or else read."""
    end = grain.first_days(grain.periods(np.asarray(day)) + 1)
    if saved and day <= np.datetime64(saved.date()) <= np.datetime64(today):
        return bool(np.datetime64(saved) < end - np.timedelta64(24 - CLOSED_BY, "h"))
    return bool(np.datetime64(today) < end)


def is_low(records: Records, grain: Calendar, day: np.datetime64, passed_over: np.ndarray) -> bool:
    dates = np.setdiff1d(records.dates, passed_over)
    like = _like(dates, day) if grain.frequency is DAILY else dates[dates < day][-LIKE_DAYS:]
    if len(like) < FEWEST_LIKE:
        return False
    records = records.on_dates(np.isin(records.dates, [*like, day]))
    *others, own = np.bincount(records.steps, np.nan_to_num(records.columns["y"]))
    return bool(own < min(*others, LOW * np.median(others)))


def _like(dates: np.ndarray, day: np.datetime64) -> np.ndarray:
    """The latest before it on its weekday; while those are few, on any."""
    earlier = dates[dates < day]
    same = earlier[weekday(earlier) == weekday(np.asarray(day))]
    return (same if len(same) >= FEWEST_LIKE else earlier)[-LIKE_DAYS:]
