"""Publishing a night."""

from pathlib import Path
from typing import Any

from prefect.runtime import flow_run

from forecasting.contest import Result
from forecasting.store.publication import write_publication
from tasks.ingest import Ingested
from tasks.step import announce, step
from tasks.tracking import TrackedNight


@step
def publish(night: Result[Any], ingested: Ingested, tracked: TrackedNight) -> Path:
    """All or nothing: `latest` moves only once every file is written and logged to MLflow."""
    announce("Publishing")
    dataset = ingested.dataset
    provenance = {
        "run": tracked.run_name,
        "history_version": ingested.version,
        "mlflow_run_id": tracked.run_id,
        "prefect_flow_run_id": flow_run.id,
        "stock_count": ingested.stock_count,
    }
    with dataset.published.write(tracked.run_name) as folder:
        write_publication(folder, night, dataset.name, provenance)
        tracked.log_night(night, folder)
    return dataset.published.root / tracked.run_name
