"""With a team's own Prefect and MLflow servers, started here on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, timedelta
from urllib.parse import urlsplit

import httpx
import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.support import ROOT, free_port, poisson_table

pytestmark = pytest.mark.slow

SCHEDULED = {"flow_runs": {"state": {"type": {"any_": ["SCHEDULED"]}}}}


def wait_for(url):
    for _ in range(240):
        try:
            return httpx.get(url).raise_for_status()
        except httpx.HTTPError:
            time.sleep(0.5)
    pytest.fail(f"{url} never answered")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder, prefect_port, mlflow_port = tmp_path_factory.mktemp("servers"), free_port(), free_port()
    addresses = {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"http://127.0.0.1:{prefect_port}/api",
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow_port}",
    }
    environment = {
        **os.environ,
        **addresses,
        "PREFECT_UI_ENABLED": "0",
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "0",
    }
    commands = [
        f"prefect server start --host 127.0.0.1 --port {prefect_port}",
        f"mlflow server --host 127.0.0.1 --port {mlflow_port} --workers 1 --backend-store-uri sqlite:///mlflow.db",
    ]
    with ExitStack() as running:
        for command in commands:
            server = subprocess.Popen(
                [sys.executable, "-m", *command.split()], cwd=folder, env=environment, start_new_session=True
            )
            running.enter_context(server)
            running.callback(os.killpg, server.pid, signal.SIGKILL)
        wait_for(addresses["PREFECT_API_URL"] + "/health")
        wait_for(addresses["MLFLOW_TRACKING_URI"] + "/health")
        yield addresses


@contextmanager
def relay(port):
    """A port that leads to `port`, and a way to cut it. To a client that is the server dying."""
    listener, connections = socket.create_server(("127.0.0.1", 0)), []

    def pipe(source, target):
        with suppress(OSError):
            while data := source.recv(65_536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                connections.extend(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=pipe, args=ends, daemon=True).start()

    def cut():
        for one in (listener, *connections):
            with suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield listener.getsockname()[1], cut
    finally:
        cut()


def assert_recorded(servers, home, name):
    record = json.loads((home / "published" / name / "latest" / "run.json").read_text())
    flow_run = httpx.get(f"{servers['PREFECT_API_URL']}/flow_runs/{record['prefect_flow_run_id']}").json()
    assert flow_run["state_type"] == "COMPLETED"
    client = MlflowClient(servers["MLFLOW_TRACKING_URI"])
    assert client.get_run(record["mlflow_run_id"]).info.status == "FINISHED"
    assert sorted(path.name for path in home.iterdir()) == ["history", "models", "published", "upkeep"]
    assert client.get_model_version_by_alias(f"nightcast-{name}", "champion").run_id == record["mlflow_run_id"]


def test_a_run_uses_the_servers_that_are_set(nightcast, servers, tmp_path):
    done = nightcast.run("run", "--models", "tsb", cwd=tmp_path, **servers)
    assert (done.returncode, done.stderr) == (0, "")
    assert_recorded(servers, tmp_path / "nightcast-data", "demo")


@pytest.mark.parametrize("variable", ["PREFECT_API_URL", "MLFLOW_TRACKING_URI"])
def test_a_server_that_is_down_is_named_without_its_password(nightcast, servers, tmp_path, variable):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"http://ann:hunter2@127.0.0.1:{not_listening.getsockname()[1]}"
        done = nightcast.run("run", cwd=tmp_path, **{**servers, variable: address})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert variable in done.stderr and "hunter2" not in done.stderr
    assert not (tmp_path / "nightcast-data" / "published").exists()


def test_the_deployments_in_prefect_yaml_run_on_a_worker(nightcast, servers, tmp_path):
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    poisson_table(start=date.today() - timedelta(142)).to_parquet(tmp_path / "shop.parquet")
    home = tmp_path / "home"
    environment = {
        **os.environ,
        **servers,
        "NIGHTCAST_HOME": str(home),
        "NIGHTCAST_SOURCE": str(tmp_path / "shop.parquet"),
    }

    def prefect(command, *more):
        program = [nightcast.bin / "python", "-P", "-m", "prefect", "--no-prompt"]
        subprocess.run([*program, *command.split(), *more], cwd=tmp_path, env=environment, check=True, timeout=300)

    prefect("work-pool create nightcast --type process")
    prefect("deploy --all")
    # The scheduler's own runs, which are for tonight, show the tag that marks a run as scheduled.
    for _ in range(180):
        if scheduled := httpx.post(f"{servers['PREFECT_API_URL']}/flow_runs/filter", json=SCHEDULED).json():
            break
        time.sleep(0.5)
    prefect("deployment run nightcast/nightly --tag", *scheduled[0]["tags"])
    prefect("worker start --pool nightcast --run-once")
    assert_recorded(servers, home, "shop")
    placed = pd.read_parquet(home / "published/shop/latest/orders.parquet")["order_date"][0].date()
    assert placed >= date.today() - timedelta(1)  # it may have turned midnight

    prefect(
        "deployment run nightcast-what-if/what-if --param", "changes=" + json.dumps({"home": str(home), "moq": 150})
    )
    for deployment in ("nightcast-ingest/ingest", "nightcast/forecast"):
        prefect(f"deployment run {deployment}")
    prefect("worker start --pool nightcast --run-once")
    assert "with no training" in (home / "published/shop/latest/summary.txt").read_text()
    ended = httpx.post(
        f"{servers['PREFECT_API_URL']}/flow_runs/filter", json={"flows": {"name": {"any_": ["nightcast-ingest"]}}}
    )
    assert [run["state_type"] for run in ended.json()] == ["COMPLETED"]
    assert (pd.read_parquet(home / "what-if/shop/latest/orders.parquet")["moq"] == 150).all()
    assert "usual practice" in httpx.get(f"{servers['PREFECT_API_URL']}/artifacts/what-if/latest").text


@pytest.mark.parametrize("server", ["MLflow", "Prefect"])
def test_a_server_that_dies_mid_run_fails_it_in_one_line_and_the_next_run_recovers(
    nightcast, servers, tmp_path, server
):
    variable = {"MLflow": "MLFLOW_TRACKING_URI", "Prefect": "PREFECT_API_URL"}[server]
    arguments, address = ("run", "--models", "tsb,mlp"), urlsplit(servers[variable])
    with relay(address.port) as (port, cut):
        through = {**servers, variable: address._replace(netloc=f"127.0.0.1:{port}").geturl()}
        with nightcast.start(*arguments, cwd=tmp_path, **through) as process:
            assert any("[1/2]" in line for line in process.stdout)
            cut()
            stderr = process.communicate(timeout=280)[1]
    assert process.returncode == 1 and server in stderr.splitlines()[-1] and "Traceback" not in stderr
    assert nightcast.run(*arguments, cwd=tmp_path, **servers).returncode == 0
    assert_recorded(servers, tmp_path / "nightcast-data", "demo")
