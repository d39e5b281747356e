"""Batches for training, validating and predicting, shared by the networks and the trees."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice, pairwise
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from forecasting.data.calendar import DAILY
from forecasting.data.lagged import Layout, Stretches, StretchSampler
from forecasting.data.panel import Panel
from forecasting.models.device import on_one_core
from forecasting.models.forecast import LEVELS
from forecasting.models.inputs.features import Batch, gather
from forecasting.models.inputs.statistics import TINY, Scaler, Statistics

TARGETS_AT_ONCE = 24_000
VALIDATION_TARGETS = 30_000
SERIES_TO_SPARE, HELD_OUT_ONE_IN = 50, 16
GIANT = 10  # times the volume that four series in five stay under

_computed: WeakKeyDictionary[Panel, tuple[Lock, list[Statistics]]] = WeakKeyDictionary()


def shared_statistics(past: Panel, scaler: Scaler, horizon: int, device: torch.device) -> Statistics:
    """Worked out once for all the models that are handed the same panel, and kept on their device."""
    lock, known = _computed.setdefault(past, (Lock(), []))
    with lock:
        if not known or (known[0].scaler, known[0].horizon, known[0].device) != (scaler, horizon, device):
            known[:] = [Statistics(past, scaler, horizon, device)]
        return known[0]


class Batches:
    pace = 1.0  # the share of a network's learning rate that suits them

    def __init__(self, past: Panel, scaler: Scaler, horizon: int, layout: Layout, device: torch.device) -> None:
        known = shared_statistics(past, scaler, horizon, device)
        self.past, self.statistics, self.horizon, self.layout = past, known, horizon, layout
        # With so few dates, trees would take the 24th of any month for Christmas week.
        self.unsafe_for_trees = 0 if past.frequency is DAILY else known.calendar.shape[1]  # of the last target inputs

    def split(self, end: int, rng: np.random.Generator) -> tuple[Iterator[Batch], list[list[Batch]]]:
        """Draws to train on before `end`, and one or two sets to validate on, the latest periods first.

        The latest periods show overfitting in time, but may be one odd season. So where there are series
        to spare, some are held out as well, over all periods.
        """
        past, layout = self.past, self.layout
        held_out = (np.arange(len(past)) % HELD_OUT_ONE_IN == HELD_OUT_ONE_IN - 1) & (len(past) >= SERIES_TO_SPARE)
        origins = np.arange(end, past.length, past.frequency.stride)
        series = np.arange(len(past))[past.sample(max(1, VALIDATION_TARGETS // (len(origins) * self.horizon)))]
        say = self._volumes(end)[1]
        latest = [
            replace(batch, weight=batch.weight * say[chunk, None, None])
            for chunk, _, batch in self._passes(series, origins)
        ]
        spare = VALIDATION_TARGETS // 2 // layout.targets_per_batch(self.horizon)
        spared = [*islice(self.draws(end, rng, held_out, hindsight=False), max(1, spare))]
        checks = [batches for batches in (latest, spared) if any(batch.weight.any() for batch in batches)]
        return self.draws(end, rng, ~held_out), checks

    def draws(
        self,
        end: int,
        rng: np.random.Generator,
        series: np.ndarray | bool = True,
        half_life_years: float = 2,
        hindsight: bool = True,
    ) -> Iterator[Batch]:
        """Endless random batches from the marked series, with targets before `end`; none if they have none."""
        layout = self.layout
        # Half of a big seller's greater say is in how often it is drawn, half in the loss.
        volume, say = self._volumes(end)
        chance = (volume * say).sqrt()
        half_life = half_life_years * self.past.frequency.year
        sampler = StretchSampler(self.past, layout, end, chance.cpu().numpy() * series, half_life)
        size = layout.stretches * max(1, TARGETS_AT_ONCE // (layout.stretches * layout.origins * layout.steps))
        if sampler.is_empty:
            return

        @on_one_core()
        def gathered(stretches: Stretches, lots: np.ndarray) -> list[Batch]:
            steps = np.sort(
                (lots * (1 + layout.near * np.arange(self.horizon) / self.horizon)).argsort()[..., : layout.steps]
            )
            batch = self._gather(stretches, layout.warm_up + np.arange(layout.origins), steps, end, hindsight)
            batch.weight.mul_((say / chance)[stretches.series, None, None])
            return batch.split(layout.stretches)

        # The next batches are gathered while these are learnt from, where a core is free for it.
        with ThreadPoolExecutor(1) as helper:
            coming = (
                helper.submit(gathered, sampler.draw(rng, size), rng.random((size, 1, self.horizon))) for _ in count()
            )
            for ready, _ in pairwise(coming):
                yield from ready.result()

    def _gather(
        self, stretches: Stretches, rows: np.ndarray, steps: np.ndarray, end: int, hindsight: bool = False
    ) -> Batch:
        return gather(self.statistics, stretches, rows, steps, end, hindsight)

    def _volumes(self, end: int) -> tuple[Tensor, Tensor]:
        """`[N]` mean spreads, and factors on the loss that keep one giant from drowning out all the others."""
        stats = self.statistics
        volume = stats.spread[: end + 1].sum(dim=0) / (stats.count[: end + 1] > 0).sum(dim=0).clamp(min=1)
        large = volume[volume > 0].quantile(0.8, interpolation="lower") if volume.any() else 1.0
        return volume, (GIANT * large / volume).clamp(max=1)

    def example(self) -> Batch:
        return next(self._passes(np.array([0]), np.array([self.past.length])))[2]

    def predict(self, origins: np.ndarray, scaled: Callable[[Batch], Tensor]) -> tuple[np.ndarray, np.ndarray]:
        """`scaled` gives a batch's mean and quantiles, `[1 + Q, B * O * H]`, in spreads from the level."""
        values = np.empty((len(self.past), len(origins), self.horizon, 1 + len(LEVELS)), np.float32)
        for series, places, batch in self._passes(np.arange(len(self.past)), origins):
            in_spreads = scaled(batch).unflatten(1, batch.demand.shape)
            in_units = batch.level + batch.spread * (in_spreads + batch.counted_twice(in_spreads[0]))
            values[series[:, None], places] = (in_units * (batch.spread > TINY)).permute(1, 2, 3, 0).cpu().numpy()
        return values[..., 0].copy(), np.maximum.accumulate(values[..., 1:], axis=-1)

    def _passes(self, series: np.ndarray, origins: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, Batch]]:
        """Every horizon from the origins: series, places among the origins, and their inputs."""
        stride, steps = self.past.frequency.stride, np.arange(self.horizon)
        for places, rows in self.layout.passes(origins, stride):
            size = max(1, TARGETS_AT_ONCE // max(len(places) * self.horizon, int(rows[-1])))
            for start in range(0, len(series), size):
                chunk = series[start : start + size]
                stretches = self.layout.ending_at(chunk, np.full(len(chunk), origins[places[-1]]), stride, rows[-1] + 1)
                yield chunk, places, self._gather(stretches, rows, steps, self.past.length)
