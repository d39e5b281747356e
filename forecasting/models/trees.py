"""Global gradient-boosted trees, on the same inputs as the networks.

One booster corrects the rough forecast and a second predicts the size of its error. Quantiles are those of
held-out errors, kept apart by how many such errors the forecast is above zero. So a slow mover gets its
run of zeros and long upper tail, and a best seller its near-symmetric band.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import lightgbm
import numpy as np
import torch
from torch import Tensor

from forecasting.data.lagged import Layout
from forecasting.data.panel import Panel
from forecasting.models.base import Training
from forecasting.models.device import on_one_core
from forecasting.models.forecast import LEVELS
from forecasting.models.inputs.batches import Batches
from forecasting.models.inputs.features import Batch
from forecasting.models.learner import Learner

MOST_ROWS, ROWS_PER_OBSERVATION = 200_000, 3
MOST_TREES, PATIENCE, ERROR_TREES = 200, 15, 50
LAGS_KEPT = 4
ERRORS_PER_BAND, MOST_BANDS = 1_000, 24


class _Rows(NamedTuple):
    inputs: np.ndarray
    rough: np.ndarray
    zero: np.ndarray  # where no demand lies; like the next, in spreads from the level
    demand: np.ndarray
    weight: np.ndarray


class Trees(Learner):
    DEFAULTS: ClassVar = {
        "learning_rate": 0.08,
        "num_leaves": 47,
        "min_data_in_leaf": 100,
        "feature_fraction": 0.4,
    }
    layout = Layout(warm_up=0, origins=4, stretches=256, steps=2, near=2.4)
    centre: lightgbm.Booster | None = None
    error: lightgbm.Booster | None = None
    band_heights: np.ndarray  # [bands]
    band_quantiles: np.ndarray  # [bands, 1 + Q]: the mean error, then its quantiles

    def _fit(self, batches: Batches, end: int) -> Training:
        draws, checks = batches.split(end, self._rng(end))
        self.centre = self.error = None
        self.band_heights, self.band_quantiles = np.zeros(1), np.zeros((1, 1 + len(LEVELS)))
        if (training := self._sample(draws, batches, end)) is None:
            return Training(self.options)
        held_out = _join(self._rows(check, batches) for check in checks) if checks else training
        curves: dict[str, Any] = {}
        dataset = _dataset(training)
        self.centre = lightgbm.train(
            self._parameters("l2"),
            dataset,
            MOST_TREES,
            [dataset, _dataset(held_out, dataset)],
            ["train_loss", "validation_loss"],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False), lightgbm.record_evaluation(curves)],
        )
        part = _Rows(*(values[: MOST_ROWS // 3] for values in training))
        centre = self._centre(part)
        sizes = lightgbm.Dataset(_with_centre(part, centre), np.abs(part.demand - centre) + 1e-3)
        self.error = lightgbm.train(
            {**self._parameters("gamma"), "learning_rate": 0.2, "num_leaves": 15}, sizes, ERROR_TREES
        )
        # The latest periods may be one odd season. With series to spare, the trees fit their own rows hardly better
        # than others, so those can steady the bands; with very few held-out rows they have to.
        steadied = len(checks) > 1 or len(held_out.demand) < ERRORS_PER_BAND / 5
        own, unseen = self._errors(part, centre), self._errors(held_out, self._centre(held_out))
        self._learn_bands(np.hstack([unseen, own]) if steadied else unseen, own)
        losses = {name: dict(enumerate(curve["l2"], 1)) for name, curve in curves.items()}
        return Training({**self.options, "trees": self.centre.num_trees(), "rows": len(training.demand)}, losses)

    def _top_up(self, batches: Batches) -> None:
        end = batches.past.length
        rows = self._sample(batches.draws(end, self._rng(end), half_life_years=1), batches, end)
        if rows is not None and self.centre is not None:
            self.centre = lightgbm.train(self._parameters("l2"), _dataset(rows), self.centre.num_trees())

    @on_one_core()
    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batches = self._batches(past)

        def scaled(batch: Batch) -> Tensor:
            rows = _all_rows(batch, batches)
            centre = self._centre(rows)
            size = self._error_size(rows, centre)
            height = (centre - rows.zero) / size
            errors = np.stack([np.interp(height, self.band_heights, band) for band in self.band_quantiles.T])
            return torch.as_tensor(centre + size * errors, dtype=torch.float32)

        return batches.predict(origins, scaled)

    def _centre(self, rows: _Rows) -> np.ndarray:
        squashed = rows.rough + (self.centre.predict(rows.inputs, num_threads=1) if self.centre else 0)
        return np.maximum(np.sinh(np.clip(squashed, -8, 8)), rows.zero)

    def _error_size(self, rows: _Rows, centre: np.ndarray) -> np.ndarray:
        if self.error is None:
            return np.ones_like(centre)
        return np.asarray(self.error.predict(_with_centre(rows, centre), num_threads=1))

    def _learn_bands(self, held_out: np.ndarray, training: np.ndarray) -> None:
        """The mean's offset comes from training rows: it needs many, and they are not too narrow for it."""
        height, errors, _ = held_out
        bands = np.array_split(np.argsort(height), int(np.clip(len(height) // ERRORS_PER_BAND, 1, MOST_BANDS)))
        self.band_heights = np.array([np.median(height[band]) for band in bands])
        quantiles = [np.quantile(errors[band], LEVELS) for band in bands]
        height, errors, weight = training
        nearest = np.searchsorted((self.band_heights[1:] + self.band_heights[:-1]) / 2, height)
        total, weights = (np.bincount(nearest, values, len(bands)) for values in (errors * weight, weight))
        self.band_quantiles = np.column_stack([total / np.maximum(weights, 1e-20), quantiles])

    def _errors(self, rows: _Rows, centre: np.ndarray) -> np.ndarray:
        """Height above zero and error, both in expected errors; and how much each error matters."""
        size = self._error_size(rows, centre)
        return np.stack([(centre - rows.zero) / size, (rows.demand - centre) / size, size * rows.weight])

    def _sample(self, draws: Iterator[Batch], batches: Batches, end: int) -> _Rows | None:
        wanted = min(MOST_ROWS, ROWS_PER_OBSERVATION * int(batches.past.observed[:, :end].sum()))
        drawn = [*islice(draws, 1 + wanted // self.layout.targets_per_batch(self.horizon))]
        return self._rows(drawn, batches) if any(batch.weight.any() for batch in drawn) else None

    def _rows(self, drawn: list[Batch], batches: Batches) -> _Rows:
        """The rows that have demand to learn from, with weights that sum to the same in every set."""
        parts = (_all_rows(batch, batches) for batch in drawn)
        rows = _join(_Rows(*(values[part.weight > 0] for values in part)) for part in parts)
        return rows._replace(weight=rows.weight * (MOST_ROWS / rows.weight.sum(dtype=np.float64)))

    def _parameters(self, objective: str) -> dict[str, Any]:
        fixed = {"lambda_l2": 50, "deterministic": True, "force_col_wise": True, "verbose": -1, "max_bin": 63}
        # Random thresholds make it harder to single out one past date by the inputs that all series share.
        fixed |= {"extra_trees": True, "num_threads": 1}
        return {**self.options, **fixed, "objective": objective, "seed": self.seed % 2**31}

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        boosters = {name: getattr(self, name) and getattr(self, name).model_to_string() for name in ("centre", "error")}
        return {**super()._state()[0], **boosters}, {"heights": self.band_heights, "quantiles": self.band_quantiles}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore(values, arrays)
        self.centre, self.error = (
            values[name] and lightgbm.Booster(model_str=values[name]) for name in ("centre", "error")
        )
        self.band_heights, self.band_quantiles = arrays["heights"], arrays["quantiles"]


def _all_rows(batch: Batch, batches: Batches) -> _Rows:
    shape, lags = batch.demand.shape, batches.past.frequency.lags
    targets = batch.targets[..., : -batches.unsafe_for_trees or None]
    # Trees gain little from the older lags one by one, and their means are there.
    state = torch.cat([batch.rows[..., lags - LAGS_KEPT : lags], batch.rows[..., 2 * lags - 1 :]], dim=-1)
    inputs = torch.cat([targets, state[:, batch.origin_rows, None].expand(*shape, -1)], dim=-1)
    columns = (batch.rough, (-batch.level / batch.spread).expand(shape), batch.scaled_demand, batch.weight)
    return _Rows(inputs.flatten(0, 2).numpy(), *(column.flatten().numpy() for column in columns))


def _with_centre(rows: _Rows, centre: np.ndarray) -> np.ndarray:
    return np.hstack([rows.inputs, np.c_[centre, centre - rows.zero]], dtype=np.float32)


def _join(parts: Iterable[_Rows]) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _dataset(rows: _Rows, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
    """Demand is squashed as the inputs are, so that one freak sale does not own a tree."""
    return lightgbm.Dataset(rows.inputs, np.arcsinh(rows.demand), reference, rows.weight, init_score=rows.rough)
