"""Publishing a night, and tidying up after it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect.runtime import flow_run

from forecasting.contest import Contest, Result
from forecasting.errors import ServiceError
from forecasting.night import Night
from forecasting.store.checksums import write_checksums
from forecasting.store.item_report import keep_panel
from forecasting.store.memory import write_memory
from forecasting.store.pruning import prune
from forecasting.store.publication import write_publication
from forecasting.store.records import lineage
from forecasting.store.stock_check import write_counts
from forecasting.upkeep import checks, live
from tasks.artifacts import leave_artifacts
from tasks.ingest import Ingested
from tasks.registry import crown, prune_registry, register
from tasks.step import announce, step
from tasks.tracking import TrackedNight


@step
def publish(night: Result[Any], contest: Contest[Any], ingested: Ingested, tracked: TrackedNight) -> Path:
    """All or nothing: `latest` moves only once every file is written and logged to MLflow."""
    dataset, tonight, run = ingested.dataset, ingested.tonight, tracked.run_name
    if dataset.published.current != ingested.last_run:
        raise ServiceError(f"Another machine has published {dataset.published.current} meanwhile. Run again.")
    tonight.check_forecasts(night)
    announce("Publishing")
    night = replace(night, notes=[*night.notes, *tonight.notes, tonight.training])
    with dataset.memories.write(run) as folder:
        write_memory(folder, tonight.remember(night, contest))
        keep_panel(folder, night)
    provenance = {
        "run": run,
        **lineage(dataset.published, night.champion),
        "history_version": ingested.version,
        "mlflow_run_id": tracked.run_id,
        "model_version": register(tracked.client, dataset.name, tracked.run_id, run, night),
        "prefect_flow_run_id": flow_run.id,
        "training": "full" if tonight.why_retrain else "warm",
        "data_end": str(checks.data_end(tonight.keeper.panel, tonight.keeper.last_day)),
        "max_age": ingested.max_age,
        "live": live.accuracy(live.latest_week(tonight.nights) or tonight.nights),
        "drift": live.drift(tonight.nights, night.champions_trial.card["wql"]),
    }
    with dataset.published.write(run) as folder:
        write_publication(folder, night, dataset.name, provenance, tonight.nights, contest.stopwatch)
        if isinstance(night, Night) and ingested.stock_counts is not None:
            write_counts(folder, ingested.stock_counts, night.orders)
        write_checksums(folder)  # so that MLflow's copy has them too
        tracked.log_night(night, folder)
    crown(tracked.client, dataset.name, provenance)
    leave_artifacts(night, tracked, dataset.published.root / run)
    return dataset.published.root / run


@step
def tidy_up(ingested: Ingested, tracked: TrackedNight) -> None:
    dataset = ingested.dataset
    kept = prune(dataset)
    prune_registry(tracked.client, tracked.experiment, dataset, kept)
