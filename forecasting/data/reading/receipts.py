"""What tells one of a till's lines from another: its time of day, and the numbers of its receipt and till."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecasting.data.reading import names
from forecasting.data.reading.cells import code_texts
from forecasting.data.reading.keys import date_columns, same_days
from forecasting.data.reading.table import Table

NO_TIME, NO_RECEIPT = -1, 0
TIME = (
    r"(?i)(?:^|[ T_,])(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?:[\s\pZ]*(?P<half>[ap])\.?m|\.?(?:$|[^.\d]))"
)
HOUR = r"^(\d\d?)$"
EXACT_IN_A_FLOAT = 2**52


def times_of(table: Table, date: str, unused: list[str]) -> np.ndarray | None:
    """Each row's seconds since midnight, on the clock that it is written in; None if the rows have no times."""
    stamped = [column for column in unused if any(":" in text for text in table.sample(column)[:5])]
    stamped = [column for column in stamped if not names.is_called(table.titles[column], names.UPKEEP_STAMPS)]
    twins = (column for column in date_columns(table, stamped) if same_days(table, [date, column]))
    clocks = (column for column in unused if names.is_called(table.titles[column], names.TIMES))
    for columns in ([date], clocks, twins):
        for column in columns:
            if (seconds := _seconds(table, column, column == date)) is not None:
                return seconds
    return None


def receipt_columns(table: Table, unused: list[str]) -> list[str]:
    return [column for column in unused if names.is_called(table.titles[column], f"{names.RECEIPTS}|{names.TILLS}")]


def receipts_of(table: Table, columns: list[str]) -> np.ndarray:
    """A number for each row's cells in `columns`. Other columns, such as a status, change from export to export.

    It is negative if they name only the till, which does not tell one sale from another.
    """
    hashes = np.zeros(len(table), np.uint64)
    for column in columns:
        # A spreadsheet drops the zeros.
        texts = (coded := table.coded(column)).texts.str.lstrip("0").to_numpy(object)
        hashes += (pd.util.hash_array(texts, categorize=False) * (texts != ""))[coded.codes]
    sign = 1 if any(names.is_called(table.titles[column], names.RECEIPTS) for column in columns) else -1
    return sign * (hashes % EXACT_IN_A_FLOAT).astype(np.float64)


def _seconds(table: Table, column: str, is_date: bool) -> np.ndarray | None:
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        seconds = (cells.dt.tz_localize(None).to_numpy("datetime64[s]").view(np.int64) % 86_400).astype(np.int32)
    elif is_date and table.is_mostly(column, lambda text: text[:5].isdecimal() and text[5:6] in ("", ".")):
        seconds = np.rint(pd.to_numeric(cells, errors="coerce").fillna(0).to_numpy() % 1 * 86_400).astype(np.int32)
    elif not is_date or any(len(text) > 10 for text in table.sample(column)):
        seconds = _written_seconds(table, column, is_date)
    else:
        return None
    return seconds if seconds.any() else None


def _written_seconds(table: Table, column: str, is_date: bool) -> np.ndarray:
    cells = table.frame[column]
    if isinstance(cells.dtype, pd.StringDtype) and table.is_mostly(column, lambda text: text[10:11] in ("T", " "), 1):
        cells = cells.str.slice(10) if table.is_mostly(column, lambda text: text[13:14] == ":", 1) else cells
    coded = code_texts(cells)
    texts = coded.texts if is_date else coded.texts.str.replace(HOUR, r"\1:00", regex=True)
    parts = pc.extract_regex(pa.array(texts.tolist(), pa.string()), TIME).flatten()
    *figures, half = (part.fill_null("") for part in parts)
    hour, minute, second = (pc.utf8_lpad(figure, 1, "0").cast(pa.int32()).to_numpy() for figure in figures)
    half = pc.utf8_lower(half).to_numpy(zero_copy_only=False)
    hour = np.where(half != "", hour % 12 + 12 * (half == "p"), hour)
    return (3_600 * hour + 60 * minute + second).astype(np.int32)[coded.codes]
