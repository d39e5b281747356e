"""`nightcast serve`, with its real servers, its schedule and a browser."""

import json
import shutil
import signal
import socket
import time
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import free_port, poisson_table

pytestmark = pytest.mark.slow


def eventually(find, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


def start_serving(nightcast, folder):
    ports = free_port(), free_port()
    process = nightcast.start("serve", "--prefect-port", ports[0], "--mlflow-port", ports[1], cwd=folder)
    prefect, mlflow = (process.stdout.readline().split()[-1] for _ in range(2))
    assert (prefect, mlflow) == tuple(f"http://127.0.0.1:{port}" for port in ports)
    return SimpleNamespace(process=process, prefect=prefect, mlflow=mlflow, folder=folder)


def records(folder, name):
    return [
        json.loads(path.read_text()) for path in sorted(folder.glob(f"nightcast-data/published/{name}/2*/run.json"))
    ]


@pytest.fixture(scope="module")
def served(nightcast, tmp_path_factory):
    """`shop` was run by hand, and its schedule last fired a week ago. That of `due` fires within two minutes."""
    folder, soon = tmp_path_factory.mktemp("served"), datetime.now(UTC) + timedelta(seconds=140)
    poisson_table(start=date.today() - timedelta(140)).to_csv(folder / "sales.csv", index=False)
    hook = socket.socket()  # ours, and never listening
    hook.bind(("127.0.0.1", 0))
    common = 'source = "sales.csv"\nmodels = ["naive", "tsb"]\ntimezone = "UTC"\nas_of = "today"\n'
    common += f'webhook = "http://127.0.0.1:{hook.getsockname()[1]}/hunter2"\n'
    (folder / "nightcast.toml").write_text(f'[due]\n{common}cron = "{soon.minute} {soon.hour} * * *"\n[shop]\n{common}')
    assert nightcast.run("run", "--config", "nightcast.toml", "--name", "shop", cwd=folder).returncode == 0
    attempt = folder / "nightcast-data/upkeep/shop/attempt.json"
    attempt.write_text(json.dumps({**json.loads(attempt.read_text()), "last_scheduled": str(soon - timedelta(7))}))
    server = start_serving(nightcast, folder)
    with hook, server.process:
        yield server
        server.process.kill()


def test_it_listens_on_loopback_only_and_shows_earlier_runs(nightcast, served):
    listening = [
        one.laddr.ip for process in nightcast.processes() for one in process.net_connections() if one.status == "LISTEN"
    ]
    assert set(listening) == {"127.0.0.1"}
    first = records(served.folder, "shop")[0]
    assert (
        httpx.get(f"{served.prefect}/api/flow_runs/{first['prefect_flow_run_id']}").json()["state_type"] == "COMPLETED"
    )
    assert httpx.get(f"{served.mlflow}/api/2.0/mlflow/runs/get", params={"run_id": first["mlflow_run_id"]}).is_success
    deployments = httpx.post(f"{served.prefect}/api/deployments/filter")
    assert "hunter2" not in deployments.text
    settings = next(one for one in deployments.json() if one["name"] == "shop-retrain")["parameters"]["settings"]
    assert (settings["as_of"], settings["timezone"]) == ("today", "UTC")


def test_a_week_of_missed_nights_is_caught_up_once(served):
    deployment = httpx.get(f"{served.prefect}/api/deployments/name/nightcast/shop").json()["id"]
    due = {"type": "SCHEDULED", "state_details": {"scheduled_time": str(datetime.now(UTC) - timedelta(2))}}
    httpx.post(
        f"{served.prefect}/api/deployments/{deployment}/create_flow_run",
        json={"state": due, "tags": ["auto-scheduled"]},
    ).raise_for_status()

    def ended():
        runs = httpx.post(
            f"{served.prefect}/api/flow_runs/filter", json={"deployments": {"id": {"any_": [deployment]}}}
        ).json()
        states = sorted(run["state_name"] for run in runs if run["state_type"] in ("COMPLETED", "CANCELLED", "FAILED"))
        return states if len(states) == 2 else None

    assert eventually(ended) == ["Completed", "Skipped"] and len(records(served.folder, "shop")) == 2


def test_a_run_is_started_from_the_form_and_its_models_are_compared(served):
    deployment = httpx.get(f"{served.prefect}/api/deployments/name/nightcast/shop-retrain").json()["id"]
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(f"{served.prefect}/deployments/deployment/{deployment}/run")
        expect(page.get_by_text("The same seed and data give the same run")).to_be_visible(timeout=60_000)
        page.get_by_label("Seed (Optional)").fill("7")
        page.get_by_role("button", name="Submit").click()
        (record,) = eventually(lambda: [one for one in records(served.folder, "shop") if one["settings"]["seed"] == 7])
        assert record["training"] == "full"

        made = {
            "artifacts": {"flow_run_id": {"any_": [record["prefect_flow_run_id"]]}, "key": {"any_": ["shop-links"]}}
        }
        (links,) = eventually(lambda: httpx.post(f"{served.prefect}/api/artifacts/filter", json=made).json())
        page.goto(f"{served.prefect}/artifacts/artifact/{links['id']}")
        page.goto(page.get_by_role("link", name="Compare the models").get_attribute("href"))
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible(timeout=60_000)
        for text in ("naive", "tsb", "total_cost", "wql"):
            expect(page.get_by_text(text, exact=True).first).to_be_attached()


def test_a_schedule_fires(served):
    (record,) = eventually(lambda: records(served.folder, "due"))
    assert record["max_age"] == 5


def test_a_taken_port_is_reported(nightcast, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = nightcast.run("serve", "--prefect-port", taken.getsockname()[1], cwd=tmp_path)
    assert done.returncode == 1 and "is taken" in done.stderr and "--prefect-port" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL, "a child dies"])
def test_however_it_stops_nothing_is_left_running(nightcast, served, stop):
    server = served if served.process.poll() is None else start_serving(nightcast, served.folder)
    started = nightcast.processes()
    if stop == "a child dies":
        next(one for one in started if one.cmdline()[3:5] == ["mlflow", "server"]).kill()
    else:
        server.process.send_signal(stop)
    stderr = server.process.communicate(timeout=60)[1]
    assert server.process.returncode == {signal.SIGTERM: 0, signal.SIGKILL: -9}.get(stop, 1)
    assert ("The mlflow process has stopped" in stderr) == (stop == "a child dies")
    psutil.wait_procs(started, timeout=20)
    assert nightcast.processes() == []
