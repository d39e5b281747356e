"""The VN2 competition's rules, replayed on stretches of its history: Nightcast's orders beside the organiser's.

Nightcast is run afresh for every order, on the weeks before it. The shelf here uses none of its code.
"""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd
from holdout import parser

import forecasting

ORDERS, LEAD_TIME, HOLDING_COST, STOCKOUT_COST = 6, 2, 0.2, 1.0
WEEK = pd.Timedelta(weeks=1)

# From the history, the stock on hand and the deliveries due this week and next, to the order.
Rule = Callable[[pd.DataFrame, pd.Series, list[pd.Series]], pd.Series]


def by_week(history: pd.DataFrame, column: str) -> pd.DataFrame:
    return history.pivot(index="unique_id", columns="ds", values=column)


def organiser(history: pd.DataFrame, on_hand: pd.Series, due: list[pd.Series]) -> pd.Series:
    """Up to four weeks of a 13-week moving average, with one seasonal factor per calendar week."""
    demand = by_week(history, "y").astype(float).where(by_week(history, "in_stock"))
    weeks = demand.columns.isocalendar().week
    season = demand.mean().groupby(weeks).mean()
    level = (demand / season[weeks].to_numpy()).iloc[:, -13:].mean(axis=1).fillna(0)
    ahead = pd.date_range(demand.columns[-1] + WEEK, periods=4, freq=WEEK).isocalendar().week
    return (level * season[ahead].sum() - on_hand - sum(due)).clip(lower=0).round()


def nightcast(history: pd.DataFrame, on_hand: pd.Series, due: list[pd.Series], **settings: str) -> pd.Series:
    today = history["ds"].max() + WEEK
    coming = [
        quantity.rename("quantity").reset_index().assign(due=today + at * WEEK) for at, quantity in enumerate(due)
    ]
    night = forecasting.run(
        history,
        items=on_hand.rename("on_hand").reset_index(),
        open_orders=pd.concat(coming),
        lead_time=LEAD_TIME,
        review_period=1,
        holding_cost=HOLDING_COST,
        stockout_cost=STOCKOUT_COST,
        **settings,
    )
    print(f"{today:%Y-%m-%d}: {night.champion}, {night.plan.policy}", flush=True)
    return night.orders.set_index("unique_id")["order_quantity"]


def stretch_cost(table: pd.DataFrame, rule: Rule, start: pd.Timestamp) -> float:
    sales = by_week(table, "y").astype(float)
    on_hand = sales.loc[:, : start - WEEK].iloc[:, -8:].mean(axis=1).round()
    due, cost = [on_hand] * LEAD_TIME, 0.0
    for number, week in enumerate(pd.date_range(start, periods=ORDERS + LEAD_TIME, freq=WEEK)):
        if number < ORDERS:
            due.append(rule(table[table["ds"] < week], on_hand, due))
        left = on_hand + due.pop(0) - sales[week]
        on_hand = left.clip(lower=0)
        if number >= LEAD_TIME:
            cost += HOLDING_COST * on_hand.sum() + STOCKOUT_COST * (on_hand - left).sum()
    return cost


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--start", default="2023-05-15", help="make design choices on stretches before the default")
    options.add_argument("--stretches", type=int, default=6)
    options.add_argument("--models", help="default: Nightcast's own")
    arguments = options.parse_args()

    table = pd.read_parquet(arguments.data / "panels" / "vn2.parquet").astype({"unique_id": str})
    starts = pd.date_range(arguments.start, periods=arguments.stretches, freq=(ORDERS + LEAD_TIME) * WEEK)
    ours = partial(nightcast, **({"models": arguments.models} if arguments.models else {}))
    os.environ["OMP_NUM_THREADS"] = "1"  # a stretch per core
    with ProcessPoolExecutor() as pool:
        rules = {"organiser": organiser, "nightcast": ours}
        costs = pd.DataFrame(
            {name: [*pool.map(partial(stretch_cost, table, rule), starts)] for name, rule in rules.items()}
        )
    costs.index = starts.strftime("%Y-%m-%d")
    costs.loc["total"] = costs.sum()
    print(costs.assign(saving=(1 - costs["nightcast"] / costs["organiser"]).map("{:.1%}".format)).round(1).to_string())
