"""Fit one of neuralforecast's networks, and print its seconds and score as JSON. Runs in the peers' environment."""

import json
import time

import numpy as np
import pandas as pd
from holdout import DECILE_COLUMNS, DECILES, hold_out, parser
from neuralforecast import NeuralForecast, models
from neuralforecast.losses.pytorch import MQLoss

options = parser(__doc__)
options.add_argument("panel")
options.add_argument("model")
arguments = options.parse_args()

holdout = hold_out(arguments.data, arguments.panel)
frequency = pd.infer_freq(np.sort(holdout.history["ds"].unique()))
network = getattr(models, arguments.model.upper())(
    h=holdout.horizon,
    input_size=18 if frequency.startswith("M") else 56,
    max_steps=1_000,
    scaler_type="standard",
    loss=MQLoss(quantiles=DECILES.tolist()),
    futr_exog_list=holdout.known or None,
    logger=False,
    enable_progress_bar=False,
    enable_checkpointing=False,
)
peer = NeuralForecast([network], freq=frequency)
started = time.perf_counter()
peer.fit(holdout.history[["unique_id", "ds", "y", *holdout.known]])
fit_seconds = time.perf_counter() - started

forecasts = peer.predict(futr_df=holdout.future)
forecasts[DECILE_COLUMNS] = np.sort(forecasts.drop(columns=["unique_id", "ds"]).to_numpy()).clip(0)
print(json.dumps({"fit_seconds": fit_seconds, **holdout.score(forecasts)}))
