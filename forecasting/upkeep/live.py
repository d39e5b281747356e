"""How the published forecasts did, once their outcomes came."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.panel import Panel
from forecasting.evaluation.metrics import error_sums
from forecasting.models.forecast import QUANTILE_COLUMNS, Forecast

SUMS = ("count", "demand", "error", "absolute", "squared", "pinball", "covered")
NIGHTS_KEPT = 400
DRIFT, DRIFT_CELLS, DRIFT_DAYS = 1.5, 100, 7


def score_publications(
    published: Iterable[pd.DataFrame], panel: Panel, periods: int, after: str
) -> dict[str, Any] | None:
    """Their forecasts for the dates `after` that one, which lie in the panel's last `periods`."""
    series, back = np.nonzero(panel.observed[:, panel.length - periods :])
    when = back + panel.length - periods
    days = panel.dates_of(series, when).astype("datetime64[ms]")
    outcomes = pd.DataFrame(
        {"unique_id": pd.array(panel.ids, dtype=str).take(series), "ds": days, "y": panel.y[series, when]}
    )
    outcomes = outcomes[outcomes["ds"] > after]
    # Several runs may have published from the same data.
    distinct = {table["ds"].min(): table for table in published}
    rows = pd.concat([table.merge(outcomes) for table in distinct.values()] or [outcomes[:0]])
    if rows.empty:
        return None
    shape = (1, 1, len(rows))
    quantiles = rows[QUANTILE_COLUMNS].to_numpy().reshape(*shape, -1)
    forecast = Forecast(np.zeros(1), rows["mean"].to_numpy().reshape(shape), quantiles, np.zeros((1, 1), bool))
    sums = error_sums(forecast, rows["y"].to_numpy().reshape(shape))[:, 0]
    return {"after": after, "day": f"{rows['ds'].max():%Y-%m-%d}", **dict(zip(SUMS, sums.tolist(), strict=True))}


def accuracy(nights: list[dict[str, Any]]) -> dict[str, float]:
    """Over all of them; empty if there is nothing to go by."""
    total = {name: sum(night[name] for night in nights) for name in SUMS}
    if not total["demand"]:
        return {}
    return {
        "live_wql": total["pinball"] / total["demand"],
        "live_bias": total["error"] / total["demand"],
        "live_coverage_80": total["covered"] / total["count"],
    }


def latest_week(nights: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The fewest last nights that span a week and enough forecasts to go by; none if all together do not."""
    for start in reversed(range(len(nights))):
        days = np.datetime64(nights[-1]["day"]) - np.datetime64(nights[start]["after"])
        if days >= DRIFT_DAYS and sum(night["count"] for night in nights[start:]) >= DRIFT_CELLS:
            return nights[start:]
    return []


def drift(nights: list[dict[str, Any]], expected_wql: float | None) -> str | None:
    wql = accuracy(latest_week(nights)).get("live_wql", 0)
    if expected_wql and wql > DRIFT * expected_wql:
        return f"the published forecasts' WQL has lately been {wql:.3g}, against {expected_wql:.3g} in the backtest"
    return None
