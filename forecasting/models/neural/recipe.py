"""A preset as a Forecaster: one network for all series, each scaled by its own training periods."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from forecasting.data.panel import Panel
from forecasting.data.trailing import Trailing, first_true
from forecasting.models.base import Forecaster, Training
from forecasting.models.device import best_device
from forecasting.models.forecast import LEVELS
from forecasting.models.neural.randomness import building, seeded
from forecasting.models.neural.recurrent import gradient_by_step_back
from forecasting.models.neural.trainer import load_weights, weights_of
from forecasting.models.neural.windows import WindowNetwork, train_on_windows
from forecasting.models.presets import PRESETS, Preset, hidden_size_rule

MOST_WINDOWS, MOST_VALIDATION_WINDOWS = 100_000, 2_000
MOST_SERIES = 2_000


class RecipeForecaster(Forecaster):
    """Options override the preset: `scaling`, `lags`, `epochs`, `activation`, `dropout` and `hidden_rule`."""

    network: WindowNetwork
    scaled_until: int
    widths: list[int]
    error_quantiles: np.ndarray  # [H, Q], scaled

    @cached_property
    def device(self) -> torch.device:
        return best_device()

    @property
    def preset(self) -> Preset:
        preset, options = PRESETS[self.name], self.options
        size = preset.size | {key: value for key, value in options.items() if key in ("activation", "dropout")}
        changes: dict[str, Any] = {key: options[key] for key in ("scaling", "lags", "epochs") if key in options}
        return replace(preset, size=size, **changes)

    def fit(self, past: Panel, validation: int) -> Training:
        past, preset = past.select(past.sample(MOST_SERIES)), self.preset
        end = self.scaled_until = past.length - validation
        training = self._examples(past.before(end), 1, MOST_WINDOWS)
        if not len(training[0]):
            raise ValueError(f"no series has more than {preset.lags} periods to train on; lower --lags")
        held_out = self._examples(past, end, MOST_VALIDATION_WINDOWS)
        self.widths = list(preset.size["widths"])
        if alpha := self.options.get("hidden_rule"):
            heads = preset.size.get("heads", 1)
            width = hidden_size_rule(len(training[0]), preset.lags, self._outputs, alpha)
            self.widths = [-(-width // heads) * heads] * len(self.widths)
        self._build()
        with seeded(self.seed):
            outcome = train_on_windows(self.network, self._for_training(training), self._for_training(held_out))

        windows, actual = held_out if len(held_out[0]) else (part[:MOST_VALIDATION_WINDOWS] for part in training)
        errors = (actual - self.network.forecast(windows, self.horizon)).cpu().numpy() / self._error_growth
        # A horizon with few errors of its own takes those of all horizons.
        by_step = [step[~np.isnan(step)] for step in errors.T]
        pooled = np.concatenate(by_step)
        self.error_quantiles = np.stack([np.quantile(step if len(step) >= 100 else pooled, LEVELS) for step in by_step])
        self.error_quantiles *= self._error_growth[:, None]
        curves = outcome.curves()
        if self.network.architecture.is_recurrent:
            curves["gradient_by_step_back"] = gradient_by_step_back(
                lambda rows: self.network(rows[..., 0])[:, 0], windows[:256, :, None]
            )
        parameters = {
            key: getattr(preset, key) for key in ("architecture", "scaling", "lags", "epochs", "loss", "batch")
        }
        weights = sum(weights.numel() for weights in self.network.parameters())
        return Training(
            {**parameters, "widths": self.widths, "weights": weights, "best_step": outcome.best_step}, curves
        )

    def update(self, past: Panel) -> None:
        examples = self._for_training(self._examples(past.select(past.sample(MOST_SERIES)), 1, MOST_WINDOWS))
        self.network.preset = replace(self.network.preset, epochs=max(1, self.preset.epochs // 20))
        with seeded(self.seed):
            train_on_windows(self.network, examples)

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        series, at = (grid.ravel() for grid in np.indices((len(past), len(origins))))
        windows, centre, scale = self._windows(past, series, origins[at])
        scaled = self.network.forecast(windows, self.horizon).cpu().numpy()
        mean = centre + scale * scaled
        quantiles = mean[..., None] + scale[..., None] * self.error_quantiles.astype(np.float32)
        shape = (len(past), len(origins), self.horizon)
        return self._published(mean).reshape(shape), self._published(quantiles).reshape(*shape, -1)

    @property
    def _error_growth(self) -> np.ndarray:
        """`[H]`: how errors are expected to grow with the horizon, where few are seen."""
        return np.ones(self.horizon)

    def _modelled(self, values: np.ndarray) -> np.ndarray:
        return values

    def _published(self, values: np.ndarray) -> np.ndarray:
        return values

    @property
    def _outputs(self) -> int:
        return 1 if self.preset.feeds_itself else self.horizon

    def _for_training(self, examples: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        return examples[0], examples[1][:, : self._outputs]

    def _examples(self, past: Panel, start: int, most: int) -> tuple[Tensor, Tensor]:
        """Scaled windows and targets, for the observed periods from `start` on that have a full window."""
        first = np.maximum(first_true(past.observed) + self.preset.lags, start)
        series, origins = np.nonzero(past.observed & (np.arange(past.length) >= first[:, None]))
        chosen = np.random.default_rng(self.seed).permutation(len(series))[:most]
        series, origins = series[chosen], origins[chosen]
        windows, centre, scale = self._windows(past, series, origins)
        ahead = np.pad(self._modelled(past.y), ((0, 0), (0, self.horizon)), constant_values=np.nan)
        targets = ahead[series[:, None], origins[:, None] + np.arange(self.horizon)]
        return windows, torch.as_tensor((targets - centre) / np.where(scale > 0, scale, 1), device=self.device)

    def _windows(self, past: Panel, series: np.ndarray, origins: np.ndarray) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """`[M, lags]` scaled lags, and the `[M, 1]` centre and scale. A masked lag repeats the last value seen."""
        launch = first_true(past.observed)[series]
        # A series launched after training is scaled by its own past.
        until = np.where(launch + 1 < self.scaled_until, min(self.scaled_until, past.length), origins)
        centre, scale = (
            np.nan_to_num(table[series, until - 1, None]) for table in _scales(past.y, self.preset.scaling)
        )
        periods = np.maximum(origins[:, None] + np.arange(-self.preset.lags, 0), launch[:, None])
        last_seen = Trailing(past.observed).mean(past.y, span=1)
        lags = last_seen[series[:, None], np.minimum(periods + 1, origins[:, None])]
        return torch.as_tensor((lags - centre) / np.where(scale > 0, scale, 1), device=self.device), centre, scale

    def _build(self) -> None:
        preset = replace(self.preset, size={**self.preset.size, "widths": tuple(self.widths)})
        with building(self.seed):
            self.network = WindowNetwork(preset, self._outputs).to(self.device).eval()

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {**weights_of(self.network), "error_quantiles": self.error_quantiles}
        return {"scaled_until": self.scaled_until, "widths": self.widths}, arrays

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.scaled_until, self.widths = values["scaled_until"], values["widths"]
        self.error_quantiles = arrays.pop("error_quantiles")
        self._build()
        load_weights(self.network, arrays)


def _scales(y: np.ndarray, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    """`[N, T]` centre and scale of each series, from its values up to and including each period."""
    so_far = pd.DataFrame(y.T).expanding()
    if scaling == "minmax":
        centre = so_far.min()
        scale = so_far.max() - centre
    else:
        centre, scale = so_far.mean(), so_far.std(ddof=0)
    # A series that has been constant so far still needs a scale.
    return centre.to_numpy(np.float32).T, scale.where(scale > 0, 0.01 * centre).to_numpy(np.float32).T
