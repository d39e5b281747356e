"""The items, open-order and future files, with their columns under the names that the rest of the code knows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.asides import without_asides
from forecasting.data.reading.dates import is_date
from forecasting.data.reading.ids import named, places_among
from forecasting.data.reading.keys import date_columns, usual_ids
from forecasting.data.reading.table import Table, column_name
from forecasting.errors import InputError

TIMED_TERM = re.compile(r"(leadtime|reviewperiod|shelflife)(?:in)?(day|week|month|)s?")
OUTSTANDING = "(open|outstanding)(qty|quantity|units)|(qty|quantity|units)(open|outstanding|onorder)"
TERMS = {"leadtime": "lead_time", "reviewperiod": "review_period", "shelflife": "shelf_life"}


def keyed_by_item(
    table: Table, ids: np.ndarray, id_columns: Sequence[list[str]] = (), waiting: np.ndarray | None = None
) -> Table:
    """With a `unique_id`, and without totals or the items that are `waiting` for their first whole period."""
    table.refuse_twins(*table.titles)
    columns = _id_columns(table, ids, [list(map(column_name, columns)) for columns in id_columns])
    table = table.replacing(columns, "unique_id", _joined(table, columns))
    texts = table.texts("unique_id")
    if waiting is not None and (held := places_among(waiting, texts) >= 0).any():
        note = f"Rows of {table.label} for items whose only sales are held back, left out: {named(texts[held])}."
        table, texts = table.rows(~held).with_notes(note), texts[~held]
    figures = [column for column in ("on_hand", "quantity") if column in table]
    return without_asides(table, places_among(ids, texts) < 0, figures)


def with_item_terms(table: Table, unit: str) -> Table:
    """`unit` is the length of a period. A term may name its own in its heading, as in Lead time (days)."""
    table = _with_usual(table, "on_hand", _called(table, names.ON_HAND))
    for column, title in list(table.titles.items()):
        if not (term := TIMED_TERM.fullmatch("".join(names.words(title)))):
            continue
        if column != TERMS[term[1]] and TERMS[term[1]] in table:
            raise InputError(f"{table.label}: both {table.listed([column, TERMS[term[1]]])} could be meant. Keep one.")
        cells = pd.Series(table.texts(column), table.frame.index, dtype=str)
        if term[2] == "month" != unit:
            raise InputError(f"{table.label}: give {title!r} in days or weeks, since the sales are not monthly.")
        if term[2] in ("day", "week"):
            cells = cells.str.replace(r"^(\d+)(?:[.,]0*)?$", rf"\1{term[2][0]}", regex=True)
        table = table.replacing([column], TERMS[term[1]], cells)
    # A sheet with dates as columns can be its own items file.
    dated = [column for column, title in table.titles.items() if is_date(title)]
    return table.without(dated)


def with_order_columns(table: Table) -> Table:
    dated = date_columns(table, list(table.titles))
    table = _with_usual(table, "due", _called(table, names.DUE) or [c for c in dated if "order" not in c])
    quantities = [
        column
        for column, title in table.titles.items()
        if names.names_quantity(title) or names.is_called(title, OUTSTANDING)
    ]
    return _with_usual(table, "quantity", quantities)


def with_date(table: Table, sales_date: str | None) -> Table:
    """With a `ds`: the column that is called as in the sales, or by a usual name, or the only one that holds dates."""
    same = [column for column in table.titles if column == column_name(sales_date or "")]
    dated, usual = date_columns(table, list(table.titles)), _called(table, names.DATES)
    return _with_usual(table, "ds", same or [c for c in usual if c in dated] or dated or usual)


def _called(table: Table, pattern: str) -> list[str]:
    return names.surest(table.titles, (pattern,))


def _with_usual(table: Table, name: str, candidates: list[str]) -> Table:
    if name in table or not candidates:
        return table
    if len(candidates) > 1:
        raise InputError(f"{table.label}: any of {table.listed(candidates)} could be {name}. Give one that name.")
    note = f"Column {table.title(candidates[0])!r} of {table.label} is read as {name}."
    return table.renamed({candidates[0]: name}).with_notes(note)


def _id_columns(table: Table, ids: np.ndarray, sales_columns: list[list[str]]) -> list[str]:
    """Of the columns that could be meant, those whose values are most often ids in the sales."""
    if "unique_id" in table:
        return ["unique_id"]
    titles = list(table.titles)
    choices = [columns for columns in sales_columns if columns and set(columns) <= set(titles)]
    choices += usual_ids(table, titles)
    choices += [choice[::-1] for choice in choices if len(choice) > 1]
    choices += [[column] for column in titles if names.is_called(table.titles[column], "|".join(names.ITEMS))]
    matches = [(places_among(ids, _joined(table, choice).to_numpy()) >= 0).sum() for choice in choices]
    if not choices:
        wanted = " and ".join(map(repr, next(filter(None, sales_columns), ["unique_id"])))
        raise InputError(
            f"{table.label}: no column names the item, as {wanted} would. Its columns are {table.listed()}."
        )
    return choices[int(np.argmax(matches))]


def _joined(table: Table, columns: list[str]) -> pd.Series:
    first, *others = (pd.Series(table.texts(column), table.frame.index, dtype=str) for column in columns)
    for other in others:
        first = first.where(other == "", first + "_" + other)
    return first
