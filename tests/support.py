"""Small made-up data sets, and the way to the real ones."""

import json
import re
import socket
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.kin import find_kin
from forecasting.evaluation.backtest import Backtest
from forecasting.inventory.terms import NEVER, Terms
from forecasting.kinds import read_problem
from forecasting.models.registry import DEFAULT_FIELD, create_model
from forecasting.settings import Settings

ROOT = Path(__file__).parents[1]
# One preset for each way of reading a window, cut down to be quick.
QUICK_PRESETS = ("lstm-dropout", "rnn-diff", "mlp-5x100", "transformer-6x6", "informer-window")
EVERY_KIND = (*DEFAULT_FIELD, *QUICK_PRESETS)


def real_data(relative, folder="data"):
    path = ROOT.parent / "shared" / folder / relative
    if not path.exists():
        pytest.skip(f"the public data set {relative} is not beside this checkout")
    return path


def long_table(values, freq="D", start="2023-01-02", **columns):
    """From [series, time] arrays. Series are called s00, s01 and so on."""
    values = np.atleast_2d(np.asarray(values, float))
    size, length = values.shape
    return pd.DataFrame(
        {
            "unique_id": np.repeat([f"s{number:02d}" for number in range(size)], length),
            "ds": np.tile(pd.date_range(start, periods=length, freq=freq), size),
            "y": values.ravel(),
            **{name: np.broadcast_to(column, values.shape).ravel() for name, column in columns.items()},
        }
    )


STEADY = long_table(np.full((3, 100), 10))  # to Tuesday 2023-04-11


def orders(**settings):
    return forecasting.run(STEADY, models="moving_average", **settings).orders


def items(**columns):
    return pd.DataFrame({"unique_id": ["s00", "s01", "s02"], **columns})


def poisson_table(size=6, length=140, rate=8.0, seed=0, **options):
    return long_table(np.random.default_rng(seed).poisson(rate, (size, length)), **options)


def random_walks(size, length, seed=0):
    """Closes on weekdays, with a column for each of the tickers T0, T1 and so on."""
    steps = np.random.default_rng(seed).normal(0, 0.015, (length, size))
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), pd.bdate_range("2021-01-04", periods=length)).add_prefix(
        "T"
    )


def first_days(table, days):
    return table[table["ds"] < table["ds"].min() + pd.Timedelta(days=days)]


def cut_future(table, horizon, *columns):
    """The history without its last `horizon` periods, and those periods' known-ahead columns."""
    ahead = table["ds"] >= np.sort(table["ds"].unique())[-horizon]
    return table[~ahead], table.loc[ahead, ["unique_id", "ds", *columns]]


def panel_of(table):
    return forecasting.inspect(table).panel


def problem_of(table, future=None, items=None, open_orders=None, **settings):
    return read_problem(Settings(**settings), source=table, future=future, items=items, open_orders=open_orders)


def new_model(name, past, validation, horizon, seed=0):
    """Ready to be fitted on `past`. An ensemble comes with fitted members."""
    model = create_model(name, horizon, seed, **({"lags": 8, "epochs": 1} if name in QUICK_PRESETS else {}))
    if name == "ensemble":
        model.members = [create_model(member, horizon, seed) for member in ("tsb", "mlp", "lightgbm")]
        for member in model.members:
            member.fit(past, validation)
    return model


def backtest_of(problem):
    return Backtest(problem.panel, problem.inventory.terms, problem.windows, problem.horizon)


def tried(contest, *names):
    """The last one's trial."""
    contest.train(names)
    contest.score()
    return contest.trials[-1]


def with_kin(panel):
    return replace(panel, kin=find_kin(panel.y, panel.frequency, {"pair": np.arange(len(panel)) // 2}))


def uniform_terms(size, lead_time, review_period, **given):
    """Each term is one value for all items, or one for each."""
    values = {"holding_cost": 0.2, "stockout_cost": 1.0, "shelf_life": NEVER, "waste_cost": 1.0}
    values |= {"backorders": False, "priced": True, "active": True}
    values |= dict.fromkeys(("moq", "pack_size", "min_stock", "fill_rate", "least_service"), 0.0)
    values |= {"lead_time": lead_time, "review_period": review_period, **given}
    order_days = values.pop("order_days", np.zeros((size, 7), bool))
    return Terms(order_days=order_days, **{name: np.broadcast_to(value, size) for name, value in values.items()})


def rows_of(sales):
    return [(item, f"{day:%Y-%m-%d}", sold) for item, day, sold, *_ in sales.clean_table().itertuples(index=False)]


def embedded(html):
    """The data in a report."""
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', html)[1])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
