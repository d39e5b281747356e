"""The tide: how the whole panel rises and falls, and a forecast of that from its earlier years.

It has one sample per period. A model left to learn it takes past growth for a law, and blunts the yearly peaks.
So models are trained on the tide as it came, learn only how each item answers to it, and forecast from this.
"""

from typing import NamedTuple

import numpy as np

from forecasting.data.calendar import Frequency

YEAR_WEIGHTS = (1.0, 0.5, 0.25)


class Tide(NamedTuple):
    """As logarithms."""

    actual: np.ndarray  # [T]
    current: np.ndarray  # [T + 1] at each origin, smoothed as a series' level is
    expected: np.ndarray  # [T + 1, H] from each origin


def find_tide(index: np.ndarray, frequency: Frequency, horizon: int) -> Tide:
    """`index` is `[T]`: demand over the items' own long-run means, which is blind to items that come and go."""
    index, (_, short, long, slowest) = np.nan_to_num(index, nan=1).clip(0.05).astype(np.float64), frequency.spans
    # Those means follow the tide in turn, so their growth is put back.
    rate = np.maximum(2 / (slowest + 1), 1 / np.arange(1, len(index) + 1))
    growth = np.log1p(rate * (index - 1))
    actual = np.log(index) + growth.cumsum() - growth
    current, expected = np.zeros(len(index) + 1), np.zeros((len(index) + 1, horizon))
    for origin in range(1, len(index) + 1):
        past = actual[:origin]
        current[origin] = np.log(_smoothed(np.exp(past), short) * _smoothed(np.exp(past), long)) / 2
        season = _season(past, frequency.year, horizon)
        expected[origin] = _smoothed(past - season[:origin], 2 * short) + season[origin:]
    return Tide(actual, current, expected)


def _season(past: np.ndarray, year: int, horizon: int) -> np.ndarray:
    """`[len(past) + horizon]`: each period's swing in earlier years, with the trend taken out."""
    length = len(past)
    trend = (past[year:] - past[:-year]).sum() / max(length - year, year / 4) / year
    swing = past - trend * np.arange(length)
    swing -= swing.mean()
    season, weights = np.zeros((2, length + horizon))
    for years, weight in enumerate(YEAR_WEIGHTS, 1):
        later = slice(years * year, years * year + length)
        season[later] += weight * swing[: len(season[later])]
        weights[later] += weight
    season /= np.maximum(weights, 1e-9)
    if length + horizon > year:
        season[: min(year, length)] = swing[:year]  # the first year is its own season
    return season


def _smoothed(values: np.ndarray, span: int) -> float:
    return float(np.average(values, weights=(1 - 2 / (span + 1)) ** np.arange(len(values))[::-1]))
