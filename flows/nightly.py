"""The nightly run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect.runtime import flow_run
from prefect.states import Cancelled

from flows.deployed import nightcast_flow, require_absolute_paths
from flows.process import release_memory, tune_process
from forecasting.contest import Result
from forecasting.settings import Ingest, Settings
from forecasting.store.intake import find_dataset
from tasks.alerts import alerting
from tasks.compete import backtest_models, build_dataset, crown_champion, train_models, tune
from tasks.crews import crew_for
from tasks.ingest import ingest, ingest_alone
from tasks.publish import publish, tidy_up
from tasks.tracking import track_night
from tasks.turns import taking_turn


@dataclass(frozen=True)
class Published:
    night: Result[Any]
    folder: Path
    url: str | None  # of the same files in a bucket


@nightcast_flow("nightcast")
def nightly(settings: Settings) -> Any:
    """Ingest sales or prices, let the models compete on a backtest, and publish the champion's forecasts and orders."""
    scheduled = "auto-scheduled" in flow_run.tags
    tune_process()
    with alerting(settings):
        require_absolute_paths(settings)
        with taking_turn(find_dataset(settings), scheduled) as is_needed:
            if not is_needed:
                return Cancelled(name="Skipped", message="A later run has already caught up on this night.")
            ingested = ingest(settings, scheduled)
            contest = build_dataset(ingested)
            with (
                track_night(ingested, contest.problem) as tracked,
                crew_for(settings, ingested.dataset) as contest.crew,
            ):
                if settings.tune:
                    tune(contest, ingested.dataset, tracked)
                train_models(contest)
                backtest_models(contest, tracked)
                release_memory()
                night = crown_champion(contest)
                release_memory()
                folder = publish(night, contest, ingested, tracked)
                tidy_up(ingested, tracked)
            bucket = ingested.dataset.published.bucket
            return Published(night, folder, (bucket / folder.name).url if bucket else None)


@nightcast_flow("nightcast-ingest")
def ingest_only(settings: Ingest) -> str:
    """Add a source to the stored history. Nothing is trained or published."""
    require_absolute_paths(settings)
    return ingest_alone(settings)
