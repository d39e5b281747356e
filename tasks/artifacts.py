"""What a run leaves on its page in Prefect."""

import base64
import json
import os
import re
from pathlib import Path
from textwrap import indent
from typing import Any
from urllib.parse import urlencode

from prefect.artifacts import create_image_artifact, create_markdown_artifact, create_table_artifact

from forecasting.contest import Result
from forecasting.night import Night
from forecasting.report import price_wording, wording
from forecasting.store.publication import FIGURES
from tasks.tracking import TrackedNight


def leave_artifacts(night: Any, tracked: TrackedNight, folder: Path) -> None:
    key = "".join(c if c.isascii() and c.isalnum() else "-" for c in tracked.ingested.dataset.name.lower())
    if isinstance(night, Night):
        heading, table = wording.cost_heading(night), wording.cost_table(night)
        plot = "cost_by_model"
    else:
        heading, table = price_wording.backtest_heading(night), price_wording.backtest_table(night)
        plot = "skill_by_model"
    create_table_artifact(table.to_dict("records"), key=f"{key}-table", description=heading)
    picture = base64.b64encode((folder / FIGURES / f"{plot}.svg").read_bytes()).decode()
    create_image_artifact(f"data:image/svg+xml;base64,{picture}", f"{key}-plot", heading)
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
        f"- [The report]({run}/artifacts/report.html)\n\nOn disk:\n\n{indent(str(folder / 'report.html'), '    ')}\n"
    )
