"""A data set's name where none is given. It must neither join two sources nor split one that comes in dated files."""

import hashlib
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from forecasting.data.reading.dates import MONTHS
from forecasting.data.settings import IngestSettings
from forecasting.data.sources.address import expand, query_digest, redact, scheme, shown
from forecasting.data.sources.database import SQLITE_SUFFIXES
from forecasting.data.sources.files import NAMED_SHEET, SUFFIXES
from forecasting.errors import InputError

DEMO = "demo"
MONTH = "|".join(MONTHS)
WEEKDAY = "(mon|tues|wednes|thurs|fri|satur|sun)day"
DATE_IN_NAME = re.compile(
    r"(?<!\d)((19|20)\d\d[-_.]?[wq]?[0-5]\d([-_.]?[0-3]\d)?([t_-]?\d{4,9})?|(19|20)\d\d([-_.]\d\d?){1,2}"
    r"|\d\d?[-_.]\d\d?[-_.](20)?\d\d|[0-3]\d[0-3]\d20\d\d|[01]\d[-_.]20\d\d|1\d{9}(\d{3})?)(?!\d)"
    rf"|(?<![a-z])(({MONTH})[-_. ]?\d\d|\d\d?[-_. ]?({MONTH}|{WEEKDAY})(?![a-z])|{WEEKDAY})",
    re.IGNORECASE,
)
YEAR_SPAN = re.compile(r"(?<!\d)(19|20)\d\d[-_](19|20)\d\d(?!\d)")
# What tells one instalment of an export from the next.
INSTALMENT = re.compile(
    r"(?<!\d)((19|20)\d\d|[0-3]\d[-_.]?[0-3]\d(\d\d)?)(?!\d)"
    rf"|(?<![a-z])({MONTH}|(q|k?w|wk|week|day|part|v)_?\d+|copy|new|old|final)(?![a-z])",
    re.IGNORECASE,
)
COPY_MARK = re.compile(r"\(\d+\)| \d$")


def default_name(settings: IngestSettings, others: list[str]) -> str:
    """`others` are the names that are taken."""
    if settings.tickers:
        tickers = sorted(settings.tickers)
        more = f"_and_{len(tickers) - 3}_more_{_digest(','.join(tickers))}"
        return _as_name("_".join(tickers) if len(tickers) <= 5 else "_".join(tickers[:3]) + more)
    if (source := settings.source) is None:
        return DEMO
    stem = _stem(source)
    if DATE_IN_NAME.search(YEAR_SPAN.sub("", stem)):
        raise InputError(f"{shown(source)}: its name holds a date, so it cannot name a data set. Pass --name.")
    name = _as_name(stem)
    family = _family(COPY_MARK.sub("", stem))
    if name not in others and (alike := [other for other in others if _family(other) == family]):
        raise InputError(
            f"{shown(source)}: this may be more of the data set {alike[0]!r}. Pass --name {alike[0]} if it is, or "
            f"--name {name} if it is not."
        )
    return name


def identity(settings: IngestSettings) -> str | None:
    """What a default name stands for."""
    if settings.tickers:
        return f"Yahoo Finance: {','.join(sorted(settings.tickers))}"
    if settings.source is None:
        return None
    address = expand(settings.source)
    source = settings.source if scheme(settings.source) else address
    where = url_identity(source) if scheme(address) else str(Path(address).expanduser().absolute())
    if settings.query:
        return f"{where}, query {_digest(' '.join(redact(settings.query).split()))}"
    return f"{where}#{settings.sheet}" if settings.sheet else where


def url_identity(url: str) -> str:
    digest = query_digest(url)
    return redact(url) + (f" ({digest})" if digest else "")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _stem(source: str) -> str:
    address = shown(source)
    if named := NAMED_SHEET.fullmatch(address):
        address = named[1]
    if scheme(address):
        path = PurePosixPath(unquote(address.partition("?")[0].rpartition("@")[2]))
    else:
        path = PurePosixPath(Path(address).expanduser().absolute())
    for part in reversed(path.parts):
        while part.lower().endswith((*SUFFIXES, *SQLITE_SUFFIXES)):
            part = part.rpartition(".")[0]
        # A pattern's own letters name it, if it has any; else its folder does.
        if not re.search(r"[*?]", part) or re.search(r"[^\W\d_]", part := re.sub(r"\[.*?]|[*?]", "", part)):
            return part
    return ""


def _as_name(stem: str) -> str:
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:100] or "sales"


def _family(name: str) -> str:
    return re.sub(r"[\W_]+", "", INSTALMENT.sub("", _as_name(name))).casefold()
