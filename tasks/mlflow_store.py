"""Reaching MLflow: the user's server if one is set, else SQLite under the home folder."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from forecasting.errors import ServiceError

FILES = "files_of"  # a tag: the home whose pruning a run's files are subject to
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def title(name: str) -> str:
    """Of a data set's experiment, and of its registered model."""
    return f"nightcast-{name}"


def embedded_uri(home: Path) -> str:
    return _sqlite_uri(_database(home / "mlflow"))


def warm_up(home: Path) -> None:
    MlflowClient(embedded_uri(home)).search_experiments(max_results=1)


def open_experiment(home: Path, name: str) -> tuple[MlflowClient, str]:
    """A client, and the id of the data set's experiment."""
    uri, artifacts = os.environ.get("MLFLOW_TRACKING_URI") or embedded_uri(home), None
    if uri.startswith("http"):
        _check_health(uri)
    if uri.startswith("sqlite"):
        artifacts = (home / "mlflow" / "artifacts" / name).as_uri()  # else they land in the working folder
    client = MlflowClient(uri, os.environ.get("MLFLOW_REGISTRY_URI") or uri)
    if (experiment := client.get_experiment_by_name(title(name))) is None:
        try:
            return client, client.create_experiment(
                title(name), artifacts, {"mlflow.experimentKind": "custom_model_development"}
            )
        except MlflowException:
            if (experiment := client.get_experiment_by_name(title(name))) is None:  # else another run was quicker
                raise
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return client, experiment.experiment_id


def _check_health(uri: str) -> None:
    """MLflow's client would retry an unreachable server for minutes."""
    try:
        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=1, timeout=10)
    except MlflowException:
        server = urlsplit(uri).netloc.rpartition("@")[2]
        raise ServiceError(f"The MLflow server at {server} (MLFLOW_TRACKING_URI) does not answer.") from None


def _database(folder: Path) -> Path:
    """Created under a lock and renamed when whole: two processes creating it at once corrupt it for good."""
    path = folder / "mlflow.db"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "create.lock"):
        if not path.exists():
            with TemporaryDirectory(dir=folder, prefix=".draft-") as drafts:
                draft = Path(drafts) / path.name
                MlflowClient(_sqlite_uri(draft)).search_experiments(max_results=1)
                with closing(sqlite3.connect(draft)) as connection:
                    connection.execute("VACUUM INTO ?", (f"{draft}.whole",))
                Path(f"{draft}.whole").rename(path)
        _follow_move(path, (folder / "artifacts").as_uri())
    return path


def _follow_move(database: Path, artifacts: str) -> None:
    """MLflow stores absolute paths, which a moved or restored home folder would leave pointing at the old one."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        ours = "SELECT artifact_location FROM experiments WHERE name LIKE 'nightcast-%'"
        for old in {location.rpartition("/")[0] for (location,) in connection.execute(ours)} - {artifacts}:
            for table, column in PATH_COLUMNS if old.endswith("/mlflow/artifacts") else ():
                moved = f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                connection.execute(f"{moved} WHERE instr({column}, :old) = 1", {"old": old, "new": artifacts})


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{path}"
