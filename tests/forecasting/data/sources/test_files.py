import gzip
import re
import resource
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from tests.support import poisson_table, rows_of

TABLE = poisson_table(3, 20)
EXPECTED = rows_of(forecasting.inspect(TABLE))


@pytest.fixture
def folder(tmp_path):
    """A file a day. Each one's dates could be read either way, and only all of them show which."""
    folder = tmp_path / "sales"
    (folder / "older").mkdir(parents=True)
    for day, rows in TABLE.groupby("ds"):
        rows.to_csv(folder / ("older" if day.day < 5 else "") / f"{day:%d}.csv", index=False, date_format="%d/%m/%Y")
    return folder


def test_a_folder_is_one_source_and_what_is_passed_over_is_named(folder):
    for name in (".DS_Store", "~$open.xlsx", "scan.pdf", "closed.csv"):
        (folder / name).write_text("" if name == "closed.csv" else "x")
    sales = forecasting.inspect(folder)
    assert rows_of(sales) == EXPECTED
    assert "scan.pdf" in sales.notes[1] and "closed.csv" in sales.notes[0] and len(sales.notes) == 2


def test_a_pattern_picks_files(folder):
    assert forecasting.inspect(f"{folder}/1*.csv").panel.length == 10
    with pytest.raises(InputError, match="there is no such file"):
        forecasting.inspect(f"{folder}/9*.csv")


def test_a_fault_in_a_folder_names_its_file(folder):
    (folder / "07.csv").write_text("unique_id,ds,y\ns00,07/01/2023,1\ns01,07/01/2023,many\n")
    with pytest.raises(InputError, match=r"sales/07\.csv, row 3, column 'y': 'many'"):
        forecasting.inspect(folder)


@pytest.mark.parametrize("name", ["copy.csv", "copy.parquet"])
def test_files_that_overlap_are_refused_by_name(folder, name):
    TABLE[5:6].to_parquet(folder / name) if "parquet" in name else TABLE[5:6].to_csv(folder / name, index=False)
    with pytest.raises(InputError, match=rf"07\.csv and .*{name} both hold item 's00' on 2023-01-07"):
        forecasting.inspect(folder)


def test_a_file_of_another_kind_in_the_folder_is_not_counted_as_sales(folder):
    (folder / "visits.csv").write_text("time,item\n2023-02-01 10:00,s00\n")
    with pytest.raises(InputError, match=r"visits\.csv .* is not laid out like"):
        forecasting.inspect(folder)


def test_partitioned_parquet_and_an_archive_of_files_are_folders(tmp_path, folder):
    TABLE.to_parquet(tmp_path / "parts", partition_cols=["unique_id"])
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in folder.rglob("*.csv"):
            archive.write(path, path.name)
        archive.writestr("__MACOSX/._07.csv", b"\0")
    assert (
        rows_of(forecasting.inspect(tmp_path / "parts"))
        == rows_of(forecasting.inspect(tmp_path / "all.zip"))
        == EXPECTED
    )


def test_a_sheet_is_chosen_and_never_guessed(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Exported by the till"]}).to_excel(book, sheet_name="Notes", index=False)
        TABLE[:5].to_excel(book, sheet_name="Old", index=False)
        TABLE.to_excel(book, sheet_name="Sales", index=False, startrow=3, startcol=2)
    with pytest.raises(InputError, match=r"'Old', 'Sales' all hold a table. Choose one with --sheet"):
        forecasting.inspect(path)
    with pytest.raises(InputError, match="there is no sheet 'New'"):
        forecasting.inspect(path, sheet="New")
    assert (
        rows_of(forecasting.inspect(path, sheet="sales")) == rows_of(forecasting.inspect(f"{path}#Sales")) == EXPECTED
    )


def test_a_workbooks_number_cells_keep_their_value_and_its_error_cells_are_refused(tmp_path):
    def read(*cells):
        book = openpyxl.Workbook()
        for row in [("date", "qty"), *zip(pd.date_range("2024-01-01", periods=len(cells)), cells, strict=True)]:
            book.active.append(row)
        book.save(tmp_path / "book.xlsx")
        return forecasting.inspect(tmp_path / "book.xlsx").panel.y[0].tolist()

    assert read(1.125, "2,5", 3) == [1.125, 2.5, 3]
    with pytest.raises(InputError, match="--decimal-mark"):
        read("1.250", 950)
    with pytest.raises(InputError, match="row 3, column 'qty': '#REF!'"):
        read(1, "#REF!", 3)


@pytest.mark.parametrize("name", ["sales.parquet", "sales.xlsx", "sales.xls", "sales.zip", "sales.csv.gz"])
def test_a_damaged_file_is_bad_input(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(TABLE.to_csv().encode())[:-30])
    with pytest.raises(InputError, match=f"{name}: the file cannot be read"):
        forecasting.inspect(tmp_path / name)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def test_a_url_is_read_and_spoken_of_without_its_secrets(tmp_path):
    TABLE.to_csv(tmp_path / "sales.csv.gz", index=False)
    with fsspec.open("memory://exports/a.parquet", "wb") as file:
        TABLE.to_parquet(file)
    assert rows_of(forecasting.inspect("memory://exports")) == EXPECTED
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/sales.csv.gz?token=hunter3"
        try:
            sales = forecasting.inspect(url)
            with pytest.raises(InputError, match="no such file") as refusal:
                forecasting.inspect(url.replace("sales", "other"))
        finally:
            server.shutdown()
    assert rows_of(sales) == EXPECTED
    assert "hunter" not in str(refusal.value) + str(sales.summary)


def too_long_unpacked(path):
    path.write_bytes(gzip.compress(b"date,sku,qty\n") + gzip.compress(b"2024-01-01,a,1\n" * 2**21) * 150)


def too_long(path):
    with path.open("wb") as file:
        file.truncate(5 * 2**30)


def too_many_cells(path):
    days = pd.date_range("1970-01-01", periods=20_000).repeat(3)
    pd.DataFrame({"date": days, "sku": np.arange(60_000), "qty": 1}).to_csv(path, index=False)


def far_off_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("name", "write", "limit"),
    [
        ("a.csv.gz", too_long_unpacked, "bytes unpacked"),
        ("a.csv", too_long, "bytes unpacked"),
        ("a.csv", too_many_cells, "series x periods"),
        ("a.xlsx", far_off_cell, "cells in a sheet"),
    ],
)
def test_past_a_limit_the_refusal_needs_little_memory(tmp_path, name, write, limit):
    write(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-c", "from flows.cli import main; main()", "inspect", tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and re.search(f"over the limit of [0-9,]+ {limit}", done.stderr), done.stderr
