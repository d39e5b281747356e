"""Which columns hold the date, the item and the quantity. In doubt, the flag that settles it is printed."""

import csv
import io
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.dates import is_date, parse_dates
from forecasting.data.reading.names import has_word, is_called, surest
from forecasting.data.reading.numbers import MISSING, has_currency, is_number
from forecasting.data.reading.table import Table
from forecasting.data.records import IN_STOCK, OPEN
from forecasting.data.settings import NO_ID, ReadSettings
from forecasting.errors import InputError

LONG, PRODUCT_COLUMNS, DATE_COLUMNS = "long", "products as columns", "dates as columns"
MOSTLY = 0.7
PRICE_RANGE = 1.75  # a line of two units costs twice as much


@dataclass(frozen=True)
class Layout:
    kind: str
    date: str | None  # None with dates as columns
    ids: list[str]
    values: list[str]  # none if each line is one unit

    @property
    def used(self) -> list[str]:
        return [*filter(None, [self.date]), *self.ids, *self.values]


def choose_layout(table: Table, settings: ReadSettings, reserved: tuple[str, ...] = ()) -> Layout:
    """`reserved` columns are known ahead, and so not a quantity."""
    chooser = _Chooser(table, settings, {*reserved, OPEN, IN_STOCK})
    layout = chooser.choose()
    if len(set(layout.used)) < len(layout.used):
        raise InputError(f"{table.label}: one column cannot be two things: {table.listed(layout.used)}.")
    return layout


def date_columns(table: Table, among: list[str]) -> list[str]:
    """Those that hold dates. Figures such as 202401 count only if no other column does."""
    dated = [column for column in among if _mostly(table.sample(column)[::4] or table.sample(column), is_date)]
    written = [column for column in dated if not _mostly(table.sample(column), _is_figure)]
    return written or dated


def find_date(table: Table, among: list[str], usual: tuple[str, ...] = names.DATES) -> str | None:
    titles = {column: table.titles[column] for column in among}
    named, dated = surest(titles, usual), date_columns(table, among)
    if "ds" in among:
        return "ds"
    candidates = [column for column in named if column in dated] or dated
    if not candidates:
        # Its cells are then day numbers from a spreadsheet, or are refused one by one.
        loosely = [column for column, title in titles.items() if has_word(title, {"date"})]
        return next(iter(named or loosely), None)
    if len(candidates) > 1 and not _same_days(table, candidates):
        _refuse(table, f"the date could be {_either(table, candidates)}", "--date-column", [candidates[0]])
    return candidates[0]


def usual_ids(table: Table, among: list[str]) -> list[list[str]]:
    """Each set of columns that, going by their names, could make up the id."""
    titles = {column: table.titles[column] for column in among}
    items, places = surest(titles, names.ITEMS), surest(titles, names.PLACES)
    if "unique_id" in items:
        places = []
    choices = [{item, place} for item in items or [""] for place in places or [""]]
    return [columns for choice in choices if (columns := [column for column in among if column in choice])]


class _Chooser:
    def __init__(self, table: Table, settings: ReadSettings, reserved: set[str]) -> None:
        self.table, self.settings, self.reserved = table, settings, reserved
        named = settings.id_columns
        self.ids = None if named is None else [] if named == [NO_ID] else list(map(table.find, named))
        self.values = list(map(table.find, settings.value_column or ()))
        self.free = [column for column in table.titles if column not in (*(self.ids or ()), *self.values)]

    def choose(self) -> Layout:
        table = self.table
        headings = [column for column, title in table.titles.items() if is_date(title)]
        is_written = not all(_is_figure(table.titles[column]) for column in headings)
        if len(headings) > 1 and is_written and not self.settings.date_column:
            for column in date_columns(table, headings[:2]):
                if not _mostly(table.sample(column), _is_figure):
                    self._refuse_headless(column)
            return self._dates_as_columns(headings)
        date = self._date()
        if date is None and headings:
            return self._dates_as_columns(headings)
        if date is None:
            raise InputError(
                f"{table.label}: no column holds dates, and no heading is one. Its columns are {table.listed()}. "
                "Dates need a year, as in 2024-01-31, 31/01/2024 or Jan 2024."
            )
        if date in headings:
            self._refuse_headless(date)
        self.free = [column for column in self.free if column != date]
        ids = self._ids() if self.ids is None else self.ids
        self.free = [column for column in self.free if column not in ids]
        values = self.values or ([] if self.settings.count_lines else self._values(date, ids))
        if len(values) > 1:
            return Layout(PRODUCT_COLUMNS, date, ids, values)
        if self.ids is None:
            self._refuse_missed_ids(date, ids, values)
        return Layout(LONG, date, ids, values)

    def _refuse_headless(self, column: str) -> NoReturn:
        raise InputError(
            f"{self.table.label}: there is no header: the first row has the date {self.table.title(column)!r}. "
            "Add a row of column names, such as date, item, quantity."
        )

    def _date(self) -> str | None:
        if self.settings.date_column:
            return self.table.find(self.settings.date_column)
        # The first few are enough in a file with a column for each of many products.
        among = [column for column in self.free if not is_called(self.table.titles[column], "|".join(names.ITEMS[:4]))]
        return find_date(self.table, among[:60] + among[60:][-10:])

    def _dates_as_columns(self, headings: list[str]) -> Layout:
        table, dated = self.table, set(headings)
        columns = list(table.titles)
        for column in columns[columns.index(headings[0]) :]:
            title = table.titles[column]
            if (
                column not in dated
                and any(map(str.isdigit, title))
                and not any(map(str.isalpha, title))
                and len(title) > 4
            ):
                raise InputError(f"{table.label}: the heading {title!r} is not a date such as 2024-01-31.")
        self.free = [column for column in self.free if column not in dated]
        ids = self.ids
        if ids is None:
            texts = [column for column in self.free if columns.index(column) < columns.index(headings[0])]
            ids = self._one_of(usual_ids(table, self.free)) or texts
            if not usual_ids(table, self.free) and len(texts) > 1:
                _refuse(table, f"the item could be {_either(table, texts)}", "--id-columns", texts[:1])
        return Layout(DATE_COLUMNS, None, ids, self.values or headings)

    def _ids(self) -> list[str]:
        # A column called id is as often the number of the row.
        counters = [name for name in self.free if name == "id" and self.table.frame[name].is_unique]
        return self._one_of(usual_ids(self.table, [column for column in self.free if column not in counters]))

    def _one_of(self, choices: list[list[str]]) -> list[str]:
        if len(choices) > 1:
            rivals = [
                column for column in self.table.titles if 0 < sum(column in one for one in choices) < len(choices)
            ]
            _refuse(self.table, f"the item could be {_either(self.table, rivals)}", "--id-columns", choices[0])
        return choices[0] if choices else []

    def _values(self, date: str, ids: list[str]) -> list[str]:
        table = self.table
        free = {column: table.titles[column] for column in self.free}
        free = {
            c: title
            for c, title in free.items()
            if c not in self.reserved or has_word(title, names.UNITS | names.SALES)
        }
        if "y" in free:
            table.refuse_twins("y")
            return ["y"]
        figures = [column for column in free if self._holds_figures(column) and not self._is_bookkeeping(column)]
        money = [column for column in figures if self._is_money(column)]
        quantities = [
            column
            for column, title in free.items()
            if has_word(title, names.UNITS | names.SALES)
            and not has_word(title, names.NOT_SOLD)
            and column not in money
            and (column in figures or "".join(names.words(title)) in names.UNITS | names.SALES)
        ] or [column for column in figures if is_called(free[column], names.VAGUE_QUANTITIES) and ids]
        others = [
            column for column in figures if column not in money and not is_called(free[column], names.CIRCUMSTANCES)
        ]

        is_plain = any(names.is_usual_name(free[column]) for column in quantities)
        named = [column for column in free if not self._is_counter(column)]
        if not ids and not is_plain and others and others == named:
            if len(others) > 1 and self._repeats(date, [], by_day=False):
                cause = "a date has several rows, so it is unclear whether each column is a product"
                _refuse(table, cause, "--value-column", others, " if so, or else name the item with --id-columns")
            return others
        if len(quantities) > 1:
            _refuse(table, f"the quantity could be {_either(table, quantities)}", "--value-column", quantities[:1])
        if quantities:
            return quantities
        if not ids and len(others) > 1:
            products = self._leading_run(others)
            _refuse(table, "it is unclear which columns are products", "--value-column", products)
        return self._without_quantity(date, ids, others, money)

    def _without_quantity(self, date: str, ids: list[str], others: list[str], money: list[str]) -> list[str]:
        """Each line is one unit, unless a figure on it says otherwise."""
        table = self.table
        are_lines = any(":" in text for column in (date, *self.free) for text in table.sample(column)[:5])
        are_lines = are_lines or self._repeats(date, ids)
        counting = " or with --count-lines if each line is one unit" if are_lines else ""
        if others:
            cause = f"no column has a usual name for a quantity. It could be {_either(table, others)}"
            _refuse(
                table, cause, "--value-column", others if len(others) > 2 and not are_lines else others[:1], counting
            )
        for column in money:
            is_price = has_word(table.titles[column], {"price", "unitprice", "preis", "prix", "precio"})
            is_unit_price = is_price and not has_word(table.titles[column], {"total"})
            if not are_lines or not (is_unit_price or self._is_one_price(column, ids)):
                cause = f"the only figure, {table.title(column)!r}, looks like money, and orders need units"
                _refuse(table, cause, "--value-column", [column], f" to forecast it all the same{counting}")
        if not are_lines:
            raise InputError(
                f"{table.label}: there is no quantity column. Its columns are {table.listed()}. Name one with "
                "--value-column, or pass --count-lines if each line is one unit."
            )
        return []

    def _refuse_missed_ids(self, date: str, ids: list[str], values: list[str]) -> None:
        """Lines are summed by id and date, so a missed id column would merge items."""
        table = self.table
        rest = [column for column in self.free if column not in values and column not in self.reserved]
        if ids:
            for column in (column for column in rest if is_called(table.titles[column], names.VARIANTS)):
                if "unique_id" not in ids and _groups(table, [*ids, column]) > _groups(table, ids) + 1:
                    cause = f"an item comes in more than one {table.title(column)!r}"
                    more = f" to keep them apart, or {_flag(table, '--id-columns', ids)} to sum them"
                    _refuse(table, cause, "--id-columns", [*ids, column], more)
            return
        rest = [column for column in rest if not self._is_bookkeeping(column) and not self._is_money(column)]
        rest = [column for column in rest if column not in date_columns(table, rest)]
        if rest and self._repeats(date, []):
            rest.sort(key=self._holds_figures)
            cause = f"no column has a usual name for an item. It could be {_either(table, rest)}"
            _refuse(table, cause, "--id-columns", rest[:1], f" or sum all lines with --id-columns {NO_ID}")

    def _repeats(self, date: str, ids: list[str], by_day: bool = True) -> bool:
        days, moments = self.table.coded(date, dated=True), self.table.coded(date, dated=by_day)
        keys = pd.DataFrame({"": moments.codes, **{column: self.table.coded(column).codes for column in ids}})
        return bool(keys[days.texts.str.contains(r"\d").to_numpy()[days.codes]].duplicated().any())

    def _is_one_price(self, column: str, ids: list[str]) -> bool:
        """Whether an item's lines nearly all cost about the same."""
        try:
            paid = pd.Series(np.abs(self.table.numbers(column, blank_ok=True))).replace(0, np.nan)
        except InputError:
            return False
        items = paid.groupby([self.table.coded(name).codes for name in ids] or np.zeros(len(paid)))
        return bool((paid > PRICE_RANGE * items.transform("quantile", 0.1)).sum() <= 0.01 * len(paid) + 1)

    def _leading_run(self, columns: list[str]) -> list[str]:
        """Products usually stand side by side, before the helper columns."""
        order = list(self.table.titles)
        start = order.index(columns[0])
        return [column for at, column in enumerate(columns) if order[start + at] == column]

    def _holds_figures(self, column: str) -> bool:
        cells = [text for text in self.table.sample(column) if text.lower() not in (*MISSING, "-")]
        return not cells or _mostly(cells, is_number, share=0.5)

    def _is_counter(self, column: str) -> bool:
        return not self.table.titles[column] or is_called(self.table.titles[column], r"id|index|unnamed\d*")

    def _is_bookkeeping(self, column: str) -> bool:
        return not self.table.titles[column] or is_called(self.table.titles[column], names.BOOKKEEPING)

    def _is_money(self, column: str) -> bool:
        title = self.table.titles[column]
        if has_word(title, names.MONEY):
            return True
        if has_word(title, names.UNITS):
            return False
        is_amount = has_word(title, names.MAYBE_MONEY) and not is_called(title, "value|amount")
        return is_amount or _mostly(self.table.sample(column), has_currency)


def _mostly(cells: list[str], test: Callable[[str], bool], share: float = MOSTLY) -> bool:
    return bool(cells) and sum(map(test, cells)) >= share * len(cells)


def _is_figure(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _same_days(table: Table, columns: list[str]) -> bool:
    def days(column: str) -> np.ndarray:
        coded = table.coded(column, dated=True)
        return parse_dates(coded.texts.tolist(), "", table.dayfirst).days.view(np.int64)[coded.codes]

    first = days(columns[0])
    return all(np.array_equal(first, days(column)) for column in columns[1:])


def _groups(table: Table, columns: list[str]) -> int:
    return len(pd.DataFrame({column: table.coded(column).codes for column in columns}).drop_duplicates())


def _either(table: Table, columns: list[str]) -> str:
    return " or ".join(table.listed(columns).rsplit(", ", 1)) if 1 < len(columns) <= 16 else table.listed(columns)


def _flag(table: Table, flag: str, columns: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(table.title, columns))
    return f"{flag} {shlex.quote(table.title(columns[0]) if flag == '--date-column' else line.getvalue())}"


def _refuse(table: Table, cause: str, flag: str, columns: list[str], more: str = "") -> NoReturn:
    raise InputError(f"{table.label}: {cause}. Settle it with {_flag(table, flag, columns)}{more}")
