"""The models by name. Classes are imported on first use, so that naming one does not load torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forecasting.models.base import Forecaster

BASELINES = {
    "naive": "forecasting.models.baselines:Naive",
    "seasonal_naive": "forecasting.models.baselines:SeasonalNaive",
    "moving_average": "forecasting.models.baselines:MovingAverage",
    "tsb": "forecasting.models.baselines:Tsb",
}
ENCODERS = {
    "mlp": "forecasting.models.neural.mlp:Mlp",
    "rnn": "forecasting.models.neural.rnn:Rnn",
    "lstm": "forecasting.models.neural.lstm:Lstm",
}
MODEL_NAMES = (*BASELINES, *ENCODERS)


def create_model(name: str, horizon: int, seed: int = 0) -> "Forecaster":
    if name in BASELINES:
        return resolve_name(BASELINES[name])(name, horizon, seed)
    from forecasting.models.neural.forecaster import NeuralForecaster

    return NeuralForecaster(name, horizon, seed, resolve_name(ENCODERS[name]))
