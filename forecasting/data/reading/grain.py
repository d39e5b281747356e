"""Whether a source is a till's lines, of which a file may hold any part of a day, or a table of each day's totals."""

import numpy as np
import pandas as pd

from forecasting.data.reading.habits import Habits
from forecasting.data.reading.lines import Lines
from forecasting.data.records import Records

MOST_SLIPS = 0.02  # of a table's rows may repeat an item and date
FULL, FEWEST_DATES = 0.9, 7


def looks_like_lines(part: Lines, export: str, habits: Habits) -> bool:
    """By its headings and times. `export` is its headings."""
    if set(export.split("|")) in (set(known.split("|")) for known in habits.of_lines):
        return True
    if part.receipts or not part.layout.values:
        return True
    records, seconds = part.records, part.seconds
    if seconds is None or _is_full(records):
        return False
    # A table may stamp all of a day's rows with one time.
    stamps = np.empty(len(records.dates), seconds.dtype)
    stamps[records.steps] = seconds
    if (stamps[records.steps] != seconds).any():
        return True
    is_stamped = any(":" in text for text in part.table.sample(str(part.layout.date)))
    return export not in habits.spellings and (len(set(stamps)) > 2 or (len(stamps) <= 2 and is_stamped))


def has_repeats(lines: Records, places: np.ndarray, files: np.ndarray | None) -> bool:
    """Whether a file has several sales of an item on a date, more often than by a slip. `places` are their pairs."""
    sold = ~(lines.columns["y"] < 0)
    if files is None:
        distinct = int(np.count_nonzero(np.bincount(places if sold.all() else places[sold])))
    else:
        distinct = len(pd.unique((files.astype(np.int64) * len(places) + places)[sold]))
    return bool(distinct < (1 - MOST_SLIPS) * sold.sum())


def stamp_of(part: Lines) -> int | None:
    """The time of day in its date column, if there is one; -1 if there are several."""
    if part.seconds is None or not any(":" in text for text in part.table.sample(str(part.layout.date))):
        return None
    return int(part.seconds[0]) if (part.seconds == part.seconds[0]).all() else -1


def _is_full(records: Records) -> bool:
    """A row for nearly every item and date, and no more."""
    cells = len(records.ids) * len(records.dates)
    return len(records.dates) >= FEWEST_DATES and len(records.ids) > 1 and FULL * cells <= len(records) <= cells
