"""Tables on disk, as programs and spreadsheets read them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

FORMULA_START = r"^([=+\-@\t\r])"


def write_tables(folder: Path, **tables: pd.DataFrame) -> None:
    """Each as Parquet and as CSV."""
    for stem, table in tables.items():
        table.to_parquet(folder / f"{stem}.parquet", index=False)
        write_csv(table, folder / f"{stem}.csv")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    heading, columns = _inert(table.columns.to_series()), []
    plain_ascii = heading.str.isascii().all()
    for _, values in table.items():
        if pd.api.types.is_datetime64_dtype(values):
            columns.append(pa.array(values).cast(pa.date32()))
        elif pd.api.types.is_numeric_dtype(values):
            columns.append(pa.array(values))
        else:
            columns.append(pa.array(texts := _inert(values)))
            plain_ascii &= texts.str.isascii().all()
    with path.open("wb") as file:
        # Excel needs the byte-order mark to show other scripts, but some programs trip over it.
        file.write(pd.DataFrame(columns=heading).to_csv(index=False).encode("ascii" if plain_ascii else "utf-8-sig"))
        pyarrow.csv.write_csv(pa.table(columns, heading.tolist()), file, pyarrow.csv.WriteOptions(include_header=False))


def _inert(texts: pd.Series) -> pd.Series:
    """The apostrophe keeps a spreadsheet from running a name as a formula."""
    return texts.astype(str).fillna("").str.replace(FORMULA_START, r"'\1", regex=True)
