"""Nightcast as a library: tables in, forecasts, orders and costs out. It starts no service and stores nothing."""

import warnings
from typing import TYPE_CHECKING, Any

from forecasting.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from forecasting.data.sales import Sales
    from forecasting.data.sources.opening import Source
    from forecasting.prices.history import PriceHistory
    from forecasting.task import Task

__all__ = ["InputError", "inspect", "lagged_table", "run"]


def run(sales: "Source", **settings: Any) -> Any:
    """Backtest the models on `sales`, then forecast and order with the champion.

    `sales`, `future`, `in_stock`, `items` and `open_orders` are DataFrames or paths. The other settings are the
    command line's, with underscores. The result has `forecasts`, `orders`, `metrics`, `costs`,
    `champion`, `failures` and `notes`, the other published tables, and `what_if`. Prices give no orders or costs,
    and a `verdict` on the random walk.
    """
    # Imported on use, here and below, so that `nightcast --help` loads neither pandas nor torch.
    from forecasting.kinds import contest_for

    competition = contest_for(_read(sales, settings))
    if competition.problem.settings.tune:
        competition.tune()
    competition.train(competition.problem.models)
    competition.score()
    for name, why in competition.failures.items():
        warnings.warn(f"{name} failed and is left out: {why}.", RuntimeWarning, stacklevel=2)
    return competition.conclude()


def lagged_table(sales: "Source", **settings: Any) -> "pd.DataFrame":
    """The supervised dataset to look at: `unique_id, ds, t-n ... t-1, target, split`, with `lags` = n."""
    return _read(sales, settings).lagged_table()


def inspect(sales: "Source", **settings: Any) -> "Sales | PriceHistory":
    """How `sales` are read. The result has `summary`, as lines of text, and `clean_table()`."""
    from forecasting.data.settings import IngestSettings
    from forecasting.kinds import look_at
    from forecasting.settings import make_settings

    frames = _frames(sales, settings, "future", "in_stock")
    return look_at(make_settings(IngestSettings, settings, "settings"), **frames)


def _read(sales: "Source", settings: dict[str, Any]) -> "Task":
    from forecasting.kinds import read_problem
    from forecasting.settings import Settings, make_settings

    frames = _frames(sales, settings, "future", "in_stock", "items", "open_orders")
    return read_problem(make_settings(Settings, settings, "settings"), **frames)


def _frames(sales: "Source", settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Take the tables out of the settings."""
    if sales is None:
        raise InputError("sales is None: give a DataFrame or a path.")
    from forecasting.upkeep.settings import UpkeepSettings

    for key in (
        *UpkeepSettings.model_fields,
        "source",
        "home",
        "name",
        "write_lagged",
        "stock_is_current",
        "replace",
        "new_items",
        "tickers",
        "store",
        "dask",
    ):
        if key in settings:
            raise InputError(f"{key} is a setting of the nightly flow. The library fetches and stores nothing.")
    return {"source": sales, **{key: settings.pop(key, None) for key in keys}}
