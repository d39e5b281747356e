"""The report's plots, as plotly.js specifications. No text from a user's file goes into them."""

from typing import Any

import numpy as np

from forecasting.models.forecast import Q10, Q90
from forecasting.night import Night
from forecasting.report.wording import model_label

Figure = dict[str, Any]

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY, BAND = "#0072B2", "#E69F00", "#555555", "rgba(0, 114, 178, 0.2)"
PURPLE = "#CC79A7"
HORIZONS_OF_HISTORY = 4


def cost_figure(night: Night) -> Figure:
    costs = night.costs.sort_values("total_cost", ascending=False)
    bars = [
        {"type": "bar", "orientation": "h", "name": label, "marker": {"color": colour}}
        | {"y": costs["model"].map(model_label).tolist(), "x": costs[column].round(2).tolist()}
        for label, column, colour in (
            ("Holding", "holding_cost", BLUE),
            ("Stock-out", "stockout_cost", ORANGE),
            ("Waste", "waste_cost", PURPLE),
        )
        if column != "waste_cost" or costs[column].any()
    ]
    unit = "Cost (default costs)" if night.problem.inventory.default_costs else "Cost (your currency)"
    layout = _layout(130 + 32 * len(costs), x_title=unit, y_title="")
    return {"data": bars, "layout": {**layout, "barmode": "stack"}}


def service_figure(night: Night) -> Figure:
    lines = [
        {"type": "scatter", "mode": "lines+markers", "name": model_label(str(name)), "line": {"color": colour}}
        | {"x": points["average_stock"].round(2).tolist(), "y": points["fill_rate"].round(4).tolist()}
        for (name, points), colour in zip(night.service_curve.groupby("model", sort=False), (BLUE, GREY), strict=True)
    ]
    layout = _layout(320, x_title="Average stock (units)", y_title="Demand served")
    layout["yaxis"] |= {"tickformat": ".1~%", "rangemode": "normal"}
    return {"data": lines, "layout": layout}


def forecast_figure(night: Night, series: int) -> Figure:
    panel, forecast = night.problem.panel, night.forecast
    past = np.arange(max(0, panel.length - HORIZONS_OF_HISTORY * forecast.horizon), panel.length)
    ahead = panel.length + np.arange(forecast.horizon)
    quantiles = forecast.quantiles[series, 0]

    def line(name: str, periods: np.ndarray, values: np.ndarray, **style: Any) -> Figure:
        shown = [None if np.isnan(value) else float(f"{value:.6g}") for value in values]
        dates = panel.calendar.dates(periods).astype(str).tolist()
        return {"type": "scatter", "mode": "lines", "name": name, "x": dates, "y": shown, **style}

    def dotted(colour: str) -> dict[str, Any]:
        """Markers, since a period between two masked ones has no line to show it."""
        return {"mode": "lines+markers", "line": {"color": colour, "width": 1.5}, "marker": {"size": 3}}

    lines = [
        line("Observed demand", past, panel.y[series, past], **dotted(GREY)),
        line("Low end of band", ahead, quantiles[:, Q10], line={"width": 0}, showlegend=False),
        line("80% band", ahead, quantiles[:, Q90], line={"width": 0}, fill="tonexty", fillcolor=BAND),
        line("Mean forecast", ahead, forecast.mean[series, 0], **dotted(BLUE)),
    ]
    layout = _layout(280, x_title="", y_title=f"Units per {panel.frequency.unit}")
    return {"data": lines, "layout": {**layout, "hovermode": "x unified"}}


def _layout(height: int, x_title: str, y_title: str) -> dict[str, Any]:
    return {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif"},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "traceorder": "normal"},
        "xaxis": {"title": {"text": x_title}, "automargin": True},
        "yaxis": {"title": {"text": y_title}, "automargin": True, "rangemode": "tozero", "ticksuffix": " "},
    }
