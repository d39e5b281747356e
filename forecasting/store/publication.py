"""The files of one night."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from forecasting.night import Night
from forecasting.report.page import render_report
from forecasting.report.workbook import write_workbook
from forecasting.store.versions import write_json

PUBLICATION_FORMAT = 1
PACKAGES = ("nightcast", "torch", "lightgbm", "numpy", "pandas", "pyarrow", "prefect", "mlflow")
FORMULA_START = r"^([=+\-@\t\r])"


def write_publication(folder: Path, night: Night, name: str, provenance: dict[str, Any]) -> None:
    """`provenance` goes into run.json: the ids under which this run is known elsewhere."""
    problem = night.problem
    for stem, table in (("forecasts", night.forecasts), ("orders", night.orders)):
        table.to_parquet(folder / f"{stem}.parquet", index=False)
        _write_csv(table, folder / f"{stem}.csv")
    night.metrics.to_csv(folder / "metrics.csv", index=False)
    night.costs.to_csv(folder / "costs.csv", index=False)
    write_workbook(folder / "orders.xlsx", night.orders, name)
    (folder / "report.html").write_text(render_report(night, name), encoding="utf-8")
    night.model.save(folder / "model")
    if problem.settings.write_lagged:
        problem.lagged_table().to_parquet(folder / "lagged.parquet", index=False)
    record = {
        "format_version": PUBLICATION_FORMAT,
        "name": name,
        **provenance,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "champion": night.champion,
        "champion_reason": night.reason,
        "data_fingerprint": problem.fingerprint,
        "settings": problem.settings.model_dump(mode="json"),
        "terms": problem.resolved_terms(),
        "default_costs": problem.inventory.default_costs,
        "periods": problem.splits(),
        "policy": vars(night.policy),
        "failed_models": night.failures,
        "notes": night.notes,
        "versions": {
            "python": platform.python_version(),
            **{package: version(package) for package in PACKAGES},
        },
    }
    write_json(folder / "run.json", record)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    columns, plain_ascii = {}, True
    for name, values in table.items():
        if pd.api.types.is_datetime64_dtype(values):
            columns[name] = pa.array(values).cast(pa.date32())
        elif pd.api.types.is_numeric_dtype(values):
            columns[name] = pa.array(values)
        else:
            # The apostrophe keeps a spreadsheet from running a name as a formula.
            texts = values.astype(str).fillna("").str.replace(FORMULA_START, r"'\1", regex=True)
            columns[name] = pa.array(texts)
            plain_ascii &= bool(texts.str.isascii().all())
    with path.open("wb") as file:
        # Excel needs the byte-order mark to show other scripts, but some programs trip over it.
        file.write((",".join(columns) + "\n").encode("ascii" if plain_ascii else "utf-8-sig"))
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))
