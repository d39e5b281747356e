"""One of Nightcast's networks beside neuralforecast's of the same kind, on the same data and cores."""

import json
import subprocess
import time
from pathlib import Path

import pandas as pd
from holdout import HORIZONS, ROOT, hold_out, parser

import forecasting

options = parser(__doc__)
options.add_argument("--panel", choices=HORIZONS, default="m5")
options.add_argument("--model", choices=["mlp", "rnn", "lstm"], default="lstm")
options.add_argument("--peers", type=Path, default=ROOT / ".venv-peers", help="made by `make peers`")
arguments = options.parse_args()

holdout = hold_out(arguments.data, arguments.panel)
started = time.perf_counter()
night = forecasting.run(holdout.history, future=holdout.future, horizon=holdout.horizon, models=arguments.model)
whole_run = time.perf_counter() - started
ours = {"fit_seconds": night.metrics["fit_seconds"].item(), **holdout.score(night.forecasts)}

script = [arguments.peers / "bin" / "python", ROOT / "benchmarks" / "peer_network.py"]
printed = subprocess.check_output([*script, "--data", arguments.data, arguments.panel, arguments.model], text=True)
peer = json.loads(printed.splitlines()[-1])

print(pd.DataFrame({"nightcast": ours, "neuralforecast": peer}).T.round(4).to_string())
print(f"The fit is {peer['fit_seconds'] / ours['fit_seconds']:.1f}x as fast as the peer's.")
print(
    f"With its imports, backtest, final training and orders it takes {whole_run:.1f} s: "
    f"{peer['fit_seconds'] / whole_run:.1f}x as fast as the peer's fit alone."
)
