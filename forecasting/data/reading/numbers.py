"""Numbers as people write them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
NO_VALUE = ("", "na", "nan", "null")  # as programs write it
MISSING = (*NO_VALUE, "n/a")
DASHES = ("-", "\u2013", "\u2014")
CURRENCY = r"(?:[a-z]{0,2}[$€£¥₫₹₩₽₺₪฿₱₴₦¢]|eur|usd|gbp|chf|vnd|aud|cad|jpy|inr|pln|sek|nok|dkk|czk|kr\.?|zł|kč|đ)"
GROUPING = "[ '\u2019\u00a0\u202f\u2009]"
DECIMAL_POINT = r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"
DECIMAL_COMMA = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"
NUMBER = re.compile(
    rf"[-+(\u2212]?{CURRENCY}?\s*-?\d(?:[\d.,]|{GROUPING})*(?:e[-+]?\d+)?\s*{CURRENCY}?[-)]?|[.,]\d+", re.I
)


@dataclass(frozen=True)
class Numbers:
    """For each text."""

    values: np.ndarray  # NaN where blank or unread
    unread: np.ndarray
    contrary: np.ndarray  # whether it is unread only for its decimal mark
    unclear: np.ndarray  # whether its mark is for thousands or decimals


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text))


def format_units(units: float) -> str:
    return f"{units:,.2f}".rstrip("0").rstrip(".")


def has_currency(text: str) -> bool:
    return is_number(text) and bool(re.search(CURRENCY, text, re.IGNORECASE))


def parse_numbers(
    texts: pd.Series, mark: str | None, usual_mark: str | None, flags_ok: bool, missing: tuple[str, ...]
) -> Numbers:
    """The distinct texts of one column. The decimal mark is `mark`, else what they show, else `usual_mark`."""
    texts = texts.str.lower().str.replace("\u2212", "-").str.replace(rf"[\s\xa0]*{CURRENCY}[\s\xa0]*", "", regex=True)
    for _ in range(2):  # neighbouring groups share a digit
        texts = texts.str.replace(rf"(\d){GROUPING}(\d{{3}})", r"\1\2", regex=True)
    texts = texts.str.replace(r"^\((\d.*)\)$", r"-\1", regex=True).str.replace(r"^(\d.*\d|\d)-$", r"-\1", regex=True)

    point, comma = texts.str.fullmatch(DECIMAL_POINT), texts.str.fullmatch(DECIMAL_COMMA)
    only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
    mark = mark or ("," if only_comma > only_point else "." if only_point else usual_mark)
    unclear = point & comma & texts.str.contains("[.,]") & (mark is None)
    if mark == ",":
        plain = texts.where(~comma, texts.str.replace(".", "").str.replace(",", ".")).mask(point & ~comma)
    else:
        plain = texts.where(~point, texts.str.replace(",", ""))
    values = pd.to_numeric(plain, errors="coerce").astype(np.float64)
    if flags_ok:
        values = values.fillna(texts.map(FLAGS))
    # Accountants write a zero as a dash. Beside real zeros it means that there is no figure.
    dashes = texts.isin(DASHES)
    if not (values == 0).any():
        values = values.mask(dashes, 0)
    unread = values.isna() & ~texts.isin(missing) & ~dashes
    contrary = unread & (point | comma) & texts.str.contains(r"\d")
    return Numbers(values.to_numpy(), unread.to_numpy(), contrary.to_numpy(), unclear.to_numpy())
