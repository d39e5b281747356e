"""Series on one time grid."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from forecasting.data.calendar import DAILY, Calendar, Frequency
from forecasting.data.records import OPEN
from forecasting.data.trailing import first_true

if TYPE_CHECKING:
    from forecasting.data.kin import Kin  # it loads scipy, which reading a file does not need

WEEKS_THAT_MAKE_A_CLOSING_DAY = 3
SHARD_CELLS = 500_000
# More series than fill this many cells would hardly be drawn twice, so training takes a sample.
TRAINING_CELLS = 3_000_000


@dataclass(frozen=True, eq=False)
class Panel:
    """`N` series over `T` periods. An origin `o` is the start of period `o`: periods before it are the past."""

    are_prices: ClassVar[bool] = False
    ids: np.ndarray  # [N]
    calendar: Calendar
    sales: np.ndarray  # [N, T] as recorded; NaN before launch and where nothing was recorded
    in_stock: np.ndarray  # [N, T]
    closed: np.ndarray  # [N, T]
    known: dict[str, np.ndarray]  # known-ahead columns, each [N, T + periods ahead]
    traded: np.ndarray  # [T] whether the data set, of which these series may be a part, was open at all
    kin: tuple["Kin", ...] = ()
    aligned_year_ago: np.ndarray | None = None  # [T + periods ahead], where holidays are known

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def length(self) -> int:
        return self.sales.shape[1]

    @property
    def frequency(self) -> Frequency:
        return self.calendar.frequency

    @cached_property
    def y(self) -> np.ndarray:
        """`[N, T]` demand, NaN wherever it was not observed."""
        if self.in_stock.all() and not self.closed.any():
            return self.sales
        return np.where(self.in_stock & ~self.closed, self.sales, np.float32(np.nan))

    @cached_property
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.y)

    def has_history(self, origins: np.ndarray) -> np.ndarray:
        """`[N, O]`: whether any demand was observed before each origin."""
        return first_true(self.observed)[:, None] < origins

    def whole_units(self, origins: np.ndarray) -> np.ndarray:
        """`[N, O]`: whether all demand observed before each origin was a whole number."""
        return first_true(self.y > np.floor(self.y))[:, None] >= origins

    def dates_of(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return self.calendar.dates(periods)

    def loss_units(self, origins: np.ndarray) -> np.ndarray:
        """`[N, O]`: what errors are divided by, to add them up over series."""
        return np.ones((len(self), len(origins)), np.float32)

    def year_ago(self, length: int) -> np.ndarray:
        """`[length]`: the period that matches each one a year earlier; negative if before the first."""
        if self.aligned_year_ago is None:
            return np.arange(length) - self.frequency.year
        return self.aligned_year_ago[:length]

    def closed_ahead(self, origins: np.ndarray, horizon: int) -> np.ndarray:
        """`[N, O, H]`: the periods known at each origin to be closed, or expected to be by weekly habit."""
        steps = np.arange(horizon)
        if OPEN in self.known:
            return self.known[OPEN][:, origins[:, None] + steps] == 0
        if self.frequency is not DAILY:
            return np.zeros((len(self), len(origins), horizon), bool)
        # A new item has no habit of its own yet, but the shop has.
        days = origins[:, None] + steps % 7
        return _closed_by_habit(self.closed | np.isnan(self.sales), days) | _closed_by_habit(~self.traded[None], days)

    def before(self, origin: int, horizon: int = 0) -> "Panel":
        """What is known at `origin`: the past, and the known-ahead columns for `horizon` periods more."""
        # The same object, where nothing is cut, lets models share what they work out from it.
        if origin >= self.length and all(values.shape[1] <= origin + horizon for values in self.known.values()):
            return self
        return replace(
            self,
            sales=self.sales[:, :origin],
            in_stock=self.in_stock[:, :origin],
            closed=self.closed[:, :origin],
            traded=self.traded[:origin],
            known={name: values[:, : origin + horizon] for name, values in self.known.items()},
            kin=tuple(kin.before(origin) for kin in self.kin),
        )

    def select(self, series: np.ndarray | slice) -> Self:
        if isinstance(series, slice) and series.indices(len(self)) == (0, len(self), 1):
            return self
        return replace(
            self,
            ids=self.ids[series],
            sales=self.sales[series],
            in_stock=self.in_stock[series],
            closed=self.closed[series],
            known={name: values[series] for name, values in self.known.items()},
            kin=tuple(kin.select(series) for kin in self.kin),
        )

    def sample(self, most: int) -> np.ndarray | slice:
        return slice(None) if len(self) <= most else sample(len(self), most)

    @property
    def training_sample(self) -> Self:
        return self.select(self.sample(max(1, TRAINING_CELLS // self.length)))

    def shards(self, cells_per_series: int) -> Iterator[slice]:
        return shards(len(self), cells_per_series, SHARD_CELLS)

    def fingerprint(self) -> str:
        """A digest of all the data, the same whatever the file's format or row order."""
        names = sorted(self.known)
        digest = hashlib.sha256(
            repr((self.ids.tolist(), self.frequency.unit, str(self.calendar.start), names)).encode()
        )
        for values in (self.sales, self.in_stock, self.closed, *(self.known[name] for name in names)):
            for shard in self.shards(self.length):
                digest.update(np.where(np.isnan(values[shard]), np.float32(np.inf), values[shard]).tobytes())
        return digest.hexdigest()


def _closed_by_habit(shut: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Whether each row of `shut` was so on each day's weekday in the weeks before it."""
    size, length = shut.shape
    if not (shut[:, 1:] & ~shut[:, :-1]).any():
        return np.zeros((size, *days.shape), bool)
    streak = np.zeros((length + 7, size), np.int32)
    last_traded = np.full(size, -7)
    for day in range(length):
        traded = ~shut[:, day]
        last_traded[traded] = day
        # A shutdown of many weeks says nothing about any one weekday.
        streak[day + 7] = np.where(traded, 0, streak[day] + (day - last_traded < 7))
    return streak.T[:, days] >= WEEKS_THAT_MAKE_A_CLOSING_DAY


def sample(series: int, most: int) -> np.ndarray:
    """At most `most` of so many series, picked without a look at their values."""
    return np.sort(np.random.default_rng(0).choice(series, min(most, series), replace=False))


def stable_sample(ids: np.ndarray, most: int) -> np.ndarray:
    """The places of at most `most` ids. Nearly the same ones are picked when others come and go."""
    if len(ids) <= most:
        return np.arange(len(ids))
    return np.sort(np.argsort([hashlib.blake2b(item.encode(), digest_size=8).hexdigest() for item in ids])[:most])


def shards(series: int, cells_per_series: int, cells: int = 2_000_000) -> Iterator[slice]:
    """Runs of series that are small enough to work on at once."""
    size = max(1, cells // cells_per_series)
    return (slice(start, start + size) for start in range(0, series, size))
