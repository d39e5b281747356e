import subprocess
import sys

import pytest

from forecasting.store.dataset import Dataset
from forecasting.upkeep.tonight import Tonight
from tasks.ingest import Ingested
from tasks.mlflow_store import open_experiment
from tasks.tracking import track_night
from tests.support import poisson_table, problem_of


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home whose MLflow database two processes set out to create at the same moment."""
    home = tmp_path_factory.mktemp("home")
    script = "import pathlib, tasks.mlflow_store as m; print(m.open_experiment(pathlib.Path.cwd(), 'shop')[1])"
    rivals = [subprocess.Popen([sys.executable, "-c", script], cwd=home, stdout=subprocess.PIPE) for _ in range(2)]
    assert [(rival.communicate()[0], rival.returncode) for rival in rivals] == [(b"1\n", 0)] * 2
    return home


def test_a_night_that_fails_is_marked_failed(home):
    problem = problem_of(poisson_table())
    ingested = Ingested(Tonight(problem, None), Dataset(home, "shop"), "version")
    with pytest.raises(FloatingPointError), track_night(ingested, problem) as tracked, tracked.child("lstm") as child:
        raise FloatingPointError
    assert [tracked.client.get_run(run).info.status for run in (tracked.run_id, child)] == ["FAILED"] * 2


def test_deleting_the_experiment_does_not_stop_later_nights(home):
    client, experiment = open_experiment(home, "shop")
    client.delete_experiment(experiment)
    assert client.create_run(open_experiment(home, "shop")[1]).info.status == "RUNNING"
