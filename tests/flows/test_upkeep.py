"""Several nights, with what can go wrong in them, through the installed command."""

import json
import os
import resource
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.flows.conftest import prefect_rows
from tests.support import first_days, poisson_table, snapshot

pytestmark = pytest.mark.slow
TABLE = poisson_table(30, 150)
LOAD = """
import sys, mlflow, pandas as pd
mlflow.set_tracking_uri(f"sqlite:///{sys.argv[1]}/mlflow/mlflow.db")
forecasts = mlflow.pyfunc.load_model("models:/nightcast-shop@champion").predict(pd.DataFrame())
pd.testing.assert_frame_equal(forecasts, pd.read_parquet(f"{sys.argv[1]}/published/shop/latest/forecasts.parquet"))
"""


class Shop:
    def __init__(self, nightcast, folder):
        self.nightcast, self.folder, self.home = nightcast, folder, folder / "home"

    def start(self, days, *flags, table=TABLE, **options):
        first_days(table, days).to_csv(self.folder / f"{days}.csv", index=False)
        arguments = ("run", f"{days}.csv", "--name", "shop", "--home", self.home, "--models", "tsb", *flags)
        return self.nightcast.start(*arguments, cwd=self.folder, **options)

    def night(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=300)
        assert (process.returncode, stderr.count("\n")) == (status, bool(status)), stderr
        return stdout + stderr

    def command(self, *arguments, status=0):
        done = self.nightcast.run(*arguments, "--home", self.home, cwd=self.folder)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    @property
    def record(self):
        return json.loads((self.home / "published/shop/latest/run.json").read_text())

    def assert_champion_loads(self):
        environment = {**os.environ, "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"}
        subprocess.run(
            [self.nightcast.bin / "python", "-c", LOAD, self.home], cwd=self.folder, env=environment, check=True
        )


@pytest.fixture
def shop(nightcast, tmp_path):
    return Shop(nightcast, tmp_path)


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}/hunter2"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_champion_is_registered_rolled_back_held_and_survives_a_move(shop):
    shop.night(140, "--models", "mlp,lightgbm,ensemble")
    first = shop.record
    shop.night(141)
    assert (shop.record["champion"], shop.record["predecessor"]) == ("tsb", first["run"])
    assert first["run"] in shop.command("rollback") and shop.record == first
    shop.home = shutil.move(shop.home, shop.folder / "moved")

    said = shop.night(142, "--models", "mlp,lightgbm,ensemble")
    assert "Warm start" in said and "a rollback put it back" in said and shop.record["champion"] == first["champion"]
    assert "held by a rollback" in (status := shop.command("status")) and "Live accuracy: WQL" in status
    shop.assert_champion_loads()
    shop.command("rollback")
    shop.assert_champion_loads()
    shop.command("rollback", "--release")
    assert "held by" not in shop.command("status")

    client = MlflowClient(f"sqlite:///{shop.home}/mlflow/mlflow.db")
    (series,) = client.search_runs([client.get_run(first["mlflow_run_id"]).info.experiment_id], "tags.stage = 'live'")
    assert [point.step for point in client.get_metric_history(series.info.run_id, "live_wql")] == [0, 1]
    assert not list((shop.home / "mlflow").rglob("*.pkl"))


def test_every_fault_is_loud_keeps_the_publication_and_is_over_by_the_next_night(shop, webhook):
    rivals = [shop.start(days) for days in (139, 140)]
    assert [(rival.communicate()[1], rival.returncode) for rival in rivals] == [("", 0)] * 2
    assert shop.record["data_end"] == "2023-05-21" and len(list(shop.home.glob("published/shop/2*"))) == 2
    published, stored = snapshot(shop.home / "published"), snapshot(shop.home / "history")

    half = TABLE[(TABLE["ds"] < "2023-05-22") | (TABLE["unique_id"] < "s10")]
    assert "half loaded" in shop.night(141, "--webhook", webhook.url, table=half, status=1)
    assert "half loaded" in shop.command("status", status=1) and snapshot(shop.home / "history") == stored
    shop.night(141, table=TABLE.assign(y="many"), status=2, NIGHTCAST_WEBHOOK=webhook.url)
    assert [post["type"] for post in webhook.posts] == ["CheckError", "InputError"]

    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))  # the report is larger

    assert "File too large" in shop.night(141, status=1, before=fill_disk)
    with shop.start(141) as process:
        assert any("Publishing" in line for line in process.stdout)
        process.kill()
    assert "was killed" in shop.command("status", status=1)
    assert {
        path: content for path, content in snapshot(shop.home / "published").items() if ".draft" not in str(path)
    } == published

    assert "Warm start" in shop.night(142, "--webhook", webhook.url) and "shop: ok" in shop.command("status")
    assert not list(shop.home.rglob(".draft-*")) and shop.nightcast.processes() == []
    assert ("RUNNING",) not in prefect_rows(shop.home, "select state_type from flow_run")
    assert not [path for path, content in snapshot(shop.home).items() if b"hunter2" in content]
    assert pd.read_parquet(shop.home / "published/shop/latest/forecasts.parquet")["ds"].min() == pd.Timestamp(
        "2023-05-24"
    )
