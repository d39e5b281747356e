"""Fit one peer on a panel without its last horizon, and print its seconds and score as JSON.

It runs in the peers' environment.
"""

import json
import time

import numpy as np
import pandas as pd
from holdout import DECILE_COLUMNS, DECILES, Holdout, hold_out, parser

NETWORKS = {"nhits": "NHITS", "mlp": "MLP", "rnn": "RNN", "lstm": "LSTM"}
NETWORKS |= {"transformer": "VanillaTransformer", "informer": "Informer"}
STEPS, STEPS_TIMED, TOO_LONG = 1_000, 20, 600
BANDS = [20, 40, 60, 80]


def network(holdout: Holdout, name: str) -> tuple[pd.DataFrame | None, dict]:
    from neuralforecast import NeuralForecast, models
    from neuralforecast.losses.pytorch import MQLoss

    def fitted(steps: int) -> tuple[NeuralForecast, float]:
        model = getattr(models, NETWORKS[name])(
            h=holdout.horizon,
            input_size=18 if holdout.frequency.startswith("M") else 56,
            max_steps=steps,
            scaler_type="standard",
            loss=MQLoss(quantiles=DECILES.tolist()),
            futr_exog_list=holdout.known or None,
            logger=False,
            enable_progress_bar=False,
            enable_checkpointing=False,
        )
        peer, started = NeuralForecast([model], freq=holdout.frequency), time.perf_counter()
        peer.fit(holdout.history[["unique_id", "ds", "y", *holdout.known]])
        return peer, time.perf_counter() - started

    if name in ("transformer", "informer"):
        # Less a fit of one step, so that the start-up is not scaled too.
        start_up = fitted(1)[1]
        scaled = (fitted(1 + STEPS_TIMED)[1] - start_up) * STEPS / STEPS_TIMED
        if scaled > TOO_LONG:
            return None, {"fit_seconds": scaled, "seconds": scaled, "scaled": True}
    peer, fit_seconds = fitted(STEPS)
    started = time.perf_counter()
    forecasts = peer.predict(futr_df=holdout.future)
    return forecasts, {"fit_seconds": fit_seconds, "seconds": fit_seconds + time.perf_counter() - started}


def autoets(holdout: Holdout, name: str) -> tuple[pd.DataFrame, dict]:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    started, season = time.perf_counter(), {"D": 7, "M": 12}.get(holdout.frequency[0], 1)
    peer = StatsForecast([AutoETS(season_length=season)], freq=holdout.frequency, n_jobs=-1)
    history = holdout.history[["unique_id", "ds", "y"]].groupby("unique_id").tail(730)
    return peer.forecast(holdout.horizon, history, level=BANDS), {"seconds": time.perf_counter() - started}


def lightgbm(holdout: Holdout, name: str) -> tuple[pd.DataFrame, dict]:
    from mlforecast.utils import PredictionIntervals
    from peer_lightgbm import lightgbm_peer

    peer, started = lightgbm_peer(holdout.frequency), time.perf_counter()
    history = holdout.history[["unique_id", "ds", "y", *holdout.known]]
    peer.fit(history, static_features=[], prediction_intervals=PredictionIntervals(2, holdout.horizon))
    return peer.predict(holdout.horizon, X_df=holdout.future, level=BANDS), {"seconds": time.perf_counter() - started}


def chronos(holdout: Holdout, name: str) -> tuple[pd.DataFrame, dict]:
    from chronos import Chronos2Pipeline

    peer = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    started = time.perf_counter()
    forecasts = peer.predict_df(
        holdout.history[["unique_id", "ds", "y", *holdout.known]].groupby("unique_id").tail(768),
        holdout.future,
        id_column="unique_id",
        timestamp_column="ds",
        target="y",
        prediction_length=holdout.horizon,
        quantile_levels=DECILES.tolist(),
    )
    return forecasts.drop(columns=["target_name", "predictions"]), {"seconds": time.perf_counter() - started}


if __name__ == "__main__":
    peers = {**dict.fromkeys(NETWORKS, network), "autoets": autoets, "lightgbm": lightgbm, "chronos": chronos}
    options = parser(__doc__)
    options.add_argument("panel")
    options.add_argument("peer", choices=peers)
    arguments = options.parse_args()
    withheld = hold_out(arguments.data, arguments.panel).as_plain_columns()
    published, figures = peers[arguments.peer](withheld, arguments.peer)
    if published is not None:
        deciles = np.sort(published.drop(columns=["unique_id", "ds"]).to_numpy()).clip(0)
        figures |= withheld.score(
            published[["unique_id", "ds"]].assign(**dict(zip(DECILE_COLUMNS, deciles.T, strict=True)))
        )
    print(json.dumps(figures))
