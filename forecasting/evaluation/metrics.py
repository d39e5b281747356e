"""Accuracy in the data's own units, over every observed (series, origin, horizon)."""

import numpy as np

from forecasting.data.panel import Panel
from forecasting.models.baselines import SeasonalNaive
from forecasting.models.forecast import DECILES, LEVELS, Q10, Q90, Forecast

METRICS = ("mse", "mae", "mase", "wql", "bias", "coverage_80")


def decile_loss(forecast: Forecast, actual: np.ndarray) -> np.ndarray:
    """`[N, O, H]`: twice the pinball loss, averaged over the nine deciles."""
    pinball = np.zeros_like(actual)
    for at in range(len(LEVELS))[DECILES]:
        short = actual - forecast.quantiles[..., at]
        pinball += short * (np.float32(LEVELS[at]) - (short < 0))
    return 2 * pinball / 9


def error_sums(forecast: Forecast, actual: np.ndarray) -> np.ndarray:
    """`[7, N]` sums per series, which `summarise` turns into metrics. `actual` is `[N, O, H]`."""
    observed = ~np.isnan(actual)
    error = forecast.mean - actual
    covered = (forecast.quantiles[..., Q10] <= actual) & (actual <= forecast.quantiles[..., Q90])
    terms = (
        observed,
        actual,
        error,
        np.abs(error),
        error.astype(np.float64) ** 2,
        decile_loss(forecast, actual),
        covered,
    )
    return np.stack([term.sum(axis=(1, 2), dtype=np.float64, where=observed) for term in terms])


def calibration(forecast: Forecast, actual: np.ndarray) -> np.ndarray:
    """`[Q]`: the share of outcomes under each quantile. One that equals several, as zeros do, is spread over them."""
    quantiles, outcomes = forecast.quantiles[~np.isnan(actual)], actual[~np.isnan(actual), None]
    edges, size = np.r_[0, LEVELS, 1], len(LEVELS) + 2
    pairs = (quantiles < outcomes).sum(axis=1) * size + (quantiles <= outcomes).sum(axis=1) + 1
    pairs, counts = np.unique(pairs, return_counts=True)
    low, high = edges[pairs // size], edges[pairs % size]
    return np.clip((LEVELS[:, None] - low) / (high - low), 0, 1) @ counts / max(1, counts.sum())


def weighted_quantile_loss(sums: np.ndarray) -> float:
    return summarise(sums, seasonal_error=np.zeros(sums.shape[1]))["wql"]


def summarise(sums: np.ndarray, seasonal_error: np.ndarray) -> dict[str, float]:
    """A ratio with nothing to divide by is NaN, as WQL is where nothing sold."""
    count, demand, error, absolute, squared, pinball, covered = sums
    scaled = (count > 0) & (seasonal_error > 0)

    def ratio(numerator: np.ndarray, denominator: np.ndarray) -> float:
        return float(numerator.sum() / denominator.sum()) if denominator.any() else np.nan

    return {
        "mse": ratio(squared, count),
        "mae": ratio(absolute, count),
        "mase": ratio(absolute[scaled] / count[scaled] / seasonal_error[scaled], scaled),
        "wql": ratio(pinball, demand),
        "bias": ratio(error, demand),
        "coverage_80": ratio(covered, count),
    }


def seasonal_naive_error(past: Panel) -> np.ndarray:
    """`[N]` mean absolute one-step errors of the seasonal naive forecast: MASE's yardstick."""
    model, means = SeasonalNaive("seasonal_naive", horizon=1), []
    for shard in past.shards(past.length):
        errors = np.abs(model.one_step_errors(past.select(shard)))
        means.append(np.nansum(errors, axis=1) / np.maximum((~np.isnan(errors)).sum(axis=1), 1))
    return np.concatenate(means)
