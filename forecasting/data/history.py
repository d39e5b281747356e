"""All that is known of a data set's sales: tonight's source, added to what was stored."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from forecasting.data.calendar import WEEKLY, Calendar
from forecasting.data.closing import ends_early, is_low, was_open
from forecasting.data.dating import infer_calendar, refuse_strays
from forecasting.data.exports import UNSETTLED, emptied_dates, take_lines, totals_of
from forecasting.data.future import Future, open_future
from forecasting.data.merging import dates_changed, merge, refuse_other_frequency, refuse_other_items
from forecasting.data.periods import without_days_to_come
from forecasting.data.reading.source import Reading, Stored, read_source
from forecasting.data.reading.table import Table
from forecasting.data.records import Records
from forecasting.data.settings import IngestSettings, local_time
from forecasting.data.shelves import with_shelves
from forecasting.data.sources.opening import Source, open_tables
from forecasting.data.transactions import Transactions
from forecasting.errors import InputError


@dataclass(frozen=True)
class History(Stored):
    label: str
    grain: Calendar
    future: Future | None
    heading: list[str]
    notes: list[str]
    objections: list[str] = field(default_factory=list)  # to forecasting it, but not to looking at it


def read_history(
    tables: list[Table] | None,
    label: str,
    settings: IngestSettings,
    today: date,
    stored: Stored | None,
    frames: dict[str, Source | None],
    to_store: bool = False,
) -> History:
    """With no `tables`, what is stored. `frames` stand in for the settings' `future` and `in_stock`."""
    future_source, shelves = (
        getattr(settings, key) if frames.get(key) is None else frames[key] for key in ("future", "in_stock")
    )
    future = None if future_source is None else open_future(future_source, settings)
    objections = []
    if tables is None and stored:
        records, habits, transactions = stored.records, stored.habits, stored.transactions
        reading = Reading(label, records, habits, ["Source: the stored history"], [], [])
        notes: list[str] = []
    else:
        reading = read_source(tables or [], label, settings, future.known if future else (), stored)
        records, transactions, notes = _added(reading, stored, settings, today, to_store)
        habits = stored.habits.with_later(reading.habits) if stored else reading.habits
        if reading.are_flags:
            objections.append(f"{reading.label}: its values are true and false, not sales. Pass it as --in-stock.")

    grain = infer_calendar(records, reading.label, reading.point_at, settings.freq)
    if grain.frequency is WEEKLY:
        grain = replace(grain, week_ending=habits.week_ending if settings.week_ending is None else settings.week_ending)
    if reading.parts and records is not (stored and stored.records):
        unfinished = _unfinished(
            reading, Stored(records, habits, transactions=transactions), stored, grain, settings, today
        )
        transactions = replace(transactions, unfinished=unfinished)
    if shelves is not None:
        flags = open_tables(shelves, "in_stock", settings.spelling())
        records, shelf_notes = with_shelves(records, flags, habits, settings)
        notes += shelf_notes
    if future:
        future.require_history(records, reading.label)
    account = (reading.heading, [*reading.notes, *notes], objections)
    return History(records, habits, reading.label, grain, future, *account, transactions=transactions)


def _added(
    reading: Reading, stored: Stored | None, settings: IngestSettings, today: date, to_store: bool
) -> tuple[Records, Transactions, list[str]]:
    label, records = reading.label, stored.records if stored else None
    refuse_strays(reading.records, records, reading.point_at)
    new, notes = without_days_to_come(reading.records, records, np.datetime64(today), label)
    by_line = settings.add or (reading.are_lines and (to_store or len(reading.files) > 1))
    if stored:
        if not settings.new_items:
            refuse_other_items(stored.records, reading)
        refuse_other_frequency(stored.records, reading, settings.replace or by_line)
    transactions = stored.transactions if stored else Transactions()
    if settings.replace:
        transactions = Transactions(
            transactions.without(new.dates), (), np.setdiff1d(transactions.unfinished, new.dates)
        )
    if by_line:
        if stored and settings.replace:
            stored = replace(stored, records=stored.records.on_dates(~np.isin(stored.records.dates, new.dates)))
        base = replace(stored, transactions=transactions) if stored else None
        before, (transactions, passed_over) = transactions, take_lines(reading, new, base, settings.add)
        notes += passed_over
        is_one_export = len(reading.files) == 1 and not settings.add
        if records and is_one_export and len(emptied := emptied_dates(before, transactions, new)):
            records, transactions = (
                records.on_dates(~np.isin(records.dates, emptied)),
                replace(transactions, lines=transactions.without(emptied)),
            )
            notes.append(f"Stored days whose only sales a new export lacks, removed: {len(emptied):,}.")
        if (totals := totals_of(transactions, new, label)) is None:
            return records or new, transactions, notes
        new = totals
    if records is None:
        return new, transactions, notes
    if not (by_line or settings.replace) and reading.has_new_times:
        _refuse_timed_rows(reading, records, new)
    merged, changes = merge(records, new, settings.replace, by_line, label)
    if transactions.lines and not by_line:  # a table has the last word on its days
        transactions = replace(transactions, lines=transactions.without(dates_changed(records, new, label)))
    return merged, transactions, [*notes, *changes]


def _refuse_timed_rows(reading: Reading, stored: Records, new: Records) -> None:
    """A few of them may be late receipts as well as corrections."""
    before = stored.values_for(new, "y", reading.label)
    changed = (before > 0) & (before != new.columns["y"])
    if changed.sum() > (before > 0).sum() / 2:
        raise InputError(reading.point_at(new.days[changed], f"is a time on a day that is stored, {UNSETTLED[:-1]}"))


def _unfinished(
    reading: Reading, merged: Stored, stored: Stored | None, grain: Calendar, settings: IngestSettings, today: date
) -> np.ndarray:
    """A day is settled by a file that runs on past it, or by the rest of its sales."""
    records, known = merged.records, merged.transactions
    dates = settled = np.intersect1d(reading.records.dates, records.dates)
    if stored and len(reading.files) > 1:  # a folder still holds the file that was cut short
        settled = dates_changed(
            stored.records, records.on_dates(np.isin(records.dates, known.unfinished)), reading.label
        )
    first, last, others = dates[0], dates[-1], np.setdiff1d(known.unfinished, settled)
    lines = known.lines or (reading.lines(with_receipts=False) if reading.parts[0].seconds is not None else None)
    stamp = max(part.table.saved or 0 for part in reading.parts)
    is_early = was_open(grain, last, local_time(settings.timezone, stamp) if stamp else None, today)
    is_early = (is_early or last in known.unfinished) and is_low(records, grain, last, others)
    is_early = is_early or bool(lines and ends_early(lines, last, others))
    found = [last] * (is_early and not (settings.include_today and last == np.datetime64(today)))
    # After a missed export, the next may begin as the last one ended: in the middle of a day.
    earlier = records.dates[records.dates < first][-1:]
    if lines and np.isin(earlier, others).any() and ends_early(lines, first, others, backwards=True):
        found.append(first)
    return np.union1d(others, np.array(found, "datetime64[D]"))
