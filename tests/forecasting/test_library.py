import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.models.registry import BASELINES
from forecasting.settings import read_config
from tests.support import ROOT, cut_future, long_table, poisson_table, real_data


def test_the_readmes_example_runs_with_no_service_and_stores_nothing(tmp_path):
    poisson_table().to_csv(tmp_path / "sales.csv", index=False)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    check = "import sys; assert not {'prefect', 'mlflow'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", example + check], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "total_cost" in done.stdout and "q95" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["sales.csv"]


def test_the_champion_learns_from_the_backtests_periods_before_it_publishes():
    rng = np.random.default_rng(0)
    promo = (rng.random((20, 228)) < 0.3) & (np.arange(228) > 160)  # first seen in the backtest
    table = long_table(rng.poisson(np.where(promo, 30, 10)), promo=promo)
    history, future = cut_future(table, 28, "promo")
    mean = forecasting.run(history, future=future, models="mlp").forecasts["mean"]
    promoted = future["promo"].to_numpy()
    assert mean[promoted].mean() > 1.5 * mean[~promoted].mean()


def test_the_lstm_reaches_its_target_on_m5():
    table = pd.read_parquet(real_data("panels/m5.parquet"))
    history, future = cut_future(table, 28, "price", "snap", "event")
    scored = forecasting.run(history, future=future, models="lstm").forecasts.merge(table)
    short = np.stack([scored["y"] - scored[f"q{decile}0"] for decile in range(1, 10)], axis=1)
    levels = np.arange(1, 10) / 10
    assert len(scored) == 933 * 28
    assert 2 * np.maximum(levels * short, (levels - 1) * short).mean(axis=1).sum() / scored["y"].sum() <= 0.545


@pytest.mark.parametrize("panel", ["vn2", "carparts"])
def test_a_network_beats_every_baseline_on_real_weekly_and_monthly_sales(panel):
    night = forecasting.run(real_data(f"panels/{panel}.parquet"), models=[*BASELINES, "mlp"])
    assert night.champion == "mlp"


def test_a_config_file_holds_one_table_per_data_set(tmp_path):
    path = tmp_path / "nightcast.toml"
    path.write_text('[north]\nsource = "north.csv"\nlead_time = "2w"\n[south]\nhorizn = 3\n')
    assert read_config(path, "north") == {
        "name": "north",
        "source": str(tmp_path / "north.csv"),
        "lead_time": "2w",
    }
    with pytest.raises(InputError, match=r"\[south\]: horizn is not a setting"):
        read_config(path, "south")
    with pytest.raises(InputError, match="pass --name with one of its data sets: north, south"):
        read_config(path, None)
