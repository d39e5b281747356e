"""The lines behind a history's totals, which tell a later export's new sales from those that are stored."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forecasting.data.records import NO_DAYS, Records

SECOND, RECEIPT, TILL = "second", "receipt", "till"
A_TOTAL = -2  # in place of a time: the row is all of an item's sales on that day, at its till
FIRST_TILL = 0


@dataclass(frozen=True, eq=False)
class Transactions:
    # For the days that came as lines: y, SECOND, RECEIPT, and a TILL for each run of exports that continue each other.
    lines: Records | None = None
    exports: tuple[str, ...] = ()  # a digest of each file whose lines were taken in
    unfinished: np.ndarray = field(default_factory=lambda: NO_DAYS)  # the dates that were exported before closing

    @property
    def dates(self) -> np.ndarray:
        return self.lines.dates if self.lines else NO_DAYS

    def without(self, dates: np.ndarray) -> Records | None:
        return (self.lines.on_dates(~np.isin(self.dates, dates)) or None) if self.lines else None

    def dates_unlike(self, other: "Transactions") -> np.ndarray:
        if self.lines is other.lines:
            return NO_DAYS
        ours, theirs = (
            set(zip(own.dates.tolist(), digests(own.lines, own.lines.steps).tolist(), strict=True))
            if own.lines
            else set()
            for own in (self, other)
        )
        return np.unique(np.array([day for day, _ in ours ^ theirs], "datetime64[D]"))

    def same_as(self, other: "Transactions") -> bool:
        return np.array_equal(self.unfinished, other.unfinished) and not len(self.dates_unlike(other))


def digests(lines: Records, groups: np.ndarray) -> np.ndarray:
    """One for each group's lines, whatever their order or till."""
    parts = {name: lines.columns[name].astype(np.float64) for name in ("y", SECOND, RECEIPT)}
    parts |= {"item": pd.util.hash_array(lines.ids)[lines.series], "day": lines.days.view(np.int64)}
    sums = np.zeros(int(groups.max()) + 1, np.uint64)
    np.add.at(sums, groups, pd.util.hash_pandas_object(pd.DataFrame(parts, copy=False), index=False).to_numpy())
    return sums
