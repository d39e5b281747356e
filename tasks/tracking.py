"""A night in MLflow: a parent run, and a child for each model with the same names for the same things."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from forecasting.contest import Result
from forecasting.evaluation.trial import Entry
from forecasting.evaluation.tuning import Tuning
from forecasting.store.versions import new_version
from tasks.ingest import Ingested
from tasks.mlflow_store import open_experiment


class TrackedNight:
    def __init__(self, client: MlflowClient, experiment: str, ingested: Ingested) -> None:
        self.client, self.experiment, self.ingested = client, experiment, ingested
        self.run_name = new_version()
        self.run_id = ""
        self.children: dict[str, str] = {}

    @contextmanager
    def run(self, name: str, tags: dict[str, str]) -> Iterator[str]:
        """A run that carries the night's data and terms, and ends as failed if the block does."""
        problem, dataset = self.ingested.problem, self.ingested.dataset
        tags = {**tags, **problem.tags, "night": self.run_name, "history_version": self.ingested.version}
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
        self._log(run_id, trial.parameters, {**_points(trial.scores), **trial.training.curves})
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
        tags = [RunTag("champion", night.champion), RunTag("champion_reason", night.reason)]
        self._log(self.run_id, {"source": source, "models": ",".join(night.problem.models)}, _points(night.scores))
        self.client.log_batch(self.run_id, tags=tags)
        self.client.log_artifacts(self.run_id, str(publication))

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
def track_night(ingested: Ingested) -> Iterator[TrackedNight]:
    tracked = TrackedNight(*open_experiment(ingested.dataset.home, ingested.dataset.name), ingested)
    with tracked.run(tracked.run_name, {}) as tracked.run_id:
        yield tracked


def _points(scores: dict[str, float]) -> dict[str, dict[int, float]]:
    return {name: {0: value} for name, value in scores.items()}
