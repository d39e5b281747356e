"""The result of a SQL query."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pandas as pd

from forecasting.data.limits import check_limit
from forecasting.data.reading.table import Table
from forecasting.data.sources.address import PASSWORD, VARIABLE, expand, scheme, scrub, shown
from forecasting.errors import InputError

DIALECTS = ("sqlite", "postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle")
SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
ROWS_AT_ONCE = 100_000
# A source is only ever read. Elsewhere the transaction is rolled back.
READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


def is_database(address: str) -> bool:
    address = expand(address)
    return (scheme(address) or "").partition("+")[0] in DIALECTS or address.lower().endswith(SQLITE_SUFFIXES)


def read_query(address: str, query: str | None) -> Table:
    import sqlalchemy  # slow to import, and seldom needed

    label = shown(address)
    if not query:
        raise InputError(f'{label}: a database needs a query, such as --query "SELECT day, sku, qty FROM sales".')
    try:
        url = sqlalchemy.make_url(_url(address))
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
            raise FileNotFoundError("there is no such file")
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            if read_only := READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(read_only)
            result = connection.execution_options(no_parameters=True, stream_results=True).exec_driver_sql(query)
            names, parts = list(result.keys()), []
            for rows in result.partitions(ROWS_AT_ONCE):
                parts.append(_frame(rows, names))
                check_limit(label, "rows", len(parts) * ROWS_AT_ONCE)
    except InputError:
        raise
    except (sqlalchemy.exc.SQLAlchemyError, ImportError, OSError, ValueError) as error:
        cause = scrub(str(getattr(error, "orig", None) or error), address, query)
        raise InputError(f"{label}: the query cannot be run: {cause}") from None
    return Table.of_frame(label, pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names))


def _frame(rows: Sequence[Any], names: list[str]) -> pd.DataFrame:
    """A NULL must not turn a column of long whole ids into floats."""
    frame = pd.DataFrame(list(map(tuple, rows)), dtype=object)
    whole = {at: cells if cells.hasnans else cells.infer_objects() for at, cells in frame.items()}
    return pd.DataFrame(whole).set_axis(names, axis=1)


def _url(address: str) -> str:
    if scheme(expand(address)) is None:
        return f"sqlite:///{Path(expand(address)).expanduser()}"
    if VARIABLE.fullmatch(address):
        address = expand(address)
    # A password is escaped here, so that no part of it can be taken for the host.
    escaped = PASSWORD.sub(lambda match: match[1] + quote(expand(unquote(match[2])), safe=""), address)
    return expand(escaped).replace("postgres://", "postgresql://", 1)
