"""The ways of saving memory on long histories change nothing that is read."""

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.trailing import Trailing
from tests.support import poisson_table


def test_a_long_parquet_file_reads_as_a_short_one(tmp_path, monkeypatch):
    table = poisson_table().sample(frac=0.9, random_state=0).astype({"ds": str, "y": str})
    blank = pd.DataFrame({"unique_id": [""], "ds": [" "], "y": [""]})
    pd.concat([table, table[:50], blank]).to_parquet(tmp_path / "sales.parquet", index=False)
    short = forecasting.inspect(tmp_path / "sales.parquet")
    monkeypatch.setattr("forecasting.data.sources.files.LONG_FILE", 0)
    monkeypatch.setattr("forecasting.data.records.PIECE", 37)
    long = forecasting.inspect(tmp_path / "sales.parquet")
    assert long.clean_table().equals(short.clean_table()) and long.summary == short.summary


@pytest.mark.parametrize("length", [1, 23, 24, 25, 200])
def test_trailing_means_by_blocks_are_those_of_a_plain_loop(length):
    rng = np.random.default_rng(length)
    values = np.where(rng.random((5, length)) < 0.3, np.nan, rng.poisson(9, (5, length))).astype(np.float32)
    expected = np.zeros((5, length + 1))
    for row, means in zip(values, expected, strict=True):
        for at, value in enumerate(row):
            rate = max(2 / 8, 1 / max(1, (~np.isnan(row[: at + 1])).sum()))
            means[at + 1] = means[at] if np.isnan(value) else means[at] + rate * (value - means[at])
    np.testing.assert_allclose(Trailing(~np.isnan(values)).mean(values, 7), expected, rtol=1e-5)
