import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.demo import PRODUCTS, demo_sales
from forecasting.errors import InputError
from tests.support import cut_future, long_table, panel_of, poisson_table, problem_of

NAN = np.nan


@pytest.mark.parametrize(
    ("freq", "unit"), [("D", "day"), ("W-FRI", "week"), ("W-MON", "week"), ("MS", "month"), ("ME", "month")]
)
def test_dates_ahead_keep_the_sources_convention(freq, unit):
    panel = panel_of(long_table(np.ones(12), freq))
    assert panel.frequency.unit == unit
    expected = pd.date_range("2023-01-02", periods=30, freq=freq)
    assert (panel.calendar.dates(np.arange(30)) == expected).all()


def test_what_was_not_observed_is_masked_and_the_rest_is_counted():
    table = long_table([[1, 2, 3, 4, 5, 6], [9, 9, 9, -2, NAN, 9]], in_stock=True, open=1)
    table.loc[1, "in_stock"] = False
    table.loc[5, "open"] = 0
    # s00 has no row on a day that s01 has; s01 launches on day 3; nothing at all is recorded on day 2.
    sales = forecasting.inspect(table.drop([2, 3, 6, 7, 8]))
    np.testing.assert_array_equal(sales.panel.y, [[1, NAN, NAN, 0, 5, NAN], [NAN, NAN, NAN, 0, NAN, 9]])
    assert [note.rpartition(": ")[2] for note in sales.notes] == ["1 lines, 2 units.", *["1."] * 6]


def test_the_fingerprint_follows_the_data_and_not_the_row_order():
    table = poisson_table()
    fingerprint = panel_of(table).fingerprint()
    assert panel_of(table.sample(frac=1, random_state=0)).fingerprint() == fingerprint
    table.loc[len(table) - 1, "y"] += 1
    assert panel_of(table).fingerprint() != fingerprint


def changed(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (poisson_table().drop(columns="y"), "there is no quantity column"),
        (poisson_table()[:0], "has no rows"),
        (poisson_table(length=20), "too little history: it spans 20 days, and a backtest needs 42 days"),
        (poisson_table(in_stock=False), "no item was open and in stock"),
        (changed(poisson_table(), 5, "ds", pd.Timestamp("2032-01-07")), "row 6.*days away from the other"),
        (
            changed(poisson_table(freq="W-MON"), 5, "ds", pd.Timestamp("2023-02-07")),
            "row 6.*same day of the week",
        ),
        (changed(poisson_table(in_stock=1), 3, "in_stock", 25), "row 4.*is not 1, 0, true or false"),
        (changed(poisson_table(), 5, "ds", pd.Timestamp("2023-06-20")), "row 6.*30 days away from the other"),
        (poisson_table(1, rate=0.5).query("y > 0"), "unclear whether nothing sold"),
        (poisson_table(length=12, freq="QS"), "must be daily, weekly or monthly"),
        (
            pd.concat([poisson_table(1, freq="W-MON"), poisson_table(1, freq="W-THU").assign(unique_id="b")]),
            "same day of the week",
        ),
    ],
)
def test_unusable_sales_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        problem_of(table)


@pytest.mark.parametrize("how", ["no rows", "open is 0"])
def test_a_weekday_that_never_trades_is_expected_to_stay_closed(how):
    table = poisson_table()
    sunday = table["ds"].dt.day_of_week == 6
    panel = panel_of(table[~sunday] if how == "no rows" else table.assign(open=~sunday))
    closed = panel.closed_ahead(np.array([panel.length]), 14)[:, 0]
    weekdays = pd.DatetimeIndex(panel.calendar.dates(panel.length + np.arange(14))).day_of_week
    assert (closed == (weekdays == 6)).all()


def test_three_missing_sundays_make_a_closing_day():
    table = poisson_table()
    panel = panel_of(table[~table["ds"].isin(pd.to_datetime(["2023-04-30", "2023-05-07", "2023-05-14"]))])
    assert panel.closed_ahead(np.array([125, 133]), 7)[0].sum(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("day", [28, 30])
def test_a_late_day_of_the_month_survives_february(day):
    dates = [pd.Timestamp(2019, 1, day) + pd.DateOffset(months=months) for months in range(1, 20)]
    panel = panel_of(pd.DataFrame({"unique_id": "a", "ds": dates[:12], "y": 1}))
    assert pd.to_datetime(panel.calendar.dates(np.arange(19))).tolist() == dates


def test_a_shop_that_opens_only_at_weekends_is_daily():
    table = poisson_table(length=141, start="2023-01-01")[lambda rows: rows["ds"].dt.day_of_week >= 5]
    assert panel_of(table[table["ds"] < table["ds"].max()]).frequency.unit == "day"


def test_a_gap_in_a_known_column_never_gives_a_zero_away():
    rng = np.random.default_rng(0)
    table = poisson_table(20, rate=0.7, price=rng.random((20, 140)), holiday=np.arange(140) % 9 == 0)
    history, future = cut_future(table, 28, "price", "holiday")
    only_sales = history[history["y"] > 0]
    with pytest.raises(InputError, match="'price' has no value for item 's00'"):
        problem_of(only_sales, future)
    panel = problem_of(only_sales, future.drop(columns="price")).panel
    assert (panel.known["holiday"][:, :112] == (np.arange(112) % 9 == 0))[panel.observed].all()

    problem = problem_of(history.drop(5), future)
    assert problem.panel.known["price"][0, 5] == problem.panel.known["price"][0, 4]
    assert "Gaps in price, given its last value: 1." in problem.notes


def test_a_promotion_that_is_one_or_blank_is_refused_and_not_ignored():
    history, future = cut_future(poisson_table(promo=np.arange(140) % 5 == 0), 28, "promo")
    with pytest.raises(InputError, match="'promo' has no value for item 's00' on 2023-01-03"):
        problem_of(history.assign(promo=np.where(history["promo"], 1, NAN)), future)


def test_a_long_shutdown_is_no_weekly_habit():
    panel = panel_of(poisson_table(open=~np.isin(np.arange(140), range(90, 138))))
    assert not panel.closed_ahead(np.array([140]), 14).any()


def test_exactly_the_future_files_columns_are_known_ahead():
    history, future = cut_future(poisson_table(price=np.arange(140), promo=0), 28, "price")
    panel = problem_of(history, future.sample(frac=1, random_state=0)).panel
    assert list(panel.known) == ["price"]
    assert (panel.known["price"] == np.arange(140)).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda future: future[future["unique_id"] != "s03"], "no row for item 's03' on 2023-04-24"),
        (lambda future: future[future["ds"] < "2023-05-21"], "no row for item 's00' on 2023-05-21"),
        (lambda future: future.assign(price=NAN), "column 'price': an empty cell needs a value"),
        (lambda future: future.assign(rain=1), "'rain' is not in the sales table"),
        (lambda future: future.assign(y=1), "'y' cannot be known ahead"),
        (lambda future: pd.concat([future, future[:1]]), "is there twice"),
    ],
)
def test_a_future_file_with_gaps_is_refused_and_never_filled(spoil, message):
    history, future = cut_future(poisson_table(price=1.0), 28, "price")
    with pytest.raises(InputError, match=message):
        problem_of(history, spoil(future))


def test_the_demo_follows_its_rule():
    demo = pd.concat(demo_sales(seed) for seed in range(10))
    assert demo_sales().groupby("unique_id").size().tolist() == [184] * 3
    for name, (ordinary, peak, peak_days) in PRODUCTS.items():
        product = demo[demo["unique_id"] == name]
        ranges = product.groupby(product["ds"].dt.day_of_week.isin(peak_days))["y"].agg(["min", "max"])
        assert ranges.to_numpy().tolist() == [list(ordinary), list(peak)]
