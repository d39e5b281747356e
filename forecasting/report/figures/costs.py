"""The cost comparison."""

import numpy as np

from forecasting.night import Night
from forecasting.report.figures.palette import OVER, SHORT, WASTE
from forecasting.report.figures.parts import Figure, figure, model_line
from forecasting.report.wording import money_format, ranked_costs, titled

PARTS = (("Holding", "holding_cost", OVER), ("Stock-out", "stockout_cost", SHORT), ("Waste", "waste_cost", WASTE))


def cost_by_model(night: Night) -> Figure:
    costs = ranked_costs(night)[::-1]
    names = [titled(name, night.champion) for name in costs["model"]]
    bars: list[Figure] = [
        {"type": "bar", "orientation": "h", "name": label, "marker": {"color": colour}}
        | {"y": names, "x": costs[column].round(2).tolist()}
        for label, column, colour in PARTS
        if column != "waste_cost" or costs[column].any()
    ]
    money = money_format(costs["total_cost"].max())
    bars[-1] |= {"text": costs["total_cost"].map(money.format).tolist(), "textposition": "outside", "cliponaxis": False}
    bars[-1]["hoverinfo"] = "x+name"
    axis, margin = {"range": [0, 1.05 * costs["total_cost"].max() or 1]}, {"l": 8, "r": 60, "t": 12, "b": 8}
    return figure(
        bars, _unit(night), "", 110 + 26 * len(costs), barmode="stack", hovermode="y unified", xaxis=axis, margin=margin
    )


def service_against_stock(night: Night) -> Figure:
    lines = [
        model_line(str(name), points["average_stock"], points["fill_rate"], name == night.champion)
        for name, points in night.service_curve.groupby("model", sort=False)
    ]
    return figure(lines, "Average stock (units)", "Demand served (%)", yaxis={"tickformat": ".1~%"})


def cost_over_time(night: Night) -> Figure:
    totals = {
        name: costs.by_period.sum(axis=0, dtype=np.float64).cumsum() for name, costs in night.costs_by_name.items()
    }
    windows = night.problem.windows
    days = night.problem.panel.calendar.dates(np.arange(windows.test_start, windows.end))
    shown = (night.champion, *night.references)
    lines = [
        model_line(name, days, totals[name].round(2), name == night.champion, visible=name in shown or "legendonly")
        for name in dict.fromkeys([*shown, *totals])
    ]
    return figure(lines, "Date", f"{_unit(night)}, summed", hovermode="x unified")


def _unit(night: Night) -> str:
    return "Cost (default costs)" if night.problem.inventory.default_costs else "Cost (your currency)"
