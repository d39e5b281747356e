"""Trailing statistics of a panel. Tables are time-major; row `t` is what is known before period `t`,
except in those marked "own period", which may be read only at periods before an origin."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from forecasting.data.calendar import DAILY
from forecasting.data.kin import Kin
from forecasting.data.panel import Panel
from forecasting.data.trailing import FOREVER, Trailing, seasonal_mean
from forecasting.models.inputs.tide import find_tide

TINY = 1e-12
WEEKDAY_SPANS = (8, 52)
YEARS_REMEMBERED = 4
FREAK = 3  # times a series' record
SALES_MISSED_WHEN_STOPPED = 20
ITEMS_IN_A_TIDE = 50
ZERO = np.float32(0)


@dataclass(frozen=True)
class Scaler:
    """The few panel-wide constants among the inputs, taken from before the backtest."""

    typical_level: float
    known: dict[str, list[float]]  # mean and standard deviation of each known-ahead column
    kin: list[str]
    knows_months: bool  # whether training saw enough of them to learn what the day of the month does
    knows_years: bool  # and enough of a second year to learn how far the first repeats
    rides_tide: bool = False

    @staticmethod
    def fit(past: Panel, end: int) -> "Scaler":
        """Training stops at `end`. Known-ahead columns are taken whole: they may begin to vary only later."""
        sold = past.y[:, :end][past.y[:, :end] > 0]
        known = {}
        for name, column in past.known.items():
            values = column[:, : past.length]
            values = values[~np.isnan(values)].astype(np.float64)
            known[name] = [float(values.mean()), float(values.std())] if len(values) else [0.0, 0.0]
        # Among weeks, the day of the month mostly serves a model to tell one past date from another.
        knows_months = past.frequency is DAILY and end > past.frequency.year
        knows_years = end >= 1.5 * past.frequency.year
        typical_level = float(np.median(sold)) if len(sold) else 1.0
        return Scaler(
            typical_level, known, [kin.name for kin in past.kin], knows_months, knows_years, _has_tide(past, end, known)
        )

    def usable_inputs(self) -> tuple[bool, bool, bool, list[str], list[str]]:
        """A column that never varied can teach nothing."""
        return (
            self.knows_months,
            self.knows_years,
            self.rides_tide,
            self.kin,
            [name for name, (_, deviation) in self.known.items() if deviation],
        )


class KnownColumn(NamedTuple):
    """A standardised known-ahead column, and its history in each series."""

    offset: float  # what to add to get back to a multiple of the column's own values
    values: Tensor
    recent: Tensor
    usual: Tensor
    deviation: Tensor
    slope: Tensor  # of the series' demand, in spreads, on the column


class Year(NamedTuple):
    plain: Tensor  # own period: demand less its weekday's effect
    smooth: Tensor  # own period, and `reach` more: a centred mean of that
    reach: int
    earlier: Tensor  # `plain` in the same period of earlier years, averaged
    earlier_level: Tensor
    sharp_trust: Tensor  # how far last year's spikes have come back
    smooth_trust: Tensor  # and its slower swings
    miss: Tensor  # of those two together


class Group(NamedTuple):
    """A series' kin, by group and not by series. Indices are ratios to the members' usual demand."""

    of_series: Tensor  # [N]
    ratio: Tensor  # own period, less the weekday's effect
    recent: Tensor
    current: Tensor  # smoothed as a series' level is, so it shows how much season that level holds
    earlier: Tensor
    earlier_current: Tensor
    weekday: Tensor
    level: Tensor
    members: Tensor


class Statistics:
    def __init__(self, past: Panel, scaler: Scaler, horizon: int, device: torch.device) -> None:
        self.frequency, self.scaler, self.horizon, self.device = past.frequency, scaler, horizon, device
        self.length = past.length
        self._year_ago = past.year_ago(past.length + horizon)
        self.year_ago = torch.as_tensor(self._year_ago, device=device)
        self.calendar = torch.as_tensor(_calendar(past, horizon, scaler.knows_months), device=device)

        spans, y = past.frequency.spans, np.asfortranarray(past.y)
        trailing = Trailing(~np.isnan(y))
        self.y = self._table(y)  # own period
        y = _without_freaks(y, trailing.count[:, :-1] >= spans[1])
        means = [trailing.mean(y, span) for span in (*spans, FOREVER)]
        level = (means[1] + means[2]) / 2
        surprise = np.where(trailing.count[:, :-1] > 0, y - level[:, :-1], 0 * y)
        misses = [trailing.mean(np.abs(surprise), span) for span in (spans[1], spans[2], FOREVER)]
        own_level, level = level, _lean_on_kin(level.copy(order="K"), trailing.count, past)
        # The last term keeps a short or constant series from being divided by nothing.
        spread = 0.8 * misses[1] + 0.2 * misses[2] + level * (1e-3 + 1 / (trailing.count + 1))
        spread += np.abs(level - own_level)
        sold = y > 0
        drought = trailing.count.copy(order="K")
        drought[:, 1:] -= np.maximum.accumulate(np.where(sold, trailing.count[:, 1:], ZERO), axis=1)
        # A series that has missed dozens of sales in a row has stopped, long before its means show it.
        alive = 1 / (1 + (drought * trailing.mean(sold, FOREVER) / SALES_MISSED_WHEN_STOPPED) ** 4)
        # Unless it paused as long at this time last year, and came back.
        last_years = drought[:, np.maximum(self._year_ago[: self.length + 1], 0)]
        alive[(drought < past.frequency.year) & (2 * last_years >= drought)] = 1
        level, spread = level * alive, spread * alive
        relative = np.clip(surprise / np.maximum(spread[:, 1:], TINY), -8, 8)

        self.level, self.spread, self.count, self.drought = map(self._table, (level, spread, trailing.count, drought))
        self.means, self.misses = [*map(self._table, means)], [*map(self._table, misses)]
        self.sale_rates = [self._table(trailing.mean(sold, span)) for span in (spans[1], spans[3])]
        self.weekdays: list[Tensor] = []
        plain = y
        if past.frequency is DAILY:
            for span in WEEKDAY_SPANS:
                profile, weeks = seasonal_mean(relative, 7, span)
                self.weekdays.append(self._table(profile))
            self.weeks = self._table(weeks)
            effect = (profile * weeks / (weeks + 2))[:, : self.length]
            plain, relative = y - effect * spread[:, :-1], relative - effect
        self.year = self._year(plain, level, trailing.count)
        self.known = [self._known(past.known[name], mean, sd, relative) for name, (mean, sd) in scaler.known.items()]
        self.kin = [self._group(kin) for kin in past.kin]
        tide = find_tide(past.kin[0].index[0], past.frequency, horizon) if scaler.rides_tide else ()
        self.tide = [torch.as_tensor(values, dtype=torch.float32, device=device) for values in tide]

    def _table(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values.T, np.float32), device=self.device)

    def _known(self, column: np.ndarray, centre: float, deviation: float, relative: np.ndarray) -> KnownColumn:
        spans, stretch = self.frequency.spans, 1 / deviation if deviation else 0
        column = (np.asfortranarray(column) - np.float32(centre)) * np.float32(stretch)
        so_far = column[:, : self.length]
        given = Trailing(~np.isnan(so_far + relative))
        recent, usual = given.mean(so_far, spans[0]), given.mean(so_far, spans[2])
        change = np.where(given.count[:, :-1] > 0, so_far - usual[:, :-1], ZERO)
        variance = given.mean(change**2, spans[3])
        ridge = 1 + 10 / np.maximum(given.count, 1)
        slope = given.mean(change * relative, spans[3]) / (variance * ridge + 1e-4)
        return KnownColumn(centre * stretch, *map(self._table, (column, recent, usual, np.sqrt(variance), slope)))

    def _year(self, plain: np.ndarray, level: np.ndarray, count: np.ndarray) -> Year:
        spans = self.frequency.spans
        reach = spans[0] // 2
        smooth = _centred_mean(plain, reach)
        level = np.where(count > 0, level, np.float32(np.nan))
        swing = plain - level[:, :-1]
        sharp_then, smooth_then = self._last_year(plain - smooth), self._last_year(smooth - level[:, :-1])
        pairs = Trailing(~np.isnan(swing + sharp_then + smooth_then))
        evidence = pairs.count / (pairs.count + spans[1])

        def trust(then: np.ndarray, prior: float) -> np.ndarray:
            """A regression through zero of this year on last, drawn to `prior` while the pairs are few."""
            slope = pairs.mean(swing * then, spans[3]) / np.maximum(pairs.mean(then**2, spans[3]), TINY)
            return evidence * np.clip(slope, 0, 1.2) + (1 - evidence) * prior

        sharp_trust, smooth_trust = trust(sharp_then, 0.1), trust(smooth_then, 0.4)
        explained = sharp_trust[:, :-1] * sharp_then + smooth_trust[:, :-1] * smooth_then
        miss = pairs.mean(np.abs(swing - explained), spans[2])
        later = (self._earlier_years(plain), self._earlier_years(level), sharp_trust, smooth_trust, miss)
        return Year(self._table(plain), self._table(smooth), reach, *map(self._table, later))

    def _group(self, kin: Kin) -> Group:
        spans, index = self.frequency.spans, kin.index
        trailing = Trailing(~np.isnan(index))
        weekday = np.ones((len(index), self.length + 7), np.float32)
        if self.frequency is DAILY:
            by_weekday, weeks = seasonal_mean(index / np.maximum(trailing.mean(index, spans[1])[:, 1:], 0.05), 7, 26)
            weekday += (by_weekday - 1) * weeks / (weeks + 1)
            index = index - (weekday[:, : self.length] - 1) * trailing.mean(index, spans[1])[:, :-1]
        recent, *slower = (trailing.mean(index, span) for span in spans[:3])
        current = np.where(trailing.count > 0, (slower[0] + slower[1]) / 2, np.float32(np.nan))
        tables = (index, recent, current, self._earlier_years(index), self._earlier_years(current), weekday)
        of_series = torch.as_tensor(kin.groups, device=self.device)
        return Group(of_series, *map(self._table, (*tables, _before(kin.level), _before(kin.members))))

    def _last_year(self, values: np.ndarray) -> np.ndarray:
        ago = self._year_ago[: self.length]
        return np.where((ago >= 0)[:, None], values.T[np.maximum(ago, 0)], np.float32(np.nan)).T

    def _earlier_years(self, values: np.ndarray) -> np.ndarray:
        """`[N, T + H]`: a fading mean of the values one, two and more years before each period."""
        rows = np.ascontiguousarray(values.T)
        means, years = np.zeros((2, len(self._year_ago), rows.shape[1]), np.float32)
        # Runs of periods that look back only to before their own start are filled at once.
        run = max(1, int((np.arange(len(means)) - self._year_ago).min()))
        for start in range(0, len(means), run):
            ago = self._year_ago[start : start + run]
            periods = start + np.flatnonzero((ago >= 0) & (ago < len(rows)))
            ago = self._year_ago[periods]
            seen = ~np.isnan(rows[ago])
            years[periods] = np.minimum(years[ago] + seen, YEARS_REMEMBERED)
            means[periods] = means[ago] + np.where(seen, rows[ago] - means[ago], ZERO) / np.maximum(years[periods], 1)
        return np.where(years > 0, means, np.float32(np.nan)).T


def _has_tide(past: Panel, end: int, known: dict[str, list[float]]) -> bool:
    """Among few items the tide would give each one's answer away, and days are many enough to learn it from.

    It would also take the credit for a known-ahead column that moves for all items at once.
    """
    if past.frequency is DAILY or not past.kin or past.kin[0].members[0, end - 1] < ITEMS_IN_A_TIDE:
        return False
    shared = {name: pd.DataFrame(values[:, : past.length]).mean().std() for name, values in past.known.items()}
    return not any(shared[name] > 0.3 * deviation > 0 for name, (_, deviation) in known.items())


def _without_freaks(y: np.ndarray, established: np.ndarray) -> np.ndarray:
    """One bulk sale must not lift the level for weeks. A second as large is believed."""
    limit = np.full_like(y, np.nan)
    limit[:, 1:] = FREAK * np.fmax.accumulate(y, axis=1)[:, :-1]
    return np.where(established & (y > limit) & (limit > 0), limit, y)


def _lean_on_kin(level: np.ndarray, count: np.ndarray, past: Panel) -> np.ndarray:
    """Draw a young series' level towards that of its most alike kin, as far as they are alike."""
    young = past.frequency.spans[1]
    series, origins = np.nonzero((count > 0) & (count < young))
    if past.kin:
        cells = [(kin, kin.groups[series]) for kin in past.kin]
        likeness = np.stack([kin.likeness[groups, origins - 1] for kin, groups in cells])
        theirs = np.stack([kin.level[groups, origins - 1] for kin, groups in cells])
        theirs, seen = theirs[likeness.argmax(axis=0), np.arange(len(series))], count[series, origins]
        worth = likeness.max(axis=0) * (1 - seen / young)
        own, share = level[series, origins], worth / (worth + seen)
        # By factors, as likeness is measured. A few periods without a sale are not a level of zero.
        own = np.where(own > 0, own, theirs * share**2)
        level[series, origins] = own ** (1 - share) * theirs**share
    return level


def _before(values: np.ndarray) -> np.ndarray:
    return np.pad(values, ((0, 0), (1, 0)))


def _centred_mean(values: np.ndarray, reach: int) -> np.ndarray:
    seen = ~np.isnan(values.T)
    filled, counted = (np.pad(part, ((reach, reach), (0, 0))) for part in (np.where(seen, values.T, ZERO), seen))
    total, count = np.zeros((2, *seen.shape), np.float32)
    for shift in range(2 * reach + 1):
        total += filled[shift : shift + len(seen)]
        count += counted[shift : shift + len(seen)]
    return np.where(count > 0, total / np.maximum(count, 1), np.float32(np.nan)).T


def _calendar(past: Panel, horizon: int, knows_months: bool) -> np.ndarray:
    """`[T + H, C]`. The time of year is left to the yearly inputs: it has too few samples to be learnt."""
    dates = pd.DatetimeIndex(past.calendar.dates(np.arange(past.length + horizon)))
    columns = [dates.day_of_week == day for day in range(7)] if past.frequency is DAILY else [np.zeros(len(dates))]
    if knows_months:
        month = (dates.day - 1) / dates.days_in_month
        columns += [wave(2 * np.pi * turns * month) for turns in (1, 2) for wave in (np.sin, np.cos)]
    return np.stack(columns, axis=1).astype(np.float32)
