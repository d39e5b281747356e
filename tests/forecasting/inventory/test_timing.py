"""No double or mistimed orders."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.kinds import contest_for, read_problem
from forecasting.settings import Settings
from forecasting.store.stock_check import check_stock, write_counts
from forecasting.store.versions import Versions, new_version
from tests.support import STEADY, items, long_table, orders, problem_of, tried


def test_demand_before_the_count_is_not_subtracted_again():
    fresh, stale = (orders(items=items(on_hand=50), lead_time=3, as_of=day) for day in (None, "2023-04-14"))
    assert fresh["order_quantity"].tolist() == stale["order_quantity"].tolist() == [50] * 3
    assert (stale["order_date"] == "2023-04-14").all() and (stale["arrival_date"] == "2023-04-17").all()
    assert (stale["run_out_date"] == "2023-04-19").all()


def test_the_order_covers_the_days_after_the_count():
    weekend_shop = long_table(np.tile([0, 0, 0, 0, 0, 30, 30], 15)[:100])  # to a Tuesday
    terms = {"models": "seasonal_naive", "on_hand": 0, "lead_time": 0, "review_period": 2, "holding_cost": 0.1}
    quantities = [forecasting.run(weekend_shop, as_of=f"2023-04-{day}", **terms).orders for day in (12, 14, 15)]
    assert [placed["order_quantity"].item() for placed in quantities] == pytest.approx([0, 30, 60], abs=2)


@pytest.mark.parametrize(
    ("freq", "as_of", "arrival"), [("W-MON", "2024-12-05", "2024-12-19"), ("MS", "2031-06-30", "2031-08-30")]
)
def test_a_count_within_a_week_or_month_still_covers_whole_ones(freq, as_of, arrival):
    terms = {"on_hand": 150, "lead_time": 2, "as_of": as_of, "holding_cost": 0.2}
    placed = forecasting.run(long_table([70] * 100, freq), models="tsb", **terms).orders
    assert placed["order_quantity"].item() == pytest.approx(60, abs=1) and placed[
        "arrival_date"
    ].item() == pd.Timestamp(arrival)


def test_within_a_month_open_orders_count_from_the_day_of_the_count():
    coming = items(due=["2031-06-02", "2031-06-30", "2031-07-01"], quantity=400)
    terms = {"on_hand": 100, "lead_time": 1, "as_of": "2031-06-29", "open_orders": coming, "holding_cost": 0.2}
    placed = forecasting.run(long_table([[300] * 100] * 3, "MS"), models="tsb", **terms).orders
    assert placed["order_quantity"].tolist() == pytest.approx([100] * 3, abs=6)
    assert placed["urgent"].tolist() == [True, False, False]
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
    assert "Items with an overdue open order, which may not come in time: 's00'." in night.notes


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


class Nights:
    def __init__(self, folder):
        self.published = Versions(folder)

    def held(self, days, scheduled=False, yesterday=False, sold=(10, 10, 10), **settings):
        """The items whose orders are held back. From day 100 on, they sell `sold` a day."""
        sales = long_table([[10] * 100 + [units] * (days - 100) for units in sold])
        problem, counts = check_stock(self.published, problem_of(sales, models="tsb", **settings), scheduled)
        counts["seen"] -= pd.Timedelta(days=yesterday * 1)
        contest = contest_for(problem)
        tried(contest, "tsb")
        placed = contest.conclude().orders
        with self.published.write(new_version()) as folder:
            write_counts(folder, counts, placed)
        return placed["unique_id"][placed["kind"] == "preview"].tolist()


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


@pytest.fixture
def is_held_back(nights):
    return lambda *arguments, **settings: len(nights.held(*arguments, lead_time=7, **settings)) == 3


def test_stock_that_stands_still_while_sales_move_on_holds_orders_back_until_it_changes(is_held_back, nights):
    stock, coming = items(on_hand=[1, 2, 3]), items(due="2023-04-20", quantity=5)
    assert not nights.held(100, lead_time=7, items=stock)
    assert not nights.held(100, lead_time=7, items=stock)
    assert is_held_back(101, items=stock[::-1].assign(unit_cost=2))
    assert is_held_back(101, items=stock)
    assert not nights.held(102)
    assert is_held_back(102, items=stock)
    assert not nights.held(102, lead_time=7, items=stock, open_orders=coming)
    assert not nights.held(103, lead_time=7, items=stock, open_orders=coming, stock_is_current=True)
    assert nights.held(104, lead_time=7, items=items(on_hand=[0, 2, 3]), open_orders=coming) == ["s01", "s02"]


def test_an_item_that_neither_sold_nor_was_ordered_may_stand_still(nights):
    assert not nights.held(100, lead_time=3, items=items(on_hand=[50, 900, 0]))
    assert nights.held(101, lead_time=3, sold=(10, 0, 0), items=items(on_hand=[40, 900, 0])) == ["s02"]
    # Its order would have come long ago, had it been sent.
    assert not nights.held(112, lead_time=3, sold=(10, 0, 0), items=items(on_hand=[30, 900, 0]))


@pytest.mark.parametrize(("days", "on_hand"), [(101, 20), (102, 20), (102, 30)])
def test_a_rollback_does_not_make_the_same_stock_good_for_a_second_order(is_held_back, nights, days, on_hand):
    assert not is_held_back(100, on_hand=30) and not is_held_back(101, on_hand=20)
    nights.published.point_to(nights.published.names()[0])
    assert is_held_back(days, on_hand=on_hand) and is_held_back(days, on_hand=on_hand)
    assert not nights.held(days, lead_time=7, on_hand=on_hand, stock_is_current=True)


def test_a_later_date_on_the_same_files_is_a_correction_by_hand_but_not_on_another_night(is_held_back):
    assert not is_held_back(100, on_hand=5)
    assert not is_held_back(100, on_hand=5, as_of="2023-04-14")
    assert not is_held_back(102, on_hand=5, as_of="2023-04-14")
    assert is_held_back(102, on_hand=5, as_of="2023-04-15", scheduled=True)
    assert not is_held_back(102, on_hand=6, as_of="2023-04-15", yesterday=True)
    assert is_held_back(102, on_hand=6, as_of="2023-04-16")


def test_today_is_the_shops_and_stays_a_word_until_each_run():
    east, west = (Settings(as_of="Today", timezone=zone) for zone in ("Pacific/Kiritimati", "Etc/GMT+12"))
    assert east.model_dump(mode="json")["as_of"] == "today" and east.order_day > west.order_day
    sales = long_table([10] * 100, start=east.order_day - timedelta(100))
    assert read_problem(east, source=sales).panel.length == 100
    assert read_problem(east, source=sales).inventory.clock.as_of == east.order_day
    assert read_problem(west, source=sales[: -(east.order_day - west.order_day).days + 1 or None]).panel.length < 100
