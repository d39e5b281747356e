"""Where the day of the order lies among the periods."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from forecasting.data.calendar import Calendar
from forecasting.errors import InputError

MOST_HORIZONS_BRIDGED = 3


@dataclass(frozen=True)
class Clock:
    calendar: Calendar
    length: int  # of the history
    as_of: np.datetime64  # stock is counted, and the order placed, at the start of this day

    @staticmethod
    def set(calendar: Calendar, length: int, as_of: date | None, today: date | None) -> "Clock":
        """`today` is given in scheduled runs only."""
        earliest: date = calendar.first_days(length).item()
        if as_of and as_of < earliest:
            raise InputError(
                f"--as-of {as_of}: the sales run to the end of {earliest - timedelta(1)}, and an order cannot be "
                f"placed before then. Stock counted at the close of that day is as of {earliest}."
            )
        clock = Clock(calendar, length, np.datetime64(max(as_of or today or earliest, earliest)))
        if clock.gap > MOST_HORIZONS_BRIDGED * calendar.frequency.horizon:
            raise InputError(f"{clock.describe_gap()} That is too long to forecast across: give newer sales.")
        return clock

    @property
    def period(self) -> int:
        return int(self.calendar.periods(np.asarray(self.as_of)))

    @property
    def gap(self) -> int:
        """The whole periods between the sales and the count."""
        return self.period - self.length

    @property
    def elapsed(self) -> float:
        """The share of its period that had passed at the count."""
        start, end = self.calendar.first_days(self.period + np.arange(2))
        return float((self.as_of - start) / (end - start))

    @property
    def last_sales(self) -> np.datetime64:
        return np.datetime64(self.calendar.first_days(self.length).item()) - 1

    def days(self, ahead: np.ndarray) -> np.ndarray:
        """The days that lie whole periods after the count."""
        return Calendar(self.calendar.frequency, self.as_of, self.as_of.astype(date).day).dates(ahead)

    def doubt(self) -> str | None:
        """Why these sales are no basis for an order on this day, if so."""
        frequency = self.calendar.frequency
        return f"{self.describe_gap()} They are too old to order from." if self.gap > frequency.horizon else None

    def describe_gap(self) -> str:
        return f"The sales end on {self.last_sales}, and stock is taken as of {self.as_of}."
