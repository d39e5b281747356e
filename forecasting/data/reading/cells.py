"""A column of any type as its distinct texts."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.reading.dates import TIMES

TEN_LETTER_DATE = r"(\d{4}-\d\d-\d\d|\d\d[./-]\d\d[./-]\d{4})[ T]?|\D*"
SPACES = " \t\r\n\0\u00a0\u200b\ufeff"


@dataclass(frozen=True)
class Coded:
    codes: np.ndarray  # each row's place among the texts
    texts: pd.Series

    def select(self, keep: np.ndarray) -> "Coded":
        codes = self.codes[keep]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        return Coded((np.cumsum(used) - 1)[codes], self.texts[used].reset_index(drop=True))


def narrowed(places: np.ndarray, count: int) -> np.ndarray:
    """Places among so many, in few bytes each."""
    return places.astype(np.int16 if count < 2**15 else np.int32, copy=False)


def as_text(cell: Any) -> str:
    """As a spreadsheet shows it. A code that was stored as a float is a whole number again."""
    if type(cell) is str:
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    if isinstance(cell, Decimal):
        return "" if cell.is_nan() else f"{cell.normalize():f}"
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return ""
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)


def are_numbers(cells: pd.Series) -> np.ndarray:
    """Which cells a database, workbook or data frame gave as numbers, and not as text."""
    if cells.dtype != object:
        return np.full(len(cells), pd.api.types.is_numeric_dtype(cells))
    kinds = {kind for kind in set(map(type, cells)) if issubclass(kind, Real | Decimal) and kind is not bool}
    return np.array([type(cell) in kinds for cell in cells], bool)


def code_texts(cells: pd.Series) -> Coded:
    # Objects may be lists, which have no hash, or True, which equals 1.
    codes, distinct = pd.factorize(cells.map(as_text) if cells.dtype == object else cells)
    is_text = isinstance(distinct.dtype, pd.StringDtype)
    texts = pd.Series(distinct if is_text else list(map(as_text, distinct)), dtype=str).str.strip(SPACES)
    # Exports guard text from spreadsheets as ="007" or '=1+1, and a quote after a space is not taken for one.
    if texts.str.contains("[\"']").any():
        texts = texts.str.replace(r'^=?"([^"]*)"$', r"\1", regex=True).str.replace(r"^'([=+@-])", r"\1", regex=True)
    if len(codes) and codes.min() < 0:
        codes, texts = np.where(codes < 0, len(texts), codes), pd.Series([*texts, ""], dtype=str)
    return Coded(narrowed(codes, len(texts)), texts)


def code_dates(cells: pd.Series) -> Coded:
    if pd.api.types.is_datetime64_any_dtype(cells):
        codes, days = pd.factorize(cells.dt.tz_localize(None).to_numpy().astype("datetime64[D]").view(np.int64))
        texts = pd.Series(days.view("datetime64[D]").astype(str), dtype=str).replace("NaT", "")
        return Coded(narrowed(codes, len(days)), texts)
    coded = None
    if isinstance(cells.dtype, pd.StringDtype) and cells.iloc[:20].str.contains(":").any():
        # Timestamps are nearly all different, and far quicker to hash without their time.
        coded = code_texts(cells.str.slice(0, 11))
        if coded.texts.str.fullmatch(TEN_LETTER_DATE).all():
            coded = Coded(coded.codes, coded.texts.str.replace(r"(\d)T$", r"\1", regex=True))
        else:
            coded = None
    coded = coded or code_texts(cells)
    texts = coded.texts
    for time in TIMES:
        texts = texts.str.replace(time, r"\1", regex=True)
    order, texts = pd.factorize(texts)
    return Coded(coded.codes if len(texts) == len(order) else order[coded.codes], pd.Series(texts, dtype=str))
