"""A night in MLflow: a parent run, and a child for each model with the same names for the same things."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from forecasting.contest import Result
from forecasting.errors import ServiceError
from forecasting.evaluation.trial import Entry
from forecasting.evaluation.tuning import Tuning
from forecasting.store.attempts import home_id
from forecasting.store.records import read_record
from forecasting.store.versions import new_version
from forecasting.task import Task
from forecasting.upkeep import live
from tasks.ingest import Ingested
from tasks.mlflow_store import FILES, open_experiment
from tasks.registry import crown


class TrackedNight:
    def __init__(self, client: MlflowClient, experiment: str, ingested: Ingested, problem: Task) -> None:
        self.problem = problem
        self.client, self.experiment, self.ingested = client, experiment, ingested
        self.run_name = new_version()
        self.run_id = ""
        self.children: dict[str, str] = {}

    @contextmanager
    def run(self, name: str, tags: dict[str, str]) -> Iterator[str]:
        """A run that carries the night's data and terms, and ends as failed if the block does."""
        problem, dataset = self.problem, self.ingested.dataset
        tags = {**tags, **problem.tags, "night": self.run_name, "history_version": self.ingested.version}
        tags[FILES] = home_id(dataset)
        run_id = self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        status = "FAILED"
        try:
            windows = {f"{split}_periods": " to ".join(dates) for split, dates in problem.splits().items()}
            shared = {"seed": problem.settings.seed, "series": len(problem.panel), **problem.resolved_terms()}
            self._log(run_id, {**shared, **windows})
            stored = (dataset.history.root / self.ingested.version).as_uri()
            data = Dataset(dataset.name, problem.fingerprint[:32], "local", f'{{"uri": "{stored}"}}')
            self.client.log_inputs(run_id, [DatasetInput(data, [InputTag("mlflow.data.context", "history")])])
            yield run_id
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            self.client.set_terminated(run_id, status)

    @contextmanager
    def child(self, model: str) -> Iterator[str]:
        with self.run(model, {"mlflow.parentRunId": self.run_id, "model": model}) as run_id:
            self.children[model] = run_id
            yield run_id

    def log_trial(self, run_id: str, trial: Entry) -> None:
        is_fresh = self.ingested.tonight.why_retrain
        self._log(run_id, trial.parameters, {**_points(trial.scores), **(trial.training.curves if is_fresh else {})})
        if not is_fresh:
            return
        with TemporaryDirectory() as folder:
            trial.model.save(Path(folder))
            self.client.log_artifacts(run_id, folder, "model")

    def log_failure(self, model: str, reason: str) -> None:
        self.client.set_tag(self.children[model], "failure", reason)
        self.client.set_terminated(self.children[model], "FAILED")

    def log_tuning(self, tuning: Tuning) -> None:
        """A run of its own, with a child per attempt, so that the night's children stay one per model."""
        with self.run(f"{self.run_name}-tuning", {"stage": "tuning"}) as search:
            chosen = {
                f"{model}.{key}": value for model, options in tuning.options.items() for key, value in options.items()
            }
            self._log(search, {**chosen, "attempts": len(tuning.attempts)})
            for number, attempt in enumerate(tuning.attempts, 1):
                with self.run(f"{attempt.model}-{number}", {"mlflow.parentRunId": search, "stage": "tuning"}) as run_id:
                    self._log(run_id, {"model": attempt.model, **attempt.options}, {"validation_wql": {0: attempt.wql}})

    def log_night(self, night: Result[Any], publication: Path) -> None:
        """The parent shows the champion's scores, and holds the published files."""
        for model, run_id in self.children.items():
            self.client.set_tag(run_id, "champion", str(model == night.champion).lower())
        for model, reason in night.failures.items():
            self.log_failure(model, reason)
        source = night.problem.heading[0].removeprefix("Source: ")
        tags = [
            RunTag("champion", night.champion),
            RunTag("champion_reason", night.reason),
            RunTag("training", self.ingested.tonight.training),
        ]
        self._log(self.run_id, {"source": source, "models": ",".join(night.problem.models)}, _points(night.scores))
        self.client.log_batch(self.run_id, tags=tags)
        self.client.log_artifacts(self.run_id, str(publication))
        self.log_live()

    def log_live(self) -> None:
        """On tonight's run, and as a point of the series that one lasting run holds. Its steps are days."""
        tonight = self.ingested.tonight
        if not tonight.new_score or not (scores := live.accuracy([tonight.new_score])):
            return
        self._log(self.run_id, {}, _points(scores))
        found = self.client.search_runs([self.experiment], "tags.stage = 'live'", max_results=1)
        tags = {"stage": "live", "first_day": tonight.new_score["day"]}
        run = found[0] if found else self.client.create_run(self.experiment, tags=tags, run_name="live-accuracy")
        step = (date.fromisoformat(tonight.new_score["day"]) - date.fromisoformat(run.data.tags["first_day"])).days
        self._log(run.info.run_id, {}, {name: {step: value} for name, value in scores.items()})
        self.client.set_terminated(run.info.run_id)

    def _log(self, run_id: str, parameters: dict[str, Any], curves: dict[str, dict[int, float]] | None = None) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(name, value, now, step)
            for name, curve in (curves or {}).items()
            for step, value in curve.items()
            if math.isfinite(value)
        ]
        self.client.log_batch(run_id, metrics, [Param(name, str(value)) for name, value in parameters.items()])


@contextmanager
def track_night(ingested: Ingested, problem: Task) -> Iterator[TrackedNight]:
    dataset = ingested.dataset
    try:
        tracked = TrackedNight(*open_experiment(dataset.home, dataset.name), ingested, problem)
        # The last night may have been killed between publishing and this.
        crown(tracked.client, dataset.name, read_record(dataset.published))
        with tracked.run(tracked.run_name, {}) as tracked.run_id:
            yield tracked
    except MlflowException as error:
        cause = re.sub(r"//[^/\s]*@", "//", " ".join(error.message.split()))[:300]
        raise ServiceError(f"MLflow failed during the run: {cause}") from None


def _points(scores: dict[str, float]) -> dict[str, dict[int, float]]:
    return {name: {0: value} for name, value in scores.items()}
