"""From the source's grain to the periods that are forecast: summed, and without those that are not whole."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from forecasting.data.calendar import DAILY, MONTHLY, WEEKLY, Calendar, days_between, weekday
from forecasting.data.reading.numbers import format_units
from forecasting.data.records import IN_STOCK, OPEN, Records
from forecasting.data.settings import ReadSettings, Weekday
from forecasting.errors import InputError

BY_LETTER = {"D": DAILY, "W": WEEKLY, "M": MONTHLY}
CUT_SHORT = "Exported before closing time"
A_MONDAY = np.datetime64("2024-01-01")


@dataclass(frozen=True)
class Periods:
    records: Records  # dated by their periods' labels
    calendar: Calendar
    notes: list[str]
    doubt: str | None  # why they are no basis for an order


def without_days_to_come(
    records: Records, stored: Records | None, today: np.datetime64, label: str
) -> tuple[Records, list[str]]:
    """Advance orders and a template's empty months are not sales. Made-up data that simply runs on is kept."""
    ahead = records.dates > today
    if not ahead.any() or (stored and stored.dates[-1] > today):
        return records, []
    if ahead.sum() >= 3 and stored is None:
        sold = np.bincount(records.steps, np.nan_to_num(records.columns["y"]), len(records.dates))
        sizes = (sold, records.rows_by_date)
        if ahead.all() or all(np.median(size[ahead]) > 0.75 * np.median(size[~ahead][-30:]) for size in sizes):
            return records, []
    if ahead.all():
        raise InputError(f"{label}: all its sales are dated after today, from {records.dates[0]}.")
    return records.on_dates(~ahead), [_held("Dated after today, left out", records, ahead)]


def to_periods(
    records: Records, grain: Calendar, settings: ReadSettings, today: np.datetime64, label: str, cut_short: np.ndarray
) -> Periods:
    """`cut_short` are the dates that were exported before they were over."""
    frequency = BY_LETTER[settings.freq] if settings.freq else grain.frequency
    if frequency is not grain.frequency and grain.frequency is not DAILY:
        raise InputError(
            f"{label}: the sales are by the {grain.frequency.unit}, which cannot be turned into {frequency.unit}s. "
            "Leave out --freq, or export them by the day."
        )
    notes, doubt = [], None
    if records.dates[-1] > today:
        doubt = f"The sales run to {records.dates[-1]}, which is after today."
        notes.append(doubt)
    else:
        unfinished = grain.first_days(grain.periods(records.dates) + 1) > today + settings.include_today
        if unfinished.any():
            way_out = {DAILY: "--include-today says that it is", WEEKLY: "--week-ending says that its date ends it"}
            hint = f" ({way_out[grain.frequency]})" if grain.frequency in way_out else ""
            notes.append(_held(f"Held back, as the {grain.frequency.unit} is not over{hint}", records, unfinished))
            records = _whole(records, ~unfinished, grain.frequency.unit, label)
    if (short := np.isin(records.dates, cut_short)).any() and not short.all():
        last = np.logical_and.accumulate(short[::-1])[::-1]
        if last.any():
            notes.append(_held(f"{CUT_SHORT}, held back until the rest comes", records, last))
        if (short & ~last).any():
            notes.append(_held("Exported only in part, masked", records, short & ~last))
        masked = {**records.columns, "y": np.where(short[records.steps], np.nan, records.columns["y"])}
        records = replace(records, columns=masked, partial=np.union1d(records.partial, records.dates[short]))
        records = records.on_dates(~last)
    if frequency is grain.frequency:
        return Periods(records, replace(grain, start=records.dates[0]), notes, doubt)

    if frequency is MONTHLY:
        calendar = Calendar(MONTHLY, records.dates[0])
    else:
        first_day = A_MONDAY + get_args(Weekday).index(settings.week_start)
        calendar = Calendar(WEEKLY, first_day + 6 * bool(settings.week_ending), week_ending=bool(settings.week_ending))
    incomplete = _in_incomplete_ends(records, calendar)
    if incomplete.any():
        notes.append(_held(f"Held back, as part of an incomplete first or last {frequency.unit}", records, incomplete))
        records = _whole(records, ~incomplete, frequency.unit, label)
    summed = _summed(records, calendar, settings, label, notes)
    return Periods(summed, replace(calendar, start=summed.dates[0]), notes, doubt)


def trading_weekdays(dates: np.ndarray) -> np.ndarray:
    """`[7]`, from Monday. A weekday is taken to trade until it has been seen not to, twice."""
    traded = np.bincount(weekday(dates), minlength=7)
    passed = np.bincount(weekday(days_between(dates[0], dates[-1] + 1)), minlength=7)
    return (passed < 2) | (traded > traded.max() / 10)


def _in_incomplete_ends(records: Records, calendar: Calendar) -> np.ndarray:
    """`[D]`. A week that stops on Saturday is complete in a shop that never opens on Sunday."""
    dates = np.setdiff1d(records.dates, records.partial)
    trades = trading_weekdays(dates)
    first, last = calendar.periods(dates[[0, -1]])
    first += trades[weekday(days_between(calendar.first_days(first), dates[0]))].any()
    last -= trades[weekday(days_between(dates[-1] + 1, calendar.first_days(last + 1)))].any()
    periods = calendar.periods(records.dates)
    return (periods < first) | (periods > last)


def _summed(records: Records, calendar: Calendar, settings: ReadSettings, label: str, notes: list[str]) -> Records:
    unit, labels = calendar.frequency.unit, calendar.dates(calendar.periods(records.dates))
    columns = dict(records.columns)
    if OPEN in columns:  # a closed day's blanks say nothing about its week
        closed = columns[OPEN] == 0
        columns["y"] = np.where(closed, np.nan_to_num(columns["y"]), columns["y"])
        if IN_STOCK in columns:
            columns[IN_STOCK] = np.where(closed, np.nan, columns[IN_STOCK])
    summed = replace(records, columns=columns).redated(labels).gathered(label)
    places = np.searchsorted(summed.dates, labels)
    days, partial = np.bincount(places), np.bincount(places, np.isin(records.dates, records.partial)) > 0
    notes.append(f"Days summed to {unit}s: {len(records.dates):,} into {len(summed.dates):,}.")

    # A period with many of its days unobserved understates demand, as one with an empty shelf does.
    usual = np.median(days)
    is_regular = usual >= calendar.frequency.days * 4 / 7 and settings.missing_dates != "zero"
    thin = partial | ((days < usual * 2 / 3) & is_regular)
    if len(short := summed.dates[(days < usual - 3 * (calendar.frequency is MONTHLY)) & is_regular & ~thin]):
        notes.append(f"{unit.capitalize()}s with fewer trading days than usual: {len(short):,}, the last {short[-1]}.")
    if not thin.any():
        return summed.with_partial(summed.dates[:0])
    notes.append(f"{unit.capitalize()}s that lack many of their days, or items on some, masked: {thin.sum():,}.")
    in_stock = np.where(thin[summed.steps], 0, summed.columns.get(IN_STOCK, np.nan))
    return replace(summed, columns={**summed.columns, IN_STOCK: in_stock}, partial=summed.dates[thin])


def _whole(records: Records, keep: np.ndarray, unit: str, label: str) -> Records:
    if not keep.any():
        raise InputError(
            f"{label}: too little history: from {records.dates[0]} to {records.dates[-1]} no {unit} is whole."
        )
    return records.on_dates(keep)


def _held(what: str, records: Records, dates: np.ndarray) -> str:
    runs = np.split(np.flatnonzero(dates), np.flatnonzero(np.diff(np.flatnonzero(dates)) > 1) + 1)
    spans = [" to ".join(dict.fromkeys(map(str, records.dates[run[[0, -1]]]))) for run in runs]
    return (
        f"{what}: {' and '.join(spans)}, {format_units(np.nansum(records.columns['y'][dates[records.steps]]))} units."
    )
