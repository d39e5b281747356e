"""Stretches in which a store, or the whole shop, was shut. Their zeros say nothing of demand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from forecasting.data.calendar import DAILY, Frequency
from forecasting.data.panel import Panel
from forecasting.data.reading import names

UNITS_COUNTED = 5  # of an item in a period, so that one large sale does not make a busy store
SALES_MISSED, CHANCE = 15, 1e-3
STRAY, TRICKLE, BACK = 0.25, 0.07, 0.25  # of the usual activity: on a shut day, over all of them, and afterwards
MOST_NAMED = 3


def with_closures(panel: Panel, id_columns: list[str], attributes: pd.DataFrame) -> tuple[Panel, list[str]]:
    """A stretch counts only once sales are back. Until then the store may be gone for good."""
    closed, found = panel.closed, list[tuple[np.datetime64, str]]()
    for stores, are_stores in _stores(panel.ids, id_columns, attributes):
        groups, labels = pd.factorize(stores)
        activity = _activity(replace(panel, closed=closed) if found else panel, groups)
        for group in np.flatnonzero((activity == 0).any(axis=1) & (are_stores | (np.bincount(groups) > 1))):
            for start, end in _closures(activity[group], panel.frequency, are_stores):
                closed = closed if found else closed.copy()
                closed[groups == group, start:end] = True
                first, last = panel.calendar.dates(np.array([start, end - 1]))
                found.append(
                    (last, f"{labels[group]!r} from {first} to {last}" if labels[group] else f"{first} to {last}")
                )
    if not found:
        return panel, []
    latest = [text for _, text in sorted(found, reverse=True)[:MOST_NAMED]]
    more = f" and {len(found) - MOST_NAMED:,} more" * (len(found) > MOST_NAMED)
    traded = (~closed & ~np.isnan(panel.sales)).any(axis=0)
    return replace(panel, closed=closed, traded=traded), [f"Taken as shut, and masked: {'; '.join(latest)}{more}."]


def _stores(ids: np.ndarray, id_columns: list[str], attributes: pd.DataFrame) -> Iterator[tuple[pd.Series, bool]]:
    """Each item's store, and whether it is sure to be one: the first part of `7_bread` may be a seasonal product."""
    texts, pattern = pd.Series(ids, dtype=str), "|".join(names.PLACES)
    yield pd.Series("", texts.index), True
    if separator := next((mark for mark in "_/-" if texts.str.contains(mark, regex=False).all()), None):
        places = [at for at, title in enumerate(id_columns) if names.is_called(title, pattern)]
        part = texts.str.rpartition("_")[2] if places and places[0] else texts.str.partition(separator)[0]
        yield part, bool(places) and len(id_columns) > 1
    if len(id_columns) == 1 and names.is_called(id_columns[0], pattern):
        yield texts, True
    for title, values in attributes.items():
        if names.is_called(str(title), pattern):
            yield values.fillna(""), True


def _activity(panel: Panel, groups: np.ndarray) -> np.ndarray:
    """`[G, T]`; NaN where none of a group was observed."""
    sold, seen = np.zeros((2, groups.max() + 1, panel.length), np.float32)
    for shard in panel.shards(panel.length):
        used, own = np.unique(groups[shard], return_inverse=True)
        member, y = csr_array((np.ones(len(own), np.float32), (own, np.arange(len(own))))), panel.y[shard]
        sold[used] += member @ np.nan_to_num(np.minimum(y, UNITS_COUNTED))
        seen[used] += member @ (~np.isnan(y)).astype(np.float32)
    return np.where(seen > 0, sold, np.nan)


def _closures(activity: np.ndarray, frequency: Frequency, is_store: bool) -> Iterator[tuple[int, int]]:
    periods = np.flatnonzero(~np.isnan(activity))
    values, (season, fewest) = activity[periods], (7, 3) if frequency is DAILY else (1, 2)
    if not values.any():
        return
    is_quiet = values <= STRAY * np.median(values[values > 0])
    starts, ends = np.flatnonzero(np.diff(is_quiet, prepend=False, append=False)).reshape(-1, 2).T
    is_open, long = np.ones(len(values), bool), (ends - starts >= fewest) & (ends < len(values))
    for start, end in zip(starts[long], ends[long], strict=True):
        before = np.flatnonzero(is_open[:start])[-frequency.average_window :]
        if len(before) < frequency.spans[0] or values[start:end].mean() > TRICKLE * values[before].mean():
            continue
        # Days of the week on which it seldom trades are no evidence.
        places = periods[before] % season
        trades = 2 * np.bincount(places, ~is_quiet[before], season) > np.bincount(places, minlength=season)
        usual, missed = before[trades[places]], trades[periods[start:end] % season].sum()
        if missed < fewest or missed * values[usual].mean() < SALES_MISSED or is_quiet[usual].mean() ** missed > CHANCE:
            continue
        is_back = values[end : end + frequency.spans[0]].mean() >= BACK * values[before].mean()
        if is_back and (is_store or end - start <= (~is_quiet[max(0, end - frequency.year) : start]).sum() / 2):
            is_open[start:end] = False
            yield int(periods[start]), int(periods[end - 1]) + 1
