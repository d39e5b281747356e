"""Telling a real difference in cost from noise."""

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def clearly_dearer(costs: np.ndarray, rival_costs: np.ndarray, level: float = CONFIDENCE) -> bool:
    """A one-sided paired t-test, over samples in which both met the same demand."""
    extra = costs - rival_costs
    return bool(extra.sum() > _margin(extra, level))


def interval_of_sum(samples: np.ndarray) -> float:
    """Half the width of a two-sided confidence interval; NaN with too few samples for one."""
    return _margin(samples, (1 + CONFIDENCE) / 2)


def _margin(samples: np.ndarray, level: float) -> float:
    if len(samples) < 2:
        return np.nan
    return float(stdtrit(len(samples) - 1, level) * samples.std(ddof=1) * np.sqrt(len(samples)))
