"""What the plots share."""

from typing import Any

import numpy as np

from forecasting.report.figures.palette import line_of
from forecasting.report.wording import model_label

Figure = dict[str, Any]


def figure(data: list[Figure], x: str, y: str, height: int = 300, **layout: Any) -> Figure:
    """`x` and `y` are the axes' titles. The page adds the looks that all plots have."""
    axes = {name: {"title": {"text": text}, **layout.pop(name, {})} for name, text in (("xaxis", x), ("yaxis", y))}
    return {"data": data, "layout": {"height": height, **axes, **layout}}


def model_line(model: str, x: Any, y: Any, is_main: bool = False, **more: Any) -> Figure:
    line = {**line_of(model), "width": 3 if is_main else 1.5}
    trace = {"type": "scatter", "mode": "lines" if len(x) > 8 else "lines+markers", "line": line}
    return {**trace, "name": model_label(model), "x": plain(x), "y": plain(y), **more}


def plain(values: Any) -> list[Any]:
    values = np.asarray(values)
    if values.dtype.kind == "M":
        return values.astype("datetime64[D]").astype(str).tolist()
    return [float(f"{value:.8g}") for value in values] if values.dtype.kind == "f" else values.tolist()
