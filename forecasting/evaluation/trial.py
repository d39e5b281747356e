"""What every model's turn in a backtest has."""

import math
import time
from dataclasses import dataclass
from typing import Any

from forecasting.data.panel import Panel
from forecasting.evaluation.windows import Windows
from forecasting.models.base import Forecaster, Training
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


def training_of(card: dict[str, Any]) -> Training:
    return Training(card["parameters"], {name: dict(points) for name, points in card.get("curves", {}).items()})


def timed_fit(model: Forecaster, panel: Panel, windows: Windows) -> tuple[Training, float]:
    past, started = panel.before(windows.test_start, model.horizon), time.perf_counter()
    return model.fit(past, windows.test_start - windows.validation_start), time.perf_counter() - started


def timed_refresh(model: Forecaster, panel: Panel, learns: bool) -> float:
    started = time.perf_counter()
    if learns:
        model.refresh(panel)
    return time.perf_counter() - started
