from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from tests.support import cut_future, long_table, poisson_table, problem_of, rows_of

TODAY = date.today()


def noted(sales, text):
    return any(text in note for note in sales.notes)


@pytest.mark.parametrize(
    ("settings", "first", "sums"),
    [
        ({"freq": "W"}, "2023-01-09", [7] * 12),
        ({"freq": "w", "week_start": "sun"}, "2023-01-08", [7] * 12),
        ({"freq": "W", "week_ending": True}, "2023-01-15", [7] * 12),
        ({"freq": "M"}, "2023-02-01", [28, 31]),
    ],
)
def test_incomplete_first_and_last_periods_are_held_back(settings, first, sums):
    sales = forecasting.inspect(long_table(np.ones(92), start="2023-01-04"), **settings)
    assert rows_of(sales)[0][1] == first and sales.panel.y[0].tolist() == sums
    assert noted(sales, f"incomplete first or last {sales.panel.frequency.unit}: 2023-01-04 to")


def test_a_week_is_complete_without_the_days_that_never_trade():
    table = long_table(np.ones(28))[lambda rows: rows["ds"].dt.day_of_week.between(1, 5)]
    assert forecasting.inspect(table, freq="W").panel.y.tolist() == [[5] * 4]
    assert forecasting.inspect(table[:-1], freq="W").panel.y.tolist() == [[5] * 3]


def test_a_return_is_netted_within_its_week():
    table = long_table([[5, -3, 0, 0, 0, 0, 0, 1, -4, 0, 0, 0, 0, 0]])
    assert forecasting.inspect(table, freq="W").panel.y.tolist() == [[2, 0]]


def test_a_week_that_understates_demand_is_masked():
    table = long_table(np.ones((2, 35)), in_stock=np.arange(70).reshape(2, 35) != 8)
    sales = forecasting.inspect(table[~table["ds"].between("2023-01-23", "2023-01-27")], freq="W")
    np.testing.assert_array_equal(sales.panel.y, [[7, np.nan, 7, np.nan, 7], [7, 7, 7, np.nan, 7]])


def test_today_is_held_back_unless_the_shop_has_closed():
    table = long_table([[5] * 9 + [1]], start=TODAY - timedelta(9))
    sales = forecasting.inspect(table)
    assert sales.panel.y.tolist() == [[5] * 9] and noted(sales, "the day is not over")
    assert forecasting.inspect(table, include_today=True).panel.length == 10


@pytest.mark.parametrize(("week_ending", "weeks"), [(False, 9), (True, 10)])
def test_a_week_that_is_not_over_is_held_back(week_ending, weeks):
    table = long_table(np.ones(10), freq="7D", start=TODAY - timedelta(64))
    assert forecasting.inspect(table, week_ending=week_ending).panel.length == weeks


def test_a_week_dated_by_its_last_day_is_ordered_for_from_the_next_day():
    table = poisson_table(freq="W-SUN", length=60).rename(columns={"ds": "Week ending"})
    problem = problem_of(table)
    assert problem.inventory.clock.as_of == table["Week ending"].max() + pd.Timedelta(days=1)
    assert problem_of(table, week_ending=False).inventory.clock.as_of == problem.inventory.clock.as_of + 6


def test_a_templates_empty_days_to_come_are_left_out_and_made_up_ones_give_a_preview():
    start = TODAY - timedelta(100)
    sales = forecasting.inspect(long_table([[5] * 100 + [0] * 30], start=start))
    assert sales.panel.y.tolist() == [[5] * 100] and noted(sales, "Dated after today")
    assert "after today" in problem_of(long_table([[5] * 130], start=start)).inventory.doubt


def test_weeks_are_not_turned_into_days_or_months():
    for freq in "DM":
        with pytest.raises(InputError, match="by the week, which cannot be turned into"):
            forecasting.inspect(poisson_table(freq="W-MON"), freq=freq)


def test_missing_dates_are_masked_but_a_slow_sellers_must_be_explained():
    busy = poisson_table(8)[lambda rows: rows["ds"].dt.day % 5 > 0]
    assert np.isnan(problem_of(busy).panel.y[:, 3]).all()
    slow = poisson_table(1, rate=0.5).query("y > 0")
    assert np.isnan(problem_of(slow, missing_dates="closed").panel.y).sum() > 50
    assert problem_of(slow, missing_dates="zero").panel.y.sum() == slow["y"].sum()


def test_a_daily_future_is_averaged_to_the_weeks_that_are_forecast():
    history, future = cut_future(poisson_table(2, 210, promo=np.arange(210) % 14 == 0), 56, "promo")
    promo = problem_of(history, future, freq="W").panel.known["promo"]
    np.testing.assert_allclose(promo, [[1 / 7, 0] * 15] * 2)
    with pytest.raises(InputError, match="no row for item 's01' on a day of the period"):
        problem_of(history, future[:-1], freq="W")


def test_an_item_first_sold_in_a_period_that_is_held_back_may_be_in_the_stock_list():
    table = poisson_table(2, 143)
    table.loc[len(table)] = ["new", table["ds"].max(), 3]
    problem = problem_of(table, items=pd.DataFrame({"sku": ["s00", "new"], "on_hand": 1}), freq="W")
    assert list(problem.panel.ids) == ["s00", "s01"] and noted(problem, "held back, left out: 'new'")


def test_a_file_of_empty_shelves_masks_them_also_where_nothing_sold():
    lines = long_table([[3, 3, 0, 3], [1, 1, 1, 1]]).query("y > 0")
    days = ["2023-01-02", "2023-01-03", "2023-01-04", "2023-01-05"]
    shelves = pd.DataFrame([["s00", True, False, False, True], ["gone", *[False] * 4]], columns=["sku", *days])
    sales = forecasting.inspect(lines, in_stock=shelves)
    assert sales.clean_table()["in_stock"].tolist() == [True, False, False, True] + [True] * 4
    with pytest.raises(InputError, match="needs one true or false"):
        forecasting.inspect(lines, in_stock=lines)
