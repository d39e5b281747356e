"""Price files as brokers, sites and yfinance write them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from forecasting.data.reading import names
from forecasting.data.reading.advice import ask_for, either
from forecasting.data.reading.asides import without_asides
from forecasting.data.reading.cells import as_text
from forecasting.data.reading.ids import named
from forecasting.data.reading.keys import find_date
from forecasting.data.reading.quantity import holds_figures, is_bookkeeping
from forecasting.data.reading.table import Table
from forecasting.data.settings import ReadSettings
from forecasting.data.sources.files import SUFFIXES
from forecasting.errors import InputError
from forecasting.prices.bars import Bars, Quotes, priced
from forecasting.prices.basis import join_bases, without_splits

TICKER_COLUMNS = ("uniqueid|ticker|symbol|tickersymbol", "code|stock|instrument|security|name|ma|mack")
TICKER_IN_NAME = re.compile(r"\^?(?=[0-9.]*[A-Z])[A-Z0-9]+(?:[.=-][A-Z]+)*(?![a-z])")
MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}


@dataclass(frozen=True)
class _Part:
    ticker: str
    file: str
    bars: pd.DataFrame


def holds_prices(table: Table) -> bool:
    fields = _fields(table, list(table.titles)[:1000], strict=False)
    return ("close" in fields or "adjusted" in fields) and len(fields.keys() & {"open", "high", "low"}) >= 2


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
    return Quotes(label, _by_ticker(parts, notes), heading, list(dict.fromkeys(notes)))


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
    if not values and not fields.keys() & {"close", "adjusted"}:
        ids = _ticker_columns(table, settings)
        values = [c for c in rest if c not in ids and holds_figures(table, c) and not is_bookkeeping(table, c)]
        if not values:
            raise InputError(f"{table.label}: there is no column of prices. Its columns are {table.listed()}.")
        if len(values) > 1 and (ids or fields):
            ask_for(table, f"the closing price could be {either(table, values)}", "--value-column", values[:1])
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
    return list(map(table.find, settings.id_columns or ())) or names.surest(table.titles, TICKER_COLUMNS)[:1]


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

    count = 0
    for name, part in lines[~copies].groupby("ticker", observed=True):
        bars = priced(without_splits(part.set_index("day").sort_index(), name, notes))
        count += len(bars)
        if len(bars):
            yield _Part(name, table.label, bars)
    left_out = {"that repeat another": copies.sum(), "with no closing price above zero": (~copies).sum() - count}
    whose = f" for {ticker!r}" if ticker else ""
    notes += [f"Rows {which}{whose}, left out: {rows:,}." for which, rows in left_out.items() if rows]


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
    """Files that continue each other are joined. Rival histories of one ticker stay apart, under their files' names."""
    tickers_in = Counter(part.file for part in parts)
    by_ticker: dict[str, list[_Part]] = {}
    for part in sorted(parts, key=lambda part: part.bars.index[-1]):
        by_ticker.setdefault(part.ticker, []).append(part)
    bars: Bars = {}
    for ticker, (first, *later) in by_ticker.items():
        dates = pd.Index(np.concatenate([part.bars.index for part in (first, *later)]))
        if later and dates.duplicated().sum() > min(len(part.bars) for part in (first, *later)) / 2:
            own = {_stem(part.file) + f"_{ticker}" * (tickers_in[part.file] > 1): part.bars for part in (first, *later)}
            if len(own) <= len(later):
                raise InputError(
                    f"{first.file} and {later[0].file} both hold {ticker!r} on the same dates. Remove one."
                )
            notes.append(
                f"Several files hold {ticker!r} on the same dates, and are kept apart: {named(np.array(list(own)), 9)}."
            )
            bars |= own
            continue
        bars[ticker] = first.bars
        for part in later:
            bars[ticker] = join_bases(bars[ticker], part.bars, f"{part.file}: {ticker!r}", first.file, notes)
    return bars
