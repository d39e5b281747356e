import numpy as np
import pandas as pd
import pytest

from forecasting.data.tables import read_table
from forecasting.errors import InputError

CLEAN = "unique_id,ds,y\n007,2024-01-13,1234.5\nNA,2024-01-02,2\n"


def read(tmp_path, content):
    path = tmp_path / "sales.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, "sales")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("\nNA", "\n\n,,\n  \nNA") + "\n\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("1234.5", "1\u00a0234,5"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("unique_id,ds,y", '"Unique ID","DS","Y"'),
        CLEAN.replace("2024-01-13", "13/01/2024").replace("2024-01-02", "02/01/2024"),
        CLEAN.replace("2024-01-13", "1/13/2024").replace("2024-01-02", "1/2/2024"),
        CLEAN.replace("2024-01-13", "2024-01-13T23:30:00-08:00").replace("2024-01-02", "20240102"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    table = read(tmp_path, content)
    assert list(table.ids()) == ["007", "NA"]
    assert table.days("ds").astype(str).tolist() == ["2024-01-13", "2024-01-02"]
    assert table.numbers("y").tolist() == [1234.5, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN.replace("007", "café").encode("cp1252"), "not UTF-8"),
        (CLEAN.replace(",2\n", ",two\n"), "row 3, column 'y': 'two' is not a plain number"),
        ("\n" + CLEAN.replace("\nNA", "\n\nNA").replace(",2\n", ",two\n"), "row 5, column 'y'"),
        (CLEAN.replace("\nNA", "\n \nNA").replace(",2\n", ",two\n"), "row 4, column 'y'"),
        (CLEAN.replace(",2\n", ",inf\n"), "row 3, column 'y': 'inf' is too large"),
        (CLEAN.replace(",2\n", ",2,9\n"), "row 3: there are 4 cells"),
        (CLEAN.replace("2024-01-13", "2024-02-30"), "row 2, column 'ds': '2024-02-30' is not a date"),
        (CLEAN.replace("2024-01-13", "03/01/2024"), "pass --dayfirst"),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234"), "could hold thousands or decimals"),
        (CLEAN.replace("2024-01-13", "45432"), "'45432' is not a date"),
        (CLEAN.replace("007", ""), "row 2, column 'unique_id': an empty cell"),
        (CLEAN.replace("ds,y", "y,Y"), "two columns are called 'y'"),
    ],
)
def test_a_refusal_names_the_file_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"sales.csv.*{message}"):
        table = read(tmp_path, content)
        table.ids(), table.days("ds"), table.numbers("y")


def test_ids_that_look_the_same_are_one_item(tmp_path):
    table = read(tmp_path, "unique_id,y\nCafé noir,1\nCafe\u0301 noir,1\nCafé\u00a0noir,1\nCafe noir,1\n")
    assert table.ids().codes.tolist() == [1, 1, 1, 0]
    assert table.series_in(np.array(["Tea", "Café noir"])).tolist() == [1, 1, 1, -1]


def test_dayfirst_settles_ambiguous_dates(tmp_path):
    table = read(tmp_path, "ds,y\n03/01/2024,1\n")
    assert table.days("ds", dayfirst=True)[0] == np.datetime64("2024-01-03")
    assert table.days("ds", dayfirst=False)[0] == np.datetime64("2024-03-01")


def test_a_timestamp_belongs_to_its_own_local_day():
    frame = pd.DataFrame({"ds": pd.to_datetime(["2024-01-02 00:30"]).tz_localize("Asia/Tokyo")})
    assert read_table(frame, "sales").days("ds")[0] == np.datetime64("2024-01-02")


def test_a_damaged_parquet_file_is_bad_input(tmp_path):
    (tmp_path / "sales.parquet").write_text(CLEAN)
    with pytest.raises(InputError, match=r"sales\.parquet: the file cannot be read"):
        read_table(tmp_path / "sales.parquet", "sales")
