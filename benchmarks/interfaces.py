"""Seconds and peak memory of a default run through each interface, each in a fresh process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from holdout import HORIZONS, parser

NIGHTCAST = Path(sys.executable).with_name("nightcast")
LIBRARY = "import sys, forecasting; forecasting.run(sys.argv[1]).forecasts"
LIBRARY_DEMO = "import forecasting, forecasting.data.demo as d; forecasting.run(d.demo_sales()).forecasts"


def measure(label: str, command: list[str | Path], folder: str) -> float:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    seconds = time.perf_counter() - started
    print(f"{label:<36}{seconds:7.1f} s{usage.ru_maxrss / 2**20:7.2f} GB", flush=True)
    return seconds


options = parser(__doc__)
options.add_argument("--panels", nargs="*", choices=HORIZONS, default=["m5"])
arguments = options.parse_args()

with TemporaryDirectory() as folder:
    measure("--help", [NIGHTCAST, "--help"], folder)
    measure("demo, command line, new home", [NIGHTCAST, "run"], folder)
    measure("demo, command line, full", [NIGHTCAST, "run", "--retrain"], folder)
    measure("demo, command line, warm", [NIGHTCAST, "run"], folder)
    measure(
        "inspect, 1,133 lines", [NIGHTCAST, "inspect", arguments.data.absolute() / "exports/coffee_machine.csv"], folder
    )
    measure("prices, one ticker", [NIGHTCAST, "run", arguments.data.absolute() / "prices/GOOG_2020_2021.csv"], folder)
    measure("demo, library", [sys.executable, "-c", LIBRARY_DEMO], folder)
    for panel in arguments.panels:
        source = (arguments.data / "panels" / f"{panel}.parquet").absolute()
        flow = measure(f"{panel}, command line", [NIGHTCAST, "run", source], folder)
        library = measure(f"{panel}, library", [sys.executable, "-c", LIBRARY, source], folder)
        print(f"  the flow takes {flow / library:.2f}x the library's time")
