"""Data as the page's scripts read it."""

from typing import Any

import numpy as np
import orjson


def as_json(content: Any) -> str:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def numbers(values: np.ndarray) -> orjson.Fragment:
    """Each in as few characters as it takes; NaN as null."""
    return orjson.Fragment(as_json(np.ascontiguousarray(values)).replace(".0,", ","))


def plotted(values: np.ndarray, digits: int = 4) -> orjson.Fragment:
    """To so many significant digits of the largest, but never coarser than whole units."""
    largest = np.nan_to_num(np.abs(values)).max(initial=1e-9)
    return numbers(values.astype(np.float64).round(max(0, digits - 1 - int(np.floor(np.log10(largest))))))


def days(dates: np.ndarray) -> list[int]:
    """As runs: a step in days from the day before, the first from 1970, and how often it repeats."""
    steps = np.diff(dates.astype("datetime64[D]").view(np.int64), prepend=0)
    starts = np.flatnonzero(np.diff(steps, prepend=steps[:1] - 1))
    return np.column_stack([steps[starts], np.diff(starts, append=len(steps))]).ravel().tolist()
