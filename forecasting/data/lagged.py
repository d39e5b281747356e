"""The lagged supervised dataset. A row is a (series, origin) pair; its values stay in the Panel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.data.panel import Panel
from forecasting.data.trailing import first_true


@dataclass(frozen=True)
class Stretches:
    """`B` runs of evenly spaced rows, each along one series. A network reads a run in one causal pass."""

    series: np.ndarray  # [B]
    origins: np.ndarray  # [B, rows]


@dataclass(frozen=True)
class Layout:
    """How a model reads the dataset."""

    warm_up: int  # rows at the start of a stretch that are only read
    origins: int  # rows after those, each of which forecasts
    stretches: int  # in a training batch
    # Horizons per stretch in training. Neighbouring origins forecast the same periods, so a few teach
    # nearly as much as all.
    steps: int
    # How much more the nearest horizons are favoured among those. Orders rest on them.
    near: float = 0

    def targets_per_batch(self, horizon: int) -> int:
        return self.stretches * self.origins * min(self.steps, horizon)

    def ending_at(self, series: np.ndarray, last: np.ndarray, stride: int, rows: int | None = None) -> Stretches:
        return Stretches(series, last[:, None] + stride * np.arange(1 - (rows or self.warm_up + self.origins), 1))

    def passes(self, origins: np.ndarray, stride: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group origins that one pass can serve: their places in `origins`, and their rows in the pass.

        Passes start on a fixed grid, so a forecast does not depend on which other origins are asked for.
        """
        rows = self.warm_up + origins // stride % self.origins
        starts = origins - rows * stride
        for start in np.unique(starts):
            places = np.flatnonzero(starts == start)
            yield places, rows[places]


class StretchSampler:
    """Draws training stretches whose targets lie before `end`, the recent ones more often."""

    def __init__(self, panel: Panel, layout: Layout, end: int, chance: np.ndarray, half_life: float) -> None:
        self.layout, self.stride, self.end, self.half_life = layout, panel.frequency.stride, end, half_life
        self.first_origin = first_true(panel.observed[:, :end]) + 1
        chance = np.where(self.first_origin < end, chance, 0).astype(np.float64)
        self.is_empty = not chance.any()
        self._cumulative = np.cumsum(chance)

    def draw(self, rng: np.random.Generator, size: int) -> Stretches:
        series = np.searchsorted(self._cumulative, rng.random(size) * self._cumulative[-1], side="right")
        # Stretches may overhang the end and be pulled back, or the newest rows would be the rarest.
        latest = self.end - 1 + self.layout.origins * self.stride // 2
        reach = 1 - 0.5 ** ((latest + 1 - self.first_origin[series]) / self.half_life)
        last = latest - (-self.half_life * np.log2(1 - reach * rng.random(size))).astype(np.int64)
        last -= np.maximum(last - self.end + self.stride, 0) // self.stride * self.stride
        return self.layout.ending_at(series, last, self.stride)


def values_ahead(panel: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
    """`[N, O, H]` demand from each origin on; NaN if unobserved, or if the series had no history by then."""
    return values_from(panel, origins[None], horizon)


def values_from(panel: Panel, places: np.ndarray, horizon: int) -> np.ndarray:
    """The same from `[N, O]` origins, each series' own."""
    periods = places[..., None] + np.arange(horizon)
    usable = (periods < panel.length) & panel.has_history(places)[..., None]
    series = np.arange(len(panel))[:, None, None]
    return np.where(usable, panel.y[series, np.minimum(periods, panel.length - 1)], np.float32(np.nan))


def lagged_rows(panel: Panel, lags: int, validation_start: int, test_start: int) -> pd.DataFrame:
    """The dataset written out: `unique_id, ds, t-n ... t-1, target, split`, with masked lags left empty."""
    series, origins = np.nonzero(panel.observed & panel.has_history(np.arange(panel.length)))
    padded = np.pad(panel.y, ((0, 0), (lags, 0)), constant_values=np.nan)
    values = np.lib.stride_tricks.sliding_window_view(padded, lags + 1, axis=1)[series, origins]
    table = pd.DataFrame(values, columns=[*(f"t-{lag}" for lag in range(lags, 0, -1)), "target"])
    table.insert(0, "unique_id", pd.array(panel.ids, dtype=str).take(series))
    table.insert(1, "ds", panel.dates_of(series, origins).astype("datetime64[ms]"))
    split = np.searchsorted([validation_start, test_start], origins, side="right")
    table["split"] = pd.array(["train", "validation", "test"], dtype=str).take(split)
    return table
