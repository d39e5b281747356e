from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import forecasting
from forecasting.errors import CheckError
from forecasting.upkeep.checks import check_forecasts, check_new_periods
from tests.support import first_days, panel_of, poisson_table, real_data

TABLE = poisson_table(30, 141)  # to 2023-05-22
IS_NEW = TABLE["ds"] == TABLE["ds"].max()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[~IS_NEW | (TABLE["unique_id"] < "s15")], "15 items with a sale, where 30 are usual"),
        (TABLE.assign(y=TABLE["y"].mask(IS_NEW, TABLE["y"] // 2)), "units, where .* half loaded"),
        (TABLE.assign(y=TABLE["y"].mask(IS_NEW, TABLE["y"] * 12)), "times the usual. Have the units changed"),
        (TABLE.assign(y=TABLE["y"].mask(IS_NEW & (TABLE["unique_id"] < "s09"))), "no figure for 9 of the 30 items"),
        (TABLE.assign(y=TABLE["y"] / 1000), "past sales are now about 0.001 times"),
    ],
)
def test_data_that_is_unlike_the_stored_stops_the_night_until_it_is_accepted(nights, table, message):
    nights.run(TABLE[~IS_NEW])
    with pytest.raises(CheckError, match=f"{message}.*--accept"):
        nights.run(table)
    assert nights.run(table, accept=True).tonight.notes[-1].startswith("Accepted: ")
    nights.run(table)


@pytest.mark.parametrize("change", ["falls", "a quarter stop", "all stop"])
def test_one_acceptance_settles_a_lasting_change(nights, change):
    is_hit = np.arange(12)[:, None] < (3 if change == "a quarter stop" else 12)
    table = poisson_table(12, 160, rate=np.where(is_hit & (np.arange(160) >= 140), 4 * (change == "falls"), 10))
    nights.run(first_days(table, 140))
    for days in (141, 143):
        with pytest.raises(CheckError):
            nights.run(first_days(table, days))
    nights.run(first_days(table, 143), accept=True)
    assert all(nights.run(first_days(table, days)).night for days in range(144, 156))


def test_a_thin_day_that_normal_ones_follow_is_noted(nights):
    table = poisson_table(30, 142, rate=np.where(np.arange(142) == 140, 3, 10))
    nights.run(first_days(table, 140))
    assert "2023-05-22 has" in nights.run(table).tonight.notes[-1]


def test_a_closed_day_and_last_years_holiday_are_no_faults():
    assert not check_new_periods(panel_of(TABLE.assign(y=TABLE["y"] * ~IS_NEW, open=~IS_NEW)), 1)
    table = poisson_table(30, 400, rate=np.where(np.isin(np.arange(400), [34, 399]), 3, 10))
    assert not check_new_periods(panel_of(table), 1)


@pytest.mark.parametrize(
    ("file", "most"),
    [("panels/m5.parquet", 1), ("exports/french_bakery.csv.zip", 6), ("exports/coffee_machine.csv", 1)],
)
def test_real_days_seldom_stop_a_night(file, most):
    panel = forecasting.inspect(real_data(file)).panel
    ends = [end for end in range(max(60, panel.length - 150), panel.length) if panel.traded[end - 1]]
    faults = [fault for end in ends if (fault := check_new_periods(panel.before(end), 1))]
    assert len(faults) <= most, faults


def test_age_counts_only_in_scheduled_runs_or_with_a_limit(nights):
    later = date(2023, 6, 1)
    assert "The sales ended 10 days before this run." in nights.run(TABLE, today=later).tonight.notes
    nights.run(TABLE, today=date(2023, 5, 25), scheduled=True)
    nights.run(TABLE, today=later, scheduled=True, max_age=10)
    for settings in ({"scheduled": True}, {"max_age": 9}):
        with pytest.raises(CheckError, match="stale: it ended 10 days ago"):
            nights.run(TABLE, today=later, **settings)


def test_wild_forecasts_and_orders_are_not_published():
    night = forecasting.run(first_days(TABLE, 140), models="tsb", on_hand=0, lead_time=2)
    panel = night.problem.panel
    assert check_forecasts(night, panel) is None
    for factor in (0.01, 30):
        wild = replace(night, forecast=replace(night.forecast, mean=factor * night.forecast.mean))
        assert "The forecast is" in check_forecasts(wild, panel)
    orders = night.orders.assign(order_quantity=100 * night.orders["order_quantity"])
    assert "The orders come to" in check_forecasts(replace(night, plan=replace(night.plan, orders=orders)), panel)
