"""One of Nightcast's models alone, through the library: its seconds and score as JSON, as peer.py prints them."""

import json
import time

from holdout import hold_out, parser

import forecasting

options = parser(__doc__)
options.add_argument("panel")
options.add_argument("model")
arguments = options.parse_args()

holdout, started = hold_out(arguments.data, arguments.panel), time.perf_counter()
night = forecasting.run(holdout.history, future=holdout.future, horizon=holdout.horizon, models=arguments.model)
seconds = {"fit_seconds": night.metrics["fit_seconds"].item(), "seconds": time.perf_counter() - started}
print(json.dumps({**seconds, **holdout.score(night.forecasts)}))
