"""A warm night beside a cold one on the same data: whole-process seconds, and WQL on the periods that follow."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from holdout import HORIZONS, Holdout, known_columns, parser

options = parser(__doc__)
options.add_argument("--panel", choices=HORIZONS, default="m5")
options.add_argument("--nights", type=int, default=3, help="warm ones after the first training")
arguments = options.parse_args()
table = pd.read_parquet(arguments.data / "panels" / f"{arguments.panel}.parquet")
horizon, dates = HORIZONS[arguments.panel], np.sort(table["ds"].unique())
known = known_columns(table)


def night(folder: str, name: str, periods_early: int) -> tuple[float, float]:
    ahead = table["ds"] >= dates[-horizon - periods_early]
    table[~ahead].to_parquet(Path(folder, "sales.parquet"))
    table.loc[ahead, ["unique_id", "ds", *known]].to_parquet(Path(folder, "future.parquet"))
    command = [Path(sys.executable).with_name("nightcast"), "run", "sales.parquet", "--name", name]
    command += ["--horizon", str(horizon), *["--future", "future.parquet"] * bool(known)]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds, latest = time.perf_counter() - started, Path(folder, "nightcast-data", "published", name, "latest")
    withheld = table[ahead & (table["ds"] <= dates[-periods_early - 1])].astype({"unique_id": str})
    wql = Holdout(horizon, table[~ahead], withheld, known).score(pd.read_parquet(latest / "forecasts.parquet"))["wql"]
    record = json.loads((latest / "run.json").read_text())
    print(
        f"{record['training']:<5} to {record['data_end']}: {seconds:6.1f} s, WQL {wql:.4f}, {record['champion']}",
        flush=True,
    )
    return seconds, wql


with TemporaryDirectory() as folder:
    *_, warm = (night(folder, "kept", early) for early in range(arguments.nights, -1, -1))
    cold = night(folder, "afresh", 0)
print(f"The last warm night is {cold[0] / warm[0]:.1f}x as fast, with {warm[1] / cold[1]:.4f} times the WQL.")
