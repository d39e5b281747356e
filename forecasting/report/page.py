"""report.html: one file that opens with no network."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from forecasting.contest import Result
from forecasting.night import Night
from forecasting.report import price_wording, wording
from forecasting.report.figures import cost_figure, forecast_figure, service_figure

ITEMS_PLOTTED = 12


def render_report(night: Result[Any], name: str) -> str:
    problem = night.problem
    if is_sales := isinstance(night, Night):
        plotted = np.argsort(-night.forecast.mean.sum(axis=(1, 2)), kind="stable")[:ITEMS_PLOTTED]
    else:
        plotted = np.arange(len(problem.panel))[:ITEMS_PLOTTED]
    figures = [cost_figure(night), service_figure(night)] if isinstance(night, Night) else []
    pages = Environment(
        loader=PackageLoader("forecasting.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return pages.get_template("report.html" if is_sales else "prices.html").render(
        name=name,
        night=night,
        problem=problem,
        wording=wording if is_sales else price_wording,
        items=problem.panel.ids[plotted].tolist(),
        figures=[*figures, *(forecast_figure(night, series) for series in plotted)],
        plotly=get_plotlyjs(),
    )
