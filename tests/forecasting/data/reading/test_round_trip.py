"""Random panels, written in every layout and spelling, read back equal."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import forecasting
from tests.support import rows_of

IDS = ["000123", "123", "NA", "4006381333931", "Café crème", 'Pie, 5" wide', "a;b", "=1+1", "x_y"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d", "%Y-%m-%dT23:30:00+09:00"]
NUMBERS = [("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]  # thousands, decimals
FORMATS = [".csv", ".tsv", ".csv.gz", ".csv.zip", ".xlsx", ".parquet", "folder"]


def random_panel(rng):
    """Dates by items, NaN before launch. Some dates are missing, and the first item sells on all others."""
    ids = rng.choice(IDS, rng.integers(2, len(IDS)), replace=False)
    dates = pd.date_range("2020-01-01", periods=rng.integers(30, 60), freq=rng.choice(["D", "W-FRI", "MS", "ME"]))
    dates = dates.delete(rng.choice(np.arange(2, 25), 2))
    values = rng.integers(1, 20_000, (len(dates), len(ids))) / rng.choice([1, 4])
    values[:, 1:][rng.random(values[:, 1:].shape) < 0.3] = 0
    for column, launch in enumerate(rng.integers(0, 20, len(ids) - 1), 1):
        values[:launch, column], values[launch, column] = np.nan, 7
    return pd.DataFrame(values, dates, ids)


def laid_out(panel, layout, rng):
    if layout == "products as columns":
        return [["Date", *panel.columns], *([date, *row] for date, row in panel.iterrows())]
    if layout == "dates as columns":
        return [["SKU", *panel.index], *([item, *column] for item, column in panel.items())]
    rows = [[date, item, sold] for (date, item), sold in panel.stack().dropna().items()]
    if layout == "transaction lines":
        rows = [[date, item, part] for date, item, sold in rows if sold for part in (sold - 1, 1, 1, 1, -2)]
    return [["date", "Product", "QTY"], *rows]


def spelt(rows, rng):
    pattern, (thousands, decimals), sign = (
        rng.choice(DATES),
        NUMBERS[rng.integers(len(NUMBERS))],
        rng.choice(["", " €"]),
    )
    sign = sign if rows[0][-1] == "QTY" else ""

    def cell(value):
        if isinstance(value, float):
            text = f"{value:,.2f}".translate({ord(","): thousands, ord("."): decimals}) + sign
            return "" if np.isnan(value) else text
        return value.strftime(pattern) if isinstance(value, pd.Timestamp) else str(value)

    return [list(map(cell, row)) for row in rows]


def with_asides(rows, rng):
    header, *body = rows
    if rng.random() < 0.5:
        body.insert(rng.integers(len(body)), [])
    if rng.random() < 0.5:
        body.append(["Total", *[""] * (len(header) - 1)])
    return [*[["Sales report"], []][: rng.integers(3)], header, *body]


def as_csv(rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def save(path, rows, rng):
    if path.suffix == ".parquet":
        return pd.DataFrame(rows[1:], columns=list(map(str, rows[0]))).to_parquet(path)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in with_asides(rows, rng):
            book.active.append([None if cell != cell else cell for cell in row])
        for cell in (cell for row in book.active.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        return book.save(path)
    dialect = (
        "\t" if path.suffix == ".tsv" else rng.choice(list(",;|")),
        rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    )
    header, *body = spelt(rows, rng)
    if not path.suffix:
        path.mkdir()
        for part in range(2):
            own = [row for row in body if sum(row[0].encode()) % 2 == part]
            (path / f"{part}.csv").write_bytes(as_csv([header, *own], *dialect))
        return None
    content = as_csv(with_asides([header, *body], rng), *dialect)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            return archive.writestr("export.csv", content)
    return path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("layout", ["long", "transaction lines", "products as columns", "dates as columns"])
def test_a_random_panel_reads_back_equal(tmp_path, layout, kind, seed):
    rng = np.random.default_rng([seed, FORMATS.index(kind), *layout.encode()])
    panel = random_panel(rng)
    header, *body = laid_out(panel, layout, rng)
    path = tmp_path / f"sales{kind.removeprefix('folder')}"
    save(path, [header, *(body[at] for at in rng.permutation(len(body)))], rng)

    sales = forecasting.inspect(path)
    expected = [(item, str(date.date()), sold) for (date, item), sold in panel.stack().dropna().items()]
    assert sorted(rows_of(sales)) == sorted(expected)
    assert f"Layout: {layout}," in sales.summary[1]
