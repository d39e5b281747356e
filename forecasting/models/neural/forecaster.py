"""A global network as a Forecaster: what it trains on, for how long, and how it predicts."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from forecasting.data.lagged import Stretches, StretchSampler, passes
from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster, Training
from forecasting.models.forecast import LEVELS
from forecasting.models.neural.features import TINY, Batch, Features, Scaler
from forecasting.models.neural.network import Encoder, Network
from forecasting.models.neural.trainer import Outcome, Schedule, train

WIDTH = 64
STRETCHES_PER_STEP = 32
STEPS_PER_GATHER = 8
# Neighbouring origins forecast the same periods, so a few horizons a step teach nearly as much as all.
HORIZONS_PER_STEP = 7
LEARNING_RATE = 5e-3
FEWEST_STEPS, MOST_STEPS = 60, 800
# A history that has grown by more than this is worth learning afresh, not just topping up.
REFIT_GROWTH = 1.1
# More series than fill this many cells would hardly be drawn twice, so training takes a sample.
TRAINING_CELLS = 4_000_000
VALIDATION_TARGETS, VALIDATION_BATCHES = 40_000, 8
SERIES_TO_SPARE, HELD_OUT_ONE_IN = 50, 16
TARGETS_PER_PASS = 16_000
SAVED = ("inputs", "best_step", "trained_periods", "validation")


class NeuralForecaster(Forecaster):
    network: Network
    scaler: Scaler
    inputs: tuple[int, int]  # per row and per target
    best_step: int
    trained_periods: int
    validation: int

    def __init__(self, name: str, horizon: int, seed: int, encoder: Encoder) -> None:
        super().__init__(name, horizon, seed)
        self.encoder = encoder
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def fit(self, past: Panel, validation: int) -> Training:
        past, end = _training_sample(past), past.length - validation
        self.scaler = Scaler.fit(past.before(end))
        features = Features(past, self.scaler, self.horizon, self.device)
        # The latest periods show overfitting in time, but may be one odd season. So where there are
        # series to spare, some are held out as well, over all periods.
        held_out = np.arange(len(past)) % HELD_OUT_ONE_IN == HELD_OUT_ONE_IN - 1
        held_out &= len(past) >= SERIES_TO_SPARE
        checks = [self._latest_periods(past, features, end)]
        checks.append([*islice(self._draws(past, features, end, held_out), VALIDATION_BATCHES)])
        self.inputs = (checks[0][0].rows.shape[-1], checks[0][0].targets.shape[-1])
        schedule = Schedule(training_steps(int(past.observed[:, :end].sum())), LEARNING_RATE)
        with self._seeded():
            self._build()
            outcome = self._train(self._draws(past, features, end, ~held_out), schedule, checks)
        self.best_step, self.trained_periods, self.validation = outcome.best_step, end, validation
        parameters = {
            **asdict(schedule),
            "best_step": outcome.best_step,
            "width": WIDTH,
            "lags": past.frequency.lags,
            "weights": sum(weights.numel() for weights in self.network.parameters()),
            "device": self.device.type,
        }
        curves = {"train_loss": outcome.training_loss, "validation_loss": outcome.validation_loss}
        return Training(parameters, curves)

    def update(self, past: Panel) -> None:
        past = _training_sample(past)
        end = past.length - self.validation
        has_grown = end > REFIT_GROWTH * self.trained_periods
        if has_grown or Scaler.fit(past.before(end)).usable_inputs() != self.scaler.usable_inputs():
            self.fit(past, self.validation)
        features = Features(past, self.scaler, self.horizon, self.device)
        # Nothing is left to validate on, so the length follows what early stopping found useful.
        schedule = Schedule(max(10, int(self.best_step * 0.4)), LEARNING_RATE / 5)
        with self._seeded():
            self._train(self._draws(past, features, past.length, np.True_, half_life_years=1), schedule, [])

    def _train(self, draws: Iterator[Batch], schedule: Schedule, checks: list[list[Batch]]) -> Outcome:
        """Each of `checks` has an equal say in the validation loss."""
        if (first := next(draws, None)) is None:
            return Outcome()
        draws = chain([first], draws)
        checks = [batches for batches in checks if any(batch.weight.any() for batch in batches)]

        def mean_loss(batches: list[Batch]) -> Tensor:
            weight = torch.stack([batch.weight.sum() for batch in batches]).sum()
            return torch.stack([self.network.loss(batch) for batch in batches]).sum() / weight.clamp(min=TINY)

        def validation_loss() -> float:
            return math.prod(float(mean_loss(batches)) for batches in checks) ** (1 / len(checks))

        return train(self.network, lambda: mean_loss([next(draws)]), schedule, validation_loss if checks else None)

    def _draws(
        self, past: Panel, features: Features, end: int, series: np.ndarray | np.bool, half_life_years: float = 2
    ) -> Iterator[Batch]:
        """Endless random batches from the marked series, with targets before `end`; none if they have none."""
        # Big sellers matter more. Half of that is in how often they are drawn, half in the loss.
        alive = (features.count[: end + 1] > 0).sum(dim=0).clamp(min=1)
        chance = (features.spread[: end + 1].sum(dim=0) / alive).sqrt()
        sampler = StretchSampler(past, end, chance.cpu().numpy() * series, half_life_years * past.frequency.year)
        rng = np.random.default_rng([self.seed, end])
        while not sampler.is_empty:
            stretches = sampler.draw(rng, STRETCHES_PER_STEP * STEPS_PER_GATHER)
            steps = rng.random((len(stretches.series), 1, self.horizon)).argsort()[..., :HORIZONS_PER_STEP]
            batch = features.batch(stretches, steps, end)
            batch.weight.div_(chance[stretches.series, None, None])
            yield from batch.split(STRETCHES_PER_STEP)

    def _latest_periods(self, past: Panel, features: Features, end: int) -> list[Batch]:
        origins = np.arange(end, past.length, past.frequency.stride)
        series = np.arange(len(past))[past.sample(max(1, VALIDATION_TARGETS // (len(origins) * self.horizon)))]
        return [batch for _, _, batch in self._batches(features, series, origins)]

    def _batches(
        self, features: Features, series: np.ndarray, origins: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Batch]]:
        """Every horizon from the origins: series, places among the origins, and their inputs."""
        stride = features.frequency.stride
        for places, rows in passes(origins, stride):
            size = max(1, TARGETS_PER_PASS // (len(places) * self.horizon))
            for start in range(0, len(series), size):
                chunk = series[start : start + size]
                last = np.full(len(chunk), origins[places[-1]])
                stretches = Stretches.ending_at(chunk, last, stride, rows=int(rows[-1]) + 1)
                batch = features.batch(stretches, np.arange(self.horizon), features.length, rows)
                yield chunk, places, batch

    @torch.no_grad()
    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = Features(past, self.scaler, self.horizon, self.device)
        mean = np.empty((len(past), len(origins), self.horizon), np.float32)
        quantiles = np.empty((*mean.shape, len(LEVELS)), np.float32)
        for series, places, batch in self._batches(features, np.arange(len(past)), origins):
            scaled_mean, scaled_quantiles = self.network(batch)
            scaled = torch.cat([scaled_mean[None], scaled_quantiles]).unflatten(1, batch.demand.shape)
            values = (batch.level + batch.spread * scaled) * (batch.spread > TINY)
            values = values.permute(1, 2, 3, 0).cpu().numpy()
            mean[series[:, None], places] = values[..., 0]
            quantiles[series[:, None], places] = values[..., 1:]
        return mean, np.maximum.accumulate(quantiles, axis=-1)

    def _build(self) -> None:
        self.network = Network(self.encoder, *self.inputs, WIDTH).to(self.device).eval()

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed torch without disturbing the caller's random numbers."""
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(self.seed)
            yield

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values = {"scaler": asdict(self.scaler), **{name: getattr(self, name) for name in SAVED}}
        return values, {name: weights.cpu().numpy() for name, weights in self.network.state_dict().items()}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.scaler = Scaler(**values["scaler"])
        for name in SAVED:
            setattr(self, name, values[name])
        with self._seeded():
            self._build()
        self.network.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})


def training_steps(observations: int) -> int:
    """Grows with the square root of the data, between what three short series and a chain need."""
    return int(np.clip(1.5 * observations**0.5, FEWEST_STEPS, MOST_STEPS)) // 10 * 10


def _training_sample(past: Panel) -> Panel:
    return past.select(past.sample(max(1, TRAINING_CELLS // past.length)))
