"""A command's seconds and peak memory, and a night as the command line runs it."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import pandas as pd
import psutil
from holdout import Holdout

NIGHTCAST = Path(sys.executable).with_name("nightcast")


class Measured(NamedTuple):
    seconds: float
    peak_gb: float  # resident, of the process and its children together
    printed: str


def measure(command: list, folder: Path | str | None = None) -> Measured:
    with TemporaryFile("w+") as printed, TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=printed, stderr=errors)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
        seconds = time.perf_counter() - started
        for file in (printed, errors):
            file.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()[-2_000:]}")
        return Measured(seconds, peak / 1e9, printed.read())


def night(folder: Path | str, holdout: Holdout, name: str, *flags: str) -> dict:
    """The whole process, and the score of what it published."""
    holdout.history.to_parquet(Path(folder, "sales.parquet"))
    if holdout.known:
        holdout.future.to_parquet(Path(folder, "future.parquet"))
        flags = (*flags, "--future", "future.parquet")
    run = measure([NIGHTCAST, "run", "sales.parquet", "--name", name, "--horizon", holdout.horizon, *flags], folder)
    latest = Path(folder, "nightcast-data", "published", name, "latest")
    record = json.loads((latest / "run.json").read_text())
    score = holdout.score(pd.read_parquet(latest / "forecasts.parquet"))
    about = {key: record[key] for key in ("training", "champion")}
    return {"seconds": run.seconds, "peak_gb": run.peak_gb, "wql": score["wql"], **about}
