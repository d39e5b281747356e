"""From a history to a Panel and the clean table."""

from calendar import day_name
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, Calendar, weekday
from forecasting.data.history import History
from forecasting.data.limits import check_limit
from forecasting.data.panel import Panel
from forecasting.data.periods import to_periods, trading_weekdays
from forecasting.data.reading.numbers import format_units
from forecasting.data.records import IN_STOCK, OPEN, Records
from forecasting.data.settings import ReadSettings
from forecasting.errors import InputError

MOST_DATES_UNLISTED = 0.1
FEW_ITEMS = 3
MOST_KNOWN_GUESSED = 0.02


@dataclass(frozen=True)
class Sales:
    history: History
    records: Records  # by period
    panel: Panel
    notes: list[str]  # all that was summed, filled, masked or left out on the way
    objections: list[str]  # to forecasting them
    doubt: str | None  # about ordering from them

    @property
    def heading(self) -> list[str]:
        panel, sold = self.panel, self.records.columns["y"]
        first, last = self.records.dates[[0, -1]]
        labelled = {"day": "daily", "month": "monthly"}.get(panel.frequency.unit) or (
            f"weekly, dated by the week's {'last' if panel.calendar.week_ending else 'first'} day ({first.item():%A})"
        )
        return [
            *self.history.heading,
            f"Frequency: {labelled}",
            f"Series: {len(panel):,}",
            f"Dates: {first} to {last}, {panel.frequency.describe(panel.length)}",
            f"Total: {format_units(sold.sum(where=sold > 0))}",
        ]

    @property
    def summary(self) -> list[str]:
        return [*self.heading, *self.notes]

    def clean_table(self) -> pd.DataFrame:
        """A row for each item and observed period from its launch on, and a blank y where it is unknown."""
        panel, records = self.panel, self.records
        periods = panel.calendar.periods(records.dates)[records.steps]
        exact = np.where(np.isnan(panel.sales), np.nan, 0)
        exact[records.series, periods] = np.maximum(records.columns["y"], 0)
        has_row = np.zeros(exact.shape, bool)
        has_row[records.series, periods] = True
        listed = np.logical_or.accumulate(has_row, axis=1) & (has_row | ~np.isnan(exact)).any(axis=0)
        series, periods = np.nonzero(listed)
        others = {IN_STOCK: panel.in_stock, OPEN: (~panel.closed).astype(np.int8)}
        others = {**panel.known, **{name: values for name, values in others.items() if name in records.columns}}
        return pd.DataFrame(
            {
                "unique_id": pd.array(panel.ids, dtype=str).take(series),
                "ds": panel.calendar.dates(np.arange(panel.length)).astype("datetime64[ms]")[periods],
                **{name: values[listed] for name, values in {"y": exact, **others}.items()},
            }
        )


def read_sales(history: History, settings: ReadSettings, today: date) -> Sales:
    label, known = history.label, history.future.known if history.future else ()
    cut_short = history.transactions.unfinished
    by_period = to_periods(history.records, history.grain, settings, np.datetime64(today), label, cut_short)
    records, calendar = by_period.records, by_period.calendar
    periods = calendar.periods(records.dates)
    shape = (len(records.ids), int(periods[-1]) + 1)
    check_limit(label, "periods", shape[1])
    check_limit(label, "series x periods", shape[0] * shape[1])
    cells = records.cells(periods, shape[1])

    def grid(values: np.ndarray | bool | None, fill: float | bool, dtype: type = np.float32) -> np.ndarray:
        full: np.ndarray = np.full(shape, fill, dtype)
        if values is not None:
            full.ravel()[cells] = values
        return full

    def flags(name: str, wanted: bool) -> np.ndarray:
        """Where there is no such column, they take no memory."""
        return (
            grid(records.columns[name] != 0, True, bool) == wanted
            if name in records.columns
            else np.broadcast_to(wanted, shape)
        )

    listed = np.isin(np.arange(shape[1]), periods)
    trading = listed | _usual_periods(calendar, records.dates, shape[1]) * (settings.missing_dates == "zero")
    trading[calendar.periods(records.partial)] = False
    has_row, sold = grid(True, False, bool), records.columns["y"]
    unsold = (has_row.argmax(axis=1)[:, None] < np.arange(shape[1])) & trading & ~has_row
    sales = grid(sold, np.nan)
    np.maximum(sales, 0, out=sales)
    sales[unsold] = 0
    known_grids = {name: grid(records.columns.get(name), np.nan) for name in known}
    closed = flags(OPEN, False)
    traded = (~closed & ~np.isnan(sales)).any(axis=0)
    panel = Panel(records.ids, calendar, sales, flags(IN_STOCK, True), closed, known_grids, traded)

    counts = {
        "Periods in which an item has no line, read as no sales": np.count_nonzero(unsold),
        "Dates with no line for any item, masked": (~listed & ~trading).sum(),
        "Dates that hold only some of the items, masked for the others": len(records.partial),
        "Blank quantities, masked": np.isnan(sold).sum(),
        "Periods with more returned than sold, read as no sales": (sold < 0).sum(),
        "Periods with an empty shelf, masked": panel.in_stock.size - np.count_nonzero(panel.in_stock),
        "Closed periods, masked": np.count_nonzero(panel.closed),
        "Items never seen open and in stock, forecast from recorded sales": (~panel.observed.any(1)).sum(),
    }
    for name, values in panel.known.items():
        if name != OPEN:
            counts[f"Gaps in {name}, given its last value"] = _complete(label, name, values, panel, unsold)
    notes = [*history.notes, *by_period.notes, *(f"{what}: {count:,}." for what, count in counts.items() if count)]
    if calendar.frequency is DAILY and not (trades := trading_weekdays(records.dates)).all():
        notes.append(
            f"Weekdays with next to no trading: {', '.join(day_name[day] for day in range(7) if not trades[day])}."
        )
    objections = [] if settings.missing_dates else _unlisted_zeros(label, records, calendar, listed)
    return Sales(history, records, panel, notes, [*history.objections, *objections], by_period.doubt)


def _usual_periods(calendar: Calendar, dates: np.ndarray, length: int) -> np.ndarray:
    if calendar.frequency is not DAILY:
        return np.ones(length, bool)
    return trading_weekdays(dates)[weekday(calendar.dates(np.arange(length)))]


def _unlisted_zeros(label: str, records: Records, calendar: Calendar, listed: np.ndarray) -> list[str]:
    """Dates without lines are masked. Where few items sell, they may be quiet days, and that would inflate demand."""
    if np.median(records.rows_by_date) > FEW_ITEMS or (records.columns["y"] == 0).any():
        return []
    usual = _usual_periods(calendar, records.dates, len(listed))
    # A long break is a closure, so only those near a sale count.
    scattered = ~listed & usual & (np.convolve(listed, np.ones(7))[3 : 3 + len(listed)] > 0)
    if scattered.sum() <= MOST_DATES_UNLISTED * usual.sum():
        return []
    return [
        f"{label}: {(~listed & usual).sum():,} dates have no line, from {calendar.dates(int(scattered.argmax()))} on, "
        "and it is unclear whether nothing sold on them. Pass --missing-dates zero if so, or --missing-dates closed "
        "if the shop was closed or its figures are lost."
    ]


def _complete(label: str, name: str, values: np.ndarray, panel: Panel, unsold: np.ndarray) -> int:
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
            f"{label}: known-ahead column {name!r} has no value for item {panel.ids[item]!r} on "
            f"{panel.calendar.dates(period)}, nor for {gaps.sum() - 1:,} more periods. Give the whole history with a "
            "value, such as 0, for every item and period, also where nothing sold; or take it out of the future file."
        )
    if gaps.any():
        np.copyto(values, pd.DataFrame(values.T).ffill().to_numpy().T, where=gaps)
    return int(gaps.sum())
