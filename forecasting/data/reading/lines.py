"""A table in any layout, as lines of item, date and quantity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.data.reading.asides import without_asides
from forecasting.data.reading.dates import parse_dates
from forecasting.data.reading.ids import named, same_looking
from forecasting.data.reading.layout import DATE_COLUMNS, LONG, Layout
from forecasting.data.reading.numbers import FLAGS, NO_VALUE
from forecasting.data.reading.table import Table
from forecasting.data.records import IN_STOCK, OPEN, Records
from forecasting.data.settings import ReadSettings
from forecasting.errors import InputError

LEAST_PIVOT_BLANKS = 0.05


@dataclass(frozen=True)
class Lines:
    records: Records  # not yet gathered
    table: Table  # without its asides
    layout: Layout
    files: np.ndarray | None  # each line's, if the table is from several
    dayfirst: bool | None
    are_flags: bool  # whether the values were true and false
    point_at: Callable[[np.ndarray, str], str]  # a message on the first cell with one of these dates


def read_lines(
    table: Table, layout: Layout, settings: ReadSettings, known: tuple[str, ...], earlier_dayfirst: bool | None
) -> Lines:
    """`known` are further columns to read, where the table has them."""
    keys = [*filter(None, [layout.date]), *layout.ids]
    table.refuse_twins(*keys)
    if layout.date:
        table.code_ahead(*keys)
    table = without_asides(table, _unkeyed(table, layout, earlier_dayfirst), layout.values)
    copies = max(1, len(layout.values))
    dates, steps, dayfirst, point_at = (_heading_dates if layout.date is None else _column_dates)(
        table, layout, earlier_dayfirst
    )
    cells = [text.lower() for column in layout.values[:20] for text in table.sample(column)]
    are_flags = bool(cells) and all(text in FLAGS for text in cells)
    sold = (
        table.numbers(*layout.values, blank_ok=True, flags_ok=are_flags, missing=NO_VALUE)
        if layout.values
        else np.ones(len(table))
    )

    columns = {"y": sold}
    for name in dict.fromkeys((IN_STOCK, OPEN, *known)):
        if name in table and name not in layout.used:
            table.refuse_twins(name)
            columns[name] = np.tile(
                read_flags(table, name) if name in (IN_STOCK, OPEN) else read_known(table, name), copies
            )
    records = Records.of_lines(_ids(table, layout, settings), dates, steps, columns)
    keep, notes = _settle_blanks(records, layout, settings)
    files = np.tile(table.file_of(table.frame.index.to_numpy()), copies) if table.files else None
    if keep is not None:
        figureless = np.setdiff1d(np.arange(len(records.ids)), records.series[keep])
        if len(figureless):
            notes.append(f"Items with nothing but blanks, left out: {named(records.ids[figureless])}.")
        records, files = records.select(keep), files if files is None else files[keep]
    if unused := [column for column in table.titles if column not in {*layout.used, *columns}]:
        notes.append(f"Columns not used: {table.listed(unused)}.")
    return Lines(records, table.with_notes(*notes), layout, files, dayfirst, are_flags, point_at)


def read_known(table: Table, column: str, blank_ok: bool = True) -> np.ndarray:
    return table.numbers(column, blank_ok=blank_ok, flags_ok=True)


def read_flags(table: Table, column: str, blank_ok: bool = True) -> np.ndarray:
    values = read_known(table, column, blank_ok)
    table.refuse((values != 0) & (values != 1) & ~np.isnan(values), column, "is not 1, 0, true or false")
    return values


def _unkeyed(table: Table, layout: Layout, earlier: bool | None) -> np.ndarray:
    """The rows that lack their date or item."""
    lacking = np.zeros(len(table), bool)
    if layout.date and (bad := np.isnat(table.dates(layout.date, earlier).days)).any():
        lacking |= bad[table.coded(layout.date, dated=True).codes]
    for column in layout.ids:
        coded = table.coded(column)
        if (bad := coded.texts.isin(["", table.titles[column]]).to_numpy()).any():
            lacking |= bad[coded.codes]
    return lacking


_Dated = tuple[np.ndarray, np.ndarray, bool | None, Callable[[np.ndarray, str], str]]


def _column_dates(table: Table, layout: Layout, earlier: bool | None) -> _Dated:
    column = str(layout.date)
    dates, codes = table.dates(column, earlier), table.coded(column, dated=True).codes
    if np.isnat(dates.days).any():
        table.refuse(np.isnat(dates.days)[codes], column, "is not a date such as 2024-01-31")

    def point_at(days: np.ndarray, cause: str) -> str:
        return table.describe(np.isin(dates.days, days)[codes], column, cause)

    return dates.days, np.tile(codes, len(layout.values)) if layout.values[1:] else codes, dates.dayfirst, point_at


def _heading_dates(table: Table, layout: Layout, earlier: bool | None) -> _Dated:
    headings = Table.of_frame(table.label, pd.DataFrame({"": [table.titles[column] for column in layout.values]}))
    coded = headings.coded("column_1", dated=True)
    dates = parse_dates(coded.texts.tolist(), "", table.dayfirst, earlier)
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
        rows = _one_series("sales", len(table)) if rows is None else rows
        if settings.id_columns is None:
            lines = pd.DataFrame({"id": rows.codes, "file": table.file_of(table.frame.index.to_numpy())})
            cause = "has a second row. Name the id columns with --id-columns; rows that still share an id are summed"
            table.refuse(lines.duplicated().to_numpy(), next(iter(layout.ids or table.titles)), cause)
        return pd.Categorical.from_codes(np.tile(rows.codes, len(layout.values)), rows.categories)
    if layout.kind == LONG:
        return (
            _one_series(table.title(layout.values[0]) if layout.values else "lines", len(table))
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


def _settle_blanks(records: Records, layout: Layout, settings: ReadSettings) -> tuple[np.ndarray | None, list[str]]:
    """Which lines stay, if not all. A blank that stays is unknown; one that goes is as if there were no line."""
    sold = records.columns["y"]
    blank = np.isnan(sold)
    if not blank.any() or (layout.kind == LONG and settings.blanks != "zero"):
        return None, []
    if layout.kind == LONG:
        records.columns["y"] = np.nan_to_num(sold)
        return None, [f"Blank quantities, read as no sales: {blank.sum():,}."]
    launch = np.full(len(records.ids), len(records.dates))
    np.minimum.at(launch, records.series[~blank], records.steps[~blank])
    traded = np.bincount(records.steps[~blank], minlength=len(records.dates)) > 0
    inside = blank & (records.steps > launch[records.series]) & traded[records.steps]
    # A pivot table leaves a cell blank where nothing sold, and so has many blanks and few zeros.
    is_pivot = inside.sum() > max((sold == 0).sum(), LEAST_PIVOT_BLANKS * len(sold))
    if (settings.blanks or ("zero" if is_pivot else "unknown")) == "unknown":
        return ~blank | inside, []
    note = f"Blank cells, read as no sales: {inside.sum():,}. With --blanks unknown they are masked."
    return ~blank, [note] if inside.any() else []
