"""The columns that say when and what was sold."""

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.advice import ask_for, either
from forecasting.data.reading.dates import is_date, parse_dates
from forecasting.data.reading.names import has_word, is_called, surest
from forecasting.data.reading.table import Table

DATE_PARTS = (("year", "month", "day"), ("year", "week"), ("year", "month"))
WEEKS_IN_A_MONTH = 6
COLUMNS_SEARCHED = 60  # at each end: a file may have one for each of thousands of products


def is_figure(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def date_columns(table: Table, among: list[str]) -> list[str]:
    """Those that hold dates. Figures such as 202401 count only if no other column does."""
    among = among[:COLUMNS_SEARCHED] + among[COLUMNS_SEARCHED:][-COLUMNS_SEARCHED:]
    dated = [column for column in among if table.is_mostly(column, is_date)]
    return [column for column in dated if not table.is_mostly(column, is_figure)] or dated


def find_date(table: Table, among: list[str]) -> str | None:
    if "ds" in among:
        return "ds"
    sure_item = "|".join(names.ITEMS[:-1])
    titles = {column: table.titles[column] for column in among if not is_called(table.titles[column], sure_item)}
    named, dated = surest(titles, (names.DATES,)), date_columns(table, list(titles))
    candidates = [column for column in named if column in dated] or dated
    if not candidates:
        # Its cells are then a spreadsheet's day numbers, or are refused with their row.
        return next(iter(named or [column for column, title in titles.items() if has_word(title, {"date"})]), None)
    if len(candidates) > 1 and not same_days(table, candidates):
        ask_for(table, f"the date could be {either(table, candidates)}", "--date-column", candidates[:1])
    return candidates[0]


def with_date_from_parts(table: Table) -> Table:
    """Where a date stands in separate columns for its year and month, week or day."""
    parts = next((parts for parts in DATE_PARTS if all(part in table for part in parts)), None)
    if not parts or date_columns(table, list(table.titles)):
        return table
    if "week" in parts and "month" in table and table.numbers("week", blank_ok=True).max() <= WEEKS_IN_A_MONTH:
        return table
    texts = [pd.Series(table.texts(part), table.frame.index, dtype=str) for part in parts]
    joined = texts[0].str.cat(texts[1:], sep="-W" if "week" in parts else "-").str.strip("-W")
    return table.replacing(parts, "ds", joined)


def usual_ids(table: Table, among: list[str]) -> list[list[str]]:
    """Each set of columns that, going by their names, could make up the id."""
    titles = {column: table.titles[column] for column in among}
    items = surest(titles, names.ITEMS)
    places = [] if "unique_id" in items else surest(titles, names.PLACES)
    choices = [[*filter(None, (place, item))] for item in items or [""] for place in places or [""]]
    return [columns for columns in choices if columns]


def find_ids(table: Table, among: list[str]) -> list[str]:
    choices = usual_ids(table, among)
    if len(choices) > 1:
        rivals = [column for column in among if 0 < sum(column in one for one in choices) < len(choices)]
        ask_for(table, f"the item could be {either(table, rivals)}", "--id-columns", choices[0])
    return choices[0] if choices else []


def repeats(table: Table, date: str, ids: list[str], by_day: bool = True) -> bool:
    """Whether an item has several rows on one day, or else at one moment."""
    days, moments = table.coded(date, dated=True), table.coded(date, dated=by_day)
    keys = pd.DataFrame({"": moments.codes, **{column: table.coded(column).codes for column in ids}})
    keys = keys[days.texts.str.contains(r"\d").to_numpy()[days.codes]]
    return bool(keys[:10_000].duplicated().any() or keys.duplicated().any())


def same_days(table: Table, columns: list[str]) -> bool:
    def days(column: str) -> np.ndarray:
        coded = table.coded(column, dated=True)
        return parse_dates(coded.texts.tolist(), "", table.dayfirst).days.view(np.int64)[coded.codes]

    first = days(columns[0])
    return all(np.array_equal(first, days(column)) for column in columns[1:])
