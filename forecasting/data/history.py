"""All that is known of a data set's sales: tonight's source, added to what was stored."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from forecasting.data.calendar import WEEKLY, Calendar
from forecasting.data.dating import infer_calendar, refuse_strays
from forecasting.data.future import Future, open_future
from forecasting.data.merging import merge, refuse_other_frequency, refuse_other_items
from forecasting.data.periods import without_days_to_come
from forecasting.data.reading.source import Reading, Stored, read_source
from forecasting.data.reading.table import Table
from forecasting.data.records import Records
from forecasting.data.settings import IngestSettings
from forecasting.data.shelves import with_shelves
from forecasting.data.sources.opening import Source, open_tables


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
) -> History:
    """With no `tables`, what is stored. `frames` stand in for the settings' `future` and `in_stock`."""
    future_source, shelves = (
        getattr(settings, key) if frames.get(key) is None else frames[key] for key in ("future", "in_stock")
    )
    future = None if future_source is None else open_future(future_source, settings)
    objections = []
    if tables is None and stored:
        records, habits = stored.records, stored.habits
        reading = Reading(label, records, habits, ["Source: the stored history"], [], [])
        notes: list[str] = []
    else:
        reading = read_source(tables or [], label, settings, future.known if future else (), stored)
        records, notes = _added(reading, stored, settings, today)
        habits = stored.habits.with_later(reading.habits) if stored else reading.habits
        if reading.are_flags:
            objections.append(f"{reading.label}: its values are true and false, not sales. Pass it as --in-stock.")

    grain = infer_calendar(records, reading.label, reading.point_at, settings.freq)
    if grain.frequency is WEEKLY:
        grain = replace(grain, week_ending=habits.week_ending if settings.week_ending is None else settings.week_ending)
    if shelves is not None:
        flags = open_tables(shelves, "in_stock", settings.spelling())
        records, shelf_notes = with_shelves(records, flags, habits, settings)
        notes += shelf_notes
    if future:
        future.require_history(records, reading.label)
    return History(records, habits, reading.label, grain, future, reading.heading, [*reading.notes, *notes], objections)


def _added(reading: Reading, stored: Stored | None, settings: IngestSettings, today: date) -> tuple[Records, list[str]]:
    refuse_strays(reading.records, stored.records if stored else None, reading.point_at)
    new, notes = without_days_to_come(
        reading.records, stored.records if stored else None, np.datetime64(today), reading.label
    )
    if stored is None:
        return new, notes
    if not settings.new_items:
        refuse_other_items(stored.records, reading)
    refuse_other_frequency(stored.records, reading, settings.replace)
    merged, changes = merge(stored.records, new, settings.replace, reading.label)
    return merged, [*notes, *changes]
