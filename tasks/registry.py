"""The champion in MLflow's model registry: a version for each publication, and the alias on the latest's."""

import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from forecasting.store.attempts import home_id
from forecasting.store.dataset import Dataset
from tasks.mlflow_store import FILES, title

if TYPE_CHECKING:
    from forecasting.contest import Result

ALIAS, FOLDER = "champion", "champion"


def register(client: MlflowClient, name: str, run_id: str, run: str, night: "Result[Any]") -> str:
    from forecasting.store.bundle import write_bundle  # a rollback needs none of what it loads

    with TemporaryDirectory() as scratch:
        bundle, model = Path(scratch, "bundle"), Path(scratch, "model")
        write_bundle(bundle, night)
        mlflow.pyfunc.save_model(
            str(model),
            python_model=str(Path(__file__).with_name("champion_model.py")),
            artifacts={"bundle": str(bundle)},
            signature=False,  # it takes several shapes of table
            pip_requirements=[f"nightcast=={version('nightcast')}"],
        )
        client.log_artifacts(run_id, str(model), FOLDER)
    if not client.search_registered_models(f"name = '{title(name)}'"):
        client.create_registered_model(title(name), description=f"The champions of the data set {name}.")
    source = f"{client.get_run(run_id).info.artifact_uri}/{FOLDER}"
    tags = {"model": night.champion, "night": run}
    return str(client.create_model_version(title(name), source, run_id, tags, description=night.reason).version)


def crown(client: MlflowClient, name: str, record: dict[str, Any] | None) -> None:
    """Put the alias on the version of the publication whose run.json is `record`, if this MLflow has it."""
    for found in _versions(client, name) if record else ():
        if record and found.tags.get("night") == record["run"]:
            client.set_registered_model_alias(title(name), ALIAS, found.version)


def prune_registry(client: MlflowClient, experiment: str, dataset: Dataset, kept: set[str]) -> None:
    """The versions and files of this home's nights that are not `kept` go. Their metrics stay."""
    stale = {
        run.info.run_id: run
        for run in client.search_runs([experiment], f"tags.{FILES} = '{home_id(dataset)}'", max_results=5_000)
        if run.data.tags["night"] not in kept
    }
    for found in _versions(client, dataset.name):
        if found.run_id in stale:
            client.delete_model_version(title(dataset.name), found.version)
    for run_id, run in stale.items():
        address = urlsplit(run.info.artifact_uri)
        if address.scheme == "file":
            shutil.rmtree(Path(url2pathname(address.path)).parent, ignore_errors=True)
        else:
            with suppress(MlflowException, NotImplementedError):  # a team's store may not allow it
                get_artifact_repository(run.info.artifact_uri, client.tracking_uri).delete_artifacts()
        if run.info.status == "RUNNING":
            client.set_terminated(run_id, "KILLED")
        client.set_tag(run_id, FILES, "pruned")


def _versions(client: MlflowClient, name: str) -> list[Any]:
    return list(client.search_model_versions(f"name = '{title(name)}'"))
