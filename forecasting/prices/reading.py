"""Price files as brokers, sites and yfinance write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.advice import ask_for, either
from forecasting.data.reading.asides import without_asides
from forecasting.data.reading.cells import as_text
from forecasting.data.reading.keys import find_date
from forecasting.data.reading.numbers import CURRENCY, is_number
from forecasting.data.reading.quantity import holds_figures
from forecasting.data.reading.table import Table
from forecasting.data.settings import ReadSettings
from forecasting.data.sources.files import SUFFIXES
from forecasting.errors import InputError
from forecasting.prices.bars import Bars, Quotes, priced
from forecasting.prices.basis import join_bases, without_splits

TICKER_COLUMNS = ("uniqueid|ticker|symbol|tickersymbol", "code|stock|instrument|security|name|ma|mack")
TICKER_IN_NAME = re.compile(r"\^?(?=[0-9.]*[A-Z])[A-Z0-9]+(?:[.=&_-][A-Z]+(?![a-z]))*(?![a-z])")
CURRENCY_COLUMNS = "currency(code)?|ccy|wahrung|devise|moneda"
ROW_NUMBERS = r"|id|index|Unnamed: \d+"
MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}


@dataclass(frozen=True)
class _Part:
    ticker: str
    file: str
    bars: pd.DataFrame
    currency: str


def holds_prices(table: Table) -> bool:
    fields = _fields(table, list(table.titles)[:1000], strict=False)
    return (fields.get("close", "y") != "y" or "adjusted" in fields) and len(
        fields.keys() & {"open", "high", "low"}
    ) >= 2


def read_quotes(tables: list[Table], label: str, settings: ReadSettings, only_stored: str | None) -> Quotes:
    """A file that names no ticker continues `only_stored`, the data set's one series, if there is such."""
    parts: list[_Part] = []
    chosen, notes = [], [note for table in tables for note in table.notes]
    files = sum(len(table.files) or 1 for table in tables)
    for table in (part for joined in tables for part in joined.by_file() if len(part)):
        table, date, groups = _lay_out(table, settings)
        notes += table.notes
        ids = _ticker_columns(table, settings) if list(groups) == [None] else []
        shown = ", ".join(f"{field} {table.title(column)!r}" for field, column in next(iter(groups.values())).items())
        chosen.append(f"date {table.title(date)!r}; {f'ticker {table.listed(ids)}; ' * bool(ids)}{shown}")
        for ticker, fields in groups.items():
            parts += _parts(
                table,
                date,
                fields,
                ticker,
                ids,
                _ticker_from_name(table.label, only_stored if files == 1 else None),
                notes,
            )
    if not parts:
        raise InputError(f"{label}: the table has no rows with prices.")
    heading = [f"Source: {label}{f' ({files:,} files)' if files > 1 else ''}", "Layout: daily prices"]
    heading += [f"Columns: {columns}" for columns in dict.fromkeys(chosen)]
    bars, currencies = _by_ticker(parts, notes), {part.ticker: part.currency for part in parts if part.currency}
    return Quotes(label, bars, heading, list(dict.fromkeys(notes)), currencies=currencies)


def _lay_out(table: Table, settings: ReadSettings) -> tuple[Table, str, dict[str | None, dict[str, str]]]:
    """The table without its asides; its date column; and the columns of each ticker that has its own, or of all."""
    first = next(iter(table.titles))
    tickers = table.above if table.above.get(first, "").lower() == "ticker" else {}
    # yfinance writes three heading rows: the fields, their tickers, and the date's own name.
    if as_text(table.frame[first].iloc[0]) == "Ticker":
        tickers = dict(zip(table.titles, map(as_text, table.frame.iloc[0]), strict=True))
    if tickers:
        table = table.rows(~np.isin(table.texts(first), ("Ticker", "Date")))
    date = table.find(settings.date_column) if settings.date_column else find_date(table, list(table.titles))
    if date is None:
        raise InputError(f"{table.label}: no column holds dates. Its columns are {table.listed()}.")
    undated = np.isnat(table.dates(date).days)[table.coded(date, dated=True).codes]
    table, rest = without_asides(table, undated, []), [column for column in table.titles if column != date]
    if tickers:
        own = {
            ticker: [column for column in rest if tickers.get(column) == ticker] for ticker in map(tickers.get, rest)
        }
        return table, date, {ticker: _fields(table, columns) for ticker, columns in own.items() if ticker}

    values = list(map(table.find, settings.value_column or ()))
    fields = _fields(table, [column for column in rest if column not in values], strict=not values)
    ids = _ticker_columns(table, settings)
    # Tickers are called LOW, OPEN and PRICE too, so in a file of many only a plain close says what the columns are.
    figures = [
        column
        for column in rest
        if column not in ids and holds_figures(table, column) and not re.fullmatch(ROW_NUMBERS, table.titles[column])
    ]
    has_close = "adjusted" in fields or (
        "close" in fields and (ids or holds_prices(table) or not table.titles[fields["close"]].isupper())
    )
    if not values and not has_close:
        values = figures
        if not values:
            raise InputError(f"{table.label}: there is no column of prices. Its columns are {table.listed()}.")
        if len(values) > 1 and (ids or any(not table.titles[column].isupper() for column in fields.values())):
            ask_for(table, f"the closing price could be {either(table, values)}", "--value-column", values[:1])
    if (
        len(values) == 1
        and not ids
        and TICKER_IN_NAME.fullmatch(table.titles[values[0]])
        and values[0] not in fields.values()
    ):
        return table, date, {table.title(values[0]): {"close": values[0]}}
    if len(values) > 1:
        return table, date, {table.title(column): {"close": column} for column in values}
    # Open, high and low would not be on the basis of a column that the user chose.
    return table, date, {None: {"close": values[0]} if values else fields}


def _fields(table: Table, among: list[str], strict: bool = True) -> dict[str, str]:
    titles = {column: table.titles[column] for column in among}
    found = {field: names.surest(titles, kinds) for field, kinds in names.PRICE_FIELDS.items()}
    if strict and len(found["close"]) > 1:
        ask_for(
            table, f"the closing price could be {either(table, found['close'])}", "--value-column", found["close"][:1]
        )
    return {field: columns[0] for field, columns in found.items() if columns}


def _ticker_columns(table: Table, settings: ReadSettings) -> list[str]:
    return (
        list(map(table.find, settings.id_columns or ()))
        or [
            column
            for column in names.surest(table.titles, TICKER_COLUMNS)
            if not (
                table.titles[column].isupper() and table.is_mostly(column, lambda text: is_number(text) and "." in text)
            )
        ][:1]
    )


def _parts(
    table: Table,
    date: str,
    fields: dict[str, str],
    ticker: str | None,
    ids: list[str],
    unnamed: str,
    notes: list[str],
) -> Iterator[_Part]:
    if not fields.keys() & {"close", "adjusted"}:
        raise InputError(f"{table.label}: there is no closing price for {ticker!r}.")
    read = {field: _figures(table, column, field == "volume") for field, column in fields.items()}
    rows = pd.DataFrame(read, pd.DatetimeIndex(table.days(date)))
    lines = rows.reset_index(names="day").assign(ticker=table.ids(*ids) if ids else ticker or unnamed)
    copies = lines.duplicated().to_numpy()
    cause = "is there twice with different prices. Give one row a day, or name the ticker's column with --id-columns"
    table.refuse(lines.duplicated(["ticker", "day"]).to_numpy() & ~copies, date, cause)

    count, currencies = 0, _currencies(table, fields.get("close") or fields["adjusted"])
    for name, part in lines[~copies].groupby("ticker", observed=True):
        bars = priced(without_splits(part.set_index("day").sort_index(), name, notes))
        count += len(bars)
        if len(bars):
            yield _Part(name, table.label, bars, currencies[part["day"].idxmax()])
    left_out = {"that repeat another": copies.sum(), "with no closing price above zero": (~copies).sum() - count}
    whose = f" for {ticker!r}" if ticker else ""
    notes += [f"Rows {which}{whose}, left out: {rows:,}." for which, rows in left_out.items() if rows]


def _currencies(table: Table, close: str) -> np.ndarray:
    """By row: from a column of their own, or else the sign on the closes."""
    if own := names.surest(table.titles, (CURRENCY_COLUMNS,)):
        return table.texts(own[0])
    signs = (re.search(CURRENCY, text, re.IGNORECASE) for text in table.sample(close))
    return np.full(len(table), next((sign[0] for sign in signs if sign), ""), object)


def _figures(table: Table, column: str, may_be_short: bool) -> np.ndarray:
    """A volume may be written like 99.02K."""
    if not may_be_short or not any(text[-1] in MULTIPLES for text in table.sample(column)):
        return table.numbers(column, blank_ok=True)
    texts = pd.Series(table.texts(column), table.frame.index, dtype=str)
    bare = table.replacing([column], column, texts.str.rstrip("".join(MULTIPLES)))
    return bare.numbers(column, blank_ok=True) * texts.str[-1:].map(MULTIPLES).fillna(1).to_numpy(np.float64)


def _stem(label: str) -> str:
    name = PurePosixPath(label.partition("?")[0].rpartition(", ")[2]).name
    while name.lower().endswith(SUFFIXES):
        name = name.rpartition(".")[0]
    return "prices" if name.startswith("the ") and name.endswith(" table") else name


def _ticker_from_name(label: str, only_stored: str | None) -> str:
    ticker = TICKER_IN_NAME.match(_stem(label))
    return ticker[0] if ticker else only_stored or _stem(label)


def _by_ticker(parts: list[_Part], notes: list[str]) -> Bars:
    """Files of one ticker are joined as if they had come night by night."""
    bars: Bars = {}
    files: dict[str, str] = {}
    for part in sorted(parts, key=lambda part: part.bars.index[-1]):
        ticker, own = part.ticker, part.bars
        bars[ticker] = (
            join_bases(bars[ticker], own, f"{part.file}: {ticker!r}", files[ticker], notes) if ticker in bars else own
        )
        files[ticker] = part.file
    return bars
