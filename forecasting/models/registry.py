"""The models by name. Classes are imported on first use, so that naming one does not load torch."""

from collections.abc import Iterable
from contextlib import suppress
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from forecasting.models.presets import PRESETS

if TYPE_CHECKING:
    from forecasting.models.base import Forecaster

BASELINES = {
    "naive": "forecasting.models.baselines:Naive",
    "seasonal_naive": "forecasting.models.baselines:SeasonalNaive",
    "moving_average": "forecasting.models.baselines:MovingAverage",
    "tsb": "forecasting.models.baselines:Tsb",
}
ARCHITECTURES = {
    "mlp": "forecasting.models.neural.mlp:Mlp",
    "rnn": "forecasting.models.neural.recurrent:Rnn",
    "lstm": "forecasting.models.neural.recurrent:Lstm",
    "transformer": "forecasting.models.neural.transformer:Transformer",
    "informer": "forecasting.models.neural.informer:Informer",
}
ENSEMBLE, RANDOM_WALK = "ensemble", "naive"
DEFAULT_FIELD = (*BASELINES, *ARCHITECTURES, "lightgbm", ENSEMBLE)
FORECASTERS = {
    **BASELINES,
    **dict.fromkeys(ARCHITECTURES, "forecasting.models.neural.forecaster:NeuralForecaster"),
    "lightgbm": "forecasting.models.trees:Trees",
    "chronos": "forecasting.models.chronos:Chronos",
    ENSEMBLE: "forecasting.models.ensemble:Ensemble",
    **dict.fromkeys(PRESETS, "forecasting.models.neural.recipe:RecipeForecaster"),
}
# What these names stand for with the option `prices`. The other models take either kind of panel.
FOR_PRICES = {
    RANDOM_WALK: "forecasting.models.random_walk:RandomWalk",
    **dict.fromkeys(PRESETS, "forecasting.models.neural.price_recipe:PriceRecipe"),
}


def create_model(name: str, horizon: int, seed: int = 0, **options: Any) -> "Forecaster":
    return resolve_name((FOR_PRICES if options.get("prices") else FORECASTERS)[name])(name, horizon, seed, **options)


def import_models(names: Iterable[str]) -> None:
    """Ahead of their use: threads that import torch at once can find it half loaded."""
    for name in names:
        with suppress(ImportError, OSError):  # the model then fails in its turn, and says why
            resolve_name(FORECASTERS[name])
