"""However a file was saved, it reads as the clean one does, or the refusal names the cause."""

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from tests.support import rows_of

CLEAN = "date,sku,qty\n2024-01-13,007,1234.5\n2024-01-13,NA,2\n2024-01-12,NA,3\n"
EXPECTED = [("007", "2024-01-13", 1234.5), ("NA", "2024-01-12", 3), ("NA", "2024-01-13", 2)]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "sales.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return forecasting.inspect(path, **settings)

    return read


def dated(thirteenth, twelfth):
    return CLEAN.replace("2024-01-13", thirteenth).replace("2024-01-12", twelfth)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("\n2024-01-12", "\n\n,,\n  \n2024-01-12") + "\n\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        "sep=;\n" + SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace("1234.5", "1.234,5"),
        SEMICOLONS.replace("1234.5", "1\u00a0234,5 €").encode("cp1252"),
        SEMICOLONS.replace("1234.5", "1'234.5"),
        CLEAN.replace("1234.5", '"£1,234.50"').encode("cp1252"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n").replace("qty,", "qty"),
        CLEAN.replace("qty", "qty,"),
        CLEAN.replace("007", '="007"'),
        CLEAN.replace("date,sku,qty", '"Date","SKU"," Qty "'),
        dated("13/01/2024", "12/01/2024"),
        dated("1/13/24", "1/12/24"),
        dated("13.01.2024 23:59", "12.01.2024 0:00"),
        dated("2024-01-13T23:30:00-08:00", "20240112"),
        dated("13-Jan-24", '"Friday, January 12th, 2024"'),
        dated("13 janv. 2024", "2024年1月12日"),
        dated("13.1.2024 10.30", "Fri Jan 12 10:00:00 2024"),
        dated("45304", "45303.75"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert rows_of(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales report\n\n" + CLEAN, "above the header"),
        ("Sales report, January 2024\nShop:,Main Street,\n,,\n" + CLEAN, "'Shop: Main Street'"),
        ("From:,2024-01-01,To:,2024-01-31\n" + CLEAN, "above the header"),
        ("Report,,\nPeriod,January 2024,\nPrinted,2024-02-01,\n\n" + CLEAN, "above the header"),
        (CLEAN + "Total,,1239.5\n", "a total: .*row 5"),
        (CLEAN + ",Grand Total,1239.5\n", "a total"),
        (CLEAN + "\nTOTAL:,1239.5\n", "a total: .*row 6"),
        (CLEAN + ",,1239.5\n", "a total"),
        (CLEAN + "2024-01-13,Total,1239.5\n", "totals: 'Total'"),
        (CLEAN.replace("2\n", "2\n2024-01-13 Total,,1236.5\n"), "a total: .*row 4"),
        (CLEAN.replace("2\n", "2\ndate,sku,qty\n"), "a repeated header"),
        (CLEAN + "\nPrinted on 14 January 2024\n", "a footer"),
    ],
)
def test_a_row_that_is_not_data_is_left_out_and_reported(read, content, note):
    sales = read(content)
    assert rows_of(sales) == EXPECTED
    assert pd.Series(sales.notes).str.contains(note).sum() == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"PK\3\4\0\0", "not a text file"),
        (CLEAN.partition("\n")[2], "there is no header"),
        (CLEAN.replace(",2\n", ",two\n"), "row 3, column 'qty': 'two' is not a number"),
        (CLEAN.replace(",2\n", ",n/a\n"), "row 3, column 'qty': 'n/a' is not a number"),
        (CLEAN.replace(",2\n", ",no\n"), "row 3, column 'qty': 'no' is not a number"),
        ("Title\n" + CLEAN.replace("5\n", "5\n\n \n").replace(",2\n", ",two\n"), "row 6, column 'qty'"),
        (CLEAN.replace(",2\n", ",inf\n"), "row 3, column 'qty': 'inf' is too large"),
        (CLEAN.replace(",2\n", ",2,9\n"), "row 3: there are 4 cells"),
        (CLEAN.replace(",2\n", ',"2,5"\n'), "'2,5' has another decimal mark"),
        (CLEAN + "2024-01-1", "row 5: there are 1 cells"),
        ("date,sku,name,qty\n,b,Total 0% yoghurt,3\n2024-01-01,a,Tea,1\n", "row 2, column 'date': an empty cell"),
        (
            "date,sku,type,qty\n2024-01-01,a,Sale,5\n2024-01-01,a,Refund,2\n",
            "row 3.*'Refund' has a quantity above zero",
        ),
        ("date,sku,qty,\n2024-01-01,a,1,200\n", "'200' has no heading"),
        (CLEAN.replace(",2\n", ",4006381333931\n"), "row 3.*as a barcode would be"),
        (CLEAN + ",,7\n", "row 5, column 'date': an empty cell"),
        ('date,qty,sku\n2024-01-12,1,"a\n2024-01-13,2,b\n', "row 2.*a quote that is not closed"),
        (dated("2024-01-13", "2024-02-30"), "row 4, column 'date': '2024-02-30' is not a date"),
        (dated("03/01/2024", "02/01/2024"), "pass --dayfirst"),
        (CLEAN + "13/01/2024,a,1\n01/14/2024,a,1\n15/01/2024,a,1\n", "row 6.*'01/14/2024' is not day first"),
        (dated("2024-01-13", "1970-01-01"), "row 4, column 'date': '1970-01-01' is 19,735 days away"),
        (dated("2024-01-13", "2042-01-12"), "row 4, column 'date': '2042-01-12' is .* days away"),
        (SEMICOLONS.replace("1234.5", "1.234"), "could hold thousands or decimals: pass --decimal-mark"),
        (CLEAN.replace("007", ""), "row 2, column 'sku': an empty cell"),
        (CLEAN.replace("007", "4.00638E+12"), "a spreadsheet has rounded"),
        (CLEAN.replace("date,sku,qty", "ds,y,Y"), "two columns are called 'y'"),
        (CLEAN + "2024-01-13,Total,1300\n", "'Total' looks like a total, but"),
    ],
)
def test_a_refusal_names_the_file_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=f"sales.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1252", ["Crème brûlée", "Müsli", "£5 card"]),
        ("cp1252", ["Café"]),
        ("cp1250", ["Chléb žitný", "Řízek"]),
        ("cp1251", ["Молоко", "Хлеб"]),
        ("cp932", ["牛乳", "食パン"]),
        ("utf-8", ["Bánh mì"]),
        ("utf-16", ["Phở"]),
    ],
)
def test_names_survive_a_windows_encoding_even_far_down_the_file(read, encoding, items):
    content = "date,sku,qty\n" + "2024-01-01,plain,1\n" * 40_000 + "".join(f"2024-01-02,{item},1\n" for item in items)
    assert set(read(content.encode(encoding)).panel.ids) == {"plain", *items}


def test_ids_are_text(read):
    ids = ["000123", "123", "123.0", "4006381333931", "NA", "Total", "null", "x", "X"]
    sales = read("date,sku,qty\n" + "".join(f"2024-01-01,{item},1\n" for item in ids))
    assert sorted(sales.panel.ids) == sorted(ids)


def test_ids_that_look_the_same_are_one_item(read):
    spellings = ["Café noir", "Cafe\u0301 noir", "Café\u00a0noir", " Café noir ", "Cafe noir"]
    sales = read("date,sku,qty\n" + "".join(f"2024-01-01,{item},1\n" for item in spellings))
    assert sales.panel.sales.ravel().tolist() == [1, 4]


@pytest.mark.parametrize(
    ("cells", "settings", "total"),
    [
        ('"1,234"', {}, 1234),
        ('"1,234"', {"decimal_mark": ","}, 1.234),
        ("1.234", {}, 1.234),
        ('"12,34,567"', {}, 1234567),
        ("10 (3) 2- \u22121 +1", {}, 5),
        ("5 -", {}, 5),
    ],
)
def test_marks_and_signs_in_a_comma_separated_file(read, cells, settings, total):
    content = "date,sku,qty\n" + "".join(f"2024-01-01,a,{cell}\n" for cell in cells.split())
    assert read(content, **settings).clean_table()["y"].item() == total


def test_another_columns_decimal_commas_show_that_a_point_groups_thousands(read):
    assert rows_of(read("date;sku;qty;price\n2024-01-01;a;1.234;0,90 €\n")) == [("a", "2024-01-01", 1234)]


@pytest.mark.parametrize(("pattern", "dayfirst"), [("%d/%m/%Y", True), ("%m/%d/%Y", False)])
def test_only_one_reading_of_two_years_of_months_is_regular_but_both_are_of_one(read, pattern, dayfirst):
    months = pd.date_range("2022-01-01", periods=24, freq="MS")
    lines = ["date,qty\n", *(f"{month.strftime(pattern)},1\n" for month in months)]
    assert read("".join(lines)).clean_table()["ds"].tolist() == list(months)
    with pytest.raises(InputError, match="--dayfirst"):
        read("".join(lines[:13]))
    assert read("".join(lines[:13]), dayfirst=dayfirst).clean_table()["ds"].tolist() == list(months[:12])


def test_a_week_number_is_no_month(read):
    assert rows_of(read("KW;Menge\n01.2024;1\n02.2024;1\n"))[1][1] == "2024-01-08"


def test_two_digit_years_can_come_first(read):
    days = pd.date_range("2024-01-01", periods=70)
    assert read("date,qty\n" + "".join(f"{day:%y-%m-%d},1\n" for day in days)).clean_table()["ds"].tolist() == list(
        days
    )


def test_dates_that_a_spreadsheet_half_converted_are_refused(read):
    days = pd.date_range("2024-01-01", periods=70)
    cells = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    with pytest.raises(InputError, match=r"row 14.*a spreadsheet has swapped"):
        read("date,qty\n" + "".join(f"{cell},1\n" for cell in cells))


def test_a_timestamp_belongs_to_its_own_local_day():
    frame = pd.DataFrame({"ds": pd.to_datetime(["2024-01-02 00:30"]).tz_localize("Asia/Tokyo"), "y": 1})
    assert forecasting.inspect(frame).records.dates[0] == np.datetime64("2024-01-02")


def test_an_item_that_always_sells_in_millions_is_not_taken_for_barcodes(read):
    lines = [
        f"2024-01-{day},{item},{day * scale}"
        for day in range(13, 20)
        for item, scale in [("a", 1), ("b", 2), ("grams", 10**7)]
    ]
    clean = "\n".join(["date,sku,qty", *lines])
    assert ("grams", "2024-01-13", 1.3e8) in rows_of(read(clean))
    with pytest.raises(InputError, match=r"row 23.*as a barcode would be"):
        read(clean + "\n2024-01-19,a,40063813")
