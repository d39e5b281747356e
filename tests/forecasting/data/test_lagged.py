import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.lagged import Layout, StretchSampler
from forecasting.data.trailing import Trailing, moving_average, seasonal_mean
from tests.support import long_table, panel_of, poisson_table


def test_the_table_runs_from_the_oldest_lag_to_the_target():
    table = forecasting.lagged_table(long_table(np.arange(100)), lags=3)
    assert list(table) == ["unique_id", "ds", "t-3", "t-2", "t-1", "target", "split"]
    row = table.set_index("ds").loc[pd.Timestamp("2023-01-12")]
    assert row[["t-3", "t-2", "t-1", "target"]].tolist() == [7, 8, 9, 10]
    assert table["split"].drop_duplicates().tolist() == ["train", "validation", "test"]


def test_an_empty_shelf_is_neither_a_target_nor_a_lag():
    table = forecasting.lagged_table(long_table(np.arange(100), in_stock=np.arange(100) != 50), lags=2)
    assert not (table[["t-2", "t-1", "target"]] == 50).any(axis=None)
    assert np.isnan(table.loc[table["target"] == 51, "t-1"].item())


def test_stretches_reach_every_origin_before_the_end_and_none_after():
    sampler = StretchSampler(
        panel_of(poisson_table()), Layout(4, 12, 32, 7), end=100, chance=np.array([1, 1, 0, 1, 1, 1]), half_life=700
    )
    stretches = sampler.draw(np.random.default_rng(0), 2_000)
    origins = stretches.origins[:, 4:]
    assert set(origins[origins > 0]) == set(range(1, 100))
    assert set(stretches.series) == {0, 1, 3, 4, 5}


@pytest.mark.parametrize("seed", range(5))
def test_trailing_statistics_agree_with_plain_loops(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((3, 40)) < 0.3, np.nan, rng.random((3, 40))).astype(np.float32)

    def smoothed(past, span):
        mean = 0
        for count, value in enumerate(past[~np.isnan(past)], 1):
            mean += max(1 / count, 2 / (span + 1)) * (value - mean)
        return mean

    means, windows = Trailing(~np.isnan(values)).mean(values, 9), moving_average(values, 5, np.arange(41))
    seasonal, _ = seasonal_mean(values, 7, 3)
    for series, origin in np.ndindex(3, 41):
        past = values[series, :origin]
        recent = past[~np.isnan(past)][-5:]
        assert means[series, origin] == pytest.approx(smoothed(past, 9), abs=1e-5)
        assert windows[series, origin] == pytest.approx(recent.mean() if len(recent) else 0, abs=1e-5)
        assert seasonal[series, origin] == pytest.approx(smoothed(past[origin % 7 :: 7], 3), abs=1e-5)
