"""Part of a day never replaces the whole day, and no line counts twice."""

import os
import threading
import time
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.sources import writers
from forecasting.errors import InputError
from forecasting.settings import Ingest
from forecasting.store.history import compact, read_state, read_stored, restore
from tasks.preparing import add_source
from tests.support import poisson_table, snapshot

START, HOUR, DAY = pd.Timestamp("2024-03-04"), pd.Timedelta(hours=1), pd.Timedelta(days=1)


def till(days=12, seed=0, opens=8, hours=13, a_day=40, items=4):
    """Lines with a time to the second, and a receipt number."""
    rng, size = np.random.default_rng(seed), days * a_day
    seconds = rng.integers(days, size=size) * 86_400 + opens * 3_600 + rng.integers(hours * 3_600, size=size)
    return pd.DataFrame(
        {
            "date": START + pd.to_timedelta(np.sort(seconds), "s"),
            "receipt": 1 + np.arange(size),
            "sku": rng.choice(list("abcdefghij"[:items]), size),
            "qty": rng.choice([1, 1, 1, 2, 3], size),
        }
    )


def to_the_minute(lines):
    return lines.drop(columns="receipt").assign(date=lines["date"].dt.floor("min"))


SPELLINGS = {
    "seconds and receipts": lambda lines: lines,
    "seconds": lambda lines: lines.drop(columns="receipt"),
    "minutes": to_the_minute,
    "time column": lambda lines: lines.assign(date=lines["date"].dt.date, time=lines["date"].dt.strftime("%H:%M")),
    "american": lambda lines: lines.assign(date=lines["date"].dt.strftime("%b %-d, %Y %-I:%M %p")),
    "offset": lambda lines: lines.assign(date=lines["date"].dt.strftime("%Y-%m-%dT%H:%M:%S.120+01:00")),
    "serial": lambda lines: lines.assign(date=(lines["date"] - pd.Timestamp("1899-12-30")) / DAY),
}
UNTIMED = {
    "receipts": lambda lines: lines.assign(date=lines["date"].dt.date),
    "bare": lambda lines: lines.drop(columns="receipt").assign(date=lines["date"].dt.date),
}
any_spelling = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
timed_or_not = pytest.mark.parametrize(
    "spell", (some := {"minutes": to_the_minute, "exact": lambda lines: lines, **UNTIMED}).values(), ids=some
)


def between(lines, start, end):
    return lines[(START + start <= lines["date"]) & (lines["date"] < START + end)]


def totals(*parts):
    lines = pd.concat(parts)
    return lines.groupby(["sku", lines["date"].dt.normalize()])["qty"].sum().to_dict()


def stored(shop):
    return pd.read_parquet(shop.history.latest / "sales.parquet").set_index(["unique_id", "ds"])["y"].to_dict()


def assert_refused(shop, *arguments, **settings):
    before = snapshot(shop.history.root)
    with pytest.raises(InputError, match=r"(?s)--add.*--replace"):
        shop.ingest(*arguments, **settings)
    assert snapshot(shop.history.root) == before


@any_spelling
@pytest.mark.parametrize(("opens", "cut"), [(8, 18), (19, 24 + 3.5), (19, 24)], ids=["shop", "bar", "bar at midnight"])
def test_exports_since_the_last_one_add_up(shop, spell, opens, cut):
    lines = till(6, opens=opens, hours=8 if opens > 12 else 13)
    for night in range(-1, 7):
        if len(part := between(lines, night * DAY + cut * HOUR, (night + 1) * DAY + cut * HOUR)):
            shop.ingest(spell(part))
    assert stored(shop) == totals(lines)


@any_spelling
def test_a_rolling_export_that_starts_in_the_middle_of_a_day_takes_nothing_away(shop, spell):
    lines = till(9)
    for night in range(-1, 6):
        shop.ingest(spell(between(lines, night * DAY + 14 * HOUR, (night + 4) * DAY + 14 * HOUR)))
    assert stored(shop) == totals(lines)


@timed_or_not
def test_a_late_receipt_is_refused_until_it_is_added_and_then_counts_once(shop, spell):
    lines = till()
    late = lines[-20:-19].assign(receipt=9_999, date=lambda one: one["date"] + pd.Timedelta(minutes=1))
    shop.ingest(spell(lines))
    assert_refused(shop, spell(late))
    for _ in range(2):
        shop.ingest(spell(late), add=True)
        shop.ingest(spell(lines))
        assert stored(shop) == totals(lines, late)


@timed_or_not
def test_a_second_till_is_refused_until_it_is_added_or_replaces(shop, spell):
    first, second = till(), till(seed=1)
    shop.ingest(spell(first))
    assert_refused(shop, spell(second))
    assert_refused(shop, spell(between(second, 11 * DAY, 12 * DAY)))
    for part in (second, between(second, 9 * DAY, 12 * DAY), first[::-1]):
        shop.ingest(spell(part), add=True)
        assert stored(shop) == totals(first, second)
    shop.ingest(spell(second), replace=True)
    assert stored(shop) == totals(second)
    shop.ingest(spell(first), add=True)
    assert stored(shop) == totals(first, second)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_folder_of_tills_is_summed_with_add_and_can_be_given_again(shop, as_table):
    tills, folder = [till(seed=seed) for seed in range(3)], shop.folder / "tills"
    folder.mkdir()
    for days in (8, 8, 12):
        for number, lines in enumerate([*tills, tills[0]]):
            lines = between(lines, 0 * DAY, days * DAY)
            if as_table:
                lines = lines.groupby([lines["date"].dt.date, "sku"])["qty"].sum().reset_index()
            lines.to_csv(folder / f"{number}.csv", index=False)
        if not shop.history.current:
            assert_refused(shop, source=folder)
        shop.ingest(source=folder, add=True)
        assert stored(shop) == totals(between(pd.concat(tills), 0 * DAY, days * DAY))
    assert forecasting.inspect(folder, add=True).panel.y.sum() == sum(lines["qty"].sum() for lines in tills)


def test_a_folder_of_overlapping_exports_needs_no_flag_and_the_later_export_wins(shop):
    lines, folder = till(), shop.folder / "exports"
    folder.mkdir()
    kept = lines.drop(between(lines, 5 * DAY, 6 * DAY).index[7])
    for number, (own, start) in enumerate([(lines, -1), (lines, 2), (kept, 4), (kept, 8)]):
        between(own, start * DAY + 18 * HOUR, (start + 4) * DAY + 18 * HOUR).to_csv(folder / f"{9 - number}.csv")
        shop.ingest(source=folder)
    assert stored(shop) == totals(kept)


@timed_or_not
@pytest.mark.parametrize("days", [1, 12])
@pytest.mark.parametrize("gone", ["a line", "an item"])
def test_a_sale_that_a_full_export_of_its_day_lacks_is_gone(shop, spell, days, gone):
    lines = till(items=8)
    day = between(lines, 11 * DAY, 12 * DAY)
    kept = lines.drop(day.index[9] if gone == "a line" else day.index[day["sku"] == day["sku"].iloc[0]])
    shop.ingest(spell(lines))
    shop.ingest(spell(between(kept, (12 - days) * DAY, 12 * DAY)))
    assert stored(shop) == totals(kept)


@timed_or_not
def test_a_morning_is_replaced_by_its_whole_day(shop, spell):
    lines = till()
    shop.ingest(spell(between(lines, 0 * DAY, 11 * DAY + 13 * HOUR)))
    shop.ingest(spell(between(lines, 11 * DAY, 12 * DAY)))
    assert stored(shop) == totals(lines)


def test_an_export_of_one_branch_or_one_item_leaves_the_others(shop):
    north, south = till().assign(store="north"), till(seed=1).assign(store="south")
    shop.ingest(pd.concat([north, south]))
    before = stored(shop)
    shop.ingest(north)
    shop.ingest(north.query("sku == 'a'"))
    assert_refused(shop, north[::2])
    assert stored(shop) == before


def test_a_table_corrects_a_day_of_lines_and_later_lines_go_on(shop):
    lines = till()
    shop.ingest(between(lines, 0 * DAY, 10 * DAY))
    shop.ingest(pd.DataFrame({"day": ["2024-03-06"], "sku": "a", "qty": 99}))
    shop.ingest(between(lines, 9 * DAY, 12 * DAY))
    assert stored(shop) == totals(lines) | {("a", pd.Timestamp("2024-03-06")): 99}


def test_a_table_that_stamps_each_day_with_one_time_is_still_a_table(shop):
    table = poisson_table(length=30).assign(ds=lambda table: table["ds"] + 23 * HOUR)
    shop.ingest(table)
    shop.ingest(table[3:4].assign(y=99))
    assert stored(shop)["s00", pd.Timestamp("2023-01-05")] == 99


def test_an_old_state_keeps_its_lines(shop):
    lines = till()
    states = [shop.ingest(between(lines, (day - 1) * DAY + 18 * HOUR, day * DAY + 18 * HOUR))[2] for day in range(9)]
    compact(shop.history)
    assert not (shop.history.root / states[3] / "lines.parquet").exists()
    restore(shop.history, states[3])
    shop.ingest(between(lines, 3 * DAY + 12 * HOUR, 12 * DAY))
    assert stored(shop) == totals(lines)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 16))))
def test_however_a_stream_is_cut_the_store_is_the_truth_or_the_file_is_refused(shop, seed):
    rng = np.random.default_rng(seed)
    spell = [*SPELLINGS.values()][seed % 4]
    lines = till(8, seed, opens=rng.choice([8, 17]), hours=10, a_day=rng.choice([8, 30, 120]), items=rng.integers(2, 9))
    lines["date"] = lines["date"].dt.floor("min" if seed % 4 > 1 else "s")
    if seed % 4 in (1, 2):  # with no receipt, nothing could tell a late line from its twin
        lines = lines.drop_duplicates(["date", "sku", "qty"])
    arrives = lines["date"] + (rng.random(len(lines)) < 0.03) * rng.random(len(lines)) * 2 * DAY
    cuts = [START, *np.sort(START + 2 * DAY + rng.random(9) * 7 * DAY), START + 12 * DAY]
    files, taken = [], set()
    for start, end in pairwise(cuts):
        overlap = rng.choice([0, 0, 0.1, 1.5]) * rng.random() * DAY
        files.append(lines[(arrives < end) & ((arrives >= start) | (lines["date"] >= start - overlap))])
        if rng.random() < 0.3:
            files.append(files[rng.integers(len(files))])
    for file in filter(len, files):
        before = snapshot(shop.history.root)
        try:
            shop.ingest(spell(file), new_items=True, freq="D")
        except InputError as refusal:
            assert "--add" in str(refusal) and snapshot(shop.history.root) == before
            shop.ingest(spell(file), add=True, new_items=True, freq="D")
        taken |= set(file.index)
        assert stored(shop) == totals(lines.loc[sorted(taken)])
    assert len(taken) == len(lines)


def test_a_day_whose_lines_stop_early_waits_for_the_rest(shop):
    lines = till(30)
    sales = shop.ingest(between(lines, 0 * DAY, 28 * DAY + 13 * HOUR))[1]
    assert sales.panel.length == shop.read()[1].panel.length == 28
    assert any(note.startswith("Exported before closing time") for note in sales.notes)
    assert np.isnan(shop.ingest(between(lines, 29 * DAY, 30 * DAY))[1].panel.y[:, 28]).all()
    sales = shop.ingest(between(lines, 28 * DAY + 13 * HOUR, 29 * DAY))[1]
    assert sales.panel.y.sum() == lines["qty"].sum()


@pytest.mark.parametrize(("hour", "length"), [(12, 59), (22, 60)])
def test_a_thin_day_that_was_saved_before_evening_is_not_whole_the_next_morning(shop, hour, length):
    table, path = poisson_table(length=60, rate=20), shop.folder / "export.csv"
    table.assign(y=table["y"].mask(table["ds"] == "2023-03-02", 8)).to_csv(path, index=False)
    os.utime(path, (datetime(2023, 3, 2, hour).timestamp(),) * 2)
    assert shop.ingest(source=path, today=date(2023, 3, 3))[1].panel.length == length
    assert shop.ingest(table[table["ds"] == "2023-03-02"])[1].panel.length == 60


def test_a_thin_day_that_was_stored_before_it_ended_is_not_whole_the_next_morning(shop):
    table = poisson_table(length=60, rate=20)
    shop.ingest(table.assign(y=table["y"].mask(table["ds"] == "2023-03-02", 8)), today=date(2023, 3, 2))
    assert shop.read(today=date(2023, 3, 3))[1].panel.length == 59


def test_a_file_is_read_only_once_it_is_written(shop, monkeypatch):
    monkeypatch.setattr(writers, "QUIET_SECONDS", 0.5)
    text, path = till().to_csv(index=False).splitlines(keepends=True), shop.folder / "export.csv"
    settings = Ingest(source=path, home=shop.folder / "home", name="shop")
    path.write_text("".join(text[:-5]))

    def finish():
        for line in text[-5:]:
            time.sleep(0.1)
            with path.open("a") as file:
                file.write(line)

    threading.Thread(target=finish).start()
    add_source(settings)
    assert stored(shop) == totals(till())

    monkeypatch.setattr(writers, "MOST_SECONDS", 1)
    with path.open("a"), pytest.raises(InputError, match=r"export.csv: the file is still being written"):
        add_source(settings)


@pytest.mark.parametrize("others", [[], ["123"]])
def test_ids_that_have_all_lost_their_zeros_are_said_to_have(shop, others):
    table = poisson_table(3 + len(others)).replace({"s00": "001", "s01": "002", "s02": "003", "s03": "123"})
    shop.ingest(table)
    with pytest.raises(InputError, match=r"have lost their leading zeros.*'1' is the stored '001'") as refusal:
        shop.ingest(table.astype({"unique_id": int}))
    assert "--new-items" not in str(refusal.value)


@pytest.mark.parametrize("name", ["sales.parquet", "lines.parquet", "history.json", "SHA256SUMS"])
def test_no_flipped_bit_reads_back_as_other_sales(shop, name):
    first = shop.ingest(till()[:200])[2]
    shop.ingest(till())
    path, rng, named = shop.history.latest / name, np.random.default_rng(0), 0
    whole, truth = path.read_bytes(), read_stored(shop.history, read_state(shop.history))
    for place in rng.integers(len(whole), size=20):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        try:
            read = read_stored(shop.history, read_state(shop.history))
            assert name == "SHA256SUMS" and read.records.same_as(truth.records)
        except InputError as error:
            named += "damaged" in str(error) and "nightcast restore" in str(error)
    assert named >= (5 if name == "SHA256SUMS" else 20)
    restore(shop.history, first)
    shop.ingest(till())
    assert stored(shop) == totals(till())


@pytest.mark.parametrize("days", [1, 6])
@pytest.mark.parametrize("way", ["store_1", "store last", "one column", "department"])
def test_one_stores_export_deletes_nothing_of_anothers(shop, days, way):
    lines = pd.concat([till().assign(store="store_1"), till(seed=1).assign(store="store_2")])
    ours, settings = lines["store"] == "store_1", {"id_columns": "sku,store"} if way == "store last" else {}
    if way in ("one column", "department"):
        lines["sku"] = lines.pop("store").str[-1] + "_" * (way == "one column") + lines["sku"]
    shop.ingest(lines, **settings)
    before = stored(shop)
    shop.ingest(between(lines[ours], (12 - days) * DAY, 12 * DAY), **settings)
    assert stored(shop) == before


@pytest.mark.parametrize("column", ["updated_at", "time"])
def test_a_table_with_the_time_of_its_export_is_corrected_and_not_summed(shop, column):
    def exported(rows, hour):
        return rows.assign(**{column: rows["ds"] + hour * HOUR if column == "updated_at" else f"{hour}:00"})

    table = poisson_table(length=30)
    shop.ingest(exported(table, 22))
    shop.ingest(exported(table[table["ds"] == "2023-01-31"], 23))
    shop.ingest(exported(table[3:4].assign(y=99), 21))
    assert sum(stored(shop).values()) == table["y"].sum() - table["y"][3] + 99


def test_a_timed_row_does_not_overwrite_a_tables_figure_but_a_correction_beside_returns_does(shop):
    table = poisson_table(length=30)
    shop.ingest(pd.concat([table, table[::10].assign(y=-1)]))
    assert_refused(shop, table[3:4].assign(y=1, ds=lambda row: row["ds"] + 14 * HOUR))
    shop.ingest(table[3:4].assign(y=99))
    assert stored(shop)["s00", pd.Timestamp("2023-01-05")] == 99


@pytest.mark.parametrize("spell", UNTIMED.values(), ids=UNTIMED)
def test_a_rolling_export_with_no_times_takes_nothing_away(shop, spell):
    lines = till()
    shop.ingest(spell(between(lines, 0 * DAY, 9 * DAY)))
    shop.ingest(spell(between(lines, 3 * DAY + 14 * HOUR, 12 * DAY)))
    assert stored(shop) == totals(lines)


@timed_or_not
def test_the_good_export_again_undoes_a_bad_one(shop, spell):
    lines = till()
    for export in (lines, lines.assign(qty=lines["qty"].mask(lines.index == 200, 50)), lines):
        shop.ingest(spell(export))
        assert stored(shop) == totals(export)


@timed_or_not
def test_a_late_receipt_counts_once_when_its_day_is_exported_with_it(shop, spell):
    lines = till()
    shop.ingest(spell(lines.drop(460)))
    shop.ingest(spell(lines[460:461]), add=True)
    shop.ingest(spell(lines))
    assert stored(shop) == totals(lines)


def test_a_quiet_shops_only_sale_of_a_day_can_vanish_and_a_moved_clock_adds_nothing(shop):
    lines = till(30).groupby(lambda row: row // 60).head(1)
    shop.ingest(lines, missing_dates="zero")
    assert_refused(shop, lines.assign(date=lines["date"] + HOUR / 2), missing_dates="zero")
    shop.ingest(lines.drop(lines.index[9]), missing_dates="zero")
    assert stored(shop) == totals(lines.drop(lines.index[9]))
