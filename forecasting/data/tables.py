"""A user's table, with typed access to its columns and errors that point at the cell."""

import csv
import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from forecasting.errors import InputError

Source: TypeAlias = Path | str | pd.DataFrame

FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
BLANKS = ("", "na", "n/a", "nan", "null")
YEAR_FIRST = r"^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?:[ T]\d\d?:\d\d.*)?$"
DIGITS_ONLY = r"^((?:19|20)\d\d)(\d\d)(\d\d)?$"
YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: \d\d?:\d\d.*)?$"
LARGEST_NUMBER = 1e15


@dataclass(frozen=True)
class Table:
    """Column names are in lower case, with underscores. The index holds each row's number in its source."""

    label: str
    frame: pd.DataFrame
    separator: str = ","

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self:
                found = ", ".join(map(repr, self.frame.columns[:12]))
                raise InputError(f"{self.label}: there is no column {column!r}. Its columns are {found}.")

    def refuse(self, bad: np.ndarray, column: str, cause: str) -> None:
        """Stop at the first row marked `bad`, if there is one."""
        if not bad.any():
            return
        position = int(bad.argmax())
        cell = self.frame[column].iloc[position]
        shown = "an empty cell" if pd.isna(cell) or cell == "" else repr(str(cell).removesuffix(" 00:00:00"))
        more = f" ({bad.sum() - 1:,} more like it)" if bad.sum() > 1 else ""
        row = self.frame.index[position]
        raise InputError(f"{self.label}, row {row}, column {column!r}: {shown} {cause}{more}.")

    def ids(self, column: str = "unique_id") -> pd.Categorical:
        """Ids as text, with sorted categories. Spellings that look the same are one item."""
        codes, texts = self._distinct_texts(column)
        self.refuse((texts == "").to_numpy()[codes], column, "is not an item id")
        order, _ = pd.factorize(_look(texts[:-1]), sort=True)
        return pd.Categorical.from_codes(order[codes], texts[:-1].groupby(order).min())

    def series_in(self, ids: np.ndarray) -> np.ndarray:
        """Each row's place among `ids`, or -1."""
        own = self.ids()
        return pd.Index(_look(pd.Series(ids, dtype=str))).get_indexer(_look(own.categories.to_series()))[own.codes]

    def numbers(self, column: str, *, blank_ok: bool = False, flags_ok: bool = False) -> np.ndarray:
        """Floats, NaN for a blank. With `flags_ok`, true and false (or yes and no) are 1 and 0."""
        if pd.api.types.is_numeric_dtype(self.frame[column]):
            values = self.frame[column].to_numpy(np.float64, na_value=np.nan)
        else:
            codes, texts = self._distinct_texts(column)
            texts = texts.str.lower().str.replace("(\\d)[ \u00a0\u202f](\\d{3})", r"\1\2", regex=True)
            parsed = pd.to_numeric(self._with_decimal_points(texts, codes, column), errors="coerce")
            if flags_ok:
                parsed = parsed.fillna(texts.map(FLAGS))
            unread = parsed.isna() & ~texts.isin(BLANKS)
            wanted = "a number, true or false" if flags_ok else "a plain number such as 1234.5"
            self.refuse(unread.to_numpy()[codes], column, f"is not {wanted}")
            values = parsed.to_numpy(np.float64)[codes]
        self.refuse(np.abs(values) > LARGEST_NUMBER, column, "is too large")
        if not blank_ok:
            self.refuse(np.isnan(values), column, "needs a value")
        return values

    def days(self, column: str, dayfirst: bool | None = None) -> np.ndarray:
        """Dates as `datetime64[D]`. A timestamp belongs to its own local day."""
        if pd.api.types.is_datetime64_any_dtype(self.frame[column]):
            days = self.frame[column].dt.tz_localize(None).to_numpy().astype("datetime64[D]")
        else:
            codes, texts = self._distinct_texts(column)
            parts = texts.str.extract(YEAR_FIRST).fillna(texts.str.extract(DIGITS_ONLY))
            parsed = _assemble(parts.fillna({2: "1"}), "year", "month", "day")
            parts = texts.str.extract(YEAR_LAST)
            day_first = _assemble(parts, "day", "month", "year")
            month_first = _assemble(parts, "month", "day", "year")
            if dayfirst is None:
                dayfirst = day_first.count() > month_first.count()
                if day_first.count() == month_first.count():
                    either = (day_first != month_first) & day_first.notna()
                    cause = "could be day first or month first: pass --dayfirst or --no-dayfirst"
                    self.refuse(either.to_numpy()[codes], column, cause)
            parsed = parsed.fillna(day_first if dayfirst else month_first)
            days = parsed.to_numpy().astype("datetime64[D]")[codes]
        self.refuse(np.isnat(days), column, "is not a date such as 2024-01-31")
        return days

    def texts(self, column: str) -> np.ndarray:
        """Codes that a blank has turned into floats are whole numbers again."""
        codes, texts = replace(self, frame=self.frame[[column]].convert_dtypes())._distinct_texts(column)
        return texts.to_numpy(object)[codes]

    def _distinct_texts(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """Each row's code and the distinct values, so that each is parsed once. The last text is a blank."""
        codes, distinct = pd.factorize(self.frame[column])
        return codes, pd.Series([*distinct.astype(str), ""], dtype=str).str.strip()

    def _with_decimal_points(self, texts: pd.Series, codes: np.ndarray, column: str) -> pd.Series:
        """Settle what commas and points mean, once for the column."""
        point = texts.str.fullmatch(r"-?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")
        comma = texts.str.fullmatch(r"-?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?")
        if (comma & ~point).any() and not (point & ~comma).any():
            return texts.where(~comma, texts.str.replace(".", "").str.replace(",", "."))
        if self.separator != "," and not (point & ~comma).any():
            either = point & comma & texts.str.contains("[.,]")
            cause = "could hold thousands or decimals: save the file without thousands separators"
            self.refuse(either.to_numpy()[codes], column, cause)
        return texts.where(~point, texts.str.replace(",", ""))


def read_table(source: Source, role: str) -> Table:
    """Open a CSV or Parquet file, or wrap a DataFrame, which messages then call by its `role`."""
    if isinstance(source, pd.DataFrame):
        return _table(f"the {role} table", source, first_row=1)
    path = Path(source)
    if not path.is_file():
        cause = "this is a folder; name one file" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}.")
    try:
        if path.suffix.lower() == ".parquet":
            return _table(str(path), pd.read_parquet(path), first_row=1)
        return _read_csv(path)
    except (OSError, pa.ArrowException, csv.Error) as error:
        raise InputError(f"{path}: the file cannot be read: {error}") from error


def _read_csv(path: Path) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: byte {error.start} is not UTF-8 text. Save the table as 'CSV UTF-8' or as .parquet."
        ) from error
    body = text.lstrip()
    if not body:
        raise InputError(f"{path}: the file is empty.")
    header_row = text[: len(text) - len(body)].count("\n") + 1
    header = body.partition("\n")[0]
    separator = max(",;\t|", key=header.count)
    names = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
    # Blank rows are kept for now, with the right number of cells, so that later rows keep their numbers.
    body = re.sub(rf"\n[ \t{separator}]*(?=\n)", "\n" + separator * (len(names) - 1), body + "\n")
    ragged: list[pyarrow.csv.InvalidRow] = []

    def note_ragged(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    cells = pyarrow.csv.read_csv(
        io.BytesIO(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note_ragged
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged:
        raise InputError(
            f"{path}, row {ragged[0].number + header_row - 1}: there are {ragged[0].actual_columns} cells, "
            f"but the header in row {header_row} ({header[:60]!r}) has {len(names)}."
        )
    table = _table(str(path), cells.to_pandas(), first_row=header_row + 1)
    return Table(table.label, table.frame[(table.frame != "").any(axis=1)], separator)


def _table(label: str, frame: pd.DataFrame, first_row: int) -> Table:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    names = pd.Index([re.sub(r"[\s-]+", "_", str(name).strip().lower()) for name in frame.columns], dtype=str)
    repeated = names[names.duplicated() & (names != "")]
    if len(repeated):
        raise InputError(f"{label}: two columns are called {repeated[0]!r}.")
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(first_row, first_row + len(frame)))
    return Table(label, frame.loc[:, names != ""])


def _look(ids: pd.Series) -> pd.Series:
    """Without the differences that no one can see: composed accents, kinds of space, padding."""
    return ids.str.normalize("NFC").str.replace("\u00a0", " ").str.strip(" \0")


def _assemble(parts: pd.DataFrame, *order: str) -> pd.Series:
    named = parts.set_axis(order, axis=1)
    written = named["year"] + "-" + named["month"] + "-" + named["day"]
    return pd.to_datetime(written, format="%Y-%m-%d", errors="coerce")
