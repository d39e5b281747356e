"""A table in any layout, as lines of item, date and quantity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.reading.asides import without_asides, without_total_rows
from forecasting.data.reading.blanks import blanks_as_zeros, settle_blanks
from forecasting.data.reading.dates import parse_dates, written_unit
from forecasting.data.reading.ids import same_looking
from forecasting.data.reading.layout import DATE_COLUMNS, LONG, Layout
from forecasting.data.reading.names import ITEMS, LINE_KIND, PLACES, is_called, names_quantity
from forecasting.data.reading.numbers import FLAGS, NO_VALUE, has_currency
from forecasting.data.reading.receipts import receipt_columns, times_of
from forecasting.data.reading.table import Table
from forecasting.data.records import IN_STOCK, OPEN, Records
from forecasting.data.settings import ReadSettings
from forecasting.errors import InputError

ONE_SERIES = "sales"
SHORTEST_BARCODE = 1e7
FEWEST_LARGE_SALES = 5


@dataclass(frozen=True)
class Lines:
    records: Records  # not yet gathered
    table: Table  # without its asides
    layout: Layout
    files: np.ndarray | None  # each line's, if the table is from several
    spelling: dict[str, Any]  # what the table showed of it: see Habits
    unit: str | None  # of a period, if its dates say that they are weeks or months
    are_flags: bool  # whether the values were true and false
    point_at: Callable[[np.ndarray, str], str]  # a message on the first cell with one of these dates
    seconds: np.ndarray | None  # each line's time of day
    receipts: list[str]  # the columns that number its receipt or till


def read_lines(
    table: Table, layout: Layout, settings: ReadSettings, known: tuple[str, ...], stored: Records | None
) -> Lines:
    """`known` are further columns to read, where the table has them."""
    keys = [*filter(None, [layout.date]), *layout.ids]
    table.refuse_twins(*keys)
    if layout.date:
        table.code_ahead(*keys)
    unused = [column for column in table.titles if column not in {*layout.used, IN_STOCK, OPEN, *known}]
    labels = [column for column in unused if is_called(table.titles[column], "|".join((*ITEMS, *PLACES)))]
    table = without_total_rows(without_asides(table, _unkeyed(table, layout), layout.values), labels, layout.values)
    dates, steps, dayfirst, point_at = (_column_dates if layout.date else _heading_dates)(table, layout)

    cells = [text.lower() for column in layout.values[:20] for text in table.sample(column)]
    are_flags = bool(cells) and all(text in FLAGS for text in cells)
    copies, columns = max(1, len(layout.values)), {"y": np.ones(0 if layout.values else len(table))}
    if layout.values:
        columns["y"] = table.numbers(*layout.values, blank_ok=True, flags_ok=are_flags, missing=NO_VALUE)
    if layout.kind == LONG and not settings.value_column and not settings.count_lines:
        _refuse_unsigned_returns(table, unused, columns["y"])
    for name in dict.fromkeys((IN_STOCK, OPEN, *known)):
        if name in table and name not in layout.used:
            table.refuse_twins(name)
            columns[name] = np.tile((read_flags if name in (IN_STOCK, OPEN) else read_known)(table, name), copies)
    records = Records.of_lines(_ids(table, layout, settings), dates, steps, columns)
    _refuse_scanned_codes(table, layout, records)
    files = np.tile(table.file_of(table.frame.index.to_numpy()), copies) if table.files else None

    blanks, notes = None, list[str]()
    if layout.kind != LONG:
        keep, blanks, notes = settle_blanks(records, settings.blanks or table.earlier.get("blanks"), stored)
        if keep is not None:
            records, files = records.select(keep), files if files is None else files[keep]
    elif settings.blanks == "zero":
        records, notes = blanks_as_zeros(records)
    if any(map(has_currency, cells)):
        notes.append("The quantities have currency signs, so forecasts and orders are in money.")
    if unused:
        notes.append(f"Columns not used: {table.listed(unused)}.")
    shown = {"dayfirst": dayfirst, "decimal_mark": table.shown_mark, "blanks": blanks}
    written = table.sample(layout.date) if layout.date else list(map(table.title, layout.values))
    unit = written_unit(written, table.title(layout.date) if layout.date else "")
    spelling = {key: value for key, value in shown.items() if value is not None}
    seconds = times_of(table, layout.date, unused) if layout.date else None
    if seconds is not None and layout.kind != LONG:
        seconds = np.tile(seconds, copies)[slice(None) if keep is None else keep]
    details = (seconds, receipt_columns(table, unused) if layout.kind == LONG else [])
    return Lines(records, table.with_notes(*notes), layout, files, spelling, unit, are_flags, point_at, *details)


def read_known(table: Table, column: str, blank_ok: bool = True) -> np.ndarray:
    return table.numbers(column, blank_ok=blank_ok, flags_ok=True)


def read_flags(table: Table, column: str, blank_ok: bool = True) -> np.ndarray:
    values = read_known(table, column, blank_ok)
    table.refuse((values != 0) & (values != 1) & ~np.isnan(values), column, "is not 1, 0, true or false")
    return values


def _refuse_scanned_codes(table: Table, layout: Layout, records: Records) -> None:
    sold = records.columns["y"]
    if layout.kind != LONG or not (huge := sold >= SHORTEST_BARCODE).any():
        return
    rest = sold[~huge & (sold > 0)]
    if len(rest) > huge.sum() and rest.max() < SHORTEST_BARCODE / 1000:
        # An item that only ever sells on that scale is counted in small units.
        strays = huge & (
            np.isin(records.series, records.series[~huge & (sold > 0)])
            | (np.bincount(records.series[huge], minlength=len(records.ids))[records.series] < FEWEST_LARGE_SALES)
        )
        table.refuse(strays, layout.values[0], "is far larger than the other quantities, as a barcode would be")


def _refuse_unsigned_returns(table: Table, unused: list[str], sold: np.ndarray) -> None:
    for column in (column for column in unused if is_called(table.titles[column], LINE_KIND)):
        coded = table.coded(column)
        undone = coded.texts.str.fullmatch("(?i)(return|refund|void|cancell?)(s|ed)?").to_numpy()[coded.codes]
        cause = (
            "has a quantity above zero, which would count as sold. Make returns negative and remove cancelled lines, "
            "or pass --value-column (or --count-lines) to count them all the same"
        )
        table.refuse(undone & (sold > 0), column, cause)


def _unkeyed(table: Table, layout: Layout) -> np.ndarray:
    """The rows that lack their date or item."""
    lacking = np.zeros(len(table), bool)
    if layout.date and (bad := np.isnat(table.dates(layout.date).days)).any():
        lacking |= bad[table.coded(layout.date, dated=True).codes]
    for column in layout.ids:
        coded = table.coded(column)
        if (bad := coded.texts.isin(["", table.titles[column]]).to_numpy()).any():
            lacking |= bad[coded.codes]
    return lacking


_Dated = tuple[np.ndarray, np.ndarray, bool | None, Callable[[np.ndarray, str], str]]


def _column_dates(table: Table, layout: Layout) -> _Dated:
    column = str(layout.date)
    dates, codes = table.dates(column), table.coded(column, dated=True).codes
    if np.isnat(dates.days).any():
        table.refuse(np.isnat(dates.days)[codes], column, "is not a date such as 2024-01-31")

    def point_at(days: np.ndarray, cause: str) -> str:
        return table.describe(np.isin(dates.days, days)[codes], column, cause)

    return dates.days, np.tile(codes, len(layout.values)) if layout.values[1:] else codes, dates.dayfirst, point_at


def _heading_dates(table: Table, layout: Layout) -> _Dated:
    headings = Table.of_frame(table.label, pd.DataFrame({"": [table.titles[column] for column in layout.values]}))
    coded = headings.coded("column_1", dated=True)
    dates = parse_dates(coded.texts.tolist(), "", table.dayfirst, table.earlier.get("dayfirst"))
    days = dates.days[coded.codes]

    def point_at(bad_days: np.ndarray, cause: str) -> str:
        return message(np.isin(days, bad_days), cause)

    def message(bad: np.ndarray, cause: str) -> str:
        return f"{table.label}: the heading {table.title(layout.values[int(bad.argmax())])!r} {cause}."

    for bad, cause in (
        (dates.unclear[coded.codes], "could be day first or month first: pass --dayfirst or --no-dayfirst"),
        (np.isnat(days), "is not a date written like the others"),
        (pd.Index(days).duplicated(), "is there twice"),
    ):
        if bad.any():
            raise InputError(message(bad, cause))
    return days, np.repeat(np.arange(len(days), dtype=np.int32), len(table)), dates.dayfirst, point_at


def _ids(table: Table, layout: Layout, settings: ReadSettings) -> pd.Categorical:
    rows = table.ids(*layout.ids) if layout.ids else None
    if layout.kind == DATE_COLUMNS:
        rows = _one_series(ONE_SERIES, len(table)) if rows is None else rows
        if settings.id_columns is None:
            lines = pd.DataFrame({"id": rows.codes, "file": table.file_of(table.frame.index.to_numpy())})
            cause = "has a second row. Name the id columns with --id-columns; rows that still share an id are summed"
            table.refuse(lines.duplicated().to_numpy(), next(iter(layout.ids or table.titles)), cause)
        return pd.Categorical.from_codes(np.tile(rows.codes, len(layout.values)), rows.categories)
    if layout.kind == LONG:
        name = table.title(layout.values[0]) if layout.values else "y"
        return (
            _one_series(ONE_SERIES if name == "y" or names_quantity(name) else name, len(table))
            if rows is None
            else rows
        )

    titles = pd.Series([table.title(column) for column in layout.values], dtype=str)
    if (twice := pd.Index(same_looking(titles)[0]).duplicated()).any():
        raise InputError(f"{table.label}: two columns are called {titles[twice.argmax()]!r}.")
    if rows is None:
        order, ids = same_looking(titles)
        return pd.Categorical.from_codes(np.repeat(order, len(table)), ids)
    order, ids = same_looking(pd.Series([f"{row}_{title}" for title in titles for row in rows.categories], dtype=str))
    return pd.Categorical.from_codes(order.reshape(len(titles), -1)[:, rows.codes].ravel(), ids)


def _one_series(name: str, length: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(length, np.int8), pd.Index([name], dtype=str))
