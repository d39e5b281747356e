import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.store import history as history_store
from forecasting.store.history import restore
from forecasting.store.intake import keep
from tests.shop import Shop
from tests.support import long_table, poisson_table, rows_of, snapshot

TABLE = poisson_table(length=60)  # to Thursday 2023-03-02


def clean(table, **settings):
    return rows_of(forecasting.inspect(table, **settings))


@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_overlapping_exports_comes_to_the_whole_history(shop, seed):
    rng = np.random.default_rng(seed)
    freq = ["D", "W-WED", "ME"][seed % 3]
    lines = poisson_table(8, 40, rate=2, seed=seed, freq=freq, start="2020-01-01").query("y > 0")
    dates, end = np.unique(lines["ds"]), 0
    while end < len(dates):
        start, end = max(0, end - rng.integers(3)), end + rng.integers(1 if end else 5, 9)
        shop.ingest(lines[lines["ds"].isin(dates[start:end])].sample(frac=1, random_state=seed))
    assert shop.stored() == clean(lines)


def test_the_same_file_twice_changes_nothing(shop):
    version = shop.ingest(TABLE)[2]
    before = snapshot(shop.history.root)
    assert shop.ingest(TABLE[::-1], "renamed.csv")[2] == shop.ingest(TABLE[-3:])[2] == version
    assert snapshot(shop.history.root) == before


def test_a_correction_touches_only_its_own_pairs(shop):
    shop.ingest(TABLE.assign(in_stock=TABLE.index != 12))
    _, sales, _ = shop.ingest(TABLE.loc[[10, 12, 13]].assign(y=[99, 0, None]))
    expected = TABLE.assign(in_stock=TABLE.index != 12)
    expected.loc[[10, 12], "y"] = [99, 0]
    pd.testing.assert_frame_equal(shop.read()[1].clean_table(), expected, check_dtype=False)
    assert "Stored quantities changed: 2." in sales.notes


def test_one_items_row_on_a_new_date_does_not_zero_the_others(shop):
    is_lost = TABLE["ds"] == "2023-02-01"
    shop.ingest(TABLE[~is_lost])
    shop.ingest(TABLE[is_lost][:1])
    assert np.isnan(shop.read()[1].panel.y[:, 30]).tolist() == [False] + [True] * 5
    shop.ingest(TABLE[is_lost][:-1])
    assert shop.read()[1].panel.y[-1, 30] == 0


def test_a_date_is_whole_once_every_branch_has_sent_its_file(shop):
    table = poisson_table(12, 63, rate=20)
    is_new, branch = table["ds"] >= "2023-03-04", table["unique_id"].str[1:].astype(int) // 3
    table = table.drop(table.index[-1])  # sold nothing
    shop.ingest(table[~is_new[:-1]])
    for sent in range(4):
        sales = shop.ingest(table[(is_new & (branch == sent))[:-1]])[1]
        assert np.isnan(sales.panel.y[:, -1]).sum() == 9 - 3 * sent
        assert shop.read(freq="W")[1].panel.length == 8 + (sent == 3)
    assert shop.stored() == clean(table)


def test_a_week_with_a_day_of_only_some_items_is_masked(shop):
    is_lost = TABLE["ds"] == "2023-02-01"
    shop.ingest(TABLE[~is_lost])
    shop.ingest(TABLE[is_lost][:1])
    assert np.flatnonzero(np.isnan(shop.read(freq="W")[1].panel.y[3])).tolist() == [4]


@pytest.mark.parametrize("blanks", ["zero", "unknown"])
def test_a_wide_files_blanks_mean_on_later_nights_what_they_did_at_first(shop, blanks):
    wide = poisson_table(4, 40, rate=1).pivot(index="ds", columns="unique_id", values="y").assign(staple=5)
    wide = (wide.replace(0, np.nan) if blanks == "zero" else wide.mask(wide == 3)).reset_index()
    for part in (wide[:30], *(wide[day : day + 1] for day in range(30, 40))):
        shop.ingest(part)
    np.testing.assert_array_equal(shop.read()[1].panel.y, forecasting.inspect(wide, blanks=blanks).panel.y)


def test_advance_orders_are_not_stored(shop):
    shop.ingest(TABLE)
    ahead = long_table([[40] * 3], start="2023-03-10")
    shop.ingest(pd.concat([TABLE[-1:], ahead]), today=date(2023, 3, 3))
    assert shop.stored() == clean(TABLE)


def test_a_home_copied_without_its_links_keeps_its_history(shop, tmp_path):
    first = shop.ingest(TABLE[TABLE["ds"] < "2023-03-01"])[2]
    shop.ingest(TABLE[:9].assign(y=0))
    restore(shop.history, None)
    copy = Shop(shutil.copytree(tmp_path / "home", tmp_path / "copy" / "home").parent)
    assert copy.history.current == first
    copy.ingest(TABLE[TABLE["ds"] >= "2023-03-01"])
    copy.history.latest.unlink()
    assert copy.stored() == clean(TABLE)
    (copy.history.root / copy.history.current / "history.json").unlink()
    with pytest.raises(InputError, match="nightcast restore STATE"):
        copy.ingest(TABLE[:1])
    assert restore(copy.history, first).version == first


def test_replace_replaces_whole_dates(shop):
    shop.ingest(TABLE)
    day = TABLE["ds"] == "2023-02-01"
    shop.ingest(TABLE[day][:1], replace=True)
    assert shop.stored() == clean(TABLE.assign(y=TABLE["y"].mask(day & (TABLE["unique_id"] != "s00"), 0)))


def test_a_few_new_days_complete_a_week(shop):
    table = poisson_table(length=63)
    assert shop.ingest(table[table["ds"] < "2023-03-03"], freq="W")[1].panel.length == 8
    shop.ingest(table[table["ds"] >= "2023-03-03"], freq="W")
    assert shop.stored(freq="W") == clean(table, freq="W") and shop.stored() == clean(table)


def test_a_day_exported_on_its_own_evening_counts_from_the_next_day(shop):
    evening = date(2023, 3, 2)
    assert shop.ingest(TABLE, today=evening)[1].panel.length == 59
    assert shop.stored(today=evening + timedelta(1)) == clean(TABLE)


def test_an_exports_order_of_day_and_month_is_remembered(shop):
    written = TABLE.assign(ds=TABLE["ds"].dt.strftime("%d/%m/%Y"))
    for part in (written[TABLE["ds"] < "2023-03-01"], *(written[TABLE["ds"] == f"2023-03-0{day}"] for day in (1, 2))):
        shop.ingest(part)
    assert shop.stored() == clean(TABLE)
    shop.ingest(TABLE[:1].assign(ds="01/20/2023"))
    with pytest.raises(InputError, match="--dayfirst"):
        shop.ingest(written[-1:])


@pytest.mark.parametrize(
    ("stored", "new", "message"),
    [
        (TABLE, poisson_table(length=8, freq="W-MON"), "by the week, and the stored history is by the day"),
        (TABLE, poisson_table(length=2, rate=56, freq="W-MON"), "by the week, and the stored history is by the day"),
        (poisson_table(freq="W-MON"), TABLE, "row 3.*does not fit the stored history, which is by the week"),
        (TABLE, TABLE.assign(unique_id="x" + TABLE["unique_id"]), "are not those of the stored history"),
        (TABLE.replace({"s00": "007"}), TABLE.replace({"s00": "7"}), "'007', but for its leading zeros"),
        (TABLE.replace({"s00": "7"}), TABLE.replace({"s00": "007"}), "but for its leading zeros"),
        (TABLE, TABLE[::60].assign(ds="2023-02"), "by the month, and the stored history is by the day"),
        (TABLE, TABLE[::60].assign(y=70), "may not be for a day"),
        (poisson_table(length=60, freq="W-MON", rate=70), TABLE[::60], "may not be for a week"),
        (TABLE, TABLE[:1].assign(ds="2003-01-02"), "row 2.*'2003-01-02' is 7,305 days away"),
        (TABLE, TABLE.assign(y="many"), "'many' is not a number"),
    ],
)
def test_another_data_set_is_refused_and_nothing_changes(shop, stored, new, message):
    shop.ingest(stored)
    before = snapshot(shop.history.root)
    with pytest.raises(InputError, match=message):
        shop.ingest(new)
    assert snapshot(shop.history.root) == before


def test_a_few_mondays_can_be_corrected_and_a_new_item_added(shop):
    shop.ingest(TABLE)
    shop.ingest(TABLE.loc[[0, 7, 14]].assign(y=9))
    sales = shop.ingest(long_table(np.ones(60)).assign(unique_id="new"), new_items=True)[1]
    assert len(sales.panel) == 7 and sales.panel.y[1, :15:7].tolist() == [9] * 3


def test_each_ingest_can_be_undone_and_redone(shop):
    first, second = shop.ingest(TABLE)[2], shop.ingest(TABLE.assign(y=0))[2]
    assert restore(shop.history, None).version == first and shop.stored() == clean(TABLE)
    with pytest.raises(InputError, match="no state before"):
        restore(shop.history, None)
    with pytest.raises(InputError, match="there is no state"):
        restore(shop.history, "../shop")
    restore(shop.history, second)
    assert shop.stored() == clean(TABLE.assign(y=0))


def test_an_ingest_that_fails_half_way_leaves_the_state_before_it(shop, monkeypatch):
    shop.ingest(TABLE)
    before = snapshot(shop.history.root)

    def full_disk(*_):
        raise OSError("no space left")

    monkeypatch.setattr(history_store, "write_json", full_disk)
    with pytest.raises(OSError, match="no space"):
        shop.ingest(TABLE.assign(y=0))
    assert snapshot(shop.history.root) == before


def test_ingests_that_read_the_same_state_all_count(shop):
    shop.ingest(TABLE)
    jobs = [(TABLE.loc[[row]].assign(y=99), f"{row}.csv") for row in range(4)]
    read = [shop.read(*job) for job in jobs]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda job, first: keep(*first, again=lambda: shop.read(*job)), jobs, read))
    assert shop.read()[1].panel.y[0, :5].tolist() == [99] * 4 + [TABLE["y"][4]]


def test_the_least_that_format_1_holds_opens_and_takes_more(shop):
    with shop.history.write("20240101T000000Z-000000") as folder:
        TABLE[TABLE["ds"] < "2023-03-01"][::-1].assign(in_stock=True).to_parquet(folder / "sales.parquet", index=False)
        (folder / "history.json").write_text(json.dumps({"format_version": 1, "source": "/a.csv", "rows": 348}))
    shop.ingest(TABLE[TABLE["ds"] >= "2023-03-01"])
    assert shop.stored() == clean(TABLE)


@pytest.mark.parametrize(
    ("file", "name"),
    [("my shop.csv", "my_shop"), ("bakery.csv.zip", "bakery"), ("GOOG_2020_2021.csv", "GOOG_2020_2021")],
)
def test_the_default_name_is_the_sources(shop, file, name):
    assert shop.read(TABLE, file, name=None)[0].dataset.name == name


def test_a_folder_or_pattern_names_a_data_set_of_dated_files(shop):
    shop.read(TABLE, "till/sales_2024-03-01.csv")
    for source, name in (("till", "till"), ("till/*.csv", "till"), ("till/sales_*.csv", "sales")):
        assert shop.read(source=shop.folder / source, name=None)[0].dataset.name == name


def test_a_default_name_never_joins_two_sources_but_follows_one_that_moved(shop):
    shop.ingest(TABLE, "north/shop.csv", name=None)
    with pytest.raises(InputError, match=r"came from .*north.*Pass --name shop"):
        shop.ingest(poisson_table(seed=1), "south/shop.csv", name=None)
    shop.ingest(TABLE, "moved/shop.csv", name=None)
    shop.ingest(TABLE[:1].assign(y=99), "correction.csv")
    shop.ingest(TABLE[1:2].assign(y=99), "moved/shop.csv", name=None)
    assert shop.read()[1].panel.y[0, :2].tolist() == [99, 99]


@pytest.mark.parametrize(
    "file",
    ["s_2024-03-01.csv", "20240301.csv", "s 01.03.2024.csv", "s2024-W09.csv", "s_Mar24.csv", "s_20240301T0300.csv",
     "s_2024_3_1.csv", "s_1Mar.csv", "s_monday.csv", "s_1709251200000.csv", "shop 2.csv", "shop_03-01.csv",
     "shop (1).csv", "shop_2025.csv", "shop-march.csv", "shop_week12.csv"],
)  # fmt: skip
def test_a_default_name_never_splits_a_source_that_comes_in_instalments(shop, file):
    shop.ingest(TABLE)
    with pytest.raises(InputError, match="Pass --name"):
        shop.read(TABLE, file, name=None)


def test_the_demo_and_real_sales_never_mix(shop):
    assert shop.ingest(name="demo")[1].panel.ids.tolist() == ["A", "B", "C"]
    shop.ingest(TABLE, name="demo")
    shop.ingest(name="demo")
    assert shop.stored(name="demo") == clean(TABLE)


def test_a_mistyped_name_with_no_source_is_refused_and_is_not_the_demo(shop):
    shop.ingest(TABLE)
    with pytest.raises(InputError, match=r"--name shpo: .* has no such data set \(it has: shop\)"):
        shop.read(name="shpo")


def test_every_old_state_is_rebuilt_from_its_changes(shop):
    states = [shop.ingest(TABLE[TABLE["ds"] < "2023-02-20"])[2]]
    expected = [shop.stored()]
    for day, rows in TABLE[TABLE["ds"] >= "2023-02-20"].groupby("ds"):
        if day.day == 23:
            states.append(shop.ingest(TABLE[3:4].assign(y=50), replace=True)[2])
            expected.append(shop.stored())
        states.append(shop.ingest(rows)[2])
        expected.append(shop.stored())
    history_store.compact(shop.history)
    assert len(list(shop.history.root.glob("2*/sales.parquet"))) == 4
    for state, rows in reversed(list(zip(states, expected, strict=True))):
        restore(shop.history, state)
        assert shop.stored() == rows
