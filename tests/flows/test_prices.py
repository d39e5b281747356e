import json

import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.support import embedded
from tests.yahoo import recorded


@pytest.mark.slow
def test_tickers_run_from_yahoo_to_a_verdict_and_an_outage_publishes_nothing(nightcast, yahoo, tmp_path):
    yahoo.replies.update({"MSFT": recorded("MSFT_dividends_1y"), "^NV": recorded("NVDA_split_1y")})
    arguments = ("run", "--tickers", "MSFT,^NV,NOSUCH", "--name", "shares", "--models", "lstm", "--end", "2021-12-23")
    done = nightcast.run(*arguments, "--write-lagged", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    latest = tmp_path / "nightcast-data/published/shares/latest"
    for text in (done.stdout, (latest / "report.html").read_text()):
        assert "No model beat the random walk" in text and "NOSUCH" in text
    assert not [path for path in latest.iterdir() if "order" in path.name or "cost" in path.name]
    forecasts, metrics = pd.read_parquet(latest / "forecasts.parquet"), pd.read_csv(latest / "metrics.csv")
    assert forecasts.groupby("unique_id")["ds"].min().astype(str).to_dict() == {
        "MSFT": "2021-12-27",
        "^NV": "2021-12-27",
    }
    assert list(metrics)[8:] == ["champion", "mape", "direction_hit_rate", "skill", "p_value"]

    client, record = (
        MlflowClient(f"sqlite:///{tmp_path}/nightcast-data/mlflow/mlflow.db"),
        json.loads((latest / "run.json").read_text()),
    )
    parent = client.get_run(record["mlflow_run_id"])
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    assert sorted(child.info.run_name for child in children if "mape" in child.data.metrics) == ["lstm", "naive"]

    assert nightcast.run("report", "--item", "^NV", "--out", "nv.html", cwd=tmp_path).returncode == 0
    (alone,), (_, listed) = (
        embedded(path.read_text())["items"] for path in (tmp_path / "nv.html", latest / "report.html")
    )
    assert (alone["history"], alone["forecast"]) == (listed["history"], listed["forecast"])
    assert alone["backtest"]["models"]["lstm"] == pytest.approx(listed["backtest"]["models"]["lstm"], rel=1e-4)

    yahoo.replies.clear()
    done = nightcast.run(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and "No prices were fetched" in done.stderr
    assert latest.resolve().name == record["run"]
    assert "have no orders" in nightcast.run("what-if", "--moq", "1", cwd=tmp_path).stderr
