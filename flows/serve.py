"""`nightcast serve`: Prefect, MLflow and the nightly schedule, on loopback, for as long as this process lives."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from filelock import FileLock, Timeout
from tzlocal import get_localzone_name

import tasks  # noqa: F401  (switches the services' telemetry off)
from flows.screen import echo
from forecasting.data.sources.address import VARIABLE, expand, redact
from forecasting.errors import InputError, ServiceError
from forecasting.settings import PATHS, Place, Settings, make_settings, read_configs
from forecasting.store.dataset import writable_home

HOST = "127.0.0.1"
# Not between 01:00 and 03:00, which daylight saving skips or doubles in many zones.
CRON = "30 3 * * *"
START_SECONDS = 300


def serve(place: Place, config: Path | None, prefect_port: int, mlflow_port: int) -> None:
    home = writable_home(place)
    environment = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    plans = _plans(config, home, environment)
    for port, flag in ((prefect_port, "--prefect-port"), (mlflow_port, "--mlflow-port")):
        _require_free(port, flag)
    prefect, mlflow = f"http://{HOST}:{prefect_port}", f"http://{HOST}:{mlflow_port}"
    environment |= {
        "PREFECT_HOME": str(home / "prefect"),
        "PREFECT_API_URL": f"{prefect}/api",
        "PREFECT_UI_API_URL": "/api",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "prefect" / "ui"),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "NIGHTCAST_MLFLOW_UI": mlflow,
        "NIGHTCAST_PLANS": json.dumps(plans, default=str),
        "PYTHONSAFEPATH": "1",
        "no_proxy": f"{HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
    }
    with ExitStack() as running:
        children = _Children(home, environment, running)
        from tasks.mlflow_store import embedded_uri  # slow to import

        with FileLock(home / "prefect" / "start.lock"):  # one server at a time may create or migrate the database
            children.start("prefect", "prefect", "server", "start", "--host", HOST, "--port", str(prefect_port))
            store = (
                "--backend-store-uri",
                embedded_uri(home),
                "--artifacts-destination",
                str(home / "mlflow" / "artifacts"),
            )
            children.start(
                "mlflow", "mlflow", "server", "--host", HOST, "--port", str(mlflow_port), "--workers", "1", *store
            )
            children.wait_until(lambda: _answers(f"{prefect}/api/health"))
        children.start("schedules", "flows.schedules")
        children.wait_until(lambda: _answers(f"{mlflow}/health"))
        children.wait_until(
            lambda: _answers(f"{prefect}/api/deployments/name/nightcast-what-if/{plans[-1]['settings']['name']}")
        )
        if not children.stopping.is_set():
            echo(f"Prefect: {prefect}\nMLflow:  {mlflow}")
            for plan in plans:
                echo(f"{plan['settings']['name']} runs at {plan['cron']!r}, {plan['timezone']}")
            echo(f"Logs are in {home / 'logs'}. Ctrl-C stops everything.")
        children.wait_until(lambda: False, seconds=None)


class _Children:
    def __init__(self, home: Path, environment: dict[str, str], running: ExitStack) -> None:
        self.logs, self.environment, self.running = home / "logs", environment, running
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()
        for folder in (self.logs, home / "prefect"):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            running.enter_context(FileLock(home / "prefect" / "serve.lock", timeout=0))
        except Timeout:
            raise ServiceError(f"{home} is being served already.") from None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())

    def start(self, name: str, module: str, *arguments: str) -> None:
        python, path = [sys.executable, "-P", "-m"], self.logs / f"{name}.log"
        with suppress(FileNotFoundError):
            path.replace(path.with_suffix(".log.old"))
        with path.open("wb") as log:
            process = subprocess.Popen(
                [*python, "flows.tether", *python, module, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.logs,
                start_new_session=True,
            )
        self.processes[name] = self.running.enter_context(process)  # leaving closes its input, on which it stops

    def wait_until(self, is_done: Callable[[], bool], seconds: float | None = START_SECONDS) -> None:
        waited = 0.0
        while not self.stopping.wait(0.25) and not is_done():
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise ServiceError(f"The {name} process has stopped: see {self.logs / f'{name}.log'}.")
            if seconds and (waited := waited + 0.25) > seconds:
                raise ServiceError(f"The services did not start: see the logs in {self.logs}.")


def _plans(config: Path | None, home: Path, environment: dict[str, str]) -> list[dict[str, Any]]:
    """Secrets move into `environment`, since Prefect stores a deployment's parameters."""
    plans: list[dict[str, Any]] = []
    for name, values in (read_configs(config.absolute()) if config else {"demo": {"name": "demo"}}).items():
        cron, zone = values.pop("cron", CRON), values.get("timezone") or get_localzone_name() or "UTC"
        _check_schedule(cron, zone, f"{config}, [{name}]")
        if Path(values.setdefault("home", str(home))).expanduser().resolve() != home.resolve():
            raise InputError(f"{config}, [{name}]: its home is not {home}, which is being served. Pass --home.")
        for key in values.keys() & {*PATHS, "webhook"}:
            if not VARIABLE.fullmatch(values[key]) and (key == "webhook" or redact(values[key]) != values[key]):
                variable = f"NIGHTCAST_{len(plans)}_{key.upper()}"
                environment[variable], values[key] = expand(values[key]), f"${{{variable}}}"
        # As the form has them: it checks a deployment's parameters against the types.
        typed = make_settings(Settings, values).model_dump(mode="json", include=set(values))
        plans.append({"settings": {**typed, "home": str(home)}, "cron": cron, "timezone": zone})
    if not plans:
        raise InputError(f"{config}: there is no data set in it.")
    return plans


def _check_schedule(cron: Any, zone: Any, place: str) -> None:
    from prefect.schedules import Cron

    try:
        ZoneInfo(zone)
        Cron(cron, timezone=zone)
    except (ValueError, TypeError, AttributeError, ZoneInfoNotFoundError):
        raise InputError(f"{place}: cron {cron!r} in {zone!r} is not like {CRON!r} in 'Europe/Paris'.") from None


def _require_free(port: int, flag: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise ServiceError(
            f"Port {port} is taken or not allowed ({error.strerror}). Choose another with {flag}."
        ) from None


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False
