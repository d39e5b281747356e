"""Closing prices as a Panel. Each ticker counts its own trading days, so a holiday or a missing day is no period."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from forecasting.data.calendar import TRADING, Calendar
from forecasting.data.panel import Panel
from forecasting.data.trailing import Trailing
from forecasting.prices.bars import Bars, days_of


@dataclass(frozen=True, eq=False, kw_only=True)
class PricePanel(Panel):
    are_prices: ClassVar[bool] = True
    days: np.ndarray  # [N, T], NaT where there is no close

    @staticmethod
    def lined_up(bars: Bars, day: np.datetime64 | None = None) -> tuple["PricePanel", int]:
        """With every ticker's first close from `day` on in one period, which is returned; or with their ends together.

        No period before that one then holds a later date, whatever the tickers' calendars.
        """
        dates = list(map(days_of, bars.values()))
        before = np.array([len(own) if day is None else np.searchsorted(own, day) for own in dates])
        starts = before.max() - before
        shape = (len(bars), int((starts + list(map(len, dates))).max()))
        closes, days = np.full(shape, np.nan, np.float32), np.full(shape, "NaT", "datetime64[D]")
        for series, (own, start) in enumerate(zip(bars.values(), starts, strict=True)):
            closes[series, start : start + len(own)], days[series, start : start + len(own)] = (
                own["close"],
                dates[series],
            )
        calendar = Calendar(TRADING, min(own[0] for own in dates))
        flags = np.ones(shape, bool), np.zeros(shape, bool)
        panel = PricePanel(
            np.array(list(bars), object), calendar, closes, *flags, {}, np.ones(shape[1], bool), days=days
        )
        return panel, int(before.max())

    def dates_of(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        return self.days[series, periods]

    def whole_units(self, origins: np.ndarray) -> np.ndarray:
        return np.zeros((len(self), len(origins)), bool)

    def loss_units(self, origins: np.ndarray) -> np.ndarray:
        """The last close, so that a dear share counts no more than a cheap one."""
        last = Trailing(self.observed).mean(self.y, span=1)[:, origins]
        return np.where(last > 0, last, np.float32(1))

    def select(self, series: np.ndarray | slice) -> Self:
        chosen = super().select(series)
        return self if chosen is self else replace(chosen, days=self.days[series])
