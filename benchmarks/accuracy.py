"""The default run's published forecast on each panel's withheld last horizon, against the peers' scores there."""

import time

import numpy as np
import pandas as pd
from holdout import hold_out, parser

import forecasting

# WQL on the same withheld periods, measured once with the set-ups in docs/benchmarks.md.
PEERS = pd.DataFrame(
    {
        "m5": [0.5602, 0.5778, 0.5826, 0.7115, 0.5511],
        "rossmann": [0.1536, 0.0771, 0.0847, 0.0757, 0.0737],
        "pasta": [0.9074, 0.5558, 0.5529, 0.5013, 0.5264],
        "walmart": [0.1298, 0.0744, 0.0626, 0.0763, 0.0558],
        "carparts": [1.1684, 1.1396, 0.8700, 0.8751, 0.9275],
    },
    index=["AutoETS", "LightGBM", "NHITS", "LSTM", "Chronos-2"],
)

options = parser(__doc__)
options.add_argument("--panels", nargs="*", choices=list(PEERS), default=list(PEERS))
options.add_argument("--skip", type=int, default=0, help="score an earlier horizon, to make design choices on")
arguments = options.parse_args()

published, backtests = {}, {}
for panel in arguments.panels:
    holdout, started = hold_out(arguments.data, panel, arguments.skip), time.perf_counter()
    night = forecasting.run(holdout.history, future=holdout.future, horizon=holdout.horizon)
    seconds = round(time.perf_counter() - started)
    published[panel] = {"champion": night.champion, "seconds": seconds, **holdout.score(night.forecasts)}
    backtests[panel] = night.metrics.set_index("model")["wql"]

table = pd.DataFrame.from_dict(published, orient="index")
if not arguments.skip:
    table["over_best_peer"] = table["wql"] / PEERS.min()
    table["over_best_trained_peer"] = table["wql"] / PEERS.drop("Chronos-2").min()
print(table.round(4).to_string())
if not arguments.skip:
    print(f"\nGeometric mean over the best peer: {np.exp(np.log(table['over_best_peer']).mean()):.3f}")
print(f"\nEach model's WQL in the backtest:\n{pd.DataFrame(backtests).round(4).to_string()}")
