"""Replays consecutive nights of a real panel through the flow, with faults, and checks what must hold of them.

Ordinary nights share this process and one Prefect server, to save their start-up. Those that are killed or
starved are processes of their own.
"""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from holdout import HORIZONS, known_columns, parser

import tasks  # noqa: F401  (switches the services' telemetry off)
from flows.embedded import prefect_api
from forecasting.errors import CheckError, InputError, ServiceError
from forecasting.settings import Settings

FAULTS = (
    "half loaded",
    "killed",
    "other units",
    "garbled",
    "MLflow down",
    "files capped",
    "killed publishing",
    "stale",
)
FAULT_EVERY, DAYS_EXPORTED, MOST_CHANGES = 6, 3, 5
FILES = ("forecasts.parquet", "orders.parquet", "orders.xlsx", "metrics.csv", "costs.csv", "report.html")

options = parser(__doc__)
options.add_argument("--panel", choices=HORIZONS, default="pasta")
options.add_argument("--nights", type=int, default=60)
options.add_argument("--end", default="2018-11-30", help="the last night's last day of sales")
options.add_argument("--models")
arguments = options.parse_args()
table = pd.read_parquet(arguments.data / "panels" / f"{arguments.panel}.parquet")
dates = np.sort(table["ds"].unique())
dates = dates[dates <= np.datetime64(arguments.end)][-arguments.nights :]
known = known_columns(table)


def export(folder: Path, since: np.datetime64 | None, day: np.datetime64, fault: str | None) -> dict[str, str]:
    rows = table[table["ds"].between(since or table["ds"].min(), day)].astype({"y": object})
    last = rows["ds"] == day
    if fault == "half loaded":
        rows = rows[~last | (rows["unique_id"] < rows["unique_id"].astype(str).sort_values().iloc[len(rows) // 3])]
    if fault in ("other units", "garbled"):
        rows.loc[last, "y"] = 100 * rows["y"] if fault == "other units" else "#VALUE!"
    rows.to_csv(folder / "sales.csv", index=False)
    settings = {
        "source": folder / "sales.csv",
        "home": folder / "home",
        "name": "shop",
        "stockout_cost": 1,
        "holding_cost": 0.03,
    }
    if known:
        table.loc[table["ds"] > day, ["unique_id", "ds", *known]].to_parquet(folder / "future.parquet")
    more = {
        "future": folder / "future.parquet" if known else None,
        "models": arguments.models,
        "max_age": 3 if fault == "stale" else None,
    }
    return {key: str(value) for key, value in (settings | more).items() if value is not None}


def as_process(settings: dict[str, str], fault: str) -> str:
    def cap_files() -> None:  # as on a full disk, a write fails part of the way
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    flags = [
        part for key, value in settings.items() if key != "source" for part in (f"--{key.replace('_', '-')}", value)
    ]
    command = [Path(sys.executable).with_name("nightcast"), "run", settings["source"], *flags]
    limits = cap_files if fault == "files capped" else None
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=limits
    ) as run:
        for line in run.stdout:
            if {"killed": "[2/", "killed publishing": "Publishing"}.get(fault, "\0") in line:
                time.sleep(0.5 * (fault == "killed publishing"))
                run.kill()
    return "published" if run.returncode == 0 else f"failed with status {run.returncode}"


def in_process(settings: dict[str, str], fault: str | None) -> str:
    from flows.nightly import nightly

    if fault == "MLflow down":
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            with patch.dict(os.environ, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{not_listening.getsockname()[1]}"):
                return in_process(settings, None)
    try:
        nightly(Settings(**settings))
    except (CheckError, InputError, ServiceError) as error:
        return f"failed: {str(error)[-150:] if isinstance(error, InputError) else str(error)[:110]}"
    return "published"


def megabytes(home: Path) -> float:
    files = {stat.st_ino: stat.st_size for path in home.rglob("*") if path.is_file() and (stat := path.stat())}
    return sum(files.values()) / 1e6


os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
with TemporaryDirectory() as scratch, prefect_api(Path(scratch, "home"), lambda: import_module("flows.nightly")):
    folder, since, nights, broken = Path(scratch), None, [], []
    latest = folder / "home" / "published" / "shop" / "latest"
    for number, day in enumerate(dates):
        fault = FAULTS[number // FAULT_EVERY % len(FAULTS)] if number % FAULT_EVERY == FAULT_EVERY - 2 else None
        before, settings, started = latest.resolve(), export(folder, since, day, fault), time.perf_counter()
        outcome = (as_process if fault and ("killed" in fault or "capped" in fault) else in_process)(settings, fault)
        record, has_moved = json.loads((latest / "run.json").read_text()), latest.resolve() != before
        is_sound = all((latest / file).stat().st_size for file in FILES)
        if not is_sound or has_moved != (outcome == "published") or (fault and has_moved):
            broken.append(number)
        since = day - np.timedelta64(DAYS_EXPORTED, "D") if has_moved else since
        champion, training, size = record["champion"], record["training"] * has_moved, megabytes(folder / "home")
        nights.append((fault, has_moved, champion, training, size))
        figures = f"{time.perf_counter() - started:5.1f} s {size:6.1f} MB"
        print(f"{str(day)[:10]} {fault or '':<18}{figures} {champion:<12}{training:<5}{outcome}", flush=True)

faults, published, champions, trainings, sizes = zip(*nights, strict=True)
changes = sum(one != other for one, other in pairwise(champions))
third = len(sizes) // 3
early, late = (sizes[third] - sizes[0]) / third, (sizes[-1] - sizes[-1 - third]) / third
needless = sum(not fault and not moved for fault, moved in zip(faults, published, strict=True))
print(f"Of {len(nights)} nights, {sum(map(bool, faults))} had a fault. Published: {Counter(filter(None, trainings))}")
print(f"Failed with no fault: {needless}. Broke a rule: {broken}. Changes of champion: {changes}.")
print(f"Disk: {sizes[-1]:.0f} MB. MB a night: {early:.2f} in the first third, {late:.2f} in the last.")
sys.exit(bool(broken or changes > MOST_CHANGES or late > early / 4))
