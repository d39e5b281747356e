"""Amazon's pretrained Chronos-2, used as it is. It needs the `chronos` extra."""

import os
from functools import cache
from threading import Lock
from typing import Any, ClassVar

import numpy as np
import torch

from forecasting.data.panel import Panel
from forecasting.data.trailing import first_true
from forecasting.models.base import Forecaster, Training
from forecasting.models.device import best_device
from forecasting.models.forecast import LEVELS

_loading = Lock()  # shards are predicted side by side
CONTEXT = 768
# Its mean is that of its quantile function, sampled evenly.
EVEN_LEVELS = np.arange(0.01, 1, 0.02).round(2).tolist()


class Chronos(Forecaster):
    DEFAULTS: ClassVar = {"model": "amazon/chronos-2"}

    def fit(self, past: Panel, validation: int) -> Training:
        _pipeline(self.options["model"])
        return Training({"pretrained": self.options["model"], "context": CONTEXT})

    def update(self, past: Panel) -> None:
        """It learns nothing: newer periods reach it as context."""

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.zeros((len(past), len(origins), self.horizon), np.float32)
        quantiles = np.zeros((*mean.shape, len(LEVELS)), np.float32)
        launch, first_sale = first_true(past.observed), first_true(past.y > 0)
        for at, origin in enumerate(origins):
            starts = np.maximum(launch, origin - CONTEXT)
            live = [
                n for n in np.flatnonzero(first_sale < origin).tolist() if past.observed[n, starts[n] : origin].any()
            ]
            if not live:
                continue
            predicted, _ = _pipeline(self.options["model"]).predict_quantiles(
                [self._context(past, series, starts[series], origin) for series in live],
                self.horizon,
                [*LEVELS.tolist(), *EVEN_LEVELS],
            )
            values = torch.cat(predicted).float().clamp(min=0).numpy()
            quantiles[live, at], mean[live, at] = (
                np.sort(values[..., : len(LEVELS)]),
                values[..., len(LEVELS) :].mean(-1),
            )
        return mean, quantiles

    def _context(self, past: Panel, series: int, start: int, origin: int) -> dict[str, Any]:
        return {
            "target": past.y[series, start:origin].copy(),
            "past_covariates": {name: values[series, start:origin].copy() for name, values in past.known.items()},
            "future_covariates": {
                name: values[series, origin : origin + self.horizon].copy() for name, values in past.known.items()
            },
        }

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """The weights stay where the `model` option points."""


def _pipeline(model: str) -> Any:
    with _loading:
        return _loaded(model)


@cache
def _loaded(model: str) -> Any:
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(name, "1")
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained(model, device_map=str(best_device()))
