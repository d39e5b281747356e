"""No double or mistimed orders."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.kinds import read_problem
from forecasting.settings import Settings
from forecasting.store.stock_check import check_stock
from forecasting.store.versions import Versions, new_version, write_json
from tests.support import STEADY, items, long_table, orders, problem_of


def test_demand_before_the_count_is_not_subtracted_again():
    fresh, stale = (orders(items=items(on_hand=50), lead_time=3, as_of=day) for day in (None, "2023-04-14"))
    assert fresh["order_quantity"].tolist() == stale["order_quantity"].tolist() == [50] * 3
    assert (stale["order_date"] == "2023-04-14").all() and (stale["arrival_date"] == "2023-04-17").all()
    assert (stale["run_out_date"] == "2023-04-19").all()


def test_the_order_covers_the_days_after_the_count():
    weekend_shop = long_table(np.tile([0, 0, 0, 0, 0, 30, 30], 15)[:100])  # to a Tuesday
    terms = {"models": "seasonal_naive", "on_hand": 0, "lead_time": 0, "review_period": 2}
    quantities = [forecasting.run(weekend_shop, as_of=f"2023-04-{day}", **terms).orders for day in (12, 14, 15)]
    assert [placed["order_quantity"].item() for placed in quantities] == pytest.approx([0, 30, 60], abs=2)


@pytest.mark.parametrize(
    ("freq", "as_of", "arrival"), [("W-MON", "2024-12-05", "2024-12-19"), ("MS", "2031-06-30", "2031-08-30")]
)
def test_a_count_within_a_week_or_month_still_covers_whole_ones(freq, as_of, arrival):
    placed = forecasting.run(long_table([70] * 100, freq), models="tsb", on_hand=150, lead_time=2, as_of=as_of).orders
    assert placed["order_quantity"].item() == pytest.approx(60, abs=1) and placed[
        "arrival_date"
    ].item() == pd.Timestamp(arrival)


def test_within_a_month_open_orders_count_from_the_day_of_the_count():
    coming = items(due=["2031-06-02", "2031-06-30", "2031-07-01"], quantity=400)
    terms = {"on_hand": 100, "lead_time": 1, "as_of": "2031-06-29", "open_orders": coming}
    placed = forecasting.run(long_table([[300] * 100] * 3, "MS"), models="tsb", **terms).orders
    assert placed["order_quantity"].tolist() == pytest.approx([100] * 3, abs=6) and not placed["urgent"].any()
    assert placed["overdue"].tolist() == [400, 0, 0]


def test_a_scheduled_run_does_not_order_from_a_week_that_is_not_over():
    weeks = long_table([70] * 100, "W-MON")  # the last is from 2024-11-25
    during, after = (read_problem(Settings(), day, source=weeks) for day in (date(2024, 11, 27), date(2024, 12, 2)))
    assert (during.panel.length, after.panel.length) == (99, 100)
    assert str(during.inventory.clock.as_of) == "2024-11-27" and during.inventory.doubt is None


def test_an_order_due_before_the_count_is_overdue_and_flagged():
    coming = items(due=["2023-04-13", "2023-04-14", "2023-04-15"], quantity=50)
    night = forecasting.run(STEADY, models="tsb", on_hand=0, open_orders=coming, lead_time=3, as_of="2023-04-14")
    assert night.orders["overdue"].tolist() == [50, 0, 0]
    assert night.orders["order_quantity"].tolist() == [50, 50, 40]
    assert "Items with an overdue open order, taken to arrive on 2023-04-14: 's00'." in night.notes


def test_the_horizon_reaches_from_the_count():
    assert problem_of(STEADY, horizon=14, as_of="2023-04-15").horizon == 17


def test_a_scheduled_run_counts_today_and_never_before_the_sales_end():
    settings = Settings(include_today=True)
    days = [read_problem(settings, date(2023, 4, day), source=STEADY).inventory.clock.as_of for day in (11, 14)]
    assert list(map(str, days)) == ["2023-04-12", "2023-04-14"]


def test_sales_that_are_older_than_a_horizon_give_a_preview():
    placed = orders(on_hand=0, lead_time=1, as_of="2023-05-12")
    assert (placed["kind"] == "preview").all() and "too old" in placed["reason"][0]


def test_only_a_suppliers_order_day_gives_its_order():
    stock = items(on_hand=40, supplier=["Acme", "bolt", "Cole"])
    placed = orders(items=stock, lead_time=1, order_days="Acme=wed,sat; Bolt=Friday")  # today is a Wednesday
    assert placed["kind"].tolist() == ["order", "preview", "order"]
    assert placed["assumed"].tolist() == [False, True, False]
    assert placed["reason"][1] == "Not an order day: the next is Friday 2023-04-14."
    assert placed["review_period"].tolist() == [3, 7, 7]
    assert placed["order_quantity"].tolist() == [0, 60, 40]
    assert placed["arrival_date"].dt.day.tolist() == [13, 15, 13]


def test_the_backtest_orders_on_the_order_days_only():
    night = forecasting.run(STEADY, models="tsb", order_days={"*": "mon,thu"})
    periods = night.problem.windows.test_start + np.flatnonzero(night.trials[0].ordered.any(axis=0))
    assert set(periods % 7) == {0, 3}
    assert night.costs["fill_rate"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"as_of": "2023-04-11"}, "the sales run to the end of 2023-04-11"),
        ({"as_of": "2032-04-12"}, "too long to forecast across"),
        ({"as_of": "12/04/2023"}, "give a date such as"),
        ({"order_days": "mon,thu", "review_period": 14}, "needs a single order day"),
        ({"order_days": "mon,thr"}, "'thr' is not one"),
        ({"order_days": "Acne=mon", "supplier": "Acme"}, "no item has the supplier 'Acne'.*'Acme'"),
    ],
)
def test_impossible_days_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        orders(**settings)


@pytest.fixture
def is_held_back(tmp_path):
    published = Versions(tmp_path)

    def night(days, scheduled=False, yesterday=False, **settings):
        problem, count = check_stock(published, problem_of(long_table([[10] * days] * 3), **settings), scheduled)
        if yesterday:
            count["seen"] = str(date.today() - timedelta(1))
        with published.write(new_version()) as folder:
            write_json(folder / "run.json", {"format_version": 1, "stock_count": count})
        return problem.inventory.doubt is not None

    return night


def test_stock_that_stands_still_while_sales_move_on_holds_orders_back_until_it_changes(is_held_back):
    stock, coming = items(on_hand=[1, 2, 3]), items(due="2023-04-20", quantity=5)
    assert not is_held_back(100, items=stock)
    assert not is_held_back(100, items=stock)
    assert is_held_back(101, items=stock[::-1].assign(unit_cost=2))
    assert is_held_back(101, items=stock)
    assert not is_held_back(102)
    assert is_held_back(102, items=stock)
    assert not is_held_back(102, items=stock, open_orders=coming)
    assert not is_held_back(103, items=stock, open_orders=coming, stock_is_current=True)
    assert not is_held_back(104, items=items(on_hand=[0, 2, 3]), open_orders=coming)


def test_a_later_date_on_the_same_files_is_a_correction_by_hand_but_not_on_another_night(is_held_back):
    assert not is_held_back(100, on_hand=5)
    assert not is_held_back(100, on_hand=5, as_of="2023-04-14")
    assert not is_held_back(102, on_hand=5, as_of="2023-04-14")
    assert is_held_back(102, on_hand=5, as_of="2023-04-15", scheduled=True)
    assert not is_held_back(102, on_hand=6, as_of="2023-04-15", yesterday=True)
    assert is_held_back(102, on_hand=6, as_of="2023-04-16")
