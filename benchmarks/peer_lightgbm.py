"""Write mlforecast's LightGBM point forecasts from rolling origins to a file. Runs in the peers' environment."""

from pathlib import Path

import numpy as np
import pandas as pd
from holdout import known_columns, parser
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean


def lightgbm_peer(frequency: str) -> MLForecast:
    monthly = frequency.startswith("M")
    return MLForecast(
        LGBMRegressor(objective="tweedie", n_estimators=400, num_leaves=63, learning_rate=0.05, verbose=-1),
        freq=frequency,
        lags=[1, 2, 3, 6, 12] if monthly else [1, 2, 3, 7, 14, 21, 28],
        lag_transforms={1: [RollingMean(window, min_samples=1) for window in ((3, 6, 12) if monthly else (7, 28, 91))]},
        date_features=["month"] if monthly else ["day_of_week", "day", "month"],
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("panel")
    options.add_argument("out", type=Path)
    options.add_argument("--horizon", type=int, required=True)
    options.add_argument(
        "--origins", type=int, nargs="+", required=True, help="trained on the periods before the first"
    )
    arguments = options.parse_args()

    table = pd.read_parquet(arguments.data / "panels" / f"{arguments.panel}.parquet")
    table = table.astype({"unique_id": str, **dict.fromkeys(["y", *known_columns(table)], float)})
    dates = np.sort(table["ds"].unique())
    frequency = pd.infer_freq(dates)
    peer = lightgbm_peer(frequency)
    peer.fit(table[table["ds"] < dates[arguments.origins[0]]], static_features=[])

    forecasts = []
    for origin in arguments.origins:
        past = table[table["ds"] < dates[origin]]
        ahead = table[(table["ds"] >= dates[origin]) & table["unique_id"].isin(past["unique_id"])].drop(columns="y")
        steps = min(arguments.horizon, len(dates) - origin)
        forecast = peer.predict(steps, new_df=past, X_df=ahead if known_columns(table) else None)
        if "open" in ahead:
            forecast["LGBMRegressor"] *= forecast.merge(ahead)["open"].to_numpy()
        forecasts.append(forecast.assign(origin=origin, step=np.searchsorted(dates, forecast["ds"]) - origin))
    pd.concat(forecasts).rename(columns={"LGBMRegressor": "mean"}).to_parquet(arguments.out)
