"""What the networks see, computed from the past of each origin alone.

Demand is shown as `asinh((y - level) / spread)`, where the level and spread are trailing means at the
origin. One network then serves slow movers and best sellers alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from forecasting.data.calendar import DAILY, MONTHLY
from forecasting.data.lagged import WARM_UP_ROWS, Stretches
from forecasting.data.panel import Panel
from forecasting.data.trailing import FOREVER, Trailing, seasonal_mean

TINY = 1e-12


@dataclass(frozen=True)
class Scaler:
    """The few panel-wide constants among the inputs, taken from the training periods."""

    typical_level: float
    known: dict[str, tuple[float, float]]  # mean and standard deviation of each known-ahead column
    years: int  # earlier years that training could look back on

    @staticmethod
    def fit(past: Panel) -> "Scaler":
        sold = past.y[past.y > 0]
        known = {}
        for name, column in past.known.items():
            values = column[:, : past.length]
            values = values[~np.isnan(values)].astype(np.float64)
            known[name] = (float(values.mean()), float(values.std())) if len(values) else (0.0, 0.0)
        years = min(2, int(past.length / past.frequency.year - 0.1))
        return Scaler(float(np.median(sold)) if len(sold) else 1.0, known, years)

    def usable_inputs(self) -> tuple[int, list[str]]:
        """A column that never varied, like a year that is not there, can teach nothing."""
        return self.years, [name for name, (_, deviation) in self.known.items() if deviation]


@dataclass(frozen=True)
class Batch:
    """`B` stretches of `S` rows, `O` of which forecast `H` steps."""

    rows: Tensor  # [B, S, F]
    targets: Tensor  # [B, O, H, G]: what is known of each period to be forecast
    level: Tensor  # [B, O, 1]
    spread: Tensor  # [B, O, 1]
    demand: Tensor  # [B, O, H], NaN where there is nothing to learn from; never an input
    weight: Tensor  # [B, O, H] in the loss: the spread, so that errors count in the data's own units
    origin_rows: slice | Tensor  # [O] among the S

    def split(self, size: int) -> list["Batch"]:
        tensors = (self.rows, self.targets, self.level, self.spread, self.demand, self.weight)
        parts = zip(*(tensor.split(size) for tensor in tensors), strict=True)
        return [Batch(*part, origin_rows=self.origin_rows) for part in parts]  # type: ignore[misc]


class _KnownColumn(NamedTuple):
    """A standardised known-ahead column, and its trailing statistics in each series."""

    offset: float  # what to add to get back to a multiple of the column's own values
    values: Tensor
    recent: Tensor
    usual: Tensor
    deviation: Tensor
    slope: Tensor


class Features:
    """Trailing statistics of a panel, from which any stretch's inputs are gathered."""

    def __init__(self, past: Panel, scaler: Scaler, horizon: int, device: torch.device) -> None:
        self.frequency, self.scaler, self.horizon, self.device = past.frequency, scaler, horizon, device
        self.length, self.size = past.length, len(past)
        spans, season = past.frequency.spans, past.frequency.season
        y = np.asfortranarray(past.y)
        trailing = Trailing(~np.isnan(y))
        means = [trailing.mean(y, span) for span in (*spans, FOREVER)]
        level = (means[1] + means[2]) / 2
        surprise = np.where(trailing.count[:, :-1] > 0, y - level[:, :-1], np.float32(0))
        miss = np.abs(surprise)
        misses = [trailing.mean(miss, span) for span in (spans[1], spans[2], FOREVER)]
        # The last term keeps a short or constant series from being divided by nothing.
        spread = 0.8 * misses[1] + 0.2 * misses[2] + level * (1e-3 + 1 / (trailing.count + 1))
        sold = y > 0
        last_sale = np.maximum.accumulate(np.where(sold, trailing.count[:, 1:], np.float32(0)), axis=1)
        drought = trailing.count.copy(order="K")
        drought[:, 1:] -= last_sale

        self.y = self._table(y)
        self.level, self.spread, self.count, self.drought = map(self._table, (level, spread, trailing.count, drought))
        self.means = [self._table(mean) for mean in means]
        self.misses = [self._table(miss) for miss in misses]
        self.sale_rates = [self._table(trailing.mean(sold, span)) for span in (spans[1], spans[3])]
        relative = surprise / np.maximum(spread[:, 1:], TINY)
        self.profiles: list[tuple[int, Tensor, Tensor]] = []
        for span in (8, 52) if past.frequency is DAILY else (8,):
            profile, seen = seasonal_mean(np.clip(relative, -6, 6) + 0 * y, season, span)
            self.profiles.append((span, self._table(profile), self._table(seen)))
        self.known: list[_KnownColumn] = []
        for name, (centre, deviation) in scaler.known.items():
            column = np.asfortranarray(past.known[name])
            column = (column - np.float32(centre)) * np.float32(1 / deviation if deviation else 0)
            given = Trailing(~np.isnan(column[:, : self.length] + y))
            recent, usual = (given.mean(column[:, : self.length], span) for span in (spans[0], spans[2]))
            change = np.where(given.count[:, :-1] > 0, column[:, : self.length] - usual[:, :-1], np.float32(0))
            variance = given.mean(change**2, spans[3])
            # A ridge regression of the series' own surprises on the column, up to each origin.
            ridge = 1 + 10 / np.maximum(given.count, 1)
            slope = given.mean(change * relative, spans[3]) / (variance * ridge + 1e-4)
            tables = (column, recent, usual, np.sqrt(variance), slope)
            self.known.append(_KnownColumn(centre / deviation if deviation else 0, *map(self._table, tables)))
        self.calendar = torch.as_tensor(_calendar(past, horizon, scaler.years), device=device)

    def _table(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values.T), device=self.device)

    def batch(self, stretches: Stretches, steps: np.ndarray, end: int, rows: np.ndarray | None = None) -> Batch:
        """Inputs for the given `steps` ahead (`[H]` or `[B, 1, H]`), and the demand before `end` to learn from.

        `rows` picks among the forecast rows; by default all of them are used.
        """
        series = torch.as_tensor(stretches.series, device=self.device)[:, None, None]
        origins = torch.as_tensor(stretches.origins, device=self.device)[..., None]
        ahead = torch.as_tensor(steps, device=self.device)
        row_inputs = self._rows(_Origins(self, series, origins))
        chosen = slice(WARM_UP_ROWS, None) if rows is None else torch.as_tensor(WARM_UP_ROWS + rows, device=self.device)
        origins = origins[:, chosen]
        at = _Origins(self, series, origins)
        periods = origins + ahead
        demand = at.take(self.y, periods).masked_fill_((periods >= end) | (at.spread <= TINY), torch.nan)
        weight = at.spread * ~demand.isnan()
        return Batch(row_inputs, self._targets(at, ahead), at.level, at.spread, demand, weight, chosen)

    def _rows(self, at: "_Origins") -> Tensor:
        lags = at.past(self.y, at.origins + torch.arange(-self.frequency.lags, 0, device=self.device))
        means = torch.cat([*map(at.take, self.means), torch.zeros_like(at.level)], dim=-1)
        count = at.take(self.count)
        inputs = [
            at.scaled(lags - at.level),
            lags.isnan(),
            at.scaled(means - at.level),
            *(at.scaled(at.take(miss)) for miss in self.misses),
            *map(at.take, self.sale_rates),
            torch.log(at.spread / self.scaler.typical_level + 1e-3) / 2,
            torch.log1p(at.take(self.drought)) / 2,
            torch.rsqrt(count + 1) * 3,
        ]
        for _, _, recent, usual, deviation, slope in self.known:
            typical, change = at.take(usual), at.take(deviation)
            shift = (at.take(recent) - typical) / (change + 0.02)
            inputs += [_squash(torch.cat([typical, shift, change, at.take(slope) * change], dim=-1))]
        return (torch.cat(inputs, dim=-1) * (count > 0)).nan_to_num_(0, 0, 0)

    def _targets(self, at: "_Origins", ahead: Tensor) -> Tensor:
        season, year = self.frequency.season, self.frequency.year
        periods = at.origins + ahead
        places = at.origins + ahead % season
        inputs = []
        for span, profile, seen in self.profiles:
            cycles = at.take(seen, places).clamp_(max=span)
            inputs.append(_squash(at.take(profile, places) * cycles / (cycles + 2)))
        inputs.append(at.scaled(at.past(self.y, places - season) - at.level))
        for back in range(year, year * self.scaler.years + 1, year):
            then = at.past(self.level, at.origins - back)
            then = then.masked_fill(at.take(self.count, at.origins - back) == 0, torch.nan)
            same = at.past(self.y, periods - back)
            around = at.past(self.means[0], periods - back + self.frequency.spans[0] // 2 + 1) + 0 * same
            inputs += [at.scaled(same - then), at.scaled(around - then), at.scaled(same - at.level)]
            inputs += [(same + then).isnan()]
            if back == year:
                inputs += [at.scaled(at.past(self.y, periods - back + side) - then) for side in (-1, 1)]
                inputs += [at.scaled(at.past(self.means[0], at.origins - back) - then)]
        for offset, column, _, usual, deviation, slope in self.known:
            value, typical = at.take(column, periods), at.take(usual)
            change = value - typical
            following = at.take(column, at.origins + (ahead + 1).clamp(max=self.horizon - 1))
            inputs += [
                _squash(value),
                _squash(change / (at.take(deviation) + 0.02)),
                _squash(change * at.take(slope)),
                _squash(10 * change / ((value + offset).abs() + (typical + offset).abs() + TINY)) / 2,
                _squash(at.take(column, periods - 1) - value),
                _squash(following - value),
            ]
        inputs += [(ahead + 1) / self.horizon, torch.rsqrt(ahead + 1.0)]
        stacked = torch.stack([value.expand(periods.shape).float() for value in inputs]).nan_to_num_(0, 0, 0)
        calendar = self.calendar[periods.clamp(0, len(self.calendar) - 1)]
        return torch.cat([stacked.permute(1, 2, 3, 0), calendar], dim=-1)


class _Origins:
    """Looks values up for `[B, S, 1]` origins, and scales them as at those origins."""

    def __init__(self, features: Features, series: Tensor, origins: Tensor) -> None:
        self.series, self.origins, self.size = series, origins, features.size
        self._cells = origins.clamp(0, features.length) * self.size + series
        self.level = self.take(features.level)
        self.spread = self.take(features.spread).clamp_(min=TINY)

    def take(self, table: Tensor, periods: Tensor | None = None) -> Tensor:
        """The table at the origins, or at `periods`, which are held within its ends."""
        cells = self._cells if periods is None else periods.clamp(0, len(table) - 1) * self.size + self.series
        return table.take(cells)

    def past(self, table: Tensor, periods: Tensor) -> Tensor:
        """As `take`, but NaN for a period that is not in the origin's past."""
        return self.take(table, periods).masked_fill_((periods < 0) | (periods >= self.origins), torch.nan)

    def scaled(self, difference: Tensor) -> Tensor:
        return _squash(difference / self.spread)


def _squash(values: Tensor) -> Tensor:
    """asinh, written out because torch's own is not vectorised on the CPU."""
    size = values.abs().clamp_(max=1e3)
    return (size * size).add_(1).sqrt_().add_(size).log_().copysign_(values)


def _calendar(past: Panel, horizon: int, years: int) -> np.ndarray:
    """`[T + H, C]`. The weekday; and the day of the month, if training saw enough months to learn it."""
    dates = pd.DatetimeIndex(past.calendar.dates(np.arange(past.length + horizon)))
    columns = [np.zeros(len(dates))]
    if past.frequency is DAILY:
        columns = [dates.day_of_week == day for day in range(7)]
    if past.frequency is not MONTHLY and years >= 1:
        month = (dates.day - 1) / dates.days_in_month
        columns += [wave(2 * np.pi * turns * month) for turns in (1, 2) for wave in (np.sin, np.cos)]
    return np.stack(columns, axis=1).astype(np.float32)
