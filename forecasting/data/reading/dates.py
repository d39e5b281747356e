"""Dates as people write them."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from forecasting.data.reading import names
from forecasting.data.reading.names import WEEKS, has_word

# Each is replaced by its group: a year that follows the time, or the last digit before it.
TIMES = (r"(?i)[ T_,]+(?:at |um )?\d\d?:\d\d.*?( \d{4})?$", r"(?i)(\d) \d\d?\.\d\d(?:\.\d+){0,2}(?: ?[ap]m)?$")
MONTH_NAMES = (
    "january januar jänner gennaio janvier enero",
    "february februar février fevrier febrero",
    "march märz maerz mrz mars marzo maart mrt",
    "april avril abril",
    "may mai mayo mei maggio maio",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août aout agosto",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre",
    "december dezember décembre decembre diciembre",
)
MONTHS = {
    name[:letters]: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for letters in (3, 4, len(name))
    if name[:letters] != "jui"
}
FILLERS = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|(?<=\d)(?:st|nd|rd|th)\b|\bde\b|\b(?:\w+tag|mittwoch)\b"
)
PARTS = re.compile(r"[0-9]+|[^\W\d_年月日]+|[^\s,./_'年月日-]")
SPREADSHEET_DAYS = range(20_000, 80_000)  # 1954 to 2119
SPREADSHEET_EPOCH = date(1899, 12, 30)

Readings = tuple[date | None, date | None, date | None]  # day first, month first, year first


@dataclass(frozen=True)
class Dates:
    """For each text."""

    days: np.ndarray  # NaT where it is no date
    unclear: np.ndarray  # whether it could be day first or month first
    contrary: np.ndarray  # whether it is a date only when read the other way round
    dayfirst: bool | None  # None if no date depends on it


def is_date(text: str) -> bool:
    for time in TIMES if len(text) < 60 else ():
        text = re.sub(time, r"\1", text)
    return len(text) < 60 and any(_readings(text, False, False))


def parse_dates(
    texts: list[str], title: str, dayfirst: bool | None, earlier: bool | None = None, on_calendar: bool = True
) -> Dates:
    """The distinct texts of a column, with no time of day.

    Their order of day and month is `dayfirst`, else what the values show, else the `earlier` one of the same
    export, else the only one that gives a regular calendar.
    """
    serial_ok = all(re.fullmatch(r"\d{5}(\.\d+)?", text) or not re.search(r"\d", text) for text in texts)
    readings = [_readings(text, has_word(title, WEEKS), serial_ok) for text in texts]
    by_day, by_month, by_year = np.array(readings, "datetime64[D]").reshape(-1, 3).T
    differ = by_day.view(np.int64) != by_month.view(np.int64)
    nothing = np.zeros(len(texts), bool)
    if not differ.any():
        return Dates(by_day, nothing, nothing, None)

    days_read, months_read = (~np.isnat(by_day)).sum(), (~np.isnat(by_month)).sum()
    regular_by_day, regular_by_month, regular_by_year = (
        on_calendar and (~np.isnat(days)).sum() >= max(days_read, months_read) and _is_regular(days)
        for days in (by_day, by_month, by_year)
    )
    if dayfirst is None and regular_by_year and not (regular_by_day or regular_by_month):
        return Dates(by_year, nothing, nothing, None)
    if dayfirst is None and days_read != months_read:
        dayfirst = bool(days_read > months_read)
    if dayfirst is None:
        dayfirst = earlier
    if dayfirst is None and regular_by_day != regular_by_month:
        dayfirst = regular_by_day
    days, other = (by_month, by_day) if dayfirst is False else (by_day, by_month)
    contrary = np.isnat(days) & ~np.isnat(other)
    return Dates(days, differ & (dayfirst is None) & ~contrary.any(), contrary, dayfirst)


def written_unit(texts: list[str], title: str) -> str | None:
    """Week or month, if the heading or the spelling of the dates says that they are."""
    if has_word(title, WEEKS) or all(re.search(r"(?i)\d-?w\d", text) for text in texts):
        return "week"
    has_no_day = all(len(PARTS.findall(text.lower())) == 2 and not text[:5].isdecimal() for text in texts)
    return "month" if has_no_day or has_word(title, names.MONTHS) else None


def half_converted(texts: list[str], days: np.ndarray) -> np.ndarray:
    """The texts that a spreadsheet left alone, where it turned all the others into dates the wrong way round."""
    converted = np.array([bool(re.match(r"\d{4}-", text)) for text in texts], bool)
    left = ~converted & ~np.isnat(days)
    months = days.astype("datetime64[M]")
    early = (days - months).astype(np.int64) < 12
    is_split = len(np.unique(months[converted])) > 2 and early[converted].all() and not early[left].any()
    return left & is_split & (left.sum() > 2)


@lru_cache(maxsize=2**14)
def _readings(text: str, in_weeks: bool, serial_ok: bool) -> Readings:
    if serial_ok and text[:5].isdecimal() and int(text[:5]) in SPREADSHEET_DAYS:
        return (SPREADSHEET_EPOCH + timedelta(int(text[:5])),) * 3
    parts = PARTS.findall(FILLERS.sub(" ", text.lower()))
    # A digit for the length of each number, and m for a month's name: 2 Jan 2024 is 1m4.
    shape = "".join(str(min(len(part), 9)) if part.isdecimal() else "m" if part in MONTHS else part for part in parts)
    numbers = [MONTHS.get(part) or int(part) for part in parts if part in MONTHS or part.isdecimal()]
    if re.fullmatch("[12][12][24]", shape):
        first, second, third = numbers
        year = third if shape[2] == "4" else _century(third)
        year_first = _date(_century(first), second, third) if shape == "222" else None
        return _date(year, second, first), _date(year, first, second), year_first
    return (_plain_date(shape, numbers, in_weeks),) * 3


def _plain_date(shape: str, numbers: list[int], in_weeks: bool) -> date | None:
    if shape == "8":
        year = numbers[0] // 10_000
        return _date(year, numbers[0] // 100 % 100, numbers[0] % 100) if 1900 <= year < 2100 else None
    if shape == "6":
        shape, numbers = "42", list(divmod(numbers[0], 100))
    shape = shape.replace("1", "2")
    if shape == "24" and in_weeks:
        shape, numbers = "42", numbers[::-1]
    if shape == "4w2" or (shape == "42" and in_weeks):
        try:
            return date.fromisocalendar(numbers[0], numbers[1], 1)
        except ValueError:
            return None
    order = {"422": "ymd", "4m2": "ymd", "2m4": "dmy", "2m2": "dmy", "m24": "mdy", "m22": "mdy"}
    order |= {"42": "ym", "4m": "ym", "24": "my", "m4": "my", "m2": "my"}
    if shape not in order:
        return None
    given = dict(zip(order[shape], numbers, strict=True))
    year = given["y"] if "4" in shape else _century(given["y"])
    # Jan-31 is a day with no year, and 5.2083 is a number.
    if "d" not in given and not 1900 <= year <= (2099 if "4" in shape else date.today().year + 1):
        return None
    return _date(year, given["m"], given.get("d", 1))


def _century(year: int) -> int:
    return year + (1900 if year >= 69 else 2000)


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _is_regular(days: np.ndarray) -> bool:
    """Daily, weekly or monthly, with a few periods missing at most."""
    days = np.unique(days[~np.isnat(days)])
    if len(days) < 3:
        return False
    gaps, months = np.diff(days).astype(np.int64), days.astype("datetime64[M]")
    same_day = len(np.unique(days - months)) == 1 or ((days + 1).astype("datetime64[M]") > months).all()
    longest = 4 * (31 if same_day else 7 if not (gaps % 7).any() else 1)
    return bool(np.quantile(gaps, 0.98, method="higher") <= longest)
