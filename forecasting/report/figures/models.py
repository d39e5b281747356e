"""How the models were trained, and how they did."""

from typing import Any

import numpy as np

from forecasting.contest import Result
from forecasting.data.panel import sample
from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.metrics import calibration, decile_loss
from forecasting.models.forecast import LEVELS, Forecast
from forecasting.report.figures.palette import ACTUAL, LOOKS, OVER
from forecasting.report.figures.parts import Figure, figure, model_line, plain
from forecasting.report.wording import titled
from forecasting.upkeep import live

MOST_TARGETS = 120_000
PERIODS = {"train": "Training", "validation": "Validation", "test": "Test", "forecast": "Forecast"}
PERIOD_COLOURS = (OVER, "#6f8aa3", "#41566b", ACTUAL)


def sampled(backtests: Backtests) -> Backtests:
    per_series = next(iter(backtests.forecasts.values())).mean[0].size
    return backtests.select(sample(len(backtests.panel), 1 + MOST_TARGETS // per_series))


def error_by_horizon(backtests: Backtests, champion: str) -> Figure:
    # Prices count by their errors in percent, so that a dear share weighs no more than a cheap one.
    units = backtests.actual if backtests.panel.are_prices else np.float32(1)
    demand = np.nansum(backtests.actual / units, axis=(0, 1))
    (steps,) = np.nonzero(demand)
    lines = [
        model_line(name, steps + 1, loss[steps] / demand[steps], name == champion)
        for name, forecast in _champion_last(backtests, champion)
        for loss in [np.nansum(decile_loss(forecast, backtests.actual) / units, axis=(0, 1))]
    ]
    ahead = f"{backtests.panel.frequency.unit.capitalize()}s ahead"
    title = f"Error (WQL, % of {'price' if backtests.panel.are_prices else 'demand'})"
    return figure(lines, ahead, title, yaxis={"tickformat": ".1~%"}, xaxis={"dtick": 1} if len(steps) < 9 else {})


def calibration_curves(backtests: Backtests, champion: str) -> Figure:
    ideal: Figure = {"type": "scatter", "mode": "lines", "name": "ideal", "x": [0, 1], "y": [0, 1]}
    lines = [
        model_line(name, LEVELS, calibration(forecast, backtests.actual), name == champion)
        for name, forecast in _champion_last(backtests, champion)
    ]
    share = {"tickformat": ".0%", "range": [0, 1.02]}
    ideal["line"] = {"color": ACTUAL, "width": 1, "dash": "dash"}
    return figure([*lines, ideal], "Forecast quantile (%)", "Outcomes under it (%)", xaxis=share, yaxis=share)


def time_line(night: Result[Any]) -> Figure:
    lines = [
        {"type": "scatter", "mode": "lines", "name": PERIODS[name], "line": {"color": colour, "width": 18}}
        | {"x": plain(np.array(dates, "datetime64[D]") + np.arange(2)), "y": [_dated(name, dates)] * 2}
        | {"hoverinfo": "text", "text": " to ".join(dates)}
        for (name, dates), colour in zip(night.problem.splits().items(), PERIOD_COLOURS, strict=True)
    ]
    return figure(lines, "Date", "", 260, showlegend=False, yaxis={"autorange": "reversed"})


def loss_curves(night: Result[Any], curve: str) -> Figure | None:
    """Models differ in their loss and their number of steps, so both are shown as shares."""
    lines = [
        model_line(trial.name, steps / steps[-1], losses / losses[0], trial.name == night.champion)
        for trial in night.trials
        if len(points := trial.training.curves.get(curve, {})) > 1
        for steps, losses in [np.array(list(points.items())).T]
        if losses[0] > 0
    ]
    axes: dict[str, Any] = {"xaxis": {"tickformat": ".0%"}, "yaxis": {"tickformat": ".1~%"}}
    return figure(lines, "Training done (% of steps)", "Loss (% of the first)", **axes) if lines else None


def gradients(night: Result[Any]) -> Figure | None:
    lines = [
        model_line(trial.name, list(points), list(points.values()), trial.name == night.champion)
        for trial in night.trials
        if any((points := trial.training.curves.get("gradient_by_step_back", {})).values())
    ]
    axis = {"type": "log", "exponentformat": "power", "dtick": 1}
    return figure(lines, "Steps back in time", "Gradient size (norm, log scale)", yaxis=axis) if lines else None


def live_accuracy(night: Result[Any], nights: list[dict[str, Any]]) -> Figure | None:
    scores = {one["day"]: score["live_wql"] for one in nights if (score := live.accuracy([one]))}
    if not scores:
        return None
    published = {"type": "scatter", "mode": "lines+markers", "name": "published forecasts", "line": {"color": ACTUAL}}
    published |= {"x": list(scores), "y": plain(list(scores.values()))}
    expected = model_line(night.champion, list(scores), [night.champions_trial.metrics["wql"]] * len(scores))
    expected["name"] += " in the backtest"
    axis = {"tickformat": ".1~%", "rangemode": "tozero"}
    days = {"type": "category"} if len(scores) < 6 else {}
    return figure([published, expected], "Date of the outcomes", "Error (WQL, %)", yaxis=axis, xaxis=days)


def skill_by_model(night: Result[Any]) -> Figure:
    rows = night.metrics.fillna({"skill": 0}).sort_values("skill", kind="stable")
    bars: Figure = {"type": "bar", "orientation": "h", "name": "Skill", "x": plain(rows["skill"])}
    bars["y"] = [titled(name, night.champion) for name in rows["model"]]
    bars["marker"] = {"color": [LOOKS[name][0] for name in rows["model"]]}
    title = "Skill (% of the loss)"
    return figure([bars], title, "", 90 + 28 * len(rows), showlegend=False, xaxis={"tickformat": "+.1~%"})


def _champion_last(backtests: Backtests, champion: str) -> list[tuple[str, Forecast]]:
    """So that its line lies on top."""
    return sorted(backtests.forecasts.items(), key=lambda item: item[0] == champion)


def _dated(period: str, dates: list[str]) -> str:
    return f"{PERIODS[period]}<br>from {dates[0]}"
