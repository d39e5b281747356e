"""The main figures as still pictures, for pages that run no scripts."""

from io import StringIO

import numpy as np
from matplotlib import dates, figure, ticker

from forecasting.report.figures.parts import Figure

DASHES = {"solid": "-", "dot": ":", "dash": "--", "dashdot": "-."}


def picture(specification: Figure) -> str:
    """SVG, from a specification of lines or horizontal bars."""
    layout = specification["layout"]
    canvas = figure.Figure((8, 0.6 + layout["height"] / 100))
    axes, left = canvas.add_axes((0.24, 0.16, 0.54, 0.8)), np.zeros(1)
    for trace in specification["data"]:
        if trace["type"] == "bar":
            axes.barh(trace["y"], trace["x"], left=left, color=trace["marker"]["color"], label=trace["name"])
            left = left + trace["x"]
        elif trace.get("visible") != "legendonly":
            x, line = np.array(trace["x"]), trace["line"]
            if x.dtype.kind == "U":
                x = x.astype("datetime64[D]")
                axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(dates.AutoDateLocator()))
            style = {"color": line["color"], "linewidth": line["width"], "linestyle": DASHES[line["dash"]]}
            axes.plot(x, trace["y"], label=trace["name"], **style)
    for name, axis in (("xaxis", axes.xaxis), ("yaxis", axes.yaxis)):
        axis.set_label_text(layout[name]["title"]["text"])
        if "%" in layout[name].get("tickformat", ""):
            axis.set_major_formatter(ticker.PercentFormatter(1))
    if layout.get("showlegend", True):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    canvas.savefig(text := StringIO(), format="svg")
    return text.getvalue()
