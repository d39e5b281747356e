"""report.html: one file that opens with no network."""

from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from forecasting.night import Night
from forecasting.report import wording
from forecasting.report.figures import cost_figure, forecast_figure, service_figure

ITEMS_PLOTTED = 12


def render_report(night: Night, name: str) -> str:
    problem = night.problem
    largest = np.argsort(-night.forecast.mean.sum(axis=(1, 2)), kind="stable")[:ITEMS_PLOTTED]
    template = files("forecasting.report").joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        .from_string(template)
        .render(
            name=name,
            night=night,
            problem=problem,
            wording=wording,
            items=problem.panel.ids[largest].tolist(),
            figures=[
                cost_figure(night),
                service_figure(night),
                *(forecast_figure(night, series) for series in largest),
            ],
            plotly=get_plotlyjs(),
        )
    )
