"""A separate file that says when shelves were empty."""

from dataclasses import replace

import numpy as np

from forecasting.data.reading.habits import Habits
from forecasting.data.reading.ids import places_among
from forecasting.data.reading.names import is_called
from forecasting.data.reading.source import read_source
from forecasting.data.reading.table import Table, column_name
from forecasting.data.records import IN_STOCK, Records, join_records
from forecasting.data.settings import ReadSettings
from forecasting.errors import InputError


def with_shelves(
    sales: Records, tables: list[Table], habits: Habits, settings: ReadSettings
) -> tuple[Records, list[str]]:
    """The file's flags replace those of the sales. An empty shelf with no line of sales gets one, of zero."""
    first = tables[0]
    if not any(map(len, tables)):
        return sales, [f"{first.label} has no rows."]
    flagged = [title for title in first.titles.values() if is_called(title, "(is)?(instock|available|onshelf)")]
    ids = [columns for columns in habits.id_columns if columns and all(column_name(name) in first for name in columns)]
    own = {"id_columns": ids[0] if ids else None, "value_column": flagged[:1] or None}
    reading = read_source(tables, first.label, settings.spelling().model_copy(update={**own, "blanks": "unknown"}))
    shelves = reading.records
    flags = shelves.columns["y"]
    if (odd := ~np.isin(np.nan_to_num(flags), (0, 1))).any() or not reading.parts[0].layout.values:
        row = int(odd.argmax())
        raise InputError(
            f"{first.label}: item {shelves.ids[shelves.series[row]]!r} on {shelves.days[row]} needs one true or "
            f"false (or 1 or 0). Give the file in the layout of the sales, or with a column {IN_STOCK}."
        )

    series = places_among(sales.ids, shelves.ids)[shelves.series]
    fits = (series >= 0) & np.isin(shelves.dates, sales.dates)[shelves.steps]
    if not fits.any():
        raise InputError(f"{first.label}: none of its items and dates are in the sales.")
    shelves = shelves.select(fits & (shelves.days >= sales.launches[series]) & ~np.isnan(flags))
    pairs, places = join_records([sales, shelves]).pairs(first.label)
    columns = {name: np.full(len(pairs), 0.0 if name == "y" else np.nan) for name in (*sales.columns, IN_STOCK)}
    for name, values in sales.columns.items():
        columns[name][places[: len(sales)]] = values
    columns[IN_STOCK][places[len(sales) :]] = shelves.columns["y"]
    keep = columns[IN_STOCK] == 0
    keep[places[: len(sales)]] = True
    passed = f"Cells of {first.label} for items or dates that are not in the sales, left out: {(~fits).sum():,}."
    return replace(pairs, columns=columns, partial=sales.partial).select(keep), [passed] * int(not fits.all())
