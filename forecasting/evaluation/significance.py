"""Telling a real difference in cost from noise."""

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def clearly_dearer(costs: np.ndarray, rival_costs: np.ndarray) -> bool:
    """A one-sided paired t-test, over samples in which both met the same demand."""
    extra = costs - rival_costs
    if len(extra) < 2:
        return False
    standard_error = extra.std(ddof=1) / np.sqrt(len(extra))
    return bool(extra.mean() > stdtrit(len(extra) - 1, CONFIDENCE) * standard_error)
