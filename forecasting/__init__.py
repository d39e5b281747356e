"""Nightcast as a library: tables in, forecasts, orders and costs out. It starts no service and stores nothing."""

import warnings
from typing import TYPE_CHECKING, Any

from forecasting.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from forecasting.data.tables import Source
    from forecasting.night import Night
    from forecasting.problem import Problem

__all__ = ["InputError", "lagged_table", "run"]


def run(sales: "Source", **settings: Any) -> "Night":
    """Backtest the models on `sales`, then forecast and order with the champion.

    `sales`, `future`, `items` and `open_orders` are DataFrames or paths. The other settings are the
    command line's, with underscores. The result has `forecasts`, `orders`, `metrics`, `costs`,
    `champion`, `failures` and `notes`, the other published tables, and `what_if`.
    """
    # Imported on use, here and below, so that `nightcast --help` loads neither pandas nor torch.
    from forecasting.competition import Competition

    competition = Competition(_read(sales, settings))
    if competition.problem.settings.tune:
        competition.tune()
    for name in competition.problem.settings.models:
        if competition.try_model(name) is None:
            warnings.warn(f"{name} failed and is left out: {competition.failures[name]}.", RuntimeWarning, stacklevel=2)
    return competition.conclude()


def lagged_table(sales: "Source", **settings: Any) -> "pd.DataFrame":
    """The supervised dataset to look at: `unique_id, ds, t-n ... t-1, target, split`, with `lags` = n."""
    return _read(sales, settings).lagged_table()


def _read(sales: "Source", settings: dict[str, Any]) -> "Problem":
    from forecasting.problem import read_problem
    from forecasting.settings import Settings, make_settings

    if sales is None:
        raise InputError("sales is None: give a DataFrame or a path.")
    for key in ("source", "home", "name", "write_lagged", "stock_is_current"):
        if key in settings:
            raise InputError(f"{key} is a setting of the nightly flow. The library stores nothing.")
    frames = {key: settings.pop(key, None) for key in ("future", "items", "open_orders")}
    return read_problem(make_settings(Settings, settings, "settings"), source=sales, **frames)
