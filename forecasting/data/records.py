"""A history at its source's own grain: one row for each item and date that has a line."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from forecasting.data.limits import check_limit
from forecasting.data.reading.cells import narrowed
from forecasting.data.reading.ids import same_looking

OPEN, IN_STOCK = "open", "in_stock"
NO_DAYS = np.zeros(0, "datetime64[D]")
PIECE = 2**22
DECIMALS_KEPT = 9  # so that a sum does not depend on the order of its lines


@dataclass(frozen=True, eq=False)
class Records:
    """`R` rows. As lines they are in any order and may repeat a pair; `gathered` sorts and sums them."""

    ids: np.ndarray  # [N] sorted
    dates: np.ndarray  # [D] sorted
    series: np.ndarray  # [R] places among the ids
    steps: np.ndarray  # [R] places among the dates
    columns: dict[str, np.ndarray]  # [R] each: y, net of returns and so possibly negative, and any others
    partial: np.ndarray = field(default_factory=lambda: NO_DAYS)  # dates on which a missing row is not a zero

    def __len__(self) -> int:
        return len(self.series)

    @property
    def days(self) -> np.ndarray:
        return self.dates[self.steps]

    @cached_property
    def rows_by_date(self) -> np.ndarray:
        return np.sum([np.bincount(self.steps[piece], minlength=len(self.dates)) for piece in self.pieces()], axis=0)

    @cached_property
    def launches(self) -> np.ndarray:
        """`[N]` first dates, once gathered."""
        return self.dates[self.steps[np.searchsorted(self.series, np.arange(len(self.ids)))]]

    def same_as(self, other: "Records") -> bool:
        keys = ("ids", "dates", "series", "steps", "partial")
        return (
            all(np.array_equal(getattr(self, key), getattr(other, key)) for key in keys)
            and self.columns.keys() == other.columns.keys()
            and all(
                np.array_equal(values, other.columns[name], equal_nan=True) for name, values in self.columns.items()
            )
        )

    def select(self, keep: np.ndarray) -> "Records":
        """Items and dates that are left without a row go too."""
        ids, series = _in_use(self.ids, self.series[keep])
        dates, steps = _in_use(self.dates, self.steps[keep])
        columns = {name: values[keep] for name, values in self.columns.items()}
        return Records(ids, dates, series, steps, columns, np.intersect1d(self.partial, dates))

    def with_partial(self, dates: np.ndarray) -> "Records":
        return replace(self, partial=dates)

    def on_dates(self, keep: np.ndarray) -> "Records":
        return self if keep.all() else self.select(keep[self.steps])

    def redated(self, dates: np.ndarray) -> "Records":
        """With each of its dates replaced, which may leave lines to be gathered."""
        distinct, order = np.unique(dates, return_inverse=True)
        return replace(self, dates=distinct, steps=narrowed(order, len(distinct))[self.steps])

    def pairs(self, label: str) -> tuple["Records", np.ndarray]:
        """The distinct pairs of item and date, sorted and with no columns; and each line's place among them."""
        size = len(self.ids) * len(self.dates)
        for what, count in (("series", len(self.ids)), ("periods", len(self.dates)), ("series x periods", size)):
            check_limit(label, what, count)
        cells = self.cells(np.arange(len(self.dates)), len(self.dates))
        if (cells[1:] > cells[:-1]).all():
            return replace(self, columns={}), np.arange(len(self), dtype=np.int32)
        held = np.zeros((len(self.ids), len(self.dates)), bool)
        held.ravel()[cells] = True
        ranks = held.ravel().astype(np.int32)
        ranks = np.cumsum(ranks, out=ranks)
        for piece in self.pieces():
            cells[piece] = ranks[cells[piece]] - 1
        del ranks
        series = np.repeat(np.arange(len(self.ids), dtype=np.int32), held.sum(axis=1))
        steps = np.broadcast_to(narrowed(np.arange(len(self.dates)), len(self.dates)), held.shape)[held]
        return replace(self, series=series, steps=steps, columns={}), cells

    def values_for(self, rows: "Records", name: str, label: str) -> np.ndarray:
        """Its column `name` at the item and date of each of `rows`; NaN where it has no such row."""
        pairs, places = join_records([replace(part, columns={}) for part in (rows, self)]).pairs(label)
        values = np.full(len(pairs), np.nan)
        values[places[len(rows) :]] = self.columns[name]
        return values[places[: len(rows)]]

    def cells(self, periods: np.ndarray, length: int) -> np.ndarray:
        """`[R]` places in a flat `[N, length]` grid, given each date's period. The limits keep them within int32."""
        cells = np.multiply(self.series, length, dtype=np.int32)
        for piece in self.pieces():
            cells[piece] += periods[self.steps[piece]]
        return cells

    def pieces(self) -> list[slice]:
        """Runs of rows, for steps that would otherwise hold a wide copy of all of them."""
        return [slice(start, start + PIECE) for start in range(0, max(1, len(self)), PIECE)]

    def gathered(self, label: str, check: Callable[["Records", np.ndarray], None] | None = None) -> "Records":
        """One row for each pair: y summed, in stock if always, open if ever, and other columns averaged."""
        pairs, places = self.pairs(label)
        if check:
            check(pairs, places)
        if pairs.series is self.series:
            return self
        count = len(pairs)
        columns: dict[str, np.ndarray] = {}
        for name, values in self.columns.items():
            if count == len(self):
                columns[name] = np.empty(count)
                columns[name][places] = values
            elif name == "y":
                columns[name] = np.bincount(places, values, count).round(DECIMALS_KEPT)
            else:
                given = np.bincount(places, ~np.isnan(values), count)
                mean = np.bincount(places, np.nan_to_num(values), count) / np.where(given, given, np.nan)
                columns[name] = np.floor(mean) if name == IN_STOCK else np.ceil(mean) if name == OPEN else mean
        return replace(pairs, columns=columns)

    def to_frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        ids = pd.Categorical.from_codes(self.series[rows], pd.Index(self.ids, dtype=str), validate=False)
        columns = {name: values[rows] for name, values in self.columns.items()}
        return pd.DataFrame({"unique_id": ids, "ds": self.dates.astype("datetime64[s]")[self.steps[rows]], **columns})

    @staticmethod
    def of_lines(
        ids: pd.Categorical, dates: np.ndarray, steps: np.ndarray, columns: dict[str, np.ndarray]
    ) -> "Records":
        """`dates` may be in any order, and repeat."""
        return Records(ids.categories.to_numpy(object), dates, ids.codes, steps, columns).redated(dates)


def join_records(parts: list[Records]) -> Records:
    """All their rows as lines, in order. An item keeps the spelling that it has in the first part that holds it."""
    if len(parts) == 1:
        return parts[0]
    order, ids = same_looking(pd.Series(np.concatenate([part.ids for part in parts]), dtype=str), keep="first")
    dates = np.unique(np.concatenate([part.dates for part in parts]))
    own_order = np.split(order.astype(np.int32), np.cumsum([len(part.ids) for part in parts]))
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return Records(
        ids.to_numpy(object),
        dates,
        np.concatenate([places[part.series] for part, places in zip(parts, own_order, strict=False)]),
        np.concatenate([np.searchsorted(dates, part.dates).astype(np.int32)[part.steps] for part in parts]),
        {name: np.concatenate([p.columns.get(name, np.broadcast_to(np.nan, len(p))) for p in parts]) for name in names},
    )


def _in_use(values: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = np.bincount(places, minlength=len(values)) > 0
    return values[used], places if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[places]
