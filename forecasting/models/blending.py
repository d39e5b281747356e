"""Fitting a blend, and the width of a band, to forecasts whose outcomes are known."""

import numpy as np

from forecasting.models.forecast import DECILES, LEVELS, MEDIAN

WIDTHS = np.arange(0.8, 1.61, 0.05)
ROUNDS = 10


def pinball(quantiles: np.ndarray, actual: np.ndarray) -> float:
    """Summed over the deciles of `[M, Q]` quantiles, cut at zero, against `[M]` outcomes."""
    short = actual[:, None] - np.maximum(quantiles[:, DECILES], 0)
    return float((short * (LEVELS[DECILES].astype(np.float32) - (short < 0))).sum(dtype=np.float64))


def widen(quantiles: np.ndarray, width: float) -> np.ndarray:
    median = quantiles[..., MEDIAN, None]
    return median + np.float32(width) * (quantiles - median)


def best_width(quantiles: np.ndarray, actual: np.ndarray) -> float:
    """Most of the way to the factor on the band that would have scored best: one window is little to go on."""
    widths = sorted(WIDTHS.round(2).tolist(), key=lambda width: abs(width - 1))
    return round(min(widths, key=lambda width: pinball(widen(quantiles, width), actual)) ** 0.7, 3)


def blend_weights(members: list[np.ndarray], actual: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """One window is little to go on, so most of the weight follows `prior`, among the members that did not do badly.

    The rest goes to those that scored nearly as well as the best, and to a greedy selection, which finds
    members that complement each other.
    """
    losses = np.array([pinball(member, actual) for member in members])
    picks, total = np.zeros(len(members)), np.zeros_like(members[0])
    for size in range(1, ROUNDS + 1):
        best = min(range(len(members)), key=lambda at: pinball((total + members[at]) / size, actual))
        picks[best] += 1
        total += members[best]
    behind = ((losses - losses.min()) / (losses.min() + 1e-30)).clip(max=10)
    near, trusted = np.exp(-((behind / 0.07) ** 2)), prior * np.exp(-((behind / 0.25) ** 2))
    weights = (
        0.15 * picks / ROUNDS + 0.2 * near / near.sum() + 0.65 * trusted / max(trusted.sum(), 0.3 * prior.sum(), 1e-30)
    )
    return weights / weights.sum()
