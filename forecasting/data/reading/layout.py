"""How a table of sales is laid out. In doubt it is refused, with the flag that settles it."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.advice import ask_for, either, flag_for
from forecasting.data.reading.asides import is_summary_heading
from forecasting.data.reading.dates import is_date
from forecasting.data.reading.keys import date_columns, find_date, find_ids, is_figure, repeats
from forecasting.data.reading.quantity import SOLD, find_values, holds_figures, is_bookkeeping, is_money
from forecasting.data.reading.table import Table
from forecasting.data.records import IN_STOCK, OPEN
from forecasting.data.settings import NO_ID, ReadSettings
from forecasting.errors import InputError

LONG, PRODUCT_COLUMNS, DATE_COLUMNS = "long", "products as columns", "dates as columns"
MISSPELT_PERIOD = r"[\d\W]{6,}|[^\W\d]{3,9}\W+(20)?\d\d\W*"


@dataclass(frozen=True)
class Layout:
    kind: str
    date: str | None  # None with dates as columns
    ids: list[str]
    values: list[str]  # none if each line is one unit

    @property
    def used(self) -> list[str]:
        return [*filter(None, [self.date]), *self.ids, *self.values]


def choose_layout(table: Table, settings: ReadSettings, known: tuple[str, ...] = ()) -> Layout:
    """The `known` columns are known ahead, and so are no products."""
    named = settings.id_columns
    ids = None if named is None else [] if named == [NO_ID] else list(map(table.find, named))
    values = list(map(table.find, settings.value_column or ()))
    date = table.find(settings.date_column) if settings.date_column else None
    given = [*filter(None, [date]), *(ids or ()), *values]
    if len(set(given)) < len(given):
        raise InputError(f"{table.label}: a column is named twice: {table.listed(given)}.")
    free = _without(list(table.titles), given)

    headings = [] if date else [column for column, title in table.titles.items() if is_date(title)]
    for column in date_columns(table, headings[:2]):
        if not table.is_mostly(column, is_figure):
            refuse_headless(table, column)
    # Products may have codes like 200101, so headings of figures are dates only if no column is.
    if sum(not is_figure(table.titles[column]) for column in headings) < 2:
        date = date or find_date(table, free)
    if date is None:
        return _dates_as_columns(table, headings, _without(free, headings), ids, values)
    if date in headings:
        refuse_headless(table, date)

    reserved = [name for name in (*known, OPEN, IN_STOCK) if not names.has_word(name, SOLD)]
    free = _without(free, [date, *reserved])
    # A column called id is as often the number of the row.
    counters = ["id"] if "id" in free and table.frame["id"].is_unique else []
    found = find_ids(table, _without(free, counters)) if ids is None else ids
    if not values and not settings.count_lines:
        values = find_values(table, _without(free, found), date, found)
    layout = Layout(PRODUCT_COLUMNS if len(values) > 1 else LONG, date, found, values)
    if ids is None and layout.kind == LONG:
        _refuse_missed_ids(table, date, found, _without(free, layout.used))
    _refuse_split_numbers(table, values)
    return layout


def _refuse_split_numbers(table: Table, values: list[str]) -> None:
    """1,200 without quotes spills into a column with no name."""
    for column, following in pairwise(table.titles):
        if (
            table.separator == ","
            and column in values[-1:]
            and not table.titles[following]
            and table.is_mostly(following, str.isdecimal)
        ):
            table.refuse(
                table.texts(following) != "",
                following,
                "has no heading, and may be the rest of a number with a comma in it",
            )


def _dates_as_columns(
    table: Table, headings: list[str], free: list[str], ids: list[str] | None, values: list[str]
) -> Layout:
    if not headings:
        raise InputError(
            f"{table.label}: no column holds dates, and no heading is one. Its columns are {table.listed()}. "
            "Dates need a year, as in 2024-01-31, 31/01/2024 or Jan 2024."
        )
    columns = list(table.titles)
    before = columns[: columns.index(headings[0])]
    between = columns[len(before) : columns.index(headings[-1])]
    for column in _without(free, ids or []):
        title = table.titles[column]
        is_period = re.fullmatch(MISSPELT_PERIOD, title) or (column in between and holds_figures(table, column))
        if is_period and not is_summary_heading(title):
            raise InputError(
                f"{table.label}: the heading {title!r} is not a date such as 2024-01-31, Jan 2024 or 2024-W05."
            )
    if ids is None and not (ids := find_ids(table, free)):
        ids = before
        if len(ids) > 1:
            ask_for(table, f"the item could be {either(table, ids)}", "--id-columns", ids[:1])
    return Layout(DATE_COLUMNS, None, ids, values or headings)


def refuse_headless(table: Table, column: str) -> NoReturn:
    raise InputError(
        f"{table.label}: there is no header: the first row has the date {table.title(column)!r}. "
        "Add a row of column names, such as date, item, quantity."
    )


def _refuse_missed_ids(table: Table, date: str, ids: list[str], rest: list[str]) -> None:
    """Lines are summed by id and date, so a missed id column would merge items."""
    # A store or a category is an id of its own only where it has one row a day.
    if all(names.is_called(table.titles[column], "|".join((*names.PLACES, names.GROUPS))) for column in ids):
        others = [column for column in rest if not is_bookkeeping(table, column) and not is_money(table, column)]
        others = sorted(_without(others, date_columns(table, others)), key=lambda column: holds_figures(table, column))
        if others and repeats(table, date, ids):
            cause = f"no column has a usual name for an item. It could be {either(table, others)}"
            summing = flag_for(table, "--id-columns", ids) if ids else f"--id-columns {NO_ID}"
            ask_for(table, cause, "--id-columns", [*ids, others[0]], f" or sum the lines with {summing}")
    for column in rest if ids and "unique_id" not in ids else ():
        if names.is_called(table.titles[column], names.VARIANTS) and _count(table, [*ids, column]) > _count(table, ids):
            more = f" to keep them apart, or {flag_for(table, '--id-columns', ids)} to sum them"
            ask_for(
                table, f"an item comes in more than one {table.title(column)!r}", "--id-columns", [*ids, column], more
            )


def _count(table: Table, columns: list[str]) -> int:
    return len(pd.DataFrame({column: table.coded(column).codes for column in columns}).drop_duplicates())


def _without(columns: list[str], others: list[str]) -> list[str]:
    taken = set(others)
    return [column for column in columns if column not in taken]
