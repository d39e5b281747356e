"""Nightcast as a library: tables in, forecasts, orders and costs out. It starts no service and stores nothing."""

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
    `champion` and `notes`.
    """
    # Imported on use, here and below, so that `nightcast --help` loads neither pandas nor torch.
    from forecasting.night import conclude, prepare_backtest, try_model

    problem = _read(sales, settings)
    backtest = prepare_backtest(problem)
    return conclude(problem, backtest, [try_model(problem, backtest, name) for name in problem.settings.models])


def lagged_table(sales: "Source", lags: int | None = None, **settings: Any) -> "pd.DataFrame":
    """The supervised dataset to look at: `unique_id, ds, t-n ... t-1, target, split`."""
    if lags is not None and lags < 1:
        raise InputError(f"lags {lags!r}: give at least 1.")
    return _read(sales, settings).lagged_table(lags)


def _read(sales: "Source", settings: dict[str, Any]) -> "Problem":
    from forecasting.problem import read_problem
    from forecasting.settings import make_settings

    for key in ("source", "home", "name", "write_lagged"):
        if key in settings:
            raise InputError(f"{key} is a setting of the nightly flow. The library stores nothing.")
    frames = {key: settings.pop(key, None) for key in ("future", "items", "open_orders")}
    return read_problem(make_settings(settings, "settings"), source=sales, **frames)
