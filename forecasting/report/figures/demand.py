"""The rhythm of the sales, over all items together."""

from calendar import day_abbr, month_abbr

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY
from forecasting.data.panel import Panel
from forecasting.report.figures.palette import ACTUAL, OVER
from forecasting.report.figures.parts import Figure, figure, plain

YEAR_LOOKS = ((ACTUAL, "solid"), ("#41566b", "dash"), ("#6f8aa3", "dot"), (OVER, "solid"))  # the latest first


def total_sales(panel: Panel) -> pd.Series:
    """By date, where the shop was open."""
    totals = panel.sales.sum(axis=0, dtype=np.float64, where=~np.isnan(panel.sales) & ~panel.closed)
    return pd.Series(totals, pd.DatetimeIndex(panel.calendar.dates(np.arange(panel.length))))[panel.traded]


def boxes(panel: Panel, totals: pd.Series) -> Figure:
    """By weekday over the last year; or, where periods are not days, by month."""
    if panel.frequency is DAILY:
        totals = totals[-DAILY.year :]
        title, names, places = "Weekday", list(day_abbr), totals.index.day_of_week
    else:
        title, names, places = "Month", list(month_abbr)[1:], totals.index.month - 1
    box: Figure = {
        "type": "box",
        "name": "",
        "x": [names[place] for place in places],
        "y": plain(totals),
        "fillcolor": OVER,
    }
    box |= {"line": {"color": ACTUAL, "width": 1}, "marker": {"size": 3}}
    axis = {"categoryorder": "array", "categoryarray": names}
    return figure([box], title, _unit(panel), showlegend=False, xaxis=axis, yaxis={"rangemode": "tozero"})


def seasonality(panel: Panel, totals: pd.Series) -> Figure:
    means, names = totals.groupby([totals.index.year, totals.index.month]).mean(), list(month_abbr)
    lines = [
        {"type": "scatter", "mode": "lines+markers", "name": str(year), "line": {"color": colour, "dash": dash}}
        | {"x": [names[month] for month in means[year].index], "y": plain(means[year])}
        for year, (colour, dash) in zip(means.index.levels[0][::-1], YEAR_LOOKS, strict=False)
    ]
    axis = {"categoryorder": "array", "categoryarray": names[1:]}
    return figure(lines, "Month", _unit(panel), xaxis=axis, yaxis={"rangemode": "tozero"}, hovermode="x unified")


def _unit(panel: Panel) -> str:
    return f"Units per {panel.frequency.unit}, all items"
