"""Seconds and peak memory of each interface, each in a fresh process."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from holdout import HORIZONS, parser
from measuring import NIGHTCAST, measure

import tasks  # noqa: F401  (switches the services' telemetry off)

LIBRARY = "import sys, forecasting; forecasting.run(sys.argv[1]).forecasts"
LIBRARY_DEMO = "import forecasting, forecasting.data.demo as d; forecasting.run(d.demo_sales()).forecasts"
EMPTY_FLOW = "from prefect import flow, task; step = task(lambda: None); flow(lambda: [step() for _ in range(5)])()"

options = parser(__doc__)
options.add_argument("--panels", nargs="*", choices=HORIZONS, default=["m5"])
arguments = options.parse_args()
data = arguments.data.absolute()


def timed(label: str, *command: str | Path) -> float:
    run = measure(list(command), folder)
    print(f"{label:<40}{run.seconds:7.1f} s{run.peak_gb:7.2f} GB", flush=True)
    return run.seconds


def later_commands(name: str, item: str) -> None:
    timed(f"{name}, forecast only", NIGHTCAST, "run", "--name", name, "--forecast-only")
    timed(f"{name}, what-if", NIGHTCAST, "what-if", "--name", name, "--stockout-cost", "3")
    timed(f"{name}, report --item", NIGHTCAST, "report", "--name", name, "--item", item)


with TemporaryDirectory() as folder:
    timed("--help", NIGHTCAST, "--help")
    timed("inspect, 1,133 lines", NIGHTCAST, "inspect", data / "exports/coffee_machine.csv")
    timed("demo, new home", NIGHTCAST, "run")
    warm = timed("demo, warm", NIGHTCAST, "run")
    os.environ |= {"PREFECT_HOME": f"{folder}/stock", "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120"}
    for state in ("new", "warm"):
        empty = timed(f"empty flow, Prefect's own server, {state}", sys.executable, "-c", EMPTY_FLOW)
    print(f"  the warm demo takes {warm / empty:.2f}x the empty flow's time")
    later_commands("demo", "A")
    timed("demo, library", sys.executable, "-c", LIBRARY_DEMO)
    timed("prices, one ticker", NIGHTCAST, "run", data / "prices/GOOG_2020_2021.csv")
    for panel in arguments.panels:
        source = data / "panels" / f"{panel}.parquet"
        timed(f"{panel}, cold", NIGHTCAST, "run", source)
        later_commands(
            panel, Path(folder, f"nightcast-data/published/{panel}/latest/orders.csv").read_text().split('"')[1]
        )
        timed(f"{panel}, library", sys.executable, "-c", LIBRARY, source)
