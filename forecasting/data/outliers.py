"""Bulk sales, cut down before a model sees them. Scores and simulations keep the sales as they were."""

from dataclasses import replace
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from forecasting.data.kin import HIGHEST_RATIO
from forecasting.data.panel import Panel

LEAST_FACTOR, MOST_FACTOR = 3, 10  # over an item's usual high; the more its sales vary, the higher
RARE = 60  # more than one sale in so many is the item's nature
FEW_SALES, FEW_UNITS = 10, 10
BUSY, PROMOTED = 2, 4  # times the limit, where a busy day for all or a known-ahead column may be the cause

_known: WeakKeyDictionary[Panel, dict[bytes, tuple[Panel | None, np.ndarray]]] = WeakKeyDictionary()
_lock = Lock()


def without_outliers(panel: Panel) -> Panel:
    return as_seen_from(panel, np.array([panel.length]))[0]


def as_seen_from(panel: Panel, origins: np.ndarray) -> tuple[Panel, np.ndarray]:
    """A panel without outliers, and the `[N, O]` row of it that holds each series for each origin.

    Whether a sale is an outlier depends on what follows it. So that no forecast sees past its origin, a series has
    a further row for each earlier view of it. Models that are handed the same panel get the same one back.
    """
    with _lock:
        known = _known.setdefault(panel, {})
    if (key := origins.tobytes()) not in known:
        known.setdefault(key, _views(panel, origins))
    cleaned, rows = known[key]
    return cleaned or panel, rows


def _views(panel: Panel, origins: np.ndarray) -> tuple[Panel | None, np.ndarray]:
    rows = np.repeat(np.arange(len(panel))[:, None], len(origins), axis=1)
    if panel.are_prices or not len(series := _suspects(panel, int(origins[0]))):
        return None, rows
    suspects = panel.select(series)
    latest = _cut(suspects, int(origins[-1]))
    view, copied, views = latest.copy(), [np.arange(len(panel))], []
    for at in reversed(range(len(origins) - 1)):
        then, origin = _cut(suspects, int(origins[at])), origins[at]
        differs = (np.nan_to_num(then[:, :origin]) != np.nan_to_num(view[:, :origin])).any(axis=1)
        view[differs] = then[differs]
        rows[series[differs], : at + 1] = sum(map(len, copied)) + np.arange(differs.sum())[:, None]
        copied.append(series[differs])
        views.append(then[differs])
    if not sum(map(len, views)) and np.array_equal(latest, suspects.sales, equal_nan=True):
        return None, rows
    sales = np.concatenate([panel.sales, *views])
    sales[series] = latest
    return replace(panel.select(np.concatenate(copied)) if len(sales) > len(panel) else panel, sales=sales), rows


def _suspects(panel: Panel, first: int) -> np.ndarray:
    """The series that may have an outlier as seen from some origin, from `first` on. Their limits only rise."""
    found = []
    for shard in panel.shards(panel.length):
        y = np.nan_to_num(panel.y[shard])
        high = _largest(np.sort(y[:, :first]), _most_outliers((y > 0).sum(axis=1)))
        found.append(y.max(axis=1, initial=0) > LEAST_FACTOR * high)
    return np.flatnonzero(np.concatenate(found))


def _cut(panel: Panel, origin: int) -> np.ndarray:
    """Its sales, with each outlier among those before `origin` at the item's usual high."""
    y, sales = np.nan_to_num(panel.y[:, :origin]), panel.sales.copy()
    sizes, count = np.sort(y), (y > 0).sum(axis=1)
    high = _largest(sizes, _most_outliers(count))
    factor = np.clip(high / np.maximum(_largest(sizes, count // 2), 1e-20), LEAST_FACTOR, MOST_FACTOR)
    factor[count < FEW_SALES] = MOST_FACTOR
    if (only := count == 1).any():
        high[only] = _usual_of_others(panel, origin, y)[only]
    limit = np.maximum(factor * high, high + FEW_UNITS * (y == np.floor(y)).all(axis=1))
    series, periods = np.nonzero(y > limit[:, None])
    sold = y[series, periods]
    is_bulk = ~_recurs(y, series, periods, panel) & (sold > _leeway(panel, series, periods, origin) * limit[series])
    sales[series[is_bulk], periods[is_bulk]] = high[series[is_bulk]]
    return sales


def _most_outliers(sales: np.ndarray) -> np.ndarray:
    return np.maximum(sales // RARE, 1 + (sales >= 2 * FEW_SALES))


def _largest(sizes: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """From rising rows; rank 0 is the largest."""
    if not sizes.shape[1]:
        return np.zeros(len(sizes), sizes.dtype)
    return sizes[np.arange(len(sizes)), np.maximum(sizes.shape[1] - 1 - rank, 0)]


def _usual_of_others(panel: Panel, origin: int, y: np.ndarray) -> np.ndarray:
    """For an item that has sold just once. Until it has been quiet for a while, that may be its launch."""
    if not panel.kin:
        return np.full(len(y), np.inf)
    everything, seen = panel.kin[0], panel.observed[:, :origin]
    since = (seen & (np.arange(origin) > y.argmax(axis=1)[:, None])).sum(axis=1)
    quiet = since >= np.where(seen.sum(axis=1) > panel.frequency.spans[0], 1, 3)
    level = everything.level[everything.groups, origin - 1]
    return np.where(quiet & (level > 0), np.ceil(level), np.inf)


def _recurs(y: np.ndarray, series: np.ndarray, periods: np.ndarray, panel: Panel) -> np.ndarray:
    """Whether sales nearly as large are close by, or at that time of another year."""
    frequency = panel.frequency

    def alike(steps: np.ndarray) -> np.ndarray:
        places = periods[:, None] + steps
        others = y[series[:, None], places.clip(0, y.shape[1] - 1)] * ((places >= 0) & (places < y.shape[1]))
        return (LEAST_FACTOR * others >= y[series, periods, None]).sum(axis=1)

    near = np.arange(-2 * frequency.spans[0], 2 * frequency.spans[0] + 1)
    yearly = near[np.abs(near) <= frequency.year // 24]
    # Two may be one order that was booked in parts, unless they are the latest two and so may be a new level.
    is_latest = (LEAST_FACTOR * y[series, -2:].min(axis=1) >= y[series, periods]) & (periods >= y.shape[1] - 2)
    return is_latest | (alike(near) > 2) | (alike(np.r_[yearly - frequency.year, yearly + frequency.year]) > 0)


def _leeway(panel: Panel, series: np.ndarray, periods: np.ndarray, origin: int) -> np.ndarray:
    leeway = np.ones(len(series))
    for kin in panel.kin:
        cell = kin.groups[series], periods
        # The second term is the most that the item itself adds.
        leeway[kin.index[cell] > 1.5 + HIGHEST_RATIO / np.maximum(kin.members[cell], 1)] = BUSY
    for column in panel.known.values():
        own = np.ma.masked_invalid(column[series, :origin])
        is_unusual = np.abs(column[series, periods] - own.mean(axis=1)) > 1.5 * own.std(axis=1) + 1e-6
        leeway[np.ma.filled(is_unusual, False)] = PROMOTED
    return leeway
