"""The column that says how much was sold, or those that are each a product."""

import re

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.advice import ask_for, either
from forecasting.data.reading.keys import repeats
from forecasting.data.reading.names import has_word, is_called
from forecasting.data.reading.numbers import DASHES, MISSING, has_currency, is_number
from forecasting.data.reading.table import Table
from forecasting.errors import InputError

PRICE_RANGE = 1.75  # a line of two units costs twice as much
WITH_UNIT = re.compile(r"x ?\d+|\d[\d.,]* ?[a-z]{1,6}\.?", re.IGNORECASE)
SOLD = names.UNITS | names.SALES


def find_values(table: Table, among: list[str], date: str, ids: list[str]) -> list[str]:
    """None if each line is one unit."""
    if "y" in among and (ids or date == "ds"):
        table.refuse_twins("y")
        return ["y"]
    titles = {column: table.titles[column] for column in among}
    figures = [column for column in among if holds_figures(table, column) and not is_bookkeeping(table, column)]
    money = [column for column in figures if is_money(table, column)]
    others = [column for column in figures if column not in money and not is_called(titles[column], names.CONTEXT)]
    plainly = [column for column in among if "".join(names.words(titles[column])) in SOLD and column not in money]
    quantities = [column for column in others if names.names_quantity(titles[column])] or plainly
    quantities = quantities or [
        column for column in others if is_called(titles[column], names.VAGUE_QUANTITIES) and ids
    ]

    named = [column for column, title in titles.items() if title and not is_called(title, names.ROW_COUNTER)]
    if not ids and not plainly and others and others == named:
        if len(others) > 1 and repeats(table, date, [], by_day=False):
            cause = "a date has several rows, so it is unclear whether each column is a product"
            ask_for(table, cause, "--value-column", others, " if so, or else name the item with --id-columns")
        return others
    if len(quantities) > 1:
        ask_for(table, f"the quantity could be {either(table, quantities)}", "--value-column", quantities[:1])
    if quantities:
        return quantities
    if not ids and len(others) > 1:
        ask_for(table, "it is unclear which columns are products", "--value-column", _side_by_side(table, others))
    _require_single_units(table, among, date, ids, others, money)
    return []


def holds_figures(table: Table, column: str) -> bool:
    """Also where a cell is like "3 pcs": that must be refused, not passed over."""
    return not table.sample(column) or table.is_mostly(column, _is_figure_or_gap, share=0.5)


def is_bookkeeping(table: Table, column: str) -> bool:
    return not table.titles[column] or is_called(table.titles[column], names.BOOKKEEPING)


def is_money(table: Table, column: str) -> bool:
    title = table.titles[column]
    if has_word(title, names.MONEY):
        return True
    if has_word(title, names.UNITS):
        return False
    is_amount = has_word(title, names.MAYBE_MONEY) and has_word(title, names.SALES | {"line", "order", "subtotal"})
    return is_amount or table.is_mostly(column, has_currency)


def _is_figure_or_gap(text: str) -> bool:
    return text.lower() in (*MISSING, *DASHES) or is_number(text) or bool(WITH_UNIT.fullmatch(text))


def _require_single_units(
    table: Table, among: list[str], date: str, ids: list[str], others: list[str], money: list[str]
) -> None:
    """With no quantity, the rows must be a till's lines, and no figure on them may say how many were sold."""
    are_lines = any(":" in text for column in (date, *among) for text in table.sample(column)[:5])
    are_lines = are_lines or repeats(table, date, ids)
    counting = " or with --count-lines if each line is one unit" if are_lines else ""
    if others:
        cause = f"no column has a usual name for a quantity. It could be {either(table, others)}"
        ask_for(
            table,
            cause,
            "--value-column",
            others if not are_lines and len(others) > 1 and _are_places(table, ids) else others[:1],
            counting,
        )
    for column in money:
        is_unit_price = is_called(table.titles[column], names.UNIT_PRICE)
        if not are_lines or not (is_unit_price or _is_one_price(table, column, ids)):
            cause = f"the only figure, {table.title(column)!r}, looks like money, and orders need units"
            ask_for(table, cause, "--value-column", [column], f" to forecast it all the same{counting}")
    if not are_lines:
        raise InputError(
            f"{table.label}: there is no quantity column. Its columns are {table.listed()}. Name one with "
            "--value-column, or pass --count-lines if each line is one unit."
        )


def _are_places(table: Table, ids: list[str]) -> bool:
    return all(is_called(table.titles[column], "|".join(names.PLACES)) for column in ids)


def _is_one_price(table: Table, column: str, ids: list[str]) -> bool:
    """Whether an item's lines nearly all cost about the same."""
    try:
        paid = pd.Series(table.numbers(column, blank_ok=True)).replace(0, np.nan)
    except InputError:
        return False
    items = paid.groupby([table.coded(name).codes for name in ids] or np.zeros(len(paid)))
    odd = (paid > PRICE_RANGE * items.transform("quantile", 0.1)) | (paid < 0)
    return bool(odd.sum() <= 0.01 * len(paid) + 1)


def _side_by_side(table: Table, columns: list[str]) -> list[str]:
    """Products usually stand together, before the helper columns."""
    order = list(table.titles)
    start = order.index(columns[0])
    return [column for at, column in enumerate(columns) if order[start + at] == column]
