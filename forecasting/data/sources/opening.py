"""The one way in for every table that a user gives."""

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from forecasting.data.reading.table import Table, join_tables
from forecasting.data.settings import ReadSettings
from forecasting.data.sources.database import is_database, read_query
from forecasting.data.sources.files import read_files
from forecasting.errors import InputError

Source: TypeAlias = Path | str | pd.DataFrame


def open_tables(source: Source, role: str, settings: ReadSettings) -> list[Table]:
    """One table for each set of files that have the same columns. Messages call a DataFrame by its `role`."""
    if isinstance(source, pd.DataFrame):
        tables = [Table.of_frame(f"the {role} table", source)]
    elif settings.query or is_database(str(source)):
        tables = [read_query(str(source), settings.query)]
    else:
        tables = read_files(str(source), settings.sheet, settings.encoding)
    alike: dict[object, list[Table]] = {}
    for table in tables:
        alike.setdefault(
            (table.separator, *table.titles.values(), *table.above.values(), *table.frame.dtypes), []
        ).append(table)
    return [
        replace(join_tables(group), dayfirst=settings.dayfirst, decimal_mark=settings.decimal_mark)
        for group in alike.values()
    ]


def open_table(source: Source, role: str, settings: ReadSettings | None = None) -> Table:
    """A table that comes with the sales, and shares only their spelling."""
    first, *others = open_tables(source, role, (settings or ReadSettings()).spelling())
    if others:
        raise InputError(f"{others[0].label}: its columns are not those of {first.label}.")
    return first
