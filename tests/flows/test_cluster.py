"""A night on a real Dask scheduler with two worker processes, and a bucket between them."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest

import forecasting
from tests.flows.conftest import prefect_rows
from tests.support import free_port, poisson_table

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
pytestmark = pytest.mark.slow
FIELD = "tsb,mlp,transformer,lightgbm,ensemble"


@pytest.fixture
def cluster(s3, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    address, loopback = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as running:

        def start(*arguments):
            log = running.enter_context((folder / "log").open("ab"))
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *loopback], cwd=folder, stdout=log, stderr=log
            )
            running.callback(process.wait)
            running.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        workers = {
            name: start("worker", address, "--name", name, "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
            for name in "ab"
        }
        client = running.enter_context(distributed.Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers, client=client)


def test_a_night_on_a_cluster_equals_one_on_a_machine_though_a_worker_is_killed(nightcast, cluster, s3, tmp_path):
    table = poisson_table(size=900, length=70)  # more than one shard
    table.to_parquet(tmp_path / "shop.parquet")
    terms = ("--models", FIELD, "--on-hand", "20", "--lead-time", "7", "--horizon", "14")
    night = nightcast.start("run", "shop.parquet", *terms, "--dask", cluster.address, "--store", s3.url, cwd=tmp_path)
    while night.poll() is None and not all(cluster.client.processing().values()):
        time.sleep(0.2)
    assert s3.files.glob(f"{s3.url}/exchange/shop/*.parquet"), night.communicate()
    cluster.workers["a"].kill()  # with a model on it
    assert night.communicate(timeout=400)[1] == "" and night.returncode == 0

    run = json.loads(s3.files.cat_file(f"{s3.url}/published/shop/latest"))["version"]
    alone = forecasting.run(table, models=FIELD, on_hand=20, lead_time=7, horizon=14)
    for stem in ("forecasts", "orders", "item_costs"):
        with s3.files.open(f"{s3.url}/published/shop/{run}/{stem}.parquet") as file:
            pd.testing.assert_frame_equal(pd.read_parquet(file), getattr(alone, stem), rtol=1e-5)
    names = {
        name
        for (name,) in prefect_rows(
            tmp_path / "nightcast-data", "select name from task_run where state_type = 'COMPLETED'"
        )
    }
    assert {*FIELD.split(","), "backtest-2", "forecast-1", "orders-1"} <= names
    assert not s3.files.exists(f"{s3.url}/exchange")

    elsewhere = nightcast.run(
        "run", "--name", "shop", *terms, "--home", "other", "--store", s3.url, "--dask", cluster.address, cwd=tmp_path
    )
    assert elsewhere.returncode == 0 and "Warm start" in elsewhere.stdout, elsewhere.stderr
    assert run not in nightcast.run("status", cwd=tmp_path).stdout.partition("Data:")[0]


def test_a_scheduler_that_does_not_answer_fails_the_night(nightcast, tmp_path):
    done = nightcast.run("run", "--models", "tsb", "--dask", f"tcp://127.0.0.1:{free_port()}", cwd=tmp_path)
    assert done.returncode == 1 and "The Dask scheduler at tcp://127.0.0.1" in done.stderr.splitlines()[-1]
    assert not (tmp_path / "nightcast-data/published/demo/latest").exists()
