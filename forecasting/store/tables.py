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
    columns, plain_ascii = {}, True
    for name, values in table.items():
        if pd.api.types.is_datetime64_dtype(values):
            columns[name] = pa.array(values).cast(pa.date32())
        elif pd.api.types.is_numeric_dtype(values):
            columns[name] = pa.array(values)
        else:
            # The apostrophe keeps a spreadsheet from running a name as a formula.
            texts = values.astype(str).fillna("").str.replace(FORMULA_START, r"'\1", regex=True)
            columns[name] = pa.array(texts)
            plain_ascii &= bool(texts.str.isascii().all())
    with path.open("wb") as file:
        # Excel needs the byte-order mark to show other scripts, but some programs trip over it.
        file.write((",".join(columns) + "\n").encode("ascii" if plain_ascii else "utf-8-sig"))
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))
