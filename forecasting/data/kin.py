"""Items that belong together (a category, a store, the whole panel), and how they move as one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from forecasting.data.calendar import Frequency
from forecasting.data.panel import shards
from forecasting.data.trailing import Trailing

MOST_ATTRIBUTES = 4
HIGHEST_RATIO = 10
SUMS = 7


@dataclass(frozen=True)
class Kin:
    """One grouping of `N` series into `G` groups. Column `t` of each table is from period `t` and earlier ones."""

    name: str
    groups: np.ndarray  # [N]
    index: np.ndarray  # [G, T] members' demand over their own long-run means; NaN if none was observed
    members: np.ndarray  # [G, T] how many have a long-run mean
    level: np.ndarray  # [G, T] the geometric mean of those means
    likeness: np.ndarray  # [G, T] how many periods of an item's own sales that level is worth

    def before(self, origin: int) -> "Kin":
        tables = (self.index, self.members, self.level, self.likeness)
        return Kin(self.name, self.groups, *(table[:, :origin] for table in tables))

    def select(self, series: np.ndarray | slice) -> "Kin":
        """Without the groups that are left with none of them."""
        used, groups = np.unique(self.groups[series], return_inverse=True)
        return Kin(self.name, groups, *(table[used] for table in (self.index, self.members, self.level, self.likeness)))


def id_parts(ids: np.ndarray) -> pd.DataFrame:
    """A column for each part of ids like `store_item`, if all have the same number of parts."""
    parts = pd.Series(ids, dtype=str).str.split("_", expand=True).rename(columns=lambda at: f"id part {at + 1}")
    return parts if parts.notna().all(axis=None) else parts[[]]


def choose_groupings(ids: np.ndarray, attributes: pd.DataFrame) -> dict[str, np.ndarray]:
    """Group numbers by attribute, the finest first. The parts of ids like `store_item` count as attributes too."""
    chosen: dict[str, np.ndarray] = {}
    for candidates in (attributes, id_parts(ids)):
        coded = {str(name): pd.factorize(values, use_na_sentinel=False)[0] for name, values in candidates.items()}
        for name, groups in sorted(coded.items(), key=lambda item: -item[1].max()):
            is_new = not any(np.array_equal(groups, other) for other in chosen.values())
            if is_new and 2 <= groups.max() + 1 <= len(ids) / 2 and len(chosen) < MOST_ATTRIBUTES:
                chosen[name] = groups
    return chosen


def find_kin(y: np.ndarray, frequency: Frequency, groupings: dict[str, np.ndarray]) -> tuple[Kin, ...]:
    """The whole panel first, then each grouping."""
    groupings = {"all": np.zeros(len(y), np.intp), **groupings}
    sums = {name: np.zeros((SUMS, groups.max() + 1, y.shape[1])) for name, groups in groupings.items()}
    for shard in shards(len(y), y.shape[1]):
        terms = _terms(y[shard], frequency)
        for name, groups in groupings.items():
            used, own = np.unique(groups[shard], return_inverse=True)
            member = csr_array((np.ones(len(own), np.float32), (own, np.arange(len(own)))))
            sums[name][:, used] += np.stack([member @ term for term in terms])
    return tuple(_kin(name, groups, sums[name], frequency) for name, groups in groupings.items())


def _terms(y: np.ndarray, frequency: Frequency) -> list[np.ndarray]:
    """What each series adds to its groups' sums."""
    observed = ~np.isnan(y)
    trailing = Trailing(observed)
    usual = np.ascontiguousarray(trailing.mean(y, frequency.spans[3])[:, :-1])
    settled = np.ascontiguousarray(trailing.count[:, :-1] >= frequency.spans[0]) & (usual > 0)
    usual *= settled
    counted = (settled & observed).astype(np.float32)
    # Big sellers are less noisy, but should not speak for all.
    weight = np.sqrt(usual) * counted
    ratio = np.minimum(np.where(counted, y, 0) / np.where(settled, usual, 1), HIGHEST_RATIO)
    # Levels are compared as logarithms: items differ by factors.
    log_usual = np.log(np.where(settled, usual, 1)).astype(np.float64)
    noise = (ratio - 1) ** 2 * counted
    return [settled.astype(np.float32), counted, weight, weight * ratio, noise, log_usual, log_usual**2]


def _kin(name: str, groups: np.ndarray, sums: np.ndarray, frequency: Frequency) -> Kin:
    members, counted, weights, moved, noise, logs, squared_logs = sums
    index = np.divide(moved, weights, out=np.full_like(weights, np.nan), where=weights > 0)
    log_level = logs / np.maximum(members, 1)
    between = np.maximum(squared_logs - logs * log_level, 0) / np.maximum(members - 1, 1)
    within = Trailing(weights > 0).mean(noise / np.maximum(counted, 1), frequency.spans[2])[:, 1:]
    # Few members can be alike by chance.
    between += 1 / np.maximum(members, 1) ** 2
    tables = (index, members, np.exp(log_level) * (members > 0), (members > 1) * within / between)
    return Kin(name, groups, *(table.astype(np.float32) for table in tables))
