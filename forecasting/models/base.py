"""The one interface that baselines, networks, trees and the ensemble share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file, save_file

from forecasting.data.outliers import as_seen_from
from forecasting.data.panel import Panel
from forecasting.data.trailing import running_total
from forecasting.errors import InputError
from forecasting.models.forecast import LEVELS, Forecast
from forecasting.models.registry import create_model
from forecasting.store.checksums import verify, write_checksums
from forecasting.store.versions import read_json, write_json

MODEL_FORMAT = 1
WAY_BACK = "Run the data set again with --retrain, or go back with `nightcast rollback`."
Predicted = dict[str, tuple[np.ndarray, np.ndarray]]  # by model, what `_predict` gave


@dataclass
class Training:
    """What a fit has to show for itself."""

    parameters: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)  # by name, then by step


class Forecaster(ABC):
    DEFAULTS: ClassVar[dict[str, Any]] = {}

    def __init__(self, name: str, horizon: int, seed: int = 0, **options: Any) -> None:
        self.name = name
        self.horizon = horizon
        self.seed = seed
        self.options = {**self.DEFAULTS, **options}

    @abstractmethod
    def fit(self, past: Panel, validation: int) -> Training:
        """Learn from `past`. Its last `validation` periods may only decide when to stop."""

    @abstractmethod
    def update(self, past: Panel) -> None:
        """After `fit`, go on to learn from every period of `past`."""

    def refresh(self, past: Panel) -> None:  # noqa: B027  (most read the newest periods as inputs, and need no more)
        """Learn a little from `past`, which has a few more periods than it knew."""

    @abstractmethod
    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean `[N, O, H]` and rising quantiles `[N, O, H, Q]`, each from the periods before its origin."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that was learnt: plain values and arrays."""

    @abstractmethod
    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None: ...

    def _predict_among(self, past: Panel, origins: np.ndarray, others: Predicted) -> tuple[np.ndarray, np.ndarray]:
        return self._predict(past, origins)

    def predict(self, panel: Panel, origins: np.ndarray, others: Predicted | None = None) -> Forecast:
        """Forecast every series of `panel` from each of the ascending `origins`.

        Models that are asked the same can share `others`, so that a blend need not ask its members again.
        """
        past = panel.before(int(origins[-1]), self.horizon)
        cleaned, rows = as_seen_from(past, origins)
        predicted = self._predict_among(cleaned, origins, others or {})
        if others is not None:
            others[self.name] = predicted
        mean, quantiles = (values[rows, np.arange(len(origins))] for values in predicted)
        unseen = ~past.has_history(origins)
        if unseen.any():
            # Sales from a shelf that always ran empty understate demand, but less than zero would.
            sales = np.where(past.closed, np.nan, past.sales)
            recorded = running_total(sales) / np.maximum(running_total(~np.isnan(sales)), 1)
            mean[unseen] = recorded[:, origins][unseen][:, None]
            quantiles[unseen] = mean[unseen][..., None]
        closed = past.closed_ahead(origins, self.horizon)
        mean[closed], quantiles[closed] = 0, 0
        whole_units = past.whole_units(origins) & ~unseen
        np.maximum(quantiles, 0, out=quantiles)
        # No distribution with these quantiles has a lower mean.
        np.maximum(mean, quantiles @ np.diff(LEVELS, append=1).astype(np.float32), out=mean)
        np.rint(quantiles, out=quantiles, where=True if whole_units.all() else whole_units[..., None, None])
        if not (np.isfinite(mean).all() and np.isfinite(quantiles).all()):
            raise FloatingPointError(f"{self.name} gave a forecast that is not a finite number")
        return Forecast(origins, mean, quantiles, whole_units)

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = self._state()
        card = {"name": self.name, "horizon": self.horizon, "seed": self.seed, "options": self.options}
        return {**card, "learnt": values}, arrays

    @staticmethod
    def unpack(card: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Forecaster":
        model = create_model(card["name"], card["horizon"], card["seed"], **card["options"])
        model._restore(card["learnt"], arrays)
        return model

    def save(self, folder: Path) -> None:
        """Write JSON and safetensors: nothing is pickled."""
        card, arrays = self.pack()
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / "model.json", {"format_version": MODEL_FORMAT, **card})
        save_file(arrays, folder / "weights.safetensors")
        write_checksums(folder)

    @staticmethod
    def load(folder: Path) -> "Forecaster":
        if (card := read_json(folder / "model.json", MODEL_FORMAT, WAY_BACK)) is None:
            raise InputError(f"{folder}: there is no saved model.")
        verify(folder, "*", WAY_BACK)
        return Forecaster.unpack(card, load_file(folder / "weights.safetensors"))
