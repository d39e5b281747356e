"""What the models that learn from the shared inputs, networks and trees, have in common."""

from abc import abstractmethod
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from forecasting.data.lagged import Layout
from forecasting.data.panel import Panel
from forecasting.errors import InputError
from forecasting.models.base import Forecaster, Training
from forecasting.models.device import on_one_core
from forecasting.models.inputs.batches import Batches
from forecasting.models.inputs.returns import ReturnBatches
from forecasting.models.inputs.statistics import Scaler

# A history that has grown by more than this is worth learning afresh, not just topping up.
REFIT_GROWTH = 1.1


class Learner(Forecaster):
    layout: Layout
    device = torch.device("cpu")
    scaler: Scaler
    trained_periods: int
    validation: int

    @abstractmethod
    def _fit(self, batches: Batches, end: int) -> Training:
        """Learn from the periods before `end`, and validate on the rest."""

    @abstractmethod
    def _top_up(self, batches: Batches) -> None:
        """Learn from every period and series, for as long as validation found useful."""

    @on_one_core()
    def fit(self, past: Panel, validation: int) -> Training:
        past, self.validation = past.training_sample, validation
        self.trained_periods = past.length - validation
        self.scaler = Scaler.fit(past, self.trained_periods)
        return self._fit(self._batches(past), self.trained_periods)

    @on_one_core()
    def update(self, past: Panel) -> None:
        past = past.training_sample
        end = past.length - self.validation
        has_grown = end > REFIT_GROWTH * self.trained_periods
        if has_grown or Scaler.fit(past, end).usable_inputs() != self.scaler.usable_inputs():
            self.fit(past, self.validation)
        self._top_up(self._batches(past))

    def _batches(self, past: Panel) -> Batches:
        if past.are_prices:
            return ReturnBatches(past, self.horizon, self.layout, self.device)
        learnt, given = ([*self.scaler.known, *self.scaler.kin], [*past.known, *(kin.name for kin in past.kin)])
        if learnt != given:
            raise InputError(f"{self.name} learnt with the columns and groupings {learnt}, but the panel has {given}.")
        return Batches(past, self.scaler, self.horizon, self.layout, self.device)

    def _rng(self, end: int) -> np.random.Generator:
        """Each model draws its own batches, which makes their errors differ and their blend better."""
        return np.random.default_rng([self.seed, end, *self.name.encode()])

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {
            "scaler": asdict(self.scaler),
            "trained_periods": self.trained_periods,
            "validation": self.validation,
        }, {}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.scaler = Scaler(**values["scaler"])
        self.trained_periods, self.validation = values["trained_periods"], values["validation"]
