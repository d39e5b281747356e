"""What every model's turn in a backtest has."""

import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from forecasting.crew import LOCAL, Crew, side_by_side
from forecasting.data.outliers import without_outliers
from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster, Predicted, Training
from forecasting.models.forecast import Forecast


@dataclass(frozen=True)
class Entry:
    model: Forecaster
    training: Training
    fit_seconds: float
    forecast: Forecast  # in the test window
    metrics: dict[str, float]

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def parameters(self) -> dict[str, Any]:
        return {"model": self.name, **self.training.parameters}

    @property
    def card(self) -> dict[str, Any]:
        """What later nights need of it, as plain values."""
        wql = self.metrics["wql"]
        return {
            "parameters": {key: str(value) for key, value in self.training.parameters.items()},
            "wql": wql if wql >= 0 else None,
            "curves": {
                name: [[step, value] for step, value in curve.items() if math.isfinite(value)]
                for name, curve in self.training.curves.items()
            },
        }

    @property
    def scores(self) -> dict[str, float]:
        return {**self.metrics, "fit_seconds": self.fit_seconds}


@dataclass(frozen=True)
class Fit:
    model: Forecaster
    training: Training
    seconds: float


def timed_fit(make: Callable[[], Forecaster], past: Panel, validation: int) -> Fit:
    model, started = make(), time.perf_counter()
    return Fit(model, model.fit(without_outliers(past), validation), time.perf_counter() - started)


def forecast_in_shards(model: Forecaster, panel: Panel, origins: np.ndarray, crew: Crew = LOCAL) -> Forecast:
    jobs = (partial(Forecaster.predict, model, panel.select(shard), origins) for shard in panel.shards(panel.length))
    return Forecast.join(list(crew.by_shard("forecast", jobs)))


def forecasts_of(models: dict[str, Forecaster], panel: Panel, origins: np.ndarray) -> dict[str, Forecast]:
    """Each model's, with what they have in common worked out once."""

    def of_shard(past: Panel) -> list[Forecast]:
        others = Predicted()
        return [model.predict(past, origins, others) for model in models.values()]

    parts = side_by_side(partial(of_shard, panel.select(shard)) for shard in panel.shards(panel.length))
    return {name: Forecast.join(list(own)) for name, own in zip(models, zip(*parts, strict=True), strict=True)}


def updated(model: Forecaster, past: Panel) -> Forecaster:
    model = deepcopy(model)
    model.update(without_outliers(past))
    return model


def timed_refresh(make: Callable[[], Forecaster], past: Panel | None, cards: dict[str, dict[str, Any]]) -> Fit:
    """A stored model learns a little from `past`, if there is one. Its training is the one on its card."""
    model, started = make(), time.perf_counter()
    if past:
        model.refresh(without_outliers(past))
    card = cards[model.name]
    training = Training(card["parameters"], {name: dict(points) for name, points in card.get("curves", {}).items()})
    return Fit(model, training, time.perf_counter() - started)
