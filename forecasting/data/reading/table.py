"""A user's table, with typed access to its columns and errors that point at the cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forecasting.data.limits import check_limit
from forecasting.data.reading.cells import Coded, are_numbers, as_text, code_dates, code_texts
from forecasting.data.reading.dates import Dates, half_converted, parse_dates
from forecasting.data.reading.ids import places_among, same_looking
from forecasting.data.reading.numbers import MISSING, parse_numbers
from forecasting.errors import InputError

LARGEST_NUMBER = 1e15
ROWS_PER_FILE = 2**32
ROWS_AT_ONCE = 50_000_000  # in two columns; beyond that, memory matters more than time
SAMPLED = 150
TWIN = "#"  # marks the later of two columns with one name


@dataclass(frozen=True)
class Table:
    """Columns are named in lower case, with underscores. The index holds each row's number in its file."""

    label: str
    frame: pd.DataFrame
    titles: dict[str, str]  # as the user wrote them
    separator: str = ","  # none for a workbook
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # if joined from several; the index then also says which
    above: dict[str, str] = field(default_factory=dict)  # by column, the row over the header
    dayfirst: bool | None = None
    decimal_mark: str | None = None
    earlier: dict[str, Any] = field(default_factory=dict)  # the same export's spelling, where this one shows none
    saved: float | None = None  # when its newest file was last written, if that is known
    _coded: dict[tuple[str, bool], Coded] = field(init=False, default_factory=dict, repr=False)

    @staticmethod
    def of_frame(label: str, frame: pd.DataFrame) -> "Table":
        named = any(name is not None and name not in frame for name in frame.index.names)
        if named or (isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None):
            frame = frame.reset_index()
        titles, above = list(map(as_text, frame.columns)), []
        if frame.columns.names in (["Price", "Ticker"], ["Ticker", "Price"]):  # as yfinance gives them
            titles, above = (["Date", *frame.columns.get_level_values(level)[1:]] for level in ("Price", "Ticker"))
            above[0] = "Ticker"
        return Table.of_cells(label, titles, frame.set_axis(range(1, len(frame) + 1)), above=above)

    @staticmethod
    def of_cells(
        label: str, titles: list[str], cells: pd.DataFrame, separator: str = ",", above: Sequence[str] = ()
    ) -> "Table":
        """Blank rows go, and so do columns with neither title nor content."""
        check_limit(label, "columns", len(titles))
        seen: Counter[str] = Counter()
        named = {}
        for at, title in enumerate(title.strip().strip("\u200b") for title in titles):
            name = column_name(title) or f"column_{at + 1}"
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name}{TWIN}{seen[name]}"] = title
        frame = cells.set_axis(list(named), axis=1)
        blank = np.ones(len(frame), bool)
        for name in named:
            blank &= _is_blank(frame[name])
            if not blank.any():
                break
        unused = [name for name, title in named.items() if not title and _is_blank(frame[name]).all()]
        frame = (frame[~blank] if blank.any() else frame).drop(columns=unused)
        return Table(
            label, frame, {name: named[name] for name in frame}, separator, above=dict(zip(named, above, strict=False))
        )

    def __contains__(self, column: str) -> bool:
        return column in self.titles

    def __len__(self) -> int:
        return len(self.frame)

    def title(self, column: str) -> str:
        return self.titles.get(column) or column

    def find(self, name: str) -> str:
        """The column that a user means by `name`."""
        column = next((column for column, title in self.titles.items() if title == name), column_name(name))
        self.require(column)
        return column

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self:
                raise InputError(f"{self.label}: there is no column {column!r}. Its columns are {self.listed()}.")

    def refuse_twins(self, *columns: str) -> None:
        for column in columns:
            if f"{column}{TWIN}2" in self:
                raise InputError(f"{self.label}: two columns are called {self.title(column)!r}.")

    def listed(self, columns: list[str] | None = None, most: int = 16) -> str:
        columns = list(self.titles) if columns is None else columns
        more = f" and {len(columns) - most:,} more" if len(columns) > most else ""
        return ", ".join(repr(self.title(column)) for column in columns[:most]) + more

    @staticmethod
    def file_of(index: np.ndarray) -> np.ndarray:
        return index // ROWS_PER_FILE

    def place(self, position: int) -> str:
        file, row = divmod(int(self.frame.index[position]), ROWS_PER_FILE)
        return f"{self.files[file] if self.files else self.label}, row {row}"

    def describe(self, bad: np.ndarray, column: str, cause: str) -> str:
        position = int(bad.argmax())
        cell = as_text(self.frame[column].iloc[position])
        shown = repr(cell if len(cell) <= 60 else cell[:57] + "...") if cell else "an empty cell"
        more = f" ({bad.sum() - 1:,} more like it)" if bad.sum() > 1 else ""
        return f"{self.place(position)}, column {self.title(column)!r}: {shown} {cause}{more}."

    def refuse(self, bad: np.ndarray, column: str, cause: str) -> None:
        """Stop at the first row marked `bad`, if there is one."""
        if bad.any():
            raise RowError(self, bad, column, cause)

    def with_notes(self, *notes: str) -> "Table":
        return self.changed(notes=(*self.notes, *notes))

    def rows(self, keep: np.ndarray) -> "Table":
        table = replace(self, frame=self.frame[keep])
        table._coded.update({key: coded.select(keep) for key, coded in self._coded.items()})
        return table

    def by_file(self) -> list["Table"]:
        """A joined table's parts again, without its notes."""
        files = self.frame.groupby(self.file_of(self.frame.index.to_numpy()))
        labels = self.files or (self.label,)
        return [
            replace(self, label=labels[at], frame=rows.set_axis(rows.index % ROWS_PER_FILE), files=(), notes=())
            for at, rows in files
        ]

    def renamed(self, names: dict[str, str]) -> "Table":
        """Messages keep the user's titles."""
        titles = {names.get(column, column): self.title(column) for column in self.titles}
        return replace(self, frame=self.frame.rename(columns=names), titles=titles)

    def replacing(self, columns: Sequence[str], name: str, cells: pd.Series) -> "Table":
        """With one column in place of the several that it was made from."""
        rest = self.without(columns)
        titles = {**rest.titles, name: " + ".join(map(self.title, columns))}
        return replace(rest, frame=rest.frame.assign(**{name: cells}), titles=titles)

    def without(self, columns: Sequence[str]) -> "Table":
        frame = self.frame.drop(columns=list(columns))
        return replace(self, frame=frame, titles={column: self.titles[column] for column in frame})

    def sample(self, column: str) -> list[str]:
        """Some of the column's cells, from all along it, that are not blank."""
        return [text for cell in self._sampled[column].tolist() if (text := as_text(cell).strip())]

    def is_mostly(self, column: str, test: Callable[[str], bool], share: float = 0.7) -> bool:
        cells = self.sample(column)
        cells = cells[:: 1 + len(cells) // 40]
        return bool(cells) and sum(map(test, cells)) >= share * len(cells)

    def coded(self, column: str, dated: bool = False) -> Coded:
        """The column's distinct texts, so that each is parsed once. Those of dates have no time of day."""
        if (column, dated) not in self._coded:
            self._coded[column, dated] = (code_dates if dated else code_texts)(self.frame[column])
        return self._coded[column, dated]

    def code_ahead(self, date: str, *others: str) -> None:
        """Side by side, as hashing a long column is most of the time that it takes to read."""
        with ThreadPoolExecutor(1 if len(self) > ROWS_AT_ONCE else None) as threads:
            list(threads.map(self.coded, (date, *others), (True, *[False] * len(others))))

    def texts(self, column: str) -> np.ndarray:
        coded = self.coded(column)
        return coded.texts.to_numpy(object)[coded.codes]

    def ids(self, *columns: str) -> pd.Categorical:
        """Ids as text, with sorted categories. Several columns join with an underscore."""
        first, *others = columns or ("unique_id",)
        ids = self._ids(first)
        for column in others:
            part = self._ids(column)
            codes, pairs = pd.factorize(ids.codes.astype(np.int64) * len(part.categories) + part.codes)
            left, right = np.divmod(pairs, len(part.categories))
            joined = ids.categories[left] + "_" + part.categories[right]
            self.refuse(joined.duplicated()[codes], column, "gives the same id as another item once joined with _")
            order, names = pd.factorize(joined, sort=True)
            ids = pd.Categorical.from_codes(order[codes], names)
        return ids

    def series_in(self, ids: np.ndarray) -> np.ndarray:
        """Each row's place among `ids`, or -1."""
        own = self.ids()
        return places_among(ids, own.categories.to_numpy())[own.codes]

    def numbers(
        self, *columns: str, blank_ok: bool = False, flags_ok: bool = False, missing: tuple[str, ...] = MISSING
    ) -> np.ndarray:
        """Floats, column after column, NaN for a blank. With `flags_ok`, true and false (or yes and no) are 1 and 0."""

        def refuse(bad: np.ndarray, cause: str, codes: np.ndarray | slice = slice(None)) -> None:
            if bad.any():
                bad = bad[codes]
                at = int(bad.argmax()) // len(self)
                self.refuse(bad.reshape(len(columns), -1)[at], columns[at], cause)

        parts = [_uncoded(self.frame[column]) for column in columns]
        if all(map(pd.api.types.is_numeric_dtype, parts)):
            values = np.concatenate(
                [part.to_numpy(_float_for(part), na_value=np.nan) for part in parts], dtype=np.float64
            )
        else:
            values = self._parsed(pd.concat(parts, ignore_index=True), flags_ok, missing, refuse)
        refuse((values > LARGEST_NUMBER) | (values < -LARGEST_NUMBER), "is too large")
        if not blank_ok:
            refuse(np.isnan(values), "needs a value")
        return values

    def dates(self, column: str, on_calendar: bool = True) -> Dates:
        """For each of `coded(column, dated=True)`'s texts. A text that is no date is left to the caller."""
        coded = self.coded(column, dated=True)
        check_limit(f"{self.label}, column {self.title(column)!r}", "periods", len(coded.texts) // 4)
        texts = coded.texts.tolist()
        dates = parse_dates(texts, self.title(column), self.dayfirst, self.earlier.get("dayfirst"), on_calendar)
        order = "month" if dates.dayfirst is False else "day"
        for bad, cause in (
            (dates.contrary, f"is not {order} first, as {'the others are' if self.dayfirst is None else 'was asked'}"),
            (dates.unclear, "could be day first or month first: pass --dayfirst or --no-dayfirst"),
            (half_converted(texts, dates.days), "is text among dates whose day and month a spreadsheet has swapped"),
        ):
            if bad.any():
                self.refuse(bad[coded.codes], column, cause)
        return dates

    def days(self, column: str, on_calendar: bool = True) -> np.ndarray:
        """Dates as `datetime64[D]`. A timestamp belongs to its own local day."""
        days = self.dates(column, on_calendar=on_calendar).days[self.coded(column, dated=True).codes]
        self.refuse(np.isnat(days), column, "is not a date such as 2024-01-31")
        return days

    def _ids(self, column: str) -> pd.Categorical:
        coded = self.coded(column)
        for bad, cause in (
            (coded.texts == "", "is not an item id"),
            (
                coded.texts.str.fullmatch(r"\d[.,]\d+E\+\d\d"),
                "is an id that a spreadsheet has rounded: export it as text",
            ),
        ):
            if bad.any():
                self.refuse(bad.to_numpy()[coded.codes], column, cause)
        order, names = same_looking(coded.texts)
        return pd.Categorical.from_codes(order.astype(np.int32)[coded.codes], names, validate=False)

    def _parsed(
        self, cells: pd.Series, flags_ok: bool, missing: tuple[str, ...], refuse: Callable[..., None]
    ) -> np.ndarray:
        if (plain := self._plain_numbers(cells)) is not None:
            return plain
        # Cells that are numbers already have no say in the decimal mark, and do not follow it.
        typed = are_numbers(cells) if cells.dtype == object else None
        coded = code_texts(cells if typed is None else cells.mask(typed, ""))
        parsed = parse_numbers(coded.texts, self.decimal_mark, self._usual_mark, flags_ok, missing)
        cause = "could hold thousands or decimals: pass --decimal-mark . or --decimal-mark ,"
        refuse(parsed.unclear, cause, coded.codes)
        refuse(parsed.unread & ~parsed.contrary, f"is not a number{', true or false' * flags_ok}", coded.codes)
        refuse(parsed.contrary, "has another decimal mark than the rest of its column", coded.codes)
        values = parsed.values[coded.codes]
        if typed is not None:
            values[typed] = cells[typed]
        return values

    def _plain_numbers(self, cells: pd.Series) -> np.ndarray | None:
        """The quick way, for text that can mean only one thing."""
        if isinstance(cells.dtype, pd.StringDtype):
            with suppress(pa.ArrowInvalid):
                pa.array(cells.array[:1000]).cast(pa.float64())
                is_point = self.decimal_mark == "." or (self.decimal_mark is None and self.separator == ",")
                if is_point or not cells.str.contains(".", regex=False).any():
                    return pa.array(cells.array).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return None

    @cached_property
    def shown_mark(self) -> str | None:
        """The decimal mark, if the text of any column shows it. Beside semicolons, 8.30 is more often a time."""
        columns = (self._sampled[column] for column in list(self.titles)[:50])
        cells = " ".join(f"|{cell}|" for column in columns for cell in column.tolist() if type(cell) is str)
        comma, point = (bool(re.search(rf"\|\D{{0,3}}\d+[{mark}]\d\d?\D{{0,4}}\|", cells)) for mark in ",.")
        return "," if comma and not point else "." if point and not comma and self.separator != ";" else None

    @property
    def _usual_mark(self) -> str | None:
        return "." if self.separator == "," else self.shown_mark or self.earlier.get("decimal_mark")

    @cached_property
    def _sampled(self) -> pd.DataFrame:
        if len(self) <= SAMPLED:
            return self.frame
        # Slices, because picking single rows from a long text column copies all of it.
        starts = np.linspace(0, len(self) - SAMPLED // 3, 3).astype(int)
        return pd.concat([self.frame.iloc[start : start + SAMPLED // 3] for start in starts])

    def changed(self, **changes: Any) -> "Table":
        table = replace(self, **changes)
        table._coded.update(self._coded)
        return table


class RowError(InputError):
    """Some rows of a table cannot be used. A reader that can do without them may go on."""

    def __init__(self, table: Table, bad: np.ndarray, column: str, cause: str) -> None:
        super().__init__(table.describe(bad, column, cause))
        self.rows = table.frame.index[bad]
        self.about = lambda row: table.describe(table.frame.index == row, column, cause)

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args


def column_name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def join_tables(tables: list[Table]) -> Table:
    """Files with the same columns, as one table. A column's spelling is then settled once for all of them."""
    if len(tables) == 1:
        return tables[0]
    frames = [table.frame.set_axis(table.frame.index + at * ROWS_PER_FILE) for at, table in enumerate(tables)]
    notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
    files, saved = tuple(table.label for table in tables), max(table.saved or 0 for table in tables) or None
    return replace(tables[0], frame=pd.concat(frames), files=files, notes=notes, saved=saved)


def _uncoded(cells: pd.Series) -> pd.Series:
    is_coded = isinstance(cells.dtype, pd.CategoricalDtype) and are_numbers(cells.cat.categories.to_series()).any()
    return cells.astype(object) if is_coded else cells


def _float_for(numbers: pd.Series) -> type:
    """Its own, if it has one, which spares a copy."""
    return np.float32 if numbers.dtype == np.float32 else np.float64


def _is_blank(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return np.append(_is_blank(cells.cat.categories.to_series()), True)[cells.cat.codes]
    if isinstance(cells.dtype, pd.StringDtype):
        return ((cells == "") | cells.str.isspace() | cells.isna()).to_numpy(bool, na_value=True)
    return cells.isna().to_numpy()
