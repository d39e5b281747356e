"""Refusing to guess at a column, with the flag that settles it, ready to paste."""

import csv
import io
import shlex
from typing import NoReturn

from forecasting.data.reading.table import Table
from forecasting.errors import InputError

MOST_LISTED = 16


def ask_for(table: Table, cause: str, flag: str, columns: list[str], more: str = "") -> NoReturn:
    raise InputError(f"{table.label}: {cause}. Settle it with {flag_for(table, flag, columns)}{more}")


def flag_for(table: Table, flag: str, columns: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(table.title, columns))
    return f"{flag} {shlex.quote(table.title(columns[0]) if flag == '--date-column' else line.getvalue())}"


def either(table: Table, columns: list[str]) -> str:
    if not 1 < len(columns) <= MOST_LISTED:
        return table.listed(columns)
    return f"{table.listed(columns[:-1])} or {table.listed(columns[-1:])}"
