"""A global network as a Forecaster."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from forecasting.data.lagged import Layout
from forecasting.data.panel import Panel
from forecasting.models.base import Training
from forecasting.models.blending import best_width, widen
from forecasting.models.device import best_device, on_one_core
from forecasting.models.inputs.batches import Batches
from forecasting.models.inputs.features import Batch
from forecasting.models.inputs.statistics import TINY
from forecasting.models.learner import Learner
from forecasting.models.neural.architecture import Architecture
from forecasting.models.neural.network import Network
from forecasting.models.neural.optimiser import Schedule
from forecasting.models.neural.randomness import building, seeded
from forecasting.models.neural.recurrent import gradient_by_step_back
from forecasting.models.neural.trainer import Outcome, load_weights, train, weights_of
from forecasting.models.registry import ARCHITECTURES

FEWEST_STEPS, MOST_STEPS = 60, 800
# A longer schedule is run with Muon in fewer steps. On little data its quicker learning only overfits.
LONG_SCHEDULE, MUON_STEPS, MUON_RATE = 500, 400, 1.6
REFRESH_STEPS = 10


class NeuralForecaster(Learner):
    DEFAULTS: ClassVar = {
        "width": 64,
        "learning_rate": 5e-3,
        "weight_decay": 0.6,
        "dropout": 0.0,
    }
    network: Network
    inputs: list[int]  # per row and per target
    best_step: int  # as steps of AdamW
    band_width: float

    @cached_property
    def device(self) -> torch.device:  # type: ignore[override]
        return best_device()

    @cached_property
    def kind(self) -> type[Architecture]:
        return resolve_name(ARCHITECTURES[self.name])

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return self.kind.layout

    def _fit(self, batches: Batches, end: int) -> Training:
        draws, checks = batches.split(end, self._rng(end))
        example = batches.example()
        self.inputs = [example.rows.shape[-1], example.targets.shape[-1]]
        schedule = self._schedule(training_steps(int(batches.past.observed[:, :end].sum())), batches.pace)
        worth = schedule.steps
        if worth > LONG_SCHEDULE:
            schedule = replace(self._schedule(MUON_STEPS, MUON_RATE * batches.pace), muon=True)
        self._build()
        outcome = self._train(draws, schedule, checks)
        self.best_step = outcome.best_step * worth // schedule.steps
        self.band_width = self._band_width(checks[0]) if checks else 1.0
        parameters = {
            **self.options,
            "steps": schedule.steps,
            "optimiser": "Muon" if schedule.muon else "AdamW",
            "best_step": outcome.best_step,
            "band_width": self.band_width,
            "lags": batches.past.frequency.lags,
            "weights": sum(weights.numel() for weights in self.network.parameters()),
            "device": self.device.type,
        }
        curves = outcome.curves()
        if self.kind.is_recurrent and checks:
            batch = checks[0][0]
            last = replace(
                batch, targets=batch.targets[:, -1:], rough=batch.rough[:, -1:], origin_rows=batch.origin_rows[-1:]
            )
            curves["gradient_by_step_back"] = gradient_by_step_back(
                lambda rows: self.network(replace(last, rows=rows))[0] / self.horizon, batch.rows
            )
        return Training(parameters, curves)

    def _top_up(self, batches: Batches) -> None:
        end = batches.past.length
        schedule = self._schedule(max(10, int(self.best_step * 0.4)), 0.2 * batches.pace)
        if self.scaler.rides_tide:
            # Shown the tide, a network has little left to overfit. Its validation mostly scored the tide's forecast.
            schedule = self._schedule(training_steps(int(batches.past.observed.sum())) * 3 // 2, rate_share=0.8)
        self._train(batches.draws(end, self._rng(end), half_life_years=1), schedule, [])

    @on_one_core()
    def refresh(self, past: Panel) -> None:
        batches = self._batches(past.training_sample)
        draws = batches.draws(past.length, self._rng(past.length), half_life_years=0.25)
        self._train(draws, self._schedule(REFRESH_STEPS, 0.03 * batches.pace), [])

    def _schedule(self, steps: int, rate_share: float) -> Schedule:
        return Schedule(steps, self.options["learning_rate"] * rate_share, self.options["weight_decay"])

    def _train(self, draws: Iterator[Batch], schedule: Schedule, checks: list[list[Batch]]) -> Outcome:
        """Each of `checks` has an equal say in the validation loss."""
        if (first := next(draws, None)) is None:
            return Outcome()
        draws = chain([first], draws)

        def mean_loss(batches: list[Batch]) -> Tensor:
            weight = torch.stack([batch.weight.sum() for batch in batches]).sum()
            return torch.stack([self.network.loss(batch) for batch in batches]).sum() / weight.clamp(min=TINY)

        def validation_loss() -> float:
            return math.prod(float(mean_loss(batches)) for batches in checks) ** (1 / len(checks))

        with seeded(self.seed):
            return train(self.network, lambda: mean_loss([next(draws)]), schedule, validation_loss if checks else None)

    @torch.no_grad()
    def _band_width(self, batches: list[Batch]) -> float:
        """Bands fit the training periods, whose shocks the network has partly learnt. Later ones need more room."""
        quantiles, demand = [], []
        for batch in batches:
            scored = batch.weight > 0
            scaled = self.network(batch)[1].unflatten(1, scored.shape)
            quantiles.append((batch.level + batch.spread * scaled)[:, scored].T)
            demand.append(batch.demand[scored])
        return best_width(torch.cat(quantiles).cpu().numpy(), torch.cat(demand).cpu().numpy())

    @on_one_core()
    @torch.no_grad()
    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, quantiles = self._batches(past).predict(origins, lambda batch: torch.vstack(self.network(batch)))
        return mean, widen(quantiles, self.band_width)

    def _build(self) -> None:
        rows, targets = self.inputs
        with building(self.seed):
            network = Network(self.kind, rows, targets, self.options["width"], self.options["dropout"])
        self.network = network.to(self.device).eval()

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {"inputs": self.inputs, "best_step": self.best_step, "band_width": self.band_width}
        return {**super()._state()[0], **values}, weights_of(self.network)

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore(values, arrays)
        self.inputs, self.best_step, self.band_width = values["inputs"], values["best_step"], values["band_width"]
        self._build()
        load_weights(self.network, arrays)


def training_steps(observations: int) -> int:
    """Grows with the square root of the data, between what three short series and a chain need."""
    return int(np.clip(1.5 * observations**0.5, FEWEST_STEPS, MOST_STEPS)) // 10 * 10
