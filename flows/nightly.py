"""The nightly run."""

from dataclasses import dataclass
from pathlib import Path

from prefect import flow
from prefect.runtime import deployment

from forecasting.errors import InputError
from forecasting.night import Night
from forecasting.settings import PATHS, Settings
from tasks.compete import build_dataset, compete, crown_champion, tune
from tasks.ingest import ingest
from tasks.publish import publish
from tasks.tracking import track_night


@dataclass(frozen=True)
class Published:
    night: Night
    folder: Path


@flow(name="nightcast", persist_result=False)
def nightly(settings: Settings) -> Published:
    """Ingest sales, let the models compete on a backtest, and publish the champion's forecasts and orders."""
    if deployment.id:
        _require_absolute_paths(settings)
    ingested = ingest(settings)
    competition = build_dataset(ingested)
    with track_night(ingested) as tracked:
        if settings.tune:
            tune(competition, ingested.dataset, tracked)
        for name in settings.models:
            compete.with_options(task_run_name=name)(competition, name, tracked)
        night = crown_champion(competition)
        return Published(night, publish(night, ingested, tracked))


def _require_absolute_paths(settings: Settings) -> None:
    """A worker runs in a temporary folder, and would delete whatever was stored relative to it."""
    for key in PATHS:
        path = getattr(settings, key)
        if path is not None and not path.is_absolute():
            raise InputError(f"{key} {str(path)!r}: a deployment needs an absolute path.")
