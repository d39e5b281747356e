"""The nightly run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect.runtime import flow_run

from flows.deployed import nightcast_flow, require_absolute_paths
from forecasting.contest import Result
from forecasting.settings import Settings
from tasks.compete import build_dataset, compete, crown_champion, tune
from tasks.ingest import ingest
from tasks.publish import publish
from tasks.tracking import track_night


@dataclass(frozen=True)
class Published:
    night: Result[Any]
    folder: Path


@nightcast_flow("nightcast")
def nightly(settings: Settings) -> Published:
    """Ingest sales or prices, let the models compete on a backtest, and publish the champion's forecasts and orders."""
    require_absolute_paths(settings)
    ingested = ingest(settings, scheduled="auto-scheduled" in flow_run.tags)
    competition = build_dataset(ingested)
    with track_night(ingested) as tracked:
        if settings.tune:
            tune(competition, ingested.dataset, tracked)
        for name in ingested.problem.models:
            compete.with_options(task_run_name=name)(competition, name, tracked)
        night = crown_champion(competition)
        return Published(night, publish(night, ingested, tracked))
