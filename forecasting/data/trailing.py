"""Statistics of the past. In every result, column `t` is what was known before period `t`."""

import numpy as np

FOREVER = float("inf")
BLOCK = 24


class Trailing:
    """Exponentially weighted means over the observed periods of `[N, T]` values.

    An unobserved period leaves a mean where it was. Until a series is as long as the span, its plain
    mean is used, so that the first value has no more weight than the others.
    """

    def __init__(self, observed: np.ndarray) -> None:
        # Time-major, so that each step of the loop works on contiguous memory.
        self._observed = np.ascontiguousarray(observed.T)
        counts = _zeros_in_blocks(*self._observed.shape)
        counts[1 : len(self._observed) + 1] = self._observed
        counts = _recur(counts, None)[: len(self._observed) + 1]
        self._plain_rate = 1 / np.maximum(counts[1:], 1)
        self.count = counts.T

    def mean(self, values: np.ndarray, span: float) -> np.ndarray:
        """`[N, T + 1]`, zero before the first observation. A span of 1 gives the last observed value."""
        length = len(self._observed)
        means, rate = (_zeros_in_blocks(*self._observed.shape) for _ in range(2))
        np.maximum(self._plain_rate, np.float32(2 / (span + 1)), out=rate[1 : length + 1])
        rate[1 : length + 1] *= self._observed
        np.multiply(rate[1 : length + 1], values.T, out=means[1 : length + 1], where=self._observed)
        return _recur(means, np.subtract(1, rate, out=rate))[: length + 1].T


def _zeros_in_blocks(length: int, series: int) -> np.ndarray:
    return np.zeros(((length // BLOCK + 1) * BLOCK, series), np.float32)


def _recur(values: np.ndarray, keep: np.ndarray | None) -> np.ndarray:
    """`values[t] += keep[t] * values[t - 1]` in place, first within all blocks at once and then from block to block.

    A loop over single periods would hold the interpreter for far longer than the arithmetic takes.
    """
    blocks = values.reshape(len(values) // BLOCK, BLOCK, values.shape[1])
    kept = None if keep is None else keep.reshape(blocks.shape)
    for step in range(1, BLOCK):
        blocks[:, step] += blocks[:, step - 1] if kept is None else kept[:, step] * blocks[:, step - 1]
        if kept is not None:
            kept[:, step] *= kept[:, step - 1]
    for at in range(1, len(blocks)):
        blocks[at] += blocks[at - 1, -1] if kept is None else kept[at] * blocks[at - 1, -1]
    return values


def seasonal_mean(values: np.ndarray, season: int, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Mean and count of the earlier values in each period's own place in the season; `[N, T + season]`."""
    series, length = values.shape
    cycles = -(-length // season)
    padded = np.full((cycles * season, series), np.nan, np.float32)
    padded[:length] = values.T
    by_place = padded.reshape(cycles, season * series).T
    trailing = Trailing(~np.isnan(by_place))

    def unfold(folded: np.ndarray) -> np.ndarray:
        return folded.T.reshape(-1, series)[: length + season].T

    return unfold(trailing.mean(by_place, span)), unfold(trailing.count)


def running_total(values: np.ndarray) -> np.ndarray:
    """`[N, T + 1]` sums of all earlier values, passing over NaN."""
    totals = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(np.where(np.isnan(values), 0, values), axis=1, dtype=np.float64, out=totals[:, 1:])
    return totals


def moving_average(values: np.ndarray, window: int, origins: np.ndarray) -> np.ndarray:
    """`[N, O]` means of the last `window` observed values before each origin; zero where there are none."""
    observed = ~np.isnan(values)
    packed = np.take_along_axis(values, np.argsort(~observed, axis=1, kind="stable"), axis=1)
    totals = running_total(packed)
    seen = running_total(observed)[:, origins].astype(np.intp)
    first = np.maximum(seen - window, 0)
    in_window = np.take_along_axis(totals, seen, axis=1) - np.take_along_axis(totals, first, axis=1)
    return (in_window / np.maximum(seen - first, 1)).astype(np.float32)


def first_true(flags: np.ndarray) -> np.ndarray:
    """`[N]`: the first period in which each row is true, or `T` if it never is."""
    return np.where(flags.any(axis=1), flags.argmax(axis=1), flags.shape[1])
