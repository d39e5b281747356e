"""The regular grid of days, weeks or months that a panel lives on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frequency:
    """All that depends on the length of a period. Counts are in periods."""

    unit: str
    days: int  # at most
    season: int
    year: int
    horizon: int
    lead_time: int
    review_period: int
    average_window: int
    spans: tuple[int, int, int, int]  # of the trailing means, from the quickest to the slowest
    lags: int
    stride: int  # between the rows that a sequence model reads

    def __reduce__(self) -> str:
        """Frequencies are told apart by identity, so a copy in another process is that one's own constant."""
        return next(name for name, value in globals().items() if value is self)

    def describe(self, periods: int) -> str:
        return f"{periods:,} {self.unit}{'' if periods == 1 else 's'}"


DAILY = Frequency(
    "day", days=1, season=7, year=364, horizon=28, lead_time=7, review_period=7,
    average_window=28, spans=(7, 28, 91, 365), lags=28, stride=7,
)  # fmt: skip
WEEKLY = Frequency(
    "week", days=7, season=52, year=52, horizon=8, lead_time=2, review_period=1,
    average_window=13, spans=(3, 8, 26, 78), lags=13, stride=2,
)  # fmt: skip
MONTHLY = Frequency(
    "month", days=31, season=12, year=12, horizon=6, lead_time=1, review_period=1,
    average_window=12, spans=(3, 6, 12, 36), lags=12, stride=1,
)  # fmt: skip
# Prices count each ticker's own trading days, and have no season.
TRADING = Frequency(
    "trading day", days=1, season=1, year=252, horizon=28, lead_time=0, review_period=1,
    average_window=20, spans=(5, 20, 63, 252), lags=20, stride=5,
)  # fmt: skip
FREQUENCIES = {frequency.unit: frequency for frequency in (DAILY, WEEKLY, MONTHLY)}


def weekday(days: np.ndarray) -> np.ndarray:
    """0 for Monday."""
    return (days.astype("datetime64[D]").view(np.int64) + 3) % 7


def days_between(first: np.ndarray, end: np.ndarray) -> np.ndarray:
    return first + np.arange((end - first).astype(np.int64))


@dataclass(frozen=True)
class Calendar:
    """Numbers periods from 0 at `start`, and labels them as the source did."""

    frequency: Frequency
    start: np.datetime64  # the label of period 0, to the day
    day_of_month: int = 1  # of a monthly label; a shorter month takes its last day
    week_ending: bool = False  # whether a weekly label is its week's last day

    def dates(self, periods: np.ndarray | int) -> np.ndarray:
        """Each period's label: the source's own weekday, or its own day of the month."""
        if self.frequency is not MONTHLY:
            return self.start + np.asarray(periods) * self.frequency.days
        months = self.start.astype("datetime64[M]") + np.asarray(periods)
        return np.minimum(months.astype("datetime64[D]") + self.day_of_month, (months + 1).astype("datetime64[D]")) - 1

    def first_days(self, periods: np.ndarray | int) -> np.ndarray:
        dates = self.dates(periods)
        if self.frequency is MONTHLY:
            return dates.astype("datetime64[M]").astype("datetime64[D]")
        return dates - 6 * self.week_ending

    def periods(self, days: np.ndarray) -> np.ndarray:
        """The period that holds each day."""
        if self.frequency is MONTHLY:
            return (days.astype("datetime64[M]") - self.start.astype("datetime64[M]")).astype(np.int64)
        return (days.astype("datetime64[D]") - self.first_days(0)).astype(np.int64) // self.frequency.days
