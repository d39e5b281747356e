"""`nightcast run` from end to end, with the embedded Prefect and MLflow."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from mlflow import MlflowClient

import forecasting
from forecasting.data.demo import demo_sales
from forecasting.models.base import Forecaster
from forecasting.models.registry import ARCHITECTURES, DEFAULT_FIELD
from forecasting.store.checksums import write_checksums
from tests.flows.conftest import prefect_rows
from tests.support import cut_future, embedded, poisson_table, problem_of, snapshot

QUANTILES = ["q05", *(f"q{decile}0" for decile in range(1, 10)), "q95"]
METRICS = ["mse", "mae", "mase", "wql", "bias", "coverage_80", "fit_seconds"]
COSTS = ["holding_cost", "stockout_cost", "total_cost", "fill_rate"]


@pytest.fixture(scope="module")
def demo(nightcast, tmp_path_factory):
    """The demo, run in a folder where the user has modules with the same names as ours."""
    cwd = tmp_path_factory.mktemp("their földer 100%")
    (cwd / "flows").mkdir()
    for module in ("tasks.py", "flows/__init__.py", "forecasting.py"):
        (cwd / module).write_text("raise SystemExit('the user\\'s own module was imported')")
    done = nightcast.run("run", "--write-lagged", cwd=cwd)
    assert done.returncode == 0, done.stderr
    home = cwd / "nightcast-data"
    latest = home / "published" / "demo" / "latest"
    return SimpleNamespace(
        cwd=cwd,
        home=home,
        latest=latest,
        done=done,
        left_running=nightcast.processes(),
        entries=sorted(path.name for path in cwd.iterdir()),
        record=json.loads((latest / "run.json").read_text()),
    )


def mlflow_of(home):
    return MlflowClient(f"sqlite:///{home}/mlflow/mlflow.db")


def test_it_leaves_no_warning_process_or_stray_file(demo):
    assert demo.done.stderr == "" and demo.left_running == []
    assert demo.entries == ["flows", "forecasting.py", "nightcast-data", "tasks.py"]


def test_the_terminal_shows_progress_then_costs_then_the_files(demo):
    parts = [
        "[11/11] ensemble",
        "Inventory cost at default costs",
        "(champion)",
        "not an order",
        "latest/report.html",
    ]
    places = [demo.done.stdout.index(part) for part in parts]
    assert places == sorted(places)


def test_any_item_has_a_report_of_its_own_that_repeats_the_published_one(nightcast, demo):
    done = nightcast.run("report", "--name", "demo", "--item", "B", cwd=demo.cwd)
    (item,) = embedded(Path(done.stdout.removeprefix("Report: ").strip()).read_text())["items"]
    assert item["id"] == "B" and item in embedded((demo.latest / "report.html").read_text())["items"]
    done = nightcast.run("report", "--name", "demo", "--item", "\x1b[2Jz", cwd=demo.cwd)
    assert done.returncode == 2 and "demo has no '\\x1b[2Jz'" in done.stderr


def test_the_main_figures_are_in_mlflow(demo):
    logged = {
        artifact.path for artifact in mlflow_of(demo.home).list_artifacts(demo.record["mlflow_run_id"], "figures")
    }
    assert {"figures/cost_by_model.svg", "figures/service_against_stock.svg", "figures/calibration.svg"} <= logged


def test_every_file_of_the_interface_is_published(demo):
    forecasts, orders = (pd.read_parquet(demo.latest / f"{stem}.parquet") for stem in ("forecasts", "orders"))
    metrics, costs = (pd.read_csv(demo.latest / f"{stem}.csv") for stem in ("metrics", "costs"))
    assert list(forecasts) == ["unique_id", "ds", "mean", *QUANTILES]
    assert forecasts["ds"].tolist() == list(pd.date_range("2024-11-01", periods=28)) * 3
    assert list(metrics) == ["model", *METRICS, "champion"]
    assert list(costs)[:6] == ["model", *COSTS, "default_costs"] and costs["default_costs"].all()
    assert metrics["model"].tolist() == costs.loc[~costs["reference"], "model"].tolist() == list(DEFAULT_FIELD)
    assert metrics.loc[metrics["champion"], "model"].item() == demo.record["champion"]
    assert metrics.loc[metrics["champion"], "wql"].item() == metrics["wql"].min()
    assert orders["unique_id"].tolist() == ["A", "B", "C"] and orders["assumed"].all()
    assert {"settings", "data_fingerprint", "versions", "mlflow_run_id", "format_version"} <= set(demo.record)
    assert all((demo.latest / file).stat().st_size for file in ("forecasts.csv", "orders.csv", "orders.xlsx"))
    assert pd.read_parquet(demo.latest / "lagged.parquet").equals(forecasting.lagged_table(demo_sales()))


def test_the_library_and_the_saved_model_reproduce_the_published_forecast(demo):
    published = pd.read_parquet(demo.latest / "forecasts.parquet")
    history = pd.read_parquet(demo.home / "history" / "demo" / demo.record["history_version"] / "sales.parquet")
    pd.testing.assert_frame_equal(forecasting.run(history).forecasts, published, check_exact=True)
    again = Forecaster.load(demo.latest / "model").predict(problem_of(history).panel, pd.Index([184]).to_numpy())
    assert again.mean.ravel().tolist() == published["mean"].tolist()


def test_mlflow_has_a_parent_and_a_comparable_child_per_model(demo):
    client = mlflow_of(demo.home)
    parent = client.get_run(demo.record["mlflow_run_id"])
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    tables = pd.read_csv(demo.latest / "metrics.csv").merge(pd.read_csv(demo.latest / "costs.csv"))
    assert sorted(child.info.run_name for child in children) == sorted(DEFAULT_FIELD)
    for child in children:
        row = tables.set_index("model").loc[child.data.params["model"]]
        assert {name: child.data.metrics[name] for name in METRICS + COSTS} == pytest.approx(
            row[METRICS + COSTS].to_dict(), abs=1e-3
        )
        assert child.data.tags["champion"] == str(row["champion"]).lower()
        for curve in ("train_loss", "validation_loss") if row.name in (*ARCHITECTURES, "lightgbm") else ():
            assert len(client.get_metric_history(child.info.run_id, curve)) >= 4
        gradients = client.get_metric_history(child.info.run_id, "gradient_by_step_back")
        assert bool(gradients) == (row.name in ("rnn", "lstm"))
    for run in (parent, *children):
        assert run.info.status == "FINISHED"
        assert run.data.tags["data_fingerprint"] == demo.record["data_fingerprint"]
        assert run.data.tags["costs"].startswith("Default costs")
    logged = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert logged == {"champion", *(path.name for path in demo.latest.iterdir())}


def test_prefect_recorded_the_flow_every_task_and_the_log(demo):
    run = demo.record["prefect_flow_run_id"]
    assert prefect_rows(demo.home, "select state_type from flow_run where id = ?", run) == [("COMPLETED",)]
    states = prefect_rows(demo.home, "select state_type from task_run where flow_run_id = ?", run)
    assert states == [("COMPLETED",)] * (8 + len(DEFAULT_FIELD))
    kinds = prefect_rows(demo.home, "select type from artifact where flow_run_id = ?", run)
    assert sorted(kinds) == [("image",), ("markdown",), ("table",)]
    assert ("Publishing",) in prefect_rows(demo.home, "select message from log where flow_run_id = ?", run)


def test_a_shops_own_files_give_a_real_order_but_not_twice(nightcast, demo, tmp_path):
    history, future = cut_future(poisson_table(3, 108, freq="W-SUN", open=[1] * 107 + [0]), 8, "open")
    history.to_csv(tmp_path / "sales.csv", index=False)
    future.to_csv(tmp_path / "future.csv", index=False)
    (tmp_path / "stock.csv").write_text("unique_id,on_hand\ns00,0\ns01,20\ns02,900\n")
    (tmp_path / "nightcast.toml").write_text(
        '[shop]\nsource = "sales.csv"\nfuture = "future.csv"\nitems = "stock.csv"\n'
        'models = ["tsb", "mlp"]\nlead_time = 5\nholding_cost = 0.1\nstockout_cost = 2\n'
    )
    arguments = ("run", "--config", tmp_path / "nightcast.toml", "--lead-time", "7d")
    done = nightcast.run(*arguments, cwd=demo.cwd, NIGHTCAST_HOME=str(demo.home))
    assert (done.returncode, done.stderr) == (0, "")
    assert "default costs" not in done.stdout.lower()
    latest = demo.home / "published" / "shop" / "latest"
    orders, forecasts = pd.read_csv(latest / "orders.csv"), pd.read_csv(latest / "forecasts.csv")
    assert not orders["assumed"].any() and (orders["lead_time"] == 1).all()
    assert orders["order_quantity"].is_monotonic_decreasing and orders["order_quantity"][0] > 0
    assert (forecasts["mean"] == 0).tolist() == (future["open"] == 0).tolist()
    assert (latest / "purchase_orders").is_dir()

    poisson_table(3, 101, freq="W-SUN").to_csv(tmp_path / "sales.csv", index=False)
    same_stock = ("--items", "stock.csv", "--lead-time", "1", "--models", "tsb", "--home", demo.home)
    done = nightcast.run("run", "sales.csv", "--name", "shop", *same_stock, cwd=tmp_path)
    assert "Preview only" in done.stdout and "unchanged since" in done.stdout
    assert pd.read_csv(latest / "orders.csv")["assumed"].all() and not (latest / "purchase_orders").exists()


def test_a_what_if_starts_from_the_published_costs_and_loads_no_model_or_service(demo):
    script = (
        "import sys; from flows.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "sys.exit(sorted({'torch', 'lightgbm', 'prefect', 'mlflow'} & set(sys.modules)) or 0)"
    )
    arguments = ["what-if", "--home", demo.home, "--name", "demo", "--lead-time", "3d"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    costs = pd.read_csv(demo.home / "what-if/demo/latest/costs.csv").query("scenario == 'published'")
    both = costs.merge(pd.read_csv(demo.latest / "costs.csv"), on="model")
    assert len(both) == 3 and both["total_cost_x"].tolist() == pytest.approx(both["total_cost_y"].tolist())


@pytest.mark.slow
def test_a_search_is_logged_and_reused_and_a_failed_model_is_left_out(nightcast, demo):
    def night(*arguments):
        done = nightcast.run("run", "tuned.csv", "--models", *arguments, cwd=demo.cwd)
        assert (done.returncode, done.stderr) == (0, "")
        return done, json.loads((demo.home / "published/tuned/latest/run.json").read_text())

    client = mlflow_of(demo.home)
    demo_sales().to_csv(demo.cwd / "tuned.csv", index=False)
    done, record = night("lightgbm,lstm-week", "--lags", "500", "--tune", "--tune-seconds", "8")
    experiment = [client.get_run(record["mlflow_run_id"]).info.experiment_id]
    assert len(client.search_runs(experiment, "metrics.validation_wql > 0")) >= 2
    (failed,) = client.search_runs(experiment, "attributes.status = 'FAILED'")
    assert failed.info.run_name == "lstm-week" and "lower --lags" in failed.data.tags["failure"]
    assert list(record["failed_models"]) == ["lstm-week"] and record["champion"] == "lightgbm"
    for text in (done.stdout, (demo.home / "published/tuned/latest/report.html").read_text()):
        assert "lstm-week failed and is left out" in text

    # Whether the search beat the defaults is luck, so a value of our own stands in for its find.
    stored = demo.home / "tuning/tuned/latest/tuning.json"
    stored.write_text(json.dumps({**json.loads(stored.read_text()), "options": {"lightgbm": {"num_leaves": 9}}}))
    write_checksums(stored.parent)
    _, record = night("lightgbm", "--split", "80/20")
    (child,) = client.search_runs(experiment, f"tags.mlflow.parentRunId = '{record['mlflow_run_id']}'")
    assert child.data.params["num_leaves"] == "9"


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_publishes_nothing_and_leaves_no_server(nightcast, demo, stop):
    before = snapshot(demo.home / "published")
    with nightcast.start("run", "--retrain", cwd=demo.cwd) as process:
        assert any("[4/11]" in line for line in process.stdout)
        started = nightcast.processes()
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert len(started) == 2 and process.returncode != 0
    psutil.wait_procs(started, timeout=5)
    assert nightcast.processes() == []
    assert snapshot(demo.home / "published") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: there is no such file"),
        (["no_y.csv"], "no_y.csv: there is no quantity column"),
        (["empty.csv"], "empty.csv: the table has no rows"),
        (["short.csv"], "short.csv: too little history"),
        (["--models", "lstm,prophet"], "unknown model 'prophet'"),
        (["--holding-cost", "-1"], "--holding-cost '-1': input should be greater than or equal to 0"),
        (["--stockout-cost", "nan"], "--stockout-cost 'nan'"),
        (["--review-period", "0"], "--review-period '0'"),
        (["--name", "../elsewhere"], "--name '../elsewhere'"),
        (["--home", "short.csv"], "is not a folder"),
        (["--scaling", "minmax"], "applies only to the presets"),
        (["--split", "70/20"], "add up to 100"),
        (["--home", "what?"], "would break the databases' addresses"),
        (["--lead-time", "9" * 20], "give a whole number of periods"),
        (["--country", "Narnia"], "--country 'Narnia'"),
        (["--config", "missing.toml"], "missing.toml: the settings cannot be read"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_stores_nothing(nightcast, tmp_path, arguments, message):
    poisson_table().drop(columns="y").to_csv(tmp_path / "no_y.csv", index=False)
    poisson_table()[:0].to_csv(tmp_path / "empty.csv", index=False)
    poisson_table(length=10).to_csv(tmp_path / "short.csv", index=False)
    done = nightcast.run("run", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not (tmp_path / "nightcast-data").exists()


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from flows.cli import main; main(['run', '--help'], standalone_mode=False);"
        "sys.exit(sorted({'torch', 'pandas', 'numpy', 'prefect', 'mlflow'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--lead-time" in done.stdout
