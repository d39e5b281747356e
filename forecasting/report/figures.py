"""The report's plots, as plotly.js specifications. No text from a user's file goes into them."""

from typing import Any

import numpy as np

from forecasting.contest import Result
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


def forecast_figure(night: Result[Any], series: int) -> Figure:
    forecast, is_price = night.forecast, night.problem.panel.are_prices
    panel = night.problem.whole
    periods = np.arange(max(0, panel.length - max(HORIZONS_OF_HISTORY * forecast.horizon, 60 * is_price)), panel.length)
    periods = periods[panel.observed[series, periods]] if is_price else periods
    past = panel.dates_of(np.full_like(periods, series), periods)
    ahead = np.broadcast_to(night.dates_ahead, forecast.mean[:, 0].shape)[series]
    quantiles = forecast.quantiles[series, 0]

    def line(name: str, dates: np.ndarray, values: np.ndarray, **style: Any) -> Figure:
        shown = [None if np.isnan(value) else float(f"{value:.6g}") for value in values]
        return {"type": "scatter", "mode": "lines", "name": name, "x": dates.astype(str).tolist(), "y": shown, **style}

    def dotted(colour: str) -> dict[str, Any]:
        """Markers, since a period between two masked ones has no line to show it."""
        return {"mode": "lines+markers", "line": {"color": colour, "width": 1.5}, "marker": {"size": 3}}

    edge = {"line": {"width": 0}} if len(ahead) > 1 else {"mode": "markers", "marker": {"color": BAND, "size": 8}}
    lines = [
        line("Close" if is_price else "Observed demand", past, panel.y[series, periods], **dotted(GREY)),
        line("Low end of band", ahead, quantiles[:, Q10], **edge, showlegend=False),
        line("80% band", ahead, quantiles[:, Q90], **edge, fill="tonexty", fillcolor=BAND),
        line("Mean forecast", ahead, forecast.mean[series, 0], **dotted(BLUE)),
    ]
    layout = _layout(280, x_title="", y_title="Price, as quoted" if is_price else f"Units per {panel.frequency.unit}")
    layout["yaxis"]["rangemode"] = "normal" if is_price else "tozero"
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
