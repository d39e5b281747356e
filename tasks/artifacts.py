"""What a run leaves on its page in Prefect."""

import base64
import json
import os
import re
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from prefect.artifacts import create_image_artifact, create_markdown_artifact, create_table_artifact

from forecasting.contest import Result
from forecasting.night import Night
from forecasting.report import price_wording, wording
from forecasting.report.figures import BLUE, ORANGE
from tasks.tracking import TrackedNight

ROW, LABELS, BARS = 24, 150, 400


def leave_artifacts(night: Any, tracked: TrackedNight, folder: Path) -> None:
    key = "".join(c if c.isascii() and c.isalnum() else "-" for c in tracked.ingested.dataset.name.lower())
    if isinstance(night, Night):
        heading, table = wording.cost_heading(night), wording.cost_table(night)
        costs = night.costs.sort_values("total_cost").set_index("model").rename(wording.model_label)
        plot = _bars(
            {"Holding": costs["holding_cost"], "Stock-out and waste": costs["total_cost"] - costs["holding_cost"]}
        )
    else:
        heading, table = price_wording.backtest_heading(night), price_wording.backtest_table(night)
        plot = _bars({"WQL, % of the price": 100 * night.metrics.set_index("model")["wql"].fillna(0).sort_values()})
    create_table_artifact(table.to_dict("records"), key=f"{key}-table", description=heading)
    create_image_artifact(
        f"data:image/svg+xml;base64,{base64.b64encode(plot.encode()).decode()}", f"{key}-plot", heading
    )
    create_markdown_artifact(_links(night, tracked, folder), key=f"{key}-links", description="MLflow and the report")


def _links(night: Result[Any], tracked: TrackedNight, folder: Path) -> str:
    """Prefect strips links to files, so the report is reached through MLflow."""
    uri = tracked.client.tracking_uri
    base = os.environ.get("NIGHTCAST_MLFLOW_UI") or (uri if uri.startswith("http") else "http://127.0.0.1:5000")
    home = re.sub("//.*@", "//", base).rstrip("/")
    run = f"{home}/#/experiments/{tracked.experiment}/runs/{tracked.run_id}"
    models = urlencode(
        {"runs": json.dumps([*tracked.children.values()]), "experiments": json.dumps([tracked.experiment])}
    )
    return (
        f"The champion is `{night.champion}`.\n\n- [The run in MLflow]({run})\n"
        f"- [Compare the models]({home}/#/compare-runs?{models})\n"
        f"- [The report]({run}/artifacts/report.html)\n\nOn disk:\n\n    {folder / 'report.html'}\n"
    )


def _bars(parts: dict[str, Any]) -> str:
    """Stacked bars as SVG, from series by model."""
    totals: Any = sum(parts.values())
    scale, shapes, start = BARS / (totals.max() or 1), [], 0 * totals
    for place, ((label, values), colour) in enumerate(zip(parts.items(), (BLUE, ORANGE), strict=False)):
        shapes.append(f'<text x="{LABELS + 100 * place}" y="16" fill="{colour}">&#9632; {label}</text>')
        for row, (left, width) in enumerate(zip(start * scale, values * scale, strict=True), 1):
            shapes.append(
                f'<rect x="{LABELS + left:.1f}" y="{row * ROW + 3}" width="{width:.1f}" height="18" fill="{colour}"/>'
            )
        start = start + values
    for row, (name, total) in enumerate(totals.items(), 1):
        shapes.append(f'<text x="{LABELS - 6}" y="{row * ROW + 17}" text-anchor="end">{escape(name)}</text>')
        shapes.append(f'<text x="{LABELS + total * scale + 6:.1f}" y="{row * ROW + 17}">{total:,.2f}</text>')
    size = f'width="{LABELS + BARS + 120}" height="{(len(totals) + 1) * ROW + 6}"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return f'{frame}<rect {size} fill="white"/>{"".join(shapes)}</svg>'
